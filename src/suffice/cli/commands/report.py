"""`suffice report`."""

import sys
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
from suffice.explainer.records import RunOptions
from suffice.runs import digests, exports, files


def report(
    source: Annotated[Path, Argument(metavar="RESULTS|MODEL", help="A results file, or a saved model.")],
    rows: Annotated[Path | None, Argument(metavar="[ROWS]", help="With a model: the table to explain.")] = None,
    out: Annotated[Path, Option(metavar="FILE", help="A new HTML file.")] = Path("report.html"),
    title: Annotated[str, Option(metavar="TEXT", help="The report's heading.")] = "Reasons for decisions",
    constraints: options.Constraints = None,
    data: options.Data = None,
    kind: options.AnyKind = None,
    why_not: Annotated[bool, Option("--why-not/--no-why-not", help="Find each row's least change of class.")] = True,
    fixed: options.Fixed = None,
    protected: options.Protected = None,
    threshold: options.Threshold = None,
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
    from suffice.report import write_report
    from suffice.verification.identity import same_model

    outputs.require_new(out)
    if rows is None or rows.suffix.lower() in exports.JOURNALS:
        asked = constraints, data, fixed, protected, threshold, labels, categories, missing_value, rounds
        if any(option is not None for option in asked) or kind is not None or not (missing and why_not):
            raise SufficeError("A results file is reported as it is. Give these options to `suffice why`.")
        if rows is not None:
            with files.damage(rows):
                same_model(source, files.read(rows)[0], allow_pickle)
        summary = write_report(rows or source, out, title)
        print(f"{summary} Wrote {out}.", file=sys.stderr)
        raise Exit(1 if summary.absent else 0)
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
    )
    job = open_job(given)
    held, guarded = options.split(fixed) or (), options.split(protected) or ()
    asking = RunOptions(WhyOptions(kind, time_limit=time_limit), why_not=why_not, fixed=held, protected=guarded)
    results = out.with_name(f"{out.name}.jsonl")
    with options.cluster(scheduler):
        summary = write(job, asking, None, jobs, digests.of_file(source), results, resume)
    print(f"{write_report(results, out, title)} Wrote {out} and {results}.", file=sys.stderr)
    if not summary.complete:
        raise Exit(1)


COMMANDS = {"report": report}
