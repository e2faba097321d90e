"""`suffice report`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from suffice import outputs
from suffice.cli import options
from suffice.cli.commands.why import write
from suffice.cli.job import open_job
from suffice.clock import TIME_LIMIT
from suffice.errors import SufficeError
from suffice.explainer.reasons import WhyOptions
from suffice.explainer.records import RunOptions, describe
from suffice.runs import digests, exports, files


def report(
    source: Annotated[Path, Argument(metavar="RESULTS|MODEL", help="Results, a rulebook or a saved model.")],
    rows: Annotated[Path | None, Argument(metavar="[ROWS]", help="With a model: the table to explain.")] = None,
    out: Annotated[Path, Option(metavar="FILE", help="A new HTML file.")] = Path("report.html"),
    title: Annotated[str, Option(metavar="TEXT", help="The report's heading.")] = "Reasons for decisions",
    verdict: Annotated[
        Path | None, Option(metavar="FILE", help="What `suffice verify --save-verdict` saved of these results.")
    ] = None,
    rulebook: Annotated[Path | None, Option(metavar="FILE", help="A rulebook of the same model, to show.")] = None,
    rulebook_verdict: Annotated[Path | None, Option(metavar="FILE", help="The same verdict, of the rulebook.")] = None,
    row: Annotated[int | None, Option(metavar="N", help="Only this row's page, with nothing of any other.")] = None,
    row_id: Annotated[str | None, Option("--id", metavar="ID", help="The same, for the row with this ID.")] = None,
    id_column: Annotated[
        str | None, Option(metavar="NAME", help="The column of IDs. By default, one in which most rows differ.")
    ] = None,
    constraints: options.Constraints = None,
    data: options.Data = None,
    kind: options.AnyKind = None,
    why_not: Annotated[bool, Option("--why-not/--no-why-not", help="Find each row's least change of class.")] = True,
    fixed: options.Fixed = None,
    protected: options.Protected = None,
    threshold: options.Threshold = None,
    bands: options.Bands = None,
    missing: options.Missing = True,
    labels: options.Labels = None,
    allow_pickle: options.AllowPickle = False,
    categories: options.Categories = None,
    encoding: options.Encoding = "utf-8",
    missing_value: options.MissingValue = None,
    rounds: options.Rounds = None,
    time_limit: options.TimeLimit = TIME_LIMIT,
    resume: Annotated[bool, Option("--resume", help="Finish a run that was stopped.")] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Write one HTML file with a summary and a page for each row.

    From a model and rows, it first writes their results beside the report, with .jsonl added to its
    name, and exits with 1 if a row is bad or cut short. From results, it does so if their run is not finished.
    """
    from suffice.report import check_choices, identifiers, read_book, write_report
    from suffice.verification.identity import same_model

    outputs.require_new(out)
    check_choices(rulebook, rulebook_verdict, row, row_id)
    show = partial(write_report, path=out, title=title, rulebook=rulebook, rulebook_verdict=rulebook_verdict)
    if rows is None or rows.suffix.lower() in exports.JOURNALS:
        asked = constraints, data, fixed, protected, threshold, labels, categories, missing_value, rounds, bands
        if any(option is not None for option in asked) or kind is not None or not (missing and why_not):
            raise SufficeError("A results file is reported as it is. Give these options to `suffice why`.")
        if rows is not None:
            with files.damage(rows):
                same_model(source, files.read(rows)[0], allow_pickle)
        summary = show(rows or source, verdict=verdict, row=row, id=row_id, id_column=id_column)
        print(f"{summary} Wrote {out}.", file=sys.stderr)
        raise Exit(1 if summary.absent else 0)
    if verdict is not None:
        raise SufficeError("A verdict is of a results file. Give that file in place of the model and the rows.")
    given = options.Source(
        source,
        rows,
        constraints,
        data,
        threshold,
        missing,
        labels,
        allow_pickle,
        categories,
        encoding,
        missing_value,
        rounds,
        bands,
    )
    job = open_job(given)
    held, guarded = options.split(fixed) or (), options.split(protected) or ()
    asking = RunOptions(WhyOptions(kind, time_limit=time_limit), why_not=why_not, fixed=held, protected=guarded)
    results = out.with_name(f"{out.name}.jsonl")
    model_hash, every = digests.of_file(source), job.numbers(None)
    if rulebook is not None:  # before the long work
        read_book(rulebook, describe(job.problem, asking, every, job.extra, None, model_hash))
    if (row, row_id, id_column) != (None, None, None):
        numbers, columns = identifiers.carried((entry.number, entry.extra) for entry in job.entries(every))
        id_column = identifiers.identifier(columns, id_column)
        row = row if row_id is None else identifiers.row_with(row_id, numbers, columns, id_column)
    with options.cluster(scheduler):
        summary = write(job, asking, row, jobs, model_hash, results, resume)
    print(f"{show(results, row=row, id_column=id_column)} Wrote {out} and {results}.", file=sys.stderr)
    if not summary.complete:
        raise Exit(1)


COMMANDS = {"report": report}
