"""What a result says of its proof. Every sentence about one is made from claims, and nothing parses one."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeAlias, TypeVar

from suffice.results.html import text_html
from suffice.tables.values import to_json

Status: TypeAlias = Literal["proved", "refuted", "open"]
_STATUSES: dict[bool | None, Status] = {True: "proved", False: "refuted", None: "open"}
_Value = TypeVar("_Value")


@dataclass(frozen=True, slots=True)
class Scope:
    """The rows of which a claim speaks."""

    rows: Literal["all", "feasible", "sample"]
    summary: str  # those rows in words
    constraints: int = 0
    missing: bool = True  # whether rows with missing values are among them
    bounded: bool = False  # whether some numbers are searched only within the data's range
    tolerance: float | None = None  # a lead in the scores that a solver may overlook
    limits: tuple[str, ...] = ()  # what narrows them for this question alone
    caveat: str = ""

    def __str__(self) -> str:
        return "; ".join(filter(None, [self.summary, *self.limits, self.caveat]))

    def to_dict(self) -> dict[str, Any]:
        names = "rows", "constraints", "missing", "bounded", "tolerance"
        return {name: getattr(self, name) for name in names} | {"limits": list(self.limits)}


@dataclass(frozen=True, slots=True)
class Claim:
    """One statement of a result, and whether it is proved. The glossary lists each `what`."""

    what: str
    status: Status
    scope: Scope
    bound: float | None = None  # for a claim of the least or the most, the best that any answer could be
    stopped: str | None = None  # what kept it open

    def to_dict(self) -> dict[str, Any]:
        fields = {"what": self.what, "status": self.status, "scope": self.scope.to_dict()}
        return fields | {"bound": self.bound, "stopped": self.stopped}


def claim(what: str, holds: bool | None, scope: Scope, stopped: str | None = None, bound: float | None = None) -> Claim:
    """A claim that is open if `holds` is None. Only then does it keep what `stopped` the search."""
    return Claim(what, _STATUSES[holds], scope, bound, stopped if holds is None else None)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What every answer has. Two are equal when they are of one type and their JSON is."""

    claims: tuple[Claim, ...]

    @property
    def scope(self) -> Scope:
        return self.claims[0].scope

    @property
    def space(self) -> str:
        """The rows over which the claims hold, in words."""
        return str(self.scope)

    @property
    def stopped(self) -> str | None:
        """What cut the search short, if anything did."""
        return next((own.stopped for own in self.claims if own.stopped is not None), None)

    @property
    def complete(self) -> bool:
        """False when the search stopped early. What is marked as proved holds all the same."""
        return self.stopped is None

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return {"complete": self.complete, "space": self.space, "claims": [own.to_dict() for own in self.claims]}

    def __repr__(self) -> str:
        return str(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(self.claims)

    _repr_html_ = text_html

    def _claim(self, what: str) -> Claim | None:
        return next((own for own in self.claims if own.what == what), None)

    def _holds(self, what: str) -> bool | None:
        """None if a claim is open, or is not made."""
        own = self._claim(what)
        return None if own is None or own.status == "open" else own.status == "proved"

    def _bound(self, what: str) -> float | None:
        own = self._claim(what)
        return None if own is None else own.bound

    def _fields(self, names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names.split()}


@dataclass(frozen=True, eq=False, repr=False)
class RowResult(Result):
    """An answer about one class and some features."""

    prediction: Hashable
    features: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return {"prediction": to_json(self.prediction), "features": list(self.features)} | super().to_dict()


class Later(Generic[_Value]):
    """Evidence that is built on first use, as most callers never ask for it. Until then it pickles as its call."""

    __slots__ = ("_call", "_value")

    def __init__(self, function: Callable[..., _Value], *arguments: Any) -> None:
        self._call: tuple[Callable[..., _Value], tuple[Any, ...]] | None = function, arguments

    def __call__(self) -> _Value:
        if (call := self._call) is not None:
            self._value, self._call = call[0](*call[1]), None
        return self._value


def _same(value: _Value) -> _Value:
    return value


def ready(value: _Value) -> Later[_Value]:
    return Later(_same, value)
