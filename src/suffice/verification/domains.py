"""The verifier's own view of the space: each column's values, cut into pieces that nothing tells apart.

It is worked out from the model's columns and the constraints' text, by evaluating them on raw values.
"""

import math
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.constraints import syntax
from suffice.constraints.syntax import Compare, Is, Line, Member, Statement
from suffice.errors import RowError
from suffice.models.model import Input, Model
from suffice.models.networks import Curved
from suffice.models.rules import is_met
from suffice.space import Column
from suffice.space.features import Floats
from suffice.tables.values import spelling

Values = Mapping[str, Any]  # a row by name, in which None is missing

_MAX = sys.float_info.max


def holds(statement: Statement, row: Values) -> bool:
    try:
        return is_met(statement, row)
    except (RowError, ValueError):  # text where a number is needed
        return False


@dataclass(frozen=True)
class Stretches:
    """Some of a column's values, in rising order with the missing one last."""

    values: NDArray[Any]  # one value of each piece
    low: NDArray[np.float64]  # the ends of each piece; NaN where it is not a number
    high: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.values)

    @property
    def ends(self) -> tuple[float, float]:
        return float(np.fmin.reduce(self.low, initial=math.inf)), float(np.fmax.reduce(self.high, initial=-math.inf))

    def where(self, test: Callable[[Any], bool]) -> NDArray[np.bool_]:
        return np.array([test(value) for value in self.values.tolist()], dtype=bool)

    def keep(self, mask: NDArray[np.bool_]) -> "Stretches":
        return Stretches(self.values[mask], self.low[mask], self.high[mask])

    def cut(self, piece: int, last: float, first: float) -> "Stretches":
        """With one piece as two: up to `last`, and from `first`."""
        values = np.insert(self.values, piece, last)
        values[piece + 1] = first
        return Stretches(values, np.insert(self.low, piece + 1, first), np.insert(self.high, piece, last))


class Domains:
    """The rows that a model accepts and some constraints allow."""

    def __init__(
        self, model: Model, features: Sequence[Mapping[str, Any]], lines: Sequence[Line], missing: bool, tied: bool
    ) -> None:
        self.model, self.tied = model, tied
        self.names: list[str] = [feature["name"] for feature in features]
        self.inputs = self.names[: len(model.columns)]
        columns = [*model.columns, *(Column(name, "any") for name in self.names[len(model.columns) :])]
        # A results file spells out categories such as intervals, which only the model needs as they are.
        self._own_values = {n: {spelling(v): v for v in c.categories} for n, c in zip(self.names, columns, strict=True)}
        self.columns = {
            name: replace(column, categories=tuple(self._own_values[name]))
            for name, column in zip(self.names, columns, strict=True)
        }
        curved = [model.inputs[at] for at in model.score.curved] if isinstance(model.score, Curved) else []
        #: The input of each column that has a curved one. Its others are constant on each piece.
        self.curves = {self.inputs[source.column]: source for source in curved}
        self._missing = missing
        self._atoms = [atom for line in (*lines, *model.lines) for atom in syntax.atoms(line.statement)]
        flags = {atom.name: None for atom in self._atoms if isinstance(atom, Is) and atom.what == "true"}
        statements = [*(Member(name, (0, 1), True) for name in flags), *(line.statement for line in lines)]
        scoped = [(statement, syntax.names(statement)) for statement in statements]
        self._checks = [(scope, _remembering(s, scope)) for s, scope in scoped if tied or len(scope) < 2]
        self._own = {name: [s for s, scope in scoped if scope == [name]] for name in self.names}
        #: The constraints that are not about exactly one column.
        self.ties = [statement for statement, scope in scoped if not scope or (tied and len(scope) > 1)]
        self.listed = {feature["name"]: self._listed(feature) for feature in features}
        self.whole = {atom.name for atom in self._atoms if isinstance(atom, Is) and atom.what == "integer"}
        sums = [syntax.names(atom) for atom in self._atoms if isinstance(atom, Compare)]
        self._finite = self.whole.union(*(names for names in sums if len(names) > 1))

    def _listed(self, feature: Mapping[str, Any]) -> list[Any] | None:
        """A column's categories, or None if it holds numbers."""
        name, given = feature["name"], feature.get("values")
        column = self.columns[name]
        if column.kind == "category" and not column.unknown:
            return list(column.categories)
        atoms = [atom for atom in self._atoms if name in syntax.names(atom)]
        named = [value for atom in atoms if isinstance(atom, Member) for value in atom.values]
        # The file is believed only where neither the model nor a line shows what the column holds.
        stated = given is not None and (not given or any(isinstance(value, str) for value in given))
        text = any(isinstance(value, str) for value in named) or (stated and not any(map(_needs_numbers, atoms)))
        if column.kind == "number" or (column.kind == "any" and not text):
            return None
        return list(dict.fromkeys([*column.categories, *(given or ()), *named]))

    def _open(self, name: str) -> bool:
        """Whether a column of categories takes unlisted ones."""
        return self.columns[name].kind == "any" or self.columns[name].unknown

    def accepts(self, name: str, value: Any) -> bool:
        column, listed = self.columns[name], self.listed[name]
        if value is None:
            return self._missing and column.missing
        if listed is not None:
            return self._open(name) or value in listed
        if not isinstance(value, int | float) or (name in self._finite and not math.isfinite(value)):
            return False
        return bool(column.low <= value <= column.high)

    def allows(self, row: Values) -> bool:
        return all(self.accepts(name, row[name]) for name in self.names) and self.obeys(row)

    def obeys(self, row: Values) -> bool:
        return all(check(*(row[name] for name in scope)) for scope, check in self._checks)

    def pieces(
        self, name: str, marks: Iterable[float] = (), more: Iterable[Statement] = (), coarse: bool = False
    ) -> Stretches:
        """What a column may hold on its own. `marks`, and the numbers in `more`, become pieces by themselves.

        With `coarse`, neither the model nor a constraint between columns cuts a number.
        """
        listed, extra = self.listed[name], [atom for statement in more for atom in syntax.atoms(statement)]
        if listed is None:
            atoms = [atom for own in self._own[name] for atom in syntax.atoms(own)] if coarse else self._atoms
            cuts = np.empty(0) if coarse else self.columns[name].cuts
            low, high = self._intervals(name, cuts, [*marks, *_constants(name, [*atoms, *extra])])
            values: list[Any] = np.clip(0.0, low, high).tolist()
        else:
            named = [value for atom in extra if isinstance(atom, Member) for value in atom.values]
            values = _with_stranger(list(dict.fromkeys([*listed, *named]))) if self._open(name) else list(listed)
            numeric = all(isinstance(value, int | float) for value in values)
            values = sorted(values) if numeric else values
            low = high = np.array(values if numeric else [math.nan] * len(values), dtype=float)
        every = Stretches(np.array([*values, None], dtype=object), np.append(low, math.nan), np.append(high, math.nan))
        own = self._own[name]
        return every.keep(every.where(lambda v: self.accepts(name, v) and all(holds(s, {name: v}) for s in own)))

    def _intervals(self, name: str, cuts: Floats, marks: list[float]) -> tuple[Floats, Floats]:
        column = self.columns[name]
        least, most = (
            (max(column.low, -_MAX), min(column.high, _MAX)) if name in self._finite else (column.low, column.high)
        )
        with np.errstate(over="ignore"):
            ends = np.unique(np.concatenate([cuts, marks, np.nextafter(marks, -math.inf)]))
            ends = ends[(ends >= least) & (ends < most)]
            low, high = np.append(least, np.nextafter(ends, math.inf)), np.append(ends, most)
        if name in self.whole:
            low, high = np.ceil(low), np.floor(high)
        return low[low <= high], high[low <= high]

    def predict(self, rows: Sequence[Values]) -> list[int]:
        with warnings.catch_warnings(action="ignore"):
            columns = [self.raw(name, [row[name] for row in rows]) for name in self.inputs]
            return self.model.library.predict(columns).tolist() if rows else []

    def seen(self, source: Input, values: Iterable[Any]) -> Floats:
        """What an input makes of some values of its column."""
        with np.errstate(all="ignore"):
            return np.asarray(source.encode(self.raw(self.inputs[source.column], values)), dtype=float)

    def raw(self, name: str, values: Iterable[Any]) -> NDArray[Any]:
        """Values as a model's functions take them."""
        kind = float if self.listed[name] is None else object
        own = self._own_values[name]
        return np.array([math.nan if value is None else own.get(value, value) for value in values], dtype=kind)


def _needs_numbers(atom: Compare | Member | Is) -> bool:
    return not atom.equates if isinstance(atom, Compare) else isinstance(atom, Is) and atom.what != "missing"


def _remembering(statement: Statement, scope: Sequence[str]) -> Callable[..., bool]:
    return lru_cache(4096)(lambda *values: holds(statement, dict(zip(scope, values, strict=True))))


def _constants(name: str, atoms: Iterable[Compare | Member | Is]) -> Iterable[float]:
    """The numbers at which a test of this column alone may change its answer."""
    for atom in atoms:
        if syntax.names(atom) != [name]:
            continue
        if isinstance(atom, Member):
            yield from (float(value) for value in atom.values if isinstance(value, int | float))
        elif isinstance(atom, Is):
            yield from [1.0] * (atom.what == "true")
        elif factor := atom.difference.terms[0][1]:
            yield float(min(max(-atom.difference.constant / factor, Fraction(-_MAX)), Fraction(_MAX)))


def _with_stranger(values: list[Any]) -> list[Any]:
    """Some categories, and one more that stands for all others."""
    if values and all(isinstance(value, int | float) for value in values):
        return [*values, math.floor(max(values)) + 1]
    return [*values, "?" * (1 + max((len(str(value)) for value in values), default=0))]
