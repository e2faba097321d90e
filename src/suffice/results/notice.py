"""What `notice` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from suffice.errors import counted, listing
from suffice.results.examples import json_row, provided
from suffice.results.html import text_html
from suffice.results.precision import Precision
from suffice.results.reason import Reason
from suffice.space.conditions import Condition, quote_name
from suffice.tables.values import to_json


class Factor(NamedTuple):
    """One line of a letter."""

    feature: str  # the first of `features`
    text: str
    code: str | None
    features: tuple[str, ...]
    effect: float | None  # how far typical values in their place would lower the class's lead in the model's raw score


@dataclass(frozen=True, repr=False)
class Notice:
    """The few factors of a proved reason that fit a letter, the most telling first.

    Attributes:
        reasons: Each factor, with its `text`, `feature`, `features`, `code` and `effect`.
        conditions: Over the data, the bounds that the factors state. `precision` is that of these.
        withheld: The barred columns that would otherwise be among the factors to choose from.
        barred_needed: Whether changing the barred columns alone can change the class, so that every reason
            names one. None if none is barred, or if the search stopped early.
    """

    values: dict[str, Any]  # the row's own
    precision: Precision
    reason: Reason  # the proved reason that they come from
    best: bool  # whether it is known that no other choice from that reason has more precision
    stopped: str | None
    bounds: tuple[Condition, ...] = ()  # the limits from the data on which a proof for these values rests
    reasons: tuple[Factor, ...] = ()
    conditions: tuple[Condition, ...] = ()
    barred: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()
    barred_needed: bool | None = None

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self.values)

    @property
    def prediction(self) -> Hashable:
        return self.precision.prediction

    @property
    def sufficient(self) -> bool:
        """True only when it is proved that these values, or these `conditions`, force the class."""
        return self.precision.sufficient is True

    @property
    def complete(self) -> bool:
        return self.stopped is None

    @property
    def letter(self) -> str:
        """The factors alone, without what is meant for the validator."""
        lines = [f"  {rank}. {factor.text}" for rank, factor in enumerate(self.reasons, 1)]
        return "\n".join([f"Main reasons for {self.prediction}:", *(lines or ["  None can be listed."])])

    @property
    def warning(self) -> str | None:
        """What the validator must know of the barred columns, if anything."""
        barred, withheld = (listing(map(quote_name, names), 100) for names in (self.barred, self.withheld))
        said = [f"Barred, and so left out though the reason holds it: {withheld}."] * bool(withheld)
        if self.barred_needed:
            said.append(f"The decision needs a barred column: changing only {barred} can change it.")
        elif self.barred and self.barred_needed is None:
            said.append(f"It is not known whether the decision needs {barred}.")
        elif withheld:
            said.append(f"It is proved that changing only {barred} cannot change the decision.")
        return " ".join(["For the validator:", *said]) if said else None

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return {
            "prediction": to_json(self.prediction),
            "features": list(self.features),
            "complete": self.complete,
            "values": json_row(self.values),
            "reasons": [own._asdict() | {"features": list(own.features)} for own in self.reasons],
            "conditions": [condition.to_dict() for condition in self.conditions],
            "withheld": list(self.withheld),
            "barred_needed": self.barred_needed,
            "warning": self.warning,
            "sufficient": self.sufficient,
            "rule_bounds": [bound.to_dict() for bound in self.bounds],
            "best": self.best,
            "precision": self.precision.to_dict(),
            "reason": self.reason.to_dict(),
        }

    def __str__(self) -> str:
        lines = self.letter.splitlines()
        meet = "that meets these conditions" if self.conditions else "with these values"
        if self.sufficient and not self.values:
            lines = [f"No reason is needed: every row of the space gets {self.prediction}{provided(self.bounds)}."]
        elif self.sufficient:
            lines.append(f"Proved: every row {meet} gets {self.prediction}{provided(self.bounds)}.")
        else:
            status = "Not sufficient" if self.precision.sufficient is False else "Not proved sufficient"
            whole = counted(len(self.reason.features), "feature")
            lines.append(f"{status}: a proved reason has {whole}, and this gives {len(self.values)}.")
        if not self.sufficient or self.conditions:
            lines.append(f"Precision: {self.precision.summary}.")
        lines += [self.warning] if self.warning else []
        if self.stopped is not None:
            lines.append(f"The search stopped early, because {self.stopped}.")
        if self.sufficient and self.precision.over == "data":  # the proof is of more than the rows counted
            return "\n".join([*lines, f"Space: {self.reason.space}."])
        lines.append(f"Space: {self.precision.space}.")
        return "\n".join(lines + [f"Measure: {self.precision.measure}."] * bool(self.precision.measure))

    __repr__ = __str__
    _repr_html_ = text_html
