"""A box against the data: how many rows it covers, which conditions say most, and how each is best read."""

import math
from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray

from suffice.models.model import Figure, Model
from suffice.problem import Instance, Problem
from suffice.results.reach import ASIDE, KNOWN, Reach, Score
from suffice.space import Box, Choice, Point, Span
from suffice.space.conditions import describe, quote_name
from suffice.space.crowd import Crowd
from suffice.tables.values import plain

_MAIN = 4  # conditions
_ENOUGH = 0.99  # the precision over the data at which the rest are provisos


def reach_of(instance: Instance, box: Box) -> Reach | None:
    if (crowd := instance.problem.crowd) is None:
        return None
    held = {position: span for position, span in enumerate(box) if span is not None}
    features, domains = crowd.space.features, instance.problem.theory.domains
    meets = {position: features[position].hold(span, crowd.points[:, position]) for position, span in held.items()}
    main, similar = _main(meets, crowd.outside(instance.rivals))
    words = {features[position].name: _words(instance, crowd, position, span) for position, span in held.items()}
    odd = any(domains[at] & ~f.listed if isinstance(f := features[at], Choice) else domains[at].missing for at in held)
    return Reach(int(crowd.meet(box).sum()), crowd.rows, instance.names(main), similar, words, ASIDE * odd)


def figure_at(problem: Problem, point: Point) -> Figure | None:
    figure = problem.model.library.figure
    return figure and figure(problem.space.model_input(np.array([point])), problem.reading.classify(point))


def score_of(instance: Instance) -> Score | None:
    problem, found = instance.problem, figure_at(instance.problem, instance.row.point)
    if not found:
        return None
    if problem.model.bands is not None:
        return Score(found.value, found.cut, subject_of(problem.model, found), found.unit, far=found.far)
    return Score(found.value, found.cut, problem.labels[found.label], found.unit, len(problem.labels) > 2)


def output_range(model: Model) -> tuple[float, float]:
    """What the number that bands cut lies between."""
    return {None: (0.0, 1.0), "sigmoid": (0.0, 1.0), "exp": (0.0, math.inf)}.get(model.link, (-math.inf, math.inf))


def subject_of(model: Model, figure: Figure) -> Hashable:
    """The model's own class whose probability its bands cut. A regressor has none."""
    return None if model.bands is None or model.link else plain(model.bands.sides[0].classes[figure.label])


def _main(meets: dict[int, NDArray[np.bool_]], own: NDArray[np.bool_]) -> tuple[list[int], int]:
    """Greedily, the conditions that best tell the row's class from the others, and how many rows meet them."""
    chosen, rows = list[int](), np.ones(len(own), dtype=bool)

    def telling(position: int) -> float:
        """The rise in precision, in standard errors. By precision alone, any thin slice would win."""
        left, usual = rows & meets[position], np.count_nonzero(rows & own) / (np.count_nonzero(rows) or 1)
        count = np.count_nonzero(left)
        return float((np.count_nonzero(left & own) - usual * count) / math.sqrt(count + 1))

    while len(chosen) < min(_MAIN, len(meets)):
        if chosen and len(meets) > _MAIN and np.count_nonzero(rows & own) >= _ENOUGH * np.count_nonzero(rows):
            break
        chosen.append(max((position for position in meets if position not in chosen), key=telling))
        rows &= meets[chosen[-1]]
    return chosen, int(rows.sum())


def _words(instance: Instance, crowd: Crowd, position: int, span: Span) -> str:
    """A condition over present and known values, with the others named only where rows have them."""
    feature, own = instance.oracle.theory.space.features[position], instance.row.point[position]
    domain, name = instance.problem.theory.domains[position], quote_name(feature.name)
    if isinstance(feature, Choice):
        missing = span & feature.missing_bit and (crowd.lacks(position) or own == feature.size - 1)
        unknown = span & feature.other_bit and (crowd.strays(position) or own == feature.size - 2)
        known, domain = span & domain & feature.listed, domain & feature.listed
        text = describe(feature, known, domain, own, feature.style).text if known else ""
        text = f"{name} {KNOWN}" if known == domain and known else text
    else:
        missing, unknown, text = span.missing and (crowd.lacks(position) or own != own), False, ""
        values = crowd.values(position)
        if values[~np.isnan(values)].tolist() == [0, 1] and own in (0, 1) and not feature.holds(span, 1 - own):
            span = span._replace(low=own, high=own)  # a flag
        if span.low <= span.high:
            text = instance.conditions(instance.oracle, {position: span._replace(missing=False)})[0].text
    odd = " or ".join(["missing"] * bool(missing) + ["unknown"] * bool(unknown))
    return f"{text}, or {odd}" if text and odd else text or f"{name} is {odd}"
