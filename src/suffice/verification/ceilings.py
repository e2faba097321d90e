"""A function that never falls, held from above by straight lines inside an integer program."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from suffice.models.floats import last_where
from suffice.space.features import Floats
from suffice.verification.program import ONE, ProofProgram, Sum, total

_SHARES = np.linspace(0, 1, 1025)  # of a segment's width, at which the function is worked out
_FIRST = 1 / 32  # of the function's whole rise, by which the first lines may lie above it
_FINER = 1 / 16  # of what a false solution gained, by which the new line there may
_LEAST = 1e-12  # a line this close is never improved


class _Segment(NamedTuple):
    """From `low` to `high`, the function is at most `top`, and at most a line that rises from `start`."""

    low: float
    high: float
    start: float
    rise: float
    top: float
    slack: float  # the most by which the line lies above it


class Ceiling:
    """`value` can reach a function of `argument`, and at most a little more. It can always be less.

    The function is only ever called: between two places it is at most its value at the second.
    """

    def __init__(
        self, program: ProofProgram, function: Callable[[Floats], Floats], low: float, high: float, step: float = 0.0
    ) -> None:
        """With a `step`, only its multiples matter, and the two ends are such."""
        self._program, self._function, self._step = program, function, step
        whole = self._segment(low, high)
        self.rise, self.top = whole.rise, whole.top
        self.argument, self.value = program.variable(low, high), program.variable(whole.top - whole.rise, whole.top)
        self._segments: list[tuple[_Segment, Sum, Sum]] = []  # with whether the argument is in each, and how far in
        self._replace(whole, ONE, lambda own: own.slack > max(_FIRST * whole.rise, _LEAST))

    def refine(self, floor: float) -> bool:
        """Lowers the lines round the last solution, if it lies more than `floor` above the function."""
        program = self._program
        at = max(range(len(self._segments)), key=lambda at: program.value(self._segments[at][1]))
        segment, inside, share = self._segments[at]
        place = segment.low + (segment.high - segment.low) * min(max(program.value(share), 0.0), 1.0)
        if self._step:
            place = math.floor(place / self._step) * self._step
        excess = program.value(self.value) - float(self._function(np.array([place]))[0])
        if min(excess, segment.slack) <= max(floor, _LEAST):
            return False
        del self._segments[at]
        wanted = max(_FINER * min(excess, segment.slack), floor / 2, _LEAST)
        self._replace(segment, inside, lambda own: own.low <= place <= own.high and own.slack > wanted)
        return True

    def _segment(self, low: float, high: float) -> _Segment:
        levels = self._function(np.append(np.minimum(low + (high - low) * _SHARES[:-1], high), high))
        top = float(levels.max())
        rise = top - float(levels[0])
        start = float((levels[1:] - rise * _SHARES[:-1]).max())
        return _Segment(low, high, start, rise, top, float((start + rise * _SHARES[1:] - levels[:-1]).max()))

    def _halves(self, segment: _Segment) -> list[_Segment]:
        """Each has half of the rise or less, so a jump soon lies between two segments."""
        level, ends = segment.top - segment.rise / 2, np.array([[segment.low], [segment.high]])
        last = float(last_where(lambda places: self._function(places) <= level, *ends)[0])
        if self._step:
            last = math.floor(last / self._step) * self._step
        after = last + self._step if self._step else math.nextafter(last, math.inf)
        return [self._segment(segment.low, last), self._segment(after, segment.high)]

    def _replace(self, segment: _Segment, inside: Sum, coarse: Callable[[_Segment], bool]) -> None:
        """Puts the parts of a segment in its place. What was required before still holds, and is left."""
        program, waiting, parts = self._program, [segment], []
        while waiting:
            if coarse(own := waiting.pop()) and own.low < own.high:
                waiting += self._halves(own)
            else:
                parts.append((own, program.variable(whole=True), program.variable()))
                program.at_most(parts[-1][2], parts[-1][1])
        program.require(total((-1, inside), *((1, on) for _, on, _ in parts)), 0, 0)
        self._segments += parts
        places, lines, tops = (list[tuple[float, Sum]]() for _ in range(3))
        for own, on, share in self._segments:
            places += (own.low, on), (own.high - own.low, share)
            lines += (own.start, on), (own.rise, share)
            tops.append((own.top, on))
        program.at_most(total(*places), self.argument)
        program.at_most(self.value, total(*lines))
        program.at_most(self.value, total(*tops))
