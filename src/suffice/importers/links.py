"""Where a cut on a model's output lies on its sum, for each link between the two."""

import math

import numpy as np

from suffice.errors import ModelError
from suffice.importers.options import Threshold
from suffice.models.model import Argmax, Cut, Link


def cut_on_sum(cut: Threshold, link: Link, single: bool = False, divisor: int = 1) -> Cut:
    """The output is the link of the sum over `divisor`. Where the link's last bits matter, the library decides."""
    value, unit = cut.value, 2**-21 if single else 2**-50
    if link == "identity" and divisor == 1:
        kind = np.float32 if single else np.float64
        return Cut(float(np.nextafter(kind(value), kind(-math.inf))))
    if link == "sigmoid":
        if not 0 < value < 1:
            raise ModelError(f"This model's output lies between 0 and 1, so the cut {value!r} parts no rows.")
        return Cut(*Threshold(value).margin(1 / divisor, single))
    if link == "exp":
        if value < 1e-30:
            raise ModelError(f"This model's output is positive, so its cuts must be 1e-30 or more, not {value!r}.")
        at = math.log(value)
    else:
        at = value if link == "identity" else math.copysign(math.sqrt(abs(value)), value)
    return Cut(at * divisor, (abs(at) + 1) * unit * divisor)


def decision_on_margins(outputs: int, cut: Threshold | None, scale: float = 1.0) -> Argmax | Cut:
    """The greatest sum wins. A single one is cut at zero, unless there is a threshold."""
    return Argmax() if outputs > 1 else Cut(0.0) if cut is None else Cut(*cut.margin(scale))
