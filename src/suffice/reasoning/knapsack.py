"""A first guess at a broad box where each rival's lead is one sum over the features, or is near its tangent."""

import numpy as np

from suffice.oracles.networks import NetworkOracle
from suffice.oracles.question import Question
from suffice.reasoning.levels import Flags, Levels, Places, inside
from suffice.reasoning.pool import opening
from suffice.space import Number
from suffice.space.features import Floats

_TANGENTS = 3  # for a network: at the row, and then the mean of those at each box's worst corner


def pack(question: Question, oracle: NetworkOracle, levels: Levels, box: Flags, rows: Places) -> None:
    """Cuts a box until no rival seems to lead. Constraints between features are left aside.

    The oracle has the last word.
    """
    reading, gains, before = oracle.reading, _gains(question, oracle, levels), box.copy()
    scores, own = reading.scores(question.point)[0], reading.pieces.at(question.point)[0]
    each = np.eye(len(scores))
    for rival in sorted(question.rivals, key=lambda label: -scores[label]):
        before[:], values, tangents = box, own, []
        for turn in range(1 if reading.linear else _TANGENTS):
            slope, lead = reading.tangent(values, each[[rival]] - each[question.label])
            tangents.append(np.append(slope, lead + slope @ (own - values)))
            mean = np.mean(tangents[bool(turn) :], axis=0)
            ends, box[:] = np.where(levels.cuttable, gains @ mean[:-1], 0), before
            gain = ends.max(axis=0)
            _cut(question, levels, box, rows, gain, -mean[-1] * (1 - 1e-6))
            worst = np.lexsort((-np.where(box, gain, 0), ~box, levels.owner))[levels.starts[:-1]]
            values = own + (gain[worst] > 0) @ gains[ends.argmax(axis=0)[worst], worst]


def _cut(question: Question, levels: Levels, box: Flags, rows: Places, gain: Floats, margin: float) -> None:
    """Cuts until a box's greatest gains add up to under a margin, each time where that takes most for the rows lost."""
    starts, owner = np.array(levels.starts[:-1]), levels.owner
    order = np.lexsort((-gain, owner))  # within each feature, from the level that helps the rival most
    after = np.maximum(np.append(gain[order][1:], 0), 0) * np.append(owner[1:] == owner[:-1], False)
    while True:
        question.check_clock()
        rows, best = inside(box, rows), np.maximum.reduceat(np.where(box, gain, 0), starts)
        excess = best.sum() - margin
        if excess < 0 or not best.any():
            return
        # An option removes a feature's levels up to some place in that order.
        lost = np.bincount(rows.ravel(), minlength=len(owner))[order].cumsum()
        lost -= np.concatenate([[0], lost])[starts][owner]
        price = np.log((len(rows) + 0.5) / (len(rows) + 0.5 - lost)) + opening(levels, box)
        end = int((np.minimum(best[owner] - after, excess + 1e-9) * (gain[order] > 0) / price).argmax())
        for level in order[starts[owner[end]] : end + 1].tolist():
            levels.cut(box, level)


def _gains(question: Question, oracle: NetworkOracle, levels: Levels) -> Floats:
    """At both ends of each level, how much each value of the first layer is above the row's own."""
    pieces = oracle.reading.pieces
    ends = np.zeros((2, len(levels.owner)))
    cells = np.zeros(len(levels.owner), dtype=np.intp)
    for level in np.flatnonzero(levels.cuttable).tolist():
        position = int(levels.owner[level])
        feature, cell = levels.features[position], level - levels.starts[position]
        if isinstance(feature, Number) and cell < feature.size - 1:
            ends[:, level] = feature.span(cell)[:2]
            cell = oracle.reading.space.features[position].cell(ends[0, level])
        elif isinstance(feature, Number):
            cell = oracle.reading.space.features[position].size - 1
        cells[level] = pieces.of(position).start + cell

    def added(values: Floats, at: Places) -> Floats:
        return np.asarray(pieces.base[at] + pieces.offsets(values, at)[:, None] * pieces.slope[at])

    own = added(np.array(question.point), pieces.locate(question.point))[levels.owner]
    return np.nan_to_num([added(values, cells) - own for values in ends], posinf=1e100, neginf=-1e100)
