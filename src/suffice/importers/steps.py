"""What preprocessing does to one column, as steps.

A step's *breaks* cut the numbers into cells, on each of which it is constant or never falls.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.models.floats import last_where, single, spread
from suffice.models.limits import unsupported
from suffice.space.features import Floats
from suffice.tables.values import is_missing

Values: TypeAlias = NDArray[Any]  # floats, or objects where they may be anything else
Mask: TypeAlias = NDArray[np.bool_]

_WOBBLE = 16  # units in the last place by which a library's curve is taken to stray from a true one, at most
_SCANNED = 1024  # floats round each place where a curve crosses a break
_SCANNED_SINGLES = 2**16  # the same in float32, where that is all of them unless the curve is flat there


class Step:
    discrete: ClassVar[bool] = False  # it gives only finitely many values
    moves: ClassVar[bool] = False  # it changes numbers other than at its breaks

    def __call__(self, values: Values) -> Values:
        return values

    def accepts(self, values: Values) -> Mask:
        return np.ones(len(values), dtype=bool)

    def breaks(self) -> Floats:
        """The last number of each cell."""
        return np.empty(0)


def to_floats(values: Values) -> Floats:
    """Anything that is not a number counts as missing."""
    if values.dtype != object:
        return values.astype(np.float64, copy=False)
    return np.array([value if isinstance(value, int | float) else math.nan for value in values.tolist()], dtype=float)


def _missing(values: Values) -> Mask:
    if values.dtype != object:
        return np.asarray(np.isnan(values))
    return np.array([is_missing(value) for value in values.tolist()], dtype=bool)


def around(values: Iterable[Any]) -> Floats:
    """The breaks that give each number among these a cell of its own."""
    points = np.array([value for value in values if isinstance(value, int | float) and value == value], dtype=float)
    return np.concatenate([np.nextafter(points, -math.inf), points])


@dataclass(frozen=True, eq=False)
class Numeric(Step):
    """Where only numbers will do."""

    missing: bool
    low: float = -math.inf
    high: float = math.inf
    cuts: Sequence[float] | Floats = ()

    def __call__(self, values: Values) -> Values:
        return to_floats(values)

    def accepts(self, values: Values) -> Mask:
        numbers = to_floats(values)
        return (self.low <= numbers) & (numbers <= self.high) | (_missing(values) & self.missing)

    def breaks(self) -> Floats:
        below = [math.nextafter(self.low, -math.inf)] if self.low > -math.inf else []
        return np.concatenate([self.cuts, below, [self.high]])


@dataclass(frozen=True, eq=False)
class Listed(Step):
    """Where values are categories."""

    categories: tuple[Hashable, ...]
    unknown: bool
    missing: bool
    markers: tuple[Any, ...] = ()  # the forms of the missing value that it was fitted with
    objects: bool = False  # whether it was fitted on objects, and not on an array of numbers

    def accepts(self, values: Values) -> Mask:
        known = set(self.categories)
        listed = np.array([value in known for value in values.tolist()], dtype=bool)
        return np.where(_missing(values), self.missing, listed | self.unknown)

    def breaks(self) -> Floats:
        return around(self.categories)


class Mapped(Listed):
    """Categories that pandas looks up, to which True is not 1, but NA is NaN."""


@dataclass(frozen=True, eq=False)
class Lookup(Step):
    discrete, moves = True, True

    table: Mapping[Hashable, float]
    other: float
    missing: float

    def __call__(self, values: Values) -> Values:
        found = np.array([self.table.get(value, self.other) for value in values.tolist()], dtype=np.float64)
        return np.where(_missing(values), self.missing, found)

    def breaks(self) -> Floats:
        return around(self.table)


@dataclass(frozen=True, eq=False)
class Marked(Step):
    """1 where a value is the marker, which may be the missing value, and 0 elsewhere."""

    discrete, moves = True, True

    marker: Any

    def __call__(self, values: Values) -> Values:
        return np.asarray(_missing(values) if is_missing(self.marker) else values == self.marker, dtype=np.float64)

    def breaks(self) -> Floats:
        return around([self.marker])


@dataclass(frozen=True, eq=False)
class Fill(Step):
    marker: Any
    value: Any
    missing: bool  # whether it lets the missing value in
    infinite: bool
    blind: bool = False  # the column writes its missing value in a form that is not the marker

    def __call__(self, values: Values) -> Values:
        if self.blind:
            return values
        filled = values.astype(values.dtype if isinstance(self.value, int | float) else object)
        filled[Marked(self.marker)(values) > 0] = self.value
        return filled

    def accepts(self, values: Values) -> Mask:
        return np.where(_missing(values), self.missing, ~np.isinf(to_floats(values)) | self.infinite)

    def breaks(self) -> Floats:
        ends = [] if self.infinite else [-math.inf, math.nextafter(math.inf, 0)]
        return np.concatenate([around([self.marker]), ends])


@dataclass(frozen=True, eq=False)
class Single(Step):
    """Rounds to float32."""

    moves = True

    def __call__(self, values: Values) -> Values:
        return single(to_floats(values)).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Operation(Step):
    """One operation with a number, which must be positive for a product or a quotient."""

    moves = True

    apply: np.ufunc
    operand: float

    def __call__(self, values: Values) -> Values:
        return np.asarray(self.apply(values, self.operand))


@dataclass(frozen=True, eq=False)
class SparseProduct(Step):
    """An entry of a sparse matrix stays stored when it underflows to zero. The least float stands for that."""

    moves = True

    factor: float
    rounded: bool

    def __call__(self, values: Values) -> Values:
        product = Single()(values * self.factor) if self.rounded else values * self.factor
        return np.where((product == 0) & (values != 0), np.copysign(math.ulp(0.0), values), product)


@dataclass(frozen=True, eq=False)
class Clip(Step):
    moves = True

    low: float
    high: float

    def __call__(self, values: Values) -> Values:
        return np.asarray(np.clip(values, self.low, self.high))

    def breaks(self) -> Floats:
        return np.array([self.low, self.high])


@dataclass(frozen=True, eq=False)
class Bins(Step):
    discrete, moves = True, True

    lasts: Floats

    def __call__(self, values: Values) -> Values:
        return np.searchsorted(self.lasts, values).astype(np.float64)

    def breaks(self) -> Floats:
        return self.lasts


@dataclass(frozen=True, eq=False)
class Stairs(Step):
    """A value for each cell, and last one for the missing value."""

    discrete, moves = True, True

    lasts: Floats
    levels: Floats

    def __call__(self, values: Values) -> Values:
        return np.where(np.isnan(values), self.levels[-1], self.levels[np.searchsorted(self.lasts, values)])

    def breaks(self) -> Floats:
        return self.lasts


@dataclass(frozen=True, eq=False)
class Curve(Step):
    """A function that never falls, but for its last bits. Below some number it may give NaN, as a logarithm does."""

    moves = True

    function: Callable[[Floats], Floats]
    name: str
    typed: bool = False  # it takes short whole numbers through a narrow float
    declared: bool = False  # only the user's word says that it never falls
    single: bool = False  # it works in float32
    rival: Callable[[Floats], Floats] | None = None  # what the library may compute in its place, given the same rows

    def __call__(self, values: Values) -> Values:
        numbers: Values = single(to_floats(values)) if self.single else np.array(to_floats(values))
        with np.errstate(all="ignore"):
            return np.asarray(self.function(numbers), dtype=np.float64) if len(values) else np.empty(0)

    @cached_property
    def start(self) -> float:
        """The least number of which it gives a number."""
        ends = np.array([-math.inf]), np.array([math.inf])
        if not np.isnan(self(ends[0])[0]):
            return -math.inf
        return math.nextafter(last_where(lambda values: np.isnan(self(values)), *ends)[0], math.inf)

    def crossings(self, breaks: Floats) -> Floats:
        """The numbers after which it starts, or passes one of the breaks in either direction."""
        with np.errstate(all="ignore"):
            units = np.abs(np.spacing(single(breaks) if self.single else breaks)).astype(np.float64)
            room = _WOBBLE * np.nan_to_num(units, posinf=0)
            levels = np.concatenate([breaks - room, breaks + room])
            ends = (np.full(len(levels), end) for end in (self.start, math.inf))
            first, last = np.split(last_where(lambda values: self(values) <= levels, *ends), 2)
            near, owners, whole = self._between(first, np.nextafter(np.maximum(first, last), math.inf))
        below = self(near) <= breaks[owners]
        if self.rival and (below != (replace(self, function=self.rival)(near) <= breaks[owners])).any():
            raise unsupported(
                f"NumPy's {self.name} straight on a column of float32, before trees or bins,",
                "Its last bit changes when the rows are reversed, as by frame[::-1], and that crosses a split. "
                "Give it float64, or put a SimpleImputer before it.",
            )
        at = np.flatnonzero((below[:-1] != below[1:]) & (owners[:-1] == owners[1:]))
        if (np.bincount(owners[at], minlength=len(breaks)) > 1)[~whole].any():
            raise unsupported(
                f"This {self.name}, whose rounding crosses a split back and forth,", "Trees do as well without it."
            )
        found = last_where(lambda x: (self(x) <= breaks[owners[at]]) == below[at], near[at], near[at + 1])
        return np.append(found, [math.nextafter(self.start, -math.inf)] * (self.start > -math.inf))

    def _between(self, low: Floats, high: Floats) -> tuple[Floats, NDArray[np.intp], Mask]:
        """Inputs from each low to its high, the pair that each is from, and for which pairs none is left out."""
        if not self.single:
            near, whole = spread(low, high, _SCANNED)
            return near.ravel(), np.repeat(np.arange(len(low)), _SCANNED), whole
        first, last = (_single_rank(single(end).view(np.int32).astype(np.int64)) for end in (low, high))
        counts = np.minimum(last - first + 1, _SCANNED_SINGLES)
        owners = np.repeat(np.arange(len(low)), counts)
        turns = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        ranks = first[owners] + turns * (last - first)[owners] // np.maximum(counts - 1, 1)[owners]
        near = _single_rank(ranks).astype(np.int32).view(np.float32)
        return near.astype(np.float64), owners, last - first < _SCANNED_SINGLES


def _single_rank(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """A float32's bits as its place in their order, or the reverse."""
    return np.where(bits < 0, -(2**31) - bits, bits)
