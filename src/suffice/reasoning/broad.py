"""A proved box round the row that holds many rows of the data.

The search starts from the whole space, as a condition that shuts out few real rows buys margin almost for free. It
fits a box to the points of other classes that it knows, cuts it until the oracle finds no more by quick means, and
gives back what it took in vain. Only then is the box proved. Every budget counts work, so answers repeat.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from suffice.errors import Undecided
from suffice.oracles.question import Question
from suffice.reasoning.broadest import broadest
from suffice.reasoning.cutting import UNLIMITED, Cutter
from suffice.reasoning.knapsack import pack
from suffice.reasoning.levels import Flags, Levels, Places, inside
from suffice.reasoning.pool import PRICE, Opponents
from suffice.reasoning.proving import prove
from suffice.reasoning.tidying import tidy
from suffice.reasoning.widening import widen
from suffice.space import Box, Point
from suffice.space.crowd import Crowd
from suffice.space.features import Floats

_CELLS = 200_000  # of the data, that steer one search
_RIVALS = 3_000  # rows of other classes that it starts with
_FREE = 6  # conditions that have no price
_ROUNDS = 4  # a search starts again, and tries for small gains, while it has done little work:
_WORK, _LIGHT, _HEAVY = 7, 1_400, 6_000  # these steps times the square of the features, kept between these
_REGROWTH, _TOIL = 80, 13_000  # queries for giving back, and steps in all, or else half as many again as came before
_GAIN = 0.003  # the share of all the rows that a query for that must promise,
_LEAST, _MOST = 0.01, 0.15  # kept between these shares of the box's own
_SMALL = 48  # levels up to which the best box is sought


@dataclass
class Broad:
    box: Box  # sufficient, whatever stopped the search
    witnesses: list[Point] | None = None  # one for each condition, once it is proved that none can be dropped
    broadest: bool = False
    stopped: str | None = None
    learned: list[Point] = field(default_factory=list)  # points of other classes, which can start another search


def broaden(
    question: Question, crowd: Crowd, wanted: NDArray[np.bool_] | None = None, known: Floats | None = None
) -> Broad:
    """Only the `wanted` rows count, if some are named. `known` are more feasible points of the rival classes."""
    own = crowd.outside(question.rivals)
    search = _Broadening(question, crowd, own if wanted is None else wanted, ~own, known)
    found = search.found
    try:
        most = search.run()
        found.broadest = wanted is None and int(crowd.meet(found.box).sum()) in (most, int(own.sum()))
    except Undecided as cause:
        found.stopped = str(cause)
    return found


def _thinned(chosen: Flags, most: int) -> Places:
    numbers = np.flatnonzero(chosen)
    return numbers if len(numbers) <= most else numbers[np.linspace(0, len(numbers) - 1, most).astype(int)]


class _Broadening:
    def __init__(self, question: Question, crowd: Crowd, wanted: Flags, others: Flags, known: Floats | None) -> None:
        self._question, self._crowd, self._levels = question, crowd, (levels := Levels(question, crowd))
        self._small = levels.cuttable.sum() <= _SMALL
        most = len(wanted) if self._small else max(500, _CELLS // len(question.point))
        self._rows = levels.places_of_rows(crowd, _thinned(wanted, most))
        rivals = levels.places_of_rows(crowd, _thinned(others, min(_RIVALS, _CELLS // len(question.point))))
        self._pool = Opponents(question, levels, rivals if known is None else np.vstack([rivals, levels.places(known)]))
        self.found = Broad(
            question.box(question.oracle.reading.reads | question.theory.tied), learned=self._pool.points
        )
        self._cutter = Cutter(question, levels, self._pool, self._rows)

    def run(self) -> int | None:
        """Fills in `found`. Returns the most rows that any sufficient box round the row can hold, if that is proved."""
        question, levels, cutter, found, most = self._question, self._levels, self._cutter, self.found, None
        if (best := self._draft()) is not None:
            easy, guessed = self._cheap and levels.held(best).sum() <= _FREE, cutter.guessed
            if guessed and not (easy or self._small) and (proved := prove(cutter, self._crowd, best)):
                found.box, found.witnesses = proved
                return None
            if not guessed or cutter.descend(best, UNLIMITED):
                try:
                    most = self._broadest(best) if self._small else None
                finally:
                    found.box = levels.spans(best)
                if easy:
                    cutter.prune(found.box, UNLIMITED)
                    widen(question, found.box)
        tidy(question, self._crowd, found.box)
        found.witnesses = cutter.prune(found.box, UNLIMITED)
        return most

    def _draft(self) -> Flags | None:
        """The best box in which the oracle finds no counterexample by quick means."""
        question, levels, boxes = self._question, self._levels, list[Flags]()
        while not boxes or (len(boxes) < _ROUNDS and self._cheap):
            box = levels.everything.copy()
            if (sloped := question.oracle.sloped) is not None and not boxes:
                pack(question, sloped, levels, box, self._rows)
                self._pool.shut_out(box, self._rows)  # `fit` would give back every cut that no known point backs
            else:
                self._pool.fit(box, self._rows)
            if not self._cutter.descend(box, 0):
                return None
            if not boxes and not self._cutter.guessed:
                self.found.box = levels.spans(box)
            self._regrow(box)
            boxes.append(box)
        for box in boxes[:-1] * self._cutter.guessed:
            self._pool.shut_out(box, self._rows)
        return max(boxes, key=self._worth)

    def _broadest(self, box: Flags) -> int | None:
        levels, most = self._levels, broadest(self._cutter, box)
        free = any(levels.features[at].exact or levels.own[at] != own for at, own in levels.pivots.items())
        return most if self._cutter.exact and not free else None

    @property
    def _cheap(self) -> bool:
        return self._cutter.work < min(max(_WORK * len(self._question.point) ** 2, _LIGHT), _HEAVY)

    def _worth(self, box: Flags) -> float:
        return math.log(len(inside(box, self._rows)) + 0.5) - PRICE * max(int(self._levels.held(box).sum()), _FREE)

    def _regrow(self, box: Flags) -> None:
        """Gives back what gains rows or drops a condition. Only the slab that is added is searched."""
        levels, end, allowed = self._levels, self._cutter.queries + _REGROWTH, max(_TOIL, 1.5 * self._cutter.work)
        share = (len(inside(box, self._rows)) + 0.5) / (len(self._rows) + 0.5)
        least = 0 if self._cheap else min(max(_GAIN / share, _LEAST), _MOST)
        for position, wide in self._pool.offers(box, self._rows, least):
            spans, above = levels.spans(box), wide & ~box
            below = above & (np.arange(len(box)) < levels.pivots.get(position, 0))
            for slab in filter(np.any, (above & ~below, below)):
                spans[position] = levels.span(slab, position)
                if (point := self._cutter.find(spans, 0)) is not None:
                    break
                box |= slab
            if point == () or self._cutter.queries >= end or self._cutter.work >= allowed:
                return
            if point is not None:
                self._pool.learn(point, first=position)
