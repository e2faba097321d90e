"""A results file as one HTML page that needs nothing else."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from suffice import outputs
from suffice.errors import SufficeError
from suffice.report import identifiers, page
from suffice.report.contents import Contents
from suffice.report.rulebook import ShownBook
from suffice.runs import digests, files
from suffice.runs.files import Summary
from suffice.runs.records import Record
from suffice.runs.verdicts import read_verdict


def write_report(
    results: str | os.PathLike[str],
    path: str | os.PathLike[str],
    title: str = "Reasons for decisions",
    *,
    verdict: str | os.PathLike[str] | None = None,
    rulebook: str | os.PathLike[str] | None = None,
    rulebook_verdict: str | os.PathLike[str] | None = None,
    row: int | None = None,
    id: str | int | None = None,
    id_column: str | None = None,
) -> Summary:
    """Writes a new HTML file with a summary of a results file, and a page for each of its rows.

    Args:
        results: A results file, or a rulebook's.
        verdict: What `verify` saved of this very file. Without it, the report says that it is not verified.
        rulebook: A rulebook of the same model, to show in the summary.
        rulebook_verdict: What `verify` saved of the rulebook.
        row: Write only the page of the row with this number, with nothing of any other.
        id: The same, for the row with this ID.
        id_column: The carried column that holds the IDs. By default, one in which most rows differ.
    """
    source, target, alone = files.path_of(results), Path(path), row is not None or id is not None
    outputs.require_new(target)
    check_choices(rulebook, rulebook_verdict, row, id)
    run, records = files.read(source)
    main, summary, contents = _file(source, run, verdict), Summary(), None
    book, beside = None, None
    if "rulebook" in run:
        if alone or rulebook is not None:
            raise SufficeError(f"{source} is a rulebook, and has no rows. Give the results of `suffice why` first.")
        with files.damage(source):
            book = ShownBook(run, records)
        summary = book.summary
    else:
        if rulebook is not None:
            book = read_book(rulebook, run)
            beside = _file(Path(rulebook), book.run, rulebook_verdict)
        with files.damage(source):
            records = files.counting(run, records, summary)
            if alone:
                record, id_column = _one(source, records, row, id, id_column)
                records = iter([record])
            contents = Contents(run, records, id_column, alone)
    with files.damage(source):
        parts = page.render(
            title=title, file=main, summary=summary, found=contents, alone=alone, book=book, book_file=beside
        )
        with outputs.created(target) as file:
            file.writelines(part.encode(errors="backslashreplace") for part in parts)
    return summary


def check_choices(rulebook: object, rulebook_verdict: object, row: object, id: object) -> None:
    if row is not None and id is not None:
        raise SufficeError("Choose the row by its number or by its ID, not by both.")
    if rulebook is None and rulebook_verdict is not None:
        raise SufficeError("A rulebook's verdict needs its book. Give rulebook= (--rulebook) too.")
    if rulebook is not None and (row is not None or id is not None):
        raise SufficeError("The page of one row has no summary, and so no rulebook. Leave out one or the other.")


def read_book(rulebook: str | os.PathLike[str], run: Record) -> ShownBook:
    """A rulebook, which must be of the same model as a run."""
    path = files.path_of(rulebook)
    own, records = files.read(path)
    if "rulebook" not in own:
        raise SufficeError(f"{path} holds the results of rows, not a rulebook. `suffice rulebook` makes one.")
    with files.damage(path):
        book = ShownBook(own, records)
        book.require_same(run, path)
    return book


def _file(path: Path, run: Record, verdict: str | os.PathLike[str] | None) -> Record:
    found = None if verdict is None else read_verdict(verdict, path)
    return {"name": path.name, "sha256": digests.of_file(path), "run": run, "verdict": found}


def _one(
    source: Path, records: Iterable[Record], row: int | None, id: Any, id_column: str | None
) -> tuple[Record, str | None]:
    """The record that is asked for, and the column of IDs. The file is read once, as it may be a pipe."""
    kept: dict[int, Record] = {}

    def noting(record: Record) -> tuple[int, Record]:
        cells = record.get("extra", {})
        wanted = record["row"] == row if id is None else str(id) in map(identifiers.as_text, cells.values())
        if wanted:
            kept[record["row"]] = record
        return record["row"], cells

    numbers, columns = identifiers.carried(map(noting, records))
    name = identifiers.identifier(columns, id_column)
    number = row if id is None else identifiers.row_with(str(id), numbers, columns, name)
    if number not in kept:
        raise SufficeError(f"{source} has no row {row!r}. Its rows are from {numbers[0]} to {numbers[-1]}.")
    return kept[number], name
