"""A reason: a box that holds the row, and in which every row gets its class."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from suffice.errors import counted, listing
from suffice.results import html, plots, sentences
from suffice.results.claims import Later, RowResult, ready
from suffice.results.display import Display, Section, Shown
from suffice.results.examples import Example, json_row
from suffice.results.precision import Precision
from suffice.results.reach import KNOWN, PRESENT, Reach, Score, named
from suffice.space import Space
from suffice.space.conditions import Condition, quote_name

_LINE = 100  # a longer rule is printed one condition a line
_NONE: Later[Any] = ready(None)


class Wording(NamedTuple):
    """A box in the user's terms."""

    conditions: tuple[Condition, ...]
    bounds: tuple[Condition, ...]
    row: Mapping[str, Any]


class Prover(Protocol):
    """What a reason asks of the explainer that gave it."""

    @property
    def space(self) -> Space: ...

    def witnesses(self) -> dict[str, Example]: ...

    def covers(self, frame: Any) -> NDArray[np.bool_]: ...


@dataclass(frozen=True)
class Hunt:
    """How a reason fared on new rows that a black box was asked about."""

    tried: int
    found: int  # those of another class, which joined the sample for this question
    survived: int  # those tried since the reason last changed


@dataclass(frozen=True)
class SampleFacts:
    support: int
    rows: int  # the sample's feasible ones
    coherent: bool
    grid: int
    hunt: Hunt | None
    precision: Later[Precision | None]


@dataclass(frozen=True, eq=False, repr=False)
class Reason(RowResult):
    """Conditions that the row meets, and that are proved to force its class over `space`.

    Attributes:
        prediction: The class.
        features: The names of the features, in column order.
        kind: The kind of reason that was asked for.
        claims: What was proved, and what was left open.
        unread: The features that the model never reads, and that count only through the constraints.
        model_reason: Beside a preferred reason with `unread` features, a minimal reason without any.
        cost: With `smallest` or `costs`, the number of features or their total cost.
    """

    kind: str
    _rule: Later[Wording]
    _prover: Prover
    unread: tuple[str, ...] = ()
    model_reason: "Reason | None" = None
    cost: float | None = None
    sample: SampleFacts | None = None
    _reach: Later[Reach | None] = _NONE
    _score: Later[Score | None] = _NONE
    _general: bool = False  # whether it speaks of a class, so that its row is only an example

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """One condition a feature."""
        return self._rule().conditions

    @property
    def bounds(self) -> tuple[Condition, ...]:
        """For a linear model or a network, the limits from the data on which the proof rests. They are in `rule`."""
        return self._rule().bounds

    @property
    def row(self) -> Mapping[str, Any]:
        """The values of the row that was explained."""
        return self._rule().row

    @property
    def rule(self) -> str:
        """The reason on one line. What stands before the arrow is in the constraint language, dates aside."""
        return f"{' and '.join(map(str, self._parts)) or 'true'} -> {self.prediction}"

    @property
    def minimal(self) -> bool:
        """Whether it is proved that no condition can be dropped."""
        return self._holds("minimal") is True

    @property
    def smallest(self) -> bool:
        """Whether it is proved that no reason of this kind has fewer features, or costs less."""
        return bool(self._holds("smallest") or self._holds("cheapest"))

    @property
    def lower_bound(self) -> float | None:
        """With `smallest` or `costs`: no reason of this kind has fewer features than this, or costs less."""
        return self._bound("cheapest" if self._claim("cheapest") else "smallest")

    @property
    def largest(self) -> bool:
        """For a sample, whether it is proved that no reason on the grid has more support."""
        return self._holds("largest") is True

    @property
    def support_bound(self) -> float | None:
        """For a sample, with `largest=True`: no reason on the grid has more support than this."""
        return self._bound("largest")

    @property
    def support(self) -> int | None:
        """How many rows of the data or the sample meet the rule. None without data."""
        facts = self.sample or self._reach()
        return None if facts is None else facts.support

    @property
    def coverage(self) -> float | None:
        """Their share of all its rows."""
        facts = self.sample or self._reach()
        return None if facts is None else facts.support / facts.rows

    @property
    def broadest(self) -> bool:
        """Whether it is proved that no sufficient box round the row covers more rows of the data."""
        return self._holds("broadest") is True

    @property
    def main(self) -> tuple[Condition, ...]:
        """The conditions, four at most, that best tell this class from the others in the data. Without data, all."""
        reach, by_name = self._reach(), {own.feature: own for own in self.conditions}
        return self.conditions if reach is None else tuple(by_name[name] for name in reach.main)

    @property
    def provisos(self) -> tuple[Condition, ...]:
        """The other conditions. The proof needs them too."""
        main = self.main
        return tuple(own for own in self.conditions if own not in main)

    @property
    def score(self) -> Score | None:
        """The model's own figure for the row, and its cut. None if the model gives none."""
        return None if self._general else self._score()

    @property
    def few_rows(self) -> bool:
        """Whether so few rows of the sample support the reason that it may be a coincidence."""
        return self.sample is not None and self.sample.support < sentences.FEW_ROWS

    @property
    def precision(self) -> Precision | None:
        """How often a sample's reason is right on the held-out rows, if the explainer has some."""
        return None if self.sample is None else self.sample.precision()

    @property
    def hunt(self) -> Hunt | None:
        """With `hunt`, how many new rows were tried."""
        return None if self.sample is None else self.sample.hunt

    @property
    def witnesses(self) -> dict[str, dict[str, Any]]:
        """For each feature of a minimal reason, a row that meets the other conditions and gets another class.

        They are built on first use, with the time limit of the call. There are none unless `minimal`.
        """
        return {name: dict(example.values) for name, example in self._witnesses.items()}

    def covers(self, frame: Any) -> NDArray[np.bool_]:
        """For each row of a table, whether it meets the conditions and, for a model, lies in `space`."""
        return self._prover.covers(frame)

    def plot(self, data: Any = None) -> Any:
        """A matplotlib figure of a model's conditions as ranges, over the distribution of `data` if given."""
        return plots.plot_reason(self._display or self._plain, self._prover.space, data)

    def to_dict(self, witnesses: bool = False) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        fields = super().to_dict() | self._fields("kind minimal rule") | {"proved": " ".join(self._sentences())}
        fields["conditions"], fields["rule_bounds"] = ([own.to_dict() for own in part] for part in self._rule()[:2])
        if (shown := self._display) is not None and (reach := self._reach()) is not None:
            fields |= self._fields("support coverage") | {"headline": shown.headline, "aside": reach.aside}
            fields |= {"score": self.score and self.score.to_dict(), "provisos_met": reach.provisos_met}
            for name, part in self._fields("main provisos").items():
                fields[name] = [{"feature": own.feature, "text": reach.words[own.feature]} for own in part]
        if self.model_reason is not None:
            fields |= {"unread": list(self.unread), "model_reason": self.model_reason.to_dict()}
        if self.lower_bound is not None:
            fields |= self._fields("smallest cost lower_bound")
        if self.sample is not None:
            fields |= self._fields("support coverage few_rows") | {"coherent": self.sample.coherent}
            if self.support_bound is not None:
                fields |= self._fields("largest support_bound") | {"grid": self.sample.grid}
        if self.precision is not None:
            fields["precision"] = self.precision.to_dict()
        if self.hunt is not None:
            fields["hunt"] = asdict(self.hunt)
        if witnesses:
            fields["witnesses"] = {name: json_row(row) for name, row in self.witnesses.items()}
        return fields

    def text(self, witnesses: bool = False) -> str:
        """The rule, what was proved and over which space, and if asked what each witness changes."""
        return f"{self._display or self.layout()}\n{self._notes(witnesses)}"

    def _notes(self, witnesses: bool = False) -> str:
        lines = self._sentences()
        if self.hunt is not None:
            lines.append(
                f"Hunt: {counted(self.hunt.tried, 'new row')} tried, and {self.hunt.found:,} of another class added "
                f"to the sample. This reason has held on {self.hunt.survived:,} since."
            )
        lines += [f"Held out: {self.precision}."] * (self.precision is not None) + [f"Space: {self.space}."]
        if self.unread:
            lines.append(
                f"The model never reads {listing(self.unread)}, which the constraints tie to what it does read."
            )
        if self.model_reason is not None:
            unproved = "" if self.model_reason.minimal else ", not proved minimal"
            lines.append(f"The model's own reason{unproved}:\n{self.model_reason.layout()}")
        if witnesses and (examples := self._witnesses):
            outcome = "" if self.sample else " and get another class"
            lines.append(f"Each condition is needed. Without it, this row would match{outcome}:")
            lines += [f"  {quote_name(name)}: {own if self.sample else own.changes}" for name, own in examples.items()]
        return "\n".join(lines)

    def layout(self) -> str:
        """`rule`, with one condition a line if it is long."""
        if len(self.rule) <= _LINE:
            return self.rule
        return "    " + "\nand ".join(map(str, self._parts)) + f"\n -> {self.prediction}"

    def __str__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return html.reason_html(self._display or self._plain, self._notes())

    @property
    def _plain(self) -> Display:
        return Display(f"Why {self.prediction}", [Section("Conditions", self._lines(self._parts, {}))], "")

    @property
    def _display(self) -> Display | None:
        """How a broad reason is read. The other kinds are shown as their rule."""
        if self.kind != "broad" or (reach := self._reach()) is None:
            return None
        score = ""
        if (figure := self.score) is not None:
            score = f", as {figure.words(f'its {figure.unit}') if figure.label == self.prediction else figure}"
        headline = f"Decision: {named(self.prediction)}{score}. The rule covers {reach}."
        if reach.special and self.complete and not self._general:
            headline += " No broad reason was found: the model treats this row as a special case."
        formal = [own.feature for own in self.provisos if reach.words[own.feature].endswith((KNOWN, PRESENT))]
        provisos = [own for own in self.provisos if own.feature not in formal]
        sections = [
            Section("Main conditions" if self.provisos else "Conditions", self._lines(self.main, reach.words)),
            Section(reach.provisos_title(), self._lines(provisos, reach.words)),
            Section("Within the data's range", self._lines(self.bounds, {b.feature: b.words for b in self.bounds})),
        ]
        also = f"It also needs a known value for {', '.join(formal)}." * bool(formal)
        return Display(headline, sections, reach.aside, also)

    def _lines(self, conditions: Sequence[Condition], words: Mapping[str, str]) -> list[Shown]:
        own = {} if self._general else self.row
        return [Shown(c, words.get(c.feature, c.text), own.get(c.feature), bool(own)) for c in conditions]

    @property
    def _parts(self) -> tuple[Condition, ...]:
        return *self.conditions, *self.bounds

    @property
    def _witnesses(self) -> dict[str, Example]:
        return self._prover.witnesses() if self.minimal else {}

    def _sentences(self) -> list[str]:
        if self.sample is not None:
            facts = self.sample
            return sentences.of_sample(
                self.claims, self.prediction, self.kind, facts.support, facts.rows, facts.coherent
            )
        bounded = [bound.feature for bound in self.bounds]
        return sentences.of_model(self.claims, self.prediction, self.kind, bool(self.features), bounded, self.cost)
