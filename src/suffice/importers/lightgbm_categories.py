"""Which columns of a LightGBM model had pandas's category dtype.

The model keeps their lists of categories in column order, but not which columns they belong to. Its
`categorical_feature` does not tell: that may name a column of integers, and leave out a category that is ordered.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from suffice.errors import ModelError, RowError, listing
from suffice.importers.options import Options
from suffice.tables.table import Table, default_names
from suffice.tables.values import is_absent, is_missing, parse_number

_ROWS = 5_000  # of the data, spread evenly, that count as evidence
_FEWEST = 20  # values, for their range to mean something
_DOUBT = "This LightGBM model does not say which of its columns had the category dtype"
_ADVICE = "Pass data= with the dtypes that it was fitted with, or on the command line name them with --categories."


class Placed(NamedTuple):
    categories: dict[int, list[Hashable]]
    vet: Callable[[Sequence[Any]], None] | None = None  # where a row must confirm the placing


@dataclass(frozen=True)
class _Signs:
    """What the model and the data show of one column. That the data lacks some value never counts."""

    most: float  # the greatest value that the model saw in it, or infinity if those cannot be codes
    values: Counter[Hashable]

    def may_hold(self, listed: set[Hashable], count: int) -> bool:
        numbers = bool(self.values) and not any(map(_is_word, self.values))
        return self.most < count and not (numbers and all(map(_is_word, listed)))

    def shows(self, listed: set[Hashable]) -> bool:
        """Whether it holds a word of this list, or mostly numbers of it beyond any that the model saw there."""
        known = [value for value in self.values if value in listed]
        beyond = sum(self.values[one] for one in known if isinstance(one, int | float) and not 0 <= one <= self.most)
        return any(map(_is_word, known)) or 2 * beyond > max(self.values.total(), _FEWEST)


def place(
    lists: list[list[Hashable]], declared: list[int], infos: list[str], names: Sequence[str], options: Options
) -> Placed:
    """Gives each list its column, or refuses the model unless only one way fits."""
    if not lists:
        return Placed({})
    data, titles = options.data, [*names, *default_names(len(infos))[len(names) :]]
    columns = [_evidence(info, name, data) for info, name in zip(infos, titles, strict=True)]
    sets = [set(map(_key, own)) for own in lists]
    hopes = [
        [at for at, column in enumerate(columns) if column.may_hold(listed, len(own))]
        for listed, own in zip(sets, lists, strict=True)
    ]
    typed = {*options.categorical, *(() if data is None else data.categories)}
    needed = {at for at, name in enumerate(titles) if name in typed}
    if len(needed) != len(lists):
        needed = {at for at, name in enumerate(titles) if name in options.categorical}
        needed |= {at for own, listed in zip(hopes, sets, strict=True) for at in own if columns[at].shows(listed)}
    hopes = _consistent(hopes, sorted(needed))
    if all(len(own) == 1 for own in hopes):
        return Placed({own[0]: listed for own, listed in zip(hopes, lists, strict=True)})
    if len(declared) == len(lists) and all(
        own == [at] or (at in own and all(map(_is_word, listed)))
        for at, own, listed in zip(declared, hopes, sets, strict=True)
    ):
        chosen = [at for at, own in zip(declared, hopes, strict=True) if len(own) > 1]
        others = sorted({at for own in hopes for at in own}.difference(declared))
        return Placed(dict(zip(declared, lists, strict=True)), partial(_vet, chosen, others))
    doubtful = sorted({at for own in hopes if len(own) > 1 for at in own})
    fact = f"{listing(titles[at] for at in doubtful)} may have had it" if doubtful else "those given do not fit"
    raise ModelError(f"{_DOUBT}, and {fact}. {_ADVICE}")


def _vet(chosen: list[int], others: list[int], row: Sequence[Any]) -> None:
    """Words show that a column is a category, and a number that it is not one of words. Either settles the doubt."""
    if not all(_is_word(row[at]) for at in chosen) and any(is_missing(row[at]) for at in others):
        raise RowError(f"{_DOUBT}, and no row at hand shows it. {_ADVICE}")


def _evidence(info: str, name: str, data: Table | None) -> _Signs:
    """`info` is 'none', a range such as '[0:2]', or codes such as '-1:0:2', in which -1 is the missing value."""
    seen = [float(word) for word in re.split(r"[\[\]:]", info) if word not in ("", "none")]
    codes = all(value.is_integer() and value >= -(info[0] != "[") for value in seen)
    cells = [] if data is None or name not in data.columns else data.columns[name][:: 1 + len(data) // _ROWS].tolist()
    present = (cell for cell in cells if isinstance(cell, Hashable) and not is_missing(cell) and not is_absent(cell))
    return _Signs(max(seen, default=0) if codes else float("inf"), Counter(map(_key, present)))


def _key(value: Hashable) -> Hashable:
    """A value in the form that a frame and a table of text share."""
    if not isinstance(value, str):
        return value
    number = parse_number(value)
    return value.strip() if number is None else number


def _is_word(value: object) -> bool:
    return isinstance(value, str) and parse_number(value) is None


def _consistent(hopes: list[list[int]], needed: list[int]) -> list[list[int]]:
    """The columns that each list has in some placing that rises, and that passes over no needed column."""

    def mirrored(groups: list[list[int]]) -> list[list[int]]:
        return [[-at for at in reversed(own)] for own in reversed(groups)]

    return mirrored(_reachable(mirrored(_reachable(hopes, needed)), mirrored([needed])[0]))


def _reachable(hopes: list[list[int]], needed: list[int]) -> list[list[int]]:
    def last_before(at: int, among: list[int]) -> float:
        index = bisect_left(among, at)
        return among[index - 1] if index else -float("inf")

    found = [[at for at in hopes[0] if not bisect_left(needed, at)]]
    for own in hopes[1:]:
        previous = found[-1]
        found.append(
            [at for at in own if bisect_left(previous, at) and last_before(at, previous) >= last_before(at, needed)]
        )
    return found
