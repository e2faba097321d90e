"""From a sufficient box to a `Reason`, and the evidence that it builds later."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.auditing.witnesses import witness
from suffice.constraints.theory import Theory
from suffice.errors import Undecided
from suffice.explainer.reaches import reach_of, score_of
from suffice.oracles.question import Question
from suffice.problem import Instance
from suffice.reasoning import kinds
from suffice.reasoning.beyond import opened, resting
from suffice.reasoning.broad import Broad
from suffice.reasoning.examples import example, refutes, storable
from suffice.reasoning.kinds import BROAD, KINDS, Kind
from suffice.reasoning.minimal import Progress
from suffice.reasoning.widening import widen
from suffice.results.claims import Claim, Later, claim
from suffice.results.examples import Example
from suffice.results.reach import Reach
from suffice.results.reason import Reason, Wording
from suffice.space import Box, Point, Space
from suffice.space.conditions import Condition


@dataclass(eq=False)
class ModelProver:
    instance: Instance
    box: Box
    known: Sequence[Point]  # counterexamples already met
    #: Whether a witness need only meet the other conditions. Otherwise it keeps the row's values there.
    loose: bool = False
    _witnesses: dict[str, Example] | Undecided | None = None

    @property
    def space(self) -> Space:
        return self.instance.oracle.theory.space

    def rule(self) -> Wording:
        instance, oracle = self.instance, self.instance.oracle
        spans = {at: span for at, span in enumerate(opened(oracle, instance.rivals, self.box)) if span is not None}
        return Wording(
            instance.conditions(oracle, spans), bounds_of(instance, self.box), instance.write(instance.row.point)
        )

    def reach(self) -> Reach | None:
        return reach_of(self.instance, opened(self.instance.oracle, self.instance.rivals, self.box))

    def covers(self, frame: Any) -> NDArray[np.bool_]:
        return covered(self.instance.oracle.theory, self.box, frame)

    def witnesses(self, deadline: float | None = None) -> dict[str, Example]:
        """Given a `deadline`, as in a run over a table, a failure is final."""
        if isinstance(self._witnesses, Undecided):
            raise self._witnesses
        if self._witnesses is None:
            question, found = self.instance.question(deadline), {}
            held = {position for position, span in enumerate(self.box) if span is not None}
            for position, name in zip(sorted(held), self.instance.names(sorted(held)), strict=True):
                try:
                    if self.loose:
                        point = witness(question, self.box, position, self.known)
                    else:
                        point = self._keeping(question, held - {position}, position)
                except Undecided as cause:
                    failure = Undecided(f"No witness for {name!r} could be built: {cause}.")
                    self._witnesses = None if deadline is None else failure
                    raise failure from None
                assert point is not None
                found[name] = self.instance.example(point)
            self._witnesses = found
        return self._witnesses

    def _keeping(self, question: Question, held: set[int], needed: int) -> Point:
        """A known point stands in if time runs out."""
        try:
            return example(question, held, None, needed)
        except Undecided:
            for point in self.known:
                if question.changed(point).isdisjoint(held):
                    return storable(question, point, partial(refutes, question)) or point
            raise


def covered(theory: Theory, box: Box, frame: Any) -> NDArray[np.bool_]:
    """Which rows of a table are feasible, and lie in a box."""
    points, inside = theory.space.read_all(frame, strict=False)
    inside &= theory.space.meet(box, points)
    inside[inside] = theory.hold(points[inside])
    return inside


def bounds_of(instance: Instance, box: Box) -> tuple[Condition, ...]:
    """What a proof about a box takes from the data's range."""
    return instance.conditions(instance.oracle, resting(instance.oracle, instance.rivals, box))


def stated(
    prover: ModelProver, kind: Kind, progress: Progress, stopped: str | None = None, wide: bool = False
) -> Reason:
    """A proved box in the user's terms, with what else is known of it."""
    instance, theory = prover.instance, prover.instance.oracle.theory
    scope, positions, reads = instance.scope(theory), sorted(progress.features), instance.problem.reading.reads
    claims = [Claim("sufficient", "proved", scope)]
    if progress.minimal or stopped:
        claims.append(claim("minimal", progress.minimal or None, scope, stopped))
    if kind.maximal and theory.tied and (progress.maximal or stopped):
        claims.append(claim("preferred", progress.maximal or None, scope, stopped))
    if wide or (stopped and not any(own.stopped for own in claims)):
        claims.append(claim("widest", not stopped or None, scope, stopped))
    unread = () if progress.features <= reads else instance.names(at for at in positions if at not in reads)
    names = instance.names(positions)
    wording, reach, score = Later(prover.rule), Later(prover.reach), Later(score_of, instance)
    return Reason(
        tuple(claims), instance.prediction, names, kind.name, wording, prover, unread, _reach=reach, _score=score
    )


def answer(
    instance: Instance,
    question: Question,
    kind: Kind,
    progress: Progress,
    order: Sequence[int],
    *,
    reword: bool,
    wide: bool,
) -> Reason:
    """Improves a sufficient set into a reason of this kind."""
    return finish(instance, question, kind, progress, kinds.find(question, kind, progress, order, reword), wide=wide)


def finish(
    instance: Instance, question: Question, kind: Kind, progress: Progress, stopped: str | None, *, wide: bool
) -> Reason:
    """Widens a reason if asked, and adds the model's own where it names features that the model never reads."""
    box, problem = question.box(progress.features), instance.problem
    if stopped is None and wide:
        try:
            widen(question, box)
        except Undecided as cause:
            stopped = str(cause)
    reason = stated(ModelProver(instance, box, question.counterexamples), kind, progress, stopped, wide)
    if not (kind.maximal and reason.unread):
        return reason
    start = Progress(set(problem.reading.reads))
    own = answer(instance, question, KINDS["axpc"], start, problem.by_importance, reword=False, wide=wide)
    return replace(reason, model_reason=own)


def stated_broad(instance: Instance, found: Broad) -> Reason:
    progress = Progress({at for at, span in enumerate(found.box) if span is not None}, found.witnesses is not None)
    prover = ModelProver(instance, found.box, found.witnesses or (), loose=True)
    reason = stated(prover, BROAD, progress, found.stopped)
    return replace(reason, claims=(*reason.claims, *[Claim("broadest", "proved", reason.scope)] * found.broadest))
