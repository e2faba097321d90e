"""`why_not` and `all_why_not`: what would have to change for another class."""

import numbers
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.api.core import Core
from suffice.api.display import text_html
from suffice.api.listing import Listing
from suffice.api.results import Decision, json_row
from suffice.api.smallest import read_weights
from suffice.clock import TIME_LIMIT
from suffice.errors import SufficeError, Undecided, counted, listing, suggestion
from suffice.models.trees import TreeModel
from suffice.reasoning.changes import Changes, Leeway, leeway
from suffice.reasoning.kinds import KINDS
from suffice.reasoning.question import Question
from suffice.space import Choice, Number, Point
from suffice.space.conditions import quote_name
from suffice.space.features import Floats
from suffice.tables.values import plain, to_json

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
    ) -> None:
        """Without a `measure`, the features are only known to be minimal, and the row is brought nearer on demand."""
        self._decision, self._leeway, self._measure, self._given = decision, leeway, measure, answer
        self._optimal, self._bound, self._stopped = optimal, bound, stopped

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
            "nearest": self.nearest,
            "scaled_distance": self.scaled_distance,
            "lower_bound": self.lower_bound,
            "proved": " ".join(self._claims()),
            "space": self.space,
        }

    def __str__(self) -> str:
        rule = [self.rule] * (self._answer.point is not None)
        return "\n".join([*rule, *self._claims(), f"Space: {self.space}."])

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
        return _Answer.of(changes)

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
            reportable: Whether to rule out blanked values, unknown categories, and fractions in
                columns of whole numbers.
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
        decision, question, allowed = self._leeway(row, to, fixed, only_rise, only_fall, scales, reportable, time_limit)

        def changes() -> Iterator[Change]:
            for point in Changes(question, allowed).all_minimal(shortest_first):
                yield Change(decision, allowed, None, _Answer(point))

        about = {"prediction": to_json(self._labels[decision.label]), "space": decision.space}
        return Listing(changes(), question, decision.seconds, limit, "minimal change", about)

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
        decision, question, allowed = self._leeway(row, to, fixed, only_rise, only_fall, scales, reportable, time_limit)
        if decision.label in allowed.classes:
            return Change(decision, allowed, distance, _Answer(question.point, 0.0, True), True, 0)
        changes, stopped = Changes(question, allowed, by_count=distance == "count"), None
        try:
            changes.solve()
        except Undecided as cause:
            stopped = str(cause)
        return Change(decision, allowed, distance, _Answer.of(changes), changes.optimal, changes.bound, stopped)

    def _leeway(
        self,
        row: Any,
        to: Any,
        fixed: Iterable[str],
        only_rise: Iterable[str],
        only_fall: Iterable[str],
        scales: Mapping[str, float] | None,
        reportable: bool,
        time_limit: float | None,
    ) -> tuple[Decision, Question, Leeway]:
        held, rise, fall = (self._known(names)[0] for names in (fixed, only_rise, only_fall))
        for feature in (self._space.features[position] for position in (*rise, *fall)):
            if isinstance(feature, Choice) and feature.values and not feature.numeric:
                raise SufficeError(f"Column {feature.name!r} holds categories, which neither rise nor fall.")
        units = {} if scales is None else read_weights(self._space, scales, "scales")
        if min(units.values(), default=1) < 1e-100:
            raise SufficeError("A scale must be above 0 (1e-100 at least). To hold a feature, list it as fixed.")
        decision = self._decide(row, KINDS["axpc"], time_limit)
        question = decision.question()
        several = isinstance(to, Collection) and not isinstance(to, str | bytes) and getattr(to, "ndim", None) != 0
        targets = to if several and not (isinstance(to, tuple) and to in self._labels) else [to]
        classes = question.rivals if to is None else tuple(sorted(set(map(self._class, targets))))
        if not classes and to is not None:
            raise SufficeError("to needs at least one class.")
        whole = self._whole_columns if reportable else None
        allowed = leeway(question, classes, {*held, *rise}, {*held, *fall}, whole, units)
        limits = [
            f"{words}: {listing([quote_name(self._space.names[position]) for position in positions], most=100)}"
            for words, positions in (("fixed", held), ("may only rise", rise), ("may only fall", fall))
            if positions
        ]
        limits += ["changes only to values that can be reported"] * bool(reportable)
        note = "; ".join(filter(None, [decision.space_note, *limits]))
        return replace(decision, space_note=note), question, allowed

    @cached_property
    def _whole_columns(self) -> frozenset[int]:
        """The numbers of a whole type, and those that are whole all through the data, as a gap makes them floats.

        Where there is no data, a tree model's own thresholds tell.
        """
        whole, data, names = set(), self._data, self._space.names
        keys = data.keys_for(names) if data is not None and data.typical else ()
        split = self._model.columns if isinstance(self._model, TreeModel) else ()
        for position, feature in enumerate(self._space.features):
            if not isinstance(feature, Number):
                continue
            if feature.style != "decimal":
                whole.add(position)
            elif data is not None and keys:
                if _all_whole(data.columns[keys[position]]):
                    whole.add(position)
            elif position < len(split) and _cut_as_whole(feature, split[position].cuts):
                whole.add(position)
        return frozenset(whole)


def _all_whole(column: NDArray[Any]) -> bool:
    given = [value for value in column if isinstance(value, numbers.Real)] if column.dtype == object else column
    values = np.asarray(given, dtype=float)
    finite = values[np.isfinite(values)]
    return bool(finite.size and (finite == np.floor(finite)).all())


def _cut_as_whole(feature: Number, cuts: Floats) -> bool:
    """Whether each threshold is at a whole number or midway between two, and whole numbers reach every cell.

    If the guess is wrong, a change is then longer than it need be, but none is lost.
    """
    cuts = cuts[np.abs(cuts) < 1e30]
    if feature.exact or not cuts.size or (np.abs(2 * cuts - np.round(2 * cuts)) > 1e-2).any():
        return False
    return all(np.ceil(low) <= high for low, high, _ in map(feature.span, range(feature.size - 1)))
