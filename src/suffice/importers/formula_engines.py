"""What patsy and formulaic each remember of a fitted formula, in one form."""

import ast
import copyreg
import io
import pickle
import sys
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from suffice.errors import ModelError
from suffice.importers.estimators import quietly
from suffice.models.limits import unsupported


class Expression(NamedTuple):
    """The Python of one term, and what its names stand for when the model predicts."""

    code: ast.expr
    scope: Mapping[str, Any]
    levels: tuple[Any, ...] | None  # if it gives categories
    quoted: Mapping[str, str]  # the names that stand for columns whatever the scope holds


class Term(NamedTuple):
    label: str
    places: slice  # among the model's weights
    factor: Expression | None  # None for the intercept
    key: Any  # the engine's own term


class Engine:
    """A copy of a model's results, which later changes to the user's variables leave alone."""

    name = "patsy"

    def __init__(self, results: Any) -> None:
        self.__setstate__(_stored(results))

    def __getstate__(self) -> bytes:
        return self._stored

    def __setstate__(self, stored: bytes) -> None:
        self._stored, self.results = stored, pickle.loads(stored)
        self.spec = _spec_of(self.results)

    def predict(self, rows: Any) -> Any:
        with quietly(), _chosen(self.name):
            return self.results.predict(rows)

    def terms(self) -> Iterator[Term]:
        import patsy

        for term, places in self.spec.term_slices.items():
            factor = None
            for own in _at_most_one(term.factors, term.name()):
                if type(own) is not patsy.EvalFactor:
                    raise unsupported(f"The term {term.name()}, which was not written as a formula,")
                known = self.spec.factor_infos[own]
                scope = ChainMap(known.state["transforms"], *known.state["eval_env"]._namespaces)
                factor = Expression(_parsed(known.state["eval_code"]), scope, known.categories, {})
            yield Term(term.name(), places, factor, term)

    def matrix(self, rows: Any, term: Term | None = None) -> Any:
        """The columns of one term, or of all. Rows that have a gap in them are left out."""
        import patsy

        return patsy.dmatrix(self.spec if term is None else self.spec.subset([term.key]), rows, return_type="dataframe")

    def builtin(self, name: str) -> Any:
        import patsy.builtins

        return getattr(patsy.builtins, name)

    def scaling(self, function: Any, call: ast.Call, settings: Mapping[str, Any]) -> tuple[Any, Any] | None:
        """What a call subtracts and then divides by, if it centres or standardises.

        A NumPy float64 among these widens a column of float32, and a Python float does not.
        """
        from patsy.state import Center, Standardize

        state: Any = getattr(function, "__self__", None)
        method = getattr(function, "__func__", None)
        if method is Center.transform:
            return float((state._sum / state._count).item()), None
        if method is not Standardize.transform:
            return None
        spread = np.sqrt(state.current_M2[0] / (state.current_n - settings.get("ddof", 0)))
        centre = state.current_mean[0] if settings.get("center", True) else 0
        return np.float64(centre), np.float64(spread if settings.get("rescale", True) else 1)


class _Formulaic(Engine):
    name = "formulaic"

    @property
    def _context(self) -> dict[str, Any]:
        """It keeps none of the user's names. Each prediction looks them up in the module of statsmodels that asks."""
        return vars(sys.modules["statsmodels.base.model"])

    def terms(self) -> Iterator[Term]:
        from formulaic.transforms import TRANSFORMS
        from formulaic.utils.code import sanitize_variable_names

        for term, places in self.spec.term_slices.items():
            factor, quoted = None, dict[str, str]()
            for own in _at_most_one([own for own in term.factors if own.expr != "1"], str(term)):
                if own.eval_method.value == "lookup":
                    code, quoted = "column", {"column": own.expr}
                else:
                    code = sanitize_variable_names(own.expr, {}, quoted)
                levels = self.spec.encoder_state.get(own.expr, (None, {}))[1].get("categories")
                factor = Expression(
                    _parsed(code), ChainMap(self._context, TRANSFORMS), levels and tuple(levels), quoted
                )
            yield Term(str(term), places, factor, term)

    def matrix(self, rows: Any, term: Term | None = None) -> Any:
        spec = self.spec if term is None else self.spec.subset([term.key])
        return spec.get_model_matrix(rows, context=self._context, output="pandas").__wrapped__

    def builtin(self, name: str) -> Any:
        from formulaic.transforms import TRANSFORMS

        return TRANSFORMS[name]

    def scaling(self, function: Any, call: ast.Call, settings: Mapping[str, Any]) -> tuple[Any, Any] | None:
        state = self.spec.transform_state.get(ast.unparse(call))
        if not state or not any(function is self.builtin(name) for name in ("center", "scale", "standardize")):
            return None
        return state["center"], state["scale"]


def engine_of(results: Any) -> Engine:
    kinds = {"patsy": Engine, "formulaic": _Formulaic}
    spec = _spec_of(results)
    kind = kinds.get(type(spec).__module__.partition(".")[0])
    if kind is None:
        raise unsupported("A formula that neither patsy nor formulaic has read", "Fit it on a frame of numbers.")
    fitted = getattr(results.model.data.orig_exog, "columns", spec.column_names)
    if list(fitted) != list(spec.column_names) or len(fitted) != len(results.params):
        raise ModelError(
            "This model's formula no longer gives the columns that it was fitted on, so its own predict is wrong. "
            "statsmodels reads the formula again when it opens a pickle: open it with the formula_engine of the fit."
        )
    return kind(results)


def _spec_of(results: Any) -> Any:
    places = [(owner, name) for name in ("model_spec", "design_info") for owner in (results.model, results.model.data)]
    return next((spec for place in places if (spec := getattr(*place, None)) is not None), None)


def _parsed(code: str) -> ast.expr:
    return ast.parse(code.strip(), mode="eval").body


def _at_most_one(factors: Any, label: str) -> Any:
    if len(factors) > 1:
        raise unsupported(
            f"The interaction {label} in a formula",
            "Terms of one column each can be read. Put the product, or the pair of categories, in a column of its own.",
        )
    return factors


@contextmanager
def _chosen(name: str) -> Iterator[None]:
    """statsmodels predicts with the engine of a global setting, which another process does not share."""
    import statsmodels.formula

    settings = getattr(statsmodels.formula, "options", None)  # before 0.15 there is only patsy
    if settings is None or (before := settings.formula_engine) == name:
        yield
        return
    settings.formula_engine = name
    try:
        yield
    finally:
        settings.formula_engine = before


def _stored(results: Any) -> bytes:
    """patsy's objects refuse to be pickled, so statsmodels' own pickle fits the formula again when it is opened, with
    whatever the training frame and the names hold by then. This one stores them as they are."""
    from statsmodels.base.data import ModelData

    columns = columns_of(results)

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, thing: Any) -> Any:
            kind, data = type(thing), isinstance(thing, ModelData)
            if not (data or kind.__module__.startswith("patsy.")) or isinstance(thing, np.ndarray):
                return super().reducer_override(thing)
            state = {name: value for name, value in vars(thing).items() if not (data and name == "frame")}
            if kind.__name__ == "EvalEnvironment":  # a variable with a column's name is never read
                state["_namespaces"] = [{k: v for k, v in own.items() if k not in columns} for own in thing._namespaces]
            return copyreg.__newobj__, (kind,), state  # type: ignore[attr-defined]

    stored = io.BytesIO()
    Pickler(stored).dump(results)
    return stored.getvalue()


def columns_of(results: Any) -> list[str]:
    """The names in the frame, dict or record array that a formula was fitted on."""
    frame = getattr(results.model.data, "frame", None)
    names = frame.dtype.names if isinstance(frame, np.ndarray) else getattr(frame, "columns", frame)
    return [] if names is None else [name for name in names if isinstance(name, str)]
