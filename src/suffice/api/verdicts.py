"""What `audit` returns."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from suffice.api import display
from suffice.api.precisions import percent
from suffice.api.results import Decision, Reason, json_row, provided
from suffice.auditing.claims import Claim
from suffice.auditing.counterexamples import Example, example_in
from suffice.auditing.repair import Mended
from suffice.errors import Undecided, counted, listing
from suffice.reasoning.question import Question
from suffice.space.conditions import Condition, quote_name
from suffice.tables.values import to_json


class MendedRule(Reason):
    """A reason that keeps a rule's own conditions, which may be wider than the row's values."""

    def _witnesses(self, question: Question) -> dict[str, dict[str, Any]]:
        witnesses = {}
        for position in sorted(self._progress.features) if self.minimal else ():
            name = question.features[position].name
            try:
                point = example_in(question, [*self._box[:position], None, *self._box[position + 1 :]])
            except Undecided as cause:
                raise Undecided(f"No witness for {name!r} could be built: {cause}.") from None
            assert point is not None
            witnesses[name] = self._decision.write(point)
        return witnesses


@dataclass
class Findings:
    """What an audit has established so far."""

    sufficient: bool | None = None
    minimal: bool | None = None
    examples: list[Example] = field(default_factory=list)
    mended: Mended | None = None
    repaired: Reason | None = None
    stopped: str | None = None
    bounds: tuple[Condition, ...] = ()


class Audit:
    """Whether somebody else's explanation forces the row's class, and a proved reason that stays close to it."""

    def __init__(
        self, decision: Decision, claim: Claim, findings: Findings, smallest: bool, wanted: int | None
    ) -> None:
        self._decision, self._claim, self._findings = decision, claim, findings
        self._smallest, self._wanted = smallest, wanted

    @property
    def verdict(self) -> str:
        """'invalid' (not sufficient), 'redundant', 'minimal', or 'undecided' when time ran out."""
        if self._findings.sufficient is False:
            return "invalid"
        return {None: "undecided", False: "redundant", True: "minimal"}[self._findings.minimal]

    @property
    def sufficient(self) -> bool | None:
        """It can be known even when the verdict is not."""
        return self._findings.sufficient

    @property
    def complete(self) -> bool:
        return self._findings.stopped is None

    @property
    def prediction(self) -> Hashable:
        return self._decision.labels[self._decision.label]

    @property
    def source(self) -> str:
        return self._claim.source

    @property
    def features(self) -> tuple[str, ...]:
        """The features that were audited, in the explanation's own order."""
        return tuple(self._decision.oracle.theory.space.names[position] for position in self._claim.features)

    @property
    def rule(self) -> str | None:
        """The conditions that were audited, when they are not just the row's values."""
        return self._claim.text

    @property
    def claimed_precision(self) -> float | None:
        return self._claim.precision

    @property
    def space(self) -> str:
        return self._decision.space

    @property
    def counterexamples(self) -> list[dict[str, Any]]:
        """Rows that meet the explanation and get another class."""
        space = self._decision.oracle.theory.space
        return [space.write(row.point, row) for row, _ in self._findings.examples]

    @property
    def counterexample(self) -> dict[str, Any] | None:
        return next(iter(self.counterexamples), None)

    @property
    def data_rows(self) -> list[int | None]:
        """For each counterexample, its place in `data` counted from 0, or None if it was built."""
        return [number for _, number in self._findings.examples]

    @property
    def repaired(self) -> Reason | None:
        """A proved reason: the repair, the refinement, or the explanation itself if it is minimal."""
        return self._findings.repaired

    @property
    def optimal(self) -> bool:
        """Whether it is proved that no repair keeps more or, with `smallest`, that `repaired` is a smallest."""
        return self._findings.mended is not None and self._findings.mended.optimal

    @property
    def added(self) -> tuple[str, ...]:
        return () if self.repaired is None else tuple(n for n in self.repaired.features if n not in self.features)

    @property
    def dropped(self) -> tuple[str, ...]:
        return () if self.repaired is None else tuple(n for n in self.features if n not in self.repaired.features)

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        names = "verdict sufficient source rule claimed_precision data_rows optimal"
        return {
            "prediction": to_json(self.prediction),
            "features": list(self.features),
            "complete": self.complete,
            **{name: getattr(self, name) for name in names.split()},
            "counterexamples": [json_row(row) for row in self.counterexamples],
            "repaired": None if self.repaired is None else self.repaired.to_dict(),
            "rule_bounds": [bound.to_dict() for bound in self._findings.bounds],
            "added": list(self.added),
            "dropped": list(self.dropped),
            "space": self.space,
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Audit) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.verdict, self.features))

    def __str__(self) -> str:
        return "\n".join(
            [self._subject(), self._finding(), *self._evidence(), *self._remedy(), f"Space: {self.space}."]
        )

    __repr__ = __str__
    _repr_html_ = display.text_html

    def _subject(self) -> str:
        names = f"{{{', '.join(map(quote_name, self.features))}}}"
        if self.rule is not None:
            claimed = (
                "" if self.claimed_precision is None else f" (claimed precision {percent(self.claimed_precision)})"
            )
            return f"{'Rule' if self.source == 'rule' else self.source}: {self.rule}{claimed}"
        if self._wanted is None:
            return f"The row's values of {names}"
        short = f" (it ranks no more, though {self._wanted} were wanted)" if len(self.features) < self._wanted else ""
        return f"The top {len(self.features)} by {self.source}{short}: the row's values of {names}"

    def _finding(self) -> str:
        if self.verdict == "invalid":
            fair = " Attributions do not claim to be." * (self._wanted is not None)
            return f"Not sufficient for {self.prediction}.{fair}"
        if self.sufficient is None:
            return f"Undecided: nothing is established, because {self._findings.stopped}."
        rest = {True: "and minimal: no condition can be dropped", False: "but redundant: not every condition is needed"}
        undecided = f"but whether it is minimal is undecided, because {self._findings.stopped}"
        minimal = self._findings.minimal
        proved = f"Proved sufficient for {self.prediction}{provided(self._findings.bounds)}"
        return f"{proved}, {undecided if minimal is None else rest[minimal]}."

    def _evidence(self) -> list[str]:
        lines = []
        for (row, number), values in zip(self._findings.examples, self.counterexamples, strict=True):
            other = self._decision.labels[self._decision.oracle.reading.classify(row.point)]
            who = "It would get" if number is None else f"Row {number} of the data matches, and gets"
            lines.append(f"  {who} {other} with {self._decision.changes(values)}.")
        return lines

    def _remedy(self) -> list[str]:
        if self.repaired is None or self.verdict not in ("invalid", "redundant"):
            return []
        changes = [
            f"{verb} {listing(map(quote_name, names))}"
            for verb, names in (("adds", self.added), ("drops", self.dropped))
            if names
        ]
        title = "Repaired" if self.verdict == "invalid" else "Refined"
        quality = "a minimal reason" if self.repaired.minimal else "a sufficient reason"
        if self._smallest and self.optimal:
            quality += " with the fewest additions" if self.verdict == "invalid" else " with the fewest conditions"
        size = counted(len(self.repaired.features), "feature")
        lines = [f"{title} to {quality} ({'; '.join([size, *changes])}):", self.repaired._layout()]
        return lines + [f"The search stopped early, because {self._findings.stopped}."] * (not self.complete)
