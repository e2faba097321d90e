"""The cheapest set or list under a penalty, by branch and bound over every rule that could pay for itself.

Sizes are exhausted in turn. Later rules never mend the rows that earlier ones got wrong, so a prefix's own regret
and size bound all that follows it, as in CORELS (Angelino et al., KDD 2017).
"""

from bisect import bisect_right

import numpy as np

from suffice.errors import Undecided
from suffice.learners.training import Best, Mask, Rule, TrainingSet, Weights
from suffice.models.bitsets import pack, unpack

_CELLS = 40_000_000  # candidate rules times distinct rows
_CANDIDATES = 300_000
_REMEMBERED = 500_000


class _Candidates:
    """For each set of rows that conditions can pick out, the fewest that do. The shortest come first."""

    def __init__(self, problem: TrainingSet) -> None:
        self.problem = problem
        self.literals: list[tuple[int, ...]] = []
        self.sizes: list[int] = []
        self.covers = np.zeros((0, len(problem.rows)), dtype=np.float32)
        self._matter = pack(problem.worst > 0)
        self._longest: dict[int, tuple[int, ...]] = {self._matter: ()}
        self._seen = {0, self._matter}
        self._length = 0

    def extend(self, size: int) -> None:
        """Takes in all the rules of up to this size."""
        problem = self.problem
        while self._longest and (problem.by_rules or self._length < size):
            self._length += 1
            own = 1 if problem.by_rules else self._length
            found: dict[int, tuple[int, ...]] = {}
            for cover, literals in self._longest.items():
                problem.check()
                for literal, rows in enumerate(problem.bit_sets):
                    if (narrower := cover & rows) not in self._seen:
                        self._seen.add(narrower)
                        found[narrower] = (*literals, literal)
                if len(self.sizes) + len(found) > min(_CANDIDATES, _CELLS // len(problem.rows)):
                    raise Undecided("there are too many candidate rules")
            covers = unpack(list(found), len(problem.rows)).astype(np.float32)
            # Dropping a rule loses at most the rows that it covers.
            pays = (covers @ problem.worst).astype(np.int64) * problem.error_cost > problem.cost(0, own)
            self._longest = {cover: found[cover] for cover, kept in zip(found, pays, strict=True) if kept}
            self.literals += self._longest.values()
            self.sizes += [own] * len(self._longest)
            self.covers = np.vstack([self.covers, covers[pays]])


class _RuleSearch:
    """Tries every model of up to one size."""

    def __init__(self, candidates: _Candidates, best: Best[list[Rule]], ordered: bool, most: int) -> None:
        self.problem, self.candidates = candidates.problem, candidates
        self.best, self.ordered, self.most = best, ordered, most
        self._sizes = np.array(candidates.sizes, dtype=np.int64)
        self._seen: dict[tuple[bytes, int], int] = {}

    def visit(self, rules: list[Rule], regrets: Weights, left: Mask, size: int, first: int) -> None:
        """Extends `rules`, which have these regrets and leave some rows uncovered, by candidates from `first` on."""
        problem, best, error_cost = self.problem, self.best, self.problem.error_cost
        problem.check()
        spent = problem.cost(regrets.sum(), size)
        room = min(self.most - size, (best.cost - 1 - spent) // problem.size_cost)
        last = bisect_right(self.candidates.sizes, room)
        if last <= first:
            return
        covers, sizes = self.candidates.covers[first:last], self._sizes[first:last]
        harm = problem.regret * left[:, None] if self.ordered else (problem.regret - regrets[:, None]).clip(min=0)
        stake = problem.worst * left
        sums = (covers @ np.column_stack([harm, stake])).astype(np.int64)
        harms, settled = sums[:, :-1], sums[:, -1]
        rest = harm.sum(axis=0).astype(np.int64) - harms if self.ordered else (int(stake.sum()) - settled)[:, None]
        costs = spent + harms * error_cost + (sizes * problem.size_cost)[:, None]
        totals = costs.min(axis=1) + rest.min(axis=1) * error_cost
        top = int(totals.argmin())
        ending = [Rule(self.candidates.literals[first + top], int(harms[top].argmin()))]
        best.offer(rules + ending + [Rule((), int(rest[top].argmin()))] * self.ordered, int(totals[top]))

        useful = (sizes < room) & (settled * error_cost > sizes * problem.size_cost)
        hopeful = useful[:, None] & (costs + problem.size_cost < best.cost)
        if self.ordered:  # what follows does not depend on this rule's class
            hopeful &= np.arange(problem.classes) == harms.argmin(axis=1)[:, None]
        for index, label in np.argwhere(hopeful).tolist():
            cost, larger = int(costs[index, label]), size + int(sizes[index])
            if cost + problem.size_cost >= best.cost:
                continue
            fewer = left & (covers[index] == 0)
            if self.ordered and not self._is_new(fewer, larger, cost):
                continue
            longer = [*rules, Rule(self.candidates.literals[first + index], label)]
            following = 0 if self.ordered else first + index + 1
            self.visit(longer, regrets + covers[index] * harm[:, label], fewer, larger, following)

    def _is_new(self, left: Mask, size: int, cost: int) -> bool:
        """Whether no list of this size has yet left these rows as cheaply."""
        key = np.packbits(left).tobytes(), size
        if self._seen.get(key, cost + 1) <= cost:
            return False
        if len(self._seen) < _REMEMBERED:
            self._seen[key] = cost
        return True


def prove(problem: TrainingSet, best: Best[list[Rule]], ordered: bool) -> None:
    """`best` must be no worse than any model that tests nothing."""
    candidates, size = _Candidates(problem), 1
    best.none_cheaper(problem.cost(0, 1))
    while not best.proved:
        candidates.extend(size)
        _RuleSearch(candidates, best, ordered, size).visit([], np.zeros_like(problem.worst), problem.worst > 0, 0, 0)
        size += 1
        best.none_cheaper(problem.cost(0, size))
