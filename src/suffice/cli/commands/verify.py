"""`suffice verify`."""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Exit, Option

from suffice.cli import options
from suffice.clock import TIME_LIMIT
from suffice.tables.table import Table


def verify(
    model: options.Model,
    results: Annotated[Path, Argument(metavar="RESULTS", help="A results file of `suffice why`, in JSON Lines.")],
    constraints: Annotated[
        Path | None, Option(metavar="FILE", help="Require that the results were found under these constraints.")
    ] = None,
    rows: Annotated[Path | None, Option(metavar="FILE", help="Require that the results are of this table.")] = None,
    sample: Annotated[int | None, Option(metavar="N", help="Prove only this many reasons again.")] = None,
    seed: Annotated[int, Option(metavar="N", help="Chooses the sample.")] = 0,
    allow_pickle: options.AllowPickle = False,
    time_limit: options.TimeLimit = TIME_LIMIT,
    as_json: options.Json = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Check a results file without trusting the search. Exits with 1 if a claim is false or undecided."""
    from suffice import verification

    table = None if rows is None else _as_in_run(rows, results, model, allow_pickle)
    with options.cluster(scheduler):
        found = verification.verify(
            model, results, constraints,
            rows=table, sample=sample, seed=seed, time_limit=time_limit, n_jobs=jobs, allow_pickle=allow_pickle,
        )  # fmt: skip
    print(json.dumps(found.to_dict(), ensure_ascii=False) if as_json else found)
    if not found:
        raise Exit(1)


def _as_in_run(rows: Path, results: Path, model: Path, allow_pickle: bool) -> Table:
    """A table's features as `why` reads them, and its other columns as they were typed."""
    from suffice.cli.job import known_columns
    from suffice.constraints.syntax import read_constraints
    from suffice.runs import files
    from suffice.tables.files import Sheet
    from suffice.tables.text import Types, joined
    from suffice.verification import same_model

    run, sheet = files.read(results)[0], Sheet(rows)
    with files.damage(results):
        loaded, names = same_model(model, run, allow_pickle), [feature["name"] for feature in run["features"]]
        columns, extra = known_columns(loaded, read_constraints(list(run["constraints"]))), {*run["extra"]}
    types = Types(sheet.names, columns, loaded.named, names)
    for batch in sheet.batches():
        types.learn(batch)
    text = joined(list(sheet.batches()))
    table = types.apply(text)
    for name in extra & text.columns.keys():
        table.columns[name] = np.array([cell.strip() for cell in text.columns[name]], dtype=object)
    return table


COMMANDS = {"verify": verify}
