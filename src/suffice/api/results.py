"""What `why` and `check` return: the answer in the user's terms, with what was proved and its evidence."""

import dataclasses
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.api import display
from suffice.api.stated import Stated
from suffice.errors import Undecided, listing
from suffice.oracles import Oracle
from suffice.reasoning.beyond import opened, resting
from suffice.reasoning.examples import example
from suffice.reasoning.kinds import Fault, Kind
from suffice.reasoning.minimal import Progress
from suffice.reasoning.question import Question
from suffice.space import Box, Point, Row, Span
from suffice.space.conditions import Condition, describe, quote_name, show_value
from suffice.tables.values import plain, to_json

# Coverage is judged on the row's own values, before widening, and the words must claim no more.
_MAXIMAL = "no other set of this row's values is more general"


@dataclass(frozen=True, slots=True)
class Decision:
    """A row and its class under one oracle: what a result keeps in order to give evidence later."""

    oracle: Oracle
    row: Row
    label: int
    labels: Sequence[Hashable]
    seconds: float
    #: A call that makes the oracle again. It pickles as the explainer does, which the oracle does not.
    origin: Callable[[], Oracle]
    space_note: str = ""
    whole: bool = False  # whether what is claimed holds beyond any bounds from the data

    def under(self, oracle: Oracle) -> "Decision":
        return dataclasses.replace(self, oracle=oracle)

    def __reduce__(self) -> Any:
        return _restore, (type(self), {part.name: getattr(self, part.name) for part in dataclasses.fields(self)[1:]})

    def question(self) -> Question:
        return Question(self.oracle, self.row.point, self.label, self.seconds)

    @property
    def rivals(self) -> tuple[int, ...]:
        return tuple(other for other in range(len(self.labels)) if other != self.label)

    def condition(self, position: int, span: Span) -> Condition:
        feature, domain = self.oracle.theory.space.features[position], self.oracle.unbounded.domains[position]
        style = "flag" if isinstance(plain(self.row.values[position]), bool) else feature.style
        return describe(feature, span, domain, self.row.point[position], style)

    def bounds(self, box: Box) -> tuple[Condition, ...]:
        """What a proof about a box takes from the data's range."""
        return tuple(self.condition(*bound) for bound in resting(self.oracle, self.rivals, box).items())

    @property
    def space(self) -> str:
        theory = self.oracle.unbounded if self.whole else self.oracle.theory
        return "; ".join(filter(None, [theory.summary, self.space_note, self.oracle.reading.caveat]))

    def write(self, point: Point) -> dict[str, Any]:
        return self.oracle.theory.space.write(point, self.row)

    def changes(self, other: dict[str, Any]) -> str:
        """How another row differs from this one, in words."""
        own = self.write(self.row.point)
        return ", ".join(
            f"{quote_name(name)} = {show_value(value)} (was {show_value(own[name])})"
            for name, value in other.items()
            if show_value(value) != show_value(own[name])
        )


def _restore(family: type[Decision], parts: dict[str, Any]) -> Decision:
    return family(parts["origin"](), **parts)


def provided(bounds: Sequence[Condition]) -> str:
    return f", provided that {' and '.join(map(str, bounds))}" if bounds else ""


def json_row(row: dict[str, Any] | None) -> dict[str, Any] | None:
    return None if row is None else {name: to_json(value) for name, value in row.items()}


class Reason(Stated):
    """Conditions that the row meets, and that are proved to force its class over `space`."""

    def __init__(
        self,
        decision: Decision,
        kind: Kind,
        progress: Progress,
        box: Box,
        counterexamples: Sequence[Point],
        stopped: str | None = None,
        model_reason: "Reason | None" = None,
    ) -> None:
        self._decision, self._kind, self._progress, self._box = decision, kind, progress, box
        self._counterexamples, self._stopped, self._model_reason = counterexamples, stopped, model_reason

    @property
    def prediction(self) -> Hashable:
        return self._decision.labels[self._decision.label]

    @property
    def kind(self) -> str:
        return self._kind.name

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the features, in column order."""
        names = self._decision.oracle.theory.space.names
        return tuple([names[position] for position in sorted(self._progress.features)])

    @property
    def complete(self) -> bool:
        """False when the search stopped early. The reason is sufficient all the same."""
        return self._stopped is None

    @property
    def minimal(self) -> bool:
        """Whether it is proved that no condition can be dropped."""
        return self._progress.minimal

    @property
    def space(self) -> str:
        """The rows over which the proof holds, in words."""
        return self._decision.space

    @property
    def unread(self) -> tuple[str, ...]:
        """The features that the model never reads, and that count only through the constraints."""
        reading = self._decision.oracle.reading
        return tuple(reading.space.names[position] for position in sorted(self._progress.features - reading.reads))

    @property
    def model_reason(self) -> "Reason | None":
        """Beside a preferred reason with `unread` features, a minimal reason without any."""
        return self._model_reason

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """One condition a feature."""
        box = opened(self._decision.oracle, self._decision.rivals, self._box)
        return tuple(self._decision.condition(position, box[position]) for position in sorted(self._progress.features))

    @cached_property
    def bounds(self) -> tuple[Condition, ...]:
        """For a linear model or a network, the limits from the data on which the proof rests. They are in `rule`."""
        return self._decision.bounds(self._box)

    @cached_property
    def witnesses(self) -> dict[str, dict[str, Any]]:
        """For each feature of a minimal reason, a row that meets the other conditions and gets another class.

        They are built on first use, with the time limit of the call. There are none unless `minimal`.
        """
        return self._witnesses(self._decision.question())

    def _witnesses(self, question: Question) -> dict[str, dict[str, Any]]:
        if not self.minimal:
            return {}
        contrasts = [question.changed(point) for point in self._counterexamples]
        witnesses = {}
        for position in sorted(self._progress.features):
            held = self._progress.features - {position}
            known = (
                point
                for point, changed in zip(self._counterexamples, contrasts, strict=True)
                if changed.isdisjoint(held)
            )
            name = question.features[position].name
            try:
                witnesses[name] = self._decision.write(example(question, held, next(known, None)))
            except Undecided as cause:
                raise Undecided(f"No witness for {name!r} could be built: {cause}.") from None
        return witnesses

    def covers(self, frame: Any) -> NDArray[np.bool_]:
        """For each row of a table, whether it lies in `space` and meets the conditions."""
        theory = self._decision.oracle.theory
        points, covered = theory.space.read_all(frame, strict=False)
        for position in self._progress.features:
            covered &= theory.space.features[position].hold(self._box[position], points[:, position])
        covered[covered] = theory.hold(points[covered])
        return covered

    def to_dict(self, witnesses: bool = False) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        fields = super().to_dict()
        if self._model_reason is not None:
            fields |= {"unread": list(self.unread), "model_reason": self._model_reason.to_dict()}
        if witnesses:
            fields["witnesses"] = {name: json_row(row) for name, row in self.witnesses.items()}
        return fields

    def text(self, witnesses: bool = False) -> str:
        """The rule, what was proved and over which space, and if asked what each witness changes."""
        lines = [self._layout(), *self._claims(), f"Space: {self.space}."]
        if self.unread:
            lines.append(
                f"The model never reads {listing(self.unread)}, which the constraints tie to what it does read."
            )
        if self._model_reason is not None:
            unproved = "" if self._model_reason.minimal else ", not proved minimal"
            lines.append(f"The model's own reason{unproved}:\n{self._model_reason._layout()}")
        if witnesses and self.witnesses:
            lines.append("Each condition is needed. Without it, this row would match and get another class:")
            lines += [f"  {quote_name(name)}: {self._decision.changes(row)}" for name, row in self.witnesses.items()]
        return "\n".join(lines)

    def plot(self, data: Any = None) -> Any:
        """A matplotlib figure of the conditions as ranges, over the distribution of `data` if given."""
        decision = self._decision
        row = decision.write(decision.row.point)
        return display.plot_reason(
            self.prediction, (*self.conditions, *self.bounds), row, decision.oracle.theory.space, data
        )

    def _repr_html_(self) -> str:
        row = self._decision.write(self._decision.row.point)
        return display.reason_html(self.prediction, (*self.conditions, *self.bounds), row, self.text())

    def _claims(self) -> list[str]:
        bounded = [
            f"The bounds on {listing(b.feature for b in self.bounds)} are the data's, and the proof rests on them."
        ]
        if not self._progress.features and self.bounds:
            return [f"Proved: every row within these bounds gets {self.prediction}.", *bounded]
        if not self._progress.features:
            return [f"Proved: no condition is needed, as every row of the space gets {self.prediction}."]
        proved = [f"every row that meets these conditions gets {self.prediction}"]
        open_: list[str] = []
        (proved if self.minimal else open_).append("no condition can be dropped")
        if self._kind.maximal and self._decision.oracle.theory.tied:
            (proved if self._progress.maximal else open_).append(_MAXIMAL)
        claims = [f"Proved: {'; '.join(proved)}."]
        if self._stopped is not None:
            missed = " or that ".join(open_) or "the conditions are as wide as they can be"
            claims.append(f"Not established, because {self._stopped}: that {missed}.")
        return claims + bounded * bool(self.bounds)


class Check:
    """Whether some features are a reason of some kind, and if they are not, what shows it."""

    def __init__(
        self,
        decision: Decision,
        kind: Kind,
        features: Sequence[int],
        fault: Fault | None,
        better: Reason | None,
        stopped: str | None,
    ) -> None:
        self._decision, self._kind, self._features = decision, kind, sorted(features)
        self._fault, self._better, self._stopped = fault, better, stopped

    @property
    def holds(self) -> bool | None:
        """None when the search stopped before it could tell."""
        return None if self._stopped is not None else self._fault is None

    @property
    def complete(self) -> bool:
        return self._stopped is None

    @property
    def prediction(self) -> Hashable:
        return self._decision.labels[self._decision.label]

    @property
    def kind(self) -> str:
        return self._kind.name

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self._decision.oracle.theory.space.names[position] for position in self._features)

    @property
    def space(self) -> str:
        return self._decision.space

    @cached_property
    def bounds(self) -> tuple[Condition, ...]:
        """For a linear model or a network, the limits from the data within which the features were judged."""
        return self._decision.bounds(self._decision.question().box(self._features))

    @property
    def flaw(self) -> str | None:
        """'insufficient', 'redundant' or 'subsumed', when the check fails."""
        return None if self._fault is None else self._fault.flaw

    @property
    def better(self) -> Reason | None:
        """When the features suffice but the check fails: a reason with fewer of them, or that covers more."""
        return self._better

    @property
    def counterexample(self) -> dict[str, Any] | None:
        """When the features do not suffice: a row that shares their values and gets another class."""
        return None if self._example is None else self._decision.write(self._example)

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return {
            "prediction": to_json(self.prediction),
            "features": list(self.features),
            "complete": self.complete,
            "kind": self.kind,
            "holds": self.holds,
            "flaw": self.flaw,
            "rule_bounds": [bound.to_dict() for bound in self.bounds],
            "counterexample": json_row(self.counterexample),
            "better": None if self._better is None else self._better.to_dict(),
            "space": self.space,
        }

    def __bool__(self) -> bool:
        return self.holds is True

    def __str__(self) -> str:
        subject = f"{{{', '.join(map(quote_name, self.features))}}}"
        if self._stopped is not None:
            verdict = f"Undecided ({self.kind}): nothing is established about {subject}, because {self._stopped}."
        elif self._fault is None:
            extras = ["none can be dropped"] * self._kind.minimal + [_MAXIMAL] * self._kind.maximal
            verdict = (
                "; ".join(
                    [
                        f"Holds ({self.kind}): the row's values of {subject} force {self.prediction}"
                        + provided(self.bounds),
                        *extras,
                    ]
                )
                + "."
            )
        elif self._example is not None:
            other = self._decision.labels[self._decision.oracle.reading.classify(self._example)]
            verdict = (
                f"Fails ({self.kind}): the row's values of {subject} do not force {self.prediction}.\n"
                f"It gets {other} with {self._decision.changes(self._decision.write(self._example))}."
            )
        else:
            assert self._better is not None
            flaw = "not all are needed" if self.flaw == "redundant" else "another reason is more general"
            verdict = (
                f"Fails ({self.kind}): the row's values of {subject} force {self.prediction}"
                f"{provided(self.bounds)}, but {flaw}.\n"
                f"A better reason:\n{self._better._layout()}"
            )
        return f"{verdict}\nSpace: {self.space}."

    __repr__ = __str__
    _repr_html_ = display.text_html

    @cached_property
    def _example(self) -> Point | None:
        if self._fault is None or self._fault.counterexample is None:
            return None
        return example(self._decision.question(), self._features, self._fault.counterexample)
