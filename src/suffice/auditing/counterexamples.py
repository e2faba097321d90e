"""Rows that meet an explanation and get another class: real ones first, then ones that are built."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from suffice.auditing.explanation import Explanation
from suffice.auditing.regions import boxes, contains, meet, outside, within
from suffice.auditing.ties import under_ties, untied
from suffice.constraints.vectors import meets
from suffice.counting.estimates import agree
from suffice.oracles.question import Question
from suffice.problem import Reference
from suffice.reasoning.examples import example
from suffice.space import Box, Choice, Number, Point, Row, Span
from suffice.space.conditions import roundings

_MOST_STEPS = 200  # spent on looking for counterexamples that change other features


class Counterexample(NamedTuple):
    row: Row  # whose values are the data's or, for one that was built, the audited row's
    number: int | None = None  # its place in the data


def counterexamples(
    question: Question, row: Row, claim: Explanation, data: Reference | None
) -> Iterator[Counterexample]:
    """Distinct rows of the data, then built rows in new cells. The first of those each change other features."""
    question = under_ties(question, claim.conditions)
    region, rows, cells = boxes(question.theory, untied(claim.conditions)), set(), set()
    real = () if data is None else _from_data(question, row, claim, data)
    built = (
        Counterexample(Row(point, row.values)) for point in chain(_varied(question, region), _all(question, region))
    )
    for found in chain(real, built):
        point = found.row.point
        own = tuple(map(repr, question.theory.space.write(point, found.row).values()))
        cell = tuple(feature.cell(value) for feature, value in zip(question.features, point, strict=True))
        if own not in rows and (found.number is not None or cell not in cells):
            yield found
        rows.add(own)
        cells.add(cell)


def _from_data(question: Question, row: Row, claim: Explanation, data: Reference) -> Iterator[Counterexample]:
    """Those that change the fewest features come first."""
    met = data.feasible.copy()
    for formula in claim.conditions:
        met &= meets(formula, question.theory.space, data.points.T, len(met))
    # A cell holds many values, and a row that refutes a claim about one of them must have that very one.
    for position in claim.features:
        feature, own = question.features[position], row.point[position]
        if isinstance(feature, Choice) and own == len(feature.values):
            values = data.columns[position][data.numbers[met]].tolist()
            met[met] = [str(value) == str(row.values[position]) for value in values]
        elif claim.text is None and not math.isnan(own):
            met &= data.points[:, position] == own
    points, numbers = data.points[met], data.numbers[met]
    kept = np.zeros(len(points), dtype=int)
    for position, feature in enumerate(question.features):
        kept += feature.hold(question.kept[position], points[:, position])
    order = np.argsort(-kept, kind="stable")
    for chunk in np.split(order, [256]):  # the nearest few usually hold one
        for index in chunk[~agree(question, points[chunk])]:
            number = int(numbers[index])
            yield Counterexample(
                Row(tuple(points[index].tolist()), [column[number] for column in data.columns]), number
            )


def _varied(question: Question, region: Sequence[Box]) -> Iterator[Point]:
    """Counterexamples that change different features, found by undoing one change of each in turn."""
    waiting = deque((index, frozenset[int]()) for index in range(len(region)))
    seen, known = set(waiting), list[tuple[int, frozenset[int]]]()
    for _ in range(_MOST_STEPS):
        if not waiting:
            return
        index, held = waiting.popleft()
        changed = next((other for at, other in known if at == index and held.isdisjoint(other)), None)
        if changed is None:
            box = list(region[index])
            for position in held:
                box[position] = _narrowed(question, box, position, question.kept[position])
            if any(box[position] is None for position in held) or (point := example_in(question, box)) is None:
                continue
            yield point
            changed = question.changed(point)
            known.append((index, changed))
        fresh = [step for position in sorted(changed) if (step := (index, held | {position})) not in seen]
        seen.update(fresh)
        waiting += fresh


def _all(question: Question, region: Sequence[Box]) -> Iterator[Point]:
    """Counterexamples until every cell of the boxes that holds one has been given."""
    waiting, importance = deque(region), question.oracle.reading.importance
    while waiting:
        box = waiting.popleft()
        point = example_in(question, box)
        if point is None:
            continue
        yield point
        # What is left of the box, as disjoint boxes. The first of them move what this point changed.
        changed, rest = question.changed(point), list(box)
        for position in sorted(range(len(box)), key=lambda f: (f not in changed, -importance[f])):
            feature = question.features[position]
            taken = feature.span(feature.cell(point[position]))
            for other in outside(feature, taken):
                if (part := _narrowed(question, rest, position, other)) is not None:
                    waiting.append([*rest[:position], part, *rest[position + 1 :]])
            rest[position] = _narrowed(question, rest, position, taken)


def _narrowed(question: Question, box: Box, position: int, span: Span) -> Span:
    own = question.theory.domains[position] if box[position] is None else box[position]
    return meet(question.features[position], own, span)


def example_in(question: Question, box: Box) -> Point | None:
    """A natural counterexample in a box, if it holds any."""
    inner = within(question, box)
    known = inner.counterexample(inner.box(()))
    if known is None:
        return None
    point = example(inner, (), known)
    if contains(question.features, box, point):
        return point
    # Polishing took some number out of the box, so the search's own point is rounded inside it instead.
    values = list(inner.counterexamples[-1])
    for position, (feature, polished) in enumerate(zip(question.features, point, strict=True)):
        found, span = values[position], box[position] or question.theory.domains[position]
        if isinstance(feature, Number) and math.isfinite(found):
            up = found > polished
            whole = [float(math.ceil(found) if way else math.floor(found)) for way in (up, not up)]
            rounded = chain.from_iterable(zip(roundings(found, up), roundings(found, not up), strict=True))
            for value in (polished, *whole * feature.whole, *rounded):
                trial = (*values[:position], value, *values[position + 1 :])
                feasible = feature.holds(span, value) and question.theory.holds(trial)
                if feasible and question.oracle.reading.classify(trial) in question.rivals:
                    values[position] = value
                    break
    return tuple(values)
