"""The terms of a formula as lanes. Each takes one raw column, and is either a table or a chain of monotone steps.

A term's Python is only read, to learn which it is. Names count by the objects that they stand for.
"""

import ast
import math
import numbers
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError
from suffice.importers.curves import known_curve
from suffice.importers.estimators import quietly
from suffice.importers.formula_engines import Engine, Expression, Term
from suffice.importers.lanes import Block, Lane
from suffice.importers.steps import Clip, Curve, Listed, Mapped, Numeric, Operation, Single, Stairs, Step, around
from suffice.importers.tabulated import as_lookup, known_values, listed, objects
from suffice.models.floats import last_at_most, single
from suffice.models.limits import unsupported
from suffice.space import Choice
from suffice.space.features import Floats

_READ = (
    "A term can be one column, C() of it, NumPy's log, log1p, sqrt and their kin, center, standardize, arithmetic "
    "with a constant, a comparison with a constant, or pd.cut with listed edges."
)
_OPERATIONS = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide}


class _Opaque(Exception):
    """Python that is not known to give a table or a monotone function."""


class _Chain(NamedTuple):
    """A term is its steps, times a sign."""

    steps: tuple[Step, ...] = ()
    sign: float = 1.0


@dataclass(frozen=True)
class _Plan:
    term: Term
    column: str
    chain: _Chain | None  # None for a table
    points: Sequence[Any] = ()  # the only values at which a table can change
    levels: bool = False  # whether those are categories

    @property
    def width(self) -> int:
        return int(self.term.places.stop - self.term.places.start)


class Design:
    """A fitted formula as a transformer, which gives the model's columns but for the intercept."""

    def __init__(self, engine: Engine, columns: Sequence[str]) -> None:
        self.engine, self._columns = engine, columns
        terms = list(self.engine.terms())
        self._plans = [_read(self.engine, term, self._columns) for term in terms if term.factor is not None]
        used = dict.fromkeys(own.column for own in self._plans)
        self.feature_names_in_ = list(dict.fromkeys([*(name for name in self._columns if name in used), *used]))
        self.n_features_in_ = len(used)
        #: For each column that it gives, the place of its weight, and the sign that the weight takes.
        self.places = [at for own in self._plans for at in range(own.term.places.start, own.term.places.stop)]
        self.signs = [own.chain.sign if own.chain else 1.0 for own in self._plans for _ in range(own.width)]

    def __reduce__(self) -> Any:
        return Design, (self.engine, self._columns)

    def get_feature_names_out(self, names: Any = None) -> list[str]:
        return [self.engine.results.model.exog_names[at] for at in self.places]

    def transform(self, rows: Any) -> Floats:
        return np.asarray(self.engine.matrix(rows).reindex(rows.index).iloc[:, self.places] * self.signs, dtype=float)

    @property
    def assumed(self) -> list[str]:
        """statsmodels gives a probability of 0 or 1 where a term is infinite, and no sum can stand for that."""
        return [
            f"{own.term.label} is finite"
            for own in self._plans
            if own.chain is not None and any(isinstance(step, Curve) and _has_pole(step) for step in own.chain.steps)
        ]

    def check_types(self, types: dict[str, np.dtype[Any]]) -> None:
        for own in self._plans:
            dtype, steps = types.get(own.column, np.dtype(float)), own.chain.steps if own.chain else ()
            first = next((step for step in steps if not isinstance(step, Clip)), None)
            whole = isinstance(first, Operation) and isinstance(first.operand, int)
            if whole and (dtype.kind == "u" or (dtype.kind == "i" and dtype.itemsize < 8)):
                what = f"The term {own.term.label}, which can overflow in {dtype},"
                raise unsupported(what, f"Give {own.column!r} as int64 or float64.")

    def trace(self, block: Block, demand: Callable[[Lane, Step], Lane]) -> Block:
        lanes, found = dict(zip(self.feature_names_in_, block.lanes, strict=True)), []
        for own in self._plans:
            if own.chain is not None:
                found.append(_chained(demand(lanes[own.column], Numeric(True)), own.chain.steps))
            elif own.levels or any(isinstance(point, str) for point in own.points):
                found += self._of_categories(own, lanes[own.column], demand)
            else:
                found += self._of_numbers(own, lanes[own.column], demand)
        return Block(found)

    def _of_categories(self, own: _Plan, lane: Lane, demand: Callable[[Lane, Step], Lane]) -> list[Lane]:
        known = known_values(own.points)
        if not all(isinstance(value, str | int | float) for value in known):
            what = f"The term {own.term.label}, whose categories are neither text nor numbers,"
            raise unsupported(what, f"Fit it on {own.column!r} as text.")
        odd = []
        for value in (Choice("", known, True, True).stranger, lane.blank):
            try:
                odd.append(self._table(own, objects([known[0], value]))[1])
            except Exception:  # each engine has errors of its own
                odd.append(np.full(own.width, math.nan))
        unknown, missing = (not np.isnan(row).any() for row in odd)
        step = listed(known, unknown, missing, Mapped if self.engine.name == "formulaic" else Listed)
        # Without C(), formulaic takes numbers for categories only if they do not come as floats.
        bare = self.engine.name == "formulaic" and not own.term.label.startswith("C(")
        lane = demand(lane, replace(step, markers=(), objects=step.objects or bare))
        table = np.vstack([self._table(own, objects(known)), *np.nan_to_num(odd)])
        return [lane.then(as_lookup(known, column), dtype=np.float64) for column in table.T]

    def _of_numbers(self, own: _Plan, lane: Lane, demand: Callable[[Lane, Step], Lane]) -> list[Lane]:
        """A column of float32 may be compared with a constant, or with that constant's float32."""
        narrow = lane.dtype == np.float32
        lasts = np.unique(around([*own.points, *single(own.points).tolist() * narrow]))
        lasts = lasts[lasts < math.inf]
        values = np.append(lasts, [math.inf, math.nan])
        table = self._table(own, single(last_at_most(values)) if narrow else values)
        changes = ~np.isclose(table[:-2], table[1:-1], 0, 0, equal_nan=True).all(axis=1)
        lasts, table = lasts[changes], table[np.append(changes, [True, True])]
        lane = demand(lane, Numeric(True))
        return [lane.then(Stairs(lasts, column), dtype=np.float64) for column in table.T]

    def _table(self, own: _Plan, values: NDArray[Any]) -> Floats:
        """A term's columns for some values, with NaN where the model gives no probability."""
        import pandas as pd

        rows = pd.DataFrame({own.column: pd.Series(values, dtype=values.dtype)})
        with quietly():
            return np.asarray(self.engine.matrix(rows, own.term).reindex(rows.index), dtype=float)


def _has_pole(curve: Curve) -> bool:
    return curve.start > -math.inf and bool(np.isinf(curve(np.array([curve.start]))[0]))


def _chained(lane: Lane, steps: Sequence[Step]) -> Lane:
    for step in steps:
        if isinstance(step, Operation):
            dtype = np.result_type(lane.dtype, step.operand)
            rounded = [Single()] * (dtype == np.float32)
            lane = lane.then(replace(step, operand=float(dtype.type(step.operand))), *rounded, dtype=dtype)
        else:
            lane = lane.then(replace(step, single=lane.dtype == np.float32) if isinstance(step, Curve) else step)
    return lane


def _read(engine: Engine, term: Term, columns: Collection[str]) -> _Plan:
    assert term.factor is not None
    code, levels = term.factor.code, term.factor.levels
    for attempt in ("levels", "chain", "table"):
        parser = _Parser(engine, term.factor, columns)
        try:
            if attempt == "levels" and levels:
                return _Plan(term, parser.column(parser.unwrapped(code, "C")), None, levels, True)
            if attempt == "chain" and not levels:
                chain = parser.chain(code)
                if term.places.stop - term.places.start == 1:
                    return _Plan(term, parser.only(), chain)
            if attempt == "table":
                points = parser.points(code)
                if len({isinstance(point, str) for point in points}) == 1:
                    return _Plan(term, parser.only(), None, points)
        except _Opaque:
            continue
    raise _refusal(term, parser)


def _refusal(term: Term, parser: "_Parser") -> ModelError:
    names = {node.id for node in ast.walk(parser.factor.code) if isinstance(node, ast.Name)}
    if len(mixed := sorted(names.intersection(parser.columns))) > 1:
        what = f"The term {term.label}, which mixes the columns {' and '.join(mixed)},"
        return unsupported(what, "Put it in a column of its own. A constraint such as 'c := a / b' keeps that in step.")
    return unsupported(f"The term {term.label} in a formula", f"{_READ} Bins by pd.cut can follow any shape.")


class _Parser:
    """Reads the Python of one factor, and notes the columns that it meets."""

    def __init__(self, engine: Engine, factor: Expression, columns: Collection[str]) -> None:
        self.engine, self.factor, self.columns = engine, factor, columns
        self._met: set[str] = set()

    def only(self) -> str:
        if len(self._met) != 1:
            raise _Opaque
        return next(iter(self._met))

    def thing(self, node: ast.expr) -> Any:
        """The object that a dotted name stands for. None for a column, or for anything else."""
        if isinstance(node, ast.Name) and node.id not in self.columns and node.id not in self.factor.quoted:
            return self.factor.scope.get(node.id)
        if isinstance(node, ast.Attribute):
            owner = self.thing(node.value)
            if isinstance(owner, ModuleType) or type(owner).__module__ == "patsy.state":
                return getattr(owner, node.attr, None)
        return None

    def constant(self, node: ast.expr) -> Any:
        """A number, some text, or a list of those."""
        if isinstance(node, ast.List | ast.Tuple):
            return list(map(self.constant, node.elts))
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            return -self.number(node.operand, finite=False)
        value = node.value if isinstance(node, ast.Constant) else self.thing(node)
        return list(map(_scalar, value)) if isinstance(value, list | tuple | np.ndarray) else _scalar(value)

    def number(self, node: ast.expr, finite: bool = True) -> float:
        value = self.constant(node)
        if not isinstance(value, int | float) or (finite and not math.isfinite(value)):
            raise _Opaque
        return value

    def is_constant(self, node: ast.expr) -> bool:
        try:
            self.constant(node)
        except _Opaque:
            return False
        return True

    def calls(self, node: ast.expr, name: str) -> bool:
        return isinstance(node, ast.Call) and bool(node.args) and self.thing(node.func) is self.engine.builtin(name)

    def unwrapped(self, node: ast.expr, *wrappers: str) -> ast.expr:
        """What is inside `I()`, and inside any other of the engine's calls that leave values as they are."""
        while isinstance(node, ast.Call) and any(self.calls(node, name) for name in ("I", *wrappers)):
            for setting in (*node.args[1:], *(keyword.value for keyword in node.keywords)):
                if any(getattr(part, "id", None) in self.columns for part in ast.walk(setting)):
                    raise _Opaque  # such as levels that depend on the other rows
            node = node.args[0]
        return node

    def column(self, node: ast.expr) -> str:
        node = self.unwrapped(node)
        if isinstance(node, ast.Name) and not self.is_constant(node):
            name = self.factor.quoted.get(node.id, node.id)
        elif isinstance(node, ast.Name) and np.ndim(self.thing(node)):  # an array beside the frame stands for a column
            name = node.id
        elif not (
            isinstance(node, ast.Call) and self.calls(node, "Q") and isinstance(self.constant(node.args[0]), str)
        ):
            raise _Opaque
        else:
            name = self.constant(node.args[0])
        self._met.add(name)
        return name

    def chain(self, node: ast.expr) -> _Chain:
        node = self.unwrapped(node)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            return _operated(self.chain(node.operand), np.multiply, -1)
        if isinstance(node, ast.BinOp) and (apply := _OPERATIONS.get(type(node.op))):
            if self.is_constant(node.right):
                return _operated(self.chain(node.left), apply, self.number(node.right))
            if apply is np.divide:
                raise _Opaque
            inner = self.chain(node.right)
            if apply is np.subtract:
                inner, apply = inner._replace(sign=-inner.sign), np.add
            return _operated(inner, apply, self.number(node.left))
        if isinstance(node, ast.Call) and node.args and not self.calls(node, "Q"):
            return self._called(node, self.chain(node.args[0]))
        self.column(node)
        return _Chain()

    def _called(self, call: ast.Call, inner: _Chain) -> _Chain:
        function, rest = self.thing(call.func), call.args[1:]
        settings = {str(keyword.arg): self.constant(keyword.value) for keyword in call.keywords}
        if not rest and (scaling := self.engine.scaling(function, call, settings)):
            for apply, operand in zip((np.subtract, np.divide), scaling, strict=True):
                inner = inner if operand is None else _operated(inner, apply, operand)
            return inner
        if settings or inner.sign < 0:
            raise _Opaque
        step: Step | None = None if rest else known_curve(function)
        ends = [self.number(end, finite=False) for end in rest]
        ends = [*[-math.inf] * (function is np.minimum), *ends, *[math.inf] * (function is np.maximum)]
        if any(function is own for own in (np.clip, np.minimum, np.maximum)) and len(ends) == 2 and ends[0] <= ends[1]:
            step = Clip(*map(float, ends))
        if step is None:
            raise _Opaque
        return _Chain((*inner.steps, step))

    def points(self, node: ast.expr) -> list[Any]:
        """The constants with which a raw column is compared, where nothing else is done to it."""
        import pandas as pd

        node = self.unwrapped(node, "C")
        found: Any
        if isinstance(node, ast.UnaryOp):
            return self.points(node.operand)
        if isinstance(node, ast.BinOp):
            return [point for own in (node.left, node.right) if not self.is_constant(own) for point in self.points(own)]
        if isinstance(node, ast.Compare) and len(node.ops) == 1:
            raw, fixed = (node.left, node.comparators[0])[:: -1 if self.is_constant(node.left) else 1]
            equal = isinstance(node.ops[0], ast.Eq | ast.NotEq)
            if not equal and not isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
                raise _Opaque
            found = [self.constant(fixed) if equal else self.number(fixed)]
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "isin" and len(node.args) == 1:
            raw, found = node.func.value, self.constant(node.args[0])  # type: ignore[attr-defined]
        elif isinstance(node, ast.Call) and self.thing(node.func) is pd.cut and node.args:
            given = list(map(self.constant, node.args[1:]))
            settings = {keyword.arg: self.constant(keyword.value) for keyword in node.keywords}
            raw, found = node.args[0], given[0] if given else settings.get("bins")  # a count of bins follows the rows
        else:
            raise _Opaque
        if not isinstance(found, list) or any(isinstance(point, list) for point in found):
            raise _Opaque
        self.column(raw)
        return found


def _scalar(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | numbers.Real) or value != value:
        raise _Opaque
    return value


def _operated(chain: _Chain, apply: np.ufunc, operand: Any) -> _Chain:
    """Signs are kept out of the steps, so that those never fall. That changes no rounding."""
    if np.ndim(operand) or not np.isfinite(operand):
        raise _Opaque
    if apply in (np.add, np.subtract):
        return _Chain((*chain.steps, Operation(apply, operand if chain.sign > 0 else -operand)), chain.sign)
    if operand == 0:
        raise _Opaque
    operand = float(operand) if apply is np.divide and isinstance(operand, int) else operand
    return _Chain((*chain.steps, Operation(apply, abs(operand))), chain.sign * math.copysign(1, operand))
