"""The smallest decision set with no avoidable error, as a set cover of the rows by minimal rules.

The two stages are those of Ignatiev, Lam, Stuckey and Marques-Silva (AAAI 2021). Minimal rules can number millions,
so the linear relaxation picks out those that matter. It gives each row a *value*. When no rule covers more value
than its size, every cover is at least as large as the total value, plus each of its rules' shortfall. A rule that
falls short by more than the gap to the best cover is therefore in no better one, and is never listed.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from suffice.errors import Undecided
from suffice.learners.training import Best, Mask, Rows, Rule, TrainingSet
from suffice.models.bitsets import pack, unpack
from suffice.solvers import highs

_UNIT = 2**20  # values are rounded down to whole multiples of its inverse, so that their sums are exact
_BATCH = 200  # rules added between two relaxations
_ENTRIES = 5_000_000  # in the matrix of a set cover
_PATIENCE = 2000  # steps of the enumeration that may pass, once it has found some rules, before it hands them over
_INEXACT = "the solver's rounding left the proof in doubt"

Values = NDArray[np.float64]


def prove(problem: TrainingSet, best: Best[list[Rule]]) -> None:
    """`best` must have no avoidable error, and no one class may fit every row."""
    parts = [_Cover(problem, labels, best.model) for labels in _independent(problem)]
    try:
        # Every class gets a better cover before any waits for a proof.
        for step in (_Cover.improve, _Cover.relax, _Cover.close):
            for part in parts:
                if not part.best.proved:
                    step(part)
    finally:
        best.offer([rule for part in parts for rule in part.best.model], sum(part.best.cost for part in parts))
        best.none_cheaper(sum(part.best.bound for part in parts))


def _independent(problem: TrainingSet) -> list[list[int]]:
    """Groups of classes that can be covered apart. Only a row that has several best classes ties them together."""
    groups: list[set[int]] = []
    for line in np.unique(problem.regret[problem.worst > 0] == 0, axis=0):
        labels = set(np.flatnonzero(line).tolist())
        groups = [group for group in groups if not group & labels] + [labels.union(*(g for g in groups if g & labels))]
    return sorted(map(sorted, groups))


class _Cover:
    """The rules for one group of classes."""

    def __init__(self, problem: TrainingSet, labels: list[int], start: Sequence[Rule]) -> None:
        self.problem, self.labels = problem, labels
        needed = (problem.worst > 0) & (problem.regret[:, labels] == 0).any(axis=1)
        self._rows, self._needed = np.flatnonzero(needed), pack(needed)
        own = [rule for rule in start if rule.label in labels]
        self.best = Best(own, sum(map(problem.size, own)), 1)
        self._pool: dict[int, Rule] = {}  # the smallest known rule for each set of rows
        self._entries = 0
        self._values: Values = np.zeros(len(problem.rows))
        for rule in own:
            self._keep(rule)

    def improve(self) -> None:
        """Covers the rows with whatever good rules are quick to find."""
        self._generate(thorough=False)
        self._solve(whole=False)

    def relax(self) -> None:
        self._generate(thorough=True)
        self.best.none_cheaper(math.ceil(self._values.sum() / _UNIT))
        if not self.best.proved:
            self._solve(whole=False)

    def close(self) -> None:
        """Lists every rule that a cover of the bound's size could hold, until there is such a cover."""
        while not self.best.proved:
            for label in self.labels:
                for rule in self._minimal(label, self._values.sum() - self.best.bound * _UNIT):
                    if rule is not None:
                        self._keep(rule)
            self._solve(whole=True)
            self.best.none_cheaper(self.best.bound + 1)

    def _keep(self, rule: Rule) -> None:
        cover = self.problem.bit_cover(rule.literals, self._needed)
        if cover not in self._pool:
            self._entries += cover.bit_count()
            if self._entries > _ENTRIES:
                raise Undecided("there are too many candidate rules")
        if cover not in self._pool or len(rule.literals) < len(self._pool[cover].literals):
            self._pool[cover] = rule

    def _generate(self, thorough: bool) -> None:
        """Adds rules that cover more value than their size. If `thorough`, there are none left at the end."""
        program = _CoverProgram(self.problem, self._rows)
        program.add(self._pool)
        while True:
            self._values[self._rows] = np.floor(program.values() * (_UNIT - 1))
            before, exceeded = dict(self._pool), False
            for label in self.labels:
                found = 0
                for step, rule in enumerate(self._minimal(label, 1)):
                    if rule is not None:
                        self._keep(rule)
                        found, exceeded = found + 1, True
                    if found >= _BATCH or (step >= _PATIENCE and (found or not thorough)):
                        break
            new = {cover: rule for cover, rule in self._pool.items() if before.get(cover) != rule}
            if not new:
                if exceeded and thorough:  # by a rule that the solver had, so its values bound nothing
                    raise Undecided(_INEXACT)
                return
            program.add(new)

    def _solve(self, whole: bool) -> None:
        """Looks for a better cover in the pool: to the end if `whole`, and else for a limited number of steps."""
        program, rules = _CoverProgram(self.problem, self._rows), list(self._pool.values())
        program.add(self._pool)
        chosen, finished = program.cover(whole)
        union = 0
        for index in chosen:
            union |= self.problem.bit_cover(rules[index].literals, self._needed)
        if union == self._needed:
            self.best.offer([rules[index] for index in chosen], sum(self.problem.size(rules[i]) for i in chosen))
        elif whole and finished:
            raise Undecided(_INEXACT)
        if whole and not finished:
            raise Undecided

    def _minimal(self, label: int, least: float) -> Iterator[Rule | None]:
        """Each minimal rule for a class whose value less its size is at least `least`, and None at each step.

        A rule must shut out every row for which its class is wrong. So each step takes the one of those that the
        fewest literals shut out, and tries each of those, barring it from the tries that follow.
        """
        problem, values = self.problem, self._values
        wrong = problem.regret[:, label] > 0
        against = pack(wrong)

        def extend(literals: tuple[int, ...], good: Rows, bad: Rows, allowed: Mask) -> Iterator[Rule | None]:
            problem.check()
            yield None
            size, holds = problem.size(Rule((*literals, 0), label)), problem.holds[good]
            margins = values[good] @ holds - size * _UNIT - least
            usable = np.flatnonzero(allowed & (margins >= 0) & holds.any(axis=0))
            passing = problem.holds[bad][:, usable]
            unfinished = np.asarray(passing.any(axis=0))
            if not problem.by_rules:  # a literal that leaves wrong rows in must also pay for another
                kept = ~unfinished | (margins[usable] >= _UNIT)
                usable, passing, unfinished = usable[kept], passing[:, kept], unfinished[kept]
            tries = np.flatnonzero(~passing[passing.sum(axis=1).argmax()])
            allowed = np.zeros_like(allowed)
            allowed[usable] = True
            # The rows that only one literal shuts out. Without any, that literal is idle.
            alone = [
                problem.bit_cover(literals[:cut] + literals[cut + 1 :], against) & ~problem.bit_sets[literal]
                for cut, literal in enumerate(literals)
            ]
            promise = (margins[usable[tries]] + 1) / (1 + passing[:, tries].sum(axis=0))
            for index in tries[np.argsort(-promise, kind="stable")].tolist():
                literal = int(usable[index])
                allowed[literal] = False
                if all(rows & problem.bit_sets[literal] for rows in alone):
                    longer = (*literals, literal)
                    if unfinished[index]:
                        yield from extend(longer, good[holds[:, literal]], bad[passing[:, index]], allowed)
                    else:
                        yield Rule(longer, label)

        # A rule that covers only rows of no value cannot exceed its size.
        good = self._rows[~wrong[self._rows] & ((values[self._rows] > 0) | (least <= 0))]
        return extend((), good, np.flatnonzero(wrong), np.ones(problem.literals, dtype=bool))


class _CoverProgram:
    """A set cover in HiGHS."""

    def __init__(self, problem: TrainingSet, rows: Rows) -> None:
        import highspy

        self.problem, self._rows = problem, rows
        self._highs = highs.new_solver({"threads": 1, "mip_rel_gap": 0.0})
        self._optimal = highspy.HighsModelStatus.kOptimal
        self._highs.addRows(len(rows), np.ones(len(rows)), np.full(len(rows), np.inf), 0, [], [], [])

    def add(self, rules: dict[int, Rule]) -> None:
        items = iter(rules.items())
        while chunk := dict(islice(items, 1000)):
            self.problem.check()
            covers = unpack(list(chunk), len(self.problem.rows))[:, self._rows]
            columns, rows = np.nonzero(covers)
            sizes = np.array([self.problem.size(rule) for rule in chunk.values()], dtype=float)
            starts = np.searchsorted(columns, np.arange(len(chunk)))
            limits = np.zeros(len(chunk)), np.full(len(chunk), np.inf)
            self._highs.addCols(len(chunk), sizes, *limits, len(rows), starts, rows, np.ones(len(rows)))

    def values(self) -> Values:
        """The rows' values in the linear relaxation."""
        if not self._run():
            raise Undecided
        return np.array(self._highs.getSolution().row_dual).clip(min=0)

    def cover(self, whole: bool) -> tuple[list[int], bool]:
        """The rules of the best cover that was found, and whether it is the best that there is."""
        count = self._highs.getNumCol()
        self._highs.changeColsIntegrality(count, np.arange(count), np.ones(count, dtype=np.uint8))
        self._highs.changeColsBounds(count, np.arange(count), np.zeros(count), np.ones(count))
        if not whole:
            self._highs.setOptionValue("mip_max_nodes", 20)
        finished = self._run()
        return np.flatnonzero(np.array(self._highs.getSolution().col_value) > 0.5).tolist(), finished

    def _run(self) -> bool:
        self.problem.check()
        return bool(highs.run(self._highs, self.problem.deadline) == self._optimal)
