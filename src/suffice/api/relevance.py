"""`relevance`: for each feature, whether it is in every reason, in some, or in none."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple

from suffice.api.core import Core
from suffice.api.display import text_html
from suffice.api.listing import read_limit
from suffice.api.results import Decision, Reason, json_row
from suffice.clock import TIME_LIMIT
from suffice.errors import Undecided, counted, listing
from suffice.reasoning.examples import example
from suffice.reasoning.kinds import KINDS, Kind, kind_named
from suffice.reasoning.minimal import Progress
from suffice.reasoning.relevance import Tally, survey
from suffice.space.conditions import quote_name
from suffice.space.features import bits
from suffice.tables.values import to_json

_JUDGED_AS = {"waxp": "axp", "waxpc": "axpc", "cpi": "mcpi", "pcpi": "mcpi"}
_RANKS = ("every", "some", None, "none")


class Evidence(NamedTuple):
    """What shows a feature's status."""

    text: str
    reason_with: Reason | None  # the shortest found that holds the feature
    reason_without: Reason | None
    example: dict[str, Any] | None  # a row that changes this feature alone, and gets another class


class Relevance:
    """How each feature figures in the minimal reasons of one kind."""

    def __init__(self, decision: Decision, kind: Kind, tally: Tally, stopped: str | None) -> None:
        self._decision, self._kind, self._tally, self._stopped = decision, kind, tally, stopped
        self._names = decision.oracle.theory.space.names

    @property
    def prediction(self) -> Hashable:
        return self._decision.labels[self._decision.label]

    @property
    def kind(self) -> str:
        return self._kind.name

    @property
    def status(self) -> dict[str, str | None]:
        """'every', 'some' (but not all) or 'none', each of them proved; or None where that is not settled."""
        return {name: self._tally.status(position) for position, name in enumerate(self._names)}

    @property
    def features(self) -> tuple[str, ...]:
        """Those known to be in at least one reason."""
        known = self._tally.holding.keys() | self._tally.flips.keys()
        return tuple(self._names[position] for position in sorted(known))

    @property
    def count(self) -> int:
        """The number of reasons found: all of them, if `complete`."""
        return self._tally.total

    @property
    def shares(self) -> dict[str, float | None]:
        """The share of the reasons found that hold each feature. None while there are no reasons."""
        counts, total = self._tally.counts, self._tally.total
        return {name: counts[position] / total if total else None for position, name in enumerate(self._names)}

    @property
    def complete(self) -> bool:
        return self._stopped is None

    @property
    def space(self) -> str:
        return self._decision.space

    @cached_property
    def evidence(self) -> dict[str, Evidence]:
        tally, question = self._tally, self._decision.question()

        def reason(mask: int | None) -> Reason | None:
            if mask is None:
                return None
            progress = Progress(set(bits(mask)), True, self._kind.maximal)
            return Reason(self._decision, self._kind, progress, question.box(progress.features), ())

        evidence = {}
        for position, name in enumerate(self._names):
            holding, lacking = reason(tally.holding.get(position)), reason(tally.lacking.get(position))
            row = None
            if position in tally.flips:
                held = set(range(len(self._names))) - {position}
                row = self._decision.write(example(question, held, tally.flips[position]))
                text = f"the class changes with {self._decision.changes(row)}"
            elif position not in tally.candidates:
                text = "the model never reads it"
            elif holding and lacking:
                text = f"in {_set(holding)}, not in {_set(lacking)}"
            elif position in tally.bounded and not holding:
                text = "in no reason found, but they rest on its bounds in the data; the constraints can set others"
            elif tally.finished:
                text = "by the full list of reasons"
            else:
                text = f"in {'every' if holding else 'no'} reason found so far"
            evidence[name] = Evidence(text + self._stand_ins(position), holding, lacking, row)
        return evidence

    def _stand_ins(self, position: int) -> str:
        """A reason may name a column that the model never reads, in place of one that it does read."""
        oracle, held = self._decision.oracle, self._tally.holding
        reads, linked = oracle.reading.reads, oracle.theory.linked(position)
        if position in held and position not in reads and linked & reads:
            return f"; the model never reads it, but the constraints tie it to {self._listed(linked & reads)}"
        others = linked & held.keys()
        if position in reads and position not in held and position not in self._tally.flips and others:
            return f"; but the model reads it, and the constraints tie it to {self._listed(others)}"
        return ""

    def _listed(self, positions: set[int]) -> str:
        return listing(quote_name(self._names[position]) for position in sorted(positions))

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
        return {
            "prediction": to_json(self.prediction),
            "features": list(self.features),
            "complete": self.complete,
            "kind": self.kind,
            "count": self.count,
            "relevance": details,
            "space": self.space,
        }

    def __str__(self) -> str:
        status, shares, evidence = self.status, self.shares, self.evidence
        width = max(len(quote_name(name)) for name in self._names)
        lines = [
            f"{quote_name(name):<{width}}  {status[name] or '?':<5}  {shares[name] or 0:>6.1%}  {evidence[name].text}"
            for name in sorted(self._names, key=lambda name: (_RANKS.index(status[name]), -(shares[name] or 0)))
        ]
        reasons = f"{counted(self.count, 'reason')} ({self.kind}) for {self.prediction}"
        if self.complete:
            lines.append(f"Shares are of {reasons}, and it is proved that there are no more.")
        else:
            lines.append(f"Shares are of the first {reasons}. There may be more, as {self._stopped}.")
        return "\n".join([*lines, f"Space: {self.space}."])

    __repr__ = __str__
    _repr_html_ = text_html


def _set(reason: Reason) -> str:
    return f"{{{', '.join(map(quote_name, reason.features))}}}"


class Relevances(Core):
    def relevance(
        self, row: Any, kind: str = "pcpi", *, limit: int | None = None, time_limit: float | None = TIME_LIMIT
    ) -> Relevance:
        """For each feature, whether it is in every minimal reason, in some or in none, and in what share.

        "pcpi" is judged as "mcpi", so that no choice among equivalent reasons counts. `limit` is the
        most reasons to count.
        """
        chosen, limit = KINDS[_JUDGED_AS.get(kind_named(kind).name, kind)], read_limit(limit)
        decision = self._decide(row, chosen, time_limit)
        question = decision.question()
        tally = Tally(question)
        try:
            survey(question, chosen, self._by_importance, tally, limit)
        except Undecided as cause:
            return Relevance(decision, chosen, tally, str(cause))
        return Relevance(decision, chosen, tally, None if tally.finished else f"the limit of {limit:,} was reached")
