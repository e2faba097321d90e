"""`relevance`: for each feature, whether it is in every reason, in some, or in none."""

from typing import Any

from suffice.errors import Undecided, listing
from suffice.explainer.answers import ModelProver, stated
from suffice.problem import Instance, Problem
from suffice.reasoning.examples import example
from suffice.reasoning.kinds import KINDS, Kind, kind_named
from suffice.reasoning.minimal import Progress
from suffice.reasoning.relevance import Tally, survey
from suffice.results.claims import Later, claim
from suffice.results.examples import braced, values_of
from suffice.results.listing import read_limit
from suffice.results.reason import Reason
from suffice.results.relevance import Evidence, Relevance
from suffice.space.conditions import quote_name
from suffice.space.features import bits

_JUDGED_AS = {"waxp": "axp", "waxpc": "axpc", "cpi": "mcpi", "pcpi": "mcpi"}


def relevance(problem: Problem, row: Any, name: str, limit: int | None, time_limit: float | None) -> Relevance:
    kind, limit = KINDS[_JUDGED_AS.get(kind_named(name).name, name)], read_limit(limit)
    instance, names = problem.instance(row, kind.constrained, time_limit), problem.space.names
    question = instance.question()
    tally = Tally(question)
    try:
        survey(question, kind, problem.by_importance, tally, limit)
        stopped = None if tally.finished else f"the limit of {limit:,} was reached"
    except Undecided as cause:
        stopped = str(cause)
    return Relevance(
        (claim("exhaustive", tally.finished or None, instance.scope(question.theory), stopped),),
        instance.prediction,
        instance.names(sorted(tally.holding.keys() | tally.flips.keys())),
        kind.name,
        {own: tally.status(position) for position, own in enumerate(names)},
        {own: tally.counts[position] / tally.total if tally.total else None for position, own in enumerate(names)},
        tally.total,
        Later(_evidence, instance, kind, tally),
    )


def _evidence(instance: Instance, kind: Kind, tally: Tally) -> dict[str, Evidence]:
    question, names, evidence = instance.question(), instance.problem.space.names, {}

    def reason(mask: int | None) -> Reason | None:
        if mask is None:
            return None
        return stated(
            ModelProver(instance, question.box(bits(mask)), ()), kind, Progress(set(bits(mask)), True, kind.maximal)
        )

    for position, name in enumerate(names):
        holding, lacking, row = reason(tally.holding.get(position)), reason(tally.lacking.get(position)), None
        if position in tally.flips:
            row = instance.example(example(question, set(range(len(names))) - {position}, tally.flips[position]))
            text = f"the class changes with {row.changes}"
        elif position not in tally.candidates:
            text = "the model never reads it"
        elif holding and lacking:
            text = f"in {braced(holding.features)}, not in {braced(lacking.features)}"
        elif position in tally.bounded and not holding:
            text = "in no reason found, but they rest on its bounds in the data; the constraints can set others"
        elif tally.finished:
            text = "by the full list of reasons"
        else:
            text = f"in {'every' if holding else 'no'} reason found so far"
        evidence[name] = Evidence(text + _stand_ins(instance, tally, position), holding, lacking, values_of(row))
    return evidence


def _stand_ins(instance: Instance, tally: Tally, position: int) -> str:
    """A reason may name a column that the model never reads, in place of one that it does read."""
    reads, linked, held = instance.problem.reading.reads, instance.oracle.theory.linked(position), tally.holding
    if position in held and position not in reads:
        words, others = "the model never reads it, but", linked & reads
    elif position in reads and position not in held and position not in tally.flips:
        words, others = "but the model reads it, and", linked & held.keys()
    else:
        return ""
    return f"; {words} the constraints tie it to {listing(map(quote_name, instance.names(sorted(others))))}" * bool(
        others
    )
