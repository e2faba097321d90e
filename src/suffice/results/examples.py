"""Rows as evidence, and the words that several results share."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from suffice.space.conditions import Condition, quote_name, show_value
from suffice.tables.values import to_json


@dataclass(frozen=True)
class Example:
    """A row that is set against the one explained."""

    values: dict[str, Any]
    outcome: Hashable
    changes: str  # how it differs, in words
    number: int | None = None  # its place in the data or the sample, unless it was built
    decided: bool = True  # false when only a sample's coherent tree gives it that class

    def __str__(self) -> str:
        changes = self.changes or "the same values"
        if not self.decided:
            return f"the sample's tree gives {self.outcome} to a row with {changes}"
        return f"{'a new row' if self.number is None else f'row {self.number}'} gets {self.outcome} with {changes}"


def values_of(example: Example | None) -> dict[str, Any] | None:
    return None if example is None else dict(example.values)


def differences(own: Mapping[str, Any], other: Mapping[str, Any]) -> str:
    """How another row differs from this one, in words."""
    moved = ((name, value) for name, value in other.items() if type(value) is not type(own[name]) or value != own[name])
    pairs = ((name, show_value(value), show_value(own[name])) for name, value in moved)
    return ", ".join(f"{quote_name(name)} = {new} (was {old})" for name, new, old in pairs if new != old)


def json_row(row: Mapping[str, Any] | None) -> dict[str, Any] | None:
    return None if row is None else {name: to_json(value) for name, value in row.items()}


def spelt(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{quote_name(name)} = {show_value(value)}" for name, value in values.items())


def braced(names: Iterable[str]) -> str:
    return f"{{{', '.join(map(quote_name, names))}}}"


def provided(bounds: Sequence[Condition]) -> str:
    return f", provided that {' and '.join(map(str, bounds))}" if bounds else ""
