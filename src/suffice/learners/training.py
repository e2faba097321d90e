"""What every learner works on: distinct rows of yes-or-no tests, and the price of errors and of size.

Test `t` gives two *literals*: `2t` holds where it passes, and `2t + 1` where it fails. Rows that no test tells
apart are one row. Its *regret* for a class is how many more errors that class makes there than the best one. So a
model's *cost*, `error_cost * regret + size_cost * size`, leaves out the errors that no model avoids. Costs are
whole numbers, and sums of counts stay below 2^24, where single-precision matrix products are exact.
"""

import math
import time
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from suffice.errors import Undecided
from suffice.models.bitsets import pack

Rows: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Weights: TypeAlias = NDArray[np.floating[Any]]

_Model = TypeVar("_Model")

_FINEST = 10**6  # a penalty is rounded to a fraction of one error with no larger a denominator
_ERRORS_FIRST = 2**26  # more than any model's size


class Rule(NamedTuple):
    literals: tuple[int, ...]
    label: int


class TrainingSet:
    """Args:
    passes: For each training row, whether it passes each test.
    labels: The index of each row's class.
    penalty: The share of the rows that one unit of size is worth. At 0, errors come first and size breaks ties.
    by_rules: Whether the size of a set or list is its number of rules, and not of conditions.
    """

    def __init__(
        self, passes: Mask, labels: Rows, penalty: float = 0, by_rules: bool = False, deadline: float = math.inf
    ) -> None:
        self.by_rules, self.deadline, self.errors_first = by_rules, deadline, not penalty
        price = max(Fraction(min(penalty, 1) * len(labels)).limit_denominator(_FINEST), Fraction(1, _FINEST))
        self.size_cost, self.error_cost = (price.numerator, price.denominator) if penalty else (1, _ERRORS_FIRST)

        seen: dict[bytes, int] = {}
        groups = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in np.packbits(passes, axis=1)])
        distinct = passes[np.unique(groups, return_index=True)[1]]
        self.holds: Mask = np.stack([distinct, ~distinct], axis=2).reshape(len(distinct), -1)
        self.matrix = self.holds.astype(np.float32)
        self.counts = np.zeros((len(distinct), labels.max() + 1), dtype=np.float32)
        np.add.at(self.counts, (groups, labels), 1)
        self.regret: Weights = self.counts.max(axis=1, keepdims=True) - self.counts
        self.worst: Weights = self.regret.max(axis=1)
        self.unavoidable = len(labels) - int(self.counts.max(axis=1).sum())
        self.rows: Rows = np.arange(len(distinct))
        self.classes: int = self.counts.shape[1]
        self.literals: int = self.holds.shape[1]

    def late(self) -> bool:
        return time.monotonic() >= self.deadline

    def check(self) -> None:
        if self.late():
            raise Undecided

    def cost(self, regret: Any, size: int) -> int:
        return int(regret) * self.error_cost + size * self.size_cost

    def size(self, rule: Rule) -> int:
        return 1 if self.by_rules else len(rule.literals)

    def cover(self, literals: tuple[int, ...]) -> Mask:
        """The rows where all these literals hold."""
        return np.asarray(self._by_literal[list(literals)].all(axis=0))

    @cached_property
    def _by_literal(self) -> Mask:
        return np.ascontiguousarray(self.holds.T)

    @cached_property
    def bit_sets(self) -> list[int]:
        """For each literal, the rows where it holds."""
        return [pack(column) for column in self._by_literal]

    def bit_cover(self, literals: tuple[int, ...], within: int) -> int:
        for literal in literals:
            within &= self.bit_sets[literal]
        return within


@dataclass
class Best(Generic[_Model]):
    """The cheapest model so far, and a cost that no model is below. Both hold whenever a search is stopped."""

    model: _Model
    cost: int
    bound: int = 0

    @property
    def proved(self) -> bool:
        return self.bound >= self.cost

    def offer(self, model: _Model, cost: int) -> None:
        if cost < self.cost:
            self.model, self.cost = model, cost

    def none_cheaper(self, cost: int) -> None:
        """Records that every model costs at least this, or at least as much as the best."""
        self.bound = max(self.bound, min(cost, self.cost))
