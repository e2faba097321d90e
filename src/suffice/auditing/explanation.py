"""What an explanation says about a row, whichever tool it came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from suffice.constraints.formula import Formula, Within
from suffice.constraints.vectors import scope
from suffice.space import Point, Space


@dataclass(frozen=True)
class Explanation:
    """Conditions that the row meets, the most important first."""

    conditions: Sequence[Formula]
    source: str  # "features", "rule", "attributions", "SHAP", "LIME" or "Anchor"
    text: str | None = None  # the conditions in words, when they are not just the row's values
    precision: float | None = None  # what its tool claims

    @property
    def features(self) -> list[int]:
        return list(dict.fromkeys(position for formula in self.conditions for position in scope(formula)))


@dataclass(frozen=True)
class Ranking:
    """Features by the size of their attribution, the greatest first."""

    features: Sequence[int]
    source: str


def holding(space: Space, point: Point, features: Iterable[int], source: str) -> Explanation:
    """The claim that the row's values of some features decide its class."""
    return Explanation([Within(f, space.features[f].keep(point[f])) for f in features], source)
