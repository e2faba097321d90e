"""Tight bounds on a network's least lead, over many parts of a hull at once.

Let feature i add between m_i and M_i to a unit of the first layer. For any shares s_i from 0 to 1,

    relu(b + sum c_i)  <=  sum s_i (c_i - m_i)  +  relu(b + sum (M_i - s_i (M_i - m_i))).

One line over the unit's whole range is the case of equal shares. A share for each feature gives the unit's convex hull
over a box, which is exact at every corner (Anderson and others, "Strong mixed-integer programming formulations for
trained neural networks", 2020). Each term s_i (c_i - m_i) can be lowered to relu(c_i - k_i), with the *knee* k_i that
keeps its ends. Below a unit lies a line of any slope from 0 to 1, and later layers have one line above.

Any shares and slopes give a true bound, so no proof rests on how `tuning` chooses them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.models.networks import Layer
from suffice.oracles.hulls import RegionHull
from suffice.space.features import Floats

Array: TypeAlias = NDArray[Any]


@dataclass
class HullParts:
    """A row for each part, which holds `floor + width * mix` for every mix of its `alive` vertices."""

    floor: Floats
    width: Floats
    alive: NDArray[np.bool_]
    low: Floats  # bounds on what each hidden unit takes in, in one row for all layers
    high: Floats
    depth: NDArray[np.intp]
    mix: Array  # where the bound seems to be met. This and the rest are tuned, and handed on to smaller parts
    active: Array  # how far each unit with shares is on there
    shares: Array
    slopes: Array
    blend: Array  # weights for the leads, whose mean is no less than the least

    def __len__(self) -> int:
        return len(self.depth)

    def __getitem__(self, rows: Array | np.intp | slice) -> "HullParts":
        return HullParts(*(array[rows] for array in vars(self).values()))

    def __add__(self, other: "HullParts") -> "HullParts":
        return HullParts(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


class Envelope:
    """A network over a hull. Its last layer gives the leads."""

    def __init__(self, hull: RegionHull, layers: Sequence[Layer], ranges: Sequence[tuple[Floats, Floats]]) -> None:
        """`layers` are those after the first, and `ranges` bound what each hidden one takes in."""
        helps = (layers[0].weights > 0).any(axis=0) | (len(layers) > 1)
        bent = helps & (ranges[0][0] < 0) & (ranges[0][1] > 0)
        order = np.argsort(~bent, kind="stable")
        self.hull, self.shared = hull, int(bent.sum())  # so many units need shares, and they come first
        self.origin, self.vertices = hull.origin[order], np.ascontiguousarray(hull.vertices()[:, :, order])
        self.flat = self.vertices.reshape(-1, len(order))
        self.least, self.most = self.vertices.min(axis=1), self.vertices.max(axis=1)
        self.layers = [Layer(layers[0].weights[:, order], layers[0].biases), *layers[1:]]
        ends = np.cumsum([0, *(layer.weights.shape[1] for layer in layers)]).tolist()
        self.units = list(map(slice, ends, ends[1:]))
        #: The most units that an integer program would branch on.
        self.switches = self.shared + sum(int(((low < 0) & (high > 0)).sum()) for low, high in ranges[1:])
        #: The work of tuning one part for a round, in numbers.
        self.effort = len(self.vertices) * (self.shared + 1) * len(layers) + self.flat.size * len(layers) // 8
        # Where later layers are wide, the products that bound them cost more than that.
        products, back = 0, 2 * self.flat.size
        for layer in layers[:-1]:
            products += 2 * len(layer.biases) * (back + 30 * layer.weights.shape[1])
            back += layer.weights.size
        self.effort = max(self.effort, products // 200)
        self._ranges = [np.concatenate([first[order], *rest]) for first, *rest in zip(*ranges, strict=True)]

    def whole(self) -> HullParts:
        real, (low, high), leads = self.hull.real, self._ranges, len(self.layers[-1].biases)
        on = np.clip(high / np.maximum(high - low, 1e-300), 0, 1)
        shares = np.tile(on[: self.shared], (len(real), 1))
        tuned = real / real.sum(axis=1, keepdims=True), on[: self.shared], shares, on, np.full(leads, 1 / leads)
        exact: tuple[Array, ...] = np.zeros(real.shape), np.ones(len(real)), real, low, high, np.array(0)
        return HullParts(*(array[None].copy() for array in exact), *(array[None].astype(np.float32) for array in tuned))


class Bounding:
    """One visit to some parts, which it changes in place."""

    def __init__(self, envelope: Envelope, parts: HullParts) -> None:
        self.envelope, self.parts, shared = envelope, parts, envelope.shared
        least, most = envelope.least[None], envelope.most[None]
        rows, features = np.nonzero((parts.alive != envelope.hull.real).any(axis=2))
        if len(rows):
            least, most = least.repeat(len(parts), axis=0), most.repeat(len(parts), axis=0)
            vertices, alive = envelope.vertices[features], parts.alive[rows, features, :, None]
            least[rows, features] = np.where(alive, vertices, np.inf).min(axis=1)
            most[rows, features] = np.where(alive, vertices, -np.inf).max(axis=1)
        #: The first layer at each floor, and its ends. A feature adds `least` to `least + range` for its width.
        self.base = envelope.origin + parts.floor.reshape(len(parts), -1) @ envelope.flat
        self.low, self.high = (self.base + (parts.width[:, None] @ end)[:, 0] for end in (least, most))
        self.least, self.range = least[:, :, :shared], most - least
        self.spread = self.range[:, :, :shared] * parts.width[:, :, None]
        self._narrow(envelope.units[0], self.low, self.high)
        self._settle()

    def _narrow(self, units: slice, low: Floats, high: Floats) -> None:
        parts = self.parts
        parts.low[:, units], parts.high[:, units] = (
            np.fmax(parts.low[:, units], low),
            np.fmin(parts.high[:, units], high),
        )

    def _settle(self) -> None:
        """Makes the lines exact for units that are always on or off, and bounds each later layer by those before."""
        envelope, parts, shared = self.envelope, self.parts, self.envelope.shared
        for depth, units in enumerate(envelope.units):
            if depth:
                weights, biases = envelope.layers[depth - 1]
                both = self._greatest(np.vstack([-weights, weights])[None], depth - 1)[0]
                self._narrow(units, biases - both[:, : len(biases)], biases + both[:, len(biases) :])
            on = parts.low[:, units] >= 0
            off = (parts.high[:, units] <= 0) & ~on
            parts.slopes[:, units] = np.clip(parts.slopes[:, units], on, ~off)
            if not depth:
                rows, columns = np.nonzero((on | off)[:, :shared])
                parts.shares[rows, :, columns] = on[rows, columns, None]
                rest = self.high[:, :shared] - np.einsum("bnh,bnh->bh", parts.shares, self.spread)
                self._lift = np.where(on[:, :shared], rest, np.where(off[:, :shared], 0, np.maximum(rest, 0)))

    def above(self, units: slice) -> tuple[Floats, Floats]:
        """The slope of the line above each unit, and its height at zero."""
        low, high = (end[:, units] for end in (self.parts.low, self.parts.high))
        bent = (low < 0) & (high > 0)
        slopes = np.divide(high, high - low, out=(low >= 0).astype(float), where=bent)
        return slopes, np.where(bent, -low * slopes, 0)

    def _greatest(self, directions: Floats, depth: int) -> tuple[Floats, Floats]:
        """For each part, bounds on some products with a hidden layer's output, and what each vertex adds to them."""
        envelope, parts, shared = self.envelope, self.parts, self.envelope.shared
        constant: Array = np.zeros(())
        for at in range(depth, 0, -1):
            (above, lift), (weights, biases) = self.above(envelope.units[at]), envelope.layers[at - 1]
            constant = constant + np.maximum(directions, 0) @ lift[:, :, None]
            below = parts.slopes[:, None, envelope.units[at]]
            directions = directions * np.where(directions > 0, above[:, None], below)
            constant, directions = constant + (directions @ biases)[:, :, None], directions @ weights
        up, rest = np.maximum(directions[:, :, :shared], 0), directions.copy()
        rest[:, :, :shared] -= up
        rest = rest * parts.slopes[:, None, envelope.units[0]]
        constant = constant + up @ self._lift[:, :, None] + rest @ self.base[:, :, None]
        knees = self.least + (1 - parts.shares.astype(float)) * self.range[:, :, :shared]
        rises = np.maximum(envelope.vertices[:, :, :shared] - knees[:, :, None], 0)
        gains = rises.reshape(len(parts), len(envelope.flat), shared) @ up.transpose(0, 2, 1)
        gains = (gains + envelope.flat @ rest.transpose(0, 2, 1)).reshape(*parts.alive.shape, -1)
        gains *= parts.width[:, :, None, None]
        gains[~parts.alive] = -np.inf
        return constant[:, :, 0] + gains.max(axis=2).sum(axis=1), gains

    def bounds(self) -> tuple[Floats, Floats]:
        """A bound for each part, and how much lower it is with all of a feature's width on each vertex."""
        self._settle()
        (weights, biases), blend = self.envelope.layers[-1], self.parts.blend.astype(float)
        blend /= blend.sum(axis=1, keepdims=True)
        bounds, gains = self._greatest((blend @ weights)[:, None], len(self.envelope.units) - 1)
        return bounds[:, 0] + blend @ biases, (gains.max(axis=2, keepdims=True) - gains)[..., 0]
