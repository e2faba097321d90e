"""What `verify` returns."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from suffice.errors import counted
from suffice.runs.verdicts import write_verdict

_SHOWN = 20  # faults in the text


_CHECKS = {
    "rows": "the row, with its other columns, is that of your table: {:,} compared",
    "classes": "the library's own predict gives the stated class, and the row meets its reason: {:,} of {rows}",
    "witnesses": "each condition is needed, as its witness lies in the space and gets another class: {:,} replayed",
    "changes": "a why-not or a flip by protected features is a feasible row with the stated effect: {:,} replayed",
    "refusals": "a row that was refused does not fit the model, the constraints or the header: {:,} confirmed",
    "impossible": "where a why-not is called impossible, no allowed change gives another class: {:,} proved again",
    "sufficient": "the reason forces the class, both by its exact bounds and as printed: {:,} of {rows} proved again",
}
_METHODS = {
    "certificate": "by a certificate, which the checker accepted in exact arithmetic",
    "solver": "by a floating-point solver, which is trusted",
}


@dataclass
class Verification:
    """Which claims of a results file were checked, which are false, and which were not checked."""

    subject: str
    results_sha256: str
    reasons: int = 0
    checked: Counter[str] = field(default_factory=Counter)
    faults: list[tuple[int | None, str]] = field(default_factory=list)  # each with its row, if it has one
    undecided: list[tuple[int, str]] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    #: The claims that were proved again, by "certificate" or by "solver". A row may make several.
    methods: Counter[str] = field(default_factory=Counter)
    uncertified: Counter[str] = field(default_factory=Counter)  # the solver's claims, by why they have no certificate

    @property
    def holds(self) -> bool | None:
        """False if a claim is false. None if a proof was tried and not finished, or if no row has a reason."""
        return False if self.faults else None if self.undecided or not self.reasons else True

    @property
    def verdict(self) -> str:
        """The words that the text begins with."""
        proved = self.checked["sufficient"]
        verified = "Verified" if proved == self.reasons else "Verified on a sample" if proved else "Evidence replayed"
        open_ = "Undecided" if self.reasons else "No row has a reason to verify"
        return {True: verified, False: "Rejected", None: open_}[self.holds]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the verdict to a new JSON file, with the date and the hash of the results file that it is about."""
        write_verdict(Path(path), self.results_sha256, self.verdict, self.to_dict())

    def __bool__(self) -> bool:
        return self.holds is True

    def to_dict(self) -> dict[str, Any]:
        return {
            "holds": self.holds,
            "subject": self.subject,
            "reasons": self.reasons,
            "checked": {claim: self.checked[claim] for claim in _CHECKS},
            "methods": {method: self.methods[method] for method in _METHODS},
            "uncertified": dict(self.uncertified),
            "faults": [{"row": row, "fault": fault} for row, fault in self.faults],
            "undecided": [{"row": row, "cause": cause} for row, cause in self.undecided],
            "unchecked": self.unchecked,
        }

    def __str__(self) -> str:
        rows, certified = counted(self.reasons, "row"), self.methods["certificate"]
        sections = {
            "False": [fault if row is None else f"row {row}: {fault}" for row, fault in self.faults],
            "Undecided": [f"row {row}: {cause}" for row, cause in self.undecided],
            "Checked": [
                text.format(self.checked[key], rows=rows) for key, text in _CHECKS.items() if self.checked[key]
            ],
            "Proved": [
                *([f"{counted(certified, 'claim')} {_METHODS['certificate']}"] if certified else []),
                *(f"{counted(n, 'claim')} {_METHODS['solver']}: {cause}" for cause, n in self.uncertified.items()),
            ],
            "Not checked": self.unchecked,
        }
        lines = [f"{self.verdict}: {self.subject}."]
        for title, items in sections.items():
            lines += [f"{title}:"] * bool(items) + [f"  - {item}" for item in items[:_SHOWN]]
            lines += [f"  and {len(items) - _SHOWN:,} more"] * (len(items) > _SHOWN)
        return "\n".join(lines)

    __repr__ = __str__
