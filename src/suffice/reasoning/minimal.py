"""Subset-minimal reasons (AXp and AXpc), by deletion."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from suffice.oracles.question import Question


@dataclass
class Progress:
    """The best sufficient set so far, and what is proved of it. It is valid whenever a search stops."""

    features: set[int]
    minimal: bool = False
    maximal: bool = False  # no sufficient set covers strictly more feasible rows


def everything(question: Question) -> Progress:
    """A sufficient set that needs no search. A feature that is neither read nor tied cannot matter."""
    return Progress(set(question.oracle.reading.reads | question.theory.tied))


def shrink(question: Question, progress: Progress, order: Iterable[int]) -> None:
    """Tries to delete each feature in turn. `order` must hold them all."""
    features = progress.features
    box = question.box(features)
    known = list(question.contrasts()) if question.counterexamples else ()
    counterexample = question.counterexample
    for feature in order:
        if feature not in features or (known and _needed(feature, features, known)):
            continue
        kept, box[feature] = box[feature], None
        if counterexample(box) is None:
            features.remove(feature)
        else:
            box[feature] = kept
    progress.minimal = True


def surplus(question: Question, features: Collection[int]) -> int | None:
    """A feature that a sufficient set can do without, if it has one."""
    return next((feature for feature in features if question.suffices(set(features) - {feature})), None)


def _needed(feature: int, features: set[int], contrasts: Iterable[frozenset[int]]) -> bool:
    return any(feature in contrast and len(contrast & features) == 1 for contrast in contrasts)
