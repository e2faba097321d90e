"""`suffice why-not` and `suffice all-why-not`."""

from functools import partial
from typing import Annotated, Any

from typer import Option

from suffice.cli import options
from suffice.cli.answers import Limit, ShortestFirst, amounts, show_each, show_lists
from suffice.cli.job import Job, open_job
from suffice.cli.options import Source
from suffice.clock import TIME_LIMIT
from suffice.explainer.changes import ChangeOptions, least_change

To = Annotated[
    str | None, Option("--to", metavar="CLASS", help="The class to reach, or several. By default, any other.")
]
OnlyRise = Annotated[str | None, Option("--only-rise", metavar="A,B", help="Numbers that may not fall.")]
OnlyFall = Annotated[str | None, Option("--only-fall", metavar="A,B", help="Numbers that may not rise.")]
Scales = Annotated[str | None, Option("--scales", metavar="A=N,B=N", help="The change in a number that counts as 1.")]
Reportable = Annotated[
    bool,
    Option("--reportable/--any-value", help="Rule out blanks, unknown categories, and fractions of whole numbers."),
]


def why_not(
    source: Source,
    row: options.RowNumber = None,
    to: To = None,
    fixed: options.Fixed = None,
    only_rise: OnlyRise = None,
    only_fall: OnlyFall = None,
    scales: Scales = None,
    reportable: Reportable = True,
    distance: Annotated[str, Option(metavar="count|scaled", help="Fewest features, or least scaled change.")] = "count",
    time_limit: options.TimeLimit = TIME_LIMIT,
    as_json: options.Json = False,
) -> None:
    """Find the least change that gives each row another class, or prove that there is none."""
    job = open_job(source)
    limits = _limits(job, to, fixed, only_rise, only_fall, scales)
    wanted = ChangeOptions(**limits, reportable=reportable, time_limit=time_limit)
    ask = partial(least_change, job.problem, options=wanted, distance=distance)
    show_each(job, row, as_json, ask, lambda change: change.complete)


def all_why_not(
    source: Source,
    row: options.RowNumber = None,
    to: To = None,
    fixed: options.Fixed = None,
    only_rise: OnlyRise = None,
    only_fall: OnlyFall = None,
    scales: Scales = None,
    reportable: Reportable = True,
    shortest_first: ShortestFirst = False,
    limit: Limit = None,
    time_limit: options.TimeLimit = TIME_LIMIT,
    as_json: options.Json = False,
) -> None:
    """List every minimal set of features whose change can give another class."""
    job = open_job(source)
    limits = _limits(job, to, fixed, only_rise, only_fall, scales)
    ask = partial(
        job.explainer.all_why_not,
        **limits,
        reportable=reportable,
        shortest_first=shortest_first,
        limit=limit,
        time_limit=time_limit,
    )
    show_lists(job, row, as_json, ask, limit)


def _limits(
    job: Job, to: str | None, fixed: str | None, rise: str | None, fall: str | None, scales: str | None
) -> dict[str, Any]:
    return {
        "to": to if to in set(map(str, job.explainer.classes)) else options.split(to),
        "fixed": options.split(fixed),
        "only_rise": options.split(rise),
        "only_fall": options.split(fall),
        "scales": amounts(scales, "--scales"),
    }


COMMANDS = {"why-not": why_not, "all-why-not": all_why_not}
