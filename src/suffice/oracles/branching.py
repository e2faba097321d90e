"""Branch and bound over a network's inputs, many parts at a time.

It proves most of a box and finds most counterexamples. Its bounds know nothing of constraints or ties,
so it hands the parts that hang on those to the integer program, as it does the parts where few units bend.
"""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.errors import Unrepresentable
from suffice.oracles.attacks import LONG, SHORT, climb, least_leads, polish
from suffice.oracles.envelopes import Bounding, Envelope, HullParts
from suffice.oracles.meter import Meter
from suffice.oracles.tuning import Tuning
from suffice.space import Box, Point
from suffice.space.features import Floats

#: Gives the very point if it is feasible, else a feasible one near it in a box, or None if the box has none.
Mend: TypeAlias = Callable[[Point, Box], Point | None]

_NUMBERS = 100_000  # in the shares of one batch, which then stays in the processor's cache
_BATCH = 64
_ROUNDS, _FIRST_ROUNDS = 11, 40  # of tuning, for a part and for the whole. More layers gain less from it
_STARTS = 20
# The integer program is quicker where it needs few switches: for a part, for the whole, and where constraints matter.
_FEW, _SMALL, _SEVERAL = 2, 5, 16
_DEEPEST = 300


class Branching:
    def __init__(self, envelope: Envelope, floor: float, size: float, meter: Meter, mend: Mend) -> None:
        """A part is closed once its least lead is proved to stay below `floor`. `size` bounds the terms of a score."""
        self._envelope, self._hull, self._meter, self._mend = envelope, envelope.hull, meter, mend
        # For our own rounding: each term of a sum, and each split, may lose a bit of numbers a few times that size.
        terms = self._hull.real.size + envelope.units[-1].stop + _DEEPEST
        self._floor = floor - 2**-52 * terms * size * 4 ** len(envelope.layers)
        self._batch = min(max(_NUMBERS // envelope.effort, 2), _BATCH)
        self._climbed = self._polished = -math.inf  # the greatest leads so far

    def run(self, known: Sequence[Point]) -> Iterator[Point | Box]:
        """Gives promising feasible points, and the parts of the box that it leaves open. It looks near `known`."""
        real = self._hull.real
        corners = (np.random.default_rng(0).random((_STARTS, *real.shape)) * real).argmax(axis=2)
        yield from self._attack(
            np.vstack([corners[..., None] == np.arange(real.shape[1]), self._hull.mixes(known)]), LONG
        )
        if self._envelope.switches <= _SMALL:
            yield self._hull.box
            return
        waiting, rounds = [self._envelope.whole()], _FIRST_ROUNDS
        later = _ROUNDS if len(self._envelope.layers) == 1 else _ROUNDS // 2
        while waiting:
            parts = waiting.pop()
            while waiting and len(parts) < self._batch:
                parts = waiting.pop() + parts
            if len(parts) > self._batch:
                waiting.append(parts[: -self._batch])
                parts = parts[-self._batch :]
            parts, blame, bent = self._bound(parts, rounds)
            if not len(parts):
                continue
            mixes, rounds = parts.floor + parts.width[:, :, None] * (parts.mix + 1e-20) * parts.alive, later
            yield from self._attack(mixes, SHORT)
            going = np.ones(len(parts), bool)
            if self._hull.tied:
                mixes = self._hull.real_mixes(mixes)
                for at in np.flatnonzero(least_leads(self._envelope, mixes) >= self._floor)[::-1]:
                    going[at] = yield from self._constrain(parts[at], mixes[at], blame[at])
                    blame[at] *= bent[at] > _SEVERAL
            ended = going & ((bent <= _FEW) | (parts.depth >= _DEEPEST) | ~(blame.max(axis=1) > 0))
            for at in np.flatnonzero(ended)[::-1]:
                yield self._box(parts[at])
            if len(rows := np.flatnonzero(going & ~ended).repeat(2)):
                waiting.append(self._halves(parts[rows], blame[rows].argmax(axis=1)))

    def _bound(self, parts: HullParts, rounds: int) -> tuple[HullParts, Floats, NDArray[np.intp]]:
        """The parts that stay open, trimmed and with the likeliest last, and what `Tuning.blame` says of them."""
        self._meter.ask((rounds + 12) * (2 + len(parts) * self._envelope.effort / 22_000))
        tuning = Tuning(bounding := Bounding(self._envelope, parts))
        tuning.run(rounds)
        (bounds, regrets), (blame, bent) = bounding.bounds(), tuning.blame()
        left = np.flatnonzero(~(bounds < self._floor))
        left = left[np.argsort(bounds[left], kind="stable")]
        parts = parts[left]
        self._trim(parts, regrets[left], bounds[left] - self._floor)
        return parts, blame[left] * parts.width * (parts.alive.sum(axis=2) > 1), bent[left]

    def _box(self, part: HullParts) -> Box:
        return self._hull.part(part.floor, part.width, part.alive)

    def _attack(self, mixes: Floats, strides: Sequence[float]) -> Iterator[Point]:
        """Under constraints it climbs twice, the second time with the tied features in pieces that meet them."""
        envelope, hull, allowed = self._envelope, self._hull, self._hull.real
        self._meter.spend(len(strides) * (2 + len(mixes) * envelope.flat.size / 100_000) * (1 + 2 * bool(hull.tied)))
        mix, lead = climb(envelope, mixes, allowed, strides)
        if hull.tied:
            if (found := self._mended(mix)) is None:
                return
            allowed = hull.beside(found)
            mix, lead = climb(envelope, mixes, allowed, strides)
        if lead > self._climbed + 1e-9:
            self._climbed = lead
            self._meter.spend(10 + envelope.flat.size / 1_000)
            mix, lead = polish(envelope, mix, lead, allowed)
        if lead > self._polished and (found := self._mended(mix)) is not None:
            self._polished = lead
            yield found

    def _mended(self, mix: Floats) -> Point | None:
        try:
            return self._mend(self._hull.point(mix), self._hull.box)
        except Unrepresentable:
            return None

    def _constrain(self, part: HullParts, mix: Floats, blame: Floats) -> Generator[Point, None, bool]:
        """For a part that no bound will close, whether it has a feasible point.

        If the constraints bar its best one, only the features that had to leave their pieces keep their blame.
        """
        self._meter.spend(40)
        point = self._hull.point(mix)
        try:
            found = self._mend(point, self._box(part))
        except Unrepresentable:
            blame[:] = 0
            return True
        if found is None:
            return False
        yield found
        if found is not point:
            several = (part.alive.sum(axis=1) > 1) & ~self._lines(part.alive[None])[0]
            blame[:] = (blame + 1e-100) * (several & self._hull.apart(point, found))
        return True

    def _lines(self, alive: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which features are down to the two ends of one piece."""
        return np.asarray((alive.sum(axis=2) == 2) & (alive == self._hull.same_piece(alive.argmax(axis=2))).all(axis=2))

    def _trim(self, parts: HullParts, regrets: Floats, room: Floats) -> None:
        """Removes the values that would cost a part more of its bound than it has room for."""
        lost = regrets > room[:, None, None]
        parts.alive &= ~(lost & self._hull.mates(lost))
        worst = np.where(parts.alive, regrets, 0).max(axis=2)
        rows, features = np.nonzero(self._lines(parts.alive) & (worst > room[:, None]))
        share = np.maximum(room[rows] / worst[rows, features], 1e-3)
        self._shrink(parts, rows, features, regrets[rows, features].argmin(axis=1), share)

    def _halves(self, parts: HullParts, features: NDArray[np.intp]) -> HullParts:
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
        self,
        parts: HullParts,
        rows: NDArray[np.intp],
        features: NDArray[np.intp],
        slots: NDArray[np.intp],
        share: Floats,
    ) -> None:
        """Keeps the share of some lines that is nearest one end, as far as the last point in it."""
        mates, width = self._hull.mate[features, slots], parts.width[rows, features]
        kept = self._hull.reach(features, slots, parts.floor[rows, features, mates], width * share)
        parts.floor[rows, features, slots] += width - kept
        parts.width[rows, features] = kept
        share = np.maximum(np.divide(kept, width, out=share.copy(), where=width > 0), 1e-9)
        far = np.minimum(parts.mix[rows, features, mates] / share, 1)
        parts.mix[rows, features, mates], parts.mix[rows, features, slots] = far, 1 - far
