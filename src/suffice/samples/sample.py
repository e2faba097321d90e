"""The rows, their decisions, and one bit set for each condition that many questions will use."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffice.constraints.syntax import Line
from suffice.errors import ModelError, RowError, counted, listing
from suffice.models.bitsets import members, pack, without
from suffice.results.claims import Scope
from suffice.samples.columns import (
    Categories,
    Dates,
    Numbers,
    Series,
    aligned,
    column_names,
    one_row,
    positions,
    read_columns,
)
from suffice.samples.feasibility import Feasibility
from suffice.samples.identifiers import identifies, require_plain
from suffice.space.conditions import roundings
from suffice.space.features import Floats
from suffice.tables.table import Table
from suffice.tables.values import is_missing, plain

LARGEST = 1e308  # that the constraint language can write
_COMMON = 64  # a category keeps its bit set if it holds one row in this many


class Subject(NamedTuple):
    """The row to explain. Its columns list its own categories, even those that the sample lacks."""

    columns: Sequence[Series]
    point: Floats
    #: By position, the value of each identifier, or the first row's where it has none, so that a function takes it.
    names: Mapping[int, Any]

    def cells(self, codes: Floats) -> list[list[Any]]:
        """Rows in the user's values and under this row's identifiers, with one list a column."""
        return [
            [self.names[position]] * len(own) if position in self.names else list(map(column.decode, own))
            for position, (column, own) in enumerate(zip(self.columns, codes.tolist(), strict=True))
        ]


class Sample:
    """Immutable once built, so that no answer depends on an earlier question."""

    def __init__(
        self,
        table: Table,
        labels: NDArray[np.intp],
        classes: Sequence[Hashable],
        lines: Sequence[Line],
        identifiers: Iterable[str] | None,
        grid: int,
    ) -> None:
        self.labels, self.classes = labels, tuple(classes)
        given = None if identifiers is None else positions(column_names(table), identifiers)
        declared = [column_names(table)[position] for position in given or ()]
        text = [name for name in declared if name in table.columns and table.columns[name].dtype == object]
        self.columns, self.codes = read_columns(table, text)
        for column, codes in zip(self.columns, self.codes, strict=True):
            if column.name not in (*declared, *table.categories):
                require_plain(column, codes)
        self.feasibility = Feasibility(self.columns, self.codes, lines)
        listed = [c.name for c in self.columns if type(c) is Numbers and c.name in self.feasibility.listed]
        if listed:
            self.columns, self.codes = read_columns(table, [*text, *listed])
        self.names, self.size, self.grid, self._lines = [c.name for c in self.columns], len(table), grid, lines
        self.feasible = pack(self.feasibility.hold(self.columns, self.codes))
        detected = (p for p, column in enumerate(self.columns) if identifies(column, self.codes[p]))
        unused = list(detected) if given is None else given
        self.identifiers = tuple(self.names[position] for position in sorted(unused))
        #: The columns that a reason may name.
        self.used = [position for position in range(len(self.names)) if position not in unused]
        if not self.used:
            raise RowError(
                f"Every column identifies rows ({listing(self.identifiers)}), so none can be a reason. "
                "If that is wrong, say which do with identifiers= (--identifiers)."
            )
        if not self.feasible:
            try:
                self.read([cells[0] for cells in table.columns.values()])
            except RowError as error:
                raise RowError(f"No row of the sample meets the constraints. Row 0: {error}") from None
        present = np.unique(labels[members(self.feasible)])
        if len(present) < 2:
            raise ModelError(
                f"Every row of the sample gets {classes[present[0]]!r}. A reason needs two classes or more, "
                "as it sets one apart from the others."
            )
        self.distinct: dict[int, Floats] = {}
        self.thresholds: dict[tuple[int, int], Floats] = {}
        self.gaps = [bool(np.isnan(codes).any()) for codes in self.codes]
        self._rows: dict[tuple[int, int, float], int] = {}
        for position in self.used:
            self._index(position)
        self._telling = sorted(self.used, key=lambda position: -len(self.distinct.get(position, ())))

    def of_class(self, label: Hashable) -> int:
        return self.feasible & pack(self.labels == self.classes.index(label)) if label in self.classes else 0

    def rows(self, position: int, sign: int, limit: float) -> int:
        """The rows for which `meets` holds."""
        found = self._rows.get((position, sign, limit))
        return pack(meets(self.codes[position], sign, limit)) if found is None else found

    def read(self, row: Any) -> Subject:
        """Reads a Series, dict, sequence or one-row frame. Refuses one that breaks a constraint."""
        needed = [*self.used, *self.feasibility.positions]
        cells = aligned(one_row(row), self.names, [self.names[position] for position in needed])
        values = [cells[name][0] if name in cells else math.nan for name in self.names]
        names = {}
        for position in set(range(len(values))).difference(self.used):
            own = values[position]
            names[position] = self.columns[position].decode(self.codes[position, 0]) if is_missing(own) else plain(own)
            if position not in needed:  # listing a new one would copy all the others
                values[position] = math.nan
        pairs = list(zip(self.columns, values, strict=True))
        columns = [column.holding(value) if isinstance(column, Categories) else column for column, value in pairs]
        point = np.array([column.code(value) for column, value in zip(columns, values, strict=True)], dtype=float)
        if self._lines:
            theory = self.feasibility.theory
            theory.admit(theory.space.read([columns[p].decode(point[p]) for p in self.feasibility.positions]))
        return Subject(columns, point, names)

    def equal(self, point: Floats) -> NDArray[np.intp]:
        """The feasible rows that equal a point, identifiers aside."""
        first, *rest = self._telling
        found = members(self.feasible & self.rows(first, 0, point[first]))
        for position in rest:
            if len(found):
                found = found[meets(self.codes[position, found], 0, point[position])]
        return found

    @cached_property
    def conflicts(self) -> tuple[tuple[int, ...], ...]:
        rows = members(self.feasible)
        groups = np.zeros(len(rows), dtype=np.intp)
        for position in self.used:
            values, distinct = pd.factorize(self.codes[position, rows], use_na_sentinel=False)
            groups = pd.factorize(groups * len(distinct) + values)[0]
            one = np.empty(len(rows), dtype=np.intp)
            one[groups] = self.labels[rows]
            mixed = np.isin(groups, groups[one[groups] != self.labels[rows]])
            rows, groups = rows[mixed], pd.factorize(groups[mixed])[0]
        found: dict[int, list[int]] = {}
        for row, group in zip(rows.tolist(), groups.tolist(), strict=True):
            found.setdefault(group, []).append(row)
        return tuple(map(tuple, found.values()))

    @cached_property
    def infeasible(self) -> tuple[int, ...]:
        return tuple(members(without((1 << self.size) - 1, self.feasible)).tolist())

    @cached_property
    def summary(self) -> str:
        text = f"only the sample's {counted(self.size - len(self.infeasible), 'row')}"
        if self.infeasible:
            text += f" that meet the constraints (left out: {numbered(self.infeasible)})"
        if self.identifiers:
            text += f"; never used, because they identify rows: {listing(self.identifiers)}"
        return text

    def scope(self, *limits: str) -> Scope:
        return Scope("sample", self.summary, len(self._lines), limits=limits)

    def threshold(self, position: int, sign: int, value: float) -> float:
        """A short limit on `sign * column` that admits `value`, and the same rows as `value` itself does.

        It also stays on the same side of every midpoint between rows, where a coherent tree cuts.
        """
        distinct, own = self.distinct[position], sign * value
        if own == -math.inf:  # which has no spelling
            return float(np.nextafter(sign * distinct[np.isfinite(distinct)], own).min(initial=-LARGEST))
        if isinstance(self.columns[position], Dates) or len(repr(own)) < 9 or not math.isfinite(own):
            return own
        rising = distinct if sign > 0 else distinct[::-1]
        at = np.searchsorted(distinct, value, "right") if sign > 0 else len(distinct) - np.searchsorted(distinct, value)
        if not 0 < at < len(distinct):
            return own
        beyond = sign * float(rising[at])
        middle = sign * float(rising[at - 1]) / 2 + beyond / 2
        room = middle if own <= middle else beyond
        return next((rounded for rounded in roundings(own, up=True) if rounded < room), own)

    def _index(self, position: int) -> None:
        column, codes = self.columns[position], self.codes[position]
        distinct, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
        if isinstance(column, Categories):
            keys = [(0, float(code)) for code in distinct[counts * _COMMON >= self.size]]
        else:
            self.distinct[position], keys = distinct, []
            values = _thin(column, distinct, counts, self.grid)
            for sign in (1, -1):
                useful = values[sign * values < sign * distinct[-1 if sign > 0 else 0]] if len(values) else values
                limits = [self.threshold(position, sign, value) for value in useful.tolist()]
                # The limit 'infinity' says only that the value is not missing.
                self.thresholds[position, sign] = np.array(sorted({*limits, *[math.inf] * self.gaps[position]}))
                keys += [(sign, limit) for limit in self.thresholds[position, sign].tolist()]
        self._rows |= {(position, sign, limit): pack(meets(codes, sign, limit)) for sign, limit in keys}


def meets(codes: Floats, sign: int, limit: float) -> NDArray[np.bool_]:
    """Whether `sign * code <= limit`. With sign 0, whether the code is `limit`, which may be missing."""
    if sign:
        return codes <= limit if sign > 0 else codes >= -limit
    return np.isnan(codes) if math.isnan(limit) else np.equal(codes, limit)


def within(codes: Floats, low: float, high: float) -> NDArray[np.bool_]:
    """Whether codes lie in a span. The span of NaN holds the missing value alone."""
    return np.isnan(codes) if math.isnan(low) else (low <= codes) & (codes <= high)


def alike(codes: Floats, point: Floats) -> NDArray[np.bool_]:
    """For each row and column, whether it has the point's value there, which may be missing."""
    return np.asarray((point == codes.T) | (np.isnan(codes.T) & np.isnan(point)))


def numbered(rows: Sequence[int]) -> str:
    return f"row{'s' * (len(rows) > 1)} {listing(map(str, rows))}"


def _thin(column: Numbers, distinct: Floats, counts: NDArray[np.intp], grid: int) -> Floats:
    """At most `grid` values. Half of the weight is by rows and half by values, so a common value hides no tail."""
    if len(distinct) <= grid:
        return distinct
    weight = np.cumsum(counts / counts.sum() + 1 / len(distinct)) / 2
    values = distinct[np.unique(np.searchsorted(weight, (np.arange(grid) + 0.5) / grid))].tolist()
    # A value a little above a quantile does as well, and is easier to read.
    pairs = zip(values, [*values[1:], float(distinct[-1])], strict=True)
    return np.array([column.roundest(value, value * 0.75 + after * 0.25) for value, after in pairs])
