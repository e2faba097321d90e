"""Types each column of a file, from its cells and from what the model and the constraints know of it."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import RowError, fold
from suffice.tables.files import INDEX, Text
from suffice.tables.formats import Stored
from suffice.tables.numerals import read_number, split_unit
from suffice.tables.table import Table
from suffice.tables.values import is_absent, is_single, spelling

_is_plain = re.compile(r"-?[0-9]{1,200}(?:\.[0-9]+)?").fullmatch


@dataclass(frozen=True)
class Hint:
    """What is known of a column before its cells are read."""

    name: str
    kind: str = "any"  # or "number", or "category"
    categories: tuple[Hashable, ...] = ()
    fractions: bool = False  # whether it is known not to be of a whole type, however it was saved
    typical: float = 0.0  # the size of its values, as far as the model or the data shows it


@dataclass
class _Seen:
    """What the cells of one column have shown."""

    points: set[str] = field(default_factory=set)  # the decimal marks that some cell leaves in no doubt
    doubtful: dict[str, str] = field(default_factory=dict)  # for each mark, a cell like 1,234
    units: dict[str, str] = field(default_factory=dict)  # a cell with each sign, such as $, and one with none
    greatest_share: float = 0.0
    words: bool = False

    def knows(self, cell: str) -> bool:
        """Whether a cell is a plain number that shows nothing new."""
        pointed = "." in self.points and ("." in self.doubtful or cell[-4:-3] != ".")
        return "" in self.units and (pointed or "." not in cell) and _is_plain(cell) is not None


class Types:
    """How to read each column. It learns from every batch of a table before it is applied to any."""

    def __init__(self, header: Sequence[str], columns: Sequence[Hint], named: bool, others: Iterable[str]) -> None:
        if columns and not named and header[0] == INDEX and "column 2" not in header:
            raise RowError(
                "The table's first column has no name, so it looks like an index. The model has no column names and "
                "would take it for its first. Save the table without it (index=False), or name it."
            )
        wanted = dict.fromkeys([*(column.name for column in columns if named), *others])
        self.names = dict(zip(header, _respelt(header, wanted), strict=True))
        by_name = {column.name: column for column in columns}
        by_position = dict(zip(header, columns, strict=False))
        self._columns = {name: by_name.get(self.names[name]) if named else by_position.get(name) for name in header}
        self._needed = {name for name in header if self._columns[name] or self.names[name] in wanted or not columns}
        self._seen = {name: _Seen() for name in header}
        self._delimiter = ","
        self._shown: set[str] = set()  # the decimal marks of the columns of numbers

    def learn(self, table: Table) -> None:
        if not isinstance(table, Text):
            return
        self._delimiter = table.delimiter
        for name, cells in table.columns.items():
            seen = self._seen[name]
            for cell in () if self._categories(name) else dict.fromkeys(cells.tolist()):
                if cell.isdecimal() or isinstance(cell, Stored):
                    if "" not in seen.units and cell.strip("0"):
                        seen.units[""] = cell
                    continue
                if seen.knows(cell) or is_absent(cell):
                    continue
                readings = {point: number for point in ".," if (number := read_number(cell, point)) is not None}
                if not readings:
                    seen.words = True
                    continue
                digits, unit = split_unit(cell)
                if any(readings.values()):
                    seen.units.setdefault(unit, cell)
                if unit == "%":
                    seen.greatest_share = max(seen.greatest_share, min(map(abs, readings.values())))
                if len(readings) == 1:
                    seen.points.update(readings)
                elif readings["."] != readings[","]:
                    seen.doubtful.setdefault("," if "," in digits else ".", cell)
        self._shown = set().union(*(self._seen[name].points for name in self._needed if not self._is_text(name)))

    def apply(self, table: Table) -> Table:
        """A batch under the known names. Where the file states its types, they stay as they are."""
        text = isinstance(table, Text)
        return Table(
            {self.names[name]: self._typed(name, cells) if text else cells for name, cells in table.columns.items()},
            True,
            {self.names[name]: values for name, values in table.categories.items() if values},
            forms={self.names[name]: forms for name, forms in table.forms.items()},
            faults=table.faults,
        )

    def _categories(self, name: str) -> dict[str, Hashable]:
        """The model's categories of a column that are written as text, each by that text."""
        listed = column.categories if (column := self._columns[name]) else ()
        return {word: value for value in listed if isinstance(word := spelling(value), str)}

    def _is_text(self, name: str) -> bool:
        column = self._columns[name]
        return self._seen[name].words and (column is None or column.kind == "any")

    def _typed(self, name: str, texts: NDArray[Any]) -> NDArray[Any]:
        column, categories, cells = self._columns[name], self._categories(name), texts.tolist()
        values: dict[str, Any]
        if categories:
            spelt = {_composed(word): categories[word] for word in sorted(categories)} | categories
            folded = set(map(fold, categories))
            values = {cell: spelt.get(cell, None) or _category(cell, spelt, folded) for cell in set(cells)}
        elif self._is_text(name) or not self._one_unit(name) or (point := self._point(name)) is None:
            values = {cell: _composed(cell) or math.nan for cell in set(cells)}
        else:
            values = {cell: self._value(cell, point) for cell in set(cells)}
            if column is not None and column.categories:  # the text 0.1 is also how float32's 0.1 is written
                short = {float(str(np.float32(str(one)))): one for one in column.categories if is_single(one)}
                own = set(column.categories)
                values = {cell: one if one in own else short.get(one, one) for cell, one in values.items()}
        kinds = set(map(type, values.values()))
        fits = all(abs(value) < 2**53 for value in values.values() if type(value) is int)
        decimal = column is not None and column.fractions
        simple = fits and kinds <= {bool, int, float} and (decimal or kinds == {bool} or bool not in kinds)
        return np.array(list(map(values.get, cells)), dtype=(float if decimal else None) if simple else object)

    def _one_unit(self, name: str) -> bool:
        """Whether a column's signs leave its numbers in no doubt. If they do not and it is needed, that is an error."""
        seen, hint = self._seen[name], self._columns[name]
        shown = [cell for unit, cell in seen.units.items() if unit or "%" in seen.units]
        if len(shown) > 1:
            doubt = f"holds both {shown[0]!r} and {shown[1]!r}, which are in different units. Use one."
        elif "%" in seen.units and hint is not None and hint.typical > max(1, seen.greatest_share):
            doubt = (
                f"holds {shown[0]!r}, which is read as hundredths, but its usual values are near {hint.typical:.3g}. "
                "Save it as the numbers that the model was fitted on, without the sign."
            )
        else:
            return True
        if name in self._needed:
            raise RowError(f"Column {name!r} {doubt}")
        return False

    def _point(self, name: str) -> str | None:
        """A column's decimal mark: its own if that goes with the delimiter, or else that of the whole table."""
        seen = self._seen[name]
        european = self._delimiter in (";", "")
        usual = seen.points == {"," if self._delimiter == ";" else "."}
        points = seen.points if usual else seen.points | self._shown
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
        if _is_plain(cell):  # the usual cases, at once
            if "." not in cell:
                return int(cell)
            if point == ".":
                return float(cell)
        if is_absent(cell):
            return math.nan
        for mark in ("." if isinstance(cell, Stored) else point, ".", ","):
            if (number := read_number(cell, mark)) is not None:
                return number
        return cell


def _respelt(header: Sequence[str], wanted: Collection[str]) -> list[str]:
    names, given, exact, alike = list(header), set(header), set(wanted), defaultdict[str, list[int]](list)
    for at, own in enumerate(header):
        if own not in exact:
            alike[fold(_composed(own))].append(at)
    absent = dict.fromkeys(name for name in wanted if name not in given)
    spellings = Counter(map(fold, absent))
    for name in absent:
        if like := alike[fold(_composed(name))]:
            if len(like) > 1 or spellings[fold(name)] > 1:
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


def typed(table: Table, columns: Sequence[Hint], named: bool = True, others: Iterable[str] = ()) -> Table:
    """A whole table with numbers as numbers, and the known categories left as they are.

    A column takes the name of a hint, or of one of `others`, that differs only in case or spacing.
    """
    types = Types(list(table.columns), columns, named, others)
    types.learn(table)
    return types.apply(table)
