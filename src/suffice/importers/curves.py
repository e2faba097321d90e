"""Transformers that bend each number without changing the order, as steps that call the transformer itself."""

import copy
import math
import sys
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from suffice.errors import ModelError, first_line
from suffice.importers.estimators import as_frame, names_of, quietly
from suffice.importers.refusals import refusal
from suffice.importers.steps import Clip, Curve, Step
from suffice.models.floats import single
from suffice.models.limits import unsupported
from suffice.space.features import Floats

_Transformer = TypeVar("_Transformer")

_MAX = sys.float_info.max
_RISING = np.log, np.log1p, np.log2, np.log10, np.sqrt, np.cbrt, np.arcsinh, np.exp, np.expm1
_DECLARED = "declared_increasing_"


def increasing(transformer: _Transformer) -> _Transformer:
    """Declares that a `FunctionTransformer` maps each column on its own, and never falls as the column rises.

    It marks the transformer and returns it. Call it on the fitted step: fitting a `ColumnTransformer` makes copies
    without the mark. The declaration is tested on some values, but not proved, and every result states it.
    """
    if not callable(getattr(transformer, "func", None)):
        raise ModelError(f"increasing takes a FunctionTransformer with a function, not {transformer!r}.")
    setattr(transformer, _DECLARED, True)
    return transformer


def known_curve(function: Any) -> Curve | None:
    return Curve(function, function.__name__, typed=True) if any(function is own for own in _RISING) else None


def of_function(transformer: Any, position: int, count: int, dtype: np.dtype[Any], shared: bool) -> Step:
    """What a `FunctionTransformer` does to one of its `count` columns, which it is given in `dtype`."""
    narrow = dtype == np.float32
    if dtype.itemsize < 8 and not narrow:
        raise unsupported(f"A FunctionTransformer on {dtype}", "Give it columns of float64.")
    function, settings = transformer.func, transformer.kw_args or {}
    name = getattr(function, "__name__", type(function).__name__)
    if not settings and (known := known_curve(function)):
        return replace(known, single=narrow, rival=partial(_backwards, function) if narrow and shared else None)
    if function is np.clip and settings.keys() == {"a_min", "a_max"}:
        ends = [
            end if settings[key] is None else settings[key] for key, end in (("a_min", -math.inf), ("a_max", math.inf))
        ]
        if all(np.ndim(end) == 0 for end in ends):
            if narrow and not all(type(end) in (int, float) and float(single(end)) == end for end in ends):
                raise unsupported("A clip of float32 to ends that float32 does not hold", "Give it columns of float64.")
            return Clip(*map(float, ends))
    if not getattr(transformer, _DECLARED, False):
        raise refusal(transformer, "transformer")
    if narrow:
        raise unsupported(f"The function {name}, declared increasing, on float32", "Give it columns of float64.")
    curve = Curve(partial(_one_of_all, transformer, position, count), name, typed=True, declared=True)
    _test_declaration(curve, transformer, position, count)
    return curve


def _backwards(function: np.ufunc, values: Floats) -> Floats:
    """NumPy has other code for an array that runs backwards in memory. In float32 that parts real rows' classes."""
    return np.asarray(function(values[::-1].copy()[::-1]))


def _one_of_all(transformer: Any, position: int, count: int, values: Floats, others: Floats | None = None) -> Floats:
    columns = [values if at == position or others is None else others for at in range(count)]
    with quietly():
        found = transformer.func(
            as_frame(None if transformer.validate else names_of(transformer), columns, {}), **transformer.kw_args or {}
        )
    if np.shape(found) != (len(values), count):
        raise ValueError("it does not give one column for each column")
    return np.asarray(found, dtype=np.float64)[:, position]


def _test_declaration(curve: Curve, transformer: Any, position: int, count: int) -> None:
    sizes = np.concatenate([np.geomspace(1e-9, 1e15, 2000), np.arange(200) / 2, [1e100, _MAX, math.inf]])
    values = np.unique([-sizes, sizes])
    try:
        found = curve(values)
        beside = _one_of_all(transformer, position, count, values[::-3], values[::3])
    except Exception as error:
        raise ModelError(f"The function {curve.name} cannot be read as increasing: {first_line(error)}") from error
    if not np.allclose(found[::-3], beside, rtol=1e-12, atol=0, equal_nan=True):
        raise ModelError(f"The function {curve.name} is declared increasing, but depends on other rows or columns.")
    kept = values >= curve.start
    with np.errstate(invalid="ignore"):
        falls = ~(found[kept][1:] >= found[kept][:-1] - 1e-14 * np.nan_to_num(np.abs(found[kept][:-1])))
    if falls.any() or not np.isnan(found[~kept]).all():
        where = f" after {values[kept][falls.argmax()]:g}" if falls.any() else ""
        raise ModelError(f"The function {curve.name} is declared increasing, but it falls or has gaps{where}.")


def of_power(transformer: Any, position: int) -> list[Curve]:
    """A `PowerTransformer` on one column, short of its scaler."""
    alone = _for_one_column(transformer, lambdas_=transformer.lambdas_[[position]], standardize=False)
    return [Curve(partial(_transformed, alone, transformer.method == "box-cox"), "PowerTransformer")]


def of_quantiles(transformer: Any, position: int) -> list[Curve]:
    """The normal quantile is a step of its own, as it dips in its last bits, and only its own input shows where."""
    quantiles = transformer.quantiles_[:, [position]]
    alone = _for_one_column(transformer, quantiles_=quantiles, output_distribution="uniform")
    if transformer.output_distribution == "uniform":
        return [Curve(partial(_transformed, alone, False), "QuantileTransformer")]
    # A uniform output is set to 0 and 1 at the outer quantiles, and a normal one is not. So those are moved outward.
    edges = np.nextafter(quantiles[0], -math.inf), np.nextafter(quantiles[-1], math.inf)
    alone.quantiles_ = np.vstack([edges[0], quantiles, edges[1]])
    alone.references_ = np.concatenate([[0.0], transformer.references_, [1.0]])
    return [Curve(partial(_shares, alone), "QuantileTransformer"), Curve(_normal, "QuantileTransformer")]


def _for_one_column(transformer: Any, **fitted: Any) -> Any:
    alone = copy.copy(transformer)
    vars(alone).update(fitted, n_features_in_=1, copy=True, _sklearn_output_config={"transform": "default"})
    vars(alone).pop("feature_names_in_", None)
    return alone


def _transformed(alone: Any, positive: bool, values: Floats) -> Floats:
    """Values that the transformer refuses are moved to the nearest that it takes. Another step rules them out."""
    limits = np.finfo(values.dtype)
    least = limits.smallest_subnormal if positive else limits.min
    with quietly():
        return np.asarray(alone.transform(np.clip(values, least, limits.max)[:, None]))[:, 0]


def _shares(alone: Any, values: Floats) -> Floats:
    from sklearn.preprocessing._data import BOUNDS_THRESHOLD

    shares = np.where(values + BOUNDS_THRESHOLD > alone.quantiles_[-2, 0], 1.0, _transformed(alone, False, values))
    return np.where(values - BOUNDS_THRESHOLD < alone.quantiles_[1, 0], 0.0, shares)


def _normal(shares: Floats) -> Floats:
    from scipy.special import ndtri
    from sklearn.preprocessing._data import BOUNDS_THRESHOLD

    least = BOUNDS_THRESHOLD - np.spacing(1)
    return np.asarray(np.clip(ndtri(np.clip(shares, 0, 1)), ndtri(least), ndtri(1 - least)), dtype=shares.dtype)
