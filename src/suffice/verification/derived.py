"""That no change is possible, where some columns are computed from others.

The claim is proved for boxes of the parts, in each of which a derived column is free within the range that they give.
A box is halved whenever its counterexample gets the other class only by a value that its parts do not give.
"""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from suffice.constraints.definitions import Definition, same
from suffice.errors import Undecided
from suffice.models.floats import spread
from suffice.space.features import Floats
from suffice.verification.certificates import Contradicted
from suffice.verification.conditions import Absence, Allowance, within
from suffice.verification.domains import Domains, Stretches, Values
from suffice.verification.program import TAME


def prove(absence: Absence, definitions: Sequence[Definition], absent: Callable[[Absence], object]) -> None:
    """`absent` proves a claim with no regard to definitions. Both raise `Contradicted` if theirs is false."""
    space, names = absence.space, {name for one in definitions for name in (one.name, *one.parts)}
    for name in sorted(names):
        listed, values = space.listed[name], {*space.pieces(name).values} - {None}
        if listed is not None and not all(isinstance(value, int | float) and value in listed for value in values):
            raise Undecided(f"{name!r} is in a definition, and is not known to hold numbers")
    waiting = deque([{name: test for name, test in absence.tests.items() if isinstance(test, Allowance)}])
    while waiting:
        tests = waiting.popleft()
        pieces = {name: within(space, name, tests[name], None) for name in names}
        if not all(pieces.values()):
            continue
        try:
            absent(absence._replace(tests=tests | {one.name: _given(one, tests, pieces) for one in definitions}))
        except Contradicted as found:
            row = {**found.row, **{one.name: _value(one, absence.own, found.row) for one in definitions}}
            follows = all(one.follows(absence.own, row) for one in definitions)
            if follows and space.allows(row) and space.predict([row]) != [absence.label]:
                raise Contradicted(row) from None
            wrong = [one for one in definitions if not one.follows(absence.own, found.row)]
            waiting += _halves(wrong, tests, pieces, found.row, space)


def _number(value: float | None) -> float:
    return math.nan if value is None else float(value)


def _value(definition: Definition, own: Values, row: Values) -> float | None:
    """None if a part is missing, or if they divide by zero."""
    parts = {name: _number(row[name]) for name in definition.parts}
    if all(same(parts[name], _number(own[name])) for name in parts):
        value: float | None = own[definition.name]
    else:
        value = definition.value(parts)
    return None if value is None or math.isnan(value) else value


def _given(definition: Definition, tests: Mapping[str, Allowance], pieces: Mapping[str, Stretches]) -> Allowance:
    """What a derived column may hold. It keeps its own value where no part moves, even if they give none."""
    test, parts = tests[definition.name], definition.parts
    ends = {name: pieces[name].ends for name in parts}
    span = definition.hull(ends)[:2] if all(low <= high for low, high in ends.values()) else (math.inf, -math.inf)
    stays = all(tests[name].either(tests[name].own) for name in parts)
    return replace(test, span=span, stays=stays or (test.own is None and any(tests[n].either(None) for n in parts)))


def _halves(
    wrong: Sequence[Definition],
    tests: dict[str, Allowance],
    pieces: Mapping[str, Stretches],
    row: Values,
    space: Domains,
) -> list[dict[str, Allowance]]:
    """A box in two, by the part that moves a column most of those that a row has wrong."""
    options = []
    for one, name in ((each, part) for each in wrong for part in each.parts):
        own, test = pieces[name], tests[name]
        low, high = own.ends
        if test.stays and test.own is None and low <= high:  # the missing value is set apart first
            return [tests | {name: replace(test, stays=False)}, tests | {name: replace(test, fixed=True)}]
        if low < high:
            options.append((_sway(one, {part: pieces[part].ends for part in one.parts}, name, row), name))
    if not options:
        raise Undecided("a derived column has a value that its parts do not settle")
    _, name = max(options)
    test, (least, most) = tests[name], pieces[name].ends
    last = _middle(space.columns[name].cuts, least, most)
    return [
        tests | {name: replace(test, span=(low, high), stays=test.stays and low <= test.own <= high)}
        for low, high in ((least, last), (math.nextafter(last, math.inf), most))
    ]


def _sway(definition: Definition, ends: Mapping[str, tuple[float, float]], name: str, row: Values) -> float:
    """How far the column can move by one part alone, with the others as in a row."""
    low, high, _ = definition.hull({part: ends[part] if part == name else (_number(row[part]),) * 2 for part in ends})
    return high / 2 - low / 2 if low <= high else math.inf


def _middle(cuts: Floats, low: float, high: float) -> float:
    """The last value of the lower half. That is one of the model's cuts if there is any."""
    if len(inside := cuts[(low <= cuts) & (cuts < high)]):
        return float(inside[len(inside) // 2])
    middle = low / 2 + high / 2
    if not high - low < TAME:  # by rank among the floats
        middle = float(spread(np.array([low]), np.array([high]), 3)[0][0, 1])
    return max(low, min(middle, math.nextafter(high, -math.inf)))
