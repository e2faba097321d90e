"""`why(smallest=True)`: the costs that a user gives, and the reason with its bound."""

import numbers
from collections.abc import Sequence
from typing import Any

from suffice.api.answers import finish
from suffice.api.results import Decision, Reason
from suffice.errors import SufficeError
from suffice.reasoning.kinds import Kind
from suffice.reasoning.minimal import everything
from suffice.reasoning.smallest import Outcome, smallest
from suffice.space import Space


class SmallestReason(Reason):
    """A reason that was searched for as the smallest of its kind. `smallest` says whether that is proved."""

    def __init__(self, reason: Reason, outcome: Outcome, weighted: bool) -> None:
        vars(self).update(vars(reason))
        self._outcome, self._weighted = outcome, weighted

    @property
    def smallest(self) -> bool:
        return self._outcome.stopped is None

    @property
    def cost(self) -> float:
        """The number of features, or their total cost."""
        return self._outcome.cost

    @property
    def lower_bound(self) -> float:
        """No reason of this kind costs less."""
        return self._outcome.lower_bound

    def to_dict(self, witnesses: bool = False) -> dict[str, Any]:
        extra = {"smallest": self.smallest, "cost": self.cost, "lower_bound": self.lower_bound}
        return super().to_dict(witnesses) | extra

    def _claims(self) -> list[str]:
        claims = super()._claims()
        if not self._progress.features:
            return claims
        less = f"costs less than {self.cost:.12g}" if self._weighted else "has fewer features"
        claim = f"no reason of kind {self.kind} {less}"
        if self.smallest:
            return [f"{claims[0][:-1]}; {claim}.", *claims[1:]]
        bound = f"costs at least {self.lower_bound:.12g}" if self._weighted else f"has at least {self.lower_bound}"
        return [
            claims[0],
            f"Not established, because {self._stopped}: that {claim}. Each {bound}.",
            *claims[len(claims) - bool(self.bounds) :],
        ]


def read_weights(space: Space, weights: Any, name: str) -> dict[int, float]:
    """A user's number for each of some features, by position."""
    if not hasattr(weights, "items"):
        raise SufficeError(f"{name} maps feature names to numbers, such as {{{space.names[0]!r}: 2}}.")
    found = {}
    for feature, weight in weights.items():
        [position] = space.positions([feature])
        if not isinstance(weight, numbers.Real) or weight < 0 or not weight <= 1e300:
            raise SufficeError(f"In {name}, {str(feature)!r} needs a finite number of 0 or more, not {weight!r}.")
        found[position] = float(weight)
    return found


def read_costs(space: Space, costs: Any) -> list[float] | None:
    """One cost a feature. Those that the user leaves out cost 1."""
    if costs is None:
        return None
    given = read_weights(space, costs, "costs")
    return [given.get(position, 1.0) for position in range(len(space))]


def smallest_answer(
    decision: Decision, kind: Kind, order: Sequence[int], costs: list[float] | None, *, reword: bool, wide: bool
) -> SmallestReason:
    question = decision.question()
    progress = everything(question)
    outcome = smallest(question, kind, progress, order, costs, reword=reword)
    reason = finish(decision, question, kind, progress, outcome.stopped, wide=wide)
    return SmallestReason(reason, outcome, costs is not None)
