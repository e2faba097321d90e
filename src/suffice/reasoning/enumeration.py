"""Every reason of each kind, lazily.

Preferred reasons correspond one to one to the least sufficient closures, and are listed by those:
a candidate is new only if some feasible row matches it yet leaves each closure found so far.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from suffice.constraints.encoding import SymbolicRow
from suffice.oracles.question import Question
from suffice.reasoning.coverage import closure, matches, prefer
from suffice.reasoning.duality import mask_of, reasons_among
from suffice.reasoning.kinds import Kind
from suffice.reasoning.minimal import Progress, everything, shrink
from suffice.reasoning.smallest import Cheapest, cheapen
from suffice.solvers.sat import FALSE, TRUE, Sat
from suffice.space import Box
from suffice.space.features import bits

_PATIENCE = 8  # failed candidates in a row before the solver is taught a part of the model


def reasons(question: Question, kind: Kind, order: Sequence[int], shortest_first: bool) -> Iterator[tuple[int, bool]]:
    """Each reason as a mask, and whether it is minimal. Unless `shortest_first`, the first is that of `order`."""
    if kind.maximal and question.theory.tied:
        minimal = _preferred(question, order, shortest_first, every=kind.name != "pcpi")
    else:
        minimal = _minimal(question, order, shortest_first)
    if kind.minimal:
        yield from ((mask, True) for mask in minimal)
    elif kind.maximal:
        literals, sat = matches(question, range(len(question.features))), question.solver.sat
        constant = mask_of(f for f, literal in literals.items() if not sat.solve([-literal], question.deadline))
        rooms = ((mask, constant | mask_of(closure(question, set(bits(mask))))) for mask in minimal)
        yield from supersets(rooms, shortest_first)
    else:
        yield from supersets(((mask, (1 << len(question.features)) - 1) for mask in minimal), shortest_first)


def supersets(members: Iterable[tuple[int, int]], shortest_first: bool) -> Iterator[tuple[int, bool]]:
    """Given minimal sets that each have a *room* to grow in: every set in between, and whether it is minimal."""
    levels: dict[int, dict[int, int]] = defaultdict(dict)
    size = 0

    def grow(most: int) -> Iterator[tuple[int, bool]]:
        nonlocal size
        while size < most:
            size += 1
            for mask, room in levels.pop(size - 1, {}).items():
                for element in bits(room & ~mask):
                    if (wider := mask | 1 << element) not in levels[size]:
                        levels[size][wider] = room
                        yield wider, False

    for mask, room in members:
        yield from grow(mask.bit_count() if shortest_first else 0)
        levels[mask.bit_count()][mask] = room
        yield mask, True
    while levels:
        yield from grow(size + 1)


def _minimal(question: Question, order: Sequence[int], shortest_first: bool) -> Iterator[int]:
    progress = everything(question)
    family = reasons_among(question, progress.features)
    if not shortest_first:
        shrink(question, progress, order)
        family.add(mask_of(progress.features))
    yield from family.members(shortest_first)


def _preferred(question: Question, order: Sequence[int], shortest_first: bool, every: bool) -> Iterator[int]:
    """One minimal reason for each maximal coverage, or with `every` all of them."""
    candidates = _UnexcludedReasons(question)

    def equivalents(progress: Progress) -> Iterator[int]:
        """Descends to a new closure at once, and then lazily gives its reasons."""
        question.forget()
        prefer(question, progress, order, reword=True)
        closed, best = closure(question, progress.features), Cheapest(mask_of(progress.features))
        candidates.exclude(closed)
        if closed == progress.features or not (every or shortest_first):
            return iter([best.mask])
        family = reasons_among(question, closed)
        if not every:
            cheapen(family, family.units, best)
            return iter([best.mask])
        if not shortest_first:
            family.add(best.mask)
        return family.members(shortest_first)

    if not shortest_first:
        yield from equivalents(everything(question))
        while (seed := candidates.find()) is not None:
            yield from equivalents(Progress(set(bits(seed)), minimal=True))
        return
    # Once every shorter candidate is ruled out, the reasons that wait here may go.
    waiting: list[tuple[int, int, Iterator[int]]] = []

    def queue(masks: Iterator[int]) -> None:
        if (mask := next(masks, None)) is not None:
            heapq.heappush(waiting, (mask.bit_count(), mask, masks))

    size = 0
    while size <= len(order) or waiting:
        if waiting and waiting[0][0] <= size:
            _, mask, masks = heapq.heappop(waiting)
            yield mask
            queue(masks)
        elif (seed := candidates.find(size)) is not None:
            queue(equivalents(Progress(set(bits(seed)), minimal=True)))
        else:
            size += 1


class _UnexcludedReasons:
    """Minimal reasons that imply none of the closures excluded so far.

    The solver holds one unknown row for each distinct set of tied features among those closures.
    """

    def __init__(self, question: Question) -> None:
        self._question, self._sat = question, Sat()
        self._family = reasons_among(question, everything(question).features)
        self._held = {feature: self._sat.variable() for feature in self._family.order}
        self._leaves: dict[frozenset[int], int] = {frozenset(): FALSE}
        self._rows: list[SymbolicRow] = []
        self._rivals: list[Box] = []  # where every row gets another class
        self._at_least: list[int] = []

    def exclude(self, closed: set[int]) -> None:
        question, sat = self._question, self._sat
        tied = question.theory.tied & closed
        if tied not in self._leaves:
            row = question.theory.encode(sat)
            own = {feature: row.inside(feature, question.kept[feature]) for feature in self._held}
            for feature, held in self._held.items():
                sat.add([-held, own[feature]])
            for box in self._rivals:
                sat.add([-literal for literal in row.assumptions(box)])
            row.near = question.point
            self._rows.append(row)
            self._leaves[tied] = -sat.all_of(own[feature] for feature in tied)
        sat.add([self._leaves[tied], *(-self._held[feature] for feature in sorted(closed - tied))])

    def find(self, most: int | None = None) -> int | None:
        sat, family, failures = self._sat, self._family, 0
        while sat.solve([] if most is None else [-self._exceeds(most)], self._question.deadline):
            found = family.attempt(mask_of(feature for feature, held in self._held.items() if sat.value(held)))
            if found is not None:
                return found
            failures += 1
            if failures % _PATIENCE == 0:
                self._teach()
            sat.add([self._held[feature] for feature in bits(family.dual.found[-1])])
        return None

    def _teach(self) -> None:
        """A row that matches a reason has its class. Where one of the solver's has not, bars the model's own
        reason for that from them all. This ends searches that contrasts alone would take exponentially many to."""
        question, reading = self._question, self._question.oracle.reading
        points = (row.point() for row in self._rows)
        point = next((point for point in points if reading.classify(point) != question.label), None)
        if point is None:
            return
        other = question.about(point, (question.label,))
        progress = Progress(set(reading.reads))
        shrink(other, progress, self._family.order)
        self._rivals.append(other.box(progress.features))
        for row in self._rows:
            self._sat.add([-literal for literal in row.assumptions(self._rivals[-1])])

    def _exceeds(self, size: int) -> int:
        """The literal for holding more than `size` features."""
        if not self._at_least:
            sat, counts = self._sat, [TRUE]
            for held in self._held.values():
                pairs = zip([*counts[1:], FALSE], counts, strict=True)
                counts = [TRUE, *(sat.any_of([same, sat.all_of([fewer, held])]) for same, fewer in pairs)]
            self._at_least = counts
        return self._at_least[size + 1] if size + 1 < len(self._at_least) else FALSE
