"""Decision trees: a greedy start, then dynamic programming over sets of rows.

The two-level solver and the bound from similar sets of rows follow MurTree (Demirović et al., JMLR 2022).
"""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from suffice.learners.training import Best, Rows, Rule, TrainingSet, Weights

DEEPEST = 200  # where greedy growth stops, well inside Python's limit on recursion

_WIDTHS = (3, 8, 24)  # how many tests each round of refinement tries at a node
_REMEMBERED = 1_000_000
_PRODUCT = 2_000_000_000  # multiplications between two looks at the clock


class Node(NamedTuple):
    """A leaf with its class, or a test with the subtrees for the rows that pass and fail it."""

    cost: int
    label: int = -1
    test: int = -1
    sides: tuple["Node", ...] = ()

    def rules(self, path: tuple[int, ...] = ()) -> Iterator[Rule]:
        if not self.sides:
            yield Rule(path, self.label)
        for side, child in enumerate(self.sides):
            yield from child.rules((*path, 2 * self.test + side))

    def as_list(self) -> list[Rule]:
        """The same decisions as a list. The side with more leaves comes second, and so needs no condition."""
        if not self.sides:
            return [Rule((), self.label)]
        lists = [child.as_list() for child in self.sides]
        side = int(len(lists[1]) < len(lists[0]))
        return [Rule((2 * self.test + side, *rule.literals), rule.label) for rule in lists[side]] + lists[1 - side]


class TreeFitter:
    """Builds trees for any set of a problem's rows. A tree's size is its number of splits."""

    def __init__(self, problem: TrainingSet, exact_fit: bool) -> None:
        self.problem = problem
        self._passes = np.ascontiguousarray(problem.matrix[:, ::2])
        self._grown: dict[tuple[bytes, int], Node] = {}
        self._solved: dict[tuple[bytes, int], tuple[int, Node | None]] = {}
        self._weights: Weights = problem.counts
        if exact_fit:  # then a row matters only for its best class, however often it occurs
            best = problem.regret == 0
            self._weights = (best * (problem.worst > 0)[:, None] / best.sum(axis=1, keepdims=True)).astype(np.float32)

    def leaf(self, rows: Rows) -> Node:
        regrets = self.problem.regret[rows].sum(axis=0)
        label = int(regrets.argmin())
        return Node(self.problem.cost(regrets[label], 0), label)

    def split(self, test: int, *sides: Node) -> Node:
        return Node(self.problem.size_cost + sides[0].cost + sides[1].cost, test=test, sides=sides)

    def parts(self, rows: Rows, test: int) -> tuple[Rows, Rows]:
        passing = self.problem.holds[rows, 2 * test]
        return rows[passing], rows[~passing]

    def ranked(self, rows: Rows) -> list[int]:
        """The tests that divide these rows, those that leave the least entropy first."""
        passes, weights = self._passes[rows], self._weights[rows]
        passing = (weights.T @ passes).astype(np.float64)
        sides = np.stack([passing, weights.sum(axis=0)[:, None] - passing]).clip(1e-9)
        entropy = (sides * np.log(sides.sum(axis=1, keepdims=True) / sides)).sum(axis=(0, 1))
        sizes = passes.sum(axis=0)
        order = np.argsort(entropy.round(6), kind="stable")
        return list(order[((sizes > 0) & (sizes < len(rows)))[order]].tolist())

    def grow(self, rows: Rows, depth: int) -> Node:
        """The greedy tree, pruned wherever a leaf is cheaper. At the deadline it stops growing."""
        best = self.leaf(rows)
        if not depth or best.cost <= self.problem.size_cost or self.problem.late():
            return best
        key = _digest(rows), depth
        if key not in self._grown:
            test = self.ranked(rows)[0]
            tree = self.split(test, *(self.grow(part, depth - 1) for part in self.parts(rows, test)))
            self._grown[key] = tree if tree.cost < best.cost else best
        return self._grown[key]

    def refine(self, rows: Rows, depth: int, tree: Node, width: int) -> Node:
        """A tree that is no worse: from the root down, tries other tests with greedy trees below them."""
        if not depth or tree.cost <= self.problem.size_cost or self.problem.late():
            return tree
        for test in self.ranked(rows)[:width]:
            other = self.split(test, *(self.grow(part, depth - 1) for part in self.parts(rows, test)))
            tree = other if other.cost < tree.cost else tree
        if not tree.sides:
            return tree
        pairs = zip(self.parts(rows, tree.test), tree.sides, strict=True)
        return self.split(tree.test, *(self.refine(part, depth - 1, side, width) for part, side in pairs))

    def good(self, depth: int = DEEPEST, widths: tuple[int, ...] = _WIDTHS) -> Node:
        """A good tree for all the rows, without proof."""
        tree = self.grow(self.problem.rows, depth)
        for width in widths:
            tree = self.refine(self.problem.rows, depth, tree, width)
        self._grown.clear()
        return tree

    def prove(self, best: Best[Node], max_depth: int | None) -> None:
        """Finds the cheapest tree of each depth in turn. Any deeper one pays for more splits than that depth."""
        depth = 0
        while not best.proved:
            tree = self._solve(self.problem.rows, depth, best.cost, best)[1]
            if tree is not None:
                best.offer(tree, tree.cost)
            best.none_cheaper(best.cost if depth == max_depth else self.problem.cost(0, depth + 1))
            depth += 1

    def _solve(self, rows: Rows, depth: int, limit: int, root: Best[Node] | None = None) -> tuple[int, Node | None]:
        """The least cost and its tree if that is below `limit`, and else a lower bound of at least `limit`."""
        leaf, step = self.leaf(rows), self.problem.size_cost
        affordable = max(0, min(depth, (min(limit, leaf.cost) - 1) // step))
        low, tree = leaf.cost, leaf if leaf.cost < limit else None
        if affordable:
            self.problem.check()
            key = _digest(rows), affordable
            low, tree = self._solved.get(key, (0, None))
            if tree is None and low < limit:
                if affordable > 2:
                    low, tree = self._branch(rows, affordable, limit, leaf, root)
                else:
                    tree = self._shallow(rows, affordable, leaf)
                    low = tree.cost
                if len(self._solved) > _REMEMBERED:
                    self._solved.clear()
                self._solved[key] = low, tree
        if low < limit:
            return low, tree
        return low if affordable == depth else min(low, (affordable + 1) * step), None

    def _branch(
        self, rows: Rows, depth: int, limit: int, leaf: Node, root: Best[Node] | None
    ) -> tuple[int, Node | None]:
        problem, step = self.problem, self.problem.size_cost
        matrix, worst = problem.matrix[rows], problem.worst[rows]
        lows = np.zeros(problem.literals, dtype=np.int64)  # for the best subtree under each literal
        best, limit = (leaf, leaf.cost) if leaf.cost < limit else (None, limit)
        tests = self.ranked(rows)
        for test in tests:
            sides: list[Node] = []
            for literal, part in enumerate(self.parts(rows, test), 2 * test):
                room = limit - step - int(lows[literal ^ 1])
                if lows[literal] >= room:
                    break
                low, side = self._solve(part, depth - 1, room)
                # Without some of these rows, a tree saves at most their regret. More rows save nothing.
                weights = worst * matrix[:, literal]
                lost = (weights.sum() - weights @ matrix).astype(np.int64)
                np.maximum(lows, low - lost * problem.error_cost, out=lows)
                if side is None:
                    break
                sides.append(side)
            else:
                best = self.split(test, *sides)
                limit = best.cost
                if root is not None:
                    root.offer(best, best.cost)
        if best is not None:
            return best.cost, best
        return min(leaf.cost, step + int(lows.reshape(-1, 2).sum(axis=1)[tests].min())), None

    def _shallow(self, rows: Rows, depth: int, leaf: Node) -> Node:
        """The cheapest tree of one or two levels, from how many rows of each class pass each pair of tests."""
        problem = self.problem
        passes, counts = self._passes[rows], problem.counts[rows]
        sizes = passes.sum(axis=0)
        tests = np.flatnonzero((sizes > 0) & (sizes < len(rows)))
        passes = passes[:, tests]
        passing = counts.T @ passes
        failing = counts.sum(axis=0)[:, None] - passing
        right = np.stack([passing.max(axis=0), failing.max(axis=0)]).astype(np.int64)  # with a leaf on each side
        worth, below = right * problem.error_cost, np.full(right.shape, -1)
        if depth == 2:
            both, first, neither = np.zeros((3, len(tests), len(tests)), dtype=np.float32)
            for label in np.flatnonzero(counts.any(axis=0)):
                pairs = self._pairs(passes, counts[:, label])
                np.maximum(both, pairs, out=both)
                np.subtract(passing[label][:, None], pairs, out=pairs)
                np.maximum(first, pairs, out=first)
                np.subtract(failing[label], pairs, out=pairs)
                np.maximum(neither, pairs, out=neither)
            both += first
            neither += first.T
            second = np.stack([both.argmax(axis=1), neither.argmax(axis=1)])
            every = np.arange(len(tests))
            right = np.stack([both[every, second[0]], neither[every, second[1]]]).astype(np.int64)
            deeper = right * problem.error_cost - problem.size_cost
            worth, below = np.maximum(worth, deeper), np.where(deeper > worth, tests[second], -1)
        top = int(worth.sum(axis=0).argmax())
        sides = [
            self.leaf(part) if test < 0 else self.split(test, *map(self.leaf, self.parts(part, test)))
            for part, test in zip(self.parts(rows, tests[top]), below[:, top].tolist(), strict=True)
        ]
        tree = self.split(int(tests[top]), *sides)
        return tree if tree.cost < leaf.cost else leaf

    def _pairs(self, passes: Weights, weights: Weights) -> Weights:
        """The weight of the rows that pass both of each two tests."""
        rows, width = np.flatnonzero(weights), passes.shape[1]
        total = np.zeros((width, width), dtype=np.float32)
        for start in range(0, len(rows), chunk := 1 + _PRODUCT // width**2):
            self.problem.check()
            part = passes[rows[start : start + chunk]]
            total += (part.T * weights[rows[start : start + chunk]]) @ part
        return total


def _digest(rows: Rows) -> bytes:
    return hashlib.blake2b(rows.tobytes(), digest_size=16).digest()
