"""`suffice properties`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from suffice.cli import options
from suffice.cli.job import Job, open_job
from suffice.cli.options import Source
from suffice.cli.printing import show_whole
from suffice.clock import TIME_LIMIT
from suffice.errors import SufficeError, first_line
from suffice.explainer.properties import check_properties
from suffice.tables.table import Table


def properties(
    source: Source,
    kind: options.Kind = "pcpi",
    reasons: Annotated[
        Path | None, Option(metavar="FILE", help="Another tool's reasons: JSON lines with row and features.")
    ] = None,
    over: Annotated[
        str | None, Option(metavar="feasible|all", help="The space for irreducibility and non-equivalence.")
    ] = None,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="The most reasons to take for a row.")] = None,
    time_limit: options.TotalTime = TIME_LIMIT,
    as_json: options.Json = False,
) -> None:
    """Test an explainer for the seven properties, over the rows. Exits with 1 unless they all hold."""
    job = open_job(source)
    given = {} if reasons is None else _read(reasons, job)
    numbers = job.numbers(None) if reasons is None else sorted(given)
    for number in numbers:
        job.row(number)  # refuses a row that could not be read
    table = Table({name: column[list(numbers)] for name, column in job.rows.columns.items()}, named=True)
    lists = (given[number] for number in numbers)
    explain = kind if reasons is None else lambda _: next(lists)
    report = check_properties(job.problem, table, explain, over, limit, time_limit, numbers)
    show_whole(report, as_json)
    if not report:
        raise Exit(1)


def _read(path: Path, job: Job) -> dict[int, list[Any]]:
    """Each row's reasons. A line holds one as `features`, or several as `reasons`, as our own commands print them."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise SufficeError(f"Cannot read {path}: {first_line(error)}") from error
    given: dict[int, list[Any]] = {}
    for count, line in enumerate(lines, 1):
        try:
            if line.strip():
                record = json.loads(line)
                if type(number := record["row"]) not in (int, float) or number % 1:
                    raise SufficeError(f"{path}, line {count}: row is a whole number, not {json.dumps(number)}.")
                [number] = job.numbers(int(number))
                own = [item["features"] for item in record.get("reasons", [record])]
                if own or record.get("complete", True):  # a list cut short before its first reason shows nothing
                    given.setdefault(number, []).extend(own)
        except (ValueError, TypeError, KeyError, RecursionError):
            form = '{"row": 0, "features": ["age", "income"]}'
            raise SufficeError(f"{path}, line {count}: expected JSON such as {form}, one object a line.") from None
    if not given:
        raise SufficeError(f"{path} holds no reasons.")
    return given


COMMANDS = {"properties": properties}
