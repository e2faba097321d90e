"""How a reason stands among the rows of the data, and the model's own figure for its row."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from suffice.errors import counted
from suffice.results.precision import tenths
from suffice.tables.values import to_json

KNOWN, PRESENT = "is a known category", "is not missing"
ASIDE = "A missing value or an unknown category meets a condition only where it is named."


def named(label: Hashable) -> str:
    """A class in a sentence that holds other numbers."""
    return label if isinstance(label, str) else f"class {label}"


@dataclass(frozen=True)
class Score:
    """The model's own figure for a row.

    Attributes:
        value: As the model's library gives it.
        cut: What it is held against: the threshold or, with several classes, the next best class's figure.
            With bands, the nearer cut of the row's own.
        label: The class that the figure speaks for. With bands that is the model's own, and None for a regressor.
        unit: "probability", "score", or a regressor's "output".
    """

    value: float
    cut: float
    label: Hashable
    unit: str
    contest: bool = False  # whether the cut is another class's figure
    far: float | None = None  # the other cut of a band that has two

    def to_dict(self) -> dict[str, Any]:
        """As values that JSON can hold."""
        return {"value": to_json(self.value), "cut": to_json(self.cut), "label": to_json(self.label), "unit": self.unit}

    def __str__(self) -> str:
        if self.unit == "output":
            return self.words("the model's output")
        return self.words(f"the {self.unit} {'of' if self.unit == 'probability' else 'for'} {named(self.label)}")

    def words(self, subject: str) -> str:
        def shown(digits: int) -> tuple[str, str]:
            value = f"{self.value:.{max(digits, 6) if self.unit == 'output' else digits}g}"
            return value, f"{self.cut:.{digits if self.contest else max(6, digits)}g}"

        # Rounding may neither hide the side of the cut, nor make a probability look certain.
        fair = (
            (value, cut)
            for value, cut in map(shown, range(3, 18))
            if (float(value) > float(cut), float(value) < float(cut)) == (self.value > self.cut, self.value < self.cut)
            and (value != "1" or self.value == 1)
        )
        value, cut = next(fair, shown(17))
        if self.unit == "probability" and not self.contest and 0 < self.value < 1e-4 <= self.cut:
            value = "under 0.0001"
        side = "above" if self.value > self.cut else "below" if self.value < self.cut else "at"
        against = f"against {cut} for the next class" if self.contest else f"{side} the cut of {cut}"
        if self.far is not None and self.value != self.cut:
            low, high = sorted((self.cut, self.far))
            against = f"between the cuts of {low:.15g} and {high:.15g}"
        return f"{subject} is {value}, {against}"


@dataclass(frozen=True)
class Reach:
    support: int
    rows: int  # of the whole data
    main: tuple[str, ...]  # the features whose conditions say most, in that order
    similar: int  # the rows that meet those
    words: Mapping[str, str]  # each condition as it is read, with `aside` understood
    aside: str

    @property
    def special(self) -> bool:
        return self.support < min(10, self.rows / 100)

    @property
    def provisos_met(self) -> float | None:
        return self.support / self.similar if self.similar else None

    def __str__(self) -> str:
        return f"{self.support:,} of the data's {counted(self.rows, 'row')} ({tenths(self.support / self.rows)})"

    def provisos_title(self) -> str:
        if self.provisos_met is None:
            return "Provisos"
        return f"Provisos, met by {tenths(self.provisos_met)} of the {counted(self.similar, 'row')} with those"
