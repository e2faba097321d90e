"""Single values, as frames and files hold them."""

import math
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import RowError, fold, suggestion

_ABSENT = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"})


def is_missing(value: object) -> bool:
    """Whether a value is None, NaN, or pandas's NA or NaT."""
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return bool(np.isnat(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def is_absent(value: object) -> bool:
    """Whether a cell of a file is one of the words for a missing value."""
    return isinstance(value, str) and value.strip().casefold() in _ABSENT


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that it holds."""
    return value.item() if isinstance(value, np.generic) and value.dtype.kind not in "mM" else value


def each_once(column: NDArray[Any]) -> Collection[Any]:
    """A column's cells, without repeats if it is one of text. Others may hold a list, or both 1 and True."""
    cells: list[Any] = column.tolist()
    return set(cells) if set(map(type, cells)) <= {str, float, type(None)} else cells


def spelling(value: Hashable) -> Hashable:
    """A category as constraints, tables and results write it. One such as an interval or a date becomes text."""
    return value if isinstance(value, str | int | float) else str(value)


def parse_number(text: str) -> float | None:
    word = text.strip().casefold()
    try:
        return {"true": 1.0, "false": 0.0}[word] if word in ("true", "false") else float(word.replace("_", "?"))
    except ValueError:
        return None


def to_json(value: Any) -> Any:
    """A value that strict JSON can hold: null for missing, and text for infinity and odd objects."""
    if (kind := type(value)) is str or kind is int:
        return value
    value = plain(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def is_single(value: object) -> bool:
    """Whether a value is a float that float32 holds exactly."""
    return isinstance(value, float) and abs(value) < 3e38 and float(np.float32(value)) == value


def column_named(name: str, names: Collection[str]) -> str:
    """The column of this name, or else the one that differs only in case or spacing."""
    like = [name] if name in names else [own for own in names if fold(own) == fold(name)]
    if len(like) != 1:
        raise RowError(f"There is no column {name!r}.{suggestion(name, names)}")
    return like[0]


SPREADSHEET_ERRORS = frozenset({"#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"})
