"""Numbers for the page, rounded so that none passes for what it is not."""

import math

from suffice.runs.records import Record

_DIGITS, _CUT_DIGITS = 3, 6


def share(part: float, whole: float = 1, down: bool = False) -> str:
    """A percentage that reads as none or all only if it is. What a rule covers rounds `down`, as results print it."""
    ratio = part / (whole or 1)
    if 0 < ratio < 0.001:
        return "<0.1%"
    if down:
        return f"{math.floor(round(ratio * 1000, 6)) / 10:.1f}%"
    return ">99.9%" if 0.999 < ratio < 1 else f"{ratio:.1%}"


def short_score(score: Record) -> Record:
    """The score and its cut to as few digits as keep them in order, and on their side of 0 and 1."""

    def order(value: float, cut: float) -> list[tuple[bool, bool]]:
        return [(value < mark, value > mark) for mark in (0, 1, cut)]

    value, cut = score["value"], score.get("cut")
    if isinstance(value, float) and isinstance(cut, int | float):
        for digits in range(_DIGITS, 18):
            short = float(f"{value:.{digits}g}"), float(f"{cut:.{max(digits, _CUT_DIGITS)}g}")
            if order(*short) == order(value, cut):
                return score | {"value": short[0], "cut": short[1]}
    return score
