"""Weighs rows with a model counter: Ganak for an exact count, ApproxMC for an approximate one.

Neither takes whole-number weights, so each feature gets the bits of a number below its total weight,
and each atom a range of that number. The solutions, projected on those bits, then number the weight.
"""

import importlib.util
import json
import math
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path

from suffice.clock import check_deadline
from suffice.constraints.encoding import SymbolicRow
from suffice.counting.leaves import leaves
from suffice.counting.measure import Measure
from suffice.errors import Undecided
from suffice.oracles import Reading
from suffice.oracles.clausal import ClausalReading
from suffice.solvers.sat import FALSE, TRUE, Sat
from suffice.space import Choice, Interval


class NotClauses(Undecided):
    """The model or the constraints need arithmetic."""


class _Cnf(Sat):
    """Clauses that stop growing at a deadline."""

    def __init__(self, deadline: float) -> None:
        super().__init__()
        self._deadline = deadline

    def variable(self) -> int:
        check_deadline(self._deadline)
        return super().variable()

    @property
    def clauses(self) -> list[Sequence[int]]:
        return self._clauses


class _CountedRow(SymbolicRow):
    @property
    def clausal(self) -> bool:
        return not self._sums


def at_least(sat: Sat, literals: Iterable[int], most: int) -> list[int]:
    """For each count from 0 to `most`, the literal for at least that many of these being true."""
    reached = [TRUE] + [FALSE] * most
    for literal in literals:
        reached[1:] = [sat.any_of([reached[n + 1], sat.all_of([reached[n], literal])]) for n in range(most)]
    return reached


def installed() -> bool:
    return importlib.util.find_spec("pyganak") is not None


def obstacle(reading: Reading) -> str | None:
    """Why a counter cannot be used for this model, if it cannot."""
    if reading.single_tree is None and not isinstance(reading, ClausalReading):
        return "the model counter takes only rules, single trees and binarised networks"
    return None if installed() else "the model counter is not installed (pip install pyganak)"


def weigh(measure: Measure, epsilon: float | None, delta: float, seed: int, deadline: float) -> tuple[int, int]:
    """The weights of the rows that get the row's class, and of the others. They are exact without `epsilon`.

    With it, both are within a factor of `1 + epsilon`, but for a chance of `delta`.
    """
    sat = _Cnf(deadline)
    row = _CountedRow(measure.space, sat)
    variables = [sat.variable()]  # a fixed one, as an empty projection would stand for all the variables
    sat.add(variables.copy())
    atoms = [_choose(row, measure, position, variables) for position in range(len(measure.space))]
    for formula in measure.ties:
        row.require(formula)
    changed = (
        sat.any_of(literal for literal, differs in zip(literals, marginal.differs, strict=True) if differs)
        for literals, marginal in zip(atoms, measure.marginals, strict=True)
    )
    sat.add([-at_least(sat, changed, measure.changes + 1)[-1]])
    agrees = _class_literal(row, measure, atoms)
    if not row.clausal or any(marginal.ends is not None for marginal in measure.marginals):
        raise NotClauses("sums of numbers are not clauses, which the model counter needs")
    seconds = None if math.isinf(deadline) else max(deadline - time.monotonic(), 0)
    request = {"clauses": sat.clauses, "variables": variables, "literals": [agrees, -agrees], "seconds": seconds}
    request |= {"epsilon": epsilon, "delta": delta / 2, "seed": seed % (2**31 - 1) + 1}
    command = [sys.executable, "-P", str(Path(__file__).with_name("counter.py"))]
    try:
        done = subprocess.run(command, input=json.dumps(request), capture_output=True, text=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise Undecided from None
    words = done.stdout.split()[-3:]
    if done.returncode or words[:1] != ["counts"]:
        said = done.stderr.strip().splitlines() or [f"status {done.returncode}"]
        raise Undecided(f"the model counter failed ({said[-1][:200]})")
    return int(words[1], 16), int(words[2], 16)


def _choose(row: SymbolicRow, measure: Measure, position: int, variables: list[int]) -> list[int]:
    """Adds a feature's bits to `variables`, and gives a literal for each of its atoms."""
    sat, marginal = row.sat, measure.marginals[position]
    bounds = list(accumulate(marginal.weights.tolist()))
    digits = [sat.variable() for _ in range((bounds[-1] - 1).bit_length())]
    variables += digits
    literals, earlier = [], FALSE
    for bound, value in zip(bounds, marginal.values.tolist(), strict=True):
        below = FALSE
        for place, digit in enumerate(digits):
            below = sat.any_of([-digit, below]) if bound >> place & 1 else sat.all_of([-digit, below])
        below = TRUE if bound >> len(digits) else below
        literals.append(sat.all_of([below, -earlier]))
        earlier, feature = below, measure.space.features[position]
        plain = isinstance(feature, Choice) or math.isnan(value)
        sat.add([-literals[-1], row.inside(position, feature.keep(value) if plain else Interval(value, value))])
    sat.add([earlier])
    return literals


def _class_literal(row: SymbolicRow, measure: Measure, atoms: Sequence[Sequence[int]]) -> int:
    sat, reading = row.sat, measure.question.oracle.reading
    if (tree := reading.single_tree) is None:
        assert isinstance(reading, ClausalReading)
        return reading.class_literals(row)[measure.question.label]
    return sat.any_of(
        sat.all_of(sat.any_of(atoms[f][atom] for atom in reach.nonzero()[0].tolist()) for f, reach in leaf.items())
        for leaf, agrees in leaves(measure, tree)
        if agrees
    )
