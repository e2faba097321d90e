"""From a table to a short list of constraints: search, test on held-out rows, and drop what is implied."""

import numbers
import time
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from suffice.arguments import whole_number
from suffice.clock import TIME_LIMIT, read_seconds
from suffice.errors import RowError, SufficeError, Undecided
from suffice.mining.groups import one_hot_groups
from suffice.mining.implications import ImplicationSearch
from suffice.mining.pruning import irredundant
from suffice.mining.results import TITLES, MinedConstraint, MinedConstraints
from suffice.mining.statements import Candidate, Profile
from suffice.samples.columns import Categories, Dates, Series, aligned, column_names, positions, read_columns
from suffice.samples.identifiers import identifies, require_plain
from suffice.space.features import Floats
from suffice.tables.table import read_frame

MAX_CATEGORIES = 200
MAX_CONDITIONS = 5
CHANCE = 0.05


def mine_constraints(
    data: Any,
    *,
    tolerance: int = 0,
    held_out: Any = None,
    max_conditions: int = 3,
    min_support: int = 5,
    chance: float | None = CHANCE,
    ignore: Iterable[str] = (),
    time_limit: float | None = TIME_LIMIT,
) -> MinedConstraints:
    """The domains, one-hot groups, equivalences and implications that hold in a table. Nothing applies them.

    A condition on the left is a category, a missing value, one value of a number that has at most 20, or being above a
    number's least value where a tenth of the rows have it. The right side is a set of one column's values, or an
    interval. A rule is taken for luck unless its exceptions are too few for that, given how often its right side fails
    with any one condition removed, and how many rules were tried.

    The result is a sequence of constraints, each with `text`, `kind` ("domain", "one-hot group", "equivalence" or
    "implication"), `support`, `exceptions` (row numbers from 0) and `held_out_exceptions`. It has `save(path)`, and
    `complete`, which is false if time ran out. `dirty` lists the rows that break any constraint, `rejected` the
    constraints that the held-out rows break, and `skipped` the identifiers, dates and columns of over 200 categories.

    Args:
        tolerance: How many dirty rows may break one constraint. Domains always hold every row.
        held_out: More rows. A constraint that more than `tolerance` of them break is rejected.
        max_conditions: The most conditions on the left of a rule, up to 5.
        min_support: The fewest rows that must meet the left of a rule.
        chance: About how likely it may be that any rule of some length holds only by luck. None keeps
            every rule that holds.
        ignore: Columns to leave out, such as the label.
    """
    tolerance, min_support = whole_number("tolerance", tolerance, 0), whole_number("min_support", min_support, 1)
    max_conditions = whole_number("max_conditions", max_conditions, 0, MAX_CONDITIONS)
    if chance is not None and not (isinstance(chance, numbers.Real) and 0 < chance <= 1):
        raise SufficeError(f"chance is a probability above 0, or None, not {chance!r}.")
    start, allowed = time.monotonic(), read_seconds(time_limit)
    table = read_frame(data)
    names = column_names(table)
    ignored = [names[position] for position in positions(names, ignore)]
    columns, codes = read_columns(table, ignored)
    wanted = [position for position, name in enumerate(names) if name not in ignored]
    for position in wanted:
        if names[position] not in table.categories:
            require_plain(columns[position], codes[position])
    used = [position for position in wanted if _minable(columns[position], codes[position])]
    skipped = tuple(names[position] for position in wanted if position not in used)
    columns, codes = [columns[position] for position in used], codes[used]
    others = None if held_out is None else _read_held_out(held_out, names, columns)

    profiles = [Profile(column, position, codes[position]) for position, column in enumerate(columns)]
    found = [Candidate("domain", test, codes.shape[1]) for profile in profiles for test in profile.domain()]
    complete, midway = True, start + allowed / 2  # the rest is for dropping what is implied
    try:
        found.extend(one_hot_groups(profiles, codes, tolerance, chance, midway))
        if len(profiles) > 1:
            found.extend(
                ImplicationSearch(profiles, codes, tolerance, min_support, chance).rules(max_conditions, midway)
            )
    except Undecided:
        complete = False

    order = list(TITLES)
    kept: list[MinedConstraint] = []
    rejected, dirty = [], set[int]()
    for candidate in sorted(found, key=lambda c: (c.conditions, order.index(c.kind), -c.support)):
        if candidate.kind != "domain" and time.monotonic() >= start + allowed * 0.75:
            complete = False
            break
        mined = _with_evidence(candidate, codes, others)
        if len(mined.held_out_exceptions or ()) > tolerance:
            rejected.append(mined)
        elif len(dirty.union(mined.exceptions)) < codes.shape[1]:  # a row that meets them all shows that they agree
            dirty.update(mined.exceptions)
            kept.append(mined)
    domains = [mined for mined in kept if mined.kind == "domain"]
    rules = kept[len(domains) :]
    needed, judged = irredundant(columns, codes, [*map(str, domains)], [*map(str, rules)], start + allowed)
    final = sorted([*domains, *(rules[at] for at in needed)], key=lambda mined: order.index(mined.kind))
    return MinedConstraints(tuple(final), tuple(rejected), codes.shape[1], skipped, complete and judged)


def _minable(column: Series, codes: Floats) -> bool:
    if isinstance(column, Dates) or identifies(column, codes) or "\n" in column.name or "\r" in column.name:
        return False
    if not isinstance(column, Categories):
        return True
    return len(column.values) <= MAX_CATEGORIES and all(
        isinstance(value, str) or (isinstance(value, int | float) and abs(value) <= 2**53) for value in column.values
    )


def _read_held_out(data: Any, names: Sequence[str], columns: Sequence[Series]) -> Floats:
    table = read_frame(data)
    if not len(table):
        raise RowError("The held-out table is empty.")
    cells = aligned(table, names, [column.name for column in columns])
    return np.array([column.codes(cells[column.name]) for column in columns])


def _with_evidence(candidate: Candidate, codes: Floats, others: Floats | None) -> MinedConstraint:
    def broken(rows: Floats) -> tuple[int, ...]:
        return tuple(np.flatnonzero(~candidate.test.holds(rows)).tolist())

    held_out = None if others is None else broken(others)
    return MinedConstraint(candidate.test.text, candidate.kind, candidate.support, broken(codes), held_out)
