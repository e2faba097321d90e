"""A model, its constraints and its data, from which every verb starts."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from suffice.clock import read_seconds
from suffice.constraints.definitions import Definition
from suffice.constraints.parser import read_constraints
from suffice.constraints.syntax import Line, definitions_in
from suffice.constraints.theory import Theory
from suffice.errors import ConstraintError, SufficeError, fold, listing, suggestion
from suffice.importers.options import Options
from suffice.importers.registry import load
from suffice.models.model import Model
from suffice.oracles import Oracle, Reading, prepare
from suffice.oracles.contract import by_importance
from suffice.oracles.derived import DerivedOracle, DerivedReading
from suffice.oracles.fidelity import check_frame
from suffice.oracles.question import Question
from suffice.results.claims import Scope
from suffice.results.examples import Example, differences
from suffice.space import Choice, Point, Row, Space, Span
from suffice.space.conditions import Condition, describe, quote_name
from suffice.space.crowd import Crowd
from suffice.space.dummies import dummy_groups
from suffice.space.features import Floats
from suffice.tables.table import Table, read_frame
from suffice.tables.values import plain


class Reference(NamedTuple):
    """The rows of the data that the model accepts."""

    points: Floats
    numbers: NDArray[np.intp]  # their places in the table
    feasible: NDArray[np.bool_]
    columns: Sequence[NDArray[Any]]  # the whole table as it was given, a column for each feature


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """It keeps compiled oracles, and nothing that a search has learned. It pickles as its inputs."""

    model: Model
    lines: Sequence[Line]
    data: Table | None
    threshold: float | None
    missing: bool
    labels: tuple[Hashable, ...]
    marks: Sequence[Line] = ()  # lines that constrain nothing, but give the space the cells to tell where they hold

    def __post_init__(self) -> None:
        self._prepared  # noqa: B018, so that a model that cannot be read is refused at once

    def __reduce__(self) -> Any:
        return _restore, (cloudpickle.dumps([getattr(self, field.name) for field in fields(self)]),)

    @staticmethod
    def open(model: Any, constraints: Any, data: Any, missing: bool, labels: Any, options: Options) -> "Problem":
        """From what a user gives, with both checks on load."""
        lines, table = read_constraints(constraints), None if data is None else read_frame(data)
        loaded = load(model, replace(options, data=table))
        names = tuple(loaded.classes) if labels is None else _read_labels(labels, loaded.classes)
        problem = Problem(loaded, lines, table, options.threshold, bool(missing), names)
        if table is not None:
            check_frame(problem.reading, problem.theory, table, data)
        return problem

    @cached_property
    def _prepared(self) -> tuple[Oracle, Oracle]:
        """The oracle without the constraints between columns, and the one under them all."""
        reading, theory = prepare(self.model, [*self.lines, *self.marks], self.data, self.missing)
        if self.marks:
            theory = Theory(theory.space, theory.lines[: -len(self.marks)])
        feasible, untied = reading.under(theory), theory.untied()
        return feasible if untied is theory else reading.under(untied), feasible

    @property
    def oracle(self) -> Oracle:
        return self._prepared[True]

    @cached_property
    def reading(self) -> Reading:
        return self.oracle.reading

    @cached_property
    def theory(self) -> Theory:
        return self.oracle.unbounded

    @cached_property
    def space(self) -> Space:
        return self.theory.space

    @cached_property
    def definitions(self) -> list[tuple[Line, Definition]]:
        return definitions_in(self.lines)

    @cached_property
    def by_importance(self) -> list[int]:
        return by_importance(self.reading)

    @cached_property
    def reference(self) -> Reference | None:
        """None without data, or if its rows are only there to be explained."""
        if self.data is None or not self.data.typical:
            return None
        points, accepted = self.space.read_all(self.data, strict=False)
        columns = [self.data.columns[name] for name in self.data.keys_for(self.space.names)]
        return Reference(points[accepted], np.flatnonzero(accepted), self.theory.hold(points[accepted]), columns)

    @cached_property
    def crowd(self) -> Crowd | None:
        """None if there is no feasible row of typical data."""
        if self.reference is None or not self.reference.feasible.any():
            return None
        points = self.reference.points[self.reference.feasible]
        return Crowd(self.space, np.asfortranarray(points), self.reading.classify_all(points), len(self.data or ()))

    @cached_property
    def grouped(self) -> "Problem | None":
        """This problem with the data's groups of dummies as constraints, if it has any."""
        if self.reference is None:
            return None
        points, lines = self.reference.points.copy(), []
        for position, feature in enumerate(self.space.features):
            if isinstance(feature, Choice):  # its codes become values, or else something that is no flag
                values = [*feature.values, 2, 2] if feature.numeric else [2] * feature.size
                points[:, position] = np.array(values, dtype=float)[points[:, position].astype(int)]
        points[:, [self.space.index[own.name] for _, own in self.definitions]] = 2  # these follow their parts
        for positions, full in dummy_groups(self.space.names, points):
            names = [quote_name(self.space.names[position]) for position in positions]
            if not self.theory.linked(positions[0]).issuperset(positions[1:]):
                lines += [*(f"{name} in {{0, 1}}" for name in names), f"{' + '.join(names)} {'==' if full else '<='} 1"]
        with suppress(ConstraintError):
            implied = [replace(line, implied=True) for line in read_constraints(lines)]
            return replace(self, lines=[*self.lines, *implied]) if lines else None
        return None

    def instance(self, row: Any, constrained: bool, time_limit: float | None) -> "Instance":
        """A row with its class. Raises `RowError` unless it is feasible."""
        seconds, given = read_seconds(time_limit), self.space.read(row)
        if self.model.vet is not None:
            self.model.vet(given.values)
        if self.theory.lines:
            self.theory.admit(given)
        label = self.reading.classify(given.point)
        rivals = tuple([other for other in range(len(self.labels)) if other != label])
        return Instance(self, given, label, rivals, constrained, seconds)

    def outcome(self, label: Any) -> int:
        """The class that a user names, by its label or by that as text."""
        if isinstance(label, Hashable) and label in self.labels:
            return self.labels.index(label)
        if str(label) in (texts := list(map(str, self.labels))):
            return texts.index(str(label))
        raise SufficeError(f"There is no class {label!r}.{suggestion(label, self.labels)}")

    def known(self, names: Iterable[str] | None) -> tuple[list[int], tuple[str, ...]]:
        """The features that a user names, and all the names. A column that only the data has cannot matter."""
        given = [names] if isinstance(names, str) or not isinstance(names, Iterable | None) else names
        listed = tuple(dict.fromkeys(map(str, () if given is None else given)))
        known = dict.fromkeys([*self.space.names, *(() if self.data is None else self.data.columns)])
        for name in listed:
            if name not in known:
                raise SufficeError(f"There is no feature {name!r}.{suggestion(name, known)}")
        return [self.space.index[name] for name in listed if name in self.space.index], listed


@dataclass(frozen=True, eq=False, repr=False)
class Instance:
    """A row, its class, and the classes that a proof must rule out. It is what evidence is later built from."""

    problem: Problem
    row: Row
    label: int
    rivals: tuple[int, ...]
    constrained: bool  # or else only each column's own domain counts
    seconds: float
    reach: tuple[Point, ...] = ()  # further points that the oracle's bounds must hold
    changing: bool = False  # whether other rows are changes to this one, in which derived columns follow their parts

    @property
    def prediction(self) -> Hashable:
        return self.problem.labels[self.label]

    @property
    def oracle(self) -> Oracle:
        oracle = self.problem._prepared[self.constrained].around(self.row.point)
        for point in self.reach:
            oracle = oracle.around(point)
        return oracle if self._derived is None else DerivedOracle(self._derived, oracle)

    @property
    def _derived(self) -> DerivedReading | None:
        problem = self.problem
        if not (self.changing and problem.definitions):
            return None
        return DerivedReading(problem.reading, problem.theory, [own for _, own in problem.definitions], self.row.point)

    def completed(self, point: Point) -> Point:
        """A point of its oracle, with the derived columns that follow."""
        whole = point if self._derived is None else self._derived.completed(point)
        assert whole is not None
        return whole

    def stretched(self, oracle: Oracle) -> "Instance":
        """This instance within the wider bounds of another oracle."""
        if oracle is self.oracle:
            return self
        pairs = list(zip(oracle.theory.space.features, self.row.point, strict=True))
        ends = (tuple(getattr(f, end) if f.exact else own for f, own in pairs) for end in ("low", "high"))
        return replace(self, reach=tuple(ends))

    def question(self, deadline: float | None = None) -> Question:
        question = Question(self.oracle, self.row.point, self.rivals, self.label, self.seconds)
        if deadline is not None:
            question.deadline = deadline
        return question

    def scope(self, theory: Theory, *limits: str) -> Scope:
        untied, reading = theory.stated < self.problem.theory.stated, self.problem.reading
        return scope_of(
            theory, self.constrained, ("constraints between columns are not used",) * untied + limits, reading
        )

    def names(self, positions: Iterable[int]) -> tuple[str, ...]:
        names = self.problem.space.names
        return tuple([names[position] for position in positions])

    def write(self, point: Point) -> dict[str, Any]:
        return self.problem.space.write(point, self.row)

    @cached_property
    def values(self) -> dict[str, Any]:
        return self.write(self.row.point)

    def example(self, point: Point, values: Sequence[Any] | None = None, number: int | None = None) -> Example:
        """Another row as evidence. `values` are its own, if it is a row of the data."""
        space = self.problem.space
        if values is None:
            moved = zip(space.features, point, self.row.point, strict=True)
            written = self.values | {feature.name: feature.decode(code) for feature, code, own in moved if code != own}
        else:
            written = space.write(point, Row(point, values))
        outcome = self.problem.labels[self.problem.reading.classify(point)]
        return Example(written, outcome, differences(self.values, written), number)

    def conditions(self, oracle: Oracle, spans: Mapping[int, Span]) -> tuple[Condition, ...]:
        found = []
        for position, span in spans.items():
            feature = oracle.theory.space.features[position]
            style = "flag" if isinstance(plain(self.row.values[position]), bool) else feature.style
            found.append(describe(feature, span, oracle.unbounded.domains[position], self.row.point[position], style))
        return tuple(found)


def scope_of(theory: Theory, constrained: bool, limits: tuple[str, ...] = (), reading: Reading | None = None) -> Scope:
    """The rows of a theory. With a `reading`, for a claim about the model and not the constraints alone."""
    tolerance, caveat = (None, "") if reading is None else (reading.tolerance, reading.caveat)
    facts = theory.summary, theory.stated, theory.allows_missing, theory.bounded
    return Scope("feasible" if constrained else "all", *facts, tolerance, limits, caveat)


def _restore(raw: bytes) -> Problem:
    return Problem(*cloudpickle.loads(raw))


def _read_labels(labels: Any, classes: Sequence[Hashable]) -> tuple[Hashable, ...]:
    own = listing(map(repr, classes))
    if isinstance(labels, Mapping) and labels.keys() == set(classes):
        labels = [labels[label] for label in classes]
    listed = isinstance(labels, Collection) and not isinstance(labels, str | bytes | Mapping | Set)
    with suppress(TypeError):  # a name that cannot be hashed, or an array with no length
        if listed and len(labels) == len(set(labels)) == len(classes):
            words = {fold(label) for label in classes if isinstance(label, str)}
            for name, label in zip(labels, classes, strict=True):
                if fold(name) in words and fold(name) != fold(label):
                    raise SufficeError(f"labels would call the class {label!r} {name!r}. The model's order is {own}.")
            return tuple(map(plain, labels))
    raise SufficeError(f"labels needs a list of {len(classes)} different names, one for each class in the order {own}.")
