"""From a draft of a broad box to a proved one. A proof that takes too long is made easier by narrowing the box."""

import numpy as np

from suffice.reasoning.cutting import UNLIMITED, Cutter
from suffice.reasoning.levels import Flags, inside
from suffice.reasoning.tidying import tidy
from suffice.space import Box, Number, Point
from suffice.space.crowd import Crowd

_PROOF, _PATIENCE = 20_000, 3  # steps for a first proof, and how many times more each later one gets
# After each that runs out: the share of the row's remaining lead by which near misses count, and that of the rows kept.
_SACRIFICES = (0.2, 0.75), (0.4, 0.5), (0.8, 0.0)
_TRIALS = 500  # boxes that may fail their proof
_HASTY, _CARE = 10, 100  # after so many, the search for a witness gets these steps before its condition is dropped
_STAGES = 30_000, 45_000, UNLIMITED  # steps for each of the ever narrower boxes of exact numbers


def prove(cutter: Cutter, crowd: Crowd, box: Flags) -> tuple[Box, list[Point]] | None:
    """The proved box as stated, with a witness for each condition. None if rounding or too many failures stop it."""
    proving, features = _Proving(cutter, crowd, box), cutter.levels.features
    if 2 * sum(feature.exact for feature in features) > len(features):
        proving.by_width()
    else:
        proving.by_margin()
    return proving.proved


class _Proving:
    def __init__(self, cutter: Cutter, crowd: Crowd, box: Flags) -> None:
        self._cutter, self._crowd, self._box = cutter, crowd, box
        self._tries = 0
        self.proved: tuple[Box, list[Point]] | None = None

    def by_margin(self) -> None:
        """Tightens the conditions until no point comes near a rival class."""
        cutter, steps, margin, kept = self._cutter, _PROOF, 0.0, 1.0
        failures = 0
        for _ in range(_TRIALS):
            if (point := self._try(steps)) == () or self.proved:
                return
            if point is None:
                share, kept = _SACRIFICES[min(failures, len(_SACRIFICES) - 1)]
                margin -= share * (cutter.pool.lead(cutter.question.point) + margin)
                steps, failures = steps * _PATIENCE, failures + 1
            with cutter.pool.within(margin if point is None else 0.0):
                if not cutter.descend(self._box, 0, point, kept):
                    return

    def by_width(self) -> None:
        """For exact numbers, whose width is what makes a proof hard.

        After the box itself come the ranges of the rows that it holds, and last the row's own values, of which as few
        are freed as can be.
        """
        cutter, levels, box = self._cutter, self._cutter.levels, self._box
        exact = levels.cuttable & np.array([feature.exact for feature in levels.features])[levels.owner]
        for stage, steps in enumerate(_STAGES):
            end, order = cutter.work + steps, None
            if stage == len(_STAGES) - 1:
                self._cut(exact)
                order = sorted(range(len(levels.own)), key=self._threat, reverse=True)
            while cutter.work < end:
                if stage:
                    self._cut(exact & levels.held(box)[levels.owner] & (levels.counts(inside(box, cutter.rows)) == 0))
                point = self._try(min(end - cutter.work, UNLIMITED), order)
                if self.proved or point == () or (point and not cutter.descend(box, 0, point)):
                    return
                if point is None:
                    break

    def _cut(self, chosen: Flags) -> None:
        for level in np.flatnonzero(chosen & self._box).tolist():
            self._cutter.levels.cut(self._box, level)

    def _threat(self, position: int) -> float:
        """How near a rival class the row comes with one exact number at either end."""
        point, feature = self._cutter.question.point, self._cutter.question.features[position]
        ends = (feature.low, feature.high) if isinstance(feature, Number) and feature.exact else (point[position],)
        return max(self._cutter.pool.lead((*point[:position], end, *point[position + 1 :])) for end in ends)

    def _try(self, steps: int, order: list[int] | None = None) -> Point | None:
        """A proof costs more than all the rest, so it is sought only for the box as it will be stated."""
        cutter, levels = self._cutter, self._cutter.levels
        self._tries += 1
        tidy(cutter.question, self._crowd, spans := levels.spans(self._box))
        witnesses = cutter.prune(spans, _CARE * (self._tries > _HASTY), order)
        self._box |= levels.everything & np.array([span is None for span in spans])[levels.owner]
        cutter.guessed = False
        point = cutter.find(spans, steps)
        if point is None and not cutter.guessed:
            self.proved = spans, witnesses
        elif point:  # once pulled, it may lie beyond a rounded bound, and so be no witness
            cutter.pool.points.append(point)
        return point
