"""One feature's span in words: a line of the constraint language that is true as printed."""

import json
import math
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

from suffice.space.features import Choice, Feature, Interval, Number, Span, Style, bits
from suffice.tables.values import is_missing, to_json

KEYWORDS = frozenset({"and", "or", "not", "in", "is", "missing", "integer", "true", "false", "True", "False"})

_quoted = json.JSONEncoder(ensure_ascii=False).encode
_WIDE = Context(prec=800)  # enough to hold any float to any of its decimal places


@dataclass(frozen=True)
class Condition:
    """What a reason requires of one feature.

    `str()` gives it in the constraint language, with bounds rounded inward. The fields are exact.
    """

    feature: str
    text: str
    missing: bool  # whether a missing value meets it
    low: float | None = None  # a number's bounds, both included; None for a category or for 'is missing'
    high: float | None = None
    values: tuple[Hashable, ...] | None = None  # the listed values that meet it; None for a number
    other: bool = False  # whether an unlisted value meets it

    def __str__(self) -> str:
        return self.text

    @property
    def words(self) -> str:
        """The text for a reader, who needs no brackets."""
        either = f" or {quote_name(self.feature)} is missing)"
        return f"{self.text[1:].removesuffix(either)}, or missing" if self.text.endswith(either) else self.text

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"feature": self.feature, "text": self.text, "missing": self.missing}
        if self.values is None:
            return fields | {"low": to_json(self.low), "high": to_json(self.high)}
        return fields | {"values": [to_json(value) for value in self.values], "other": self.other}


def quote_name(name: str) -> str:
    if re.fullmatch(r"[^\W\d]\w*", name) and name not in KEYWORDS:
        return name
    return "`" + name.replace("`", "``") + "`"


def quote_value(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return repr(value + 0).removesuffix(".0")
    return _quoted(str(value))


def show_value(value: Any) -> str:
    """A row's value in a sentence, where it may be missing."""
    return "missing" if is_missing(value) else quote_value(value)


def roundings(value: float, up: bool) -> Iterator[float]:
    """Ever finer roundings of a finite value, from four digits and two decimals, to the value itself."""
    exact = Decimal(repr(value))
    first = min(-2, exact.adjusted() - 3) if abs(value) > 1e-30 else -2
    for place in range(first, int(exact.as_tuple().exponent), -1):
        yield (float(exact.quantize(Decimal(1).scaleb(place), ROUND_CEILING if up else ROUND_FLOOR, _WIDE)) + 0.0)
    yield value + 0.0


def describe(feature: Feature, span: Span, possible: Span, value: float, style: Style) -> Condition:
    """The condition for `span`, which holds `value`, leaving unsaid what `possible` already requires."""
    name = quote_name(feature.name)
    if isinstance(feature, Choice):
        text = _choice_text(name, feature, span & possible, possible)
        values = tuple(feature.decode(cell) for cell in bits(span & feature.listed))
        missing, other = bool(span & feature.missing_bit), bool(span & feature.other_bit)
        return Condition(feature.name, text, missing, values=values, other=other)
    if span.low > span.high:
        return Condition(feature.name, f"{name} is missing", True)
    text = _number_text(name, feature, span, possible, value, style)
    if span.missing:
        text = f"({text} or {name} is missing)"
    return Condition(feature.name, text, span.missing, span.low, span.high)


def _choice_text(name: str, feature: Choice, span: int, possible: int) -> str:
    def membership(mask: int, one: str, many: str) -> str:
        words = [quote_value(feature.decode(cell)) for cell in bits(mask)]
        return f"{name} {one} {words[0]}" if len(words) == 1 else f"{name} {many} {{{', '.join(words)}}}"

    inside, outside = span & feature.listed, possible & ~span & feature.listed
    present = f"{name} is not missing"
    if span == feature.missing_bit:
        return f"{name} is missing"
    if not outside and not possible & ~span & feature.other_bit and possible & ~span & feature.missing_bit:
        return present
    # A negated test also holds for missing and unlisted values.
    shorter = outside.bit_count() < inside.bit_count() - 1 and not possible & ~span & feature.other_bit
    if outside and (shorter or span & feature.other_bit):
        text = membership(outside, "!=", "not in")
        return f"{text} and {present}" if possible & ~span & feature.missing_bit else text
    text = membership(inside, "==", "in") if inside else present
    return f"({text} or {name} is missing)" if span & feature.missing_bit else text


def _number_text(name: str, feature: Number, span: Interval, possible: Interval, value: float, style: Style) -> str:
    has_low, has_high = span.low > possible.low, span.high < possible.high
    if not has_low and not has_high:
        return f"{name} is not missing"
    truths = [truth for truth in (False, True) if span.low <= truth <= span.high]
    if style == "flag" and value in truths:
        return f"{name} == {quote_value(truths[0])}" if len(truths) == 1 else f"{name} in {{false, true}}"
    whole = style != "decimal" and math.isfinite(value) and value == int(value)
    low, low_sign = _bound(feature, span.low, value, True, whole)
    high, high_sign = _bound(feature, span.high, value, False, whole)
    if low == high:
        return f"{name} == {quote_value(low)}"
    if has_low and has_high:
        return f"{quote_value(low)} {low_sign} {name} {high_sign} {quote_value(high)}"
    if has_high:
        return f"{name} {high_sign} {quote_value(high)}"
    return f"{name} {low_sign.replace('<', '>')} {quote_value(low)}"


def _bound(feature: Number, bound: float, value: float, lower: bool, whole: bool) -> tuple[float, str]:
    """A bound rounded toward `value`, with the sign that goes with it."""
    if not math.isfinite(bound):
        return bound, "<="
    if whole:
        bound = float(math.ceil(bound) if lower else math.floor(bound))
    steady = feature.steady(bound)  # so that the words are also true of rows in float32
    if bound < steady if lower else steady < bound:
        bound = (min if lower else max)(steady, value)
    if whole:
        return bound, "<="
    beyond = math.nextafter(bound, -math.inf if lower else math.inf)
    if math.isfinite(beyond) and (beyond == 0 or len(repr(beyond)) < len(repr(bound)) - 3):
        return beyond, "<"
    # Rounding may give up neither the row nor more than half of the outermost cell.
    cell = feature.span(feature.cell(bound))
    limit = min(value, bound / 2 + cell.high / 2) if lower else max(value, bound / 2 + cell.low / 2)
    inward = (rounded for rounded in roundings(bound, lower) if (rounded <= limit if lower else rounded >= limit))
    return next(inward, bound), "<="
