"""Tight bounds on a network's least lead, over many parts of a hull at once.

Let feature i add between m_i and M_i to a unit of the first layer. For any shares s_i from 0 to 1,

    relu(b + sum c_i)  <=  sum s_i (c_i - m_i)  +  relu(b + sum (M_i - s_i (M_i - m_i))).

One line over the unit's whole range is the case of equal shares. A share for each feature gives the unit's convex hull
over a box, which is exact at every corner (Anderson and others, "Strong mixed-integer programming formulations for
trained neural networks", 2020). Below a unit lies a line of any slope from 0 to 1, and later layers have one line above.

Shares and slopes are tuned by primal-dual steps (Chambolle and Pock, 2011), in float32. No proof rests on the tuning: it
only chooses among true bounds, and the one chosen is then computed in float64.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.models.networks import Layer
from suffice.oracles.hulls import Hull
from suffice.space.features import Floats

Array: TypeAlias = NDArray[Any]

_PRIMAL, _DUAL = 2.2, 0.3  # the sizes of the steps, which diverge if their product nears 1
_TINY = 1e-20


@dataclass
class Parts:
    """Parts of a hull, a row each. One holds the mixes `floor + width * mix`, for every mix of its `alive` vertices."""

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

    def __getitem__(self, rows: Array | np.intp | slice) -> "Parts":
        return Parts(*(array[rows] for array in vars(self).values()))

    def __add__(self, other: "Parts") -> "Parts":
        return Parts(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


class Envelope:
    """A network over a hull. Its last layer gives the leads."""

    def __init__(self, hull: Hull, layers: Sequence[Layer], ranges: Sequence[tuple[Floats, Floats]]) -> None:
        """`layers` are those after the first, and `ranges` bound what each hidden one takes in."""
        helps = (layers[0].weights > 0).any(axis=0) | (len(layers) > 1)
        bent = helps & (ranges[0][0] < 0) & (ranges[0][1] > 0)
        order = np.argsort(~bent, kind="stable")
        self.hull, self.shared = hull, int(bent.sum())  # so many units need shares, and they come first
        self.origin, self.vertices = hull.origin[order], np.ascontiguousarray(hull.vertices[:, :, order])
        self.flat = self.vertices.reshape(-1, len(order))
        self.least, self.most = self.vertices.min(axis=1), self.vertices.max(axis=1)
        self.layers = [Layer(layers[0].weights[:, order], layers[0].biases), *layers[1:]]
        ends = np.cumsum([0, *(layer.weights.shape[1] for layer in layers)]).tolist()
        self.units = list(map(slice, ends, ends[1:]))
        #: The work of tuning one part for a round, in numbers.
        self.effort = len(self.vertices) * (self.shared + 1) * (1 + len(layers)) // 2 + self.flat.size // 10
        self._ranges = [np.concatenate([first[order], *rest]) for first, *rest in zip(*ranges, strict=True)]

    def whole(self) -> Parts:
        real, (low, high), leads = self.hull.real, self._ranges, len(self.layers[-1].biases)
        on = np.clip(high / np.maximum(high - low, _TINY), 0, 1)
        shares = np.tile(on[: self.shared], (len(real), 1))
        tuned = real / real.sum(axis=1, keepdims=True), on[: self.shared], shares, on, np.full(leads, 1 / leads)
        exact = np.zeros(real.shape), np.ones(len(real)), real, low, high, np.array(0)
        return Parts(*(array[None].copy() for array in exact), *(array[None].astype(np.float32) for array in tuned))


class Bounding:
    """One visit to some parts, which it changes in place."""

    def __init__(self, envelope: Envelope, parts: Parts) -> None:
        self._envelope, self._parts, shared = envelope, parts, envelope.shared
        least, most = envelope.least[None], envelope.most[None]
        rows, features = np.nonzero((parts.alive != envelope.hull.real).any(axis=2))
        if len(rows):
            least, most = least.repeat(len(parts), axis=0), most.repeat(len(parts), axis=0)
            vertices, alive = envelope.vertices[features], parts.alive[rows, features, :, None]
            least[rows, features] = np.where(alive, vertices, np.inf).min(axis=1)
            most[rows, features] = np.where(alive, vertices, -np.inf).max(axis=1)
        self._base = envelope.origin + parts.floor.reshape(len(parts), -1) @ envelope.flat
        self._low, self._high = (self._base + (parts.width[:, None] @ end)[:, 0] for end in (least, most))
        self._least, self._range = least[:, :, :shared], most - least
        self._spread = self._range[:, :, :shared] * parts.width[:, :, None]
        self._narrow(envelope.units[0], self._low, self._high)
        self._settle()

    def _narrow(self, units: slice, low: Floats, high: Floats) -> None:
        parts = self._parts
        parts.low[:, units], parts.high[:, units] = np.fmax(parts.low[:, units], low), np.fmin(parts.high[:, units], high)

    def _settle(self) -> None:
        """Makes the lines exact for units that are always on or off, and bounds each later layer by those before."""
        envelope, parts, shared = self._envelope, self._parts, self._envelope.shared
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
                rest = self._high[:, :shared] - np.einsum("bnh,bnh->bh", parts.shares, self._spread)
                self._lift = np.where(on[:, :shared], rest, np.where(off[:, :shared], 0, np.maximum(rest, 0)))

    def _above(self, units: slice | None = None) -> tuple[Floats, Floats]:
        """The slope of the line above each unit, and its height at zero."""
        low, high = (end[:, units or slice(None)] for end in (self._parts.low, self._parts.high))
        bent = (low < 0) & (high > 0)
        slopes = np.divide(high, high - low, out=(low >= 0).astype(float), where=bent)
        return slopes, np.where(bent, -low * slopes, 0)

    def _greatest(self, directions: Floats, depth: int) -> tuple[Floats, Floats]:
        """For each part, bounds on some products with what a hidden layer gives out, and what each vertex adds to them."""
        envelope, parts, shared = self._envelope, self._parts, self._envelope.shared
        constant: Array = np.zeros(())
        for at in range(depth, 0, -1):
            (above, lift), (weights, biases) = self._above(envelope.units[at]), envelope.layers[at - 1]
            constant = constant + np.maximum(directions, 0) @ lift[:, :, None]
            below = parts.slopes[:, None, envelope.units[at]]
            directions = directions * np.where(directions > 0, above[:, None], below)
            constant, directions = constant + (directions @ biases)[:, :, None], directions @ weights
        up, rest = np.maximum(directions[:, :, :shared], 0), directions.copy()
        rest[:, :, :shared] -= up
        rest = rest * parts.slopes[:, None, envelope.units[0]]
        constant = constant + up @ self._lift[:, :, None] + rest @ self._base[:, :, None]
        knees = self._least + (1 - parts.shares.astype(float)) * self._range[:, :, :shared]
        rises = np.maximum(envelope.vertices[:, :, :shared] - knees[:, :, None], 0)
        gains = rises.reshape(len(parts), len(envelope.flat), shared) @ up.transpose(0, 2, 1)
        gains = (gains + envelope.flat @ rest.transpose(0, 2, 1)).reshape(*parts.alive.shape, -1)
        gains *= parts.width[:, :, None, None]
        gains[~parts.alive] = -np.inf
        return constant[:, :, 0] + gains.max(axis=2).sum(axis=1), gains

    def bounds(self) -> tuple[Floats, Floats]:
        """A bound for each part, and how much lower it is with all of a feature's width on each vertex."""
        self._settle()
        (weights, biases), blend = self._envelope.layers[-1], self._parts.blend.astype(float)
        blend /= blend.sum(axis=1, keepdims=True)
        bounds, gains = self._greatest((blend @ weights)[:, None], len(self._envelope.units) - 1)
        return bounds[:, 0] + blend @ biases, (gains.max(axis=2, keepdims=True) - gains)[..., 0]

    def tune(self, rounds: int) -> None:
        envelope, parts, shared, units = self._envelope, self._parts, self._envelope.shared, self._envelope.units
        count, first = len(parts), units[0]
        on, off = parts.low >= 0, (parts.high <= 0) & (parts.low < 0)
        span, ranges = np.maximum(self._high - self._low, _TINY), self._range[:, :, :shared]
        scale = np.divide(_DUAL, ranges, out=np.zeros_like(ranges), where=ranges > _TINY)
        pace = 2 * _DUAL / np.maximum(np.hstack([span, (parts.high - parts.low)[:, first.stop :]]), _TINY)
        pinned = 9.0 * on - 9.0 * off  # enough to hold a unit's shares at their end
        above, lift, base, high, spread, scale, least, pace, pinned, width, flat, own, stride, lowest, highest = _single(
            *self._above(), self._base, self._high[:, :shared], self._spread, scale, self._least * scale, pace,
            pinned[:, :shared], parts.width[:, :, None], envelope.flat, envelope.vertices[:, :, :shared],
            _PRIMAL / span[:, :shared], on, ~off,
        )  # fmt: skip
        layers, dead = [_single(*layer) for layer in envelope.layers], _single(np.where(parts.alive, 0, -1e9))[0]
        across, shares, slopes, work = own.transpose(0, 2, 1).copy(), parts.shares, parts.slopes, np.empty_like(spread)
        several, moved, pull = len(layers[-1][1]) > 1, np.zeros_like(slopes), np.zeros_like(slopes)
        for turn in range(rounds):
            if not turn or several or len(units) > 1:
                pull[:, units[-1]] = parts.blend @ layers[-1][0]
                for at in range(len(units) - 1, 0, -1):
                    later = pull[:, units[at]]
                    lines = np.where(later > 0, above[:, units[at]], slopes[:, units[at]])
                    pull[:, units[at - 1]] = (later * lines) @ layers[at - 1][0]
                up, rest = np.maximum(pull[:, :shared], 0), pull[:, first].copy()
                rest[:, :shared] -= up
            if not turn:
                weight = np.abs(pull[:, first]) * np.where((on | off)[:, first], 0.02, 1)
                step = _single(2 * _PRIMAL / np.maximum(self._range @ weight[:, :, None], _TINY))[0]
            np.multiply(shares, up[:, None], out=work)
            gains = ((rest * slopes[:, first]) @ flat.T).reshape(dead.shape)
            gains += (work.transpose(1, 0, 2) @ across).transpose(1, 0, 2)
            mix = _simplex(parts.mix + step * gains + dead)
            excess = high - np.einsum("bnh,bnh->bh", shares, spread)
            active = _between(parts.active + stride * excess, 0, 1)
            ahead, lit = 2 * mix - parts.mix, 2 * active - parts.active
            parts.mix, parts.active = mix, active
            np.matmul(ahead.transpose(1, 0, 2), own, out=work.transpose(1, 0, 2))
            work *= scale
            work -= least
            moved[:, first] = values = base + (ahead * width).reshape(count, -1) @ flat
            if several or len(units) > 1:
                given = values * slopes[:, first]
                raised = np.einsum("bnh,bnh,bnh->bh", work, shares, spread) / _DUAL + lit * excess
                given[:, :shared] = np.where((up > 0) & (pinned == 0), raised, given[:, :shared])
                for later, (weights, biases) in zip(units[1:], layers, strict=False):
                    moved[:, later] = values = given @ weights.T + biases
                    given = np.where(pull[:, later] > 0, above[:, later] * values + lift[:, later], slopes[:, later] * values)
                if several:
                    size = (np.abs(layers[-1][0]) @ (2 * _DUAL / pace[:, units[-1]]).T).max(axis=0)[:, None]
                    parts.blend = _simplex(parts.blend - (given @ layers[-1][0].T + layers[-1][1]) / (size + _TINY))
            work -= (_DUAL * lit + pinned)[:, None]
            shares -= work
            shares.clip(0, 1, out=shares)
            slopes[:] = _between(slopes + pace * moved, lowest, highest)
        self._pull = pull

    def blame(self) -> tuple[Floats, NDArray[np.intp]]:
        """The excess in the bound that each feature causes for its width, and how many units would need a switch."""
        parts, first = self._parts, self._envelope.units[0]
        bent = (parts.low < 0) & (parts.high > 0)
        helps = self._pull > 0
        weight = np.abs(self._pull[:, first]) * (bent[:, first] + 1e-3) * np.where(helps[:, first], 1, 0.2)
        blame = (self._range @ weight[:, :, None])[:, :, 0]
        if len(self._envelope.units) == 1:  # it is exact at a vertex, where the ranges of later layers are not
            blame *= 1.1 - (parts.mix**2).sum(axis=2)
        return blame, (bent & helps).sum(axis=1)


def _single(*arrays: Array) -> list[Array]:
    return [np.ascontiguousarray(array, np.float32) for array in arrays]


def _between(values: Array, low: Array | float, high: Array | float) -> Array:
    return np.asarray(np.minimum(np.maximum(values, low), high))


def _simplex(values: Array) -> Array:
    """The nearest weights that add up to one, along the last axis."""
    if values.shape[-1] == 2:
        values[..., 0] = _between((values[..., 0] - values[..., 1] + 1) / 2, 0, 1)
        values[..., 1] = 1 - values[..., 0]
        return values
    values = values - values.max(axis=-1, keepdims=True)
    sums = np.sort(values)[..., ::-1].cumsum(axis=-1) - 1
    level = (sums / np.arange(1, values.shape[-1] + 1, dtype=np.float32)).max(axis=-1, keepdims=True)
    return np.asarray(np.maximum(values - level, 0))
