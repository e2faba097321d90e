"""skops files: which types may be restored from one, and the checks that skops leaves to its callers."""

import io
import json
import pickle
import zipfile
from importlib import import_module
from typing import Any

from suffice.errors import ModelError
from suffice.importers import lightgbm_format, xgboost_format
from suffice.importers.sklearn_trees import read_nodes
from suffice.models.trees import join

# What the supported models hold beyond the types that skops itself trusts. None of these runs code from the file.
_TYPES = {
    "collections.OrderedDict",
    "functools.partial",  # its function must be trusted too
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "numpy.dtype",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._scorer._CurveScorer",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "sklearn.utils.validation.check_array",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRFClassifier",
}


def trusted() -> set[str]:
    """Those types, and the metrics and splitters that a search or a selector remembers."""
    from sklearn import feature_selection, metrics, model_selection

    helpers = [
        getattr(module, name)
        for module, ends in [
            (metrics, ("_score", "_loss", "_corrcoef")),
            (model_selection, ("Fold", "Split")),
            (feature_selection, ("_classif", "chi2")),
        ]
        for name in module.__all__
        if name.endswith(ends)
    ]
    return _TYPES | {f"{helper.__module__}.{helper.__name__}" for helper in helpers}


def load(raw: bytes, types: list[str]) -> Any:
    """The object in a file that holds these types. No library reads or walks a tree before it is checked.

    Only a file that is trusted to run code can hold a booster that is no classifier, which the guards refuse.
    """
    if trusted().issuperset(types) and not _GUARDS.keys().isdisjoint(types):
        raw, types = _guarded(raw), [*types, *(f"{__name__}.{guard.__name__}" for guard in _GUARDS.values())]
    model = import_module("skops.io").loads(raw, trusted=types)
    _Visitor(io.BytesIO()).dump(model)
    return model


def _guarded(raw: bytes) -> bytes:
    archive, guarded = zipfile.ZipFile(io.BytesIO(raw)), io.BytesIO()
    with zipfile.ZipFile(guarded, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            member = archive.read(name)
            copy.writestr(name, json.dumps(json.loads(member, object_hook=_guard)) if name == "schema.json" else member)
    return guarded.getvalue()


class _XGBoostGuard:
    """Stands in a Booster's place until its state is checked, and then becomes the Booster."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        document = xgboost_format.parse(bytes(state["handle"]))
        xgboost_format.check(xgboost_format.as_classifier(document["Model"]["learner"]))
        self.__class__ = import_module("xgboost").Booster
        self.__setstate__(state)


class _LightGBMGuard:
    def __setstate__(self, state: dict[str, Any]) -> None:
        text = lightgbm_format.checked(state["_handle"])
        self.__class__ = import_module("lightgbm").Booster
        self.__setstate__(state | {"_handle": text})


_GUARDS = {"xgboost.core.Booster": _XGBoostGuard, "lightgbm.basic.Booster": _LightGBMGuard}


def _guard(node: dict[str, Any]) -> dict[str, Any]:
    guard = _GUARDS.get(f"{node.get('__module__')}.{node.get('__class__')}")
    return node if guard is None else node | {"__module__": __name__, "__class__": guard.__name__}


class _Visitor(pickle.Pickler):
    """A pickler reaches every part of an object, and so each of scikit-learn's trees, wherever it is held."""

    def persistent_id(self, part: Any) -> str | None:
        if f"{type(part).__module__}.{type(part).__name__}" != "sklearn.tree._tree.Tree":
            return None
        if not 0 < part.node_count <= part.capacity:
            raise ModelError("The model is corrupt: a tree's arrays differ in length.")
        join([read_nodes(part, part.value[:, 0])], part.n_features)
        return "checked"
