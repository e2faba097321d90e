"""A change that passes the cut by a margin is a change under a stricter threshold."""

from dataclasses import replace
from typing import Any

import cloudpickle

from suffice.arguments import number_within
from suffice.errors import SufficeError
from suffice.explainer.reaches import figure_at
from suffice.explainer.wishes import ChangeOptions
from suffice.importers.options import Options
from suffice.importers.registry import load
from suffice.problem import Instance, Problem
from suffice.runs import digests


class Thresholds:
    """Reads a user's model again at another threshold, with the checks on load. It keeps the last few."""

    def __init__(self, problem: Problem, model: Any, options: Options) -> None:
        self._problem, self._model, self._options = problem, model, options
        self._known: dict[float, Problem] = {}

    def __call__(self, threshold: float) -> Problem:
        if (found := self._known.get(threshold)) is None:
            options = replace(self._options, data=self._problem.data)
            if digests.of_model(load(self._model, options)) != digests.of_model(self._problem.model):
                raise SufficeError("The model has changed since it was read. Make a new Explainer.")
            model = load(self._model, replace(options, threshold=threshold))
            found = replace(self._problem, model=model, threshold=threshold)
            self._known = dict(list(self._known.items())[-3:]) | {threshold: found}
        return found

    def __reduce__(self) -> Any:
        return _restore, (self._problem, cloudpickle.dumps(self._model), self._options)


def _restore(problem: Problem, model: bytes, options: Options) -> Thresholds:
    return Thresholds(problem, cloudpickle.loads(model), options)


def stricter(instance: Instance, label: int, options: ChangeOptions) -> tuple[Problem, str]:
    """The problem in which a row gets a class only if it passes the cut by the margin, and that in words."""
    problem, margin = instance.problem, number_within("margin", options.margin, 0, 1)
    figure = figure_at(problem, instance.row.point)
    if problem.model.bands is not None:
        raise SufficeError("A margin does not go with bands. Move the cuts instead.")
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
    return strict, f"by a margin of {margin:g}: a probability of {problem.labels[1]} {side} {threshold:g}"
