"""The verbs for whole tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from suffice import outputs
from suffice.clock import read_seconds
from suffice.errors import SufficeError, suggestion
from suffice.explainer import collected, notices, records
from suffice.explainer.collected import Results
from suffice.explainer.derived import check_changes, check_protected, parts_of
from suffice.explainer.letters import NoticeOptions
from suffice.explainer.precedents import Precedents
from suffice.explainer.reasons import WhyOptions, deletions, read_costs
from suffice.explainer.records import Entry, RunOptions
from suffice.explainer.rulebooks import Rulebook
from suffice.explainer.shared import columns_named
from suffice.explainer.summaries import RunSummary
from suffice.problem import Problem
from suffice.reasoning.kinds import BROAD
from suffice.results.reason import Reason
from suffice.results.refusal import Refusal
from suffice.runs import digests, exports, files, workers
from suffice.runs.files import Summary

_Result = TypeVar("_Result")


def why_many(problem: Problem, frame: Any, n_jobs: int | None, progress: bool | None, **options: Any) -> Results:
    asked, table, space = _asked(problem, "protected notice", **options), problem.space.table(frame), problem.space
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
    asked, table = _asked(problem, witnesses=witnesses, **options), problem.space.table(frame)
    for raw in run(
        collected.packed, problem, asked, records.entries(problem.space, table), len(table), n_jobs, progress
    ):
        yield collected.unpack(problem, raw)[0]


def why_to_file(
    problem: Problem,
    frame: Any,
    path: Path,
    n_jobs: int | None,
    resume: bool,
    progress: bool | None = None,
    **options: Any,
) -> Summary:
    asked, table = _asked(problem, "why_not fixed change protected notice", **options), problem.space.table(frame)
    source, extra = partial(records.entries, problem.space, table), records.split_columns(problem.space, table)[1]
    return write(problem, asked, source, range(len(table)), extra, path, resume, n_jobs, progress)


def run(
    work: Callable[[records.Tool, Entry], _Result], problem: Problem, asked: RunOptions, rows: Iterable[Entry],
    count: int, n_jobs: int | None, progress: bool | None, done: int = 0,
) -> Iterator[_Result]:  # fmt: skip
    # A bad option must not wait for the first good row, by when a file may have been begun.
    deletions(problem, asked.why.kind_for(problem), asked.why.order)
    problem.known([*asked.fixed, *asked.protected])
    if asked.why_not:
        check_changes(problem, problem.known([*asked.fixed, *asked.protected])[0])
    check_protected(problem, asked.protected)
    read_costs(problem.space, asked.why.costs)
    if asked.notice is not None:
        notices.read_options(problem, asked.notice)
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
    if asked.notice is not None:
        notices.read_options(problem, asked.notice)
    digest = digests.of_rows([*entry.values, *entry.extra.values()] for entry in source())
    about = records.describe(problem, asked, numbers, extra, digest, model_hash)
    journal = files.Journal(path.with_name(f"{path.name}.jsonl") if flat else path, about, resume)
    found = run(records.answer, problem, asked, source(), len(numbers), n_jobs, progress, journal.summary.rows)
    journal.extend(found)
    if flat:
        exports.write(*files.read(journal.path), path)
    if not asked.protected and asked.notice is None:
        return journal.summary
    summary = RunSummary.of(problem, asked)  # from the file, as the run may have been resumed
    for record in files.read(journal.path)[1]:
        summary.count(record)
    return summary


def held(problem: Problem, fixed: Iterable[str], change: Iterable[str] | None) -> list[str]:
    """All that a why-not may not change, which is how a results file states it."""
    free = range(len(problem.space)) if change is None else columns_named(problem, change, whole_groups=True)
    names, known = problem.space.names, () if problem.data is None else problem.data.columns
    if change is not None:
        free = [*free, *(at for at, parts in parts_of(problem).items() if not set(parts).isdisjoint(free))]
    own = [
        name for one in fixed for name in ([one] if one in known else [names[at] for at in columns_named(problem, one)])
    ]
    return list(dict.fromkeys([*own, *(name for at, name in enumerate(names) if at not in free)]))


def precedents(problem: Problem, book: Any, why: WhyOptions) -> Precedents | None:
    """`book` is a rulebook, the path of one, or None."""
    if book is None:
        return None
    if why.kind_for(problem) is not BROAD:
        raise SufficeError("A rulebook's rules are broad reasons, so give data (--data), and no other kind.")
    book = book if isinstance(book, Rulebook) else Rulebook.load(book)
    return Precedents(problem, book._run(), book.rules)


def _asked(problem: Problem, allowed: str = "", **options: Any) -> RunOptions:
    known = [*WhyOptions._fields, "witnesses", "rulebook", *allowed.split()]
    for name in options.keys() - set(known):
        raise SufficeError(f"There is no option {name!r}.{suggestion(name, known)}")
    for name in ("order", "fixed", "change", "protected"):  # an iterator must last for every row
        if (given := options.pop(name, None)) is not None:
            several = isinstance(given, Iterable) and not isinstance(given, str)
            options[name] = list(map(str, given if several else [given]))
    why = WhyOptions(**{name: options.pop(name) for name in WhyOptions._fields if name in options})
    options["fixed"] = held(problem, options.get("fixed", ()), options.pop("change", None))
    options["rulebook"] = precedents(problem, options.pop("rulebook", None), why)
    return RunOptions(why, notice=_notice(options.pop("notice", None)), **options)


def _notice(given: Any) -> NoticeOptions | None:
    if given is None or isinstance(given, bool):
        return NoticeOptions() if given else None
    if not isinstance(given, Mapping):
        return NoticeOptions(given)
    for name in given.keys() - set(NoticeOptions._fields):
        raise SufficeError(f"A notice has no option {name!r}.{suggestion(name, NoticeOptions._fields)}")
    asked = NoticeOptions(**given)
    return asked._replace(barred=list(asked.barred) if isinstance(asked.barred, Iterator) else asked.barred or ())
