"""A mixed-integer program for HiGHS, and an unknown row inside it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.constraints import syntax
from suffice.constraints.syntax import Compare, Logic, Statement
from suffice.errors import Undecided
from suffice.solvers import highs
from suffice.verification.curves import passing
from suffice.verification.domains import Domains, Stretches, Values, holds

Sum: TypeAlias = dict[int, float]  # a factor for each of some variables. Variable 0 is always 1.

ONE: Sum = {0: 1.0}
TAME = 1e9  # beyond this size, a number is too coarse for the solver's tolerance

_TOLERANCE = 1e-9
_COUNTED = 1e6  # in a wider piece of whole numbers, one step is too small a share to matter


def total(*parts: tuple[float, Sum]) -> Sum:
    result: Sum = {}
    for weight, part in parts:
        for variable, factor in part.items():
            result[variable] = result.get(variable, 0.0) + weight * factor
    return {variable: factor for variable, factor in result.items() if factor}


def negated(truth: Sum) -> Sum:
    return total((1, ONE), (-1, truth))


class ProofProgram:
    def __init__(self) -> None:
        self._variables = [(1.0, 1.0, False)]
        self._rows: list[tuple[Sum, float, float]] = []
        self._solution: Sequence[float] = ()

    def variable(self, low: float = 0.0, high: float = 1.0, whole: bool = False) -> Sum:
        self._variables.append((low, high, whole))
        return {len(self._variables) - 1: 1.0}

    def require(self, amount: Sum, low: float = 0.0, high: float = math.inf) -> None:
        self._rows.append((amount, low, high))

    def at_most(self, small: Sum, great: Sum) -> None:
        self.require(total((1, great), (-1, small)))

    def clause(self, truths: Iterable[Sum]) -> None:
        self.require(total(*((1, truth) for truth in truths)), 1)

    def all_of(self, truths: Sequence[Sum]) -> Sum:
        truths = [truth for truth in truths if truth != ONE]
        if len(truths) < 2 or not all(truths):
            return min(truths, key=len, default=ONE)
        result = self.variable()
        for truth in truths:
            self.at_most(result, truth)
        self.clause([result, *map(negated, truths)])
        return result

    def any_of(self, truths: Sequence[Sum]) -> Sum:
        return negated(self.all_of([negated(truth) for truth in truths]))

    def implies(self, truth: Sum, amount: Sum, least: float) -> None:
        """Where `truth` holds, `amount` is 0 or more. It is never below `least` anyway."""
        if least < 0:
            self.require(total((1, amount), (least, truth)), least)

    def value(self, amount: Sum) -> float:
        return sum(factor * self._solution[variable] for variable, factor in amount.items())

    def solve(self, goal: Sum, least: float, deadline: float, greatest: bool = False) -> bool:
        """Whether `goal` can reach `least`. With `greatest`, it is then made as great as can be."""
        import highspy

        rows = [*self._rows, (goal, least, math.inf)]
        low, high, whole = zip(*self._variables, strict=True)
        lp = highspy.HighsLp()
        lp.num_col_, lp.num_row_ = len(low), len(rows)
        lp.col_lower_, lp.col_upper_ = np.array(low), np.array(high)
        lp.col_cost_ = np.array([-goal.get(variable, 0.0) * greatest for variable in range(len(low))])
        lp.integrality_ = [highspy.HighsVarType(int(flag)) for flag in whole]
        lp.row_lower_, lp.row_upper_ = (np.array([row[end] for row in rows], dtype=float) for end in (1, 2))
        matrix = lp.a_matrix_
        matrix.format_ = highspy.MatrixFormat.kRowwise
        matrix.start_ = np.cumsum([0, *(len(amount) for amount, _, _ in rows)]).tolist()
        matrix.index_ = [variable for amount, _, _ in rows for variable in amount]
        matrix.value_ = [factor for amount, _, _ in rows for factor in amount.values()]
        settings = {"small_matrix_value": 1e-12, "mip_rel_gap": 0.5}
        settings |= {"mip_feasibility_tolerance": 1e-7 if not greatest else _TOLERANCE, "mip_heuristic_effort": 0.0}
        solver = highs.new_solver(settings)
        if solver.passModel(lp) == highspy.HighsStatus.kError:
            raise Undecided("its numbers are beyond the solver's range")
        status = highs.run(solver, deadline)
        if status == highspy.HighsModelStatus.kInfeasible:
            return False
        if solver.getInfo().primal_solution_status != highspy.kSolutionStatusFeasible:
            timed_out = status == highspy.HighsModelStatus.kTimeLimit
            raise Undecided("time ran out" if timed_out else f"the solver said {solver.modelStatusToString(status)!r}")
        self._solution = solver.getSolution().col_value
        return True


@dataclass(frozen=True)
class Relation:
    """A comparison between several numbers, and the variable that says whether it holds."""

    compare: Compare
    truth: Sum


class Unknown:
    """A row whose columns each lie in one of their pieces.

    A column has a 0/1 variable for each place where some test cuts it: whether it lies before that place.
    """

    def __init__(self, domains: Domains, pieces: Mapping[str, Stretches]) -> None:
        self.domains, self.pieces, self.program = domains, pieces, ProofProgram()
        self.relations: list[Relation] = []
        self.amounts: dict[str, list[Sum]] = {}  # how far above the start of each piece a number lies
        self._cuts: dict[str, dict[int, Sum]] = {name: {0: {}, len(own): ONE} for name, own in pieces.items()}
        self._counted: set[str] = set()  # the columns that the program keeps whole
        self._sets: dict[tuple[str, bytes], Sum] = {}

    def before(self, name: str, piece: int) -> Sum:
        cuts = self._cuts[name]
        if piece not in cuts:
            cuts[piece] = self.program.variable(whole=True)
        return cuts[piece]

    def among(self, name: str, mask: NDArray[np.bool_]) -> Sum:
        key = name, mask.tobytes()
        if key not in self._sets:
            edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
            self._sets[key] = total(*((1 if n % 2 else -1, self.before(name, edge)) for n, edge in enumerate(edges)))
        return self._sets[key]

    def at(self, name: str, piece: int) -> Sum:
        return total((1, self.before(name, piece + 1)), (-1, self.before(name, piece)))

    def spread(self, name: str) -> None:
        """Gives a number with finite pieces a value of its own, as a share of each piece's width.

        Under a curve it is a share of the curve's rise over the piece, in which the input does run straight.
        """
        own = self.pieces[name]
        self.amounts[name] = [self.program.variable() if wide else {} for wide in own.high > own.low]
        for piece, share in enumerate(self.amounts[name]):
            self.program.at_most(share, self.at(name, piece))

    def affine(self, name: str, starts: Sequence[float], ends: Sequence[float]) -> Sum:
        """A function of a column that runs straight between these values over each piece."""
        parts = [(start, self.at(name, piece)) for piece, start in enumerate(starts)]
        shares = zip(starts, ends, self.amounts.get(name, ()), strict=False)
        return total(*parts, *((end - start, share) for start, end, share in shares))

    def truth(self, statement: Statement) -> Sum:
        names, program = syntax.names(statement), self.program
        if not names:
            return ONE if holds(statement, {}) else {}
        if len(names) == 1:
            return self.among(names[0], self.pieces[names[0]].where(lambda value: holds(statement, {names[0]: value})))
        if isinstance(statement, Compare):
            return self._comparison(statement, names)
        assert isinstance(statement, Logic)
        parts = [self.truth(part) for part in statement.parts]
        if statement.word == "not":
            return negated(parts[0])
        if statement.word == "same":
            return program.any_of([program.all_of(parts), program.all_of([negated(part) for part in parts])])
        return program.all_of(parts) if statement.word == "and" else program.any_of(parts)

    def present(self, name: str) -> Sum:
        return self.among(name, self.pieces[name].where(lambda value: value is not None))

    def _comparison(self, compare: Compare, names: list[str]) -> Sum:
        program, pieces = self.program, self.pieces
        if any(isinstance(value, str) for name in names for value in pieces[name].values):  # two texts, equal
            shared = [value for value in pieces[names[0]].values if value is not None]
            pairs = [[self.among(name, pieces[name].values == value) for name in names] for value in shared]
            return program.any_of([program.all_of(pair) for pair in pairs])
        truth, present = program.variable(whole=True), program.all_of([self.present(name) for name in names])
        program.at_most(truth, present)
        self.relations.append(Relation(compare, truth))
        # What follows only saves calls of `exact.settle`, which judges every relation in exact arithmetic.
        ends = [
            np.nan_to_num(np.array([pieces[n].low, pieces[n].high]) * float(f)) for n, f in compare.difference.terms
        ]
        constant = float(compare.difference.constant)
        size = abs(constant) + sum(np.abs(own).max() for own in ends)
        if size < TAME:
            exact = [name in self.amounts and name not in self.domains.curves for name in names]
            least, most = (
                total((constant, ONE), *((1, self.affine(name, *(own if spread else [pick(own, axis=0)] * 2)))
                                         for name, own, spread in zip(names, ends, exact, strict=True)))
                for pick in (np.min, np.max)
            )  # fmt: skip
            whole = constant.is_integer() and all((own == np.round(own[0])).all() for own in ends)
            gap = 0.5 if whole else -_TOLERANCE * size  # what a strict inequality can count on
            slack = 0.0 if whole else _TOLERANCE * size
            program.implies(truth, total((-1, least), (-gap if compare.sign == "<" else slack, ONE)), -size - 1)
            if compare.sign == "==":
                program.implies(truth, total((1, most), (slack, ONE)), -size - 1)
            else:
                failing = total((1, present), (-1, truth))
                program.implies(failing, total((1, most), (-gap if compare.sign == "<=" else slack, ONE)), -size - 1)
        return truth

    def close(self) -> None:
        """Puts each column's cuts in order. Nothing may cut a column after this."""
        for cuts in self._cuts.values():
            places = sorted(cuts)[1:-1]
            for early, late in zip(places, places[1:], strict=False):  # noqa: RUF007
                self.program.at_most(cuts[early], cuts[late])

    def located(self, name: str) -> range:
        """The run of pieces in which the last solution puts a column."""
        cuts = self._cuts[name]
        stop = min(place for place, truth in cuts.items() if self.program.value(truth) > 0.5)
        return range(max(place for place in cuts if place < stop), stop)

    def value(self, name: str) -> Any:
        """A value for a column in the last solution."""
        own, piece = self.pieces[name], self.located(name)[0]
        if name not in self.amounts or not self.amounts[name][piece]:
            return own.values[piece]
        low, high, share = own.low[piece], own.high[piece], self.program.value(self.amounts[name][piece])
        if name in self.domains.curves:
            start, end = self.domains.seen(self.domains.curves[name], [low, high])
            if start == end or not _TOLERANCE < share < 1 - _TOLERANCE:
                return float(high if share > 0.5 else low)
            values = passing(self.domains, name, low, high, level := start + (end - start) * share)
            return values[np.abs(self.domains.seen(self.domains.curves[name], values) - level).argmin()]
        value = float(np.clip(low + (high - low) * share, low, high))
        return float(round(value)) if name in self.domains.whole else value

    def make_whole(self) -> bool:
        """Requires whole numbers where the last solution wrongly has fractions, and says whether it has any."""
        program, before = self.program, len(self._counted)
        for name in sorted((self.domains.whole & {*self.amounts}) - {*self.domains.curves, *self._counted}):
            widths = (self.pieces[name].high - self.pieces[name].low).tolist()
            steps = total(*(own for own in zip(widths, self.amounts[name], strict=True) if own[0] <= _COUNTED))
            if abs(math.remainder(program.value(steps), 1)) > _TOLERANCE:
                program.require(total((1, steps), (-1, program.variable(0, _COUNTED, whole=True))), 0, 0)
                self._counted.add(name)
        return len(self._counted) > before

    def parted(self, row: Values) -> dict[str, Stretches]:
        """Finer pieces for the curved columns, if the row of the last solution is not what that took it for.

        A curve may jump over the value that was taken, and a comparison sees only the ends of its column's piece.
        """
        found, related = {}, {name for relation in self.relations for name in syntax.names(relation.compare)}
        for name, curve in self.domains.curves.items():
            own, piece = self.pieces[name], self.located(name)[0]
            if (low := own.low[piece]) < (high := own.high[piece]):
                start, end, real = self.domains.seen(curve, [low, high, row[name]])
                level = start + (end - start) * self.program.value(self.amounts[name][piece])
                if name in related and not self.domains.allows(row):
                    level, real = start / 2 + end / 2, end
                if start < level < end and abs(real - level) > 10 * _TOLERANCE * (1 + end - start):
                    found[name] = own.cut(piece, *passing(self.domains, name, low, high, level))
        return found
