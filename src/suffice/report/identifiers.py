"""Which carried column holds the rows' IDs, and which row has a given one."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from suffice.errors import SufficeError, counted, listing

_NAMED_ID = re.compile(r"(?i:(^|[^a-z])id([^a-z]|$))|[a-z]I[Dd]$")


def as_text(cell: Any) -> str:
    return "" if cell is None else str(cell)


def identifier(columns: Mapping[str, Sequence[str]], chosen: str | None) -> str | None:
    """The column chosen. Otherwise the first in which most rows differ, and rather one with "ID" in its name."""
    if chosen is not None and chosen not in columns:
        carried = f"They carry {listing(map(repr, columns))}." if columns else "They carry none."
        raise SufficeError(f"The rows have no column {chosen!r} beside their features. {carried}")
    if chosen is not None:
        return chosen
    varied = [name for name, cells in columns.items() if 2 * len(set(cells)) > len(cells)]
    return next(filter(_NAMED_ID.search, varied), varied[0] if varied else None)


def carried(rows: Iterable[tuple[int, Mapping[str, Any]]]) -> tuple[list[int], dict[str, list[str]]]:
    """From each row's number and carried cells: the numbers, and those columns."""
    numbers: list[int] = []
    columns: dict[str, list[str]] = {}
    for number, cells in rows:
        numbers.append(number)
        for name, cell in cells.items():
            columns.setdefault(name, []).append(as_text(cell))
    return numbers, columns


def row_with(wanted: str, numbers: Sequence[int], columns: Mapping[str, Sequence[str]], name: str | None) -> int:
    """The number of the one row with this ID. No other column is tried, as that could find someone else."""
    if name is None:
        raise SufficeError("No column of the rows looks like an ID. Name one with id_column= (--id-column).")
    found = [number for number, cell in zip(numbers, columns[name], strict=True) if cell == wanted]
    if not found:
        raise SufficeError(f"No row has {wanted!r} as its {name!r}. Name another column with id_column= (--id-column).")
    if len(found) > 1:
        some = listing(map(str, found[:5])) + (" among them" if len(found) > 5 else "")
        raise SufficeError(
            f"{counted(len(found), 'row')} have the ID {wanted!r}: {some}. Choose one with row= (--row)."
        )
    return found[0]
