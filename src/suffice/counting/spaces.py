"""The precision of some conditions over one of the four spaces."""

import math
import time
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from suffice.constraints.formula import Formula
from suffice.constraints.syntax import exactly as as_printed
from suffice.constraints.vectors import meets
from suffice.counting.estimates import Estimate, Settings, agree, estimate, exactly
from suffice.counting.measure import Measure
from suffice.errors import Undecided
from suffice.oracles.question import Question
from suffice.problem import Reference
from suffice.space.crowd import Crowd
from suffice.space.features import Floats

SPACES = ("all", "feasible", "nearby", "data")


class Population:
    """One space around one row. For "all", the question's oracle must hold only the features' own domains."""

    def __init__(
        self, question: Question, over: str, share: float, data: Reference | None, crowd: Crowd | None
    ) -> None:
        """With the `crowd` of the same data, the classes of its rows are already known."""
        self.question, self.over, self._data, self._crowd = question, over, data, crowd
        #: The most features on which a row may differ.
        self.changes = math.floor(as_printed(share) * len(question.features)) if over == "nearby" else None

    def precision(self, conditions: Sequence[Formula], settings: Settings) -> tuple[Estimate, str]:
        """The precision, and in words how rows were weighed."""
        if time.monotonic() >= self.question.deadline:
            return Estimate(None, stopped=str(Undecided())), ""
        if self.over != "data":
            measure = Measure(self.question, self._data.points if self._data else None, conditions, self.changes)
            return estimate(measure, settings), measure.words
        points, space = self._rows, self.question.theory.space
        met = np.ones(len(points), dtype=bool)
        for formula in conditions:
            met &= meets(formula, space, points.T, len(points))
        try:
            fresh = met & ~self._classified[0]
            self._classified[:, fresh] = np.ones(fresh.sum(), dtype=bool), agree(self.question, points[fresh])
            found = exactly("data", int(self._classified[1, met].sum()), int(met.sum()), int(met.sum()))
        except Undecided as cause:
            found = Estimate(None, stopped=str(cause))
        return found, "each row counts once"

    @cached_property
    def _rows(self) -> Floats:
        assert self._data is not None
        return self._data.points[self._data.feasible] if self._crowd is None else self._crowd.points

    @cached_property
    def _classified(self) -> NDArray[np.bool_]:
        """For each row: whether its class is known yet, and whether that is the row's own."""
        if self._crowd is not None:
            return np.array([np.ones(len(self._rows), dtype=bool), self._crowd.classes == self.question.label])
        return np.zeros((2, len(self._rows)), dtype=bool)
