"""For claims with no certificate: whether a row that meets some tests gets another class, by an integer program."""

from collections.abc import Mapping

from suffice.errors import Undecided
from suffice.verification import exact, families
from suffice.verification.conditions import Absence, Bounds, within
from suffice.verification.domains import Stretches, Values
from suffice.verification.program import TAME, Unknown, negated

STRETCH = 100  # how many times their size beyond its bounds a linear model or a network is searched


def stretched(bounds: Bounds) -> Bounds:
    reach = {name: min(STRETCH * max(high - low, -low, high, 1), TAME / 2) for name, (low, high) in bounds.items()}
    return {name: (low - reach[name], high + reach[name]) for name, (low, high) in bounds.items()}


def counterexample(absence: Absence, beyond: bool, deadline: float) -> Values | None:
    """Searches within the bounds and, with `beyond`, wherever the tests leave room far outside them."""
    space, tests, bounds = absence.space, absence.tests, absence.bounds
    pieces = {name: within(space, name, tests.get(name), bounds.get(name)) for name in space.names}
    if (found := _search(absence, pieces, deadline)) is not None or not beyond:
        return found
    further = pieces | {name: within(space, name, tests.get(name), own) for name, own in stretched(bounds).items()}
    if all(further[name].ends == pieces[name].ends for name in bounds):
        return None
    return _search(absence, further, deadline)


def _search(absence: Absence, pieces: Mapping[str, Stretches], deadline: float) -> Values | None:
    space, model, label = absence.space, absence.space.model, absence.label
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
            meets = absence.covers(row)
            if meets and space.predict([row]) != [label]:
                return row
            if not meets or threat.settled is None:
                raise Undecided("the solver found a row too near a boundary to confirm")
            unknown.program.clause(map(negated, threat.settled()))  # a close call that went the row's way
    return None
