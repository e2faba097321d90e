"""The statements of the constraint language. Stored models name these classes by this module."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from suffice.constraints.definitions import Definition
from suffice.errors import ConstraintError


@dataclass(frozen=True)
class Linear:
    """A sum of named columns, each with a factor, plus a constant."""

    terms: tuple[tuple[str, Fraction], ...]
    constant: Fraction = Fraction(0)

    @property
    def name(self) -> str | None:
        """The column, when this is nothing more than one."""
        return self.terms[0][0] if len(self.terms) == 1 and self.terms[0][1] == 1 and not self.constant else None

    def times(self, factor: Fraction) -> "Linear":
        return Linear(tuple((name, own * factor) for name, own in self.terms), self.constant * factor)


@dataclass(frozen=True)
class Compare:
    """`difference` set against zero. False when a column in it is missing."""

    difference: Linear
    sign: str  # "<", "<=" or "=="

    @property
    def equates(self) -> bool:
        """Whether it says only that two columns are equal, which they may be as text."""
        factors = sorted(factor for _, factor in self.difference.terms)
        return self.sign == "==" and not self.difference.constant and factors == [-1, 1]


@dataclass(frozen=True)
class Member:
    name: str
    values: tuple[Hashable, ...]
    listed: bool  # written as a set


@dataclass(frozen=True)
class Is:
    name: str
    what: str  # "true" (a bare name), "missing" or "integer"


@dataclass(frozen=True)
class Logic:
    word: str  # "not", "and", "or" or "same"
    parts: tuple["Statement", ...]
    depth: int = 1


Statement: TypeAlias = Compare | Member | Is | Logic


@dataclass(frozen=True)
class Line:
    """One parsed line, and where it came from."""

    statement: Statement
    text: str
    where: str
    implied: bool = False  # whether it only spells out what another line takes for granted
    definition: Definition | None = None  # such a line rules out no row, so its statement is always true

    @property
    def columns(self) -> list[str]:
        """Those that it names."""
        return names(self.statement) if self.definition is None else [self.definition.name, *self.definition.parts]

    def __str__(self) -> str:
        return f"{self.where}: {self.text}"

    def error(self, message: str) -> ConstraintError:
        return ConstraintError(f"{message}\n  {self}")


def conjuncts(statement: Statement) -> list[Statement]:
    """The parts that 'and' joins, at any depth."""
    if isinstance(statement, Logic) and statement.word == "and":
        return [found for part in statement.parts for found in conjuncts(part)]
    return [statement]


def atoms(statement: Statement) -> Iterator[Compare | Member | Is]:
    if isinstance(statement, Logic):
        for part in statement.parts:
            yield from atoms(part)
    else:
        yield statement


def names(statement: Statement) -> list[str]:
    """The columns that a statement names, in order of appearance."""
    found: list[str] = []
    for atom in atoms(statement):
        found += [name for name, _ in atom.difference.terms] if isinstance(atom, Compare) else [atom.name]
    return list(dict.fromkeys(found))


def exactly(number: float) -> Fraction:
    """A number as the decimal that it prints as, so that 0.1 + 0.2 == 0.3 holds in a constraint."""
    return Fraction(repr(float(number)))


def definitions_in(lines: Iterable[Line]) -> list[tuple[Line, Definition]]:
    return [(line, line.definition) for line in lines if line.definition is not None]
