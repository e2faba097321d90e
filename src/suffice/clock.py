"""The time limit that every call takes."""

import math
import numbers
import time
from typing import Protocol

from suffice.errors import SufficeError, Undecided

TIME_LIMIT = 60.0
BOOK_TIME_LIMIT = 600.0  # for a whole rulebook


def read_seconds(time_limit: float | None) -> float:
    seconds = math.inf if time_limit is None else time_limit
    if not (type(seconds) is float or isinstance(seconds, numbers.Real)) or not seconds >= 0:
        raise SufficeError(f"time_limit is a number of seconds, or None, not {time_limit!r}.")
    return float(seconds) if seconds < 1e300 else math.inf


class Clock(Protocol):
    deadline: float


def check_deadline(deadline: float) -> None:
    if time.monotonic() >= deadline:
        raise Undecided
