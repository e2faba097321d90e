"""LightGBM's saved text: its header and its trees, checked before the library sees them."""

import json
import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError
from suffice.models.limits import check_size, unsupported
from suffice.models.model import Link
from suffice.models.trees import Nodes, join, listed_bits

_END = "\nend of trees"
_LINE = re.compile(r"\w+=|average_output$")
VIEWS = PLAIN, ZERO_IS_MISSING, CODE = range(3)  # how a split sees its column; each column has an input for each
CLASSIFIERS = "binary", "cross_entropy", "multiclass", "multiclassova"
LINKS: dict[str, Link] = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile", "mape"), "identity"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "exp"),
    **dict.fromkeys(("regression sqrt", "regression_l1 sqrt", "quantile sqrt"), "square"),
    "cross_entropy": "sigmoid",
}


class Saved(NamedTuple):
    header: dict[str, str]
    nodes: Nodes
    roots: NDArray[np.intp]
    declared: list[int]  # the categorical columns
    categories: list[list[Hashable]]  # of each column that had pandas's category dtype, in order


def checked(text: str) -> str:
    """A Booster's pickled text, in a form that LightGBM can safely read. It keeps which columns are categorical."""
    saved = parse(text)
    declared = f"[categorical_feature: {','.join(map(str, saved.declared))}]"
    return bare(text, saved, f"parameters:\n{declared}\nend of parameters\n" * bool(saved.declared))


def bare(text: str, saved: Saved, settings: str = "") -> str:
    """Given the trees' sizes LightGBM reads them in threads, where an error ends the process. So does one
    among the settings of its training, which play no part in predicting."""
    trees = re.sub(r"\ntree_sizes=.*", "", text.partition(_END)[0])
    return f"{trees}{_END}\n{settings}pandas_categorical:{json.dumps(saved.categories or None)}\n"


def parse(text: str) -> Saved:
    body, end, rest = text.partition(_END)
    if not end or ("\npandas_categorical:" not in rest and "end of parameters" not in rest):
        raise ModelError("The model is cut short.")
    header, *blocks = map(_fields, body.split("\nTree="))
    objective = header.get("objective", "custom").split()[0]
    if objective in ("custom", "cross_entropy_lambda"):
        raise unsupported(f"LightGBM's objective {objective!r}")
    if objective not in (*CLASSIFIERS, *LINKS):
        raise ModelError(f"This LightGBM model has the objective {objective!r}, so it is not a classifier.")
    count, width = int(header["max_feature_idx"]) + 1, int(header["num_class"])
    check_size(count, width)
    stated = int(header["objective"].partition("num_class:")[2].partition(" ")[0] or 1)
    if (
        {len(header[part].split(" ")) for part in ("feature_names", "feature_infos")} != {count}
        or not 1 <= width == stated == int(header["num_tree_per_iteration"])
        or (width > 1) != objective.startswith("multiclass")
        or len(blocks) % width
    ):
        raise ModelError("The model is corrupt: its header does not add up.")
    nodes, roots = join([_tree(block) for block in blocks], len(VIEWS) * count)
    declared, lists = (re.search(pattern, rest) for pattern in (r"\[categorical_feature: ([\d,]+)]", r"cal:(\[.*)"))
    positions = sorted(map(int, declared[1].split(","))) if declared else []
    return Saved(header, nodes, roots, positions, json.loads(lists[1]) if lists else [])


def _fields(block: str) -> dict[str, str]:
    """The lines `name=value` of the header or of a tree, which are one paragraph."""
    _, *lines = block.rstrip("\n").split("\n")
    fields = dict(line.partition("=")[::2] for line in lines)
    if "\0" in block or not block.endswith("\n") or len(fields) < len(lines) or not all(map(_LINE.match, lines)):
        raise ModelError("The model is corrupt: it has a stray or repeated line.")
    return fields


def _tree(block: dict[str, str]) -> Nodes:
    if int(block.get("is_linear", 0)):
        raise unsupported("LightGBM with linear leaves (linear_tree)")
    values, threshold = (np.array(block[part].split(), dtype=np.float64) for part in ("leaf_value", "threshold"))
    tested, kinds, left, right, ends, words = (
        np.array(block.get(part, "").split(), dtype=np.int64)
        for part in ("split_feature", "decision_type", "left_child", "right_child", "cat_boundaries", "cat_threshold")
    )
    splits = len(values) - 1
    if int(block["num_leaves"]) != len(values) or {len(tested), len(kinds), len(threshold)} != {splits}:
        raise ModelError("The model is corrupt: a tree's arrays differ in length.")
    if ((kinds < 0) | (kinds >= 12)).any():
        raise unsupported("A kind of split that this release does not know")
    categorical, default_left, absent = kinds & 1 > 0, kinds & 2 > 0, kinds >> 2
    if (
        (tested < 0).any()
        or max(left.max(initial=-1), right.max(initial=-1)) >= splits
        or int(block["num_cat"]) != max(len(ends) - 1, 0)
        or (np.diff([0, *ends, len(words)]) < 0).any()
        or not np.isin(threshold[categorical], np.arange(len(ends) - 1)).all()
    ):
        raise ModelError("The model is corrupt: a tree's arrays do not agree.")
    sets = {
        int(node): (listed_bits(words[ends[int(threshold[node])] : ends[int(threshold[node]) + 1]]), True)
        for node in np.flatnonzero(categorical)
    }
    view = np.select([categorical, absent == 1], [CODE, ZERO_IS_MISSING], PLAIN)
    # A split that knows no missing values reads one as zero.
    missing_left = ~categorical & np.where(absent == 0, threshold >= 0, default_left)
    leaves = np.full(len(values), -1)
    return Nodes(
        np.concatenate([tested * len(VIEWS) + view, leaves]),
        np.concatenate([np.where(left < 0, splits + ~left, left), leaves]),
        np.concatenate([np.where(right < 0, splits + ~right, right), leaves]),
        np.concatenate([threshold, leaves]),
        np.concatenate([missing_left, leaves > 0]),
        np.concatenate([np.zeros(splits), values])[:, None],
        sets,
    )
