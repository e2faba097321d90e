"""`protected`: whether some features decided a row's class, directly or through the constraints."""

from collections.abc import Iterable
from typing import Any

from suffice.constraints.theory import Theory
from suffice.errors import SufficeError, Undecided
from suffice.explainer.answers import answer
from suffice.explainer.derived import check_protected
from suffice.problem import Problem
from suffice.reasoning.beyond import outward
from suffice.reasoning.examples import example
from suffice.reasoning.kinds import KINDS
from suffice.reasoning.minimal import Progress, everything
from suffice.reasoning.proxies import flip_by, implying, narrowing, without_proxy
from suffice.results.claims import Claim, claim
from suffice.results.protection import Protection
from suffice.space.features import bits


def protected(problem: Problem, row: Any, features: Iterable[str], widen: bool, time_limit: float | None) -> Protection:
    positions, names = problem.known(features)
    if not names:
        raise SufficeError("Name at least one protected feature.")
    check_protected(problem, names)
    instance, guarded, every = problem.instance(row, True, time_limit), set(positions), set(range(len(problem.space)))
    first = instance.question()
    others = everything(first).features - guarded

    def claims(theory: Theory, *answers: bool | None, stopped: str | None = None) -> tuple[Claim, ...]:
        pairs = zip(("avoidable", "implied", "independent"), answers, strict=True)
        return tuple(claim(what, holds, instance.scope(theory), stopped) for what, holds in pairs)

    try:
        question, point = flip_by(first, guarded)
        if point is not None:
            flip = instance.example(example(question, every - guarded, point))
            flips = claims(problem.theory, False, True, False)
            return Protection(flips, instance.prediction, names, None, {}, flip, question is first)
    except Undecided as cause:
        return Protection(
            claims(problem.theory, None, None, None, stopped=str(cause)), instance.prediction, names, None, {}
        )

    found: dict[int, set[int]] = {}
    start = implied = independent = stopped = None
    instance = instance.stretched(question.oracle)
    try:
        # The data's bounds on a number that is tied to a protected one would narrow that in their turn.
        *_, question = outward(
            question, question.rivals, question.box(every - guarded.union(*map(problem.theory.linked, guarded)))
        )
        instance = instance.stretched(question.oracle)
        start = without_proxy(question, guarded, implying(question, guarded), found)
        implied = start is None
        if implied:
            independent = False
        else:
            found = {}
            clean = without_proxy(question, guarded, narrowing(question, guarded), found)
            independent = clean is not None
            start = clean if independent else start
    except Undecided as cause:
        stopped = str(cause)
    # A preferred reason lies inside the closure of the set that it starts from, so it gives away no more.
    kind, progress = KINDS["axpc" if start is None else "pcpi"], Progress(others if start is None else start)
    reason = answer(instance, question, kind, progress, problem.by_importance, reword=True, wide=widen)
    links = found.items() if independent is False else ()
    proxies = {instance.names(bits(mask)): instance.names(sorted(betrayed)) for mask, betrayed in links}
    return Protection(
        claims(question.theory, True, implied, independent, stopped=stopped),
        instance.prediction,
        names,
        reason,
        proxies,
    )
