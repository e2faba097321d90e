"""A PCA or SVD before a linear model or a network, multiplied into its first layer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suffice.importers.estimators import Estimator, check_fitted, is_from, names_of
from suffice.importers.networks import network
from suffice.importers.options import Options
from suffice.importers.refusals import named, refusal
from suffice.importers.wrappers import Parts
from suffice.models.limits import unsupported
from suffice.models.model import Model
from suffice.models.networks import Layer, Network
from suffice.space.features import Floats


@dataclass(frozen=True)
class Projected:
    """The end of a pipeline, from its first projection on."""

    steps: Sequence[Any]
    classifier: Any


def _is_projection(step: Any) -> bool:
    return is_from(step, "sklearn.decomposition", "PCA", "IncrementalPCA", "TruncatedSVD")


def gathered(parts: Parts) -> Parts:
    """The same parts, with any projection and what follows it as the classifier."""
    for at, step in enumerate(parts.transformers):
        if _is_projection(step):
            return parts._replace(
                transformers=parts.transformers[:at], classifier=Projected(parts.transformers[at:], parts.classifier)
            )
    return parts


def read(projected: Projected, options: Options, load: Callable[[Any, Options], Model]) -> Model:
    from sklearn.pipeline import make_pipeline

    first = projected.steps[0]
    inner = load(projected.classifier, replace(options, data=None, sparse=False, categorical=()))
    if not isinstance(inner.score, Network) or inner.transformed:
        raise refusal(first, "transformer")
    (weights, biases), *rest = inner.score.layers
    single, sizes = inner.score.single, np.abs(weights)
    gains = np.ones(len(inner.score.layers[-1].biases))
    for layer in reversed(rest):
        gains = gains @ np.abs(layer.weights)
    gains, least, terms = np.maximum(gains @ sizes, inner.gains or 0), 0.0, 0
    for step in reversed(projected.steps):
        matrix, centre = _affine(step, first)
        single |= matrix.dtype == np.float32
        matrix, centre = matrix.astype(float), centre.astype(float)
        weights, gains, terms = weights @ matrix, gains @ np.abs(matrix), terms + len(matrix) + 2
        biases, least = biases - weights @ centre, least + float(gains @ np.abs(centre))
    library = Estimator(
        make_pipeline(*projected.steps, projected.classifier), names_of(first), options.cut, sparse=options.sparse
    )
    whole = library.library_through(projected.steps, inner.library)
    found = network(inner.title, [(weights, biases)], None, library.names, inner.classes, whole, single)
    # The search allows for the rounding of one sum over the inputs. These are several, and one over the centre.
    longer = 1 + (terms + len(gains) * len(projected.steps)) / (16 + len(gains))
    band = inner.decision.band * (2**29 if single and not inner.score.single else 1)
    band += least * (2**-23 if single else 2**-52) * (16 + len(gains)) * longer
    return replace(
        found,
        title=f"{inner.title}, after {type(first).__name__}",
        score=Network([Layer(weights, biases), *rest], single),
        decision=replace(inner.decision, band=float(band)),
        resolution=max(inner.resolution, found.resolution),
        gains=(gains * longer).tolist(),
        link=inner.link,
    )


def _affine(step: Any, first: Any) -> tuple[Floats, Floats]:
    """A matrix and a centre, where the step gives `matrix @ (row - centre)`."""
    check_fitted(step)
    zeros = np.zeros(step.n_features_in_)
    if _is_projection(step):
        matrix = step.components_
        if getattr(step, "whiten", False):
            matrix = matrix / np.maximum(np.sqrt(step.explained_variance_), np.finfo(matrix.dtype).eps)[:, None]
        return matrix, getattr(step, "mean_", zeros)
    if is_from(step, "sklearn.preprocessing", "StandardScaler"):
        return np.diag(1 / step.scale_ if step.with_std else zeros + 1), step.mean_ if step.with_mean else zeros
    raise unsupported(f"The transformer {named(step)} after {type(first).__name__}", "A StandardScaler there is.")
