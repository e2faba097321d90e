"""The ranges over which a change holds, and round values inside them.

Every combination of values in the ranges, with the rest of the row as it is, meets the constraints and gets the class.
"""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

from suffice.constraints.encoding import SymbolicRow
from suffice.constraints.theory import Theory
from suffice.constraints.vectors import scope
from suffice.errors import Undecided
from suffice.oracles.contract import find_clear
from suffice.oracles.question import Question
from suffice.reasoning.beyond import opened
from suffice.reasoning.distances import on_grid
from suffice.reasoning.leeway import Leeway
from suffice.reasoning.offers import is_discrete
from suffice.reasoning.widening import widen
from suffice.solvers.sat import Sat
from suffice.space import Box, Choice, Interval, Number, Point, Span
from suffice.space.habits import Grid

ROUNDING = 0.125  # the most that a round value adds to a number's change, as a share of that change
_OPEN = 1e30  # an end of the space beyond this is that of the floats


def shorter(value: float, up: bool, digits: int = 1) -> Iterator[float]:
    """A finite value rounded one way to ever more digits, and at last itself."""
    for count in range(digits, 17):
        yield float(Context(count, ROUND_CEILING if up else ROUND_FLOOR).create_decimal(repr(value))) + 0.0
    yield value


def inward(feature: Number, end: float, inner: float, grid: Grid) -> float:
    """An end of a range, moved toward a value inside it to have few digits and to lie on a grid."""
    if end == inner:
        return end
    if abs(end) > _OPEN and not feature.low < end < feature.high:
        return math.copysign(math.inf, end)
    up = end < inner
    end = grid.up(end) if up else grid.down(end)
    for short in [end] * is_discrete(grid) or shorter(end, up, 3):
        steady = feature.steady(short)
        if min(end, inner) <= steady <= max(end, inner) and abs(steady - end) <= abs(inner - end) / 2:
            return steady
    return inner


class _Fenced:
    """A search that keeps to a box, and for which a row that breaks a constraint is a counterexample too."""

    def __init__(self, question: Question, fence: Box, theory: Theory, moved: Collection[int]) -> None:
        self._search, self._fence = question.search, fence
        touched = [own for own in theory.formulas if not set(moved).isdisjoint(scope(own))]
        self._row = row = SymbolicRow(theory.space, Sat()) if touched else None
        self._named = sorted({position for formula in touched for position in scope(formula)})
        self._broken = 0 if row is None else -row.sat.all_of(list(map(row.literal, touched)))

    def find(self, box: Box, classes: tuple[int, ...], deadline: float) -> Point | None:
        inside = list(map(_common, box, self._fence))
        if not all(span.low <= span.high or span.missing if isinstance(span, Interval) else span for span in inside):
            return None
        return self.breach(box, deadline) or find_clear(self._search, inside, classes, deadline)

    def breach(self, box: Box, deadline: float) -> Point | None:
        """A row of a box, within the fence, that breaks a constraint."""
        if (row := self._row) is None:
            return None
        spans = [row.inside(at, _common(box[at], self._fence[at])) for at in self._named]
        return row.find([self._broken, *spans], deadline)


def _common(span: Span, fence: Span) -> Span:
    if span is None or not isinstance(fence, Interval):
        return fence if span is None else span & fence
    return Interval(max(span.low, fence.low), min(span.high, fence.high), span.missing and fence.missing)


def ranges_of(
    question: Question, theory: Theory, own: Point, allowed: Leeway, moved: Collection[int]
) -> tuple[dict[int, Span], str | None]:
    """A span for each changed feature, from its new value away from the row's `own`, and what cut the search short.

    `question` is about the changed row, and knows no constraints between columns. Those are `theory`'s.
    """
    fence, box = question.kept.copy(), question.box(moved)
    for position in moved:
        feature, new, span = question.features[position], question.point[position], allowed.reach[position]
        if isinstance(feature, Choice):
            fence[position] |= allowed.spans[position] & feature.listed & ~feature.keep(own[position])
        elif is_flag(feature) and new in (0, 1):
            fence[position] = Interval(new, new)
        elif not math.isnan(new):
            low, high = new if new > own[position] else span.low, new if new < own[position] else span.high
            fence[position] = on_grid(Interval(low, high), allowed.offered.get(position))
    fenced, stopped = _Fenced(question, fence, theory, moved), None
    question.search = fenced
    try:
        widen(question, box)
    except Undecided as cause:
        stopped = str(cause)
    wide, spans = opened(question.oracle, question.rivals, box), {}
    for position in moved:
        feature, new = theory.space.features[position], question.point[position]
        span = box[position]
        if position not in theory.tied and wide[position] != span:
            with suppress(Undecided):  # a constraint may leave a gap beyond the data's range
                if fenced.breach([*box[:position], wide[position], *box[position + 1 :]], question.deadline) is None:
                    span = wide[position]
        span = _common(span, fence[position])
        if isinstance(feature, Number) and not math.isnan(new):
            whole = Grid(allowed.grids.get(position, Grid()).whole)
            grid = allowed.offered.get(position, whole)
            span = Interval(inward(feature, span.low, new, grid), inward(feature, span.high, new, grid))
        spans[position] = span
    return spans, stopped


def is_flag(feature: Number) -> bool:
    return feature.style == "flag" or (feature.whole and feature.seen == (0, 1))


def rounded(
    question: Question, point: Point, spans: dict[int, Span], allowed: Leeway, valid: Callable[[Point], bool]
) -> Point:
    """A changed row with the roundest numbers of its ranges that add little, and the nearest of ordered categories."""
    for position, span in spans.items():
        feature, new, own = question.features[position], point[position], question.point[position]
        values: list[float] = []
        if isinstance(feature, Choice):
            order = allowed.orders.get(position, ())
            if own in order and new in order:
                start = order.index(int(own))
                values = [float(cell) for cell in sorted(order, key=lambda cell: abs(order.index(cell) - start))]
        elif math.isfinite(new - own):
            near = [0.0] * (new * own > 0 and abs(new) < abs(own)) + list(shorter(new, new > own))
            values = [v for v in near if abs(v - new) <= ROUNDING * abs(new - own) and feature.steady(v) == v]
        trials = ((*point[:position], v, *point[position + 1 :]) for v in values if feature.holds(span, v))
        point = next(filter(valid, trials), point)
    return point
