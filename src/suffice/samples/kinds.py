"""Finds, lists and checks the five kinds of reason over a sample (Definitions 12 and 13 of the paper)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import ParamSpec, TypeVar

import numpy as np

from suffice.errors import Undecided
from suffice.reasoning.duality import families, mask_of
from suffice.reasoning.kinds import Kind
from suffice.reasoning.smallest import Cheapest, cheapen
from suffice.samples.branching import Largest, between, primes
from suffice.samples.growing import broader, closure, greedy, others, plainest, shrink
from suffice.samples.lattice import Box, Lattice, Refuted
from suffice.space.features import bits

_Given = ParamSpec("_Given")
_Answer = TypeVar("_Answer")


@dataclass
class BestBox:
    """The best sufficient box so far, and what is proved of it. It is valid whenever a search stops."""

    box: Box
    minimal: bool = False
    maximal: bool = False  # no sufficient box covers a strict superset of its rows
    most_rows: int | None = None  # when the largest was sought: no sufficient box covers more
    fewest_columns: int | None = None  # when the smallest was sought: no reason of its kind has fewer

    def accept(self, question: Lattice, box: Box, minimal: bool = False, maximal: bool = False) -> None:
        question.confirm(box)
        self.box, self.minimal, self.maximal = box, minimal, maximal


def settled(search: Callable[_Given, _Answer], *arguments: _Given.args, **named: _Given.kwargs) -> _Answer:
    """Runs a search again whenever it meets a rival that it did not know."""
    while True:
        try:
            return search(*arguments, **named)
        except Refuted:
            continue


def find(question: Lattice, kind: Kind, progress: BestBox, order: Sequence[int] | None) -> None:
    """A minimal reason that covers many rows, or with an `order` of columns, the one that deletion leaves."""
    question.tick()
    if order is None:
        for box in greedy(question):
            progress.accept(question, box, minimal=True)
    else:
        progress.accept(question, shrink(question, [0] * len(question.tops), _sides(question, order)), minimal=True)
    if kind.maximal:
        prefer(question, progress, progress.box, order)


def prefer(question: Lattice, progress: BestBox, box: Box, order: Sequence[int] | None = None) -> None:
    """Turns a sufficient box into a minimal one of maximal coverage."""
    start = closure(question, box)
    closed = [start, *broader(question, start)][-1]
    if order is not None:
        wordings = [shrink(question, closed, _sides(question, order))]
    else:
        wordings = [plainest(question, closed)]
        if closed == start:
            wordings.insert(0, shrink(question, box, ()))
    shortest = min(wordings, key=lambda one: (len(question.columns(one)), len(question.held(one))))
    progress.accept(question, shortest, minimal=True, maximal=True)


def find_largest(question: Lattice, progress: BestBox) -> None:
    """Improves a preferred reason until none covers more rows."""
    search = Largest(question)
    try:
        for box in search.beyond(support(question, progress.box)):
            progress.accept(question, shrink(question, box, ()), minimal=True)
    finally:
        progress.most_rows = max(search.bound, support(question, progress.box))
    prefer(question, progress, progress.box)


def find_smallest(question: Lattice, kind: Kind, progress: BestBox) -> None:
    """Improves a reason until none of its kind has fewer columns."""
    columns = [side.column for side in question.sides]

    def probe(held: int) -> int | None:
        question.tick()
        met = question.cover(question.box(list(bits(held))), question.rivals)
        if not met:
            return None
        levels = question.levels(np.array([met.bit_length() - 1]))[0]
        return mask_of(column for column, level in zip(columns, levels, strict=True) if level)

    # Whether some columns can suffice at all depends only on where the rivals differ from the row.
    family = families(probe, sorted(set(columns)), question)[0]
    best = Cheapest(mask_of(question.columns(progress.box)))
    try:
        cheapen(family, family.units, best)
    finally:
        progress.fewest_columns = best.bound
    if not kind.maximal:
        if best.bound < len(question.columns(progress.box)):
            box = shrink(question, question.box(list(bits(best.mask))), ())
            progress.accept(question, box, minimal=True)
        return
    for size in range(best.bound, len(question.columns(progress.box))):
        boxes = primes(question, question.tops, [0] * len(columns), most=(size, columns))
        if (found := next((box for box in boxes if wider(question, box) is None), None)) is not None:
            progress.accept(question, found, minimal=True, maximal=True)
            return
        progress.fewest_columns = size + 1


def narrow(question: Lattice, progress: BestBox) -> None:
    """Pulls each bound in to the rows that the reason covers, and drops any condition that this makes needless."""
    closed, box = closure(question, progress.box), progress.box.copy()
    for side in question.held(box):
        box[side] = closed[side]
    for side, rivals in others(question, box, ()):
        box[side] = box[side] if rivals else question.tops[side]
    progress.accept(question, box, progress.minimal, progress.maximal)


def support(question: Lattice, box: Box) -> int:
    return question.cover(box, question.friends).bit_count()


def wider(question: Lattice, box: Box) -> Box | None:
    """A sufficient box that covers strictly more rows, if there is one."""
    found = next(broader(question, closure(question, box)), None)
    if found is not None:
        question.confirm(found)
    return found


def every(question: Lattice, kind: Kind) -> Iterator[BestBox]:
    """Each reason of a kind once, starting with the one that `find` gives. For pcpi, one a coverage."""
    seen: set[object] = set()
    while True:
        try:
            for progress in _every(question, kind):
                key = (
                    tuple(closure(question, progress.box)) if kind.name == "pcpi" else str(question.spans(progress.box))
                )
                if key not in seen:
                    seen.add(key)
                    yield progress
            return
        except Refuted:
            continue


def _every(question: Lattice, kind: Kind) -> Iterator[BestBox]:
    floor = [0] * len(question.tops)
    first = BestBox(floor)
    find(question, kind, first, None)
    yield first
    if not kind.maximal:
        for box in primes(question, question.tops, floor) if kind.minimal else between(question, floor):
            question.confirm(box)
            yield BestBox(box, minimal=kind.minimal)
        return
    # Every sufficient box grows into a maximal coverage. One that lies within a known coverage is not needed.
    known = np.array([closure(question, first.box)])

    def useless(box: Box) -> bool:
        return bool((known >= closure(question, box)).all(axis=1).any())

    rest = primes(question, question.tops, floor, useless=useless)
    for turn in count():
        closed = known[turn].tolist()
        if kind.name != "pcpi":
            for box in primes(question, question.tops, closed) if kind.minimal else between(question, closed):
                question.confirm(box)
                yield BestBox(box, minimal=kind.minimal, maximal=True)
        if (start := next(rest, None)) is None:
            return
        progress = BestBox(floor)
        prefer(question, progress, start)
        known = np.vstack([known, closure(question, progress.box)])
        yield progress


@dataclass(frozen=True)
class Verdict:
    box: Box  # the conditions that were judged
    flaw: str | None = None  # "insufficient", "redundant" or "subsumed"
    better: Box | None = None


def judge(question: Lattice, kind: Kind, box: Box) -> Verdict:
    """Whether exactly these conditions are a reason of this kind."""
    question.tick()
    if not question.suffices(box):
        return Verdict(box, "insufficient")
    question.confirm(box)
    for side, rivals in others(question, box, ()) if kind.minimal else ():
        if not rivals:
            looser = [*box[:side], question.tops[side], *box[side + 1 :]]
            question.confirm(looser)
            return Verdict(box, "redundant", looser)
    if kind.maximal and (better := wider(question, box)) is not None:
        return Verdict(box, "subsumed", better)
    return Verdict(box)


def judge_columns(question: Lattice, kind: Kind, columns: Sequence[int]) -> Verdict:
    """Whether the row's categories in these columns, with some bounds on their numbers, are a reason of this kind."""
    tightest = question.box(columns)
    numbers = [side for side, (column, sign, _) in enumerate(question.sides) if sign and column in columns]
    if not (kind.minimal or kind.maximal) or not question.suffices(tightest):
        return judge(question, kind, tightest)
    question.confirm(tightest)
    if not numbers and question.columns(tightest) == sorted(columns):
        return judge(question, kind, tightest)
    usual = BestBox(tightest)
    find(question, kind, usual, None)
    if question.columns(usual.box) == sorted(columns):
        return Verdict(usual.box)
    start = [question.tops[side] if side in numbers else level for side, level in enumerate(tightest)]
    verdicts = []
    for box in primes(question, start, tightest):
        verdict = judge(question, kind, box)
        if kind.minimal and verdict.flaw != "redundant" and question.columns(box) != sorted(columns):
            verdict = Verdict(tightest, "redundant", box)
        if verdict.flaw is None:
            return verdict
        verdicts.append(verdict)
    return min(verdicts, key=lambda verdict: verdict.flaw != "redundant")


def improved(question: Lattice, kind: Kind, box: Box) -> tuple[BestBox, str | None]:
    """A sufficient box as a reason of this kind, and what stopped that, if anything did."""
    progress = BestBox(box)

    def search() -> None:
        progress.accept(question, shrink(question, box, ()), minimal=True)
        if kind.maximal:
            prefer(question, progress, progress.box)

    try:
        settled(search)
    except Undecided as cause:
        return progress, str(cause)
    return progress, None


def _sides(question: Lattice, order: Sequence[int]) -> list[int]:
    return [side for column in dict.fromkeys(order) for side, own in enumerate(question.sides) if own.column == column]
