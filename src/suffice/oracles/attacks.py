"""Climbs toward a greater least lead, from many mixes of a hull at once. It proves nothing."""

import numpy as np

from suffice.oracles.envelopes import Envelope
from suffice.space.features import Floats

_STRIDES = (1.0, 1.0, 0.5, 0.25)  # toward the corner that the gradient points to
_MOVES = np.array([1.0, 0.4, 0.1])  # of one feature toward one vertex
_SWEEPS = 6


def least_leads(envelope: Envelope, values: Floats) -> Floats:
    """Given what the first layer takes in."""
    for weights, biases in envelope.layers:
        values = np.maximum(values, 0) @ weights.T + biases
    return np.asarray(values.min(axis=1))


def first_layer(envelope: Envelope, mixes: Floats) -> Floats:
    return np.asarray(envelope.origin + mixes.reshape(len(mixes), -1) @ envelope.flat)


def climb(envelope: Envelope, mixes: Floats) -> tuple[Floats, float]:
    """The best real mix that is met on the way up from these, and its least lead."""
    hull, seen = envelope.hull, [mixes]
    for stride in _STRIDES:
        values, masks = first_layer(envelope, mixes), []
        for weights, biases in envelope.layers:
            masks.append(values > 0)
            values = (values * masks[-1]) @ weights.T + biases
        pull = np.eye(values.shape[1])[values.argmin(axis=1)]
        for layer, mask in zip(envelope.layers[::-1], masks[::-1], strict=True):
            pull = (pull @ layer.weights) * mask
        corners = (pull @ envelope.flat.T).reshape(mixes.shape).argmax(axis=2)  # padding repeats the first vertex
        mixes = mixes + stride * (np.eye(mixes.shape[2])[corners] - mixes)
        seen.append(mixes)
    mixes = hull.real_mixes(np.concatenate(seen))
    leads = least_leads(envelope, first_layer(envelope, mixes))
    return mixes[leads.argmax()], float(leads.max())


def polish(envelope: Envelope, mix: Floats, lead: float) -> tuple[Floats, float]:
    """Moves one feature at a time, which sees past the next kink where a gradient cannot."""
    hull, mix = envelope.hull, mix.copy()
    rows, slots = np.nonzero(hull.real)
    for _ in range(_SWEEPS):
        own = np.einsum("nk,nkh->nh", mix, envelope.vertices)
        moves = np.where(hull.same_piece(mix.argmax(axis=1))[rows, slots], _MOVES[:, None], 1.0)
        trials = envelope.origin + own.sum(axis=0) + moves[:, :, None] * (envelope.vertices[rows, slots] - own[rows])
        leads = least_leads(envelope, trials.reshape(-1, len(envelope.origin)))
        if not leads.max() > lead + 1e-9:
            break
        lead, (size, at) = float(leads.max()), divmod(int(leads.argmax()), len(rows))
        mix[rows[at]] *= 1 - moves[size, at]
        mix[rows[at], slots[at]] += moves[size, at]
    return mix, lead
