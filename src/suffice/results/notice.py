"""What `notice` returns."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from suffice.errors import counted
from suffice.results.examples import provided
from suffice.results.html import text_html
from suffice.results.precision import Precision
from suffice.results.reason import Reason
from suffice.space.conditions import Condition, quote_name, quote_value
from suffice.tables.values import is_missing, to_json


@dataclass(frozen=True, repr=False)
class Notice:
    """The few features of a proved reason that keep the most precision, the most telling first."""

    values: dict[str, Any]  # the row's own
    precision: Precision
    reason: Reason  # the proved reason that they come from
    best: bool  # whether every choice from that reason was tried, and counted exactly
    stopped: str | None
    bounds: tuple[Condition, ...] = ()  # the limits from the data on which a proof for these values rests

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self.values)

    @property
    def prediction(self) -> Hashable:
        return self.precision.prediction

    @property
    def sufficient(self) -> bool:
        """True only when it is proved that these values force the class."""
        return self.precision.sufficient is True

    @property
    def complete(self) -> bool:
        return self.stopped is None

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return {
            "prediction": to_json(self.prediction),
            "features": list(self.features),
            "complete": self.complete,
            "values": {name: to_json(value) for name, value in self.values.items()},
            "sufficient": self.sufficient,
            "rule_bounds": [bound.to_dict() for bound in self.bounds],
            "best": self.best,
            "precision": self.precision.to_dict(),
            "reason": self.reason.to_dict(),
        }

    def __str__(self) -> str:
        lines = [f"Main reasons for {self.prediction}:", *_ranked(list(self.values.items()))]
        if not self.values:
            lines = [f"No reason is needed: every row of the space gets {self.prediction}{provided(self.bounds)}."]
        elif self.sufficient:
            lines.append(f"Proved: every row with these values gets {self.prediction}{provided(self.bounds)}.")
        else:
            status = "Not sufficient" if self.precision.sufficient is False else "Not proved sufficient"
            whole = counted(len(self.reason.features), "feature")
            lines.append(f"{status}: a proved reason has {whole}, and this gives {len(self.values)}.")
            lines.append(f"Precision: {self.precision.summary}.")
        if self.stopped is not None:
            lines.append(f"The search stopped early, because {self.stopped}.")
        lines.append(f"Space: {self.precision.space}.")
        return "\n".join(lines + [f"Measure: {self.precision.measure}."] * bool(self.precision.measure))

    __repr__ = __str__
    _repr_html_ = text_html


def _ranked(pairs: Sequence[tuple[str, Any]]) -> list[str]:
    return [
        f"  {rank}. {quote_name(name)} {'is missing' if is_missing(value) else f'= {quote_value(value)}'}"
        for rank, (name, value) in enumerate(pairs, 1)
    ]
