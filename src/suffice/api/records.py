"""A table's rows as a run takes them, and each result as the results file states it."""

import dataclasses
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

from suffice.api.core import Core
from suffice.api.protected import Protection
from suffice.api.questions import Questions
from suffice.api.results import Reason, json_row
from suffice.api.why_not import Change
from suffice.clock import TIME_LIMIT, read_seconds
from suffice.errors import RowError, Undecided
from suffice.models import floats
from suffice.models.networks import NetworkModel
from suffice.runs import digests, files
from suffice.runs.files import Record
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
class Asking:
    """What is asked of every row."""

    kind: str = "pcpi"
    smallest: bool = False
    order: Sequence[str] | None = None
    widen: bool = True
    costs: Mapping[str, float] | None = None
    witnesses: bool = True
    time_limit: float | None = TIME_LIMIT
    why_not: bool = False
    fixed: Sequence[str] = ()  # what a why-not may not change
    protected: Sequence[str] = ()

    def to_dict(self) -> Record:
        """All but the time limit, which may change when a run is resumed."""
        return {
            "kind": self.kind,
            "smallest": bool(self.smallest) or self.costs is not None,
            "order": None if self.order is None else list(map(str, self.order)),
            "widen": bool(self.widen),
            "costs": None if self.costs is None else {str(k): to_json(v) for k, v in dict(self.costs).items()},
            "witnesses": bool(self.witnesses),
            "why_not": bool(self.why_not),
            "fixed": list(self.fixed),
            "protected": list(self.protected),
        }


Tool: TypeAlias = tuple[Questions, Asking]  # what each worker is sent once


@dataclass(frozen=True)
class Refusal:
    """Stands in a run's results for a bad row, such as one that breaks a constraint. It is false."""

    row: int
    error: str
    prediction = features = conditions = None
    complete = False

    def to_dict(self, witnesses: bool = False) -> Record:
        return {"prediction": None, "features": None, "complete": False, "error": self.error}

    def __bool__(self) -> bool:
        return False

    def __str__(self) -> str:
        return f"Row {self.row}: {self.error}"


def split_columns(space: Space, table: Table) -> tuple[list[str], list[str]]:
    """The names of the columns that hold the features, and of the rest. Refuses a table that lacks one."""
    space.read_all(dataclasses.replace(table, columns={name: cells[:0] for name, cells in table.columns.items()}))
    own = space.names if not table.array and table.columns.keys() >= space.index.keys() else list(table.columns)
    return own, [name for name in table.columns if name not in own]


def entries(space: Space, table: Table, start: int = 0) -> Iterator[Entry]:
    own, extra = split_columns(space, table)
    for first in range(0, len(table), _SLICE):
        columns = [table.columns[name][first : first + _SLICE].tolist() for name in (*own, *extra)]
        for number, cells in enumerate(zip(*columns, strict=True), start + first):
            carried = (None if is_missing(cell) else to_json(cell) for cell in cells[len(own) :])
            # The space takes a list for a row of an array, which some libraries read in another way.
            values = list(cells[: len(own)]) if table.array else cells[: len(own)]
            yield Entry(number, values, dict(zip(extra, carried, strict=True)))


def describe(
    explainer: Core, asking: Asking, numbers: range, extra: Sequence[str], rows: str | None, model: str | None = None
) -> Record:
    """The description of a run. `rows` and `model` are the hashes of the table and of the model's file."""
    data = explainer._data
    if rows is not None and data is not None:
        held = [data.columns[name] for name in explainer.features if name in data.columns]
        seen = digests.of_rows(column.tolist() for column in held or data.columns.values())
    else:
        seen = None
    return {
        "format": files.FORMAT,
        "version": files.VERSION,
        "suffice": import_module("suffice").__version__,
        "model": {"title": explainer._model.title, "sha256": model, "fingerprint": digests.of_model(explainer._model)},
        "classes": [to_json(label) for label in explainer.classes],
        "model_classes": [to_json(label) for label in explainer._model.classes],
        "threshold": None if explainer._threshold is None else float(explainer._threshold),
        "constraints": [line.text for line in explainer._lines],
        "missing": explainer._missing,
        "missing_value": to_json(explainer._model.missing_value),
        "sparse": data is not None and data.sparse is not None,
        "beyond_data": True,  # no rule or verdict rests on the data's range without saying so
        "space": explainer._theory.summary + _BOUNDED * isinstance(explainer._model, NetworkModel),
        "features": [_feature(explainer, position) for position in range(len(explainer._space))],
        "extra": list(extra),
        "options": asking.to_dict(),
        "rows": {"first": numbers.start, "count": len(numbers), "sha256": rows},
        "data": seen,
    }


def _feature(explainer: Core, position: int) -> Record:
    """A feature, with all that the data told the model's importer of it."""
    feature, columns, data = explainer._space.features[position], explainer._model.columns, explainer._data
    fields: Record = {"name": feature.name}
    if isinstance(feature, Choice):
        fields["values"] = [to_json(value) for value in feature.values]
    if position < len(columns) and columns[position].kind == "category":
        fields["type"] = "category"
    if explainer._model.derived and position < len(columns):  # a pipeline heeds each of these
        if explainer._model.converters.get(position) is floats.single:
            fields["float32"] = True
        if data is not None and NULLABLE in data.forms.get(data.keys_for(explainer.features)[position], ()):
            fields["nullable"] = True
        if columns[position].form in (NONE, NAN):
            fields["blank"] = columns[position].form
    return fields


def explain(explainer: Core, asking: Asking, entry: Entry) -> Reason | Refusal:
    if entry.fault is not None:
        return Refusal(entry.number, entry.fault)
    start = time.monotonic()
    options = asking.kind, asking.smallest, asking.order, asking.widen, asking.time_limit
    try:
        reason = explainer.why(entry.values, *options, costs=asking.costs)
    except RowError as error:
        return Refusal(entry.number, str(error))
    if asking.witnesses:
        question = reason._decision.question()
        question.deadline = start + question.seconds
        try:
            reason.witnesses = reason._witnesses(question)
        except Undecided:
            reason._decision = dataclasses.replace(reason._decision, seconds=0.0)
    return reason


def record(explainer: Core, asking: Asking, entry: Entry, result: Reason | Refusal) -> Record:
    fields: Record = {"row": entry.number} | ({"extra": entry.extra} if entry.extra else {})
    if isinstance(result, Refusal):
        given = (None if is_missing(value) else to_json(value) for value in entry.values)
        return fields | result.to_dict() | {"values": dict(zip(explainer.features, given, strict=True))}
    try:
        fields |= result.to_dict(asking.witnesses)
    except Undecided as cause:
        fields |= result.to_dict() | {"complete": False}
        fields["proved"] += f" {cause}"
    decision = result._decision
    fields["values"] = json_row(decision.write(decision.row.point))
    if isinstance(explainer._model, NetworkModel):  # its space is stretched to hold each row
        numbers = [feature for feature in decision.oracle.theory.space.features if isinstance(feature, Number)]
        fields["bounds"] = {feature.name: [to_json(feature.low), to_json(feature.high)] for feature in numbers}
    return fields


def further(explainer: Questions, asking: Asking, entry: Entry, start: float) -> dict[str, Change | Protection]:
    """The answers beyond its reason that are asked of a good row, in what is left of its time since `start`."""

    def left() -> float:
        return max(0.0, start + read_seconds(asking.time_limit) - time.monotonic())

    found: dict[str, Change | Protection] = {}
    if asking.why_not:
        held = [*asking.fixed, *(name for name in asking.protected if name in explainer.features)]
        found["why_not"] = explainer._change(entry.values, fixed=held, time_limit=left())
    if asking.protected:
        found["protected"] = explainer.protected(entry.values, asking.protected, widen=False, time_limit=left())
    return found


def answer(tool: Tool, entry: Entry) -> Record:
    """One row's work, from its cells to its line of the results."""
    start = time.monotonic()
    result = explain(*tool, entry)
    more = {} if isinstance(result, Refusal) else further(*tool, entry, start)
    fields = record(*tool, entry, result) | {key: found.to_dict() for key, found in more.items()}
    if (change := fields.get("why_not")) and change["example"]:  # with the row's values as read, not as typed
        change["example"] = fields["values"] | change["changes"]
    return fields
