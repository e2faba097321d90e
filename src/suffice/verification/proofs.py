"""Whether some row that meets a few tests gets another class, by a mixed-integer program."""

import math
from collections.abc import Mapping
from typing import TypeAlias

from suffice.errors import Undecided
from suffice.verification import exact, families
from suffice.verification.conditions import Allowance, StatedCondition
from suffice.verification.domains import Domains, Stretches, Values
from suffice.verification.program import TAME, Unknown, negated

STRETCH = 100  # how many times their size beyond its bounds a linear model or a network is searched
Test: TypeAlias = StatedCondition | Allowance
Bounds: TypeAlias = Mapping[str, tuple[float, float]]


def counterexample(
    space: Domains, tests: Mapping[str, Test], label: int, bounds: Bounds, beyond: bool, deadline: float
) -> Values | None:
    """Searches within the bounds and, with `beyond`, wherever the tests leave room far outside them."""
    pieces = {name: _pieces(space, name, tests.get(name), bounds.get(name)) for name in space.names}
    if (found := _search(space, pieces, tests, label, deadline)) is not None or not beyond:
        return found
    further = dict(pieces)
    for name, (low, high) in bounds.items():
        reach = min(STRETCH * max(high - low, -low, high, 1), TAME / 2)
        further[name] = _pieces(space, name, tests.get(name), (low - reach, high + reach))
    if all(further[name].ends == pieces[name].ends for name in bounds):
        return None
    return _search(space, further, tests, label, deadline)


def _search(
    space: Domains, pieces: Mapping[str, Stretches], conditions: Mapping[str, Test], label: int, deadline: float
) -> Values | None:
    model = space.model
    if not all(pieces.values()):
        return None
    unknown = Unknown(space, pieces)
    for name in space.names if model.varies else ():
        own = pieces[name]
        if space.listed[name] is None and not (abs(own.low) > TAME).any() and not (abs(own.high) > TAME).any():
            unknown.spread(name)
        elif space.columns[name].exact:
            raise Undecided(f"the bounds of {name!r} are too wide for the solver")
    for statement in space.ties:
        unknown.program.clause([unknown.truth(statement)])
    threats = families.threats(model, unknown, label)
    unknown.close()
    for threat in threats:
        while unknown.program.solve(threat.lead, threat.least, deadline, threat.greatest):
            row = {name: unknown.value(name) for name in space.names}
            if unknown.relations and not (space.allows(row) and space.predict([row]) != [label]):
                related = exact.settle(unknown, deadline)
                if related is None:
                    continue
                row |= related
            meets = space.allows(row) and all(own.either(row[name]) for name, own in conditions.items())
            if meets and space.predict([row]) != [label]:
                return row
            if not meets or threat.settled is None:
                raise Undecided("the solver found a row too near a boundary to confirm")
            unknown.program.clause(map(negated, threat.settled()))  # a close call that went the row's way
    return None


def _pieces(space: Domains, name: str, condition: Test | None, bounds: tuple[float, float] | None) -> Stretches:
    """What a column may hold within its bounds, where it meets a condition in either of its forms."""
    low, high = bounds or (-math.inf, math.inf)
    marks = [*(bounds or ()), *(condition.marks if condition else ())]
    pieces = space.pieces(name, marks, condition.statements if condition else ())
    pieces = pieces.keep(~((pieces.low < low) | (pieces.high > high)))
    return pieces if condition is None else pieces.keep(pieces.where(condition.either))
