"""The verbs for whole tables."""

import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from suffice import outputs
from suffice.api import collected, records
from suffice.api.collected import Results
from suffice.api.questions import Questions
from suffice.api.records import Asking, Entry, Refusal
from suffice.api.results import Reason
from suffice.api.smallest import read_costs
from suffice.clock import TIME_LIMIT, read_seconds
from suffice.errors import SufficeError, suggestion
from suffice.reasoning.kinds import kind_named
from suffice.runs import digests, exports, files, workers
from suffice.runs.files import Record, Summary

_Result = TypeVar("_Result")


class Batches(Questions):
    def why_many(
        self,
        frame: Any,
        n_jobs: int | None = None,
        *,
        kind: str = "pcpi",
        smallest: bool = False,
        order: Iterable[str] | None = None,
        widen: bool = True,
        costs: Mapping[str, float] | None = None,
        time_limit: float | None = TIME_LIMIT,
        witnesses: bool = False,
        progress: bool | None = None,
    ) -> Results:
        """`why` for each row of a table, in order. A bad row gives a `Refusal`, and the run goes on.

        Args:
            n_jobs: How many processes to use. By default all cores, unless the table is soon done without.
                Under `joblib.parallel_config("dask")`, the cluster does the work.
            time_limit: For each row.
            witnesses: Whether the workers build the witnesses now, rather than each reason on first use.
            progress: Whether to show a progress bar. By default, only on a terminal.
        """
        asking = _asking(
            kind=kind,
            smallest=smallest,
            order=order,
            widen=widen,
            costs=costs,
            witnesses=witnesses,
            time_limit=time_limit,
        )
        table = self._space.table(frame)
        results = self._run(collected.packed, asking, records.entries(self._space, table), len(table), n_jobs, progress)
        extra, index = records.split_columns(self._space, table)[1], frame.index if hasattr(frame, "iloc") else None
        return Results(self, asking, extra, index, zip(records.entries(self._space, table), results, strict=True))

    def why_each(self, frame: Any, n_jobs: int | None = None, **options: Any) -> Iterator[Reason | Refusal]:
        """Like `why_many`, but yields each result when it is ready, and keeps none."""
        progress, table = options.pop("progress", False), self._space.table(frame)
        options.setdefault("witnesses", False)
        asking, rows = _asking(**options), records.entries(self._space, table)
        for raw in self._run(collected.packed, asking, rows, len(table), n_jobs, progress):
            yield collected.unpack(self, raw)

    def why_to_file(
        self,
        frame: Any,
        path: str | os.PathLike[str],
        n_jobs: int | None = None,
        *,
        resume: bool = False,
        **options: Any,
    ) -> Summary:
        """Like `why_many`, but writes each result to a new file, with its witnesses.

        `why_not=True` adds each row's least change, which leaves alone the features in `fixed` and
        `protected`. `protected=[...]` adds whether those features decided it.

        With `resume`, it finishes a run that was stopped, if nothing but the time limit has changed.
        """
        progress, table = options.pop("progress", None), self._space.table(frame)
        asking = _asking("why_not fixed protected", **options)
        extra = records.split_columns(self._space, table)[1]
        source = lambda: records.entries(self._space, table)  # noqa: E731
        return self._write(asking, source, range(len(table)), extra, Path(path), resume, n_jobs, progress)

    def __reduce__(self) -> Any:
        parts = self._model, self._lines, self._data, self._threshold, self._missing, self._labels
        return _rebuild, (type(self), workers.dumps(parts))

    def _run(
        self,
        work: Callable[[records.Tool, Entry], _Result],
        asking: Asking,
        rows: Iterable[Entry],
        count: int,
        n_jobs: int | None,
        progress: bool | None,
        done: int = 0,
    ) -> Iterator[_Result]:
        # A bad option must not wait for the first good row, by when a file may have been begun.
        self._order(kind_named(asking.kind), asking.order)
        self._known([*asking.fixed, *asking.protected])
        read_costs(self._space, asking.costs)
        read_seconds(asking.time_limit)
        tool: records.Tool = self, asking
        results = workers.in_order(work, tool, islice(rows, done, None), count - done, n_jobs)
        return workers.tracked(results, count, "Explaining", progress, done)

    def _write(
        self,
        asking: Asking,
        source: Callable[[], Iterator[Entry]],
        numbers: range,
        extra: list[str],
        path: Path,
        resume: bool,
        n_jobs: int | None,
        progress: bool | None,
        model_hash: str | None = None,
    ) -> Summary:
        """A flat table is made at the end, from a results file of the same name with .jsonl added."""
        if not numbers:
            raise SufficeError("The table has no rows.")
        flat = exports.is_table(path)
        if flat:
            outputs.require_new(path)
        digest = digests.of_rows([*entry.values, *entry.extra.values()] for entry in source())
        run = records.describe(self, asking, numbers, extra, digest, model_hash)
        journal = files.Journal(path.with_name(f"{path.name}.jsonl") if flat else path, run, resume)
        found: Iterator[Record]
        found = self._run(records.answer, asking, source(), len(numbers), n_jobs, progress, journal.summary.rows)
        journal.extend(found)
        if flat:
            exports.write(*files.read(journal.path), path)
        return journal.summary


def _asking(allowed: str = "", **options: Any) -> Asking:
    known = f"kind smallest order widen costs witnesses time_limit {allowed}".split()
    for name in options.keys() - set(known):
        raise SufficeError(f"There is no option {name!r}.{suggestion(name, known)}")
    for name in ("order", "fixed", "protected"):  # an iterator must last for every row
        if (given := options.pop(name, None)) is not None:
            several = isinstance(given, Iterable) and not isinstance(given, str)
            options[name] = list(map(str, given if several else [given]))
    return Asking(**options)


def _rebuild(family: type[Batches], parts: bytes) -> Batches:
    explainer = family.__new__(family)
    explainer._prepare(*pickle.loads(parts))
    return explainer
