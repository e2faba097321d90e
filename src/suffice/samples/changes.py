"""Why not another class: the rows of the sample that get one and differ least (d-CXp)."""

from collections.abc import Iterator

import numpy as np

from suffice.results.change import Change, Reached
from suffice.results.claims import Scope, claim, ready
from suffice.samples.examples import by_nearness, example
from suffice.samples.lattice import Lattice


def minimal_changes(question: Lattice, among: int, scope: Scope) -> Iterator[Change]:
    """For each minimal set of columns in which one of some rows differs, the nearest such row. Shortest first."""
    question.tick()
    rows, differs = by_nearness(question, among)
    fewest = int(differs[:, :1].sum())
    while len(rows):
        changed = differs[:, 0]
        found, least = example(question, int(rows[0])), "fewest" if changed.sum() == fewest else "minimal"
        names = tuple(
            question.sample.names[at] for at, moved in zip(question.sample.used, changed, strict=True) if moved
        )
        yield Change((claim(least, True, scope),), question.label, names, (found.outcome,), ready(Reached(found)))
        question.tick()
        others = np.flatnonzero(~differs[changed].all(axis=0))
        rows, differs = rows[others], differs[:, others]
