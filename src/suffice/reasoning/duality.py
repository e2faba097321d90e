"""Minimal reasons and minimal contrasts, found together: each family is the other's minimal hitting sets.

After Ignatiev, Narodytska, Asher and Marques-Silva, "From Contrastive to Abductive Explanations and
Back Again" (AIxIA 2020). Sets of features are bit masks here. All that is asked of a model is a
*probe*: given the features that are held, what some counterexample changes, or None if they suffice.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from operator import mul, ne
from typing import TypeAlias

from suffice.clock import Clock
from suffice.oracles.question import Question
from suffice.reasoning.hitting import Demand, HittingSets
from suffice.reasoning.linear import Leads

Probe: TypeAlias = Callable[[int], int | None]

_PATIENCE = 12


def mask_of(features: Iterable[int]) -> int:
    return sum({1 << feature for feature in features})


def probe_of(question: Question) -> Probe:
    """The probe of a question. It keeps no counterexample, as there may be millions."""
    kept, own, find = question.kept, question.point, question.search.find
    if (direct := getattr(question.search, "probe", None)) is not None:
        return lambda held: direct(held, kept, question.rivals, question.deadline)
    marks = [1 << position for position in range(len(kept))]
    box, last = question.box(()), 0

    def probe(held: int) -> int | None:
        nonlocal last
        moved, last = held ^ last, held
        while moved:
            position = moved.bit_length() - 1
            moved ^= 1 << position
            box[position] = kept[position] if box[position] is None else None
        point = find(box, question.rivals, question.deadline)
        # A free feature that only moves inside its cell counts too. That is sound, and much faster.
        return None if point is None else sum(compress(marks, map(ne, point, own))) & ~held

    return probe


class Family:
    """The minimal reasons, or the minimal contrasts, of one decision. `found` holds those met so far."""

    dual: "Family"

    def __init__(self, test: Callable[[int], tuple[bool, int]], order: Sequence[int], clock: Clock) -> None:
        #: Whether a set holds a member. If so, a part that still does; if not, a set outside it that
        #: holds a member of the dual.
        self.test = test
        self.order, self.clock = order, clock
        self.everything = mask_of(order)
        self.units = [1] * self.everything.bit_length()
        self.found: list[int] = []
        #: What every member is known to meet. Only the weights of the family's own elements count.
        self.demands: Sequence[Demand] = ()
        self._failures = 0
        self._bits = [1 << element for element in order]
        self._holders = dict.fromkeys(self._bits, 0)  # for each element, a mask of the members that hold it
        self._indexed = 0  # how many members those masks know

    def add(self, member: int) -> int:
        self.found.append(member)
        return member

    def minimise(self, mask: int, last: int = 0) -> int:
        """A member inside a set that holds one. The elements of `last` are the last to be tried for deletion."""
        test = self.test
        for among in (mask & ~last, mask & last):
            for bit in self._bits if among else ():
                if bit & among & mask:
                    holds, part = test(mask ^ bit)
                    if holds:
                        mask = part
        return mask

    def thin(self, mask: int) -> int:
        """A minimal part of a set that still meets every member found."""
        holders = self._holders
        for number in range(self._indexed, len(self.found)):
            member, mark = self.found[number], 1 << number
            while member:
                bit = member & -member
                member ^= bit
                holders[bit] |= mark
        self._indexed = len(self.found)
        own = [bit for bit in self._bits if bit & mask]
        later = [0]
        for bit in reversed(own):
            later.append(later[-1] | holders[bit])
        every, earlier = later.pop(), 0
        for bit in own:
            if earlier | later.pop() == every:
                mask ^= bit
            else:
                earlier |= holders[bit]
        return mask

    def attempt(self, seed: int, barred: int = 0, patient: bool = True) -> int | None:
        """Given a set that meets the dual's members so far, finds a member inside it, or else adds one to the dual.

        A minimal hitting set that holds a member is one, so this takes one test and no deletion.
        But exponentially many of those can fail in a row, so after a few the set is taken as it is.
        """
        patient &= self._failures < _PATIENCE
        holds, part = self.test(self.dual.thin(seed) if patient else seed)
        self._failures = 0 if holds else self._failures + 1
        if holds:
            return self.add(part if patient else self.minimise(part))
        self.dual.add(self.dual.minimise(part, barred))
        return None

    def solver(self, costs: Sequence[int]) -> HittingSets:
        """A new search that knows the demands, and no member yet."""
        own = [self.everything >> element & 1 for element in range(len(costs))]
        return HittingSets(costs, (Demand(list(map(mul, weights, own)), need) for weights, need in self.demands))

    def explore(self, below: int | None = None) -> Iterator[None]:
        """Finds every member with fewer elements than `below`, pausing after each addition to either family."""
        seeds = Seeds(self, self.units)
        while (seed := seeds.find(len(self.order) + 1 if below is None else below)) is not None:
            self.attempt(*seed, patient=not self.demands)  # thinning would undo what the demands add
            yield

    def members(self, shortest_first: bool = False, below: int | None = None) -> Iterator[int]:
        """The members found so far, then every other with fewer elements than `below`."""
        given, below = 0, len(self.order) + 1 if below is None else below
        for limit in range(1, below + 1) if shortest_first else [below]:
            steps = self.explore(limit)
            while True:
                while given < len(self.found):
                    given += 1
                    yield self.found[given - 1]
                if next(steps, steps) is steps:
                    break


class Seeds:
    """Sets that may hold a new member: they meet the dual's members, and hold none of the family's own."""

    def __init__(self, family: Family, costs: Sequence[int]) -> None:
        self._family, self.solver = family, family.solver(costs)
        self._required = self._forbidden = 0

    def find(self, below: int) -> tuple[int, int] | None:
        family = self._family
        for member in family.dual.found[self._required :]:
            self.solver.require(member)
        for member in family.found[self._forbidden :]:
            self.solver.forbid(member)
        self._required, self._forbidden = len(family.dual.found), len(family.found)
        return self.solver.find(below, family.clock.deadline)


def families(probe: Probe, order: Sequence[int], clock: Clock) -> tuple[Family, Family]:
    """The reasons and the contrasts among the features of `order`, the least important first. The rest are free."""
    everything = mask_of(order)

    def suffices(held: int) -> tuple[bool, int]:
        changed = probe(held)
        return (True, held) if changed is None else (False, changed & everything)

    def flips(free: int) -> tuple[bool, int]:
        changed = probe(everything ^ free)
        return (False, everything ^ free) if changed is None else (True, changed & everything)

    reasons, contrasts = Family(suffices, order, clock), Family(flips, order, clock)
    reasons.dual, contrasts.dual = contrasts, reasons
    return reasons, contrasts


def reasons_among(question: Question, features: Iterable[int]) -> Family:
    """The minimal reasons inside a sufficient set."""
    reading = question.oracle.reading
    order = sorted(features, key=lambda f: (f in reading.reads, reading.importance[f], f))
    reasons = families(probe_of(question), order, question)[0]
    if (leads := Leads.of(question)) is not None:
        reasons.demands = leads.to_hold()
    return reasons
