"""A reason laid out for a reader, which the terminal, a notebook and a plot each draw in their own way."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from suffice.space.conditions import Condition, show_value

_WIDTH = 100
_COLUMN = 60  # a longer condition pushes its own value aside, and no other


def as_word(value: Any) -> str:
    return value if isinstance(value, str) else show_value(value)


class Shown(NamedTuple):
    condition: Condition
    words: str
    value: Any
    personal: bool  # whether there is a row, whose `value` that is

    @property
    def own(self) -> str:
        return f"this row: {as_word(self.value)}" if self.personal else ""


class Section(NamedTuple):
    title: str
    lines: Sequence[Shown]


class Display(NamedTuple):
    headline: str
    sections: Sequence[Section]
    aside: str
    formal: str = ""  # a sentence for the conditions that only ask for an ordinary value

    def __str__(self) -> str:
        width = max(
            (len(own.words) for part in self.sections for own in part.lines if len(own.words) <= _COLUMN), default=0
        )
        lines = textwrap.wrap(self.headline, _WIDTH, break_long_words=False, break_on_hyphens=False)
        for title, shown in self.sections:
            lines += [f"{title}:"] * bool(shown) + [f"  {own.words:{width}}   {own.own}".rstrip() for own in shown]
        return "\n".join([*lines, *filter(None, [self.formal, self.aside])])
