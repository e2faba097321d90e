"""The table from which a command's explainer learns its columns: the data, or else some of the rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.tables.table import NULLABLE, SINGLE, Table, joined
from suffice.tables.text import Hint
from suffice.tables.values import is_missing, parse_number

_SAMPLE = 200_000  # cells of a streamed table that stand in for it as data


def in_forms(table: Table, stored: Table) -> Table:
    """A table with the columns of 32-bit floats that another has."""
    columns, forms = dict(table.columns), dict(table.forms)
    for name in table.columns.keys() & stored.forms.keys() - forms.keys():
        if own := stored.forms[name] & {SINGLE, NULLABLE}:
            numbers = [parse_number(cell) if isinstance(cell, str) else cell for cell in columns[name].tolist()]
            columns[name] = np.array(numbers, dtype=np.float32 if SINGLE in own else np.float64)
            forms[name] = own
    return replace(table, columns=columns, forms=forms)


def without_words(table: Table, known: Sequence[Hint], named: bool) -> Table:
    """The table without the words in its columns of numbers, so that one bad row leaves the others' answers alone."""
    names = [column.name for column in known] if named else list(table.columns)
    columns = dict(table.columns)
    for name, column in zip(names, known, strict=False):
        if column.kind == "number" and name in columns and columns[name].dtype == object:
            numbers = [value for value in columns[name] if not isinstance(value, str)] or [math.nan]
            columns[name] = np.array([numbers[0] if isinstance(value, str) else value for value in columns[name]])
    return replace(table, columns=columns)


def telling_rows(batches: Iterator[Table], features: set[str]) -> Table:
    """The first rows, with each later one that shows a new extreme, type or category of `features`."""
    parts: list[Table] = []
    seen: set[tuple[str, Any]] = set()
    extremes: dict[tuple[str, int], float] = {}
    cells = 0
    for batch in batches:
        telling = set()
        for name, column in batch.columns.items():
            if column.dtype != object:
                shown = {column.dtype.kind: 0}
                for sign in (1, -1):
                    signed = np.where(np.isfinite(column), sign * column.astype(float), -math.inf)
                    if signed.max() > extremes.get((name, sign), -math.inf):
                        extremes[name, sign] = signed.max()
                        telling.add(int(signed.argmax()))
            else:
                last = dict(zip(column.tolist(), range(len(column)), strict=True)) if name in features else {}
                shown = {value: at for value, at in last.items() if not is_missing(value)}
            telling |= {at for value, at in shown.items() if (name, value) not in seen}
            seen |= {(name, value) for value in shown}
        if cells < _SAMPLE:
            parts.append(batch)
        elif telling:
            parts.append(replace(batch, columns={name: c[sorted(telling)] for name, c in batch.columns.items()}))
        cells += len(batch) * len(batch.columns)
    return joined(parts)


def padded(column: NDArray[Any], length: int) -> NDArray[Any]:
    distinct = list(dict.fromkeys(column.tolist()))[:length]
    return np.array(distinct + [math.nan] * (length - len(distinct)), dtype=object)
