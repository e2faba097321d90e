"""From the files on a command line to an explainer and its rows."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from typing import Any, TypeVar

from typer import Exit

from suffice.cli.hints import hints, sized
from suffice.cli.options import Source, row_numbers, split
from suffice.cli.printing import show_refusal
from suffice.cli.reference import in_forms, padded, telling_rows, without_words
from suffice.constraints import parser
from suffice.errors import RowError, SufficeError, counted, listing
from suffice.explainer import Explainer, records
from suffice.explainer.records import Entry
from suffice.importers.options import Options
from suffice.importers.registry import load
from suffice.models.model import Model
from suffice.problem import Problem
from suffice.results.refusal import Refusal
from suffice.tables.files import TABLE_SUFFIXES, Sheet, words
from suffice.tables.table import Table, joined
from suffice.tables.text import Types, typed
from suffice.tables.values import column_named

_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class Job:
    explainer: Explainer
    sheet: Sheet
    types: Types
    starts: list[int]  # the number of each batch's first row, and then of all rows
    encoding: str
    options: Options  # with which the model was read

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
        return row_numbers(row, self.count)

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
                show_refusal(refusal, as_json)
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


def read_sheets(source: Source) -> tuple[Sheet, Sheet | None]:
    """The rows and the data. Either may be a pipe, which can be read only once."""
    if source.model.suffix.lower() in TABLE_SUFFIXES and source.rows.suffix.lower() not in TABLE_SUFFIXES:
        raise RowError(f"{source.model} is a table. Give the model first, then the rows.")
    sheet = Sheet(source.rows, source.encoding)
    if source.data is None:
        return sheet, None
    return sheet, sheet if source.data == source.rows else Sheet(source.data, source.encoding)


def open_job(source: Source, sheets: tuple[Sheet, Sheet | None] | None = None) -> Job:
    """Without `data`, a sample of the rows gives names and types."""
    sheet, data = sheets or read_sheets(source)
    model, options = _load(source, sheet, data)
    if names := model.names:
        headed = sheet.headed_by(names), data and data.headed_by(names)
        if headed != (sheet, data):
            sheet, data = headed
            model, options = _load(source, sheet, data, model)
    lines = parser.read_constraints(source.constraints)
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
    own = telling_rows((without_words(types.apply(batch), columns, named) for batch in batches), features)
    if reference is None:
        reference = replace(own, typical=False, faults={})
    elif model.named:  # a constraint may name a column that only the rows have
        known = {column.name for column in model.columns} | reference.columns.keys()
        extra = {name: padded(cells, len(reference)) for name, cells in own.columns.items() if name not in known}
        lacking = [name for name in extra if name in mentioned]
        if lacking:  # then nothing tells which of its rows are feasible, or meet a rule
            print(f"{source.data} lacks {listing(lacking)}, so it only gives names and types.", file=sys.stderr)
        reference = replace(reference, columns=extra | reference.columns, typical=not lacking)
    assert options.data is not None
    reference = in_forms(reference, options.data)
    explainer = Explainer(model, lines, reference, source.threshold, source.missing, labels=split(source.labels))
    explainer.problem.space.check_forms(own)
    return Job(explainer, sheet, types, starts, source.encoding, options)


def _load(source: Source, sheet: Sheet, data: Sheet | None, known: Model | None = None) -> tuple[Model, Options]:
    """The model, and its options. Their data are the cells from which it was told its columns' types."""
    stored = first = sheet.batches[0]
    if not len(first):
        raise RowError(f"{source.rows} has a header but no rows.")
    if data is not None:  # the rows may show types, but only the data has every value
        stored = data.whole() if data.stated else in_forms(data.whole(), first)
    named = split(source.categories) or ()
    categorical = [column_named(name, stored.columns) for name in named] or [*(stored.categories or first.categories)]
    stored = replace(stored, categories={name: values for name, values in stored.categories.items() if values})
    options = Options(
        source.threshold, stored, source.allow_pickle,
        categorical=categorical, missing_value=source.missing_value, rounds=source.rounds, bands=_cuts(source.bands),
    )  # fmt: skip
    if known is not None and not source.model.is_file():  # a pipe can be read only once
        return known, options
    with _lasting():
        return load(source.model, options), options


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
