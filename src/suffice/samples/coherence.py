"""Coherent reasons: one tree reproduces the sample's decisions, and every reason must hold for that tree.

The tree gives each possible row one class, so reasons for different classes share no feasible row.
A box meets a leaf exactly when it covers the leaf's point nearest to the explained row, so those
points are the rivals. Where the constraints forbid that point, a solver looks for another.
"""

import math
from collections.abc import Hashable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from suffice.constraints.encoding import SymbolicRow
from suffice.errors import RowError
from suffice.models.bitsets import members, pack
from suffice.samples.columns import Categories, Dates
from suffice.samples.lattice import Box, Lattice
from suffice.samples.sample import LARGEST, Sample, alike, within
from suffice.space import Choice, Interval, Span
from suffice.space.features import MISSING, Floats

UNDECIDED = "no single class"  # of a leaf whose rows are equal and yet differ in class


class Ranks:
    """A column as the tree sees it: its values in an order, then missing.

    Categories go by their rows' mean class, with unlisted ones beside the commonest. A number
    takes the rank of the nearest value in the sample.
    """

    def __init__(self, sample: Sample, position: int, rows: NDArray[np.intp]) -> None:
        column, codes = sample.columns[position], sample.codes[position, rows]
        self.of_code: NDArray[np.intp] | None = None
        if isinstance(column, Categories):
            present = ~np.isnan(codes)
            found, size = codes[present].astype(np.intp), len(column.values)
            counts = np.bincount(found, minlength=size)
            self.by_rank = np.argsort(
                np.bincount(found, sample.labels[rows][present], size) / (counts + 1e-9), kind="stable"
            )
            ranks = np.argsort(self.by_rank)
            self.of_code, self.missing = np.append(ranks, ranks[counts.argmax()] if size else 0), max(size, 1)
        else:
            values = sample.distinct[position]
            halves = np.clip(values, -LARGEST, LARGEST) / 2
            middles = halves[:-1] + halves[1:]
            cuts = np.where((values[:-1] <= middles) & (middles < values[1:]), middles, values[:-1])
            self.edges, self.missing = np.concatenate([[-math.inf], cuts, [math.inf]]), len(cuts) + 1

    def __call__(self, codes: Floats) -> NDArray[np.intp]:
        if self.of_code is None:
            return self.edges[1:].searchsorted(codes)
        return np.where(np.isnan(codes), self.missing, self.of_code[np.nan_to_num(codes).astype(np.intp)])

    def ends(self, low: NDArray[np.intp], high: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """The least and greatest number in each run of ranks."""
        least = np.where(low > 0, np.nextafter(self.edges[low], math.inf), -math.inf)
        return least, self.edges[np.minimum(high + 1, self.missing)]

    def nearest(self, code: float, low: NDArray[np.intp], high: NDArray[np.intp]) -> Floats:
        """For each run of ranks, the code in it that is nearest to this one."""
        rank = self(np.array([code]))[0]
        if self.of_code is None:
            other = np.clip(0.0 if math.isnan(code) else code, *self.ends(low, high))
        else:
            other = np.append(self.by_rank, [0, 0])[low].astype(np.float64)
        return np.where((low <= rank) & (rank <= high), code, np.where(low == self.missing, math.nan, other))


class Tree:
    def __init__(self, sample: Sample) -> None:
        from sklearn.tree import DecisionTreeClassifier

        if sample.size >= 2**24:
            raise RowError("Coherent reasons take a sample of fewer than 16,777,216 rows.")
        rows = members(sample.feasible)
        self.ranks = {position: Ranks(sample, position, rows) for position in sample.used}
        inputs = np.column_stack([rank(sample.codes[position, rows]) for position, rank in self.ranks.items()])
        tree = DecisionTreeClassifier(criterion="entropy", random_state=0).fit(inputs, sample.labels[rows])
        nodes = tree.tree_
        low = np.zeros((nodes.node_count, len(self.ranks)), dtype=np.intp)
        high = low + [rank.missing for rank in self.ranks.values()]
        splits = zip(nodes.children_left, nodes.children_right, nodes.feature, nodes.threshold, strict=True)
        for node, (left, right, tested, threshold) in enumerate(splits):
            if left >= 0:
                low[[left, right]], high[[left, right]] = low[node], high[node]
                high[left, tested], low[right, tested] = int(threshold), int(threshold) + 1
        leaves = nodes.children_left < 0
        shares = nodes.value[leaves, 0]
        #: For each column, each leaf's least and greatest rank.
        self.runs = {position: (low[leaves, at], high[leaves, at]) for at, position in enumerate(self.ranks)}
        self.labels = np.where((shares > 0).sum(axis=1) == 1, tree.classes_[shares.argmax(axis=1)], -1)

    def bind(self, question: Lattice) -> None:
        """Makes the tree's other classes rivals in a question. Refuses a row that the tree decides otherwise."""
        sample, (columns, point, _) = question.sample, question.subject
        nearest = np.repeat(point[:, None], len(self.labels), axis=1)
        for position, rank in self.ranks.items():
            nearest[position] = rank.nearest(point[position], *self.runs[position])
        own = int(alike(nearest, point).all(axis=1).argmax())
        names = [*sample.classes, UNDECIDED]
        labels = [names[label] for label in self.labels.tolist()]
        if labels[own] != question.label:
            raise RowError(
                f"This row has no coherent reason. It gets {question.label}, but the one tree that reproduces the "
                f"sample gives it {labels[own]}. Add the row to the sample, or explain it without coherence."
            )
        rivals = self.labels != self.labels[own]
        feasible = sample.feasibility.hold(columns, nearest)
        question.add(nearest[:, rivals & feasible], [labels[leaf] for leaf in np.flatnonzero(rivals & feasible)])
        doubtful = np.flatnonzero(rivals & ~feasible)
        if len(doubtful):
            question.referee = _TreeJudge(self, question, doubtful, nearest[:, doubtful], labels)


class _TreeJudge:
    """Looks for feasible rows that a box shares with leaves whose nearest point is not feasible."""

    def __init__(
        self, tree: Tree, question: Lattice, leaves: NDArray[np.intp], nearest: Floats, labels: list[Hashable]
    ) -> None:
        self._tree, self._question, self._leaves, self._nearest, self._labels = tree, question, leaves, nearest, labels
        self._levels = question.place(nearest)
        feasibility, (self._columns, point, _) = question.sample.feasibility, question.subject
        self._theory, self._positions = feasibility.theory, feasibility.positions
        self._near = self._theory.space.read([self._columns[p].decode(point[p]) for p in self._positions]).point

    def __call__(self, box: Box) -> tuple[Floats, list[Hashable]]:
        spans = self._question.spans(box)
        met = np.flatnonzero((self._levels <= box).all(axis=1)).tolist()
        found = {at: point for at in met if (point := self._shared(at, spans)) is not None}
        codes = np.array(list(found.values())).reshape(len(found), len(self._nearest)).T
        return codes, [self._labels[self._leaves[at]] for at in found]

    @cached_property
    def _row(self) -> SymbolicRow:
        return self._theory.solver(self._near)

    def _shared(self, at: int, spans: dict[int, tuple[float, float]]) -> Floats | None:
        """A row in both the box and a leaf, unless the constraints rule out every one."""
        leaf, places = int(self._leaves[at]), list(enumerate(self._positions))
        box = [self._span(place, leaf, spans.get(position)) for place, position in places]
        solution = self._row.find(self._row.assumptions(box), self._question.deadline)
        if solution is None:
            return None
        point = self._nearest[:, at].copy()
        for place, position in places:
            if box[place] is not None:
                code = self._code(place, solution[place])
                if self._inside(position, leaf, spans.get(position), np.array([code]))[0]:
                    point[position] = code
        return point

    def _span(self, place: int, leaf: int, span: tuple[float, float] | None) -> Span:
        """What the box and the leaf allow a feature of the constraints. It may allow more, but never less."""
        position, feature = self._positions[place], self._theory.space.features[place]
        column = self._columns[position]
        if position not in self._tree.ranks or isinstance(column, Dates):
            return None
        if isinstance(feature, Choice):
            codes = np.array([self._code(place, cell) for cell in range(feature.size)])
            return pack(self._inside(position, leaf, span, codes))
        missing = bool(self._inside(position, leaf, span, np.array([math.nan]))[0])
        if isinstance(column, Categories):
            codes = np.arange(-1.0, len(column.values))
            codes = codes[self._inside(position, leaf, span, codes)]
            values = [-math.inf, math.inf] if -1 in codes else [float(column.decode(code)) for code in codes]
            return Interval(min(values, default=math.inf), max(values, default=-math.inf), missing)
        rank, (low, high) = self._tree.ranks[position], self._tree.runs[position]
        least, greatest = span or (-math.inf, math.inf)
        if low[leaf] == rank.missing or math.isnan(least):
            return MISSING
        ends = rank.ends(low[leaf], high[leaf])
        return Interval(max(least, float(ends[0])), min(greatest, float(ends[1])), missing)

    def _code(self, place: int, value: float) -> float:
        position = self._positions[place]
        if value == self._near[place]:
            return float(self._question.subject.point[position])
        return self._columns[position].code(self._theory.space.features[place].decode(value))

    def _inside(self, position: int, leaf: int, span: tuple[float, float] | None, codes: Floats) -> NDArray[np.bool_]:
        ranks, (low, high) = self._tree.ranks[position](codes), self._tree.runs[position]
        inside: NDArray[np.bool_] = (low[leaf] <= ranks) & (ranks <= high[leaf])
        return inside if span is None else inside & within(codes, *span)
