"""Tree ensembles, in one form for every library."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError
from suffice.space.features import Floats


@dataclass(frozen=True)
class Nodes:
    """The nodes of one tree or of many. A split sends an input left when it is at most `threshold`.

    Splits of one tree may share a child.
    """

    input: NDArray[np.intp]  # negative at a leaf
    left: NDArray[np.intp]
    right: NDArray[np.intp]
    threshold: Floats  # NaN when no number goes left
    missing_left: NDArray[np.bool_]
    values: Floats  # a row a node: what a leaf adds to each of a run of classes
    #: Splits on a set instead: the values listed, and whether those are the ones that go left.
    sets: dict[int, tuple[Floats, bool]] = field(default_factory=dict)

    def thresholds(self, inputs: int) -> list[Floats]:
        """The distinct thresholds on each input."""
        splits = (self.input >= 0) & ~np.isnan(self.threshold)
        splits[list(self.sets)] = False
        return [np.unique(self.threshold[nodes]) for nodes in self.by_input(np.flatnonzero(splits), inputs)]

    def goes_left(self, node: int, values: Floats) -> NDArray[np.bool_]:
        """Which values of its input a split sends left."""
        if node in self.sets:
            listed, listed_left = self.sets[node]
            left = np.isin(values, listed) == listed_left
        else:
            left = values <= self.threshold[node]
        return np.asarray(np.where(np.isnan(values), self.missing_left[node], left), dtype=bool)

    def by_input(self, nodes: NDArray[np.intp], inputs: int) -> list[NDArray[np.intp]]:
        """Some splits, grouped by the input that they test."""
        ordered = nodes[np.argsort(self.input[nodes], kind="stable")]
        return np.split(ordered, np.searchsorted(self.input[ordered], np.arange(1, inputs)))


@dataclass(frozen=True)
class Trees:
    """Each output starts at its base, takes the leaves in tree order and is divided."""

    nodes: Nodes
    roots: NDArray[np.intp]
    outputs: NDArray[np.intp]  # the first output that each tree's leaves add to
    base: Sequence[float]
    single: bool = False  # sums are float32
    divisor: float = 1.0

    def against(self, cut: float, rising: bool) -> "Trees":
        """With a cut on the sum as one more output."""
        return replace(self, outputs=self.outputs + rising, base=[cut, *self.base] if rising else [*self.base, cut])

    def unfolded(self, most: int) -> "Trees | None":
        """The same with no node shared, or None if that takes `most` nodes more. Each tree's nodes stay together."""
        nodes, levels, owners = self.nodes, [self.roots], [np.arange(len(self.roots))]
        children = np.concatenate([side[nodes.input >= 0] for side in (nodes.left, nodes.right)])
        if np.bincount(children).max(initial=0) <= 1:
            return self
        while (splits := nodes.input[levels[-1]] >= 0).any():
            levels.append(np.column_stack([side[levels[-1][splits]] for side in (nodes.left, nodes.right)]).ravel())
            owners.append(np.repeat(owners[-1][splits], 2))
            if sum(map(len, levels)) > len(nodes.input) + most:
                return None
        sources = np.concatenate(levels)
        order = np.argsort(np.concatenate(owners), kind="stable")
        place, splits = np.argsort(order), nodes.input[sources] >= 0
        first = np.where(splits, len(self.roots) + 2 * np.cumsum(splits) - 2, 0)[order]  # child, in the levels
        own = sources[order]
        sets = {int(at): nodes.sets[own[at]] for at in np.flatnonzero(np.isin(own, list(nodes.sets)))}
        copies = Nodes(
            nodes.input[own], place[first], place[first + 1], nodes.threshold[own], nodes.missing_left[own],
            nodes.values[own], sets,
        )  # fmt: skip
        return replace(self, nodes=copies, roots=place[: len(self.roots)])


def category_codes(categories: Sequence[Hashable], raw: NDArray[np.generic]) -> Floats:
    """Each value's place among the categories. Any other value is missing."""
    index = {category: code for code, category in enumerate(categories)}
    return np.array([index.get(value, np.nan) for value in raw.tolist()], dtype=np.float64)


def listed_bits(words: NDArray[np.integer]) -> Floats:
    """The members of a bit set held in 32-bit words."""
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little")).astype(np.float64)


def tested_inputs(splits: NDArray[np.bool_], inputs: NDArray[np.intp]) -> NDArray[np.intp]:
    """What `Nodes.input` holds, given which nodes the library takes for splits."""
    if (inputs[splits] < 0).any():
        raise ModelError("The model is corrupt: a split names a column that it lacks.")
    return np.where(splits, inputs, -1)


def tree_of_table(table: Floats, inputs: Sequence[int]) -> Nodes:
    """A tree that looks a table up. Each input is an index along one axis, and the last axis holds a leaf's values."""
    parts, splits = [(table, (0,) * len(inputs))], []
    for part, corner in parts:
        best = 0.0, -1, 0
        for axis, size in enumerate(part.shape[:-1]):
            rows = np.moveaxis(part, axis, 0).reshape(size, -1, part.shape[-1])
            # The cut along which most cells differ, and of those the middle one, gives few leaves at little depth.
            shares = (rows[1:] != rows[:-1]).any(axis=2).mean(axis=1)
            if shares.size and shares.max() > best[0]:
                places = np.flatnonzero(shares == shares.max())
                best = shares.max(), axis, int(places[len(places) // 2]) + 1
        _, axis, cut = best
        splits.append((-1, 0, 0) if axis < 0 else (inputs[axis], len(parts), corner[axis] + cut - 1))
        if axis >= 0:
            moved = tuple(start + cut * (own == axis) for own, start in enumerate(corner))
            parts += zip(np.split(part, [cut], axis), (corner, moved), strict=True)
    tested, left, threshold = np.array(splits, dtype=np.intp).T
    values = np.array([part[(0,) * len(inputs)] for part, _ in parts]) * (tested < 0)[:, None]
    return Nodes(tested, left, left + 1, threshold.astype(np.float64), np.zeros(len(left), dtype=bool), values)


def concatenated(parts: Sequence[Nodes]) -> tuple[Nodes, NDArray[np.intp]]:
    """Sets of nodes as one, and where each starts in it."""
    sizes = np.array([len(part.input) for part in parts])
    starts = np.cumsum(sizes) - sizes
    tested, left, right, threshold, missing_left, values = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("input", "left", "right", "threshold", "missing_left", "values")
    )
    shift = np.repeat(starts, sizes)
    sets = {int(at + node): test for part, at in zip(parts, starts, strict=True) for node, test in part.sets.items()}
    return Nodes(tested, left + shift, right + shift, threshold, missing_left, values, sets), starts


def side_by_side(parts: Sequence[Trees]) -> tuple[Nodes, NDArray[np.intp], NDArray[np.intp]]:
    """The nodes, roots and outputs of several sums of trees together. Those of one are not copied."""
    if len(parts) == 1:
        return parts[0].nodes, parts[0].roots, parts[0].outputs
    nodes, starts = concatenated([own.nodes for own in parts])
    roots = np.concatenate([own.roots + start for own, start in zip(parts, starts, strict=True)])
    return nodes, roots, np.concatenate([own.outputs for own in parts])


def join(trees: Sequence[Nodes], inputs: int) -> tuple[Nodes, NDArray[np.intp]]:
    """Trees as one set of nodes, and their roots. Nodes that no root reaches become leaves.

    Refuses anything but trees over that many inputs, before a library can walk it and crash.
    """
    if not trees:
        raise ModelError("The model has no trees.")
    sizes = np.array([len(tree.input) for tree in trees])
    for tree, size in zip(trees, sizes, strict=True):
        if not size or any(
            len(part) != size for part in (tree.left, tree.right, tree.threshold, tree.missing_left, tree.values)
        ):
            raise ModelError("The model is corrupt: a tree's arrays differ in length.")
    nodes, roots = concatenated(trees)
    start, end = np.repeat(roots, sizes), np.repeat(roots + sizes, sizes)
    tested, left, right = nodes.input, nodes.left, nodes.right
    reached = np.zeros(len(tested), dtype=bool)
    level, visits = roots, 0
    while level.size:
        reached[level] = True
        visits += level.size
        splits = level[tested[level] >= 0]
        parents, level = np.tile(splits, 2), np.concatenate([left[splits], right[splits]])
        if ((level < start[parents]) | (level >= end[parents])).any() or reached[level].any() or visits > len(tested):
            raise ModelError("The model is corrupt: its nodes do not form trees.")
    if visits != reached.sum():
        raise ModelError("The model is corrupt: its nodes do not form trees.")
    tested[~reached] = -1
    if tested.max() >= inputs:
        raise ModelError("The model is corrupt: a split names a column that it lacks.")
    return replace(nodes, sets={node: test for node, test in nodes.sets.items() if tested[node] >= 0}), roots
