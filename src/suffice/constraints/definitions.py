"""A column that is computed from others: its value, and the range of its values over ranges of its parts.

The arithmetic is that of pandas on float64, step by step as written. Each step is monotone in each operand, rounding
included, so the ends of a range are computed in the same way and need no allowance.
"""

import math
import operator
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from suffice.tables.values import is_missing

MAX_PARTS = 20  # columns and numbers in one definition
MAX_DIGITS = 12

_MAX, _TINY = sys.float_info.max, math.ulp(0.0)
_SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_SLACK = 1e-9  # by which a given row's own value may be off, in proportion


class BinaryTerm(NamedTuple):
    sign: str
    left: "Term"
    right: "Term"


Term: TypeAlias = BinaryTerm | str | float


class Hull(NamedTuple):
    """Holds every value that can be computed. `total` says that none divides by zero or overflows."""

    low: float
    high: float
    total: bool = True


@dataclass(frozen=True)
class Definition:
    name: str
    term: Term
    digits: int | None = None  # the decimals to which it is rounded

    @cached_property
    def parts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(leaf for leaf in leaves(self.term) if isinstance(leaf, str)))

    def hull(self, ranges: Mapping[str, tuple[float, float]]) -> Hull:
        low, high, total = _hull(self.term, ranges)
        return _finite(self._round(low), self._round(high), total) if low <= high else Hull(low, high, False)

    def value(self, row: Mapping[str, float]) -> float | None:
        """NaN if a part is missing. None if it divides by zero or overflows."""
        if any(math.isnan(row[name]) for name in self.parts):
            return math.nan
        low, _, total = self.hull({name: (row[name], row[name]) for name in self.parts})
        return low + 0.0 if total else None

    def skips(self, low: float, high: float) -> bool:
        """Whether rounding leaves no value in a range."""
        if self.digits is None or not abs(low) * (scale := 10.0**self.digits) < 2**50:
            return False
        return not any(low <= (round(low * scale) + step) / scale <= high for step in (-1, 0, 1))

    def fits(self, row: Mapping[str, Any]) -> bool:
        """Whether a given row's value is that of its parts. Where they give none, any will do."""
        own = self._numbers(row)
        if any(math.isinf(own[name]) for name in self.parts):
            return False
        value = self.value(own)
        return value is None or same(value, own[self.name]) or math.isclose(value, own[self.name], rel_tol=_SLACK)

    def follows(self, row: Mapping[str, Any], changed: Mapping[str, Any]) -> bool:
        """Whether a changed row has the value of its parts or, if none of them moved, the value that it had."""
        old, new = self._numbers(row), self._numbers(changed)
        value = old[self.name] if all(same(old[name], new[name]) for name in self.parts) else self.value(new)
        return value is not None and same(value, new[self.name])

    def _numbers(self, row: Mapping[str, Any]) -> dict[str, float]:
        return {name: math.nan if is_missing(row[name]) else float(row[name]) for name in (self.name, *self.parts)}

    def _round(self, value: float) -> float:
        if self.digits is None:
            return value
        scaled = value * 10.0**self.digits
        return round(scaled) / 10.0**self.digits if math.isfinite(scaled) else scaled


def same(first: float, second: float) -> bool:
    return first == second or (first != first and second != second)


def leaves(term: Term) -> Iterator[str | float]:
    if isinstance(term, BinaryTerm):
        yield from leaves(term.left)
        yield from leaves(term.right)
    else:
        yield term


def _finite(low: float, high: float, total: bool) -> Hull:
    return Hull(max(low, -_MAX), min(high, _MAX), total and math.isfinite(low) and math.isfinite(high))


def _hull(term: Term, ranges: Mapping[str, tuple[float, float]]) -> Hull:
    if not isinstance(term, BinaryTerm):
        return _finite(*ranges[term], True) if isinstance(term, str) else Hull(term, term)
    left, right = _hull(term.left, ranges), _hull(term.right, ranges)
    if left.low > left.high or right.low > right.high:
        return Hull(math.inf, -math.inf, False)
    seconds, total = [right.low, right.high], left.total and right.total
    if term.sign == "/" and right.low <= 0 <= right.high:
        seconds, total = [end for end in (*seconds, -_TINY, _TINY) if end and right.low <= end <= right.high], False
    ends = [_SIGNS[term.sign](first, second) for first in (left.low, left.high) for second in seconds]
    return _finite(min(ends, default=math.inf), max(ends, default=-math.inf), total)
