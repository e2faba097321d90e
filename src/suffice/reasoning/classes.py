"""Minimal conditions that force a class, or that rule it out, with no row given.

After Ignatiev, Narodytska and Marques-Silva, "On Relating Explanations and Adversarial Examples"
(NeurIPS 2019): the members of either family are the minimal feasible conditions that break every
member of the other. A solver proposes conditions that break the opponents found so far. The oracle
confirms them, or gives a row from which a new opponent is made.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from suffice.clock import Clock, check_deadline
from suffice.oracles import Oracle
from suffice.oracles.question import Question
from suffice.reasoning.examples import anonymous, commonplace
from suffice.reasoning.minimal import Progress, shrink
from suffice.reasoning.widening import widen
from suffice.space import Box, Point
from suffice.space.features import Floats


def forcing(
    oracle: Oracle,
    wanted: tuple[int, ...],
    order: Sequence[int],
    wide: bool,
    rows: Floats,
    clock: Clock,
    given: Sequence[Box] = (),
) -> Iterator[tuple[Point, Box]]:
    """Boxes in which every feasible row gets one of the wanted classes, each with a row inside it.

    Those come first that cover one of `rows` that no earlier box does, then those that cover any new
    row, then the rest. Without `wide`, each condition is one cell, and all minimal boxes are given.
    With it, each is widened, and a box is left out if a given one holds it, or one of `given`.
    """
    theory, reading = oracle.theory, oracle.reading
    others = tuple(label for label in range(len(reading.model.classes)) if label not in wanted)
    row = theory.solver(commonplace(theory.space) if len(rows) else None)
    sat = row.sat
    held = {feature: sat.variable() for feature in sorted(reading.reads | theory.tied)}
    uncovered = sat.variable()

    def ask(point: Point, rivals: tuple[int, ...]) -> Question:
        question = Question(oracle, point, rivals, reading.classify(point), 0)
        question.deadline = clock.deadline
        return question

    def generalise(question: Question, features: set[int], wide: bool) -> Box:
        shrink(question, Progress(features), order)
        box = question.box(features)
        if wide:
            widen(question, box)
        return box

    def accept(question: Question, features: set[int]) -> tuple[Point, Box]:
        box = generalise(question, features, wide)
        block(box)
        return question.point, box

    def block(box: Box) -> None:
        inside = {feature: row.inside(feature, span) for feature, span in enumerate(box) if span is not None}
        sat.add([-literal for feature, own in inside.items() for literal in (held[feature], own)])
        sat.add([-uncovered, *(-literal for literal in inside.values())])

    def oppose(point: Point) -> None:
        question = ask(point, wanted)
        box = generalise(question, set(held), wide=True)
        sat.add([-literal for literal in row.assumptions(box)])
        # Conditions that clash with neither the box nor the point's tied values admit a feasible row in it.
        for feature in theory.tied:
            box[feature] = question.kept[feature]
        sat.add([sat.all_of([held[f], -row.inside(f, box[f])]) for f in held if box[f] is not None])

    waiting = np.ones(len(rows), dtype=bool)
    for box in given:
        block(box)
        waiting &= ~theory.space.meet(box, rows)
    for number in range(len(rows)):
        check_deadline(clock.deadline)
        if waiting[number] and reading.classify(point := tuple(rows[number].tolist())) in wanted:
            point = anonymous(theory.space, point)  # witnesses and exact conditions would show its values
            if not theory.holds(point) or reading.classify(point) not in wanted:
                continue
            point, box = accept(ask(point, others), set(held))
            yield point, box
            waiting &= ~theory.space.meet(box, rows)
    if waiting.all() and (start := row.find([], clock.deadline)) is not None:  # a rare class is hard to guess
        if (found := oracle.search(start).find([None] * len(start), wanted, clock.deadline)) is None:
            return
        yield accept(ask(found, others), set(held))
    for assumptions in ([uncovered, *held.values()], [-uncovered]):
        while (found := row.find(assumptions, clock.deadline)) is not None:
            features = {feature for feature, literal in held.items() if sat.value(literal)}
            question = ask(found, others)
            rival = question.counterexample(question.box(features)) if question.label in wanted else found
            if rival is None:
                yield accept(question, features)
            else:
                oppose(rival)
