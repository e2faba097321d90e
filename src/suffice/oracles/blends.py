"""The oracle for a blend of additive scores: branch and bound over the features' pieces.

Members mostly agree on which value of a feature is best, and a value that is best for all is taken at once.
What is left moves each score little. There a line above each link makes the blend one sum, whose greatest
value bounds it.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from suffice.constraints.theory import Theory
from suffice.errors import Unrepresentable
from suffice.models.model import Cut, Model
from suffice.models.networks import Blend
from suffice.oracles.contract import Search
from suffice.oracles.networks import NetworkOracle, NetworkReading, NetworkSearch
from suffice.oracles.pieces import Region
from suffice.oracles.votes import Spread
from suffice.space import Box, Interval, Number, Point
from suffice.space.features import MISSING, Floats
from suffice.tables.table import Table

_GAP = 1e-9  # a lead in the blend that the search may overlook
_STEPS = np.linspace(0, 1, 129)  # of the staircase that holds a link from above


class BlendReading(NetworkReading):
    def __init__(self, model: Model, blend: Blend, theory: Theory, data: Table | None) -> None:
        super().__init__(model, blend.network, theory, data, blend.curved)
        assert isinstance(model.decision, Cut)
        self.blend, self.cut = blend, model.decision
        self.linear, self.tolerance = False, _GAP
        self.caveat = f"proved up to a tolerance of {_GAP:g} in the blended score, and {self.rounding}"
        weights = np.abs(blend.network.layers[0].weights).T
        whole = weights.sum(axis=1, keepdims=True)
        reach = np.maximum(whole, np.reshape(model.gains or whole, (-1, 1)))
        #: For each feature, the most of its terms' size that can be each unit's: all that is not plainly another's.
        self._shares = np.zeros((len(self.space), weights.shape[1]))
        columns = np.array([source.column for source in model.inputs[: len(weights)]], dtype=np.intp)
        np.maximum.at(self._shares, columns, (reach - whole + weights) / np.where(reach, reach, 1.0))

    def error(self, size: float) -> float:
        """How far the library's score for a unit may lie from ours."""
        return self._unit * size + self.blend.band

    def errors(self, region: Region) -> Floats:
        """The same for each unit over a region, so that one's vast term does not blur the others."""
        return self.error(self.pieces.least_size) + self._unit * (self.pieces.largest_sizes(region) @ self._shares)

    def lead(self, point: Point, classes: tuple[int, ...]) -> float:
        blend = float(self.blend.added(self.pieces.at(point)[0][:, None]).sum())
        return blend - self.cut.at if 1 in classes else self.cut.at - blend

    def ranges(self, points: Sequence[Point]) -> tuple[Floats, Floats]:
        """For each point, the least and the most that the library's score for each member can be."""
        scores, sizes = (np.array(part) for part in zip(*map(self.pieces.at, points), strict=True))
        errors = np.array(list(map(self.error, sizes)))[:, None]
        return scores - errors, scores + errors

    def classify(self, point: Point) -> int:
        return Spread(self.model, *self.ranges([point])).label(self.space, point)

    def disagreement(self, points: Floats) -> Sequence[int]:
        tame = np.flatnonzero(~(np.abs(points) > 1e25).any(axis=1))
        if not tame.size:
            return []
        spread = Spread(self.model, *self.ranges(points[tame].tolist()))
        return list(tame[spread.wrong(self.space.model_input(points[tame]))].tolist())

    def search(self, oracle: NetworkOracle, near: Point) -> Search:
        return BlendSearch(self, oracle, near)


class BlendSearch(NetworkSearch):
    """Scores and links are mirrored for the first class, so that more is always better."""

    def __init__(self, reading: BlendReading, oracle: NetworkOracle, near: Point) -> None:
        super().__init__(oracle, near)
        self._blend = reading
        self._free = ~np.isin(self._pieces.owner, self._tied)

    def find(self, box: Box, classes: tuple[int, ...], deadline: float, clear: bool = False) -> Point | None:
        self._begin(deadline, clear)
        if len(classes) != 1:
            return self._solver.find(self._solver.assumptions(box), deadline) if classes else None
        return self._within(self._enter(box).copy(), classes[0], np.empty(0))

    def _within(self, region: Region, label: int, voters: Floats) -> Point | None:
        """A point of the class, in a region all over which any voters have these leads for it at most."""
        if self._pieces.is_empty(region):
            return None
        waiting, error = [region], self._blend.errors(region)[:, None]
        while waiting:
            self._meter.spend(0)
            found, parts = self._open(waiting.pop(), label, error, voters)
            if found is not None:
                return found
            waiting += parts
        return None

    def _open(self, region: Region, label: int, error: Floats, voters: Floats) -> tuple[Point | None, list[Region]]:
        """A point of the class, or else the parts of the region that may hold one, the likeliest last."""
        pieces, sign = self._pieces, 2 * label - 1
        blend, start = self._blend.blend, sign * pieces.biases
        given = sign * blend.added(sign * np.append(start, voters)[:, None], sign)[len(start) :].sum()
        need = sign * self._blend.cut.at - self._blend.cut.band - given

        def added(scores: Floats) -> Floats:
            return sign * blend.added(sign * scores, sign)

        ends = sign * pieces.ends(region)
        most = pieces.most(region, ends)
        high = start + most.sum(axis=0)
        if added(high[:, None] + error).sum() < need:
            return None, []
        corner = pieces.corner(region, np.full(len(start), float(sign)), self._near)
        point = corner if self._feasible(corner) else self._feasible_in(region, corner)
        if point is None or self._blend.classify(point) == label:
            return point, []
        # The solver is given each number's hull. In a gap of it the trees differ, so such a point speaks for nothing.
        if point is not corner and (strays := np.flatnonzero(~region.alive[pieces.locate(point)])).size:
            return None, self._halves(region, int(strays[0]), [end.sum(axis=1) for end in ends])
        self._drop_beaten(region, ends, corner, sign)
        ends = sign * pieces.ends(region)
        least = -pieces.most(region, -ends)
        low = np.minimum(start + least.sum(axis=0), high)
        error = self._blend.errors(region)[:, None]
        grid = high[:, None] - (high - low)[:, None] * _STEPS[::-1]
        levels = added(grid + error)
        slopes = np.maximum(levels[:, -1] - levels[:, 0], 0) / np.maximum(high - low, error[:, 0] + 1e-200)
        lift = (levels[:, 1:] - slopes[:, None] * (grid[:, :-1] - error)).max(axis=1).sum()
        bound = min(levels[:, -1].sum(), lift + pieces.greatest(region, sign * slopes[None, :])[0])
        if bound < need:
            return None, []
        best = pieces.corner(region, sign * slopes, corner)
        if best != corner and self._feasible(best) and self._blend.classify(best) == label:
            return best, []
        varied = high - low > error[:, 0]
        # The point is known to fail, but it may do so by the rounding of one vote that others clearly win.
        if not varied.any() or bound <= added(sign * pieces.at(point)[0][:, None] - error).sum() + _GAP:
            if self._clear:
                raise Unrepresentable("rounding decides the class of some rows")
            return None, []
        pull = (slopes + 1e-3 * slopes.max() + 1e-200) * varied
        return None, self._halves(region, int(((most - least) @ pull).argmax()), [end @ pull for end in ends])

    def _feasible_in(self, region: Region, corner: Point) -> Point | None:
        """The corner, with values that meet the constraints for the features that they tie."""
        box: Box = [None] * len(corner)
        for position in self._tied:
            own = self._pieces.of(position)
            alive = np.flatnonzero(region.alive[own])
            if not isinstance(self._pieces.features[position], Number):
                box[position] = sum(1 << cell for cell in alive.tolist())
                continue
            low, high = (end[own][alive] for end in region[1:])
            missing = bool(np.isnan(low[-1]))
            box[position] = MISSING if np.isnan(low[0]) else Interval(float(low[0]), float(np.nanmax(high)), missing)
        return self._mend(corner, box)

    def _drop_beaten(self, region: Region, ends: Floats, corner: Point, sign: int) -> None:
        """Of a feature that nothing ties, drops the values that are no better than another for any member."""
        pieces = self._pieces
        own = pieces.locate(corner)
        kept = sign * (pieces.base[own] + pieces.slope[own] * pieces.offsets(np.array(corner), own)[:, None])
        beaten: NDArray[np.bool_] = (np.maximum(*ends) <= kept[pieces.owner]).all(axis=1) & self._free
        beaten[own] = False
        region.alive[beaten] = False
        rising, falling = ((way * sign * pieces.slope >= 0).all(axis=1) & pieces.sloped & self._free for way in (1, -1))
        region.low[rising], region.high[falling] = region.high[rising], region.low[falling]

    def _halves(self, region: Region, position: int, gains: Sequence[Floats]) -> list[Region]:
        own, feature = self._pieces.of(position), self._pieces.features[position]
        alive, parts = np.flatnonzero(region.alive[own]) + own.start, [region.copy(), region.copy()]
        if len(alive) > 1:
            best = np.maximum(*gains)
            halves = np.array_split(alive if isinstance(feature, Number) else alive[np.argsort(best[alive])], 2)
            parts[0].alive[halves[1]] = parts[1].alive[halves[0]] = False
            return parts if best[halves[1]].max() >= best[halves[0]].max() else parts[::-1]
        assert isinstance(feature, Number)
        piece = alive[0]
        low, high = float(region.low[piece]), float(region.high[piece])
        middle = min(
            max(math.floor(low / 2 + high / 2) if feature.integer else low / 2 + high / 2, low), feature.before(high)
        )
        parts[0].high[piece], parts[1].low[piece] = middle, feature.after(middle)
        return parts if gains[1][piece] >= gains[0][piece] else parts[::-1]
