"""What `protected` returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from suffice.errors import listing
from suffice.results.claims import RowResult
from suffice.results.examples import Example, json_row, values_of
from suffice.results.reason import Reason
from suffice.space.conditions import quote_name


@dataclass(frozen=True, eq=False, repr=False)
class Protection(RowResult):
    """What a decision owes to the protected `features`. An answer is None if time ran out before it.

    Attributes:
        reason: A reason that avoids them, and gives away as little of them as `verdict` allows.
        proxies: Sets of features, each with the protected ones that it implies or, for a partial proxy, narrows.
            Every reason that avoids the protected features holds one of these sets.
    """

    reason: Reason | None
    proxies: dict[tuple[str, ...], tuple[str, ...]]
    _example: Example | None = None
    _inside: bool = True  # whether the example is within the bounds that the data gives

    @property
    def avoidable(self) -> bool | None:
        """Whether some reason names none of them. That is so exactly when they cannot flip the decision."""
        return self._holds("avoidable")

    @property
    def flips(self) -> bool | None:
        """Whether changing them alone, to a feasible row, can change the class."""
        return None if self.avoidable is None else not self.avoidable

    @property
    def implied(self) -> bool | None:
        """Whether every reason names one of them or implies its value."""
        return self._holds("implied")

    @property
    def independent(self) -> bool | None:
        """Whether some reason neither names them nor narrows the range of one."""
        return self._holds("independent")

    @property
    def example(self) -> dict[str, Any] | None:
        """If `flips`: a feasible row that differs only in protected features, and gets another class."""
        return values_of(self._example)

    @property
    def complete(self) -> bool:
        """False when the search stopped early, for the verdict or for `reason`."""
        return self.stopped is None and (self.reason is None or self.reason.complete)

    @property
    def verdict(self) -> str:
        """'flips', 'proxy', 'partial' (no reason leaves all their values open), 'independent' or 'undecided'."""
        if self.flips or self.implied:
            return "flips" if self.flips else "proxy"
        return {None: "undecided", False: "partial", True: "independent"}[self.independent]

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return super().to_dict() | {
            **self._fields("verdict flips avoidable implied independent"),
            "example": json_row(self.example),
            "reason": None if self.reason is None else self.reason.to_dict(),
            "proxies": [{"features": list(own), "betray": list(betrayed)} for own, betrayed in self.proxies.items()],
            "proved": " ".join(self._sentences("Independent, in this sense only")),
        }

    def __str__(self) -> str:
        reason = [] if self.reason is None else [f"A reason without {_names(self.features)}:", self.reason.layout()]
        return "\n".join([*self._sentences(), *reason, f"Space: {self.space}."])

    def _sentences(self, independent: str = "Proved") -> list[str]:
        names = _names(self.features)
        if self.flips is None:
            return [f"Undecided, because {self.stopped}: nothing is established about {names}."]
        if (example := self._example) is not None:
            return [
                f"Flips: changing only {names} can change the decision, so no reason avoids it.",
                f"The row gets {example.outcome}, not {self.prediction}, with {example.changes}.",
                *["That is outside the data's range. Constraints can bound what is possible."] * (not self._inside),
            ]
        steady = f"changing only {names} cannot change the decision ({self.prediction})"
        if self.independent is None:
            return [f"Undecided: {steady}. As {self.stopped}, it is not known whether every reason betrays it."]
        if self.independent:
            return [
                f"{independent}: {steady}, and here is a reason without {'them' if len(self.features) > 1 else 'it'}.",
                f"Other reasons may still name {names}. This is about one decision, and is no finding of fairness.",
            ]
        title, flaw, verb = (
            ("Proxy", "implies it", "gives away")
            if self.implied
            else ("Partial proxy", "rules out some of its values", "narrows")
        )
        links = [f"{_names(own)} {verb} {_names(betrayed)}" for own, betrayed in self.proxies.items()]
        return [f"{title}: {steady}, but every reason {flaw}.", f"By the constraints, {'; '.join(links)}."]


def _names(names: Iterable[str]) -> str:
    return listing(map(quote_name, names))
