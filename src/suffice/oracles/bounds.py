"""Linear models and networks need bounded numbers: from the constraints, else from the range of the data."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from suffice.constraints.theory import Theory
from suffice.errors import ConstraintError, listing
from suffice.space import Column, Interval, Number, Point
from suffice.space.conditions import quote_name, quote_value
from suffice.space.habits import blurred
from suffice.tables.table import Table

_RUNGS = 32  # about how many cells a bounded number is cut into, for widening to step over
_OPEN = 1e30  # an end beyond this is only the limit of what a float or a library holds


class Bound(NamedTuple):
    low: float
    high: float


def find_bounds(
    theory: Theory, needed: Collection[int], columns: Sequence[Column], data: Table | None
) -> dict[int, Bound]:
    """The range of each needed number. Raises `ConstraintError` where neither constraints nor data give one."""
    space = theory.space
    bounds, unbounded, measured = {}, [], []
    for position in sorted(needed):
        feature, (low, high, _) = space.features[position], theory.domains[position]
        assert isinstance(feature, Number)
        if low > high:  # it can only be missing
            low = high = 0.0
        below, above = low < -_OPEN, high > _OPEN
        if feature.seen is not None and position < len(columns):  # nor is the end of a curve's domain a bound
            below, above = below or low == columns[position].low, above or high == columns[position].high
        if below or above:
            if feature.seen is None:
                unbounded.append(feature.name)
                continue
            least, most = np.clip(feature.seen, max(low, -_OPEN), min(high, _OPEN)).tolist()
            low, high = least if below else low, most if above else high
            measured.append(feature.name)
        bounds[position] = Bound(low, high)
    if data is not None and len(data) < 2:  # one row has no range, and every reason would be empty
        unbounded += measured
    if unbounded:
        raise ConstraintError(
            f"A linear model or a network needs bounds for its numbers, and there are none for {listing(unbounded)}. "
            "Pass data= (--data) whose rows span the range to explain, or give constraints such as "
            f"'0 <= {quote_name(unbounded[0])} <= 100'."
        )
    return bounds


def stretched(bounds: Mapping[int, Bound], point: Point) -> dict[int, Bound]:
    """The least bounds that also hold a point."""
    return {
        at: bound if math.isnan(point[at]) else Bound(min(bound.low, point[at]), max(bound.high, point[at]))
        for at, bound in bounds.items()
    }


def widened(bound: Bound, domain: Interval, level: int) -> Bound:
    """Bounds that reach further, by more at each level, as far as the constraints allow."""
    reach = blurred(max(bound.high - bound.low, 1.0) * 2 * 10.0**level, up=True)
    return Bound(
        max(blurred(bound.low - reach, False), domain.low), min(blurred(bound.high + reach, True), domain.high)
    )


class BoundedTheory(Theory):
    """The same constraints, over a space whose numbers end at their bounds."""

    def __init__(self, theory: Theory, bounds: Mapping[int, Bound]) -> None:
        features = list(theory.space.features)
        self._ranges = []  # in words, those that the constraints do not state
        for position, (low, high) in bounds.items():
            feature, domain = features[position], theory.domains[position]
            assert isinstance(feature, Number)
            features[position] = _within(feature, low, high)
            if domain.low < low or high < domain.high:
                self._ranges.append(f"{quote_value(low)} <= {quote_name(feature.name)} <= {quote_value(high)}")
        self.bounded = bool(self._ranges)
        super().__init__(theory.space.narrowed(features), theory.lines)

    @cached_property
    def summary(self) -> str:
        return super().summary + (f", within {', '.join(self._ranges)}" if self._ranges else "")


def _within(feature: Number, low: float, high: float) -> Number:
    rungs: list[float] = []
    if feature.integer:
        low, high = float(math.floor(low)), float(math.ceil(high))
    if high - low > 1e-290:
        places = -math.floor(math.log10((high - low) / _RUNGS))
        places = min(places, 0) if feature.integer else places
        rungs = [round(rung, places) + 0.0 for rung in np.linspace(low, high, _RUNGS + 1)[1:-1].tolist()]
    cuts = sorted({cut for cut in (*feature.cuts, *rungs) if low <= cut < high})
    return replace(feature, cuts=cuts, low=low, high=high, _spans={})
