"""Bounds for linear models, whose scores are sums over the features.

Hitting sets and boxes alone would need exponentially many queries to learn what a sum says at once.
These bounds only close branches and propose rows. Each allows for the library's rounding.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.oracles.networks import TOLERANCE, NetworkOracle
from suffice.oracles.pieces import Region
from suffice.oracles.question import Question
from suffice.reasoning.distances import Ruler
from suffice.reasoning.hitting import Demand
from suffice.space import Box, Point
from suffice.space.features import Floats

_Indexes: TypeAlias = NDArray[np.intp]

_HALVINGS = 50


class Relaxed(NamedTuple):
    """The nearest row that a sum allows, if one feature may stop between two of its values."""

    distance: float  # no wanted row of the box is nearer
    point: Point | None  # with that feature at the farther value
    marginal: Sequence[int]  # that feature, or several that tie


class Leads:
    """How far each class's score can rise against that of the row's own."""

    def __init__(self, question: Question, oracle: NetworkOracle) -> None:
        reading = oracle.reading
        self._question, self._whole, self._pieces = question, oracle.region, reading.pieces
        self._error = 2 * reading.error(self._pieces.largest_size(oracle.region)) + TOLERANCE
        self._base, self._slope = (
            part - part[:, [question.label]] for part in (reading.pieces.base, reading.pieces.slope)
        )
        own = self._pieces.locate(question.point)
        self._own = self._base[own] + self._pieces.offsets(np.array(question.point), own)[:, None] * self._slope[own]
        scores = reading.scores(question.point)[0]
        self._deficits = scores[question.label] - scores

    @staticmethod
    def of(question: Question) -> "Leads | None":
        return None if (oracle := question.oracle.linear) is None else Leads(question, oracle)

    def to_hold(self) -> list[Demand]:
        """What a sufficient set must deny each rival. Only untied features are sure to reach their extremes."""
        question, demands = self._question, []
        # Short of all the rivals, one that overtakes the row's class may yet lose to a class that is allowed.
        for rival in question.rivals if len(question.rivals) + 1 == len(self._deficits) else ():
            gains = self._best(self._whole, rival)
            gains[sorted(question.theory.tied)] = 0
            demands.append(Demand(gains.tolist(), float(gains.sum() - self._deficits[rival] - self._error)))
        return [demand for demand in demands if demand.need > 0]

    def to_change(self, spans: Box, classes: Sequence[int]) -> list[Demand]:
        """What the changed features must be able to gain, as shares of some wanted class's deficit."""
        region, needs = self._region(spans), self._deficits - self._error
        if not classes or needs[list(classes)].min() <= 0:
            return []
        return [Demand(np.max([self._best(region, c) / needs[c] for c in classes], axis=0).tolist(), 1.0)]

    def nearest(self, box: Box, classes: Sequence[int], rulers: Mapping[int, Ruler]) -> Relaxed:
        """The features without a ruler must be held."""
        region, pieces = self._region(box), self._pieces
        if pieces.is_empty(region):
            return Relaxed(math.inf, None, ())
        alive = np.flatnonzero(region.alive)
        low, high = region.low[alive], region.high[alive]
        # Gain and cost are both linear between these values of a piece.
        own = np.array(self._question.point)[pieces.owner[alive]]
        values = np.column_stack([np.clip(np.where(np.isnan(own), low, own), low, high), low, high]).ravel()
        alive = np.repeat(alive, 3)
        owners = pieces.owner[alive]
        pairs = zip(owners.tolist(), values.tolist(), strict=True)
        costs = np.array([rulers[f].cost(value) if f in rulers else 0.0 for f, value in pairs])
        options = (
            _relax(owners, values, costs, self._gains(values, alive, c), self._deficits[c] - self._error)
            for c in classes
        )
        return min(options, key=lambda option: option.distance)

    def _region(self, box: Box) -> Region:
        region = self._whole.copy()
        for position, span in enumerate(box):
            self._pieces.narrow(region, self._whole, position, span)
        return region

    def _gains(self, values: Floats, pieces: _Indexes, label: int) -> Floats:
        added = self._base[pieces, label] + self._pieces.offsets(values, pieces) * self._slope[pieces, label]
        return np.asarray(added - self._own[self._pieces.owner[pieces], label])

    def _best(self, region: Region, label: int) -> Floats:
        """The most that each feature can gain."""
        alive, best = np.flatnonzero(region.alive), np.zeros(len(self._own))
        for ends in (region.low, region.high):
            np.maximum.at(best, self._pieces.owner[alive], self._gains(ends[alive], alive, label))
        return best


def _relax(owners: _Indexes, values: Floats, costs: Floats, gains: Floats, need: float) -> Relaxed:
    """Picks one value a feature. Any price for a unit of gain gives a bound, and bisection finds the best."""
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    if np.maximum.reduceat(gains, starts).sum() < need:
        return Relaxed(math.inf, None, ())

    def choose(price: float) -> _Indexes:
        net = costs - price * gains
        least = np.flatnonzero(net == np.minimum.reduceat(net, starts)[owners])
        return np.asarray(least[np.searchsorted(least, starts)])

    low, high = -100.0, 100.0  # the logarithm of the price
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if gains[choose(math.exp(middle))].sum() >= need else (middle, high)
    short, enough = choose(math.exp(low)), choose(math.exp(high))
    bound = costs[short].sum() + math.exp(low) * (need - gains[short].sum())
    return Relaxed(float(bound), tuple(values[enough].tolist()), np.flatnonzero(short != enough).tolist())
