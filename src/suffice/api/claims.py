"""Reads an explanation against a row, for the verbs that judge or measure it."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from suffice.api.arguments import whole_number
from suffice.api.core import Core
from suffice.api.results import Decision
from suffice.auditing.attributions import Subject
from suffice.auditing.claims import Claim, Ranking, holding
from suffice.auditing.explanations import read_explanation
from suffice.auditing.regions import boxes
from suffice.auditing.rules import TooCoarse
from suffice.auditing.ties import untied
from suffice.constraints.formula import Gate
from suffice.constraints.syntax import Line, Statement
from suffice.constraints.theory import Theory
from suffice.counting.formulas import scope
from suffice.counting.spaces import Sample
from suffice.errors import SufficeError
from suffice.reasoning import kinds
from suffice.reasoning.kinds import KINDS, Kind
from suffice.reasoning.minimal import everything
from suffice.reasoning.question import Question


class Posed(NamedTuple):
    decision: Decision
    question: Question
    claim: Claim
    sample: Sample | None
    wanted: int | None  # how many attributions
    stopped: str | None  # what kept that number from being known


class Claims(Core):
    _last_reader: tuple[Statement | None, "Claims | None"] = None, None  # a table's rows often share one rule

    def _pose(
        self, row: Any, explanation: Any, k: int | None, kind: Kind, time_limit: float | None, refined: bool = False
    ) -> Posed:
        """The row's decision and an explanation's conditions, in a space whose cells can tell where those hold."""
        decision = self._decide(row, kind, time_limit)
        question, theory = decision.question(), decision.oracle.theory
        subject = Subject(theory.space, decision.row, decision.label, len(self._labels), self._model.derived, refined)
        read: Claim | Ranking | Line
        try:
            read = read_explanation(explanation, subject, theory, self._labels)
        except TooCoarse as need:
            read = need.line
        if isinstance(read, Line):
            return self._reader(read)._pose(row, explanation, k, kind, time_limit, refined=True)
        if not isinstance(read, Ranking):
            if k is not None:
                raise SufficeError("k cuts attributions. A rule or a list of features is taken whole.")
            # A reason's own bounds say nothing that the space does not.
            bounded = decision.oracle.limits(decision.rivals)
            idle = [
                formula
                for formula in untied(read.conditions)
                if len(scope(formula)) == 1
                and scope(formula)[0] in bounded
                and not boxes(theory, [Gate("not", (formula,))])
            ]
            read = replace(read, conditions=[own for own in read.conditions if read.text is None or own not in idle])
            return Posed(decision, question, read, self._sample, None, None)
        stopped = None
        if k is None:
            why = replace(decision, oracle=self._feasible.around(decision.row.point)).question()
            why.deadline, progress = question.deadline, everything(why)
            stopped = kinds.find(why, KINDS["pcpi"], progress, self._by_importance, reword=True)
            k = len(progress.features)
        wanted = whole_number("k", k, 0)
        claim = holding(theory.space, decision.row.point, read.features[:wanted], read.source)
        return Posed(decision, question, claim, self._sample, wanted, stopped)

    def _reader(self, line: Line) -> "Claims":
        """This explainer, with the further cells that a line calls for."""
        known, reader = self._last_reader
        if reader is None or known != line.statement:
            reader = _Reader(self, line)
            self._last_reader = line.statement, reader
        return reader

    @cached_property
    def _sample(self) -> Sample | None:
        data, names = self._data, self._space.names
        if data is None or not data.typical:
            return None
        points, accepted = self._space.read_all(data, strict=False)
        columns = [data.columns[name] for name in (names if data.columns.keys() >= set(names) else data.columns)]
        return Sample(points[accepted], np.flatnonzero(accepted), self._theory.hold(points[accepted]), columns)


class _Reader(Claims):
    """An explainer whose space has the cells that one more line calls for, though the line is no constraint."""

    def __init__(self, base: Claims, line: Line) -> None:
        self._base, self._line = base, line
        self._prepare(base._model, [*base._lines, line], base._data, base._threshold, base._missing, base._labels)
        self._constrain(Theory(self._space, self._theory.lines[:-1]))

    def __reduce__(self) -> Any:
        return _Reader, (self._base, self._line)
