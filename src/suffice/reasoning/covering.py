"""Broad boxes, one after another, each of which decides as many new rows of the data as can be found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from suffice.clock import Clock
from suffice.errors import Undecided
from suffice.oracles import Oracle
from suffice.oracles.question import Question
from suffice.reasoning.broad import Broad, broaden
from suffice.reasoning.examples import anonymous
from suffice.space import Point
from suffice.space.crowd import Crowd

_FIRST, _TRIES = 3, 2  # seeds for a side's first rule, and for each later one
_RECALL = 3_000  # points that a side's searches hand on
_SHARE = 4  # of every so many rules, one goes to the side that is served worst


@dataclass
class Found:
    question: Question  # about a row that is nobody's own
    broad: Broad
    rows: NDArray[np.bool_]
    side: int  # its place among those that were asked for
    adds: int = 0


class _Ledger:
    """The rules that keep out one set of rivals. Boxes that lose a turn stay on offer."""

    def __init__(self, oracle: Oracle, crowd: Crowd, rivals: tuple[int, ...], number: int, clock: Clock) -> None:
        self._oracle, self._crowd, self._rivals, self._number, self._clock = oracle, crowd, rivals, number, clock
        self.waiting = crowd.outside(rivals)
        self.size = int(self.waiting.sum())
        self._seeds = iter(np.random.default_rng(0).permutation(np.flatnonzero(self.waiting)).tolist())
        self._offers: list[Found] = []
        self._known: list[Point] = []
        self._owed = _FIRST

    def best(self) -> Found | None:
        for offer in self._offers:
            offer.adds = int(np.count_nonzero(offer.rows & self.waiting))
        self._offers = [offer for offer in self._offers if offer.adds]
        while (self._owed > 0 or not self._offers) and (question := self._seed()) is not None:
            known = np.array(self._known[-_RECALL:]).reshape(-1, len(question.point))
            broad = broaden(question, self._crowd, self.waiting, known)
            if broad.stopped is not None:
                raise Undecided(broad.stopped)
            rows, self._owed = self._crowd.meet(broad.box), self._owed - 1
            self._known += broad.learned
            if adds := int(np.count_nonzero(rows & self.waiting)):
                self._offers.append(Found(question, broad, rows, self._number, adds))
        return max(self._offers, key=lambda offer: offer.adds, default=None)

    def take(self, found: Found) -> None:
        self.waiting, self._owed = self.waiting & ~found.rows, _TRIES

    def _seed(self) -> Question | None:
        for number in filter(lambda number: self.waiting[number], self._seeds):
            point = anonymous(self._crowd.space, tuple(self._crowd.points[number].tolist()))
            label = self._oracle.reading.classify(point)
            if label not in self._rivals and self._oracle.unbounded.holds(point):
                question = Question(self._oracle.around(point), point, self._rivals, label, 0)
                question.deadline = self._clock.deadline
                question.check_clock()
                return question
        return None


def covering(oracle: Oracle, crowd: Crowd, sides: Sequence[tuple[int, ...]], clock: Clock) -> Iterator[Found]:
    """Each of `sides` is a set of rivals. Every side gets a rule before any gets a second, the largest first."""
    left = sorted((_Ledger(oracle, crowd, rivals, at, clock) for at, rivals in enumerate(sides)), key=lambda s: -s.size)
    left, turn = [side for side in left if side.size], 0
    while left:
        neediest = max(left, key=lambda side: np.count_nonzero(side.waiting) / side.size)
        owed = turn % _SHARE == _SHARE - 1 or np.count_nonzero(neediest.waiting) == neediest.size
        offers = {side: side.best() for side in ([neediest] if owed else left)}
        left = [side for side in left if offers.get(side, True)]
        if pairs := [(found, side) for side, found in offers.items() if found]:
            found, side = max(pairs, key=lambda pair: pair[0].adds)
            side.take(found)
            turn += 1
            yield found
