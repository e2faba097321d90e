"""`suffice learn`."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from suffice import outputs
from suffice.cli import options
from suffice.cli.printing import show_whole
from suffice.clock import TIME_LIMIT
from suffice.errors import RowError, SufficeError, listing, suggestion
from suffice.tables.plain import read_plain
from suffice.tables.table import Table
from suffice.tables.values import column_named, is_missing

_KINDS = {"set": "DecisionSetClassifier", "list": "DecisionListClassifier", "tree": "OptimalTreeClassifier"}


def learn(
    table: Annotated[Path, Argument(metavar="TABLE", help="Labelled rows, with a header.")],
    model: Annotated[str, Option("--model", metavar="KIND", help="set, list or tree.")] = "set",
    target: Annotated[str | None, Option(metavar="NAME", help="The column of labels. By default, the last.")] = None,
    ignore: Annotated[str | None, Option(metavar="A,B", help="Columns to leave out, such as an ID.")] = None,
    identifiers: Annotated[
        str | None, Option(metavar="A,B", help="The columns that only name rows, in place of those detected.")
    ] = None,
    categories: options.Codes = None,
    encoding: options.Encoding = "utf-8",
    penalty: Annotated[
        float, Option(metavar="SHARE", help="The error rate that one unit of size must save, such as 0.005.")
    ] = 0.0,
    minimize: Annotated[
        str | None, Option(metavar="UNIT", help="A set's or list's size: conditions (the default) or rules.")
    ] = None,
    max_depth: Annotated[int | None, Option(metavar="N", help="The tree with the fewest errors at this depth.")] = None,
    max_tests: Annotated[int, Option(metavar="N", help="How many thresholds and categories to consider.")] = 500,
    time_limit: Annotated[float, Option(metavar="SECONDS", help="After this, keep the best so far.")] = TIME_LIMIT,
    save: Annotated[Path | None, Option(metavar="FILE", help="Write the model to a new text file.")] = None,
    as_json: options.Json = False,
) -> None:
    """Learn the smallest decision set, list or tree that fits a table."""
    if model not in _KINDS:
        raise SufficeError(f"There is no model {model!r}.{suggestion(model, _KINDS)}")
    if max_depth is not None and model != "tree":
        raise SufficeError("--max-depth needs --model tree.")
    if minimize is not None and model == "tree":
        raise SufficeError("--minimize is for sets and lists. A tree's size is its number of nodes.")
    found = read_plain(table, encoding, options.split(categories) or (), options.split(ignore) or ())
    rows, labels = _split(found, target)
    rows = _without_identifiers(rows, options.split(identifiers), table)

    from suffice import learners

    if save is not None:
        outputs.require_new(save)  # before the search, so that a slip does not cost its result
    own = {"max_depth": max_depth} if model == "tree" else {"minimize": minimize or "conditions"}
    classifier = getattr(learners, _KINDS[model])(penalty=penalty, time_limit=time_limit, max_tests=max_tests, **own)
    classifier.fit(rows, labels)
    try:
        if save is not None:
            classifier.save(save)
    finally:
        show_whole(classifier, as_json)


def _split(table: Table, target: str | None) -> tuple[Table, Any]:
    """The columns to learn from, and the labels."""
    import pandas as pd

    target = list(table.columns)[-1] if target is None else column_named(target, table.columns)
    columns = {name: cells for name, cells in table.columns.items() if name != target}
    if not columns:
        raise RowError(f"The table has no column to learn from besides the labels, {target!r}.")
    _check_labels(target, table.columns[target].tolist())
    return replace(table, columns=columns), pd.Series(table.columns[target], name=target).infer_objects()


def _without_identifiers(rows: Table, given: list[str] | None, path: Path) -> Table:
    """A table that is sorted by class would otherwise be fitted perfectly by its index."""
    from suffice.samples.columns import read_column
    from suffice.samples.identifiers import identifies

    def detected(name: str) -> bool:
        with suppress(RowError):  # such as dates in an unclear form, which the learners take as text
            column = read_column(rows, name, name)
            return identifies(column, column.codes(rows.columns[name]))
        return False

    names = (
        list(filter(detected, rows.columns)) if given is None else [column_named(name, rows.columns) for name in given]
    )
    if rows.columns.keys() <= set(names):
        raise RowError(f"Each column of {path} looks like an identifier. If none is, say so with --identifiers ''.")
    if names and given is None:
        print(f"Left out, because they identify rows (see --identifiers): {listing(names)}.", file=sys.stderr)
    return replace(rows, columns={name: cells for name, cells in rows.columns.items() if name not in names})


def _check_labels(name: str, labels: list[Any]) -> None:
    where, other = f"Column {name!r}, taken for the labels,", "name another column with --target"
    for row, label in enumerate(labels):
        if is_missing(label):
            raise RowError(f"{where} has none in row {row}. Remove that row, or {other}.")
        if isinstance(label, float) and not label.is_integer():
            raise RowError(f"{where} holds {label!r}, which is no class. Name it in --categories, or {other}.")
    if len(set(labels)) == 1:
        raise RowError(f"{where} holds nothing but {labels[0]!r}. Add rows of another class, or {other}.")


COMMANDS = {"learn": learn}
