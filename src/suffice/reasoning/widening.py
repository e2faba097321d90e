"""Widens each condition of a reason as far as stays proved.

The conditions compete for the same margin, so they take turns. In its turn a condition is offered
a share of its feature's cells, twice as large each time, and takes as much of that as it can. Only
the slab being added is searched. A value that fails once fails in every wider box, so the result is
maximal: no bound can move one cell, and no category can join. It does not depend on which
counterexamples the oracle happens to find.
"""

import math
from collections.abc import Iterator

from suffice.errors import Unrepresentable
from suffice.oracles.contract import find_clear
from suffice.oracles.question import Question
from suffice.space import Box, Choice, Interval, Number, Point, Span
from suffice.space.features import MISSING, bits

_FIRST_SHARE = 16  # the first offer is this fraction of a feature's cells
_PRECISION = 1e-9  # how near, in proportion, a bound between two cuts is brought to its limit


def widen(question: Question, box: Box) -> None:
    """Widens a sufficient box in place. It is still sufficient if the search stops midway."""
    held = [(position, question.features[position]) for position, span in enumerate(box) if span is not None]
    choices = {at: _Values(question, box, at, feature) for at, feature in held if isinstance(feature, Choice)}
    turns: list[Iterator[None]] = []
    for position, feature in held:
        if isinstance(feature, Choice):
            turns.append(choices[position].turns())
        elif box[position] != MISSING:
            turns += [_End(question, box, position, feature, up).turns() for up in (False, True)]
    while turns:
        turns = [turn for turn in turns if next(turn, turn) is None]
    # Missing and unknown values come last, so that they take no room from ordinary ones.
    for position, feature in held:
        if isinstance(feature, Choice):
            choices[position].add_unlisted()
        elif question.theory.domains[position].missing and not box[position].missing:
            box[position] = box[position]._replace(missing=_failure(question, box, position, MISSING) is None)
    _drop_impossible(question, box)


def _failure(question: Question, box: Box, position: int, slab: Span) -> Point | None:
    """None when a slab can join the box. Otherwise a counterexample, or () if the reals alone have one."""
    trial = box.copy()
    trial[position] = slab
    try:
        return find_clear(question.search, trial, question.rivals, question.deadline)
    except Unrepresentable:
        return ()


class _Values:
    """The values of one choice. They take no room from each other."""

    def __init__(self, question: Question, box: Box, position: int, feature: Choice) -> None:
        self._question, self._box, self._position, self._feature = question, box, position, feature
        self._failures: list[Point] = []

    def turns(self) -> Iterator[None]:
        feature = self._feature
        waiting = list(bits(self._outside() & feature.listed))
        if any(feature.counts):  # the commonest first, as they add most coverage
            waiting.sort(key=lambda cell: -feature.counts[cell])
        step = max(1, len(waiting) // _FIRST_SHARE)
        while waiting:
            self._add(sum(1 << cell for cell in waiting[:step]))
            waiting, step = waiting[step:], step * 2
            yield

    def add_unlisted(self) -> None:
        self._add(self._outside() & ~self._feature.listed)

    def _outside(self) -> int:
        cells: int = self._question.theory.cells[self._position] & ~self._box[self._position]
        return cells

    def _add(self, slab: int) -> None:
        """Adds those of some values that can join."""
        for known in self._failures:
            slab = self._sift(slab, known)
        while slab and (point := _failure(self._question, self._box, self._position, slab)) is not None:
            lowest = slab & -slab
            if point:
                self._failures.append(point)
                slab = self._sift(slab ^ 1 << int(point[self._position]), point)
            else:
                if slab != lowest:
                    self._add(lowest)
                slab ^= lowest
        self._box[self._position] |= slab

    def _sift(self, slab: int, point: Point) -> int:
        """A counterexample often stays one with another value in its place, which saves a search."""
        question, position = self._question, self._position
        if position not in question.theory.tied:
            for cell in bits(slab & self._feature.listed):
                other = (*point[:position], float(cell), *point[position + 1 :])
                slab ^= (question.oracle.reading.classify(other) in question.rivals) << cell
        return slab


class _End:
    """The upper or lower bound of one number."""

    def __init__(self, question: Question, box: Box, position: int, feature: Number, up: bool) -> None:
        self._question, self._box, self._position, self._feature, self._up = question, box, position, feature, up
        self._sign = 1 if up else -1
        self._beyond = feature.after if up else feature.before
        self._bad: float | None = None  # the bound can never reach this value

    def turns(self) -> Iterator[None]:
        feature, end = self._feature, self._question.theory.domains[self._position][self._up]
        step = max(1, feature.size // _FIRST_SHARE)
        while self._bound() != end and self._bad is None:
            self._advance(min(step, self._cells_before(end) + 1))
            step *= 2
            yield
        if feature.exact and self._bad is not None:
            self._refine(self._bad)

    def _bound(self) -> float:
        bound: float = self._box[self._position][self._up]
        return bound

    def _cells_before(self, value: float) -> int:
        return abs(self._feature.cell(value) - self._feature.cell(self._beyond(self._bound())))

    def _advance(self, cells: int) -> None:
        """Takes as many of the next cells as it can. Proofs cost more than counterexamples, so it
        follows counterexamples inward for a few tries before it halves. The limit is often just before
        the last counterexample, so each proof is followed by a try for all the rest."""
        failures = 0
        while cells > 0:
            step = cells if failures < 3 else (cells + 1) // 2
            last = self._feature.cell(self._beyond(self._bound())) + self._sign * (step - 1)
            if (bad := self._extend(self._feature.span(last)[self._up])) is None:
                cells, failures = cells - step, 2
            else:
                cells, failures = self._cells_before(bad), failures + 1

    def _extend(self, bound: float) -> float | None:
        """Moves to `bound` if that is proved. Otherwise gives a value that cannot be reached."""
        span, start = self._box[self._position], self._beyond(self._bound())
        slab = Interval(start, bound) if self._up else Interval(bound, start)
        point = _failure(self._question, self._box, self._position, slab)
        if point is not None:
            self._bad = point[self._position] if point else bound
            return self._bad
        self._box[self._position] = span._replace(high=bound) if self._up else span._replace(low=bound)
        return None

    def _refine(self, known: float) -> None:
        """Finds a limit that lies inside a cell. `known` is only used to skip probes that must fail."""
        sign, domain = self._sign, self._question.theory.domains[self._position]
        share = self._question.oracle.reading.model.resolution
        finest = share * (domain.high - domain.low) if share else 0.0
        bad = self._feature.span(self._feature.cell(known))[self._up]
        target = self._beyond(self._bound())  # the limit is often the cut itself
        while sign * target < sign * bad:
            if sign * target >= sign * known or self._extend(target) is not None:
                bad = target
            good = self._bound()
            if abs(bad - good) <= max(finest, _PRECISION * max(abs(good), _PRECISION)):
                break
            target = _short_between(good, bad, self._feature.integer)
            if not sign * good < sign * target < sign * bad:
                target = self._beyond(good)


def _short_between(good: float, bad: float, integer: bool) -> float:
    """A number near the middle with few digits, so that a limit such as 20 is met exactly."""
    if min(good, bad) < 0 < max(good, bad):
        return 0.0
    middle, gap = good / 2 + bad / 2, abs(bad / 2 - good / 2)
    if gap > 1e3 * max(abs(good), 1):
        middle = math.copysign(1e2 * max(abs(good), 1), bad)
        gap = abs(middle) / 2
    places = -math.floor(math.log10(gap))
    return float(round(middle, min(places, 0) if integer else places))


def _drop_impossible(question: Question, box: Box) -> None:
    """Removes added values that no feasible row in the box has. It covers the same rows, and reads true."""
    theory = question.theory
    for position, span in enumerate(box):
        feature = question.features[position]
        if isinstance(feature, Number) and span is not None and span != MISSING:
            low, high, _ = feature.hull(feature.cells(span) & theory.cells[position])
            box[position] = Interval(max(low, span.low), min(high, span.high), span.missing)
    tied = sorted(position for position in theory.tied if box[position] is not None)
    for position in tied:
        feature, span = question.features[position], box[position]
        if isinstance(feature, Choice):
            for cell in bits(span & ~question.kept[position]):
                if not _possible(question, box, tied, position, 1 << cell):
                    box[position] ^= 1 << cell
        elif span.missing and span != MISSING:
            box[position] = span._replace(missing=_possible(question, box, tied, position, MISSING))


def _possible(question: Question, box: Box, tied: list[int], position: int, value: Span) -> bool:
    row = question.solver
    try:
        return row.sat.solve([row.inside(f, value if f == position else box[f]) for f in tied], question.deadline)
    except Unrepresentable:
        return True
