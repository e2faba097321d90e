"""The columns of a blend. Each member says something of them, and the ensemble takes the values that all do."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from suffice.errors import ModelError
from suffice.importers.catboost_categories import as_words
from suffice.importers.estimators import as_objects, as_zeros, names_of
from suffice.importers.members import Constituent
from suffice.importers.pipelines import given_singles
from suffice.importers.refusals import named
from suffice.importers.steps import Single, around
from suffice.importers.widths import types_in
from suffice.models.floats import single
from suffice.models.limits import unsupported
from suffice.models.model import Converters
from suffice.space import Column
from suffice.tables.table import NUMBERS, Table, default_names

_ROUNDS = ["", "arrays", "always", "alone"]


def shared_columns(
    model: Any, members: Sequence[Constituent], data: Table | None
) -> tuple[list[str] | None, list[Column], Converters]:
    """Their names if they have any, the columns, and their converters. It brings the members into line with those."""
    names = _names(model, members)
    whole = next((member for member in members if member.ballot.columns is None), None)
    titles = names or default_names(len(whole.places) if whole else model.n_features_in_)
    converters = _converters(members)
    singles = {at for at, own in converters.items() if own is single or isinstance(own, Single)}
    kinds = types_in(data, data.keys_for(titles)) if data is not None and singles else []
    said: list[list[Column]] = [[] for _ in titles]
    for member in members:
        for at, column in zip(member.places, member.model.columns, strict=True):
            said[at].append(column)
    columns = [Column(name, "any") for name in titles]
    for member in members:
        own = list(zip(member.places, member.model.columns, strict=True))
        alike = [_alike(column, said[at], titles[at], model) for at, column in own]
        unrounded = {
            position: kinds[at]
            for position, (at, column) in enumerate(own)
            if at in singles and not (member.model.transformed and column.kind == "number")
        }
        member.model = given_singles(replace(member.model, columns=alike), unrounded)
        for at, column in zip(member.places, member.model.columns, strict=True):
            columns[at] = _merged(columns[at], column, model)
    rounded = {
        frozenset(at for at, own in zip(one.places, one.model.columns, strict=True) if own.rounds) for one in members
    }
    if len(rounded - {frozenset()}) > 1:  # each makes an array of other columns
        columns = [replace(own, rounds="alone") if own.rounds else own for own in columns]
    for at, column in enumerate(columns):
        if column.kind == "any":
            converters[at] = as_zeros
        elif converters.get(at) is as_words and _of_numbers(column):  # which only CatBoost would take as text
            converters[at] = partial(as_objects, np.nan)
    return names, columns, converters


def _names(model: Any, members: Sequence[Constituent]) -> list[str] | None:
    """Members that were fitted apart may have their columns in another order, or have others."""
    known = [member for member in members if member.ballot.columns is None and member.model.named]
    if not known:
        return None if any(member.ballot.columns is None for member in members) else names_of(model)
    names: dict[str, str] = {}  # LightGBM keeps a space as an underscore
    for member in sorted(known, key=lambda member: bool(member.model.transformed)):
        own = [column.name for column in member.model.columns]
        keys = [name.replace(" ", "_") for name in own]
        keys = keys if len(set(keys)) == len(keys) else own
        names |= {key: min(name, names.get(key, name)) for key, name in zip(keys, own, strict=True)}
        places = {key: at for at, key in enumerate(names)}
        member.places = [places[key] for key in keys]
    return list(names.values())


def _converters(members: Sequence[Constituent]) -> dict[int, Any]:
    """The form in which the ensemble is given each column: that of the member that asks most of it."""
    wishes = [
        ((own.coded, bool(own.form), not own.unknown), member.places[position], converter)
        for member in members
        for position, converter in member.model.converters.items()
        if (own := member.model.columns[position]).kind != "any"
    ]
    return {at: converter for _, at, converter in sorted(wishes, key=lambda wish: wish[0])}


def _merged(known: Column, own: Column, model: Any) -> Column:
    """What two members say of one column."""
    types = [name for name in known.types or own.types if name in (own.types or known.types)]
    if len({known.form, own.form} - {""}) > 1 or (known.types and not types):
        raise _disagreement(model, known.name, "in different types")
    if "any" in (known.kind, own.kind):
        return replace(known if own.kind == "any" else own, name=known.name, types=tuple(types))
    lists = [set(column.categories) for column in (known, own) if not column.unknown]
    return replace(
        known,
        categories=tuple(v for v in dict.fromkeys(known.categories + own.categories) if all(v in one for one in lists)),
        unknown=known.unknown and own.unknown,
        missing=known.missing and own.missing,
        low=max(known.low, own.low),
        high=min(known.high, own.high),
        cuts=np.union1d(known.cuts, own.cuts),
        exact=known.exact or own.exact,
        double=known.double or own.double,
        form=known.form or own.form,
        types=tuple(types),
        flags=max(known.flags, own.flags, key=lambda form: (bool(form), form != NUMBERS)),
        coded=known.coded or own.coded,
        gap=known.gap or own.gap,
        rounds=max(known.rounds, own.rounds, key=_ROUNDS.index),
        listed=known.listed and own.listed,
    )


def _alike(own: Column, said: Sequence[Column], name: str, model: Any) -> Column:
    """A column that members take both as a number and as categories is a number, unless one takes no others."""
    if own.kind == "any" or not {"number", "category"} <= {column.kind for column in said}:
        return own
    strict = next((column for column in said if column.kind == "category" and not column.unknown), None)
    values: Sequence[Any] = (strict or own).categories
    if not _of_numbers(strict or own) or (
        any(own.rounds and abs(value) > 2**24 for value in values)
        if strict
        else own.coded or not own.listed  # its library takes no plain floats
    ):
        raise _disagreement(model, name, "both as a number and as a category")
    if strict and own.kind == "number":
        held = tuple(value for value in values if own.low <= value <= own.high)
        return Column(
            name, "category", held, missing=own.missing, double=own.double, form=own.form, types=own.types, gap=own.gap
        )
    if not strict and own.kind == "category":
        cuts = np.unique(around(values))
        return replace(own, kind="number", categories=(), unknown=False, cuts=cuts, flags=own.flags or NUMBERS)
    return own


def _of_numbers(column: Column) -> bool:
    return all(isinstance(value, int | float) for value in column.categories)


def _disagreement(model: Any, name: str, how: str) -> ModelError:
    return unsupported(f"A {named(model)} whose members take {name!r} {how}", "Put the transformers before it.")
