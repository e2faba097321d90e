"""From the files on a command line to an explainer and its rows."""

import json
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from typer import Exit

from suffice.api import records
from suffice.api.records import Entry, Refusal
from suffice.cli.options import Source, split
from suffice.constraints import syntax
from suffice.errors import RowError, counted, suggestion
from suffice.explainer import Explainer
from suffice.models.loading import load
from suffice.models.model import Model, Options
from suffice.models.rules import RuleModel
from suffice.space import Column
from suffice.tables.files import TABLE_SUFFIXES, Sheet, Text
from suffice.tables.table import NULLABLE, SINGLE, Table
from suffice.tables.text import Types, joined, typed, whole
from suffice.tables.values import parse_number

_Answer = TypeVar("_Answer")

_SAMPLE = 200_000  # cells of a streamed table that stand in for it as data


@dataclass(frozen=True)
class Job:
    explainer: Explainer
    sheet: Sheet
    types: Types
    count: int

    @cached_property
    def rows(self) -> Table:
        """The whole table, in memory."""
        return joined([self.types.apply(batch) for batch in self.sheet.batches()])

    def numbers(self, row: int | None) -> range:
        """The rows that `--row` asks for."""
        if row is None:
            return range(self.count)
        if not 0 <= row < self.count:
            raise RowError(f"There is no row {row}: the table has {counted(self.count, 'row')}, counted from 0.")
        return range(row, row + 1)

    def row(self, number: int) -> dict[str, Any]:
        if number in self._faults:
            raise RowError(self._faults[number])
        return {name: column[number] for name, column in self.rows.columns.items()}

    def each(
        self, row: int | None, ask: Callable[[dict[str, Any]], _Answer], as_json: bool = False
    ) -> Iterator[tuple[int, _Answer]]:
        """Calls `ask` on each row that `--row` asks for.

        Among all rows, a bad one is reported and passed over, and the command then ends with status 1.
        """
        numbers, refused = self.numbers(row), 0
        for start, batch, table in self._batches(numbers):
            for number in range(max(start, numbers.start), min(start + len(batch), numbers.stop)):
                try:
                    if number - start in batch.faults:
                        raise RowError(batch.faults[number - start])
                    answer = ask({name: column[number - start] for name, column in table.columns.items()})
                except RowError as error:
                    refusal, refused = Refusal(number, str(error)), refused + 1
                    if row is not None:
                        raise RowError(str(refusal)) from error
                    if as_json:
                        show(number, True, refusal.to_dict, str)
                    else:
                        print(f"{refusal}\n", file=sys.stderr, flush=True)
                else:
                    yield number, answer
        if refused:
            print(f"{counted(len(numbers), 'row')}: {refused:,} bad.", file=sys.stderr)
            raise Exit(1)

    def entries(self, numbers: range) -> Iterator[Entry]:
        """Some rows, read from the file as they are needed. Other columns are carried as they were typed."""
        for start, batch, table in self._batches(numbers):
            carried = {self.types.names[name]: cells for name, cells in batch.columns.items()}
            for at, entry in enumerate(records.entries(self.explainer._space, table, start)):
                if entry.number in numbers:
                    extra = {name: str(carried[name][at]).strip() for name in entry.extra}
                    yield entry._replace(extra=extra, fault=batch.faults.get(at))

    def _batches(self, numbers: range) -> Iterator[tuple[int, Text, Table]]:
        """Each batch that holds some of these rows: the number of its first, its text and its values."""
        start = 0
        for batch in self.sheet.batches():
            if numbers.start < start + len(batch):
                yield start, batch, self.types.apply(batch)
            start += len(batch)
            if start >= numbers.stop:
                return
        raise RowError(f"{self.sheet.path} changed while it was being read.")

    @property
    def extra(self) -> list[str]:
        """The columns that are not features."""
        return records.split_columns(self.explainer._space, self.types.apply(next(self.sheet.batches())))[1]

    @cached_property
    def _faults(self) -> dict[int, str]:
        faults: dict[int, str] = {}
        start = 0
        for batch in self.sheet.batches():
            faults |= {start + position: fault for position, fault in batch.faults.items()}
            start += len(batch)
        return faults


def open_job(source: Source, *, streamed: bool = False) -> Job:
    """Without `data`, the rows give names and types: all of them, or if `streamed` a sample of bounded size."""
    model, rows, constraints, data, threshold, missing, labels, allow_pickle, categories = source
    if model.suffix.lower() in TABLE_SUFFIXES and rows.suffix.lower() not in TABLE_SUFFIXES:
        raise RowError(f"{model} is a table. Give the model first, then the rows.")
    sheet = Sheet(rows)
    first = next(sheet.batches())
    if not len(first):
        raise RowError(f"{rows} has a header but no rows.")
    text: Table = first
    own_types, data_types = sheet.stored(len(first)), None
    if data is not None:
        data_sheet = Sheet(data)  # opened once, as it may be a pipe
        text, data_types = whole(data_sheet), data_sheet.stored()
    stored, categorical = data_types or own_types or (text, [])
    if data is not None and data_types is None:  # only the rows show types, and only the data has every value
        stored = _in_forms(text, stored)
    for name in split(categories) or ():
        if name not in text.columns:
            raise RowError(f"There is no column {name!r}.{suggestion(name, text.columns)}")
    loaded = load(model, Options(threshold, stored, allow_pickle, categorical=split(categories) or categorical))
    lines = syntax.read_constraints(constraints)
    mentioned = [name for line in lines for name in syntax.names(line.statement)]
    columns, named = known_columns(loaded, lines), loaded.named
    reference = None if data is None else typed(text, columns, named, mentioned)
    if reference is not None and not named and len(reference.columns) == len(columns):
        columns, named = [replace(c, name=name) for c, name in zip(columns, reference.columns, strict=True)], True
    types, count = Types(sheet.names, columns, named, mentioned), 0
    for batch in sheet.batches():
        types.learn(batch)
        count += len(batch)
    features = {*mentioned, *(column.name for column in columns)}
    own = _reference(
        (_numeric(types.apply(b), columns, named) for b in sheet.batches()), features if streamed else None
    )
    if reference is None:
        reference = replace(own, typical=False)
    elif loaded.named:  # a constraint may name a column that only the rows have
        extra = {name: _padded(column, len(reference)) for name, column in own.columns.items()}
        reference = Table(extra | reference.columns, True, reference.categories)
    explainer = Explainer(loaded, constraints, _in_forms(reference, stored), threshold, missing, labels=split(labels))
    if own_types is not None and data_types is not None:
        explainer._space.check_widths(own_types[0])
    return Job(explainer, sheet, types, count)


def _in_forms(table: Table, stored: Table) -> Table:
    """A table with the columns of 32-bit floats that another has."""
    columns, forms = dict(table.columns), {}
    for name in table.columns.keys() & stored.forms.keys():
        if own := stored.forms[name] & {SINGLE, NULLABLE}:
            numbers = [parse_number(cell) if isinstance(cell, str) else cell for cell in columns[name].tolist()]
            columns[name] = np.array(numbers, dtype=np.float32 if SINGLE in own else np.float64)
            forms[name] = own
    return replace(table, columns=columns, forms=forms)


def known_columns(model: Model, constraints: list[syntax.Line]) -> Sequence[Column]:
    """The model's columns and the constraints' own, typed by the lines, so that no stray cell decides."""
    if not model.named:
        return model.columns
    lines = [*constraints, *(model.lines if isinstance(model, RuleModel) else ())]
    atoms = [atom for line in lines for atom in syntax.atoms(line.statement)]
    tested: dict[str, list[Any]] = {}  # what each column is compared with
    for atom in atoms:
        if isinstance(atom, syntax.Member):
            tested.setdefault(atom.name, []).extend(atom.values)
        elif atom.sign != "==" if isinstance(atom, syntax.Compare) else atom.what != "missing":
            for name in syntax.names(atom):
                tested.setdefault(name, []).append(0)
    columns = {column.name: column for column in model.columns}
    for name, values in tested.items():
        words = tuple(value for value in values if isinstance(value, str))
        if name in columns and columns[name].kind != "any":
            continue
        if not words:
            columns[name] = Column(name)
        elif any(parse_number(word) is not None for word in words):  # codes, such as "01234"
            columns[name] = Column(name, "category", words)
    return list(columns.values())


def _numeric(table: Table, known: Sequence[Column], named: bool) -> Table:
    """The table without the words in its columns of numbers, so that one bad row leaves the others' answers alone."""
    names = [column.name for column in known] if named else list(table.columns)
    columns = dict(table.columns)
    for name, column in zip(names, known, strict=False):
        if column.kind == "number" and name in columns and columns[name].dtype == object:
            numbers = [value for value in columns[name] if not isinstance(value, str)] or [math.nan]
            columns[name] = np.array([numbers[0] if isinstance(value, str) else value for value in columns[name]])
    return replace(table, columns=columns)


def _reference(batches: Iterator[Table], features: set[str] | None) -> Table:
    """All rows; or the first ones, with each later one that shows a new extreme, type or category of `features`."""
    parts: list[Table] = []
    seen: set[tuple[str, Any]] = set()
    extremes: dict[tuple[str, int], float] = {}
    cells = 0
    for batch in batches:
        telling = set()
        for name, column in batch.columns.items() if features is not None else ():
            if column.dtype != object:
                shown = {column.dtype.kind: 0}
                for sign in (1, -1):
                    signed = np.where(np.isfinite(column), sign * column.astype(float), -math.inf)
                    if signed.max() > extremes.get((name, sign), -math.inf):
                        extremes[name, sign] = signed.max()
                        telling.add(int(signed.argmax()))
            else:
                shown = {value: at for at, value in enumerate(column) if name in (features or ()) and value == value}
            telling |= {at for value, at in shown.items() if (name, value) not in seen}
            seen |= {(name, value) for value in shown}
        if features is None or cells < _SAMPLE:
            parts.append(batch)
        elif telling:
            parts.append(replace(batch, columns={name: c[sorted(telling)] for name, c in batch.columns.items()}))
        cells += len(batch) * len(batch.columns)
    return joined(parts)


def _padded(column: NDArray[Any], length: int) -> NDArray[Any]:
    distinct = list(dict.fromkeys(column.tolist()))[:length]
    return np.array(distinct + [math.nan] * (length - len(distinct)), dtype=object)


def show(number: int, as_json: bool, fields: Callable[[], dict[str, Any]], text: Callable[[], str]) -> None:
    """Prints one row's result."""
    if as_json:
        print(json.dumps({"row": number} | fields(), ensure_ascii=False, allow_nan=False), flush=True)
    else:
        print(f"Row {number}\n{text()}\n", flush=True)
