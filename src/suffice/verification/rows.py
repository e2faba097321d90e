"""Whether a results file is of the user's own table, row for row."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from suffice.errors import RowError, suggestion
from suffice.runs.records import Record
from suffice.tables.table import Table
from suffice.tables.values import is_missing, parse_number, to_json
from suffice.verification.findings import Verification
from suffice.verification.run import StatedRun


def compare_rows(table: Table, results: StatedRun, records: Iterable[Record], found: Verification) -> None:
    """Holds each result against its row of a table. One without the features' names goes by position."""
    run, columns = results.run, table.columns
    names = [feature["name"] for feature in run["features"]]
    if not columns.keys() >= {*names} and len(columns) == len(names):
        columns = dict(zip(names, columns.values(), strict=True))
    for name in (*names, *run["extra"]):
        if name not in columns:
            raise RowError(f"The rows lack the results' column {name!r}.{suggestion(name, columns)}")
    inputs = names[: len(results.model.columns)]
    if not results.model.named and [name for name in columns if name in inputs] != inputs:
        found.faults.append((None, "the model takes its columns by position, and your table has them in another order"))
    for number, record in zip_longest(range(len(table)), records):
        if record is None or record["row"] != number:
            found.faults.append((None, f"the file does not hold one result for each of your {len(table):,} rows"))
            return
        for name, stated in (record["values"] | {name: record["extra"][name] for name in run["extra"]}).items():
            cell = None if is_missing(columns[name][number]) else to_json(columns[name][number])
            if not _same(cell, stated):
                found.faults.append((number, f"its {name!r} is {stated!r}, but your table has {cell!r}"))
                break
        else:
            found.checked["rows"] += 1


def _same(cell: Any, stated: Any) -> bool:
    """Text may have been read as a number, but two texts must be equal."""
    if isinstance(cell, str) != isinstance(stated, str):
        number, text = (stated, cell) if isinstance(cell, str) else (cell, stated)
        return not text if number is None else text == str(number) or parse_number(text) == number
    return bool(cell == stated)
