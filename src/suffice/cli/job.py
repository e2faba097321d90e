"""From the files on a command line to an explainer and its rows."""

import gc
import json
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from typer import Exit

from suffice.cli.hints import hints, sized
from suffice.cli.options import Source, split
from suffice.constraints import syntax
from suffice.errors import RowError, SufficeError, counted, listing
from suffice.explainer import Explainer, records
from suffice.explainer.records import Entry
from suffice.importers.options import Options
from suffice.importers.registry import load
from suffice.models.model import Model
from suffice.problem import Problem
from suffice.results.refusal import Refusal
from suffice.tables.files import TABLE_SUFFIXES, Sheet, words
from suffice.tables.table import NULLABLE, SINGLE, Table, joined
from suffice.tables.text import Hint, Types, typed
from suffice.tables.values import column_named, is_missing, parse_number

_Answer = TypeVar("_Answer")

_SAMPLE = 200_000  # cells of a streamed table that stand in for it as data


@dataclass(frozen=True)
class Job:
    explainer: Explainer
    sheet: Sheet
    types: Types
    starts: list[int]  # the number of each batch's first row, and then of all rows
    encoding: str

    @property
    def problem(self) -> Problem:
        return self.explainer.problem

    @property
    def count(self) -> int:
        return self.starts[-1]

    @cached_property
    def extra(self) -> list[str]:
        """The columns that are not features."""
        return records.split_columns(self.problem.space, self.types.apply(self.sheet.batches[0]))[1]

    @cached_property
    def rows(self) -> Table:
        """The whole table, in memory."""
        return joined(list(map(self.types.apply, self.sheet.batches)))

    def numbers(self, row: int | None) -> range:
        """The rows that `--row` asks for."""
        if row is None:
            return range(self.count)
        if not 0 <= row < self.count:
            raise RowError(f"There is no row {row}: the table has {counted(self.count, 'row')}, counted from 0.")
        return range(row, row + 1)

    def row(self, number: int) -> dict[str, Any]:
        if number in self.rows.faults:
            raise RowError(self.rows.faults[number])
        return {name: column[number] for name, column in self.rows.columns.items()}

    def each(
        self, row: int | None, ask: Callable[[dict[str, Any]], _Answer], as_json: bool = False
    ) -> Iterator[tuple[int, _Answer]]:
        """Calls `ask` on each row that `--row` asks for.

        Among all rows, a bad one is reported and passed over, and the command then ends with status 1.
        """
        numbers, refused = self.numbers(row), 0
        for entry in self.entries(numbers):
            try:
                if entry.fault is not None:
                    raise RowError(entry.fault)
                answer = ask(dict(zip(self.explainer.features, entry.values, strict=True)))
            except RowError as error:
                refusal, refused = Refusal.of(entry.number, error), refused + 1
                if row is not None:
                    raise RowError(str(refusal)) from error
                if as_json:
                    show(entry.number, True, refusal.to_dict, str)
                else:
                    print(f"{refusal}\n", file=sys.stderr, flush=True)
            else:
                yield entry.number, answer
        if refused:
            print(f"{counted(len(numbers), 'row')}: {refused:,} bad.", file=sys.stderr)
            raise Exit(1)

    def entries(self, numbers: range) -> Iterator[Entry]:
        """Some rows, taken from the spool as they are needed."""
        for at, (start, stop) in enumerate(pairwise(self.starts)):
            if start < numbers.stop and numbers.start < stop:
                table = self.types.apply(batch := self.sheet.batches[at])
                headings = dict(zip(table.columns, batch.columns, strict=True))
                carried = {name: words(batch, headings[name]) for name in self.extra}  # as they were typed
                for entry in records.entries(self.problem.space, table, start, numbers):
                    extra = {name: carried[name][entry.number - start] for name in entry.extra}
                    yield entry._replace(extra=extra, fault=table.faults.get(entry.number - start))


def open_job(source: Source) -> Job:
    """Without `data`, a sample of the rows gives names and types."""
    if source.model.suffix.lower() in TABLE_SUFFIXES and source.rows.suffix.lower() not in TABLE_SUFFIXES:
        raise RowError(f"{source.model} is a table. Give the model first, then the rows.")
    sheet = Sheet(source.rows, source.encoding)
    data = sheet if source.data == source.rows else None if source.data is None else Sheet(source.data, source.encoding)
    model, stored = _load(source, sheet, data)
    if model.named:
        names = [column.name for column in model.columns]
        headed = sheet.headed_by(names), data and data.headed_by(names)
        if headed != (sheet, data):
            sheet, data = headed
            model, stored = _load(source, sheet, data, model)
    lines = syntax.read_constraints(source.constraints)
    mentioned = [name for line in lines for name in line.columns]
    columns, named = hints(model, lines), model.named

    reference = None if data is None else typed(data.whole(), columns, named, mentioned)
    if reference is not None and not named and len(reference.columns) == len(columns):
        columns, named = [replace(c, name=name) for c, name in zip(columns, reference.columns, strict=True)], True
    columns = columns if reference is None else [sized(hint, reference) for hint in columns]
    types, starts = Types(sheet.names, columns, named, mentioned), [0]
    for batch in sheet.batches:
        types.learn(batch)
        starts.append(starts[-1] + len(batch))
    features = {*mentioned, *(column.name for column in columns)}
    # Beside data that has all its columns, a file of text has nothing to add but a fault in how it is written.
    needless = reference is not None and not sheet.stated and set(types.names.values()) <= reference.columns.keys()
    batches = islice(sheet.batches, 1 if needless else None)
    own = _reference((_numeric(types.apply(batch), columns, named) for batch in batches), features)
    if reference is None:
        reference = replace(own, typical=False, faults={})
    elif model.named:  # a constraint may name a column that only the rows have
        known = {column.name for column in model.columns} | reference.columns.keys()
        extra = {name: _padded(cells, len(reference)) for name, cells in own.columns.items() if name not in known}
        lacking = [name for name in extra if name in mentioned]
        if lacking:  # then nothing tells which of its rows are feasible, or meet a rule
            print(f"{source.data} lacks {listing(lacking)}, so it only gives names and types.", file=sys.stderr)
        reference = replace(reference, columns=extra | reference.columns, typical=not lacking)
    reference = _in_forms(reference, stored)
    explainer = Explainer(model, lines, reference, source.threshold, source.missing, labels=split(source.labels))
    explainer.problem.space.check_forms(own)
    return Job(explainer, sheet, types, starts, source.encoding)


def _load(source: Source, sheet: Sheet, data: Sheet | None, known: Model | None = None) -> tuple[Model, Table]:
    """The model, and the cells from which it was told its columns' types."""
    stored = first = sheet.batches[0]
    if not len(first):
        raise RowError(f"{source.rows} has a header but no rows.")
    if data is not None:  # the rows may show types, but only the data has every value
        stored = data.whole() if data.stated else _in_forms(data.whole(), first)
    named = split(source.categories) or ()
    categorical = [column_named(name, stored.columns) for name in named] or [*(stored.categories or first.categories)]
    stored = replace(stored, categories={name: values for name, values in stored.categories.items() if values})
    if known is not None and not source.model.is_file():  # a pipe can be read only once
        return known, stored
    options = Options(
        source.threshold, stored, source.allow_pickle,
        categorical=categorical, missing_value=source.missing_value, rounds=source.rounds, bands=_cuts(source.bands),
    )  # fmt: skip
    with _lasting():
        return load(source.model, options), stored


@contextmanager
def _lasting() -> Iterator[None]:
    """A model's library makes many objects that last. Looking for garbage among them is a fifth of its import."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _cuts(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(cut) for cut in text.split(",")]
    except ValueError:
        raise SufficeError(f"--bands takes numbers with commas between them, such as 0.05,0.2, not {text!r}.") from None


def _in_forms(table: Table, stored: Table) -> Table:
    """A table with the columns of 32-bit floats that another has."""
    columns, forms = dict(table.columns), dict(table.forms)
    for name in table.columns.keys() & stored.forms.keys() - forms.keys():
        if own := stored.forms[name] & {SINGLE, NULLABLE}:
            numbers = [parse_number(cell) if isinstance(cell, str) else cell for cell in columns[name].tolist()]
            columns[name] = np.array(numbers, dtype=np.float32 if SINGLE in own else np.float64)
            forms[name] = own
    return replace(table, columns=columns, forms=forms)


def _numeric(table: Table, known: Sequence[Hint], named: bool) -> Table:
    """The table without the words in its columns of numbers, so that one bad row leaves the others' answers alone."""
    names = [column.name for column in known] if named else list(table.columns)
    columns = dict(table.columns)
    for name, column in zip(names, known, strict=False):
        if column.kind == "number" and name in columns and columns[name].dtype == object:
            numbers = [value for value in columns[name] if not isinstance(value, str)] or [math.nan]
            columns[name] = np.array([numbers[0] if isinstance(value, str) else value for value in columns[name]])
    return replace(table, columns=columns)


def _reference(batches: Iterator[Table], features: set[str]) -> Table:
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


def _padded(column: NDArray[Any], length: int) -> NDArray[Any]:
    distinct = list(dict.fromkeys(column.tolist()))[:length]
    return np.array(distinct + [math.nan] * (length - len(distinct)), dtype=object)


def show(number: int, as_json: bool, fields: Callable[[], dict[str, Any]], text: Callable[[], str]) -> None:
    """Prints one row's result."""
    if as_json:
        print(json.dumps({"row": number} | fields(), ensure_ascii=False, allow_nan=False), flush=True)
    else:
        print(f"Row {number}\n{text()}\n", flush=True)
