"""A proved box round the row that holds many rows of the data.

The search starts from the whole space, as a condition that shuts out few real rows buys margin almost for free. It
fits a box to the points of other classes that it knows, cuts it until the oracle finds no more by quick means, and
gives back what it took in vain. Only then is the box proved. Every budget counts work, so answers repeat.
"""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from suffice.errors import Undecided, Unrepresentable
from suffice.oracles.contract import attempt
from suffice.oracles.question import Question
from suffice.reasoning.broadest import broadest
from suffice.reasoning.knapsack import pack
from suffice.reasoning.levels import Flags, Levels, Places, Remainder, inside
from suffice.reasoning.pool import PRICE, Opponents, costs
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
_QUERY = 10  # the steps that a query counts for beyond the oracle's own, which are twice that where it counts none
_PROOF, _PATIENCE, _UNLIMITED = 20_000, 3, 1 << 50  # steps for a first proof, and how each later one gets more
_MARGIN = 0.2  # and the share of the row's remaining lead by which near misses then count
_KEPT = 0.75  # as far as the box keeps this share of its rows
_TRIALS = 500  # boxes that may fail their proof, after which conditions are no longer dropped on a guess
_STRIDE = 200  # queries of a descent, after each of which it makes one more cut at a time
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
        self._queries, self._exact = 0, True
        self._guessed = False  # whether some query was given up, and taken to have no answer

    def run(self) -> int | None:
        """Fills in `found`. Returns the most rows that any sufficient box round the row can hold, if that is proved."""
        question, levels, found, most = self._question, self._levels, self.found, None
        if (best := self._draft()) is not None:
            easy = self._cheap and levels.held(best).sum() <= _FREE
            if self._guessed and not (easy or self._small) and self._prove(best):
                return None
            if not self._guessed or self._descend(best, _UNLIMITED):
                try:
                    most = self._broadest(best) if self._small else None
                finally:
                    found.box = levels.spans(best)
                if easy:
                    self._prune(found.box, _UNLIMITED)
                    widen(question, found.box)
        tidy(question, self._crowd, found.box)
        found.witnesses = self._prune(found.box, _UNLIMITED)
        return most

    def _draft(self) -> Flags | None:
        """The best box in which the oracle finds no counterexample by quick means."""
        question, levels, boxes = self._question, self._levels, list[Flags]()
        while not boxes or (len(boxes) < _ROUNDS and self._cheap):
            box = levels.everything.copy()
            if (linear := question.oracle.linear) is not None and not boxes:
                pack(question, linear, levels, box, self._rows)
            self._pool.fit(box, self._rows)
            if not self._descend(box, 0):
                return None
            if not boxes and not self._guessed:
                self.found.box = levels.spans(box)
            self._regrow(box)
            boxes.append(box)
        for box in boxes[:-1] * self._guessed:
            self._pool.shut_out(box, self._rows)
        return max(boxes, key=self._worth)

    def _broadest(self, box: Flags) -> int | None:
        levels = self._levels
        most = broadest(self._question, levels, self._pool, self._rows, box, partial(self._find, steps=_UNLIMITED))
        free = any(levels.features[at].exact or levels.own[at] != own for at, own in levels.pivots.items())
        return most if self._exact and not free else None

    def _prove(self, box: Flags) -> bool:
        """A proof costs more than all the rest, so it is tried only on the box as it will be stated.

        One that takes too long is made easier, by tightening the conditions until no point comes near a rival class.
        False where rounding stands in the way, or too many boxes fail.
        """
        levels, pool, steps, margin = self._levels, self._pool, _PROOF, 0.0
        for _ in range(_TRIALS):
            tidy(self._question, self._crowd, spans := levels.spans(box))
            witnesses = self._prune(spans, 0)
            dropped = np.array([span is None for span in spans])[levels.owner]
            box |= levels.everything & dropped
            self._guessed = False
            point = self._find(spans, steps)
            if point is None and not self._guessed:
                self.found.box, self.found.witnesses = spans, witnesses
                return True
            self._guessed = True  # whatever follows, this box has no proof
            if point is None:
                margin -= _MARGIN * (pool.lead(self._question.point) + margin)
                steps *= _PATIENCE
            elif point:  # once pulled, it may lie beyond a rounded bound, and so be no witness
                pool.points.append(point)
            with pool.within(margin if point is None else 0.0):
                if point == () or not self._descend(box, 0, point):
                    return False
        return False

    def _prune(self, box: Box, steps: int) -> list[Point]:
        """Drops every condition that has no witness. Returns one for each of the rest."""
        question, witnesses = self._question, []
        known, features = np.array(self._pool.points).reshape(-1, len(box)), question.features
        fails = {at: ~features[at].hold(span, known[:, at]) for at, span in enumerate(box) if span is not None}
        failed = sum(fails.values(), np.zeros(len(known), dtype=int))
        for position in sorted(range(len(box)), key=question.oracle.reading.importance.__getitem__):
            if box[position] is not None:
                others = [*box[:position], None, *box[position + 1 :]]
                if len(met := known[failed == fails[position]]):
                    witnesses.append(tuple(met[-1].tolist()))
                elif point := self._find(others, steps):
                    self._pool.learn(point)
                    pulled = self._pool.points[-1]
                    witnesses.append(pulled if question.theory.space.meet(others, np.array([pulled]))[0] else point)
                elif point == () and (point := question.counterexample(others)) is not None:
                    witnesses.append(point)
                else:
                    box[position], failed = None, failed - fails[position]
        return witnesses

    @property
    def _work(self) -> int:
        return getattr(self._question.search, "steps", 2 * _QUERY * self._queries) + _QUERY * self._queries

    @property
    def _cheap(self) -> bool:
        return self._work < min(max(_WORK * len(self._question.point) ** 2, _LIGHT), _HEAVY)

    def _worth(self, box: Flags) -> float:
        return math.log(len(inside(box, self._rows)) + 0.5) - PRICE * max(int(self._levels.held(box).sum()), _FREE)

    def _find(self, spans: Box, steps: int) -> Point | None:
        """A counterexample, or a miss within the margin. It is () where only rounding stands in the way of a proof."""
        question = self._question
        self._queries += 1
        try:
            settled, point = attempt(question.search, spans, question.rivals, question.deadline, steps)
        except Unrepresentable:
            self._exact = False
            return ()
        if settled or (point is not None and self._pool.margin and self._pool.opposes(point)):
            return point
        assert steps < _UNLIMITED
        self._guessed = True
        return None

    def _descend(self, box: Flags, steps: int, point: Point | None = None) -> bool:
        """Cuts a box until no more is found in it, from a `point` if one is known.

        False if not even the row's own values are clear of the rounding.
        """
        levels, rows, start = self._levels, Remainder(self._levels, box, self._rows), self._queries
        least = _KEPT * rows.size
        while point is not None or (point := self._find(levels.spans(box), steps)) is not None:
            weights = costs(levels, box, rows)
            place = self._pool.learn(point, weights) if point else range(len(box))
            if self._pool.margin:  # a condition that shuts out only near misses would be dropped again
                weights = weights + 100 * ~levels.held(box)[levels.owner]
            options = sorted(
                (level for level in place if levels.cuttable[level] and box[level]), key=weights.__getitem__
            )
            if self._pool.margin and (not options or rows.size - rows.counts[options[0]] < least):
                return True
            if not options:
                return False
            for level in options[: 1 + (self._queries - start) // _STRIDE]:
                levels.cut(box, level)
                rows.follow(level)
            point = None
        return True

    def _regrow(self, box: Flags) -> None:
        """Gives back what gains rows or drops a condition. Only the slab that is added is searched."""
        levels, end, allowed = self._levels, self._queries + _REGROWTH, max(_TOIL, 1.5 * self._work)
        share = (len(inside(box, self._rows)) + 0.5) / (len(self._rows) + 0.5)
        least = 0 if self._cheap else min(max(_GAIN / share, _LEAST), _MOST)
        for position, wide in self._pool.offers(box, self._rows, least):
            spans, above = levels.spans(box), wide & ~box
            below = above & (np.arange(len(box)) < levels.pivots.get(position, 0))
            for slab in filter(np.any, (above & ~below, below)):
                spans[position] = levels.span(slab, position)
                if (point := self._find(spans, 0)) is not None:
                    break
                box |= slab
            if point == () or self._queries >= end or self._work >= allowed:
                return
            if point is not None:
                self._pool.learn(point, first=position)
