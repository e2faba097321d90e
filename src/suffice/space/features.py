"""The two kinds of feature, and their cells.

A *point* holds one float a feature: a number's value (NaN when missing), or the index of a choice's
cell. A *span* is a set of one feature's values: an `Interval` for a number, a bit mask of cells for a
choice. A *box* holds one span a feature, or None where the feature is free.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.errors import RowError, fold, suggestion
from suffice.space.habits import Habit
from suffice.tables.values import SPREADSHEET_ERRORS, is_missing, parse_number, plain, spelling

Floats: TypeAlias = NDArray[np.float64]
Style: TypeAlias = Literal["decimal", "whole", "flag"]


class Interval(NamedTuple):
    """The floats from `low` to `high`, both included, and perhaps the missing value."""

    low: float
    high: float
    missing: bool = False


MISSING = Interval(math.inf, -math.inf, True)

Point: TypeAlias = tuple[float, ...]
Span: TypeAlias = Any  # Interval or int, as its feature says
Box: TypeAlias = list[Span]


@dataclass(frozen=True)
class Column:
    """What a model says about one of its inputs."""

    name: str
    kind: Literal["number", "category", "any"] = "number"  # "any" leaves it to constraints and data
    categories: tuple[Hashable, ...] = ()
    unknown: bool = False  # whether it accepts categories beyond those
    missing: bool = True
    low: float = -math.inf
    high: float = math.inf
    cuts: Floats = field(default_factory=lambda: np.empty(0))  # the last value of each cell
    exact: bool = False  # whether the model varies inside a cell
    style: Style = "decimal"
    coded: bool = False  # whether its library reads numbers in a bare array as category codes
    double: bool = False  # whether it is read as float64, and the model would round otherwise if given less
    form: str = ""  # where the library tells them apart, which form of `tables` it is read in
    types: Sequence[str] = ()  # where its type decides how the library computes, those in which it is as read
    flags: str = ""  # where the library tells True or "1" from 1, or a null from None, the form of its categories
    gap: bool = False  # whether its categories are numbers and NaN, to which None among objects is unknown
    #: When its library takes a row of integers through float32. "alone" is whatever the other columns hold.
    rounds: Literal["", "arrays", "always", "alone"] = ""
    listed: bool = True  # whether its categories are the model's own list, and not just those that the data shows


def bits(mask: int) -> Iterator[int]:
    """The indexes of a mask's set bits, rising."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


@dataclass(eq=False)
class Number:
    """A feature cut into intervals. Its cells are those intervals, then one for the missing value."""

    name: str
    cuts: list[float]  # rising, each at least `low` and below `high`
    low: float
    high: float
    missing: bool
    integer: bool = False
    exact: bool = False  # keeping the row's value means the value itself, not its cell
    style: Style = "decimal"
    habit: Habit | None = None
    whole: bool = False  # whether its type, its data or its cuts suggest whole numbers. That only steers examples
    single: bool = False  # whether the data holds it as float32
    frail: Sequence[float] = ()  # the model's cuts, of those that a value may cross on its way through float32
    _spans: dict[int, Interval] = field(default_factory=dict, repr=False)

    @property
    def size(self) -> int:
        return len(self.cuts) + 2

    @property
    def seen(self) -> tuple[float, float] | None:
        """A range that holds the data."""
        return None if self.habit is None else (self.habit.low, self.habit.high)

    @property
    def everything(self) -> Interval:
        return Interval(self.low, self.high, self.missing)

    def after(self, value: float) -> float:
        """The least value of this feature above `value`."""
        above = math.nextafter(value, math.inf)
        return float(math.ceil(above)) if self.integer and math.isfinite(above) else above

    def before(self, value: float) -> float:
        return -self.after(-value) + 0.0

    def cell(self, value: float) -> int:
        return len(self.cuts) + 1 if value != value else bisect_left(self.cuts, value)

    def steady(self, value: float) -> float:
        """The value or, if rounding to float32 would take it over a frail cut, the next float32 on its own side."""
        if not self.frail or not abs(value) < 3e38:
            return value
        rounded = np.float32(value)
        if bisect_left(self.frail, float(rounded)) == bisect_left(self.frail, value):
            return value
        other = float(np.nextafter(rounded, np.float32(math.copysign(math.inf, value - float(rounded)))))
        return other if self.cell(other) == self.cell(value) else value

    def span(self, cell: int) -> Interval:
        span = self._spans.get(cell)
        if span is None:
            last = len(self.cuts)
            if cell > last:
                return MISSING
            low = self.after(self.cuts[cell - 1]) if cell else self.low
            span = self._spans[cell] = Interval(low, self.cuts[cell] if cell < last else self.high)
        return span

    def keep(self, value: float) -> Interval:
        """The span that 'keeps this value' stands for."""
        if value != value:
            return MISSING
        if self.exact:
            return Interval(value, value)
        cell = bisect_left(self.cuts, value)
        return self._spans.get(cell) or self.span(cell)

    def cells(self, span: Interval) -> int:
        """The mask of the cells that a span overlaps."""
        low, high = max(span.low, self.low), min(span.high, self.high)
        if self.integer:
            low, high = (
                self.after(math.nextafter(low, -math.inf)),
                self.before(math.nextafter(high, math.inf)),
            )
        numbers = (2 << self.cell(high)) - (1 << self.cell(low)) if low <= high else 0
        return numbers | (span.missing and self.missing) << self.size - 1

    def hull(self, cells: int) -> Interval:
        """The least span that holds some cells."""
        missing, numbers = divmod(cells, 1 << self.size - 1)
        if not numbers:
            return MISSING._replace(missing=bool(missing))
        return Interval(self.span(next(bits(numbers))).low, self.span(numbers.bit_length() - 1).high, bool(missing))

    @staticmethod
    def holds(span: Interval, value: float) -> bool:
        return span.low <= value <= span.high or (span.missing and value != value)

    @staticmethod
    def hold(span: Interval, values: Floats) -> NDArray[np.bool_]:
        inside: NDArray[np.bool_] = (span.low <= values) & (values <= span.high)
        return inside | np.isnan(values) if span.missing else inside

    def code(self, value: Any) -> float:
        """A user's value as a point holds it, whether or not the model accepts it."""
        if type(value) is float:
            return value
        value = plain(value)
        if is_missing(value):
            return math.nan
        try:
            timed = isinstance(value, np.datetime64 | np.timedelta64)
            number = parse_number(value) if isinstance(value, str) else None if timed else float(value)
        except (TypeError, ValueError, OverflowError):
            number = None
        if number is None:
            raise RowError(f"Column {self.name!r} holds {value!r}, which is not a number.")
        # Libraries differ in how they round a very long integer, so it must not lie next to a cut.
        rounded = type(value) is int and number != value
        if rounded and (self.exact or self.cell(self.before(number)) != self.cell(self.after(number))):
            raise RowError(f"Column {self.name!r} holds {value}, which has too many digits for a float.")
        return number

    def encode(self, value: Any) -> float:
        """Like `code`, but refuses a value outside the space."""
        number = value if type(value) is float else self.code(value)
        if self.low <= number <= self.high or (self.missing and number != number):
            return number
        if number != number:
            raise _missing_refused(self.name)
        raise RowError(f"Column {self.name!r} holds {number!r}, which is beyond what can be explained for it.")

    def decode(self, code: float) -> Any:
        if self.style == "flag" and code in (0, 1):
            return bool(code)
        if self.style != "decimal" and abs(code) < 2**53 and code == int(code):
            return int(code)
        return code

    def decode_all(self, codes: Floats) -> NDArray[Any]:
        return codes


@dataclass(eq=False)
class Choice:
    """A feature with listed values. Its cells are those values, then any other, then missing."""

    name: str
    values: tuple[Hashable, ...]
    other: bool  # whether the model accepts a value beyond those listed
    missing: bool
    style: Style = "decimal"
    counts: Sequence[int] = ()  # how often the data holds each value
    coded: bool = False
    blank: Any = math.nan  # how its missing value is written
    unlisted: int = 0  # how many further values the data holds, each in too few rows to be shown
    partial: bool = False  # whether ordinary values may be unlisted, as the model has no list of its own
    exact = False

    @property
    def size(self) -> int:
        return len(self.values) + 2

    @property
    def listed(self) -> int:
        return (1 << len(self.values)) - 1

    @property
    def other_bit(self) -> int:
        return 1 << len(self.values)

    @property
    def missing_bit(self) -> int:
        return 2 << len(self.values)

    @property
    def everything(self) -> int:
        return self.listed | self.other * self.other_bit | self.missing * self.missing_bit

    @cached_property
    def numeric(self) -> bool:
        return bool(self.values) and all(isinstance(value, int | float) for value in self.values)

    @cached_property
    def index(self) -> dict[Hashable, int]:
        return {value: cell for cell, value in enumerate(self.values)}

    @cached_property
    def spelt(self) -> dict[Hashable, int]:
        """Like `index`, but it also finds a value by its `spelling`."""
        return {spelling(value): cell for cell, value in enumerate(self.values)} | self.index

    @cached_property
    def stranger(self) -> Hashable:
        """A value that stands for every unlisted one."""
        if self.numeric:
            return math.floor(max(filter(math.isfinite, self.values), default=0)) + 1  # type: ignore
        return next(word for n in range(self.size) if (word := "(other)" + "'" * n) not in self.index)

    @property
    def ordinary(self) -> int:
        """The cells of values that a row may well have."""
        return self.listed | (self.partial and self.other) * self.other_bit

    @cached_property
    def accepted(self) -> NDArray[np.bool_]:
        """For each cell, whether the model accepts it."""
        return np.array([True] * len(self.values) + [self.other, self.missing])

    def each_cell(
        self, function: Callable[[NDArray[Any]], NDArray[Any]], marks: Iterable[Hashable] | None
    ) -> NDArray[Any]:
        """A function's value on each cell. It gives the same for all values but `marks`, if those are known.

        That keeps the work for a one-hot column in proportion to its categories, and not to their square.
        """
        if marks is None:
            return function(self._table)
        cells = [self.size - 2, self.size - 1, *(self.index[value] for value in marks if value in self.index)]
        values = function(self._table[cells])
        every = np.full(self.size, values[0])
        every[cells] = values
        return every

    @cached_property
    def _table(self) -> NDArray[Any]:
        return np.fromiter((*self.values, self.stranger, math.nan), dtype=object, count=self.size)

    @cached_property
    def _folded(self) -> frozenset[object]:
        return frozenset([*map(fold, self.values), *map(_likeness, self.values)])

    def resembles(self, value: object) -> bool:
        """Whether a value reads like a listed one. It may be a slip, and CatBoost takes 2 and "2" for the same."""
        return fold(value) in self._folded or _likeness(value) in self._folded

    def mask(self, values: Iterable[Hashable]) -> int:
        return sum({1 << self.spelt[value] for value in values if value in self.spelt})

    def cell(self, value: float) -> int:
        return int(value)

    def span(self, cell: int) -> int:
        return 1 << cell

    def keep(self, value: float) -> int:
        return 1 << int(value)

    def cells(self, span: int) -> int:
        return span & self.everything

    def hull(self, cells: int) -> int:
        return cells

    @staticmethod
    def holds(span: int, value: float) -> bool:
        return bool(span >> int(value) & 1)

    def hold(self, span: int, values: Floats) -> NDArray[np.bool_]:
        table = np.zeros(self.size, dtype=bool)
        table[list(bits(span & (1 << self.size) - 1))] = True
        return table[values.astype(np.intp)]

    def code(self, value: Any) -> float:
        """A user's value as a point holds it, whether or not the model accepts it."""
        value = plain(value)
        if is_missing(value):
            return len(self.values) + 1.0
        if self.numeric and isinstance(value, str) and (number := parse_number(value)) is not None:
            value = number
        if not isinstance(value, Hashable):
            raise RowError(f"Column {self.name!r} holds {value!r}, which is not a single value.")
        return float(self.index.get(value, len(self.values)))

    def encode(self, value: Any) -> float:
        """Like `code`, but refuses a value outside the space, or a likely slip for a listed one."""
        code = self.code(value)
        if code > len(self.values) and not self.missing:
            raise _missing_refused(self.name)
        if code == len(self.values) and self.values and isinstance(value, str) and value.strip() in SPREADSHEET_ERRORS:
            raise RowError(f"Column {self.name!r} holds {value.strip()}, which is a spreadsheet's error.")
        if code == len(self.values) and (not self.other or self.resembles(value)):
            raise RowError(
                f"Column {self.name!r} holds {plain(value)!r}, which is not one of its categories."
                + suggestion(value, self.values)
            )
        return code

    def decode(self, code: float) -> Any:
        cell = int(code)
        if cell >= len(self.values):
            return self.stranger if cell == len(self.values) else self.blank
        return bool(self.values[cell]) if self.style == "flag" and self.values[cell] in (0, 1) else self.values[cell]

    def decode_all(self, codes: Floats) -> NDArray[Any]:
        return self._table[codes.astype(np.intp)]


Feature: TypeAlias = Number | Choice


def _likeness(value: object) -> object:
    """What a number has in common with the same one in another type: as text, as a flag, or as float32."""
    number = plain(value)
    if not isinstance(number, bool | float) or not math.isfinite(number):
        return fold(value)
    return float(np.float32(number)) if number % 1 else str(int(number))


def _missing_refused(name: str) -> RowError:
    return RowError(f"Column {name!r} is missing, which the model or missing=False rules out.")
