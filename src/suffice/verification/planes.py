"""Planes that the scores of a blend's members never pass inside a box.

A weighted sum of the scores is one ensemble of trees, so the native prover can bound it and the checker can judge that.
A linear member adds a tree for each column, with a leaf for each cell.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from suffice.clock import check_deadline
from suffice.constraints.syntax import Line
from suffice.models.model import Argmax, Model
from suffice.models.networks import Blend
from suffice.models.trees import Trees, side_by_side
from suffice.space.features import Floats
from suffice.verification import certificates, checker
from suffice.verification.blends import unit_rounding
from suffice.verification.conditions import Absence
from suffice.verification.domains import Domains, Values
from suffice.verification.scores import rounding
from suffice.verification.statement import Restatement, Uncertified

_UNITS = 2.0**35  # of the prover, in the greatest sum
_WILD = 1e6  # a leaf below minus this is raised to it. One above leaves too few digits for the rest


class Woods:
    """All the trees of a blend, restated for the checker as one ensemble."""

    def __init__(self, model: Model, space: Domains, lines: Sequence[Line]) -> None:
        blend = model.contest
        assert isinstance(blend, Blend)
        self.model, self.blend, parts = model, blend, [voter.trees for voter in blend.voters]
        trees = Trees(*side_by_side(parts), [0.0, 0.0])
        self.owners = np.repeat(range(len(parts)), [len(own.roots) for own in parts])
        space = copy.copy(space)
        space.model = replace(model, score=trees, decision=Argmax())
        self.restated = Restatement(space, lines, [0, 1])
        self.stated = checker.StatedTrees(self.restated.to_dict())


class Sighting(NamedTuple):
    """A row that the prover found."""

    scores: Floats
    cells: list[int]  # its cell of each feature, as a set
    row: Values


class Planes:
    """The scores are those of one claim's rival, rounded in its favour, over a box of the claim that holds a row."""

    def __init__(self, woods: Woods, absence: Absence, rival: int, box: int) -> None:
        self._woods, self._absence, self._rival, self.box = woods, absence, rival, box
        self._trees: list[list[checker.Route]] = []
        self._places: dict[int, tuple[str, Floats]] = {}  # for a number's tree, its name and the ends of its cells
        (columns, biases), (trees, bases) = self._units(), self._voters()
        self._base, self._starts = np.append(biases, bases), np.cumsum([0, *map(len, self._trees)])[:-1]
        #: What each leaf adds to each score, at the two ends of its cell.
        self._gains = np.maximum(np.concatenate([*columns, *trees], axis=1), -_WILD)
        if not self._gains.max() <= _WILD:
            raise Uncertified("its scores are too large")
        self.low, self.high = (
            self._base + pick.reduceat(pick.reduce(self._gains), self._starts).sum(axis=0)
            for pick in (np.minimum, np.maximum)
        )
        self._size = 1 + np.maximum.reduceat(np.abs(self._gains).max(axis=0), self._starts).sum(axis=0)
        leaves = [[(0, route) for route in own] for own in self._trees]
        self._duel = checker.Duel(woods.stated, box, leaves, 0, lambda _: False)
        self._clauses = [checker.to_edges(clause) for clause in woods.stated.clauses if absence.space.tied]

    def _units(self) -> tuple[list[Floats], Floats]:
        """The linear members' leaves and biases. A term, with its rounding, is greatest at an end of a cell."""
        model, blend, restated = self._woods.model, self._woods.blend, self._woods.restated
        (space, tests, _, bounds, _), [(weights, biases)] = self._absence, blend.network.layers
        inputs, sign, found = model.inputs[: blend.network.inputs], 2 * self._rival - 1, []
        errors = unit_rounding(blend) * np.maximum(np.abs(weights), model.gains or 0)
        for column in sorted({source.column for source in inputs}):
            name, inside = space.inputs[column], self._woods.stated.apart(self.box)[column]
            cells = {value: 1 << at for at, value in enumerate(restated.cells[name].values) if inside >> at & 1}
            own = restated.allowed(space, name, tests.get(name), bounds)
            own = own.keep(own.where(cells.__contains__))
            sides: Sequence[Any] = [own.values] * 2
            if space.listed[name] is None and space.columns[name].exact:
                sides = own.low, own.high
                self._places[len(self._trees)] = name, np.array(sides)
            found.append(np.zeros((2, len(own), len(blend.links))))
            for at in (at for at, source in enumerate(inputs) if source.column == column):
                ends = np.array([space.seen(inputs[at], side) for side in sides])[..., None]
                with np.errstate(all="ignore"):
                    found[-1][..., : len(biases)] += sign * weights[:, at] * ends + errors[:, at] * np.abs(ends)
            self._trees.append([{column: cells[value]} if len(cells) > 1 else {} for value in own.values])
        return found, sign * biases + unit_rounding(blend) * np.abs(biases) + blend.band

    def _voters(self) -> tuple[list[Floats], list[float]]:
        """The other members' leaves and bases."""
        stated, blend, rival, found, bases = self._woods.stated, self._woods.blend, self._rival, [], []
        cells = stated.apart(self.box)
        for number, voter in enumerate(blend.voters):
            own, trees = voter.trees, np.flatnonzero(self._woods.owners == number).tolist()
            leaves = [stated.reach(tree, cells) for tree in trees]
            self._trees += [[route for _, route in each] for each in leaves]
            theirs, ours = (stated.adds(trees, leaves, output) for output in (rival, 1 - rival))
            found.append(np.zeros((2, len(ours), len(blend.links))))
            found[-1][..., number - len(blend.voters)] = (theirs - ours) / own.divisor
            starts = np.cumsum([0, *map(len, leaves)])[:-1].tolist()
            error = rounding(own, np.column_stack([theirs, ours]), starts, [own.base[rival], own.base[1 - rival]])
            bases.append((own.base[rival] - own.base[1 - rival] + error) / own.divisor + voter.band)
        return found, bases

    def blur(self, weights: Floats) -> float:
        """By how much a row that is found may fall short of its level, as the prover counts in whole units."""
        return float(4 * (len(self._trees) + 1) * (self._size @ weights) / _UNITS)

    def reaching(self, weights: Floats, level: float, deadline: float) -> Sighting | None:
        """A row whose weighted scores about reach a level. None if it is proved that none does."""
        duel, weighted = self._duel, self._gains @ weights
        scale = _UNITS / (self._size @ weights + abs(level - self._base @ weights))
        duel.gains = np.ceil(weighted.max(axis=0) * scale).astype(np.int64) + 1  # with one for the floats' rounding
        duel.need = math.floor((level - self._base @ weights) * scale) - 1
        status, words = certificates.attempt(duel, self._clauses, checker.MAX_WORDS, deadline)
        if status == certificates.PROVED:
            checker.check_duel(duel, self._absence.space.tied, words, 0, partial(check_deadline, deadline))
            return None
        if status != certificates.OPEN:
            raise Uncertified("its proof is too long")
        cells = [own & -own for own in duel.model.apart(duel.box & checker.from_edges(words.tolist(), duel.model.size))]
        leaves = self._leaves(cells)
        ends = weighted[:, leaves].argmax(axis=0)
        box = sum(own << first for own, first in zip(cells, duel.model.first, strict=False))
        row = dict(self._woods.restated.row(box, self._absence, ()))
        for tree, (name, places) in self._places.items():
            if not math.isnan(value := places[ends[tree], leaves[tree] - self._starts[tree]]):
                row[name] = float(value)
        return Sighting(self._base + self._gains[ends, leaves].sum(axis=0), cells, row)

    def _leaves(self, cells: Sequence[int]) -> checker.Ints:
        reached = (
            next(at for at, route in enumerate(routes) if all(cells[f] & own for f, own in route.items()))
            for routes in self._trees
        )
        return np.asarray(self._starts + np.fromiter(reached, np.int64))

    def parted(self, first: Sighting, second: Sighting) -> list["Planes"]:
        """The box in two, between two rows, on the feature that does most to make their members disagree."""

        def sway(feature: int) -> float:
            moved = self._leaves([*first.cells[:feature], second.cells[feature], *first.cells[feature + 1 :]])
            return float((self._gains[0, moved].sum(axis=0) - start) @ (second.scores - first.scores))

        stated, start = self._woods.stated, self._gains[0, self._leaves(first.cells)].sum(axis=0)
        if not (differing := [f for f, own in enumerate(first.cells) if own != second.cells[f]]):
            raise Uncertified("its members disagree inside one cell")
        feature = max(differing, key=sway)
        middle = (first.cells[feature].bit_length() + second.cells[feature].bit_length()) // 2
        lower = (1 << middle) - 1 << stated.first[feature]
        parts = lower, stated.every[feature] ^ lower
        return [Planes(self._woods, self._absence, self._rival, self.box & ~part) for part in parts]

    def holds(self, found: Sighting) -> bool:
        return all(own & cell for own, cell in zip(self._woods.stated.apart(self.box), found.cells, strict=True))
