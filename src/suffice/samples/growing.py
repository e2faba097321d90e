"""One reason that covers many rows: a greedy rule, grown until no row can join, then cut to what is needed.

The growing is Theorem 5 of Cooper and Amgoud, "Abductive Explanations of Classifiers under Constraints".
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from suffice.models.bitsets import members, without
from suffice.samples.lattice import Box, Levels, Rows
from suffice.space.features import Floats

_POOL = 256  # rows of each kind on which the greedy rule judges a step
_BATCH = 128  # rows that are looked at together
_HOLES = 2  # conditions of the best greedy rule that are chosen again

#: From the friends kept and the rivals left by each level of each side, what that condition is worth.
Score = Callable[[Floats, Floats], Floats]


class Gains:
    """Counts, for every level of every side, the rows that it admits."""

    def __init__(self, tops: Sequence[int]) -> None:
        self.width = max(tops, default=0) + 1
        self._starts = np.arange(len(tops)) * self.width

    def __call__(self, levels: Levels, weights: NDArray[np.intp] | None = None) -> Floats:
        sides = len(self._starts)
        repeated = None if weights is None else np.repeat(weights, sides)
        counts = np.bincount((levels + self._starts).ravel(), repeated, sides * self.width)
        return counts.reshape(sides, self.width).cumsum(axis=1, dtype=np.float64)


def _purity(kept: Floats, left: Floats) -> Floats:
    """The gain of Quinlan's FOIL: the rise in the share of friends, here weighted by the square of those kept."""
    share = np.log(kept / (kept + left))
    gain: Floats = kept * kept * (share - share[0, -1])
    return gain


def _thrift(kept: Floats, left: Floats) -> Floats:
    """Rivals shed for each friend lost, both on a log scale."""
    ratio: Floats = np.log((left[0, -1] + 1) / (left + 1)) / (np.log(kept[0, -1] / kept) + 0.1)
    return ratio


def greedy(rows: Rows) -> Iterator[Box]:
    """Sufficient boxes, each covering more than the last, or as much with fewer conditions.

    No one score suits every row, so two are tried. Then the costliest conditions of the best rule are
    taken out in turn, and the hole is filled again.
    """
    pool = cache(lambda chosen: rows.levels(members(chosen, _POOL)))  # the scores often agree on their first steps
    best, most = rows.tops, (-1, 0)
    tried: list[Box] = []

    def starts() -> Iterator[tuple[Box, Score]]:
        yield from ((rows.tops, score) for score in (_thrift, _purity))
        for side in _costliest(rows, best)[:_HOLES]:
            yield [*best[:side], rows.tops[side], *best[side + 1 :]], _thrift

    for start, score in starts():
        if (box := _tighten(rows, start, score, pool)) in tried:
            continue
        tried += [box, shrink(rows, box, ())]
        box = tried[-1]
        if (worth := (rows.cover(box, rows.friends).bit_count(), -len(rows.held(box)))) > most:
            best, most = box, worth
            yield best


def _costliest(rows: Rows, box: Box) -> list[int]:
    """The held sides, by how many friends each alone keeps out, most first."""
    freed = {side: friends.bit_count() for side, friends in others(rows, box, (), rows.friends)}
    return sorted(freed, key=lambda side: -freed[side])


def _tighten(rows: Rows, start: Box, score: Score, pool: Callable[[int], Levels]) -> Box:
    """Takes the condition with the best score, again and again, until the box suffices."""
    box, tally = start.copy(), Gains(rows.tops)
    friends, rivals = rows.cover(box, rows.friends), rows.cover(box, rows.rivals)
    while rivals:
        rows.tick()
        good, bad = pool(friends), pool(rivals)
        totals = friends.bit_count(), rivals.bit_count()
        good_weight, bad_weight = totals[0] / max(len(good), 1), totals[1] / len(bad)
        # A pool that stands for more rows is drawn again once it runs low.
        fewest_good, fewest_bad = len(good) // 8 * (good_weight > 1), len(bad) // 8 * (bad_weight > 1)
        while len(bad) > fewest_bad and len(good) >= fewest_good:
            kept, left = tally(good) * good_weight + 0.01, tally(bad) * bad_weight
            gain = score(kept, left)
            gain[left >= left[0, -1]] = -np.inf
            side, back = divmod(int(gain[:, ::-1].argmax()), tally.width)  # the loosest of equals
            box[side] = level = tally.width - 1 - back
            assert gain[side, level] > -np.inf, "no rival equals the row"
            good, bad = good[good[:, side] <= level], bad[bad[:, side] <= level]
        friends, rivals = rows.cover(box, friends), rows.cover(box, rivals)
    return box


def closure(rows: Rows, box: Box) -> Box:
    """The tightest box that covers the same friends."""
    closed = np.zeros(len(box), dtype=np.int16)
    outside = rows.cover(box, rows.friends)
    while outside:
        closed = np.maximum(closed, rows.levels(members(outside, _BATCH)).max(axis=0))
        outside = without(outside, rows.cover(closed.tolist(), outside))
    return closed.tolist()


def broader(rows: Rows, closed: Box) -> Iterator[Box]:
    """Ever wider sufficient closures, of which the last can take in no more friends.

    A box covers all that a closure does exactly when it is no tighter, so it is enough to try each
    friend once: one that is refused stays refused.
    """
    box, waiting = closed, rows.friends
    while True:
        rows.tick()
        reach = _reach(rows, box)
        waiting = rows.cover(reach, without(waiting, rows.cover(box, waiting)))
        if not waiting:
            return
        rivals = rows.cover(reach, rows.rivals)
        if waiting.bit_count() + rivals.bit_count() < (waiting | rivals).bit_length() // 32:
            rows = rows.part(waiting, rivals)
            waiting, rivals = rows.friends, rows.rivals
        batch = rows.levels(members(waiting, _BATCH))
        batch = batch[np.maximum(batch - np.array(box), 0).sum(axis=1).argsort(kind="stable")]
        while len(batch):
            rows.tick()
            trial = np.maximum(batch[0], box).tolist()
            met = rows.cover(trial, rivals)
            if not met:
                box, batch = trial, batch[(batch > np.array(trial)).any(axis=1)]
                yield box
                continue
            # Whoever lies beyond this rival, on every side that keeps it out, is refused with it.
            rival = rows.levels(np.array([met.bit_length() - 1]))[0]
            sides = np.flatnonzero(rival > box)
            hopeful = 0
            for side in sides.tolist():
                hopeful |= rows.admitted(side, int(rival[side]) - 1)
            waiting, batch = waiting & hopeful, batch[(batch[:, sides] < rival[sides]).any(axis=1)]


def shrink(rows: Rows, box: Box, order: Sequence[int]) -> Box:
    """Drops conditions in this order while the box suffices, then loosens the rest. None can then move."""
    box = box.copy()
    for side, rivals in others(rows, box, order):
        if not rivals:
            box[side] = rows.tops[side]
    for side, rivals in others(rows, box, order[::-1]):
        box[side] = _loosest(rows, side, box[side], rivals)
    return box


def plainest(rows: Rows, closed: Box) -> Box:
    """A minimal box around a closure with few conditions: a greedy cover of the rivals, less its surplus."""
    rivals, box, chosen = rows.rivals, rows.tops.copy(), []
    while rivals:
        rows.tick()
        left = (rows.levels(members(rivals, _BATCH)) <= closed).sum(axis=0)
        side = int(left.argmin())
        box[side] = closed[side]
        rivals &= rows.admitted(side, box[side])
        chosen.append(side)
    return shrink(rows, box, chosen)


def others(rows: Rows, box: Box, order: Sequence[int], among: int | None = None) -> Iterator[tuple[int, int]]:
    """Each held side in turn, with the rivals (or rows `among`) that only it keeps out or that the box covers.

    The caller may loosen the side meanwhile.
    """
    earlier = rows.rivals if among is None else among
    held = set(rows.held(box))
    sides = [*(side for side in order if side in held), *sorted(held.difference(order))]
    later = [earlier]
    for side in sides[:0:-1]:
        later.append(later[-1] & rows.admitted(side, box[side]))
    for side in sides:
        yield side, earlier & later.pop()
        if box[side] < rows.tops[side]:
            earlier &= rows.admitted(side, box[side])


def _reach(rows: Rows, box: Box) -> Box:
    """How far each side of a sufficient box can move alone. No wider sufficient box goes beyond."""
    reach = box.copy()
    for side, rivals in others(rows, box, ()):
        reach[side] = _loosest(rows, side, box[side], rivals)
    return reach


def _loosest(rows: Rows, side: int, level: int, rivals: int) -> int:
    if not rivals:
        return rows.tops[side]
    beyond = rows.tops[side]
    while beyond - level > 1:
        middle = (level + beyond) // 2
        level, beyond = (level, middle) if rivals & rows.admitted(side, middle) else (middle, beyond)
    return level
