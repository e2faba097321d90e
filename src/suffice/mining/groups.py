"""One-hot groups: 0/1 columns of which at most one, or exactly one, is set."""

import math
import time
from collections.abc import Iterator, Sequence

import numpy as np

from suffice.errors import Undecided
from suffice.mining.chance import log_luck
from suffice.mining.statements import Candidate, Profile, Test
from suffice.models.bitsets import pack
from suffice.samples.columns import Categories
from suffice.space.features import Floats


def one_hot_groups(
    profiles: Sequence[Profile], codes: Floats, tolerance: int, chance: float | None, deadline: float
) -> Iterator[Candidate]:
    flags = [p for p in profiles if isinstance(p.column, Categories) and p.column.values == (0, 1) and not p.gaps]
    size, ones = codes.shape[1], [pack(codes[flag.position] == 1) for flag in flags]
    limit = math.inf if chance is None else math.log(chance / max(len(flags), 1) ** 2)
    grouped: set[tuple[int, int]] = set()

    def clashes(group: Sequence[int]) -> tuple[int, int]:
        """The rows in which some column is set, and those in which several are."""
        some = several = 0
        for member in group:
            some, several = some | ones[member], several | some & ones[member]
        return some, several

    def lucky(member: int, group: Sequence[int]) -> float:
        rest = clashes([other for other in group if other != member])[0]
        fewer, more = sorted([ones[member].bit_count(), rest.bit_count()])
        return float(log_luck((ones[member] & rest).bit_count(), fewer, more / size))

    for first in range(len(flags)):
        for second in range(first + 1, len(flags)):
            if time.monotonic() >= deadline:
                raise Undecided
            if (first, second) in grouped or (ones[first] & ones[second]).bit_count() > tolerance:
                continue
            # A group's columns usually stand together, so the nearest get the first chance to join.
            group = [first, second]
            for other in sorted(range(len(flags)), key=lambda other: (other < first, abs(other - first))):
                if other not in group and clashes([*group, other])[1].bit_count() <= tolerance:
                    group.append(other)
            while len(group) > 1 and lucky(weakest := max(group, key=lambda m: lucky(m, group)), group) > limit:
                group.remove(weakest)
            pairs = {(one, other) for one in group for other in group if one < other}
            if pairs - grouped:
                grouped |= pairs
                some, several = clashes(group)
                exact = size - some.bit_count() + several.bit_count() <= tolerance
                yield Candidate(
                    "one-hot group", _sum([flags[member] for member in sorted(group)], exact), some.bit_count()
                )


def _sum(flags: Sequence[Profile], exact: bool) -> Test:
    positions = [flag.position for flag in flags]
    return Test(
        f"{' + '.join(flag.name for flag in flags)} {'==' if exact else '<='} 1",
        lambda codes: (codes[positions] >= 0).all(axis=0) & np.isin(codes[positions].sum(axis=0), [int(exact), 1]),
    )
