"""The few features of a long reason that keep the most precision."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from suffice.constraints.formula import Formula, Within
from suffice.counting.estimates import Estimate, Settings
from suffice.counting.spaces import Population
from suffice.errors import Undecided

# How many subsets are all tried: if each must be sampled, and if each can be counted.
_MOST_SAMPLED, _MOST_COUNTED = 100, 800
_BEAM = 3
_FINALISTS = 4
_ROUGH = 2000  # rows for comparing two subsets

_Subset = frozenset[int]


@dataclass(frozen=True)
class Selection:
    ranked: list[int]
    best: bool  # whether every subset was tried, and counted exactly
    stopped: str | None


def held(population: Population, features: Iterable[int]) -> list[Formula]:
    return [Within(position, population.question.kept[position]) for position in sorted(features)]


def select(population: Population, reason: Sequence[int], most: int, settings: Settings, proved: bool) -> Selection:
    """At most `most` features of a reason, which comes with its most important feature first.

    The samples that choose are not those of `settings`, so a precision measured with those is not
    flattered by the choice. With `proved`, the whole reason is known to be minimal.
    """
    careful = replace(settings, seed=settings.seed + 1, counter=False)
    rough = _Scores(population, replace(careful, samples=_ROUGH, listed=2 * _ROUGH, work=careful.work // 10, nodes=300))
    chosen, complete = frozenset(reason[:most]), len(reason) <= most and proved
    try:
        if not complete:
            sizes = range(1, min(most, len(reason)) + 1)
            rough.best((frozenset([position]) for position in reason), 1)
            limit = _MOST_COUNTED if rough.exact else _MOST_SAMPLED
            complete = sum(math.comb(len(reason), size) for size in sizes) <= limit
            beam: list[_Subset] = [frozenset()]
            for size in sizes:
                grown = combinations(reason, size) if complete else ({*old, f} for old in beam for f in reason)
                beam = rough.best((frozenset(subset) for subset in grown if len(subset) == size), _BEAM)
            complete &= rough.exact
            finalists = rough.best(list(rough.known), _FINALISTS) or [chosen]
            chosen = finalists[0]
            if not rough.exact:
                [chosen] = _Scores(population, careful).best(finalists, 1)
        ranked: list[int] = []
        while left := [f for f in reason if f in chosen and f not in ranked]:
            ranked.append(left[0] if len(left) == 1 else max(left, key=lambda f: rough.of(frozenset([*ranked, f]))))
    except Undecided as cause:
        chosen = next(iter(rough.best(list(rough.known), 1)), chosen) if len(reason) > most else chosen
        return Selection([f for f in reason if f in chosen], False, str(cause))
    return Selection(ranked, complete, None)


class _Scores:
    def __init__(self, population: Population, settings: Settings) -> None:
        self._population, self._settings = population, settings
        self.known: dict[_Subset, Estimate] = {}

    @property
    def exact(self) -> bool:
        return all(found.method != "sampling" for found in self.known.values())

    def of(self, subset: _Subset) -> tuple[float, int]:
        """Greater is better. Of two equals, the shorter wins if it is exact; a sample cannot tell, so the longer."""
        if subset not in self.known:
            found, _ = self._population.precision(held(self._population, subset), self._settings)
            if found.stopped is not None and found.value is None:
                raise Undecided(found.stopped)
            self.known[subset] = found
        found = self.known[subset]
        value = -1.0 if found.value is None else found.value
        return value, len(subset) * (1 if found.fraction is None else -1)

    def best(self, subsets: Iterable[_Subset], count: int) -> list[_Subset]:
        return sorted(dict.fromkeys(subsets), key=self.of, reverse=True)[:count]
