"""Which features are in every reason, in some, or in none."""

from collections import Counter
from collections.abc import Iterator, Sequence

from suffice.oracles.question import Question
from suffice.reasoning import enumeration
from suffice.reasoning.beyond import resting
from suffice.reasoning.duality import Family, reasons_among
from suffice.reasoning.kinds import Kind
from suffice.reasoning.minimal import everything
from suffice.space import Point
from suffice.space.features import bits


class Tally:
    """What the reasons met so far say of each feature. It is valid whenever the search stops."""

    def __init__(self, question: Question) -> None:
        self.candidates = frozenset(everything(question).features)
        self.total = 0
        self.counts: Counter[int] = Counter()
        self.holding: dict[int, int] = {}  # for a feature, the shortest reason with it
        self.lacking: dict[int, int] = {}
        self.flips: dict[int, Point] = {}  # a row that changes this feature alone and gets another class
        self.finished = False
        #: The numbers whose bounds from the data the reasons rest on. Those are not shown to be irrelevant.
        self.bounded = resting(question.oracle, question.rivals, question.box(())).keys() | set()
        self._size = len(question.features)

    def note(self, reason: int) -> None:
        self.total += 1
        self.counts.update(bits(reason))
        size = reason.bit_count()
        for feature in range(self._size):
            shortest = self.holding if reason >> feature & 1 else self.lacking
            if feature not in shortest or size < shortest[feature].bit_count():
                shortest[feature] = reason

    def status(self, feature: int) -> str | None:
        if feature in self.holding and feature in self.lacking:
            return "some"
        if feature in self.flips or (self.finished and feature in self.holding):
            return "every"
        if feature in self.bounded:
            return None
        return "none" if self.finished or feature not in self.candidates else None


def survey(question: Question, kind: Kind, order: Sequence[int], tally: Tally, limit: int | None) -> None:
    """Counts the minimal reasons of a kind, up to a limit. May raise `Undecided`."""
    for feature in sorted(tally.candidates):
        if (point := question.counterexample(question.box(tally.candidates - {feature}))) is not None:
            tally.flips[feature] = point
    masks: Iterator[int]
    if kind.maximal and question.theory.tied:
        masks = (mask for mask, _ in enumeration.reasons(question, kind, order, shortest_first=False))
    else:
        masks = _telling_first(reasons_among(question, tally.candidates), tally)
    for mask in masks:
        tally.note(mask)
        if limit is not None and tally.total >= limit:
            return
    tally.finished = True


def _telling_first(reasons: Family, tally: Tally) -> Iterator[int]:
    """Every minimal reason, with those first that settle a feature."""
    whole, contrasts = reasons.everything, reasons.dual
    yield reasons.add(reasons.minimise(whole))
    for feature in reversed(reasons.order):
        if feature not in tally.flips and feature not in tally.lacking:
            yield reasons.add(reasons.minimise(whole ^ 1 << feature))
    for _ in reasons.explore():
        yield from reasons.found[tally.total :]
        # All that a minimal contrast leaves alone, with one feature of it, suffices only thanks to that one.
        for contrast in contrasts.found[-1:]:
            for feature in bits(contrast):
                if feature not in tally.holding:
                    yield reasons.add(reasons.minimise(whole ^ contrast | 1 << feature))
