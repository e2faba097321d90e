"""Weights and biases as a `Model`, whichever library they come from."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError
from suffice.importers.estimators import as_numbers
from suffice.importers.options import Threshold
from suffice.models.floats import SINGLE_MAX
from suffice.models.model import Argmax, Cut, Input, Library, Model
from suffice.models.networks import Curved, Layer, Network
from suffice.space import Column
from suffice.tables.table import default_names

_RESOLUTION = 2e-3  # for networks, where each step of a bound costs a call to a solver

_SINGLE_RESOLUTION = 2e-4  # in float32, a finer step would only explore the rounding


def network(
    title: str,
    given: Sequence[tuple[NDArray[Any], NDArray[Any]]],
    cut: Threshold | None,
    names: Sequence[str] | None,
    classes: Iterable[Hashable],
    library: Library,
    single: bool = False,
    scale: float = 1.0,
) -> Model:
    """A model from its weights and biases. A single output is cut at `cut`, or else at zero.

    Its probability is the sigmoid of `scale` times that output.
    """
    single = single or any(weights.dtype == np.float32 for weights, _ in given)
    layers = [Layer(*(np.array(part, dtype=np.float64) for part in layer)) for layer in given]
    if not all(np.isfinite(part).all() for layer in layers for part in layer):
        raise ModelError(f"This {title} has weights that are not finite numbers.")
    margin, band = (0.0, 2**-20 if single else 2**-49) if cut is None else cut.margin(scale, single)
    count, hidden = layers[0].weights.shape[1], [len(layer.biases) for layer in layers[:-1]]
    columns = [
        Column(name, missing=False, low=-SINGLE_MAX, high=SINGLE_MAX, exact=True)
        for name in names or default_names(count)
    ]
    return Model(
        title=f"{title}, {' + '.join(map(str, hidden))} hidden units" if hidden else title,
        columns=columns,
        named=names is not None,
        classes=tuple(classes),
        library=library,
        resolution=_RESOLUTION if hidden else _SINGLE_RESOLUTION * single,
        inputs=[Input(position, as_numbers) for position in range(count)],
        score=Network(layers, single),
        decision=Cut(margin, band) if len(layers[-1].biases) == 1 else Argmax(band),
    )


def in_single(model: Model) -> Model:
    """The same model, given its inputs in float32. Only a network's rounding depends on that."""
    if not model.varies:
        return model
    if isinstance(model.score, Curved):
        plain = in_single(replace(model, score=model.score.network))
        assert isinstance(plain.score, Network)
        return replace(plain, score=replace(model.score, network=plain.score))
    assert isinstance(model.score, Network)
    decision = replace(model.decision, band=model.decision.band * (1 if model.score.single else 2**29))
    resolution = max(model.resolution, _SINGLE_RESOLUTION)
    return replace(model, score=replace(model.score, single=True), decision=decision, resolution=resolution)
