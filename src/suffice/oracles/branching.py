"""Branch and bound over a network's inputs, many parts at a time.

It proves most of a box and finds most counterexamples. It knows nothing of constraints, whole numbers or ties, so it
hands what hangs on those to the integer program.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from suffice.oracles.attacks import climb, polish
from suffice.oracles.envelopes import Bounding, Envelope, Parts
from suffice.oracles.meter import Meter
from suffice.space import Box, Point
from suffice.space.features import Floats

_NUMBERS = 100_000  # in the shares of one batch, which then stays in the processor's cache
_BATCH = 64
_ROUNDS, _FIRST_ROUNDS = 12, 40  # of tuning, for a part and for the whole
_STARTS = 24
_FEW = 4  # units to branch on, with which a part is left to the integer program
_DEEPEST = 300
STAT = [0, 0]

class Branching:
    def __init__(self, envelope: Envelope, floor: float, size: float, meter: Meter) -> None:
        """A part is closed once its least lead is proved to stay below `floor`. `size` bounds the terms of a score."""
        self._envelope, self._hull, self._meter = envelope, envelope.hull, meter
        # For our own rounding: each term of a sum, and each split, may lose a bit of numbers a few times that size.
        terms = self._hull.real.size + envelope.units[-1].stop + _DEEPEST
        self._floor = floor - 2**-52 * terms * size * 4 ** len(envelope.layers)
        self._size = len(self._hull.real) * max(envelope.shared, 1)
        self._batch = min(max(_NUMBERS // self._size, 2), _BATCH)
        self.lead = -math.inf  # the greatest so far
        self._climbed = -math.inf
        self.surrender = False  # set it to have every part that a bound does not close handed over

    def run(self, box: Box, start: Point) -> Iterator[Point | Box]:
        """Gives ever better points, and the parts of the box that it leaves open."""
        real = self._hull.real
        corners = (np.random.default_rng(0).random((_STARTS, *real.shape)) * real).argmax(axis=2)
        yield from self._attack(np.eye(real.shape[1])[corners], start)
        waiting, rounds = [self._envelope.whole()], _FIRST_ROUNDS
        while waiting:
            parts = waiting.pop()
            while waiting and len(parts) < self._batch:
                parts = waiting.pop() + parts
            if len(parts) > self._batch:
                waiting.append(parts[: -self._batch])
                parts = parts[-self._batch :]
            STAT[0] += len(parts)
            self._meter.ask((rounds + 12) * (2 + len(parts) * self._size / 15_000))
            bounding = Bounding(self._envelope, parts)
            bounding.tune(rounds)
            (bounds, regrets), (blame, bent), rounds = bounding.bounds(), bounding.blame(), _ROUNDS
            left = np.flatnonzero(~(bounds < self._floor))
            if not len(left):
                continue
            left = left[np.argsort(bounds[left])]
            parts, blame, bent = parts[left], blame[left], bent[left]
            yield from self._attack(parts.floor + parts.width[:, :, None] * parts.mix, start)
            before = parts.width.copy()
            self._trim(parts, regrets[left], bounds[left] - self._floor)
            blame *= parts.width / before * (parts.alive.sum(axis=2) > 1)
            ended = (bent <= _FEW) | (parts.depth >= _DEEPEST) | ~(blame.max(axis=1) > 0) | self.surrender
            for at in np.flatnonzero(ended)[::-1]:
                STAT[1] += 1
                yield self._hull.part(box, parts.floor[at], parts.width[at], parts.alive[at])
            if len(going := np.flatnonzero(~ended)):
                waiting.append(self._halves(parts[going.repeat(2)], blame[going].argmax(axis=1).repeat(2)))

    def _attack(self, mixes: Floats, start: Point) -> Iterator[Point]:
        self._meter.spend(10 + len(mixes) * self._envelope.flat.size / 20_000)
        mix, lead = climb(self._envelope, mixes)
        if lead > self._climbed + 1e-9:
            self._climbed = lead
            self._meter.spend(10 + self._envelope.flat.size / 1_000)
            mix, lead = polish(self._envelope, mix, lead)
        if lead > self.lead:
            self.lead = lead
            yield self._hull.point(mix, start)

    def _lines(self, alive: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which features are down to the two ends of one piece."""
        return np.asarray((alive.sum(axis=2) == 2) & (alive == self._hull.same_piece(alive.argmax(axis=2))).all(axis=2))

    def _trim(self, parts: Parts, regrets: Floats, room: Floats) -> None:
        """Removes the values that would cost a part more of its bound than it has room for."""
        lost = regrets > room[:, None, None]
        parts.alive &= ~(lost & self._hull.mates(lost))
        worst = np.where(parts.alive, regrets, 0).max(axis=2)
        rows, features = np.nonzero(self._lines(parts.alive) & (worst > room[:, None]))
        share = np.maximum(room[rows] / worst[rows, features], 1e-3)
        self._shrink(parts, rows, features, regrets[rows, features].argmin(axis=1), share)

    def _halves(self, parts: Parts, features: NDArray[np.intp]) -> Parts:
        """Splits parts, each of which is given twice: at the middle of a line, or into one piece and the others."""
        rows = np.arange(len(parts))
        second, lines, alive = rows % 2 == 1, self._lines(parts.alive)[rows, features], parts.alive[rows, features]
        slots = np.where(alive, parts.mix[rows, features], -1).argmax(axis=1)
        piece = self._hull.piece[features] == self._hull.piece[features, slots, None]
        parts.alive[rows, features] = alive & ((piece == second[:, None]) | lines[:, None])
        slots = np.where(second, slots, self._hull.mate[features, slots])
        self._shrink(parts, rows[lines], features[lines], slots[lines], np.full(lines.sum(), 0.5))
        parts.depth += 1
        return parts

    def _shrink(
        self, parts: Parts, rows: NDArray[np.intp], features: NDArray[np.intp], slots: NDArray[np.intp], share: Floats
    ) -> None:
        """Keeps the share of some lines that is nearest one end."""
        parts.floor[rows, features, slots] += parts.width[rows, features] * (1 - share)
        parts.width[rows, features] *= share
        mates = self._hull.mate[features, slots]
        far = np.minimum(parts.mix[rows, features, mates] / share, 1)
        parts.mix[rows, features, mates], parts.mix[rows, features, slots] = far, 1 - far
