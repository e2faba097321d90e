"""`suffice check`."""

from functools import partial
from typing import Annotated

from typer import Exit, Option

from suffice.cli import options
from suffice.cli.job import open_job, show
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
    failed = False
    for number, result in job.each(row, ask, as_json):
        show(number, as_json, result.to_dict, result.__str__)
        failed |= not result.holds
    if failed:
        raise Exit(1)


COMMANDS = {"check": check}
