"""Our reading of rules: the class is one more formula for the constraint solver."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from suffice.constraints.encoding import SymbolicRow
from suffice.constraints.formula import bind, tester
from suffice.constraints.syntax import names
from suffice.constraints.theory import Theory
from suffice.models.rules import RuleModel
from suffice.oracles.clausal import ClausalOracle
from suffice.solvers.sat import FALSE
from suffice.space import Point, Space
from suffice.space.features import Floats


class RuleReading:
    caveat, tolerance = "", None

    def __init__(self, model: RuleModel, space: Space) -> None:
        self.model, self.space = model, space
        self.formulas = [bind(line, space) for line in model.lines]
        self._tests = [tester(formula, space) for formula in self.formulas]
        mentions = Counter(space.index[name] for line in model.lines for name in names(line.statement))
        self.reads = frozenset(mentions)
        self.importance = [float(mentions[position]) for position in range(len(space))]

    def classify(self, point: Point) -> int:
        return self.model.outcomes[next((index for index, test in enumerate(self._tests) if test(point)), -1)]

    def disagreement(self, points: Floats) -> Sequence[int]:
        ours = [self.classify(point) for point in points.tolist()]
        return np.flatnonzero(ours != self.model.predict(self.space.model_input(points))).tolist()

    def class_literals(self, row: SymbolicRow) -> list[int]:
        deciders: list[list[int]] = [[] for _ in self.model.classes]
        earlier = FALSE
        for formula, outcome in zip(self.formulas, self.model.outcomes, strict=False):
            deciders[outcome].append(row.sat.all_of([-earlier, row.literal(formula)]))
            earlier = row.sat.any_of([earlier, row.literal(formula)])
        deciders[self.model.outcomes[-1]].append(-earlier)
        return [row.sat.any_of(literals) for literals in deciders]

    def under(self, theory: Theory) -> ClausalOracle:
        return ClausalOracle(self, theory)
