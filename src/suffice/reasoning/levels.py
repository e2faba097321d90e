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
        self._spans: dict[tuple[int, bytes], Span] = {}

    def of(self, position: int) -> slice:
        return slice(self.starts[position], self.starts[position + 1])

    def place(self, point: Point) -> list[int]:
        return [start + f.cell(value) for start, f, value in zip(self.starts, self.features, point, strict=False)]

    def places(self, points: Floats) -> Places:
        """The level of each value of some points."""
        found = np.empty(points.shape, dtype=np.intp)
        for position, (feature, column) in enumerate(zip(self.features, points.T, strict=True)):
            if isinstance(feature, Number):
                column = np.where(np.isnan(column), feature.size - 1, np.searchsorted(feature.cuts, column))
            found[:, position] = column + self.starts[position]
        return found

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
        own = box[self.of(position)]
        if (key := (position, own.tobytes())) not in self._spans:
            mask = int.from_bytes(np.packbits(own, bitorder="little").tobytes(), "little")
            self._spans[key] = self.features[position].hull(mask)
        return self._spans[key]

    def spans(self, box: Flags) -> Box:
        return [self.span(box, position) if held else None for position, held in enumerate(self.held(box).tolist())]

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
        self._levels, self._box, self._places = levels, box, inside(box, places)
        self._left = np.ones(len(self._places), dtype=bool)
        self.size, self.counts = len(self._places), levels.counts(self._places)

    def follow(self, level: int) -> None:
        """Call it after each cut."""
        if self.size:
            gone = np.flatnonzero(self._left & ~self._box.take(self._places[:, self._levels.owner[level]]))
            self._left[gone] = False
            self.size, self.counts = self.size - len(gone), self.counts - self._levels.counts(self._places[gone])
