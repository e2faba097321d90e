"""What `audit` returns."""

from dataclasses import dataclass
from typing import Any

from suffice.errors import counted, listing
from suffice.results.claims import RowResult
from suffice.results.examples import Example, braced, json_row, provided
from suffice.results.precision import percent
from suffice.results.reason import Reason
from suffice.space.conditions import Condition, quote_name

_IN_SAMPLE = {
    "invalid": "Invalid: in the sample, {} does not force {}: {}.",
    "redundant": "Redundant: in the sample, {} forces {}, but not all of it is needed.",
    "minimal": "Minimal: in the sample, {} forces {}, and no condition can be dropped.",
    "undecided": "Undecided: nothing is established about {}, because time ran out.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Audit(RowResult):
    """Whether somebody else's explanation forces the row's class, and a proved reason that stays close to it.

    Attributes:
        features: The features that were audited, in the explanation's own order.
        repaired: A proved reason: the repair, the refinement, or the explanation itself if it is minimal.
        rule: The conditions that were audited, when they are not just the row's values.
        source: "features", "rule", "attributions", "SHAP", "LIME" or "Anchor".
        claimed_precision: What the tool claimed.
        bounds: For a linear model or a network, the limits from the data on which a proof of sufficiency rests.
        support: For a sample, how many rows meet the conditions that were judged, and get the row's class.
    """

    _examples: tuple[Example, ...]
    repaired: Reason | None
    rule: str | None = None
    source: str = "features"
    claimed_precision: float | None = None
    bounds: tuple[Condition, ...] = ()
    support: int | None = None
    _wanted: int | None = None  # how many attributions

    @property
    def verdict(self) -> str:
        """'invalid' (not sufficient), 'redundant', 'minimal', or 'undecided' when time ran out."""
        if self.sufficient is False:
            return "invalid"
        return {None: "undecided", False: "redundant", True: "minimal"}[self._holds("minimal")]

    @property
    def sufficient(self) -> bool | None:
        """It can be known even when the verdict is not."""
        return self._holds("sufficient")

    @property
    def optimal(self) -> bool:
        """Whether it is proved that no repair keeps more or, with `smallest`, that `repaired` is a smallest."""
        return bool(self._holds("closest") or self._holds("smallest"))

    @property
    def counterexamples(self) -> list[dict[str, Any]]:
        """Rows that meet the explanation and get another class."""
        return [dict(example.values) for example in self._examples]

    @property
    def counterexample(self) -> dict[str, Any] | None:
        """The first of them."""
        return next(iter(self.counterexamples), None)

    @property
    def data_rows(self) -> list[int | None]:
        """For each counterexample, its place in `data` counted from 0, or None if it was built."""
        return [example.number for example in self._examples]

    @property
    def counterexample_row(self) -> int | None:
        """The first of those."""
        return next(iter(self.data_rows), None)

    @property
    def added(self) -> tuple[str, ...]:
        """The features that `repaired` has, and the explanation lacks."""
        return () if self.repaired is None else tuple(n for n in self.repaired.features if n not in self.features)

    @property
    def dropped(self) -> tuple[str, ...]:
        """The features that the explanation has, and `repaired` lacks."""
        return () if self.repaired is None else tuple(n for n in self.features if n not in self.repaired.features)

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return super().to_dict() | {
            **self._fields(
                "verdict sufficient source rule claimed_precision data_rows optimal support counterexample_row"
            ),
            "counterexample": json_row(self.counterexample),
            "counterexamples": [json_row(row) for row in self.counterexamples],
            "repaired": None if self.repaired is None else self.repaired.to_dict(),
            "rule_bounds": [bound.to_dict() for bound in self.bounds],
            "added": list(self.added),
            "dropped": list(self.dropped),
        }

    def __str__(self) -> str:
        if self.scope.rows == "sample":
            verdict = _IN_SAMPLE[self.verdict].format(
                self.rule or braced(self.features), self.prediction, *self._examples
            )
            title = "Repaired" if self.verdict == "invalid" else "A minimal reason"
            return (
                f"{verdict}\nSpace: {self.space}." if self.repaired is None else f"{verdict}\n{title}:\n{self.repaired}"
            )
        lines = [self._subject(), self._finding()]
        for example in self._examples:
            who = "It would get" if example.number is None else f"Row {example.number} of the data matches, and gets"
            lines.append(f"  {who} {example.outcome} with {example.changes}.")
        return "\n".join([*lines, *self._remedy(), f"Space: {self.space}."])

    def _subject(self) -> str:
        names = braced(self.features)
        if self.rule is not None:
            claimed = (
                "" if self.claimed_precision is None else f" (claimed precision {percent(self.claimed_precision)})"
            )
            return f"{'Rule' if self.source == 'rule' else self.source}: {self.rule}{claimed}"
        if self._wanted is None:
            return f"The row's values of {names}"
        short = f" (it ranks no more, though {self._wanted} were wanted)" if len(self.features) < self._wanted else ""
        return f"The top {len(self.features)} by {self.source}{short}: the row's values of {names}"

    def _finding(self) -> str:
        if self.verdict == "invalid":
            fair = " Attributions do not claim to be." * (self._wanted is not None)
            return f"Not sufficient for {self.prediction}.{fair}"
        if self.sufficient is None:
            return f"Undecided: nothing is established, because {self.stopped}."
        rest = {True: "and minimal: no condition can be dropped", False: "but redundant: not every condition is needed"}
        undecided = f"but whether it is minimal is undecided, because {self.stopped}"
        minimal = self._holds("minimal")
        proved = f"Proved sufficient for {self.prediction}{provided(self.bounds)}"
        return f"{proved}, {undecided if minimal is None else rest[minimal]}."

    def _remedy(self) -> list[str]:
        if self.repaired is None or self.verdict not in ("invalid", "redundant"):
            return []
        changes = [
            f"{verb} {listing(map(quote_name, names))}"
            for verb, names in (("adds", self.added), ("drops", self.dropped))
            if names
        ]
        title = "Repaired" if self.verdict == "invalid" else "Refined"
        quality = "a minimal reason" if self.repaired.minimal else "a sufficient reason"
        if self._holds("smallest"):
            quality += " with the fewest additions" if self.verdict == "invalid" else " with the fewest conditions"
        size = counted(len(self.repaired.features), "feature")
        lines = [f"{title} to {quality} ({'; '.join([size, *changes])}):", self.repaired.layout()]
        return lines + [f"The search stopped early, because {self.stopped}."] * (not self.complete)
