"""What `check` returns."""

from dataclasses import dataclass
from typing import Any

from suffice.errors import counted
from suffice.results.claims import Claim, Later, RowResult, Scope, claim
from suffice.results.examples import Example, braced, json_row, provided, values_of
from suffice.results.reason import Reason
from suffice.results.sentences import PHRASES
from suffice.space.conditions import Condition

_FLAWS = {"sufficient": "insufficient", "minimal": "redundant", "preferred": "subsumed"}


def judged(minimal: bool, preferred: bool, flaw: str | None, stopped: str | None, scope: Scope) -> tuple[Claim, ...]:
    """The claims that a kind makes, which are tested in turn up to the first flaw."""
    claims = []
    for what in ["sufficient", *["minimal"] * minimal, *["preferred"] * preferred]:
        claims.append(claim(what, None if stopped else _FLAWS[what] != flaw, scope, stopped))
        if _FLAWS[what] == flaw:
            break
    return tuple(claims)


@dataclass(frozen=True, eq=False, repr=False)
class Check(RowResult):
    """Whether some features are a reason of some kind, and if they are not, what shows it.

    Attributes:
        better: When the features suffice but the check fails, a reason with fewer of them, or that covers more.
        bounds: For a linear model or a network, the limits from the data within which the features were judged.
        reason: For a sample, when the check holds, the conditions that pass it.
        support: For a sample, how many rows meet the conditions that were judged, and get the row's class.
    """

    kind: str
    better: Reason | None
    _example: Later[Example | None]
    bounds: tuple[Condition, ...] = ()
    reason: Reason | None = None
    support: int | None = None

    @property
    def holds(self) -> bool | None:
        """None when the search stopped before it could tell."""
        return self.flaw is None if self.complete else None

    @property
    def flaw(self) -> str | None:
        """'insufficient', 'redundant' or 'subsumed', when the check fails."""
        return next((_FLAWS[own.what] for own in self.claims if own.status == "refuted"), None)

    @property
    def counterexample(self) -> dict[str, Any] | None:
        """When the features do not suffice: a row that shares their values and gets another class."""
        return values_of(self._example())

    @property
    def counterexample_row(self) -> int | None:
        """Its number in a sample, counted from 0."""
        return None if (example := self._example()) is None else example.number

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        fields = super().to_dict() | self._fields("kind holds flaw support counterexample_row")
        fields |= {name: own and own.to_dict() for name, own in self._fields("reason better").items()}
        return fields | {
            "counterexample": json_row(self.counterexample),
            "rule_bounds": [b.to_dict() for b in self.bounds],
        }

    def __bool__(self) -> bool:
        return self.holds is True

    def __str__(self) -> str:
        subject, sampled, example = braced(self.features), self.scope.rows == "sample", self._example()
        values, outcome = f"the row's values of {subject}", f"{self.prediction}{provided(self.bounds)}"
        if self.kind == "broad":
            values = f"the conditions on {subject}"
        if self.reason is not None:
            return f"Holds ({self.kind}): {subject} is a reason in the sample.\n{self.reason}"
        if self.better is not None:
            flaw = "not all are needed" if self.flaw == "redundant" else "another reason is more general"
            verdict = f"Fails ({self.kind}): {'in the sample, ' * sampled}{values} force {outcome}, but {flaw}."
            if sampled:
                return f"{verdict}\nA better reason:\n{self.better}"
            verdict += f"\nA better reason:\n{self.better.layout()}"
        elif example is not None:
            fault = "do not force" if example.decided else "are not a coherent reason for"
            shown = f"They hold for {counted(self.support or 0, 'row')} of that class, but {example}"
            shown = shown if sampled else f"It gets {example.outcome} with {example.changes}"
            verdict = f"Fails ({self.kind}): {values} {fault} {self.prediction}.\n{shown}."
        elif self.complete:
            phrases = PHRASES | {"sufficient": f"{values} force {outcome}", "minimal": "none can be dropped"}
            verdict = f"Holds ({self.kind}): {'; '.join(phrases[own.what] for own in self.claims)}."
        else:
            verdict = f"Undecided ({self.kind}): nothing is established about {subject}, because {self.stopped}."
        return f"{verdict}\nSpace: {self.space}."
