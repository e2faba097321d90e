"""A linear model or a network is searched within bounds, and those that come from the data must prove nothing."""

from collections.abc import Iterable, Iterator

from suffice.errors import Undecided, listing
from suffice.oracles import Oracle
from suffice.oracles.question import Question
from suffice.space import Box, Interval


def resting(oracle: Oracle, classes: tuple[int, ...], box: Box) -> dict[int, Interval]:
    """The bounds without which a box may hold a row of these classes, if it holds none within them."""
    found = {}
    for position, limit in oracle.limits(classes).items():
        whole = oracle.unbounded.domains[position]
        span = whole if box[position] is None else box[position]
        low = limit.low if max(span.low, whole.low) < limit.low else whole.low
        high = limit.high if limit.high < min(span.high, whole.high) else whole.high
        if (low, high) != whole[:2]:
            found[position] = Interval(low, high, whole.missing)
    return found


def outward(question: Question, classes: tuple[int, ...], box: Box) -> Iterator[Question]:
    """The question, and again within ever wider bounds for as long as a proof about a box would rest on them.

    So if none of them has a row of the classes in the box, there is none at all. Raises `Undecided` at the widest.
    """
    while True:
        yield question
        if not (positions := resting(question.oracle, classes, box)):
            return
        if (oracle := question.oracle.wider(positions)) is None:
            raise unbounded(question, positions)
        question = question.under(oracle)


def unbounded(question: Question, positions: Iterable[int]) -> Undecided:
    names = listing(question.features[position].name for position in positions)
    return Undecided(f"the constraints set no bounds for {names}, and the data's range proves nothing")


def opened(oracle: Oracle, classes: tuple[int, ...], box: Box) -> Box:
    """A sufficient box, with each range that ends at a needless bound carried on to the end of its domain."""
    wide = box.copy()
    for position, limit in oracle.limits(classes).items():
        span, own = box[position], oracle.theory.domains[position]
        if span is not None and span.low < span.high:
            low, high = (
                limit.low if span.low <= own.low else span.low,
                limit.high if span.high >= own.high else span.high,
            )
            wide[position] = Interval(low, high, span.missing)
    return wide
