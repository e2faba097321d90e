"""The grammar of constraints and rules. Text is parsed, never evaluated as Python."""

import json
import math
import os
import re
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from suffice.constraints.definitions import MAX_DIGITS, MAX_PARTS, BinaryTerm, Definition, Term, leaves
from suffice.errors import ConstraintError, first_line

MAX_NESTING = 100
MAX_LINES = 100_000
MAX_LINE = 1_000_000  # characters
MAX_TEXT = 10_000_000  # characters in all

_BEFORE_COMMENT = re.compile(r"""(?:[^#"'`]|"(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`)*""")

_GRAMMAR = r"""
?start: iff | column ":=" term                         -> define
     | column ":=" NAME "(" term ("," NUMBER)? ")"     -> define_rounded
?term: factor | term (PLUS | MINUS) factor             -> operate
?factor: operand | factor SCALE operand                -> operate
?operand: column | NUMBER -> constant | MINUS operand -> opposite | "(" term ")"
column: NAME | QUOTED
?iff: implies | iff "<->" implies                      -> same
?implies: either | either "->" implies                 -> implies
?either: both | both ("or" both)+                      -> either
?both: negation | negation ("and" negation)+           -> both
?negation: test | "not" negation                       -> negate
?test: sum
     | sum (COMPARE sum)+                              -> compare
     | sum "in" set                                    -> member
     | sum "not" "in" set                              -> not_member
     | sum "is" "missing"                              -> missing
     | sum "is" "not" "missing"                        -> present
     | sum "is" "integer"                              -> whole
set: "{" sum ("," sum)* ","? "}"
?sum: product | product ((PLUS | MINUS) product)+      -> add
?product: signed | product SCALE signed                -> scale
?signed: atom | (PLUS | MINUS) signed                  -> sign
?atom: NAME -> name | QUOTED -> quoted | NUMBER -> number | STRING -> string
     | ("true" | "True") -> true | ("false" | "False") -> false | "(" iff ")"

COMPARE: /<=|>=|==|!=|<(?!->)|>/
PLUS: "+"
MINUS: /-(?!>)/
SCALE: "*" | "/"
NAME: /[^\W\d]\w*/
QUOTED: /`(?:[^`]|``)*`/
NUMBER: /(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?/
STRING: /"(?:[^"\\]|\\.)*"|'[^']*'/
%ignore /\s+/
%ignore /#.*/
"""

_HABITS = {  # of other languages, as they show in a line up to the character after its first wrong word
    r":=$": "A definition has a line of its own, with one column on the left: dti := debt / income",
    r"=>$": "Write -> for 'implies', and >= for 'at least'.",
    r"(?i)^\s*if\b|\b(then|implies)\b.?$": "Write 'if a then b' as: a -> b",
    r"\b(AND|OR|NOT|IN|IS)\b": "Write and, or, not, in and is in lower case.",
}
_HINTS = {
    "=": "Write == to compare.",
    "&": "Write 'and'.",
    "|": "Write 'or'.",
    "!": "Write 'not'.",
    "[": "Write a set in braces: {1, 2}.",
    ",": "Write numbers with a decimal point and no separators.",
    '"': "The quote is not closed.",
    "`": "The backtick is not closed.",
    "\u201c": "Write straight quotes.",
    "\u2018": "Write straight quotes.",
}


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


def read_constraints(source: Iterable[object] | str | os.PathLike[str] | None) -> list[Line]:
    """Parses a list of lines, or the file at a path."""
    if source is None:
        return []
    if isinstance(source, list) and all(isinstance(line, Line) for line in source):
        return source
    origin = ""
    if isinstance(source, str | os.PathLike):
        origin = f"{Path(source).name}, "
        try:
            with Path(source).open(encoding="utf-8-sig") as file:
                texts = file.read(MAX_TEXT + 1).split("\n")
        except UnicodeError as error:
            raise ConstraintError(f"The constraints file {source} is not UTF-8 text. Save it as UTF-8.") from error
        except (OSError, ValueError) as error:
            raise ConstraintError(
                f"Cannot read the constraints file {str(source)!r}: {getattr(error, 'strerror', error)}. "
                "Constraints are a path, or a list of strings."
            ) from error
    elif hasattr(source, "columns") or getattr(source, "ndim", 1) > 1:
        raise ConstraintError("Constraints are a list of strings or a path, not a table. Pass a table as data=.")
    elif isinstance(source, Iterable):
        texts = [text for item in source for text in str(item).split("\n")]
    else:
        raise ConstraintError(f"Constraints are a list of strings or a path, not {type(source).__name__}.")
    if len(texts) > MAX_LINES or sum(map(len, texts)) + len(texts) - 1 > MAX_TEXT:
        raise ConstraintError(f"The constraints are past the limit of {MAX_LINES:,} lines or {MAX_TEXT:,} characters.")
    lines = [
        parse(text, f"{origin}line {number}", may_define=True)
        for number, text in enumerate(texts, 1)
        if text.strip() and not text.lstrip().startswith("#")
    ]
    _check_definitions(lines)
    return lines


def definitions_in(lines: Iterable[Line]) -> list[tuple[Line, Definition]]:
    return [(line, line.definition) for line in lines if line.definition is not None]


def _check_definitions(lines: list[Line]) -> None:
    derived = set()
    for line, definition in definitions_in(lines):
        if definition.name in derived:
            raise line.error(f"Column {definition.name!r} is defined twice.")
        derived.add(definition.name)
    for line, definition in definitions_in(lines):
        for name in filter(derived.__contains__, definition.parts):
            raise line.error(f"Column {name!r} is derived, so it cannot be a part. Write out its own parts instead.")


def parse(text: str, where: str, may_define: bool = False) -> Line:
    import lark

    if len(text) > MAX_LINE:
        raise ConstraintError(f"The text at {where} is longer than the limit of {MAX_LINE:,} characters.")
    try:
        meaning, bare = _parser().parse(text), _BEFORE_COMMENT.findall(text)[0].strip()
        if may_define and isinstance(meaning, Definition):
            return Line(Logic("and", ()), bare, where, definition=meaning)
        return Line(_statement(meaning), bare, where)
    except lark.UnexpectedInput as error:
        token = getattr(error, "token", None)
        if token is not None and token.type == "$END":
            column, problem = len(text.rstrip()) + 1, "the line ends too soon."
        else:
            column, found = error.column, str(token or text[error.column - 1])
            spaced = "Put a name with spaces in backticks, and a category in quotes." if found[0].isalnum() else ""
            habits = (hint for pattern, hint in _HABITS.items() if re.search(pattern, text[: column + len(found)]))
            problem = f"unexpected {found!r}. {next(habits, _HINTS.get(found[0], spaced))}".rstrip()
        start = max(0, column - 60)
        shown = f"  {text[start : column + 60].rstrip()}\n  {' ' * (column - 1 - start)}^"
        raise ConstraintError(f"Syntax error at {where}, column {column}: {problem}\n{shown}") from None
    except _Meaningless as error:
        raise ConstraintError(f"{error}\n  {where}: {text.strip()[:200]}") from None


@cache
def _parser() -> Any:
    import lark

    return lark.Lark(_GRAMMAR, parser="lalr", transformer=_Builder())


class _Meaningless(Exception):
    """The words are in order, but do not make a statement."""


def _statement(part: Any) -> Statement:
    if isinstance(part, Statement):
        return part
    if isinstance(part, Linear) and part.name is not None:
        return Is(part.name, "true")
    if isinstance(part, Linear) and not part.terms and part.constant in (0, 1):
        return Logic("and" if part.constant else "or", ())
    if isinstance(part, Definition):
        raise _Meaningless("A definition stands where a condition should. It belongs in the constraints.")
    raise _Meaningless("A value stands where a condition should. Compare it with something.")


def _linear(part: Any) -> Linear:
    if not isinstance(part, Linear):
        raise _Meaningless("Only numbers and columns can be added, multiplied or ordered.")
    return part


def _name(part: Any) -> str:
    if not isinstance(part, Linear) or part.name is None:
        raise _Meaningless("Text, 'in' and 'is' apply to a single column.")
    return part.name


def _value(part: Any) -> Hashable:
    if isinstance(part, str):
        return part
    if not isinstance(part, Linear) or part.terms:
        raise _Meaningless("A set holds only numbers and quoted text.")
    return (
        int(part.constant) if part.constant.denominator == 1 and abs(part.constant) <= 2**53 else float(part.constant)
    )


def _logic(word: str, *parts: Any) -> Logic:
    statements = tuple(map(_statement, parts))
    depth = 1 + max(part.depth if isinstance(part, Logic) else 0 for part in statements)
    if depth > MAX_NESTING:
        raise _Meaningless(f"The line nests deeper than the limit of {MAX_NESTING}.")
    return Logic(word, statements, depth)


def _bounded(linear: Linear) -> Linear:
    for number in (linear.constant, *(factor for _, factor in linear.terms)):
        if abs(number) > 1e308 or number.denominator.bit_length() > 4096:
            raise _Meaningless("A number is too large or too fine.")
    return linear


def _total(parts: Iterable[Linear]) -> Linear:
    terms: dict[str, Fraction] = {}
    constant = Fraction(0)
    for part in parts:
        constant += part.constant
        for name, factor in part.terms:
            terms[name] = terms.get(name, 0) + factor
    return _bounded(Linear(tuple(terms.items()), constant))


def _compare(left: Any, sign: str, right: Any) -> Statement:
    if sign == "!=":
        return _logic("not", _compare(left, "==", right))
    if sign == "==":
        for column, value in ((left, right), (right, left)):
            constant = isinstance(value, Linear) and not value.terms
            if isinstance(value, str) or (constant and isinstance(column, Linear) and column.name is not None):
                return Member(_name(column), (_value(value),), listed=False)
    if sign[0] == ">":
        left, sign, right = right, sign.replace(">", "<"), left
    return Compare(_total([_linear(left), _linear(right).times(Fraction(-1))]), sign)


class _Builder:
    """Turns each rule of the grammar into its meaning as soon as it is parsed."""

    def column(self, parts: list[Any]) -> str:
        return _name(self.name(parts) if parts[0].type == "NAME" else self.quoted(parts))

    def constant(self, parts: list[Any]) -> float:
        return float(self.number(parts).constant)

    def opposite(self, parts: list[Any]) -> Term:
        return self.operate([0.0, "-", parts[1]])

    def operate(self, parts: list[Any]) -> Term:
        if parts[1] == "/" and parts[2] == 0:
            raise _Meaningless("The line divides by zero.")
        term = BinaryTerm(str(parts[1]), parts[0], parts[2])
        if len(list(leaves(term))) > MAX_PARTS:
            raise _Meaningless(f"The definition is past the limit of {MAX_PARTS} columns and numbers.")
        return term

    def define(self, parts: list[Any]) -> Definition:
        if not (definition := Definition(*parts)).parts:
            raise _Meaningless("A definition needs a column on its right. To state a value, write ==.")
        return definition

    def define_rounded(self, parts: list[Any]) -> Definition:
        name, function, term, digits = [*parts, "0"][:4]
        if function != "round" or not digits.isdecimal() or float(digits) > MAX_DIGITS:
            raise _Meaningless(f"The only function is round(..., 2), to at most {MAX_DIGITS} decimals.")
        return self.define([name, term, int(float(digits))])

    def name(self, parts: list[Any]) -> Linear:
        return Linear(((str(parts[0]), Fraction(1)),))

    def quoted(self, parts: list[Any]) -> Linear:
        return self.name([parts[0][1:-1].replace("``", "`")])

    def number(self, parts: list[Any]) -> Linear:
        if not math.isfinite(float(parts[0])):
            raise _Meaningless(f"The number {parts[0][:30]} is too large.")
        if parts[0].isdecimal() and Decimal(parts[0]) != Decimal(float(parts[0])):
            raise _Meaningless(
                f"The number {parts[0][:30]} has more digits than a float holds. Treat such codes as text."
            )
        return Linear((), exactly(float(parts[0])))

    def string(self, parts: list[Any]) -> str:
        try:
            return str(parts[0][1:-1] if parts[0][0] == "'" else json.loads(parts[0], strict=False))
        except ValueError as error:
            raise _Meaningless(f"Write a backslash in {parts[0]} twice ({first_line(error)}).") from None

    def true(self, _: list[Any]) -> Linear:
        return Linear((), Fraction(1))

    def false(self, _: list[Any]) -> Linear:
        return Linear(())

    def sign(self, parts: list[Any]) -> Linear:
        return _linear(parts[1]).times(Fraction(-1 if parts[0] == "-" else 1))

    def scale(self, parts: list[Any]) -> Linear:
        left, right = _linear(parts[0]), _linear(parts[2])
        if parts[1] == "*" and not left.terms:
            left, right = right, left
        if right.terms:
            raise _Meaningless(
                "Constraints are linear: multiply and divide only by numbers. To define a column, write :=."
            )
        if parts[1] == "/" and not right.constant:
            raise _Meaningless("The line divides by zero.")
        return _bounded(left.times(right.constant if parts[1] == "*" else 1 / right.constant))

    def add(self, parts: list[Any]) -> Linear:
        return _total([_linear(parts[0]), *(self.sign(parts[i : i + 2]) for i in range(1, len(parts), 2))])

    def compare(self, parts: list[Any]) -> Statement:
        links = [_compare(parts[i - 1], str(parts[i]), parts[i + 1]) for i in range(1, len(parts), 2)]
        return links[0] if len(links) == 1 else _logic("and", *links)

    def set(self, parts: list[Any]) -> tuple[Hashable, ...]:
        return tuple(dict.fromkeys(map(_value, parts)))

    def member(self, parts: list[Any]) -> Statement:
        return Member(_name(parts[0]), parts[1], listed=True)

    def not_member(self, parts: list[Any]) -> Statement:
        return _logic("not", self.member(parts))

    def missing(self, parts: list[Any]) -> Statement:
        return Is(_name(parts[0]), "missing")

    def present(self, parts: list[Any]) -> Statement:
        return _logic("not", self.missing(parts))

    def whole(self, parts: list[Any]) -> Statement:
        return Is(_name(parts[0]), "integer")

    def negate(self, parts: list[Any]) -> Statement:
        return _logic("not", *parts)

    def both(self, parts: list[Any]) -> Statement:
        return _logic("and", *parts)

    def either(self, parts: list[Any]) -> Statement:
        return _logic("or", *parts)

    def implies(self, parts: list[Any]) -> Statement:
        return _logic("or", _logic("not", parts[0]), parts[1])

    def same(self, parts: list[Any]) -> Statement:
        return _logic("same", *parts)
