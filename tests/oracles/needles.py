"""Boxes that hold just one row of a class, where a bound that is slightly too low gives a false proof."""

import math

import numpy as np

from suffice.space import Choice, Interval


def check_needles(problem, points, predicted, margins, rng, count):
    """`points` is a full grid of whole numbers from zero. The rows that win by least are the likeliest needles."""
    features, tops, narrow = problem.space.features, points.max(axis=0), np.argsort(margins, kind="stable")
    for _ in range(count):
        row = narrow[int(len(points) * rng.random() ** 4)]
        needle, label = points[row], int(predicted[row])
        box = [
            (2 << int(top)) - 1 if isinstance(f, Choice) else Interval(0, top)
            for f, top in zip(features, tops, strict=True)
        ]
        left = points[(predicted == label) & (np.arange(len(points)) != row)]
        while len(left):
            other = left[rng.randrange(len(left))]
            at = rng.choice(np.flatnonzero(other != needle).tolist())
            if isinstance(features[at], Choice):
                box[at], left = box[at] & ~(1 << int(other[at])), left[left[:, at] != other[at]]
            elif other[at] < needle[at]:
                box[at], left = box[at]._replace(low=other[at] + 1), left[left[:, at] > other[at]]
            else:
                box[at], left = box[at]._replace(high=other[at] - 1), left[left[:, at] < other[at]]
        search = problem.oracle.search(tuple(points[rng.randrange(len(points))].tolist()))
        assert search.find(box, (label,), math.inf) == tuple(needle), (box, label)
