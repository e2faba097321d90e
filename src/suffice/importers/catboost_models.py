"""CatBoost models with numeric and categorical features: the estimator and its saved file."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError, counted
from suffice.importers.catboost_categories import as_words, export, known_categories, named_hashes, rare_words
from suffice.importers.catboost_statistics import Json, Statistics
from suffice.importers.estimators import Estimator, as_numbers, is_stock
from suffice.importers.links import cut_on_sum
from suffice.importers.options import NoRegressor, Options, Threshold, Uncut, check_threshold
from suffice.importers.refusals import imported
from suffice.models.floats import last_at_most, single
from suffice.models.limits import unsupported
from suffice.models.model import Argmax, Cut, Input, Model
from suffice.models.trees import Nodes, Trees, concatenated, join
from suffice.space import Column
from suffice.space.features import Floats
from suffice.tables.table import default_names

_PATIENCE = 60  # seconds for reading a file, and one more for each megabyte
_REHEARSAL = """
import io, sys, catboost
model = catboost.CatBoostClassifier().load_model(stream=io.BytesIO(sys.stdin.buffer.read())).copy()
if not model.get_text_feature_indices() and not model.get_embedding_feature_indices():
    model.save_model(sys.argv[1], format="json")
    rows = [[value] * len(model.feature_names_) for value in (-10**9, 0, 10**9)]
    model.predict(rows, "Class" if len(model.classes_) else "RawFormulaVal")
"""
_DISTINCT = "an unknown category is one whose 32-bit hash in CatBoost is not that of a known one"
_CLASSIFYING = "Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll"
_UNLINKED = "RMSE", "MAE", "Quantile", "MAPE", "Huber", "Expectile"  # a regressor's output is then its sum


def from_saved(raw: bytes, options: Options) -> Model:
    catboost = imported("catboost", "a saved CatBoost model")
    if int.from_bytes(raw[4:8], "little") > len(raw) - 8:
        raise ModelError("The model is cut short.")
    _rehearse(raw)
    try:
        model = catboost.CatBoostClassifier().load_model(stream=io.BytesIO(raw))
        if _loss(model) in _UNLINKED:
            model = catboost.CatBoostRegressor().load_model(stream=io.BytesIO(raw))
        return from_object(model, options)
    except catboost.CatBoostError as error:
        raise ValueError(str(error)) from error


def _loss(model: Any) -> str:
    return str(model.get_all_params().get("loss_function")).partition(":")[0]


def _rehearse(raw: bytes) -> None:
    """CatBoost trusts the indexes in its files, so another process is the first to use one."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-P", "-c", _REHEARSAL, str(Path(folder, "model.json"))]
        try:
            run = subprocess.run(command, input=raw, capture_output=True, timeout=_PATIENCE + len(raw) / 1e6)
        except subprocess.TimeoutExpired:
            raise ValueError("CatBoost does not finish reading it.") from None
    if run.returncode:
        said = run.stderr.decode(errors="replace").strip().splitlines()
        raise ValueError(said[-1] if said and run.returncode == 1 else "CatBoost crashes on it.")


def from_object(model: Any, options: Options) -> Model:
    import catboost

    regressor = isinstance(model, catboost.CatBoostRegressor)
    if isinstance(model, catboost.CatBoostRanker) or (regressor and not options.regression):
        error = Uncut if regressor else ModelError
        raise error(f"{type(model).__name__} is not a classifier, so it has no classes to explain.")
    if options.regression and not regressor:
        raise NoRegressor
    if not is_stock(model, catboost.CatBoostClassifier, catboost.CatBoostRegressor):
        raise unsupported(type(model).__name__, "A CatBoostClassifier is.")
    if not model.is_fitted():
        raise ModelError(f"This {type(model).__name__} is not fitted. Call fit first.")
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise unsupported("CatBoost with text or embedding features")
    if (loss := _loss(model)) not in (_UNLINKED if regressor else _CLASSIFYING):
        raise unsupported(f"CatBoost with the loss {loss!r}")
    model = model.copy()  # so that fitting the user's object again leaves this one alone
    stored, classes = list(model.feature_names_), [0, 1] if regressor else model.classes_.tolist()
    names = None if stored == [str(position) for position in range(len(stored))] else stored
    known = known_categories(model, names, options.data)
    document = export(model, known)
    features, (scale, biases) = document["features_info"], document["scale_and_bias"]
    if features.get("ctrs") and "oblivious_trees" not in document:
        advice = "Fit with the default grow_policy, or with a one_hot_max_size above the number of categories."
        raise unsupported("CatBoost with target statistics (CTRs) in trees that are not symmetric", advice)
    if scale != 1 or len(classes) != max(2, len(biases)):
        raise unsupported("A CatBoost model with a scale, or with classes that it was not fitted on,")
    if not regressor:
        check_threshold(options, len(classes))
    if options.cut is not None and len(biases) > 1:
        raise ModelError(f"A threshold needs CatBoost's loss 'Logloss', not {loss!r}.")
    titles = names or default_names(len(stored))
    hashes = named_hashes(document, known, titles, [rare_words(position, names, options.data) for position in known])
    inputs = [Input(at, partial(_hashes, hashes[at]) if at in hashes else as_numbers) for at in range(len(stored))]
    if features.get("ctrs"):
        statistics = Statistics(document, hashes, titles)
        trees = [statistics.tree(tree, len(biases)) for tree in document["oblivious_trees"]]
        inputs += statistics.inputs
    else:
        trees = [_oblivious(tree, features, len(biases)) for tree in document.get("oblivious_trees", ())]
        trees += [_nested(tree, features) for tree in document.get("trees", ())]
    title = f"CatBoost, {counted(len(trees), 'tree')}"
    trees.append(_nested({"value": biases}, features))  # the library adds its bias last
    nodes, roots = concatenated(trees) if features.get("ctrs") else join(trees, len(inputs))
    nodes = replace(nodes, threshold=last_at_most(single(nodes.threshold).astype(np.float64)))
    columns = [
        Column(name, "category", tuple(hashes[at]), unknown=True, missing=False, listed=False)
        if at in hashes
        else Column(name, cuts=cuts)
        for at, (name, cuts) in enumerate(zip(titles, nodes.thresholds(len(inputs)), strict=False))
    ]
    library = Estimator(model, names, options.cut, dict.fromkeys(known, as_words))
    return Model(
        title=title,
        columns=columns,
        named=names is not None,
        classes=tuple(classes),
        converters=library.converters,
        inputs=inputs,
        score=Trees(nodes, roots, np.zeros(len(roots), dtype=np.intp), [0.0] * len(biases)),
        decision=_cut(model, options.cut) if len(biases) == 1 else Argmax(),
        link="identity" if regressor else None,
        library=library.library(partial(library.margins, verb="predict", prediction_type="RawFormulaVal")),
        assumed=[_DISTINCT] * bool(known),
    )


def _cut(model: Any, cut: Threshold | None) -> Cut:
    if cut is not None:
        return cut_on_sum(cut, "identity") if cut.output else Cut(*cut.margin())
    share = model.get_probability_threshold()
    return Cut(0.0) if share == 0.5 else Cut(*Threshold(share).margin())


def _split(split: Json, features: Json) -> tuple[int, float, bool, float | None]:
    """A split's column, its border, whether a missing value goes left, and the hash that goes right."""
    if split["split_type"] == "FloatFeature":
        entry = features["float_features"][split["float_feature_index"]]
        return entry["flat_feature_index"], split["border"], entry["nan_value_treatment"] != "AsTrue", None
    if split["split_type"] != "OneHotFeature":
        raise unsupported(f"CatBoost's split of kind {split['split_type']!r}")
    entry = features["categorical_features"][split["cat_feature_index"]]
    return entry["flat_feature_index"], 0.0, True, split["value"] % 2**32


def _oblivious(tree: Json, features: Json, width: int) -> Nodes:
    """Split d sets bit d of the leaf's index, so the last split is the root of a full tree."""
    tests = [_split(split, features) for split in reversed(tree["splits"] or ())] + [(-1, 0.0, False, None)]
    level = np.repeat(np.arange(len(tests)), 2 ** np.arange(len(tests)))
    column, border, missing_left = (np.array([test[part] for test in tests])[level] for part in range(3))
    leaves = np.reshape(tree["leaf_values"], (-1, width))
    sets = {
        node: (np.array([test[3]], dtype=np.float64), False)
        for depth, test in enumerate(tests)
        if test[3] is not None
        for node in range(2**depth - 1, 2 ** (depth + 1) - 1)
    }
    left = 2 * np.arange(len(level)) + 1
    return Nodes(column, left, left + 1, border, missing_left, np.vstack([leaves[1:] * 0.0, leaves]), sets)


def _nested(tree: Json, features: Json) -> Nodes:
    members, left = [tree], []
    for member in members:
        left.append(len(members))
        members += [member["left"], member["right"]] if "split" in member else []
    tests = [_split(member["split"], features) if "split" in member else (-1, 0.0, False, None) for member in members]
    column, border, missing_left = (np.array([test[part] for test in tests]) for part in range(3))
    values = np.zeros((len(members), np.size(members[-1]["value"])))
    for node, member in enumerate(members):
        values[node] = member.get("value", 0.0)
    sets = {at: (np.array([test[3]], dtype=np.float64), False) for at, test in enumerate(tests) if test[3] is not None}
    return Nodes(column, np.array(left), np.array(left) + 1, border, missing_left, values, sets)


def _hashes(hashes: dict[Hashable, int], raw: NDArray[Any]) -> Floats:
    return np.array([hashes.get(value, -1) for value in raw.tolist()], dtype=np.float64)
