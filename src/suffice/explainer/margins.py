"""A change that passes the cut by a margin is a change under a stricter threshold, or under narrower bands."""

import math
import os
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import cloudpickle

from suffice.arguments import number_within
from suffice.errors import SufficeError
from suffice.explainer.reaches import figure_at, output_range
from suffice.explainer.wishes import Banding, ChangeOptions
from suffice.importers.options import Options
from suffice.importers.registry import load
from suffice.problem import Instance, Problem
from suffice.runs import digests


class Thresholds:
    """Reads a user's model again at another threshold or bands, with the checks on load. It keeps the last few."""

    def __init__(self, problem: Problem, model: Any, options: Options) -> None:
        self._problem, self._model, self._options = problem, model, options
        self._known: dict[float | Banding, Problem] = {}

    def __call__(self, threshold: float | Banding) -> Problem:
        if (found := self._known.get(threshold)) is None:
            options = self._options
            if isinstance(self._model, str | os.PathLike) and Path(self._model).is_fifo():
                raise SufficeError(f"{self._model} is a pipe, which can be read only once. Give a file.")
            if digests.of_model(load(self._model, options)) != digests.of_model(self._problem.model):
                raise SufficeError("The model has changed since it was read. Make a new Explainer.")
            if isinstance(threshold, Banding):
                model = load(self._model, replace(options, bands=threshold.cuts))
                found = replace(self._problem, model=model, labels=threshold.labels)
            else:
                model = load(self._model, replace(options, threshold=threshold))
                found = replace(self._problem, model=model, threshold=threshold)
            kept = max(3, len(self._problem.labels))  # the rows of each band ask for their own
            self._known = dict(list(self._known.items())[-kept:]) | {threshold: found}
        return found

    def __reduce__(self) -> Any:
        return _restore, (self._problem, cloudpickle.dumps(self._model), self._options)


def _restore(problem: Problem, model: bytes, options: Options) -> Thresholds:
    return Thresholds(problem, cloudpickle.loads(model), options)


def read_margin(problem: Problem, options: ChangeOptions) -> float:
    """A regressor's is in the units of its output."""
    return number_within("margin", options.margin, 0, 1e29 if problem.model.link else 1)


def stricter(
    instance: Instance, classes: tuple[int, ...], options: ChangeOptions
) -> tuple[Problem, tuple[int, ...], str]:
    """The problem in which a row gets some classes only by the margin, their numbers there, and that in words."""
    margin = read_margin(instance.problem, options)
    if instance.problem.model.bands is not None:
        return _narrower(instance.problem, classes, margin, options)
    problem, label = instance.problem, classes[0]
    figure = figure_at(problem, instance.row.point)
    if len(problem.labels) != 2 or figure is None or figure.unit != "probability" or options.at_threshold is None:
        raise SufficeError("A margin needs a model of two classes that is cut on a probability.")
    cut = figure.cut if figure.label else 1 - figure.cut
    threshold = round(cut + margin if label else cut - margin, 12)
    if not 0 < threshold < 1:
        raise SufficeError(f"No probability passes the cut of {cut:g} by {margin:g}. Give a smaller margin.")
    try:
        strict = options.at_threshold(threshold)
    except SufficeError as error:
        raise SufficeError(f"A margin needs the model at a threshold of {threshold:g}. {error}") from error
    again = figure_at(strict, instance.row.point)
    if again is None or abs(figure.value - (again.value if again.label == figure.label else 1 - again.value)) > 1e-6:
        raise SufficeError("A margin needs the model to be read again, but it has changed. Make a new Explainer.")
    side = "at least" if label else "below"
    return strict, classes, f"by a margin of {margin:g}: a probability of {problem.labels[1]} {side} {threshold:g}"


def _narrower(
    problem: Problem, classes: tuple[int, ...], margin: float, options: ChangeOptions
) -> tuple[Problem, tuple[int, ...], str]:
    """Each run of wanted bands gives up the margin at its ends. A band of which nothing is left is dropped."""
    model = problem.model
    assert model.bands is not None and options.at_threshold is not None
    edges, (least, most) = [-math.inf, *model.bands.cuts, math.inf], output_range(model)
    spans: dict[int, tuple[float, float]] = {}  # what is left of each wanted band
    words = []
    for wanted, own in groupby(range(len(problem.labels)), classes.__contains__):
        run = list(own)
        low, high = (float(f"{end:.15g}") for end in (edges[run[0]] + margin, edges[run[-1] + 1] - margin))
        low, high = max(low, edges[run[0]]), min(high, edges[run[-1] + 1])
        if wanted and max(low, least) < min(high, most):
            left = {band: (max(low, edges[band]), min(high, edges[band + 1])) for band in run}
            spans |= {band: span for band, span in left.items() if span[0] < span[1]}
            ends = [f"at least {low:.15g}"] * (low > -math.inf) + [f"below {high:.15g}"] * (high < math.inf)
            words.append(" and ".join(ends))
    subject = "output" if model.link else "probability"
    if not spans:
        raise SufficeError(f"No {subject} lies {margin:g} inside the bands to reach. Give a smaller margin.")
    kept = [band for band in range(len(problem.labels)) if band in spans or band not in classes]
    cuts = tuple(
        spans[above][0] if above in spans else spans[below][1] if below in spans else edges[above]
        for below, above in pairwise(kept)
    )
    strict = options.at_threshold(Banding(cuts, tuple(problem.labels[band] for band in kept)))
    said = f"by a margin of {margin:g}: {'an' if model.link else 'a'} {subject} {', or '.join(words)}"
    return strict, tuple(map(kept.index, spans)), said
