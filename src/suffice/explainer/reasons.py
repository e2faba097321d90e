"""`why`, `check` and `all_why`."""

import numbers
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from suffice.auditing import repair
from suffice.auditing.counterexamples import example_in
from suffice.auditing.rules import heed_class
from suffice.clock import TIME_LIMIT
from suffice.errors import SufficeError, Undecided
from suffice.explainer.answers import ModelProver, answer, bounds_of, finish, stated, stated_broad
from suffice.explainer.posing import pose
from suffice.problem import Instance, Problem
from suffice.reasoning import enumeration, kinds
from suffice.reasoning.broad import broaden
from suffice.reasoning.examples import example
from suffice.reasoning.kinds import BROAD, KINDS, Kind, kind_named
from suffice.reasoning.minimal import Progress, everything
from suffice.reasoning.smallest import smallest
from suffice.results.check import Check, judged
from suffice.results.claims import Later, claim, ready
from suffice.results.examples import Example
from suffice.results.listing import Listing
from suffice.results.reason import Reason
from suffice.space import Point, Space
from suffice.space.features import bits
from suffice.tables.values import to_json


class WhyOptions(NamedTuple):
    kind: str | None = None
    smallest: bool = False
    order: Iterable[str] | None = None
    widen: bool = True
    costs: Mapping[str, float] | None = None
    time_limit: float | None = TIME_LIMIT

    def kind_for(self, problem: Problem) -> Kind:
        """The kind that is asked for, or the default."""
        if self.kind is not None and not (isinstance(self.kind, str) and self.kind == BROAD.name):
            return kind_named(self.kind)
        steered = self.smallest or self.order is not None or self.costs is not None or not self.widen
        if not steered and problem.crowd is not None:
            return BROAD
        if self.kind is None:
            return KINDS["pcpi"]
        if steered:
            raise SufficeError("A broad reason takes no smallest, costs, order or widen=False. Try the kind 'pcpi'.")
        raise SufficeError("A broad reason needs data (--data) with rows that meet the constraints.")


def why(problem: Problem, row: Any, options: WhyOptions) -> Reason:
    kind, reword = options.kind_for(problem), options.order is None
    if kind is BROAD and problem.crowd is not None:
        instance = problem.instance(row, True, options.time_limit)
        return stated_broad(instance, broaden(instance.question(), problem.crowd))
    instance, order = (
        problem.instance(row, kind.constrained, options.time_limit),
        deletions(problem, kind, options.order),
    )
    question = instance.question()
    progress = everything(question)
    if not options.smallest and options.costs is None:
        return answer(instance, question, kind, progress, order, reword=reword, wide=options.widen)
    if not isinstance(options.smallest, numbers.Integral | np.bool_):
        raise SufficeError(f"smallest is True or False, not {options.smallest!r}.")
    found = smallest(question, kind, progress, order, read_costs(problem.space, options.costs), reword=reword)
    reason = finish(instance, question, kind, progress, found.stopped, wide=options.widen)
    what = "smallest" if options.costs is None else "cheapest"
    least = claim(what, not found.stopped or None, reason.scope, found.stopped, found.lower_bound)
    return replace(reason, claims=(*reason.claims, least), cost=found.cost)


def check(
    problem: Problem, row: Any, given: Iterable[str] | Reason, name: str | None, time_limit: float | None
) -> Check:
    if isinstance(given, Reason) and given.kind == BROAD.name and name in (None, BROAD.name):
        return _check_box(problem, row, given, time_limit)
    kind = kind_named("pcpi" if name is None else name)
    positions = sorted(problem.space.positions(given.features if isinstance(given, Reason) else given))
    instance = problem.instance(row, kind.constrained, time_limit)
    if isinstance(given, Reason):
        heed_class(given.prediction, problem.labels, instance.label)
    question, fault, better, stopped = instance.question(), None, None, None
    try:
        fault = kinds.fault(question, kind, positions)
    except Undecided as cause:
        stopped = str(cause)
    if fault is not None and fault.better is not None:
        order = deletions(problem, kind, None)
        better = answer(instance, question, kind, Progress(fault.better), order, reword=True, wide=False)
    claims = judged(
        kind.minimal, kind.maximal, None if fault is None else fault.flaw, stopped, instance.scope(question.theory)
    )
    refuting = Later(counterexample, instance, positions, None if fault is None else fault.counterexample)
    bounds = bounds_of(instance, question.box(positions))
    return Check(claims, instance.prediction, instance.names(positions), kind.name, better, refuting, bounds)


def _check_box(problem: Problem, row: Any, given: Reason, time_limit: float | None) -> Check:
    """Judges a reason's own conditions, which the row must meet."""
    instance, question, explanation, _, _ = pose(problem, row, given, None, True, time_limit)
    box, flaw, point, better, stopped = repair.home(question, explanation.conditions), None, None, None, None
    try:
        if (point := question.counterexample(box)) is not None:
            flaw, point = "insufficient", example_in(question, box)
        elif repair.needless(question, explanation.conditions) is not None:
            mended = repair.refine(question, box, explanation.features, False)
            prover = ModelProver(instance, question.box(mended.progress.features), (), loose=True)
            flaw, better = "redundant", stated(prover, BROAD, mended.progress, mended.stopped)
    except Undecided as cause:
        stopped = str(cause)
    claims = judged(True, False, flaw, stopped, instance.scope(question.theory))
    refuting = ready(None if point is None or stopped else instance.example(point))
    return Check(claims, instance.prediction, given.features, BROAD.name, better, refuting, bounds_of(instance, box))


def counterexample(instance: Instance, held: Collection[int], known: Point | None) -> Example | None:
    return None if known is None else instance.example(example(instance.question(), held, known))


def all_why(
    problem: Problem,
    row: Any,
    name: str,
    shortest_first: bool,
    limit: int | None,
    widen: bool,
    time_limit: float | None,
) -> Listing[Reason]:
    kind = kind_named(name)
    instance = problem.instance(row, kind.constrained, time_limit)
    question, order = instance.question(), deletions(problem, kind, None)

    def reasons() -> Iterator[Reason]:
        for mask, minimal in enumeration.reasons(question, kind, order, shortest_first):
            progress = Progress(set(bits(mask)), minimal, kind.maximal)
            if minimal and (widen or (kind.maximal and not progress.features <= problem.reading.reads)):
                # A question of its own keeps each reason, and the order, free of what was widened before.
                yield finish(instance, question.under(question.oracle), kind, progress, None, wide=widen)
            else:
                yield stated(ModelProver(instance, question.box(progress.features), ()), kind, progress)

    about = {
        "prediction": to_json(instance.prediction),
        "kind": kind.name,
        "space": str(instance.scope(question.theory)),
    }
    return Listing(reasons(), question, instance.seconds, limit, "reason", about)


def deletions(problem: Problem, kind: Kind, first: Iterable[str] | None) -> Sequence[int]:
    """The order in which to try deleting features."""
    default = problem.by_importance if kind.maximal else range(len(problem.space))
    return default if first is None else list(dict.fromkeys([*problem.space.positions(first), *default]))


def read_weights(space: Space, weights: Any, name: str) -> dict[int, float]:
    """A user's number for each of some features, by position."""
    if not hasattr(weights, "items"):
        raise SufficeError(f"{name} maps feature names to numbers, such as {{{space.names[0]!r}: 2}}.")
    found = {}
    for feature, weight in weights.items():
        [position] = space.positions([feature])
        if not isinstance(weight, numbers.Real) or weight < 0 or not weight <= 1e300:
            raise SufficeError(f"In {name}, {str(feature)!r} needs a finite number of 0 or more, not {weight!r}.")
        found[position] = float(weight)
    return found


def read_costs(space: Space, costs: Any) -> list[float] | None:
    """One cost a feature. Those that the user leaves out cost 1."""
    if costs is None:
        return None
    given = read_weights(space, costs, "costs")
    return [given.get(position, 1.0) for position in range(len(space))]
