"""What the model, the constraints and the data say of a column, before its cells are read."""

from dataclasses import replace
from typing import Any

import numpy as np

from suffice.constraints import syntax
from suffice.models.model import Model
from suffice.tables.table import Table
from suffice.tables.text import Hint
from suffice.tables.values import parse_number


def hints(model: Model, constraints: list[syntax.Line]) -> list[Hint]:
    """The model's columns and the constraints' own, typed by the lines, so that no stray cell decides."""
    styled = any(column.style != "decimal" for column in model.columns)
    columns = {}
    for own in model.columns:
        cuts = np.abs(own.cuts[np.abs(own.cuts) < 1e30])
        fractions = styled and own.kind == "number" and own.style == "decimal"
        columns[own.name] = Hint(
            own.name, own.kind, own.categories, fractions, float(np.median(cuts) if cuts.size else 0)
        )
    for source in model.inputs:
        if (own := model.columns[source.column]).exact:  # a scaler takes a usual value to zero
            start, end = source.encode(np.array([0.0, 1.0])).tolist()
            columns[own.name] = replace(columns[own.name], typical=abs(start / (end - start)) if end != start else 0.0)
    if not model.named:
        return list(columns.values())
    lines = [*constraints, *model.lines]
    atoms = [atom for line in lines for atom in syntax.atoms(line.statement)]
    tested: dict[str, list[Any]] = {}  # what each column is compared with
    for line, _ in syntax.definitions_in(lines):
        tested |= {name: [0] for name in line.columns}
    for atom in atoms:
        if isinstance(atom, syntax.Member):
            tested.setdefault(atom.name, []).extend(atom.values)
        elif (atom.sign != "==") if isinstance(atom, syntax.Compare) else (atom.what != "missing"):  # needs numbers
            for name in syntax.names(atom):
                tested.setdefault(name, []).append(0)
    for name, values in tested.items():
        texts = tuple(value for value in values if isinstance(value, str))
        if name in columns and columns[name].kind != "any":
            continue
        if not texts:
            columns[name] = Hint(name, "number")
        elif any(parse_number(word) is not None for word in texts):  # codes, such as "01234"
            columns[name] = Hint(name, "category", texts)
    return list(columns.values())


def sized(hint: Hint, data: Table) -> Hint:
    """A hint with the usual size of its column in the data."""
    cells = data.columns.get(hint.name)
    if cells is None or cells.dtype.kind not in "iuf" or not np.isfinite(cells).any():
        return hint
    return replace(hint, typical=max(hint.typical, float(np.median(np.abs(cells[np.isfinite(cells)])))))
