"""Linear constraints in exact arithmetic, by z3. A tolerance could lose a thin cell, and a proof with it."""

from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from typing import Any, NamedTuple

from suffice.constraints.formula import Sum
from suffice.constraints.syntax import exactly
from suffice.errors import Unrepresentable
from suffice.solvers.smt import satisfiable

_DIGITS = (4, 8, 12, 17)  # how finely to look for a solution that floats can hold


class Range(NamedTuple):
    """One feature's bounds, the literals that set them, and the value to favour between them."""

    low: float
    high: float
    low_literal: int
    high_literal: int
    near: float
    integer: bool


class LinearSolver:
    def __init__(self) -> None:
        self._solver: Any = None
        self._variables: dict[int, Any] = {}
        self._switches: dict[Sum, Any] = {}

    def solve(
        self, claims: Mapping[int, Sum], ranges: Mapping[int, Range], deadline: float
    ) -> dict[int, float] | list[int]:
        """Values inside the ranges that meet every claim, or else literals that cannot hold together.

        A conflict is proved over the reals. A solution is one that floats hold exactly; where the
        reals have one but none such is found, it raises `Unrepresentable`.
        """

        def meets(values: Mapping[int, float]) -> bool:
            return all(ranges[f].low <= value <= ranges[f].high for f, value in values.items()) and all(
                atom.admits(sum((factor * exactly(values[f]) for f, factor in atom.terms), Fraction(0)))
                for atom in claims.values()
            )

        values = {position: span.near for position, span in ranges.items()}
        if meets(values):
            return values
        self._declare(ranges)
        facts = list(claims.items())
        for position, span in ranges.items():
            for literal, bound, upper in ((span.low_literal, span.low, False), (span.high_literal, span.high, True)):
                if abs(bound) < 1e300:
                    facts.append((literal, _bound(position, bound, upper)))
        given = [atom for _, atom in facts]
        if not self._check(given, deadline):
            core = {switch.get_id() for switch in self._solver.unsat_core()}
            return [literal for literal, atom in facts if self._switches[atom].get_id() in core]
        # The solver favours corners, whose numbers are long, so it is offered boxes with round ones first.
        for digits in _DIGITS:
            inner = [atom for position, span in ranges.items() for atom in _rounded_in(position, span, digits)]
            found = self._in_floats(given + inner, deadline)
            if found is not None and meets(found):
                return found
        raise Unrepresentable

    def _in_floats(self, atoms: list[Sum], deadline: float) -> dict[int, float] | None:
        """Solves, then fixes each value that no float holds at a rounding that keeps the rest solvable."""
        if not self._check(atoms, deadline):
            return None
        while True:
            model = self._solver.model()
            exact = {f: model.eval(term, model_completion=True).as_fraction() for f, term in self._variables.items()}
            values = {f: float(min(max(value, Fraction(-1e308)), Fraction(1e308))) for f, value in exact.items()}
            loose = next((f for f in values if exactly(values[f]) != exact[f]), None)
            if loose is None:
                return values
            for rounded in dict.fromkeys(_round(values[loose], n, up) for n in _DIGITS for up in (False, True)):
                fixed = [*atoms, _bound(loose, rounded, False), _bound(loose, rounded, True)]
                if self._check(fixed, deadline):
                    atoms = fixed
                    break
            else:
                return None

    def _declare(self, ranges: Mapping[int, Range]) -> None:
        import z3

        if self._solver is None:
            self._solver = z3.SimpleSolver(ctx=z3.Context())
            self._solver.set("core.minimize", True)
        for position, span in ranges.items():
            if position not in self._variables:
                name, context = f"x{position}", self._solver.ctx
                self._variables[position] = z3.ToReal(z3.Int(name, context)) if span.integer else z3.Real(name, context)

    def _switch(self, atom: Sum) -> Any:
        """A variable that turns an atom on."""
        import z3

        if atom not in self._switches:
            context = self._solver.ctx
            total = z3.Sum([z3.RealVal(str(factor), context) * self._variables[f] for f, factor in atom.terms])
            limit = z3.RealVal(str(atom.bound), context)
            switch = self._switches[atom] = z3.Bool(f"s{len(self._switches)}", context)
            self._solver.add(z3.Implies(switch, total < limit if atom.strict else total <= limit))
        return self._switches[atom]

    def _check(self, atoms: list[Sum], deadline: float) -> bool:
        return satisfiable(self._solver, list(map(self._switch, atoms)), deadline)


def _bound(position: int, value: float, upper: bool) -> Sum:
    sign = 1 if upper else -1
    return Sum(((position, Fraction(sign)),), sign * exactly(value), False)


def _round(value: float, digits: int, up: bool) -> float:
    return float(Context(digits, ROUND_CEILING if up else ROUND_FLOOR).create_decimal(repr(value)))


def _rounded_in(position: int, span: Range, digits: int) -> list[Sum]:
    """Bounds with few digits inside a range, and not absurdly far from its favoured value."""
    reach = 10.0**digits * max(1.0, min(abs(span.near), 1e100))
    low = _round(max(span.low, span.near - reach), digits, True)
    high = _round(min(span.high, span.near + reach), digits, False)
    unit = 10.0**-digits  # next to zero, significant digits alone would leave a bound tiny
    low = unit if 0 < low < unit else 0.0 if -unit < low < 0 else low
    high = -unit if -unit < high < 0 else 0.0 if 0 < high < unit else high
    return [_bound(position, low, False), _bound(position, high, True)] if low <= high and digits < 17 else []
