"""A set of constraints over a space: which rows it allows, and why it refuses one."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.constraints.clauses import Clause, Clausifier
from suffice.constraints.encoding import SymbolicRow
from suffice.constraints.formula import bind, conjuncts, tester
from suffice.constraints.syntax import Line, Member, names
from suffice.constraints.vectors import meets
from suffice.errors import ConstraintError, Infeasible, Undecided, Unrepresentable, counted, listing
from suffice.solvers.sat import Sat
from suffice.space import Choice, Interval, Number, Point, Row, Space, Span
from suffice.space.conditions import quote_name, show_value
from suffice.space.features import MISSING, Floats
from suffice.tables.values import is_missing, plain

_FAR = 1e15  # stands for an open end
_SECONDS = 60.0  # to show that the constraints can be met at all


class Theory:
    """The feasible rows. Raises `ConstraintError` if there are none."""

    bounded = False  # whether its space ends at bounds that were taken from the data

    def __init__(self, space: Space, lines: Sequence[Line]) -> None:
        self.space, self.lines = space, tuple(lines)
        self.formulas = [bind(line, space) for line in lines]
        self._scopes = [[space.index[name] for name in names(line.statement)] for line in lines]
        self._tests = [tester(formula, space) for formula in self.formulas]
        #: The features that a constraint ties to another.
        self.tied = frozenset(position for scope in self._scopes if len(scope) > 1 for position in scope)
        #: For each feature, a mask of the cells that are not ruled out on their own.
        self.cells = [feature.cells(feature.everything) for feature in space.features]  # type: ignore[arg-type]
        #: Clauses that the constraints imply. With `cells` they say everything if `clausal` is true.
        self.clauses: list[Clause] = []
        self.clausal = True
        self._extremes: dict[int, tuple[float, float]] = {}
        self._narrow()
        #: For each feature, the least span that holds its cells.
        self.domains: list[Span] = [f.hull(cells) for f, cells in zip(space.features, self.cells, strict=True)]

    def __reduce__(self) -> Any:
        return Theory, (self.space, self.lines)

    def untied(self) -> "Theory":
        """Only the constraints that are each about one feature."""
        lines = [line for line, scope in zip(self.lines, self._scopes, strict=True) if len(scope) < 2]
        return self if len(lines) == len(self.lines) else Theory(self.space, lines)

    def linked(self, position: int) -> set[int]:
        """The other features to which constraints tie one, directly or through others."""
        found, size = {position}, 0
        while size < len(found):
            size = len(found)
            found.update(*(scope for scope in self._scopes if not found.isdisjoint(scope)))
        return found - {position}

    def extremes(self, position: int, deadline: float) -> tuple[float, float]:
        """A number's least and greatest feasible value, to nine digits and within `_FAR` of zero."""
        if position not in self._extremes:
            row, (low, high, _) = self.solver(), self.domains[position]
            low, high = max(low, -_FAR), min(high, _FAR)

            def reaches(near: float, far: float) -> bool:
                with suppress(Unrepresentable):
                    return row.sat.solve([row.inside(position, Interval(min(near, far), max(near, far)))], deadline)
                return False

            def limit(end: float, good: float) -> float:
                bad, good = end, end if reaches(end, end) else good
                while abs(good - bad) > 1e-9 * max(abs(good), 1):
                    middle = good / 2 + bad / 2
                    good, bad = (middle, bad) if reaches(end, middle) else (good, middle)
                return good

            self._extremes[position] = limit(low, high), limit(high, low)
        return self._extremes[position]

    def solver(self, near: Point | None = None) -> SymbolicRow:
        """An unknown feasible row in a solver of its own, which leans toward `near`."""
        row = self._template.copy()
        if near is not None:
            row.prefer(near)
        return row

    def encode(self, sat: Sat) -> SymbolicRow:
        """Adds one more unknown feasible row to a solver."""
        row = SymbolicRow(self.space, sat)
        for formula in self.formulas:
            row.require(formula)
        return row

    def holds(self, point: Point) -> bool:
        return not self._tests or all(test(point) for test in self._tests)

    def still_holds(self, point: Point, moved: int) -> bool:
        """`holds`, for a point that was feasible until one feature moved."""
        return not (tests := self._tests_of[moved]) or all(test(point) for test in tests)

    @cached_property
    def _tests_of(self) -> list[list[Callable[[Point], bool]]]:
        tests: list[list[Callable[[Point], bool]]] = [[] for _ in self.space.features]
        for test, scope in zip(self._tests, self._scopes, strict=True):
            for position in scope:
                tests[position].append(test)
        return tests

    def holds_as_stored(self, point: Point) -> bool:
        """Whether a point is feasible, also once its numbers are in the data's own width of float."""
        if not self._tests:
            return True
        pairs = zip(self.space.features, point, strict=True)
        narrow = (float(np.float32(v)) if isinstance(f, Number) and f.single and abs(v) < 3e38 else v for f, v in pairs)
        return self.holds(point) and ((stored := tuple(narrow)) == point or self.holds(stored))

    def hold(self, points: Floats) -> NDArray[np.bool_]:
        """Which of many points are feasible."""
        feasible = np.ones(len(points), dtype=bool)
        columns = {position: points[:, position].copy() for position in set().union(*self._scopes)}
        for formula in self.formulas:
            feasible &= meets(formula, self.space, columns, len(points))
        return feasible

    def admit(self, row: Row) -> None:
        """Refuses a row that breaks a constraint, naming the line."""
        broken = [index for index, test in enumerate(self._tests) if not test(row.point)]
        if not broken:
            return
        # A value outside its listed domain may trip other lines by accident, so that line comes first.
        index = min(broken, key=lambda i: (len(self._scopes[i]), not isinstance(self.lines[i].statement, Member)))
        given = {quote_name(self.space.names[f]): plain(row.values[f]) for f in self._scopes[index]}
        absent = [name for name, value in given.items() if is_missing(value)]
        facts = [f"{name} is {show_value(value)}" for name, value in given.items()]
        message = f"The row breaks a constraint, as {listing(facts)}.\n  {self.lines[index]}"
        if absent:
            text = self.lines[index].text
            allowed = [*(f"{name} is missing" for name in absent), f"({text})" if "->" in text else text]
            message += f"\nA comparison with a missing value is false. To allow this row, write: {' or '.join(allowed)}"
        raise Infeasible(message, str(self.lines[index]))

    @cached_property
    def never_missing(self) -> tuple[str, ...]:
        """The columns that could be missing but for the constraints."""
        pairs = zip(self.space.features, self.cells, strict=True)
        return tuple(feature.name for feature, cells in pairs if feature.missing and not cells >> feature.size - 1)

    @cached_property
    def stated(self) -> int:
        """How many of the lines are constraints that the user wrote."""
        return sum(not line.implied and line.definition is None for line in self.lines)

    @cached_property
    def allows_missing(self) -> bool:
        return any(cells >> feature.size - 1 for feature, cells in zip(self.space.features, self.cells, strict=True))

    @cached_property
    def summary(self) -> str:
        """The feasible rows, in words."""
        features = self.space.features
        text = "all rows that the model accepts"
        if self.stated:
            text += f" and that meet {counted(self.stated, 'constraint')}"
        pairs = list(zip(features, self.cells, strict=True))
        extras = ["missing values"] * self.allows_missing
        if any(isinstance(f, Choice) and f.values and cells & f.other_bit for f, cells in pairs):
            extras.append("unknown categories")
        text += f", {' and '.join(extras)} included" if extras else ""
        if "missing values" not in extras:
            text += ", with no missing values"
        elif self.never_missing:
            text += f" (never missing: {', '.join(self.never_missing)})"
        if self.space.absent == "zero is missing":
            text += "; rows given as a sparse matrix, whose zeros the model takes for missing"
        text = "; ".join([text, *self.space.typing])
        finite = [f.name for f in features if isinstance(f, Number) and f.exact and f.high == sys.float_info.max]
        return f"{text}; finite values of {listing(finite)}" if finite else text

    @cached_property
    def _template(self) -> SymbolicRow:
        return self.encode(Sat())

    def _narrow(self) -> None:
        """Finds each feature's cells and the clauses between them, and that some row is feasible."""
        for single in (True, False):
            converter = Clausifier(self.space, self.cells.copy())
            for formula, scope in zip(self.formulas, self._scopes, strict=True):
                for part in conjuncts([formula]) if (len(scope) < 2) == single else ():
                    clauses = converter.clauses(part)
                    self.clausal &= clauses is not None
                    for clause in clauses or ():
                        if len(clause) == 1:
                            [(position, cells)] = clause.items()
                            self.cells[position] &= cells
                        else:
                            self.clauses.append(clause)
        if not self.tied and not self.clauses and all(self.cells):
            return
        deadline = time.monotonic() + _SECONDS
        row = self.solver()
        try:
            if not _may_hold(row, [], deadline):
                raise self._contradiction(deadline)
            for position in sorted(self.tied):
                feature = self.space.features[position]
                missing = row.inside(position, feature.missing_bit if isinstance(feature, Choice) else MISSING)
                if not _may_hold(row, [missing], deadline):
                    self.cells[position] &= ~(1 << feature.size - 1)
        except Undecided as cause:
            raise ConstraintError(f"Could not tell whether any row meets the constraints: {cause}.") from None

    def _contradiction(self, deadline: float) -> ConstraintError:
        row = SymbolicRow(self.space, Sat())
        literals = [row.literal(formula) for formula in self.formulas]
        row.sat.solve(literals, deadline)
        core = row.sat.core()
        needed = [index for index, literal in enumerate(literals) if literal in core]
        for index in needed[::-1]:
            if not _may_hold(row, [literals[other] for other in needed if other != index], deadline):
                needed.remove(index)
        lines = "".join(f"\n  {self.lines[index]}" for index in needed)
        if len(needed) == 1:
            return ConstraintError(f"No row that the model accepts can meet this constraint:{lines}")
        return ConstraintError(f"These constraints contradict each other:{lines}")


def _may_hold(row: SymbolicRow, assumptions: list[int], deadline: float) -> bool:
    try:
        return row.sat.solve(assumptions, deadline)
    except Unrepresentable:
        return True
