"""One unknown row inside a SAT solver: literals for spans and formulas, and the point in a model."""

import math
from bisect import bisect_left
from collections.abc import Sequence

from suffice.constraints.clauses import counting_form, heaviest_rest
from suffice.constraints.formula import Formula, Sum, Whole, Within
from suffice.constraints.variables import Variables
from suffice.solvers.sat import FALSE, TRUE, Sat
from suffice.space import Box, Choice, Interval, Number, Point, Space, Span
from suffice.space.features import bits

_MAX_DIAGRAM = 100_000  # nodes for one counting constraint; a larger one is left to arithmetic


class SymbolicRow:
    """Variables are made as they are first asked for."""

    def __init__(self, space: Space, sat: Sat) -> None:
        self.space, self.sat = space, sat
        self._variables = own = Variables(space)
        self._cells, self._missing, self._bounds, self._sums = own.cells, own.missing, own.bounds, own.sums
        self._literals: dict[Formula, int] = {}
        sat.extensions.append(own)

    def copy(self) -> "SymbolicRow":
        """The same row in a fresh copy of its solver."""
        twin = SymbolicRow(self.space, self.sat.copy())
        twin._cells.update(self._cells)
        twin._missing.update(self._missing)
        twin._bounds.update({position: bounds.copy() for position, bounds in self._bounds.items()})
        twin._sums.update(self._sums)
        twin._literals.update(self._literals)
        return twin

    @property
    def near(self) -> Point | None:
        """The point whose values a model keeps, where the clauses leave them open."""
        return self._variables.near

    @near.setter
    def near(self, point: Point) -> None:
        self._variables.near = point

    def inside(self, position: int, span: Span) -> int:
        """The literal for a feature lying in a span."""
        return self.literal(Within(position, span))

    def assumptions(self, box: Box) -> list[int]:
        return [self.inside(position, span) for position, span in enumerate(box) if span is not None]

    def literal(self, formula: Formula) -> int:
        literal = self._literals.get(formula)
        if literal is None:
            literal = self._literals[formula] = self._encode(formula)
        return literal

    def require(self, formula: Formula) -> None:
        self.sat.add([self.literal(formula)])

    def prefer(self, point: Point) -> None:
        """Makes models resemble a point."""
        self.near = point
        phases = [cells[int(point[position])] for position, cells in self._cells.items()]
        for position, bounds in self._bounds.items():
            phases += [at_most if point[position] <= bound else -at_most for bound, at_most in bounds]
            phases.append(self._missing[position] * (1 if math.isnan(point[position]) else -1))
        self.sat.prefer(phases)

    def find(self, assumptions: Sequence[int], deadline: float) -> Point | None:
        return self.point() if self.sat.solve(assumptions, deadline) else None

    def point(self) -> Point:
        """The row in the solver's last model."""
        return self._variables.point(self.sat)

    def _encode(self, formula: Formula) -> int:
        sat = self.sat
        if isinstance(formula, Whole):
            return self.inside(formula.feature, Interval(-math.inf, math.inf))
        if isinstance(formula, Within):
            return self._encode_span(formula.feature, formula.span)
        if isinstance(formula, Sum):
            return self._encode_sum(formula)
        parts = [self.literal(part) for part in formula.parts]
        if formula.word == "not":
            return -parts[0]
        if formula.word == "same":
            return sat.any_of([sat.all_of(parts), -sat.any_of(parts)])
        return sat.all_of(parts) if formula.word == "and" else sat.any_of(parts)

    def _encode_span(self, position: int, span: Span) -> int:
        sat, feature = self.sat, self.space.features[position]
        if isinstance(feature, Choice):
            cells = self._choice(position, feature)
            return sat.any_of(cells[cell] for cell in bits(span & feature.everything))
        if position not in self._missing:
            self._missing[position] = sat.variable() if feature.missing else FALSE
            self._bounds[position] = []
        missing, numbers = self._missing[position], FALSE
        if span.low <= span.high:
            below = FALSE if span.low <= feature.low else self._at_most(position, feature, feature.before(span.low))
            numbers = sat.all_of([-below, self._at_most(position, feature, span.high)])
        return sat.any_of([numbers, missing]) if span.missing else sat.all_of([numbers, -missing])

    def _choice(self, position: int, feature: Choice) -> list[int]:
        if position not in self._cells:
            sat = self.sat
            cells = [sat.variable() if feature.everything >> cell & 1 else FALSE for cell in range(feature.size)]
            earlier = FALSE
            for cell in cells:
                if cell != FALSE:
                    sat.add([-earlier, -cell])
                    earlier = sat.any_of([earlier, cell])
            sat.add([earlier])
            self._cells[position] = cells
        return self._cells[position]

    def _at_most(self, position: int, feature: Number, bound: float) -> int:
        if not feature.low <= bound < feature.high:
            return FALSE if bound < feature.low else TRUE
        if feature.integer:
            bound = float(math.floor(bound))
        bounds = self._bounds[position]
        index = bisect_left(bounds, (bound, 0))
        if index == len(bounds) or bounds[index][0] != bound:
            at_most = self.sat.variable()
            if index:
                self.sat.add([-bounds[index - 1][1], at_most])
            if index < len(bounds):
                self.sat.add([-at_most, bounds[index][1]])
            bounds.insert(index, (bound, at_most))
        return bounds[index][1]

    def _encode_sum(self, atom: Sum) -> int:
        """A decision diagram over the room left under the bound, where the features are finite."""
        form = counting_form(atom, self.space)
        if form is not None:
            terms, most = form
            rest = heaviest_rest(terms)
            layers, size = [{most} if 0 <= most < rest[0] else set()], 0
            for index, (_, steps) in enumerate(terms):
                rooms = {room - weight for room in layers[-1] for weight in (0, *dict(steps))}
                layers.append({room for room in rooms if 0 <= room < rest[index + 1]})
                size += len(layers[-1])
                if size > _MAX_DIAGRAM:
                    break
            else:
                nodes: dict[int, int] = {}
                for (position, steps), layer in zip(terms[::-1], layers[-2::-1], strict=True):
                    tests = [(0, TRUE), *((weight, self.inside(position, cells)) for weight, cells in steps)]
                    nodes = {
                        room: self.sat.all_of(
                            self.sat.any_of([-test, nodes.get(room - weight, TRUE if room >= weight else FALSE)])
                            for weight, test in tests
                        )
                        for room in sorted(layer)
                    }
                return nodes.get(most, TRUE if most >= 0 else FALSE)
        self._sums[atom] = self.sat.variable()
        return self._sums[atom]
