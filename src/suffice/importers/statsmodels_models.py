"""statsmodels' logit and probit models. The second class is given from a probability of a half up."""

import copy
import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suffice.errors import ModelError
from suffice.importers import pipelines
from suffice.importers.estimators import Estimator
from suffice.importers.formula_engines import Engine, columns_of, engine_of
from suffice.importers.formulas import Design
from suffice.importers.networks import network
from suffice.importers.options import Options, Threshold
from suffice.importers.refusals import named
from suffice.importers.wrappers import Parts
from suffice.models.limits import unsupported
from suffice.models.model import Cut, Model
from suffice.space.features import Floats


def read(results: Any, options: Options) -> Model:
    from statsmodels.discrete.discrete_model import Logit, Probit
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    if not hasattr(results, "params"):
        raise ModelError(f"This {named(results)} is not fitted. Pass what its fit returns.")
    model = results.model
    links = families.links
    binomial = type(model) is GLM and type(model.family) is families.Binomial
    link: Any = model.family.link if binomial else {Logit: links.Logit(), Probit: links.Probit()}.get(type(model))
    if type(link) not in (links.Logit, links.Probit, links.CLogLog):
        advice = "A Logit or a Probit can be read, and a binomial GLM with the link Logit, Probit or CLogLog."
        raise unsupported(f"This {named(model)}", advice)
    if any(getattr(model, part, None) is not None for part in ("offset", "exposure")):
        raise unsupported(f"A {named(model)} with an offset or an exposure", "Make it a column like the others.")
    title, cut = f"statsmodels {type(model).__name__}", options.cut or Threshold(0.5)
    if getattr(model, "formula", None) is not None:
        found = _from_formula(results, title, replace(options, cut=cut))
    else:
        found = _from_columns(results, title, cut)
    if type(link) is links.Logit:
        return found
    # The link's inverse is off by some units in the last place of 1, and its slope scales that.
    at = float(link(np.array([cut.value]))[0])
    band = 2**-46 / float(link.inverse_deriv(np.array([at]))[0]) + abs(at) * 2**-46
    return replace(found, decision=Cut(at, band + found.decision.band))


def _from_columns(results: Any, title: str, cut: Threshold) -> Model:
    model = results.model
    names, weights = list(map(str, model.exog_names)), np.array(results.params, dtype=float)
    constant = names.index("const") if "const" in names else None
    if constant is not None and model.exog is not None and (model.exog[:, constant] != 1).any():
        constant = None  # it is a column like any other
    bias = 0.0 if constant is None else weights[constant]
    if constant is not None:
        weights, names = np.delete(weights, constant), [name for name in names if name != "const"]
    given = names if hasattr(model.data.orig_exog, "columns") else None
    library = Estimator(_Logistic(copy.deepcopy(results), constant), given, cut)
    layer = weights[None, :], np.array([bias])
    return network(title, [layer], cut, given, (0, 1), library.library())


def _from_formula(results: Any, title: str, options: Options) -> Model:
    if options.sparse:
        raise ModelError("A model fitted from a formula takes a frame, and not a sparse matrix.")
    engine, columns = engine_of(results), {} if options.data is None else options.data.columns
    design = Design(engine, list(dict.fromkeys([*columns_of(results), *columns])))
    design.check_types({name: values.dtype for name, values in columns.items()})
    if not design.places:
        raise ModelError("This formula has only an intercept, so there is nothing to explain.")
    weights, classes = np.array(results.params, dtype=float), _classes(results.model)
    layer = weights[None, design.places] * design.signs, np.delete(weights, design.places).sum(keepdims=True)
    whole = _Formula(engine)
    last = network(title, [layer], options.cut, None, classes, Estimator(whole, None).library())
    model = pipelines.fold(Parts(whole, [design], whole, None), options, lambda *_: last)
    return replace(model, title=f"{title}, from a formula", assumed=design.assumed)


def _classes(model: Any) -> tuple[Hashable, ...]:
    """The second is the one whose probability `predict` gives. Of a target of two categories, that is the *first*."""
    names = model.endog_names
    if isinstance(names, str) or len(names) != 2:
        return 0, 1
    found = re.fullmatch(r"(.+?)\[(?:T\.)?(.*)\]\n\1\[(?:T\.)?(.*)\]", "\n".join(names))
    if found is None:  # counts of successes and failures
        return 0, 1
    levels = found[3], found[2]
    for pair in ((0, 1), (False, True), (0.0, 1.0)):
        if sorted(levels) == list(map(str, pair)):
            return pair if levels[0] < levels[1] else pair[::-1]
    return levels


@dataclass(frozen=True)
class _Formula:
    """The results of a formula with the methods of a classifier."""

    engine: Engine
    classes_ = (0, 1)

    def predict_proba(self, rows: Any) -> Floats:
        shares = np.asarray_chkfinite(self.engine.predict(rows), dtype=float)  # a row with a gap gets NaN, and no class
        return np.column_stack([1 - shares, shares])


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
