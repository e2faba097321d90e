"""`why_not` and `all_why_not`: what would have to change for another class."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from suffice.errors import RowError, SufficeError, Undecided, suggestion
from suffice.explainer.derived import following
from suffice.explainer.margins import read_margin, stricter
from suffice.explainer.reaches import figure_at, subject_of
from suffice.explainer.wishes import ChangeOptions, read_wish, rising
from suffice.oracles.question import Question
from suffice.problem import Instance, Problem
from suffice.reasoning.beyond import outward
from suffice.reasoning.changes import Changes, cheapest_first
from suffice.reasoning.leeway import Leeway, Tier, Wish, leeway, reach
from suffice.reasoning.offers import Offer
from suffice.reasoning.ranges import ranges_of, rounded
from suffice.results.change import Change, NewScore, NewValues, Reached
from suffice.results.claims import Claim, Later, Scope, claim, ready
from suffice.results.examples import Example
from suffice.results.listing import Listing
from suffice.space import Choice, Feature, Number, Point, Span
from suffice.space.features import bits
from suffice.space.habits import Grid
from suffice.tables.values import plain, to_json

_DISTANCES = {"count": "fewest", "scaled": "nearest"}
_AMONG = {
    Tier.TYPICAL: ("among values like the data's",),
    Tier.WHOLE: ("among values that are whole where the column is",),
}


class _Request(NamedTuple):
    given: Instance
    instance: Instance  # the same row, under a stricter threshold if there is a margin
    wish: Wish
    limits: list[str]  # the wish in words
    reportable: bool

    def change(self, claims: tuple[Claim, ...], features: tuple[str, ...], reached: Later[Reached]) -> Change:
        to = tuple(self.instance.problem.labels[label] for label in self.wish.classes)
        return Change(claims, self.given.prediction, features, to, reached)


class _Attempt(NamedTuple):
    """One search for a change, among the values of one tier."""

    request: _Request
    instance: Instance
    question: Question
    leeway: Leeway
    scope: Scope
    tier: Tier
    typical: bool

    def change(self, claims: tuple[Claim, ...], point: Point, reached: Later[Reached]) -> Change:
        features = self.instance.names(_moved(self.instance, point))
        return replace(self.request.change(claims, features, reached), typical=self.typical)

    def least(self, search: Changes, distance: str, stopped: str | None = None, later: bool = False) -> Change:
        """The answer of a search. A `later` one is the least of those that differ from the ones before it."""
        scope, least = self.scope, _DISTANCES[distance]
        if later:
            scope = replace(scope, limits=(*scope.limits, "changes that leave out some feature of each earlier one"))
        round_values = distance == "count" and self.request.reportable
        point, reached = _reached(self.request.given, self.instance, search, self.leeway, round_values)
        claims = [claim(least, search.optimal or None, scope, stopped, search.bound)]
        claims += [claim("nearest", search.nearest or None, scope, stopped)] * (least == "fewest")
        claims += [claim("ranges", True, self.scope)]
        claims += [claim("widest", None, self.scope, reached.stopped)] * bool(reached.stopped)
        return replace(self.change(tuple(claims), point, ready(reached)), later=later)


def why_not(problem: Problem, row: Any, options: ChangeOptions, distance: str) -> Change | None:
    change = least_change(problem, row, options, distance)
    return None if change.complete and change.example is None else change


def least_change(problem: Problem, row: Any, options: ChangeOptions, distance: str = "count") -> Change:
    """Like `why_not`, but an impossible change is a result too, for commands and reports to print."""
    _check_distance(distance)
    request, stopped = _request(problem, row, options), None
    given, instance, wish, limits, _ = request
    if instance.label in wish.classes:
        claims = (claim(_DISTANCES[distance], True, instance.scope(instance.oracle.theory, *limits), bound=0),)
        score = Later(_score, given, given.problem, given.row.point)
        return request.change(claims, (), ready(Reached(_example(instance, instance.row.point), 0.0, True, (), score)))
    try:
        for attempt in _attempts(request):
            search, stopped = Changes(attempt.question, attempt.leeway, by_count=distance == "count"), None
            try:
                search.solve()
            except Undecided as cause:
                stopped = str(cause)
            if search.best is not None:
                return attempt.least(search, distance, stopped)
            if stopped and problem.definitions:  # a looser search would say that only unusual values will do
                break
    except Undecided as cause:
        stopped = stopped or str(cause)
    claims = (claim("impossible", not stopped or None, instance.scope(problem.theory, *limits), stopped, 0),)
    return request.change(claims, (), ready(Reached()))


def all_why_not(
    problem: Problem,
    row: Any,
    options: ChangeOptions,
    shortest_first: bool,
    limit: int | None,
    distance: str | None = None,
) -> Listing[Change]:
    if distance is not None:
        _check_distance(distance)
        if shortest_first and distance != "count":
            raise SufficeError("A list is either shortest first or by scaled distance. Ask for one of them.")
    request, clock = _request(problem, row, options), SimpleNamespace(deadline=0.0)
    given = request.given
    about = {"prediction": to_json(given.prediction), "space": str(given.scope(problem.theory, *request.limits))}

    def each(attempt: _Attempt) -> Iterator[Change]:
        if distance is not None:
            for number, search in enumerate(cheapest_first(attempt.question, attempt.leeway, distance == "count")):
                yield attempt.least(search, distance, later=number > 0)
            return
        for point in Changes(attempt.question, attempt.leeway).all_minimal(shortest_first):
            later = Later(_refined, given, attempt.instance, attempt.leeway, point, request.reportable)
            yield attempt.change(
                (claim("minimal", True, attempt.scope), claim("ranges", True, attempt.scope)), point, later
            )

    def changes() -> Iterator[Change]:
        for attempt in _attempts(request):
            attempt.question.deadline, change = clock.deadline, None
            for change in each(attempt):
                about["space"] = str(attempt.scope)
                yield change
                attempt.question.deadline = clock.deadline
            if change is not None:
                among = _AMONG.get(attempt.tier, ["within the data's bounds"] * attempt.scope.bounded)
                found.ending = " ".join([found.ending, *among])
                return

    found = Listing(
        changes(), clock, given.seconds, limit, "change" if distance == "scaled" else "minimal change", about
    )
    if distance == "scaled":
        found.ending = "every other changes all the features of one of these"
    return found


def _check_distance(distance: str) -> None:
    if not isinstance(distance, str) or distance not in _DISTANCES:
        raise SufficeError(f"There is no distance {distance!r}.{suggestion(distance, _DISTANCES)}")


def _request(problem: Problem, row: Any, options: ChangeOptions) -> _Request:
    given = instance = problem.instance(row, True, options.time_limit)
    wish, limits = read_wish(problem, options, given.rivals)
    if problem.definitions:
        wish, recomputed = following(given, options, wish)
        limits += recomputed
    whole = len(wish.classes) == len(problem.labels)  # no cut is then to be passed
    if read_margin(problem, options) and not (whole and (len(problem.labels) == 2 or problem.model.bands is not None)):
        strict, classes, words = stricter(given, wish.classes, options)
        instance, limits = strict.instance(row, True, options.time_limit), [*limits, words]
        wish = replace(wish, classes=classes)
    return _Request(given, instance, wish, limits, options.reportable)


def _attempts(request: _Request) -> Iterator[_Attempt]:
    """Ever looser searches. If none finds a change and this does not raise `Undecided`, there is none."""
    _, instance, wish, limits, reportable = request
    instance = _stretched(instance, wish)
    problem, first = instance.problem, instance.question()
    tiers = [Tier.TYPICAL, Tier.WHOLE, Tier.REPORTABLE][problem.reference is None :] if reportable else [Tier.ANY]
    for tier in tiers:
        own, start = instance, first
        if tier <= Tier.WHOLE and problem.grouped is not None:
            with suppress(RowError):  # the row itself may break a group
                own = _stretched(problem.grouped.instance(tuple(instance.row.values), True, instance.seconds), wish)
                start = own.question(first.deadline)
        asked = wish if own is instance else _restated(wish, problem, own.problem)
        try:
            for question in [start] if tier == Tier.TYPICAL else outward(start, wish.classes, reach(start, asked)):
                scope = own.scope(question.theory, *limits, *_AMONG.get(tier, ()))
                typical = tier == tiers[0] and question is start
                yield _Attempt(request, own, question, leeway(question, asked, tier), scope, tier, typical)
        except Undecided:
            if tier == tiers[-1]:
                raise


def _stretched(instance: Instance, wish: Wish) -> Instance:
    """With each bound from the data moved out to an offered value.

    A proof may rest on a row beyond a bound doing no better than one at it, so that one must be allowed.
    """
    own, theory, points = instance.row.point, instance.oracle.theory, []
    for position, offer in wish.offers.items():
        feature, whole = theory.space.features[position], instance.problem.theory.domains[position]
        if isinstance(offer, Offer) and isinstance(feature, Number) and theory.bounded:
            grid, span = offer.grid(Grid(feature.integer), math.nan, feature.integer), theory.domains[position]
            ends = (end for end in (grid.down(span.low), grid.up(span.high)) if whole.low <= end <= whole.high)
            points += [(*own[:position], end, *own[position + 1 :]) for end in ends if math.isfinite(end)]
    return replace(instance, reach=tuple(points), changing=True)


def _restated(wish: Wish, problem: Problem, grouped: Problem) -> Wish:
    """A wish for the problem with groups of dummies, where each of those is a choice of 0 and 1."""
    offers, orders = dict(wish.offers), dict(wish.orders)
    for position, (old, new) in enumerate(zip(problem.space.features, grouped.space.features, strict=True)):
        if isinstance(new, Choice) and new.values != getattr(old, "values", None):
            orders[position] = rising(new)
            if isinstance(old, Choice) and isinstance(mask := offers.get(position), int):
                offers[position] = new.mask(old.values[cell] for cell in bits(mask))
    return replace(wish, offers=offers, orders=orders)


def _refined(given: Instance, instance: Instance, allowed: Leeway, point: Point, round_values: bool) -> Reached:
    """The nearest row that changes the same features as a point, which may lie beyond the data's bounds."""
    question = instance.question()
    search = Changes(question.under(question.oracle.around(point)), allowed)
    search.refine(point)
    with suppress(Undecided):
        return _reached(given, instance, search, allowed, round_values)[1]
    return Reached()


def _reached(
    given: Instance, instance: Instance, search: Changes, allowed: Leeway, round_values: bool
) -> tuple[Point, Reached]:
    problem, nearest = instance.problem, search.readable()
    label = problem.reading.classify(instance.completed(nearest))
    others = tuple(other for other in range(len(problem.labels)) if other != label)
    alone = Question(replace(instance, constrained=False).oracle.around(nearest), nearest, others, label, 0)
    alone.deadline = search.question.deadline
    spans, stopped = ranges_of(alone, problem.theory, instance.row.point, allowed, _moved(instance, nearest))
    point = rounded(search.question, nearest, spans, allowed, search.storable) if round_values else nearest
    ranges = tuple(
        _range(problem.space.features[at], span, instance.row.point[at], point[at], allowed.orders.get(at))
        for at, span in spans.items()
    )
    whole, moved = instance.completed(point), set(instance.names(spans))
    derived = tuple(own.name for _, own in problem.definitions if moved.intersection(own.parts))
    example, score = _example(instance, whole), Later(_score, given, problem, whole)
    return point, Reached(example, search.distance(nearest), search.nearest, ranges, score, stopped, derived)


def _range(feature: Feature, span: Span, own: float, new: float, order: tuple[int, ...] | None) -> NewValues:
    if isinstance(feature, Choice):
        cells = [cell for cell in order or () if span >> cell & 1] or bits(span)
        return NewValues(feature.name, values=tuple(map(feature.decode, cells)))
    if new != new:
        return NewValues(feature.name, values=(new,))
    low, high = (feature.decode(end) if end - end == 0 else None for end in span[:2])
    start = feature.decode(new)
    return NewValues(feature.name, low, high, said=(start if new > own else low, start if new < own else high))


def _score(given: Instance, problem: Problem, point: Point) -> NewScore | None:
    """`problem` holds the point, and may have a stricter cut than the one that is reported."""
    before, after = figure_at(given.problem, given.row.point), figure_at(problem, point)
    if before is None or after is None:
        return None
    if problem.model.bands is not None:
        model, columns = given.problem.model, problem.space.model_input(np.array([point]))
        assert model.library.figure is not None
        after = model.library.figure(columns, int(model.library.predict(columns)[0])) or after
        label = subject_of(model, after)
        return NewScore(after.value, after.cut, label, after.unit, far=after.far, before=before.value)
    if len(problem.labels) > 2:
        return NewScore(after.value, after.cut, problem.labels[after.label], after.unit, contest=True)
    value = after.value if after.label == before.label else 1 - after.value
    return NewScore(value, before.cut, problem.labels[before.label], before.unit, before=before.value)


def _example(instance: Instance, point: Point) -> Example:
    """With every value that is not changed as it was given."""
    found, moved = instance.example(point), _moved(instance, point)
    pairs = enumerate(zip(found.values.items(), instance.row.values, strict=True))
    return replace(found, values={name: new if at in moved else plain(given) for at, ((name, new), given) in pairs})


def _moved(instance: Instance, point: Point) -> list[int]:
    return [
        at for at, (a, b) in enumerate(zip(instance.row.point, point, strict=True)) if a != b and (a == a or b == b)
    ]
