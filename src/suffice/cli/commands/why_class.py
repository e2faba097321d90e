"""`suffice why-class` and `suffice breaks`."""

from typing import Annotated

from typer import Argument, Exit, Option

from suffice.cli import options
from suffice.cli.answers import Limit, Widen, show_list
from suffice.cli.job import open_job
from suffice.cli.options import Source
from suffice.cli.printing import show_whole
from suffice.clock import TIME_LIMIT


def why_class(
    source: Source,
    label: Annotated[str, Option("--class", metavar="CLASS", help="The class to explain.")],
    against: Annotated[bool, Option("--against", help="List what rules the class out: its counterexamples.")] = False,
    limit: Limit = None,
    widen: Widen = True,
    time_limit: options.TotalTime = TIME_LIMIT,
    as_json: options.Json = False,
) -> None:
    """List the minimal conditions that force a class, or that rule it out. ROWS serves as --data by default."""
    job = open_job(_with_data(source))
    ask = job.explainer.why_not_class if against else job.explainer.why_class
    if not show_list(ask(label, limit=limit, widen=widen, time_limit=time_limit), as_json, limit):
        raise Exit(1)


def breaks(
    source: Source,
    first: Annotated[str, Argument(metavar="FIRST", help="Conditions, in the constraint language.")],
    second: Annotated[str, Argument(metavar="SECOND", help="Other conditions.")],
    time_limit: options.TotalTime = TIME_LIMIT,
    as_json: options.Json = False,
) -> None:
    """Test that no feasible row meets two sets of conditions. Exits with 1 unless that is proved.

    ROWS serves as --data by default.
    """
    job = open_job(_with_data(source))
    result = job.explainer.breaks(first, second, time_limit=time_limit)
    show_whole(result, as_json)
    if not result:
        raise Exit(1)


def _with_data(source: Source) -> Source:
    return source._replace(data=source.data or source.rows)


COMMANDS = {"why-class": why_class, "breaks": breaks}
