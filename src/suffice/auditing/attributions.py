"""Attributions, from SHAP, LIME or plain numbers, as a ranking of the model's raw features.

The tools' objects are read by their attributes, so none of those libraries is imported.
"""

import math
import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.auditing.explanation import Ranking
from suffice.errors import RowError, SufficeError, counted, listing, suggestion
from suffice.space import Choice, Row, Space
from suffice.space.conditions import quote_name, show_value
from suffice.tables.values import is_missing, parse_number, plain

NUMBER = r"-?\d+\.\d\d"  # as LIME and Anchor print a bound
_PLACEHOLDERS = ("{}", "Feature {}", "f{}")  # what LIME, SHAP and XGBoost call columns without names
_RANGE = re.compile(rf"(?:{NUMBER} < )?(.*) (?:<=|>) {NUMBER}", re.DOTALL)


class NotMet(RowError):
    """The row does not meet the explanation that was given for it."""


def facts(space: Space, row: Row, features: Sequence[int]) -> str:
    values = ((quote_name(space.names[position]), plain(row.values[position])) for position in features)
    return listing(f"{name} is {show_value(value)}" for name, value in values)


@dataclass(frozen=True)
class AuditedRow:
    """The row whose explanation is being read."""

    space: Space
    row: Row
    label: int
    classes: int
    #: For a Pipeline, each column that its last step sees: its name, and the raw column that it comes from.
    derived: Sequence[tuple[str, int]] = ()
    refined: bool = False  # whether the space was built for this very explanation

    def locate(self, names: Sequence[Any] | None, count: int, ordered: bool = True) -> list[int]:
        """The raw feature behind each of an explanation's columns.

        Only `ordered` columns, which a tool had in the model's own order, can do without the model's names.
        """
        space, sources = self.space, [position for _, position in self.derived]
        names = None if names is None else [str(name) for name in names]
        if names is not None and not space.index.keys() >= set(names):
            if names == [name for name, _ in self.derived]:
                return sources
            numbered = any(names == [form.format(n) for n in range(count)] for form in _PLACEHOLDERS)
            names = None if numbered and count in (space.inputs, len(sources)) else names
        if names is not None:
            derived = dict(self.derived)
            found = [self._position(name, derived) for name in names]
            if None not in found:
                return [position for position in found if position is not None]
            if not ordered or space.named or count != space.inputs or set(found) != {None}:
                name = names[found.index(None)]
                hint = "" if space.named else " The model has no column names. Give them in data."
                raise SufficeError(f"There is no feature {name!r}.{hint or suggestion(name, space.names)}")
        if count == len(sources) == space.inputs and self._reshaped:
            raise SufficeError("The Pipeline reorders its columns, so the explanation needs feature names.")
        if count == len(sources) > 0:
            return sources
        if count in (space.inputs, len(space)):
            return list(range(count))
        raise SufficeError(
            f"The explanation has {counted(count, 'column')} without names, but the model takes {space.inputs}."
        )

    @property
    def _reshaped(self) -> bool:
        return [position for _, position in self.derived] not in ([], list(range(self.space.inputs)))

    def _position(self, name: str, derived: Mapping[str, int]) -> int | None:
        """Knows a raw name, a Pipeline's, a column's number where that is unambiguous, pandas's 'colour_red',
        and LIME's 'colour=red' and '1.00 < x <= 2.00'."""
        index = self.space.index
        if name in index or name in derived:
            return index.get(name, derived.get(name))
        if name.isdecimal():
            plain_order = not (self._reshaped or any(map(str.isdecimal, index)))
            return int(name) if plain_order and len(name) < 10 and int(name) < self.space.inputs else None
        if (bounded := _RANGE.fullmatch(name)) and (position := self._position(bounded[1], derived)) is not None:
            return position
        for split in reversed(list(re.finditer("[=_]", name))):
            head, tail = name[: split.start()], name[split.end() :]
            if split[0] == "=" and (head in index or head in derived or head.isdecimal()):
                return self._position(head, derived)
            feature = self.space.features[index[head]] if head in index else None
            if isinstance(feature, Choice) and tail in (*map(str, feature.values), "nan"):
                return index[head]
        return None

    def confirm(self, source: str, names: Sequence[Any] | None, values: Sequence[Any], slack: float = 0.0) -> None:
        """Refuses an explanation whose own values of the raw columns are not this row's."""
        positions = self.locate(names, len(values))
        names = None if names is None else [str(name) for name in names]
        transformed = [position for _, position in self.derived] == positions
        for column, (position, theirs) in enumerate(zip(positions, map(plain, values), strict=True)):
            feature, own = self.space.features[position], plain(self.row.values[position])
            if isinstance(feature, Choice) and not feature.numeric:  # a number here is some encoding's code
                differs = isinstance(theirs, str) and theirs in feature.index and theirs != own
            else:
                renamed = names is not None and names[column] != feature.name and names[column] in dict(self.derived)
                raw = not (transformed or renamed or positions.count(position) > 1)
                number = parse_number(own) if isinstance(own, str) else own
                differs = raw and _differ(number, theirs, slack)
            if differs:
                raise NotMet(
                    f"This {source} explanation is of another row: it has {feature.name} = {theirs!r}, "
                    f"but here {facts(self.space, self.row, [position])}."
                )

    def rank(self, source: str, positions: Sequence[int], weights: Any) -> Ranking:
        """Adds up each feature's columns, and orders the features by magnitude and then by column."""
        try:
            weights = np.asarray(weights, dtype=float)
        except (TypeError, ValueError):
            raise SufficeError("Attributions must be numbers.") from None
        if weights.shape != (len(positions),):
            raise SufficeError(f"Expected one attribution for each of {counted(len(positions), 'column')}.")
        totals: dict[int, float] = {}
        for position, weight in zip(positions, weights.tolist(), strict=True):
            if not math.isfinite(weight):
                raise RowError(f"The attribution of {self.space.names[position]!r} is {weight}.")
            totals[position] = totals.get(position, 0.0) + weight
        return Ranking(sorted(totals, key=lambda position: (-abs(totals[position]), position)), source)

    def of_class(self, weights: Any) -> Any:
        """The attributions for the row's class, from one column for each class or one for all."""
        if weights.ndim == 2 and weights.shape[1] in (1, self.classes):
            return weights[:, self.label if weights.shape[1] > 1 else 0]
        if weights.ndim != 1:
            raise SufficeError(
                f"Attributions of shape {weights.shape} are not those of one row. Pass this row's, such as values[i]."
            )
        return weights


def _differ(first: Any, second: Any, slack: float) -> bool:
    """A missing value differs from nothing, as a tool may have been given a row that was filled in."""
    known = all(isinstance(value, numbers.Real) and not is_missing(value) for value in (first, second))
    return known and not math.isclose(first, second, rel_tol=1e-6, abs_tol=slack)


def read_shap(explanation: Any, subject: AuditedRow) -> Ranking:
    weights, names, data = np.asarray(explanation.values), explanation.feature_names, explanation.data
    if data is not None:
        data = data.toarray() if hasattr(data, "toarray") else np.asarray(data, dtype=object)
        if data.ndim == 2 and weights.shape[:2] == data.shape:
            if len(data) != 1:
                raise SufficeError(f"This SHAP explanation holds {len(data):,} rows. Pass one, as explanation[i].")
            weights = weights[0]
    elif weights.ndim > 1 and len(weights) == 1:
        weights = weights[0]
    weights = subject.of_class(weights)
    if data is not None and data.size == len(weights):
        subject.confirm("SHAP", names, data.ravel().tolist())
    return subject.rank("SHAP", subject.locate(names, len(weights)), weights)


def read_array(values: Any, subject: AuditedRow) -> Ranking:
    weights = np.asarray(values)
    weights = subject.of_class(weights[0] if weights.ndim > 1 and len(weights) == 1 else weights)
    return subject.rank("attributions", subject.locate(None, len(weights)), weights)


def read_named(pairs: Sequence[tuple[Any, Any]], subject: AuditedRow) -> Ranking:
    positions = subject.locate([name for name, _ in pairs], len(pairs), ordered=False)
    return subject.rank("attributions", positions, [weight for _, weight in pairs])


def read_lime(explanation: Any, subject: AuditedRow) -> Ranking:
    mapper, by_class = explanation.domain_mapper, explanation.local_exp
    if not hasattr(mapper, "feature_values"):
        raise SufficeError("Only LIME's explanations of tables can be audited.")
    if subject.label not in by_class and subject.classes > 2:
        raise SufficeError(
            f"This LIME explanation is not for the row's class. Give LIME labels=[{subject.label}] or top_labels=1."
        )
    # With two classes, the weights of one are those of the other, negated.
    weights = by_class[subject.label if subject.label in by_class else next(iter(by_class))]
    names = []
    values: list[str | float | None] = []
    dense = mapper.feature_indexes is None
    for column, name in enumerate(map(str, mapper.feature_names)):
        shown = mapper.feature_values[column] if dense else None
        if shown == "True":  # a category, whose value LIME appends to its name
            heads = (name[: sign.start()] for sign in re.finditer("=", name))
            head = max((head for head in heads if head in subject.space.index), key=len, default=name.split("=")[0])
            name, value = head, name[len(head) + 1 :]
            values.append(value if parse_number(value) is None else None)
        else:
            values.append(None if shown is None else parse_number(shown))
        names.append(name)
    subject.confirm("LIME", names, values, slack=0.00501)
    positions = subject.locate(names, len(names))
    return subject.rank("LIME", [positions[column] for column, _ in weights], [weight for _, weight in weights])
