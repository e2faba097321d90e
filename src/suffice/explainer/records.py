"""A table's rows as a run takes them, and each result as the results file states it."""

import dataclasses
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

from suffice.clock import read_seconds
from suffice.errors import RowError, Undecided
from suffice.explainer.answers import ModelProver
from suffice.explainer.changes import least_change
from suffice.explainer.derived import check_row
from suffice.explainer.letters import NoticeOptions
from suffice.explainer.notices import notice
from suffice.explainer.precedents import Precedents
from suffice.explainer.protection import protected
from suffice.explainer.reasons import WhyOptions, why
from suffice.explainer.wishes import ChangeOptions
from suffice.models import floats
from suffice.models.networks import Blend
from suffice.problem import Problem
from suffice.results.change import Change
from suffice.results.claims import claim
from suffice.results.examples import json_row
from suffice.results.notice import Notice
from suffice.results.protection import Protection
from suffice.results.reason import Reason
from suffice.results.refusal import Refusal
from suffice.runs import digests, files
from suffice.runs.records import Record
from suffice.space import Choice, Number, Space
from suffice.tables.table import NAN, NONE, NULLABLE, Table
from suffice.tables.values import is_missing, to_json

_SLICE = 2_000  # rows
_BOUNDED = ", but only within the bounds and the tolerance that each result states"


class Entry(NamedTuple):
    number: int
    values: Sequence[Any]  # one for each feature
    extra: dict[str, Any]  # the other columns, such as an ID
    fault: str | None = None  # why the line could not be read


@dataclass(frozen=True)
class RunOptions:
    """What is asked of every row."""

    why: WhyOptions
    witnesses: bool = True
    why_not: bool = False
    fixed: Sequence[str] = ()  # what a why-not may not change
    protected: Sequence[str] = ()
    notice: NoticeOptions | None = None
    rulebook: Precedents | None = None

    def to_dict(self) -> Record:
        """All but the time limit, which may change when a run is resumed."""
        kind, smallest, order, widen, costs, _ = self.why
        book = {} if self.rulebook is None else {"rulebook": self.rulebook.sha256}
        return (
            {
                "kind": kind,
                "smallest": bool(smallest) or costs is not None,
                "order": None if order is None else list(map(str, order)),
                "widen": bool(widen),
                "costs": None if costs is None else {str(k): to_json(v) for k, v in dict(costs).items()},
                "witnesses": bool(self.witnesses),
                "why_not": bool(self.why_not),
                "fixed": list(self.fixed),
                "protected": list(self.protected),
            }
            | ({} if self.notice is None else {"notice": self.notice.to_dict()})
            | book
        )


Further: TypeAlias = dict[str, Change | Protection | Notice]
Tool: TypeAlias = tuple[Problem, RunOptions]  # what each worker is sent once


def split_columns(space: Space, table: Table) -> tuple[list[str], list[str]]:
    """The names of the columns that hold the features, and of the rest. Refuses a table that lacks one."""
    space.read_all(dataclasses.replace(table, columns={name: cells[:0] for name, cells in table.columns.items()}))
    own = space.names if not table.array and table.columns.keys() >= space.index.keys() else list(table.columns)
    return own, [name for name in table.columns if name not in own]


def entries(space: Space, table: Table, start: int = 0, numbers: range | None = None) -> Iterator[Entry]:
    """The table's rows, numbered from `start`; or only those with some `numbers`."""
    own, extra = split_columns(space, table)
    places = range(len(table))
    if numbers is not None:
        places = places[max(0, numbers.start - start) : numbers.stop - start]
    for first in places[::_SLICE]:
        columns = [table.columns[name][first : min(first + _SLICE, places.stop)].tolist() for name in (*own, *extra)]
        for number, cells in enumerate(zip(*columns, strict=True), start + first):
            carried = (None if is_missing(cell) else to_json(cell) for cell in cells[len(own) :])
            # The space takes a list for a row of an array, which some libraries read in another way.
            values = list(cells[: len(own)]) if table.array else cells[: len(own)]
            yield Entry(number, values, dict(zip(extra, carried, strict=True)))


def describe(
    problem: Problem,
    asked: RunOptions,
    numbers: range,
    extra: Sequence[str],
    rows: str | None,
    model: str | None = None,
) -> Record:
    """The description of a run. `rows` and `model` are the hashes of the table and of the model's file."""
    data = problem.data
    if rows is not None and data is not None:
        held = [data.columns[name] for name in problem.space.names if name in data.columns]
        seen = digests.of_rows(column.tolist() for column in held or data.columns.values())
    else:
        seen = None
    return {
        "format": files.FORMAT,
        "version": files.FULL,
        "suffice": import_module("suffice").__version__,
        "model": {"title": problem.model.title, "sha256": model, "fingerprint": digests.of_model(problem.model)},
        "classes": [to_json(label) for label in problem.labels],
        "model_classes": [to_json(label) for label in problem.model.classes],
        "threshold": None if problem.threshold is None else float(problem.threshold),
        **({} if problem.model.bands is None else {"bands": list(problem.model.bands.cuts)}),
        "constraints": [line.text for line in problem.lines],
        "missing": problem.missing,
        "missing_value": to_json(problem.model.missing_value),
        "sparse": data is not None and data.sparse is not None,
        "beyond_data": True,  # no rule or verdict rests on the data's range without saying so
        "space": problem.theory.summary + _BOUNDED * (problem.oracle.theory is not problem.theory),
        "features": [_feature(problem, position) for position in range(len(problem.space))],
        "extra": list(extra),
        "options": asked.to_dict() | {"kind": asked.why.kind_for(problem).name},
        "rows": {"first": numbers.start, "count": len(numbers), "sha256": rows},
        "data": seen,
    }


def _feature(problem: Problem, position: int) -> Record:
    """A feature, with all that the data told the model's importer of it."""
    feature, columns, data = problem.space.features[position], problem.model.columns, problem.data
    fields: Record = {"name": feature.name}
    if isinstance(feature, Choice):
        fields["values"] = [to_json(value) for value in feature.values]
    if position < len(columns) and columns[position].kind == "category":
        fields["type"] = "category"
        if not columns[position].listed:  # which leaves out any that only the constraints name
            fields["categories"] = list(map(to_json, columns[position].categories))
    piped = problem.model.transformed or isinstance(problem.model.score, Blend)  # whose members may be pipelines
    if piped and position < len(columns):  # a pipeline heeds each of these
        if problem.model.converters.get(position) is floats.single:
            fields["float32"] = True
        if data is not None and NULLABLE in data.forms.get(data.keys_for(problem.space.names)[position], ()):
            fields["nullable"] = True
        if columns[position].form in (NONE, NAN):
            fields["blank"] = columns[position].form
    return fields


def explain(problem: Problem, asked: RunOptions, entry: Entry) -> Reason | Refusal:
    if entry.fault is not None:
        return Refusal(entry.number, entry.fault, "line")
    deadline = time.monotonic() + read_seconds(asked.why.time_limit)
    try:
        book, seconds = asked.rulebook, asked.why.time_limit
        if asked.why_not and problem.definitions:
            check_row(problem.instance(entry.values, True, seconds))
        reason = book and book.reason(problem.instance(entry.values, True, seconds))
        left = max(0.0, deadline - time.monotonic()) if book else seconds
        reason = reason or why(problem, entry.values, asked.why._replace(time_limit=left))
    except RowError as error:
        return Refusal.of(entry.number, error)
    if asked.witnesses and reason.minimal:
        with suppress(Undecided):
            _prover(reason).witnesses(deadline)  # here, in the worker
    return reason


def _prover(reason: Reason) -> ModelProver:
    assert isinstance(reason._prover, ModelProver)
    return reason._prover


def record(problem: Problem, asked: RunOptions, entry: Entry, result: Reason | Refusal) -> Record:
    fields: Record = {"row": entry.number} | ({"extra": entry.extra} if entry.extra else {})
    if isinstance(result, Refusal):
        given = (None if is_missing(value) else to_json(value) for value in entry.values)
        return fields | result.to_dict() | {"values": dict(zip(problem.space.names, given, strict=True))}
    try:
        fields |= result.to_dict(asked.witnesses)
    except Undecided as cause:
        fields |= result.to_dict() | {"complete": False}
        fields["proved"] += f" {cause}"
        fields["claims"].append(claim("witnessed", None, result.scope, str(cause)).to_dict())
    fields["values"] = json_row(result.row)
    if (space := _prover(result).space) is not problem.space:  # it has bounds, which are stretched to hold each row
        numbers = [feature for feature in space.features if isinstance(feature, Number)]
        fields["bounds"] = {feature.name: [to_json(feature.low), to_json(feature.high)] for feature in numbers}
    return fields


def further(problem: Problem, asked: RunOptions, entry: Entry, reason: Reason | Refusal, start: float) -> Further:
    """The answers beyond its reason that are asked of a good row, in what is left of its time since `start`."""

    def left() -> float:
        return max(0.0, start + read_seconds(asked.why.time_limit) - time.monotonic())

    found: Further = {}
    if isinstance(reason, Refusal):
        return found
    if asked.notice is not None:
        own = reason if reason.kind == "broad" and not reason.unread and asked.notice.over in (None, "data") else None
        found["notice"] = notice(problem, entry.values, asked.notice, own, left())
    if asked.why_not:
        held = [*asked.fixed, *(name for name in asked.protected if name in problem.space.names)]
        found["why_not"] = least_change(problem, entry.values, ChangeOptions(fixed=held, time_limit=left()))
    if asked.protected:
        found["protected"] = protected(problem, entry.values, asked.protected, False, left())
    return found


def answer(tool: Tool, entry: Entry) -> Record:
    """One row's work, from its cells to its line of the results."""
    start = time.monotonic()
    result = explain(*tool, entry)
    return full_record(*tool, entry, result, further(*tool, entry, result, start))


def full_record(problem: Problem, asked: RunOptions, entry: Entry, result: Reason | Refusal, more: Further) -> Record:
    fields = record(problem, asked, entry, result) | {key: found.to_dict() for key, found in more.items()}
    if isinstance(letter := more.get("notice"), Notice) and letter.reason is result:
        del fields["notice"]["reason"]
    if (change := fields.get("why_not")) and change["example"]:  # with the row's values as read, not as typed
        change["example"] = fields["values"] | change["changes"] | change.get("derived", {})
    return fields
