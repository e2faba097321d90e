"""`audit`: judges somebody else's explanation, and mends it."""

from itertools import islice
from typing import Any

from suffice.api.answers import finish
from suffice.api.arguments import whole_number
from suffice.api.notices import Notices
from suffice.api.results import Decision, Reason
from suffice.api.verdicts import Audit, Findings, MendedRule
from suffice.auditing import repair
from suffice.auditing.claims import Claim
from suffice.auditing.counterexamples import Example, counterexamples
from suffice.auditing.regions import boxes, within
from suffice.auditing.ties import untied
from suffice.clock import TIME_LIMIT
from suffice.counting.spaces import Sample
from suffice.errors import Undecided
from suffice.reasoning import widening
from suffice.reasoning.kinds import KINDS
from suffice.reasoning.minimal import Progress
from suffice.reasoning.question import Question
from suffice.space import Box, Row

MOST_COUNTEREXAMPLES = 10_000

_AXPC = KINDS["axpc"]


class Audits(Notices):
    def audit(
        self,
        row: Any,
        explanation: Any,
        *,
        k: int | None = None,
        counterexamples: int = 1,
        smallest: bool = False,
        widen: bool = True,
        time_limit: float | None = TIME_LIMIT,
    ) -> Audit:
        """Whether an explanation forces the row's class under the constraints, and a proved reason close to it.

        Args:
            explanation: An object of shap, lime or anchor-exp; attributions, as an array or by name;
                a list of feature names; a rule in the constraint language; or a `Reason`.
            k: How many of the greatest attributions to audit. By default, as many as `why(row)` has features.
            counterexamples: How many to give, at most. Rows of the data come first.
            smallest: Whether to refine to the fewest conditions, and to repair with the fewest additions.
            widen: Whether to widen the conditions that come from the row's values.
        """
        count = whole_number("counterexamples", counterexamples, 0, MOST_COUNTEREXAMPLES)
        decision, question, claim, sample, wanted, stopped = self._pose(row, explanation, k, _AXPC, time_limit)
        findings = Findings(stopped=stopped)
        try:
            if stopped is None:
                _judge(decision, question, claim, sample, findings, count, bool(smallest), widen)
        except Undecided as cause:
            findings.stopped = str(cause)
        return Audit(decision, claim, findings, bool(smallest), wanted)


def _judge(
    decision: Decision,
    question: Question,
    claim: Claim,
    sample: Sample | None,
    findings: Findings,
    count: int,
    smallest: bool,
    widen: bool,
) -> None:
    """Fills in the findings one by one, so that those made in time are kept."""
    conditions = list(claim.conditions)
    refutation = repair.refutation(question, conditions)
    findings.sufficient = refutation is None
    if refutation is not None:
        try:
            for found in islice(counterexamples(question, decision.row, claim, sample), count):
                findings.examples.append(found)
        except Undecided as cause:
            findings.examples = findings.examples or [Example(Row(refutation, decision.row.values))]
            findings.stopped = str(cause)
        mended = repair.repair(question, repair.home(question, conditions), claim.features, smallest)
    else:
        region = boxes(question.theory, untied(conditions))
        findings.bounds = decision.bounds(_as_given(question, region[0]) if len(region) == 1 else question.box(()))
        findings.minimal = repair.needless(question, conditions) is None
        mended = repair.refine(question, repair.home(question, conditions), claim.features, smallest)
    findings.mended, progress, stopped = mended, mended.progress, mended.stopped
    if claim.text is None:
        findings.repaired = finish(decision, question, _AXPC, progress, stopped, wide=widen)
    else:
        findings.repaired = _as_written(decision, question, claim, progress, stopped, widen)
    findings.stopped = findings.stopped or findings.repaired._stopped


def _as_given(question: Question, box: Box) -> Box:
    """A rule's box, open again where it was cut to the data's bounds: the rule itself may go further."""
    wide = box.copy()
    for position in question.oracle.limits(question.rivals):
        span, own, whole = box[position], question.theory.domains[position], question.oracle.unbounded.domains[position]
        if span is not None and span.low < span.high:
            low, high = (
                whole.low if span.low <= own.low else span.low,
                whole.high if span.high >= own.high else span.high,
            )
            wide[position] = span._replace(low=low, high=high)
    return wide


def _as_written(
    decision: Decision, question: Question, claim: Claim, progress: Progress, stopped: str | None, widen: bool
) -> Reason:
    """A mended rule. The conditions that survive stay as they are, and only the others are widened."""
    box, written = question.box(progress.features), repair.home(question, untied(claim.conditions))
    fixed = [span if span == own else None for span, own in zip(box, written, strict=True)]
    loose = [span if own is None else None for span, own in zip(box, fixed, strict=True)]
    if widen and stopped is None:
        try:
            widening.widen(within(question, fixed), loose)
        except Undecided as cause:
            stopped = str(cause)
    box = [span if own is None else own for span, own in zip(loose, fixed, strict=True)]
    return MendedRule(decision, _AXPC, progress, box, (), stopped)
