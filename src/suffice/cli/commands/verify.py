"""`suffice verify`."""

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Exit, Option

from suffice.cli import options
from suffice.cli.hints import hints
from suffice.cli.printing import show_whole
from suffice.clock import TIME_LIMIT
from suffice.constraints.syntax import read_constraints
from suffice.outputs import require_new
from suffice.runs import files
from suffice.tables.files import Sheet, words
from suffice.tables.table import Table, joined
from suffice.tables.text import typed


def verify(
    model: options.Model,
    results: Annotated[Path, Argument(metavar="RESULTS", help="A results file of `suffice why`, in JSON Lines.")],
    constraints: Annotated[
        Path | None, Option(metavar="FILE", help="Require that the results were found under these constraints.")
    ] = None,
    rows: Annotated[Path | None, Option(metavar="FILE", help="Require that the results are of this table.")] = None,
    sample: Annotated[int | None, Option(metavar="N", help="Prove only this many reasons again.")] = None,
    seed: Annotated[int, Option(metavar="N", help="Chooses the sample.")] = 0,
    save_proofs: Annotated[
        Path | None, Option(metavar="FOLDER", help="Save the proofs, with a check.py that needs only NumPy.")
    ] = None,
    save_verdict: Annotated[
        Path | None, Option(metavar="FILE", help="Save the verdict as JSON, bound to the results' hash.")
    ] = None,
    allow_pickle: options.AllowPickle = False,
    encoding: options.Encoding = "utf-8",
    time_limit: options.TimeLimit = TIME_LIMIT,
    as_json: options.Json = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Check a results file without trusting the search. Exits with 1 if a claim is false or undecided."""
    from suffice import verification

    if save_verdict is not None:
        require_new(save_verdict)
    table = None if rows is None else _as_in_run(Sheet(rows, encoding), results, model, allow_pickle)
    with options.cluster(scheduler):
        found = verification.verify(
            model, results, constraints,
            rows=table, sample=sample, seed=seed, time_limit=time_limit, n_jobs=jobs, allow_pickle=allow_pickle,
            save_proofs=save_proofs,
        )  # fmt: skip
    if save_verdict is not None:
        found.save(save_verdict)
    show_whole(found, as_json)
    if not found:
        raise Exit(1)


def _as_in_run(sheet: Sheet, results: Path, model: Path, allow_pickle: bool) -> Table:
    """A table's features as `why` reads them, and its other columns as they were typed."""
    from suffice.verification.identity import same_model

    run = files.read(results)[0]
    with files.damage(results):
        loaded, names = same_model(model, run, allow_pickle), [feature["name"] for feature in run["features"]]
        columns, extra = hints(loaded, read_constraints(list(run["constraints"]))), {*run["extra"]}
    cells = joined(list((sheet.headed_by(names) if loaded.named else sheet).batches))
    table = typed(cells, columns, loaded.named, names)
    for name in extra & cells.columns.keys():
        table.columns[name] = np.array(words(cells, name), dtype=object)
    return table


COMMANDS = {"verify": verify}
