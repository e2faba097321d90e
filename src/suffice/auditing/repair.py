"""From an explanation to a proved minimal reason that stays close to it.

Here a question's `kept` spans are the explanation's own conditions where it has any, so the usual
algorithms keep or drop those conditions as they were written.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from suffice.auditing.regions import boxes, contains, meet, within
from suffice.auditing.ties import Tie, under_ties, untied
from suffice.constraints.formula import Formula
from suffice.constraints.vectors import scope
from suffice.counting.clauses import at_least
from suffice.errors import Undecided
from suffice.oracles.contract import by_importance
from suffice.oracles.question import Question
from suffice.reasoning import smallest as cheapest
from suffice.reasoning.kinds import KINDS
from suffice.reasoning.minimal import Progress, everything, shrink
from suffice.solvers.sat import Sat
from suffice.space import Box, Point

_QUERIES = 300  # spent on looking for a repair that keeps more. A count, so that the answer is repeatable.


@dataclass
class Mended:
    progress: Progress
    optimal: bool = False  # whether it is proved to keep the most, or to be smallest if that was asked
    stopped: str | None = None


def refutation(question: Question, conditions: Sequence[Formula]) -> Point | None:
    """A counterexample to some conditions, or None when they force the class."""
    inner = under_ties(question, conditions)
    found = (inner.counterexample(box) for box in boxes(question.theory, untied(conditions)))
    return next((point for point in found if point is not None), None)


def needless(question: Question, conditions: Sequence[Formula]) -> int | None:
    """The index of the last condition that the others can do without."""
    for index in reversed(range(len(conditions))):
        if refutation(question, [*conditions[:index], *conditions[index + 1 :]]) is None:
            return index
    return None


def home(question: Question, conditions: Sequence[Formula]) -> Box:
    """The alternative of some conditions that the row meets. A tie gives way to the row's values."""
    region = boxes(question.theory, untied(conditions))
    box = next(box for box in region if contains(question.features, box, question.point))
    for position in (position for tie in conditions if isinstance(tie, Tie) for position in scope(tie)):
        feature, kept = question.features[position], question.kept[position]
        box[position] = kept if box[position] is None else meet(feature, box[position], kept)
    return box


def refine(question: Question, box: Box, ranked: Sequence[int], smallest: bool) -> Mended:
    """Drops the surplus of a sufficient box, the least important conditions first."""
    order = [position for position in reversed(ranked) if box[position] is not None]
    for position in order:
        question.kept[position] = box[position]
    mended = Mended(Progress(set(order)))
    if smallest:
        mended.stopped = cheapest.smallest(question, KINDS["axpc"], mended.progress, order, within=order).stopped
        mended.optimal = mended.stopped is None
        return mended
    try:
        shrink(question, mended.progress, order)
    except Undecided as cause:
        mended.stopped = str(cause)
    return mended


def repair(question: Question, box: Box, ranked: Sequence[int], smallest: bool) -> Mended:
    """Adds the row's values to an insufficient box until it suffices, then drops what it no longer needs."""
    mended = Mended(everything(question))
    relevant = frozenset(mended.progress.features)
    original = [position for position in ranked if box[position] is not None and position in relevant]
    others = [f for f in by_importance(question.oracle.reading) if f in relevant and f not in original]
    order, own = [*others, *reversed(original)], question.kept.copy()
    try:
        # A condition too wide for any addition to make up for shrinks to the row's value.
        for position in original:
            trial = question.box(relevant)
            trial[position] = box[position]
            if box[position] == question.kept[position] or question.counterexample(trial) is None:
                question.kept[position] = box[position]
        if smallest:
            additions = Progress(set(others))
            inner = within(question, question.box(original))
            mended.stopped = cheapest.smallest(inner, KINDS["axpc"], additions, others, within=others).stopped
            mended.progress.features = {*additions.features, *original}
        shrink(question, mended.progress, order)
        if smallest:
            mended.optimal = mended.stopped is None
            return mended
        exhausted = _keep_most(question, mended.progress, original, order)
        wide = [position for position in original if box[position] != own[position]]
        if dropped := [position for position in wide if position not in mended.progress.features]:
            # A condition that is useless as written may still serve once it is narrowed.
            for position in dropped:
                question.kept[position] = own[position]
            question.forget()
            _keep_most(question, mended.progress, original, order)
        mended.optimal = exhausted and (not wide or mended.progress.features.issuperset(original))
    except Undecided as cause:
        mended.stopped = str(cause)
    return mended


def _keep_most(question: Question, progress: Progress, original: Sequence[int], order: Sequence[int]) -> bool:
    """Looks for a minimal reason that shares more with the original. Returns whether there is proved to be none.

    The solver proposes a set that shares more, meets every known contrast and holds no known reason.
    """
    shared = len(progress.features.intersection(original))
    if shared == len(original):
        return True
    sat = Sat()
    holds = {position: sat.variable() for position in order}
    shares = at_least(sat, [holds[position] for position in original], len(original) + 1)
    reason, seen, queries = progress.features, 0, 0
    while True:
        sat.add([-holds[position] for position in sorted(reason)])
        while True:
            contrasts = question.contrasts()
            for contrast in contrasts[seen:]:
                sat.add([holds[position] for position in sorted(contrast) if position in holds])
            seen = len(contrasts)
            sat.prefer(holds.values())
            if not sat.solve([shares[shared + 1]], question.deadline):
                return True
            if (queries := queries + 1) > _QUERIES:
                return False
            trial = Progress({position for position in order if sat.value(holds[position])})
            if question.suffices(trial.features):
                break
        queries += len(trial.features)
        shrink(question, trial, order)
        reason = trial.features
        if len(reason.intersection(original)) > shared:
            progress.features, shared = reason, len(reason.intersection(original))
