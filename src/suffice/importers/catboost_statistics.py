"""CatBoost's target statistics, as trees over the raw columns.

A statistic is a table over some categories and 0/1 tests, so a split on it is a small tree of its own. Such
trees are put under one another, the smallest first, and share what lies below them.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError, listing
from suffice.models.limits import unsupported
from suffice.models.model import Input
from suffice.models.trees import Nodes
from suffice.space.features import Floats

MAX_CELLS = 2_000_000  # of one statistic
MAX_NODES = 10_000_000  # of all the trees

Json: TypeAlias = dict[str, Any]
_Test: TypeAlias = tuple[int, float, bool]  # an input, its border, and whether a missing value goes left
_Plan: TypeAlias = "bool | tuple[_Test, _Plan, _Plan]"  # a split's bit, or a test and what follows on each side

_MIX = np.uint64(0x4906BA494954CB65)
_EMPTY = str(2**64 - 1)
_SIMPLER = "Fit with max_ctr_complexity=1, or with a one_hot_max_size above the number of categories."


class _Element(NamedTuple):
    """One axis of a statistic. That of a category has a place for each known value, and a last for any other."""

    column: int
    border: float | None = None  # for a test of a number
    missing_left: bool = True
    equals: int | None = None  # for a test of a category, its hash


class _Template(NamedTuple):
    """One split of the model as a tree. A child below zero is the leaf with that number, counted from -1."""

    tests: Sequence[_Test]
    children: NDArray[np.intp]
    bits: NDArray[np.intp]


class Statistics:
    def __init__(self, document: Json, hashes: Mapping[int, Mapping[Hashable, int]], names: Sequence[str]) -> None:
        """`hashes` has each known category's, by column."""
        self._features, self._tables = document["features_info"], document["ctr_data"]
        self._hashes, self._names = hashes, names
        self._groups: dict[tuple[int, frozenset[Hashable], bool], int] = {}
        self._templates: dict[int, _Template] = {}
        self._counts: dict[str, Floats] = {}
        self._nodes = 0
        first = sum(len(own.get("borders") or ()) for own in self._features.get("float_features", ()))
        first += sum(len(own.get("values", ())) for own in self._features["categorical_features"])
        self._splits = dict(
            enumerate(((ctr, border) for ctr in self._features["ctrs"] for border in ctr["borders"]), first)
        )
        kinds = [
            tuple(repr(value) for key, value in sorted(ctr.items()) if key != "borders")
            for ctr in self._features["ctrs"]
        ]
        if len(set(kinds)) < len(kinds):
            raise unsupported(
                "A sum of CatBoost models that keeps all their tables", "Sum them with the default policy."
            )

    def counted(self) -> dict[int, set[int]]:
        """By column, the hashes of the categories that some statistic has counted."""
        found: dict[int, set[int]] = {column: set() for column in self._hashes}
        for ctr in self._features["ctrs"]:
            cells = np.nonzero(self._table(ctr).any(axis=-1))
            for element, places in zip(self._elements(ctr), cells, strict=True):
                if element.border is None and element.equals is None:
                    found[element.column] |= set(np.array([*self._hashes[element.column].values()])[places].tolist())
        return found

    @property
    def inputs(self) -> list[Input]:
        """Those that the trees so far test, after one for each column."""
        return [Input(column, partial(_among, values, inside)) for column, values, inside in self._groups]

    def tree(self, tree: Json, width: int) -> Nodes:
        """Split d sets bit d of the leaf's index. Paths that give the splits so far the same bits meet again."""
        splits = [(self._template(split), depth) for depth, split in enumerate(tree["splits"] or ())]
        index, start = np.zeros(1, dtype=np.intp), 0
        splits.sort(key=lambda pair: len(pair[0].tests))
        sizes = [len(template.tests) for template, _ in splits] + [1]
        tests, children = [], []
        for (template, depth), size, below in zip(splits, sizes, sizes[1:], strict=False):
            self._nodes += len(index) * size
            if self._nodes > MAX_NODES:
                what = f"A CatBoost model whose combinations of categories come to over {MAX_NODES:,} tests"
                raise unsupported(what, _SIMPLER)
            bits, places = np.unique(template.bits, return_inverse=True)
            copies, after = np.arange(len(index))[:, None, None], start + len(index) * size
            inner = start + copies * size + template.children
            outer = copies * len(bits) + places[np.maximum(~template.children, 0)]
            children.append(np.where(template.children >= 0, inner, after + outer * below).reshape(-1, 2))
            tests.append(np.tile(np.array(template.tests, dtype=float).reshape(-1, 3), (len(index), 1)))
            index, start = (index[:, None] + (bits << depth)).ravel(), after
        tested, border, missing_left = np.vstack([*tests, np.tile([-1.0, 0.0, 0.0], (len(index), 1))]).T
        left, right = np.vstack([*children, np.zeros((len(index), 2), dtype=np.intp)]).T
        values = np.vstack([np.zeros((start, width)), np.reshape(tree["leaf_values"], (-1, width))[index]])
        return Nodes(tested.astype(np.intp), left, right, border, missing_left > 0, values)

    def _template(self, split: Json) -> _Template:
        if (key := split["split_index"]) not in self._templates:
            if split["split_type"] == "OnlineCtr":
                ctr, border = self._splits[key]
                if border != split["border"]:
                    raise ModelError("The model is corrupt: a split does not agree with its statistic.")
                plan = self._plan(self._values(ctr) > np.float32(border), self._elements(ctr))
            elif split["split_type"] in ("FloatFeature", "OneHotFeature"):
                plan = self._plan(np.array([False, True]), [self._element(split)])
            else:
                raise unsupported(f"CatBoost's split of kind {split['split_type']!r}")
            self._templates[key] = _flattened(plan)
        return self._templates[key]

    def _elements(self, ctr: Json) -> list[_Element]:
        return list(map(self._element, ctr["elements"]))

    def _element(self, entry: Json) -> _Element:
        if "float_feature_index" in entry:
            own = self._features["float_features"][entry["float_feature_index"]]
            return _Element(own["flat_feature_index"], entry["border"], own["nan_value_treatment"] != "AsTrue")
        column = self._features["categorical_features"][entry["cat_feature_index"]]["flat_feature_index"]
        return _Element(column, equals=entry["value"] % 2**32 if "value" in entry else None)

    def _table(self, ctr: Json) -> Floats:
        """What the model has counted in each cell. Refuses a model that has counted cells that we cannot name."""
        if (name := ctr["identifier"]) not in self._counts:
            elements, keys, shape = self._elements(ctr), np.zeros((), dtype=np.uint64), []
            for element in elements:
                tested = element.border is not None or element.equals is not None
                codes = np.array([0, 1] if tested else [*self._hashes[element.column].values()], dtype=np.uint32)
                shape.append(len(codes) + (not tested))
                if math.prod(shape) > MAX_CELLS:
                    raise unsupported(f"A CatBoost statistic over more than {MAX_CELLS:,} combinations", _SIMPLER)
                keys = _MIX * (keys[..., None] + _MIX * codes.view(np.int32).astype(np.int64).view(np.uint64))
            flat, stride = self._tables[name]["hash_map"], self._tables[name]["hash_stride"]
            rows = {
                int(flat[at]): flat[at + 1 : at + stride] for at in range(0, len(flat), stride) if flat[at] != _EMPTY
            }
            if unnamed := rows.keys() - set(keys.ravel().tolist()):
                columns = listing(repr(self._names[own.column]) for own in elements if own.border is None)
                raise ModelError(
                    f"CatBoost keeps no names for categories, and {len(unnamed)} that it has counted in {columns} "
                    "cannot be found. Pass the training frame as data "
                    "(on the command line, Parquet keeps its types and spaces)."
                )
            table = np.zeros((*shape, stride - 1))
            cells = np.nonzero(np.isin(keys, np.array(list(rows), dtype=np.uint64)))
            table[cells] = np.reshape([rows[key] for key in keys[cells].tolist()], (-1, stride - 1))
            self._counts[name] = table
        return self._counts[name]

    def _values(self, ctr: Json) -> NDArray[np.float32]:
        """A statistic in each cell, in the library's own float32 steps."""
        table, kind, target = self._table(ctr), ctr["ctr_type"], ctr["target_border_idx"]
        if kind in ("Counter", "FeatureFreq"):
            good, total = table[..., 0], self._tables[ctr["identifier"]]["counter_denominator"]
        elif kind in ("Borders", "Buckets"):
            good, total = table[..., target + 1 :].sum(-1) if kind == "Borders" else table[..., target], table.sum(-1)
        else:
            raise unsupported(f"CatBoost's statistic of kind {kind!r}", "Its default kinds are.")
        above, below, shift, scale = (
            np.float32(ctr[key]) for key in ("prior_numerator", "prior_denomerator", "shift", "scale")
        )
        return np.asarray(((good.astype(np.float32) + above) / (np.asarray(total, np.float32) + below) + shift) * scale)

    def _plan(self, bits: NDArray[np.bool_], elements: Sequence[_Element]) -> _Plan:
        """Tests first the axis whose places fall into the fewest groups that behave alike."""
        if bits.all() or not bits.any():
            return bool(bits.any())
        options = []
        for axis, size in enumerate(bits.shape):
            alike: dict[bytes, list[int]] = {}
            for place, row in enumerate(np.moveaxis(bits, axis, 0).reshape(size, -1)):
                alike.setdefault(row.tobytes(), []).append(place)
            mixed = sum(len(set(row)) > 1 for row in alike)
            options.append((len(alike) + mixed if len(alike) > 1 else 0, axis, list(alike.values())))
        _, axis, groups = min(options)
        rest = [*elements[:axis], *elements[axis + 1 :]]
        return self._choose(
            elements[axis], groups, [self._plan(np.asarray(bits.take(own[0], axis)), rest) for own in groups]
        )

    def _choose(self, element: _Element, groups: Sequence[list[int]], plans: Sequence[_Plan]) -> _Plan:
        if len(groups) == 1:
            return plans[0]
        half = len(groups) // 2
        sides = (self._choose(element, groups[part], plans[part]) for part in (slice(half), slice(half, None)))
        return self._test(element, {place for group in groups[half:] for place in group}), next(sides), next(sides)

    def _test(self, element: _Element, right: set[int]) -> _Test:
        """One that sends these places of an axis to the right."""
        if element.border is not None:
            return element.column, element.border, element.missing_left
        hashes = self._hashes[element.column]
        if element.equals is not None:
            key = element.column, frozenset(value for value, code in hashes.items() if code == element.equals), True
        else:
            inside = len(hashes) not in right
            key = element.column, frozenset(v for at, v in enumerate(hashes) if (at in right) == inside), inside
        return len(self._names) + self._groups.setdefault(key, len(self._groups)), 0.5, True


def _among(values: frozenset[Hashable], inside: bool, raw: NDArray[Any]) -> Floats:
    return np.array([(value in values) == inside for value in raw.tolist()], dtype=np.float64)


def _flattened(plan: _Plan) -> _Template:
    tests: list[_Test] = []
    children: list[list[int]] = []
    bits: list[bool] = []

    def place(part: _Plan) -> int:
        if isinstance(part, bool):
            bits.append(part)
            return -len(bits)
        tests.append(part[0])
        children.append([])
        node = len(tests) - 1
        children[node] = [place(side) for side in part[1:]]
        return node

    place(plan)
    return _Template(tests, np.array(children, dtype=np.intp).reshape(-1, 2), np.array(bits, dtype=np.intp))
