"""Our reading of rules: the class is one more formula for the constraint solver."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from suffice.constraints.encoding import SymbolicRow
from suffice.constraints.formula import Formula, Gate, bind, tester
from suffice.constraints.syntax import names
from suffice.constraints.vectors import meets
from suffice.models.model import Model
from suffice.models.rules import RuleList
from suffice.oracles.clausal import ClausalReading
from suffice.solvers.sat import FALSE
from suffice.space import Point, Space
from suffice.space.features import Floats

_MOST_RULES = 200  # whose formula may nest


class RuleReading(ClausalReading):
    def __init__(self, model: Model, score: RuleList, space: Space) -> None:
        self.model, self.space, self._outcomes = model, space, score.outcomes
        self.formulas = [bind(line, space) for line in score.lines]
        self._tests = [tester(formula, space) for formula in self.formulas]
        mentions = Counter(space.index[name] for line in score.lines for name in names(line.statement))
        self.reads = frozenset(mentions)
        self.importance = [float(mentions[position]) for position in range(len(space))]

    def classify(self, point: Point) -> int:
        return self._outcomes[next((index for index, test in enumerate(self._tests) if test(point)), -1)]

    def classify_all(self, points: Floats) -> NDArray[np.intp]:
        """The rules' own `predict` takes one row at a time."""
        met = [meets(formula, self.space, points.T, len(points)) for formula in self.formulas]
        return np.asarray(np.array(self._outcomes)[np.argmax([*met, np.ones(len(points), dtype=bool)], axis=0)])

    def formula(self, label: int) -> Formula | None:
        if not self.reads or len(self.formulas) > _MOST_RULES:
            return None
        formula = Gate("and" if self._outcomes[-1] == label else "or", ())
        for rule, outcome in reversed(list(zip(self.formulas, self._outcomes, strict=False))):
            word, part = ("or", rule) if outcome == label else ("and", Gate("not", (rule,)))
            formula = Gate(word, (part, *formula.parts) if formula.word == word else (part, formula))
        return formula

    def class_literals(self, row: SymbolicRow) -> list[int]:
        deciders: list[list[int]] = [[] for _ in self.model.classes]
        earlier = FALSE
        for formula, outcome in zip(self.formulas, self._outcomes, strict=False):
            deciders[outcome].append(row.sat.all_of([-earlier, row.literal(formula)]))
            earlier = row.sat.any_of([earlier, row.literal(formula)])
        deciders[self._outcomes[-1]].append(-earlier)
        return [row.sat.any_of(literals) for literals in deciders]
