"""A table on disk (CSV, TSV, Excel or Parquet), as its header and its cells in text, a batch at a time."""

import csv
import gzip
import io
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from suffice.errors import RowError, SufficeError, counted, first_line, listing, suggestion
from suffice.tables.table import Table, read_frame, unique_names
from suffice.tables.values import is_missing, parse_number

MAX_CELL = 1_000_000  # characters

_BATCH = 50_000  # cells
_HEAD = 100  # lines in which the header is sought
_TERMS = 3  # the fewest numbers whose sum is unlikely to come next by chance
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TOTALS = ("total", "totals", "grand total", "sum")
_PARQUET = (".parquet", ".pq")
TABLE_SUFFIXES = (".csv", ".tsv", *_WORKBOOKS, *_PARQUET)
INDEX = "column 1"  # what a first column without a name is called, which is how pandas saves its index


class Stored(str):
    """A number that the file stores as one, so that its point is beyond doubt."""


@dataclass(frozen=True)
class Text(Table):
    """Cells as they were typed."""

    delimiter: str = ","  # empty where the file stores numbers as numbers
    faults: dict[int, str] = field(default_factory=dict)  # rows that do not fit the header, by position


class Sheet:
    """Finds a file's header. `book.xlsx#name` is one sheet of a workbook."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)  # as the user gave it
        book, _, tab = path.name.partition("#")
        chosen = tab and Path(book).suffix.lower() in _WORKBOOKS and not path.exists()
        self.path, self._tab = (path.with_name(book), tab) if chosen else (path, "")
        self._suffix, self._delimiter = self.path.suffix.lower(), ""
        self._summed: bool | None = None
        self._categories: dict[str, tuple[Hashable, ...]] = {}
        with self._errors():
            self._piped = None if self.path.is_file() else self.path.read_bytes()  # a pipe can be read only once
            if self._suffix not in _WORKBOOKS + _PARQUET:
                with self._open_text() as file:
                    start = list(islice(filter(str.strip, file), _HEAD))
                if start and "\0" in start[0]:  # valid UTF-8 to the letter, but no header
                    raise UnicodeError
                self._delimiter = _delimiter(start)
            head = list(islice(self._lines(), 1 if self._suffix in _PARQUET else _HEAD))
        if not head:
            raise RowError(f"The table {self.path} is empty.")
        self._start = _header(head)
        self._header = [cell.strip() for cell in head[self._start]]
        if _is_data(self._header, head[self._start + 1 :]):
            raise RowError(
                f"{self.path} needs a header that names every column. Its first full line holds numbers or values: "
                f"{listing(map(repr, self._header))}."
            )
        used = {at for cells in head[self._start :] for at, cell in enumerate(cells) if cell.strip()}
        self._kept = [at for at in range(_reach(self._header)) if at in used]
        self.names = unique_names([self._header[at] or f"column {at + 1}" for at in self._kept])

    def batches(self) -> Iterator[Text]:
        """The data rows, in at least one batch. Empty rows are left out."""
        with self._errors():
            lines = islice(self._lines(), self._start + 1, None)
            size = max(1, _BATCH // len(self.names))
            rows, totals = list(islice(lines, size)), 0
            while True:
                following, last = list(islice(lines, size)), bool(rows) and _is_total(rows[-1])
                totals += sum(map(_is_total, rows))
                batch = self._batch(rows)
                # Where other rows begin with such a word too, it is a category.
                if rows and not following and ((last and totals == 1) or self._sums_up(rows[-1])):
                    batch.faults[len(rows) - 1] = "It looks like a row of totals. If it is one, delete it."
                yield batch
                if not (rows := following):
                    return

    def stored(self, rows: int | None = None) -> tuple[Table, list[str]] | None:
        """A Parquet file's first rows in the types that pandas gives them, and the columns saved as categories."""
        if self._suffix not in _PARQUET:
            return None
        import pyarrow.parquet

        with self._errors(), self._open() as file:
            source = pyarrow.parquet.ParquetFile(file)
            frame = (next(source.iter_batches(rows)) if rows else source.read()).to_pandas()
            frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
            saved = (source.schema_arrow.pandas_metadata or {}).get("columns", ())
            return read_frame(frame), [own["field_name"] for own in saved if own["pandas_type"] == "categorical"]

    def _sums_up(self, last: list[str]) -> bool:
        if self._summed is None:  # found once, as it reads the whole table
            self._summed = self._is_sum(last)
        return self._summed

    def _is_sum(self, last: list[str]) -> bool:
        """Whether the last row has a gap, and in each other cell the sum of its column.

        One sum alone may be chance, unless the gap is where a label would stand.
        """
        stated = {at: parse_number(cell) for at, cell in enumerate(last) if cell.strip()}
        if len(stated) == len(self._kept) or None in stated.values():
            return False
        sums, terms = dict.fromkeys(stated, 0.0), Counter[int]()
        for cells in islice(self._lines(), self._start + 1, None):
            for at in stated:
                if at < len(cells) and (number := parse_number(cells[at])) and math.isfinite(number):
                    sums[at], terms[at] = sums[at] + number, terms[at] + 1
        agree = all(math.isclose(sums[at], 2 * (total or 0), rel_tol=1e-6) for at, total in stated.items())
        telling = sum(count > _TERMS for count in terms.values())
        return agree and telling >= (2 if last[0].strip() else 1)

    def _batch(self, rows: list[list[str]]) -> Text:
        width, faults = self._kept[-1] + 1, {}
        for position, cells in enumerate(rows):
            if len(cells) < width or _reach(cells) > width:
                faults[position] = f"It has {counted(len(cells), 'cell')}, but the header names {width}."
                faults[position] += " Name every column, and quote a cell that holds a comma." * (len(cells) > width)
                rows[position] = [""] * width
            elif cells[0].strip() == self._header[0] and [cell.strip() for cell in cells] == self._header:
                faults[position], rows[position] = "It repeats the header.", [""] * width
        columns = [np.array([cells[at] for cells in rows], dtype=object) for at in self._kept]
        return Text(dict(zip(self.names, columns, strict=True)), True, self._categories, self._delimiter, faults)

    def _lines(self) -> Iterator[list[str]]:
        if self._suffix in _PARQUET:
            yield from self._parquet()
        elif self._suffix in _WORKBOOKS:
            yield from self._workbook()
        else:
            csv.field_size_limit(MAX_CELL)
            with self._open_text() as file:
                reader = csv.reader(file, delimiter=self._delimiter, skipinitialspace=True, strict=True)
                try:  # in a table of one column, a quoted empty cell is a missing value
                    yield from (c for c in reader if "".join(c).strip() or (c == [""] and self._narrow))
                except csv.Error as error:
                    raise RowError(
                        f"Cannot read {self.path} at line {reader.line_num}: {error}. Is a quote left open?"
                    ) from error

    @property
    def _narrow(self) -> bool:
        return len(getattr(self, "names", ())) == 1

    def _workbook(self) -> Iterator[list[str]]:
        from python_calamine import CalamineWorkbook, CellError

        with self._open() as file:
            book = CalamineWorkbook.from_filelike(file)
            if self._tab and self._tab not in book.sheet_names:
                raise RowError(f"{self.path} has no sheet {self._tab!r}.{suggestion(self._tab, book.sheet_names)}")
            wanted = [self._tab] if self._tab else book.sheet_names
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted}
        tables = [name for name, sheet in sheets.items() if sheet.height > 1 and sheet.width > 1]
        if len(tables) > 1:
            raise RowError(
                f"{self.path} has several sheets with tables: {listing(map(repr, tables))}. "
                f"Name one, as in '{self.path}#{tables[0]}'."
            )
        sheet = sheets[tables[0]] if tables else max(sheets.values(), key=lambda sheet: sheet.height)
        for values in sheet.iter_rows(preserve_errors=True) if sheet.height else ():
            values = [value.value if isinstance(value, CellError) else value for value in values]
            # A workbook holds every number as a float, and shows a whole one without its point.
            cells = [_cell(int(v) if isinstance(v, float) and v.is_integer() and abs(v) < 2**53 else v) for v in values]
            if "".join(cells).strip():
                yield cells

    def _parquet(self) -> Iterator[list[str]]:
        import pyarrow.parquet

        with self._open() as file:
            table = pyarrow.parquet.ParquetFile(file)
            names = [name for name in table.schema_arrow.names if not name.startswith("__index_level_")]
            yield names
            for batch in table.iter_batches(max(1, _BATCH // len(names)), columns=names):
                for name, column in zip(names, batch.columns, strict=True):
                    if hasattr(column, "dictionary"):
                        self._categories.setdefault(name, tuple(column.dictionary.to_pylist()))
                columns = [map(_cell, column.to_pylist()) for column in batch.columns]
                yield from map(list, zip(*columns, strict=True))

    def _open(self) -> IO[bytes]:
        return self.path.open("rb") if self._piped is None else io.BytesIO(self._piped)

    @contextmanager
    def _open_text(self) -> Iterator[IO[str]]:
        with self._open() as raw:
            opener: Any = gzip.open if self._suffix == ".gz" else lambda file, _, **how: io.TextIOWrapper(file, **how)
            with opener(raw, "rt", encoding="utf-8-sig", newline="") as file:
                yield file

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except SufficeError:
            raise
        except UnicodeError as error:
            raise RowError(
                f"{self.path} is not UTF-8 text. Save it as 'CSV UTF-8', or as a file that ends in .xlsx or .parquet."
            ) from error
        except Exception as error:  # each reader has errors of its own
            cause = getattr(error, "strerror", None) or first_line(error)
            raise RowError(f"Cannot read the table {str(self.path)!r}: {cause}.") from error


def _cell(value: Any) -> str:
    return "" if is_missing(value) else Stored(value) if isinstance(value, float | Decimal) else str(value)


def _is_total(cells: Sequence[str]) -> bool:
    return next(filter(str.strip, cells), "").strip().rstrip(":").casefold() in _TOTALS


def _reach(cells: Sequence[str]) -> int:
    """How many cells a line has, without the empty ones at its end."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def _commonest(counts: Iterable[int]) -> tuple[int, int]:
    """How often the commonest count occurs, and that count."""
    return max(((times, count) for count, times in Counter(counts).items()), default=(0, 0))


def _delimiter(head: list[str]) -> str:
    """The mark that cuts most lines into the same number of cells. Commas come last, as numbers may hold them."""

    def regularity(mark: str) -> int:
        widths = (len(cells) for cells in csv.reader(head, delimiter=mark, skipinitialspace=True))
        return _commonest(width for width in widths if width > 1)[0]

    csv.field_size_limit(MAX_CELL)
    scores = {mark: regularity(mark) for mark in "\t;|,"}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else ","


def _is_data(header: list[str], below: list[list[str]]) -> bool:
    """Whether a line is a row like those below it: its cells are numbers, or come again in their columns."""
    named = {at: name for at, name in enumerate(header) if name}
    if list(named.values()) == [str(n) for n in range(len(named))]:  # as pandas names columns
        return False
    numbers = {at for at, name in named.items() if parse_number(name) is not None}
    rows = (cells for cells in ([cell.strip() for cell in cells] for cells in below) if cells != header)
    again = {at for cells in rows for at, cell in enumerate(cells) if cell == named.get(at)} - numbers
    like = len(numbers | again)
    return like == len(named) or (bool(numbers and again) and 2 * like > len(named))


def _header(head: list[list[str]]) -> int:
    """The first line that fills most of the table's width. Those above it are a title."""
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in head]
    usual = _commonest(map(_reach, head))[1]
    for position, cells in enumerate(head):
        unnamed_index = not cells[0].strip() and filled[position] == usual - 1
        if unnamed_index or (2 * filled[position] > max(filled) and _reach(cells) >= usual - (usual > 3)):
            return position
    return 0
