"""Builds the space from what the model, the data and the constraints each say about the columns."""

import math
import numbers
import sys
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.constraints.formula import interval
from suffice.constraints.syntax import Compare, Is, Line, Logic, Member, Statement, atoms, names
from suffice.errors import RowError, counted, fold, suggestion
from suffice.space import Choice, Column, Feature, Number, Space
from suffice.space.conditions import quote_name, quote_value
from suffice.space.features import Floats, Style
from suffice.space.habits import MANY, habit_of
from suffice.tables.table import Table
from suffice.tables.types import ColumnType
from suffice.tables.values import is_missing, parse_number, plain, spelling


@dataclass
class _Uses:
    """How the lines use one column. Each use keeps a line to blame."""

    values: dict[Hashable, Line] = field(default_factory=dict)
    ruled: list[Hashable] = field(default_factory=list)  # the values that the model's own rules name
    declared: list[Hashable] = field(default_factory=list)  # the values in lines that list its domain
    cuts: list[float] = field(default_factory=list)
    arithmetic: Line | None = None
    summed: bool = False
    integer: bool = False
    flag: Line | None = None
    named: bool = False


def build_space(
    columns: Sequence[Column],
    named: bool,
    data: Table | None,
    constraints: Sequence[Line],
    rules: Sequence[Line] = (),
    missing: bool = True,
) -> tuple[Space, list[Line]]:
    """The space, and the constraints together with those that bare names imply.

    `rules` are the model's own statements, which cut cells and give types as constraints do.
    """
    inputs = len(columns)
    if data is not None and not (named and data.has_labels(column.name for column in columns)):
        columns, data, named = _name_from(data, columns, named)
    by_name = {column.name: column for column in columns}
    given = data.columns if data is not None else {}
    if data is not None:
        for name in by_name:
            if name not in given:
                others = [other for other in given if other not in by_name]
                hint = suggestion(name, others).replace("Known", "Its other columns")
                raise RowError(f"The data lacks the model's column {name!r}.{hint}")
    for line in constraints:
        for name in line.columns:
            if name not in by_name and name not in given:
                hint = "" if given else " A column that the model does not take must be in the data."
                for other in names(line.statement):
                    if name in (*_present(given.get(other)), *by_name.get(other, Column(other)).categories):
                        raise line.error(f"There is no column {name!r}. For the category, write {quote_value(name)}.")
                raise line.error(f"There is no column {name!r}.{suggestion(name, [*by_name, *given])}{hint}")
            by_name.setdefault(name, Column(name, "any"))

    uses = {name: _Uses() for name in by_name}
    equalities = [found for line in rules for found in _note(line, uses, rule=True)]
    equalities += [found for line in constraints for found in _note(line, uses, rule=False)]
    texts = {
        name
        for name, column in by_name.items()
        if _is_text(column, uses[name], None if data is None else data.types[name])
    }
    for line, pair in equalities:
        if not texts.issuperset(pair):
            for name in pair:
                uses[name].arithmetic, uses[name].summed = line, True
    features = {name: _feature(column, uses[name], name in texts, data, missing) for name, column in by_name.items()}
    for line, pair in equalities:
        if texts.issuperset(pair):
            _check_comparable(line, [(features[name], uses[name]) for name in pair])
    return Space(list(features.values()), inputs, named), [*_flag_lines(uses), *constraints]


def _name_from(data: Table, columns: Sequence[Column], named: bool) -> tuple[list[Column], Table, bool]:
    if len(data.columns) != len(columns):
        raise RowError(
            f"The {'table' if named else 'model'} has no column names, so the model takes "
            f"{counted(len(columns), 'column')} by position, but the table has {len(data.columns)}. "
            "Give exactly the model's columns, in order, without a label or ID."
        )
    if not data.named:
        renamed = dict(zip([column.name for column in columns], data.columns.values(), strict=True))
        return list(columns), replace(data, columns=renamed, categories={}), named
    return (
        [replace(column, name=name) for column, name in zip(columns, data.columns, strict=True)],
        data,
        True,
    )


def _flag_lines(uses: dict[str, _Uses]) -> list[Line]:
    return [
        Line(
            Member(name, (0, 1), True),
            f"{quote_name(name)} in {{0, 1}}",
            f"{use.flag.where} (a bare name is 0 or 1)",
            implied=True,
        )
        for name, use in uses.items()
        if use.flag is not None
    ]


def _declarations(statement: Statement) -> list[Statement]:
    """What a line about one column requires of every value that is present."""
    if isinstance(statement, Logic) and statement.word == "and":
        return [found for part in statement.parts for found in _declarations(part)]
    if isinstance(statement, Logic) and statement.word == "or":
        rest = [part for part in statement.parts if not (isinstance(part, Is) and part.what == "missing")]
        if len(rest) == 1:
            return _declarations(rest[0])
    return [statement]


def _note(line: Line, uses: dict[str, _Uses], rule: bool) -> list[tuple[Line, list[str]]]:
    """Records a line's uses. Returns its tests of two columns for equality, which may be of text."""
    declared = _declarations(line.statement) if not rule and len(names(line.statement)) == 1 else []
    equalities = []
    for name in line.columns:
        uses[name].named = True
        if line.definition is not None:
            uses[name].arithmetic = line
    for atom in atoms(line.statement):
        if isinstance(atom, Compare):
            terms, constant = atom.difference.terms, atom.difference.constant
            if atom.equates:
                equalities.append((line, [name for name, _ in terms]))
                continue
            for name, factor in terms:
                uses[name].arithmetic = line
                if len(terms) > 1:
                    uses[name].summed = True
                else:
                    span = interval(factor, constant, atom.sign)
                    uses[name].cuts += [math.nextafter(span.low, -math.inf), span.high]
            continue
        use = uses[atom.name]
        if isinstance(atom, Member):
            use.values |= dict.fromkeys(atom.values, line)
            use.ruled += atom.values if rule else ()
            use.declared += atom.values if atom.listed and atom in declared else ()
        elif atom.what == "true":
            use.flag = use.flag or line
            use.declared += (0, 1)
        elif atom.what == "integer":
            if not any(atom is part for part in declared):
                raise line.error("'is integer' sets one column's domain. Give it a line of its own.")
            use.integer, use.arithmetic = True, line
    return equalities


def _present(values: NDArray[Any] | None) -> Counter[Hashable]:
    cells, counts = [] if values is None else values.tolist(), Counter[Hashable]()
    try:
        given = Counter(cells)
    except TypeError:
        given = Counter(cell for cell in cells if isinstance(cell, Hashable))
    for value, count in given.items():
        if not is_missing(value):
            counts[plain(value)] += count
    return counts


def _is_text(column: Column, use: _Uses, own: ColumnType | None) -> bool:
    """Whether a column holds anything but numbers, as far as can be told."""
    if column.kind != "any":
        return any(not isinstance(value, int | float) for value in column.categories)
    if own is not None and own.kind != "empty":
        return not own.numeric
    return any(isinstance(value, str) for value in use.values)


def _feature(column: Column, use: _Uses, text: bool, data: Table | None, missing: bool) -> Feature:
    name, missing = column.name, missing and column.missing
    values = None if data is None else data.columns[name]
    if text and (line := use.arithmetic or use.flag):
        raise line.error(f"Column {name!r} holds text, so it can only be tested with ==, !=, in and not in.")
    typical = values if data is not None and data.typical else None
    valued = use.values or use.arithmetic or use.flag
    if column.kind == "any" and not valued and (text or not use.named or typical is None):
        return Choice(name, (), True, missing)  # nothing asks more of it than whether it is missing
    if column.kind == "category" or text:
        listed = () if data is None else data.categories.get(name, ())
        return _categories(column, use, _present(values), listed, typical is not None, missing)
    for value, line in use.values.items():
        if isinstance(value, str):
            raise line.error(f"Column {name!r} holds numbers, so it cannot be {value!r}.")
    style = column.style
    if style == "decimal" and data is not None and data.typical and data.types[name].whole:
        style = "flag" if data.types[name].kind == "flag" else "whole"
    if use.declared:
        allowed = sorted({v for v in use.declared if column.low <= v <= column.high})  # type: ignore[operator, type-var]
        if allowed:
            counts = _present(typical)
            return Choice(name, tuple(allowed), True, missing, style, [counts[value] for value in allowed])
    return _number(column, use, typical, missing, style)


def _number(column: Column, use: _Uses, values: NDArray[Any] | None, missing: bool, style: Style) -> Number:
    low, high = column.low, column.high
    if use.summed or use.integer:
        low, high = max(low, -sys.float_info.max), min(high, sys.float_info.max)
    points = np.array(list(use.values), dtype=float)
    bounds = [cut for cut in use.cuts if abs(cut) < sys.float_info.max]  # the rest are open ends
    cuts = np.concatenate([column.cuts, bounds, points, np.nextafter(points, -math.inf)])
    if use.integer:
        low, high, cuts, style = float(math.ceil(low)), float(math.floor(high)), np.floor(cuts), "whole"
    cuts = np.unique(cuts[(cuts >= low) & (cuts < high)] + 0.0)
    if values is not None and values.dtype == object:
        given = (parse_number(value) if isinstance(value, str) else plain(value) for value in values.tolist())
        values = np.array([value for value in given if isinstance(value, numbers.Real)], dtype=float)
    habit, exact = None if values is None else habit_of(values), column.exact or use.summed
    number = Number(column.name, cuts.tolist(), low, high, missing, use.integer, exact, style, habit)
    number.whole = style != "decimal" or (_cut_as_whole(number, column.cuts) if habit is None else habit.grid.whole)
    return number


def _cut_as_whole(feature: Number, cuts: Floats) -> bool:
    """Whether each threshold is at a whole number or midway between two, and whole numbers reach every cell."""
    cuts = cuts[np.abs(cuts) < 1e30]
    if feature.exact or not cuts.size or (np.abs(2 * cuts - np.round(2 * cuts)) > 1e-2).any():
        return False
    return all(np.ceil(low) <= high for low, high, _ in map(feature.span, range(feature.size - 1)))


def _categories(
    column: Column, use: _Uses, counts: Counter[Hashable], listed: Sequence[Hashable], typical: bool, missing: bool
) -> Choice:
    other = column.kind == "any" or column.unknown
    known = dict.fromkeys([*column.categories, *use.ruled])
    if other:
        known |= dict.fromkeys(value for value in use.values if value in counts or value in listed)
        # A value that differs from a known one only in case or spacing stays unlisted, so that its row is refused.
        folded = set(map(fold, known))
        # So does one that few rows hold, which the model cannot tell from any other, and which may name a person.
        given = [value for value, count in counts.items() if count >= MANY and fold(value) not in folded]
        known |= dict.fromkeys(given if typical else ())
    # Where the model lists no categories, a line that sets the domain may introduce some. With
    # neither that nor data to go by, every line may.
    spelt = set(map(spelling, known))
    free = use.declared if use.declared or counts or listed else use.values
    for value, line in use.values.items():
        if value in known or value in spelt:
            continue
        if column.kind != "any" or value not in free or fold(value) in map(fold, known):
            hint = f" If it is right, list every category in a line '{quote_name(column.name)} in {{...}}'."
            nearest = suggestion(value, [*known, *(counts if other else ())])
            raise line.error(
                f"Column {column.name!r} has no category {value!r}.{nearest}" + (hint if column.kind == "any" else "")
            )
        known[value] = None
    if other and use.arithmetic and not use.declared:
        raise use.arithmetic.error(
            f"Column {column.name!r} is a category that may take unknown values. To use it as a number, "
            f"list its values in a line '{quote_name(column.name)} in {{...}}'."
        )
    # Data may order categories by its own rows, and the answer must not depend on that.
    values = (*column.categories, *sorted(list(known)[len(column.categories) :], key=str))
    return Choice(
        column.name, values, other, missing, column.style, [counts[value] * typical for value in values], column.coded,
        unlisted=len(counts.keys() - known.keys()) * typical, partial=column.kind == "any" or not column.listed,
    )  # fmt: skip


def _check_comparable(line: Line, pair: Sequence[tuple[Feature, _Uses]]) -> None:
    for feature, use in pair:
        if isinstance(feature, Choice) and feature.other and not use.declared:
            raise line.error(
                f"To compare two columns of text, list the categories of each: '{quote_name(feature.name)} in {{...}}'."
            )
