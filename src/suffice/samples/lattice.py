"""The conditions that one row meets, as a lattice of boxes over the sample.

A *side* is a chain of ever looser conditions on one column: one equality for a category, or the
thresholds in one direction for a number. A *level* is a place in that chain, and the *top* level
requires nothing. A *box* is one level a side. A row's own levels are the tightest box that holds it,
so a box covers a row exactly when no level of the row is higher.

*Friends* are the rows of the explained row's class, and *rivals* are the others. A box is sufficient
when it covers no rival.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.errors import Undecided
from suffice.models.bitsets import members, pack, without
from suffice.samples.columns import Categories
from suffice.samples.sample import Sample, Subject, meets
from suffice.space.features import Floats

Box: TypeAlias = list[int]
Levels: TypeAlias = NDArray[np.int16]  # one line a row, and one entry a side

_CHUNK = 1 << 16  # rows between two looks at the clock


class Side(NamedTuple):
    column: int
    sign: int  # 1 for upper bounds, -1 for lower ones, 0 for equality
    limits: Floats  # on `sign * value`, rising; for equality, the value


class Refuted(Exception):
    """A box that looked sufficient covers a rival that was not known. It is now, so search again."""


class Rows(ABC):
    """Some rows, seen from the explained one."""

    tops: Box
    friends: int
    rivals: int
    deadline: float

    def __init__(self) -> None:
        self._admitted: dict[tuple[int, int], int] = {}

    @abstractmethod
    def levels(self, rows: NDArray[np.intp]) -> Levels: ...

    @abstractmethod
    def _admit(self, side: int, level: int) -> int: ...

    def admitted(self, side: int, level: int) -> int:
        """The rows that meet one condition, which is below its side's top."""
        found = self._admitted.get((side, level))
        if found is None:
            found = self._admitted[side, level] = self._admit(side, level)
        return found

    def cover(self, box: Sequence[int], among: int) -> int:
        for side, (level, top) in enumerate(zip(box, self.tops, strict=True)):
            if level < top and among:
                among &= self.admitted(side, level)
        return among

    def suffices(self, box: Sequence[int]) -> bool:
        return not self.cover(box, self.rivals)

    def held(self, box: Sequence[int]) -> list[int]:
        """The sides on which a box requires something."""
        return [side for side, (level, top) in enumerate(zip(box, self.tops, strict=True)) if level < top]

    def tick(self) -> None:
        if time.monotonic() >= self.deadline:
            raise Undecided

    def part(self, friends: int, rivals: int) -> "Part":
        """Some of the rows, numbered afresh, so that their sets are short."""
        return Part(self.levels(members(friends)), self.levels(members(rivals)), self.tops, self.deadline)


class Part(Rows):
    def __init__(self, friends: Levels, rivals: Levels, tops: Box, deadline: float) -> None:
        super().__init__()
        self._levels, self.tops, self.deadline = np.concatenate([friends, rivals]), tops, deadline
        self.friends, self.rivals = (1 << len(friends)) - 1, (1 << len(rivals)) - 1 << len(friends)

    def levels(self, rows: NDArray[np.intp]) -> Levels:
        return self._levels[rows]

    def _admit(self, side: int, level: int) -> int:
        return pack(self._levels[:, side] <= level)


class Lattice(Rows):
    """The whole sample seen from one row, and any rivals found beyond it. Those are numbered after its rows."""

    def __init__(
        self,
        sample: Sample,
        subject: Subject,
        label: Hashable,
        seconds: float,
        also: Mapping[tuple[int, int], float] | None = None,
    ) -> None:
        """`also` adds a limit to some sides, each given as a column and a sign."""
        super().__init__()
        self.sample, self.subject, self.label = sample, subject, label
        self.deadline = time.monotonic() + seconds
        self.sides = [side for position in sample.used for side in self._sides(position, also or {})]
        self.tops = [len(side.limits) for side in self.sides]
        # `place` is the hot loop, so it tests all equalities at once, and only the other sides one by one.
        self._columns = np.array([side.column for side in self.sides], dtype=np.intp)
        self._signs = np.array([side.sign or 1.0 for side in self.sides], dtype=np.float64)[:, None]
        self._own = subject.point[self._columns, None]
        self._others = [
            (at, limits if sign else None)
            for at, (_, sign, limits) in enumerate(self.sides)
            if sign or math.isnan(limits[0])
        ]
        self.friends = sample.of_class(label)
        self.rivals = without(sample.feasible, self.friends)
        self.found: Floats = np.empty((len(sample.columns), 0))
        self.found_labels: list[Hashable] = []
        self.hunted = 0  # those of them that the black box itself decided, and not the coherent tree
        #: Gives rivals beyond the sample that a box covers, with their classes.
        self.referee: Callable[[Box], tuple[Floats, list[Hashable]]] | None = None

    def add(self, codes: Floats, labels: Sequence[Hashable], hunted: bool = False) -> None:
        rows = (1 << len(labels)) - 1 << self.sample.size + len(self.found_labels)
        self.rivals, self.hunted = self.rivals | rows, self.hunted | rows * hunted
        self.found, self.found_labels = np.hstack([self.found, codes]), [*self.found_labels, *labels]
        self.forget()

    def confirm(self, box: Box) -> None:
        """Must pass before a box that covers no known rival is called sufficient."""
        if self.referee is not None:
            codes, labels = self.referee(box)
            if labels:
                self.add(codes, labels)
                raise Refuted

    def forget(self) -> None:
        """Frees the sets that a search has built, as a result may keep its question for long."""
        self._admitted.clear()

    def codes(self, rows: NDArray[np.intp]) -> Floats:
        """The values of some rows, which must be rising."""
        if not self.found_labels:
            return self.sample.codes.take(rows, axis=1)
        inside = rows < self.sample.size
        return np.hstack(
            [self.sample.codes.take(rows[inside], axis=1), self.found[:, rows[~inside] - self.sample.size]]
        )

    def label_of(self, row: int) -> Hashable:
        sample = self.sample
        return sample.classes[sample.labels[row]] if row < sample.size else self.found_labels[row - sample.size]

    def levels(self, rows: NDArray[np.intp]) -> Levels:
        levels = np.empty((len(rows), len(self.sides)), dtype=np.int16)
        for start in range(0, len(rows), _CHUNK):
            if start:
                self.tick()
            levels[start : start + _CHUNK] = self.place(self.codes(rows[start : start + _CHUNK]))
        return levels

    def place(self, codes: Floats) -> Levels:
        """The levels of any rows. A missing value sorts last, so it meets no threshold."""
        values = codes[self._columns] * self._signs
        levels: Levels = (values != self._own).astype(np.int16)
        for side, limits in self._others:
            levels[side] = ~np.isnan(values[side]) if limits is None else limits.searchsorted(values[side])
        return levels.T

    def box(self, columns: Collection[int], limits: Mapping[tuple[int, int], float] | None = None) -> Box:
        """The tightest box on some columns. Given `limits`, their numbers have just those bounds."""
        box = []
        for (column, sign, own), top in zip(self.sides, self.tops, strict=True):
            if sign and limits is not None:
                box.append(int(own.searchsorted(limits[column, sign])) if (column, sign) in limits else top)
            else:
                box.append(0 if column in columns else top)
        return box

    def columns(self, box: Sequence[int]) -> list[int]:
        return sorted({self.sides[side].column for side in self.held(box)})

    def spans(self, box: Sequence[int]) -> dict[int, tuple[float, float]]:
        """The least and greatest code that a box admits in each of its columns. NaN stands for 'is missing'."""
        spans: dict[int, tuple[float, float]] = {}
        for side in self.held(box):
            column, sign, limits = self.sides[side]
            limit, (low, high) = float(limits[box[side]]), spans.get(column, (-math.inf, math.inf))
            spans[column] = (low, limit) if sign > 0 else (0.0 - limit, high) if sign else (limit, limit)
        return spans

    def _admit(self, side: int, level: int) -> int:
        column, sign, limits = self.sides[side]
        rows = self.sample.rows(column, sign, float(limits[level]))
        if self.found_labels:
            rows |= pack(meets(self.found[column], sign, limits[level])) << self.sample.size
        return rows

    def _sides(self, position: int, also: Mapping[tuple[int, int], float]) -> list[Side]:
        value = float(self.subject.point[position])
        if isinstance(self.subject.columns[position], Categories) or math.isnan(value):
            return [Side(position, 0, np.array([value]))]
        sides, distinct = [], self.sample.distinct[position]
        for sign in (-1, 1):
            grid = self.sample.thresholds[position, sign]
            limits = {*grid[grid >= sign * value].tolist(), also.get((position, sign), -math.inf)}
            if len(distinct) and sign * value < sign * distinct[-1 if sign > 0 else 0]:
                own = self.sample.threshold(position, sign, value)
                limits.add(own)
            if kept := sorted(limit for limit in limits if limit >= sign * value and limit > -math.inf):
                sides.append(Side(position, sign, np.array(kept)))
        return sides
