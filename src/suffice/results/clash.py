"""What `breaks` returns."""

from dataclasses import dataclass
from typing import Any

from suffice.results.claims import Result
from suffice.results.examples import json_row, spelt


@dataclass(frozen=True, eq=False, repr=False)
class Clash(Result):
    """Whether two sets of conditions break each other, which is to say that no feasible row meets both.

    Attributes:
        example: If they do not, a row that meets both.
    """

    example: dict[str, Any] | None = None

    @property
    def holds(self) -> bool | None:
        """None when time ran out."""
        return self._holds("disjoint")

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return {"holds": self.holds, "example": json_row(self.example)} | super().to_dict()

    def __bool__(self) -> bool:
        return self.holds is True

    def __str__(self) -> str:
        if self.example is None:
            verdict = "They break each other: no row meets both." if self else "Undecided, because time ran out."
        else:
            verdict = f"They do not break each other. This row meets both: {spelt(self.example)}."
        return f"{verdict}\nSpace: {self.space}."
