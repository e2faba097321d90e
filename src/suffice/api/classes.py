"""`why_class`, `why_not_class` and `breaks`: reasons that belong to a class and not to one row."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from suffice.api.core import Core
from suffice.api.listing import Listing
from suffice.api.results import Decision, Reason, json_row
from suffice.clock import TIME_LIMIT, read_seconds
from suffice.constraints.encoding import SymbolicRow
from suffice.constraints.formula import bind
from suffice.constraints.syntax import Compare, Is, Member, atoms, names, read_constraints
from suffice.constraints.theory import Theory
from suffice.errors import SufficeError, Undecided, suggestion
from suffice.reasoning.beyond import opened, resting
from suffice.reasoning.classes import forcing
from suffice.reasoning.examples import commonplace, shortened
from suffice.reasoning.kinds import KINDS
from suffice.reasoning.minimal import Progress
from suffice.reasoning.question import Question
from suffice.space import Choice, Row, Space
from suffice.space.conditions import quote_name, show_value
from suffice.space.features import Floats
from suffice.tables.values import to_json


@dataclass(frozen=True)
class _Exclusion(Decision):
    """A row that stands for not getting one class."""

    excluded: int = 0

    @property
    def rivals(self) -> tuple[int, ...]:
        return (self.excluded,)

    def question(self) -> Question:
        question = Decision.question(self)
        question.rivals = (self.excluded,)
        return question


@dataclass(frozen=True, repr=False)
class Clash:
    """Whether two sets of conditions break each other, which is to say that no feasible row meets both."""

    #: None when time ran out.
    holds: bool | None
    #: If they do not: a row that meets both.
    example: dict[str, Any] | None
    space: str

    @property
    def complete(self) -> bool:
        return self.holds is not None

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return {"holds": self.holds, "complete": self.complete, "example": json_row(self.example), "space": self.space}

    def __bool__(self) -> bool:
        return self.holds is True

    def __str__(self) -> str:
        if self.example is None:
            verdict = "They break each other: no row meets both." if self else "Undecided, because time ran out."
        else:
            row = ", ".join(f"{quote_name(name)} = {show_value(value)}" for name, value in self.example.items())
            verdict = f"They do not break each other. This row meets both: {row}."
        return f"{verdict}\nSpace: {self.space}."

    __repr__ = __str__


class Classes(Core):
    def why_class(
        self, label: Any, *, limit: int | None = None, widen: bool = True, time_limit: float | None = TIME_LIMIT
    ) -> Listing[Reason]:
        """The global explanations of a class, lazily: minimal feasible conditions that force it.

        Those that cover rows of the data come first. With `widen` each is as wide as it can be, and
        together they cover the class. Without it, every minimal set of single values or cells is listed.
        """
        return self._forcing(self._class(label), False, limit, widen, time_limit)

    def why_not_class(
        self, label: Any, *, limit: int | None = None, widen: bool = True, time_limit: float | None = TIME_LIMIT
    ) -> Listing[Reason]:
        """The counterexamples to a class, lazily: minimal feasible conditions that rule it out. See `why_class`."""
        return self._forcing(self._class(label), True, limit, widen, time_limit)

    def breaks(self, first: Reason | str, second: Reason | str, *, time_limit: float | None = TIME_LIMIT) -> Clash:
        """Whether no feasible row meets both. Each is a reason, or conditions in the constraint language."""
        deadline = time.monotonic() + read_seconds(time_limit)
        for reason in (given for given in (first, second) if isinstance(given, Reason)):
            if _values(reason._decision.oracle.theory.space) != _values(self._space):
                raise SufficeError("That reason is about other columns or categories. Give its conditions as text.")
        theory = self._theory
        row = theory.solver(commonplace(self._space))
        literals = [*self._conditions(row, theory, first), *self._conditions(row, theory, second)]
        try:
            point = row.find(literals, deadline)
        except Undecided:
            return Clash(None, None, theory.summary)
        if point is None:
            return Clash(True, None, theory.summary)
        pairs = zip(theory.space.features, shortened(row, literals, point, deadline), strict=True)
        return Clash(False, {feature.name: feature.decode(code) for feature, code in pairs}, theory.summary)

    def _forcing(self, label: int, negated: bool, limit: int | None, wide: bool, seconds: Any) -> Listing[Reason]:
        seconds, oracle, clock = read_seconds(seconds), self._feasible, SimpleNamespace(deadline=0.0)
        wanted = tuple(other for other in range(len(self._labels)) if (other == label) != negated)
        if self._model.vet is not None:
            self._model.vet([None] * len(self._space))
        name = f"not {self._labels[label]}" if negated else self._labels[label]
        origin = partial(getattr, self, "_feasible")

        def reasons() -> Iterator[Reason]:
            rows = self._feasible_rows(oracle.theory)
            for point, box in forcing(oracle, wanted, self._by_importance, wide, rows, clock):
                row = Row(point, [f.decode(code) for f, code in zip(oracle.theory.space.features, point, strict=True)])
                facts = oracle, row, oracle.reading.classify(point), [name] * len(self._labels), seconds, origin
                progress = Progress({position for position, span in enumerate(box) if span is not None}, minimal=True)
                decision = _Exclusion(*facts, excluded=label) if negated else Decision(*facts)
                yield Reason(decision, KINDS["axpc"], progress, box, ())

        space = "; ".join(filter(None, [oracle.theory.summary, oracle.reading.caveat]))
        noun = "counterexample" if negated else "global explanation"
        # Other ways to widen the same conditions are not listed.
        bounded = " within the data's bounds" * (oracle.theory.summary != oracle.unbounded.summary)
        ending = f"no other row{bounded} {'avoids' if negated else 'gets'} {self._labels[label]}"
        ending = ending if wide else f"there are no more{bounded}"
        return Listing(reasons(), clock, seconds, limit, noun, {"prediction": to_json(name), "space": space}, ending)

    def _feasible_rows(self, theory: Theory) -> Floats:
        if self._data is None or not self._data.typical:
            return np.empty((0, len(self._space)))
        points, accepted = theory.space.read_all(self._data, strict=False)
        points = points[accepted]
        feasible: Floats = points[theory.hold(points)]
        return feasible

    def _conditions(self, row: SymbolicRow, theory: Theory, given: Reason | str) -> list[int]:
        if isinstance(given, Reason):
            oracle, rivals = given._decision.oracle, given._decision.rivals
            bounds = resting(oracle, rivals, given._box)
            return row.assumptions([bounds.get(at, span) for at, span in enumerate(opened(oracle, rivals, given._box))])
        if not isinstance(given, str):
            raise SufficeError(f"Expected a reason, or conditions as text, not {type(given).__name__}.")
        lines = read_constraints([given])
        if not lines:
            raise SufficeError("The conditions are empty. For none at all, write: true")
        for line in lines:
            for atom in atoms(line.statement):
                positions = self._space.positions(names(atom))
                if len(positions) > 1:
                    raise line.error("A condition is about one column.")
                if positions and (fault := _misfit(atom, theory, positions[0])) is not None:
                    raise line.error(fault)
        return [row.literal(bind(line, theory.space)) for line in lines]


def _values(space: Space) -> list[tuple[str, object]]:
    return [(feature.name, feature.values if isinstance(feature, Choice) else None) for feature in space.features]


def _misfit(atom: Compare | Member | Is, theory: Theory, position: int) -> str | None:
    """Why a test cannot be decided over a space that was built without it in view."""
    feature = theory.space.features[position]
    if isinstance(atom, Is) and atom.what != "true":
        return "'is integer' belongs in the constraints." if atom.what == "integer" else None
    values = atom.values if isinstance(atom, Member) else (1,) * isinstance(atom, Is)
    known = feature.spelt if isinstance(feature, Choice) else {}
    # Where every value is a number and none is lumped with others, any number can be judged.
    ordered = not isinstance(feature, Choice) or (feature.numeric and not theory.cells[position] & feature.other_bit)
    if isinstance(atom, Compare) and not ordered:
        return "A column of text or categories can only be tested with ==, !=, in and not in."
    for value in values:
        if isinstance(value, str) if ordered else value not in known:
            return f"Column {feature.name!r} has no value {value!r}.{suggestion(value, known)}"
    return None
