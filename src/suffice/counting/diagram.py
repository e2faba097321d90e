"""The rows of a measure as paths through a decision diagram, which can be weighed, listed and drawn.

Drawing from the diagram wastes no draws on infeasible or distant rows, however rare the others are.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from suffice.constraints.formula import Formula, Sum
from suffice.constraints.vectors import meets, scope, tests
from suffice.counting.compiling import TooLarge, compile_moves
from suffice.counting.measure import Marginal, Measure, Weights
from suffice.space.features import Floats

_MOST_CELLS = 4_000_000  # in the tables of one group of tied features


@dataclass(frozen=True)
class _Level:
    position: int
    marginal: Marginal
    moves: NDArray[np.intp]  # by state and atom

    def masses(self, below: Weights, weights: Weights) -> Weights:
        """By state, changes left and atom: the weight of all the ways to finish."""
        left = np.arange(below.shape[1] - 1)[:, None] - self.marginal.differs
        return np.asarray(below[self.moves[:, None, :], left] * weights)


class Diagram:
    """Formulas that would take more than `work` steps to compile are `loose`: the paths ignore them."""

    def __init__(self, measure: Measure, formulas: Sequence[Formula], work: int) -> None:
        self.measure = measure
        self.loose: list[Formula] = []
        needed: list[_Level] = []
        rest: list[_Level] = []
        for order, group in _components(formulas, len(measure.marginals)):
            moves, loose = self._compile(order, group, work)
            self.loose += loose
            layers = [_Level(f, measure.marginals[f], own) for f, own in zip(order, moves, strict=True)]
            (needed if loose or not measure.question.oracle.reading.reads.isdisjoint(order) else rest).extend(layers)
        # The features that cannot affect the class come last, and are weighed but never listed or drawn.
        self._layers, self._needed = needed + rest, len(needed)
        self._tables = self._weigh({})

    def total(self, allowed: Mapping[int, NDArray[np.bool_]] | None = None) -> int:
        """The weight of the paths, or of those that keep some features to some atoms."""
        return int((self._weigh(allowed) if allowed else self._tables)[0][0, self.measure.changes])

    def admits(self, points: Floats) -> NDArray[np.bool_]:
        """Which points meet the loose formulas."""
        admitted = np.ones(len(points), dtype=bool)
        for formula in self.loose:
            admitted &= meets(formula, self.measure.space, points.T, len(points))
        return admitted

    def listed(self, most: int, chunk: int) -> Iterator[tuple[Floats, Weights]] | None:
        """Every path's point and weight, some at a time. None if there are more than `most`."""
        state, left = np.zeros(1, dtype=np.intp), np.array([self.measure.changes])
        steps = []
        for layer, masses in zip(self._layers, self._masses, strict=False):
            alive = masses > 0
            if layer.marginal.ends is not None or alive.sum(axis=2)[state, left].sum() > most:
                return None
            parent, atom = np.nonzero(alive[state, left])
            state, left = layer.moves[state[parent], atom], left[parent] - layer.marginal.differs[atom]
            steps.append((layer, parent, atom))

        def build(paths: NDArray[np.intp]) -> tuple[Floats, Weights]:
            points, weights = self._blank(len(paths)), self._tables[self._needed][state[paths], left[paths]]
            for layer, parent, atom in reversed(steps):
                points[:, layer.position] = layer.marginal.values[atom[paths]]
                if layer.marginal.weights.max() > 1:
                    weights = weights * layer.marginal.weights[atom[paths]]
                paths = parent[paths]
            return points, weights

        return (build(np.arange(start, min(start + chunk, len(state)))) for start in range(0, len(state), chunk))

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """Independent points, each as likely as its weight."""
        points = self._blank(count)
        state, left = np.zeros(count, dtype=np.intp), np.full(count, self.measure.changes)
        for layer, ladder in zip(self._layers, self._ladders, strict=False):
            marginal, rung = layer.marginal, state * (self.measure.changes + 1) + left
            atom = np.searchsorted(ladder, 2 * rung + 1 - random.random(count)) - rung * len(marginal)
            values = marginal.values[atom]
            if marginal.ends is not None:
                values = values + np.floor(random.random(count) * (marginal.ends[atom] - values + 1))
            points[:, layer.position] = values
            state, left = layer.moves[state, atom], left - marginal.differs[atom]
        return points

    @cached_property
    def _masses(self) -> list[Weights]:
        pairs = zip(self._layers[: self._needed], self._tables[1:], strict=False)
        return [layer.masses(below, layer.marginal.weights) for layer, below in pairs]

    @cached_property
    def _ladders(self) -> list[Floats]:
        """For each layer, the cumulative chances of its atoms, one run after another, for one binary search."""
        ladders: list[Floats] = []
        for masses in self._masses:
            sums = masses.reshape(-1, masses.shape[2]).cumsum(axis=1)
            chances = (sums / np.maximum(sums[:, -1:], 1)).astype(float)
            ladders.append((np.where(sums > 0, chances, -0.5) + 2.0 * np.arange(len(sums))[:, None]).ravel())
        return ladders

    def _blank(self, count: int) -> Floats:
        return np.tile(np.array(self.measure.question.point), (count, 1))

    def _weigh(self, allowed: Mapping[int, NDArray[np.bool_]]) -> list[Weights]:
        """For each layer, by state and changes left, the weight of the ways to finish.

        A last row and column of zeros stand for a failed formula and for one change too many.
        """
        sums = np.ones((1, self.measure.changes + 1), dtype=object)
        tables = []
        for layer in (*reversed(self._layers), None):
            table = np.zeros((sums.shape[0] + 1, sums.shape[1] + 1), dtype=object)
            table[:-1, :-1] = sums
            tables.append(table)
            if layer is not None:
                sums = layer.masses(table, layer.marginal.weights * allowed.get(layer.position, 1)).sum(axis=2)
        return tables[::-1]

    def _compile(
        self, order: Sequence[int], formulas: list[Formula], work: int
    ) -> tuple[list[NDArray[np.intp]], list[Formula]]:
        features = self.measure.space.features

        def arithmetic(formula: Formula) -> bool:
            sums = (test for test in tests(formula) if isinstance(test, Sum))
            return any(features[position].exact for test in sums for position, _ in test.terms)

        clauses = [formula for formula in formulas if not arithmetic(formula)]
        for kept in filter(None, [formulas, clauses if len(clauses) < len(formulas) else []]):
            with suppress(TooLarge):
                moves = compile_moves(self.measure, kept, order, work)
                if sum(table.size for table in moves) * (self.measure.changes + 1) <= _MOST_CELLS:
                    return moves, [formula for formula in formulas if formula not in kept]
        return [np.zeros((1, len(self.measure.marginals[position])), dtype=np.intp) for position in order], formulas


def _components(formulas: Sequence[Formula], features: int) -> list[tuple[list[int], list[Formula]]]:
    """The groups of features that formulas tie together, each in order of appearance, with their formulas."""
    scopes = [scope(formula) for formula in formulas]
    group = np.arange(features)
    for named in scopes:
        group[np.isin(group, group[named])] = group[named[0]]
    components: dict[int, tuple[list[int], list[Formula]]] = {}
    for position in dict.fromkeys([*(position for named in scopes for position in named), *range(features)]):
        components.setdefault(group[position], ([], []))[0].append(position)
    for formula, named in zip(formulas, scopes, strict=True):
        components[group[named[0]]][1].append(formula)
    return list(components.values())
