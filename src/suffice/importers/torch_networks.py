"""A torch Sequential of Linear and ReLU layers. Only a model that is one imports torch."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError
from suffice.importers.estimators import as_frame, is_stock
from suffice.importers.networks import network
from suffice.importers.options import Options, Threshold, check_threshold
from suffice.models.limits import unsupported
from suffice.models.model import Library, Model
from suffice.space.features import Floats
from suffice.tables.table import Columns


def read(model: Any, options: Options) -> Model:
    import torch
    from torch import nn

    if not is_stock(model, nn.Sequential):
        raise unsupported(f"The torch module {type(model).__name__}", "A Sequential of Linear and ReLU layers is.")
    model = copy.deepcopy(model).cpu().eval()
    modules = [module for module in _flat(model) if not is_stock(module, nn.Identity, nn.Dropout, nn.Flatten)]
    squash = modules.pop() if modules and is_stock(modules[-1], nn.Sigmoid, nn.Softmax, nn.LogSoftmax) else None
    for module in modules:
        if not is_stock(module, nn.Linear, nn.ReLU):
            raise unsupported(f"The torch layer {type(module).__name__}", "Linear and ReLU layers are.")
    if not modules or not isinstance(modules[0], nn.Linear):
        raise unsupported("A Sequential that does not start with a Linear layer")
    dtype = modules[0].weight.dtype
    if dtype not in (torch.float32, torch.float64):
        raise unsupported(f"A network in {dtype}")
    layers = _layers(modules)
    outputs = len(layers[-1][1])
    if squash is not None and isinstance(squash, nn.Sigmoid) != (outputs == 1):
        raise unsupported(f"A {type(squash).__name__} over {outputs} outputs")
    check_threshold(options, max(2, outputs))
    cut = options.cut or (Threshold(0.5) if outputs == 1 else None)
    if cut is not None and outputs == 2:  # a softmax over two scores is a sigmoid of their difference
        layers[-1] = np.diff(layers[-1][0], axis=0), np.diff(layers[-1][1])
    library = _Torch(model, nn.Sequential(*modules), dtype, type(squash).__name__, options.threshold)
    scores = library.scores if len(layers[-1][1]) == outputs else None
    single = dtype == torch.float32
    return network(
        "torch network",
        layers,
        cut,
        None,
        range(max(2, outputs)),
        Library(library.predict, "torch takes no frames", scores),
        single,
    )


def _flat(module: Any) -> Iterator[Any]:
    from torch import nn

    if module._forward_hooks or module._forward_pre_hooks:
        raise unsupported(f"A {type(module).__name__} with a forward hook")
    if is_stock(module, nn.Sequential):
        for member in module:
            yield from _flat(member)
    else:
        yield module


def _layers(modules: list[Any]) -> list[tuple[Floats, Floats]]:
    """The layers, with exactly one ReLU between each and the next."""
    layers: list[tuple[Floats, Floats]] = []
    rectified = True
    for module in modules:
        if not hasattr(module, "weight"):
            rectified = True
            continue
        weights = module.weight.detach().double().numpy()
        biases = np.zeros(len(weights)) if module.bias is None else module.bias.detach().double().numpy()
        if layers and weights.shape[1] != len(layers[-1][1]):
            raise ModelError(f"A Linear layer takes {weights.shape[1]} values, but is given {len(layers[-1][1])}.")
        if not rectified:
            earlier = layers.pop()
            weights, biases = weights @ earlier[0], weights @ earlier[1] + biases
        layers.append((weights, biases))
        rectified = False
    if rectified:
        layers.append((np.eye(len(layers[-1][1])), np.zeros(len(layers[-1][1]))))
    return layers


@dataclass(frozen=True)
class _Torch:
    """torch's own outputs. The greatest gives the class, and a single one is cut at a probability of a half."""

    model: Any
    logits: Any
    dtype: Any
    squash: str
    threshold: float | None

    def predict(self, columns: Columns) -> NDArray[np.intp]:
        output = self._run(self.model, columns)
        several = output.shape[1] > 1
        if self.threshold is None:
            chosen = output.argmax(1) if several else output[:, 0] > (0.5 if self.squash == "Sigmoid" else 0)
            return np.asarray(chosen.numpy(), dtype=np.intp)
        if self.squash not in ("Sigmoid", "Softmax"):
            output = output.softmax(1) if several else output.sigmoid()
        return np.asarray((output[:, -1] >= self.threshold).numpy(), dtype=np.intp)

    def scores(self, columns: Columns) -> Floats:
        return np.asarray(self._run(self.logits, columns).numpy(), dtype=np.float64)

    def _run(self, module: Any, columns: Columns) -> Any:
        import torch

        with torch.no_grad():
            return module(torch.from_numpy(as_frame(None, columns, {})).to(self.dtype))
