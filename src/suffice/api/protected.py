"""`protected`: whether some features decided a row's class, directly or through the constraints."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from suffice.api.answers import answer
from suffice.api.core import Core
from suffice.api.display import text_html
from suffice.api.results import Decision, Reason, json_row
from suffice.clock import TIME_LIMIT
from suffice.errors import SufficeError, Undecided, listing
from suffice.reasoning.beyond import outward
from suffice.reasoning.examples import example
from suffice.reasoning.kinds import KINDS
from suffice.reasoning.minimal import Progress, everything
from suffice.reasoning.proxies import implying, narrowing, without_proxy
from suffice.space import Point
from suffice.space.conditions import quote_name
from suffice.space.features import bits
from suffice.tables.values import to_json


@dataclass(frozen=True, repr=False)
class Protection:
    """What a decision owes to the protected `features`. An answer is None if time ran out before it."""

    _decision: Decision = field(compare=False)
    features: tuple[str, ...]
    #: Whether changing them alone, to a feasible row, can change the class.
    flips: bool | None
    #: Whether every reason names one of them or implies its value.
    implied: bool | None
    #: Whether some reason neither names them nor narrows the range of one.
    independent: bool | None
    #: A reason that avoids them, and gives away as little of them as `verdict` allows.
    reason: Reason | None
    #: For a proxy: sets of features, each with the protected ones that it implies or, for a partial one, narrows.
    #: Every reason that avoids the protected features holds one of these sets.
    proxies: dict[tuple[str, ...], tuple[str, ...]]
    _point: Point | None = field(compare=False)
    _stopped: str | None
    _inside: bool = True  # whether the example is within the bounds that the data gives

    @property
    def prediction(self) -> Hashable:
        return self._decision.labels[self._decision.label]

    @property
    def avoidable(self) -> bool | None:
        """Whether some reason names none of them. That is so exactly when they cannot flip the decision."""
        return None if self.flips is None else not self.flips

    @property
    def example(self) -> dict[str, Any] | None:
        """If `flips`: a feasible row that differs only in protected features, and gets another class."""
        return None if self._point is None else self._decision.write(self._point)

    @property
    def verdict(self) -> str:
        """'flips', 'proxy', 'partial' (no reason leaves all their values open), 'independent' or 'undecided'."""
        if self.flips or self.implied:
            return "flips" if self.flips else "proxy"
        return {None: "undecided", False: "partial", True: "independent"}[self.independent]

    @property
    def complete(self) -> bool:
        return self._stopped is None and (self.reason is None or self.reason.complete)

    @property
    def space(self) -> str:
        return self._decision.space

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return {
            "prediction": to_json(self.prediction),
            "features": list(self.features),
            "complete": self.complete,
            "verdict": self.verdict,
            "flips": self.flips,
            "avoidable": self.avoidable,
            "implied": self.implied,
            "independent": self.independent,
            "example": json_row(self.example),
            "reason": None if self.reason is None else self.reason.to_dict(),
            "proxies": [{"features": list(own), "betray": list(betrayed)} for own, betrayed in self.proxies.items()],
            "proved": " ".join(self._claims()),
            "space": self.space,
        }

    def __str__(self) -> str:
        reason = (
            [] if self.reason is None else [f"A reason without {self._names(self.features)}:", self.reason._layout()]
        )
        return "\n".join([*self._claims(), *reason, f"Space: {self.space}."])

    __repr__ = __str__
    _repr_html_ = text_html

    @staticmethod
    def _names(names: Iterable[str]) -> str:
        return listing(map(quote_name, names))

    def _claims(self) -> list[str]:
        names = self._names(self.features)
        if self.flips is None:
            return [f"Undecided, because {self._stopped}: nothing is established about {names}."]
        if self._point is not None:
            other = self._decision.labels[self._decision.oracle.reading.classify(self._point)]
            return [
                f"Flips: changing only {names} can change the decision, so no reason avoids it.",
                f"The row gets {other}, not {self.prediction}, with {self._decision.changes(self.example or {})}.",
                *["That is outside the data's range. Constraints can bound what is possible."] * (not self._inside),
            ]
        steady = f"changing only {names} cannot change the decision ({self.prediction})"
        if self.independent is None:
            return [f"Undecided: {steady}. As {self._stopped}, it is not known whether every reason betrays it."]
        if self.independent:
            return [f"Independent: {steady}, and there is a reason that leaves its whole range open."]
        title, flaw, verb = (
            ("Proxy", "implies it", "gives away")
            if self.implied
            else ("Partial proxy", "rules out some of its values", "narrows")
        )
        links = [f"{self._names(own)} {verb} {self._names(betrayed)}" for own, betrayed in self.proxies.items()]
        return [f"{title}: {steady}, but every reason {flaw}.", f"By the constraints, {'; '.join(links)}."]


def _whole(decision: Decision) -> Decision:
    return replace(decision, whole=True)


class Protected(Core):
    def protected(
        self, row: Any, features: Iterable[str], *, widen: bool = True, time_limit: float | None = TIME_LIMIT
    ) -> Protection:
        """Whether these features decided the row's class. The model need not see them."""
        positions, names = self._known(features)
        if not names:
            raise SufficeError("Name at least one protected feature.")
        decision = self._decide(row, KINDS["axpc"], time_limit)
        question = decision.question()
        others = everything(question).features - set(positions)
        try:
            for tier, question in enumerate(outward(question, question.rivals, question.box(others))):  # noqa: B020
                if (point := question.counterexample(question.box(others))) is not None:
                    point = example(question, set(range(len(self._space))) - set(positions), point)
                    return Protection(_whole(decision), names, True, True, False, None, {}, point, None, not tier)
        except Undecided as cause:
            return Protection(_whole(decision), names, None, None, None, None, {}, None, str(cause))
        decision = decision.under(question.oracle)
        found: dict[int, set[int]] = {}
        guarded, start = set(positions), None
        implied = independent = stopped = None
        try:
            # The data's bounds on a number that is tied to a protected one would narrow that in their turn.
            linked = guarded.union(*map(question.theory.linked, positions))
            free = question.box(set(range(len(self._space))) - linked)
            *_, question = outward(question, question.rivals, free)
            decision = decision.under(question.oracle)
            start = without_proxy(question, guarded, implying(question, guarded), found)
            implied = start is None
            if implied:
                independent = False
            else:
                found = {}
                clean = without_proxy(question, guarded, narrowing(question, guarded), found)
                independent = clean is not None
                start = clean if independent else start
        except Undecided as cause:
            stopped = str(cause)
        # A preferred reason lies inside the closure of the set that it starts from, so it gives away no more.
        kind, order = KINDS["axpc" if start is None else "pcpi"], self._by_importance
        progress = Progress(others if start is None else start)
        reason = answer(decision, question, kind, progress, order, reword=True, wide=widen)
        name = self._space.names.__getitem__
        links = found.items() if independent is False else ()
        proxies = {tuple(map(name, bits(mask))): tuple(map(name, sorted(betrayed))) for mask, betrayed in links}
        return Protection(decision, names, False, implied, independent, reason, proxies, None, stopped)
