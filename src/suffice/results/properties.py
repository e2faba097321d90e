"""What `check_properties` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from suffice.errors import counted
from suffice.results.examples import json_row, spelt
from suffice.space.conditions import quote_name

PROPERTIES = (
    "success",
    "non-triviality",
    "irreducibility",
    "coherence",
    "consistency",
    "independence",
    "non-equivalence",
)

#: The properties that may be judged without the constraints between features.
EITHER_SPACE = ("irreducibility", "non-equivalence")


@dataclass(frozen=True)
class Violation:
    """A witness against one property."""

    property: str
    rows: tuple[int, ...]  # counted from 0
    reasons: tuple[dict[str, Any], ...]  # each as its features' values
    feature: str | None  # for irreducibility, the one that can be dropped
    example: dict[str, Any] | None  # a row that meets both reasons (coherence), or only the second (independence)
    space: str

    def to_dict(self) -> dict[str, Any]:
        reasons = [json_row(reason) for reason in self.reasons]
        return vars(self) | {"rows": list(self.rows), "reasons": reasons, "example": json_row(self.example)}

    def __str__(self) -> str:
        first, second, *_ = *map(_braced, self.reasons), "", ""
        example = _braced(self.example or {})
        words = {
            "success": "it has no reason",
            "non-triviality": "its reason is empty",
            "irreducibility": f"{first} forces the class without {quote_name(self.feature or '')}",
            "coherence": f"{first} and row {self.rows[-1]}'s {second} differ in class, yet {example} meets both",
            "consistency": f"no feasible row meets {first}",
            "independence": f"{first} implies {second}, and {example} meets only the second",
            "non-equivalence": f"{first} and {second} cover the same rows",
        }
        return f"Row {self.rows[0]}: {words[self.property]}."


def _braced(values: Mapping[str, Any]) -> str:
    return f"{{{spelt(values)}}}"


@dataclass(frozen=True, repr=False)
class PropertyReport:
    """Which of the seven properties an explainer kept on some rows."""

    #: The first witness against each property on each row.
    violations: tuple[Violation, ...]
    #: For each property, the rows over which it was judged, in words.
    spaces: dict[str, str]
    rows: int
    reasons: int
    stopped: str | None

    @property
    def complete(self) -> bool:
        return self.stopped is None

    @property
    def holds(self) -> dict[str, bool | None]:
        """For each property, whether it holds on these rows. None if the check was cut short with no violation."""
        broken = {violation.property for violation in self.violations}
        return {name: False if name in broken else self.complete or None for name in PROPERTIES}

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        violations = [violation.to_dict() for violation in self.violations]
        return {"holds": self.holds, "complete": self.complete} | vars(self) | {"violations": violations}

    def __bool__(self) -> bool:
        return all(self.holds.values())

    def __str__(self) -> str:
        lines = []
        for name, holds in self.holds.items():
            own = [violation for violation in self.violations if violation.property == name]
            verdict = f"fails on {counted(len(own), 'row')}. {own[0]}" if own else "holds" if holds else "undecided"
            lines.append(f"{name:<16} {verdict}")
        checked = f"Checked {counted(self.reasons, 'reason')} of {counted(self.rows, 'row')}"
        lines += [f"{checked}." if self.complete else f"{checked} in part, as {self.stopped}."]
        lines += [f"Space: {self.spaces['success']}."]
        if (other := self.spaces[EITHER_SPACE[0]]) != self.spaces["success"]:
            lines.append(f"Space for {' and '.join(EITHER_SPACE)}: {other}.")
        return "\n".join(lines)

    __repr__ = __str__
