"""`suffice check`."""

from functools import partial
from typing import Annotated

from typer import Option

from suffice.cli import options
from suffice.cli.answers import show_each
from suffice.cli.job import open_job
from suffice.cli.options import Source
from suffice.clock import TIME_LIMIT


def check(
    source: Source,
    features: Annotated[str, Option(metavar="A,B", help="The features to test.")],
    row: options.RowNumber = None,
    kind: options.Kind = "pcpi",
    time_limit: options.TimeLimit = TIME_LIMIT,
    as_json: options.Json = False,
) -> None:
    """Test whether some features are a reason for each row's class. Exits with 1 unless they all are."""
    job = open_job(source)
    ask = partial(job.explainer.check, features=options.split(features) or (), kind=kind, time_limit=time_limit)
    show_each(job, row, as_json, ask, lambda result: result.holds)


COMMANDS = {"check": check}
