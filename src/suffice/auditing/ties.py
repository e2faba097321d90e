"""Conditions that add or compare columns, such as `debt <= 0.4 * income`.

No box holds them, so they join the constraints for as long as a search needs them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from suffice.constraints.formula import Formula, Gate
from suffice.constraints.syntax import Is, Line, Logic, Member, Statement, atoms, names
from suffice.constraints.theory import Theory
from suffice.oracles.question import Question


@dataclass(frozen=True, eq=False)
class Tie(Gate):
    line: Line


def is_tie(statement: Statement) -> bool:
    return any(len(names(atom)) > 1 for atom in atoms(statement))


def mention(ties: Iterable[Statement]) -> Statement:
    """A statement that always holds, and that gives a space the cells to tell where the given ones do."""
    tests = [
        Member(atom.name, (0, 1), False) if isinstance(atom, Is) and atom.what == "true" else atom
        for tie in ties
        for atom in atoms(tie)
    ]
    return Logic("or", (Logic("not", (tests[0],)), *tests))


def untied(conditions: Sequence[Formula]) -> list[Formula]:
    return [formula for formula in conditions if not isinstance(formula, Tie)]


def under_ties(question: Question, conditions: Sequence[Formula]) -> Question:
    """The same question, about only the rows that meet the ties among some conditions."""
    lines = [formula.line for formula in conditions if isinstance(formula, Tie)]
    if not lines:
        return question
    reading = question.oracle.reading
    return question.under(reading.under(Theory(reading.space, [*question.theory.lines, *lines])).around(question.point))
