"""Dates and numbers that arrive as text. Read as categories, they would lose their order without a word."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import product

from suffice.errors import RowError

_DAYS = (
    *(mark.join(parts) for mark in "/.-" for parts in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"), ("%Y", "%m", "%d"))),
    *("%d/%m/%y", "%m/%d/%y", "%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_AMOUNT = re.compile(r"[-+(\s$€£¥]*\d[\d.,'\s]*[\s%$€£¥)]*")
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b.*|\d\d?[- ][^\W\d]{3,}[- ]\d{2,4}|[^\W\d]{3,} \d\d?, \d{4}")
_SHARE = 0.9  # of a column's values that must look like numbers or dates, for the rest to look like slips


def read_date(text: str, day: str) -> datetime | None:
    """A date in one layout, with or without a time."""
    for time in _TIMES:
        try:
            return datetime.strptime(text, day + time)
        except ValueError:
            continue
    return None


def date_layout(name: str, values: Sequence[object]) -> str | None:
    """The one layout in which every value is a date. Refuses to guess whether the day or the month comes first."""
    words = [value for value in values if isinstance(value, str) and _DATE.match(value)]
    if not words or len(words) < len(values):
        return None
    fitting = [day for day in _DAYS if all(read_date(word, day) for word in words)]
    for word, other in product(words, fitting[1:]):
        if read_date(word, fitting[0]) != read_date(word, other):
            raise RowError(
                f"Column {name!r} holds {word!r}, and no value shows whether the day or the month comes first. "
                "Write its dates like 2024-12-31."
            )
    return next(iter(fitting), None)


def refuse_lookalike(name: str, values: Sequence[object]) -> None:
    """Refuses text that is nearly all amounts or dates. Codes that are digits throughout may be text."""
    words = list(map(str, values))
    if all(word.isdecimal() for word in words):
        return
    for pattern, kind, example in ((_DATE, "dates", "2024-12-31"), (_AMOUNT, "numbers", "1234.5")):
        odd = [word for word in words if not pattern.fullmatch(word)]
        if len(odd) <= max(1, (1 - _SHARE) * len(words)):
            shown = next(iter(odd or [word for word in words if not word.isdecimal()]))
            raise RowError(
                f"Column {name!r} looks like {kind}, but is text, as in {shown!r}. Give them like {example} and leave "
                "a missing one empty, or declare the column categorical (--categories on the command line)."
            )
