"""A table's columns as float codes, typed by what they hold. A missing value is NaN in each."""

import datetime
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffice.errors import RowError, SufficeError, fold, suggestion
from suffice.models.labels import in_order
from suffice.space.conditions import quote_value
from suffice.space.features import Floats
from suffice.tables.spellings import date_layout, read_date
from suffice.tables.table import Table, default_names, read_frame, unique_names
from suffice.tables.types import is_date
from suffice.tables.values import is_missing, parse_number, plain

_DAY = 86_400e6


class Categories:
    """Values that are only ever equal or not. A code is a position in `values`."""

    def __init__(self, name: str, values: Sequence[Hashable]) -> None:
        self.name, self.values = name, tuple(values)
        self.index = {value: code for code, value in enumerate(self.values)}

    @cached_property
    def numeric(self) -> bool:
        return bool(self.values) and all(isinstance(value, int | float) for value in self.values)

    def code(self, value: Any) -> float:
        """A value's code, which is -1 if the column does not list it."""
        return math.nan if is_missing(value) else self.index.get(self._read(value), -1)

    def codes(self, cells: NDArray[Any]) -> Floats:
        return _each_distinct(self, cells)

    def holding(self, value: Any) -> "Categories":
        """The column with this value among its own. Refuses a likely slip for one of them."""
        if self.code(value) != -1:
            return self
        if fold(value) in map(fold, self.values):
            raise RowError(
                f"Column {self.name!r} holds {plain(value)!r}, which is not one of its categories."
                + suggestion(value, self.values)
            )
        return Categories(self.name, (*self.values, self._read(value)))

    def decode(self, code: float) -> Any:
        return math.nan if math.isnan(code) else "(other)" if code < 0 else self.values[int(code)]

    def _read(self, value: Any) -> Hashable:
        if not isinstance(value, Hashable):
            raise RowError(f"Column {self.name!r} holds {value!r}, which is not a single value.")
        if self.numeric and isinstance(value, str):
            if (number := parse_number(value)) is None:
                raise RowError(f"Column {self.name!r} holds {value!r}, which is not a number.")
            return number
        return plain(value)  # type: ignore[no-any-return]


class Numbers:
    """Ordered values, each of which is its own code."""

    def __init__(self, name: str, whole: bool) -> None:
        self.name, self.whole = name, whole

    def code(self, value: Any) -> float:
        if is_missing(value):
            return math.nan
        try:
            number = parse_number(value) if isinstance(value, str) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = None
        if number is None:
            raise RowError(f"Column {self.name!r} holds {plain(value)!r}, which is not a number.")
        return number

    def codes(self, cells: NDArray[Any]) -> Floats:
        return cells.astype(np.float64) if cells.dtype.kind in "biuf" else _each_distinct(self, cells)

    def decode(self, code: float) -> Any:
        return int(code) if self.whole and float(code).is_integer() else float(code)

    def quote(self, code: float) -> str:
        return quote_value(float(code))

    def roundest(self, low: float, high: float) -> float:
        """The number with the fewest digits from `low` to `high`."""
        if not math.isfinite(high - low) or low >= high:
            return low
        if low <= 0 <= high:
            return 0.0
        first = -math.ceil(math.log10(max(abs(low), abs(high))))
        middles = (round(low / 2 + high / 2, places) for places in range(first, first + 17))
        return next((middle for middle in middles if low <= middle <= high), low)


class Dates(Numbers):
    """Dates and times, in microseconds since 1970. Those with a zone are taken to UTC."""

    def __init__(self, name: str, cells: Sequence[Any], layout: str | None = None) -> None:
        """`layout` is that of dates written as text, unless it is ISO's."""
        super().__init__(name, whole=True)
        self._layout = layout
        try:
            self.zoned = self._stamp(cells[0]).tzinfo is not None
        except ValueError:
            self.zoned = False  # `code` refuses that cell below
        self._cells = {self.code(cell): cell for cell in cells}
        self._days = not self.zoned and not any(code % _DAY for code in self._cells)

    def code(self, value: Any) -> float:
        if is_missing(value):
            return math.nan
        try:
            stamp = self._stamp(value)
        except ValueError:
            raise RowError(f"Column {self.name!r} holds {value!r}, which is not a date like 2024-12-31.") from None
        if stamp is pd.NaT:
            return math.nan
        if (stamp.tzinfo is not None) != self.zoned:
            raise RowError(f"Column {self.name!r} has times both with and without a zone, such as {str(value)!r}.")
        return float(stamp.asm8.astype("datetime64[us]").astype(np.int64))

    def codes(self, cells: NDArray[Any]) -> Floats:
        return _each_distinct(self, cells)

    def decode(self, code: float) -> Any:
        if math.isnan(code):
            return None
        if code in self._cells:
            return self._cells[code]
        # A new date takes the form of the column's own, which is what a predict function expects.
        time, own = self._time(code), next(iter(self._cells.values()))
        if not isinstance(own, str):
            return time.date() if type(own) is datetime.date and not code % _DAY else time
        if self._layout is None:
            return str(time.date() if self._days and not code % _DAY else time)
        return time.strftime(self._layout + ("" if self._days and not code % _DAY else " %H:%M:%S"))

    def quote(self, code: float) -> str:
        return quote_value(str(self._time(code).date() if self._days and not code % _DAY else self._time(code)))

    def roundest(self, low: float, high: float) -> float:
        return next((start for unit in (_DAY, 3600e6, 1e6) if (start := low + -low % unit) <= high), low)

    def _stamp(self, value: Any) -> Any:
        if is_date(value):
            return pd.Timestamp(value)
        if self._layout and isinstance(value, str) and (date := read_date(value, self._layout)):
            return pd.Timestamp(date)
        raise ValueError

    def _time(self, code: float) -> Any:
        return pd.Timestamp(np.datetime64(int(code), "us"), tz="UTC" if self.zoned else None)


Series: TypeAlias = Categories | Numbers


def _factorize(name: str, cells: NDArray[Any]) -> tuple[NDArray[np.intp], list[Any]]:
    try:
        positions, distinct = pd.factorize(cells)
    except TypeError:
        raise RowError(f"Column {name!r} holds something that is not a single value, such as a list.") from None
    return positions, list(map(plain, distinct))


def _each_distinct(column: Series, cells: NDArray[Any]) -> Floats:
    positions, distinct = _factorize(column.name, cells)
    return np.array([*map(column.code, distinct), math.nan], dtype=np.float64)[positions]


def read_column(table: Table, key: str, name: str, categorical: bool = False) -> Series:
    """Text and 0/1 are categories, as is whatever is declared so. Other numbers and dates are ordered."""
    cells, own = table.columns[key], table.types[key]
    if own.kind == "number" and not categorical:
        values = Numbers(name, own.whole).codes(cells)
        # A float would merge whole numbers that are too long, so those stay categories.
        long = any(type(value) is int and abs(value) > 2**53 for value in cells[np.abs(values) >= 2**53].tolist())
        if not long and ((values < 0) | (values > 0) & (values != 1)).any():
            return Numbers(name, own.whole)
    distinct = _factorize(name, cells)[1]
    if distinct and not categorical and own.kind == "date":
        return Dates(name, distinct)
    if not categorical and (layout := date_layout(name, distinct)):
        return Dates(name, distinct, layout)
    figures = {value for value in distinct if isinstance(value, int | float)}
    for value in distinct if figures else ():
        if isinstance(value, str) and parse_number(value) in figures:
            raise RowError(f"Column {name!r} holds {value} both as a number and as text. Give it one type.")
    return Categories(name, in_order(distinct))


def column_names(table: Table) -> list[str]:
    return list(table.columns) if table.named else default_names(len(table.columns))


def read_columns(table: Table, categorical: Sequence[str] = ()) -> tuple[list[Series], Floats]:
    """A table's columns, and their codes with one row a column."""
    if not len(table):
        raise RowError("The table is empty: it has no rows." if table.columns else "The table is empty.")
    columns, codes = [], np.empty((len(table.columns), len(table)))
    for position, (shown, (name, cells)) in enumerate(zip(column_names(table), table.columns.items(), strict=True)):
        columns.append(read_column(table, name, shown, name in table.categories or shown in categorical))
        codes[position] = columns[-1].codes(cells)
    return columns, codes


def one_row(row: Any) -> Table:
    """A Series, dict, sequence or one-row frame, as a table."""
    if isinstance(row, Mapping | pd.Series):
        labels, values = [label for label, _ in row.items()], [value for _, value in row.items()]
    elif isinstance(row, list | tuple) or (isinstance(row, np.ndarray) and row.ndim == 1):
        labels, values = list(getattr(row, "_fields", range(len(row)))), list(row)
    elif hasattr(row, "shape") or hasattr(row, "columns"):
        if len(table := read_frame(row)) != 1:
            raise RowError(f"Expected one row, but got {len(table):,}.")
        return table
    else:
        raise RowError(f"A row is a Series, dict, sequence or one-row frame, not {type(row).__name__}.")
    cells = np.fromiter(values, dtype=object)[:, None]
    return Table(dict(zip(unique_names(labels), cells, strict=True)), named=labels != list(range(len(labels))))


def aligned(table: Table, names: Sequence[str], needed: Sequence[str]) -> dict[str, NDArray[Any]]:
    """Another table's cells under the sample's names, which it must have for each `needed` one."""
    if not table.named and list(table.columns) != list(names):
        if len(table.columns) != len(names):
            raise RowError(f"Expected {len(names)} columns, but got {len(table.columns)}.")
        return dict(zip(names, table.columns.values(), strict=True))
    for name in needed:
        if name not in table.columns:
            hint = suggestion(name, [other for other in table.columns if other not in names])
            raise RowError(f"Column {name!r} is absent.{hint.replace('Known', 'Other columns given')}")
    return table.columns


def positions(names: Sequence[str], chosen: Iterable[Any] | str) -> list[int]:
    """Where the columns that a user names are, each once, in the order given."""
    if not isinstance(chosen, Iterable):
        raise SufficeError(f"Expected a list of column names, not {chosen!r}.")
    wanted = [chosen] if isinstance(chosen, str) else list(dict.fromkeys(map(str, chosen)))
    for name in wanted:
        if name not in names:
            raise SufficeError(f"There is no column {name!r}.{suggestion(name, names)}")
    return [names.index(name) for name in wanted]
