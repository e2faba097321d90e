"""What a model's reason and a sample's have in common: how they are written and compared."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from suffice.space.conditions import Condition
from suffice.tables.values import to_json

_LINE = 100  # a longer rule is printed one condition a line


class Stated(ABC):
    """Conditions, the class that they force, and what was proved of them."""

    if TYPE_CHECKING:  # a subclass holds each of these, or works it out on demand

        @property
        def prediction(self) -> Hashable: ...

        @property
        def features(self) -> tuple[str, ...]: ...

        @property
        def conditions(self) -> tuple[Condition, ...]: ...

        @property
        def kind(self) -> str: ...
        @property
        def space(self) -> str: ...

        @property
        def complete(self) -> bool: ...

        @property
        def minimal(self) -> bool: ...

    @property
    def bounds(self) -> tuple[Condition, ...]:
        return ()

    @property
    def rule(self) -> str:
        """The reason on one line. What stands before the arrow is in the constraint language, dates aside."""
        return f"{' and '.join(map(str, (*self.conditions, *self.bounds))) or 'true'} -> {self.prediction}"

    def to_dict(self, witnesses: bool = False) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return {
            "prediction": to_json(self.prediction),
            "features": list(self.features),
            "complete": self.complete,
            "kind": self.kind,
            "minimal": self.minimal,
            "rule": self.rule,
            "conditions": [condition.to_dict() for condition in self.conditions],
            "rule_bounds": [bound.to_dict() for bound in self.bounds],
            "proved": " ".join(self._claims()),
            "space": self.space,
        }

    @abstractmethod
    def text(self, witnesses: bool = False) -> str: ...

    def __str__(self) -> str:
        return self.text()

    __repr__ = __str__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stated) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(self.rule)

    def _layout(self) -> str:
        if len(self.rule) <= _LINE:
            return self.rule
        return "    " + "\nand ".join(map(str, (*self.conditions, *self.bounds))) + f"\n -> {self.prediction}"

    @abstractmethod
    def _claims(self) -> list[str]: ...
