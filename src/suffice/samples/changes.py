"""Why not another class: the rows of the sample that get one and differ least (d-CXp)."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.api.results import json_row
from suffice.samples.examples import Example, by_nearness, example
from suffice.samples.lattice import Question
from suffice.tables.values import to_json


@dataclass(frozen=True, repr=False)
class SampleChange:
    """Features to change, and a row of the sample that differs in just those and gets another class."""

    prediction: Hashable
    space: str
    optimal: bool  # whether no such row differs in fewer features
    _example: Example | None  # None when time ran out

    @property
    def complete(self) -> bool:
        return self._example is not None

    @property
    def features(self) -> tuple[str, ...]:
        return () if self._example is None else self._example.features

    @property
    def example(self) -> dict[str, Any] | None:
        return None if self._example is None else dict(self._example.values)

    @property
    def example_row(self) -> int | None:
        """The example's number in the sample, counted from 0."""
        return None if self._example is None else self._example.number

    @property
    def outcome(self) -> Hashable | None:
        """The class of `example`."""
        return None if self._example is None else self._example.label

    @property
    def changes(self) -> dict[str, Any]:
        """The new value of each changed feature."""
        return {name: value for name, value in (self.example or {}).items() if name in self.features}

    @property
    def rule(self) -> str:
        """The change on one line."""
        return "no change found" if self._example is None else f"{self._example.changes} -> {self.outcome}"

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return {
            "prediction": to_json(self.prediction),
            "features": list(self.features),
            "complete": self.complete,
            "possible": self.complete or None,
            "outcome": to_json(self.outcome),
            "rule": self.rule if self.complete else None,
            "changes": json_row(self.changes),
            "example": json_row(self.example),
            "example_row": self.example_row,
            "optimal": self.optimal,
            "proved": self._claim(),
            "space": self.space,
        }

    def __str__(self) -> str:
        return "\n".join([*[self.rule] * self.complete, self._claim(), f"Space: {self.space}."])

    __repr__ = __str__

    def _claim(self) -> str:
        if not self.complete:
            return "Undecided: no row was found, because time ran out."
        fewer = "fewer features" if self.optimal else "only some of these features"
        return (
            f"Proved for the sample only: row {self.example_row} gets {self.outcome}; no such row differs in {fewer}."
        )


def minimal_changes(question: Question, among: int, space: str) -> Iterator[SampleChange]:
    """For each minimal set of columns in which one of some rows differs, the nearest such row. Shortest first."""
    question.tick()
    rows, differs = by_nearness(question, among)
    fewest = int(differs[:, :1].sum())
    while len(rows):
        changed = differs[:, 0]
        yield SampleChange(question.label, space, int(changed.sum()) == fewest, example(question, int(rows[0])))
        question.tick()
        others = np.flatnonzero(~differs[changed].all(axis=0))
        rows, differs = rows[others], differs[:, others]
