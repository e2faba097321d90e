"""From raw columns to yes-or-no tests, each with the words for passing it and for failing it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.errors import counted
from suffice.learners.errors import LearningError
from suffice.learners.training import Mask, Rows
from suffice.space.conditions import quote_name, quote_value
from suffice.space.features import Floats
from suffice.tables.table import Table
from suffice.tables.types import ColumnType
from suffice.tables.values import is_missing, plain

MAX_TESTS = 4000
MAX_CELLS = 50_000_000  # rows times tests
MAX_ROWS = 10_000_000

_LARGEST = 1e300
_GUIDE_CELLS = 300_000  # of the sample from which a greedy tree picks thresholds


class Literal(NamedTuple):
    column: str
    sign: str  # "<=", ">", "==", "!=", "is missing" or "is not missing"
    value: Any = None
    or_missing: bool = False

    def __str__(self) -> str:
        name = quote_name(self.column)
        text = f"{name} {self.sign}" if self.value is None else f"{name} {self.sign} {quote_value(self.value)}"
        return f"({text} or {name} is missing)" if self.or_missing else text

    def implies(self, other: "Literal") -> bool:
        """Whether another literal of the same path adds nothing to this one."""
        if self.column != other.column or self == other:
            return False
        if self.sign == other.sign and self.sign in ("<=", ">"):
            tighter = self.value <= other.value if self.sign == "<=" else self.value >= other.value
            return bool(tighter) and self.or_missing <= other.or_missing
        if other.sign == "is not missing":
            return self.sign in ("<=", ">", "==") and not self.or_missing
        if self.sign == "is missing":
            return other.or_missing or other.sign == "!="
        return self.sign == "==" and other.sign == "!=" and self.value != other.value


@dataclass
class _CodedColumn:
    """A column as indexes into its distinct values, with -1 for missing.

    Its *points* are where it can be tested: after each number but the last, or at each category.
    """

    name: str
    values: list[Any]
    codes: Rows
    ordered: bool

    def __post_init__(self) -> None:
        self.gaps = bool((self.codes < 0).any())
        self.counts = np.bincount(self.codes[self.codes >= 0], minlength=len(self.values))
        self.two_way = not self.ordered and len(self.values) == 2 and not self.gaps
        self.points = max(0, len(self.values) - (self.ordered or self.two_way))
        self.each = 1 + (self.ordered and self.gaps)  # a missing number may go either way

    def tests(self, points: Sequence[int]) -> Iterator[tuple[Mask, Literal, Literal]]:
        name, codes = self.name, self.codes
        if self.gaps:
            yield codes < 0, Literal(name, "is missing"), Literal(name, "is not missing")
        for point in points:
            value = self.values[point]
            if not self.ordered:
                other = Literal(name, "==", self.values[1]) if self.two_way else Literal(name, "!=", value)
                yield codes == point, Literal(name, "==", value), other
                continue
            cut = _between(value, self.values[point + 1])
            yield (codes >= 0) & (codes <= point), Literal(name, "<=", cut), Literal(name, ">", cut, self.gaps)
            if self.gaps:
                yield codes <= point, Literal(name, "<=", cut, True), Literal(name, ">", cut)

    def spread(self, count: int) -> list[int]:
        """Some points: the commonest categories, or quantiles that weigh rows and distinct values alike."""
        if count >= self.points:
            return list(range(self.points))
        if not self.ordered:
            return list(np.argsort(-self.counts, kind="stable")[:count].tolist())
        mass = np.cumsum(self.counts / self.counts.sum() + 1 / len(self.counts))
        found = np.searchsorted(mass, 2 * np.arange(1, count + 1) / (count + 1))
        return list(found.clip(max=self.points - 1).tolist())


@dataclass(frozen=True)
class Tests:
    passes: Mask  # for each row and test
    literals: list[Literal]  # two for each test
    categories: dict[str, list[str]]  # of each column of text
    thinned: tuple[str, ...]  # the columns that were not tested at every point


def binarise(table: Table, labels: Rows, max_tests: int) -> Tests:
    """Every test that tells some rows apart, or about `max_tests` of them. Of equivalent tests, the first stays."""
    _check_size(len(table), len(table.columns))
    columns = [
        _read(name, values, table.types[name], name in table.categories) for name, values in table.columns.items()
    ]
    chosen = _choose(columns, labels, max_tests)
    _check_size(len(table), sum(len(points) * c.each + c.gaps for c, points in zip(columns, chosen, strict=True)))
    kept: dict[bytes, tuple[Mask, Literal, Literal]] = {}
    for column, points in zip(columns, chosen, strict=True):
        for test in column.tests(points):
            if test[0].any() and not test[0].all():
                kept.setdefault(np.packbits(test[0] ^ test[0][0]).tobytes(), test)
    return Tests(
        np.array([test[0] for test in kept.values()], dtype=bool).reshape(len(kept), len(table)).T.copy(),
        [literal for test in kept.values() for literal in test[1:]],
        {column.name: column.values for column in columns if column.values and isinstance(column.values[0], str)},
        tuple(column.name for column, points in zip(columns, chosen, strict=True) if len(points) < column.points),
    )


def _check_size(rows: int, tests: int) -> None:
    if tests > 2 * MAX_TESTS or rows > MAX_ROWS or rows * tests > MAX_CELLS:
        raise LearningError(
            f"{counted(rows, 'row')} with at least {counted(tests, 'test')} are past the limits: {MAX_ROWS:,} rows, "
            f"{2 * MAX_TESTS:,} tests, and {MAX_CELLS:,} for their product. Use fewer rows or columns, or a lower "
            "max_tests."
        )


def _read(name: str, column: NDArray[Any], own: ColumnType, categorical: bool) -> _CodedColumn:
    if column.dtype.kind not in "biuf":
        values = [None if is_missing(value) else plain(value) for value in column.tolist()]
        samples = {type(value): value for value in values if value is not None}
        for value in samples.values():
            if not isinstance(value, str | int | float):
                raise LearningError(
                    f"Column {name!r} holds {value!r}, but each value of this argument must be a string, a number "
                    "or missing. Convert the column to numbers, or to text with astype(str)."
                )
        texts = [value for value in samples.values() if isinstance(value, str)]
        if texts and len(texts) < len(samples):
            number = next(value for value in samples.values() if not isinstance(value, str))
            raise LearningError(
                f"Column {name!r} holds both text ({texts[0]!r}) and numbers ({number!r}). Make it one or the other."
            )
        if texts:
            words = sorted(str(word) for word in set(values) if word is not None)
            index: dict[Any, int] = {word: code for code, word in enumerate(words)}
            return _CodedColumn(name, words, np.array([index.get(value, -1) for value in values]), ordered=False)
        column = np.array(values, dtype=object)
    return _numbers(name, column, own.kind == "flag", categorical)


def _numbers(name: str, column: NDArray[Any], flags: bool, categorical: bool) -> _CodedColumn:
    try:
        numbers: Floats = column.astype(np.float64)
    except OverflowError:
        numbers = np.array([math.inf])
    present = ~np.isnan(numbers)
    distinct = np.unique(numbers[present])
    largest = np.abs(distinct).max(initial=0)
    if largest > _LARGEST:
        raise LearningError(f"Column {name!r} holds infinity, or a number beyond {_LARGEST:g}.")
    if largest >= 2**53 and any(type(value) is int and float(value) != value for value in column.tolist()):
        raise LearningError(f"Column {name!r} holds whole numbers with too many digits for a float.")
    values = [bool(value) if flags else value for value in distinct.tolist()]
    codes = np.where(present, np.searchsorted(distinct, numbers), -1)
    return _CodedColumn(name, values, codes, ordered=not categorical and not set(values) <= {0, 1})


def _between(low: float, high: float) -> float:
    """A number that is at least `low` and below `high`, near their middle and with few digits."""
    middle = low / 2 + high / 2
    if low.is_integer() and high.is_integer() and high - low <= 2:
        return low if high - low < 2 or middle >= high else middle
    short = (float(f"{middle:.{digits}e}") for digits in range(17))
    return next((cut for cut in short if low <= cut < high and abs(cut - middle) <= high / 4 - low / 4), low)


def _choose(columns: Sequence[_CodedColumn], labels: Rows, most: int) -> list[list[int]]:
    """The points of each column. Where there are too many, the columns that have the most give some up."""
    points, each, gaps = np.array([(column.points, column.each, column.gaps) for column in columns]).T
    if points @ each + gaps.sum() <= most:
        return [list(range(column.points)) for column in columns]
    guided = _guided(columns, labels, most // 4)
    room = most - gaps.sum() - np.array([len(found) for found in guided]) @ each
    share = max((count for count in range(most) if np.minimum(points, count) @ each <= room), default=0)
    return [sorted({*found, *column.spread(max(share, 1))}) for column, found in zip(columns, guided, strict=True)]


def _guided(columns: Sequence[_CodedColumn], labels: Rows, count: int) -> list[set[int]]:
    """The thresholds of a greedy tree, since quantiles alone would miss a sharp boundary."""
    from sklearn.tree import DecisionTreeClassifier

    found: list[set[int]] = [set() for _ in columns]
    if count and any(column.ordered for column in columns):
        rows = np.random.default_rng(0).permutation(len(labels))[: 1 + _GUIDE_CELLS // len(columns)]
        codes = np.column_stack([column.codes[rows] for column in columns])
        tree = DecisionTreeClassifier(max_leaf_nodes=count + 1, random_state=0).fit(codes, labels[rows]).tree_
        for position, threshold in zip(tree.feature.tolist(), tree.threshold.tolist(), strict=True):
            if position >= 0 and threshold >= 0 and columns[position].ordered:
                found[position].add(int(threshold))
    return found
