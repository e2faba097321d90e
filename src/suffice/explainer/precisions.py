"""`precision`, or how often an explanation holds, and `notice`, the few features of a reason that fit a letter."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from suffice.arguments import number_within, one_of, whole_number
from suffice.auditing import repair
from suffice.auditing.explanation import Explanation, holding
from suffice.auditing.rules import heed_class
from suffice.clock import TIME_LIMIT
from suffice.counting import clauses
from suffice.counting.estimates import METHODS, Settings, exactly
from suffice.counting.notices import select
from suffice.counting.spaces import SPACES, Population
from suffice.errors import SufficeError, Undecided, counted
from suffice.explainer.answers import answer, bounds_of
from suffice.explainer.posing import pose
from suffice.oracles.question import Question
from suffice.problem import Instance, Problem
from suffice.reasoning.kinds import KINDS
from suffice.reasoning.minimal import Progress, everything
from suffice.results.notice import Notice
from suffice.results.precision import Precision
from suffice.results.reason import Reason
from suffice.tables.values import plain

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
    _check_space(problem, over, share)
    if settings.method == "approximate" and (obstacle := clauses.obstacle(problem.reading)) is not None:
        raise SufficeError(f"Cannot count approximately: {obstacle}.")
    instance, question, explanation, _, stopped = pose(problem, row, given, k, over != "all", time_limit)
    found = _measured(
        instance, Population(question, over, float(share), instance.problem.reference), explanation, settings
    )
    return found if stopped is None else replace(found, stopped=stopped)


def notice(
    problem: Problem,
    row: Any,
    k: int,
    over: str,
    share: float,
    given: Reason | Iterable[str] | None,
    time_limit: float | None,
) -> Notice:
    most = whole_number("k", k, 1)
    _check_space(problem, over, share)
    instance = problem.instance(row, over != "all", time_limit)
    question = instance.question()
    population = Population(question, over, float(share), problem.reference)
    # The last step gets a share of the time of its own, so that a notice has a precision.
    end = question.deadline
    question.deadline -= min(instance.seconds * PROOF_SHARE, TIME_LIMIT)
    proved = _proved(instance, question, given)
    candidates = sorted(problem.space.positions(proved.features), key=lambda at: -problem.reading.importance[at])
    chosen = select(population, candidates, most, Settings(), proved.minimal)
    question.deadline = end
    found = _measured(
        instance, population, holding(question.theory.space, question.point, chosen.ranked, "features"), Settings()
    )
    values = {problem.space.names[position]: plain(instance.row.values[position]) for position in chosen.ranked}
    bounds = bounds_of(instance, question.box(chosen.ranked)) if found.sufficient else ()
    return Notice(values, found, proved, chosen.best, chosen.stopped or found.stopped or proved.stopped, bounds)


def _proved(instance: Instance, question: Question, given: Reason | Iterable[str] | None) -> Reason:
    """The reason that a notice chooses from. It names only what the model reads, unless it is given."""
    problem, kind, progress = instance.problem, KINDS["pcpi" if instance.constrained else "axp"], everything(question)
    if isinstance(given, Reason):
        heed_class(given.prediction, problem.labels, instance.label)
    if given is not None:
        features = set(problem.space.positions(given.features if isinstance(given, Reason) else given))
        with suppress(Undecided):  # with no time left, the features that need no proof stand in
            if not question.suffices(features):
                raise SufficeError("The reason given for a notice is not sufficient. `audit` can repair it.")
            kind, progress = KINDS["axpc" if instance.constrained else "axp"], Progress(features)
    found = answer(instance, question, kind, progress, problem.by_importance, reword=True, wide=False)
    return found.model_reason or found


def _check_space(problem: Problem, over: str, share: float) -> None:
    if one_of("over", over, SPACES) == "data" and problem.reference is None:
        raise SufficeError("Precision over the data needs data. Give data (--data).")
    number_within("share", share, 0, 1)


def _measured(instance: Instance, population: Population, explanation: Explanation, settings: Settings) -> Precision:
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
