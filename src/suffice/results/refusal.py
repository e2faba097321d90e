"""What stands in a run's results for a bad row."""

from dataclasses import dataclass
from typing import Any

from suffice.errors import Infeasible, RowError


@dataclass(frozen=True)
class Refusal:
    """Stands in a run's results for a bad row, such as one that breaks a constraint. It is false."""

    row: int
    error: str
    cause: str = "value"  # or "constraint", or "line" for one that does not fit its file's header
    constraint: str | None = None  # the one that it breaks

    @staticmethod
    def of(row: int, error: RowError) -> "Refusal":
        if isinstance(error, Infeasible):
            return Refusal(row, str(error), "constraint", error.constraint)
        return Refusal(row, str(error))

    prediction = features = conditions = None
    complete = False

    def to_dict(self, witnesses: bool = False) -> dict[str, Any]:
        """The refusal as values that JSON can hold."""
        fields = {"prediction": None, "features": None, "complete": False, "error": self.error}
        return fields | {"cause": self.cause, "constraint": self.constraint}

    def __bool__(self) -> bool:
        return False

    def __str__(self) -> str:
        return f"Row {self.row}: {self.error}"
