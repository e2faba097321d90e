"""`audit`: judges somebody else's explanation, and mends it."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from suffice.arguments import whole_number
from suffice.auditing import repair
from suffice.auditing.counterexamples import counterexamples
from suffice.auditing.explanation import Explanation
from suffice.auditing.regions import boxes, within
from suffice.auditing.ties import untied
from suffice.constraints.formula import Formula
from suffice.errors import Undecided
from suffice.explainer.answers import ModelProver, bounds_of, finish, stated
from suffice.explainer.posing import pose
from suffice.oracles.question import Question
from suffice.problem import Instance, Problem
from suffice.reasoning import widening
from suffice.reasoning.kinds import KINDS
from suffice.reasoning.minimal import Progress
from suffice.results.audit import Audit
from suffice.results.claims import claim
from suffice.results.examples import Example
from suffice.results.reason import Reason
from suffice.space.conditions import Condition

MOST_COUNTEREXAMPLES = 10_000
_AXPC = KINDS["axpc"]


def audit(
    problem: Problem,
    row: Any,
    given: Any,
    k: int | None,
    count: int,
    smallest: bool,
    widen: bool,
    time_limit: float | None,
) -> Audit:
    count = whole_number("counterexamples", count, 0, MOST_COUNTEREXAMPLES)
    instance, question, explanation, wanted, stopped = pose(problem, row, given, k, True, time_limit)
    conditions, examples = list(explanation.conditions), list[Example]()
    sufficient = minimal = repaired = optimal = None
    bounds: tuple[Condition, ...] = ()
    try:  # what is established in time is kept
        if stopped is not None:
            raise Undecided(stopped)
        refutation = repair.refutation(question, conditions)
        sufficient = refutation is None
        if refutation is None:
            bounds = _bounds(instance, conditions)
            minimal = repair.needless(question, conditions) is None
        else:
            try:
                for found, number in islice(
                    counterexamples(question, instance.row, explanation, instance.problem.reference), count
                ):
                    examples.append(instance.example(*found, number))
            except Undecided as cause:
                examples, stopped = examples or [instance.example(refutation)], str(cause)
        mend = repair.refine if sufficient else repair.repair
        mended = mend(question, repair.home(question, conditions), explanation.features, smallest)
        if explanation.text is None:
            repaired = finish(instance, question, _AXPC, mended.progress, mended.stopped, wide=widen)
        else:
            repaired = _as_written(instance, question, explanation, mended.progress, mended.stopped, widen)
        optimal, stopped = mended.optimal or None, stopped or repaired.stopped
    except Undecided as cause:
        stopped = str(cause)
    scope = instance.scope(question.theory)
    claims = [
        claim("sufficient", sufficient, scope, stopped),
        *[claim("minimal", minimal, scope, stopped)] * (sufficient is not False),
    ]
    claims += [
        claim("smallest" if smallest else "closest", optimal, scope),
        claim("repaired", not stopped or None, scope, stopped),
    ]
    return Audit(
        tuple(claims), instance.prediction, instance.names(explanation.features), tuple(examples), repaired,
        explanation.text, explanation.source, explanation.precision, bounds, _wanted=wanted,
    )  # fmt: skip


def _bounds(instance: Instance, conditions: Sequence[Formula]) -> tuple[Condition, ...]:
    """The data's bounds on which a proof of some conditions rests. Unless they are one box, that may be any."""
    oracle = instance.oracle
    if not oracle.theory.bounded:
        return ()
    region = boxes(oracle.unbounded, untied(conditions))
    if len(region) == 1 and len(untied(conditions)) == len(conditions):
        return bounds_of(instance, region[0])
    return instance.conditions(oracle, {at: oracle.theory.domains[at] for at in oracle.limits(instance.rivals)})


def _as_written(
    instance: Instance,
    question: Question,
    explanation: Explanation,
    progress: Progress,
    stopped: str | None,
    widen: bool,
) -> Reason:
    """A mended rule. The conditions that survive stay as they are, and only the others are widened."""
    box, written = question.box(progress.features), repair.home(question, untied(explanation.conditions))
    fixed = [span if span == own else None for span, own in zip(box, written, strict=True)]
    loose = [span if own is None else None for span, own in zip(box, fixed, strict=True)]
    if widen and stopped is None:
        try:
            widening.widen(within(question, fixed), loose)
        except Undecided as cause:
            stopped = str(cause)
    box = [span if own is None else own for span, own in zip(loose, fixed, strict=True)]
    return stated(ModelProver(instance, box, (), loose=True), _AXPC, progress, stopped)
