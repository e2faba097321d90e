"""Results drawn with matplotlib."""

import math
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.errors import RowError, SufficeError
from suffice.results.display import Display
from suffice.results.html import BLUE
from suffice.space import Choice, Feature, Number, Space
from suffice.space.conditions import Condition
from suffice.space.features import Floats
from suffice.tables.table import read_frame
from suffice.tables.values import is_missing

_OUTSIDE, _MARK = "#c5ccd3", "#c2410c"


def _pyplot() -> Any:
    try:
        import matplotlib.pyplot
    except ImportError:
        raise SufficeError("Plots need matplotlib: pip install matplotlib") from None
    return matplotlib.pyplot


def plot_shares(shares: Mapping[str, float], ax: Any = None) -> Any:
    if ax is None:
        ax = _pyplot().subplots(figsize=(6, 1 + 0.3 * len(shares)), layout="constrained")[1]
    ax.barh(range(len(shares)), [100 * share for share in shares.values()], color=BLUE)
    ax.set_yticks(range(len(shares)), list(shares), parse_math=False)
    ax.set(xlabel="Share of reasons (%)", xlim=(0, 100), ylim=(max(1, len(shares)) - 0.4, -0.6))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_reason(shown: Display, space: Space, data: Any = None) -> Any:
    """A strip for each condition: the values that meet it in blue, over the data if given, and the row's own marked."""
    points = None
    if data is not None:
        points, accepted = space.read_all(read_frame(data), strict=False)
        if not accepted.any():
            raise RowError("The data has no row that the model accepts.")
        points = points[accepted]
    conditions = [(title * (not at), own) for title, lines in shown.sections for at, own in enumerate(lines)]
    count = max(1, len(conditions))
    figure, axes = _pyplot().subplots(count, figsize=(7, 0.5 + 1.15 * count), layout="constrained", squeeze=False)
    figure.suptitle(textwrap.fill(shown.headline, 75), parse_math=False, fontweight="bold", fontsize=10)
    if shown.formal or shown.aside:
        figure.supxlabel(textwrap.fill(f"{shown.formal} {shown.aside}".strip(), 100), fontsize=8, parse_math=False)
    for ax in axes[:, 0]:
        ax.set(yticks=[], visible=bool(conditions))
        ax.spines[["top", "right", "left"]].set_visible(False)
    for ax, (title, own) in zip(axes[:, 0], conditions, strict=False):
        condition, position, value = own.condition, space.index[own.condition.feature], own.value
        feature: Feature = space.features[position]
        codes = None if points is None else points[:, position]
        if isinstance(feature, Choice):
            _draw_choice(ax, feature, condition, value, codes)
        else:
            _draw_number(ax, feature, condition, value, codes)
        text = own.words if len(own.words) <= 70 else own.words[:69] + "\u2026"
        heading = f"{title}\n" * (bool(title) and len(shown.sections) > 1)
        ax.set_title(heading + text + f"   ({own.own})" * own.personal, loc="left", fontsize=9, parse_math=False)
    return figure


def _draw_choice(ax: Any, feature: Choice, condition: Condition, value: Any, codes: Floats | None) -> None:
    size = len(feature.values)
    counts = np.array(feature.counts) if codes is None else np.bincount(codes.astype(int), minlength=size)[:size]
    heights = counts / counts.max() if counts.any() else np.ones(size)
    colours = [BLUE if own in (condition.values or ()) else _OUTSIDE for own in feature.values]
    ax.bar(range(size), np.maximum(heights, 0.04), color=colours)
    turned = {"rotation": 30, "ha": "right"} if size > 6 else {}
    ax.set_xticks(range(size), [str(own)[:14] for own in feature.values], fontsize=7, parse_math=False, **turned)
    if value in feature.index:
        ax.axvline(feature.index[value], color=_MARK)


def _draw_number(ax: Any, feature: Number, condition: Condition, value: Any, codes: Floats | None) -> None:
    numbers = np.empty(0) if codes is None else codes[np.isfinite(codes)]
    span = (numbers.min(), numbers.max()) if numbers.size else feature.seen or ()
    bounds = [bound for bound in (condition.low, condition.high) if bound is not None]
    ends = [float(end) for end in (*span, value, *bounds * (not span)) if not is_missing(end) and abs(end) < 1e30]
    low, high = min(ends, default=0.0), max(ends, default=1.0)
    margin = (high - low or abs(high) or 1) * (0.03 if span else 0.3)
    ax.set_xlim(low - margin, high + margin)
    ax.tick_params(labelsize=8)
    start, end = bounds or (math.inf, -math.inf)
    if numbers.size:
        whole = (numbers == np.floor(numbers)).all() and high - low <= 100
        bins = np.arange(math.floor(low) - 0.5, high + 1) if whole else np.histogram_bin_edges(numbers, 40)
        inside = (start <= numbers) & (numbers <= end)
        ax.hist([numbers[inside], numbers[~inside]], bins, stacked=True, color=[BLUE, _OUTSIDE])
    if bounds:
        shade = 0.15 if numbers.size else 0.6
        ax.axvspan(max(start, low - margin), min(end, high + margin), color=BLUE, alpha=shade, linewidth=0)
    if not is_missing(value) and math.isfinite(value):
        ax.axvline(value, color=_MARK)
