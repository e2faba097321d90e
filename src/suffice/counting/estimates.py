"""The ways to a precision, and which of them is tried when."""

import math
import time
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from suffice.counting import clauses
from suffice.counting.diagram import Diagram
from suffice.counting.leaves import leaves
from suffice.counting.measure import Measure
from suffice.errors import Undecided
from suffice.oracles.question import Question
from suffice.space.features import Floats

METHODS = ("auto", "exact", "approximate", "sampling")

_CHUNK = 8192  # rows classified between two looks at the clock
_MOST_VALUES = 20_000_000  # listed rows times features
_MOST_DRAWS = 100  # for each sample wanted, where loose constraints reject some
_COUNTER_SECONDS = 5.0  # for tightening a sampled interval, when nobody asked for the counter


@dataclass(frozen=True)
class Settings:
    method: str = "auto"
    samples: int = 20_000
    epsilon: float = 0.8
    delta: float = 0.01
    seed: int = 0
    listed: int = 100_000  # the most rows to classify one by one
    work: int = 300_000  # the most steps to compile a group of formulas
    nodes: int = 20_000  # the most in a single tree that is weighed leaf by leaf
    counter: bool = True


@dataclass(frozen=True)
class Estimate:
    method: str | None  # None when nothing is known
    value: float | None = None
    low: float = 0.0
    high: float = 1.0
    fraction: Fraction | None = None  # the value, when it is exact
    rows: int | None = None  # how many were drawn, or found in the data
    stopped: str | None = None
    hashed: bool = False


def exactly(method: str, agreeing: int, total: int, rows: int | None = None) -> Estimate:
    if not total:
        return Estimate(method, rows=rows)
    value = agreeing / total
    if 0 < agreeing < total:  # a float must not pass for all or none
        value = min(max(value, math.ulp(0.0)), math.nextafter(1.0, 0.0))
    return Estimate(method, value, value, value, Fraction(agreeing, total), rows)


def agree(question: Question, points: Floats) -> NDArray[np.bool_]:
    """Which points get the row's class. Raises `Undecided` at the deadline."""
    reading, found = question.oracle.reading, [np.empty(0, dtype=bool)]
    for start in range(0, len(points), _CHUNK):
        question.check_clock()
        found.append(reading.classify_all(points[start : start + _CHUNK]) == question.label)
    return np.concatenate(found)


def estimate(measure: Measure, settings: Settings) -> Estimate:
    """Counts where that is cheap, and else samples. A sample that is too coarse goes to the model counter."""
    question = measure.question
    try:
        question.check_clock()
        diagram = Diagram(measure, measure.ties, settings.work)
        if settings.method == "sampling":
            return _sample(diagram, settings, settings.delta)
        if settings.method != "approximate" and (found := _count(diagram, settings)) is not None:
            return found
        obstacle = clauses.obstacle(question.oracle.reading)
        if settings.method == "exact":
            if obstacle is not None:
                raise Undecided(f"there are too many rows to list, and {obstacle}")
            agreeing, others = clauses.weigh(measure, None, settings.delta, settings.seed, question.deadline)
            return replace(exactly("exact counting", agreeing, agreeing + others), hashed=True)
        if settings.method == "approximate":
            return _approximate(diagram, settings, settings.delta, question.deadline)
    except Undecided as cause:
        return Estimate(None, stopped=str(cause))
    if obstacle is not None or not settings.counter:
        return _sample(diagram, settings, settings.delta)
    # Either interval may be the one reported, so each gets half of the chance of being wrong.
    found = _sample(diagram, settings, settings.delta / 2)
    slack = (1 + settings.epsilon) ** 2
    if found.high > slack * found.low or 1 - found.low > slack * (1 - found.high):
        deadline = min(question.deadline, time.monotonic() + (_COUNTER_SECONDS if found.rows else math.inf))
        try:
            return _approximate(diagram, settings, settings.delta / 2, deadline)
        except clauses.NotClauses:
            pass
        except Undecided as cause:
            return replace(found, stopped=found.stopped or f"the model counter could not tighten it: {cause}")
    return found


def _count(diagram: Diagram, settings: Settings) -> Estimate | None:
    measure, question = diagram.measure, diagram.measure.question
    scale = 10 if settings.method == "exact" else 1
    chunks = diagram.listed(min(scale * settings.listed, _MOST_VALUES // len(measure.space)), _CHUNK)
    if chunks is not None:
        agreeing = total = 0
        for points, weights in chunks:
            admitted = diagram.admits(points)
            agreeing += weights[admitted][agree(question, points[admitted])].sum()
            total += weights[admitted].sum()
        return exactly("enumeration", int(agreeing), int(total))
    if diagram.loose:
        return None
    reading = question.oracle.reading
    if (tree := reading.single_tree) is not None and len(tree.nodes.input) <= settings.nodes:
        reached = list(leaves(measure, tree))
        side = 2 * sum(agrees for _, agrees in reached) < len(reached)
        fewer, weight = [leaf for leaf, agrees in reached if agrees == side], 0
        for leaf in fewer:
            question.check_clock()
            weight += diagram.total(leaf)
        return exactly("exact counting", weight if side else diagram.total() - weight, diagram.total())
    if (formula := reading.formula(question.label)) is not None:
        decided = Diagram(measure, [formula, *measure.ties], settings.work)
        if not decided.loose:
            return exactly("exact counting", decided.total(), diagram.total())
    return None


def exact_interval(right: int, rows: int, delta: float) -> tuple[float, float]:
    """Clopper and Pearson's bounds on a share. They miss it with a chance of at most `delta`."""
    from scipy.special import betaincinv

    low = float(betaincinv(right, rows - right + 1, delta / 2)) if right else 0.0
    high = float(betaincinv(right + 1, rows - right, 1 - delta / 2)) if right < rows else 1.0
    return low, high


def _sample(diagram: Diagram, settings: Settings, delta: float) -> Estimate:
    question, random = diagram.measure.question, np.random.default_rng(settings.seed)
    agreeing = rows = draws = 0
    stopped = None
    try:
        while rows < settings.samples:
            question.check_clock()
            if draws >= _MOST_DRAWS * settings.samples:
                raise Undecided("too few of the rows drawn meet the constraints")
            count = min(_CHUNK, settings.samples if diagram.loose else settings.samples - rows)
            points = diagram.draw(count, random)
            points = points[diagram.admits(points)][: settings.samples - rows]
            agreeing, rows, draws = agreeing + int(agree(question, points).sum()), rows + len(points), draws + count
    except Undecided as cause:
        stopped = str(cause)
    if not rows:
        return Estimate(None, stopped=stopped)
    low, high = exact_interval(agreeing, rows, delta)
    return Estimate("sampling", agreeing / rows, low, high, rows=rows, stopped=stopped)


def _approximate(diagram: Diagram, settings: Settings, delta: float, deadline: float) -> Estimate:
    agreeing, others = clauses.weigh(diagram.measure, settings.epsilon, delta, settings.seed, deadline)
    factor = 1 + Fraction(settings.epsilon)
    low, high = agreeing / (agreeing + others * factor**2), agreeing / (agreeing + others / factor**2)
    if not diagram.loose:  # the total is then known, which tightens both ends
        total = diagram.total()
        least = max(agreeing / factor, total - others * factor) / total
        most = min(agreeing * factor, total - others / factor) / total
        if least <= most:
            low, high = least, most
    value = min(max(Fraction(agreeing, agreeing + others), low), high)
    found = exactly("approximate counting", value.numerator, value.denominator)
    outward = math.nextafter(float(low), 0.0), math.nextafter(float(high), 1.0)
    return replace(found, low=outward[0], high=outward[1], fraction=None)
