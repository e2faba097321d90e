"""A verdict on someone else's explanation, relative to the sample."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_
from typing import Any

import numpy as np

from suffice.api.results import json_row
from suffice.auditing.attributions import Subject
from suffice.auditing.claims import Claim, Ranking
from suffice.auditing.explanations import read_explanation
from suffice.auditing.rules import TooCoarse
from suffice.constraints import syntax
from suffice.constraints.theory import Theory
from suffice.samples.bitsets import pack
from suffice.samples.columns import Categories, Series
from suffice.samples.examples import Example, nearest
from suffice.samples.feasibility import Feasibility, space_of
from suffice.samples.lattice import Question
from suffice.samples.results import SampleCheck, SampleReason
from suffice.space.conditions import quote_name
from suffice.space.features import Floats
from suffice.tables.values import to_json

_VERDICTS = {"insufficient": "invalid", "redundant": "redundant", None: "minimal"}
_WORDS = {
    "invalid": "Invalid: in the sample, {} does not force {}: {}.",
    "redundant": "Redundant: in the sample, {} forces {}, but not all of it is needed.",
    "minimal": "Minimal: in the sample, {} forces {}, and no condition can be dropped.",
    "undecided": "Undecided: nothing is established about {}, because time ran out.",
}


@dataclass(frozen=True, repr=False)
class SampleAudit:
    """Whether an explanation forces the row's class in the sample, and a reason close to it."""

    prediction: Hashable
    features: tuple[str, ...]
    space: str
    #: 'invalid', 'redundant' or 'minimal', or 'undecided' when time ran out.
    verdict: str
    #: How many rows of the sample meet the conditions that were judged, and get the row's class.
    support: int | None
    _example: Example | None
    #: A minimal reason: for an invalid explanation, one that adds only what it needs. None when undecided.
    repaired: SampleReason | None = None
    #: The conditions that were judged, if they were given as a rule.
    rule: str | None = None

    @property
    def complete(self) -> bool:
        return self.repaired is not None and self.repaired.complete

    @property
    def counterexample(self) -> dict[str, Any] | None:
        return None if self._example is None else dict(self._example.values)

    @property
    def counterexample_row(self) -> int | None:
        return None if self._example is None else self._example.number

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        plain = "complete", "verdict", "rule", "support", "counterexample_row", "space"
        return {
            "prediction": to_json(self.prediction),
            "features": list(self.features),
            **{name: getattr(self, name) for name in plain},
            "counterexample": json_row(self.counterexample),
            "repaired": None if self.repaired is None else self.repaired.to_dict(),
        }

    def __repr__(self) -> str:
        subject = self.rule or f"{{{', '.join(map(quote_name, self.features))}}}"
        verdict = _WORDS[self.verdict].format(subject, self.prediction, self._example)
        title = "Repaired" if self.verdict == "invalid" else "A minimal reason"
        return f"{verdict}\nSpace: {self.space}." if self.repaired is None else f"{verdict}\n{title}:\n{self.repaired}"


def of_check(check: SampleCheck) -> SampleAudit:
    verdict, repaired = _VERDICTS[check.flaw] if check.complete else "undecided", check.reason or check.better
    return SampleAudit(check.prediction, check.features, check.space, verdict, check.support, check._example, repaired)


def read(question: Question, explanation: Any, finer: syntax.Line | None = None) -> Claim | Ranking:
    """An explanation in any form that a model's audit takes. Its features are positions among the sample's columns."""
    sample, (columns, point, _) = question.sample, question.subject
    # A line for each column gives the space all of them, in order, with the types and values of the sample.
    lines = [syntax.Line(_naming(column), "", "") for column in columns]
    space = space_of(columns, _with_row(question), [*lines, finer] if finer else lines)[0]
    row = space.read([column.decode(code) for column, code in zip(columns, point.tolist(), strict=True)])
    labels = list(dict.fromkeys([*sample.classes, question.label]))
    subject = Subject(space, row, labels.index(question.label), len(labels), refined=finer is not None)
    try:
        return read_explanation(explanation, subject, Theory(space, []), labels)
    except TooCoarse as need:
        return read(question, explanation, need.line)


def _with_row(question: Question) -> Floats:
    """The sample and the row, whose categories a rule may name too."""
    return np.column_stack([question.sample.codes, question.subject.point])


def _naming(column: Series) -> syntax.Statement:
    return syntax.Member(column.name, tuple(column.values[:1]) if isinstance(column, Categories) else (), False)


def of_rule(question: Question, rule: str) -> SampleAudit:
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

    verdict = "invalid" if rivals() else "minimal" if all(map(rivals, met)) else "redundant"
    example = nearest(question, rivals()) if rivals() else None
    support, features = reduce(and_, met.values(), friends).bit_count(), tuple(syntax.names(line.statement))
    return SampleAudit(question.label, features, sample.summary, verdict, support, example, rule=rule)
