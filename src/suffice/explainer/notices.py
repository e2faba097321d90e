"""`notice`: the few factors of a proved reason that fit a letter."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from suffice.arguments import whole_number
from suffice.auditing.explanation import Explanation
from suffice.auditing.regions import contains
from suffice.auditing.rules import heed_class
from suffice.clock import TIME_LIMIT
from suffice.constraints.formula import Within
from suffice.counting import factors
from suffice.counting.estimates import Settings
from suffice.counting.factors import Effect, Typical
from suffice.counting.notices import select
from suffice.counting.spaces import Population
from suffice.errors import SufficeError, Undecided
from suffice.explainer.answers import answer, bounds_of, stated_broad
from suffice.explainer.letters import Letter, NoticeOptions, Part
from suffice.explainer.precisions import PROOF_SHARE, check_space, measured
from suffice.explainer.shared import once
from suffice.oracles.question import Question
from suffice.problem import Instance, Problem
from suffice.reasoning.broad import broaden
from suffice.reasoning.kinds import KINDS
from suffice.reasoning.minimal import Progress, everything
from suffice.reasoning.proxies import flip_by
from suffice.results.notice import Factor, Notice
from suffice.results.reason import Reason
from suffice.space import Span
from suffice.space.crowd import Crowd
from suffice.tables.values import plain


class _Selected(NamedTuple):
    factors: list[list[Part]]  # each has several parts if they share a reason code
    spans: dict[int, Span]  # the conditions that they state
    effects: dict[Part, Effect]  # over the data
    withheld: list[Part]
    best: bool
    stopped: str | None


def read_options(problem: Problem, options: NoticeOptions) -> tuple[int, str, Letter]:
    """The most factors, the space, and the wording."""
    over = options.over if options.over is not None else "feasible" if problem.crowd is None else "data"
    check_space(problem, over, options.share)
    return whole_number("k", options.k, 1), over, Letter(problem, options)


def notice(
    problem: Problem, row: Any, options: NoticeOptions, given: Reason | Iterable[str] | None, time_limit: float | None
) -> Notice:
    most, over, letter = read_options(problem, options)
    instance, crowd = problem.instance(row, over != "all", time_limit), problem.crowd if over == "data" else None
    question = instance.question()
    population = Population(question, over, float(options.share), problem.reference, problem.crowd)
    # The last steps get a share of the time of their own, so that a notice has a precision.
    end = question.deadline
    question.deadline -= min(instance.seconds * PROOF_SHARE, TIME_LIMIT)
    reason = _proved(instance, question, given, crowd)
    if crowd is None:
        listed = _most_precise(problem, population, reason, letter, most)
        question.deadline = end
    else:
        question.deadline = end
        listed = _adverse(problem, question, crowd, reason, letter, most)
    stated = Explanation([Within(position, span) for position, span in listed.spans.items()], "features")
    found = measured(instance, population, stated, Settings())
    needed, stopped = None, listed.stopped or found.stopped or reason.stopped
    if letter.barred:
        try:
            needed = flip_by(instance.question(end), letter.barred)[1] is not None
        except Undecided as cause:
            stopped = stopped or str(cause)
    return Notice(
        {problem.space.names[position]: plain(instance.row.values[position]) for position in listed.spans},
        found,
        reason,
        listed.best or (crowd is not None and found.value == 1),
        stopped,
        bounds_of(instance, [listed.spans.get(at) for at in range(len(problem.space))]) if found.sufficient else (),
        tuple(_factor(instance, letter, parts, listed) for parts in listed.factors),
        () if crowd is None else instance.conditions(instance.oracle, listed.spans),
        instance.names(sorted(letter.barred)),
        tuple(map(letter.title, listed.withheld)),
        needed,
    )


def _proved(
    instance: Instance, question: Question, given: Reason | Iterable[str] | None, crowd: Crowd | None
) -> Reason:
    """The reason that a notice chooses from. It names only what the model reads, unless it is given."""
    problem, kind, progress = instance.problem, KINDS["pcpi" if instance.constrained else "axp"], everything(question)
    if isinstance(given, Reason):
        heed_class(given.prediction, problem.labels, instance.label)
    if given is not None:
        features = set(problem.space.positions(given.features if isinstance(given, Reason) else given))
        with suppress(Undecided):  # with no time left, the features that need no proof stand in
            if crowd is not None and isinstance(given, Reason) and given.sample is None:
                box = problem.space.box(given.conditions)
                if contains(question.features, box, question.point) and question.counterexample(box) is None:
                    return given
            if not question.suffices(features):
                raise SufficeError("The reason given for a notice is not sufficient. `audit` can repair it.")
            kind, progress = KINDS["axpc" if instance.constrained else "axp"], Progress(features)
    elif crowd is not None and not (broad := stated_broad(instance, broaden(question, crowd))).unread:
        return broad
    found = answer(instance, question, kind, progress, problem.by_importance, reword=True, wide=crowd is not None)
    return found.model_reason or found


def _most_precise(problem: Problem, population: Population, reason: Reason, letter: Letter, most: int) -> _Selected:
    """The row's values of those features that keep the most precision."""
    every = sorted(problem.space.positions(reason.features), key=lambda at: -problem.reading.importance[at])
    candidates = [position for position in every if position not in letter.barred]
    chosen = select(population, candidates, most, Settings(), reason.minimal and candidates == every)
    spans = {position: population.question.kept[position] for position in chosen.ranked}
    withheld: list[Part] = [(position,) for position in every if position in letter.barred]
    return _Selected(_coded(letter, [(at,) for at in spans]), spans, {}, withheld, chosen.best, chosen.stopped)


@once
def _typical(problem: Problem) -> dict[Part, Typical]:
    return {}


def _adverse(
    problem: Problem, question: Question, crowd: Crowd, reason: Reason, letter: Letter, most: int
) -> _Selected:
    """The reason's conditions on features that count toward the class, by how much they do."""
    box, known, stopped = problem.space.box(reason.conditions), _typical(problem), None
    held = [position for position in reversed(problem.by_importance) if box[position] is not None]
    effects: dict[Part, Effect] = {}
    try:
        for part in dict.fromkeys(map(letter.part, held)):
            if part not in known:
                known[part] = factors.typical(crowd, part)
            effects[part] = factors.effect(question, crowd, part, known[part], held)
    except Undecided as cause:
        stopped = str(cause)
    against = [part for part, own in effects.items() if own.size > (0, 0)]
    against.sort(key=lambda part: effects[part].size, reverse=True)
    withheld = [part for part in against if part[0] in letter.barred]
    candidates = _coded(letter, [part for part in against if part not in withheld])
    candidates.sort(key=lambda parts: _total(effects, parts), reverse=True)
    whole = len(candidates) <= most and {*held} <= {at for parts in candidates for part in parts for at in part}
    if not whole and candidates:
        least = factors.SLIGHT * _total(effects, candidates[0])
        candidates = [parts for parts in candidates if not 0 < _total(effects, parts) < least]

    def stated(parts: Sequence[Part]) -> dict[int, Span]:
        found: dict[int, Span] = {}
        for part in parts:
            if len(part) > 1:
                found |= {position: question.kept[position] for position in part}
            else:  # a whole reason keeps its conditions, and so its proof
                better = math.nan if whole else effects[part].better
                found[part[0]] = factors.sayable(question, part[0], box[part[0]], better)
        return found

    spans = list(map(stated, candidates))
    meets = [crowd.meet([own.get(position) for position in range(len(box))]) for own in spans]
    chosen = factors.choose([_total(effects, own) for own in candidates], meets, crowd.classes == question.label, most)
    said = {position: span for at in chosen for position, span in spans[at].items()}
    return _Selected([candidates[at] for at in chosen], said, effects, withheld, False, stopped)


def _coded(letter: Letter, parts: Sequence[Part]) -> list[list[Part]]:
    """Parts that share a reason code, together."""
    found: dict[object, list[Part]] = {}
    for part in parts:
        found.setdefault(letter.codes.get(part[0], part), []).append(part)
    return list(found.values())


def _total(effects: dict[Part, Effect], parts: Sequence[Part]) -> float:
    return float(np.sum([effects[part].alone for part in parts]))


def _factor(instance: Instance, letter: Letter, parts: Sequence[Part], listed: _Selected) -> Factor:
    columns, text = instance.names(at for part in parts for at in part), letter.text
    if not listed.effects:
        return Factor(columns[0], text(instance, parts, {}), letter.codes.get(parts[0][0]), columns, None)
    effect = float(f"{_total(listed.effects, parts):.3g}")
    return Factor(columns[0], text(instance, parts, listed.spans), letter.codes.get(parts[0][0]), columns, effect)
