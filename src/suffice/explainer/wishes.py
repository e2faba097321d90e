"""What a user asks of a change, checked and put in the search's terms."""

import math
import numbers
import sys
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from suffice.clock import TIME_LIMIT
from suffice.errors import SufficeError, listing, suggestion
from suffice.explainer.reasons import read_weights
from suffice.explainer.shared import columns_named
from suffice.problem import Problem
from suffice.reasoning.duality import mask_of
from suffice.reasoning.leeway import Wish
from suffice.reasoning.offers import Offer
from suffice.space import Choice, Feature, Number
from suffice.space.conditions import quote_name, quote_value
from suffice.tables.values import plain, spelling


class Banding(NamedTuple):
    cuts: tuple[float, ...]
    labels: tuple[Hashable, ...]


class ChangeOptions(NamedTuple):
    to: Any = None
    fixed: Iterable[str] = ()
    only_rise: Iterable[str] = ()
    only_fall: Iterable[str] = ()
    scales: Mapping[str, float] | None = None
    reportable: bool = True
    time_limit: float | None = TIME_LIMIT
    change: Iterable[str] | None = None
    limits: Mapping[str, Any] | None = None
    steps: Mapping[str, float] | None = None
    orders: Mapping[str, Sequence[Hashable]] | None = None
    margin: float = 0.0
    ordered: Mapping[str, Sequence[Hashable]] | None = None  # the orders that the data gives, where `orders` has none
    #: For a margin: the same problem with another threshold, or with other bands.
    at_threshold: Callable[[float | Banding], Problem] | None = None


def orders_in(problem: Problem, data: Any) -> dict[str, list[Hashable]]:
    """The categories of each feature to which its type in a frame gives an order."""
    found = {}
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        kinds = data.dtypes.items()
        found = {str(name): kind.categories.tolist() for name, kind in kinds if getattr(kind, "ordered", False)}
    elif isinstance(schema := getattr(data, "schema", None), Mapping):  # Polars
        found = {name: list(kind.categories) for name, kind in schema.items() if type(kind).__name__ == "Enum"}
    choices = [own for own in problem.space.features if isinstance(own, Choice) and own.name in found]
    known = (own for own in choices if len(found[own.name]) == len(own.values) or not _has_unlisted(own))
    return {own.name: found[own.name] for own in known if own.mask(found[own.name]) == own.listed}


def read_wish(problem: Problem, options: ChangeOptions, rivals: tuple[int, ...]) -> tuple[Wish, list[str]]:
    """What is asked of a change, and that in words."""
    space, to = problem.space, options.to
    held, rise, fall = (columns_named(problem, own) for own in (options.fixed, options.only_rise, options.only_fall))
    free = None if options.change is None else columns_named(problem, options.change, whole_groups=True)
    orders = {at: rising(own) for at, own in enumerate(space.features) if isinstance(own, Choice) and own.numeric}
    orders |= _read_orders(problem, options.ordered) | _read_orders(problem, options.orders)
    for position in (*rise, *fall):
        feature = space.features[position]
        if isinstance(feature, Choice) and feature.values and position not in orders:
            raise SufficeError(
                f"Column {feature.name!r} holds categories, which neither rise nor fall. "
                "Give their order in orders (--orders), or as an ordered category in the data."
            )
    units = {} if options.scales is None else read_weights(space, options.scales, "scales")
    if min(units.values(), default=1) < 1e-100:
        raise SufficeError("A scale must be above 0 (1e-100 at least). To hold a feature, list it as fixed.")
    several = isinstance(to, Collection) and not isinstance(to, str | bytes) and getattr(to, "ndim", None) != 0
    targets = to if several and not (isinstance(to, tuple) and to in problem.labels) else [to]
    classes = rivals if to is None else tuple(sorted(set(map(problem.outcome, targets))))
    if not classes and to is not None:
        raise SufficeError("to needs at least one class.")
    words = [
        f"{title}: {listing([quote_name(space.names[position]) for position in positions], most=100)}"
        for title, positions in (
            ("may change", free),
            ("fixed", held),
            ("may only rise", rise),
            ("may only fall", fall),
        )
        if positions
    ]
    if free is not None:
        held += [position for position in range(len(space)) if position not in free]
        words += ["nothing may change"] * (not free)
    offers, said = _read_offers(problem, options, orders)
    words += [f"new values: {', '.join(said)}"] * bool(said)
    words += ["changes only to values that can be reported"] * bool(options.reportable)
    return Wish(classes, {*held, *rise}, {*held, *fall}, units, offers, orders), words


def _pairs(problem: Problem, given: Any, name: str, example: str) -> list[tuple[int, Any]]:
    if given is not None and not hasattr(given, "items"):
        raise SufficeError(f"{name} maps feature names to {example}.")
    return [(at, value) for key, value in ({} if given is None else given).items() for at in problem.known([key])[0]]


def _is_list(given: Any) -> bool:
    return isinstance(given, Collection) and not isinstance(given, str | bytes | Mapping)


def _cell(feature: Choice, value: Any) -> int | None:
    value = plain(value)
    return feature.spelt.get(value, feature.spelt.get(spelling(value))) if isinstance(value, Hashable) else None


def rising(feature: Choice) -> tuple[int, ...]:
    """The cells of a choice of numbers, from the lowest up."""
    return tuple(sorted(range(len(feature.values)), key=feature.values.__getitem__))  # type: ignore[arg-type]


def _has_unlisted(feature: Feature) -> bool:
    """Whether ordinary values of a choice share one cell, of which an order or a range could allow only a part."""
    return isinstance(feature, Choice) and feature.ordinary != feature.listed


def _refuse_unlisted(feature: Feature, option: str) -> None:
    if _has_unlisted(feature):
        raise SufficeError(
            f"In {option}, {feature.name!r} has categories that neither the model nor enough rows of the data name. "
            f"List them all in a constraint: {quote_name(feature.name)} in {{...}}."
        )


def _read_orders(problem: Problem, given: Any) -> dict[int, tuple[int, ...]]:
    """For each choice that is given an order, its cells from the lowest up."""
    features, orders = problem.space.features, {}
    for position, values in _pairs(problem, given, "orders", "their categories, from the lowest up"):
        feature = features[position]
        if not isinstance(feature, Choice):
            raise SufficeError(f"In orders, {feature.name!r} is read as a number, which has its own order.")
        if not _is_list(values) or isinstance(values, Set):
            raise SufficeError(f"In orders, {feature.name!r} needs a list of its categories, not {values!r}.")
        cells = [cell for value in values if (cell := _cell(feature, value)) is not None]
        if len(set(cells)) < len(cells):
            raise SufficeError(f"In orders, {feature.name!r} lists a category twice.")
        if absent := [repr(value) for cell, value in enumerate(feature.values) if cell not in cells]:
            raise SufficeError(f"In orders, {feature.name!r} lacks {listing(absent)}. List every category.")
        if len(cells) < len(values):
            _refuse_unlisted(feature, "orders")
        orders[position] = tuple(cells)
    return orders


def _read_offers(
    problem: Problem, options: ChangeOptions, orders: Mapping[int, tuple[int, ...]]
) -> tuple[dict[int, Offer | int], list[str]]:
    """For some features, the new values that they may take: an offer, or a mask of cells."""
    features, offers, said = problem.space.features, dict[int, Offer | int](), []
    for position, given in _pairs(problem, options.limits, "limits", "(low, high), or to a set of values"):
        feature = features[position]
        if not _is_list(given) or not len(given):
            raise SufficeError(f"In limits, {feature.name!r} needs (low, high) or a set of values, not {given!r}.")
        if isinstance(feature, Choice) and not (feature.numeric and len(given) == 2 and not isinstance(given, Set)):
            offers[position] = mask = _categories(feature, given, orders.get(position))
            values = [value for cell, value in enumerate(feature.values) if mask >> cell & 1]
        else:
            _refuse_unlisted(feature, "limits")
            offers[position] = offer = _numbers(feature, given)
            values = list(offer.values)
        name = quote_name(feature.name)
        if values:
            said.append(f"{name} in {{{', '.join(map(quote_value, values))}}}")
        elif ends := [f" {w} {quote_value(v)}" for w, v in (("from", offer.low), ("up to", offer.high)) if v - v == 0]:
            said.append(name + "".join(ends))
    for position, step in _pairs(problem, options.steps, "steps", "numbers, such as {'term': 12}"):
        feature, known = features[position], offers.get(position, Offer())
        if not isinstance(step, numbers.Real) or step < 1e-100 or not step <= 1e100:
            raise SufficeError(f"In steps, {feature.name!r} needs a number above 0, not {step!r}.")
        if isinstance(feature, Choice) and not feature.numeric:
            raise SufficeError(f"In steps, {feature.name!r} holds categories. List those allowed in limits.")
        _refuse_unlisted(feature, "steps")
        if not isinstance(known, Offer) or known.values:
            raise SufficeError(f"{feature.name!r} has both steps and a set of values. Give one of them.")
        offers[position] = replace(known, step=Fraction(str(step)))
        said.append(f"{quote_name(feature.name)} in steps of {quote_value(float(step))}")
    return offers, said


def _categories(feature: Choice, given: Collection[Any], order: tuple[int, ...] | None) -> int:
    ranged = order is not None and isinstance(given, tuple) and len(given) == 2
    cells = []
    for end, value in enumerate(given):
        cell = order[-end] if order and ranged and value is None else _cell(feature, value)
        if cell is None:
            raise SufficeError(
                f"In limits, {feature.name!r} has no category {value!r}.{suggestion(value, feature.values)}"
            )
        cells.append(cell)
    if order is None or not ranged:
        return mask_of(cells)
    low, high = map(order.index, cells)
    if low > high:
        raise SufficeError(f"In limits, {feature.name!r} has its low end above its high end.")
    return mask_of(order[low : high + 1])


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) <= sys.float_info.max


def _numbers(feature: Feature, given: Collection[Any]) -> Offer:
    listed = isinstance(given, Set)
    values = [plain(value) for value in given]
    fit = all(_is_number(v) or (not listed and v in (None, -math.inf, math.inf)) for v in values)
    if not fit or not (listed or len(values) == 2):
        raise SufficeError(
            f"In limits, {feature.name!r} needs (low, high), with None for an open end, or a set of numbers, "
            f"not {given!r}."
        )
    if listed:
        if isinstance(feature, Number) and feature.integer and any(value % 1 for value in values):
            raise SufficeError(f"In limits, {feature.name!r} is given a fraction, but it holds whole numbers.")
        return Offer(float(min(values)), float(max(values)), values=tuple(sorted(map(float, values))))
    low, high = (float(end if v is None else v) for v, end in zip(values, (-math.inf, math.inf), strict=True))
    if low > high:
        raise SufficeError(f"In limits, {feature.name!r} has its low end above its high end.")
    return Offer(low, high)
