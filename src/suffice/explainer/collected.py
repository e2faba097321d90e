"""What `why_many` returns, and how a reason travels from a worker without its explainer."""

import dataclasses
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, overload

from suffice.explainer import records
from suffice.explainer.records import Entry, Further, RunOptions
from suffice.problem import Problem
from suffice.results import html, plots
from suffice.results.groups import GroupCounts
from suffice.results.notice import Notice
from suffice.results.protection import Protection
from suffice.results.reason import Reason
from suffice.results.refusal import Refusal
from suffice.runs import digests, exports, parcels
from suffice.runs.files import Summary
from suffice.runs.records import Record
from suffice.spool import Spool


def packed(tool: records.Tool, entry: Entry) -> bytes:
    """One row's result, without the explainer that it refers to."""
    start, result = time.monotonic(), records.explain(*tool, entry)
    return parcels.pack((result, records.further(*tool, entry, result, start)), tool[:1])


def unpack(problem: Problem, raw: bytes) -> tuple[Reason | Refusal, Further]:
    result: tuple[Reason | Refusal, Further] = parcels.unpack(raw, [problem])
    return result


class Results(Sequence[Reason | Refusal]):
    """A `Reason` for each row of a table, in order, or a `Refusal` where the row is bad.

    Many results wait in a temporary file rather than in memory.

    Attributes:
        groups: With `protected`, the count of each verdict and the decision rates by group.
    """

    def __init__(
        self, problem: Problem, asked: RunOptions, extra: list[str], index: Any, results: Iterable[tuple[Entry, bytes]]
    ) -> None:
        self._problem, self._asked, self._extra, self._index = problem, asked, extra, index
        self._uses: Counter[str] = Counter()
        self.summary = Summary()
        self._spool = Spool(results)  # with each row, as the caller may change the table
        self.groups = GroupCounts(asked.protected, problem.labels) if asked.protected else None
        for entry, raw in self._spool:
            result, more = unpack(problem, raw)
            self.summary.add(isinstance(result, Refusal), all(own.complete for own in (result, *more.values())))
            if self.groups is not None and isinstance(found := more.get("protected"), Protection):
                values = dict(zip(problem.space.names, entry.values, strict=True))
                self.groups.add(found.verdict, found.prediction, entry.extra | values)
            self._uses.update(result.features or ())

    def __reduce__(self) -> Any:
        stored = list(self._spool)
        return Results, (self._problem, self._asked, self._extra, self._index, stored)

    def __len__(self) -> int:
        return len(self._spool)

    @overload
    def __getitem__(self, index: int) -> Reason | Refusal: ...

    @overload
    def __getitem__(self, index: slice) -> list[Reason | Refusal]: ...

    def __getitem__(self, index: int | slice) -> Reason | Refusal | list[Reason | Refusal]:
        chosen = range(len(self))[index]
        return [self._load(n)[1] for n in chosen] if isinstance(chosen, range) else self._load(chosen)[1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(lambda a, b: a == b, self, other))

    def __repr__(self) -> str:
        return f"<Results of {str(self.summary)[:-1]}>"

    @property
    def shares(self) -> dict[str, float]:
        """For each feature in some reason, the share of explained rows whose reason holds it, greatest first."""
        return {name: uses / (len(self) - self.summary.refused) for name, uses in self._uses.most_common()}

    @property
    def notices(self) -> list[Notice | None]:
        """With `notice`, that of each row, or None where the row is bad."""
        found = (self._load(number)[2].get("notice") for number in range(len(self)))
        return [own if isinstance(own, Notice) else None for own in found]

    def to_frame(self) -> Any:
        """A pandas frame with a row for each result, under the index of the frame that was explained."""
        frame = self._flat(exports.to_frame, range(len(self)))
        return frame if self._index is None else frame.set_axis(self._index)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a new .jsonl file with all the evidence in full lines, or a flat .csv, .tsv or .parquet table."""
        asked = dataclasses.replace(self._asked, witnesses=not exports.is_table(Path(path)))
        rows = (self._load(number)[0] for number in range(len(self)))
        digest = digests.of_rows([*entry.values, *entry.extra.values()] for entry in rows)
        run = records.describe(self._problem, asked, range(len(self)), self._extra, digest)
        exports.write(run, self._records(asked, range(len(self))), Path(path))

    def plot(self, ax: Any = None) -> Any:
        """Draws `shares` with matplotlib, and returns the axes."""
        return plots.plot_shares(self.shares, ax)

    def _repr_html_(self) -> str:
        first = self._flat(lambda _, found: list(found), range(min(len(self), html.ROWS)))
        return html.results_html(str(self.summary), self.shares, first, len(self))

    def _flat(self, make: Callable[[Record, Iterator[Record]], Any], numbers: range) -> Any:
        asked = dataclasses.replace(self._asked, witnesses=False)
        run = {"extra": self._extra, "options": asked.to_dict()}
        return make(run, self._records(asked, numbers))

    def _records(self, asked: RunOptions, numbers: range) -> Iterator[Record]:
        return (records.full_record(self._problem, asked, *self._load(number)) for number in numbers)

    def _load(self, number: int) -> tuple[Entry, Reason | Refusal, Further]:
        entry, raw = self._spool[number]
        return entry, *unpack(self._problem, raw)
