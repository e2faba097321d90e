"""Reasons that no other reason strictly subsumes (CPI-Xp, and its minimal and preferred forms).

The *closure* of a candidate is every value of the row that all the rows it covers share. One
candidate covers all that another does exactly when it lies inside that one's closure.
"""

from collections.abc import Collection, Sequence

from suffice.oracles.question import Question
from suffice.reasoning.minimal import Progress, shrink
from suffice.solvers.sat import Sat


def matches(question: Question, features: Collection[int]) -> dict[int, int]:
    """For each feature, the solver's literal for keeping the row's value."""
    return {feature: question.solver.inside(feature, question.kept[feature]) for feature in sorted(features)}


def closure(question: Question, features: Collection[int]) -> set[int]:
    """The closure, less features that no constraint ties: nothing can imply those but their own domain."""
    tied = question.theory.tied
    if not tied:
        return set(features)
    literals = matches(question, tied)
    given = [literal for feature, literal in literals.items() if feature in features]
    others = [literal for feature, literal in literals.items() if feature not in features]
    follow = consequences(question.solver.sat, given, others, question.deadline)
    return {*features, *(feature for feature, literal in literals.items() if literal in follow)}


def consequences(sat: Sat, given: list[int], literals: list[int], deadline: float) -> set[int]:
    """Those of the literals that hold wherever the given ones do."""
    while literals and sat.solve([*given, -sat.all_of(literals)], deadline):
        literals = [literal for literal in literals if sat.value(literal)]
    return set(literals)


def broader(question: Question, closed: Collection[int]) -> set[int] | None:
    """A sufficient set that covers strictly more than a sufficient closure does, if there is one.

    The solver proposes a feasible row that leaves the closure yet meets every known contrast. What
    that row keeps is either sufficient, or yields a new contrast.
    """
    sat = question.solver.sat
    literals = matches(question, closed)
    active, seen = sat.variable(), 0
    sat.add([-active, *(-literal for literal in literals.values())])
    while True:
        contrasts = question.contrasts()
        for contrast in contrasts[seen:]:
            sat.add([-active, *(literals[feature] for feature in sorted(contrast) if feature in literals)])
        seen = len(contrasts)
        if not sat.solve([active], question.deadline):
            sat.add([-active])
            return None
        # The more that the row keeps, the likelier it suffices, and the more its failure rules out.
        kept = {feature for feature, literal in literals.items() if sat.value(literal)}
        for feature, literal in literals.items():
            if feature not in kept and sat.solve(
                [active, literal, *map(literals.__getitem__, sorted(kept))], question.deadline
            ):
                kept = {other for other, own in literals.items() if sat.value(own)}
        if question.suffices(kept):
            sat.add([-active])
            return kept


def is_maximal(question: Question, features: set[int]) -> bool:
    """Whether no sufficient set covers strictly more than this minimal one."""
    closed = closure(question, features)
    return closed == features or broader(question, closed) is None


def prefer(question: Question, progress: Progress, order: Sequence[int], reword: bool) -> None:
    """Turns a sufficient set into a minimal one of maximal coverage.

    With `reword`, it is then the plainest of the sets with that coverage; otherwise `order` decides.
    """
    while True:
        if not progress.minimal:
            shrink(question, progress, order)
        closed = closure(question, progress.features)
        # Whatever covers more lies inside the closure, and no part of a minimal set suffices.
        better = None if closed == progress.features else broader(question, closed)
        if better is None:
            break
        progress.features, progress.minimal = better, False
    progress.maximal = True
    if reword and closed != progress.features:
        progress.features = _plainest(question, progress.features, closed)


def _plainest(question: Question, features: set[int], closed: set[int]) -> set[int]:
    """Of two minimal sets with this closure, the one with fewer unread features, then the shorter.

    The closure's coverage is maximal, so a part of it suffices exactly when it implies the rest, and
    the constraints alone can tell that.
    """
    reads, sat = question.oracle.reading.reads, question.solver.sat
    literals = matches(question, closed & question.theory.tied)
    leaves = -sat.all_of(literals.values())
    strength = {feature: len(closure(question, [feature])) for feature in literals}
    rival = set(closed)
    for feature in sorted(literals, key=lambda f: (f in reads, strength[f], f in features)):
        others = [literal for other, literal in literals.items() if other in rival and other != feature]
        if not sat.solve([*others, leaves], question.deadline):
            rival.remove(feature)
    return min(features, rival, key=lambda candidate: (len(candidate - reads), len(candidate)))
