"""The leaves of a single tree, as sets of atoms."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.counting.measure import Measure
from suffice.models.trees import Trees

Leaf: TypeAlias = dict[int, NDArray[np.bool_]]  # for each feature on its path, the atoms that reach it


def leaves(measure: Measure, tree: Trees) -> Iterator[tuple[Leaf, bool]]:
    """Each leaf that some atoms reach, and whether it gives the row's class."""
    nodes, marginals, question = tree.nodes, measure.marginals, measure.question
    model = question.oracle.reading.model
    seen = {}
    stack: list[tuple[int, Leaf]] = [(int(tree.roots[0]), {})]
    while stack:
        node, leaf = stack.pop()
        tested = int(nodes.input[node])
        if tested < 0:
            inside = (own.values[leaf[f].argmax() if f in leaf else 0] for f, own in enumerate(marginals))
            yield leaf, question.oracle.reading.classify(tuple(map(float, inside))) == question.label
            continue
        position = model.inputs[tested].column
        if tested not in seen:
            raw = measure.space.features[position].decode_all(marginals[position].values)
            seen[tested] = model.inputs[tested].encode(raw)
        left = nodes.goes_left(node, seen[tested])
        for child, side in ((nodes.left[node], left), (nodes.right[node], ~left)):
            reach = side & leaf.get(position, True)
            if reach.any():
                stack.append((int(child), leaf | {position: reach}))
