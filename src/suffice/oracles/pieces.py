"""A network's first layer as a sum over features, each of which adds a line on each of its cells.

That folds the preprocessing in: one-hot columns are one feature, and an imputed value is the
missing cell's own. The greatest value of any linear function of that layer over a box is then found
one feature at a time. Under a curve, such as a logarithm, the line runs over the curve's value. As that never
falls, the greatest value is still met at an end of a cell, and nothing is approximated.
"""

import math
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.models.floats import last_where
from suffice.models.model import Input, Model
from suffice.models.networks import Network
from suffice.space import Choice, Feature, Point, Space, Span
from suffice.space.features import Floats

_FAR = 1e30  # a slope is measured over at most this much of a cell


class Region(NamedTuple):
    """A box, as the part of each piece that lies in it."""

    alive: NDArray[np.bool_]
    low: Floats
    high: Floats

    def copy(self) -> "Region":
        return Region(self.alive.copy(), self.low.copy(), self.high.copy())


class Bend:
    """A curved input, one value at a time."""

    def __init__(self, source: Input) -> None:
        self._encode = source.encode
        self.at: Callable[[float], float] = lru_cache(4096)(lambda value: float(source.encode(np.array([value]))[0]))

    def reaching(self, rise: float, low: float, high: float) -> float:
        """The last value from `low` to `high` at which it has risen by no more than this."""
        level = self.at(low) + rise
        if rise <= 0 or level >= self.at(high) - 1e-12 * (self.at(high) - self.at(low)):
            return low if rise <= 0 else high
        return float(last_where(lambda values: self._encode(values) <= level, np.array([low]), np.array([high]))[0])


class Pieces:
    """One piece for each cell of each feature. At x, a piece adds `base + slope * offset(x)`."""

    def __init__(self, model: Model, network: Network, space: Space, curved: Collection[int] = ()) -> None:
        self.features = space.features
        self.curves: dict[int, Bend] = {}  # by feature
        sizes = [feature.size for feature in space.features]
        self.starts = np.cumsum([0, *sizes[:-1]])
        self.owner = np.repeat(np.arange(len(space)), sizes)
        self.low, self.high = (np.concatenate(ends) for ends in zip(*map(_ends, space.features), strict=True))
        middles = [sum(getattr(feature, "seen", None) or (0.0, 0.0)) / 2 for feature in space.features]
        self.anchor = np.clip(np.array(middles)[self.owner], self.low, self.high)
        weights, self.biases = network.layers[0]
        self.base, self.slope = np.zeros((2, len(self.owner), len(weights)))
        #: With `growth` for each unit from the anchor: how large the terms that a piece adds to a score can be.
        self.size, self.growth = np.zeros((2, len(self.owner)))
        reach = np.ones(len(network.layers[-1].biases))
        self.least_size = 0.0
        for layer in reversed(network.layers):
            self.least_size += float(reach @ np.abs(layer.biases))
            reach = reach @ np.abs(layer.weights)
        reach = np.maximum(reach, model.gains) if model.gains else reach
        sources = model.inputs[: network.inputs]
        for index, (source, column, gain) in enumerate(zip(sources, weights.T, reach, strict=True)):
            feature, own = space.features[source.column], self.of(source.column)
            if isinstance(feature, Choice):
                value = np.where(feature.accepted, source.on_cells(feature), 0.0)
                cells = np.flatnonzero(value)  # of a one-hot column, just one
                self.base[cells + own.start] += np.outer(value[cells], column)
                self.size[cells + own.start] += gain * np.abs(value[cells])
                continue
            accepted = np.flatnonzero(feature.hold(feature.everything, self.anchor[own])) + own.start
            anchor = self.anchor[accepted]
            value, slope = source.encode(anchor), np.zeros(len(accepted))
            if index in curved:
                self.curves[source.column] = Bend(source)
                slope, anchor = (self.low < self.high)[accepted].astype(float), value
            elif feature.exact and model.columns[source.column].exact:
                low, high = (np.clip(end[accepted], anchor - _FAR, anchor + _FAR) for end in (self.low, self.high))
                np.divide(source.encode(high) - source.encode(low), high - low, out=slope, where=low < high)
            self.base[accepted] += np.outer(value, column)
            self.slope[accepted] += np.outer(slope, column)
            self.size[accepted] += gain * (np.abs(value) + np.abs(slope * np.where(slope, anchor, 0.0)))
            self.growth[accepted] += gain * np.abs(slope)
        self.sloped = np.asarray(self.slope.any(axis=1))
        self.bent = self.sloped & np.isin(self.owner, list(self.curves))

    def of(self, position: int) -> slice:
        start = int(self.starts[position])
        return slice(start, start + self.features[position].size)

    def offsets(self, values: Floats, pieces: NDArray[np.intp] | slice = slice(None)) -> Floats:
        """How far values lie from their pieces' anchors, where that matters. Under a curve, how far its values do."""
        offsets = np.zeros(len(values))
        np.subtract(values, self.anchor[pieces], out=offsets, where=self.sloped[pieces])
        if self.curves:
            bent = np.flatnonzero(self.bent[pieces])
            parts = (part[bent].tolist() for part in (self.owner[pieces], values, self.anchor[pieces]))
            offsets[bent] = [
                self.curves[f].at(x) - self.curves[f].at(anchor) for f, x, anchor in zip(*parts, strict=True)
            ]
        return offsets

    def locate(self, point: Point) -> NDArray[np.intp]:
        return np.asarray(self.starts + [f.cell(value) for f, value in zip(self.features, point, strict=True)])

    def at(self, point: Point) -> tuple[Floats, float]:
        """The layer's values at a point, and how large the terms of a score can be there."""
        pieces = self.locate(point)
        offsets = self.offsets(np.array(point), pieces)
        size = self.least_size + self.size[pieces].sum() + np.abs(offsets) @ self.growth[pieces]
        return self.biases + self.base[pieces].sum(axis=0) + offsets @ self.slope[pieces], float(size)

    def largest_size(self, region: Region) -> float:
        return float(self.least_size + self.largest_sizes(region).sum())

    def largest_sizes(self, region: Region) -> Floats:
        """How large the terms from each feature can be."""
        offsets = np.maximum(np.abs(self.offsets(region.low)), np.abs(self.offsets(region.high)))
        sizes = np.where(region.alive, self.size + offsets * self.growth, 0.0)
        return np.maximum.reduceat(sizes, self.starts)

    def narrow(self, region: Region, within: Region, position: int, span: Span) -> None:
        """Sets one feature of a region to the part of `within` that lies in a span, or to all of it."""
        own, feature = self.of(position), self.features[position]
        alive, low, high = within.alive[own], within.low[own], within.high[own]
        if span is not None and isinstance(feature, Choice):
            alive = alive & flags(span, feature.size)
        elif span is not None:
            least, most = (np.ceil(span.low), np.floor(span.high)) if feature.integer else span[:2]  # type: ignore[union-attr]
            inside = np.maximum(low, least) <= np.minimum(high, most)
            inside[-1] = span.missing
            alive = alive & inside
            low, high = np.where(alive, np.maximum(low, least), low), np.where(alive, np.minimum(high, most), high)
        region.alive[own], region.low[own], region.high[own] = alive, low, high

    def is_empty(self, region: Region) -> bool:
        return not np.logical_or.reduceat(region.alive, self.starts).all()

    def ends(self, region: Region) -> Floats:
        """What each piece adds at its low end, and at its high end."""
        return np.stack([self.base + self.slope * self.offsets(end)[:, None] for end in region[1:]])

    def most(self, region: Region, ends: Floats) -> Floats:
        """The most that each feature adds to each unit, given such ends."""
        return np.maximum.reduceat(np.where(region.alive[:, None], ends.max(axis=0), -math.inf), self.starts)

    def greatest(self, region: Region, directions: Floats) -> Floats:
        """For each row of `directions`, its greatest product with the layer over a region."""
        slopes = directions @ self.slope.T
        gains = directions @ self.base.T + np.maximum(*(slopes * self.offsets(end) for end in region[1:]))
        best = np.maximum.reduceat(np.where(region.alive, gains, -math.inf), self.starts, axis=1)
        return np.asarray(directions @ self.biases + best.sum(axis=1))

    def nearest(self, region: Region, near: Point) -> Floats:
        """Each piece's value in a region that is nearest to a point, or to its anchor where the point has none."""
        wish = np.array(near)[self.owner]
        return np.asarray(np.clip(np.where(np.isnan(wish), self.anchor, wish), region.low, region.high))

    def corner(self, region: Region, direction: Floats, near: Point) -> Point:
        """Where that product is greatest, keeping to `near` where it makes no difference."""
        slopes, wish = self.slope @ direction, np.array(near)[self.owner]
        values = np.where(slopes > 0, region.high, np.where(slopes < 0, region.low, self.nearest(region, near)))
        gains = np.where(region.alive, self.base @ direction + slopes * self.offsets(values), -math.inf)
        kept = (values == wish) | (np.isnan(values) & np.isnan(wish))
        best = np.flatnonzero(~(gains < np.maximum.reduceat(gains, self.starts)[self.owner]))
        best = best[np.lexsort((~kept[best], self.owner[best]))]
        return tuple((values[best[np.searchsorted(self.owner[best], np.arange(len(self.starts)))]] + 0.0).tolist())


def flags(mask: int, size: int) -> NDArray[np.bool_]:
    packed = (mask & (1 << size) - 1).to_bytes(size // 8 + 1, "little")
    return np.unpackbits(np.frombuffer(packed, np.uint8), count=size, bitorder="little").astype(bool)


def _ends(feature: Feature) -> tuple[Floats, Floats]:
    """The least and greatest value of each cell, which are NaN for a number's missing cell."""
    if isinstance(feature, Choice):
        return np.arange(float(feature.size)), np.arange(float(feature.size))
    spans = np.array([feature.span(cell)[:2] for cell in range(feature.size - 1)] + [(math.nan, math.nan)])
    return spans[:, 0], spans[:, 1]
