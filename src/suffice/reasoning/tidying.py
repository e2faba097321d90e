"""Narrows a box to one that reads well, at almost no cost in rows. A part of a sufficient box is sufficient."""

import math
from decimal import ROUND_FLOOR, Context

import numpy as np

from suffice.oracles.question import Question
from suffice.space import Box, Choice, Interval
from suffice.space.crowd import Crowd
from suffice.space.features import Floats

_DIGITS = 3  # a bound has more only to keep the row, or more than a few rows of the data
_SPARE = 0.002  # the share of the box's rows that one bound may lose


def tidy(question: Question, crowd: Crowd, box: Box) -> None:
    """Bounds get few digits, and a condition stops naming missing or unknown values that the data never has."""
    covered = np.flatnonzero(crowd.meet(box))
    for position, (feature, span, own) in enumerate(zip(question.features, box, question.point, strict=True)):
        domain = question.theory.domains[position]
        if span is None:
            continue
        if isinstance(feature, Choice):
            inner, outer = (span & feature.listed).bit_count(), (domain & ~span & feature.listed).bit_count()
            if inner <= outer + 1 or domain & ~span & feature.other_bit:  # it is written as a list of what is in
                odd = feature.missing_bit * (not crowd.lacks(position)) | feature.other_bit * (
                    not crowd.strays(position)
                )
                plain = span & ~odd | question.kept[position]
                negated = plain & feature.missing_bit and span & feature.other_bit and outer <= inner
                box[position] = span if negated else plain
        elif span.low <= span.high:
            values, rows = crowd.values(position), crowd.points[covered, position]
            whole = crowd.whole(position) and not abs(math.modf(own)[0]) > 0
            low = span.low if span.low <= domain.low else -_upper(-span.low, -own, -values, -rows, whole) + 0.0
            high = span.high if span.high >= domain.high else _upper(span.high, own, values, rows, whole)
            low, high = (low, high) if low <= high else span[:2]
            box[position] = Interval(low, high, span.missing and (own != own or crowd.lacks(position)))


def _upper(bound: float, own: float, values: Floats, rows: Floats, whole: bool) -> float:
    """A short number at or just below an upper bound. `values` are the column's, and `rows` those in the box."""
    if not math.isfinite(bound):
        return bound
    bound = float(math.floor(bound)) if whole else bound
    beyond = bound + 1 if whole else math.nextafter(bound, math.inf)
    if beyond == float(f"{beyond:.{_DIGITS}g}"):  # such as 'under 31,500'
        return bound
    for digits in range(_DIGITS, 17):
        short = float(Context(digits, ROUND_FLOOR).create_decimal(repr(bound)))
        passed = ((short < values) & (values <= bound)).any()
        if not short < own and (not passed or (rows > short).sum() <= _SPARE * len(rows)):
            return short
    return bound
