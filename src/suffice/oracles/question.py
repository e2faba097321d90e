"""One row's decision, as every algorithm sees it."""

import time
from collections.abc import Collection, Iterable
from functools import cached_property

from suffice.clock import check_deadline
from suffice.constraints.encoding import SymbolicRow
from suffice.oracles import Oracle
from suffice.space import Box, Point


class Question:
    """Holds all that is learned while one call is answered, so that no call depends on another."""

    def __init__(self, oracle: Oracle, point: Point, rivals: tuple[int, ...], label: int, seconds: float) -> None:
        self.oracle, self.point, self.label, self.seconds = oracle, point, label, seconds
        self.deadline = time.monotonic() + seconds
        self.theory = oracle.theory
        self.features = oracle.theory.space.features
        self.rivals = rivals  # the classes that a proof must rule out
        #: For each feature, the span that keeps the row's value.
        self.kept: Box = [feature.keep(value) for feature, value in zip(self.features, point, strict=True)]
        self.search = oracle.search(point)
        #: Every feasible point of another class met so far.
        self.counterexamples: list[Point] = []
        self._contrasts: list[frozenset[int]] = []

    @cached_property
    def solver(self) -> SymbolicRow:
        """An unknown feasible row, for what the constraints alone decide."""
        return self.theory.solver(self.point)

    def about(self, point: Point, rivals: tuple[int, ...]) -> "Question":
        """A question about another row, and why it gets none of `rivals`, with the same deadline."""
        other = Question(self.oracle, point, rivals, self.oracle.reading.classify(point), self.seconds)
        other.deadline = self.deadline
        return other

    def under(self, oracle: Oracle) -> "Question":
        """The same question, with the same deadline, put to another oracle over the same points."""
        other = Question(oracle, self.point, self.rivals, self.label, self.seconds)
        other.deadline = self.deadline
        return other

    def check_clock(self) -> None:
        check_deadline(self.deadline)

    def box(self, features: Iterable[int]) -> Box:
        box: Box = [None] * len(self.kept)
        for feature in features:
            box[feature] = self.kept[feature]
        return box

    def counterexample(self, box: Box) -> Point | None:
        """A feasible point of another class in a box, or None when the box forces the decision."""
        point = self.search.find(box, self.rivals, self.deadline)
        if point is not None:
            self.counterexamples.append(point)
        return point

    def suffices(self, features: Collection[int]) -> bool:
        return self.counterexample(self.box(features)) is None

    def forget(self) -> None:
        """Drops the counterexamples, which would slow a long run of searches more than they help it."""
        self.counterexamples, self._contrasts = [], []

    def changed(self, point: Point) -> frozenset[int]:
        """The features on which a point does not keep the row's value."""
        return frozenset(
            position
            for position, (value, own) in enumerate(zip(point, self.point, strict=True))
            if value != own and not self.features[position].holds(self.kept[position], value)
        )

    def contrasts(self) -> list[frozenset[int]]:
        """What each counterexample changes. A sufficient set meets every one of these."""
        self._contrasts += map(self.changed, self.counterexamples[len(self._contrasts) :])
        return self._contrasts
