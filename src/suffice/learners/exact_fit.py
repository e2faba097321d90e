"""The smallest tree or list with no avoidable error, by SAT.

Each size is refuted in turn, so the bound rises as time allows. The solver starts with no rows and is given only
those that its proposals get wrong: a refutation on some of the rows holds for all of them.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Protocol, TypeVar

import numpy as np

from suffice.learners.training import Best, Rows, Rule, TrainingSet
from suffice.learners.trees import Node
from suffice.solvers.sat import FALSE, TRUE, Sat

_Model = TypeVar("_Model")
_Found = TypeVar("_Found", covariant=True)


class Encoding(Protocol[_Found]):
    sat: Sat

    def require(self, row: int) -> None:
        """Has the model give this row one of its best classes."""

    def found(self) -> tuple[_Found, Sequence[Rule]]:
        """The solver's model, and that model as rules of which the first to fire decides."""


def least_size(problem: TrainingSet) -> int:
    """A bound for when no constant model fits: each class that some row needs, but one, takes a split or a rule."""
    needed = problem.regret[(problem.regret == 0).sum(axis=1) == 1].argmin(axis=1)
    return max(1, len(set(needed.tolist())) - 1)


def prove(problem: TrainingSet, best: Best[_Model], encode: Callable[[TrainingSet, int], Encoding[_Model]]) -> None:
    """`best` must be no worse than the best constant model."""
    rows: list[int] = []
    best.none_cheaper(least_size(problem))
    while not best.proved:
        size = best.bound
        encoding = encode(problem, size)
        for row in rows:
            problem.check()
            encoding.require(row)
        while encoding.sat.solve([], problem.deadline):
            model, rules = encoding.found()
            wrong = _wrong(problem, rules)
            if not len(wrong):
                best.offer(model, size)
                return
            problem.check()
            rows.append(int(wrong[len(rows) * 7919 % len(wrong)]))  # spread over the table, and repeatable
            encoding.require(rows[-1])
        best.none_cheaper(size + 1)


def _wrong(problem: TrainingSet, rules: Sequence[Rule]) -> Rows:
    labels = np.zeros(len(problem.rows), dtype=np.intp)
    for rule in reversed(rules):
        labels[problem.cover(rule.literals)] = rule.label
    return np.flatnonzero(problem.regret[problem.rows, labels])


class _Split:
    """Variables of which exactly one is true. `upto[k]` says that it is among the first k + 1."""

    def __init__(self, sat: Sat, count: int) -> None:
        self.sat = sat
        self.upto = [*(sat.variable() for _ in range(count - 1)), TRUE]
        steps = list(pairwise([FALSE, *self.upto]))
        self.options = [sat.all_of([-before, here]) for before, here in steps]
        for before, here in steps:
            sat.add([-before, here])

    def among(self, indexes: Rows) -> list[int]:
        return [self.options[index] for index in indexes.tolist()]

    def value(self) -> int:
        return next(index for index, option in enumerate(self.options) if self.sat.value(option))


class TreeEncoding:
    """Splits are numbered breadth first. Split `k` has the places `2k` and `2k + 1` below it, and each place holds a
    later split or a leaf."""

    def __init__(self, problem: TrainingSet, splits: int) -> None:
        self.problem, self.sat = problem, Sat()
        sat = self.sat
        self.tests = [_Split(sat, problem.literals // 2) for _ in range(splits)]
        self.labels = [_Split(sat, problem.classes) for _ in range(2 * splits)]
        self.places = {split: _Split(sat, 2 * split) for split in range(1, splits)}
        for earlier, later in pairwise(self.places.values()):
            for place, upto in enumerate(later.upto):
                sat.add([-upto, earlier.upto[min(place, len(earlier.upto)) - 1] if place else FALSE])
        self.inner = [
            sat.any_of(self.places[split].options[place] for split in range(place // 2 + 1, splits))
            for place in range(2 * splits)
        ]
        for place in range(0, 2 * splits, 2):  # a smallest tree has no split with two like leaves
            for pair in zip(self.labels[place].options, self.labels[place + 1].options, strict=True):
                sat.add([self.inner[place], self.inner[place + 1], -pair[0], -pair[1]])

    def require(self, row: int) -> None:
        sat, passed = self.sat, np.flatnonzero(self.problem.holds[row, ::2])
        failed, right = np.flatnonzero(self.problem.holds[row, 1::2]), np.flatnonzero(self.problem.regret[row] == 0)
        reached: list[int] = []
        for split, test in enumerate(self.tests):
            here = sat.variable() if split else TRUE
            for option, place in zip(self.places[split].options if split else (), reached, strict=True):
                sat.add([-option, -place, here])
            passes = sat.any_of(test.among(passed))
            sat.add([passes, *test.among(failed)])
            reached += [sat.all_of([here, passes]), sat.all_of([here, -passes])]
        for place, inner, label in zip(reached, self.inner, self.labels, strict=True):
            sat.add([-place, inner, *label.among(right)])

    def found(self) -> tuple[Node, Sequence[Rule]]:
        held = {choice.value(): split for split, choice in self.places.items()}

        def build(split: int) -> Node:
            sides = [
                build(held[place]) if place in held else Node(0, self.labels[place].value())
                for place in (2 * split, 2 * split + 1)
            ]
            return Node(1 + sides[0].cost + sides[1].cost, test=self.tests[split].value(), sides=tuple(sides))

        tree = build(0)
        return tree, list(tree.rules())


class ListEncoding:
    """A line of slots. Where rules are counted, each holds a rule. Otherwise each holds one condition, and says
    whether its rule ends there."""

    def __init__(self, problem: TrainingSet, slots: int) -> None:
        self.problem, self.sat = problem, Sat()
        sat = self.sat
        self.labels = [_Split(sat, problem.classes) for _ in range(slots + 1)]
        if problem.by_rules:
            self.ends = [TRUE] * slots
            self.chosen = [[sat.variable() for _ in range(problem.literals)] for _ in range(slots)]
            for chosen in self.chosen:
                for pair in zip(chosen[::2], chosen[1::2], strict=True):
                    sat.add([-pair[0], -pair[1]])
        else:
            self.ends = [*(sat.variable() for _ in range(slots - 1)), TRUE]
            choices = [_Split(sat, problem.literals) for _ in range(slots)]
            self.chosen = [choice.options for choice in choices]
            for end, (first, second) in zip(self.ends, pairwise(choices), strict=False):
                for before, upto in zip([FALSE, *first.upto], second.upto, strict=False):
                    sat.add([end, -upto, before])  # a rule's conditions come in order
        for pair in zip(self.labels[-2].options, self.labels[-1].options, strict=True):
            sat.add([-pair[0], -pair[1]])  # a last rule for the default class would be idle

    def require(self, row: int) -> None:
        sat, right = self.sat, np.flatnonzero(self.problem.regret[row] == 0)
        false = np.flatnonzero(~self.problem.holds[row]).tolist()
        undecided, failed = TRUE, FALSE
        for chosen, end, label in zip(self.chosen, self.ends, self.labels, strict=False):
            failed = sat.any_of([failed, sat.any_of(chosen[literal] for literal in false)])
            fires = sat.all_of([end, -failed])
            sat.add([-undecided, -fires, *label.among(right)])
            undecided, failed = sat.all_of([undecided, -fires]), sat.all_of([-end, failed])
        sat.add([-undecided, *self.labels[-1].among(right)])

    def found(self) -> tuple[list[Rule], Sequence[Rule]]:
        rules: list[Rule] = []
        literals: list[int] = []
        for chosen, end, label in zip(self.chosen, self.ends, self.labels, strict=False):
            literals += [literal for literal, variable in enumerate(chosen) if self.sat.value(variable)]
            if self.sat.value(end):
                rules.append(Rule(tuple(literals), label.value()))
                literals = []
        rules.append(Rule((), self.labels[-1].value()))
        return rules, rules
