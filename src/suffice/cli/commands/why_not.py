"""`suffice why-not` and `suffice all-why-not`."""

from functools import partial
from typing import Annotated, Any, NamedTuple

from typer import Option

from suffice.cli import options
from suffice.cli.answers import Limit, ShortestFirst, show_each, show_lists
from suffice.cli.job import Job, open_job
from suffice.cli.options import Source
from suffice.clock import TIME_LIMIT
from suffice.errors import SufficeError
from suffice.explainer import changes
from suffice.explainer.margins import Thresholds
from suffice.explainer.wishes import ChangeOptions
from suffice.space import Choice
from suffice.tables.values import parse_number

To = Annotated[
    str | None, Option("--to", metavar="CLASS", help="The class to reach, or several. By default, any other.")
]
OnlyRise = Annotated[
    str | None, Option("--only-rise", metavar="A,B", help="Numbers or ordered categories that may not fall.")
]
OnlyFall = Annotated[
    str | None, Option("--only-fall", metavar="A,B", help="Numbers or ordered categories that may not rise.")
]
Scales = Annotated[str | None, Option("--scales", metavar="A=N,B=N", help="The change in a number that counts as 1.")]
Reportable = Annotated[
    bool,
    Option("--reportable/--any-value", help="Rule out blanks, unknown categories, and fractions of whole numbers."),
]
Limits = Annotated[
    str | None,
    Option("--limits", metavar="A=LOW:HIGH,B=X|Y", help="The new values allowed. An end that is left out is open."),
]
Steps = Annotated[str | None, Option("--steps", metavar="A=N,B=N", help="New values are multiples of these.")]
Orders = Annotated[str | None, Option("--orders", metavar="A=X|Y|Z,B=X|Y", help="Categories, from the lowest up.")]
Margin = Annotated[
    float, Option("--margin", metavar="P", help="By how much the probability or output must pass the cut.")
]


class Moves(NamedTuple):
    """The options that say which changes are wanted."""

    to: To = None
    change: options.Free = None
    fixed: options.Fixed = None
    only_rise: OnlyRise = None
    only_fall: OnlyFall = None
    limits: Limits = None
    steps: Steps = None
    orders: Orders = None
    margin: Margin = 0.0
    scales: Scales = None
    reportable: Reportable = True


def why_not(
    source: Source,
    row: options.RowNumber = None,
    *,
    moves: Moves,
    distance: Annotated[str, Option(metavar="count|scaled", help="Fewest features, or least scaled change.")] = "count",
    time_limit: options.TimeLimit = TIME_LIMIT,
    as_json: options.Json = False,
) -> None:
    """Find the least change that gives each row another class, or prove that there is none."""
    job = open_job(source)
    wanted = _wanted(source, job, moves, time_limit)
    ask = partial(changes.least_change, job.problem, options=wanted, distance=distance)
    show_each(job, row, as_json, ask, lambda found: found.complete)


def all_why_not(
    source: Source,
    row: options.RowNumber = None,
    *,
    moves: Moves,
    distance: Annotated[str | None, Option(metavar="count|scaled", help="List the cheapest first, by this.")] = None,
    shortest_first: ShortestFirst = False,
    limit: Limit = None,
    time_limit: options.TimeLimit = TIME_LIMIT,
    as_json: options.Json = False,
) -> None:
    """List every minimal set of features whose change can give another class."""
    job = open_job(source)
    wanted = _wanted(source, job, moves, time_limit)
    ask = partial(
        changes.all_why_not, job.problem, options=wanted, shortest_first=shortest_first, limit=limit, distance=distance
    )
    show_lists(job, row, as_json, ask, limit)


def _wanted(source: Source, job: Job, moves: Moves, time_limit: float) -> ChangeOptions:
    return ChangeOptions(
        moves.to if moves.to in set(map(str, job.explainer.classes)) else options.split(moves.to),
        options.split(moves.fixed) or (),
        options.split(moves.only_rise) or (),
        options.split(moves.only_fall) or (),
        options.amounts(moves.scales, "--scales"),
        change=options.split(moves.change),
        limits={name: _limit(job, name, text) for name, text in _named(job, moves.limits, "--limits")},
        steps=options.amounts(moves.steps, "--steps"),
        orders={name: text.split("|") for name, text in _named(job, moves.orders, "--orders")},
        margin=moves.margin,
        reportable=moves.reportable,
        time_limit=time_limit,
        at_threshold=Thresholds(job.problem, source.model, job.options),
    )


def _named(job: Job, text: str | None, option: str) -> list[tuple[str, str]]:
    """Reads NAME=TEXT,NAME=TEXT. Both a name and a category may hold the sign."""
    found = []
    for item in options.split(text) or ():
        if "=" not in item:
            raise SufficeError(f"{option} takes NAME=VALUES,NAME=VALUES, not {item!r}.")
        known = (name for name in job.explainer.features if item.startswith(f"{name}="))
        name = max(known, key=len, default=item.partition("=")[0])
        found.append((name.strip(), item[len(name) + 1 :].strip()))
    return found


def _limit(job: Job, name: str, text: str) -> Any:
    """LOW:HIGH as a pair, and X|Y as a set."""
    space = job.problem.space
    feature = space.features[space.index[name]] if name in space.index else None
    words = isinstance(feature, Choice) and not feature.numeric

    def value(part: str) -> Any:
        number = None if words else parse_number(part)
        return (part.strip() or None) if number is None else number

    if ":" in text and "|" not in text and not (isinstance(feature, Choice) and text in feature.index):
        return tuple(map(value, text.split(":")))
    return set(map(value, text.split("|")))


COMMANDS = {"why-not": why_not, "all-why-not": all_why_not}
