"""scikit-learn's regressors, each as the two sides of one cut on its output."""

import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from suffice.errors import counted
from suffice.importers import sklearn_boosting
from suffice.importers.estimators import Estimator, check_fitted, is_from, names_of
from suffice.importers.links import cut_on_sum
from suffice.importers.networks import network
from suffice.importers.options import Options
from suffice.importers.sklearn_networks import perceptron_layers
from suffice.importers.sklearn_trees import check_numeric, forest, read_tree
from suffice.models.limits import unsupported
from suffice.models.model import Link, Model

_LINEAR = (
    "LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV HuberRegressor QuantileRegressor "
    "SGDRegressor BayesianRidge PoissonRegressor GammaRegressor TweedieRegressor"
)
_FAMILIES = {
    "sklearn.tree": "DecisionTreeRegressor",
    "sklearn.ensemble": "RandomForestRegressor ExtraTreesRegressor GradientBoostingRegressor "
    "HistGradientBoostingRegressor",
    "sklearn.linear_model": _LINEAR,
    "sklearn.svm": "LinearSVR",
    "sklearn.neural_network": "MLPRegressor",
}
_LINKS: dict[str, Link] = {"IdentityLink": "identity", "LogLink": "exp", "identity": "identity", "exp": "exp"}


def supports(model: Any) -> bool:
    return any(is_from(model, module, *names.split()) for module, names in _FAMILIES.items())


def read(model: Any, options: Options) -> Model:
    title, cut = type(model).__name__, options.cut
    assert cut is not None
    check_fitted(model)
    if getattr(model, "n_outputs_", 1) != 1 or np.atleast_2d(getattr(model, "coef_", 0)).shape[0] != 1:
        raise unsupported(f"A {title} with several outputs")
    model = copy.deepcopy(model)
    model.classes_ = np.arange(2)  # the sides of the cut
    library, link = Estimator(model, names_of(model), cut), _link(model)
    outputs = partial(library.margins, verb="predict") if link == "identity" else None
    if hasattr(model, "coef_") or hasattr(model, "coefs_"):
        linear = not hasattr(model, "coefs_")
        layers = [(np.atleast_2d(model.coef_), np.ravel(model.intercept_))] if linear else perceptron_layers(model)
        plain = network(title, layers, None, library.names, (0, 1), library.library(outputs))
        found = replace(plain, decision=cut_on_sum(cut, link, getattr(plain.score, "single", False)))
        if link == "identity":  # `in_single` scales a band, which must then cover the cut's own rounding
            found = replace(found, decision=replace(found.decision, band=plain.decision.band * abs(cut.value)))
    elif hasattr(model, "_predictors") or hasattr(model, "init_"):
        found = sklearn_boosting.read_sums(library)
        found = replace(found, decision=cut_on_sum(cut, link), library=replace(found.library, scores=outputs))
    else:
        if hasattr(model, "estimators_"):
            model.n_jobs, model.verbose = 1, 0  # with several jobs, a forest's last bits vary
        check_numeric(model)
        means = [read_tree(own, own.tree_.value[:, 0]) for own in getattr(model, "estimators_", [model])]
        found = forest(f"{title}, {counted(len(means), 'tree')}", library, means, len(means), options)
        found = replace(found, library=library.library(outputs))
    return replace(found, link=link)


def _link(model: Any) -> Link:
    loss = getattr(model, "_base_loss", getattr(model, "_loss", None))
    name = type(loss.link).__name__ if loss is not None else getattr(model, "out_activation_", "identity")
    if name not in _LINKS:
        raise unsupported(f"A {type(model).__name__} with the link {name}")
    return _LINKS[name]
