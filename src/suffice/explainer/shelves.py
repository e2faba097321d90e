"""A saved rulebook without its model: the columns that it reads rows by, and its rules as reasons."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.auditing.regions import meet
from suffice.constraints.parser import read_constraints
from suffice.constraints.syntax import names
from suffice.constraints.theory import Theory
from suffice.errors import SufficeError
from suffice.explainer.answers import covered
from suffice.problem import Problem
from suffice.results.claims import Claim, Scope, ready
from suffice.results.examples import Example, differences
from suffice.results.reach import Reach
from suffice.results.reason import Reason, Wording
from suffice.runs.records import Record
from suffice.space import Box, Choice, Feature, Number, Space
from suffice.space.conditions import Condition
from suffice.space.features import Column
from suffice.tables.values import to_json

#: Of a model's column, what decides the types that rows may come in.
_HEEDED = "kind", "double", "form", "flags", "gap", "rounds", "types"
_LONG = 2**24  # from here a whole number may cross a cut on its way through float32


def columns_of(problem: Problem) -> Record:
    """All that it takes to tell whether a row lies in the space."""
    space, lines = problem.space, problem.theory.lines
    constrained = {name for line in lines for name in names(line.statement)}
    features = []
    for feature in space.features:
        own: Record = {"name": feature.name, "missing": feature.missing, "style": feature.style}
        if isinstance(feature, Choice):
            if any(to_json(value) != value for value in feature.values):
                raise SufficeError(
                    f"The categories of {feature.name!r} are neither text nor finite numbers, so a file cannot tell "
                    "them from their text. Fit the model on that text to save its rulebook."
                )
            own |= {"values": list(map(to_json, feature.values)), "other": feature.other, "coded": feature.coded}
        else:
            own |= {"low": to_json(feature.low), "high": to_json(feature.high), "integer": feature.integer}
            cuts = [to_json(cut) for cut in feature.cuts if feature.name in constrained or abs(cut) >= _LONG]
            own |= {"exact": feature.exact, "cuts": cuts}
        features.append(own)
    inputs = [{name: getattr(column, name) for name in _HEEDED} for column in problem.model.columns]
    about = {"features": features, "inputs": inputs, "named": space.named, "absent": space.absent}
    return about | {"constraints": [line.text for line in lines]}


def theory_of(run: Record) -> Theory:
    about = run["rulebook"]["columns"]
    space = Space(list(map(_feature, about["features"])), len(about["inputs"]), about["named"])
    space.heed_types([Column(name, **own) for name, own in zip(space.names, about["inputs"], strict=False)], None)
    space.absent = about["absent"]
    return Theory(space, read_constraints(about["constraints"]))


def _feature(own: Record) -> Feature:
    if "values" in own:
        return Choice(**_exact(own))
    return Number(**_exact(own))


@dataclass(frozen=True)
class _Shelved:
    theory: Theory
    box: Box
    examples: dict[str, Example]

    @property
    def space(self) -> Space:
        return self.theory.space

    def witnesses(self) -> dict[str, Example]:
        return self.examples

    def covers(self, frame: Any) -> NDArray[np.bool_]:
        return covered(self.theory, self.box, frame)


def rule_of(line: Record, theory: Theory, rows: int) -> Reason:
    conditions, bounds = (tuple(Condition(**_exact(own)) for own in line[key]) for key in ("conditions", "rule_bounds"))
    row, witnesses = line["values"], line.get("witnesses", {})
    examples = {name: Example(own, None, differences(row, own)) for name, own in witnesses.items()}
    box = theory.space.box(conditions)
    for position, bound in enumerate(theory.space.box(bounds)):
        if bound is not None:
            box[position] = (
                bound if box[position] is None else meet(theory.space.features[position], box[position], bound)
            )
    words, met = {own["feature"]: own["text"] for own in (*line["main"], *line["provisos"])}, line["provisos_met"]
    main, similar = tuple(own["feature"] for own in line["main"]), round(line["support"] / met) if met else 0
    return Reason(
        tuple(_claim(own, line["space"]) for own in line["claims"]), line["prediction"], tuple(line["features"]),
        line["kind"], ready(Wording(conditions, bounds, row)), _Shelved(theory, box, examples),
        _reach=ready(Reach(line["support"], rows, main, similar, words, line["aside"])), _general=True,
    )  # fmt: skip


def _exact(own: Record) -> Record:
    """Fields as they were before JSON, which has neither tuples nor infinity."""
    forms: Record = {"values": tuple, "low": float, "high": float, "cuts": lambda cuts: list(map(float, cuts))}
    return {key: forms[key](value) if key in forms and value is not None else value for key, value in own.items()}


def _claim(own: Record, space: str) -> Claim:
    scope = Scope(summary=space, **own["scope"] | {"limits": ()})
    return Claim(own["what"], own["status"], scope, own["bound"], own["stopped"])
