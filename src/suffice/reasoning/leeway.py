"""What a change may do. Values like the data's are preferred, but only the last tier can show that there is none."""

import math
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from suffice.oracles.question import Question
from suffice.reasoning.distances import default_scale, on_grid
from suffice.reasoning.duality import mask_of
from suffice.reasoning.offers import Offer
from suffice.space import Box, Choice, Feature, Interval, Number, Span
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
    offers: Mapping[int, Offer | int]  # the new values allowed. Those of a choice may be a mask of cells
    orders: Mapping[int, tuple[int, ...]]  # for the choices that have one, their cells from the lowest up


@dataclass(frozen=True)
class Leeway:
    """What may be changed, and to what end."""

    classes: tuple[int, ...]
    spans: Box  # the values that each feature may take, its own among them
    grids: Mapping[int, Grid]  # for the numbers that keep to one
    scales: Sequence[float]
    reach: Box  # the spans by the user's restrictions alone
    offered: Mapping[int, Grid]  # the grids by those, and by whether a number is whole
    orders: Mapping[int, tuple[int, ...]]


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
            order = wish.orders[position][:: -1 if down else 1]
            span &= mask_of(order[order.index(int(own)) :])
        if (offer := wish.offers.get(position)) is not None:
            span = _offered(feature, span, offer, own)
        spans.append(span)
    return spans


def _offered(feature: Feature, span: Span, offer: Offer | int, own: float) -> Span:
    """The least part of a span that holds the row's own value and those offered."""
    if isinstance(feature, Choice):
        if isinstance(offer, Offer):
            offer = mask_of(cell for cell, value in enumerate(feature.values) if offer.allows(value))  # type: ignore[arg-type]
        return span & (offer | feature.keep(own))
    assert isinstance(offer, Offer)
    return Interval(max(span.low, min(offer.low, own)), min(span.high, max(offer.high, own)), math.isnan(own))


def leeway(question: Question, wish: Wish, tier: Tier) -> Leeway:
    widest = reach(question, wish)
    spans, grids, offered = widest.copy(), {}, dict[int, Grid]()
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
        grid = grid.holding(own)
        if isinstance(offer := wish.offers.get(position), Offer):
            offered[position] = offer.grid(Grid(grid.whole), own, feature.integer)
            grid = offer.grid(grid, own, feature.integer)
        if grid != Grid():
            grids[position], spans[position] = grid, on_grid(spans[position], grid)
    defaults = list(map(default_scale, question.features, question.theory.domains))
    for position, column in enumerate(question.oracle.reading.model.columns):
        defaults[position] *= column.kind != "category"
    scales = [wish.scales.get(f, scale) for f, scale in enumerate(defaults)]
    return Leeway(wish.classes, spans, grids, scales, widest, offered, wish.orders)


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
