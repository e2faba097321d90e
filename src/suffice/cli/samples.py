"""Reads tables for the commands that have no model to say what each column holds."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from suffice.cli.options import split
from suffice.errors import RowError
from suffice.space import Column
from suffice.tables.table import Table

Categories = Annotated[str | None, Option(metavar="A,B", help="Columns of codes, to be read as text with no order.")]


def read_sample(path: Path, categories: str | None, ignore: str | None) -> Table:
    """A table without the columns to ignore."""
    from suffice.samples.columns import positions
    from suffice.tables.text import typed

    text = _read_rows(path)
    names = list(text.columns)
    coded, ignored = ([names[at] for at in positions(names, split(given) or ())] for given in (categories, ignore))
    if len(ignored) == len(names):
        raise RowError(f"--ignore leaves no column of {path}.")
    text = replace(text, columns={name: cells for name, cells in text.columns.items() if name not in ignored})
    coded += [name for name, cells in text.columns.items() if name not in coded and _are_codes(set(cells))]
    words = {name: sorted({cell.strip() for cell in text.columns.get(name, ())} - {""}) for name in coded}
    columns = [
        Column(name, "category", tuple(words[name])) if words.get(name) else Column(name, "any")
        for name in text.columns
    ]
    table = typed(text, columns, named=True)
    return replace(table, categories=table.categories | dict.fromkeys(coded, ()))


def _are_codes(cells: set[str]) -> bool:
    """Whether a column is digits with leading zeros, which reading it as numbers would lose."""
    words = {cell.strip() for cell in cells if re.search(r"\d", cell)}
    return any(re.match(r"0\d", word) for word in words) and all(map(str.isdecimal, words))


def read_like(path: Path, sample: Table) -> Table:
    """Another table, in which a column that is text in the sample stays text."""
    from suffice.tables.text import typed

    columns = []
    for name, cells in sample.columns.items():
        words = (
            [cell for cell in dict.fromkeys(cells.tolist()) if isinstance(cell, str)] if cells.dtype == object else []
        )
        columns.append(Column(name, "category", tuple(words)) if words else Column(name))
    return typed(_read_rows(path), columns, named=True)


def _read_rows(path: Path) -> Table:
    from suffice.tables.text import read_text

    text = read_text(path)
    if not len(text):
        raise RowError(f"{path} has a header but no rows.")
    return text
