"""What `precision` and `notice` return."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from suffice.api import display
from suffice.api.results import Reason, provided
from suffice.errors import counted
from suffice.space.conditions import Condition, quote_name, quote_value
from suffice.tables.values import is_missing, to_json

_HASHED = " (exact up to Ganak's hashing)"


def percent(share: float, rounding: Any = round) -> str:
    """A share to four digits, or to as many as keep it from passing for none or all."""
    places = 2
    while 0 < share < 1 and places < 10 and not 10 < share * 10 ** (places + 2) < 10 ** (places + 2) - 10:
        places += 1
    digits = rounding(Fraction(share) * 10 ** (places + 2))
    if 0 < share < 1 and digits in (0, 10 ** (places + 2)) and rounding is round:
        return "almost 100%" if digits else "almost 0%"
    return f"{digits / 10**places:.{places}f}".rstrip("0").removesuffix(".") + "%"


@dataclass(frozen=True, repr=False, kw_only=True)
class Precision:
    """Of the rows of a space that meet some conditions, the share that gets the row's class."""

    prediction: Hashable
    features: tuple[str, ...]
    over: str
    value: float | None  # None when time ran out first, or when no row of the data meets the conditions
    low: float
    high: float
    #: "proof", "enumeration", "exact counting", "approximate counting", "sampling" or "data"
    method: str | None
    fraction: Fraction | None  # the value, when it is exact
    confidence: float  # the least chance that the bounds hold
    epsilon: float | None  # of an approximate count
    rows: int | None  # how many were drawn, or found in the data
    #: Whether the conditions force the class over the whole of the explainer's space. None if undecided.
    sufficient: bool | None
    space: str
    measure: str
    stopped: str | None
    hashed: bool = False  # whether Ganak made the count, which trusts hashes and so can very rarely be wrong

    @property
    def exact(self) -> bool:
        return self.fraction is not None

    @property
    def complete(self) -> bool:
        return self.stopped is None

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        names = "over value low high method exact hashed confidence epsilon rows sufficient space measure"
        head = {"prediction": to_json(self.prediction), "features": list(self.features), "complete": self.complete}
        return head | {name: getattr(self, name) for name in names.split()}

    @property
    def summary(self) -> str:
        """The figure, its bounds and its method, on one line."""
        if self.value is None:
            return f"unknown, because {self.stopped or 'no row of the data meets the conditions'}"
        cut = "" if self.stopped is None else f"; incomplete, because {self.stopped}"
        if self.method == "data":
            return f"{percent(self.value)} of the {counted(self.rows or 0, 'matching row')} of the data{cut}"
        if self.exact:
            return f"{percent(self.value)}, by {self.method}{_HASHED * self.hashed}{cut}"
        how = f"sampling {counted(self.rows, 'row')}" if self.rows else f"{self.method} (epsilon {self.epsilon:g})"
        bounds = f"{percent(self.low, math.floor)} to {percent(self.high, math.ceil)}"
        return f"about {percent(self.value)} ({bounds} with {percent(self.confidence)} confidence), by {how}{cut}"

    def __str__(self) -> str:
        names = ", ".join(map(quote_name, self.features))
        lines = [f"Precision for {self.prediction}: {self.summary}.", *[f"Features: {names}."] * bool(names)]
        if self.value == 1 and not self.sufficient:
            lines.append(
                "That is no proof of sufficiency."
                if self.sufficient is None
                else "Not sufficient all the same: some row that was not counted matches and gets another class."
            )
        return "\n".join([*lines, f"Space: {self.space}.", *[f"Measure: {self.measure}."] * bool(self.measure)])

    __repr__ = __str__
    _repr_html_ = display.text_html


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
    _repr_html_ = display.text_html


def _ranked(pairs: Sequence[tuple[str, Any]]) -> list[str]:
    return [
        f"  {rank}. {quote_name(name)} {'is missing' if is_missing(value) else f'= {quote_value(value)}'}"
        for rank, (name, value) in enumerate(pairs, 1)
    ]
