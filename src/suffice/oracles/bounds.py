"""Linear models and networks need bounded numbers: from the constraints, else from the range of the data."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.constraints.theory import Theory
from suffice.errors import ConstraintError, RowError, listing
from suffice.space import Number, Point
from suffice.space.conditions import quote_name, quote_value
from suffice.tables.table import Table

_RUNGS = 32  # about how many cells a bounded number is cut into, for widening to step over
_OPEN = 1e30  # an end beyond this is only the limit of what a float or a library holds


class Bound(NamedTuple):
    low: float
    high: float


def find_bounds(theory: Theory, needed: Collection[int], data: Table | None) -> dict[int, Bound]:
    """The range of each needed number. Raises `ConstraintError` where neither constraints nor data give one."""
    space = theory.space
    if data is not None and not data.typical:  # one row's answer must not depend on the others being explained
        data = None
    given = {} if data is None else data.columns
    if data is not None and not data.named and len(given) == len(space):
        given = dict(zip(space.names, given.values(), strict=True))
    bounds, unbounded, measured = {}, [], []
    for position in sorted(needed):
        feature, (low, high, _) = space.features[position], theory.domains[position]
        assert isinstance(feature, Number)
        if low > high:  # it can only be missing
            low = high = 0.0
        if low < -_OPEN or high > _OPEN:
            values = _numbers(feature, given.get(feature.name, np.empty(0)))
            if not values.size:
                unbounded.append(feature.name)
                continue
            least, most = np.clip([values.min(), values.max()], low, high).tolist()
            low, high = least if low < -_OPEN else low, most if high > _OPEN else high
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


def _numbers(feature: Number, column: NDArray[Any]) -> NDArray[np.float64]:
    try:
        values = np.array([feature.code(v) for v in column.tolist()] if column.dtype == object else column, dtype=float)
    except RowError as error:
        raise RowError(f"The data does not fit the model. {error}") from error
    return np.asarray(values[np.abs(values) <= _OPEN])


def stretched(bounds: Mapping[int, Bound], point: Point) -> dict[int, Bound]:
    """The least bounds that also hold a point."""
    return {
        at: bound if math.isnan(point[at]) else Bound(min(bound.low, point[at]), max(bound.high, point[at]))
        for at, bound in bounds.items()
    }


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
