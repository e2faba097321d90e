"""`why_not` and `all_why_not`: what would have to change for another class."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from suffice.api.core import Core
from suffice.api.display import text_html
from suffice.api.listing import Listing
from suffice.api.results import Decision, json_row
from suffice.api.smallest import read_weights
from suffice.clock import TIME_LIMIT
from suffice.constraints.syntax import read_constraints
from suffice.errors import ConstraintError, RowError, SufficeError, Undecided, counted, listing, suggestion
from suffice.reasoning.beyond import outward
from suffice.reasoning.changes import Changes
from suffice.reasoning.kinds import KINDS
from suffice.reasoning.leeway import Leeway, Tier, Wish, leeway, reach
from suffice.reasoning.question import Question
from suffice.space import Choice, Point
from suffice.space.conditions import quote_name
from suffice.space.dummies import dummy_groups
from suffice.tables.values import plain, to_json

_UNLIKE = "Only values unlike the data's would do."
_DISTANCES = ("count", "scaled")


@dataclass(frozen=True)
class _Answer:
    point: Point | None
    scaled: float | None = None  # its distance from the row
    nearest: bool = False

    @staticmethod
    def of(changes: Changes) -> "_Answer":
        if changes.best is None:
            return _Answer(None)
        point = changes.readable()
        return _Answer(point, changes.distance(point), changes.nearest)


class Change:
    """Features to change, and a feasible row that changes just those and gets another class."""

    def __init__(
        self,
        decision: Decision,
        leeway: Leeway,
        measure: str | None,
        answer: _Answer,
        optimal: bool = False,
        bound: float | None = None,
        stopped: str | None = None,
        typical: bool = True,
    ) -> None:
        """Without a `measure`, the features are only known to be minimal, and the row is brought nearer on demand."""
        self._decision, self._leeway, self._measure, self._given = decision, leeway, measure, answer
        self._optimal, self._bound, self._stopped = optimal, bound, stopped
        #: False when only values unlike the data's would do.
        self.typical = typical

    @property
    def prediction(self) -> Hashable:
        """The class of the row as it is."""
        return self._decision.labels[self._decision.label]

    @property
    def outcome(self) -> Hashable | None:
        """The class of `example`."""
        point = self._answer.point
        return None if point is None else self._decision.labels[self._decision.oracle.reading.classify(point)]

    @property
    def features(self) -> tuple[str, ...]:
        """The features that `example` changes, in column order."""
        names, own, point = self._decision.oracle.theory.space.names, self._decision.row.point, self._given.point
        if point is None:
            return ()
        return tuple(name for name, a, b in zip(names, own, point, strict=True) if a != b and (a == a or b == b))

    @property
    def example(self) -> dict[str, Any] | None:
        """The changed row, with every other value as it was given. None if time ran out before one was found."""
        if self._answer.point is None:
            return None
        written, changed = self._decision.write(self._answer.point), self.features
        pairs = zip(written.items(), self._decision.row.values, strict=True)
        return {name: value if name in changed else plain(given) for (name, value), given in pairs}

    @property
    def changes(self) -> dict[str, Any]:
        """The new value of each changed feature."""
        example = self.example or {}
        return {name: example[name] for name in self.features}

    @property
    def complete(self) -> bool:
        """False when the search stopped early. An example is valid all the same."""
        return self._stopped is None

    @property
    def optimal(self) -> bool:
        """Whether it is proved that no change has fewer features or, with distance="scaled", is nearer."""
        return self._optimal

    @property
    def nearest(self) -> bool:
        """Whether it is proved that no change of as few features is nearer (in a list, of the same features)."""
        return self._answer.nearest

    @property
    def scaled_distance(self) -> float | None:
        """The sum of each number's change over its scale, and of 1 for each change of category."""
        return self._answer.scaled

    @property
    def lower_bound(self) -> float | None:
        """No change has fewer features than this or, with distance="scaled", less distance."""
        return self._bound

    @property
    def space(self) -> str:
        return self._decision.space

    @property
    def rule(self) -> str:
        """The change on one line."""
        if self._answer.point is None:
            return "no change found"
        words = self._decision.changes(self._decision.write(self._answer.point))
        return f"{words or 'no change'} -> {self.outcome}"

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold. `possible` is null when that is undecided."""
        found = self._answer.point is not None
        return {
            "prediction": to_json(self.prediction),
            "features": list(self.features),
            "complete": self.complete,
            "possible": found if found or self.complete else None,
            "to": [to_json(self._decision.labels[label]) for label in self._leeway.classes],
            "outcome": to_json(self.outcome),
            "rule": self.rule if found else None,
            "changes": json_row(self.changes),
            "example": json_row(self.example),
            "optimal": self.optimal,
            "typical": self.typical,
            "nearest": self.nearest,
            "scaled_distance": self.scaled_distance,
            "lower_bound": self.lower_bound,
            "proved": " ".join(self._claims()),
            "space": self.space,
        }

    def __str__(self) -> str:
        rule = [self.rule] * (self._answer.point is not None)
        return "\n".join([*rule, *self._claims(), *[_UNLIKE] * (not self.typical), f"Space: {self.space}."])

    __repr__ = __str__
    _repr_html_ = text_html

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Change) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(self.features)

    @cached_property
    def _answer(self) -> _Answer:
        if self._measure is not None or self._given.point is None:
            return self._given
        changes = Changes(self._decision.question(), self._leeway)
        changes.refine(self._given.point)
        with suppress(Undecided):
            return _Answer.of(changes)
        return _Answer(None)

    def _claims(self) -> list[str]:
        goal = " or ".join(str(self._decision.labels[label]) for label in self._leeway.classes) or "another class"
        if self._answer.point is None:
            if self._stopped is None:
                return [
                    f"Impossible: it is proved that no allowed change takes this row from {self.prediction} to {goal}."
                ]
            return [f"Undecided, because {self._stopped}: no change to {goal} was found, and none was ruled out."]
        if not self.features:
            return [f"The row already gets {self.prediction}."]
        if self._measure is None:
            return [f"Proved: no part of these features can give {goal}."]
        if self._measure == "scaled":
            claim = f"no nearer row gets {goal} (scaled distance {self.scaled_distance:.4g})"
            bound = f"None is nearer than {self._bound:.4g}."
        else:
            claim = f"no change of fewer features gives {goal}"
            bound = f"Each needs at least {counted(int(self._bound or 0), 'feature')}."
        if not self._optimal:
            return [f"Not established, because {self._stopped}: that {claim}. {bound}"]
        if self._measure == "scaled":
            return [f"Proved: {claim}."]
        if self.nearest:
            return [f"Proved: {claim}, and none of as few is nearer."]
        cause = self._stopped or "the search for it is limited"
        return [f"Proved: {claim}.", f"Not established, because {cause}: that none of as few is nearer."]


class WhyNot(Core):
    def why_not(
        self,
        row: Any,
        to: Any = None,
        fixed: Iterable[str] = (),
        *,
        only_rise: Iterable[str] = (),
        only_fall: Iterable[str] = (),
        distance: str = "count",
        scales: Mapping[str, float] | None = None,
        reportable: bool = True,
        time_limit: float | None = TIME_LIMIT,
    ) -> Change | None:
        """The least change that gives the row another class. None means that it is proved impossible.

        Args:
            to: The class to reach, or a list of classes. By default, any other.
            fixed: Features that may not change.
            only_rise: Numbers that may not fall.
            only_fall: Numbers that may not rise.
            distance: "count" asks for the fewest features, and then the nearest row. "scaled" asks
                for the nearest row, however many features that takes.
            scales: For some numbers, the change that counts as 1. By default, their range.
            reportable: Whether to rule out blanked values and unknown categories, and to prefer values
                like the data's.
        """
        change = self._change(row, to, fixed, only_rise, only_fall, distance, scales, reportable, time_limit)
        return None if change.complete and change.example is None else change

    def all_why_not(
        self,
        row: Any,
        to: Any = None,
        fixed: Iterable[str] = (),
        *,
        only_rise: Iterable[str] = (),
        only_fall: Iterable[str] = (),
        scales: Mapping[str, float] | None = None,
        reportable: bool = True,
        shortest_first: bool = False,
        limit: int | None = None,
        time_limit: float | None = TIME_LIMIT,
    ) -> Listing[Change]:
        """Every minimal set of features whose change can give another class (CXp), lazily, each with a row.

        The options are those of `why_not` and `all_why`. With `reportable=False` and nothing else
        restricted, these and the reasons of kind "axpc" are each other's minimal hitting sets.
        """
        decision, wish = self._wish(row, to, fixed, only_rise, only_fall, scales, reportable, time_limit)
        about = {"prediction": to_json(self._labels[decision.label]), "space": replace(decision, whole=True).space}
        clock, found = SimpleNamespace(deadline=0.0), False

        def changes() -> Iterator[Change]:
            nonlocal found
            for own, question, allowed, typical in self._tiers(decision, wish, reportable):
                question.deadline = clock.deadline
                for point in Changes(question, allowed).all_minimal(shortest_first):
                    about["space"], found = own.space, True
                    yield Change(own, allowed, None, _Answer(point), typical=typical)
                    question.deadline = clock.deadline
                if found:
                    return

        return Listing(changes(), clock, decision.seconds, limit, "minimal change", about)

    def _change(
        self,
        row: Any,
        to: Any = None,
        fixed: Iterable[str] = (),
        only_rise: Iterable[str] = (),
        only_fall: Iterable[str] = (),
        distance: str = "count",
        scales: Mapping[str, float] | None = None,
        reportable: bool = True,
        time_limit: float | None = TIME_LIMIT,
    ) -> Change:
        """Like `why_not`, but an impossible change is a result too, for commands and reports to print."""
        if distance not in _DISTANCES:
            raise SufficeError(f"There is no distance {distance!r}.{suggestion(distance, _DISTANCES)}")
        decision, wish = self._wish(row, to, fixed, only_rise, only_fall, scales, reportable, time_limit)
        nothing, stopped = Leeway(wish.classes, [], {}, []), None
        if decision.label in wish.classes:
            return Change(decision, nothing, distance, _Answer(decision.row.point, 0.0, True), True, 0)
        try:
            for own, question, allowed, typical in self._tiers(decision, wish, reportable):
                changes, stopped = Changes(question, allowed, by_count=distance == "count"), None
                try:
                    changes.solve()
                except Undecided as cause:
                    stopped = str(cause)
                if changes.best is not None:
                    answer = _Answer.of(changes)
                    return Change(own, allowed, distance, answer, changes.optimal, changes.bound, stopped, typical)
        except Undecided as cause:
            stopped = stopped or str(cause)
        return Change(replace(decision, whole=True), nothing, distance, _Answer(None), False, 0, stopped)

    def _wish(
        self,
        row: Any,
        to: Any,
        fixed: Iterable[str],
        only_rise: Iterable[str],
        only_fall: Iterable[str],
        scales: Mapping[str, float] | None,
        reportable: bool,
        time_limit: float | None,
    ) -> tuple[Decision, Wish]:
        held, rise, fall = (self._known(names)[0] for names in (fixed, only_rise, only_fall))
        for feature in (self._space.features[position] for position in (*rise, *fall)):
            if isinstance(feature, Choice) and feature.values and not feature.numeric:
                raise SufficeError(f"Column {feature.name!r} holds categories, which neither rise nor fall.")
        units = {} if scales is None else read_weights(self._space, scales, "scales")
        if min(units.values(), default=1) < 1e-100:
            raise SufficeError("A scale must be above 0 (1e-100 at least). To hold a feature, list it as fixed.")
        decision = self._decide(row, KINDS["axpc"], time_limit)
        several = isinstance(to, Collection) and not isinstance(to, str | bytes) and getattr(to, "ndim", None) != 0
        targets = to if several and not (isinstance(to, tuple) and to in self._labels) else [to]
        classes = decision.rivals if to is None else tuple(sorted(set(map(self._class, targets))))
        if not classes and to is not None:
            raise SufficeError("to needs at least one class.")
        limits = [
            f"{words}: {listing([quote_name(self._space.names[position]) for position in positions], most=100)}"
            for words, positions in (("fixed", held), ("may only rise", rise), ("may only fall", fall))
            if positions
        ]
        limits += ["changes only to values that can be reported"] * bool(reportable)
        note = "; ".join(filter(None, [decision.space_note, *limits]))
        return replace(decision, space_note=note), Wish(classes, {*held, *rise}, {*held, *fall}, units)

    def _tiers(
        self, decision: Decision, wish: Wish, reportable: bool
    ) -> Iterator[tuple[Decision, Question, Leeway, bool]]:
        """Ever looser searches, each with whether it keeps to typical values. May end in `Undecided`."""
        first = decision.question()
        tiers = [Tier.WHOLE, Tier.REPORTABLE] if reportable else [Tier.ANY]
        tiers = [Tier.TYPICAL] * (reportable and self._data is not None and self._data.typical) + tiers
        for tier in tiers:
            own, question = decision, first
            if tier <= Tier.WHOLE and self._grouped is not None:
                with suppress(RowError):  # the row itself may break a group
                    own = self._grouped._decide(tuple(decision.row.values), KINDS["axpc"], decision.seconds)
                    own = replace(own, space_note=decision.space_note)
                    question = own.question()
                    question.deadline = first.deadline
            try:
                for wider in (
                    [question] if tier == Tier.TYPICAL else outward(question, wish.classes, reach(question, wish))
                ):
                    typical = tier == tiers[0] and (wider is question or not self._data)
                    words = {Tier.TYPICAL: "like the data's", Tier.WHOLE: "that are whole where the column is"}.get(
                        tier
                    )
                    note = "; ".join(filter(None, [own.space_note, words and f"among values {words}"]))
                    yield replace(own.under(wider.oracle), space_note=note), wider, leeway(wider, wish, tier), typical
            except Undecided:
                if tier == tiers[-1]:
                    raise

    @cached_property
    def _grouped(self) -> Core | None:
        """This explainer with the data's groups of dummies as constraints, if it has any."""
        if self._data is None or not self._data.typical:
            return None
        points, accepted = self._space.read_all(self._data, strict=False)
        for position, feature in enumerate(self._space.features):
            if isinstance(feature, Choice):  # its codes become values, or else something that is no flag
                values = [*feature.values, 2, 2] if feature.numeric else [2] * feature.size
                points[:, position] = np.array(values, dtype=float)[points[:, position].astype(int)]
        lines = []
        for positions, full in dummy_groups(self._space.names, points[accepted]):
            names = [quote_name(self._space.names[position]) for position in positions]
            if not self._theory.linked(positions[0]).issuperset(positions[1:]):
                lines += [*(f"{name} in {{0, 1}}" for name in names), f"{' + '.join(names)} {'==' if full else '<='} 1"]
        if not lines:
            return None
        grouped = Core.__new__(type(self))
        implied = [replace(line, implied=True) for line in read_constraints(lines)]
        try:
            grouped._prepare(
                self._model, [*self._lines, *implied], self._data, self._threshold, self._missing, self._labels
            )
        except ConstraintError:
            return None
        return grouped
