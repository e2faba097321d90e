"""A witness for one condition of a wide box, made from a counterexample that the search for that box has met."""

from collections.abc import Sequence
from functools import partial

from suffice.auditing.counterexamples import example_in
from suffice.auditing.regions import contains, meet, outside
from suffice.oracles.question import Question
from suffice.reasoning.examples import fractions, natural, polish, refutes, storable
from suffice.space import Box, Point


def witness(question: Question, box: Box, position: int, known: Sequence[Point]) -> Point | None:
    """A counterexample that meets all the other conditions of a sufficient box. It is natural, if any is.

    A search in a wide box is slow, so there is none if a known point will do.
    """
    others = [*box[:position], None, *box[position + 1 :]]
    valid = partial(_refutes_in, question, others)
    outsiders = (own for own in known if not question.features[position].holds(box[position], own[position]))
    if (point := next(filter(valid, outsiders), None)) is not None:
        usual = [natural(question, at, 1) for at in range(len(box))]
        if not contains(question.features, usual, point):
            point = _pulled(question, _beside(question, box, position, usual) or point)
        short = polish(question, point, others)
        if not fractions(question, short) and storable(question, short, valid) == short:
            return short
    return example_in(question, others)


def _refutes_in(question: Question, box: Box, point: Point) -> bool:
    return contains(question.features, box, point) and refutes(question, point)


def _beside(question: Question, box: Box, position: int, usual: Box) -> Point | None:
    """A counterexample with usual values that breaks one condition. The box itself is not searched again."""
    features = question.features
    region = [own if span is None else meet(f, span, own) for f, span, own in zip(features, box, usual, strict=True)]
    for slab in outside(features[position], box[position]):
        region[position] = meet(features[position], slab, usual[position])
        if None not in region and (point := question.counterexample(region)) is not None:
            return point
    return None


def _pulled(question: Question, point: Point) -> Point:
    """A counterexample with each of the row's values that it can take back, the least important first."""
    for position in sorted(sorted(question.changed(point)), key=question.oracle.reading.importance.__getitem__):
        trial = (*point[:position], question.point[position], *point[position + 1 :])
        point = trial if refutes(question, trial) else point
    return point
