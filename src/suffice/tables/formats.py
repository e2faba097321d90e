"""The libraries that decode a file: lines of cells from text and workbooks, and typed batches from Parquet."""

import codecs
import csv
import gzip
import io
import math
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np

from suffice.errors import RowError, SufficeError, listing, suggestion
from suffice.tables.layout import find_delimiter
from suffice.tables.table import Table, forms_of, read_frame
from suffice.tables.values import is_missing

MAX_CELL = 1_000_000  # characters
HEAD = 100  # lines in which the header is sought


class Stored(str):
    """A number that the file stores as one, so that its point is beyond doubt."""


def text_lines(file: IO[bytes], path: Path, encoding: str) -> tuple[str, Iterator[list[str]]]:
    """The delimiter, and the lines that are not empty."""
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        text = io.TextIOWrapper(gzip.open(file) if path.suffix.lower() == ".gz" else file, codec, newline="")  # noqa: SIM115
    except LookupError:
        raise SufficeError(f"There is no encoding {encoding!r}. Common ones are utf-8, cp1252 and utf-16.") from None
    csv.field_size_limit(MAX_CELL)
    start: list[str] = []
    filled: list[str] = []
    while len(filled) < HEAD and (line := text.readline()):
        start.append(line)
        filled += [line] * bool(line.strip())
    if filled and "\0" in filled[0]:  # valid to the letter, but no header
        raise UnicodeError
    delimiter = find_delimiter(filled)
    reader = csv.reader(chain(start, text), delimiter=delimiter, skipinitialspace=True, strict=True)

    def lines() -> Iterator[list[str]]:
        widest = 0
        try:
            for cells in reader:  # in a table of one column, a quoted empty cell is a missing value
                if (cells and cells[0].strip()) or "".join(cells).strip() or (cells == [""] and widest == 1):
                    widest = len(cells) if len(cells) > widest else widest
                    yield cells
        except csv.Error as error:
            raise RowError(f"Cannot read {path} at line {reader.line_num}: {error}. Is a quote left open?") from error

    return delimiter, lines()


def workbook_lines(file: IO[bytes], path: Path, tab: str) -> Iterator[list[str]]:
    from python_calamine import CalamineWorkbook, CellError

    book = CalamineWorkbook.from_filelike(file)
    if tab and tab not in book.sheet_names:
        raise RowError(f"{path} has no sheet {tab!r}.{suggestion(tab, book.sheet_names)}")
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False) for name in ([tab] if tab else book.sheet_names)
    }
    tables = [name for name, sheet in sheets.items() if sheet.height > 1 and sheet.width > 1]
    if len(tables) > 1:
        raise RowError(
            f"{path} has several sheets with tables: {listing(map(repr, tables))}. "
            f"Name one, as in '{path}#{tables[0]}'."
        )
    sheet = sheets[tables[0]] if tables else max(sheets.values(), key=lambda sheet: sheet.height)
    finder = {".xlsx": _uncomputed, ".xlsm": _uncomputed, ".ods": _uncomputed_in_ods}.get(path.suffix.lower())
    if finder and (cells := list(islice(finder(file, sheet.name), 3))):
        raise RowError(
            f"{path} holds formulas with no stored value, as in {listing(cells)}. "
            "Open it in a spreadsheet and save it again, so that they are computed."
        )
    for values in sheet.iter_rows(preserve_errors=True) if sheet.height else ():
        cells = [_cell(value.value if isinstance(value, CellError) else value) for value in values]
        if "".join(cells).strip():
            yield cells


def _cell(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:  # as a workbook shows it
        return str(int(value))
    return "" if is_missing(value) else Stored(value) if isinstance(value, float) else str(value)


def _uncomputed(file: IO[bytes], name: str) -> Iterator[str]:
    """The cells of a sheet with a formula and no result. calamine gives them as empty."""
    archive = zipfile.ZipFile(file)
    book, links = (
        ElementTree.parse(archive.open(f"xl/{part}")) for part in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    [link] = [
        value
        for sheet in book.iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if sheet.get("name") == name and key.endswith("}id")
    ]
    target = next(own.attrib["Target"] for own in links.getroot() if own.get("Id") == link)
    raw = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    for _, cell in ElementTree.iterparse(io.BytesIO(raw)) if b"f>" in raw else ():
        if cell.tag.endswith("}c"):
            result = cell.findtext("{*}v")
            if cell.find("{*}f") is not None and (result is None or not (result or cell.get("t") == "str")):
                yield cell.get("r", "a cell")
            cell.clear()


def _uncomputed_in_ods(file: IO[bytes], name: str) -> Iterator[str]:
    """The same for an OpenDocument sheet, whose cells have no addresses: their formulas."""
    table, office = (f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}" for part in ("table", "office"))
    raw, sheet = zipfile.ZipFile(file).read("content.xml"), None
    for event, part in ElementTree.iterparse(io.BytesIO(raw), ("start", "end")) if b":formula=" in raw else ():
        if event == "end":
            if sheet == name and (formula := part.get(f"{table}formula")):
                valued = any(key.startswith(office) and key.endswith("value") for key in part.attrib)
                yield from [formula.removeprefix("of:")] * (not valued and not len(part))
            if part.tag == f"{table}table-row":
                part.clear()
        elif part.tag == f"{table}table":
            sheet = part.get(f"{table}name")


def parquet_batches(file: IO[bytes], cells: int) -> Iterator[Table]:
    """At least one batch, in the types that pandas gives. Nothing is guessed, as the file states it all."""
    import pyarrow.parquet

    source = pyarrow.parquet.ParquetFile(file)
    schema = source.schema_arrow
    names = [name for name in schema.names if not name.startswith("__index_level_")]
    saved = (schema.pandas_metadata or {}).get("columns", ())
    # Only categories of text come back as such.
    coded = {own["field_name"]: () for own in saved if own["pandas_type"] == "categorical"}
    batches = source.iter_batches(max(1, cells // len(names))) if source.metadata.num_rows else [schema.empty_table()]
    for batch in batches:
        frame = batch.to_pandas(integer_object_nulls=True)  # as floats, long IDs would lose digits
        table = read_frame(frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)[names])
        columns, forms = dict(table.columns), dict(table.forms)
        for name, own in table.columns.items():
            kind = schema.field(name).type
            if own.dtype == object and (pyarrow.types.is_integer(kind) or pyarrow.types.is_decimal(kind)):
                numbers = (math.nan if is_missing(one) else float(one) if type(one) is Decimal else one for one in own)
                columns[name] = np.fromiter(numbers, dtype=object)
                forms[name] = forms_of(columns[name])
        yield replace(table, columns=columns, forms=forms, categories=coded | table.categories)
