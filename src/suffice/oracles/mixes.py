"""The oracle for a blend of trees and linear models.

The native search bounds each linear score by the most that it gets from each cell. It hands back boxes in which every
tree has one leaf, and there the search for additive scores takes over.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from suffice import _native
from suffice.constraints.theory import Theory
from suffice.models.model import Model
from suffice.models.networks import Blend
from suffice.oracles.blends import BlendReading, BlendSearch
from suffice.oracles.cells import compile_ensemble
from suffice.oracles.networks import NetworkOracle
from suffice.oracles.pieces import Region
from suffice.oracles.trees import CellJudge, Clause, engine
from suffice.oracles.votes import toward, voters_range
from suffice.space import Box, Interval, Number, Point
from suffice.space.features import Floats
from suffice.tables.table import Table

_HALVINGS = 5  # of the way to the row, inside a cell


class MixReading(BlendReading):
    def __init__(self, model: Model, blend: Blend, theory: Theory, data: Table | None) -> None:
        super().__init__(model, blend, theory, data)
        self.ensemble, split = compile_ensemble(model, self.space)
        self.reads |= split
        of_units, of_voters = (np.divide(own, sum(own) or 1) for own in (self.importance, self.ensemble.importance))
        self.importance = (of_units * len(self.pieces.biases) + of_voters * len(blend.voters)).tolist()
        self.engines: WeakKeyDictionary[Theory, _native.Engine] = WeakKeyDictionary()

    def lead(self, point: Point, classes: tuple[int, ...]) -> float:
        return self._weighed(classes[0], *self.pieces.at(point), self.ensemble.evaluate(point)[1])[1]

    def _weighed(self, label: int, scores: Floats, size: float, leads: list[float]) -> tuple[float, float]:
        """A bound on a class's lead, and an estimate of it."""
        units = (scores if label else -scores) + self.error(size)
        return self.ensemble.blend(label, units.tolist() + toward(label, leads))

    def ranges(self, points: Sequence[Point]) -> tuple[Floats, Floats]:
        voters = voters_range([self.ensemble.evaluate(point)[1] for point in points])
        low, high = map(np.hstack, zip(super().ranges(points), voters, strict=True))
        return low, high

    def classify(self, point: Point) -> int:
        known = *self.pieces.at(point), self.ensemble.evaluate(point)[1]
        for label in (0, 1):
            if self._weighed(label, *known)[0] < 0:
                return 1 - label
        return super().classify(point)

    def search(self, oracle: NetworkOracle, near: Point) -> "MixSearch":
        return MixSearch(self, oracle, near)


class MixSearch:
    def __init__(self, reading: MixReading, oracle: NetworkOracle, near: Point) -> None:
        if (theory := oracle.unbounded) not in reading.engines:
            reading.engines[theory] = engine(reading.ensemble, theory)
        self._units = _Units(reading, oracle, near)
        self._trees = _native.Search(reading.engines[theory], near, None, self._units.admit)

    @property
    def steps(self) -> int:
        return self._units.steps + self._trees.steps

    def attempt(self, box: Box, classes: tuple[int, ...], deadline: float, steps: int) -> tuple[bool, Point | None]:
        if len(classes) != 1:
            return True, self._units.find(box, classes, deadline)
        bounded = self._units.pose(self._trees, box, classes[0], deadline, clear=True)
        return (True, None) if bounded is None else self._trees.attempt(bounded, classes, deadline, steps)

    def pull(self, point: Point, order: Sequence[int], first: int, margin: float) -> Point | None:
        return self._units.pull(self._trees, point, order, first, margin)

    def find_clear(self, box: Box, classes: tuple[int, ...], deadline: float) -> Point | None:
        return self.find(box, classes, deadline, clear=True)

    def find(self, box: Box, classes: tuple[int, ...], deadline: float, clear: bool = False) -> Point | None:
        if len(classes) != 1:
            return self._units.find(box, classes, deadline)
        bounded = self._units.pose(self._trees, box, classes[0], deadline, clear)
        return None if bounded is None else self._trees.find(bounded, classes, deadline)


class _Units(BlendSearch):
    """The linear members' side of a query."""

    def __init__(self, reading: MixReading, oracle: NetworkOracle, near: Point) -> None:
        super().__init__(reading, oracle, near)
        self._ensemble, self._label = reading.ensemble, 0
        self._judge_cells = None if oracle.unbounded.clausal else CellJudge(oracle.unbounded, near)

    def pose(self, trees: _native.Search, box: Box, label: int, deadline: float, clear: bool) -> Box | None:
        """Gives the native search the terms of a query. Returns the box within the bounds, or None if that is empty."""
        self._begin(deadline, clear)
        pieces, region, sign, self._label = self._pieces, self._enter(box), 2 * label - 1, label
        if pieces.is_empty(region):
            return None
        most = np.where(region.alive[:, None], (sign * pieces.ends(region)).max(axis=0), 0.0)
        start = sign * pieces.biases + 2 * self._blend.error(pieces.largest_size(region))
        trees.weigh(start.tolist(), most.ravel())
        bounded = list(box)
        for position in self._blend.bounds:
            own = pieces.of(position)
            alive, low, high = region.alive[own], region.low[own], region.high[own]
            ends = low[:-1][alive[:-1]].min(initial=math.inf), high[:-1][alive[:-1]].max(initial=-math.inf)
            bounded[position] = Interval(float(ends[0]), float(ends[1]), bool(alive[-1]))
        return bounded

    def pull(
        self, trees: _native.Search, point: Point, order: Sequence[int], first: int, margin: float
    ) -> Point | None:
        """The native search moves features between cells, and before and after that numbers move inside theirs."""
        pieces, sign, goals = self._pieces, 2 * self._label - 1, self._goals
        point = self._slide(point, order, margin, 0)
        values, own = goals.copy(), pieces.locate(point)
        values[own] = point
        terms = pieces.base + pieces.slope * pieces.offsets(values)[:, None]
        trees.weigh((sign * pieces.biases).tolist(), sign * terms.ravel())
        if (moved := trees.pull(point, order, first, margin)) is None:
            return None
        return self._slide(tuple(values[pieces.locate(moved)].tolist()), order, margin, _HALVINGS)

    @cached_property
    def _goals(self) -> Floats:
        """Each cell's value nearest to the row."""
        pieces, whole = self._pieces, self._oracle.region
        return np.where(whole.alive, pieces.nearest(whole, self._near), pieces.anchor)

    def _slide(self, point: Point, order: Sequence[int], margin: float, halvings: int) -> Point:
        """Moves each number toward its cell's goal while the lead stays above minus the margin."""
        pieces, sign, label = self._pieces, 2 * self._label - 1, self._label
        values, own, scores = list(point), pieces.locate(point), sign * pieces.at(point)[0]
        voters = toward(label, self._ensemble.evaluate(point)[1])
        for at in order:
            piece, goal, feature = own[at], float(self._goals[own[at]]), pieces.features[at]
            if (
                not (isinstance(feature, Number) and feature.exact)
                or at in self._theory.tied
                or not abs(goal - values[at]) > 0
            ):
                continue
            trial = goal
            for _ in range(1 + halvings):
                ends = pieces.offsets(np.array([values[at], trial]), np.array([piece, piece]))
                moved = scores + sign * pieces.slope[piece] * (ends[1] - ends[0])
                if self._ensemble.blend(label, moved.tolist() + voters)[1] > -margin:
                    values[at], scores = trial, moved
                else:
                    goal = trial
                trial = values[at] / 2 + goal / 2
                trial = float(round(trial)) if feature.integer else trial
                if trial == values[at]:
                    break
        return tuple(values)

    def admit(self, cells: list[list[int]], query: Box, deadline: float) -> tuple[Point | None, Clause, bool]:
        """A point of the class in a box of cells, or else a clause against the box and whether that lasts."""
        if self._judge_cells is not None and (verdict := self._judge_cells(cells, query, deadline))[0] is None:
            return verdict
        pieces, alive = self._pieces, np.zeros(len(self._pieces.owner), dtype=bool)
        for start, own in zip(pieces.starts.tolist(), cells, strict=True):
            for first, end in zip(own[::2], own[1::2], strict=True):
                alive[start + first : start + end] = True
        region = Region(alive & self._region.alive, *self._region.copy()[1:])
        firsts = np.flatnonzero(region.alive)
        low, high = voters_range(
            [self._ensemble.evaluate(region.low[firsts[np.searchsorted(firsts, pieces.starts)]].tolist())[1]]
        )
        if (point := self._within(region, self._label, high[0] if self._label else -low[0])) is not None:
            return point, [], True
        outside = ([0, *own, feature.size] for own, feature in zip(cells, pieces.features, strict=True))
        return None, list(enumerate(outside)), False
