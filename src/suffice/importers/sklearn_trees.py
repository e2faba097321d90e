"""scikit-learn's decision trees and forests."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from suffice.errors import counted
from suffice.importers.estimators import Estimator, as_numbers, check_fitted, is_stock, names_of
from suffice.importers.options import Options, check_threshold
from suffice.models.floats import SINGLE_MAX, last_at_most
from suffice.models.limits import unsupported
from suffice.models.model import Argmax, Cut, Input, Model
from suffice.models.trees import Nodes, Trees, join, tested_inputs
from suffice.space import Column
from suffice.space.features import Floats
from suffice.tables.table import default_names


def supports(model: Any) -> bool:
    from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    return is_stock(model, DecisionTreeClassifier, RandomForestClassifier, ExtraTreesClassifier)


def read(model: Any, options: Options) -> Model:
    title = type(model).__name__
    check_fitted(model)
    if model.n_outputs_ != 1:
        raise unsupported(f"A {title} that predicts several labels at once")
    check_threshold(options, len(model.classes_))
    model = copy.copy(model)  # so that fitting the user's object again leaves this one alone
    if hasattr(model, "estimators_"):
        # With several jobs the order of the sum, and so its last bits, varies from call to call.
        model.estimators_, model.n_jobs, model.verbose = list(model.estimators_), 1, 0
    check_numeric(model)
    trees = [read_tree(member, member.tree_.value[:, 0]) for member in getattr(model, "estimators_", [model])]
    library = Estimator(model, names_of(model), options.cut)
    return forest(f"{title}, {counted(len(trees), 'tree')}", library, trees, len(trees), options)


def forest(title: str, library: Estimator, trees: Sequence[Nodes], divisor: float, options: Options) -> Model:
    """A model whose leaves hold a share for each class, which are added and then divided."""
    model, cut, count = library.model, options.cut, library.model.n_features_in_
    if cut is not None and not (cut.probability or cut.output):
        raise unsupported(f"A threshold on the decision_function of a {type(model).__name__}", "Cut its probability.")
    used = slice(None) if cut is None or cut.output else slice(cut.positive, cut.positive + 1)
    nodes, roots = join([replace(tree, values=tree.values[:, used]) for tree in trees], count)
    decision: Argmax | Cut = Argmax()
    if cut is not None:
        below = _greatest_below(cut.value, divisor)
        decision = Cut(below) if cut.positive else Cut(math.nextafter(below, math.inf), rising=False)
    outputs, base = np.zeros(len(trees), dtype=np.intp), [0.0] * nodes.values.shape[1]
    return Model(
        title=title,
        columns=single_columns(library, nodes, missing=not options.sparse and _accepts_missing(library)),
        named=library.names is not None,
        classes=tuple(model.classes_.tolist()),
        inputs=[Input(position, as_numbers) for position in range(count)],
        score=Trees(nodes, roots, outputs, base, divisor=divisor),
        decision=decision,
        library=library.library(library.probabilities if cut is None and hasattr(model, "predict_proba") else None),
    )


def check_numeric(model: Any) -> None:
    kinds = getattr(getattr(model, "tree_", None), "split_kind", None)
    splits = kinds is not None and np.any(kinds * (model.tree_.children_left >= 0))
    if splits or np.any(getattr(model, "is_categorical_", None)):
        raise unsupported(f"A {type(model).__name__} with categorical splits", "Encode those columns in a Pipeline.")


def read_tree(member: Any, values: Floats) -> Nodes:
    check_numeric(member)
    return read_nodes(member.tree_, values)


def read_nodes(tree: Any, values: Floats) -> Nodes:
    return Nodes(
        tested_inputs(tree.children_left != -1, tree.feature),
        tree.children_left,
        tree.children_right,
        last_at_most(tree.threshold),
        tree.missing_go_to_left.astype(bool),
        values,
    )


def single_columns(library: Estimator, nodes: Nodes, missing: bool) -> list[Column]:
    """The columns of a model that takes only numbers that are finite as float32."""
    count = library.model.n_features_in_
    return [
        Column(name, missing=missing, low=-SINGLE_MAX, high=SINGLE_MAX, cuts=cuts)
        for name, cuts in zip(library.names or default_names(count), nodes.thresholds(count), strict=True)
    ]


def _greatest_below(share: float, count: float) -> float:
    """The greatest sum whose mean over `count` trees is below `share`."""
    total = share * count
    while total / count < share:
        total = math.nextafter(total, math.inf)
    while total / count >= share:
        total = math.nextafter(total, -math.inf)
    return total


def _accepts_missing(library: Estimator) -> bool:
    try:
        library.predict([np.array([math.nan])] * library.model.n_features_in_)
    except ValueError:
        return False
    return True
