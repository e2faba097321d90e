"""`check_properties`: the paper's seven properties, tested on any explainer over given rows."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from suffice.api.core import Core
from suffice.api.listing import read_limit
from suffice.api.results import Decision, json_row
from suffice.clock import TIME_LIMIT, read_seconds
from suffice.errors import RowError, SufficeError, Undecided, counted, first_line
from suffice.reasoning import enumeration
from suffice.reasoning.kinds import KINDS, kind_named
from suffice.reasoning.properties import EITHER_SPACE, PROPERTIES, Breach, Case, Values, breaches
from suffice.reasoning.question import Question
from suffice.space.conditions import quote_name, show_value
from suffice.space.features import bits
from suffice.tables.table import Table, read_frame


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
    pairs = (f"{quote_name(name)} = {show_value(v)}" for name, v in values.items())
    return f"{{{', '.join(pairs)}}}"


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


class Properties(Core):
    def check_properties(
        self,
        rows: Any,
        explain: str | Callable[[dict[str, Any]], Any] = "pcpi",
        *,
        over: str | None = None,
        limit: int | None = None,
        time_limit: float | None = TIME_LIMIT,
    ) -> PropertyReport:
        """Tests the seven properties on the reasons that an explainer gives for some rows.

        Args:
            explain: A kind, or a function from a row (a dict) to its reasons. A reason is a list of
                feature names, a dict of features' values, or any result with `features`.
            over: "feasible" or "all": the rows over which irreducibility and non-equivalence are judged.
                By default "all" for the kinds "axp" and "waxp", and otherwise "feasible".
            limit: The most reasons to take for a row.
            time_limit: For all the rows together.
        """
        table = read_frame(rows)
        return self._properties(table, range(len(table)), explain, over, limit, time_limit)

    def _properties(
        self,
        table: Table,
        numbers: Sequence[int],
        explain: Any,
        over: str | None,
        limit: int | None,
        time_limit: float | None,
    ) -> PropertyReport:
        """`numbers` are what the rows of the table are called."""
        kind = None if callable(explain) else kind_named(explain)
        if over not in (None, "all", "feasible"):
            raise SufficeError(f'over is "feasible" or "all", not {over!r}.')
        loose = over == "all" or (over is None and kind is not None and not kind.constrained)
        limit, deadline = read_limit(limit), time.monotonic() + read_seconds(time_limit)
        if not len(table):
            raise RowError("There are no rows to check.")
        cases: list[Case] = []
        decisions: dict[int, tuple[Decision, Decision]] = {}
        cuts: list[str] = []

        def ask(decision: Decision) -> Question:
            question = decision.question()
            question.deadline = deadline
            return question

        def gather() -> Iterator[Case]:
            for index, number in enumerate(numbers):
                values = [column[index] for column in table.columns.values()]
                row = dict(zip(table.columns, values, strict=True)) if table.named else values
                try:
                    feasible, free = (self._decide(row, KINDS[name], time_limit) for name in ("axpc", "axp"))
                except RowError as error:
                    raise RowError(f"Row {number}: {error}") from error
                decisions[number] = feasible, free if loose else feasible
                if kind is not None:
                    own = ask(feasible if kind.constrained else free)
                    masks = enumeration.reasons(own, kind, self._order(kind, None), shortest_first=False)
                    given: Iterable[Values] = (tuple((f, own.point[f]) for f in bits(mask)) for mask, _ in masks)
                else:
                    given = self._their_reasons(explain, number, row, feasible, cuts)
                reasons: dict[Values, None] = {}
                for reason in given:
                    if time.monotonic() >= deadline:
                        raise Undecided
                    if len(reasons) == limit:
                        cuts.append(f"the limit of {limit:,} was reached")
                        break
                    reasons[reason] = None
                if reasons or not cuts:  # a list that was cut short before its first reason shows nothing
                    cases.append(Case(number, ask(feasible), ask(decisions[number][1]), list(reasons)))
                    yield cases[-1]

        found: list[Breach] = []
        try:
            for breach in breaches(gather()):
                found.append(breach)
        except Undecided as cause:
            cuts.append(str(cause))
        violations = tuple(self._violation(breach, decisions[breach.rows[0]]) for breach in found)
        spaces = {name: decisions[numbers[0]][name in EITHER_SPACE].space for name in PROPERTIES}
        count = sum(len(case.reasons) for case in cases)
        return PropertyReport(violations, spaces, len(cases), count, cuts[-1] if cuts else None)

    def _their_reasons(self, explain: Any, number: int, row: Any, own: Decision, cuts: list[str]) -> Iterator[Values]:
        try:
            result = explain(row if isinstance(row, dict) else dict(zip(self._space.names, row, strict=True)))
            single = isinstance(result, str | Mapping) or hasattr(result, "features")
            flat = isinstance(result, list | tuple | set | frozenset) and {type(item) for item in result} == {str}
            for reason in [result] if single or flat else () if result is None else result:
                if isinstance(reason, Mapping):
                    values = dict(zip(self._space.positions(reason), reason.values(), strict=True))
                    yield tuple((f, self._space.features[f].encode(values[f])) for f in sorted(values))
                else:
                    positions = sorted(self._space.positions(getattr(reason, "features", reason)))
                    yield tuple((position, own.row.point[position]) for position in positions)
        except Undecided:
            raise
        except Exception as error:
            raise SufficeError(
                f"Row {number}: the explainer's reasons could not be read: {first_line(error)}"
            ) from error
        if getattr(result, "complete", True) is False:
            cuts.append("the explainer's own search was cut short")

    def _violation(self, breach: Breach, decisions: tuple[Decision, Decision]) -> Violation:
        decision, features = decisions[breach.name in EITHER_SPACE], self._space.features
        return Violation(
            breach.name,
            breach.rows,
            tuple({features[f].name: features[f].decode(code) for f, code in values} for values in breach.reasons),
            None if breach.feature is None else features[breach.feature].name,
            None if breach.point is None else decision.write(breach.point),
            decision.space,
        )
