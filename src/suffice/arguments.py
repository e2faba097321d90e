"""Checks of the numbers and words that a verb is given."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

from suffice.errors import SufficeError, suggestion


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not whole or not least <= value <= (math.inf if most is None else most):
        limits = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise SufficeError(f"{name} is a whole number {limits}, not {value!r}.")
    return int(value)


def number_within(name: str, value: Any, least: float, most: float) -> float:
    if not isinstance(value, numbers.Real) or not least <= float(value) <= most:
        raise SufficeError(f"{name} is a number from {least:g} to {most:g}, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, known: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise SufficeError(f"{name} cannot be {value!r}.{suggestion(value, known)}")
    return value
