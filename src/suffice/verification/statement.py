"""A model, its constraints and its claims, restated over cells for the checker. All of this is trusted."""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from suffice.constraints import syntax
from suffice.constraints.syntax import Line, Logic, Statement
from suffice.models.model import Model
from suffice.models.networks import Network
from suffice.models.trees import Trees
from suffice.verification.checker import Json, from_flags, to_edges
from suffice.verification.conditions import Absence, Bounds, Test, within
from suffice.verification.domains import Domains, Stretches, Values, holds

_MAX_CLAUSES = 4096  # for one part of a constraint


class Uncertified(Exception):
    """A claim gets no certificate, which says nothing of its truth. The message is the cause."""


def certifiable(model: Model) -> bool:
    """The checker's allowance for rounding knows nothing of a projection, whose terms may cancel."""
    score = (model if model.bands is None else model.bands.sides[0]).written_out
    return isinstance(score, Trees) or (isinstance(score, Network) and len(score.layers) == 1 and not model.gains)


def _plain(numbers: Any) -> Any:
    """Floats as JSON holds them, with "inf", "-inf" and "nan" as text."""
    array = np.asarray(numbers, dtype=float)
    items, odd = array.astype(object), ~np.isfinite(array)
    items[odd] = [str(number) for number in array[odd]]
    return items.tolist()


class Restatement:
    """The cells of each column are its pieces in `space`, in an order that keeps proofs short."""

    def __init__(self, space: Domains, lines: Sequence[Line], classes: Sequence[Any]) -> None:
        self.space, self.model, self._lines, self._classes = space, space.model, lines, classes
        self._sides = [self.model] if self.model.bands is None else self.model.bands.sides
        self._sources: dict[str, list[int]] = {name: [] for name in space.names}
        for number, source in enumerate(self.model.inputs):
            self._sources[space.inputs[source.column]].append(number)
        self.cells = {name: self._arranged(name, space.pieces(name)) for name in space.names}
        starts = np.cumsum([0, *map(len, self.cells.values())]).tolist()
        self.first: dict[str, int] = dict(zip(space.names, starts, strict=False))
        self._known: dict[Any, Any] = {}

    def _arranged(self, name: str, own: Stretches) -> Stretches:
        """Puts together the categories that the trees treat alike, and the missing value beside the numbers that it
        follows most. Any order is sound."""
        trees = self._sides[0].contest
        if not isinstance(trees, Trees) or not self._sources[name] or not 2 < len(own) <= 2000:
            return own
        nodes, rows = trees.nodes, []
        for number in self._sources[name]:
            if len(splits := np.flatnonzero(nodes.input == number)[:1000]):
                seen = self.space.seen(self.model.inputs[number], own.values)
                left = seen <= nodes.threshold[splits, None]
                for row, node in enumerate(splits.tolist()):
                    if node in nodes.sets:
                        left[row] = np.isin(seen, nodes.sets[node][0]) == nodes.sets[node][1]
                rows.append(np.where(np.isnan(seen), nodes.missing_left[splits, None], left))
        if not rows:
            return own
        ways = np.vstack(rows)
        if self.space.listed[name] is None:
            if own.values[-1] is not None:
                return own
            alike = (ways[:, :-1] == ways[:, -1:]).sum(axis=0)
            order = np.insert(np.arange(len(own) - 1), (np.append(alike, 0) + np.append(0, alike)).argmax(), -1)
        else:
            centred, direction = ways - ways.mean(axis=1, keepdims=True), np.cos(np.arange(len(own)))
            for _ in range(30):  # toward the first principal component
                direction = centred @ direction @ centred
                direction /= np.abs(direction).max() or 1
            order = np.argsort(direction.round(6), kind="stable")
        return Stretches(own.values[order], own.low[order], own.high[order])

    def to_dict(self) -> Json:
        model, ties = self.model, {*self.space.ties}
        stated: Json = {
            "title": model.title,
            "classes": list(self._classes),
            "features": [self._feature(name) for name in self.space.names],
            "constraints": [
                {"text": line.text, "clauses": [list(to_edges(own)) for own in self._clauses(line.statement, True)]}
                for line in self._lines
                if line.statement in ties
            ],
        }
        first = self._scored(self._sides[0])
        if model.bands is None:
            return stated | first
        key, cuts = "trees" if "trees" in first else "linear", []
        for at, own in zip(model.bands.cuts, map(self._scored, self._sides), strict=True):
            assert (own["inputs"], own["single"]) == (first["inputs"], first["single"])
            differing = {name: part for name, part in own[key].items() if part != first[key][name]}
            cuts.append({"at": at, "band": own["band"], key: differing})
        return stated | first | {"cuts": cuts}

    def _scored(self, model: Model) -> Json:
        score = model.contest
        assert isinstance(score, Trees | Network)
        stated: Json = {
            "inputs": [{"feature": source.column} for source in model.inputs],
            "band": float(model.decision.band),
            "single": bool(score.single),
        }
        if isinstance(score, Network):
            [(weights, biases)] = score.layers
            return stated | {"linear": {"weights": weights.tolist(), "biases": biases.tolist()}}
        for own, source in zip(stated["inputs"], model.inputs, strict=True):
            own["values"] = _plain(self.space.seen(source, self.cells[self.space.inputs[source.column]].values))
        nodes = score.nodes
        trees = {name: getattr(nodes, name).tolist() for name in ("input", "left", "right", "missing_left")}
        trees["threshold"] = _plain(np.where(nodes.input < 0, 0, nodes.threshold))
        trees["values"] = _plain(np.where(nodes.input[:, None] < 0, nodes.values, 0).T)
        trees["sets"] = {str(node): [_plain(listed), bool(left)] for node, (listed, left) in nodes.sets.items()}
        trees |= {"roots": score.roots.tolist(), "outputs": score.outputs.tolist(), "base": _plain(score.base)}
        return stated | {"trees": trees | {"divisor": float(score.divisor)}}

    def _feature(self, name: str) -> Json:
        own, listed = self.cells[name], self.space.listed[name]
        cells = _plain(np.column_stack([own.low, own.high]))
        for cell, value in enumerate(own.values.tolist()):
            if value is None:
                cells[cell] = "missing"
            elif listed is not None:
                cells[cell] = {"value": value} if value in listed else "unlisted"
        return {"name": name, "whole": name in self.space.whole, "cells": cells}

    def _clauses(self, statement: Statement, truth: bool) -> list[int]:
        """Clauses that hold wherever a statement has this truth. What would take too many is left out."""
        if (key := (id(statement), truth)) not in self._known:  # a chain of <-> asks for each part twice
            self._known[key] = self._spell(statement, truth)
        return list(self._known[key])

    def _spell(self, statement: Statement, truth: bool) -> list[int]:
        names = syntax.names(statement)
        if len(names) == 1:
            flags = self.cells[names[0]].where(lambda value: holds(statement, {names[0]: value}) == truth)
            return [] if flags.all() else [from_flags(flags) << self.first[names[0]]]
        if not isinstance(statement, Logic):
            return self._enumerated(statement, truth, names)
        if statement.word == "not":
            return self._clauses(statement.parts[0], not truth)
        if statement.word == "same":
            left, right = statement.parts
            cases = ([self._clauses(left, way), self._clauses(right, way != truth)] for way in (False, True))
            return [clause for case in cases for clause in _either(case)]
        parts = [self._clauses(part, truth) for part in statement.parts]
        return [clause for part in parts for clause in part] if (statement.word == "and") == truth else _either(parts)

    def _enumerated(self, statement: Statement, truth: bool, names: list[str]) -> list[int]:
        """A comparison of columns that have a few values each, as a clause against each choice that breaks it."""
        choices = []
        for name in names:
            own, listed = self.cells[name], self.space.listed[name]
            if (own.low < own.high).any() or (listed is not None and not {*own.values} <= {*listed, None}):
                return []
            others = [((1 << len(own)) - 1 ^ 1 << cell) << self.first[name] for cell in range(len(own))]
            choices.append(list(zip(own.values.tolist(), others, strict=True)))
        if math.prod(map(len, choices)) > _MAX_CLAUSES:
            return []
        return [
            sum(others for _, others in choice)
            for choice in product(*choices)
            if holds(statement, {name: value for name, (value, _) in zip(names, choice, strict=True)}) != truth
        ]

    def allowed(self, space: Domains, name: str, test: Test | None, bounds: Bounds) -> Stretches:
        """The cells in which some value passes a test, each cut down to the least and the greatest that do."""
        own = self.cells[name]
        if self.space.listed[name] is not None:
            if test is not None and len(space.pieces(name, (), test.statements)) > len(own):
                raise Uncertified(f"a condition names a value of {name!r} that the model does not list")
            return own if test is None else own.keep(own.where(test.either))
        passing = within(space, name, test, bounds.get(name), coarse=True)
        numbers = passing.keep(~np.isnan(passing.low))
        after, until = np.searchsorted(numbers.high, own.low), np.searchsorted(numbers.low, own.high, "right")
        low = np.maximum(own.low, np.append(numbers.low, math.nan)[after])
        high = np.minimum(own.high, np.append(numbers.high, math.nan)[until - 1])
        if name in space.whole:
            low, high = np.ceil(low), np.floor(high)
        kept = np.where(np.isnan(own.low), len(passing) > len(numbers), (after < until) & (low <= high))
        return replace(own, low=low, high=high).keep(kept)

    def claim(self, absence: Absence) -> Json:
        """The box of every cell in which some value passes its column's test, and lies within its bounds."""
        space, tests, label, bounds, _ = absence
        box = 0
        ends: Json = {}
        for name in self.space.names:
            key = name, name in space.whole, repr(tests.get(name)), bounds.get(name)
            if (known := self._known.get(key)) is None:
                known = self._side(name, self.allowed(space, name, tests.get(name), bounds))
                if len(self._known) > 4096:
                    self._known.clear()
                self._known[key] = known
            box |= known[0]
            ends |= known[1]
        claim = {"class": label, "constrained": space.tied, "box": list(to_edges(box))}
        return claim | {"ends": ends} if self.model.varies else claim

    def _side(self, name: str, allowed: Stretches) -> tuple[int, Json]:
        """One column's cells of a box and, for a linear model, its inputs at the two ends of each."""
        chosen = {*allowed.values.tolist()}
        flags = self.cells[name].where(chosen.__contains__)
        cells, ends = from_flags(flags) << self.first[name], {}
        if self.model.varies and self._sources[name] and chosen:
            sides: Sequence[Any] = [allowed.values] * 2
            if self.space.listed[name] is None and self.space.columns[name].exact:
                sides = allowed.low, allowed.high
            inputs = np.array([[self.space.seen(self.model.inputs[n], x) for n in self._sources[name]] for x in sides])
            if not (np.abs(inputs) < math.sqrt(sys.float_info.max)).all():
                raise Uncertified(f"{name!r} has no bounds")
            for n, cell in enumerate(np.flatnonzero(flags).tolist()):
                ends[str(self.first[name] + cell)] = _plain([allowed.low[n], allowed.high[n]]) + inputs[..., n].tolist()
        return cells, ends

    def row(self, box: int, absence: Absence, leaning: Sequence[float]) -> Values:
        """A row of a box, near the result's own. A linear model's numbers go to the end that `leaning` favours."""
        (space, tests, _, bounds, near), row = absence, {}
        for name, own in self.cells.items():
            inside = {value for cell, value in enumerate(own.values, self.first[name]) if box >> cell & 1}
            allowed = self.allowed(space, name, tests.get(name), bounds)
            allowed = allowed.keep(allowed.where(inside.__contains__))
            values = allowed.values.tolist()
            if self.space.listed[name] is None:
                target = 0.0 if near[name] is None else near[name]
                values = [None if math.isnan(x) else x for x in np.clip(target, allowed.low, allowed.high).tolist()]
                if len(leaning) and self.space.columns[name].exact:
                    ends = [None if math.isnan(x) else x for x in (*allowed.low.tolist(), *allowed.high.tolist())]
                    gains = sum(leaning[n] * self.space.seen(self.model.inputs[n], ends) for n in self._sources[name])
                    values = [ends[int(np.argmax(gains))]]
            row[name] = near[name] if near[name] in values else values[0]
        return row


def _either(parts: Sequence[list[int]]) -> list[int]:
    """Clauses that hold wherever those of some one part do."""
    clauses = [0]
    for part in parts:
        if len(clauses) * len(part) > _MAX_CLAUSES:
            return []
        clauses = [left | right for left in clauses for right in part]
    return clauses
