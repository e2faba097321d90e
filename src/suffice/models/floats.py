"""Splits on float32 values, restated as the greatest float64 that goes left."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.space.features import Floats

_OVERFLOW = 2.0**128  # where the next float32 after the greatest would be


def single(values: Any) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(np.float32)


def _step(values: NDArray[np.float32], toward: float) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return np.nextafter(values, np.float32(toward))


def last_at_most(bounds: Floats) -> Floats:
    """For each bound, the greatest float64 x with `float32(x) <= bound`."""
    floor = single(bounds)
    floor = np.where(floor > bounds, _step(floor, -np.inf), floor)
    ends = [np.clip(end.astype(np.float64), -_OVERFLOW, _OVERFLOW) for end in (floor, _step(floor, np.inf))]
    middle = ends[0] / 2 + ends[1] / 2  # exact, and rounds to whichever end is even
    last = np.where(single(middle) <= floor, middle, np.nextafter(middle, -np.inf))
    return np.where(floor == np.inf, np.inf, last)


def last_below(bounds: Floats) -> Floats:
    """For each bound, the greatest float64 x with `float32(x) < bound`; NaN where there is none."""
    return np.where(bounds == -np.inf, np.nan, last_at_most(np.nextafter(bounds, -np.inf)))


SINGLE_MAX = float(last_below(np.array([np.inf]))[0])  # the greatest float64 that is finite as a float32


def last_where(holds: Callable[[Floats], NDArray[np.bool_]], low: Floats, high: Floats) -> Floats:
    """For each pair of ends, the greatest float64 that passes a test which `low` passes and `high` fails.

    Bisects the floats' ranks, so it takes at most 64 steps.
    """
    good, bad = _rank(low.view(np.int64)), _rank(high.view(np.int64))
    while (good + 1 < bad).any():
        middle = (good >> 1) + (bad >> 1) + (good & bad & 1)
        passed = holds(_rank(middle).view(np.float64))
        good, bad = np.where(passed, middle, good), np.where(passed, bad, middle)
    return _rank(good).view(np.float64)


def spread(low: Floats, high: Floats, count: int) -> tuple[Floats, NDArray[np.bool_]]:
    """For each pair of ends, a row of floats at even steps of rank, and whether it holds every float between them."""
    first = _rank(low.view(np.int64))[:, None]
    span = (_rank(high.view(np.int64))[:, None] - first).view(np.uint64)
    stride = span // np.uint64(count - 1) + np.uint64(1)
    offsets = np.minimum(stride * np.arange(count, dtype=np.uint64), span).view(np.int64)
    return _rank(first + offsets).view(np.float64), stride[:, 0] == 1


def _rank(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """A float's bits as its place in the order of floats, or the reverse."""
    return np.where(bits < 0, -(2**63) - bits, bits)
