"""What a result says of one column, as a test of raw values."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from suffice.constraints import parser
from suffice.constraints.syntax import Statement
from suffice.errors import ConstraintError
from suffice.runs.records import Record
from suffice.space.conditions import quote_value
from suffice.verification.domains import Domains, Stretches, Values, holds


class Untrue(Exception):
    """A claim is false. The message says what shows it."""


@lru_cache(4096)
def parse_condition(text: str) -> Statement:
    try:
        return parser.parse(text, "a condition").statement
    except ConstraintError:
        raise Untrue(f"the condition {text!r} cannot be read") from None


def shown(value: Any) -> str:
    return "missing" if value is None else quote_value(value)


class Plain(NamedTuple):
    """A condition in plain words. Its statement speaks only of values that are present and known."""

    statement: Statement | None
    missing: bool
    unknown: bool


@dataclass(frozen=True)
class StatedCondition:
    """A condition, which is stated by its exact fields, as printed, and perhaps in plain words."""

    fields: Record
    listed: Sequence[Any]  # the values that are not "other"
    plain: Plain | None = None

    @property
    def printed(self) -> Statement:
        return parse_condition(self.fields["text"])

    @property
    def statements(self) -> list[Statement]:
        return [self.printed, *([self.plain.statement] if self.plain and self.plain.statement else [])]

    @property
    def marks(self) -> list[float]:
        values = [*self.fields.get("values", ()), *self.listed] if "values" in self.fields else ()
        ends = [float(end) for end in (self.fields.get("low"), self.fields.get("high")) if end is not None]
        return [*ends, *(float(value) for value in values if isinstance(value, int | float))]

    def exactly(self, value: Any) -> bool:
        fields = self.fields
        if value is None:
            return bool(fields["missing"])
        if "values" in fields:
            return value in fields["values"] or (bool(fields["other"]) and value not in self.listed)
        return fields["low"] is not None and bool(float(fields["low"]) <= value <= float(fields["high"]))

    def as_printed(self, value: Any) -> bool:
        return holds(self.printed, {self.fields["feature"]: value})

    def either(self, value: Any) -> bool:
        return self.exactly(value) or self.as_printed(value) or self._in_words(value)

    def _in_words(self, value: Any) -> bool:
        if self.plain is None:
            return False
        if value is None:
            return self.plain.missing
        if "values" in self.fields and value not in self.listed:
            return self.plain.unknown
        return self.plain.statement is not None and holds(self.plain.statement, {self.fields["feature"]: value})


@dataclass(frozen=True)
class Allowance:
    """The values that a why-not may give one column."""

    own: Any
    listed: Sequence[Any] | None  # None for a number
    fixed: bool
    unlisted: bool  # whether a category beyond those listed can be reported
    statements: Sequence[Statement] = ()
    span: tuple[float, float] | None = None  # that its new values must lie in
    stays: bool = True  # whether it may keep its own

    @property
    def marks(self) -> list[float]:
        ends = [end for end in self.span or () if math.isfinite(end)]
        return [float(self.own), *ends] if isinstance(self.own, int | float) else ends

    def either(self, value: Any) -> bool:
        if value is None or (value == self.own and self.stays):
            return bool(value == self.own) and self.stays
        if self.span is not None and not self.span[0] <= value <= self.span[1]:
            return False
        if self.listed is None or value in self.listed:
            return not self.fixed and (self.listed is not None or math.isfinite(value))
        return (self.own is not None and self.own not in self.listed) or (self.unlisted and not self.fixed)


Test: TypeAlias = StatedCondition | Allowance
Bounds: TypeAlias = Mapping[str, tuple[float, float]]


class Absence(NamedTuple):
    """The claim that no row of a space passes some tests, lies within some bounds, and gets another class."""

    space: Domains
    tests: Mapping[str, Test]
    label: int
    bounds: Bounds
    own: Values  # the result's row

    def covers(self, row: Values) -> bool:
        """Whether a row lies in the space and passes the tests."""
        return self.space.allows(row) and all(test.either(row[name]) for name, test in self.tests.items())


def within(
    space: Domains, name: str, test: Test | None, bounds: tuple[float, float] | None, coarse: bool = False
) -> Stretches:
    """What a column may hold within its bounds, where it meets a condition in either of its forms."""
    low, high = bounds or (-math.inf, math.inf)
    marks = [*(bounds or ()), *(test.marks if test else ())]
    if coarse and isinstance(test, Allowance):  # which sets the infinities apart
        marks += -sys.float_info.max, sys.float_info.max
    pieces = space.pieces(name, marks, test.statements if test else (), coarse)
    pieces = pieces.keep(~((pieces.low < low) | (pieces.high > high)))
    return pieces if test is None else pieces.keep(pieces.where(test.either))
