"""Checks the proofs that `suffice verify --save-proofs FOLDER` wrote: python FOLDER/check.py [FOLDER]

It needs Python 3.11 and NumPy, and does no search. docs/proof-format.md of suffice defines the format.

Each feature's values are cut into *cells*, which are numbered through all the features. A set of cells is an
integer with a bit for each. A *box* is such a set: a row is in it when each of its values is in one of the cells.
A claim says that one class beats each rival all over a box. Its proof splits the box until each end is closed by
a clause that no row of it meets, by a bound in integers, or by a replay of the model's own arithmetic.
"""

import hashlib
import json
import math
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

FORMAT, VERSION = "suffice-proofs", 1
SPLIT, CLAUSE, BOUND, REPLAY = range(4)

MAX_WORDS = 2**24  # in one claim's proof
MAX_BYTES = 2**29  # in the model's file, or in one line of claims
MAX_DEPTH = 2**16  # boxes that wait for their turn

# With these three limits no sum passes 2^63, so NumPy's integers are exact.
_GAIN_BITS, _MAX_MOVE, _MAX_LINKS = 36, 2**38, 2**20
_BARRED = 2**41  # the move of a piece that holds no cell of the box, and so no row

Ints: TypeAlias = NDArray[Any]
Json: TypeAlias = dict[str, Any]
Route: TypeAlias = dict[int, int]  # the cells that lead to a leaf, for each feature that matters to it


class Invalid(Exception):
    """A proof does not hold, or a file is not what the format says."""


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise Invalid(fault)


def index(value: Any, size: int, what: str) -> int:
    require(type(value) is int and 0 <= value < size, f"there is no {what} {value!r}")
    return int(value)


def from_edges(edges: Sequence[int], size: int) -> int:
    """The set that is written as the starts and ends of its runs."""
    cells, last = 0, 0
    require(len(edges) % 2 == 0, "a set of cells has a start without an end")
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        require(last <= start <= end <= size, "a set of cells is out of order or out of range")
        cells, last = cells | (1 << end) - (1 << start), end
    return cells


@lru_cache(2**14)
def to_edges(cells: int) -> tuple[int, ...]:
    edges, changes = [], cells ^ cells << 1
    while changes:
        edges.append(changes.bit_length() - 1)
        changes ^= 1 << edges[-1]
    return tuple(reversed(edges))


def from_flags(flags: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def to_flags(sets: Sequence[int], size: int) -> Ints:
    """A row for each cell, and a column for each set."""
    packed = np.frombuffer(b"".join(cells.to_bytes(size // 8 + 1, "little") for cells in sets), np.uint8)
    return np.unpackbits(packed.reshape(len(sets), -1), axis=1, count=size, bitorder="little").T


class Groups:
    """Lists of rows, each to be folded into one row. Lists of like length are padded and folded together."""

    def __init__(self, group: Ints, member: Ints, count: int) -> None:
        members = np.append(member[np.argsort(group, kind="stable")], -1)
        sizes = np.bincount(group, minlength=count)
        starts, widths = np.cumsum(sizes) - sizes, 1 << np.frexp(np.maximum(sizes - 1, 0))[1]
        self.count, self.tables = count, []
        for width in np.unique(widths):
            own, step = np.flatnonzero(widths == width), np.arange(width)[:, None]
            self.tables.append((own, members[np.where(step < sizes[own], starts[own] + step, -1)]))

    def fold(self, operation: np.ufunc, rows: Ints, neutral: int) -> Ints:
        padded = np.vstack([rows, np.full(rows.shape[1], neutral)])
        folded = np.empty((self.count, rows.shape[1]), np.int64)
        for own, table in self.tables:
            folded[own] = operation.reduce(padded.take(table, axis=0), axis=0)
        return folded


class Duel:
    """A rival can beat the claimed class only at a row whose leaves have gains that add up to `need` or more.

    A *link* is a tree with a feature that it tests inside the box. A *side* is the set of that feature's cells that
    lead to some leaf. The sides' edges cut each link into *pieces*. Here only the box's cells are numbered.
    """

    def __init__(
        self, model: "Stated", box: int, trees: list[list[tuple[int, Route]]], need: int, replay: Callable[[int], bool]
    ) -> None:
        self.model, self.box, self.need, self.replay = model, box, need, replay
        sides: dict[tuple[int, int, int], int] = {}
        leaves = [(tree, gain, route) for tree, own in enumerate(trees) for gain, route in own]
        paths = [[sides.setdefault((tree, *side), len(sides)) for side in route.items()] for tree, _, route in leaves]
        self.gains = np.array([gain for _, gain, _ in leaves], np.int64)
        self.leaf_tree = np.array([tree for tree, _, _ in leaves], np.int64)
        self.path_leaf, self.path_side = _flatten(paths)
        inside = to_flags([box], model.size)[:, 0]
        rank = np.append(0, np.cumsum(inside, dtype=np.int64))
        self.cells, self.first = np.flatnonzero(inside), rank[model.first]

        tree, feature = np.array([side[:2] for side in sides], np.int64).reshape(-1, 2).T
        links, link = np.unique(tree * len(model.names) + feature, return_inverse=True)
        require(len(links) + len(trees) <= _MAX_LINKS, "the model is too large")
        side, edge = _flatten([to_edges(cells) for _, _, cells in sides])
        edge = rank[edge + np.array(model.first)[feature[side]]]
        real = np.ones(len(edge), bool)  # two runs with no cell of the box between them are one
        real[1:] = (side[1:] != side[:-1]) | (edge[1:] != edge[:-1])
        real[:-1] &= real[1:].copy()
        stride = len(self.cells) + 1
        side, keys = side[real], (link[side] * stride + edge)[real]
        cuts = np.unique(keys)
        within = cuts[1:] // stride == cuts[:-1] // stride
        starts = cuts[:-1][within]
        self.link_tree, self.piece_link = links // len(model.names), starts // stride
        self.piece_low, self.piece_high = starts % stride, cuts[1:][within] % stride
        self.range_side, (self.range_from, self.range_to) = side[::2], np.searchsorted(starts, keys).reshape(-1, 2).T

        lengths, pieces, cells = self.range_to - self.range_from, np.arange(len(starts)), np.arange(len(self.cells))
        members = np.arange(lengths.sum()) + np.repeat(self.range_to - np.cumsum(lengths), lengths)
        self._of_side = Groups(np.repeat(self.range_side, lengths), members, len(sides))
        self._of_leaf = Groups(self.path_leaf, self.path_side, len(leaves))
        self._of_tree = Groups(self.leaf_tree, np.arange(len(leaves)), len(trees))
        self._of_feature = Groups(np.searchsorted(self.first, cells, "right") - 1, cells, len(model.names))
        self._starting, self._ending = (Groups(ends, pieces, stride) for ends in (self.piece_low, self.piece_high))
        self.batch = 1 + min(2**21 // (len(members) + len(self.path_leaf) + len(leaves) + model.size), 31)

    def bounds(self, boxes: Sequence[int], moves: Ints) -> Ints:
        """For each box and its column of moves, a number that the gains of no row in the box add up to more than.

        Each leaf gives up, for each of its sides, the least move of a piece there. A row gets back the move of each
        piece that it lies in. No move is negative, so that is at least what its leaves gave up, whatever the moves.
        """
        inside = to_flags(boxes, self.model.size)[self.cells]
        rank = np.vstack([np.zeros(len(boxes), np.int64), np.cumsum(inside, axis=0, dtype=np.int64)])
        held = rank[self.piece_high] > rank[self.piece_low]
        least = self._of_side.fold(np.minimum, np.where(held, moves, _BARRED), _BARRED)
        left = self.gains[:, None] - self._of_leaf.fold(np.add, least, 0)
        best = self._of_tree.fold(np.maximum, left, -_BARRED)
        back = np.cumsum(self._starting.fold(np.add, moves, 0) - self._ending.fold(np.add, moves, 0), axis=0)[:-1]
        return np.asarray(best.sum(axis=0) + self._of_feature.fold(np.maximum, back * inside, 0).sum(axis=0))


def _flatten(lists: Sequence[Sequence[int]]) -> tuple[Ints, Ints]:
    """For each item of some lists, the number of its list, and the item."""
    owners = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.int64))
    return owners, np.fromiter(chain.from_iterable(lists), np.int64)


class Stated:
    """A model and its constraints, as model.json states them."""

    linear = False  # whether a claim covers its cells only between their `ends`

    def __init__(self, data: Json) -> None:
        self.classes, self.features = data["classes"], data["features"]
        self.names = [feature["name"] for feature in self.features]
        self.sizes = [len(feature["cells"]) for feature in self.features]
        self.first: list[int] = [0, *np.cumsum(self.sizes).tolist()]
        self.size = self.first[-1]
        self.every = [from_edges(self.first[f : f + 2], self.size) for f in range(len(self.names))]
        self.clauses = [from_edges(clause, self.size) for own in data["constraints"] for clause in own["clauses"]]
        self.inputs = [index(source["feature"], len(self.names), "feature") for source in data["inputs"]]
        self.band, self.single = float(data["band"]), bool(data["single"])
        require(0 <= self.band < 2**_GAIN_BITS, "the band is out of range")

    def apart(self, box: int) -> list[int]:
        """Each feature's share of a box, with its own first cell as bit 0."""
        return [(box & every) >> first for every, first in zip(self.every, self.first, strict=False)]

    def duel(self, claim: Json, box: int, rival: int) -> Duel:
        raise NotImplementedError

    def contests(self, label: int) -> list[tuple["Stated", int, int]]:
        """What it takes for a row to get a class: in each of some models, one class beats another."""
        return [(self, label, rival) for rival in range(len(self.classes)) if rival != label]

    def duels(self, claim: Json) -> Iterator[Duel]:
        """One for each contest of the claimed class. A box that holds no row has none."""
        box, label = from_edges(claim["box"], self.size), index(claim["class"], len(self.classes), "class")
        if all(self.apart(box)):
            yield from (model.duel(claim | {"class": own}, box, rival) for model, own, rival in self.contests(label))


class StatedTrees(Stated):
    """Each class's score starts at its base, takes a leaf of each tree in order, and is divided."""

    def __init__(self, data: Json) -> None:
        super().__init__(data)
        own, self.float = data["trees"], np.float32 if self.single else np.float64
        self.roots, self.outputs, self.divisor = own["roots"], own["outputs"], float(own["divisor"])
        self.input, self.left, self.right = own["input"], own["left"], own["right"]
        self.missing_left, self.sets = own["missing_left"], own["sets"]
        self.threshold = np.array(own["threshold"], float).tolist()
        self.seen = [np.array(source["values"], float) for source in data["inputs"]]
        require([len(seen) for seen in self.seen] == [self.sizes[f] for f in self.inputs], "an input lacks a value")
        self.values = np.array(own["values"], float).T.astype(self.float).astype(float)
        count, width = self.values.shape
        splits = [node for node in range(count) if self.input[node] >= 0]
        reached = [*self.roots, *(self.left[node] for node in splits), *(self.right[node] for node in splits)]
        require(len({index(node, count, "node") for node in reached}) == len(reached), "the nodes do not form trees")
        require(len(own["base"]) == len(self.classes) and 1 <= self.divisor < 2**32, "the base or divisor is wrong")
        self.feeding: list[list[int]] = [[] for _ in self.classes]
        for tree, (_, output) in enumerate(zip(self.roots, self.outputs, strict=True)):
            for label in range(index(output, len(self.classes) - width + 1, "output"), output + width):
                self.feeding[label].append(tree)
        self.base = [float(self.float(b) if fed else b) for b, fed in zip(own["base"], self.feeding, strict=True)]
        self._tests: dict[Any, int] = {}
        self._left_cells: list[int | None] = [None] * count
        self._bound_rounding()

    def _bound_rounding(self) -> None:
        """Chooses a grid for the leaves, and bounds in its units what float32 can lose of each score.

        Float64 needs no allowance. It adds numbers of this grid exactly, and rounding never reverses an order, so a
        computed score lies between the sums of its terms rounded down and rounded up.
        """
        ranges = []
        for root in self.roots:
            nodes = [root]
            for node in nodes:
                nodes += (self.left[node], self.right[node]) * (self.input[node] >= 0)
            leaves = self.values[[node for node in nodes if self.input[node] < 0]]
            ranges.append((leaves.min(axis=0), leaves.max(axis=0)))
        size = 1 + self.band * self.divisor + sum(map(abs, self.base)) + sum(np.abs(r).max() for r in ranges)
        require(size < 2**_GAIN_BITS, "the scores are too large, or are not numbers")
        self.scale = 2 ** (_GAIN_BITS - math.frexp(size)[1])  # a power of two, so that floats take it exactly
        self.errors = [0] * len(self.base)
        for label, base in enumerate(self.base if self.single else ()):
            low, high = math.floor(base * self.scale), math.ceil(base * self.scale)
            for tree in self.feeding[label]:
                least, most = (float(end[label - self.outputs[tree]]) * self.scale for end in ranges[tree])
                low, high = low + math.floor(least), high + math.ceil(most)
                self.errors[label] += ((max(-low, high) + self.errors[label]) >> 24) + 1  # half a last place, or more

    def goes_left(self, node: int) -> int:
        """The cells of its feature that a split sends left."""
        source, listed = self.input[node], self.sets.get(str(node))
        key = source, str(listed or self.threshold[node]), self.missing_left[node]
        if key not in self._tests:
            seen = self.seen[source]
            left = np.isin(seen, np.array(listed[0], float)) == listed[1] if listed else seen <= self.threshold[node]
            self._tests[key] = from_flags(np.where(np.isnan(seen), bool(self.missing_left[node]), left))
        self._left_cells[node] = self._tests[key]
        return self._tests[key]

    def reach(self, tree: int, box: list[int]) -> list[tuple[int, Route]]:
        """The leaves that some row of a box reaches."""
        found, inputs, known = [], self.input, self._left_cells
        waiting: list[tuple[int, Route]] = [(self.roots[tree], {})]
        while waiting:
            node, route = waiting.pop()
            while inputs[node] >= 0:
                feature = self.inputs[inputs[node]]
                cells = route.get(feature) or box[feature]
                left = cells & (known[node] or self.goes_left(node))
                if left and left != cells:
                    waiting.append((self.right[node], {**route, feature: cells ^ left}))
                    route = {**route, feature: left}
                node = self.left[node] if left else self.right[node]
            found.append((node, route))
        return found

    def adds(self, trees: Sequence[int], leaves: Sequence[list[tuple[int, Route]]], label: int) -> NDArray[Any]:
        """What each of some trees' leaves adds to one class."""
        owner, nodes = _flatten([[node for node, _ in own] for own in leaves])
        column, width = label - np.array([self.outputs[tree] for tree in trees], np.int64)[owner], self.values.shape[1]
        return np.where((column >= 0) & (column < width), self.values[nodes, column % width], 0.0)

    def duel(self, claim: Json, box: int, rival: int) -> Duel:
        label, cells = claim["class"], self.apart(box)
        trees = sorted({*self.feeding[label], *self.feeding[rival]})
        leaves = [self.reach(tree, cells) for tree in trees]
        theirs, ours = self.adds(trees, leaves, rival), self.adds(trees, leaves, label)
        gains = np.ceil(theirs * self.scale).astype(np.int64) - np.floor(ours * self.scale).astype(np.int64)
        need = math.floor(self.base[label] * self.scale) - math.ceil(self.base[rival] * self.scale)
        need -= self.errors[label] + self.errors[rival]
        if self.band:  # with one unit to spare for the division, which is off by far less
            need -= math.ceil(Fraction(self.band) * Fraction(self.divisor) * self.scale) + 1
        else:  # the first class takes a tie, and the division cannot merge sums that are a unit apart
            need += label < rival

        def replay(end: int) -> bool:
            lead = self.extreme(label, end, min) - self.extreme(rival, end, max)
            return lead > self.band or (lead == self.band == 0 and label < rival)

        each = iter(gains.tolist())
        return Duel(self, box, [[(next(each), route) for _, route in own] for own in leaves], need, replay)

    def extreme(self, label: int, box: int, pick: Callable[[Any], Any]) -> float:
        """The least or greatest score of a class in a box. Rounding never reverses an order, so this is a bound."""
        score, cells = self.base[label], self.apart(box)
        for tree in self.feeding[label]:
            leaf = pick(self.values[node, label - self.outputs[tree]] for node, _ in self.reach(tree, cells))
            score = float(self.float(score) + self.float(leaf))
        return score / self.divisor


class StatedLinear(Stated):
    """Each class's score is a weighted sum of inputs. Each feature acts as one tree, with a leaf for each gain."""

    linear = True

    def __init__(self, data: Json) -> None:
        super().__init__(data)
        self.weights = [[Fraction(weight) for weight in row] for row in data["linear"]["weights"]]
        self.biases = [Fraction(bias) for bias in data["linear"]["biases"]]
        require([len(row) for row in self.weights] == [len(self.inputs)] * len(self.classes), "a weight is absent")
        # In whatever order a sum is taken, it is off by at most this share of the sizes of its terms.
        steps = Fraction(len(self.inputs) + 4, 2**24 if self.single else 2**53)
        require(steps < 1, "the model is too large")
        self.error = steps / (1 - steps)

    def duel(self, claim: Json, box: int, rival: int) -> Duel:
        def gain(theirs: Fraction, ours: Fraction, value: Fraction) -> Fraction:
            return (theirs - ours) * value + self.error * (abs(theirs) + abs(ours)) * abs(value)

        label = claim["class"]
        need = -gain(self.biases[rival], self.biases[label], Fraction(1)) - Fraction(self.band) - Fraction(1, 2**100)
        trees: dict[int, dict[Fraction, int]] = {}  # for each feature, the cells that have each gain
        for feature in sorted({*self.inputs}):
            pairs = zip(self.weights[rival], self.weights[label], self.inputs, strict=True)
            weights, leaves = [(a, b) for a, b, f in pairs if f == feature], trees.setdefault(feature, {})
            for cell in range(self.sizes[feature]):
                if box >> self.first[feature] + cell & 1:
                    _, _, start, end = claim["ends"][str(self.first[feature] + cell)]
                    most = max(
                        sum((gain(*w, Fraction(x)) for w, x in zip(weights, xs, strict=True) if x), Fraction(0))
                        for xs in (start, end)
                    )
                    leaves[most] = leaves.get(most, 0) | 1 << cell

        def replay(end: int) -> bool:
            cells = self.apart(end)
            return sum(max(most for most in own if own[most] & cells[f]) for f, own in trees.items()) < need

        scale = 2**_GAIN_BITS / (1 + abs(need) + sum(max(map(abs, own)) for own in trees.values()))
        rounded = [
            [(math.ceil(most * scale), {f: cells} if len(own) > 1 else {}) for most, cells in own.items()]
            for f, own in trees.items()
        ]
        return Duel(self, box, rounded, math.ceil(need * scale), replay)


class StatedBands(Stated):
    """Each cut is a model of two classes over the same cells: below it, and from it up."""

    def __init__(self, data: Json) -> None:
        super().__init__(data)
        self.linear, self._data, self._cuts = "linear" in data, data, dict[int, Stated]()
        require(len(data["cuts"]) + 1 == len(self.classes) > 1, "the cuts do not fit the classes")

    def _cut(self, number: int) -> Stated:
        if number not in self._cuts:
            data, own, key = self._data, self._data["cuts"][number], "linear" if self.linear else "trees"
            shared = {name: data[name] for name in ("features", "constraints", "inputs", "single")}
            self._cuts[number] = read_model(
                shared | {"classes": [0, 1], "band": own["band"], key: data[key] | own[key]}
            )
        return self._cuts[number]

    def contests(self, label: int) -> list[tuple[Stated, int, int]]:
        ends = (label - 1, 1), (label, 0)
        return [(self._cut(cut), side, 1 - side) for cut, side in ends if 0 <= cut < len(self.classes) - 1]


def read_model(data: Json) -> Stated:
    return StatedBands(data) if "cuts" in data else StatedTrees(data) if "trees" in data else StatedLinear(data)


def check_duel(duel: Duel, constrained: bool, words: Ints, at: int, poll: Callable[[], None] = lambda: None) -> int:
    """Follows the proof that starts at one word, and gives the word after it. Raises `Invalid` unless it holds."""

    def take(count: int) -> Ints:
        nonlocal at
        require(0 <= count <= len(words) - at, "the proof stops before every branch is closed")
        at += count
        return words[at - count : at]

    model, waiting = duel.model, [duel.box]
    ends: list[int] = []
    moves = np.empty((duel.batch, len(duel.piece_low)), np.int64)
    while waiting:
        box, [step] = waiting.pop(), take(1).tolist()
        if step == SPLIT:
            feature, count = take(2).tolist()
            own = box & model.every[index(feature, len(model.names), "feature")]
            require(count <= 2 * model.sizes[feature], "a split has too many edges")
            chosen = own & from_edges(take(count).tolist(), model.size)
            require(chosen and chosen != own, "a split leaves one side empty")
            waiting += box ^ chosen, box ^ own ^ chosen
            require(len(waiting) <= MAX_DEPTH, "the proof is too deep")
        elif step == CLAUSE:
            clause = model.clauses[index(take(1).item(), len(model.clauses) * constrained, "clause")]
            require(not box & clause, "a clause does not rule out its end")
        elif step == BOUND:
            shift, count = take(2).tolist()
            lengths, amounts = take(count), take(count)
            most = _MAX_MOVE >> index(shift, _MAX_MOVE.bit_length(), "shift")
            require(((amounts >= 0) & (amounts <= most)).all(), "a move is negative or too large")
            pieces = moves.shape[1]
            require(((lengths >= 0) & (lengths <= pieces)).all() and lengths.sum() == pieces, "the moves do not fit")
            moves[len(ends)] = np.repeat(amounts << shift, lengths)
            ends.append(box)
        else:
            require(step == REPLAY, f"there is no step {step}")
            poll()
            require(duel.replay(box), "a replay does not give the class")
        if len(ends) == duel.batch or (ends and not waiting):
            poll()
            bounds = duel.bounds(ends, np.ascontiguousarray(moves[: len(ends)].T))
            require((bounds < duel.need).all(), "a bound does not close its end")
            ends.clear()
    return at


def check_claim(model: Stated, claim: Json, words: Ints) -> None:
    at = 0
    for duel in model.duels(claim):
        at = check_duel(duel, claim["constrained"] is True, words, at)
    require(at == len(words), "the proof goes on after its end")


def read_proof(path: Path) -> Ints:
    stream = zlib.decompressobj()
    raw = stream.decompress(_read(path, 9 * MAX_WORDS), 8 * MAX_WORDS + 8)
    require(len(raw) <= 8 * MAX_WORDS, f"the proof has more than {MAX_WORDS:,} words")
    require(stream.eof and not stream.unused_data and len(raw) % 8 == 0, "the proof's file is damaged")
    return np.frombuffer(raw, np.uint8).reshape(8, -1).T.copy().view("<i8").ravel()


def _read(path: Path, most: int) -> bytes:
    require(path.is_file(), f"{path.name} is absent")
    require(path.stat().st_size <= most, f"{path.name} has more than {most:,} bytes")
    return path.read_bytes()


def quoted(value: Any) -> str:
    """Text from a file cannot pass for a line of ours."""
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def condition(model: Stated, feature: int, cells: int, ends: Json) -> str:
    """Some of a feature's cells in words. Two ranges join only if no value lies between them."""
    name, every = quoted(model.names[feature]), model.features[feature]["cells"]
    inside = [cell for cell in range(len(every)) if cells >> cell & 1]
    spans = [ends.get(str(model.first[feature] + c), every[c])[:2] for c in inside if isinstance(every[c], list)]
    ranges: list[list[float]] = []
    for low, high in sorted((float(low) + 0.0, float(high) + 0.0) for low, high in spans):
        last = ranges[-1][1] if ranges else math.nan
        if low == math.nextafter(last, math.inf) or (model.features[feature]["whole"] and low - last == 1):
            low = ranges.pop()[0]
        ranges.append([low, high])
    words = [f"{name} == {low!r}" if low == high else f"{low!r} <= {name} <= {high!r}" for low, high in ranges]
    values = [quoted(every[cell]["value"]) for cell in inside if isinstance(every[cell], dict)]
    words += [f"{name} in {{{', '.join(values)}}}"] * bool(values)
    words += [f"{name} is {every[cell]}" for cell in inside if every[cell] in ("missing", "unlisted")]
    return words[0] if len(words) == 1 else f"({' or '.join(words) or 'false'})"


def rule(model: Stated, claim: Json) -> str:
    """What a claim's proof shows. It is spelled from the box that was checked, and from no other text."""
    ends = claim["ends"] if model.linear else {}
    words = []
    for f, cells in enumerate(model.apart(from_edges(claim["box"], model.size))):
        if (own := condition(model, f, cells, ends)) != condition(model, f, -1, {}):
            words.append(own)
    return f"{' and '.join(words) or 'true'} -> {quoted(model.classes[claim['class']])}"


def check_folder(folder: Path) -> bool:
    """Prints what is proved, and says whether that is every claim."""
    about = json.loads(_read(folder / "about.json", 2**20))
    require(about["format"] == FORMAT, "this is not a folder of proofs")
    require(about["version"] == VERSION, f"the format has version {about['version']!r}, and this reads {VERSION}")
    text = _read(folder / "model.json", MAX_BYTES)
    digest, data = hashlib.sha256(text).hexdigest(), json.loads(text)
    require(digest == about["model_sha256"], "model.json is not the one that the proofs were made for")
    model = read_model(data)
    print(f"Model: {quoted(data['title'])}, SHA-256 of model.json {digest}")
    print(f"Stated, and not checked: {quoted(about['source'])}")
    for above, own in enumerate(data.get("cuts", ()), 1):
        print(f"Cut: {quoted(model.classes[above])} starts at {quoted(own['at'])}, as stated")
    for f, feature in enumerate(model.features):
        print(f"Space: {condition(model, f, -1, {})}{', in whole numbers' * bool(feature['whole'])}")
    for own in data["constraints"]:
        print(f"Constraint: {quoted(own['text'])}")
    claims = proved = 0
    with (folder / "claims.jsonl").open("rb") as file:
        for claims, line in enumerate(iter(lambda: file.readline(MAX_BYTES), b""), 1):
            claim = json.loads(line)
            title = f"claim {claims} (row {int(claim['row'])}, {quoted(claim['what'])})"
            if claim["proof"] is None:
                print(f"No proof of {title}: {quoted(claim['cause'])}")
                continue
            try:
                require(re.fullmatch("[0-9a-f]+", claim["proof"]), "its proof has no proper name")
                check_claim(model, claim, read_proof(folder / "proofs" / claim["proof"]))
            except (Invalid, zlib.error) as fault:
                raise Invalid(f"{title}: {fault}") from None
            print(f"Proved {title}{' under the constraints' * (claim['constrained'] is True)}: {rule(model, claim)}")
            proved += 1
    require(claims == about["claims"], f"the folder has {claims} claims, and should have {about['claims']!r}")
    print(f"{'Passed' if proved == claims > 0 else 'Incomplete'}: {proved:,} of {claims:,} claims proved.")
    return proved == claims > 0


def main(arguments: Sequence[str]) -> int:
    try:
        return 0 if check_folder(Path(arguments[0]) if arguments else Path(__file__).parent) else 1
    except Invalid as fault:
        print(f"Refused: {fault}.")
    except (OSError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        print(f"Refused: a file is damaged ({type(error).__name__}: {str(error)[:200]}).")
    return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
