"""XGBoost's saved form, JSON or UBJ: its trees and its categories."""

import json
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError
from suffice.importers import ubjson
from suffice.importers.options import Uncut
from suffice.models.floats import last_below, single
from suffice.models.limits import check_size, unsupported
from suffice.models.model import Link
from suffice.models.trees import Nodes, join, tested_inputs

OBJECTIVES = ("binary:logistic", "binary:logitraw", "binary:hinge", "multi:softprob", "multi:softmax")
LINKS: dict[str, Link] = {
    **dict.fromkeys(("reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror"), "identity"),
    **dict.fromkeys(("reg:absoluteerror", "reg:quantileerror"), "identity"),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox"), "exp"),
    "reg:logistic": "sigmoid",
}


def parse(raw: bytes) -> dict[str, Any]:
    """The document in a saved model. UBJ follows its opening brace with a length, and JSON never does."""
    document: dict[str, Any] = ubjson.loads(raw) if raw[1:2] in b"iUIlL" else json.loads(raw)
    return document


def class_count(learner: dict[str, Any]) -> int:
    objective, shape = learner["objective"]["name"], learner["learner_model_param"]
    if objective not in OBJECTIVES:
        raise (Uncut if objective in LINKS else ModelError)(
            f"This XGBoost model has the objective {objective!r}, so it is a regression or ranking model, "
            "not a classifier."
        )
    if int(shape.get("num_target", 1)) > 1:
        raise unsupported("An XGBoost model that predicts several labels at once")
    count = int(shape["num_class"]) if objective.startswith("multi") else 2
    if count < 2:
        raise ModelError("This XGBoost model has fewer than two classes.")
    check_size(int(shape["num_feature"]), count)
    return count


def check(learner: dict[str, Any]) -> None:
    """XGBoost trusts its files, so they are checked before it sees them."""
    read_trees(learner)
    stored_categories(learner)


def as_classifier(learner: dict[str, Any]) -> dict[str, Any]:
    """An estimator cuts 'reg:logistic' as it does 'binary:logistic'."""
    alike = learner["objective"]["name"] == "reg:logistic"
    return learner | {"objective": learner["objective"] | {"name": "binary:logistic"}} if alike else learner


def as_sum(learner: dict[str, Any]) -> dict[str, Any]:
    """A regressor's trees add up to one sum, as those of 'binary:logitraw' do."""
    if (objective := learner["objective"]["name"]) not in LINKS:
        raise unsupported(f"An XGBoost regressor or ranker with the objective {objective!r}")
    if int(learner["learner_model_param"].get("num_target", 1)) > 1:
        raise unsupported("An XGBoost regressor with several outputs")
    return learner | {"objective": {"name": "binary:logitraw"}}


def read_trees(learner: dict[str, Any], rounds: int | None = None) -> tuple[Nodes, Any, Any]:
    """The nodes, roots and output of the trees in the first `rounds` rounds, or in all."""
    booster = learner["gradient_booster"]
    if booster["name"] not in ("gbtree", "dart"):
        raise unsupported(f"XGBoost's {booster['name']!r} booster")
    model = _forest(learner)
    trees, outputs = model["trees"], np.asarray(model["tree_info"], dtype=np.intp)
    several = learner["objective"]["name"].startswith("multi")
    classes = class_count(learner)
    starts = list(model.get("iteration_indptr", (0, len(trees))))
    if (
        len(outputs) != len(trees)
        or starts != sorted(starts)
        or (starts[0], starts[-1]) != (0, len(trees))
        or len(tree_weights(learner)) not in ((len(trees),) if booster["name"] == "dart" else (0, len(trees)))
        or [tree["id"] for tree in trees] != list(range(int(model["gbtree_model_param"]["num_trees"])))
        or not np.isin(outputs, np.arange(classes if several else 1)).all()
    ):
        raise ModelError("The model is corrupt: its list of trees does not add up.")
    count = len(trees) if rounds is None else int(model["iteration_indptr"][rounds])
    nodes, roots = join([_tree(tree) for tree in trees[:count]], int(learner["learner_model_param"]["num_feature"]))
    return nodes, roots, outputs[:count]


def _forest(learner: dict[str, Any]) -> dict[str, Any]:
    booster = learner["gradient_booster"]
    model: dict[str, Any] = (booster["gbtree"] if booster["name"] == "dart" else booster)["model"]
    return model


def tree_weights(learner: dict[str, Any]) -> NDArray[np.float32]:
    """The weight of each tree under dart, which lies in one of two places by release. Otherwise none."""
    return single(learner["gradient_booster"].get("weight_drop", _forest(learner).get("weight_drop", ())))


def _tree(tree: dict[str, Any]) -> Nodes:
    if int(tree["tree_param"].get("size_leaf_vector", 0)) > 1:
        raise unsupported("XGBoost with vector leaves (multi_output_tree)")
    left, right, tested, parents = (
        np.asarray(tree[part], dtype=np.intp)
        for part in ("left_children", "right_children", "split_indices", "parents")
    )
    conditions = single(tree["split_conditions"]).astype(np.float64)
    kinds = np.asarray(tree.get("split_type", np.zeros(len(left))))
    if not np.isin(kinds, (0, 1)).all():
        raise unsupported("A kind of split that this release does not know")
    codes = np.asarray(tree.get("categories", ()), dtype=np.float64)
    layout = [tree.get(f"categories_{part}", ()) for part in ("nodes", "segments", "sizes")]
    sets = {int(node): (codes[start : start + size], False) for node, start, size in zip(*layout, strict=True)}
    if (
        len(left) != int(tree["tree_param"]["num_nodes"])
        or ((parents[1:] < 0) | (parents[1:] >= len(left))).any()
        or len(kinds) != len(left)
        or list(layout[0]) != list(np.flatnonzero(kinds == 1))
        or any(start < 0 or size < 1 or start + size > len(codes) for _, start, size in zip(*layout, strict=True))
        or ((codes < 0) | (codes >= 2**24)).any()
    ):
        raise ModelError("The model is corrupt: a tree's arrays do not agree.")
    missing_left = np.asarray(tree["default_left"], dtype=bool)
    return Nodes(
        tested_inputs(left != -1, tested),
        left,
        right,
        last_below(conditions),
        missing_left,
        conditions[:, None],
        sets,
    )


def stored_categories(learner: dict[str, Any]) -> list[Any]:
    """What the model keeps of each column's categories; empty if it was fitted without their names."""
    cats = _forest(learner).get("cats", {})
    # From 3.5, the bytes of names have a key of their own.
    entries = [own | {"values": own["utf8_bytes"]} if "utf8_bytes" in own else own for own in cats.get("enc", [])]
    if entries:
        counts = [
            max(len(entry["offsets"]) - 1, 0) if "offsets" in entry else len(entry["values"]) for entry in entries
        ]
        order = np.asarray(cats["sorted_idx"])
        if (
            len(entries) != int(learner["learner_model_param"]["num_feature"])
            or list(cats["feature_segments"]) != [0, *np.cumsum(counts)]
            or ((order < 0) | (order >= np.repeat(counts, counts))).any()
            or any(not _offsets_fit(entry) for entry in entries if len(entry.get("offsets", ())))
        ):
            raise ModelError("The model is corrupt: its categories do not add up.")
    return entries


def _offsets_fit(entry: dict[str, Any]) -> bool:
    return bool((np.diff([0, *entry["offsets"], len(entry["values"])]) >= 0).all())


def category_names(entry: dict[str, Any], offered: Sequence[Hashable], trusted: bool) -> Sequence[Hashable] | None:
    """One column's categories, or None if they cannot be known.

    XGBoost 3.2 measures names in characters but stores bytes, which garbles any list that is not all
    ASCII. Such a list is `trusted` only from a later release, or known if `offered` garbles the same way.
    """
    if "offsets" not in entry:
        return tuple(entry["values"].tolist())
    raw, offsets = np.asarray(entry["values"]).astype(np.uint8).tobytes(), list(entry["offsets"])
    words = [str(word) for word in offered]
    if offsets == [0, *np.cumsum([len(word) for word in words])] and "".join(words).encode().startswith(raw):
        return tuple(words)
    try:
        names = tuple(raw[start:end].decode() for start, end in pairwise(offsets))
    except UnicodeError:
        return None
    return names if trusted or raw.isascii() else None
