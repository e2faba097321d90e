"""A rulebook's rules as the reasons of the rows that meet them. A book may be stale, so each rule is proved again."""

import hashlib
import json
from contextlib import suppress

from suffice.auditing.regions import contains
from suffice.errors import SufficeError, Undecided
from suffice.explainer.answers import stated_broad
from suffice.oracles.question import Question
from suffice.problem import Instance, Problem
from suffice.reasoning.broad import Broad
from suffice.reasoning.examples import refutes
from suffice.results.reason import Reason
from suffice.runs import digests
from suffice.runs.records import Record
from suffice.space import Box, Point


class Precedents:
    def __init__(self, problem: Problem, run: Record, rules: tuple[Reason, ...]) -> None:
        space = problem.space
        if run["model"]["fingerprint"] != digests.of_model(problem.model):
            raise SufficeError("That rulebook was made for another model, or another threshold.")
        if run["constraints"] != [line.text for line in problem.lines] or run["missing"] != problem.missing:
            raise SufficeError("That rulebook was made under other constraints, or another setting for missing values.")
        self._boxes = [space.box(rule.conditions) for rule in rules]
        self._witnesses = [[space.read(own).point for own in rule.witnesses.values()] for rule in rules]
        self.sha256 = hashlib.sha256(json.dumps([rule.rule for rule in rules]).encode()).hexdigest()
        self._proved: dict[tuple[int, int], bool] = {}

    def reason(self, instance: Instance) -> Reason | None:
        """The first rule that holds the row and is proved to force its class."""
        for number, (box, witnesses) in enumerate(zip(self._boxes, self._witnesses, strict=True)):
            if contains(instance.problem.space.features, box, instance.row.point):
                key = number, instance.label
                with suppress(Undecided):
                    if key not in self._proved or instance.oracle.theory.bounded:  # bounds stretch to hold each row
                        self._proved[key] = _holds(instance.question(), box, witnesses)
                    if self._proved[key]:
                        return stated_broad(instance, Broad(box, witnesses))
        return None


def _holds(question: Question, box: Box, witnesses: list[Point]) -> bool:
    """Whether a box is sufficient, and each of its conditions has a witness."""
    real = [point for point in witnesses if refutes(question, point)]
    rests = ([*box[:at], None, *box[at + 1 :]] for at, span in enumerate(box) if span is not None)
    needed = all(any(contains(question.features, rest, point) for point in real) for rest in rests)
    return needed and question.counterexample(box) is None
