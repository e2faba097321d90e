"""`why_not` and `all_why_not`: what would have to change for another class."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple

from suffice.clock import TIME_LIMIT
from suffice.errors import RowError, SufficeError, Undecided, listing, suggestion
from suffice.explainer.reasons import read_weights
from suffice.oracles.question import Question
from suffice.problem import Instance, Problem
from suffice.reasoning.beyond import outward
from suffice.reasoning.changes import Changes
from suffice.reasoning.leeway import Leeway, Tier, Wish, leeway, reach
from suffice.results.change import Change, Reached
from suffice.results.claims import Claim, Later, Scope, claim, ready
from suffice.results.examples import Example
from suffice.results.listing import Listing
from suffice.space import Choice, Point
from suffice.space.conditions import quote_name
from suffice.tables.values import plain, to_json

_DISTANCES = {"count": "fewest", "scaled": "nearest"}
_AMONG = {
    Tier.TYPICAL: ("among values like the data's",),
    Tier.WHOLE: ("among values that are whole where the column is",),
}


class ChangeOptions(NamedTuple):
    to: Any = None
    fixed: Iterable[str] = ()
    only_rise: Iterable[str] = ()
    only_fall: Iterable[str] = ()
    scales: Mapping[str, float] | None = None
    reportable: bool = True
    time_limit: float | None = TIME_LIMIT


class _Attempt(NamedTuple):
    """One search for a change, among the values of one tier."""

    instance: Instance
    question: Question
    leeway: Leeway
    scope: Scope
    tier: Tier
    typical: bool

    def change(self, claims: tuple[Claim, ...], point: Point, reached: Later[Reached]) -> Change:
        instance, to = self.instance, tuple(self.instance.problem.labels[label] for label in self.leeway.classes)
        return Change(claims, instance.prediction, instance.names(_moved(instance, point)), to, reached, self.typical)


def why_not(problem: Problem, row: Any, options: ChangeOptions, distance: str) -> Change | None:
    change = least_change(problem, row, options, distance)
    return None if change.complete and change.example is None else change


def least_change(problem: Problem, row: Any, options: ChangeOptions, distance: str = "count") -> Change:
    """Like `why_not`, but an impossible change is a result too, for commands and reports to print."""
    if not isinstance(distance, str) or distance not in _DISTANCES:
        raise SufficeError(f"There is no distance {distance!r}.{suggestion(distance, _DISTANCES)}")
    instance, wish, limits = _wish(problem, row, options)
    to, least, stopped = tuple(problem.labels[label] for label in wish.classes), _DISTANCES[distance], None
    if instance.label in wish.classes:
        claims = (claim(least, True, instance.scope(instance.oracle.theory, *limits), bound=0),)
        return Change(
            claims, instance.prediction, (), to, ready(Reached(_example(instance, instance.row.point), 0.0, True))
        )
    try:
        for attempt in _attempts(instance, wish, limits, options.reportable):
            search, stopped = Changes(attempt.question, attempt.leeway, by_count=distance == "count"), None
            try:
                search.solve()
            except Undecided as cause:
                stopped = str(cause)
            if search.best is not None:
                point, reached = _reached(attempt.instance, search)
                found = [claim(least, search.optimal or None, attempt.scope, stopped, search.bound)]
                found += [claim("nearest", search.nearest or None, attempt.scope, stopped)] * (least == "fewest")
                return attempt.change(tuple(found), point, ready(reached))
    except Undecided as cause:
        stopped = stopped or str(cause)
    claims = (claim("impossible", not stopped or None, instance.scope(problem.theory, *limits), stopped, 0),)
    return Change(claims, instance.prediction, (), to, ready(Reached()))


def all_why_not(
    problem: Problem, row: Any, options: ChangeOptions, shortest_first: bool, limit: int | None
) -> Listing[Change]:
    instance, wish, limits = _wish(problem, row, options)
    about = {"prediction": to_json(instance.prediction), "space": str(instance.scope(problem.theory, *limits))}
    clock = SimpleNamespace(deadline=0.0)

    def changes() -> Iterator[Change]:
        for attempt in _attempts(instance, wish, limits, options.reportable):
            attempt.question.deadline, point = clock.deadline, None
            for point in Changes(attempt.question, attempt.leeway).all_minimal(shortest_first):
                about["space"], later = str(attempt.scope), Later(_refined, attempt.instance, attempt.leeway, point)
                yield attempt.change((claim("minimal", True, attempt.scope),), point, later)
                attempt.question.deadline = clock.deadline
            if point is not None:
                among = _AMONG.get(attempt.tier, ["within the data's bounds"] * attempt.scope.bounded)
                found.ending = " ".join([found.ending, *among])
                return

    found = Listing(changes(), clock, instance.seconds, limit, "minimal change", about)
    return found


def _attempts(instance: Instance, wish: Wish, limits: Sequence[str], reportable: bool) -> Iterator[_Attempt]:
    """Ever looser searches. If none finds a change and this does not raise `Undecided`, there is none."""
    problem, first = instance.problem, instance.question()
    tiers = [Tier.TYPICAL, Tier.WHOLE, Tier.REPORTABLE][problem.reference is None :] if reportable else [Tier.ANY]
    for tier in tiers:
        own, start = instance, first
        if tier <= Tier.WHOLE and problem.grouped is not None:
            with suppress(RowError):  # the row itself may break a group
                own = problem.grouped.instance(tuple(instance.row.values), True, instance.seconds)
                start = own.question(first.deadline)
        try:
            for question in [start] if tier == Tier.TYPICAL else outward(start, wish.classes, reach(start, wish)):
                scope = own.scope(question.theory, *limits, *_AMONG.get(tier, ()))
                yield _Attempt(
                    own, question, leeway(question, wish, tier), scope, tier, tier == tiers[0] and question is start
                )
        except Undecided:
            if tier == tiers[-1]:
                raise


def _refined(instance: Instance, allowed: Leeway, point: Point) -> Reached:
    """The nearest row that changes the same features as a point, which may lie beyond the data's bounds."""
    question = instance.question()
    search = Changes(question.under(question.oracle.around(point)), allowed)
    search.refine(point)
    with suppress(Undecided):
        return _reached(instance, search)[1]
    return Reached()


def _reached(instance: Instance, search: Changes) -> tuple[Point, Reached]:
    point = search.readable()
    return point, Reached(_example(instance, point), search.distance(point), search.nearest)


def _example(instance: Instance, point: Point) -> Example:
    """With every value that is not changed as it was given."""
    found, moved = instance.example(point), _moved(instance, point)
    pairs = enumerate(zip(found.values.items(), instance.row.values, strict=True))
    return replace(found, values={name: new if at in moved else plain(given) for at, ((name, new), given) in pairs})


def _moved(instance: Instance, point: Point) -> list[int]:
    return [
        at for at, (a, b) in enumerate(zip(instance.row.point, point, strict=True)) if a != b and (a == a or b == b)
    ]


def _wish(problem: Problem, row: Any, options: ChangeOptions) -> tuple[Instance, Wish, list[str]]:
    """The row, what is asked of its change, and that in words."""
    to, fixed, only_rise, only_fall, scales, reportable, time_limit = options
    held, rise, fall = (problem.known(names)[0] for names in (fixed, only_rise, only_fall))
    for feature in (problem.space.features[position] for position in (*rise, *fall)):
        if isinstance(feature, Choice) and feature.values and not feature.numeric:
            raise SufficeError(f"Column {feature.name!r} holds categories, which neither rise nor fall.")
    units = {} if scales is None else read_weights(problem.space, scales, "scales")
    if min(units.values(), default=1) < 1e-100:
        raise SufficeError("A scale must be above 0 (1e-100 at least). To hold a feature, list it as fixed.")
    instance = problem.instance(row, True, time_limit)
    several = isinstance(to, Collection) and not isinstance(to, str | bytes) and getattr(to, "ndim", None) != 0
    targets = to if several and not (isinstance(to, tuple) and to in problem.labels) else [to]
    classes = instance.rivals if to is None else tuple(sorted(set(map(problem.outcome, targets))))
    if not classes and to is not None:
        raise SufficeError("to needs at least one class.")
    limits = [
        f"{words}: {listing([quote_name(problem.space.names[position]) for position in positions], most=100)}"
        for words, positions in (("fixed", held), ("may only rise", rise), ("may only fall", fall))
        if positions
    ]
    limits += ["changes only to values that can be reported"] * bool(reportable)
    return instance, Wish(classes, {*held, *rise}, {*held, *fall}, units), limits
