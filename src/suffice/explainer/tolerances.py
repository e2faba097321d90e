"""Why a regressor's output stays close to a row's own: a reason for the band between two cuts set round that row."""

import math
import numbers
import os
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from suffice.clock import read_seconds
from suffice.errors import ModelError, SufficeError
from suffice.explainer import reasons
from suffice.explainer.reaches import figure_at, output_range
from suffice.importers.options import Options
from suffice.importers.registry import load
from suffice.models.model import Figure
from suffice.problem import Problem
from suffice.results.reason import Reason
from suffice.runs import digests

ANY_CUT = (0.5,)  # which every link reaches


class Regressor:
    """A regressor without bands. `problem` has an arbitrary cut, and serves for all that does not depend on it."""

    def __init__(self, problem: Problem, model: Any, options: Options) -> None:
        self.problem, self._options = problem, options
        self._saved = Path(model).resolve() if isinstance(model, str | os.PathLike) else cloudpickle.dumps(model)
        self._hash = digests.of_file(self._saved) if isinstance(self._saved, Path) else None

    def why(self, row: Any, within: float, options: reasons.WhyOptions) -> Reason:
        if isinstance(within, bool) or not (isinstance(within, numbers.Real) and 0 < float(within) < 1e29):
            raise SufficeError(f"within is a positive number in the units of the model's output, not {within!r}.")
        deadline = time.monotonic() + read_seconds(options.time_limit)
        figure = figure_at(self.problem, self.problem.instance(row, True, None).row.point)
        if figure is None or not abs(figure.value) < 1e29:
            raise SufficeError("The model's output for this row is too large to set cuts round.")
        problem = self._around(figure, float(within))
        left = None if options.time_limit is None else max(deadline - time.monotonic(), 1e-9)
        return reasons.why(problem, row, options._replace(time_limit=left))

    def _around(self, figure: Figure, within: float) -> Problem:
        model, output = self.problem.model, figure.value
        kind = np.float32 if figure.single else np.float64
        # The least outputs of the library's own width that are not too low, and that are too high.
        low, high = kind(output - within), kind(output + within)
        low = np.nextafter(low, kind(math.inf)) if float(low) < output - within else low
        high = np.nextafter(high, kind(math.inf)) if float(high) <= output + within else high
        least, most = output_range(model)
        below, above = bool(low > least), bool(high < most)
        if not (below or above):
            raise SufficeError(f"Every output of this model is within {within:g} of this row's. Give less.")
        amount, own = (repr(number).removesuffix(".0") for number in (within, output))
        labels = [f"over {amount} below {own}"] * below + [f"within {amount} of {own}"]
        labels += [f"over {amount} above {own}"] * above
        options = replace(self._options, bands=[float(low)] * below + [float(high)] * above)
        return replace(self.problem, model=load(self._model(), options), labels=tuple(labels))

    def _model(self) -> Any:
        if isinstance(self._saved, bytes):
            return cloudpickle.loads(self._saved)
        if digests.of_file(self._saved) != self._hash:
            raise ModelError(f"{self._saved} has changed since it was read. Make a new Explainer.")
        return self._saved
