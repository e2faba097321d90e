"""Reads an explanation against a row, for the verbs that judge or measure it."""

import weakref
from dataclasses import replace
from typing import Any, NamedTuple

from suffice.arguments import whole_number
from suffice.auditing.attributions import AuditedRow
from suffice.auditing.explanation import Explanation, Ranking, holding
from suffice.auditing.forms import read_explanation
from suffice.auditing.regions import boxes
from suffice.auditing.rules import TooCoarse
from suffice.constraints.formula import Formula, Gate
from suffice.constraints.vectors import scope
from suffice.errors import SufficeError
from suffice.oracles.question import Question
from suffice.problem import Instance, Problem
from suffice.reasoning import kinds
from suffice.reasoning.kinds import KINDS
from suffice.reasoning.minimal import everything

#: For a problem, the latest rule that needed finer cells, and the problem with those. A table's rows often share one.
_finer: weakref.WeakKeyDictionary[Problem, Problem] = weakref.WeakKeyDictionary()


class Posed(NamedTuple):
    instance: Instance
    question: Question
    explanation: Explanation
    wanted: int | None = None  # how many attributions
    stopped: str | None = None  # what kept that number from being known


def pose(problem: Problem, row: Any, given: Any, k: int | None, constrained: bool, time_limit: float | None) -> Posed:
    """The row and an explanation's conditions, in a space whose cells can tell where those hold."""
    instance = problem.instance(row, constrained, time_limit)
    question = instance.question()
    theory, labels = question.theory, problem.labels
    subject = AuditedRow(
        theory.space, instance.row, instance.label, len(labels), problem.model.transformed, bool(problem.marks)
    )
    try:
        read = read_explanation(given, subject, theory, labels)
    except TooCoarse as need:
        finer = _finer.get(problem)
        if finer is None or finer.marks[0].statement != need.line.statement:
            finer = _finer[problem] = replace(problem, marks=[need.line])
        return pose(finer, row, given, k, constrained, time_limit)
    if not isinstance(read, Ranking):
        if k is not None:
            raise SufficeError("k cuts attributions. A rule or a list of features is taken whole.")
        kept = [own for own in read.conditions if read.text is None or not _is_bound(question, own)]
        return Posed(instance, question, replace(read, conditions=kept))
    stopped = None
    if k is None:
        why = replace(instance, constrained=True).question(question.deadline)
        progress = everything(why)
        stopped = kinds.find(why, KINDS["pcpi"], progress, problem.by_importance, reword=True)
        k = len(progress.features)
    wanted = whole_number("k", k, 0)
    return Posed(
        instance, question, holding(theory.space, question.point, read.features[:wanted], read.source), wanted, stopped
    )


def _is_bound(question: Question, formula: Formula) -> bool:
    """Whether a condition only repeats the data's bounds on a number, as a reason's own rule may."""
    position, *others = scope(formula)
    return (
        not others
        and position in question.oracle.limits(question.rivals)
        and not boxes(question.theory, [Gate("not", (formula,))])
    )
