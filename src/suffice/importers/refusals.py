"""Refusals that name the object, its package and the nearest set-up that can be read."""

from importlib import import_module
from typing import Any

from suffice.errors import ModelError
from suffice.models.limits import unsupported

_ADDITIVE = "A LogisticRegression over binned columns, or an ExplainableBoostingClassifier, can be read."
_TREES = "Boosted trees can be read, and find such effects themselves."
_TABLE = "A OneHotEncoder, an OrdinalEncoder or a TargetEncoder can be read."
_PROJECTION = "PCA and TruncatedSVD can be read, before a linear model or an MLP."

#: By the name of the class, or of one of its bases.
_NEAREST = {
    "PolynomialFeatures": _TREES,
    "SplineTransformer": "A KBinsDiscretizer can be read, and so can an ExplainableBoostingClassifier.",
    "Normalizer": "It mixes the columns of a row. A StandardScaler can be read.",
    "FunctionTransformer": "Its function is not known to be monotone. NumPy's log, log1p, sqrt and clip can be read. "
    "If yours never falls as a column rises, declare that with suffice.increasing(step). "
    "If it converts types, fills gaps or adds columns, apply it to the data first, and pass the steps that follow it.",
    "BaseImputer": "scikit-learn's SimpleImputer can be read, also with add_indicator.",
    "RareLabelEncoder": "scikit-learn's OneHotEncoder and OrdinalEncoder can be read, also with min_frequency.",
    "CategoricalMethodsMixin": "The encoders of scikit-learn and of category_encoders can be read.",
    "BaseDiscretiser": "A KBinsDiscretizer can be read, and so can optbinning's BinningProcess.",
    **dict.fromkeys(("YeoJohnsonTransformer", "BoxCoxTransformer"), "scikit-learn's PowerTransformer can be read."),
    "LogTransformer": "A FunctionTransformer of NumPy's log can be read.",
    "SklearnTransformerWrapper": "A ColumnTransformer that holds the same step can be read.",
    "HashingEncoder": _TABLE,
    "MultiHotEncoder": _TABLE,
    "FeatureHasher": _TABLE,
    **dict.fromkeys(("_BasePCA", "TruncatedSVD", "KernelPCA", "FastICA", "NMF"), _PROJECTION),
    "BaseSVC": "Only kernel='linear' with two classes can be read, or a LinearSVC.",
    "_BaseNB": _ADDITIVE,
    "QuadraticDiscriminantAnalysis": "A LinearDiscriminantAnalysis can be read.",
    "NeighborsBase": "A RandomForestClassifier can be read.",
    "OneVsOneClassifier": "A OneVsRestClassifier of linear models can be read.",
}


def named(thing: Any) -> str:
    """An object's class, with its package."""
    return f"{type(thing).__name__} (from {type(thing).__module__.partition('.')[0]})"


def refusal(thing: Any, role: str = "model") -> ModelError:
    """`role` is "model" or "transformer"."""
    kind = type(thing)
    advice = next((_NEAREST[base.__name__] for base in kind.__mro__ if base.__name__ in _NEAREST), "")
    stock = next((base for base in kind.__mro__[1:] if hasattr(base, "predict") or hasattr(base, "transform")), None)
    if not advice and stock is not None and stock.__module__.partition(".")[0] != kind.__module__.partition(".")[0]:
        advice = f"It may compute in another way than its base, {stock.__name__}. Use that class itself."
    if not advice and role == "transformer":
        advice = "Apply it to the data first, and pass the steps that follow it."
    return unsupported(f"The {role} {named(thing)}", advice or "The models page lists those that can be read.")


def imported(module: str, file: str) -> Any:
    """The module that reads a kind of file, whose package may not be installed."""
    try:
        return import_module(module)
    except ImportError:
        raise ModelError(f"Reading {file} needs the {module.partition('.')[0]} package. Install it.") from None
