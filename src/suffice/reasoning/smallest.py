"""The member of a family with the fewest features, or the least cost, by branch and bound on hitting sets.

The dual's members are found only as the search needs them. Each is made of features that the
current branch has left out, as far as possible, so that it closes as much of that branch as it can.
"""

import math
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from suffice.errors import SufficeError, Undecided
from suffice.oracles.question import Question
from suffice.reasoning import kinds
from suffice.reasoning.coverage import is_maximal
from suffice.reasoning.duality import Family, Seeds, mask_of, reasons_among
from suffice.reasoning.kinds import Kind
from suffice.reasoning.minimal import Progress, everything
from suffice.space.features import bits

_TOTAL = 1 << 61  # whole-number costs add up to at most this
_GRACE = 0.1  # seconds spent on a lower bound once time has run out


@dataclass
class Cheapest:
    """The best member so far, and the cost below which it is proved that there is none."""

    mask: int
    bound: int = 0


def cost_of(mask: int, costs: Sequence[int]) -> int:
    return sum(costs[element] for element in bits(mask))


def cheapen(family: Family, costs: Sequence[int], best: Cheapest, accept: Callable[[int], bool] | None = None) -> None:
    """Improves `best` until no member that `accept` allows costs less. It stays valid if `Undecided` is raised."""
    dual, seeds, cost = family.dual, Seeds(family, costs), cost_of(best.mask, costs)
    try:
        while (seed := seeds.find(cost)) is not None:
            chosen, barred = seed
            holds, part = family.test(chosen)
            if not holds:
                dual.add(dual.minimise(part, barred))
                continue
            member = family.add(family.minimise(part))
            if accept is None or accept(member):
                best.mask, cost = member, cost_of(member, costs)
    except Undecided:
        best.bound = _lower_bound(family, costs, cost)
        raise
    best.bound = cost


def _lower_bound(family: Family, costs: Sequence[int], high: int) -> int:
    """A cost that every hitting set reaches, or else `high`."""
    low, deadline = 0, time.monotonic() + _GRACE
    shortest = sorted(family.dual.found, key=int.bit_count)[:5000]
    with suppress(Undecided):
        while low < high:
            solver, trial = family.solver(costs), low + 1 + (high - low) // 8
            for mask in shortest:
                solver.require(mask)
            found = solver.find(trial, deadline)
            low, high = (trial, high) if found is None else (low, cost_of(found[0], costs))
    return low


def whole_costs(costs: Sequence[float]) -> tuple[list[int], Fraction]:
    """Costs as whole numbers, and their unit. Decimals stay exact, or else keep nine digits or more."""
    exact = [Fraction(repr(cost)) for cost in costs]
    scale = math.lcm(*(cost.denominator for cost in exact))
    unit = Fraction(math.gcd(*(int(cost * scale) for cost in exact)) or 1, scale)
    if (coarse := sum(exact, Fraction()) / _TOTAL) > unit:
        unit, least = coarse, min(filter(None, costs))
        if unit * 10**9 > least:
            raise SufficeError(
                f"Costs from {least:g} to {max(costs):g} are too far apart to compare exactly. "
                "To shun a feature, any cost above the sum of the others will do."
            )
    return [int(cost / unit) for cost in exact], unit


@dataclass(frozen=True)
class Least:
    cost: float  # of the reason found
    lower_bound: float  # no reason costs less
    stopped: str | None  # None when the reason is proved to be a smallest


def smallest(
    question: Question,
    kind: Kind,
    progress: Progress,
    order: Sequence[int],
    costs: Sequence[float] | None = None,
    within: Collection[int] | None = None,
    reword: bool = False,
) -> Least:
    """Turns a sufficient set into a smallest reason of this kind, or into the best that time allows.

    `costs` has one entry a feature. With `within`, which must hold the set, only its parts count,
    and the kind must not be a maximal one. The reason that `order` gives is kept unless one is smaller.
    """
    whole, unit = ([1] * len(question.features), Fraction(1)) if costs is None else whole_costs(costs)
    stopped = kinds.find(question, kind, progress, order, reword)
    best = Cheapest(mask_of(progress.features))
    if stopped is None:
        family = reasons_among(question, everything(question).features if within is None else within)

        def maximal(mask: int) -> bool:
            question.forget()
            return is_maximal(question, set(bits(mask)))

        try:
            cheapen(family, whole, best, maximal if kind.maximal and question.theory.tied else None)
        except Undecided as cause:
            stopped = str(cause)
        progress.features = set(bits(best.mask))
    if costs is None:
        return Least(best.mask.bit_count(), best.bound, stopped)
    cost = float(sum(Fraction(repr(costs[feature])) for feature in progress.features))
    return Least(cost, cost if stopped is None else float(best.bound * unit), stopped)
