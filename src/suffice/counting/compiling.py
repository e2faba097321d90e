"""Compiles formulas into a decision diagram, by giving one feature after another a value.

A state of the diagram is its *residue*: what the formulas still ask of the features to come. Equal
residues share a state, so chains, one-hot groups and counts stay small.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.constraints.formula import Formula, Gate, Sum, amount
from suffice.constraints.vectors import meets
from suffice.counting.measure import Measure

_NO, _YES = 0, 1


class TooLarge(Exception):
    """The diagram would take more work than was allowed."""


def compile_moves(
    measure: Measure, formulas: Sequence[Formula], order: Sequence[int], work: int
) -> list[NDArray[np.intp]]:
    """For each feature in turn, the next state from each state and atom, or -1 where the formulas fail.

    State 0 is the only one before the first feature, and after the last.
    """
    residues = _Residues(measure, order, work)
    states = [residues.gate("and", [residues.convert(formula) for formula in formulas])]
    moves = []
    for layer in range(len(order)):
        examples, groups = residues.groups(layer)
        residues.foresee(len(states) * len(examples))
        index: dict[int, int] = {}
        table = np.empty((len(states), len(examples)), dtype=np.intp)
        for group, atom in enumerate(examples):
            known: dict[int, int] = {}
            rests = [residues.assign(state, layer, atom, known) for state in states]
            table[:, group] = [-1 if rest == _NO else index.setdefault(rest, len(index)) for rest in rests]
        moves.append(table[:, groups])
        states = list(index) or [_NO]
    return moves


class _Residues:
    """Numbers each distinct formula, so that equal ones are one."""

    def __init__(self, measure: Measure, order: Sequence[int], work: int) -> None:
        self._measure, self._order, self._work = measure, order, work
        self._layer = {position: layer for layer, position in enumerate(order)}
        self._nodes: list[tuple[Any, ...]] = [("no",), ("yes",)]
        self._first = [len(order)] * 2  # the first layer that each node depends on
        self._numbers: dict[tuple[Any, ...], int] = {}
        self._marks: list[list[Sequence[Any]]] = [[] for _ in order]  # what each test makes of a layer's atoms
        #: For each sum: its terms by layer, and the least and the most that they can add from each on.
        self._sums: list[tuple[Sum, list[tuple[int, list[Fraction]]], list[Fraction], list[Fraction]]] = []
        self._converted: dict[Formula, int] = {}

    def foresee(self, work: int) -> None:
        if work > self._work:
            raise TooLarge

    def groups(self, layer: int) -> tuple[list[int], list[int]]:
        """One atom of each group that the formulas cannot tell apart, and the group of every atom."""
        count = len(self._measure.marginals[self._order[layer]])
        signatures = list(zip(*self._marks[layer], strict=True)) or [()] * count
        examples = {signature: atom for atom, signature in enumerate(signatures)}
        index = {signature: group for group, signature in enumerate(examples)}
        return list(examples.values()), [index[signature] for signature in signatures]

    def convert(self, formula: Formula) -> int:
        if formula not in self._converted:
            self._converted[formula] = self._convert(formula)
        return self._converted[formula]

    def _convert(self, formula: Formula) -> int:
        if isinstance(formula, Gate):
            return self.gate(formula.word, [self.convert(part) for part in formula.parts])
        if isinstance(formula, Sum):
            return self._convert_sum(formula)
        values, layer = self._measure.marginals[formula.feature].values, self._layer[formula.feature]
        truths = meets(formula, self._measure.space, {formula.feature: values}, len(values))
        if truths.all() or not truths.any():
            return int(truths.any())
        self._marks[layer].append(truths.tobytes())
        return self._node(("test", layer, truths.tobytes()), layer)

    def _convert_sum(self, atom: Sum) -> int:
        terms = []
        for position, factor in sorted(atom.terms, key=lambda term: self._layer[term[0]]):
            marginal, feature = self._measure.marginals[position], self._measure.space.features[position]
            self._spend(5 * len(marginal))
            if marginal.ends is not None:
                raise TooLarge
            amounts = [factor * amount(feature, value) for value in marginal.values.tolist()]
            terms.append((self._layer[position], amounts))
            self._marks[self._layer[position]].append(amounts)
        least, most = (
            list(accumulate((end(amounts) for _, amounts in reversed(terms)), initial=Fraction(0)))[::-1]
            for end in (min, max)
        )
        self._sums.append((atom, terms, least, most))
        return self._sum(len(self._sums) - 1, 0, Fraction(0))

    def _sum(self, number: int, done: int, total: Fraction) -> int:
        atom, terms, least, most = self._sums[number]
        if atom.admits(total + most[done]):
            return _YES
        if not atom.admits(total + least[done]):
            return _NO
        return self._node(("sum", number, done, total), terms[done][0])

    def gate(self, word: str, parts: Iterable[int]) -> int:
        if word == "not":
            [part] = parts
            if part <= _YES:
                return _YES - part
            return int(self._nodes[part][1][0]) if self._nodes[part][0] == "not" else self._join(word, (part,))
        if word == "same":
            left, right = sorted(parts)
            if left <= _YES:
                return right if left == _YES else self.gate("not", [right])
            return self._join(word, (left, right))
        neutral = _YES if word == "and" else _NO
        flat = {
            inner for part in parts for inner in (self._nodes[part][1] if self._nodes[part][0] == word else (part,))
        }
        flat.discard(neutral)
        if _YES - neutral in flat:
            return _YES - neutral
        return self._join(word, tuple(sorted(flat))) if len(flat) > 1 else next(iter(flat), neutral)

    def assign(self, number: int, layer: int, atom: int, known: dict[int, int]) -> int:
        """What is left of a formula once a layer's feature lies in an atom."""
        if self._first[number] > layer:
            return number
        if number not in known:
            node = self._nodes[number]
            if node[0] == "test":
                known[number] = node[2][atom]
            elif node[0] == "sum":
                self._spend(10)  # fractions are slow
                _, which, done, total = node
                known[number] = self._sum(which, done + 1, total + self._sums[which][1][done][1][atom])
            else:
                self._spend(len(node[1]))
                known[number] = self.gate(node[0], [self.assign(part, layer, atom, known) for part in node[1]])
        return known[number]

    def _spend(self, work: int) -> None:
        self.foresee(work)
        self._work -= work

    def _join(self, word: str, parts: tuple[int, ...]) -> int:
        return self._node((word, parts), min(self._first[part] for part in parts))

    def _node(self, node: tuple[Any, ...], first: int) -> int:
        number = self._numbers.setdefault(node, len(self._nodes))
        if number == len(self._nodes):
            self._nodes.append(node)
            self._first.append(first)
        return number
