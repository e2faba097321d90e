"""How far a feature's values lie from the row's own, and spans cut down or in two by that distance.

A number's change is divided by its scale. A change of category, or to or from missing, counts 1.
Categories that are written as numbers have the scale 0.
"""

import math
from typing import Protocol

from suffice.space import Choice, Feature, Interval, Number, Span
from suffice.space.features import MISSING, bits
from suffice.space.habits import Grid

_FAR = 0.85  # a span is split this far toward the value found, so that the part which keeps it costs much more


class Ruler(Protocol):
    def cost(self, value: float) -> float: ...

    def least(self, span: Span) -> float:
        """The cost of the span's nearest value."""

    def nearest(self, span: Span) -> float | None:
        """That value, if there is just one to try."""

    def clip(self, span: Span, most: float) -> Span:
        """The part that costs at most so much. There must be one."""

    def split(self, span: Span, value: float) -> tuple[Span, Span]:
        """A part without this value and a part with it. It must cost more than the span's nearest."""


def ruler_of(feature: Feature, own: float, scale: float, grid: Grid | None) -> Ruler:
    if isinstance(feature, Choice):
        return _Cells(feature, int(own), scale)
    return _NumberLine(feature, own, scale, grid) if math.isfinite(own) else _Flat(feature, own)


def default_scale(feature: Feature, domain: Span) -> float:
    """The feature's range in the data, else in its domain, else between the model's thresholds."""
    ranges: list[tuple[float, float]] = []
    if isinstance(feature, Number):
        cuts = [cut for cut in feature.cuts if abs(cut) < 1e30] or [0.0]
        ranges = [
            (0, feature.habit.spread if feature.habit else 0),
            domain[:2],
            (cuts[0], cuts[-1]),
            (0, abs(cuts[0]) * (abs(cuts[0]) > 1)),
        ]
    elif feature.numeric:
        ranges = [(min(feature.values), max(feature.values))]  # type: ignore[type-var, list-item]
    return next((high - low for low, high in ranges if 1e-30 < high - low < 1e30), 1.0)


def on_grid(span: Interval, grid: Grid | None) -> Interval:
    """The least span that holds the same numbers of a grid."""
    if grid is None or span.low > span.high:
        return span
    return Interval(grid.up(span.low), grid.down(span.high), span.missing)


class _Cells:
    def __init__(self, feature: Choice, own: int, scale: float) -> None:
        self._costs = [float(cell != own) for cell in range(feature.size)]
        if scale and feature.numeric and own < len(feature.values):
            values = [float(value) for value in feature.values]  # type: ignore[arg-type]
            self._costs[: len(values)] = [abs(value - values[own]) / scale for value in values]

    def cost(self, value: float) -> float:
        return self._costs[int(value)]

    def least(self, span: int) -> float:
        return min(self._costs[cell] for cell in bits(span))

    def nearest(self, span: int) -> float:
        return float(min(bits(span), key=self._costs.__getitem__))

    def clip(self, span: int, most: float) -> int:
        return sum(1 << cell for cell in bits(span) if self._costs[cell] <= most)

    def split(self, span: int, value: float) -> tuple[int, int]:
        nearer = self.clip(span, math.nextafter(self.cost(value), 0))
        return nearer, span ^ nearer


class _Flat:
    """For a number that is missing or infinite, from which every other value is as far."""

    def __init__(self, feature: Number, own: float) -> None:
        self._feature, self._own, self._kept = feature, own, feature.keep(own)

    def cost(self, value: float) -> float:
        return float(not Number.holds(self._kept, value))

    def least(self, span: Interval) -> float:
        return float(not Number.holds(span, self._own))

    def nearest(self, span: Interval) -> float | None:
        return self._own if Number.holds(span, self._own) else None

    def clip(self, span: Interval, most: float) -> Interval:
        return self._kept if most < 1 else span

    def split(self, span: Interval, value: float) -> tuple[Interval, Interval]:
        if math.isnan(self._own):
            return MISSING, span._replace(missing=False)
        if self._own > 0:
            return self._kept, span._replace(high=self._feature.before(self._kept.low))
        return self._kept, span._replace(low=self._feature.after(self._kept.high))


class _NumberLine:
    def __init__(self, feature: Number, own: float, scale: float, grid: Grid | None) -> None:
        self._feature, self._own, self._scale, self._grid = feature, own, scale, grid

    def cost(self, value: float) -> float:
        cost = abs(value - self._own) / self._scale
        return cost if cost < 1e300 else 1e300 if value == value else 1.0

    def least(self, span: Interval) -> float:
        nearest = math.inf if (value := self.nearest(span)) is None else self.cost(value)
        return min(nearest, 1.0) if span.missing else nearest

    def nearest(self, span: Interval) -> float | None:
        low, high, _ = span
        return None if low > high else low if self._own < low else high if self._own > high else self._own

    def clip(self, span: Interval, most: float) -> Interval:
        low, high, missing = span
        first, last = self._own - most * self._scale, self._own + most * self._scale
        if missing and (low > high or self.least(span._replace(missing=False)) > most):
            return MISSING
        if first <= low and high <= last:
            return span if not missing or most >= 1 else Interval(low, high)
        if low < first:
            low = min(first if self._grid is None else self._grid.up(first), high)
        if last < high:
            high = max(last if self._grid is None else self._grid.down(last), low)
        return Interval(low, high, missing and most >= 1)

    def split(self, span: Interval, value: float) -> tuple[Interval, Interval]:
        if span.missing:
            numbers = span._replace(missing=False)
            return (numbers, MISSING) if math.isnan(value) else (MISSING, numbers)
        feature = self._feature
        low, high = sorted([min(max(self._own, span.low), span.high), value])
        if feature.exact:
            cut = min(max(low / 2 + high / 2, low), math.nextafter(high, low))
        else:
            cell = feature.cell(low + (high - low) * (_FAR if value == high else 1 - _FAR)) - (value == high)
            cut = feature.span(min(max(cell, feature.cell(low)), feature.cell(high) - 1)).high
        below, above = self._made(span.low, cut), self._made(math.nextafter(cut, math.inf), span.high)
        return (below, above) if value > cut else (above, below)

    def _made(self, low: float, high: float, missing: bool = False) -> Interval:
        return on_grid(Interval(low, high, missing), self._grid)
