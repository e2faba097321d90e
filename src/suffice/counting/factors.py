"""The conditions of a reason that count toward the row's class, and the few of them that fit a letter."""

import math
from collections.abc import Collection, Sequence
from functools import reduce
from itertools import combinations
from operator import and_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.models.bitsets import pack
from suffice.oracles.leads import lead
from suffice.oracles.question import Question
from suffice.reasoning.ranges import inward
from suffice.space import Choice, Interval, Number, Span
from suffice.space.crowd import Crowd
from suffice.space.features import MISSING, Floats
from suffice.space.habits import Grid, blurred

SLIGHT = 0.05  # of the greatest effect. A factor with less is not listed
_VALUES = 100  # that stand for a column with more
_ROWS = 200  # of the data, among which a hidden factor is tried
_CANDIDATES = 12
_AS_PRECISE = 0.005  # a difference in precision that gives way to greater effects


class Typical(NamedTuple):
    """The data's values of a column, or of a group of dummies."""

    values: list[list[float]]
    weights: Floats
    middle: list[float]  # the median of a number, or else the commonest value


def typical(crowd: Crowd, columns: Sequence[int]) -> Typical:
    if len(columns) == 1:
        distinct, counts = np.unique(crowd.points[:, columns[0]], return_counts=True)
        values = distinct[:, None]
    else:
        values, counts = np.unique(crowd.points[:, list(columns)], return_counts=True, axis=0)
    middle, total = int(counts.argmax()), counts.cumsum()
    if len(columns) == 1 and isinstance(crowd.space.features[columns[0]], Number):
        middle = int(np.searchsorted(total, counts[~np.isnan(values[:, 0])].sum() / 2))
    chosen = np.arange(len(values))
    if len(values) > _VALUES:
        evenly = np.searchsorted(total, (np.arange(_VALUES) + 0.5) / _VALUES * total[-1])
        chosen, counts = np.unique(evenly, return_counts=True)
    return Typical(values[chosen].tolist(), counts / counts.sum(), values[middle].tolist())


class Effect(NamedTuple):
    """How far the class's lead falls, on average, when typical values stand in for the row's."""

    alone: float
    #: Where `alone` is nil, as another ground hides it: the same with all that is outside the reason typical too.
    hidden: float = 0.0
    #: For a number, the middle one of the typical values that lower the lead, on the side where they do so most.
    better: float = math.nan

    @property
    def size(self) -> tuple[float, float]:
        return self.alone, self.hidden


def effect(question: Question, crowd: Crowd, columns: Sequence[int], usual: Typical, reason: Collection[int]) -> Effect:
    """It is negative if the middle value would raise the lead, whatever the others do."""
    reading, label = question.oracle.reading, question.label

    def at(values: Sequence[float], point: Sequence[float] = question.point) -> float:
        question.check_clock()
        other = list(point)
        for position, value in zip(columns, values, strict=True):
            other[position] = value
        return lead(reading, tuple(other), label)

    own = [question.point[position] for position in columns]
    start = at(own)
    falls = start - np.array([at(values) for values in usual.values])
    if falls.any():
        middle = start - at(usual.middle)
        better = _better(np.array(usual.values)[:, 0], np.maximum(falls, 0) * usual.weights, own[0])
        return Effect(middle if middle < 0 else float(falls @ usual.weights), better=better)
    rows = crowd.points[:: math.ceil(len(crowd.points) / _ROWS)].copy()
    theirs = rows[:, list(columns)].tolist()
    rows[:, list(reason)] = [question.point[position] for position in reason]
    return Effect(
        0.0, float(np.mean([at(own, row) - at(v, row) for v, row in zip(theirs, rows.tolist(), strict=True)]))
    )


def _better(values: Floats, gains: Floats, own: float) -> float:
    side = max(values < own, values > own, key=lambda side: gains[side].sum())
    outward = np.flatnonzero(side & (gains > 0))
    outward = outward[np.argsort(abs(values[outward] - own))]
    total = gains[outward].cumsum()
    return float(values[outward[np.searchsorted(total, total[-1] / 2)]]) if len(total) else math.nan


def sayable(question: Question, position: int, span: Span, better: float) -> Span:
    """A condition as a letter puts it: with short bounds, and over present and known values unless the row's is not.

    Given a `better` value, a range keeps only its end on that side, moved in if need be to shut that value out.
    """
    feature, own = question.oracle.unbounded.space.features[position], question.point[position]
    if isinstance(feature, Choice):
        return span & feature.listed if own < len(feature.values) else feature.keep(own)
    if not math.isfinite(own):
        return MISSING if math.isnan(own) else Interval(own, own)
    domain, grid = question.oracle.unbounded.domains[position], Grid(feature.whole and not own % 1)
    low = inward(feature, span.low, own, grid) if span.low > domain.low else -math.inf
    high = inward(feature, span.high, own, grid) if span.high < domain.high else math.inf
    if math.isfinite(better):
        up = better < own
        past = (grid.up if up else grid.down)(feature.after(better) if up else feature.before(better))
        end = feature.steady(blurred(past, up))  # so that it is no one row's own
        low, high = (min(max(low, end), own), math.inf) if up else (-math.inf, max(min(high, end), own))
    return Interval(low, high)


def choose(
    effects: Sequence[float], meets: Sequence[NDArray[np.bool_]], agree: NDArray[np.bool_], most: int
) -> list[int]:
    """Of factors by falling effect, the first and those that with it give the most precision over the data."""
    if len(effects) <= most:
        return list(range(len(effects)))
    *masks, right = map(pack, (*meets[: max(most, _CANDIDATES)], agree))

    def precision(subset: tuple[int, ...]) -> float:
        rows = reduce(and_, (masks[at] for at in subset))
        return (rows & right).bit_count() / (rows.bit_count() + 1)  # so that a thin slice does not look perfect

    scores = {(0, *rest): precision((0, *rest)) for rest in combinations(range(1, len(masks)), most - 1)}
    enough = max(scores.values()) - _AS_PRECISE
    return list(max((own for own in scores if scores[own] >= enough), key=lambda own: sum(effects[at] for at in own)))
