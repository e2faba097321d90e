"""What a change may do. Values like the data's are preferred, but only the last tier can show that there is none."""

import math
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from suffice.oracles.question import Question
from suffice.reasoning.distances import default_scale, on_grid
from suffice.reasoning.duality import mask_of
from suffice.space import Box, Choice, Interval, Number, Span
from suffice.space.habits import Grid


class Tier(IntEnum):
    TYPICAL = 0  # the categories, the range and the special codes of the data
    WHOLE = 1  # any known category, and whole numbers where the column seems to hold those
    REPORTABLE = 2  # any value but a missing one, or a category beyond the model's list
    ANY = 3


@dataclass(frozen=True)
class Wish:
    """What the user asks of a change. A feature that may neither rise nor fall is fixed."""

    classes: tuple[int, ...]
    never_fall: Collection[int]
    never_rise: Collection[int]
    scales: Mapping[int, float]


@dataclass(frozen=True)
class Leeway:
    """What may be changed, and to what end."""

    classes: tuple[int, ...]
    spans: Box  # the values that each feature may take, its own among them
    grids: Mapping[int, Grid]  # for the numbers that keep to one
    scales: Sequence[float]


def reach(question: Question, wish: Wish) -> Box:
    """The spans that the user's own restrictions leave, whatever bounds the oracle has."""
    spans: Box = []
    for position, (feature, own) in enumerate(zip(question.features, question.point, strict=True)):
        span = question.oracle.unbounded.domains[position]
        up, down = position in wish.never_fall, position in wish.never_rise
        absent = own >= len(feature.values) if isinstance(feature, Choice) else math.isnan(own)
        if (up and down) or ((up or down) and absent):
            span = question.kept[position]
        elif isinstance(feature, Number):
            span = Interval(own if up else span.low, own if down else span.high, span.missing and not (up or down))
        elif up or down:
            order = sorted(range(len(feature.values)), key=feature.values.__getitem__, reverse=down)  # type: ignore[arg-type]
            span &= mask_of(order[order.index(int(own)) :])
        spans.append(span)
    return spans


def leeway(question: Question, wish: Wish, tier: Tier) -> Leeway:
    spans, grids = reach(question, wish), {}
    for position, (feature, own) in enumerate(zip(question.features, question.point, strict=True)):
        kept, span = question.kept[position], spans[position]
        if span == kept:
            continue
        if isinstance(feature, Choice):
            spans[position] = span & (kept | _categories(feature, tier))
            continue
        low, high, grid = _numbers(feature, own, tier)
        most, bounds = math.inf if math.isinf(own) else sys.float_info.max, question.theory.domains[position]
        low, high = max(span.low, bounds.low, min(low, own), -most), min(span.high, bounds.high, max(high, own), most)
        spans[position] = Interval(low, high, math.isnan(own) or (span.missing and tier == Tier.ANY))
        if (grid := grid.holding(own)) != Grid():
            grids[position], spans[position] = grid, on_grid(spans[position], grid)
    defaults = list(map(default_scale, question.features, question.theory.domains))
    for position, column in enumerate(question.oracle.reading.model.columns):
        defaults[position] *= column.kind != "category"
    return Leeway(wish.classes, spans, grids, [wish.scales.get(f, scale) for f, scale in enumerate(defaults)])


def _categories(feature: Choice, tier: Tier) -> Span:
    if tier == Tier.TYPICAL and any(feature.counts):
        return mask_of(cell for cell, count in enumerate(feature.counts) if count)
    return feature.everything if tier == Tier.ANY else feature.ordinary if tier == Tier.REPORTABLE else feature.listed


def _numbers(feature: Number, own: float, tier: Tier) -> tuple[float, float, Grid]:
    habit = feature.habit
    if tier == Tier.TYPICAL and habit is not None:
        return *habit.usual, Grid(feature.whole, habit.grid.holes)
    if tier > Tier.WHOLE or not feature.whole:
        return -math.inf, math.inf, Grid(feature.integer)
    # Codes and counts start at 0, and flags end at 1.
    negative = own < 0 or feature.integer or (habit is not None and habit.low < 0)
    return -math.inf if negative else 0.0, 1.0 if feature.style == "flag" else math.inf, Grid(whole=True)
