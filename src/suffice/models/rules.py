"""A classifier written as rules in the constraint language."""

import math
import operator
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.constraints import syntax
from suffice.constraints.syntax import Compare, Line, Logic, Member, Statement
from suffice.errors import ModelError, RowError, suggestion
from suffice.models.labels import as_label, in_order, label_array
from suffice.models.limits import as_list
from suffice.space import Number
from suffice.tables.table import Columns, read_frame, unique_names
from suffice.tables.values import is_missing, parse_number, plain

_SIGNS = {"<": operator.lt, "<=": operator.le, "==": operator.eq}


class Rules:
    """Pairs of a condition and a class. The first that a row meets decides, and else `default` does.

    >>> Rules([("income < 20000 and not owner", "refused")], default="approved").features
    ('income', 'owner')

    `features` gives the columns' order, and any that no rule names.
    """

    def __init__(
        self,
        rules: Iterable[tuple[str, Hashable]],
        default: Hashable = 0,
        features: Sequence[str] | None = None,
    ) -> None:
        pairs = as_list(rules, "rules", "pairs of a condition and a class")
        for pair in pairs:
            if not (isinstance(pair, tuple | list) and len(pair) == 2) or isinstance(pair[0], Real | None):
                raise ModelError(f"A rule is a pair of a condition and a class, not {pair!r}.")
        self.rules = tuple((str(text), as_label(label)) for text, label in pairs)
        self.default = as_label(default)
        self.lines = tuple(syntax.parse(text, f"rule {number}") for number, (text, _) in enumerate(self.rules, 1))
        named = {name: line for line in self.lines for name in syntax.names(line.statement)}
        self.features = tuple(named if features is None else unique_names(as_list(features, "features", "names")))
        for name, line in named.items():
            if name not in self.features:
                raise ModelError(f"There is no feature {name!r}.{suggestion(name, self.features)}\n  {line}")
        if not self.features:
            raise ModelError("These rules name no feature. List them in features=.")
        self.classes = tuple(in_order(dict.fromkeys([self.default, *(label for _, label in self.rules)])))

    def __repr__(self) -> str:
        return f"Rules({list(self.rules)!r}, default={self.default!r}, features={list(self.features)!r})"

    def predict(self, frame: Any) -> NDArray[Any]:
        """The class of each row of a table."""
        table = read_frame(frame)
        given = table.columns if table.named else dict(zip(self.features, table.columns.values(), strict=False))
        for name in self.features:
            if name not in given:
                raise RowError(f"Column {name!r} is absent.{suggestion(name, given)}")
        return label_array(self.classes)[self._indexes([given[name] for name in self.features])]

    def _indexes(self, columns: Columns) -> NDArray[np.intp]:
        found = []
        for values in zip(*(column.tolist() for column in columns), strict=True):
            row = dict(zip(self.features, map(plain, values), strict=True))
            met = (
                label for line, (_, label) in zip(self.lines, self.rules, strict=True) if _holds(line.statement, row)
            )
            found.append(self.classes.index(next(met, self.default)))
        return np.array(found, dtype=np.intp)


@dataclass(frozen=True)
class RuleList:
    """The first rule that a row meets decides."""

    lines: Sequence[Line]
    outcomes: Sequence[int]  # the class of each rule, then the default


def _holds(statement: Statement, row: Mapping[str, Any]) -> bool:
    """A statement's truth on raw values. This is the rules' own `predict`, so it knows nothing of cells."""
    if isinstance(statement, Logic):
        parts = (_holds(part, row) for part in statement.parts)
        if statement.word == "same":
            return next(parts) == next(parts)
        return all(parts) if statement.word == "and" else any(parts) != (statement.word == "not")
    if isinstance(statement, Compare):
        return _compares(statement, row)
    value = row[statement.name]
    if isinstance(statement, Member):
        if isinstance(value, str) and not any(isinstance(listed, str) for listed in statement.values):
            value = parse_number(value)
        return not is_missing(value) and value in statement.values
    if statement.what == "missing" or is_missing(value):
        return statement.what == "missing" and is_missing(value)
    number = _number(statement.name, value)
    return number == 1 if statement.what == "true" else float(number).is_integer()


def _compares(statement: Compare, row: Mapping[str, Any]) -> bool:
    terms, constant = statement.difference.terms, statement.difference.constant
    values = [row[name] for name, _ in terms]
    if any(map(is_missing, values)):
        return False
    if all(isinstance(value, str) for value in values) and statement.equates:
        return bool(values[0] == values[1])
    numbers = [_number(name, row[name]) for name, _ in terms]
    if any(map(is_missing, numbers)):
        return False
    amounts = (
        factor * (syntax.exactly(number) if abs(number) != math.inf else Fraction(10**999) * (1 if number > 0 else -1))
        for number, (_, factor) in zip(numbers, terms, strict=True)
    )
    return bool(_SIGNS[statement.sign](sum(amounts, constant), 0))


def _number(name: str, value: Any) -> float:
    """A value where a rule needs a number, read as the space reads it. Whole numbers keep every digit."""
    return value if isinstance(value, int | float) else Number(name, [], -math.inf, math.inf, True).code(value)
