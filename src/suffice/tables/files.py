"""A table on disk (CSV, TSV, Excel or Parquet), parsed once into batches of cells."""

import copy
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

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

    Its batches are `Text`, unless the file has `stated` the type of each column.
    """

    def __init__(self, path: Path, encoding: str = "utf-8") -> None:
        self.name = str(path)  # as the user gave it
        book, _, tab = path.name.partition("#")
        chosen = tab and Path(book).suffix.lower() in _WORKBOOKS and not path.exists()
        self.path = path = path.with_name(book) if chosen else path
        self.stated = path.suffix.lower() in _PARQUET
        with _errors(path, encoding), path.open("rb") if path.is_file() else io.BytesIO(path.read_bytes()) as file:
            if self.stated:
                self._tables = Spool(formats.parquet_batches(file, _BATCH))
                self.names = list(self._tables[0].columns)
                return
            if path.suffix.lower() in _WORKBOOKS:
                self._delimiter, lines = "", formats.workbook_lines(file, path, tab if chosen else "")
            else:
                self._delimiter, lines = formats.text_lines(file, path, encoding)
            self._head = head = list(islice(lines, formats.HEAD))
            if not head:
                raise RowError(f"The table {path} is empty.")
            size = max(1, _BATCH // max(map(len, head)))
            self._rest = Spool(iter(lambda: list(islice(lines, size)), []))
        at = layout.find_header(head)
        at += at + 1 < len(head) and layout.is_second_header(head[at], head[at + 1], head[at + 2 :])
        self._take_header(at, at + 1)

    def headed_by(self, names: Iterable[str]) -> "Sheet":
        """This sheet or, if a line next to its header holds more of these names, the one under that line."""
        if self.stated:
            return self
        counts = layout.naming(self._head[: self._start + 2], names)
        best = counts.index(max(counts))
        if counts[best] <= max(counts[self._start - 1], len(self.names) // 2 - 1):
            return self
        other = copy.copy(self)
        other._take_header(best, max(best + 1, self._start))
        return other

    def batches(self) -> Iterator[Table]:
        """The data rows, in at least one batch. Empty rows are left out."""
        if self.stated:
            yield from self._tables
            return
        lines, size = self._rows(), max(1, _BATCH // len(self.names))
        rows, totals = list(islice(lines, size)), 0
        while True:
            following = list(islice(lines, size))
            totals += sum(map(layout.is_total, rows))
            batch = self._batch(rows)
            if rows and not following:
                labelled = layout.is_total(rows[-1]) and totals == 1  # where others have that word, it is a category
                if labelled or layout.is_sum(rows[-1], len(self._kept), self._rows()):
                    batch.faults[len(rows) - 1] = "It looks like a row of totals. If it is one, delete it."
            yield batch
            if not (rows := following):
                return

    def whole(self) -> Table:
        """All the rows. One that does not fit the header is an error."""
        table = joined(list(self.batches()))
        for number, fault in table.faults.items():
            raise RowError(f"Row {number} of {self.name}: {fault}")
        return table

    def _take_header(self, at: int, start: int) -> None:
        self._start, self._header = start, [cell.strip() for cell in self._head[at]]
        if layout.is_data(self._header, self._head[start:]):
            raise RowError(
                f"{self.path} needs a header that names every column. Its first full line holds numbers or values: "
                f"{listing(map(repr, self._header))}."
            )
        used = {place for cells in self._head[at:] for place, cell in enumerate(cells) if cell.strip()}
        self._kept = [place for place in range(layout.reach(self._header)) if place in used]
        self.names = unique_names([self._header[place] or f"column {place + 1}" for place in self._kept])

    def _rows(self) -> Iterator[list[str]]:
        return chain(self._head[self._start :], chain.from_iterable(self._rest))

    def _batch(self, rows: list[list[str]]) -> Text:
        width, faults, rows = self._kept[-1] + 1, {}, rows.copy()
        for position, cells in enumerate(rows):
            if len(cells) < width or layout.reach(cells) > width:
                faults[position] = f"It has {counted(len(cells), 'cell')}, but the header names {width}."
                faults[position] += " Name every column, and quote a cell that holds a comma." * (len(cells) > width)
                rows[position] = [""] * width
            elif cells[0].strip() == self._header[0] and [cell.strip() for cell in cells] == self._header:
                faults[position], rows[position] = "It repeats the header.", [""] * width
        columns = [np.array([cells[at] for cells in rows], dtype=object) for at in self._kept]
        return Text(dict(zip(self.names, columns, strict=True)), True, {}, self._delimiter, faults=faults)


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
