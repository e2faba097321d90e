"""What `why` and `check` return for a sample. They read like a model's results, and say how far they hold."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.api.results import json_row
from suffice.api.stated import Stated
from suffice.errors import counted
from suffice.reasoning.kinds import Kind
from suffice.samples.columns import Categories, Series, aligned
from suffice.samples.examples import Example, nearest
from suffice.samples.hunting import Hunt
from suffice.samples.kinds import Progress, Verdict, support
from suffice.samples.lattice import Question
from suffice.samples.precisions import HeldOut, SamplePrecision, percent
from suffice.samples.sample import within
from suffice.space.conditions import Condition, quote_name, quote_value
from suffice.tables.table import read_frame
from suffice.tables.values import to_json

FEW_ROWS = 30  # with fewer, a reason that is wrong one time in ten can well look perfect


@dataclass(frozen=True)
class Setting:
    """What every result of one call shares."""

    question: Question
    kind: Kind
    space: str
    coherent: bool
    held_out: HeldOut | None


def _condition(column: Series, low: float, high: float) -> Condition:
    name = quote_name(column.name)
    if math.isnan(low):
        return Condition(column.name, f"{name} is missing", True, values=() if isinstance(column, Categories) else None)
    if isinstance(column, Categories):
        value = column.decode(low)
        return Condition(column.name, f"{name} == {quote_value(value)}", False, values=(value,))
    if low == high:
        text = f"{name} == {column.quote(low)}"
    elif low == -math.inf:
        text = f"{name} is not missing" if high == math.inf else f"{name} <= {column.quote(high)}"
    elif high == math.inf:
        text = f"{name} >= {column.quote(low)}"
    else:
        text = f"{column.quote(low)} <= {name} <= {column.quote(high)}"
    return Condition(column.name, text, False, low, high)


class SampleReason(Stated):
    """Conditions that the row meets, and under which every row of the sample gets its class."""

    prediction: Hashable
    features: tuple[str, ...]
    conditions: tuple[Condition, ...]
    kind: str
    space: str
    complete: bool
    minimal: bool

    def __init__(
        self, setting: Setting, progress: Progress, stopped: str | None = None, hunt: Hunt | None = None
    ) -> None:
        self._setting, self._question, self._progress, self._stopped = setting, setting.question, progress, stopped
        columns = self._question.subject.columns
        self._spans = {columns[position]: span for position, span in self._question.spans(progress.box).items()}
        self.prediction = self._question.label
        self.kind, self.space = setting.kind.name, setting.space
        #: One condition a feature. A date's `low` and `high` are microseconds since 1970.
        self.conditions = tuple(_condition(column, *span) for column, span in self._spans.items())
        self.features = tuple(condition.feature for condition in self.conditions)
        #: False when the search stopped early. The reason holds for the sample all the same.
        self.complete = stopped is None
        self.minimal = progress.minimal
        #: How many rows of the sample meet the conditions.
        self.support = support(self._question, progress.box)
        #: With `largest=True`: no reason on the grid has more support than this.
        self.support_bound = progress.most_rows
        #: With `smallest=True`: no reason of this kind has fewer features than this.
        self.lower_bound = progress.fewest_columns
        self.hunt = hunt

    @property
    def coverage(self) -> float:
        """The share of the sample that meets the conditions."""
        return self.support / self._question.sample.feasible.bit_count()

    @property
    def few_rows(self) -> bool:
        """Whether so few rows support the reason that it may be a coincidence."""
        return self.support < FEW_ROWS

    @property
    def largest(self) -> bool:
        """Whether it is proved that no reason on the grid has more support."""
        return self.support_bound == self.support

    @property
    def smallest(self) -> bool:
        """Whether it is proved that no reason of this kind has fewer features."""
        return self.lower_bound == len(self.features)

    @cached_property
    def precision(self) -> SamplePrecision | None:
        """How often the reason is right on the held-out rows, if the explainer has some."""
        held_out = self._setting.held_out
        return None if held_out is None else held_out.precision(self._spans, self.prediction)

    @property
    def witnesses(self) -> dict[str, dict[str, Any]]:
        """For each feature of a minimal reason, a row that meets the other conditions and gets another class."""
        return {name: dict(example.values) for name, example in self._witnesses.items()}

    def covers(self, frame: Any) -> NDArray[np.bool_]:
        """For each row of a table, whether it meets the conditions."""
        table = read_frame(frame)
        met = np.ones(len(table), dtype=bool)
        if len(table):
            cells = aligned(table, self._question.sample.names, self.features)
            for column, span in self._spans.items():
                met &= within(column.codes(cells[column.name]), *span)
        return met

    def to_dict(self, witnesses: bool = False) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        fields = super().to_dict() | {
            "support": self.support,
            "coverage": self.coverage,
            "few_rows": self.few_rows,
            "coherent": self._setting.coherent,
        }
        if self.support_bound is not None:
            fields |= {"largest": self.largest, "support_bound": self.support_bound, "grid": self._question.sample.grid}
        if self.lower_bound is not None:
            fields |= {"smallest": self.smallest, "lower_bound": self.lower_bound}
        if self.precision is not None:
            fields["precision"] = self.precision.to_dict()
        if self.hunt is not None:
            fields["hunt"] = asdict(self.hunt)
        if witnesses:
            fields["witnesses"] = {name: json_row(row) for name, row in self.witnesses.items()}
        return fields

    def text(self, witnesses: bool = False) -> str:
        """The rule, what was proved and over which rows, and if asked the row that each condition keeps out."""
        lines = [self._layout(), *self._claims()]
        if self.hunt is not None:
            lines.append(
                f"Hunt: {counted(self.hunt.tried, 'new row')} tried, and {self.hunt.found:,} of another class added "
                f"to the sample. This reason has held on {self.hunt.survived:,} since."
            )
        if self.precision is not None:
            lines.append(f"Held out: {self.precision}.")
        lines.append(f"Space: {self.space}.")
        if witnesses and self._witnesses:
            lines.append("Each condition is needed. Without it, this row would match:")
            lines += [f"  {quote_name(name)}: {example}" for name, example in self._witnesses.items()]
        return "\n".join(lines)

    @cached_property
    def _witnesses(self) -> dict[str, Example]:
        question, box, found = self._question, self._progress.box, {}
        for position in question.columns(box) if self.minimal else ():
            sides = zip(question.sides, box, question.tops, strict=True)
            rest = [top if side.column == position else level for side, level, top in sides]
            found[question.sample.names[position]] = nearest(question, question.cover(rest, question.rivals))
        return found

    def _claims(self) -> list[str]:
        kind, progress = self._setting.kind, self._progress
        rows = f"{counted(self.support, 'row')}, {percent(self.coverage)} of it"
        proved = [f"every row that meets these conditions gets {self.prediction} ({rows})"]
        open_: list[str] = []
        if kind.minimal or self.minimal or not self.complete:
            (proved if self.minimal else open_).append("no condition can be dropped")
        if self.support_bound is not None:
            (proved if self.largest else open_).append("no reason covers more rows")
        elif kind.maximal:
            (proved if progress.maximal else open_).append("no other reason is more general")
        if self.lower_bound is not None:
            (proved if self.smallest else open_).append(f"no reason of kind {self.kind} has fewer features")
        among = "among coherent reasons, " * self._setting.coherent
        proved[1:2] = [among + claim for claim in proved[1:2]]
        claims = [f"Proved for the sample only: {'; '.join(proved)}."]
        if self._stopped is not None:
            missed = " or that ".join(open_) or "every step that was asked for is done"
            claims.append(f"Not established, because {self._stopped}: that {missed}.")
            if self.support_bound is not None and not self.largest:
                claims[-1] += f" None covers more than {self.support_bound:,}."
            if self.lower_bound is not None and not self.smallest:
                claims[-1] += f" Each has at least {self.lower_bound}."
        if self.few_rows:
            rests = f"only {counted(self.support, 'row')}" if self.support else "no row of the sample"
            claims.append(f"Caution: this reason rests on {rests}, so it may be a coincidence.")
        return claims


class SampleCheck:
    """Whether some features are a reason of some kind for the sample, and if they are not, what shows it."""

    def __init__(
        self, setting: Setting, features: Sequence[str], verdict: Verdict | None, better: SampleReason | None
    ) -> None:
        self._setting, question = setting, setting.question
        self.prediction: Hashable = question.label
        self.kind, self.space, self.features = setting.kind.name, setting.space, tuple(features)
        self.complete = verdict is not None
        #: None when the search stopped before it could tell.
        self.holds = None if verdict is None else verdict.flaw is None
        #: 'insufficient', 'redundant' or 'subsumed', when the check fails.
        self.flaw = None if verdict is None else verdict.flaw
        #: When the features suffice but the check fails: a reason with fewer conditions, or that covers more.
        self.better = better
        #: When the check holds: the conditions that pass it.
        self.reason = None
        #: How many rows of the sample meet the conditions that were judged, and get the row's class.
        self.support = None if verdict is None else support(question, verdict.box)
        self._example = None
        if verdict is not None and self.holds:
            self.reason = SampleReason(setting, Progress(verdict.box, setting.kind.minimal, setting.kind.maximal))
        elif verdict is not None and self.flaw == "insufficient":
            self._example = nearest(question, question.cover(verdict.box, question.rivals))

    @property
    def counterexample(self) -> dict[str, Any] | None:
        """When the features do not suffice: a row that shares their values and gets another class."""
        return None if self._example is None else dict(self._example.values)

    @property
    def counterexample_row(self) -> int | None:
        """Its number in the sample, counted from 0."""
        return None if self._example is None else self._example.number

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return {
            "prediction": to_json(self.prediction),
            "features": list(self.features),
            "complete": self.complete,
            "kind": self.kind,
            "holds": self.holds,
            "flaw": self.flaw,
            "support": self.support,
            "counterexample": json_row(self.counterexample),
            "counterexample_row": self.counterexample_row,
            "reason": None if self.reason is None else self.reason.to_dict(),
            "better": None if self.better is None else self.better.to_dict(),
            "space": self.space,
        }

    def __bool__(self) -> bool:
        return self.holds is True

    def __str__(self) -> str:
        subject = f"{{{', '.join(map(quote_name, self.features))}}}"
        if self.reason is not None:
            return f"Holds ({self.kind}): {subject} is a reason in the sample.\n{self.reason}"
        if self.better is not None:
            flaw = "not all are needed" if self.flaw == "redundant" else "another reason is more general"
            return (
                f"Fails ({self.kind}): in the sample, the row's values of {subject} force {self.prediction}, "
                f"but {flaw}.\nA better reason:\n{self.better}"
            )
        if self._example is not None:
            fault = "do not force" if self._example.decided else "are not a coherent reason for"
            verdict = (
                f"Fails ({self.kind}): the row's values of {subject} {fault} {self.prediction}.\n"
                f"They hold for {counted(self.support or 0, 'row')} of that class, but {self._example}."
            )
        else:
            verdict = f"Undecided ({self.kind}): nothing is established about {subject}, because time ran out."
        return f"{verdict}\nSpace: {self.space}."

    __repr__ = __str__
