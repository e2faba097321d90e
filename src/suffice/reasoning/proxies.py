"""Sufficient sets that neither name some protected features nor give anything away about them."""

import math
from collections.abc import Callable
from typing import TypeAlias

from suffice.oracles.question import Question
from suffice.reasoning.beyond import outward
from suffice.reasoning.coverage import closure, matches
from suffice.reasoning.duality import Seeds, families, mask_of, probe_of
from suffice.reasoning.minimal import everything
from suffice.space import Choice, Interval, Point, Span
from suffice.space.features import bits

#: The protected features that the row's values of a set of others betray. It can only grow with the set.
Leak: TypeAlias = Callable[[set[int]], set[int]]


def flip_by(first: Question, protected: set[int]) -> tuple[Question, Point | None]:
    """A row of another class that differs only in some features, or None if there is none, and the last question."""
    others = everything(first).features - protected
    for question in outward(first, first.rivals, first.box(others)):
        if (point := question.counterexample(question.box(others))) is not None:
            break
    return question, point


def implying(question: Question, protected: set[int]) -> Leak:
    """A set betrays a feature whose value it implies. What all rows share, no set gives away."""
    guarded = (protected & question.theory.tied) - closure(question, ())
    return lambda held: closure(question, held) & guarded if guarded else set()


def narrowing(question: Question, protected: set[int]) -> Leak:
    """A set betrays a feature if it rules out one of its feasible values, as an age band does of age."""
    implied = implying(question, protected)
    if not protected & question.theory.tied:
        return implied
    row, deadline = question.solver, question.deadline
    possible = {
        position: [
            literal
            for literal in (row.inside(position, span) for span in _values(question, position))
            if row.sat.solve([literal], deadline)
        ]
        for position in sorted(protected & question.theory.tied)
    }

    def narrowed(held: set[int]) -> set[int]:
        given, found = list(matches(question, held).values()), implied(held)
        return found | {
            position
            for position, literals in possible.items()
            if position not in found and not all(row.sat.solve([*given, own], deadline) for own in literals)
        }

    return narrowed


def _values(question: Question, position: int) -> list[Span]:
    """Each cell of a feature that holds real values, and the two ends of one whose cells are not enough."""
    feature, cells = question.features[position], question.theory.cells[position]
    if isinstance(feature, Choice):
        return [feature.span(cell) for cell in bits(cells & feature.ordinary)]
    spans = [feature.span(cell) for cell in bits(cells) if cell < feature.size - 1]
    if not feature.exact or not spans:
        return spans
    low, high = question.theory.extremes(position, question.deadline)
    return [*spans, Interval(-math.inf, low), Interval(high, math.inf)]


def without_proxy(question: Question, protected: set[int], leak: Leak, proxies: dict[int, set[int]]) -> set[int] | None:
    """A sufficient set that leaks nothing, given that the other features together suffice.

    `proxies` receives minimal sets of features, as masks, with the protected ones that each betrays.
    If the answer is None, every reason that avoids the protected features holds one of those.
    """
    others = everything(question).features - protected
    tied = question.theory.tied
    if not leak(others & tied):
        return others
    # Features that no constraint ties imply nothing, so they are always held.
    probe, loose = probe_of(question), mask_of(others - tied)
    reasons, contrasts = families(lambda held: probe(held | loose), sorted(others & tied), question)
    seeds = Seeds(reasons, reasons.units)

    def betrayed(mask: int) -> set[int]:
        return leak(set(bits(mask)))

    while (seed := seeds.find(len(others) + 1)) is not None:
        chosen, barred = seed
        if betrayed(chosen):
            for feature in bits(chosen):
                if betrayed(chosen ^ 1 << feature):
                    chosen ^= 1 << feature
            proxies[chosen] = betrayed(chosen)
            seeds.solver.forbid(chosen)
            continue
        holds, part = reasons.test(chosen)
        if holds:
            return set(bits(chosen | loose))
        contrasts.add(contrasts.minimise(part, barred))
    return None
