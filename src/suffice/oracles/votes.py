"""The oracle for a blend of tree ensembles: the native box search, with one duel for each member."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from suffice.models.model import Cut, Model
from suffice.models.networks import Blend
from suffice.oracles.trees import TreeReading
from suffice.space import Point, Space
from suffice.space.features import Floats
from suffice.tables.table import Columns


class Verdict:
    """What a blend comes to, given the least and the most that each member's score can be: a row for each point."""

    def __init__(self, model: Model, low: Floats, high: Floats) -> None:
        assert isinstance(model.score, Blend) and isinstance(model.decision, Cut)
        self._library, self._cut = model.library, model.decision.at
        self._low = model.score.added(low.T, -1).sum(axis=0) - model.decision.band
        self._high = model.score.added(high.T, 1).sum(axis=0) + model.decision.band

    def label(self, space: Space, point: Point) -> int:
        """The class of the one point."""
        if self._low[0] <= self._cut <= self._high[0]:
            return int(self._library.predict(space.model_input(np.array([point])))[0])
        return int(self._low[0] > self._cut)

    def wrong(self, columns: Columns) -> NDArray[np.bool_]:
        """For which of the points the library says otherwise."""
        wrong = np.where(self._library.predict(columns), self._high < self._cut, self._low > self._cut)
        if self._library.scores is not None:
            theirs = self._library.scores(columns)[:, 0]
            wrong |= ~((self._low <= theirs) & (theirs <= self._high))
        return np.asarray(wrong)


def voters_range(leads: Sequence[Sequence[float]]) -> tuple[Floats, Floats]:
    """The least and the most that the voters' scores can be, from the leads that the native ensemble gives."""
    first, second = np.split(np.array(leads), 2, axis=1)
    return -first, np.nextafter(second, np.inf)  # a lead of zero may win


def toward(label: int, leads: list[float]) -> list[float]:
    """Of those leads, the ones for a class."""
    return leads[len(leads) // 2 :] if label else leads[: len(leads) // 2]


class VoteReading(TreeReading):
    def lead(self, point: Point, classes: tuple[int, ...]) -> float:
        return self.ensemble.blend(classes[0], toward(classes[0], self.ensemble.evaluate(point)[1]))[1]

    def ask_library(self, point: Point, scores: list[float]) -> int:
        return Verdict(self.model, *voters_range([scores])).label(self.space, point)

    def disagreement(self, points: Floats) -> Sequence[int]:
        verdict = Verdict(self.model, *voters_range([self.ensemble.evaluate(point)[1] for point in points.tolist()]))
        return np.flatnonzero(verdict.wrong(self.space.model_input(points))).tolist()
