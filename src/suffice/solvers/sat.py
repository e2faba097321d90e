"""A SAT solver that can be copied, stopped by a deadline or Ctrl-C, and extended by other theories."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from suffice.clock import check_deadline
from suffice.solvers.aside import run_aside

TRUE, FALSE = 1, -1

_BRIEF = 100_000  # propagations, beyond which a query moves to another thread


class Extension(Protocol):
    def conflict(self, sat: "Sat", deadline: float) -> list[int] | None:
        """A valid clause that the solver's model breaks, if there is one. It must not keep `sat`, as
        the cycle would hold each solver's memory until the collector ran."""


class Sat:
    """Clauses over numbered variables. Variable 1 is true."""

    def __init__(self) -> None:
        self.extensions: list[Extension] = []
        self._count = 1
        self._clauses: list[Sequence[int]] = [[TRUE]]
        self._gates: dict[frozenset[int], int] = {}
        self._solver: Any = None
        self._loaded = 0
        self._phases: list[int] = []
        self._model: list[int] = []

    def copy(self) -> "Sat":
        """The same clauses in a solver that has learned nothing, so that answers have no history."""
        twin = Sat()
        twin._count, twin._clauses, twin._gates = self._count, self._clauses.copy(), self._gates.copy()
        return twin

    def variable(self) -> int:
        self._count += 1
        return self._count

    def add(self, clause: Sequence[int]) -> None:
        self._clauses.append(clause)

    def all_of(self, literals: Iterable[int]) -> int:
        """A literal that is true exactly when all of these are."""
        parts = frozenset(literals) - {TRUE}
        if FALSE in parts:
            return FALSE
        if len(parts) <= 1:
            return next(iter(parts), TRUE)
        if parts not in self._gates:
            gate = self._gates[parts] = self.variable()
            self._clauses += [[-gate, part] for part in parts]
            self.add([gate, *(-part for part in parts)])
        return self._gates[parts]

    def any_of(self, literals: Iterable[int]) -> int:
        return -self.all_of(-literal for literal in literals)

    def prefer(self, literals: Iterable[int]) -> None:
        """Has the next search try these values first."""
        self._phases += literals

    def solve(self, assumptions: Sequence[int], deadline: float) -> bool:
        """Whether the clauses and assumptions can all hold. Raises `Undecided` past the deadline."""
        if self._solver is None:
            from pysat.solvers import Glucose4

            self._solver = Glucose4()
        solver = self._solver
        while True:
            check_deadline(deadline)
            for clause in self._clauses[self._loaded :]:
                solver.add_clause(clause)
            self._loaded = len(self._clauses)
            if self._phases:
                solver.set_phases(self._phases)
                self._phases = []
            # With expect_interrupt the solver frees the GIL and leaves Ctrl-C to Python.
            solver.prop_budget(_BRIEF)
            answer = solver.solve_limited(assumptions, expect_interrupt=True)
            if answer is None:
                answer = self._finish(assumptions, deadline)
            if answer is False:
                return False
            if answer:
                self._model = solver.get_model()
                conflicts = [found for part in self.extensions if (found := part.conflict(self, deadline)) is not None]
                if not conflicts:
                    return True
                self._clauses += conflicts

    def _finish(self, assumptions: Sequence[int], deadline: float) -> bool | None:
        """Glucose heeds a budget or an interrupt only when it restarts, which can take seconds."""
        solver, loaded = self._solver, self._loaded
        self._solver, self._loaded = None, 0  # one that is left running can never be used again
        solver.prop_budget(-1)
        answer: bool | None = run_aside(
            lambda: solver.solve_limited(assumptions, expect_interrupt=True), solver.interrupt, deadline
        )
        self._solver, self._loaded = solver, loaded
        return answer

    def value(self, literal: int) -> bool:
        """A literal's value in the last model. A variable in no clause is false."""
        variable = abs(literal)
        return (variable <= len(self._model) and self._model[variable - 1] > 0) == (literal > 0)

    def core(self) -> set[int]:
        """Assumptions of the last failed `solve` that cannot hold together."""
        return set(self._solver.get_core() or ())
