"""Climbs toward a greater least lead, from many mixes of a hull at once. It proves nothing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from suffice.oracles.envelopes import Envelope
from suffice.space.features import Floats

#: Shares of the way to the corner that the gradient points to: from anywhere, and from where a bound is met.
LONG, SHORT = (0.7, 0.5, 0.5, 0.4, 0.3, 0.3, 0.2, 0.2, 0.1, 0.1, 0.1, 0.05, 1.0), (0.5, 0.3, 0.1, 1.0)
_MOVES = np.array([1.0, 0.4, 0.1])  # of one feature toward one vertex
_SWEEPS = 6


def least_leads(envelope: Envelope, mixes: Floats) -> Floats:
    return _onward(envelope, _first_layer(envelope, mixes))


def _onward(envelope: Envelope, values: Floats) -> Floats:
    """The least leads, given what the first layer takes in."""
    for weights, biases in envelope.layers:
        values = np.maximum(values, 0) @ weights.T + biases
    return np.asarray(values.min(axis=1))


def _first_layer(envelope: Envelope, mixes: Floats) -> Floats:
    return np.asarray(envelope.origin + mixes.reshape(len(mixes), -1) @ envelope.flat)


def climb(
    envelope: Envelope, mixes: Floats, allowed: NDArray[np.bool_], strides: Sequence[float]
) -> tuple[Floats, float]:
    """The best real mix of the `allowed` vertices that is met on the way up from these, and its least lead."""
    mixes = (mixes + 1e-20) * allowed
    mixes /= mixes.sum(axis=2, keepdims=True)
    hull, seen = envelope.hull, [mixes]
    for stride in strides:
        values, masks = _first_layer(envelope, mixes), []
        for weights, biases in envelope.layers:
            masks.append(values > 0)
            values = (values * masks[-1]) @ weights.T + biases
        pull = np.eye(values.shape[1])[values.argmin(axis=1)]
        for layer, mask in zip(envelope.layers[::-1], masks[::-1], strict=True):
            pull = (pull @ layer.weights) * mask
        corners = np.where(allowed, (pull @ envelope.flat.T).reshape(mixes.shape), -np.inf).argmax(axis=2)
        mixes = mixes + stride * ((corners[..., None] == np.arange(mixes.shape[2])) - mixes)
        seen.append(mixes)
    mixes = hull.real_mixes(np.concatenate(seen))
    leads = least_leads(envelope, mixes)
    return mixes[leads.argmax()], float(leads.max())


def polish(envelope: Envelope, mix: Floats, lead: float, allowed: NDArray[np.bool_]) -> tuple[Floats, float]:
    """Moves one feature at a time, which sees past the next kink where a gradient cannot."""
    hull, mix = envelope.hull, mix.copy()
    rows, slots = np.nonzero(allowed)
    for _ in range(_SWEEPS):
        own = np.einsum("nk,nkh->nh", mix, envelope.vertices)
        moves = np.where(hull.same_piece(mix.argmax(axis=1))[rows, slots], _MOVES[:, None], 1.0)
        trials = envelope.origin + own.sum(axis=0) + moves[:, :, None] * (envelope.vertices[rows, slots] - own[rows])
        leads = _onward(envelope, trials.reshape(-1, len(envelope.origin)))
        if not leads.max() > lead + 1e-9:
            break
        lead, (size, at) = float(leads.max()), divmod(int(leads.argmax()), len(rows))
        mix[rows[at]] *= 1 - moves[size, at]
        mix[rows[at], slots[at]] += moves[size, at]
    return mix, lead
