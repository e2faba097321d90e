"""Binarised neural networks, given as weights and biases."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError, RowError, counted, first_line
from suffice.models.labels import as_label, label_array
from suffice.models.limits import as_list
from suffice.models.networks import Layer
from suffice.space import Choice, Space
from suffice.tables.table import Columns, default_names, unique_names


class BinarisedNetwork:
    """A network whose weights are -1, 0 or 1, and whose inputs and hidden units are -1 or +1.

    A feature is 0 or 1, and is read as -1 or +1. A hidden unit is +1 when its weighted sum plus its
    bias is at least 0. The first greatest output gives the class, and a single output gives the second
    class when it is at least 0. All of this is in exact arithmetic.

    Args:
        weights: A matrix for each layer, with a row for each unit.
        biases: A list for each layer, with any real number for each unit.
        features: The names of the inputs. By default they are taken by position.
        classes: The labels, by default 0, 1, ...
    """

    def __init__(
        self,
        weights: Sequence[Any],
        biases: Sequence[Any],
        features: Sequence[str] | None = None,
        classes: Sequence[Hashable] | None = None,
    ) -> None:
        self.layers = _layers(weights, biases)
        inputs, outputs = self.layers[0].weights.shape[1], max(2, len(self.layers[-1].biases))
        self._named = features is not None
        self.features = tuple(
            default_names(inputs) if features is None else unique_names(as_list(features, "features", "names"))
        )
        self.classes = tuple(
            map(as_label, range(outputs) if classes is None else as_list(classes, "classes", "labels"))
        )
        if len(self.features) != inputs:
            raise ModelError(f"The first layer takes {counted(inputs, 'input')}, but {len(self.features)} are named.")
        if len(self.classes) != outputs or len(set(self.classes)) != outputs:
            raise ModelError(f"The last layer needs {outputs} different classes.")

    def __repr__(self) -> str:
        return f"<BinarisedNetwork: {self._shape}>"

    def predict(self, frame: Any) -> NDArray[Any]:
        """The class of each row of a table."""
        space = Space([Choice(name, (0, 1), False, False) for name in self.features], len(self.features), self._named)
        points, accepted = space.read_all(frame)
        if not accepted.all():
            raise RowError(f"Row {accepted.argmin()} holds a value that is neither 0 nor 1.")
        return label_array(self.classes)[self._indexes(list(points.T))]

    @property
    def _shape(self) -> str:
        return "-".join(map(str, [len(self.features), *(len(layer.biases) for layer in self.layers)]))

    def _indexes(self, columns: Columns) -> NDArray[np.intp]:
        active = np.column_stack(columns) == 1
        for weights, biases in self.layers:
            sums = np.where(active, 1.0, -1.0) @ weights.T  # whole numbers, so exact
            active = sums >= -biases
        if len(biases) == 1:
            return np.asarray(active[:, 0], dtype=np.intp)
        scores = sums.astype(int).astype(object) + np.array([Fraction(bias) for bias in biases.tolist()])
        return np.asarray(scores.argmax(axis=1), dtype=np.intp)


@dataclass(frozen=True)
class Binarised:
    layers: Sequence[Layer]  # as `BinarisedNetwork` describes them


def _layers(weights: Sequence[Any], biases: Sequence[Any]) -> tuple[Layer, ...]:
    try:
        matrices, lists = ([np.array(part, dtype=np.float64) for part in parts] for parts in (weights, biases))
    except (TypeError, ValueError) as error:
        raise ModelError(f"Weights and biases are lists of arrays of numbers: {first_line(error)}") from error
    if not matrices or len(matrices) != len(lists):
        raise ModelError("A network needs at least one layer, and as many lists of biases as matrices of weights.")
    for number, (matrix, own) in enumerate(zip(matrices, lists, strict=True), 1):
        if matrix.ndim != 2 or not matrix.size or own.shape != matrix.shape[:1]:
            raise ModelError(
                f"Layer {number} has weights of shape {matrix.shape} and biases of shape {own.shape}. "
                "It needs a row of weights and one bias for each unit."
            )
        if number > 1 and matrix.shape[1] != (given := len(matrices[number - 2])):
            raise ModelError(f"Layer {number} takes {matrix.shape[1]} values, but the layer before it gives {given}.")
        if not np.isin(matrix, (-1, 0, 1)).all() or not np.isfinite(own).all():
            raise ModelError(f"Layer {number} needs weights of -1, 0 or 1, and finite biases.")
        matrix.flags.writeable = own.flags.writeable = False
    return tuple(map(Layer, matrices, lists))
