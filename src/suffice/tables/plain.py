"""Reads a file when there is no model to say what each column holds."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from suffice.errors import RowError, counted, fold
from suffice.tables.files import Sheet, Text, words
from suffice.tables.numerals import read_number
from suffice.tables.table import Table
from suffice.tables.text import Hint, typed
from suffice.tables.values import column_named, is_absent

_FEW = 200  # spellings, beyond which a column is free text and not categories


def read_plain(
    path: Path, encoding: str = "utf-8", categories: Iterable[str] = (), ignore: Iterable[str] = ()
) -> Table:
    """A table without the columns to ignore. Those in `categories` are taken as they were typed."""
    cells = _rows(Sheet(path, encoding))
    declared, ignored = ([column_named(name, cells.columns) for name in given] for given in (categories, ignore))
    if len(set(ignored)) == len(cells.columns):
        raise RowError(f"--ignore leaves no column of {path}.")
    cells = replace(cells, columns={name: own for name, own in cells.columns.items() if name not in ignored})
    if not isinstance(cells, Text):
        for name, own in cells.columns.items():
            if own.dtype == object and name not in declared:
                _refuse_slips(name, own.tolist())
        return replace(cells, categories=dict.fromkeys(declared, ()) | cells.categories)
    coded = [name for name, own in cells.columns.items() if name in declared or _are_codes(set(own))]
    listed = {name: tuple(sorted(set(words(cells, name)) - {""})) for name in coded}
    table = typed(
        cells, [Hint(name, "category", listed[name]) if listed.get(name) else Hint(name) for name in cells.columns]
    )
    for name, own in table.columns.items():
        if own.dtype == object and name not in coded:
            _refuse_slips(name, own.tolist())
            _refuse_stray_words(name, words(cells, name))
    return replace(table, categories=dict.fromkeys(coded, ()))


def read_like(path: Path, encoding: str, sample: Table) -> Table:
    """Another table, in which a column that is text in the sample stays text."""
    hints = []
    for name, cells in sample.columns.items():
        listed = tuple(cell for cell in dict.fromkeys(cells.tolist()) if isinstance(cell, str))
        hints.append(Hint(name, "category" if listed else "number", listed))
    return typed(_rows(Sheet(path, encoding).headed_by(sample.columns)), hints)


def _rows(sheet: Sheet) -> Table:
    if not len(table := sheet.whole()):
        raise RowError(f"{sheet.name} has a header but no rows.")
    return table


def _are_codes(cells: Collection[str]) -> bool:
    """Whether a column is digits with leading zeros, which reading it as numbers would lose."""
    digits = {cell.strip() for cell in cells if re.search(r"\d", cell)}
    return any(re.match(r"0\d", word) for word in digits) and all(map(str.isdecimal, digits))


def _refuse_slips(name: str, values: list[Any]) -> None:
    """Two categories that differ only in case or spacing are more often one that was mistyped."""
    distinct = dict.fromkeys(value for value in values if isinstance(value, str))
    spellings: dict[str, str] = {}
    for word in distinct if len(distinct) <= _FEW else ():
        if spellings.setdefault(fold(word), word) != word:
            raise RowError(
                f"Column {name!r} holds both {spellings[fold(word)]!r} and {word!r} (row {values.index(word)}). "
                "Spell them alike, or name the column in --categories to keep them apart."
            )


def _refuse_stray_words(name: str, cells: list[str]) -> None:
    """A few words would otherwise turn a column of numbers into categories."""
    own = [cell for cell in cells if not is_absent(cell)]
    numbers = {cell for cell in set(own) if any(read_number(cell, point) is not None for point in ".,")}
    stray = [cell for cell in own if cell not in numbers]
    if stray and (len(own) > 2 * len(stray) or len(numbers) > 2 * len(set(stray))):
        raise RowError(
            f"Column {name!r} holds numbers, but also text such as {stray[0]!r} in row "
            f"{cells.index(stray[0])} ({counted(len(stray), 'row')} in all). "
            "Empty those cells, or name the column in --categories."
        )
