"""What `why_not` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from suffice.errors import counted
from suffice.results.claims import Later, RowResult
from suffice.results.examples import Example, json_row, values_of
from suffice.results.reach import Score
from suffice.space.conditions import quote_name, show_value
from suffice.tables.values import is_missing, to_json


class NewValues(NamedTuple):
    """The new values of one feature: the numbers from `low` to `high`, where None is open, or else `values`."""

    feature: str
    low: float | None = None
    high: float | None = None
    values: tuple[Any, ...] | None = None
    said: tuple[float | None, float | None] = (None, None)  # the ends in words, which start from the round value

    def __str__(self) -> str:
        name, (low, high) = quote_name(self.feature), (None if end is None else grouped(end) for end in self.said)
        if self.values is not None:
            return f"{name} {' or '.join(map(show_value, self.values))}"
        if low is None or high is None:
            return f"any {name}" + (f" from {low}" if low else f" up to {high}" if high else "")
        return f"{name} {low}" if low == high else f"any {name} from {low} to {high}"

    def to_json(self) -> Any:
        if self.values is None:
            return [self.low, self.high]
        return {"values": [None if is_missing(value) else to_json(value) for value in self.values]}


def grouped(number: float) -> str:
    """A number in a letter. A year has no comma."""
    return show_value(number) if abs(number) < 1000 or 1900 <= number <= 2100 else f"{number:,}".removesuffix(".0")


@dataclass(frozen=True)
class NewScore(Score):
    """The model's own figure for a changed row. With two classes, `before` is that of the row as it is."""

    before: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """As values that JSON can hold."""
        return super().to_dict() | {"before": to_json(self.before)}

    def __str__(self) -> str:
        return f"After the change, {super().__str__()}." + (
            "" if self.before is None else f" It was {self.before:.{6 if self.unit == 'output' else 3}g}."
        )


class Reached(NamedTuple):
    example: Example | None = None
    distance: float | None = None
    nearest: bool = False
    ranges: tuple[NewValues, ...] = ()
    score: Later[NewScore | None] | None = None
    stopped: str | None = None  # what kept the ranges from being widened in full
    derived: tuple[str, ...] = ()  # the columns of which a part is changed


@dataclass(frozen=True, eq=False, repr=False)
class Change(RowResult):
    """Features to change, and a feasible row that changes just those and gets another class.

    Attributes:
        prediction: The class of the row as it is.
        features: The features that `example` changes, in column order. Derived columns are not among them.
        to: The classes that it may reach.
        typical: False when only values unlike the data's would do.
        later: Whether it follows others in a list by distance, and is the least only of those unlike them.
    """

    to: tuple[Hashable, ...]
    _reached: Later[Reached]
    typical: bool = True
    later: bool = False

    @property
    def example(self) -> dict[str, Any] | None:
        """The changed row, with every other value as it was given. None if time ran out before one was found."""
        return values_of(self._reached().example)

    @property
    def example_row(self) -> int | None:
        """Its number in a sample, counted from 0."""
        return None if (example := self._reached().example) is None else example.number

    @property
    def outcome(self) -> Hashable | None:
        """The class of `example`."""
        return None if (example := self._reached().example) is None else example.outcome

    @property
    def changes(self) -> dict[str, Any]:
        """The new value of each changed feature."""
        return {name: value for name, value in (self.example or {}).items() if name in self.features}

    @property
    def derived(self) -> dict[str, Any]:
        """The recomputed value of each derived column of which a part is changed."""
        return {name: value for name, value in (self.example or {}).items() if name in self._reached().derived}

    @property
    def ranges(self) -> dict[str, Any]:
        """For each changed feature, `(low, high)` with None for an open end, or a list of categories.

        It is proved that any such values, with the rest of the row as it is, are feasible and give `outcome`.
        Derived columns are recomputed from them.
        """
        found = self._reached().ranges
        return {own.feature: (own.low, own.high) if own.values is None else list(own.values) for own in found}

    @property
    def advice(self) -> str | None:
        """The ranges in words, from the example's round values on."""
        said = list(map(str, self._reached().ranges))
        words = ", with ".join(filter(None, [*said[:1], " and ".join(said[1:])]))
        derived = " and ".join(map(quote_name, self._reached().derived))
        return f"{words}, and {derived} recomputed" if derived else words or None

    @property
    def score(self) -> NewScore | None:
        """The library's own figure for `example`: its `value`, `cut`, `label`, `unit`, and the value `before`."""
        return None if (score := self._reached().score) is None else score()

    @property
    def optimal(self) -> bool:
        """Whether it is proved that no change has fewer features or, with distance="scaled", is nearer."""
        return self.claims[0].what in ("fewest", "nearest") and self.claims[0].status == "proved"

    @property
    def lower_bound(self) -> float | None:
        """No change has fewer features than this or, with distance="scaled", less distance."""
        return self.claims[0].bound

    @property
    def nearest(self) -> bool:
        """Whether it is proved that no change of as few features is nearer (in a list, of the same features)."""
        return self._reached().nearest

    @property
    def scaled_distance(self) -> float | None:
        """The sum of each number's change over its scale, and of 1 for each change of category.

        It is measured to the near ends of `ranges`, which the round values of `example` may pass.
        """
        return self._reached().distance

    @property
    def rule(self) -> str:
        """The change on one line."""
        example = self._reached().example
        return "no change found" if example is None else f"{example.changes or 'no change'} -> {example.outcome}"

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold. `possible` is null when that is undecided."""
        found = self.example is not None
        return super().to_dict() | {
            "possible": found or (False if self._holds("impossible") else None),
            "to": list(map(to_json, self.to)),
            "outcome": to_json(self.outcome),
            "rule": self.rule if found else None,
            "changes": json_row(self.changes),
            **({"derived": json_row(self.derived)} if self.derived else {}),
            "example": json_row(self.example),
            "ranges": {own.feature: own.to_json() for own in self._reached().ranges},
            "advice": self.advice,
            "score": None if self.score is None else self.score.to_dict(),
            **self._fields("example_row optimal typical nearest scaled_distance lower_bound"),
            "proved": " ".join(self._sentences()),
        }

    def __str__(self) -> str:
        unlike = ["Only values unlike the data's would do."] * (not self.typical)
        ranges = [f"Proved: the row gets {self.outcome} with {self.advice}."] * (self.advice is not None)
        found = [self.rule, *ranges, *[str(self.score)] * (self.score is not None)] * (self.example is not None)
        return "\n".join([*found, *self._sentences(), *unlike, f"Space: {self.space}."])

    def _sentences(self) -> list[str]:
        first, goal = self.claims[0], " or ".join(map(str, self.to)) or "another class"
        if self.scope.rows == "sample":
            fewer = "fewer features" if self.optimal else "only some of these features"
            found = f"row {self.example_row} gets {self.outcome}; no such row differs in {fewer}"
            return [
                f"Proved for the sample only: {found}."
                if self.complete
                else f"Undecided: no row was found, because {self.stopped}."
            ]
        if self._holds("impossible"):
            return [f"Impossible: it is proved that no allowed change takes this row from {self.prediction} to {goal}."]
        if first.what == "impossible":
            return [f"Undecided, because {self.stopped}: no change to {goal} was found, and none was ruled out."]
        if not self.features:
            return [f"The row already gets {self.prediction}."]
        if first.what == "minimal":
            return [f"Proved: no part of these features can give {goal}."]
        if first.what == "nearest":
            least = f"no nearer row gets {goal} (scaled distance {self.scaled_distance:.4g})"
            bound = f"None is nearer than {first.bound:.4g}."
        else:
            least = f"no change of fewer features gives {goal}"
            bound = f"Each needs at least {counted(int(first.bound or 0), 'feature')}."
        least = f"apart from the options before it, {least}" if self.later else least
        if not self.optimal:
            return [f"Not established, because {self.stopped}: that {least}. {bound}"]
        if first.what == "nearest" or self.nearest:
            return [f"Proved: {least}{', and none of as few is nearer' * (first.what == 'fewest')}."]
        cause = self.stopped or "the search for it is limited"
        return [f"Proved: {least}.", f"Not established, because {cause}: that none of as few is nearer."]
