"""What `precision` returns."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from suffice.errors import counted
from suffice.results.html import text_html
from suffice.space.conditions import quote_name
from suffice.tables.values import to_json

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


def tenths(share: float, up: bool = False) -> str:
    """Rounded one way, so that nearly all never reads as all."""
    tenths = (math.ceil if up else math.floor)(round(share * 1000, 6))
    return "under 0.1%" if share and not tenths else f"{tenths / 10:g}%"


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
    confidence: float | None  # the least chance that the bounds hold
    epsilon: float | None  # of an approximate count
    rows: int | None  # how many were drawn, or found in the data
    #: Whether the conditions force the class over the whole of the explainer's space. None if undecided.
    sufficient: bool | None
    space: str
    measure: str
    stopped: str | None
    hashed: bool = False  # whether Ganak made the count, which trusts hashes and so can very rarely be wrong
    agreeing: int | None = None  # for a sample, how many of `rows` get the class

    @property
    def held_out(self) -> bool:
        """Whether it was measured on rows that a sample's reason was not built from."""
        return self.over == "held_out"

    @property
    def exact(self) -> bool:
        return self.fraction is not None

    @property
    def complete(self) -> bool:
        return self.stopped is None

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        names = (
            "over value low high method exact hashed confidence epsilon rows sufficient space measure agreeing held_out"
        )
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
        return f"about {percent(self.value)} ({bounds} with {percent(self.confidence or 1)} confidence), by {how}{cut}"

    def __str__(self) -> str:
        if self.agreeing is not None:
            if self.value is None:
                return "no row meets these conditions, so their precision is unknown"
            interval = f"{self.confidence or 0:.0%} interval {tenths(self.low)} to {tenths(self.high, up=True)}"
            counts = f"right on {self.agreeing:,} of {counted(self.rows or 0, 'matching row')}"
            basis = interval if self.held_out else "for the sample only"
            return f"{counts}, a precision of {tenths(self.value)} ({basis})"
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
    _repr_html_ = text_html
