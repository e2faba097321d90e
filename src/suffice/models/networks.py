"""Linear models and ReLU networks, in one form for every library."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError
from suffice.models.floats import SINGLE_MAX
from suffice.models.library import as_numbers
from suffice.models.model import Columns, Cut, Model
from suffice.models.trees import Input
from suffice.space import Column
from suffice.space.features import Floats
from suffice.tables.table import default_names

_RESOLUTION = 2e-3  # for networks, where each step of a bound costs a call to a solver
_SINGLE_RESOLUTION = 2e-4  # in float32, a finer step would only explore the rounding


class Layer(NamedTuple):
    weights: Floats  # a row a unit
    biases: Floats


@dataclass(frozen=True, kw_only=True)
class NetworkModel(Model):
    """Layers with a ReLU between each and the next. A linear model is a network of one layer.

    The last layer gives a score for each class, and the first greatest wins. A cut on one score is a
    first class with no weights and that cut as its bias.
    """

    #: Each is affine on every cell of an exact column, and constant on every cell of any other.
    inputs: Sequence[Input]
    layers: Sequence[Layer]
    single: bool = False  # some of the library's arithmetic is in float32
    band: float = 0.0  # scores this close may be reordered by a sigmoid or softmax, so `predict` decides
    #: The library's own scores for the last classes, where it gives them, to compare with ours.
    scores: Callable[[Columns], Floats] | None = None

    def in_single(self) -> "NetworkModel":
        """The same model, given its inputs in float32."""
        band = self.band * (1 if self.single else 2**29)
        return replace(self, single=True, band=band, resolution=max(self.resolution, _SINGLE_RESOLUTION))


def network(
    title: str,
    given: Sequence[tuple[NDArray[Any], NDArray[Any]]],
    cut: Cut | None,
    names: Sequence[str] | None,
    classes: Iterable[Hashable],
    predict: Callable[[Columns], NDArray[np.intp]],
    scores: Callable[[Columns], Floats] | None,
    single: bool = False,
    scale: float = 1.0,
) -> NetworkModel:
    """A model from its weights and biases. A single output is cut at `cut`, or else at zero.

    Its probability is the sigmoid of `scale` times that output.
    """
    single = single or any(weights.dtype == np.float32 for weights, _ in given)
    layers = [Layer(*(np.array(part, dtype=np.float64) for part in layer)) for layer in given]
    if not all(np.isfinite(part).all() for layer in layers for part in layer):
        raise ModelError(f"This {title} has weights that are not finite numbers.")
    weights, biases = layers[-1]
    margin, band = (0.0, 2**-20 if single else 2**-49) if cut is None else cut.margin(scale, single)
    if len(biases) == 1:
        layers[-1] = Layer(np.vstack([np.zeros_like(weights), weights]), np.array([margin, biases[0]]))
    count, hidden = layers[0].weights.shape[1], [len(layer.biases) for layer in layers[:-1]]
    columns = [
        Column(name, missing=False, low=-SINGLE_MAX, high=SINGLE_MAX, exact=True)
        for name in names or default_names(count)
    ]
    return NetworkModel(
        title=f"{title}, {' + '.join(map(str, hidden))} hidden units" if hidden else title,
        columns=columns,
        named=names is not None,
        classes=tuple(classes),
        predict=predict,
        resolution=_RESOLUTION if hidden else _SINGLE_RESOLUTION * single,
        inputs=[Input(position, as_numbers) for position in range(count)],
        layers=layers,
        single=single,
        band=band,
        scores=scores,
    )
