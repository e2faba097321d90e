"""`suffice why` and `suffice export`."""

import sys
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from suffice.cli import options
from suffice.cli.job import Job, open_job
from suffice.cli.letters import Barred, WordingFile, notice_options
from suffice.cli.options import Source
from suffice.cli.within import open_regressor, show_within
from suffice.clock import TIME_LIMIT
from suffice.errors import RowError, SufficeError
from suffice.explainer import batches, records
from suffice.explainer.reasons import WhyOptions
from suffice.explainer.records import Entry, RunOptions
from suffice.explainer.summaries import RunSummary
from suffice.results.refusal import Refusal
from suffice.runs import digests, exports, files
from suffice.runs.files import Summary
from suffice.runs.records import Record

_HINT = "With --data FILE, such as the training table, each rule is chosen to cover many real rows."


def why(
    source: Source,
    row: options.RowNumber = None,
    kind: options.AnyKind = None,
    smallest: Annotated[bool, Option("--smallest", help="Find the reason with the fewest features.")] = False,
    costs: Annotated[str | None, Option(metavar="A=2,B=0.5", help="Find the cheapest reason. Others cost 1.")] = None,
    order: Annotated[str | None, Option(metavar="A,B", help="Features to try deleting first.")] = None,
    widen: Annotated[bool, Option(help="Widen each condition as far as stays proved.")] = True,
    within: Annotated[
        float | None, Option(metavar="X", help="For a regressor: why its output stays this close to the row's own.")
    ] = None,
    witnesses: Annotated[
        bool | None,
        Option("--witnesses/--no-witnesses", help="Show that each condition is needed. On with --json and --out."),
    ] = None,
    why_not: Annotated[bool, Option("--why-not", help="Also find each row's least change of class.")] = False,
    fixed: options.Fixed = None,
    change: options.Free = None,
    protected: options.Protected = None,
    notice: Annotated[bool, Option("--notice", help="Also give each row's main reasons, as for a letter.")] = False,
    wording: WordingFile = None,
    barred: Barred = None,
    rulebook: Annotated[Path | None, Option(metavar="FILE", help="Give a row this book's rule, if one fits.")] = None,
    time_limit: options.TimeLimit = TIME_LIMIT,
    as_json: options.Json = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write a new .jsonl, .csv, .tsv or .parquet file.")] = None,
    resume: Annotated[bool, Option("--resume", help="Finish a run to --out that was stopped.")] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Give a short rule that is proved to force each row's class. Exits with 1 if a row is bad or cut short."""
    if out is None and resume:
        raise SufficeError("--resume needs --out, with the name of the file that the run was writing.")
    inputs = [path for path in (source.model, source.rows, source.constraints, source.data) if path and path.exists()]
    if out is not None and out.exists() and any(map(out.samefile, inputs)):
        raise SufficeError(f"{out} is an input of this run. Choose another name for --out.")
    others = {
        "--out": out, "--why-not": why_not or None, "--fixed": fixed, "--change": change, "--protected": protected,
        "--notice": notice or None, "--wording": wording, "--barred": barred, "--rulebook": rulebook,
        "--jobs": None if jobs == 1 else jobs, "--scheduler": scheduler,
    }  # fmt: skip
    job = open_job(source) if within is None else open_regressor(source, others)
    evidence = (as_json or out is not None) if witnesses is None else witnesses
    wanted = WhyOptions(kind, smallest, options.split(order), widen, options.amounts(costs, "--costs"), time_limit)
    if source.data is None and wanted == WhyOptions(time_limit=time_limit) and not as_json:
        print(_HINT, file=sys.stderr)
    if within is not None:
        show_within(source, job, row, within, wanted, evidence, as_json)
        return
    held = batches.held(job.problem, options.split(fixed) or (), options.split(change))
    letter = notice_options(4, wording, barred) if notice or wording is not None or barred is not None else None
    why_not |= fixed is not None or change is not None
    book = batches.precedents(job.problem, rulebook, wanted)
    asked = RunOptions(wanted, evidence, why_not, held, options.split(protected) or (), letter, book)
    with options.cluster(scheduler):
        if out is None:
            summary = _print(job, asked, row, jobs, digests.of_file(source.model), as_json)
        else:
            summary = write(job, asked, row, jobs, digests.of_file(source.model), out, resume)
    if out is not None or (row is None and (sys.stderr.isatty() or not summary.complete or protected or letter)):
        print(summary, file=sys.stderr)
    if not summary.complete:
        raise Exit(1)


def write(
    job: Job, asked: RunOptions, row: int | None, jobs: int | None, model_hash: str | None, out: Path, resume: bool
) -> Summary:
    numbers = job.numbers(row)
    try:
        return batches.write(
            job.problem, asked, lambda: job.entries(numbers), numbers, job.extra, out, resume, jobs, None, model_hash
        )
    except KeyboardInterrupt:
        print("Stopped. To finish, give the same command with --resume.", file=sys.stderr)
        raise


def _print(
    job: Job, asked: RunOptions, row: int | None, jobs: int | None, model_hash: str | None, as_json: bool
) -> Summary:
    numbers, summary = job.numbers(row), RunSummary.of(job.problem, asked)
    work = records.answer if as_json else _in_words
    progress = False if sys.stdout.isatty() else None
    for record in batches.run(work, job.problem, asked, job.entries(numbers), len(numbers), jobs, progress):
        if "error" in record and row is not None:
            raise RowError(f"Row {row}: {record['error']}")
        if as_json:
            if not summary.rows:
                record["run"] = records.describe(job.problem, asked, numbers, job.extra, None, model_hash)
            print(files.encode(record).decode(), end="", flush=True)
        elif "error" in record:
            print(f"Row {record['row']}: {record['error']}\n", file=sys.stderr, flush=True)
        else:
            print(f"Row {record['row']}\n{record['text']}\n", flush=True)
        summary.count(record)
    return summary


def _in_words(tool: records.Tool, entry: Entry) -> Record:
    (problem, asked), start = tool, time.monotonic()
    result = records.explain(problem, asked, entry)
    record = records.record(problem, asked, entry, result)
    if isinstance(result, Refusal):
        return record
    more = records.further(problem, asked, entry, result, start)
    text = "\n\n".join([result.text("witnesses" in record), *map(str, more.values())])
    return record | {key: found.to_dict() for key, found in more.items()} | {"text": text}


def export(
    results: Annotated[Path, Argument(metavar="RESULTS", help="A results file, in JSON Lines.")],
    out: Annotated[Path, Argument(metavar="OUT", help="A new .csv, .tsv, .parquet or .jsonl file.")],
) -> None:
    """Turn a results file into a flat table or full JSON lines. Exits with 1 if its run is not finished."""
    summary = Summary()
    with files.damage(results):
        run, rows = files.read(results)
        exports.write(run, files.counting(run, rows, summary), out)
    if summary.absent:
        print(summary, file=sys.stderr)
        raise Exit(1)


COMMANDS = {"why": why, "export": export}
