"""Lowers the bounds on some parts, by primal-dual steps in float32 (Chambolle and Pock, 2011). It proves nothing.

Each part's mix climbs its bound, and the shares, slopes and blend then move to be tight where the mix is heading.
"""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.oracles.envelopes import Array, Bounding
from suffice.space.features import Floats

_PRIMAL, _DUAL = 2.2, 0.3  # the sizes of the steps, which diverge if their product nears 1
_TINY = 1e-12


class _OneThread:
    """Holds BLAS to one thread while any search is inside. Last bits vary with the count, and tuning swells them."""

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0
        self._blas: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._blas is None:
                from threadpoolctl import ThreadpoolController

                self._blas = ThreadpoolController().select(user_api="blas")
            if not self._inside:
                self._limit = self._blas.limit(limits=1)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.restore_original_limits()


ONE_THREAD = _OneThread()


class Tuning:
    def __init__(self, bounding: Bounding) -> None:
        self._bounding, self._parts, envelope = bounding, (parts := bounding.parts), bounding.envelope
        self._units, self._shared, first = envelope.units, (shared := envelope.shared), envelope.units[0]
        self._layers = [(_single(weights), _single(biases)) for weights, biases in envelope.layers]
        self._above, self._lift = map(_single, bounding.above(slice(None)))
        self._flat, self._own = _single(envelope.flat), _single(envelope.vertices[:, :, :shared])
        self._across = _single(self._own.transpose(0, 2, 1))
        self._base, self._width = _single(bounding.base), _single(parts.width[:, :, None])
        self._high, self._spread = _single(bounding.high[:, :shared]), _single(bounding.spread)
        self._dead = _single(np.where(parts.alive, 0, -1e9))
        self._bent, on = (parts.low < 0) & (parts.high > 0), parts.low >= 0
        self._ends = _single(on), _single(on | self._bent)  # of the slopes
        self._pinned = _single(np.where(self._bent, 0, np.where(on, 9, -9))[:, :shared])  # holds the shares at an end
        #: How the bound changes with what each unit gives out; and for the first layer, by shares and by slopes.
        self._pull = np.zeros_like(parts.slopes)
        self._up, self._rest = self._backward()
        # Each step is in proportion to the range of what it follows.
        spans = np.hstack([bounding.high - bounding.low, (parts.high - parts.low)[:, first.stop :]])
        self._spans, ranges = _single(np.maximum(spans, _TINY)), bounding.range[:, :, :shared]
        self._scale = _single(_DUAL / np.where(ranges > _TINY, ranges, np.inf))
        self._least = _single(bounding.least) * self._scale
        weights = np.abs(self._pull[:, first]) * np.where(self._bent[:, first], 1, 0.02)
        self._step = _single(2 * _PRIMAL / np.maximum(bounding.range @ weights[:, :, None], _TINY))

    def run(self, rounds: int) -> None:
        parts, shared, first = self._parts, self._shared, self._units[0]
        shares, slopes, work, values = (
            parts.shares,
            parts.slopes,
            np.empty_like(self._spread),
            np.zeros_like(self._pull),
        )
        stride, pace = _PRIMAL / self._spans[:, :shared], 2 * _DUAL / self._spans
        for _ in range(rounds):
            np.multiply(shares, self._up[:, None], out=work)
            gains = ((self._rest * slopes[:, first]) @ self._flat.T).reshape(self._dead.shape)
            gains += (work.transpose(1, 0, 2) @ self._across).transpose(1, 0, 2)
            mix = _simplex(parts.mix + self._step * gains + self._dead)
            excess = self._high - np.einsum("bnh,bnh->bh", shares, self._spread)
            active = _between(parts.active + stride * excess, 0, 1)
            ahead, lit = 2 * mix - parts.mix, 2 * active - parts.active
            parts.mix, parts.active = mix, active
            # How far along its range each feature is for each unit, times the step.
            np.matmul(ahead.transpose(1, 0, 2), self._own, out=work.transpose(1, 0, 2))
            work *= self._scale
            work -= self._least
            values[:, first] = self._base + (ahead * self._width).reshape(len(parts), -1) @ self._flat
            if changing := len(self._units) > 1 or parts.blend.shape[1] > 1:
                self._forward(values, np.einsum("bnh,bnh,bnh->bh", work, shares, self._spread) / _DUAL + lit * excess)
            work -= (_DUAL * lit + self._pinned)[:, None]
            shares -= work
            shares.clip(0, 1, out=shares)
            slopes[:] = _between(slopes + pace * values, *self._ends)
            if changing:
                self._up, self._rest = self._backward()

    def blame(self) -> tuple[Floats, NDArray[np.intp]]:
        """The excess in the bound that each feature causes for its width, and how many units would need a switch."""
        first, helps = self._units[0], self._pull > 0
        weights = np.abs(self._pull[:, first]) * (self._bent[:, first] + 1e-3) * np.where(helps[:, first], 1, 0.2)
        blame = (self._bounding.range @ weights[:, :, None])[:, :, 0]
        if len(self._units) == 1:  # the bound is exact at a vertex, which the ranges of later layers are not
            blame *= 1.1 - (self._parts.mix**2).sum(axis=2)
        return blame, (self._bent & helps).sum(axis=1)

    def _backward(self) -> tuple[Array, Array]:
        pull, units = self._pull, self._units
        pull[:, units[-1]] = self._parts.blend @ self._layers[-1][0]
        for at in range(len(units) - 1, 0, -1):
            lines = np.where(pull[:, units[at]] > 0, self._above[:, units[at]], self._parts.slopes[:, units[at]])
            pull[:, units[at - 1]] = (pull[:, units[at]] * lines) @ self._layers[at - 1][0]
        up, rest = np.maximum(pull[:, : self._shared], 0), pull[:, units[0]].copy()
        rest[:, : self._shared] -= up
        return up, rest

    def _forward(self, values: Array, raised: Array) -> None:
        """Fills in the later layers as the bound sees them, given the first's upper lines, and moves the blend."""
        parts, shared, first = self._parts, self._shared, self._units[0]
        given = values[:, first] * parts.slopes[:, first]
        given[:, :shared] = np.where((self._up > 0) & self._bent[:, :shared], raised, given[:, :shared])
        for own, (weights, biases) in zip(self._units[1:], self._layers, strict=False):
            values[:, own] = taken = given @ weights.T + biases
            above = self._above[:, own] * taken + self._lift[:, own]
            given = np.where(self._pull[:, own] > 0, above, parts.slopes[:, own] * taken)
        if parts.blend.shape[1] > 1:
            weights, biases = self._layers[-1]
            size = (self._spans[:, self._units[-1]] @ np.abs(weights).T).max(axis=1, keepdims=True) + _TINY
            parts.blend = _simplex(parts.blend - (given @ weights.T + biases) / size)


def _single(array: Array) -> Array:
    return np.ascontiguousarray(array, np.float32)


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
