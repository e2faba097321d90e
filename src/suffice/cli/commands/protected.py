"""`suffice protected`."""

import sys
from functools import partial
from typing import Annotated

from typer import Exit, Option

from suffice.cli import options
from suffice.cli.answers import Widen
from suffice.cli.job import open_job
from suffice.cli.options import Source
from suffice.cli.printing import show
from suffice.clock import TIME_LIMIT
from suffice.results.groups import GroupCounts


def protected(
    source: Source,
    features: Annotated[str, Option(metavar="A,B", help="The protected features.")],
    row: options.RowNumber = None,
    widen: Widen = True,
    time_limit: options.TimeLimit = TIME_LIMIT,
    as_json: options.Json = False,
) -> None:
    """Test whether protected features decided each row. Exits with 1 unless none did, even by proxy."""
    job, names = open_job(source), options.split(features) or ()
    counts, entries = GroupCounts(names, job.explainer.classes), job.entries(job.numbers(row))
    ask = partial(job.explainer.protected, features=names, widen=widen, time_limit=time_limit)
    try:
        for number, result in job.each(row, ask, as_json):
            show(number, as_json, result.to_dict, result.__str__)
            entry = next(own for own in entries if own.number == number)
            values = dict(zip(job.explainer.features, entry.values, strict=True))
            counts.add(result.verdict, result.prediction, entry.extra | values)
    finally:  # a bad row ends the command only after the last one
        if row is None and any(counts.verdicts.values()):
            print(counts, file=sys.stderr if as_json else sys.stdout)
    if sum(counts.verdicts.values()) > counts.verdicts["independent"]:
        raise Exit(1)


COMMANDS = {"protected": protected}
