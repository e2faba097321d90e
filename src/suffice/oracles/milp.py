"""A mixed-integer linear program, solved by HiGHS so that a deadline or Ctrl-C can stop it."""

import contextlib
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.errors import Undecided
from suffice.oracles.meter import Meter, OutOfSteps
from suffice.solvers import highs
from suffice.space.features import Floats

FEASIBILITY = 1e-8
SMALL = 500  # variables, up to which each simplex run is too short to keep Ctrl-C waiting

_NODES = 1000  # of plain branching, before HiGHS's own takes over
_LARGEST = 1e8  # with greater coefficients, the solver's tolerance would say nothing of the scores
_SETTINGS = {
    "presolve": "off",  # it costs more than it saves on programs this small
    "small_matrix_value": 1e-12,
    "primal_feasibility_tolerance": FEASIBILITY,
    "dual_feasibility_tolerance": FEASIBILITY / 10,
    "mip_feasibility_tolerance": FEASIBILITY,
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    "mip_detect_symmetry": False,
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 0,
}


class Form(NamedTuple):
    """A linear expression over a program's variables."""

    variables: Sequence[int] | NDArray[np.intp] = ()
    factors: Sequence[float] | Floats = ()
    constant: float = 0.0

    def times(self, factor: float, plus: float = 0.0) -> "Form":
        return Form(self.variables, np.multiply(self.factors, factor), self.constant * factor + plus)

    def value(self, solution: Floats) -> float:
        return float(solution[np.asarray(self.variables, dtype=np.intp)] @ self.factors + self.constant)


def total(forms: Iterable[Form]) -> Form:
    variables, factors, constants = zip(Form(), *forms, strict=True)
    return Form(np.concatenate(variables).astype(np.intp), np.concatenate(factors), sum(constants))


class Solution(NamedTuple):
    values: Floats
    bound: float  # no solution is better


class _TooHard(Exception):
    """Plain branching did not finish."""


class Program:
    def __init__(self) -> None:
        self._columns: list[tuple[float, float, bool]] = []
        self._rows: list[tuple[Form, float, float]] = []

    def variable(self, low: float = 0.0, high: float = 1.0, integer: bool = False) -> Form:
        self._columns.append((low, high, integer))
        return Form((len(self._columns) - 1,), (1.0,))

    def require(self, *forms: Form, low: float = -math.inf, high: float = math.inf) -> None:
        """Bounds the sum of some expressions."""
        self._rows.append((total(forms), low, high))

    def maximise(self, goal: Form, enough: float, meter: Meter) -> Solution | None:
        """The best solution, or the first whose goal passes `enough`. None when there is no solution."""
        meter.ask(20 + len(self._rows))
        if len(self._columns) <= SMALL:
            with contextlib.suppress(_TooHard):
                return self._branch(goal, enough, meter)
        return self._solve(goal, enough, meter)

    @property
    def _effort(self) -> float:
        """The steps of one run of the simplex."""
        return 3 + len(self._rows) * len(self._columns) / 3000

    def _branch(self, goal: Form, enough: float, meter: Meter) -> Solution | None:
        """Plain branch and bound over HiGHS's simplex. On a small program, its own cuts cost more than they save."""
        import highspy

        statuses, solver = highspy.HighsModelStatus, self._load(goal, relaxed=True)
        whole = np.array([at for at, column in enumerate(self._columns) if column[2]], dtype=np.int32)
        waiting = [np.array([self._columns[at][:2] for at in whole]).reshape(-1, 2).T.copy()]
        best: Solution | None = None
        for _ in range(_NODES):
            if not waiting:
                return best
            meter.ask(self._effort)
            ends = waiting.pop()
            solver.changeColsBounds(len(whole), whole, *ends)
            solver.run()
            if (status := solver.getModelStatus()) == statuses.kInfeasible:
                continue
            if status != statuses.kOptimal:
                break
            values = np.array(solver.getSolution().col_value)
            value, gaps = goal.value(values), np.abs(values[whole] - values[whole].round())
            if best is not None and value <= best.bound:
                continue
            if gaps.max(initial=0) <= FEASIBILITY:
                if value > enough:
                    return Solution(values, math.inf)
                best = Solution(values, value)
                continue
            at, below, above = gaps.argmax(), ends, ends.copy()
            below[1, at], above[0, at] = math.floor(values[whole[at]]), math.ceil(values[whole[at]])
            waiting += [below, above] if values[whole[at]] % 1 > 0.5 else [above, below]
        raise _TooHard

    def _solve(self, goal: Form, enough: float, meter: Meter) -> Solution | None:
        import highspy

        solver, statuses = self._load(goal), highspy.HighsModelStatus
        solver.setOptionValue("objective_target", goal.constant - enough)
        if meter.limit < math.inf:
            solver.setOptionValue("mip_max_nodes", int(min(max((meter.limit - meter.steps) / self._effort, 1), 1e9)))
        status = highs.run(solver, meter.deadline)
        meter.steps += math.ceil(self._effort * (100 + max(solver.getInfo().mip_node_count, 0)))
        if status == statuses.kSolutionLimit:
            raise OutOfSteps
        if status == statuses.kInfeasible:
            return None
        if status == statuses.kTimeLimit:
            raise Undecided
        if status not in (statuses.kOptimal, statuses.kObjectiveTarget):
            raise Undecided(f"the solver HiGHS gave up ({solver.modelStatusToString(status)})")
        values = np.array(solver.getSolution().col_value)
        return Solution(values, goal.value(values) if status == statuses.kOptimal else math.inf)

    def _load(self, goal: Form, relaxed: bool = False) -> Any:
        import highspy
        from scipy import sparse

        forms, floors, ceilings = zip(*self._rows, strict=True)
        low, high, integer = (np.array(part) for part in zip(*self._columns, strict=True))
        rows = np.repeat(np.arange(len(forms)), [len(form.variables) for form in forms])
        entries, constants = total(forms), np.array([form.constant for form in forms])
        matrix = sparse.csc_array((entries.factors, (rows, entries.variables)), shape=(len(forms), len(low)))
        if np.abs(matrix.data).max(initial=0) > _LARGEST:
            raise Undecided("the bounds of the numbers are too wide for the solver's precision")
        cost = np.bincount(goal.variables, np.negative(goal.factors), len(low))
        solver = highs.new_solver(_SETTINGS)
        status = solver.passModel(
            len(low), len(forms), matrix.nnz, highspy.MatrixFormat.kColwise, highspy.ObjSense.kMinimize, 0.0,
            cost, low, high, floors - constants, ceilings - constants,
            matrix.indptr, matrix.indices, matrix.data, (integer & (not relaxed)).astype(np.int32),
        )  # fmt: skip
        if status == highspy.HighsStatus.kError:
            raise Undecided("the solver HiGHS refused the program")
        return solver
