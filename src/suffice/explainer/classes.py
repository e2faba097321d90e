"""`why_class`, `why_not_class` and `breaks`: reasons that belong to a class and not to one row."""

import time
from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from suffice.clock import read_seconds
from suffice.constraints.encoding import SymbolicRow
from suffice.constraints.formula import bind
from suffice.constraints.parser import read_constraints
from suffice.constraints.syntax import Compare, Is, Member, atoms, names
from suffice.constraints.theory import Theory
from suffice.errors import SufficeError, Undecided, suggestion
from suffice.explainer.answers import ModelProver, stated, stated_broad
from suffice.problem import Instance, Problem, scope_of
from suffice.reasoning.classes import forcing
from suffice.reasoning.covering import Found, covering
from suffice.reasoning.examples import commonplace, shortened
from suffice.reasoning.kinds import KINDS
from suffice.reasoning.minimal import Progress
from suffice.results.claims import claim
from suffice.results.clash import Clash
from suffice.results.listing import Listing
from suffice.results.reason import Reason
from suffice.space import Choice, Point, Row, Space
from suffice.tables.values import to_json


def why_class(
    problem: Problem, label: Any, negated: bool, limit: int | None, wide: bool, time_limit: float | None
) -> Listing[Reason]:
    own, seconds, oracle, clock = (
        problem.outcome(label),
        read_seconds(time_limit),
        problem.oracle,
        SimpleNamespace(deadline=0.0),
    )
    wanted, rivals = (
        tuple(c for c in range(len(problem.labels)) if (c == own) != side) for side in (negated, not negated)
    )
    if problem.model.vet is not None:
        problem.model.vet([None] * len(problem.space))
    name = f"not {problem.labels[own]}" if negated else problem.labels[own]

    def reasons() -> Iterator[Reason]:
        crowd, given = problem.crowd, []
        if wide and crowd is not None:
            for found in covering(oracle, crowd, [rivals], clock):
                given.append(found.broad.box)
                yield replace(general(problem, found, seconds), prediction=name)
        rows = np.empty((0, len(problem.space))) if crowd is None else crowd.points
        for point, box in forcing(oracle, wanted, problem.by_importance, wide, rows, clock, given):
            instance = _nobody(problem, point, rivals, seconds)
            progress = Progress({position for position, span in enumerate(box) if span is not None}, minimal=True)
            yield replace(stated(ModelProver(instance, box, ()), KINDS["axpc"], progress, wide=wide), prediction=name)

    about = {"prediction": to_json(name), "space": str(scope_of(oracle.theory, True, (), problem.reading))}
    # Other ways to widen the same conditions are not listed.
    bounded = " within the data's bounds" * oracle.theory.bounded
    ending = f"no other row{bounded} {'avoids' if negated else 'gets'} {problem.labels[own]}"
    noun = "counterexample" if negated else "global explanation"
    return Listing(reasons(), clock, seconds, limit, noun, about, ending if wide else f"there are no more{bounded}")


def general(problem: Problem, found: Found, seconds: float) -> Reason:
    """A broad box as a reason that belongs to no row."""
    instance = _nobody(problem, found.question.point, found.question.rivals, seconds)
    return replace(stated_broad(instance, found.broad), _general=True)


def _nobody(problem: Problem, point: Point, rivals: tuple[int, ...], seconds: float) -> Instance:
    row = Row(point, [f.decode(code) for f, code in zip(problem.space.features, point, strict=True)])
    return Instance(problem, row, problem.reading.classify(point), rivals, True, seconds)


def breaks(problem: Problem, first: Reason | str, second: Reason | str, time_limit: float | None) -> Clash:
    deadline, theory, scope = (
        time.monotonic() + read_seconds(time_limit),
        problem.theory,
        scope_of(problem.theory, True),
    )
    row = theory.solver(commonplace(problem.space))
    literals = [*_literals(row, theory, first), *_literals(row, theory, second)]
    try:
        point = row.find(literals, deadline)
    except Undecided as cause:
        return Clash((claim("disjoint", None, scope, str(cause)),))
    pairs = zip(theory.space.features, shortened(row, literals, point, deadline), strict=True) if point else ()
    return Clash((claim("disjoint", point is None, scope),), {f.name: f.decode(code) for f, code in pairs} or None)


def _literals(row: SymbolicRow, theory: Theory, given: Reason | str) -> list[int]:
    if isinstance(given, Reason) and given.sample is None:
        if _values(given._prover.space) != _values(theory.space):
            raise SufficeError("That reason is about other columns or categories. Give its conditions as text.")
        return row.assumptions(theory.space.box((*given.conditions, *given.bounds)))
    if not isinstance(given, str):
        raise SufficeError(f"Expected a reason, or conditions as text, not {type(given).__name__}.")
    lines = read_constraints([given])
    if not lines:
        raise SufficeError("The conditions are empty. For none at all, write: true")
    for line in lines:
        if line.definition is not None:
            raise line.error("A definition is no condition. It belongs in the constraints.")
        for atom in atoms(line.statement):
            positions = theory.space.positions(names(atom))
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
