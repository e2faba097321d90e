"""A verdict on someone else's explanation, relative to the sample."""

from collections.abc import Hashable
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import Any

import numpy as np

from suffice.auditing.attributions import AuditedRow
from suffice.auditing.explanation import Explanation, Ranking
from suffice.auditing.forms import read_explanation
from suffice.auditing.rules import TooCoarse
from suffice.constraints import syntax
from suffice.constraints.theory import Theory
from suffice.models.bitsets import pack
from suffice.results.audit import Audit
from suffice.results.check import Check, judged
from suffice.samples.columns import Categories, Series
from suffice.samples.examples import nearest
from suffice.samples.feasibility import Feasibility, space_of
from suffice.samples.lattice import Lattice
from suffice.space.features import Floats


def of_check(check: Check) -> Audit:
    examples = tuple(filter(None, [check._example()]))
    return Audit(
        check.claims, check.prediction, check.features, examples, check.reason or check.better, support=check.support
    )


def read(question: Lattice, explanation: Any, finer: syntax.Line | None = None) -> Explanation | Ranking:
    """An explanation in any form that a model's audit takes. Its features are positions among the sample's columns."""
    sample, (columns, point, _) = question.sample, question.subject
    # A line for each column gives the space all of them, in order, with the types and values of the sample.
    lines = [syntax.Line(_naming(column), "", "") for column in columns]
    space = space_of(columns, _with_row(question), [*lines, finer] if finer else lines)[0]
    row = space.read([column.decode(code) for column, code in zip(columns, point.tolist(), strict=True)])
    labels = list(dict.fromkeys([*sample.classes, question.label]))
    subject = AuditedRow(space, row, labels.index(question.label), len(labels), refined=finer is not None)
    try:
        return read_explanation(explanation, subject, Theory(space, []), labels)
    except TooCoarse as need:
        return read(question, explanation, need.line)


def _with_row(question: Lattice) -> Floats:
    """The sample and the row, whose categories a rule may name too."""
    return np.column_stack([question.sample.codes, question.subject.point])


def _naming(column: Series) -> syntax.Statement:
    return syntax.Member(column.name, tuple(column.values[:1]) if isinstance(column, Categories) else (), False)


def of_rule(question: Lattice, rule: str) -> Audit:
    """Each part joined by 'and' is a condition, and the parts about one column are one together."""
    sample, codes, line = question.sample, _with_row(question), syntax.parse(rule, "the rule")
    met: dict[Hashable, int] = {}
    for number, part in enumerate(syntax.conjuncts(line.statement)):
        if named := syntax.names(part):
            key = named[0] if len(named) == 1 else number
            meeting = Feasibility(question.subject.columns, codes, [replace(line, statement=part)])
            met[key] = met.get(key, -1) & pack(meeting.hold(sample.columns, sample.codes))
    friends = sample.of_class(question.label)

    def rivals(without: Hashable = None) -> int:
        return reduce(and_, (rows for key, rows in met.items() if key != without), sample.feasible & ~friends)

    flaw = "insufficient" if rivals() else None if all(map(rivals, met)) else "redundant"
    examples = (nearest(question, rivals()),) if rivals() else ()
    support, features = reduce(and_, met.values(), friends).bit_count(), tuple(syntax.names(line.statement))
    claims = judged(True, False, flaw, None, sample.scope())
    return Audit(claims, question.label, features, examples, None, rule, "rule", support=support)
