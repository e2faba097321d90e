"""The arguments and options that several commands share."""

import csv
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Option

from suffice.errors import RowError, SufficeError, counted, first_line

Model = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
Rows = Annotated[Path, Argument(metavar="ROWS", help="A CSV, TSV, Excel or Parquet table, with a header.")]
Constraints = Annotated[Path | None, Option("--constraints", metavar="FILE", help="Constraints, one a line.")]
Data = Annotated[Path | None, Option("--data", metavar="FILE", help="Typical rows, such as the training table.")]
RowNumber = Annotated[int | None, Option("--row", metavar="N", help="One data row, counted from 0. By default, all.")]
Kind = Annotated[str, Option("--kind", metavar="KIND", help="waxp, axp, waxpc, axpc, cpi, mcpi or pcpi.")]
AnyKind = Annotated[
    str | None, Option("--kind", metavar="KIND", help="By default broad with --data, and pcpi without. Or axp, axpc...")
]
Threshold = Annotated[
    float | None, Option("--threshold", metavar="P", help="Predict the second class from this probability.")
]
Bands = Annotated[
    str | None, Option("--bands", metavar="A,B", help="Cuts on the probability, or on a regressor's output.")
]
Missing = Annotated[bool, Option("--missing/--no-missing", help="Whether proofs cover missing values.")]
Labels = Annotated[str | None, Option("--labels", metavar="A,B", help="Names for the classes, in the model's order.")]
TimeLimit = Annotated[float, Option("--time-limit", metavar="SECONDS", help="For each row.")]
TotalTime = Annotated[float, Option("--time-limit", metavar="SECONDS", help="In all.")]
Share = Annotated[float, Option("--share", metavar="P", help="The most that a nearby row differs in, as a share.")]
AllowPickle = Annotated[
    bool, Option("--allow-pickle", help="Load a pickled model. That runs its code, so it must be one that you trust.")
]
Categories = Annotated[
    str | None,
    Option("--categories", metavar="A,B", help="The columns that had the category dtype, if a LightGBM model asks."),
]
Encoding = Annotated[
    str, Option("--encoding", metavar="NAME", help="Of the tables that are text, such as cp1252 or utf-16.")
]
Codes = Annotated[
    str | None, Option("--categories", metavar="A,B", help="Columns of codes, to be read as text with no order.")
]
MissingValue = Annotated[
    float | None,
    Option("--missing-value", metavar="X", help="The missing= that an XGBoost model had, which its file has lost."),
]
Rounds = Annotated[
    str | None,
    Option("--rounds", metavar="best|all", help="Which rounds of an XGBoost Booster that stopped early are in use."),
]
Protected = Annotated[
    str | None, Option("--protected", metavar="A,B", help="Also test whether these features decided each row.")
]
Fixed = Annotated[str | None, Option("--fixed", metavar="A,B", help="Features that a why-not may not change.")]
Free = Annotated[str | None, Option("--change", metavar="A,B", help="The only features that a why-not may change.")]
Jobs = Annotated[int | None, Option("--jobs", metavar="N", help="How many processes to use. By default, all cores.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Do the work on the Dask cluster at this address.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]


class Source(NamedTuple):
    """What makes an explainer and its rows. As a command's parameter, it stands for all of these."""

    model: Model
    rows: Rows
    constraints: Constraints = None
    data: Data = None
    threshold: Threshold = None
    missing: Missing = True
    labels: Labels = None
    allow_pickle: AllowPickle = False
    categories: Categories = None
    encoding: Encoding = "utf-8"
    missing_value: MissingValue = None
    rounds: Rounds = None
    bands: Bands = None


#: A `Source` for a command about the whole model. It takes no ROWS, and needs --data.
WholeSource = Annotated[Source, "whole"]


def spelt_out(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer needs it, with the fields of each named tuple, such as a `Source`, in its place."""
    every: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for own in inspect.signature(command).parameters.values():
        whole = own.annotation is WholeSource
        if not hasattr(group := Source if whole else own.annotation, "_fields"):
            every.append(own.replace(kind=own.POSITIONAL_OR_KEYWORD))
            continue
        groups[own.name], fields = group, dict(inspect.signature(group).parameters)
        if whole:
            fields["data"] = fields.pop("rows").replace(name="data", annotation=Annotated[Path, *Data.__metadata__])  # type: ignore[attr-defined]
        every += fields.values()

    def run(**given: Any) -> None:
        for name, group in groups.items():
            if group is Source:
                given.setdefault("rows", given["data"])
            given[name] = group(*map(given.pop, group._fields))
        command(**given)

    every.sort(key=lambda parameter: parameter.default is not parameter.empty)
    run.__doc__, run.__annotations__ = command.__doc__, {parameter.name: parameter.annotation for parameter in every}
    run.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
    return run


def amounts(text: str | None, option: str) -> dict[str, float] | None:
    """Reads NAME=NUMBER,NAME=NUMBER."""
    if text is None:
        return None
    try:
        return {name.strip(): float(number) for name, number in (item.rsplit("=", 1) for item in split(text) or ())}
    except ValueError:
        raise SufficeError(f"{option} takes NAME=NUMBER,NAME=NUMBER, not {text!r}.") from None


def split(text: str | None) -> list[str] | None:
    """A list given with commas. An item that holds one goes in double quotes."""
    if text is None:
        return None
    return [item.strip() for items in csv.reader(text.splitlines(), skipinitialspace=True) for item in items]


def row_numbers(row: int | None, count: int) -> range:
    """The rows of a table that `--row` asks for."""
    if row is None:
        return range(count)
    if not 0 <= row < count:
        raise RowError(f"There is no row {row}: the table has {counted(count, 'row')}, counted from 0.")
    return range(row, row + 1)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Sends joblib's work to the Dask scheduler at an address, if one is given."""
    if address is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise SufficeError("--scheduler needs Dask. Install dask[distributed].") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise SufficeError(f"Cannot reach a Dask scheduler at {address}: {first_line(error)}") from error
    with client, joblib.parallel_config("dask"):
        yield
