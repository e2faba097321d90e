"""A proved box round the row that holds many rows of the data.

The search starts from the whole space, as a condition that shuts out few real rows buys margin almost for free. It
fits a box to the points of other classes that it knows, cuts it until the oracle finds no more, and then gives back
what it took in vain. Every budget counts work, so answers repeat.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from suffice.errors import Undecided, Unrepresentable
from suffice.oracles.contract import find_clear
from suffice.oracles.question import Question
from suffice.reasoning.knapsack import pack
from suffice.reasoning.levels import Flags, Levels, Remainder, inside
from suffice.reasoning.pool import PRICE, Opponents, costs
from suffice.reasoning.tidying import tidy
from suffice.reasoning.widening import widen
from suffice.space import Box, Point
from suffice.space.crowd import Crowd
from suffice.space.features import Floats

_CELLS = 200_000  # of the data, that steer one search
_RIVALS = 3_000  # rows of other classes that it starts with
_FREE = 6  # conditions that have no price
_ROUNDS, _WORK = 4, 3_000  # a search starts again, and tries for small gains, until its oracle has taken these steps
_QUERY = 30  # the steps that a query counts for, where the oracle counts none
_STRIDE = 200  # queries of a descent, after each of which it makes one more cut at a time
_REGROWTH, _TOIL = 80, 13_000  # queries for giving back, and steps in all, or else half as many again as came before
_GAIN = 0.003  # the share of all the rows that a query for that must promise,
_LEAST, _MOST = 0.01, 0.15  # kept between these shares of the box's own
_SMALL, _NODES = 48, 3_000  # levels up to which the best box is sought, and the branches spent on that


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
    rivals = _thinned(crowd.points, ~own, min(_RIVALS, _CELLS // len(question.point)))
    rivals = rivals if known is None else np.vstack([rivals, known])
    search = _Broadening(question, crowd, own if wanted is None else wanted, rivals)
    found = search.found
    try:
        most = search.run()
        tidy(question, crowd, found.box)
        found.witnesses = search.prune()
        found.broadest = wanted is None and int(crowd.meet(found.box).sum()) in (most, int(own.sum()))
    except Undecided as cause:
        found.stopped = str(cause)
    return found


def _thinned(points: Floats, chosen: NDArray[np.bool_], most: int) -> Floats:
    numbers = np.flatnonzero(chosen)
    return points[numbers if len(numbers) <= most else numbers[np.linspace(0, len(numbers) - 1, most).astype(int)]]


class _Broadening:
    def __init__(self, question: Question, crowd: Crowd, wanted: NDArray[np.bool_], known: Floats) -> None:
        self._question, self._levels = question, (levels := Levels(question, crowd))
        self._small = levels.cuttable.sum() <= _SMALL
        most = len(wanted) if self._small else max(500, _CELLS // len(question.point))
        self._rows, self._pool = levels.places(_thinned(crowd.points, wanted, most)), Opponents(question, levels, known)
        self.found = Broad(
            question.box(question.oracle.reading.reads | question.theory.tied), learned=self._pool.points
        )
        self._queries, self._exact = 0, True

    def run(self) -> int | None:
        """Returns the most rows that any sufficient box round the row can hold, if that is proved."""
        question, levels, best = self._question, self._levels, None
        for turn in range(_ROUNDS):
            box = levels.everything.copy()
            if (linear := question.oracle.linear) is not None and not turn:
                pack(question, linear, levels, box, self._rows)
            self._pool.fit(box, self._rows)
            if not self._descend(box):
                return None
            if best is None:
                self.found.box = levels.spans(box)
            self._regrow(box)
            best = box if best is None else max(best, box, key=self._worth)
            self.found.box = levels.spans(best)
            if not self._cheap:
                break
        assert best is not None
        easy = self._cheap and levels.held(best).sum() <= _FREE
        most = self._branch(best) if self._small else None
        if easy:
            self.prune()
            widen(question, self.found.box)
        return most

    def prune(self) -> list[Point]:
        """Drops every condition that is not needed. Returns a witness for each of the rest."""
        question, box, witnesses = self._question, self.found.box, []
        known = np.array(self._pool.points).reshape(-1, len(box))
        for position in sorted(range(len(box)), key=question.oracle.reading.importance.__getitem__):
            if box[position] is not None:
                others = [*box[:position], None, *box[position + 1 :]]
                if len(met := known[question.theory.space.meet(others, known)]):
                    witnesses.append(tuple(met[-1].tolist()))
                elif (point := question.counterexample(others)) is not None:
                    witnesses.append(point)
                else:
                    box[position] = None
        return witnesses

    @property
    def _work(self) -> int:
        return getattr(self._question.search, "steps", _QUERY * self._queries)

    @property
    def _cheap(self) -> bool:
        return self._work < _WORK

    def _worth(self, box: Flags) -> float:
        return math.log(len(inside(box, self._rows)) + 0.5) - PRICE * max(int(self._levels.held(box).sum()), _FREE)

    def _find(self, spans: Box) -> Point | None:
        """A counterexample. It is () where only the library's rounding stands in the way of a proof."""
        self._queries += 1
        try:
            return find_clear(self._question.search, spans, self._question.rivals, self._question.deadline)
        except Unrepresentable:
            self._exact = False
            return ()

    def _descend(self, box: Flags) -> bool:
        """Cuts a box until it is proved. False if not even the row's own values are clear of the rounding."""
        levels, rows, start = self._levels, Remainder(self._levels, box, self._rows), self._queries
        while (point := self._find(levels.spans(box))) is not None:
            weights = costs(levels, box, rows)
            place = self._pool.learn(point, weights) if point else range(len(box))
            options = sorted(
                (level for level in place if levels.cuttable[level] and box[level]), key=weights.__getitem__
            )
            if not options:
                return False
            for level in options[: 1 + (self._queries - start) // _STRIDE]:
                levels.cut(box, level)
                rows.follow(level)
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
                if (point := self._find(spans)) is not None:
                    break
                box |= slab
            if point == () or self._queries >= end or self._work >= allowed:
                return
            if point is not None:
                self._pool.learn(point, first=position)

    def _branch(self, best: Flags) -> int | None:
        """Branch and bound on how each counterexample is shut out. Later branches keep what earlier ones cut."""
        levels, (rows, weights) = self._levels, np.unique(self._rows, axis=0, return_counts=True)

        def size(box: Flags) -> int:
            return int(weights[box[rows].all(axis=1)].sum())

        most, waiting = size(best), [(size(levels.everything), levels.everything.copy(), list[int]())]
        for _ in range(_NODES):
            while waiting and waiting[-1][0] <= most:
                waiting.pop()
            if not waiting:
                free = any(levels.features[at].exact or levels.own[at] != own for at, own in levels.pivots.items())
                return most if self._exact and not free else None
            self._question.check_clock()
            count, box, kept = waiting.pop()
            if len(known := inside(box, self._pool.places)):
                place = known[levels.cuttable[known].sum(axis=1).argmin()].tolist()
            elif (point := self._find(levels.spans(box))) is None:
                most, self.found.box = count, levels.spans(box)
                continue
            else:
                place = self._pool.learn(point) if point else []
            parts = []
            for level in filter(levels.cuttable.__getitem__, place):
                levels.cut(part := box.copy(), level)
                parts.append((size(part), level, part))
            parts.sort(key=lambda option: -option[0])
            for at, (count, _, part) in reversed(list(enumerate(parts))):
                # A missing value that no row has comes and goes with other cuts, so it is never kept.
                earlier = [level for _, level, _ in parts[:at] if level + 1 not in levels.starts]
                waiting += [(count, part, kept + earlier)] * bool(part[kept].all())
        return None
