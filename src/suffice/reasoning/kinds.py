"""The seven kinds of reason, and how to find or check one of each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from suffice.errors import SufficeError, Undecided, suggestion
from suffice.oracles.question import Question
from suffice.reasoning.coverage import broader, closure, prefer
from suffice.reasoning.minimal import Progress, shrink, surplus
from suffice.space import Point


@dataclass(frozen=True)
class Kind:
    name: str
    constrained: bool  # judged over the feasible rows, and not only each feature's own domain
    minimal: bool  # no value can be dropped
    maximal: bool  # no sufficient set covers strictly more


KINDS = {
    kind.name: kind
    for kind in (
        Kind("waxp", constrained=False, minimal=False, maximal=False),
        Kind("axp", constrained=False, minimal=True, maximal=False),
        Kind("waxpc", constrained=True, minimal=False, maximal=False),
        Kind("axpc", constrained=True, minimal=True, maximal=False),
        Kind("cpi", constrained=True, minimal=False, maximal=True),
        Kind("mcpi", constrained=True, minimal=True, maximal=True),
        Kind("pcpi", constrained=True, minimal=True, maximal=True),
    )
}  #: A box that is chosen by the rows that it covers. Unlike the others it is no set of the row's own values.
BROAD = Kind("broad", constrained=True, minimal=True, maximal=False)


def kind_named(name: object) -> Kind:
    if isinstance(name, str) and name == BROAD.name:
        raise SufficeError("The kind 'broad' is for `why`, and for checking the reason that it gave. Try 'pcpi' here.")
    if not isinstance(name, str) or name not in KINDS:
        raise SufficeError(f"There is no kind {name!r}.{suggestion(name, [*KINDS, BROAD.name])}")
    return KINDS[name]


def find(question: Question, kind: Kind, progress: Progress, order: Sequence[int], reword: bool) -> str | None:
    """Improves a sufficient set until it is minimal and of this kind. Returns what stopped it, if anything did."""
    try:
        if kind.maximal:
            prefer(question, progress, order, reword)
        else:
            shrink(question, progress, order)
    except Undecided as cause:
        return None if progress.maximal else str(cause)
    return None


@dataclass(frozen=True)
class Fault:
    """Why a set of features is not of some kind."""

    flaw: str  # "insufficient", "subsumed" or "redundant"
    counterexample: Point | None = None
    better: set[int] | None = None


def fault(question: Question, kind: Kind, features: Collection[int]) -> Fault | None:
    """None when the features are a reason of this kind. Raises `Undecided` if the search stops first."""
    point = question.counterexample(question.box(features))
    if point is not None:
        return Fault("insufficient", counterexample=point)
    if kind.minimal and (extra := surplus(question, features)) is not None:
        return Fault("redundant", better=set(features) - {extra})
    if kind.maximal:
        closed = closure(question, features)
        if not (kind.minimal and closed == set(features)) and (better := broader(question, closed)) is not None:
            return Fault("subsumed", better=better)
    return None
