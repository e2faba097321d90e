"""What the reasoning asks of a model family. Every algorithm above is written against this alone."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from suffice.constraints.formula import Formula
from suffice.constraints.theory import Theory
from suffice.models.model import Model
from suffice.models.trees import Trees
from suffice.space import Box, Interval, Point, Space
from suffice.space.features import Floats

if TYPE_CHECKING:
    from suffice.oracles.networks import NetworkOracle


class Search(Protocol):
    """A run of queries, on one thread. It may learn from them, so each question gets a new one.

    One whose queries take microseconds may also offer `probe(held, kept, classes, deadline)`: `find` in the
    box with those spans of `kept` that the bit mask `held` names, giving a mask of the features that moved.
    One with an `attempt` may offer `pull(point, order, first, margin)`, to speed up `Opponents.learn`.
    It may also count its work so far in `steps`, each of some tens of microseconds, and the same on every run.
    """

    def find(self, box: Box, classes: tuple[int, ...], deadline: float) -> Point | None:
        """A feasible point in the box whose class is one of `classes`, or None when it is proved that
        there is none. Raises `Undecided` once `time.monotonic()` passes the deadline."""


def find_clear(search: Search, box: Box, classes: tuple[int, ...], deadline: float) -> Point | None:
    """The query for widening, which would otherwise push a bound into the rounding.

    Where a model's last bits depend on how many rows are predicted together, its search has a
    `find_clear`, which raises `Unrepresentable` in place of a proof that rests on those bits.
    """
    found: Point | None = getattr(search, "find_clear", search.find)(box, classes, deadline)
    return found


def attempt(
    search: Search, box: Box, classes: tuple[int, ...], deadline: float, steps: int
) -> tuple[bool, Point | None]:
    """`find_clear` within a budget: whether the query was settled, and its answer or else the nearest miss, if any.

    A search with an `attempt` of its own first looks for a point by quick means, and then spends about `steps` on a
    proof. With no steps it only looks. Any other search settles every query.
    """
    if (own := getattr(search, "attempt", None)) is None:
        return True, find_clear(search, box, classes, deadline)
    found: tuple[bool, Point | None] = own(box, classes, deadline, steps)
    return found


class Oracle(Protocol):
    """A model under one set of constraints."""

    @property
    def reading(self) -> "Reading": ...

    @property
    def theory(self) -> Theory: ...

    def around(self, point: Point) -> "Oracle":
        """The oracle for questions about this row: itself, unless its space is stretched to hold the row."""

    @property
    def unbounded(self) -> Theory:
        """`theory`, without any bounds that were taken from the data."""

    @property
    def linear(self) -> "NetworkOracle | None":
        """Itself, if each score is one sum over the features. Searches can then bound themselves by that sum."""

    @property
    def sloped(self) -> "NetworkOracle | None":
        """Itself, if its tangent is a fair guide to a broad box."""

    def limits(self, classes: tuple[int, ...]) -> dict[int, Interval]:
        """For each number that `theory` bounds by the data, how far a proof that no row has one of `classes` reaches.

        An end on which no such proof rests is that of the number's domain in `unbounded`.
        """

    def wider(self, positions: Collection[int]) -> "Oracle | None":
        """The oracle with wider bounds on these numbers. None if they are as wide as can be searched."""

    def search(self, near: Point) -> Search:
        """A new search, whose points keep the values of `near` where that is easy."""


class WholeSpace:
    """The part of `Oracle` that is the same for every family that needs no bounds."""

    theory: Theory
    linear = sloped = None

    @property
    def unbounded(self) -> Theory:
        return self.theory

    def around(self, point: Point) -> Self:
        return self

    def limits(self, classes: tuple[int, ...]) -> dict[int, Interval]:
        return {}

    def wider(self, positions: Collection[int]) -> None:
        return None


class Reading(ABC):
    """A model as we read it, over a space. What lies above asks it for what it can do, and never for its family."""

    model: Model
    space: Space
    reads: frozenset[int]  # the features that can affect the class. It may name more, but never fewer
    importance: Sequence[float]  # a rough weight for each feature, which only orders the search
    caveat = ""  # what a result must add about its proof
    tolerance: float | None = None  # a lead in the scores that its solver may overlook
    single_tree: Trees | None = None  # if the model is one, whose leaves can be weighed one by one

    @abstractmethod
    def classify(self, point: Point) -> int: ...

    @abstractmethod
    def under(self, theory: Theory) -> Oracle: ...

    def lead(self, point: Point, classes: tuple[int, ...]) -> float:
        """How far the best of some classes is ahead of all the rest, in any unit. It only steers."""
        return 1.0 if self.classify(point) in classes else -1.0

    def classify_all(self, points: Floats) -> NDArray[np.intp]:
        with warnings.catch_warnings(action="ignore"):
            return self.model.library.predict(self.space.model_input(points))

    def disagreement(self, points: Floats) -> Sequence[int]:
        """The points on which the library's own predictions differ from this reading."""
        ours = [self.classify(point) for point in points.tolist()]
        return np.flatnonzero(ours != self.model.library.predict(self.space.model_input(points))).tolist()

    def formula(self, label: int) -> Formula | None:
        """The rows that get a class, if a small formula gives them."""
        return None


def lead_in(scores: Sequence[float], classes: tuple[int, ...]) -> float:
    """`Reading.lead`, from a score for each class."""
    return max(scores[at] for at in classes) - max(score for at, score in enumerate(scores) if at not in classes)


def by_importance(reading: Reading) -> list[int]:
    """Features that the model never reads, then the rest from the least important up.

    Deleting in this order tends to leave shorter reasons than column order does.
    """
    return sorted(range(len(reading.space)), key=lambda f: (f in reading.reads, reading.importance[f]))
