"""Constraints over a table's columns, through the same space and theory that a model's use."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffice.constraints.schema import build_space
from suffice.constraints.syntax import Line, names
from suffice.constraints.theory import Theory
from suffice.errors import suggestion
from suffice.samples.columns import Categories, Dates, Series
from suffice.space import Choice, Column, Space
from suffice.space.features import Floats
from suffice.space.habits import MANY
from suffice.tables.table import Table


def space_of(columns: Sequence[Series], codes: Floats, lines: Sequence[Line]) -> tuple[Space, list[Line]]:
    """The space of the columns that some lines name, and those lines with the domains that they imply."""
    known = {column.name: position for position, column in enumerate(columns)}
    examples: dict[str, NDArray[np.generic]] = {}
    for line in lines:
        for name in names(line.statement):
            if name not in known:
                raise line.error(f"There is no column {name!r}.{suggestion(name, known)}")
            if name in examples:
                continue
            column = columns[known[name]]
            if isinstance(column, Categories | Dates):
                found = map(column.decode, pd.unique(codes[known[name]]).tolist())
                examples[name] = np.fromiter(found, dtype=object).repeat(MANY)  # a sample lists even its rarest
            else:
                examples[name] = codes[known[name]]
    return build_space([Column(name, "any") for name in examples], True, Table(examples, named=True), lines)


class Feasibility:
    """Which rows the constraints allow. Its space has only the columns that they name."""

    def __init__(self, columns: Sequence[Series], codes: Floats, lines: Sequence[Line]) -> None:
        self.theory = Theory(*space_of(columns, codes, lines))
        known = [column.name for column in columns]
        self.positions = [known.index(name) for name in self.theory.space.names]
        self._scopes = [{known.index(name) for name in names(line.statement)} for line in lines]

    @property
    def listed(self) -> list[str]:
        """The columns that take one of some listed values."""
        return [feature.name for feature in self.theory.space.features if isinstance(feature, Choice)]

    def hold(self, columns: Sequence[Series], codes: Floats) -> NDArray[np.bool_]:
        """Which rows are feasible. `codes` has one row a column."""
        if not self.positions:
            return np.ones(codes.shape[1], dtype=bool)
        points = np.empty((codes.shape[1], len(self.positions)))
        for place, (feature, position) in enumerate(zip(self.theory.space.features, self.positions, strict=True)):
            column = columns[position]
            if isinstance(feature, Choice) or isinstance(column, Categories):
                order, distinct = pd.factorize(codes[position])
                found = [feature.code(column.decode(code)) for code in (*distinct.tolist(), math.nan)]
                points[:, place] = np.array(found)[order]
            else:
                points[:, place] = codes[position]
        return self.theory.hold(points)

    def groups(self, count: int) -> NDArray[np.intp]:
        """A number for each column, shared by those that the constraints tie together."""
        groups = np.arange(count)
        for scope in filter(None, self._scopes):
            joined = groups[sorted(scope)]
            groups[np.isin(groups, joined)] = joined.min()
        return groups
