"""The oracle for tree ensembles: the native box search, with a solver for what is not a clause."""

from collections.abc import Sequence

import numpy as np

from suffice import _native
from suffice.constraints.encoding import SymbolicRow
from suffice.constraints.theory import Theory
from suffice.models.model import Model
from suffice.models.trees import Trees
from suffice.oracles.cells import compile_ensemble, edges
from suffice.oracles.contract import Reading, Search, WholeSpace, lead_in
from suffice.space import Box, Point, Space
from suffice.space.features import Floats

MASK_BUDGET = 1 << 18  # words of leaf masks for one box; a box that needs more is split first
QUICK_STEPS = 3  # boxes opened with the cheap bound before the dual one takes over

Clause = list[tuple[int, list[int]]]


class TreeReading(Reading):
    def __init__(self, model: Model, space: Space) -> None:
        self.model, self.space = model, space
        self.ensemble, self.reads = compile_ensemble(model, space)
        trees = model.by_class
        self.single_tree = trees if isinstance(trees, Trees) and len(trees.roots) == 1 else None
        self.importance = self.ensemble.importance
        self._close_calls: dict[tuple[float, ...], int] = {}

    def classify(self, point: Point) -> int:
        label, scores = self.ensemble.evaluate(point)
        return label if label >= 0 else self.ask_library(point, scores)

    def lead(self, point: Point, classes: tuple[int, ...]) -> float:
        return lead_in(self.ensemble.evaluate(point)[1], classes)

    def ask_library(self, point: Point, scores: list[float]) -> int:
        """The class of a point whose scores are too close to call. It depends on the scores alone."""
        key = tuple(scores)
        if key not in self._close_calls:
            self._close_calls[key] = int(self.model.library.predict(self.space.model_input(np.array([point])))[0])
        return self._close_calls[key]

    def disagreement(self, points: Floats) -> Sequence[int]:
        ours = [self.ensemble.evaluate(point) for point in points.tolist()]
        labels, scores = np.array([label for label, _ in ours]), np.array([scores for _, scores in ours])
        columns = self.space.model_input(points)
        wrong = (labels >= 0) & (labels != self.model.library.predict(columns))
        if self.model.library.scores is not None:
            theirs = self.model.library.scores(columns)
            wrong |= (scores[:, -theirs.shape[1] :] != theirs).any(axis=1)
        return np.flatnonzero(wrong).tolist()

    def under(self, theory: Theory) -> "TreeOracle":
        return TreeOracle(self, theory)


def engine(ensemble: _native.Ensemble, theory: Theory) -> _native.Engine:
    clauses = [[(position, edges(cells)) for position, cells in clause.items()] for clause in theory.clauses]
    return _native.Engine(
        ensemble, [edges(cells) for cells in theory.cells], clauses, theory.clausal, MASK_BUDGET, QUICK_STEPS
    )


class TreeOracle(WholeSpace):
    def __init__(self, reading: TreeReading, theory: Theory) -> None:
        self.reading, self.theory = reading, theory
        self._engine = engine(reading.ensemble, theory)

    def search(self, near: Point) -> Search:
        return _native.Search(self._engine, near, self.reading.ask_library, CellJudge(self.theory, near))


class CellJudge:
    """Judges a box of cells that the search proposes: gives a feasible point in it, or a clause against it."""

    __slots__ = ("_near", "_row", "_theory")

    def __init__(self, theory: Theory, near: Point) -> None:
        self._theory, self._near = theory, near
        self._row: SymbolicRow | None = None

    def __call__(self, cells: list[list[int]], query: Box, deadline: float) -> tuple[Point | None, Clause, bool]:
        row = self._row = self._row or self._theory.solver(self._near)
        gaps: list[tuple[int, int, int]] = []  # a literal that keeps a feature out of some cells
        values = []  # literals for what the query says of values inside a cell
        for position, (feature, kept) in enumerate(zip(row.space.features, cells, strict=True)):
            mask = sum((1 << end) - (1 << start) for start, end in zip(kept[::2], kept[1::2], strict=True))
            barred = self._theory.cells[position] & ~mask
            missing = barred & 1 << feature.size - 1
            ends = edges(barred ^ missing)
            runs = [(1 << end) - (1 << start) for start, end in zip(ends[::2], ends[1::2], strict=True)]
            gaps += [(-row.inside(position, feature.hull(run)), position, run) for run in (*runs, missing) if run]
            if feature.exact and query[position] is not None:
                values.append(row.inside(position, query[position]))
        point = row.find([literal for literal, _, _ in gaps] + values, deadline)
        if point is not None:
            return point, [], True
        core = row.sat.core()
        clause: dict[int, int] = {}
        for literal, position, run in gaps:
            if literal in core:
                clause[position] = clause.get(position, 0) | run
        return None, [(position, edges(mask)) for position, mask in clause.items()], core.isdisjoint(values)
