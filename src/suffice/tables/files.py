"""A table on disk (CSV, TSV, Excel or Parquet), parsed once into batches of cells."""

import copy
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import RowError, SufficeError, counted, first_line, listing
from suffice.spool import Spool
from suffice.tables import formats, layout
from suffice.tables.table import Table, joined, unique_names
from suffice.tables.values import is_missing

_BATCH = 50_000  # cells
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
TABLE_SUFFIXES = (".csv", ".tsv", *_WORKBOOKS, *_PARQUET)
INDEX = "column 1"  # what a first column without a name is called, which is how pandas saves its index


@dataclass(frozen=True)
class Text(Table):
    """Cells as they were typed."""

    delimiter: str = ","  # empty where the file stores numbers as numbers


def words(table: Table, name: str) -> list[str]:
    """A column as text, to be carried into results."""
    return ["" if is_missing(cell) else str(cell).strip() for cell in table.columns[name].tolist()]


class Sheet:
    """A file's header and rows. `book.xlsx#name` is one sheet of a workbook.

    Its data rows are in at least one of `batches`, without the empty ones. Those are `Text`, unless the file has
    `stated` the type of each column.
    """

    def __init__(self, path: Path, encoding: str = "utf-8") -> None:
        self.name = str(path)  # as the user gave it
        book, _, tab = path.name.partition("#")
        chosen = tab and Path(book).suffix.lower() in _WORKBOOKS and not path.exists()
        self.path = path = path.with_name(book) if chosen else path
        self.stated = path.suffix.lower() in _PARQUET
        self._tab, self._encoding = tab if chosen else "", encoding
        with _errors(path, encoding):
            self._piped = None if path.is_file() else path.read_bytes()
        if self.stated:
            with self._opened() as file:
                self.batches: Spool[Table] = Spool(formats.parquet_batches(file, _BATCH))
            self.names = list(self.batches[0].columns)
            return
        lines = self._lines()
        self._head = head = list(islice(lines, formats.HEAD))
        if not head:
            raise RowError(f"The table {path} is empty.")
        at = layout.find_header(head)
        at += at + 1 < len(head) and layout.is_second_header(head[at], head[at + 1], head[at + 2 :])
        self._take_header(at, at + 1, chain(head, lines))

    def headed_by(self, names: Iterable[str]) -> "Sheet":
        """This sheet or, if a line next to its header holds more of these names, the one under that line."""
        if self.stated:
            return self
        counts = layout.naming(self._head[: self._start + 2], names)
        best = counts.index(max(counts))
        if counts[best] <= max(counts[self._start - 1], len(self.names) // 2 - 1):
            return self
        other = copy.copy(self)
        other._take_header(best, max(best + 1, self._start), self._lines())
        return other

    def whole(self) -> Table:
        """All the rows. One that does not fit the header is an error."""
        table = joined(list(self.batches))
        for number, fault in table.faults.items():
            raise RowError(f"Row {number} of {self.name}: {fault}")
        return table

    def _take_header(self, at: int, start: int, lines: Iterator[list[str]]) -> None:
        self._start, self._header = start, [cell.strip() for cell in self._head[at]]
        if layout.is_data(self._header, self._head[start:]):
            raise RowError(
                f"{self.path} needs a header that names every column. Its first full line holds numbers or values: "
                f"{listing(map(repr, self._header))}."
            )
        used = {place for cells in self._head[at:] for place, cell in enumerate(cells) if cell.strip()}
        self._kept = [place for place in range(layout.reach(self._header)) if place in used]
        self.names = unique_names([self._header[place] or f"column {place + 1}" for place in self._kept])
        self.batches = Spool(self._batches(islice(lines, start, None)))

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        path, piped = self.path, self._piped
        with _errors(path, self._encoding), path.open("rb") if piped is None else io.BytesIO(piped) as file:
            yield file

    def _lines(self) -> Iterator[list[str]]:
        """From the top. Only another header, or a last row that may hold sums, takes a second reading."""
        with self._opened() as file:
            if self.path.suffix.lower() in _WORKBOOKS:
                self._delimiter, lines = "", formats.workbook_lines(file, self.path, self._tab)
            else:
                self._delimiter, lines = formats.text_lines(file, self.path, self._encoding)
            yield from lines

    def _batches(self, lines: Iterator[list[str]]) -> Iterator[Table]:
        size = max(1, _BATCH // len(self.names))
        rows, totals = list(islice(lines, size)), 0
        while True:
            following = list(islice(lines, size))
            totals += layout.count_totals(rows)
            batch = self._batch(rows)
            if rows and not following:
                # Where others have that word, it is a category.
                labelled = layout.count_totals(rows[-1:]) and totals == 1
                if labelled or layout.is_sum(rows[-1], len(self._kept), islice(self._lines(), self._start, None)):
                    batch.faults[len(rows) - 1] = "It looks like a row of totals. If it is one, delete it."
            yield batch
            if not (rows := following):
                return

    def _batch(self, rows: list[list[str]]) -> Text:
        width, faults, rows = self._kept[-1] + 1, {}, rows.copy()
        for position, cells in enumerate(rows):
            if len(cells) != width and (len(cells) < width or layout.reach(cells) > width):
                faults[position] = f"It has {counted(len(cells), 'cell')}, but the header names {width}."
                faults[position] += " Name every column, and quote a cell that holds a comma." * (len(cells) > width)
                rows[position] = [""] * width
            elif cells[0].strip() == self._header[0] and [cell.strip() for cell in cells] == self._header:
                faults[position], rows[position] = "It repeats the header.", [""] * width
        every = list(zip(*rows, strict=False)) or [()] * width
        columns = {name: _shared(every[at]) for name, at in zip(self.names, self._kept, strict=True)}
        return Text(columns, True, {}, self._delimiter, faults=faults)


def _shared(cells: Sequence[str]) -> NDArray[Any]:
    """A column in which equal cells are one object, which is stored once and hashed once."""
    return np.fromiter(map(dict[str, str]().setdefault, cells, cells), object, len(cells))


@contextmanager
def _errors(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except SufficeError:
        raise
    except UnicodeError as error:
        raise RowError(
            f"{path} is not {encoding.upper()} text. Name its encoding with --encoding: Excel on Windows saves CSV "
            "as cp1252, and 'Unicode text' as utf-16."
        ) from error
    except Exception as error:  # each reader has errors of its own
        cause = getattr(error, "strerror", None) or first_line(error)
        raise RowError(f"Cannot read the table {str(path)!r}: {cause}.") from error
