"""The public entry for a black box: a sample of its decisions, and the questions that can be asked of it."""

import math
import os
import time
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.arguments import whole_number
from suffice.auditing.explanation import Explanation, Ranking
from suffice.auditing.rules import heed_class
from suffice.clock import TIME_LIMIT, read_seconds
from suffice.constraints.syntax import definitions_in, read_constraints
from suffice.errors import ModelError, RowError, SufficeError, Undecided, counted, listing, suggestion
from suffice.models.bitsets import pack
from suffice.reasoning.kinds import KINDS, Kind, kind_named
from suffice.results.audit import Audit
from suffice.results.change import Change, Reached
from suffice.results.check import Check
from suffice.results.claims import Scope, claim, ready
from suffice.results.listing import Listing
from suffice.results.precision import Precision
from suffice.results.reason import Reason
from suffice.results.refusal import Refusal
from suffice.samples import audits, kinds
from suffice.samples.answers import Setting, sample_check, sample_reason
from suffice.samples.batches import explain_all
from suffice.samples.blackbox import BlackBox, read_labels
from suffice.samples.changes import minimal_changes
from suffice.samples.coherence import Tree
from suffice.samples.columns import Numbers, aligned, one_row, positions
from suffice.samples.hunting import Hunter
from suffice.samples.kinds import BestBox, settled
from suffice.samples.lattice import Lattice
from suffice.samples.precisions import HeldOut, counted_precision
from suffice.samples.sample import Sample, Subject, numbered, within
from suffice.space.conditions import quote_name
from suffice.tables.table import Table, read_frame
from suffice.tables.values import plain, to_json

MAX_GRID = 1000


class SampleExplainer:
    """Gives reasons that are exact for a sample of decisions, and claim nothing beyond it.

    Args:
        data: The sample: a dataframe or a two-dimensional array.
        predictions: A class for each row, the name of the column that holds them, a function from a
            table to classes, or an object with such a `predict`.
        constraints: Lines of the constraint language, or the path of a file of them.
        held_out: Other rows, on which each reason's precision is measured, with a 95% Clopper-Pearson interval.
        held_out_predictions: Their classes, unless the function or their own column gives those.
        coherent: Whether reasons for different classes must never fit one feasible row. Minimal and most general then
            mean among such reasons, and a witness may be a row that only the fitted tree decides. A new row on which
            that tree and the black box disagree is refused. `audit` judges rule text on the sample alone.
        identifiers: The columns that only name rows, which no reason may use. By default they are detected.
        grid: The most thresholds to try on a number, beside the row's own value. At most 1,000.

    Dates may be text, in ISO or in one layout such as `31/12/2024` or `Dec 31, 2024`. Times with a zone are taken to
    UTC. A missing value lies in no interval. Rule text cannot bound a date.

    A row outside the sample needs the function, or its class as `prediction`. Every call takes a
    `time_limit` in seconds (None for no limit), and gives the same answer whatever was asked before.
    """

    def __init__(
        self,
        data: Any,
        predictions: Any,
        constraints: Iterable[object] | str | os.PathLike[str] | None = None,
        *,
        held_out: Any = None,
        held_out_predictions: Any = None,
        coherent: bool = False,
        identifiers: Iterable[str] | None = None,
        grid: int = 32,
    ) -> None:
        grid, lines = whole_number("grid", grid, 1, MAX_GRID), read_constraints(constraints)
        for line, _ in definitions_in(lines):
            raise line.error("A sample's changes are its own rows, so no column is recomputed. Leave this line out.")
        table = read_frame(data)
        if not len(table):
            raise RowError("The sample is empty. It needs rows of two classes or more.")
        function = getattr(predictions, "predict", predictions)
        self._black_box = BlackBox(function, data) if callable(function) else None
        self._column = predictions if isinstance(predictions, str) else None
        table, labels, classes = self._decided(data, table, None if self._black_box or self._column else predictions)
        self._sample = sample = Sample(table, labels, classes, lines, identifiers, grid)
        self._held_out = None
        if held_out is not None:
            self._held_out = HeldOut(sample, *self._decided(held_out, read_frame(held_out), held_out_predictions))
        elif held_out_predictions is not None:
            raise SufficeError("held_out_predictions needs the rows too, as held_out.")
        self._tree = Tree(sample) if coherent else None

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that a reason may name."""
        return tuple(self._sample.names[position] for position in self._sample.used)

    @property
    def classes(self) -> tuple[Hashable, ...]:
        return self._sample.classes

    @property
    def identifiers(self) -> tuple[str, ...]:
        """The columns that only name rows."""
        return self._sample.identifiers

    @property
    def conflicts(self) -> tuple[tuple[int, ...], ...]:
        """Each group of equal rows with different decisions, counted from 0. Those rows have no reason."""
        return self._sample.conflicts

    @property
    def infeasible(self) -> tuple[int, ...]:
        """The rows that break a constraint, and so are left out."""
        return self._sample.infeasible

    def __repr__(self) -> str:
        return f"<SampleExplainer: {counted(self._sample.size, 'row')}; {counted(len(self.features), 'feature')}>"

    def why(
        self,
        row: Any,
        kind: str = "pcpi",
        smallest: bool = False,
        order: Iterable[str] | None = None,
        widen: bool = True,
        time_limit: float | None = TIME_LIMIT,
        *,
        prediction: Hashable | None = None,
        largest: bool = False,
        hunt: int = 0,
    ) -> Reason:
        """One reason for the row's class. By default it covers many rows, and no other reason covers those and more.

        Args:
            kind: As for `Explainer.why`, over the sample. "axp" and "axpc" are the same here.
            smallest: Whether to find the reason of this kind with the fewest features. It often rests on few rows.
            order: Columns to try deleting first, from the whole row, in place of the search for coverage.
            widen: Whether bounds go as far as the sample and the grid allow, or only as far as the rows covered.
            largest: Whether to find the reason that covers most rows. Cut short, it gives `support_bound`.
            hunt: How many new rows the function may be asked about, in search of counterexamples.
        """
        hunt = whole_number("hunt", hunt, 0)
        if smallest and largest:
            raise SufficeError("A reason can be the smallest or cover the most rows. Ask for one of the two.")
        if hunt and self._black_box is None:
            raise SufficeError("A hunt asks about new rows, so it needs a predict function in place of labels.")
        setting = self._setting(row, kind_named(kind), prediction, time_limit)
        question, chosen = setting.question, KINDS["pcpi"] if largest else setting.kind
        deletions = None if order is None else [*positions(self._sample.names, order), *self._sample.used]
        hunter = Hunter(question, self._black_box, hunt) if hunt and self._black_box else None

        def start() -> BestBox:
            bound = question.friends.bit_count() if largest else None
            return BestBox([0] * len(question.tops), most_rows=bound, fewest_columns=0 if smallest else None)

        progress, stopped = start(), None
        try:
            while True:
                settled(kinds.find, question, chosen, progress, deletions)
                if largest:
                    settled(kinds.find_largest, question, progress)
                if smallest:
                    settled(kinds.find_smallest, question, chosen, progress)
                if not widen:
                    settled(kinds.narrow, question, progress)
                if hunter is None or not hunter.refutes(progress.box):
                    break
                progress = start()
        except Undecided as cause:
            stopped = str(cause)
        reason = sample_reason(setting, progress, stopped, None if hunter is None else hunter.hunt)
        question.forget()
        question.referee = None  # its solver is large, and does not pickle
        return reason

    def why_many(
        self, frame: Any, n_jobs: int | None = None, *, predictions: Any = None, **options: Any
    ) -> list[Reason | Refusal]:
        """`why` with these options for each row of a table, in order. A row with no reason gives a `Refusal`.

        Args:
            n_jobs: How many processes to use, or -1 for all cores. By default only this one.
            predictions: The rows' classes, unless the sample, the function or their own column gives those.
        """
        jobs = 1 if n_jobs is None else -1 if n_jobs == -1 else whole_number("n_jobs", n_jobs, 1)
        table, sample = read_frame(frame), self._sample
        if predictions is None and self._column is not None:
            predictions = table.columns.get(self._column)
        labels: Sequence[Hashable | None] = [None] * len(table)
        if predictions is not None:
            places, classes = read_labels(predictions, len(table))
            labels = [classes[place] for place in places.tolist()]
        cells = aligned(table, sample.names, self.features) if len(table) else {}
        tasks = [(at, {name: own[at] for name, own in cells.items()}, label) for at, label in enumerate(labels)]
        shared = [part for part in (sample, self._held_out, *sample.columns) if part is not None]
        return explain_all(partial(self.why, **options), tasks, jobs, shared)

    def check(
        self,
        row: Any,
        features: Any,
        kind: str = "pcpi",
        *,
        prediction: Hashable | None = None,
        time_limit: float | None = TIME_LIMIT,
    ) -> Check:
        """Whether some features are a reason of this kind. "pcpi" tests as "mcpi".

        Given names, it holds if the row's categories in those columns, with some bounds on their
        numbers, make such a reason. Given a reason, which the row must meet, its own bounds are judged.
        """
        sample, columns, limits = self._sample, sorted(self._columns(features)), self._limits(features, row)
        setting = self._setting(row, kind_named(kind), prediction, time_limit, limits)
        question, names = setting.question, [sample.names[position] for position in columns]
        if hasattr(features, "conditions"):
            labels = list(dict.fromkeys([question.label, *sample.classes]))
            heed_class(features.prediction, labels, 0)
        try:
            if limits:
                verdict = settled(kinds.judge, question, setting.kind, question.box(columns, limits))
            else:
                verdict = settled(kinds.judge_columns, question, setting.kind, columns)
        except Undecided:
            return sample_check(setting, names, None)
        if verdict.better is None:
            return sample_check(setting, names, verdict)
        return sample_check(
            setting, names, verdict, sample_reason(setting, *kinds.improved(question, setting.kind, verdict.better))
        )

    def audit(
        self,
        row: Any,
        explanation: Any,
        *,
        k: int | None = None,
        prediction: Hashable | None = None,
        time_limit: float | None = TIME_LIMIT,
    ) -> Audit:
        """Whether an explanation, in any form that `Explainer.audit` takes, forces the row's class in the sample.

        Args:
            k: How many of the greatest attributions to audit. By default, as many as `why(row)` has features.
        """
        deadline, question = time.monotonic() + read_seconds(time_limit), self._question(row, prediction, time_limit)

        def asking() -> dict[str, Any]:
            return {"prediction": question.label, "time_limit": max(deadline - time.monotonic(), 0)}

        read = None if _of_sample(explanation) else audits.read(question, explanation)
        given = list(explanation.features) if read is None else [self._sample.names[at] for at in read.features]
        if isinstance(read, Ranking):
            k = len(self.why(row, **asking()).features) if k is None else whole_number("k", k, 0)
            given = [name for name in given if name in self.features][:k]
        elif k is not None:
            raise SufficeError("k cuts attributions. A rule or a list of features is taken whole.")
        self._columns(given)  # which refuses an identifier
        if isinstance(read, Explanation) and read.text is not None:
            found = audits.of_rule(question, read.text)
        else:
            found = audits.of_check(self.check(row, explanation if read is None else given, "axp", **asking()))
        if found.verdict == "undecided":
            return found
        order = [*(name for name in self.features if name not in given), *given[::-1]]
        repaired = found.repaired or self.why(row, "axp", order=order, **asking())
        mended = claim("repaired", repaired.complete or None, found.scope, repaired.stopped)
        return replace(found, claims=(*found.claims, mended), repaired=repaired)

    def precision(
        self, row: Any, features: Any, over: str = "data", *, prediction: Hashable | None = None
    ) -> Precision:
        """Of the rows that share the row's values of some features, or meet a reason, the share with its class.

        Args:
            over: "data" (or "feasible") for the sample's feasible rows, or "held_out".
        """
        sample, columns, subject = self._sample, self._columns(features), self._sample.read(row)
        label, spans = self._label(subject, prediction), {p: (subject.point[p], subject.point[p]) for p in columns}
        if limits := self._limits(features, row):
            for position in {position for position, _ in limits}:
                spans[position] = -limits.get((position, -1), math.inf), limits.get((position, 1), math.inf)
        if over == "held_out" and self._held_out is not None:
            return self._held_out.precision({subject.columns[p]: span for p, span in spans.items()}, label)
        if over not in ("data", "feasible"):
            raise SufficeError(f"Over a sample, over is 'data', or 'held_out' given held-out rows, not {over!r}.")
        met = sample.feasible
        for position, span in spans.items():
            met &= pack(within(sample.codes[position], *span))
        agreeing = (met & sample.of_class(label)).bit_count()
        return counted_precision(label, (sample.names[p] for p in spans), met.bit_count(), agreeing, held_out=False)

    def all_why(
        self,
        row: Any,
        kind: str = "pcpi",
        *,
        prediction: Hashable | None = None,
        limit: int | None = None,
        time_limit: float | None = TIME_LIMIT,
    ) -> Listing[Reason]:
        """Every reason of a kind, lazily, starting with that of `why`. "pcpi" gives one for each coverage."""
        setting = self._setting(row, kind_named(kind), prediction, time_limit)
        question = setting.question
        reasons = (sample_reason(setting, progress) for progress in kinds.every(question, setting.kind))
        about = {"prediction": to_json(question.label), "kind": setting.kind.name, "space": str(setting.scope)}
        return Listing(reasons, question, read_seconds(time_limit), limit, "reason", about)

    def why_not(
        self,
        row: Any,
        to: Any = None,
        fixed: Iterable[str] = (),
        *,
        prediction: Hashable | None = None,
        time_limit: float | None = TIME_LIMIT,
    ) -> Change | None:
        """The row of another class that differs in the fewest features. None means that the sample has none.

        Args:
            to: The class to reach, or a list of classes. By default, any other.
            fixed: Features that may not change.
        """
        question, among, space = self._contrast(row, to, fixed, prediction, time_limit)
        try:
            return next(minimal_changes(question, among, space), None)
        except Undecided as cause:
            return Change((claim("impossible", None, space, str(cause)),), question.label, (), (), ready(Reached()))

    def all_why_not(
        self,
        row: Any,
        to: Any = None,
        fixed: Iterable[str] = (),
        *,
        prediction: Hashable | None = None,
        limit: int | None = None,
        time_limit: float | None = TIME_LIMIT,
    ) -> Listing[Change]:
        """Every minimal set of features in which a row of another class differs, lazily and shortest first."""
        question, among, space = self._contrast(row, to, fixed, prediction, time_limit)
        about = {"prediction": to_json(question.label), "space": str(space)}
        changes = minimal_changes(question, among, space)
        return Listing(changes, question, read_seconds(time_limit), limit, "minimal change", about)

    def _decided(self, data: Any, table: Table, given: Any) -> tuple[Table, NDArray[np.intp], Sequence[Hashable]]:
        """A table without any column of decisions, each row's position among the classes, and the classes."""
        if given is None and self._column is not None:
            positions(list(table.columns), self._column)
            rest = {name: cells for name, cells in table.columns.items() if name != self._column}
            if not rest:
                raise RowError(f"The table has no column but the decisions in {self._column!r}.")
            given, table = table.columns[self._column], replace(table, columns=rest)
        if given is not None:
            return table, *read_labels(given, len(table))
        if self._black_box is None:
            raise ModelError("Each row needs a class. Give predictions, and with held_out, held_out_predictions.")
        return table, *self._black_box.classify(data)

    def _label(self, subject: Subject, prediction: Hashable | None) -> Hashable:
        sample = self._sample
        equal = sample.equal(subject.point)
        labels: list[Hashable] = [sample.classes[label] for label in np.unique(sample.labels[equal]).tolist()]
        if prediction is not None:
            labels = list(dict.fromkeys([*labels, self._class(prediction)]))
        if len(labels) > 1:
            groups = ((label, equal[sample.labels[equal] == at].tolist()) for at, label in enumerate(sample.classes))
            facts = [f"{numbered(rows)} {'get' if len(rows) > 1 else 'gets'} {label}" for label, rows in groups if rows]
            facts += [f"this one gets {prediction}"] * (prediction is not None)
            aside = f", {listing(sample.identifiers)} aside," if sample.identifiers else ""
            raise RowError(f"No reason exists, as equal rows{aside} have different decisions: {'; '.join(facts)}.")
        if labels:
            return labels[0]
        if self._black_box is None:
            raise RowError("The row is not in the sample. Give its class as prediction= (predictions= for a table).")
        return self._black_box.decide(self._black_box.table(subject.cells(subject.point[:, None])))[0]

    def _class(self, label: Any) -> Hashable:
        label = plain(label)
        if not isinstance(label, Hashable) or label not in self.classes:
            raise RowError(f"The sample has no class {label!r}.{suggestion(label, self.classes)}")
        return self.classes[self.classes.index(label)]

    def _question(
        self,
        row: Any,
        prediction: Hashable | None,
        time_limit: float | None,
        limits: Mapping[tuple[int, int], float] | None = None,
    ) -> Lattice:
        seconds, subject = read_seconds(time_limit), self._sample.read(row)
        return Lattice(self._sample, subject, self._label(subject, prediction), seconds, limits)

    def _setting(
        self,
        row: Any,
        kind: Kind,
        prediction: Hashable | None,
        time_limit: float | None,
        limits: Mapping[tuple[int, int], float] | None = None,
    ) -> Setting:
        question, sample, notes = self._question(row, prediction, time_limit, limits), self._sample, []
        if any(len(values) > sample.grid for values in sample.distinct.values()):
            notes.append(f"bounds lie at the row's own values or on a grid of {counted(sample.grid, 'value')} a column")
        if self._tree is not None:
            self._tree.bind(question)
            notes.append("each reason also holds for one tree of the sample, so none fits a row with another class's")
        return Setting(question, kind, sample.scope(*notes), self._tree is not None, self._held_out)

    def _columns(self, features: Any) -> list[int]:
        """The positions of some names, or of a reason's features."""
        sample = self._sample
        if isinstance(features, Mapping) or getattr(getattr(features, "dtype", None), "kind", None) == "f":
            raise SufficeError("Over a sample, give a list of feature names or a reason, not attributions.")
        columns = positions(sample.names, getattr(features, "features", features))
        for position in set(columns).difference(sample.used):
            raise SufficeError(
                f"Column {sample.names[position]!r} identifies rows, so it cannot be part of a reason. "
                "If that is wrong, say which columns do with identifiers= (--identifiers)."
            )
        return columns

    def _limits(self, reason: Any, row: Any) -> dict[tuple[int, int], float]:
        """A reason's bounds by column and sign. The row must meet it."""
        if not _of_sample(reason):
            return {}
        columns = self._sample.read(row).columns
        if not reason.covers(one_row(row))[0]:
            raise RowError(f"The row does not meet this reason: {reason.rule}")
        limits: dict[tuple[int, int], float] = {}
        for condition in reason.conditions:
            position = self._sample.names.index(condition.feature)
            if condition.low is not None and condition.high is not None:
                if not isinstance(columns[position], Numbers):
                    raise RowError(f"The reason bounds {condition.feature!r}, which is a category in this sample.")
                bounds = {(position, -1): -condition.low, (position, 1): condition.high}
                limits |= {key: limit for key, limit in bounds.items() if limit < math.inf} or {(position, 1): math.inf}
        return limits

    def _contrast(
        self, row: Any, to: Any, fixed: Iterable[str], prediction: Hashable | None, time_limit: float | None
    ) -> tuple[Lattice, int, Scope]:
        """The question, the rows that may answer it, and those in words."""
        sample, held = self._sample, positions(self._sample.names, fixed)
        question = self._question(row, prediction, time_limit)
        among = question.rivals
        if to is not None:
            targets = set(map(self._class, to if isinstance(to, list | set | frozenset) else [to]))
            if question.label in targets:
                raise RowError(f"The row gets {question.label} already.")
            among = sum(map(sample.of_class, targets))
        for position in held:
            among &= sample.rows(position, 0, question.subject.point[position])
        fixed = [f"fixed: {', '.join(quote_name(sample.names[position]) for position in held)}"] * bool(held)
        return question, among, sample.scope(*fixed)


def _of_sample(given: object) -> bool:
    return isinstance(given, Reason) and given.sample is not None
