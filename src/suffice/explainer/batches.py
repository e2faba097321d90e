"""The verbs for whole tables."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from suffice import outputs
from suffice.clock import read_seconds
from suffice.errors import SufficeError, suggestion
from suffice.explainer import collected, records
from suffice.explainer.collected import Results
from suffice.explainer.reasons import WhyOptions, deletions, read_costs
from suffice.explainer.records import Entry, RunOptions
from suffice.problem import Problem
from suffice.results.reason import Reason
from suffice.results.refusal import Refusal
from suffice.runs import digests, exports, files, workers
from suffice.runs.files import Summary

_Result = TypeVar("_Result")


def why_many(problem: Problem, frame: Any, n_jobs: int | None, progress: bool | None, **options: Any) -> Results:
    asked, table, space = _asked(**options), problem.space.table(frame), problem.space
    results = run(collected.packed, problem, asked, records.entries(space, table), len(table), n_jobs, progress)
    extra, index = records.split_columns(space, table)[1], frame.index if hasattr(frame, "iloc") else None
    return Results(problem, asked, extra, index, zip(records.entries(space, table), results, strict=True))


def why_each(
    problem: Problem,
    frame: Any,
    n_jobs: int | None,
    progress: bool | None = False,
    witnesses: bool = False,
    **options: Any,
) -> Iterator[Reason | Refusal]:
    asked, table = _asked(witnesses=witnesses, **options), problem.space.table(frame)
    for raw in run(
        collected.packed, problem, asked, records.entries(problem.space, table), len(table), n_jobs, progress
    ):
        yield collected.unpack(problem, raw)


def why_to_file(
    problem: Problem,
    frame: Any,
    path: Path,
    n_jobs: int | None,
    resume: bool,
    progress: bool | None = None,
    **options: Any,
) -> Summary:
    asked, table = _asked("why_not fixed protected", **options), problem.space.table(frame)
    source, extra = partial(records.entries, problem.space, table), records.split_columns(problem.space, table)[1]
    return write(problem, asked, source, range(len(table)), extra, path, resume, n_jobs, progress)


def run(
    work: Callable[[records.Tool, Entry], _Result], problem: Problem, asked: RunOptions, rows: Iterable[Entry],
    count: int, n_jobs: int | None, progress: bool | None, done: int = 0,
) -> Iterator[_Result]:  # fmt: skip
    # A bad option must not wait for the first good row, by when a file may have been begun.
    deletions(problem, asked.why.kind_for(problem), asked.why.order)
    problem.known([*asked.fixed, *asked.protected])
    read_costs(problem.space, asked.why.costs)
    read_seconds(asked.why.time_limit)
    results = workers.in_order(work, (problem, asked), islice(rows, done, None), count - done, n_jobs)
    return workers.tracked(results, count, "Explaining", progress, done)


def write(
    problem: Problem, asked: RunOptions, source: Callable[[], Iterator[Entry]], numbers: range, extra: list[str],
    path: Path, resume: bool, n_jobs: int | None, progress: bool | None, model_hash: str | None = None,
) -> Summary:  # fmt: skip
    """A flat table is made at the end, from a results file of the same name with .jsonl added."""
    if not numbers:
        raise SufficeError("The table has no rows.")
    flat = exports.is_table(path)
    if flat:
        outputs.require_new(path)
    digest = digests.of_rows([*entry.values, *entry.extra.values()] for entry in source())
    about = records.describe(problem, asked, numbers, extra, digest, model_hash)
    journal = files.Journal(path.with_name(f"{path.name}.jsonl") if flat else path, about, resume)
    found = run(records.answer, problem, asked, source(), len(numbers), n_jobs, progress, journal.summary.rows)
    journal.extend(found)
    if flat:
        exports.write(*files.read(journal.path), path)
    return journal.summary


def _asked(allowed: str = "", **options: Any) -> RunOptions:
    known = [*WhyOptions._fields, "witnesses", *allowed.split()]
    for name in options.keys() - set(known):
        raise SufficeError(f"There is no option {name!r}.{suggestion(name, known)}")
    for name in ("order", "fixed", "protected"):  # an iterator must last for every row
        if (given := options.pop(name, None)) is not None:
            several = isinstance(given, Iterable) and not isinstance(given, str)
            options[name] = list(map(str, given if several else [given]))
    why = WhyOptions(**{name: options.pop(name) for name in WhyOptions._fields if name in options})
    return RunOptions(why, **options)
