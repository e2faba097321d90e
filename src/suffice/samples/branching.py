"""Exhaustive searches over boxes: every minimal one, and the one that covers most.

Both branch on a rival that the box still covers, with one branch for each side that could keep it
out. Later branches promise not to use earlier sides on that rival, by raising a *floor* below which
the box may not go, so no box is met twice.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.models.bitsets import members
from suffice.samples.growing import Gains
from suffice.samples.lattice import Box, Levels, Part, Rows

_SIEVE = 2000  # how many of the nearest rivals are used to discard others


def frontier(rows: Rows) -> Levels:
    """The rivals' levels, less many that lie beyond another rival and so are kept out with it."""
    levels = rows.levels(members(rows.rivals))
    levels = levels[np.argsort(-levels.sum(axis=1), kind="stable")]
    part = Part(levels[:0], levels, rows.tops, rows.deadline)
    left = part.rivals
    nearest: list[int] = []
    while left and len(nearest) < _SIEVE:
        rows.tick()
        nearest.append(left.bit_length() - 1)
        nearer = 0
        for side, level in enumerate(levels[nearest[-1]].tolist()):
            nearer |= part.admitted(side, level - 1) if level else 0
        left &= nearer
    return levels[[*nearest, *members(left).tolist()]]


def primes(
    rows: Rows,
    start: Box,
    floor: Box,
    *,
    most: tuple[int, Sequence[int]] | None = None,
    useless: Callable[[Box], bool] | None = None,
) -> Iterator[Box]:
    """Every sufficient box from `floor` to `start` in which no side can be loosened toward `start`.

    `most` is a number of columns that a box may not exceed, and each side's column. `useless` says
    that neither a box nor any inside it is wanted.
    """
    rivals, first, tops = frontier(rows), np.array(start, dtype=np.int16), np.array(rows.tops, dtype=np.int16)
    rivals = rivals[(rivals <= first).all(axis=1)]
    columns = np.array(most[1] if most else ())
    stack = [(np.array(floor, dtype=np.int16), first)]
    while stack:
        rows.tick()
        low, box = stack.pop()
        if most is not None:
            used = np.unique(columns[box < tops])
            if len(used) > most[0]:
                continue
            if len(used) == most[0]:
                low = np.where(np.isin(columns, used), low, tops)
        out = rivals > box
        count = out.sum(axis=1)
        # A side stays only if a rival that nothing else keeps out can end up right beyond it.
        alone = count == 1
        needed = (out[alone] & (rivals[alone] <= box + 1)).any(axis=0) | ((rivals[count == 0] > low).any(axis=0))
        if ((box < first) & ~needed).any() or (useless is not None and useless(box.tolist())):
            continue
        live = rivals[count == 0]
        if not len(live):
            yield box.tolist()
            continue
        options = live > low
        rival = int(options.sum(axis=1).argmin())
        sides = np.flatnonzero(options[rival])
        sheds = (live[:, sides] >= live[rival, sides]).sum(axis=0)
        stack += _branches(low, box, live[rival], sides[np.argsort(-sheds, kind="stable")])


class _Branch(NamedTuple):
    bound: int
    floor: Levels
    box: Levels
    friends: Levels
    weights: NDArray[np.intp]
    rivals: Levels


class Largest:
    """Branch and bound for the sufficient box that covers most friends."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self._tally = rows, Gains(rows.tops)
        self._open: list[_Branch] | None = None

    @property
    def bound(self) -> int:
        """The most friends that a box not yet seen could cover."""
        if self._open is None:
            return self._rows.friends.bit_count()
        return max((node.bound for node in self._open), default=0)

    def beyond(self, best: int) -> Iterator[Box]:
        """Boxes that each cover more than `best` and than the one before."""
        rows = self._rows
        rivals, friends = frontier(rows), np.ascontiguousarray(rows.levels(members(rows.friends)))
        tops, weights = np.array(rows.tops, dtype=np.int16), np.ones(len(friends), dtype=np.intp)
        self._open = stack = [_Branch(len(friends), tops * 0, tops, friends, weights, rivals)]
        if len(friends) and len(tops):
            rows.tick()
            keys = friends.view(f"V{2 * len(tops)}").ravel()
            _, first, weights = np.unique(keys, return_index=True, return_counts=True)
            stack[0] = stack[0]._replace(friends=friends[first], weights=weights)
        while stack:
            rows.tick()
            node = self._narrowed(stack[-1], best) if stack[-1].bound > best else None
            if node is not None and not len(node.rivals):
                yield node.box.tolist()
                best, node = node.bound, None
            stack[-1:] = [] if node is None else self._children(node, best)

    def _narrowed(self, node: _Branch, best: int) -> _Branch | None:
        _, floor, box, friends, weights, rivals = node
        while True:
            self._rows.tick()
            inside = (friends <= box).all(axis=1)
            friends, weights = friends[inside], weights[inside]
            if (total := int(weights.sum())) <= best:
                return None
            box = friends.max(axis=0)
            floor = np.maximum(floor, (self._tally(friends, weights) <= best).sum(axis=1, dtype=np.int16))
            rivals = rivals[(rivals <= box).all(axis=1)]
            options = rivals > floor
            count = options.sum(axis=1)
            if (floor > box).any() or not count.all():
                return None
            forced = count == 1
            if not forced.any():
                return _Branch(total, floor, box, friends, weights, rivals)
            box = np.where(options[forced], rivals[forced] - 1, box).min(axis=0)

    def _children(self, node: _Branch, best: int) -> list[_Branch]:
        keeps = self._tally(node.friends, node.weights)[np.arange(len(node.box)), node.rivals - 1]
        options = node.rivals > node.floor
        rival = int(np.where(options, (keeps - best) ** 2, 0).sum(axis=1).argmin())
        sides = np.flatnonzero(options[rival])
        sides = sides[np.argsort(-keeps[rival, sides], kind="stable")]
        branches = _branches(node.floor, node.box, node.rivals[rival], sides)
        return [
            node._replace(bound=int(keep), floor=floor, box=box)
            for keep, (floor, box) in zip(keeps[rival, sides[::-1]], branches, strict=True)
        ]


def _branches(floor: Levels, box: Levels, rival: Levels, sides: NDArray[np.intp]) -> list[tuple[Levels, Levels]]:
    """A floor and a box for each side, with the first side last, where a stack takes it from."""
    branches = []
    for side in sides.tolist():
        tighter = box.copy()
        tighter[side] = rival[side] - 1
        branches.append((floor, tighter))
        floor = floor.copy()
        floor[side] = rival[side]
    return branches[::-1]


def between(rows: Rows, floor: Box) -> Iterator[Box]:
    """Every sufficient box that is no tighter than a sufficient `floor`."""
    stack = [(floor, 0)]
    while stack:
        rows.tick()
        box, first = stack.pop()
        yield box
        for side in rows.held(box):
            if side >= first and rows.suffices(looser := [*box[:side], box[side] + 1, *box[side + 1 :]]):
                stack.append((looser, side))
