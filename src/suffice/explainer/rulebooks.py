"""`rulebook`, and the book that it returns."""

import os
import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice import outputs
from suffice.arguments import number_within, whole_number
from suffice.clock import TIME_LIMIT, read_seconds
from suffice.constraints.theory import Theory
from suffice.errors import SufficeError, Undecided, counted
from suffice.explainer import records, shelves
from suffice.explainer.classes import general
from suffice.explainer.reasons import WhyOptions
from suffice.models.bitsets import pack
from suffice.problem import Problem
from suffice.reasoning.covering import covering
from suffice.results.claims import Later, ready
from suffice.results.html import text_html
from suffice.results.precision import tenths
from suffice.results.reach import named
from suffice.results.reason import Reason
from suffice.runs import digests, exports, files, workers
from suffice.runs.records import Record
from suffice.tables.values import to_json


@dataclass(frozen=True, eq=False, repr=False)
class Rulebook:
    """Proved rules that together decide much of the data. No two conflict, so their order does not matter.

    Attributes:
        rules: Reasons, in order of the rows that each adds.
        adds: For each rule, the rows of the data that it decides and no earlier rule does.
        stopped: What cut the search short, if anything did. The rules that were found hold all the same.
    """

    rules: tuple[Reason, ...]
    adds: tuple[int, ...]
    stopped: str | None
    _rows: int
    _classes: dict[Hashable, int]  # the rows of the data that get each
    _theory: Theory
    _run: Later[Record]  # what it was made from
    _file: Later[tuple[Record, list[Record]]]

    @property
    def coverage(self) -> float:
        """The share of the data's rows that some rule decides."""
        return sum(self.adds) / self._rows

    @property
    def by_class(self) -> dict[Hashable, float]:
        """For each class that the model gives to some of the data, the share of those rows that is decided."""
        return {label: self._decided(label) / rows for label, rows in self._classes.items() if rows}

    def match(self, frame: Any) -> NDArray[np.intp]:
        """For each row of a table, the position of the first rule that it meets, or -1.

        A row that breaks a constraint, or that the model does not accept, meets none.
        """
        space = self._theory.space
        points, accepted = space.read_all(frame, strict=False)
        found, waiting = np.full(len(points), -1), np.flatnonzero(accepted)
        waiting, columns = waiting[self._theory.hold(points[waiting])], np.ascontiguousarray(points.T)
        for number, rule in enumerate(self.rules):
            met = waiting
            for own in (*rule.main, *rule.provisos, *rule.bounds):
                at = space.index[own.feature]
                met = met[space.features[at].hold(space.box([own])[at], columns[at, met])]
            found[met] = number
            waiting = waiting[found[waiting] < 0]
        return found

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a new results file, with a line for each rule. `verify` and `write_report` take it."""
        require_place(Path(path))
        if not self.rules:
            raise SufficeError(f"The rulebook has no rules to save, as {self.stopped or 'none was found'}.")
        exports.write(*self._file(), Path(path))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Rulebook":
        """Opens a saved book. It needs no model, and proves nothing again: `verify` does that."""
        run, lines = files.read(where := files.path_of(path))
        if "rulebook" not in run:
            raise SufficeError(f"{where} holds rows' results, and no rulebook. `suffice rulebook --out` makes one.")
        with files.damage(where):
            about, saved = run["rulebook"], list(lines)
            if len(saved) != run["rows"]["count"]:
                raise ValueError(f"it has {len(saved)} of its {counted(run['rows']['count'], 'rule')}")
            theory, classes = shelves.theory_of(run), {own["label"]: own["rows"] for own in about["classes"]}
            rules = tuple(shelves.rule_of(line, theory, about["rows"]) for line in saved)
            adds = tuple(int(line["adds"]) for line in saved)
            stored = ready(run), ready((run, saved))
            return Rulebook(rules, adds, about["stopped"], about["rows"], classes, theory, *stored)

    def __len__(self) -> int:
        return len(self.rules)

    def summary(self) -> str:
        """How much is decided, by class too, and how much is left."""
        shares = [f"{tenths(share)} of {named(label)}" for label, share in self.by_class.items()]
        count, decided = counted(len(self), "proved rule"), sum(self.adds)
        inside = sum(self._classes.values())
        outside = f" Left out, for a bad value or a broken constraint: {counted(self._rows - inside, 'row')}."
        ending = outside * (inside < self._rows) + f" The search ended early, as {self.stopped}." * bool(self.stopped)
        return (
            f"{count}, for {decided:,} of the data's {counted(self._rows, 'row')} ({tenths(self.coverage)}): "
            f"{', '.join(shares)}. Left to the model: {counted(inside - decided, 'row')}.{ending}"
        )

    def __str__(self) -> str:
        parts = [self.summary()]
        for number, (rule, adds) in enumerate(zip(self.rules, self.adds, strict=True)):
            shown = rule._display or rule._plain
            parts.append(str(shown._replace(headline=f"Rule {number}. {shown.headline} It adds {adds:,}.", aside="")))
        asides = dict.fromkeys(own.aside for rule in self.rules if (own := rule._display) and own.aside)
        proved = "Proved: every row that meets a rule gets its class; no condition can be dropped."
        closing = [*asides, proved, *dict.fromkeys(f"Space: {rule.space}." for rule in self.rules)]
        return "\n\n".join(parts + ["\n".join(closing)] * bool(self.rules))

    def __repr__(self) -> str:
        return f"<Rulebook: {self.summary()}>"

    _repr_html_ = text_html

    def _decided(self, label: Hashable) -> int:
        return sum(adds for rule, adds in zip(self.rules, self.adds, strict=True) if rule.prediction == label)


def require_place(path: Path) -> None:
    if exports.is_table(path):
        raise SufficeError("A rulebook is saved as .jsonl. `suffice export` makes a flat table of that.")
    outputs.require_new(path)


def rulebook(
    problem: Problem,
    most: int,
    share: float | None,
    labels: Any,
    time_limit: float | None,
    progress: bool | None,
    model_hash: str | None = None,
) -> Rulebook:
    most, goal = whole_number("max_rules", most, 1), 1 if share is None else number_within("coverage", share, 0, 1)
    seconds, every = read_seconds(time_limit), range(len(problem.labels))
    clock = SimpleNamespace(deadline=time.monotonic() + seconds)
    if (crowd := problem.crowd) is None:
        raise SufficeError("A rulebook needs data (--data) with rows that meet the constraints.")
    if problem.model.vet is not None:
        problem.model.vet([None] * len(problem.space))
    given = labels if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]
    wanted = list(every if labels is None else dict.fromkeys(map(problem.outcome, given)))
    sides, sizes = (
        [tuple(c for c in every if c != own) for own in wanted],
        np.bincount(crowd.classes, minlength=len(every)),
    )
    found, stopped = list[tuple[Reason, NDArray[np.bool_]]](), None
    try:
        decided = 0
        for own in workers.tracked(
            islice(covering(problem.oracle, crowd, sides, clock), most), most, "Rules", progress
        ):
            found.append((general(problem, own, TIME_LIMIT), own.rows))
            if (decided := decided + own.adds) >= goal * (crowd.rows if labels is None else sizes[wanted].sum()):
                break
    except Undecided as cause:
        stopped = str(cause)
    except KeyboardInterrupt:
        stopped = "it was interrupted"
    ranked = list(_ranked(found))
    rules, adds = tuple(rule for rule, _ in ranked), tuple(count for _, count in ranked)
    classes = dict(zip(problem.labels, sizes.tolist(), strict=True))
    run = Later(records.describe, problem, records.RunOptions(WhyOptions("broad")), range(0), (), None)
    saved = Later(_written, problem, rules, adds, stopped, classes, crowd.rows, model_hash)
    return Rulebook(rules, adds, stopped, crowd.rows, classes, problem.theory, run, saved)


def _ranked(found: Sequence[tuple[Reason, NDArray[np.bool_]]]) -> Iterator[tuple[Reason, int]]:
    """Each time the rule that adds most. One that adds nothing to the others is left out."""
    left = [(rule, pack(rows)) for rule, rows in found]
    while left := [pair for pair in left if pair[1]]:
        rule, rows = max(left, key=lambda pair: pair[1].bit_count())
        yield rule, rows.bit_count()
        left = [(other, own & ~rows) for other, own in left]


def _written(
    problem: Problem, rules: Sequence[Reason], adds: Sequence[int], stopped: str | None,
    classes: dict[Hashable, int], rows: int, model_hash: str | None,
) -> tuple[Record, list[Record]]:  # fmt: skip
    asked, lines = records.RunOptions(WhyOptions("broad")), []
    for number, (rule, count) in enumerate(zip(rules, adds, strict=True)):
        entry = records.Entry(number, list(rule.row.values()), {})
        lines.append(records.record(problem, asked, entry, rule) | {"adds": count})
    digest = digests.of_rows(list(rule.row.values()) for rule in rules)
    served = [{"label": to_json(label), "rows": size} for label, size in classes.items()]
    for own in served:
        own["decided"] = sum(line["adds"] for line in lines if line["prediction"] == own["label"])
    about = {"rows": rows, "decided": sum(adds), "classes": served, "stopped": stopped}
    about["columns"] = shelves.columns_of(problem)
    return records.describe(problem, asked, range(len(rules)), (), digest, model_hash) | {"rulebook": about}, lines
