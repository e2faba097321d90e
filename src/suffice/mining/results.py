"""What mining returns, and the constraints file that it is written as."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

from suffice import outputs
from suffice.errors import counted, listing
from suffice.samples.sample import numbered

TITLES = {
    "domain": "Domains",
    "one-hot group": "One-hot groups",
    "equivalence": "Equivalences",
    "implication": "Implications",
}


@dataclass(frozen=True)
class MinedConstraint:
    """A line of the constraint language, which `str()` gives, and the evidence for it."""

    text: str
    kind: str  # "domain", "one-hot group", "equivalence" or "implication"
    support: int  # the rows that it says something about: for a rule, those that meet its left side
    exceptions: tuple[int, ...]  # the rows that break it, counted from 0
    held_out_exceptions: tuple[int, ...] | None = None

    def __str__(self) -> str:
        return self.text

    @property
    def evidence(self) -> str:
        words = f"{counted(self.support, 'row')}; {_exceptions(self.exceptions)}"
        return (
            words if self.held_out_exceptions is None else f"{words}; held out: {_exceptions(self.held_out_exceptions)}"
        )

    def to_dict(self) -> dict[str, Any]:
        held_out = None if self.held_out_exceptions is None else list(self.held_out_exceptions)
        fields = {"text": self.text, "kind": self.kind, "support": self.support}
        return fields | {"exceptions": list(self.exceptions), "held_out_exceptions": held_out}


def _exceptions(rows: Sequence[int]) -> str:
    return f"{counted(len(rows), 'exception')} ({numbered(rows)})" if rows else "no exception"


@dataclass(frozen=True, repr=False)
class MinedConstraints(Sequence[MinedConstraint]):
    """Constraints that a table suggests. `str()` gives them as a constraints file, with their evidence."""

    constraints: tuple[MinedConstraint, ...]
    rejected: tuple[MinedConstraint, ...]  # those that the held-out rows break
    rows: int
    skipped: tuple[str, ...]  # identifiers, dates, and columns with very many categories
    complete: bool  # false when time ran out: there may be more, and some may follow from others

    @overload
    def __getitem__(self, index: int) -> MinedConstraint: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[MinedConstraint]: ...
    def __getitem__(self, index: int | slice) -> MinedConstraint | Sequence[MinedConstraint]:
        return self.constraints[index]

    def __len__(self) -> int:
        return len(self.constraints)

    @property
    def dirty(self) -> tuple[int, ...]:
        """The rows that break some constraint."""
        return tuple(sorted({row for constraint in self.constraints for row in constraint.exceptions}))

    def __str__(self) -> str:
        return "\n".join(self._lines()) + "\n"

    __repr__ = __str__

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a new file. An existing one may hold someone's review, so it is never replaced."""
        with outputs.created(Path(path)) as file:
            file.write(str(self).encode())

    def _lines(self) -> Iterator[str]:
        yield f"# Mined from {counted(self.rows, 'row')}. These lines describe those rows; they are not laws."
        yield "# A reason is proved only for rows that meet them all, so delete any line that a real row could break."
        if not self.complete:
            yield "# Time ran out: there may be more constraints, and some of these may follow from the others."
        if self.dirty:
            yield f"# {counted(len(self.dirty), 'row')} of the table would be refused: {numbered(self.dirty)}."
        if self.skipped:
            yield f"# Not mined (identifiers, dates, or too many categories): {listing(map(repr, self.skipped))}."
        for kind, title in TITLES.items():
            if own := [constraint for constraint in self.constraints if constraint.kind == kind]:
                yield from ("", f"# {title}", *(f"{constraint}  # {constraint.evidence}" for constraint in own))
        if self.rejected:
            yield from ("", "# Rejected, because held-out rows break them")
            yield from (f"# {constraint}  # {constraint.evidence}" for constraint in self.rejected)
