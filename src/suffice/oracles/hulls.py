"""A region as a network's first layer sees it: a sum over features, each of which mixes a few vertices.

A vertex is what a feature adds at one end of a piece. A *mix* has a weight for each vertex, and those of a feature add
up to one. Every point of the region is a mix, though not every mix is a point.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.oracles.pieces import Pieces, Region
from suffice.space import Box, Choice, Interval, Point
from suffice.space.features import MISSING, Floats

_OUTWARD = 1e-9  # the share of a piece by which a part of it is rounded
_FEW = 64  # whole numbers in a piece, up to which its parts end on them


class RegionHull:
    """Arrays have a row for each feature that can move the layer, padded to the most vertices that any has."""

    def __init__(
        self, pieces: Pieces, region: Region, box: Box, start: Point, near: Point, tied: Sequence[int]
    ) -> None:
        """The region is that of `box`. Other features keep their values in `start`, which lies in it.

        In a piece where its value makes no difference, a feature keeps close to `near`.
        """
        self._pieces, self.box, self._start, self.tied = pieces, box, start, tied
        low, high = pieces.ends(region)
        moving = region.alive & pieces.sloped & (region.low < region.high)
        counts, (gaps, lines, shares) = region.alive + moving.astype(int), _imputed(pieces, region, moving, low, high)
        counts[gaps], self._imputed = 0, dict(zip(lines.tolist(), shares.tolist(), strict=True))
        piece = np.repeat(np.arange(len(counts)), counts)
        upper = np.append(False, piece[1:] == piece[:-1])
        vectors = np.where(upper[:, None], high[piece], low[piece])
        sizes = np.add.reduceat(counts, pieces.starts)
        first = sizes.cumsum() - sizes
        free = np.logical_or.reduceat((vectors != vectors[first][pieces.owner[piece]]).any(axis=1), first)
        self.positions = np.flatnonzero(free)
        slots = np.arange(sizes[free].max(initial=1))
        self.real: NDArray[np.bool_] = slots < sizes[free, None]
        index = first[free, None] + slots * self.real
        #: The layer's values with every feature at its first vertex.
        self.origin: Floats = pieces.biases + vectors[first].sum(axis=0)
        self._vectors, self._index = vectors, index
        self.piece = np.where(self.real, piece[index], -1)
        #: The vertex at the other end of the same piece, or itself.
        self.mate = slots + (moving[piece] * np.where(upper, -1, 1))[index] * self.real
        nearest = pieces.nearest(region, near)
        self._values = np.where(upper, region.high[piece], np.where(moving, region.low, nearest)[piece])[index]
        self._ends = region.low.tolist(), region.high.tolist()

    def vertices(self) -> Floats:
        """What each vertex adds to `origin`. With its padding, this can be far larger than the model."""
        return np.asarray(self._vectors[self._index] - self._vectors[self._index[:, :1]])

    def reach(self, rows: NDArray[np.intp], slots: NDArray[np.intp], start: Floats, width: Floats) -> Floats:
        """Some stretches of lines are measured away from a vertex. How wide each must be to hold the same points."""
        if not self._stops:
            return width
        width = width.copy()
        for at, piece in enumerate(self.piece[rows, slots].tolist()):
            if (stops := self._stops.get(piece)) is not None:
                away = (stops if self.mate[rows[at], slots[at]] > slots[at] else 1 - stops) - start[at]
                width[at] = min(away.max(initial=0, where=away <= width[at] + _OUTWARD / 10), width[at])
        return width

    @cached_property
    def _stops(self) -> dict[int, Floats]:
        """For each line of few whole numbers, the shares of its rise at which they and any imputed value lie."""
        stops = {}
        for piece in self.piece[self.mate > np.arange(self.mate.shape[1])].tolist():
            position, low, high = int(self._pieces.owner[piece]), self._ends[0][piece], self._ends[1][piece]
            if getattr(self._pieces.features[position], "integer", False) and high - low < _FEW:
                values = low + np.arange(high - low + 1)
                if (curve := self._pieces.curves.get(position)) is not None:
                    values = np.array(list(map(curve.at, values.tolist())))
                if values[-1] > values[0]:
                    shares = (values - values[0]) / (values[-1] - values[0])
                    stops[piece] = np.append(shares, self._imputed.get(piece, 0.0))
        return stops

    def real_mixes(self, mixes: Floats) -> Floats:
        """Each feature's weight is moved onto its heaviest piece."""
        mates = self.mates(mixes)
        heaviest = (mixes + np.where(self.mate == np.arange(mixes.shape[2]), 0, mates)).argmax(axis=2)
        kept = np.maximum(mixes, 0) * self.same_piece(heaviest)
        return np.asarray(kept / kept.sum(axis=2, keepdims=True))

    def mates(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[:, np.arange(len(self.mate))[:, None], self.mate]

    def same_piece(self, slots: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Given a vertex of each feature, the vertices of its piece."""
        return np.asarray(self.piece == self.piece[np.arange(len(self.piece)), slots][..., None])

    def point(self, mix: Floats) -> Point:
        """The point nearest a real mix."""
        values = list(self._start)
        for row, (position, slot) in enumerate(zip(self.positions.tolist(), mix.argmax(axis=1).tolist(), strict=True)):
            value, mate = float(self._values[row, slot]), self.mate[row, slot]
            if mate != slot and mix[row, mate] > 0:
                value = self._along(position, self.piece[row, slot], float(mix[row, max(slot, mate)]))
                value = float(round(value)) if getattr(self._pieces.features[position], "integer", False) else value
            values[position] = value + 0.0
        return tuple(values)

    def mixes(self, points: Sequence[Point]) -> Floats:
        """Mixes that resemble some points, which may lie outside the region."""
        values = np.reshape(points, (len(points), len(self._start)))[:, self.positions, None]
        lengths = np.abs(self._values - self.mates(self._values[None])[0])
        weights = np.nan_to_num(1 / (np.abs(values - self._values) + 1e-9 * lengths + 1e-100), nan=1e-100) * self.real
        return np.asarray(weights / weights.sum(axis=2, keepdims=True))

    def apart(self, point: Point, other: Point) -> NDArray[np.bool_]:
        """For each feature, whether two points lie in different pieces."""
        return np.asarray((self._pieces.locate(point) != self._pieces.locate(other))[self.positions])

    def beside(self, point: Point) -> NDArray[np.bool_]:
        """The vertices that keep each tied feature in the piece where a point has it, if that piece has any."""
        own = self.piece == self._pieces.locate(point)[self.positions, None]
        return np.where((np.isin(self.positions, self.tied) & own.any(axis=1))[:, None], own, self.real)

    def part(self, floor: Floats, width: Floats, alive: NDArray[np.bool_]) -> Box:
        """A part of the box that holds every point whose mix is `floor` and `width` more on `alive`."""
        part = list(self.box)
        for row, position in enumerate(self.positions.tolist()):
            slots, feature = np.flatnonzero(alive[row]), self._pieces.features[position]
            values, own = self._values[row, slots], self.piece[row, slots].tolist()
            if isinstance(feature, Choice):
                part[position] = sum(1 << int(value) for value in values)
                continue
            present = [piece for piece, value in zip(own, values, strict=True) if not math.isnan(value)]
            if not present:
                part[position] = MISSING
                continue
            low, high, least, most = self._ends[0][present[0]], self._ends[1][present[-1]], 0.0, 1.0
            if width[row] < 1:
                least, most = floor[row, slots[1]] - _OUTWARD, floor[row, slots[1]] + width[row] + _OUTWARD
                low, high = self._along(position, own[0], least), self._along(position, own[0], most)
                if feature.integer:
                    low, high = float(math.ceil(low)), float(math.floor(high))
            missing = len(present) < len(own) or least <= self._imputed.get(present[-1], math.nan) <= most
            part[position] = (Interval(low, high) if low <= high else MISSING)._replace(missing=bool(missing))
        return part

    def _along(self, position: int, piece: int, share: float) -> float:
        """The value at which a piece has made some share of its rise."""
        low, high = self._ends[0][piece], self._ends[1][piece]
        if (curve := self._pieces.curves.get(position)) is not None:
            return curve.reaching(share * (curve.at(high) - curve.at(low)), low, high)
        return float(min(max(low + share * (high - low), low), high))


def _imputed(
    pieces: Pieces, region: Region, moving: NDArray[np.bool_], low: Floats, high: Floats
) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Missing values that need no vertex, as they lie on their number's last piece; those pieces; and how far along."""
    alive = np.flatnonzero(region.alive)
    lines, gaps = alive[:-1], alive[1:]
    chosen = moving[lines] & np.isnan(region.low[gaps]) & (pieces.owner[lines] == pieces.owner[gaps])
    lines, gaps = lines[chosen], gaps[chosen]
    rise, run = low[gaps] - low[lines], high[lines] - low[lines]
    shares = np.clip((rise * run).sum(axis=1) / np.maximum((run * run).sum(axis=1), 1e-300), 0, 1)
    same = (np.abs(shares[:, None] * run - rise) <= 2**-49 * (np.abs(low[lines]) + np.abs(run))).all(axis=1)
    return gaps[same], lines[same], shares[same]
