"""A model whose classes are bands of a probability or of a regressor's output, read once at each cut."""

import numbers
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError
from suffice.importers.options import NoRegressor, Options, Threshold
from suffice.models.model import Bands, Figure, Library, Model
from suffice.tables.table import Columns

MAX_CUTS = 100


def read(options: Options, load: Callable[[Options], Model]) -> Model:
    if options.threshold is not None:
        raise ModelError("Give a threshold or bands, not both. One cut in bands does what a threshold does.")
    cuts, plain = _cuts(options.bands), replace(options, bands=None)
    try:
        sides = [load(replace(plain, cut=Threshold(cut, probability=False, output=True))) for cut in cuts]
        if sides[0].link is None:
            raise NoRegressor
    except NoRegressor:
        load(plain)  # a fault that has nothing to do with the cuts is told as it is
        if not 0 < cuts[0] <= cuts[-1] < 1:
            raise ModelError(f"A classifier's bands cut its probability, between 0 and 1, unlike {[*cuts]}.") from None
        try:
            sides = [load(replace(plain, threshold=cut)) for cut in cuts]
        except ModelError as error:
            raise ModelError(f"Each cut of the bands is a threshold. {error}") from error
    bands, libraries = Bands(cuts, sides), [side.library for side in sides]
    as_given = why if isinstance(why := libraries[0].predict_frame, str) else partial(_as_given, libraries)
    library = Library(partial(_predict, libraries), as_given, None, partial(_figure, bands))
    return replace(sides[0], classes=tuple(range(len(cuts) + 1)), library=library, bands=bands)


def _cuts(given: Any) -> tuple[float, ...]:
    listed = isinstance(given, Collection) and not isinstance(given, str | bytes | Mapping | Set)
    cuts = list(given) if listed and getattr(given, "ndim", 1) == 1 else []
    if not cuts or not all(isinstance(cut, numbers.Real) and abs(float(cut)) < 1e30 for cut in cuts):
        raise ModelError(f"bands is a list of finite cuts, such as [0.05, 0.2], without the two ends, not {given!r}.")
    if len(cuts) > MAX_CUTS:
        raise ModelError(f"bands may have {MAX_CUTS} cuts, not {len(cuts):,}.")
    if any(low >= high for low, high in pairwise(cuts)):
        raise ModelError(f"Each cut of bands must be above the one before, unlike {given!r}.")
    return tuple(map(float, cuts))


def _predict(sides: Sequence[Library], columns: Columns) -> NDArray[np.intp]:
    return np.asarray(np.sum([side.predict(columns) for side in sides], axis=0), dtype=np.intp)


def _as_given(sides: Sequence[Library], frame: Any) -> NDArray[np.intp] | None:
    found = [side.predict_frame(frame) for side in sides if callable(side.predict_frame)]
    taken = [own for own in found if own is not None]
    return np.asarray(np.sum(taken, axis=0), dtype=np.intp) if len(taken) == len(sides) else None


def _figure(bands: Bands, columns: Columns, band: int) -> Figure | None:
    """The figure against the nearer cut of its band."""
    figures = []
    for cut, label in bands.round(band, band):
        figure = bands.sides[cut].library.figure
        if figure is None or (found := figure(columns, label)) is None:
            return None
        figures.append(found)
    near, *far = sorted(figures, key=lambda own: abs(own.value - own.cut))
    return near._replace(far=far[0].cut) if far else near
