"""What a solver's variables say about one unknown row."""

import math

from suffice.constraints.arithmetic import LinearSolver, Range
from suffice.constraints.formula import Sum, amount
from suffice.solvers.sat import TRUE, Sat
from suffice.space import Choice, Number, Point, Space


class Variables:
    """A choice has one variable a cell. A number has one for 'is missing', and one for 'at most c'
    for each bound c that has been asked about, so any span can be assumed at any time."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.near: Point | None = None
        self.cells: dict[int, list[int]] = {}
        self.missing: dict[int, int] = {}
        self.bounds: dict[int, list[tuple[float, int]]] = {}
        self.sums: dict[Sum, int] = {}  # those that only arithmetic can judge
        self._arithmetic: LinearSolver | None = None
        self._solution: dict[int, float] = {}

    def point(self, sat: Sat) -> Point:
        """The row in the solver's last model."""
        return tuple([self._value(sat, position) for position in range(len(self.space))])

    def conflict(self, sat: Sat, deadline: float) -> list[int] | None:
        """Judges the model's linear sums, which the clauses know only by name."""
        self._solution = {}
        if not self.sums:
            return None
        value = sat.value
        claims = {
            (one if value(one) else -one): atom if value(one) else atom.negated() for atom, one in self.sums.items()
        }
        ranges = {position: self._range(sat, position) for atom in self.sums for position, _ in atom.terms}
        self._arithmetic = self._arithmetic or LinearSolver()
        answer = self._arithmetic.solve(claims, ranges, deadline)
        if isinstance(answer, list):
            return [-literal for literal in answer]
        self._solution = answer
        return None

    def _range(self, sat: Sat, position: int) -> Range:
        """What the model allows a feature, with the literals that say so."""
        feature = self.space.features[position]
        if isinstance(feature, Choice):
            cell = self._chosen(sat, position)
            value, literal = float(amount(feature, cell)), self.cells[position][cell]
            return Range(value, value, literal, literal, value, False)
        low, high, low_literal, high_literal = feature.low, feature.high, TRUE, TRUE
        for bound, at_most in self.bounds[position]:
            if sat.value(at_most):
                high, high_literal = bound, at_most
                break
            low, low_literal = feature.after(bound), -at_most
        near = 0.0 if self.near is None or math.isnan(self.near[position]) else self.near[position]
        return Range(low, high, low_literal, high_literal, min(max(near, low), high), feature.integer)

    def _chosen(self, sat: Sat, position: int) -> int:
        return next(cell for cell, literal in enumerate(self.cells[position]) if sat.value(literal))

    def _value(self, sat: Sat, position: int) -> float:
        if position in self.cells:
            return float(self._chosen(sat, position))
        if position in self.missing:
            if sat.value(self.missing[position]):
                return math.nan
            return self._solution[position] if position in self._solution else self._range(sat, position).near
        if self.near is not None:
            return self.near[position]
        feature = self.space.features[position]
        return min(max(0.0, feature.low), feature.high) if isinstance(feature, Number) else 0.0
