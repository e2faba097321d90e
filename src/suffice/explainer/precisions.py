"""`precision`: how often an explanation holds."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from suffice.arguments import number_within, one_of, whole_number
from suffice.auditing import repair
from suffice.auditing.explanation import Explanation
from suffice.counting import clauses
from suffice.counting.estimates import METHODS, Settings, exactly
from suffice.counting.spaces import SPACES, Population
from suffice.errors import SufficeError, Undecided, counted
from suffice.explainer.posing import pose
from suffice.problem import Instance, Problem
from suffice.results.precision import Precision

PROOF_SHARE = 0.25  # of the time, for telling whether the conditions suffice


def settings(method: str, samples: int, epsilon: float, delta: float, seed: int) -> Settings:
    return Settings(
        one_of("method", method, METHODS),
        whole_number("samples", samples, 1),
        number_within("epsilon", epsilon, 0.01, 100),
        number_within("delta", delta, 1e-12, 0.5),
        whole_number("seed", seed, 0),
    )


def precision(
    problem: Problem,
    row: Any,
    given: Any,
    over: str,
    share: float,
    k: int | None,
    settings: Settings,
    time_limit: float | None,
) -> Precision:
    check_space(problem, over, share)
    if settings.method == "approximate" and (obstacle := clauses.obstacle(problem.reading)) is not None:
        raise SufficeError(f"Cannot count approximately: {obstacle}.")
    instance, question, explanation, _, stopped = pose(problem, row, given, k, over != "all", time_limit)
    found = measured(
        instance, Population(question, over, float(share), instance.problem.reference, None), explanation, settings
    )
    return found if stopped is None else replace(found, stopped=stopped)


def check_space(problem: Problem, over: str, share: float) -> None:
    if one_of("over", over, SPACES) == "data" and problem.reference is None:
        raise SufficeError("Precision over the data needs data. Give data (--data).")
    number_within("share", share, 0, 1)


def measured(instance: Instance, population: Population, explanation: Explanation, settings: Settings) -> Precision:
    question, sufficient = population.question, None
    with suppress(Undecided):
        proof = instance.question(min(question.deadline, time.monotonic() + instance.seconds * PROOF_SHARE))
        sufficient = repair.refutation(proof, explanation.conditions) is None
    if sufficient and population.over != "data" and settings.method in ("auto", "exact"):
        found, measure = exactly("proof", 1, 1), ""
    else:
        found, measure = population.precision(explanation.conditions, settings)
    if sufficient is None and found.value is not None and found.value < 1:
        sufficient = False
    scope = instance.scope(question.theory)
    space = str(scope)
    if found.method != "proof":  # missing and unknown values are counted only where they occur
        stated = question.theory.stated
        space = "the rows of the data" if population.over == "data" else "all rows"
        space += f" that meet {counted(stated, 'constraint')}" * bool(stated)
        space = "; ".join([space, *scope.limits])
    if population.changes is not None:
        features = counted(len(question.features), "feature")
        space += f"; only those that differ from this row in at most {population.changes} of {features}"
    return Precision(
        prediction=instance.prediction,
        features=instance.names(explanation.features),
        over=population.over,
        value=found.value,
        low=found.low,
        high=found.high,
        method=found.method,
        fraction=found.fraction,
        confidence=1 - settings.delta if found.fraction is None and found.value is not None else 1.0,
        epsilon=settings.epsilon if found.method == "approximate counting" else None,
        rows=found.rows,
        hashed=found.hashed,
        sufficient=sufficient,
        space=space,
        measure=measure,
        stopped=found.stopped or (str(Undecided()) if sufficient is None else None),
    )
