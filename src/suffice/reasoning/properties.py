"""The seven properties of an explainer (Definition 14 of the paper), tested on the reasons that it gave."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from suffice.clock import check_deadline
from suffice.oracles.question import Question
from suffice.reasoning.coverage import consequences
from suffice.reasoning.examples import shortened
from suffice.space import Box, Point

Values: TypeAlias = tuple[tuple[int, float], ...]  # a reason: features in rising order, each with a value


@dataclass(frozen=True)
class Case:
    """One row and its reasons. `own` asks over the space chosen for `EITHER_SPACE`."""

    number: int
    feasible: Question
    own: Question
    reasons: Sequence[Values]


@dataclass(frozen=True)
class Breach:
    name: str
    rows: tuple[int, ...]
    reasons: tuple[Values, ...] = ()
    feature: int | None = None
    point: Point | None = None


def breaches(cases: Iterable[Case]) -> Iterator[Breach]:
    """The first violation of each property on each row. May raise `Undecided`."""
    sound: list[tuple[Case, Values]] = []
    doubtful: list[tuple[Case, list[Values]]] = []  # reasons that do not force their class
    for case in cases:
        question, rows = case.feasible, (case.number,)
        if not case.reasons:
            yield Breach("success", rows)
        if () in case.reasons:
            yield Breach("non-triviality", rows, ((),))
        met = {values: _feasible(question, values) for values in case.reasons}
        if not all(met.values()):
            yield Breach("consistency", rows, (min(met, key=met.__getitem__),))
        reasons = [values for values in case.reasons if met[values]]
        for found in (_reducible(case, reasons), _dependent(case, reasons), _equivalent(case, reasons)):
            if found is not None:
                yield found
        sound += [(case, values) for values in reasons]
        doubtful.append((case, [values for values in reasons if not _forces(question, values)]))
    # Two reasons that force different classes share no row, so only the others need a search.
    for case, reasons in doubtful:
        question = case.feasible
        pairs = (
            (own, other, theirs) for own in reasons for other, theirs in sound if other.feasible.label != question.label
        )
        for own, other, theirs in pairs:
            if _feasible(question, own + theirs):
                point = _like_the_row(question, _literals(question, own + theirs))
                yield Breach("coherence", (case.number, other.number), (own, theirs), point=point)
                break


def _literals(question: Question, values: Values) -> list[int]:
    return [question.solver.inside(feature, question.features[feature].keep(value)) for feature, value in values]


def _feasible(question: Question, values: Values) -> bool:
    return question.solver.sat.solve(_literals(question, values), question.deadline)


def _like_the_row(question: Question, literals: list[int]) -> Point | None:
    """A feasible row that meets the literals, and keeps as many of the row's values as it then can."""
    for own in question.solver.assumptions(question.kept):
        if question.solver.sat.solve([*literals, own], question.deadline):
            literals = [*literals, own]
    point = question.solver.find(literals, question.deadline)
    return point and shortened(question.solver, literals, point, question.deadline)


def _forces(question: Question, values: Values) -> bool:
    box: Box = question.box(())
    for feature, value in values:
        box[feature] = question.features[feature].keep(value)
    return question.search.find(box, question.rivals, question.deadline) is None


def _reducible(case: Case, reasons: Sequence[Values]) -> Breach | None:
    for values in reasons:
        for index, (feature, _) in enumerate(values):
            if _forces(case.own, values[:index] + values[index + 1 :]):
                return Breach("irreducibility", (case.number,), (values,), feature)
    return None


def _closures(question: Question, reasons: Sequence[Values]) -> list[frozenset[int]]:
    """What each reason implies, among the conditions of them all."""
    literals = [_literals(question, values) for values in reasons]
    named, sat = sorted({literal for own in literals for literal in own}), question.solver.sat
    return [frozenset(consequences(sat, own, named, question.deadline)) for own in literals]


def _dependent(case: Case, reasons: Sequence[Values]) -> Breach | None:
    question = case.feasible
    distinct = dict(zip(_closures(question, reasons), reasons, strict=True))
    for narrow, special in distinct.items():
        check_deadline(question.deadline)
        for broad, general in distinct.items():
            if broad < narrow:
                leaves = -question.solver.sat.all_of(_literals(question, special))
                point = _like_the_row(question, [*_literals(question, general), leaves])
                return Breach("independence", (case.number,), (special, general), point=point)
    return None


def _equivalent(case: Case, reasons: Sequence[Values]) -> Breach | None:
    first: dict[frozenset[int], Values] = {}
    for closed, values in zip(_closures(case.own, reasons), reasons, strict=True):
        if first.setdefault(closed, values) is not values:
            return Breach("non-equivalence", (case.number,), (first[closed], values))
    return None
