"""CatBoost models with numeric and categorical features: the estimator and its saved file."""

import io
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError, counted, first_line
from suffice.importers.catboost_statistics import Statistics
from suffice.importers.estimators import Estimator, as_numbers, is_stock
from suffice.importers.links import cut_on_sum
from suffice.importers.options import NoRegressor, Options, Threshold, Uncut, check_threshold
from suffice.models.floats import last_at_most, single
from suffice.models.limits import unsupported
from suffice.models.model import Argmax, Cut, Input, Model
from suffice.models.trees import Nodes, Trees, join
from suffice.space import Column
from suffice.space.features import Floats
from suffice.space.habits import MANY
from suffice.tables.table import TEXT, Table, default_names
from suffice.tables.values import is_absent, is_missing, plain

_Json: TypeAlias = dict[str, Any]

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
_WHOLE = re.compile(r"true|false|(0|-?[1-9]\d{0,14})(\.0+)?")


def from_saved(raw: bytes, options: Options) -> Model:
    try:
        import catboost
    except ImportError:
        raise ModelError("Reading a saved CatBoost model needs the catboost package. Install it.") from None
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
    known = {position: _categories(position, names, options.data) for position in model.get_cat_feature_indices()}
    if options.data is not None and not any(TEXT in own for own in options.data.forms.values()):  # as in a file
        known |= _as_numbers(model, known)
    document = _export(model, known)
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
    hashes = _named_hashes(document, known, titles, [_rare(position, names, options.data) for position in known])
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
    nodes, roots = join(trees, len(inputs))
    nodes = replace(nodes, threshold=last_at_most(single(nodes.threshold).astype(np.float64)))
    columns = [
        Column(name, "category", tuple(hashes[at]), unknown=True, missing=False, listed=False)
        if at in hashes
        else Column(name, cuts=cuts)
        for at, (name, cuts) in enumerate(zip(titles, nodes.thresholds(len(inputs)), strict=False))
    ]
    library = Estimator(model, names, options.cut, dict.fromkeys(known, _words))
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


def _named_hashes(
    document: _Json, known: dict[int, list[Hashable]], names: Sequence[str], rare: Sequence[set[str]]
) -> dict[int, dict[Hashable, int]]:
    """By column, the hash of each category, short of the rare ones that the model cannot tell from an unknown one."""
    features = document["features_info"]
    words = {entry["value"]: entry["hash"] for entry in features.get("cat_features_hash", ())}
    hashes = {position: {value: words[_word(value)] for value in values} for position, values in known.items()}
    used = Statistics(document, hashes, names).counted() if features.get("ctrs") else {at: set() for at in known}
    for entry in features.get("categorical_features", ()):
        position = entry["flat_feature_index"]
        used[position] |= {value % 2**32 for value in entry.get("values", ())}
        if unnamed := _unnamed(features, position, known[position]):
            raise ModelError(
                f"CatBoost keeps no names for categories, and {len(unnamed)} that it tests in column "
                f"{names[position]!r} cannot be found. Pass the training frame as data "
                "(on the command line, Parquet keeps its types and spaces)."
            )
    return {
        at: {value: code for value, code in own.items() if code in used[at] or _word(value) not in few}
        for (at, own), few in zip(hashes.items(), rare, strict=True)
    }


def _categories(position: int, names: Sequence[str] | None, data: Table | None) -> list[Hashable]:
    if data is None:
        return []
    name = _name(position, names, data)
    values = {plain(value) for value in data.columns.get(name, np.empty(0)).tolist()} | {*data.categories.get(name, ())}
    return sorted((value for value in values if not is_missing(value)), key=str)


def _name(position: int, names: Sequence[str] | None, data: Table) -> str:
    return names[position] if names else next(iter(list(data.columns)[position:]), "")


def _rare(position: int, names: Sequence[str] | None, data: Table | None) -> set[str]:
    """The categories that too few rows hold to be shown to others. A table without rows lists only what a run did."""
    if data is None or not len(data):
        return set()
    counts = Counter(map(_word, data.columns.get(_name(position, names, data), np.empty(0)).tolist()))
    return {word for word in map(_word, _categories(position, names, data)) if counts[word] < MANY}


def _as_numbers(model: Any, known: dict[int, list[Hashable]]) -> dict[int, list[Hashable]]:
    """The columns of a file that read as integers or flags, such as '2.0' or 'True', where the hashes agree."""
    numbered: dict[int, list[Hashable]] = {}
    for position, values in known.items():
        cells = [str(value).strip().casefold() for value in values if not is_absent(value)]
        if cells and all(map(_WHOLE.fullmatch, cells)):
            found = {cell == "true" if cell.isalpha() else int(cell.partition(".")[0]) for cell in cells}
            numbered[position] = [*sorted(found)]
    features = _export(model, known | numbered)["features_info"] if numbered else {}
    return {at: own for at, own in numbered.items() if not _unnamed(features, at, own)}


def _unnamed(features: _Json, position: int, values: Sequence[Hashable]) -> set[int]:
    """The hashes that the model tests in a column, and that are of none of these values."""
    hashes = {entry["value"]: entry["hash"] for entry in features.get("cat_features_hash", ())}
    entries = [entry for entry in features.get("categorical_features", ()) if entry["flat_feature_index"] == position]
    return {value % 2**32 for own in entries for value in own.get("values", ())} - {hashes[_word(v)] for v in values}


def _export(model: Any, known: dict[int, list[Hashable]]) -> _Json:
    """The model as JSON, which it only writes to a file. It lists the hash of each category in a pool."""
    import catboost

    pool = None
    if known:
        rows = np.zeros((max(1, *map(len, known.values())), len(model.feature_names_)), dtype=object)
        for position, values in known.items():
            rows[: len(values), position] = [_word(value) for value in values]
        pool = catboost.Pool(rows, cat_features=list(known), feature_names=list(model.feature_names_))
    with tempfile.TemporaryDirectory() as folder:
        try:
            model.save_model(str(Path(folder, "model.json")), format="json", pool=pool)
        except catboost.CatBoostError as error:
            raise ModelError(f"This CatBoost model cannot be read: {first_line(error)}") from error
        document: _Json = json.loads(Path(folder, "model.json").read_bytes())
    listed = document["features_info"].setdefault("cat_features_hash", [])
    words = {entry["value"] for entry in listed}
    lost = {at: [value for value in values if _word(value) not in words] for at, values in known.items()}
    if any(lost.values()) and lost != known:  # of the categories that share a hash, it lists only one
        listed += _export(model, lost)["features_info"]["cat_features_hash"]
    return document


def _split(split: _Json, features: _Json) -> tuple[int, float, bool, float | None]:
    """A split's column, its border, whether a missing value goes left, and the hash that goes right."""
    if split["split_type"] == "FloatFeature":
        entry = features["float_features"][split["float_feature_index"]]
        return entry["flat_feature_index"], split["border"], entry["nan_value_treatment"] != "AsTrue", None
    if split["split_type"] != "OneHotFeature":
        raise unsupported(f"CatBoost's split of kind {split['split_type']!r}")
    entry = features["categorical_features"][split["cat_feature_index"]]
    return entry["flat_feature_index"], 0.0, True, split["value"] % 2**32


def _oblivious(tree: _Json, features: _Json, width: int) -> Nodes:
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


def _nested(tree: _Json, features: _Json) -> Nodes:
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


def _word(value: Any) -> str:
    return str(int(value) if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()) else value)


def _words(values: NDArray[Any]) -> NDArray[Any]:
    return np.array([_word(value) for value in values.tolist()], dtype=object)


def _hashes(hashes: dict[Hashable, int], raw: NDArray[Any]) -> Floats:
    return np.array([hashes.get(value, -1) for value in raw.tolist()], dtype=np.float64)
