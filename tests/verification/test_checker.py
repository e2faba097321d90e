"""The checker accepts no false claim, whatever the proof. Truth is by brute force over the stated model's cells."""

import copy
import itertools
import math
import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from suffice import _native
from suffice.verification import certificates, checker
from suffice.verification.checker import BOUND, CLAUSE, REPLAY, SPLIT, Invalid

FEATURES, CELLS = 4, 4
POINTS = np.array(list(itertools.product(range(CELLS), repeat=FEATURES)))
NUMBERS = POINTS + CELLS * np.arange(FEATURES)  # each value's cell, as the format numbers them


def stated(trees, base, single=False, band=0.0, divisor=1.0, clauses=()):
    """Trees as (first output, node). A node is a list of values, or (input, threshold or set, left, right)."""
    nodes, sets = [], {}

    def add(node):
        nodes.append(None)
        own = len(nodes) - 1
        if isinstance(node, list):
            nodes[own] = (-1, 0, 0, 0.0, False, node)
        else:
            source, test, left, right = node
            if isinstance(test, list):
                sets[str(own)], test = [test, own % 2 == 0], 0.0
            nodes[own] = (source, add(left), add(right), test, own % 3 == 0, [0.0] * len(nodes[-1][-1]))
        return own

    roots = [add(tree) for _, tree in trees]
    parts = ("input", "left", "right", "threshold", "missing_left", "values")
    own = dict(zip(parts, map(list, zip(*nodes, strict=True)), strict=True))
    own |= {"values": np.transpose(own["values"]).tolist(), "sets": sets, "roots": roots, "base": base}
    return {
        "classes": list(range(len(base))),
        "features": [{"name": name, "cells": [[0, 0], [1, 1], [2, 2], "missing"]} for name in "abcd"],
        "constraints": [{"clauses": list(clauses)}],
        "inputs": [{"feature": feature, "values": [0, 1, 2, "nan"]} for feature in range(FEATURES)],
        "band": band,
        "single": single,
        "trees": own | {"outputs": [output for output, _ in trees], "divisor": divisor},
    }


def edges(cells):
    return np.flatnonzero(np.diff(np.isin(np.arange(FEATURES * CELLS), [*cells]), prepend=0, append=0)).tolist()


def members(runs):
    return {cell for start, end in zip(runs[::2], runs[1::2], strict=True) for cell in range(start, end)}


def random_model(rng):
    """Boosted trees, votes that tie, or float32 sums that lose their small terms."""
    style, classes = rng.choice(["boosted", "votes", "lossy"]), rng.choice([2, 2, 3])

    def leaf():
        if style == "votes":
            share = rng.choice([0, 0, 1, 1, 0.5, 1 / 3, 0.1])
            return [share, 1 - share, 0.0][:classes]
        return [rng.gauss(0, 1) if style == "boosted" else rng.choice([-1, 0, 1, 2**-24, -(2**-24), 2**-25])]

    def tree(depth):
        test = rng.choice([0.5, 1.5, 2.5, [1.0], [0.0, 2.0]])
        return (rng.randrange(FEATURES), test, tree(depth - 1), tree(depth - 1)) if depth else leaf()

    count = rng.choice([4, 6, 10])
    trees = [(0 if style == "votes" else rng.randrange(classes), tree(rng.randint(1, 3))) for _ in range(count)]
    clauses = [edges(rng.sample(range(8), 3)) for _ in range(rng.randint(0, 2))]
    band = rng.choice([0, 0.05]) * (style == "boosted")
    return stated(trees, [0.0] * classes, style == "lossy", band, count if style == "votes" else 1, clauses)


def classes_of(data):
    """The class of each point, or -1 where the band leaves it to the library."""
    own, kind = data["trees"], np.float32 if data["single"] else np.float64
    scores, values = np.tile(np.array(own["base"], kind), (len(POINTS), 1)), np.array(own["values"], kind).T

    def reached(node):
        if own["input"][node] < 0:
            return np.full(len(POINTS), node)
        seen = POINTS[:, own["input"][node]]
        listed, side = own["sets"].get(str(node), (None, None))
        left = seen <= own["threshold"][node] if listed is None else np.isin(seen, listed) == side
        left = np.where(seen == CELLS - 1, own["missing_left"][node], left)
        return np.where(left, reached(own["left"][node]), reached(own["right"][node]))

    for root, output in zip(own["roots"], own["outputs"], strict=True):
        scores[:, output : output + values.shape[1]] += values[reached(root)]
    scores = scores.astype(float) / own["divisor"]
    lead = np.diff(np.sort(scores)[:, -2:]).ravel()
    return np.where((lead <= data["band"]) & (data["band"] > 0), -1, scores.argmax(axis=1))


def is_true(data, claim):
    inside = np.isin(NUMBERS, [*members(claim["box"])]).all(axis=1)
    for clause in data["constraints"][0]["clauses"] * claim["constrained"]:
        inside &= np.isin(NUMBERS, [*members(clause)]).any(axis=1)
    return (classes_of(data)[inside] == claim["class"]).all()


def proof(data, claim, bug=None):
    """The prover's words, or None if it finds the claim open."""
    model, words = checker.read_model(data), []
    for duel in model.duels(claim):
        clauses = [checker.to_edges(clause) for clause in model.clauses if claim["constrained"]]
        if bug:
            bug(duel, clauses)
        status, own = certificates.attempt(duel, clauses, 10**6, math.inf)
        if status:
            return None
        words += own.tolist()
    return words


def accepted(data, claim, words):
    try:
        checker.check_claim(checker.read_model(data), claim, np.array(words, np.int64))
    except Invalid:
        return False
    return True


def widest_claim(rng, data):
    """A true claim that is false with any one more cell."""
    classes = classes_of(data)
    point = rng.choice(np.flatnonzero(classes >= 0).tolist())
    cells, claim = {*NUMBERS[point].tolist()}, {"class": int(classes[point]), "constrained": True}
    for cell in rng.sample(range(FEATURES * CELLS), FEATURES * CELLS):
        cells |= {cell} if is_true(data, claim | {"box": edges(cells | {cell})}) else set()
    return claim | {"box": edges(cells)}


def steps(words):
    """Where each step of a proof starts and ends."""
    at = 0
    while at < len(words):
        step = words[at]
        end = at + (1 if step == REPLAY else 2 if step == CLAUSE else 3 + words[at + 2] * (1 + (step == BOUND)))
        yield step, at, end
        at = end


def falsify(rng, what, data, claim):
    data, claim = copy.deepcopy(data), dict(claim)
    own = data["trees"]
    if what == "bound":
        claim["box"] = edges(members(claim["box"]) | {rng.choice([*members([0, 16]) - members(claim["box"])] or [0])})
    elif what == "leaf":
        rng.choice(own["values"])[rng.choice(np.flatnonzero(np.less(own["input"], 0)))] += rng.choice([-2, 2, 2**-23])
    elif what == "split":
        node = rng.choice([*own["roots"], rng.choice(np.flatnonzero(np.greater_equal(own["input"], 0)))])
        own["threshold"][node] += rng.choice([-1, 1])
        own["input"][node] = rng.choice([own["input"][node], rng.randrange(FEATURES)])
    elif what == "class":
        claim["class"] = (claim["class"] + 1) % len(data["classes"])
    elif what == "model":
        data = random_model(rng)
    elif what == "clause":
        claim["constrained"] = False
    else:
        own["base"][claim["class"]] -= rng.choice([2**-30, 2**-22, 0.25])
    return data, claim


def tamper(rng, words):
    """Changes a moved cost or a split, drops a branch, or closes an end in another way."""
    words, (step, start, end) = list(words), rng.choice(list(steps(words)))
    if rng.random() < 0.5 and step != REPLAY:
        at = rng.randrange(start + 1, end)
        words[at] = rng.choice([words[at] + 1, words[at] - 1, 0, -words[at], 2 * words[at] + 5, 2**62])
    else:
        words[start:end] = rng.choice([[], [REPLAY], [CLAUSE, 0]])
    return words


def hopeful(duel, clauses):
    duel.need += duel.model.scale // 2


def careless(duel, clauses):
    """Takes no notice of rounding or of ties."""
    duel.need += duel.model.scale // 2**16 + 1
    duel.replay = lambda box: True


def forgetful(duel, clauses):
    duel.gains[::3] -= duel.model.scale


def strict(duel, clauses):
    clauses[:] = [clause[:2] for clause in clauses] or [(0, 1)]


def test_true_claims_are_proved_and_no_mutation_proves_a_false_one():
    false, lies, used = Counter(), Counter(), Counter()
    for seed in range(90):
        rng = random.Random(seed)
        claim = widest_claim(rng, data := random_model(rng))
        words = proof(data, claim)
        assert accepted(data, claim, words), seed
        used.update(step for step, _, _ in steps(words))
        _, start, end = rng.choice(list(steps(words)))
        assert not accepted(data, claim, words[:start] + words[end:]), seed
        for what in ("bound", "leaf", "leaf", "split", "split", "class", "model", "clause", "base"):
            other, forged = falsify(rng, what, data, claim)
            if is_true(other, forged):
                continue
            false[what] += 1
            assert not any(accepted(other, forged, own) for own in (words, tamper(rng, words))), (seed, what)
            if forged["class"] < len(other["classes"]):
                assert proof(other, forged) is None, (seed, what)
                for bug in (hopeful, careless, forgetful, strict):
                    if (lie := proof(other, forged, bug)) is not None:
                        lies[bug] += 1
                        assert not any(accepted(other, forged, own) for own in (lie, tamper(rng, lie))), (seed, what)
    assert len(false) == 7 and len(lies) == len(used) == 4 and min((false + lies + used).values()) >= 5


def test_any_moves_give_a_bound():
    for seed in range(40):
        rng, numbers = random.Random(seed), np.random.default_rng(seed)
        model = checker.read_model(random_model(rng))

        def duel(cells, model=model):
            return next(model.duels({"class": 0, "box": edges(cells)}))

        point = {*rng.choice(NUMBERS).tolist()}
        inner = point | {*rng.sample(range(16), 4)}
        whole = duel(inner | {*rng.sample(range(16), 10)})
        moves = numbers.integers(0, model.scale, (len(whole.piece_low), 20)) * numbers.integers(0, 2, 20)
        exact = duel(point).gains.sum()  # each tree has one leaf there
        assert (whole.bounds([sum(1 << cell for cell in inner)] * 20, moves) >= exact).all()
        assert whole.bounds([sum(1 << cell for cell in point)] * 20, moves).min() == exact  # as some moves are all 0


EVERYWHERE = {"class": 1, "constrained": False, "box": [0, FEATURES * CELLS]}
NO_MOVES = [BOUND, 0, 0]


@pytest.mark.parametrize(("single", "small"), [(True, 2**-25), (False, 2**-54)])
def test_a_lead_that_the_librarys_rounding_loses_is_no_lead(single, small):
    data = stated([(1, [1.0]), *[(1, [small])] * 64], [1 + 8 * small, 0.0], single)
    assert not is_true(data, EVERYWHERE) and is_true(data, truth := EVERYWHERE | {"class": 0})
    assert not accepted(data, EVERYWHERE, NO_MOVES) and not accepted(data, EVERYWHERE, [REPLAY])
    assert proof(data, truth) == [REPLAY] and accepted(data, truth, [REPLAY])


def test_leaves_and_bases_round_against_the_claim():
    first, tiny = EVERYWHERE | {"class": 0}, 2**-45
    for trees, base in [
        ([(1, [tiny])], [0, 0]),
        ([(0, [-tiny])], [0, 0]),
        ([(0, [0.0])], [-tiny, 0]),
        ([(0, [0.0])], [0, tiny]),
    ]:
        data = stated(trees, base)
        assert not is_true(data, first) and not accepted(data, first, NO_MOVES)


def test_a_tie_goes_to_the_first_class_and_a_close_call_to_nobody():
    tie, first = stated([(0, [1.0, 0.0]), (0, [0.0, 1.0])], [0.0, 0.0], divisor=2), EVERYWHERE | {"class": 0}
    for words in (NO_MOVES, [REPLAY]):
        assert accepted(tie, first, words) and not accepted(tie, EVERYWHERE, words)
        close = stated([(1, [0.001])], [0.0, 0.0])
        assert accepted(close, EVERYWHERE, words) and not accepted(close | {"band": 0.001}, EVERYWHERE, words)
        assert not accepted(tie | {"band": 1e-9}, first, words)


def test_a_negative_move_cannot_hide_a_leaf():
    data = stated([(1, (0, 0.5, (1, 0.5, [5.0], [5.0]), [-1.0]))], [0.0, 0.0])
    duel = next(checker.read_model(data).duels(EVERYWHERE))
    amounts = -2 * duel.model.scale * (duel.piece_link == 1)  # one leaf has no side on that link
    assert not is_true(data, EVERYWHERE)
    with pytest.raises(Invalid, match="negative"):
        checker.check_duel(duel, False, np.array([BOUND, 0, len(amounts), *[1] * len(amounts), *amounts]), 0)


def test_a_linear_claim_is_exact_to_the_last_places():
    def claim(low):
        ends = {"0": [low, 9.0, [low], [9.0]], "1": [0.0, 1.0, [0.0], [1.0]]}
        return {"class": 1, "constrained": False, "box": [0, 2], "ends": ends}

    data = {
        "classes": [0, 1],
        "features": [{"name": name, "cells": [["-inf", "inf"]]} for name in "ab"],
        "constraints": [],
        "inputs": [{"feature": 0}, {"feature": 1}],
        "band": 0,
        "single": False,
        "linear": {"weights": [[0, 0], [0.5, -1]], "biases": [0, -1]},
    }
    assert accepted(data, claim(4 + 1e-13), proof(data, claim(4 + 1e-13)))
    for low, single in [(4.0, False), (math.nextafter(4, 5), False), (4 + 1e-7, True), (3.0, False)]:
        assert not any(accepted(data | {"single": single}, claim(low), words) for words in (NO_MOVES, [REPLAY]))


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        ([], "stops before"),
        ([SPLIT, 0, 2, 0, 1, REPLAY], "stops before"),
        ([REPLAY, REPLAY], "goes on"),
        ([7], "no step 7"),
        ([SPLIT, -1, 2, 0, 1], "no feature -1"),
        ([SPLIT, 0, 2, 0, 2**60], "out of range"),
        ([SPLIT, 0, 2, 0, 4], "one side empty"),
        ([SPLIT, 0, 2**60], "too many edges"),
        ([CLAUSE, 0], "no clause 0"),
        ([BOUND, 0, -1], "stops before"),
        ([BOUND, 64, 0], "no shift"),
        ([BOUND, 0, 1, 2**60, 0], "do not fit"),
        ([BOUND, 30, 1, 0, 2**34], "too large"),
    ],
)
def test_a_malformed_proof_is_refused_by_name(words, fault):
    model = checker.read_model(stated([(1, [1.0])], [0.0, 0.0], clauses=[[]]))
    with pytest.raises(Invalid, match=fault):
        checker.check_claim(model, EVERYWHERE, np.array(words, np.int64))


def test_nodes_that_loop_are_refused():
    data = stated([(1, (0, 0.5, [1.0], [2.0]))], [0.0, 0.0])
    data["trees"]["left"][0] = 0
    with pytest.raises(Invalid, match="do not form trees"):
        checker.read_model(data)


def test_the_prover_survives_a_damaged_layout():
    rng, refused = random.Random(0), 0
    duel = next(checker.read_model(random_model(rng)).duels(EVERYWHERE))
    for _ in range(500):
        arrays = {name: np.array(getattr(duel, name), np.int32) for name in certificates._INDEXES.split()}
        own = arrays[name := rng.choice([*arrays])]
        own[rng.randrange(len(own))] += rng.choice([-1, 1, 2, -(2**30), 2**30])
        arrays[name] = own[: rng.choice([None, None, None, -1, 0])]
        try:
            _native.write_proof(SimpleNamespace(**arrays, gains=duel.gains, need=duel.need), [], bool, 10**4, math.inf)
        except ValueError:
            refused += 1
    assert refused > 250
