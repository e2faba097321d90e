"""Bagging and voting over single decision trees, which are one sum of leaves as a forest is."""

import copy
from typing import Any

import numpy as np

from suffice.errors import counted
from suffice.importers.estimators import Estimator, check_fitted, is_from, is_stock, names_of
from suffice.importers.options import Options, check_threshold
from suffice.importers.sklearn_trees import forest, read_tree
from suffice.importers.wrappers import unwrap
from suffice.models.model import Model


def _tree(member: Any) -> Any:
    """The tree that a member is, perhaps after a sampler, or None."""
    from sklearn.tree import DecisionTreeClassifier

    parts = unwrap(member)
    plain = is_stock(parts.classifier, DecisionTreeClassifier) and not parts.transformers and parts.cut is None
    return parts.classifier if plain else None


def supports(model: Any) -> bool:
    if not is_from(model, "sklearn.ensemble", "BaggingClassifier", "VotingClassifier"):
        return False
    check_fitted(model)
    return all(_tree(member) is not None for member in model.estimators_)


def weights_of(model: Any) -> list[float]:
    weights = getattr(model, "_weights_not_none", None)
    return [1.0] * len(model.estimators_) if weights is None else list(map(float, weights))


def read(model: Any, options: Options) -> Model:
    model = copy.deepcopy(model)
    model.n_jobs, model.verbose = 1, 0  # several jobs add in another order
    count, hard = len(model.classes_), getattr(model, "voting", "soft") == "hard"
    check_threshold(options, count, model)
    weights, trees = weights_of(model), []
    for position, (tree, weight) in enumerate(zip(map(_tree, model.estimators_), weights, strict=True)):
        shares = np.zeros((tree.tree_.node_count, count))
        shares[:, tree.classes_.astype(np.intp)] = tree.tree_.value[:, 0]
        nodes = read_tree(tree, weight * (np.eye(count)[shares.argmax(axis=1)] if hard else shares))
        if hasattr(model, "estimators_features_"):
            nodes.input[:] = np.where(
                nodes.input < 0, -1, model.estimators_features_[position][np.maximum(nodes.input, 0)]
            )
        trees.append(nodes)
    library = Estimator(model, names_of(model), options.cut)
    title = f"{type(model).__name__}, {counted(len(trees), 'tree')}"
    return forest(title, library, trees, 1.0 if hard else float(np.sum(weights)), options)
