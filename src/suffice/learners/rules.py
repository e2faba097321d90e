"""What sets and lists of rules share: their cost, and a local search that finds good ones without proof.

A list ends with a rule that has no conditions, which is free. A set is charged, on each row, for the worst class
that it leaves open: any of those whose rules fire, or any at all when none does. So its cost holds however gaps
and overlaps are settled.
"""

import random
from collections.abc import Iterable, Sequence

import numpy as np

from suffice.learners.training import Best, Rule, TrainingSet, Weights
from suffice.models.bitsets import pack

_BEAM = 12
_CAUTIONS = (1, 3, 30)  # greedy rules take in errors that later ones must mend, so some tries weigh those more
_PLACES = 4  # how many places in a list are tried for a new rule


def tidy(problem: TrainingSet, rules: Sequence[Rule], ordered: bool) -> list[Rule]:
    """Rules with no avoidable error, less the conditions and rules that they can do without."""
    wrong = [pack(column > 0) for column in problem.regret.T]
    needed = left = pack(problem.worst > 0)
    kept: list[tuple[Rule, int]] = []
    for literals, label in rules:
        if problem.bit_cover(literals, left):
            against = wrong[label] & (left if ordered else needed)
            for literal in () if problem.late() else literals:
                fewer = tuple(other for other in literals if other != literal)
                literals = literals if problem.bit_cover(fewer, against) else fewer
            cover = problem.bit_cover(literals, left if ordered else needed)
            kept.append((Rule(literals, label), cover))
            left &= ~cover
    if ordered:
        return [rule for rule, _ in kept] if kept and not kept[-1][0].literals else [*(r for r, _ in kept), rules[-1]]
    before = [0]
    for _, cover in kept:
        before.append(before[-1] | cover)
    after, found = 0, []
    for (rule, cover), earlier in zip(reversed(kept), before[-2::-1], strict=True):
        if cover & ~(earlier | after):
            found.append(rule)
            after |= cover
    return found[::-1]


class LocalSearch:
    """Rewrites, drops and adds one rule at a time, and tears out a few when that stalls."""

    def __init__(self, problem: TrainingSet, ordered: bool) -> None:
        self.problem, self.ordered = problem, ordered
        self._random = random.Random(0)
        # Where only rules count, a token price still keeps them short.
        self._each_condition = problem.size_cost / (1024 if problem.by_rules else 1)
        self._each_rule = problem.size_cost * problem.by_rules

    def cost(self, rules: Sequence[Rule]) -> int:
        counted = rules[:-1] if self.ordered else rules
        return self.problem.cost(self._regrets(rules)[0].sum(), sum(map(self.problem.size, counted)))

    def start(self) -> Best[list[Rule]]:
        """The best model that tests nothing."""
        constant = [Rule((), int(self.problem.regret.sum(axis=0).argmin()))]
        best = Best(constant, self.cost(constant))
        if not self.ordered and self.cost([]) <= best.cost:
            best = Best([], self.cost([]))
        return best

    def improve(self, best: Best[list[Rule]], starts: Iterable[list[Rule]], patience: int) -> None:
        """Descends from each start, then shakes the best until `patience` tries in a row have failed."""
        for rules in starts:
            for caution in _CAUTIONS if len(rules) <= 1 else [1]:
                self._descend(best, rules, caution)
        rules, cost, failures = best.model, best.cost, 0
        while failures < patience and not best.proved:
            movable = range(len(rules) - self.ordered)
            gone = self._random.sample(movable, min(len(movable), self._random.randint(1, 4)))
            shaken = [rule for place, rule in enumerate(rules) if place not in gone and rule.literals]
            if self.ordered:
                change = self._random.random() < 0.2
                shaken.append(Rule((), self._random.randrange(self.problem.classes)) if change else rules[-1])
            shaken, new = self._descend(best, shaken, self._random.choice(_CAUTIONS), self._random.choice((1, 1, 0.4)))
            failures = 0 if new < cost else failures + 1
            if new <= cost:
                rules, cost = shaken, new

    def _descend(
        self, best: Best[list[Rule]], rules: list[Rule], caution: float, discount: float = 1
    ) -> tuple[list[Rule], int]:
        """Moves until no move pays. The first rules are added as if new errors were dearer, and size cheaper."""
        rules = list(rules)
        try:
            while self._add(rules, caution, discount):
                pass
            changed = True
            while changed:
                while self._add(rules):
                    pass
                changed = self._rewrite(rules)
        finally:
            cost = self.cost(rules)
            best.offer(rules, cost)
        return rules, cost

    def _add(self, rules: list[Rule], caution: float = 1, discount: float = 1) -> bool:
        places = list(range(len(rules))) if self.ordered else [0]
        if len(places) > _PLACES:
            places = [0, *self._random.sample(places[1:-1], _PLACES - 2), places[-1]]
        worth, chosen = 0.0, None
        for place in reversed(places):
            gains = self._gains(rules, place) / discount
            gains[gains < 0] *= caution
            for label in range(self.problem.classes):
                found, literals = self._search(gains[:, label], worth)
                if literals:
                    worth, chosen = found, (place, Rule(literals, label))
        if chosen is not None:
            rules.insert(*chosen)
        return chosen is not None

    def _rewrite(self, rules: list[Rule]) -> bool:
        """Drops each rule that does not pay, or else adds, drops or swaps one of its conditions if that helps."""
        before = list(rules)
        for place in reversed(range(len(rules) - self.ordered)):
            self.problem.check()
            literals, label = rules[place]
            gain = self._gains(rules[:place] + rules[place + 1 :], place)[:, label]
            stems = [literals, *(literals[:cut] + literals[cut + 1 :] for cut in range(len(literals)))]
            weights = np.array([self.problem.cover(stem) for stem in stems]) * gain
            rows = np.flatnonzero(weights.any(axis=0))
            longer = weights[:, rows] @ self.problem.matrix[rows]
            options = [(stem, total) for stem, total in zip(stems, weights.sum(axis=1), strict=True) if stem]
            options += [((*stem, int(sums.argmax())), sums.max()) for stem, sums in zip(stems, longer, strict=True)]
            literals, total = max(options, key=lambda option: self._worth(option[1], len(option[0])))
            rules[place : place + 1] = [Rule(literals, label)] if self._worth(total, len(literals)) > 0 else []
        if self.ordered:
            totals = self._gains(rules, len(rules) - 1).sum(axis=0)
            rules[-1] = Rule((), int(totals.argmax())) if totals.max() > 0 else rules[-1]
        return rules != before

    def _worth(self, gain: float, length: int) -> float:
        return float(gain) * self.problem.error_cost - self._each_rule - self._each_condition * length

    def _regrets(self, rules: Sequence[Rule]) -> tuple[Weights, Weights]:
        """Each row's regret, and the same with 0 where no rule of a set fires."""
        problem = self.problem
        fired, regrets = np.zeros(len(problem.rows), dtype=bool), np.zeros_like(problem.worst)
        for literals, label in reversed(rules):
            cover, own = problem.cover(literals), problem.regret[:, label]
            np.copyto(regrets, own if self.ordered else np.maximum(own, regrets), where=cover)
            fired |= cover
        return np.where(fired, regrets, problem.worst), regrets

    def _gains(self, rules: Sequence[Rule], place: int) -> Weights:
        """For each row and class, the regret saved if a new rule at this place fires there."""
        if not self.ordered:
            now, kept = self._regrets(rules)
            return now[:, None] - np.maximum(kept[:, None], self.problem.regret)
        gains = self._regrets(rules[place:])[0][:, None] - self.problem.regret
        for rule in rules[:place]:
            gains[self.problem.cover(rule.literals)] = 0
        return gains

    def _search(self, gain: Weights, worth: float) -> tuple[float, tuple[int, ...]]:
        """A beam search for conditions whose rule is worth more than `worth`. Gives none if it finds none."""
        problem = self.problem
        best: tuple[int, ...] = ()
        good, bad = gain.clip(min=0), (-gain).clip(min=0)
        if self._worth(good.sum(), 1) <= worth:
            return worth, best
        rows = np.flatnonzero(gain)
        matrix, weights = problem.matrix[rows], np.stack([good[rows], bad[rows]])[:, None, :]
        prior = good.sum() / weights.sum()
        beam: list[tuple[int, ...]] = [()]
        while beam:
            problem.check()
            length = len(beam[0]) + 1
            won, lost = (weights.reshape(2 * len(beam), -1) @ matrix).reshape(2, len(beam), -1)
            stem, literal = divmod(int((won - lost).argmax()), problem.literals)
            if (found := self._worth(won[stem, literal] - lost[stem, literal], length)) > worth:
                worth, best = found, (*beam[stem], literal)
            # A longer rule must shed some loss, and can at best keep all that it wins.
            least = (worth - self._worth(0, length + 1)) / problem.error_cost
            hopeful = np.flatnonzero((won > least) & (lost > 0) & (lost < weights[1].sum(axis=1, keepdims=True)))
            won, lost = won.ravel()[hopeful], lost.ravel()[hopeful]
            promise = won * np.log(won / (won + lost) / prior)
            chosen: dict[tuple[float, float], tuple[int, int]] = {}
            for index in np.argsort(-promise, kind="stable")[: 4 * _BEAM]:
                chosen.setdefault((won[index], lost[index]), divmod(int(hopeful[index]), problem.literals))
            steps = list(chosen.values())[:_BEAM]
            beam = [(*beam[stem], literal) for stem, literal in steps]
            weights = weights[:, [stem for stem, _ in steps]] * matrix[:, [literal for _, literal in steps]].T
        return worth, best
