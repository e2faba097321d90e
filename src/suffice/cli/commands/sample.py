"""`suffice sample`."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from suffice.cli import options
from suffice.cli.printing import show
from suffice.clock import TIME_LIMIT
from suffice.errors import RowError, SufficeError, listing
from suffice.tables.plain import read_like, read_plain
from suffice.tables.values import to_json

_CLASSES = 5  # more than this, and on few rows each, must be asked for by name


def sample(
    table: Annotated[Path, Argument(metavar="TABLE", help="A table of rows and their decisions, with a header.")],
    decision: Annotated[str | None, Option(metavar="COLUMN", help="The decisions. By default, the last.")] = None,
    rows: Annotated[Path | None, Option(metavar="FILE", help="Other rows to explain, with their decisions.")] = None,
    row: options.RowNumber = None,
    constraints: options.Constraints = None,
    held_out: Annotated[Path | None, Option(metavar="FILE", help="Rows on which to measure precision.")] = None,
    kind: options.Kind = "pcpi",
    largest: Annotated[bool, Option("--largest", help="Find the reason that covers most rows.")] = False,
    smallest: Annotated[bool, Option("--smallest", help="Find the reason with the fewest features.")] = False,
    witnesses: Annotated[bool, Option("--witnesses", help="Show that each condition is needed.")] = False,
    check: Annotated[str | None, Option(metavar="A,B", help="Test these features instead.")] = None,
    why_not: Annotated[bool, Option("--why-not", help="Give the nearest row of another class instead.")] = False,
    to: Annotated[str | None, Option(metavar="CLASS", help="With --why-not, the class to reach.")] = None,
    fixed: Annotated[str | None, Option(metavar="A,B", help="With --why-not, what may not change.")] = None,
    every: Annotated[bool, Option("--all", help="List every reason, or with --why-not every change.")] = False,
    limit: Annotated[int | None, Option(metavar="N", help="With --all, the most to list for a row.")] = None,
    coherent: Annotated[bool, Option("--coherent", help="Never let two classes' reasons fit one row.")] = False,
    ignore: Annotated[str | None, Option(metavar="A,B", help="Columns to leave out.")] = None,
    categories: options.Codes = None,
    encoding: options.Encoding = "utf-8",
    identifiers: Annotated[
        str | None, Option(metavar="A,B", help="The columns that name rows, in place of those detected.")
    ] = None,
    grid: Annotated[int, Option(metavar="N", help="The most thresholds to try on a number.")] = 32,
    time_limit: options.TimeLimit = TIME_LIMIT,
    as_json: options.Json = False,
) -> None:
    """Explain the decisions in a table, with no model. Exits with 1 unless every row gets a full answer."""
    from suffice.samples import SampleExplainer

    one_reason = largest or smallest or witnesses
    if (check is not None) + (why_not or every) + one_reason > 1:
        raise SufficeError("Ask one question: --check, or --why-not and --all, or --largest, --smallest, --witnesses.")
    if (not why_not and (to is not None or fixed is not None)) or (limit is not None and not every):
        raise SufficeError("--to and --fixed go with --why-not, and --limit goes with --all.")
    data = read_plain(table, encoding, options.split(categories) or (), options.split(ignore) or ())
    column = list(data.columns)[-1] if decision is None else decision
    if decision is None:
        print(f"The decisions are taken from the last column, {column!r}. --decision names another.", file=sys.stderr)
        if len(set(data.columns[column].tolist())) > max(len(data) / 2, _CLASSES):
            raise RowError(f"Most rows differ in {column!r}, so it does not look like decisions. Give --decision.")
    explainer = SampleExplainer(
        data,
        column,
        constraints,
        held_out=None if held_out is None else read_like(held_out, encoding, data),
        coherent=coherent,
        identifiers=options.split(identifiers),
        grid=grid,
    )
    asked = data if rows is None else read_like(rows, encoding, data)
    numbers = options.row_numbers(row, len(asked))
    if column not in asked.columns:
        raise RowError(f"{rows} needs the rows' decisions too, in a column {column!r}.")
    if explainer.conflicts:
        groups = listing((f"({listing(map(str, group), 6)})" for group in explainer.conflicts), 6)
        print(f"Equal rows with different decisions have no reason. Rows: {groups}.", file=sys.stderr)

    ask: Callable[..., Any] = partial(explainer.why, kind=kind, smallest=smallest, largest=largest)
    if why_not:
        target = {str(label): label for label in explainer.classes}.get(to or "", to)
        verb = partial(explainer.all_why_not, limit=limit) if every else explainer.why_not
        ask = partial(verb, to=target, fixed=options.split(fixed) or ())
    elif every:
        ask = partial(explainer.all_why, kind=kind, limit=limit)
    elif check is not None:
        ask = partial(explainer.check, features=options.split(check), kind=kind)
    failed = False
    for number in numbers:
        values = {name: cells[number] for name, cells in asked.columns.items()}
        label = values.get(column)
        try:
            result = ask(values, prediction=None if rows is None else label, time_limit=time_limit)
        except RowError as error:
            if row is not None:
                raise RowError(f"Row {number}: {error}") from error
            _show_none(number, as_json, label, str(error), complete=False, error=str(error))
            failed = True
            continue
        if result is None:
            words = "Proved for the sample only: none of its rows makes such a change."
            _show_none(number, as_json, label, words, complete=True, possible=False, proved=words)
        elif witnesses:
            show(number, as_json, partial(result.to_dict, True), partial(result.text, True))
        else:
            show(number, as_json, result.to_dict, result.__str__)
        failed |= result is None or not getattr(result, "holds", result.complete)
    if failed:
        raise Exit(1)


def _show_none(number: int, as_json: bool, label: Any, words: str, **fields: Any) -> None:
    show(number, as_json, lambda: {"prediction": to_json(label), "features": []} | fields, lambda: words)


COMMANDS = {"sample": sample}
