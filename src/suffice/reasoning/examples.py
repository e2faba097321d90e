"""Turns a counterexample into a row that a person would recognise: natural, and like the one explained."""

import math
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from itertools import chain, islice, product

import numpy as np

from suffice.constraints.encoding import SymbolicRow
from suffice.errors import Undecided
from suffice.oracles.question import Question
from suffice.space import Box, Choice, Interval, Number, Point, Space, Span
from suffice.space.conditions import roundings

_WHOLE_QUERIES = 16
_STORABLE_TRIALS = 700


def example(question: Question, held: Collection[int], known: Point | None, needed: int | None = None) -> Point:
    """A feasible point of another class that keeps the row's values on `held`.

    Such a point must exist. `known` is one already found, which stands in if time runs out.
    `needed` is a feature that every such point is known to change.
    """
    best = known
    try:
        for tier in (2, 1, 0):
            box = [kept if f in held else natural(question, f, tier) for f, kept in enumerate(question.kept)]
            if (found := question.counterexample(box)) is not None:
                break
        assert found is not None
        best, changed = found, question.changed(found)
        for position in sorted(sorted(changed), key=question.oracle.reading.importance.__getitem__):
            if position != needed and position in changed and len(changed) > 1:
                fewer = list(question.kept)
                for other in changed - {position}:
                    fewer[other] = box[other]
                if (found := question.counterexample(fewer)) is not None:
                    best, changed = found, question.changed(found)
        best = polish(question, best)
        best = _made_whole(question, box, best)
    except Undecided:
        if best is None:
            raise
    return storable(question, best, partial(refutes, question)) or best


def refutes(question: Question, point: Point) -> bool:
    inside = all(f.holds(f.everything, v) for f, v in zip(question.features, point, strict=True))  # type: ignore[arg-type]
    return inside and question.theory.holds(point) and question.oracle.reading.classify(point) in question.rivals


def fractions(question: Question, point: Point) -> list[int]:
    """The columns of counts in which a point has a new value that is not whole."""
    pairs = enumerate(zip(question.features, point, question.point, strict=True))
    return [at for at, (f, value, own) in pairs if isinstance(f, Number) and f.whole and own != value and value % 1 > 0]


def _made_whole(question: Question, box: Box, point: Point) -> Point:
    """Where polishing left a fraction in a column of counts, looks on either side of it for a row without."""
    waiting, queries = [(box, point)] if fractions(question, point) else [], 0
    while waiting and queries < _WHOLE_QUERIES:
        box, found = waiting.pop(0)
        position = fractions(question, found)[0]
        span, floor = box[position] or question.theory.domains[position], found[position] // 1
        for part in (Interval(span.low, floor), Interval(floor + 1, span.high)):
            inner, queries = [*box[:position], part, *box[position + 1 :]], queries + 1
            if part.low <= part.high and (other := question.counterexample(inner)) is not None:
                if not fractions(question, polished := polish(question, other)):
                    return polished
                waiting += [(inner, other)] * bool(fractions(question, other))
    return point


def storable(question: Question, point: Point, valid: Callable[[Point], bool]) -> Point | None:
    """A valid point at or next to this one that stays feasible in the data's own width of float, if one is found."""
    holds = question.theory.holds_as_stored
    if holds(point):
        return point
    pairs = enumerate(zip(question.features, point, question.point, strict=True))
    moved = [at for at, (f, value, own) in pairs if isinstance(f, Number) and f.single and abs(value - own) > 0]
    options = []
    for position in moved:
        value = point[position]
        step = 10.0 ** (math.floor(math.log10(abs(value) or 1)) - 4)
        near = [float(f"{value + way * step:.6g}") for way in (1, -1)]
        options.append([value, *near, float(np.float32(value)), round(value * 64) / 64])
    for values in islice(product(*options), _STORABLE_TRIALS):
        trial = tuple(dict(zip(moved, values, strict=True)).get(at, own) for at, own in enumerate(point))
        if holds(trial) and valid(trial):
            return trial
    return None if holds(question.point) else point  # the row's own values may be what does not fit


def natural(question: Question, position: int, tier: int) -> Span:
    """The values that a changed feature may take. Tier 1 adds no missing or unknown value to the row,
    and tier 2 also stays within the range of the data."""
    feature, kept = question.features[position], question.kept[position]
    if not tier:
        return None
    if isinstance(feature, Choice):
        return feature.listed | kept
    value = question.point[position]
    if tier == 2 and feature.seen is not None:
        low, high = feature.seen
        return Interval(low, high, True) if kept.missing else Interval(min(low, value), max(high, value))
    return Interval(-math.inf, math.inf, kept.missing)


def polish(question: Question, point: Point, box: Box | None = None) -> Point:
    """Moves a counterexample's numbers toward the row's and rounds them, while it stays one, and stays in `box`."""
    values, theory, classify = list(point), question.theory, question.oracle.reading.classify

    def accept(position: int, value: float) -> bool:
        question.check_clock()
        feature, span = question.features[position], box and box[position]
        trial = (*values[:position], value, *values[position + 1 :])
        fits = feature.holds(feature.everything, value) and (not span or feature.holds(span, value))  # type: ignore[arg-type]
        same = value == values[position]
        if same or (fits and theory.still_holds(trial, position) and classify(trial) in question.rivals):
            values[position] = value
            return True
        return False

    for position, (feature, own) in enumerate(zip(question.features, question.point, strict=True)):
        if values[position] == own or not isinstance(feature, Number) or math.isnan(values[position]):
            continue
        if accept(position, own):
            continue
        target = own if math.isfinite(own) else sum(feature.seen or (0.0, 0.0)) / 2
        far, near = feature.cell(values[position]), feature.cell(target)
        while abs(far - near) > 1:
            middle = (far + near) // 2
            low, high, _ = feature.span(middle)
            nearer = min(max(target, low), high)
            if feature.whole and not values[position] % 1 and math.isfinite(nearer):  # a count stays one
                nearer = float(math.ceil(nearer) if far > near else math.floor(nearer))
            far, near = (middle, near) if accept(position, nearer) else (far, middle)
        accept(position, feature.steady(values[position]))
        value = values[position]
        if math.isfinite(value):
            outward = value > target
            whole = [float(math.ceil(value) if up else math.floor(value)) for up in (outward, not outward)]
            nearby = chain.from_iterable(zip(roundings(value, outward), roundings(value, not outward), strict=True))
            any(accept(position, feature.steady(rounded)) for rounded in chain(whole * feature.whole, nearby))
    return tuple(values)


def shortened(row: SymbolicRow, literals: list[int], point: Point, deadline: float) -> Point:
    """A point that meets the same literals, with short numbers where it can have them."""
    with suppress(Undecided):
        for position, feature in enumerate(row.space.features):
            value = point[position]
            if isinstance(feature, Choice) or not math.isfinite(value) or value == next(roundings(value, True)):
                continue
            for short in chain(*zip(roundings(value, True), roundings(value, False), strict=True)):
                trial = (*point[:position], short, *point[position + 1 :])
                pairs = zip(row.space.features, trial, strict=True)
                box = [f.keep(v) if isinstance(f, Choice) or v != v else Interval(v, v) for f, v in pairs]
                if row.sat.solve([*literals, *row.assumptions(box)], deadline):
                    point = trial
                    break
    return point


def commonplace(space: Space) -> Point:
    """A point of middling numbers and the commonest categories, which is nobody's own."""
    return tuple(
        float(np.argmax([*feature.counts, 0]))
        if isinstance(feature, Choice)
        else min(max(feature.habit.middle // 1 if feature.integer else feature.habit.middle, feature.low), feature.high)
        if feature.habit
        else min(max(0.0, feature.low), feature.high)
        for feature in space.features
    )


def anonymous(space: Space, point: Point) -> Point:
    """A row of the data with each number cut to three digits, or else moved to the end of its cell."""
    pairs = zip(space.features, point, strict=True)
    return tuple(_blurred_in_cell(f, v) if isinstance(f, Number) and math.isfinite(v) else v for f, v in pairs)


def _blurred_in_cell(feature: Number, value: float) -> float:
    low, high, _ = feature.span(feature.cell(value))
    if low <= (short := float(f"{value:.3g}")) <= high:
        return short
    end = low if short < low else high  # which is the model's, and not the row's
    return next(
        (near for near in roundings(end, short < low) if low <= near <= high and not (feature.integer and near % 1)),
        end,
    )
