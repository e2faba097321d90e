"""Reads a table as text, then types each column with what the model knows of it."""

import math
import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import RowError, fold
from suffice.space import Column
from suffice.tables.files import INDEX, Sheet, Stored, Text
from suffice.tables.table import Table
from suffice.tables.values import is_absent, parse_number, spelling

_GAPS = " '\u00a0\u202f\u2019"  # marks that only ever part thousands
_NUMBERS = {
    point: re.compile(rf"[+-]?(?:[1-9]\d{{0,2}}(?:[{other}{_GAPS}]\d{{3}})+|\d*)(?:[{point}]\d*)?(?:[eE][+-]?\d+)?")
    for point, other in (".,", ",.")
}


def read_text(path: Path) -> Table:
    """Every cell of a CSV, TSV, Excel or Parquet file as it was typed."""
    return whole(Sheet(path))


def whole(sheet: Sheet) -> Table:
    """All of a sheet's rows. One that does not fit the header is an error."""
    batches, start = list(sheet.batches()), 0
    for batch in batches:
        for position, fault in batch.faults.items():
            raise RowError(f"Row {start + position} of {sheet.name}: {fault}")
        start += len(batch)
    return Text(joined(batches).columns, True, batches[-1].categories, batches[0].delimiter)


def joined(parts: Sequence[Table]) -> Table:
    columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
    return Table(columns, True, parts[-1].categories)


def typed(table: Table, columns: Sequence[Column], named: bool, others: Iterable[str] = ()) -> Table:
    """The table with numbers as numbers, and the model's own categories left as they are.

    A column takes the name of the model's, or of one of `others`, that differs only in case or spacing.
    """
    types = Types(list(table.columns), columns, named, others)
    types.learn(table)
    return types.apply(table)


@dataclass
class _Seen:
    """What the cells of one column have shown."""

    points: set[str] = field(default_factory=set)  # the decimal marks that some cell leaves in no doubt
    doubtful: dict[str, str] = field(default_factory=dict)  # for each mark, a cell like 1,234
    words: bool = False


class Types:
    """How to read each column. It learns from every batch of a table before it is applied to any."""

    def __init__(self, header: Sequence[str], columns: Sequence[Column], named: bool, others: Iterable[str]) -> None:
        if columns and not named and header[0] == INDEX and "column 2" not in header:
            raise RowError(
                "The table's first column has no name, so it looks like an index. The model has no column names and "
                "would take it for its first. Save the table without it (index=False), or name it."
            )
        wanted = [*(column.name for column in columns if named), *others]
        self.names = dict(zip(header, _respelt(header, wanted), strict=True))
        by_name = {column.name: column for column in columns}
        by_position = dict(zip(header, columns, strict=False))
        self._columns = {name: by_name.get(self.names[name]) if named else by_position.get(name) for name in header}
        self._needed = {name for name in header if self._columns[name] or self.names[name] in wanted or not columns}
        # A model that records which columns are whole also knows which are not, however they were saved.
        self._styled = any(column.style != "decimal" for column in columns)
        self._seen = {name: _Seen() for name in header}
        self._delimiter = ","

    def learn(self, table: Table) -> None:
        self._delimiter = table.delimiter if isinstance(table, Text) else ","
        for name, cells in table.columns.items():
            seen = self._seen[name]
            for cell in () if self._categories(name) else dict.fromkeys(cells):
                if isinstance(cell, Stored) or cell.isdecimal() or is_absent(cell):
                    continue
                readings = {point: number for point in ".," if (number := _number(cell, point)) is not None}
                if len(readings) == 1:
                    seen.points.update(readings)
                elif not readings:
                    seen.words = True
                elif readings["."] != readings[","]:
                    seen.doubtful.setdefault("," if "," in cell else ".", cell)

    def apply(self, table: Table) -> Table:
        columns = {self.names[name]: self._typed(name, cells) for name, cells in table.columns.items()}
        listed = {self.names[name]: values for name, values in table.categories.items() if name in self.names}
        return Table(columns, True, listed)

    def _categories(self, name: str) -> dict[str, Hashable]:
        """The model's categories of a column that are written as text, each by that text."""
        listed = column.categories if (column := self._columns[name]) else ()
        return {word: value for value in listed if isinstance(word := spelling(value), str)}

    def _is_text(self, name: str) -> bool:
        column = self._columns[name]
        return self._seen[name].words and (column is None or column.kind == "any")

    def _typed(self, name: str, cells: NDArray[Any]) -> NDArray[Any]:
        column, categories = self._columns[name], self._categories(name)
        values: dict[str, Any]
        if categories:
            spelt = {_composed(word): categories[word] for word in sorted(categories)} | categories
            folded = set(map(fold, categories))
            values = {cell: spelt.get(cell, None) or _category(cell, spelt, folded) for cell in set(cells)}
        elif self._is_text(name) or (point := self._point(name)) is None:
            values = {cell: _composed(cell) or math.nan for cell in set(cells)}
        else:
            values = {cell: self._value(cell, point) for cell in set(cells)}
        kinds = {type(value) for value in values.values()}
        fits = all(abs(value) < 2**53 for value in values.values() if type(value) is int)
        decimal = self._styled and column is not None and column.kind == "number" and column.style == "decimal"
        simple = fits and kinds <= {bool, int, float} and (decimal or kinds == {bool} or bool not in kinds)
        return np.array([values[cell] for cell in cells], dtype=(float if decimal else None) if simple else object)

    def _point(self, name: str) -> str | None:
        """A column's decimal mark: its own if that goes with the delimiter, or else that of the whole table."""
        seen = self._seen[name]
        shown = (other.points for key, other in self._seen.items() if key in self._needed and not self._is_text(key))
        european = self._delimiter in (";", "")
        usual = seen.points == {"," if self._delimiter == ";" else "."}
        points = seen.points if usual else seen.points.union(*shown)
        # Between commas or tabs, a stray 2,5 must not turn another row's 1.125 into 1125.
        if points == {"."} or (points == {","} and (european or "." not in seen.doubtful)):
            return next(iter(points))
        doubt = seen.doubtful.get(",")
        if european or "," in seen.points or points == {","}:
            doubt = doubt or seen.doubtful.get(".")
        if doubt is None:
            return "."
        if name not in self._needed:
            return None
        raise RowError(
            f"Column {name!r} holds {doubt!r}, and the table does not show whether that mark parts thousands or "
            "decimals. Save it with decimal points and commas between the cells, or as a workbook of real numbers."
        )

    def _value(self, cell: str, point: str) -> Any:
        if is_absent(cell):
            return math.nan
        for mark in ("." if isinstance(cell, Stored) else point, ".", ","):
            if (number := _number(cell, mark)) is not None:
                return number
        return cell


def _respelt(header: Sequence[str], wanted: Collection[str]) -> list[str]:
    names = list(header)
    for name in wanted:
        like_name = fold(_composed(name))
        like = [at for at, own in enumerate(header) if own not in wanted and fold(_composed(own)) == like_name]
        if name not in names and like:
            if len(like) > 1 or len({other for other in wanted if fold(other) == fold(name)} - set(header)) > 1:
                raise RowError(f"Cannot tell which column is {name!r}: several names differ only in case or spacing.")
            names[like[0]] = name
    return names


def _composed(text: str) -> str:
    """Text without spaces round it, and with each accent in its usual one of two forms that look the same."""
    return unicodedata.normalize("NFC", text.strip())


def _category(cell: str, spelt: dict[str, Hashable], folded: Collection[str]) -> Any:
    word = _composed(cell)
    if word in spelt:
        return spelt[word]
    return math.nan if is_absent(word) and fold(word) not in folded else word


def _number(cell: str, point: str) -> float | None:
    """A cell's value if `point` is the decimal mark: a bool, an int or a float."""
    word = cell.strip().casefold().replace("\u2212", "-")
    if word in ("true", "false"):
        return word == "true"
    if _NUMBERS[point].fullmatch(word):
        word = re.sub(rf"[^\d{point}e+-]", "", word).replace(",", ".")
    elif "inf" not in word:
        return None
    number = parse_number(word)
    return int(word) if number is not None and word.lstrip("+-").isdecimal() and len(word) < 300 else number
