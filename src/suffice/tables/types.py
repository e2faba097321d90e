"""The type of a column, decided once from the values that it holds."""

import datetime
import numbers
import re
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.tables.values import is_missing, plain

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?")


class ColumnType(NamedTuple):
    kind: Literal["number", "flag", "date", "category", "empty"]
    whole: bool = False  # whether its numbers are of a whole type

    @property
    def numeric(self) -> bool:
        return self.kind in ("number", "flag")


def column_type(cells: NDArray[Any]) -> ColumnType:
    if cells.dtype.kind in "biuf":
        empty = cells.dtype.kind == "f" and bool(np.isnan(cells).all())
        return ColumnType("flag" if cells.dtype == bool else "empty" if empty else "number", cells.dtype.kind != "f")
    if any(isinstance(value, str) and not is_date(value) for value in cells[:100].tolist()):  # the usual case, at once
        return ColumnType("category")
    present = [value for value in cells.tolist() if not is_missing(value)]
    kinds = {type(plain(value)) for value in {type(value): value for value in present}.values()}
    if kinds <= {bool}:
        return ColumnType("flag", True) if kinds else ColumnType("empty")
    if all(issubclass(kind, numbers.Real | Decimal) for kind in kinds):
        return ColumnType("number", kinds == {int})
    return ColumnType("date" if all(map(is_date, present)) else "category")


def is_date(value: Any) -> bool:
    return (
        bool(_ISO_DATE.fullmatch(value)) if isinstance(value, str) else isinstance(value, datetime.date | np.datetime64)
    )
