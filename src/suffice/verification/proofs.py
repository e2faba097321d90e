"""For claims with no certificate: whether a row that meets some tests gets another class, by an integer program."""

from collections.abc import Mapping
from typing import Any

from suffice.clock import check_deadline
from suffice.errors import Undecided
from suffice.verification import curves, exact, families
from suffice.verification.conditions import Absence, Bounds, within
from suffice.verification.domains import Stretches, Values
from suffice.verification.program import TAME, Unknown

STRETCH = 100  # how many times their size beyond its bounds a linear model or a network is searched
#: How many times the size of its value in the row a curve is followed, at first and in the end. Near a pole it has a
#: range beside which the solver's tolerance would hide too much.
CURVE_NEAR, CURVE_FAR = 10, 10_000
_CURVE_TRIED = 1e6, 1e8  # where nothing is claimed, but a counterexample still counts


def stretched(bounds: Bounds) -> Bounds:
    reach = {name: min(STRETCH * max(high - low, -low, high, 1), TAME / 2) for name, (low, high) in bounds.items()}
    return {name: (low - reach[name], high + reach[name]) for name, (low, high) in bounds.items()}


def counterexample(absence: Absence, beyond: bool, deadline: float) -> Values | None:
    """Searches within the bounds and, with `beyond`, wherever the tests leave room far outside them."""
    space, tests, searched = absence.space, absence.tests, None
    reaches = (CURVE_NEAR, CURVE_FAR, *_CURVE_TRIED) if space.curves else (CURVE_FAR,)
    passes = [(absence.bounds, times) for times in reaches]
    for bounds, times in passes + [(stretched(absence.bounds), CURVE_FAR)] * (beyond and bool(absence.bounds)):
        pieces = {name: within(space, name, tests.get(name), bounds.get(name)) for name in space.names}
        for name in space.curves:
            if (ends := pieces[name].ends)[0] < ends[1]:
                near = curves.around(space, name, ends, absence.own[name], times)
                pieces[name] = within(space, name, tests.get(name), near) if near != ends else pieces[name]
        if searched != (searched := [own.ends for own in pieces.values()]):
            try:
                while isinstance(found := _search(absence, pieces, deadline), _Finer):
                    pieces |= found
            except Undecided:
                if times <= CURVE_FAR:
                    raise
                check_deadline(deadline)
                found, searched = None, None
            if found is not None:
                return found
    return None


class _Finer(dict[str, Stretches]):
    """Pieces with which a search must start again."""


def _search(absence: Absence, pieces: Mapping[str, Stretches], deadline: float) -> Values | _Finer | None:
    space, model, label = absence.space, absence.space.model, absence.label
    if not all(pieces.values()):
        return None
    unknown = Unknown(space, pieces)
    for name in space.names if model.varies else ():
        wild = (abs(pieces[name].low) > TAME).any() or (abs(pieces[name].high) > TAME).any()
        if space.listed[name] is None and (name in space.curves or not wild):
            unknown.spread(name)
        elif space.columns[name].exact:
            raise Undecided(f"the bounds of {name!r} are too wide for the solver")
    for statement in space.ties:
        unknown.program.clause([unknown.truth(statement)])
    threats = families.threats(model, unknown, label)
    unknown.close()
    for threat in threats:
        clear = list(threat.clear)
        while unknown.program.solve(threat.lead, threat.least, deadline, threat.greatest):
            row = drawn = {name: unknown.value(name) for name in space.names}
            if unknown.relations and not (space.allows(row) and space.predict([row]) != [label]):
                related = exact.settle(unknown, deadline)
                if related is None:
                    continue
                row = _nudged(absence, drawn, related) or row | related
            meets = absence.covers(row)
            if meets and space.predict([row]) != [label]:
                return row
            if (meets and threat.refine()) or unknown.make_whole():
                continue
            if finer := unknown.parted(drawn):
                return _Finer(finer)
            if not (meets and clear and space.predict([drawn]) == [label]):  # or else it was no near tie
                raise Undecided("the solver found a row too near a boundary to confirm")
            for room in clear.pop(0):
                unknown.program.require(room)
    return None


def _nudged(absence: Absence, drawn: Values, related: Values) -> dict[str, Any] | None:
    """A counterexample beside the solver's row, which may break a comparison by its tolerance, and `related` none."""
    space = absence.space
    names = [name for name in related if space.listed[name] is None and name not in space.whole]
    rows = [
        {**drawn, **{n: drawn[n] + share * (to[n] - drawn[n]) for n in names if None not in (drawn[n], to[n])}}
        for to in (related, absence.own)
        for share in (1e-8, 1e-6, 1e-4, 1e-2)
    ]
    rows = list(filter(absence.covers, rows))
    return next((row for row, given in zip(rows, space.predict(rows), strict=True) if given != absence.label), None)
