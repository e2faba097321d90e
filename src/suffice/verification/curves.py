"""Where a curved input reaches some value. All that is known of it is that it never falls."""

import math

import numpy as np

from suffice.models.floats import last_where, spread
from suffice.verification.domains import Domains

_TRIED = 2**14  # places, which is several for each power of two


def passing(space: Domains, name: str, low: float, high: float, level: float) -> list[float]:
    """The two neighbouring values of a column between which its curve passes a level. It does so from low to high."""
    curve, whole = space.curves[name], name in space.whole
    [last] = last_where(lambda x: space.seen(curve, np.floor(x) if whole else x) <= level, *np.array([[low], [high]]))
    first = math.nextafter(last, math.inf)
    return [first - 1 if whole else float(last), first]


def around(
    space: Domains, name: str, ends: tuple[float, float], own: float | None, times: float
) -> tuple[float, float]:
    """Ends that hold every value at which the curve is within some times the size of its value at a row's own."""
    curve = space.curves[name]
    [middle] = np.nan_to_num(space.seen(curve, [own]))
    [places], _ = spread(np.array(ends[:1]), np.array(ends[1:]), _TRIED)
    gaps = (space.seen(curve, places) - middle) / max(abs(middle), 1)
    return float(places[gaps < -times].max(initial=ends[0])), float(places[gaps > times].min(initial=ends[1]))
