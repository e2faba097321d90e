"""A PCA or SVD before a linear model or a network. It and the scalers after it are multiplied into the first layer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from suffice.importers.estimators import check_fitted, is_from, is_stock
from suffice.importers.lanes import Block, Mix
from suffice.importers.networks import network
from suffice.importers.refusals import named
from suffice.models.limits import unsupported
from suffice.models.model import Model
from suffice.models.networks import Layer, Network

_SCALERS = "StandardScaler", "RobustScaler", "MinMaxScaler", "MaxAbsScaler"


def is_projection(step: Any) -> bool:
    return is_from(step, "sklearn.decomposition", "PCA", "IncrementalPCA", "TruncatedSVD")


def then(block: Block, step: Any) -> Block:
    """A block after one more affine step, which is a projection unless the block is mixed already."""
    mix = block.mix or _unmixed(len(block.lanes), step)
    matrix, centre, shift, single = _affine(step, mix.first)
    sizes = abs(matrix)
    mix = Mix(
        matrix @ mix.matrix,
        matrix @ (mix.offset - centre) + shift,
        sizes @ mix.sizes,
        sizes @ (mix.least + np.abs(centre)) + np.abs(shift),
        mix.terms + int(np.diff(matrix.indptr).max(initial=0)) + matrix.shape[0] + 4,
        mix.single or single,
        mix.first,
    )
    return Block(block.lanes, block.sparse and not is_projection(step), mix=mix)


def joined(blocks: Sequence[Block]) -> Mix | None:
    """That of some blocks side by side."""
    from scipy import sparse

    first = next((block.mix.first for block in blocks if block.mix), None)
    if first is None:
        return None
    mixes = [block.mix or _unmixed(len(block.lanes), first) for block in blocks if block.lanes]
    matrices, offsets, sizes, least, terms, single, _ = zip(*mixes, strict=True)
    matrix, size = (sparse.csr_array(sparse.block_diag(parts)) for parts in (matrices, sizes))
    return Mix(matrix, np.concatenate(offsets), size, np.concatenate(least), max(terms), any(single), first)


def _unmixed(count: int, first: Any) -> Mix:
    same = _diagonal(np.ones(count))
    return Mix(same, np.zeros(count), same, np.zeros(count), 0, False, first)


def _diagonal(values: Any) -> Any:
    from scipy import sparse

    return sparse.diags_array(np.asarray(values, dtype=float), format="csr")


def _affine(step: Any, first: Any) -> tuple[Any, Any, Any, bool]:
    """Where a step gives `matrix @ (row - centre) + shift`: those three, and whether it holds them in float32."""
    from scipy import sparse
    from sklearn.feature_selection import RFE, SelectorMixin

    scales = is_from(step, "sklearn.preprocessing", *_SCALERS) and not getattr(step, "clip", False)
    if not (scales or is_projection(step) or is_stock(step, RFE, SelectorMixin)):
        what = f"The transformer {named(step)} after {type(first).__name__}"
        raise unsupported(what, "A scaler or a selector can be read there. Put other steps before it.")
    check_fitted(step)
    ones, centre, shift = np.ones(step.n_features_in_), None, None
    if is_projection(step):
        rows, centre = step.components_, getattr(step, "mean_", None)
        if getattr(step, "whiten", False):
            rows = rows / np.maximum(np.sqrt(step.explained_variance_), np.finfo(rows.dtype).eps)[:, None]
        matrix = sparse.csr_array(rows.astype(float))
    elif not scales:
        rows, matrix = ones, _diagonal(ones)[step.get_support(indices=True)]
    elif hasattr(step, "min_"):
        rows, matrix, shift = step.scale_, _diagonal(step.scale_), step.min_
    else:
        rows = ones if step.scale_ is None else step.scale_
        matrix = _diagonal(ones / rows)
        centre = step.mean_ if getattr(step, "with_mean", False) else getattr(step, "center_", None)
    centre, shift = (np.asarray(0 if part is None else part, dtype=float) for part in (centre, shift))
    return matrix, centre, shift, rows.dtype == np.float32


def multiplied(inner: Model, mix: Mix) -> Model:
    """The model of a block's lanes, from that of its mixed columns."""
    if not isinstance(inner.score, Network) or inner.transformed:
        advice = (
            "It can be read before a linear model or an MLP, and in each member's own pipeline in a blend of those."
        )
        raise unsupported(f"The transformer {named(mix.first)} before this model ({inner.title})", advice)
    (weights, biases), *rest = inner.score.layers
    gains = np.ones(len(inner.score.layers[-1].biases))
    for layer in reversed(rest):
        gains = gains @ np.abs(layer.weights)
    gains = np.maximum(gains @ np.abs(weights), inner.gains or 0)
    first, single = Layer(weights @ mix.matrix, biases + weights @ mix.offset), inner.score.single or mix.single
    found = network(inner.title, [first], None, None, inner.classes, inner.library, single)
    # The search allows for the rounding of one sum over the inputs. These are several, and some over the centres.
    count = mix.matrix.shape[1]
    longer = 1 + (mix.terms + weights.shape[1]) / (16 + count)
    band = inner.decision.band * (2**29 if single and not inner.score.single else 1)
    band += float(gains @ mix.least) * (2**-23 if single else 2**-52) * (16 + count) * longer
    return replace(
        found,
        title=f"{inner.title}, after {type(mix.first).__name__}",
        score=Network([first, *rest], single),
        decision=replace(inner.decision, band=float(band)),
        resolution=max(inner.resolution, found.resolution),
        gains=(gains @ mix.sizes * longer).tolist(),
        link=inner.link,
    )
