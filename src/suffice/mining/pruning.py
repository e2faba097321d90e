"""Removes the constraints that the others imply, by asking the constraint solver."""

from collections.abc import Sequence

from suffice.constraints.encoding import SymbolicRow
from suffice.constraints.formula import bind
from suffice.constraints.parser import parse
from suffice.errors import Undecided
from suffice.samples.columns import Series
from suffice.samples.feasibility import space_of
from suffice.solvers.sat import Sat
from suffice.space.conditions import quote_name
from suffice.space.features import Floats


def irredundant(
    columns: Sequence[Series], codes: Floats, domains: Sequence[str], rules: Sequence[str], deadline: float
) -> tuple[list[int], bool]:
    """The positions of rules that imply the rest, with earlier ones preferred, and whether all were judged.

    At the deadline, the rules not yet reached are left out.
    """
    given = [parse(text, "a mined domain") for text in domains]
    # A line's own thresholds need no cells here, as the solver takes any bound. So the space only
    # has to name every column, and each rule is parsed when its turn comes.
    mentions = [parse(f"{quote_name(column.name)} is missing", "a mined column") for column in columns]
    space, _ = space_of(columns, codes, [*given, *mentions])
    row = SymbolicRow(space, Sat())
    for line in given:
        row.require(bind(line, space))
    base, formulas = row.copy(), {}
    try:
        for at, text in enumerate(rules):
            formula = bind(parse(text, "a mined rule"), space)
            if row.sat.solve([-row.literal(formula)], deadline):
                row.require(formula)
                formulas[at] = formula
        literals = {at: base.literal(formula) for at, formula in formulas.items()}
        for at in list(literals)[::-1]:
            if not base.sat.solve([-literals[at], *(literals[other] for other in formulas if other != at)], deadline):
                del formulas[at]
    except Undecided:
        return list(formulas), False
    return list(formulas), True
