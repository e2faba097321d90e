"""statsmodels' logistic regressions. The class is 1 from a probability of a half up, and otherwise 0."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.errors import ModelError
from suffice.importers.estimators import Estimator
from suffice.importers.networks import network
from suffice.importers.options import Options, Threshold
from suffice.importers.refusals import named
from suffice.models.limits import unsupported
from suffice.models.model import Model
from suffice.space.features import Floats


def read(results: Any, options: Options) -> Model:
    from statsmodels.discrete.discrete_model import Logit
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    if not hasattr(results, "params"):
        raise ModelError(f"This {named(results)} is not fitted. Pass what its fit returns.")
    model = results.model
    binomial = type(model) is GLM and type(model.family) is families.Binomial
    if type(model) is not Logit and not (binomial and type(model.family.link) is families.links.Logit):
        raise unsupported(f"This {named(model)}", "A Logit is, and a binomial GLM with the logit link.")
    if getattr(model, "formula", None) is not None:
        raise unsupported(f"A {named(model)} fitted from a formula", "Fit it on a frame of numbers, with add_constant.")
    if any(getattr(model, part, None) is not None for part in ("offset", "exposure")):
        raise unsupported(f"A {named(model)} with an offset or an exposure")
    names, weights = list(map(str, model.exog_names)), np.array(results.params, dtype=float)
    constant = names.index("const") if "const" in names else None
    if constant is not None and model.exog is not None and (model.exog[:, constant] != 1).any():
        constant = None  # it is a column like any other
    bias = 0.0 if constant is None else weights[constant]
    if constant is not None:
        weights, names = np.delete(weights, constant), [name for name in names if name != "const"]
    given = names if hasattr(model.data.orig_exog, "columns") else None
    cut = options.cut or Threshold(0.5)
    library = Estimator(_Logistic(copy.deepcopy(results), constant), given, cut)
    layer = weights[None, :], np.array([bias])
    return network(f"statsmodels {type(model).__name__}", [layer], cut, given, (0, 1), library.library())


@dataclass(frozen=True)
class _Logistic:
    """Results with the methods of a classifier. The constant is no column of the rows."""

    results: Any
    constant: int | None
    classes_ = (0, 1)

    def predict_proba(self, rows: Any) -> Floats:
        matrix = np.asarray(rows, dtype=float)
        shares = self.results.predict(matrix if self.constant is None else np.insert(matrix, self.constant, 1, axis=1))
        return np.column_stack([1 - shares, shares])
