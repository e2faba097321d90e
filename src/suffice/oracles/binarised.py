"""Our reading of a binarised network: each unit counts how many of its inputs agree with its weights.

After Narodytska and others, "Verifying Properties of Binarized Deep Neural Networks" (AAAI 2018).
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from suffice.constraints.encoding import SymbolicRow
from suffice.errors import ModelError
from suffice.models.binarised import Binarised
from suffice.models.model import Model
from suffice.oracles.clausal import ClausalReading
from suffice.solvers.sat import FALSE, TRUE, Sat
from suffice.space import Point, Space
from suffice.space.features import Floats

MAX_GATES = 1_000_000


class _Count(NamedTuple):
    """Holds when the weights of the inputs that agree with their weight's sign add up to `need`."""

    weights: Floats
    need: int

    @staticmethod
    def of(weights: Floats, bias: Fraction, strict: bool = False) -> "_Count":
        """The test that a weighted sum of -1s and +1s, plus a bias, is at least or above zero."""
        total = int(np.abs(weights).sum())
        half = (total - bias) / 2
        return _Count(weights, min(max(math.floor(half) + 1 if strict else math.ceil(half), 0), total + 1))

    def holds(self, active: Sequence[bool]) -> bool:
        return bool(np.abs(self.weights) @ ((self.weights > 0) == active) >= self.need)

    def literal(self, sat: Sat, active: Sequence[int]) -> int:
        """A sequential counter: `reached[n]` says that the terms so far add up to n."""
        pairs = zip(self.weights.astype(int).tolist(), active, strict=True)
        terms = [(abs(weight), literal if weight > 0 else -literal) for weight, literal in pairs if weight]
        reached, done, left = {0: TRUE}, 0, sum(weight for weight, _ in terms)
        for weight, literal in terms:
            done, left = done + weight, left - weight
            reached = {0: TRUE} | {
                n: sat.any_of([reached.get(n, FALSE), sat.all_of([literal, reached.get(max(n - weight, 0), FALSE)])])
                for n in range(max(1, self.need - left), min(done, self.need) + 1)
            }
        return reached.get(self.need, FALSE)


class BinarisedReading(ClausalReading):
    def __init__(self, model: Model, score: Binarised, space: Space) -> None:
        self.model, self.space = model, space
        *hidden, (weights, biases) = score.layers
        self._hidden = [[_Count.of(row, Fraction(bias)) for row, bias in zip(*layer, strict=True)] for layer in hidden]
        exact = [Fraction(bias) for bias in biases]
        #: For each class, the tests that it beats each other class.
        self._wins = [
            [_Count.of(weights[a] - weights[b], exact[a] - exact[b], b < a) for b in range(len(exact)) if b != a]
            for a in range(len(exact))
        ]
        if len(exact) == 1:
            self._wins = [[_Count.of(-weights[0], -exact[0], strict=True)], [_Count.of(weights[0], exact[0])]]
        counts = [count for layer in (*self._hidden, *self._wins) for count in layer]
        if sum(np.count_nonzero(count.weights) * count.need for count in counts) > MAX_GATES:
            raise ModelError(f"This binarised network is too large: its counters need over {MAX_GATES:,} gates.")
        pull = np.abs(score.layers[0].weights).sum(axis=0).tolist()
        self.reads = frozenset(position for position, weight in enumerate(pull) if weight)
        self.importance = pull + [0.0] * (len(space) - space.inputs)

    def classify(self, point: Point) -> int:
        active = [value == 1 for value in point[: self.space.inputs]]
        for layer in self._hidden:
            active = [unit.holds(active) for unit in layer]
        return next(label for label, tests in enumerate(self._wins) if all(test.holds(active) for test in tests))

    def class_literals(self, row: SymbolicRow) -> list[int]:
        active = [row.inside(position, 1 << 1) for position in range(self.space.inputs)]
        for layer in self._hidden:
            active = [unit.literal(row.sat, active) for unit in layer]
        return [row.sat.all_of([test.literal(row.sat, active) for test in tests]) for tests in self._wins]
