"""The sufficient box that holds most rows, by branch and bound on how each counterexample is shut out."""

import numpy as np

from suffice.reasoning.cutting import UNLIMITED, Cutter
from suffice.reasoning.levels import Flags, inside

_NODES = 3_000  # branches that are tried


def broadest(cutter: Cutter, best: Flags) -> int | None:
    """Improves a sufficient box in place. Returns the rows that it holds, if no box of these levels holds more.

    Later branches keep what earlier ones cut.
    """
    levels, pool = cutter.levels, cutter.pool
    rows, weights = np.unique(cutter.rows, axis=0, return_counts=True)

    def size(box: Flags) -> int:
        return int(weights[box[rows].all(axis=1)].sum())

    most, waiting = size(best), [(size(levels.everything), levels.everything.copy(), list[int]())]
    for _ in range(_NODES):
        while waiting and waiting[-1][0] <= most:
            waiting.pop()
        if not waiting:
            return most
        cutter.question.check_clock()
        count, box, kept = waiting.pop()
        if len(known := inside(box, pool.places)):
            place = known[levels.cuttable[known].sum(axis=1).argmin()].tolist()
        elif (point := cutter.find(levels.spans(box), UNLIMITED)) is None:
            most, best[:] = count, box
            continue
        else:
            place = pool.learn(point) if point else []
        parts = []
        for level in filter(levels.cuttable.__getitem__, place):
            levels.cut(part := box.copy(), level)
            parts.append((size(part), level, part))
        parts.sort(key=lambda option: -option[0])
        for at, (count, _, part) in reversed(list(enumerate(parts))):
            # A missing value that no row has comes and goes with other cuts, so it is never kept.
            earlier = [level for _, level, _ in parts[:at] if level + 1 not in levels.starts]
            waiting += [(count, part, kept + earlier)] * bool(part[kept].all())
    return None
