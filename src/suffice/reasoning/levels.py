"""The values of all features as one list of *levels*, so that every cut of a box is weighed in a few array operations.

A level is a cell or, where a number counts by its exact value, a range between quantiles of the data. A box is a
flag for each level. The *cut* at a level removes it, and for a number all that lie further from the row's own.
"""

from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.oracles.pieces import flags
from suffice.oracles.question import Question
from suffice.space import Box, Number, Point, Span
from suffice.space.crowd import Crowd
from suffice.space.features import Floats

Flags: TypeAlias = NDArray[np.bool_]
Places: TypeAlias = NDArray[np.intp]


class Levels:
    def __init__(self, question: Question, crowd: Crowd) -> None:
        self.features, reading = list(question.features), question.oracle.reading
        possible = []
        for position, (feature, own) in enumerate(zip(question.features, question.point, strict=True)):
            cells = question.theory.cells[position]
            if isinstance(feature, Number) and feature.exact:
                ends = {*feature.cuts, *crowd.quantiles(position), *[feature.before(own), own] * (own == own)}
                finer = replace(feature, cuts=sorted(c for c in ends if feature.low <= c < feature.high), _spans={})
                self.features[position], cells = finer, finer.cells(question.theory.domains[position])
            possible.append(flags(cells, self.features[position].size))
        sizes = [feature.size for feature in self.features]
        self.starts: list[int] = np.cumsum([0, *sizes]).tolist()
        self.owner = np.repeat(np.arange(len(sizes)), sizes)
        self.everything: Flags = np.concatenate(possible)
        self.own = self.place(question.point)
        #: The range of levels that the cut at each level removes.
        self.first, self.last = np.arange(self.starts[-1]), np.arange(self.starts[-1]) + 1
        #: For each number, the level from which its ranges grow.
        self.pivots: dict[int, int] = {}
        self._strict: set[int] = set()  # the numbers whose first cut also bars a missing value
        for position, feature in enumerate(self.features):
            if isinstance(feature, Number):
                start, missing, pivot = self.starts[position], self.starts[position + 1] - 1, self.own[position]
                if pivot == missing:  # no number need stay
                    pivot = start + feature.cell(feature.habit.middle if feature.habit else 0.0)
                    self.first[pivot], self.last[pivot] = start, missing
                elif not crowd.lacks(position):
                    self._strict.add(position)
                self.first[start:pivot], self.last[pivot + 1 : missing], self.pivots[position] = start, missing, pivot
        self.cuttable = self.everything & np.isin(self.owner, list(reading.reads | question.theory.tied))
        self.cuttable[self.own] = False
        self._last, self._last_spans = self.everything, question.box(())  # as `spans` last saw and gave them

    def of(self, position: int) -> slice:
        return slice(self.starts[position], self.starts[position + 1])

    def place(self, point: Point) -> list[int]:
        return [start + f.cell(value) for start, f, value in zip(self.starts, self.features, point, strict=False)]

    def places(self, points: Floats) -> Places:
        """The level of each value of some points."""
        return np.column_stack([self._column(position, column) for position, column in enumerate(points.T)])

    def places_of_rows(self, crowd: Crowd, numbers: Places) -> Places:
        """`places` for some rows of the data, by way of each column's distinct values."""
        columns = [
            self._column(at, crowd.values(at)).take(crowd.ranks(at).take(numbers)) for at in range(len(self.features))
        ]
        return np.column_stack(columns)

    def _column(self, position: int, values: Floats) -> Places:
        if isinstance(feature := self.features[position], Number):
            values = np.where(np.isnan(values), feature.size - 1, np.searchsorted(feature.cuts, values))
        return values.astype(np.intp) + self.starts[position]

    def counts(self, places: Places) -> Places:
        """How many of some points the cut at each level shuts out."""
        sums = np.concatenate([[0], np.bincount(places.ravel(), minlength=len(self.owner)).cumsum()])
        return np.asarray(sums[self.last] - sums[self.first])

    def cut(self, box: Flags, level: int) -> None:
        box[self.first[level] : self.last[level]] = False
        if (position := int(self.owner[level])) in self._strict:  # it costs no row, and reads better
            box[self.starts[position + 1] - 1] = False

    def held(self, box: Flags) -> Flags:
        """For each feature, whether a box has a condition on it."""
        return np.asarray(np.logical_or.reduceat(self.everything & ~box, self.starts[:-1]))

    def span(self, box: Flags, position: int) -> Span:
        mask = int.from_bytes(np.packbits(box[self.of(position)], bitorder="little").tobytes(), "little")
        return self.features[position].hull(mask)

    def spans(self, box: Flags) -> Box:
        for position in np.logical_or.reduceat(box != self._last, self.starts[:-1]).nonzero()[0].tolist():
            whole = box[own := self.of(position)].tobytes() == self.everything[own].tobytes()
            self._last_spans[position] = None if whole else self.span(box, position)
        self._last = box.copy()
        return list(self._last_spans)

    def nearest(self, level: int, value: float) -> float:
        """The value of a number's level that is nearest another."""
        position = int(self.owner[level])
        span: Span = self.features[position].span(level - self.starts[position])
        return float(min(max(value, span.low), span.high))


def failures(box: Flags, places: Places) -> NDArray[np.float32]:
    """How many conditions each point fails."""
    return np.asarray((~box).astype(np.float32).take(places) @ np.ones(places.shape[1], np.float32))


def inside(box: Flags, places: Places) -> Places:
    return places.compress(failures(box, places) == 0, axis=0)


class Remainder:
    """The points that are left in a box while it shrinks."""

    def __init__(self, levels: Levels, box: Flags, places: Places) -> None:
        self._levels, self._box = levels, box
        self._columns = np.ascontiguousarray(inside(box, places).T)
        self._left = np.ones(self._columns.shape[1], dtype=bool)
        self.size, self.counts = len(self._left), levels.counts(self._columns)

    def follow(self, level: int) -> None:
        """Call it after each cut."""
        if not self.size:
            return
        gone = np.flatnonzero(self._left > self._box.take(self._columns[self._levels.owner[level]]))
        self._left[gone] = False
        self.size, self.counts = self.size - len(gone), self.counts - self._levels.counts(self._columns.take(gone, 1))
        if 3 * self.size < len(self._left):
            self._columns, self._left = self._columns.compress(self._left, 1), np.ones(self.size, dtype=bool)
