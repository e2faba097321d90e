"""The rows that meet some conditions, as boxes; and an oracle that stays inside one."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

from suffice.constraints.formula import Formula, Gate, Whole, Within
from suffice.constraints.theory import Theory
from suffice.errors import SufficeError
from suffice.oracles import Oracle, Search
from suffice.oracles.contract import WholeSpace
from suffice.oracles.question import Question
from suffice.space import Box, Choice, Feature, Interval, Number, Point, Span
from suffice.space.features import MISSING

MOST_BOXES = 2000

_Part: TypeAlias = dict[int, Span]


def meet(feature: Feature, first: Span, second: Span) -> Span:
    """The values that two spans share, or None if there are none."""
    if isinstance(feature, Choice):
        return first & second or None
    span = Interval(max(first.low, second.low), min(first.high, second.high), first.missing and second.missing)
    if feature.cells(span._replace(missing=False)):
        return span
    return MISSING if span.missing else None


def outside(feature: Feature, span: Span) -> list[Span]:
    """The other values, as spans that may be empty."""
    if isinstance(feature, Choice):
        return [feature.everything & ~span]
    if span.low > span.high:
        return [Interval(-math.inf, math.inf, not span.missing)]
    below = [Interval(-math.inf, math.nextafter(span.low, -math.inf))] * (span.low > -math.inf)
    above = [Interval(math.nextafter(span.high, math.inf), math.inf)] * (span.high < math.inf)
    return below + above + [MISSING] * (not span.missing)


def contains(features: Sequence[Feature], box: Box, point: Point) -> bool:
    return all(span is None or f.holds(span, value) for f, span, value in zip(features, box, point, strict=True))


def boxes(theory: Theory, conditions: Iterable[Formula]) -> list[Box]:
    """Boxes whose union is the rows that meet all the conditions. These hold no sums."""

    @cache  # each '<->' asks for both sides twice
    def visit(formula: Formula, holds: bool) -> list[_Part]:
        return _parts(theory, formula, holds, visit)

    parts = visit(Gate("and", tuple(conditions)), True)
    return [[part.get(position) for position in range(len(theory.space))] for part in parts]


def _parts(theory: Theory, formula: Formula, holds: bool, visit: Callable[[Formula, bool], list[_Part]]) -> list[_Part]:
    features = theory.space.features
    if isinstance(formula, Whole):
        formula = Within(formula.feature, Interval(-math.inf, math.inf))
    if isinstance(formula, Within):
        position, feature = formula.feature, features[formula.feature]
        spans = [formula.span] if holds else outside(feature, formula.span)
        possible = (meet(feature, span, theory.domains[position]) for span in spans)
        return _merged(features, [{position: span} for span in possible if span is not None])
    assert isinstance(formula, Gate)
    if formula.word == "not":
        return visit(formula.parts[0], not holds)
    if formula.word == "same":
        left, right = formula.parts
        cases = ([visit(left, side), visit(right, side == holds)] for side in (True, False))
        return _merged(features, [part for case in cases for part in _product(features, case)])
    members = [visit(part, holds) for part in formula.parts]
    if (formula.word == "and") == holds:
        return _product(features, members)
    return _merged(features, [part for member in members for part in member])


def _product(features: Sequence[Feature], members: Iterable[list[_Part]]) -> list[_Part]:
    found: list[_Part] = [{}]
    for member in members:
        if len(found) * len(member) > MOST_BOXES:
            raise SufficeError(f"This rule has more than {MOST_BOXES:,} alternatives. Audit its parts one by one.")
        joined = (a | b | {f: meet(features[f], a[f], b[f]) for f in a if f in b} for a in found for b in member)
        found = [part for part in joined if None not in part.values()]
    return _merged(features, found)


def _merged(features: Sequence[Feature], parts: list[_Part]) -> list[_Part]:
    """Joins the alternatives about one feature, as far as spans can hold them."""
    merged = [part for part in parts if len(part) != 1]
    for position in dict.fromkeys(position for part in parts if len(part) == 1 for position in part):
        feature, spans = features[position], [part[position] for part in parts if part.keys() == {position}]
        merged += [{position: span} for span in _union(feature, spans)]
    return merged


def _union(feature: Feature, spans: list[Span]) -> list[Span]:
    if not isinstance(feature, Number):
        mask = 0
        for span in spans:
            mask |= span
        return [mask]
    runs: list[Interval] = []
    for low, high, _ in sorted(span for span in spans if span.low <= span.high):
        if runs and low <= feature.after(runs[-1].high):
            runs[-1] = Interval(runs[-1].low, max(runs[-1].high, high))
        else:
            runs.append(Interval(low, high))
    missing = any(span.missing for span in spans)
    return [run._replace(missing=missing) for run in runs] or [MISSING]


def within(question: Question, box: Box) -> Question:
    """The same question, with the same deadline, about only the rows of a box."""
    return question.under(_Inside(question.oracle, box))


class _Inside(WholeSpace):
    def __init__(self, oracle: Oracle, box: Box) -> None:
        self._oracle, self._box, self.reading, self.theory = oracle, box, oracle.reading, oracle.theory

    def search(self, near: Point) -> "_InsideSearch":
        return _InsideSearch(self._oracle.search(near), self.theory.space.features, self._box)


@dataclass(frozen=True)
class _InsideSearch:
    search: Search
    features: Sequence[Feature]
    box: Box

    def find(self, box: Box, classes: tuple[int, ...], deadline: float) -> Point | None:
        both: Box = []
        for feature, asked, bound in zip(self.features, box, self.box, strict=True):
            if asked is None or bound is None:
                both.append(bound if asked is None else asked)
            elif (span := meet(feature, asked, bound)) is not None:
                both.append(span)
            else:
                return None
        return self.search.find(both, classes, deadline)
