"""What a statement means over a space: a formula whose atoms are spans and linear sums."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

from suffice.constraints.syntax import Compare, Is, Line, Logic, Member, Statement, exactly
from suffice.space import Choice, Feature, Interval, Number, Point, Space, Span
from suffice.space.features import MISSING


@dataclass(frozen=True)
class Within:
    feature: int
    span: Span


@dataclass(frozen=True)
class Whole:
    """Holds for every value of an integer feature but the missing one. Only a user's row can break it."""

    feature: int


@dataclass(frozen=True)
class Sum:
    """A weighted sum of features that is at most `bound`, or below it when `strict`.

    It always stands beside atoms that require its features to be present, so what it makes of a
    missing value does not matter.
    """

    terms: tuple[tuple[int, Fraction], ...]
    bound: Fraction
    strict: bool

    def negated(self) -> "Sum":
        return Sum(tuple((feature, -factor) for feature, factor in self.terms), -self.bound, not self.strict)

    def admits(self, total: Fraction) -> bool:
        return total < self.bound if self.strict else total <= self.bound


@dataclass(frozen=True, eq=False)
class Gate:
    word: str  # "not", "and", "or" or "same"
    parts: tuple["Formula", ...]


Formula: TypeAlias = Within | Whole | Sum | Gate


def conjuncts(formulas: Iterable[Formula]) -> Iterator[Formula]:
    for formula in formulas:
        if isinstance(formula, Gate) and formula.word == "and":
            yield from conjuncts(formula.parts)
        else:
            yield formula


def amount(feature: Feature, code: float) -> Fraction:
    """What a feature adds to a sum."""
    if isinstance(feature, Number):
        return exactly(code) if math.isfinite(code) else Fraction(0)
    return exactly(feature.values[int(code)]) if code < len(feature.values) else Fraction(0)  # type: ignore[arg-type]


def tester(formula: Formula, space: Space) -> Callable[[Point], bool]:
    """A function that says whether a point meets a formula."""
    if isinstance(formula, Within):
        position, span, holds = formula.feature, formula.span, space.features[formula.feature].holds
        return lambda point: holds(span, point[position])
    if isinstance(formula, Whole):
        return lambda point: float(point[formula.feature]).is_integer()
    if isinstance(formula, Sum):
        return lambda point: formula.admits(
            sum((factor * amount(space.features[f], point[f]) for f, factor in formula.terms), Fraction(0))
        )
    parts = [tester(part, space) for part in formula.parts]
    if formula.word == "not":
        return lambda point: not parts[0](point)
    if formula.word == "same":
        return lambda point: parts[0](point) == parts[1](point)
    return partial(_settled, formula.word == "or", parts)


def _settled(by: bool, parts: list[Callable[[Point], bool]], point: Point) -> bool:
    """`any` if `by` is true, or else `all`, without the cost of a generator."""
    for part in parts:
        if part(point) == by:
            return by
    return not by


def interval(factor: Fraction, constant: Fraction, sign: str) -> Interval:
    """The floats x for which `factor * x + constant` compares with zero as `sign` says."""
    if not factor:
        holds = constant < 0 if sign == "<" else constant <= 0 if sign == "<=" else constant == 0
        return Interval(-math.inf, math.inf) if holds else Interval(math.inf, -math.inf)
    root = -constant / factor
    near = float(min(max(root, Fraction(-1e308)), Fraction(1e308)))
    gap = exactly(near) - root
    down, up = math.nextafter(near, -math.inf), math.nextafter(near, math.inf)
    if sign == "==":
        return Interval(math.inf, -math.inf) if gap else Interval(near, near)
    inside = gap * factor < 0 or (not gap and sign == "<=")
    return Interval(-math.inf, near if inside else down) if factor > 0 else Interval(near if inside else up, math.inf)


def bind(line: Line, space: Space) -> Formula:
    """The formula of a line. The space must have been built with that line in view."""

    def visit(statement: Statement) -> Formula:
        if isinstance(statement, Logic):
            return Gate(statement.word, tuple(map(visit, statement.parts)))
        if isinstance(statement, Compare):
            return _comparison(statement, space)
        position = space.index[statement.name]
        feature = space.features[position]
        if isinstance(statement, Is):
            if statement.what == "missing":
                return Within(position, feature.missing_bit if isinstance(feature, Choice) else MISSING)
            if statement.what == "integer":
                if isinstance(feature, Number):
                    return Whole(position)
                return Within(position, _where(feature, lambda value: value == int(value)))
            statement = Member(statement.name, (1,), listed=False)
        if isinstance(feature, Choice):
            return Within(position, feature.mask(statement.values))
        points = [float(value) for value in statement.values]  # type: ignore[arg-type]
        return Gate("or", tuple(Within(position, Interval(value, value)) for value in points))

    return visit(line.statement)


def _where(feature: Choice, test: Callable[[Any], bool]) -> int:
    return feature.mask(value for value in feature.values if test(value))


def _comparison(compare: Compare, space: Space) -> Formula:
    terms = tuple((space.index[name], factor) for name, factor in compare.difference.terms)
    features = [space.features[position] for position, _ in terms]
    constant = compare.difference.constant
    if not terms:
        span = interval(Fraction(0), constant, compare.sign)
        return Gate("and" if span.low <= span.high else "or", ())
    if len(terms) == 1:
        span = interval(terms[0][1], constant, compare.sign)
        if isinstance(features[0], Choice):
            return Within(terms[0][0], _where(features[0], lambda value: Number.holds(span, value)))
        return Within(terms[0][0], span)
    choices = [feature for feature in features if isinstance(feature, Choice)]
    if any(not choice.numeric for choice in choices):  # two columns of text, compared for equality
        pairs = [
            tuple(Within(position, choice.mask([value])) for (position, _), choice in zip(terms, choices, strict=True))
            for value in choices[0].values
        ]
        return Gate("or", tuple(Gate("and", pair) for pair in pairs))
    parts: list[Formula] = [
        Within(position, feature.listed if isinstance(feature, Choice) else Interval(-math.inf, math.inf))
        for (position, _), feature in zip(terms, features, strict=True)
    ]
    parts.append(Sum(terms, -constant, compare.sign == "<"))
    if compare.sign == "==":
        parts.append(Gate("not", (Sum(terms, -constant, True),)))
    return Gate("and", tuple(parts))
