"""`suffice notice`."""

from functools import partial
from typing import Annotated

from typer import Option

from suffice.cli import options
from suffice.cli.answers import show_each
from suffice.cli.job import open_job
from suffice.cli.letters import Barred, WordingFile, notice_options
from suffice.cli.options import Source
from suffice.clock import TIME_LIMIT
from suffice.explainer import notices

_OVER = "Where precision is measured: all, feasible, nearby or data. By default data, if there is --data."


def notice(
    source: Source,
    k: Annotated[int, Option("-k", "--k", metavar="N", help="The most reasons to give.")] = 4,
    over: Annotated[str | None, Option(metavar="SPACE", help=_OVER)] = None,
    share: options.Share = 0.5,
    wording: WordingFile = None,
    barred: Barred = None,
    row: options.RowNumber = None,
    time_limit: options.TimeLimit = TIME_LIMIT,
    as_json: options.Json = False,
) -> None:
    """Give each row's few main reasons, as for a refusal letter, with their precision."""
    asked, job = notice_options(k, wording, barred)._replace(over=over, share=share), open_job(source)
    ask = partial(notices.notice, job.problem, options=asked, given=None, time_limit=time_limit)
    show_each(job, row, as_json, ask, lambda result: result.complete)


COMMANDS = {"notice": notice}
