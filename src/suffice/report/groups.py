"""The rows of a protected column in groups: its commonest values, or for many numbers, ranges of like size."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.report.packing import Mask
from suffice.space.conditions import quote_value

_MOST_VALUES, _RANGES = 12, 5


def groups(values: list[Any], codes: NDArray[np.uint32], among: Mask) -> Iterator[tuple[str, Mask]]:
    """Each group's name, and its rows. Together they are those of `among`, each once."""
    names = np.array(["", *map(_name, values)], dtype=object)[codes]
    present = among & (names != "")
    numbers = np.array([math.nan, *map(_number, values)])[codes]
    distinct, counts = np.unique(names[present], return_counts=True)
    numeric = not np.isnan(numbers[present]).any()
    if numeric and len(distinct) > _MOST_VALUES:
        ends = np.quantile(numbers[present], np.arange(1, _RANGES) / _RANGES, method="lower")
        places = np.searchsorted(ends, numbers)
        for place in np.unique(places[present]):
            rows = present & (places == place)
            low, high = (quote_value(float(end)) for end in (numbers[rows].min(), numbers[rows].max()))
            yield low if low == high else f"{low} to {high}", rows
    else:
        commonest = distinct[np.argsort(-counts, kind="stable")[:_MOST_VALUES]].tolist()
        for name in sorted(commonest, key=_number) if numeric else commonest:
            yield name, present & (names == name)
        if rest := len(distinct) - len(commonest):
            yield f"(the other {rest:,})", present & ~np.isin(names, commonest)
    if (among & ~present).any():
        yield "(missing)", among & ~present


def _name(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else quote_value(value)


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan
