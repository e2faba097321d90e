"""`suffice learn`."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

from suffice import outputs
from suffice.cli import options
from suffice.clock import TIME_LIMIT
from suffice.errors import RowError, SufficeError, counted, fold, listing, suggestion
from suffice.space import Column
from suffice.tables.table import Table
from suffice.tables.text import read_text, typed
from suffice.tables.values import is_missing

_KINDS = {"set": "DecisionSetClassifier", "list": "DecisionListClassifier", "tree": "OptimalTreeClassifier"}


def learn(
    table: Annotated[Path, Argument(metavar="TABLE", help="Labelled rows, with a header.")],
    model: Annotated[str, Option("--model", metavar="KIND", help="set, list or tree.")] = "set",
    target: Annotated[str | None, Option(metavar="NAME", help="The column of labels. By default, the last.")] = None,
    ignore: Annotated[str | None, Option(metavar="A,B", help="Columns to leave out, such as an ID.")] = None,
    identifiers: Annotated[
        str | None, Option(metavar="A,B", help="The columns that only name rows, in place of those detected.")
    ] = None,
    categories: Annotated[str | None, Option(metavar="A,B", help="Columns to read as text, digits and all.")] = None,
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
    rows, labels = _read(table, target, options.split(ignore) or [], options.split(categories) or [])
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
        print(json.dumps(classifier.to_dict(), ensure_ascii=False, allow_nan=False) if as_json else classifier)


def _read(path: Path, target: str | None, ignored: list[str], categories: list[str]) -> tuple[Table, Any]:
    text = read_text(path)
    if not len(text):
        raise RowError(f"{path} has a header but no rows.")
    target = list(text.columns)[-1] if target is None else _column(target, text, path)
    ignored, categories = ([_column(name, text, path) for name in names] for names in (ignored, categories))
    if target in ignored:
        raise RowError(f"Column {target!r} holds the labels, so it cannot be ignored. Name another with --target.")
    used = [name for name in text.columns if name not in ignored and name not in categories]
    found = typed(text, [Column(name, "any") for name in used], True).columns
    # Read as numbers, a column of text shows which of its cells are not.
    forced = typed(text, [Column(name, "number") for name in used], True).columns
    for name in used:
        if found[name].dtype == object and name != target:
            _check_mostly_numbers(name, forced[name].tolist())
    for name in categories:
        found[name] = np.array([cell.strip() or None for cell in text.columns[name]], dtype=object)
    columns = {name: found[name] for name in text.columns if name != target and name not in ignored}
    if not columns:
        raise RowError(f"{path} has no column to learn from besides the labels, {target!r}.")
    _check_labels(target, found[target].tolist(), as_typed=target in categories)

    import pandas as pd

    return Table(columns, named=True), pd.Series(found[target], name=target)


def _without_identifiers(rows: Table, given: list[str] | None, path: Path) -> Table:
    """A table that is sorted by class would otherwise be fitted perfectly by its index."""
    from suffice.samples.columns import read_column
    from suffice.samples.identifiers import identifies

    def detected(name: str) -> bool:
        with suppress(RowError):  # such as dates in an unclear form, which the learners take as text
            column = read_column(name, rows.columns[name], False)
            return identifies(column, column.codes(rows.columns[name]))
        return False

    names = list(filter(detected, rows.columns)) if given is None else [_column(name, rows, path) for name in given]
    if rows.columns.keys() <= set(names):
        raise RowError(f"Each column of {path} looks like an identifier. If none is, say so with --identifiers ''.")
    if names and given is None:
        print(f"Left out, because they identify rows (see --identifiers): {listing(names)}.", file=sys.stderr)
    return Table({name: cells for name, cells in rows.columns.items() if name not in names}, named=True)


def _column(name: str, table: Table, path: Path) -> str:
    """The column of this name, or else the one that differs only in case or spacing."""
    like = [name] if name in table.columns else [own for own in table.columns if fold(own) == fold(name)]
    if len(like) != 1:
        raise RowError(f"{path} has no column {name!r}.{suggestion(name, table.columns)}")
    return like[0]


def _check_labels(name: str, labels: list[Any], as_typed: bool) -> None:
    where, other = f"Column {name!r}, taken for the labels,", "name another column with --target"
    for row, label in enumerate(labels):
        if is_missing(label):
            raise RowError(f"{where} has none in row {row}. Remove that row, or {other}.")
        if isinstance(label, float) and not label.is_integer():
            raise RowError(f"{where} holds {label!r}, which is no class. Name it in --categories, or {other}.")
    if len(set(labels)) == 1:
        raise RowError(f"{where} holds nothing but {labels[0]!r}. Add rows of another class, or {other}.")
    spellings: dict[str, Any] = {}
    for label in () if as_typed else dict.fromkeys(labels):
        if spellings.setdefault(fold(label), label) != label:
            raise RowError(
                f"{where} holds both {spellings[fold(label)]!r} and {label!r}. Spell them alike, or name the column "
                "in --categories to keep them apart."
            )


def _check_mostly_numbers(name: str, values: list[Any]) -> None:
    """Refuses a column of numbers with a few stray words, which would otherwise turn it into categories."""
    present = [value for value in values if not is_missing(value)]
    words = [value for value in present if isinstance(value, str)]
    numbers = len(set(present)) - len(set(words))
    if words and (len(present) > 2 * len(words) or numbers > 2 * len(set(words))):
        raise RowError(
            f"Column {name!r} holds numbers, but also text such as {words[0]!r} in row {values.index(words[0])} "
            f"({counted(len(words), 'row')} in all). Empty those cells, or name the column in --categories."
        )


COMMANDS = {"learn": learn}
