"""What the reasoning asks of a model family. Every algorithm above is written against this alone."""

from collections.abc import Collection, Sequence
from typing import Protocol, Self

from suffice.constraints.theory import Theory
from suffice.models.model import Model
from suffice.space import Box, Interval, Point, Space
from suffice.space.features import Floats


class Search(Protocol):
    """A run of queries, on one thread. It may learn from them, so each question gets a new one.

    One whose queries take microseconds may also offer `probe(held, kept, classes, deadline)`: `find` in the
    box with those spans of `kept` that the bit mask `held` names, giving a mask of the features that moved.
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

    @property
    def unbounded(self) -> Theory:
        return self.theory

    def around(self, point: Point) -> Self:
        return self

    def limits(self, classes: tuple[int, ...]) -> dict[int, Interval]:
        return {}

    def wider(self, positions: Collection[int]) -> None:
        return None


class Reading(Protocol):
    """A model as we read it, over a space."""

    @property
    def model(self) -> Model: ...

    @property
    def space(self) -> Space: ...

    @property
    def reads(self) -> frozenset[int]:
        """The features that can affect the class. It may name more, but never fewer."""

    @property
    def importance(self) -> Sequence[float]:
        """A rough weight for each feature. It only orders the search."""

    @property
    def caveat(self) -> str:
        """What a result must add about its proof, such as a solver's tolerance. Usually empty."""

    @property
    def tolerance(self) -> float | None:
        """A lead in the scores that its solver may overlook. None if it has no such solver."""

    def classify(self, point: Point) -> int: ...

    def disagreement(self, points: Floats) -> Sequence[int]:
        """The points on which the library's own predictions differ from this reading."""

    def under(self, theory: Theory) -> Oracle: ...


def by_importance(reading: Reading) -> list[int]:
    """Features that the model never reads, then the rest from the least important up.

    Deleting in this order tends to leave shorter reasons than column order does.
    """
    return sorted(range(len(reading.space)), key=lambda f: (f in reading.reads, reading.importance[f]))
