"""What `relevance` returns."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from suffice.errors import counted
from suffice.results.claims import Later, RowResult
from suffice.results.examples import json_row
from suffice.results.reason import Reason
from suffice.space.conditions import quote_name

_RANKS = ("every", "some", None, "none")


class Evidence(NamedTuple):
    """What shows a feature's status."""

    text: str
    reason_with: Reason | None  # the shortest found that holds the feature
    reason_without: Reason | None
    example: dict[str, Any] | None  # a row that changes this feature alone, and gets another class


@dataclass(frozen=True, eq=False, repr=False)
class Relevance(RowResult):
    """How each feature figures in the minimal reasons of one kind.

    Attributes:
        features: Those known to be in at least one reason.
        status: 'every', 'some' (but not all) or 'none', each of them proved; or None where that is not settled.
        shares: The share of the reasons found that hold each feature. None while there are no reasons.
        count: The number of reasons found: all of them, if `complete`.
    """

    kind: str
    status: dict[str, str | None]
    shares: dict[str, float | None]
    count: int
    _evidence: Later[dict[str, Evidence]]

    @property
    def evidence(self) -> dict[str, Evidence]:
        """What shows each feature's status."""
        return self._evidence()

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        status, shares = self.status, self.shares
        details = {
            name: {
                "status": status[name],
                "share": shares[name],
                "evidence": text,
                "reason_with": holding and list(holding.features),
                "reason_without": lacking and list(lacking.features),
                "example": json_row(row),
            }
            for name, (text, holding, lacking, row) in self.evidence.items()
        }
        return super().to_dict() | self._fields("kind count") | {"relevance": details}

    def __str__(self) -> str:
        status, shares, evidence = self.status, self.shares, self.evidence
        width = max(len(quote_name(name)) for name in status)
        lines = [
            f"{quote_name(name):<{width}}  {status[name] or '?':<5}  {shares[name] or 0:>6.1%}  {evidence[name].text}"
            for name in sorted(status, key=lambda name: (_RANKS.index(status[name]), -(shares[name] or 0)))
        ]
        reasons = f"{counted(self.count, 'reason')} ({self.kind}) for {self.prediction}"
        if self.complete:
            lines.append(f"Shares are of {reasons}, and it is proved that there are no more.")
        else:
            lines.append(f"Shares are of the first {reasons}. There may be more, as {self.stopped}.")
        return "\n".join([*lines, f"Space: {self.space}."])
