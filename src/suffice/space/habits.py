"""What the data's values are like, in a form that holds no one row's own. It steers examples, and never proves."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

import numpy as np
from numpy.typing import NDArray

MANY = 5  # rows that must share a value before it is shown as it is
_FEW = 32  # distinct values, up to which a column has those and no others


@dataclass(frozen=True)
class Grid:
    """The numbers, perhaps only the whole ones, outside some holes."""

    whole: bool = False
    holes: tuple[tuple[float, float], ...] = ()  # rising, and without their ends

    def up(self, value: float) -> float:
        """The least of its numbers from `value` on."""
        value = float(math.ceil(value)) if self.whole and math.isfinite(value) else value
        return self._hole(value)[1]

    def down(self, value: float) -> float:
        value = float(math.floor(value)) if self.whole and math.isfinite(value) else value
        return self._hole(value)[0]

    def has(self, value: float) -> bool:
        return not self.down(value) < value

    def holding(self, value: float) -> "Grid":
        """This grid, loosened to hold a row's own value."""
        low, high = hole = self._hole(value)
        holes = self.holes if not low < high else tuple(sorted({*self.holes, (low, value), (value, high)} - {hole}))
        return Grid(self.whole and not value % 1 > 0, holes)

    def _hole(self, value: float) -> tuple[float, float]:
        at = bisect_left(self.holes, (value,)) - 1
        return self.holes[at] if at >= 0 and value < self.holes[at][1] else (value, value)


@dataclass(frozen=True)
class Habit:
    """One column of numbers in the data."""

    low: float  # a range that holds them all
    high: float
    middle: float
    spread: float  # from the least to the greatest, to four digits
    grid: Grid
    usual: tuple[float, float]  # the range that a proposed value keeps to


def habit_of(values: NDArray[Any]) -> Habit | None:
    """None if there is no finite number."""
    distinct, counts = np.unique(values[np.isfinite(values)].astype(float) + 0.0, return_counts=True)
    if not distinct.size:
        return None
    spread = float(f"{float(distinct[-1]) - float(distinct[0]):.4g}")

    def shown(at: int, up: bool) -> float:
        value = float(distinct[at])
        if counts[at] >= MANY and value == float(f"{value:.6g}"):
            return value
        return blurred(value, up)

    whole, (low, high) = bool((distinct % 1 == 0).all()), (shown(0, False), shown(-1, True))
    middle = min(max(shown(int(np.searchsorted(np.cumsum(counts), counts.sum() / 2)), False), low), high)
    if len(distinct) <= _FEW and counts.sum() >= MANY * len(distinct):
        pairs = zip(distinct.tolist(), counts.tolist(), strict=True)
        known = [value for value, count in pairs if count >= MANY or value == float(f"{value:.3g}")]
        holes = [(a, b) for a, b in zip(known, known[1:], strict=False) if b - a > whole]  # noqa: RUF007
        return Habit(low, high, middle, spread, Grid(whole, tuple(holes)), (known[0], known[-1]))
    # A special code is a value that many rows hold, and that stands apart or below zero.
    gaps, common = np.diff(distinct), counts >= max(MANY, counts.sum() / 500)
    apart = (common[:-1] | common[1:]) & (gaps > 4 * np.median(gaps if gaps.size else [0]))
    coded = common[:-1] & common[1:] & (distinct[:-1] < 0) & (distinct[:-1] % 1 == 0) & (gaps >= 1)
    holes = []
    for at in np.flatnonzero((apart | coded) & (gaps > whole)).tolist():
        start, end = (float(distinct[own]) if counts[own] >= MANY else shown(own, own == at) for own in (at, at + 1))
        holes += [(start, end)] * (start < end)
    return Habit(low, high, middle, spread, Grid(whole, tuple(holes)), (low, high))


def blurred(value: float, up: bool) -> float:
    """A value rounded one way to three digits."""
    return (
        float(Context(3, ROUND_CEILING if up else ROUND_FLOOR).create_decimal(repr(value)))
        if abs(value) < 1e300
        else value
    )
