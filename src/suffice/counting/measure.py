"""How much each row weighs.

Features are independent, and each is a list of weighted *atoms*: sets of values that the model, the
constraints and the conditions all treat alike. Constraints between features, the conditions and
nearness to the row then only strike rows out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.constraints.formula import Formula, Within, conjuncts
from suffice.constraints.syntax import Is, atoms
from suffice.constraints.vectors import meets, scope, tests
from suffice.errors import SufficeError, listing
from suffice.models.bitsets import unpack
from suffice.oracles.question import Question
from suffice.space import Choice, Number
from suffice.space.conditions import quote_name
from suffice.space.features import Floats, bits

Weights: TypeAlias = NDArray[Any]  # Python integers, which neither round nor overflow

_MOST_LISTED = 20_000  # whole numbers of one feature that each get an atom


@dataclass(frozen=True)
class Marginal:
    """One feature's atoms."""

    values: Floats  # one value of each
    weights: Weights
    differs: NDArray[np.bool_]  # whether it leaves the row's value, where that is counted
    #: Where too many whole numbers differ to list them: the last of each run that starts at `values`.
    ends: Floats | None = None

    def __len__(self) -> int:
        return len(self.values)


class Measure:
    """The weighted rows that meet some conditions, and that differ from the row in at most `changes` features."""

    def __init__(
        self, question: Question, data: Floats | None, conditions: Sequence[Formula], changes: int | None
    ) -> None:
        self.question, self.space = question, question.theory.space
        self._data, self._counts_changes = data, changes is not None
        self._own: dict[int, list[Formula]] = {position: [] for position in range(len(self.space))}
        #: The constraints and conditions that name several features.
        self.ties: list[Formula] = []
        for formula in conjuncts([*question.theory.formulas, *conditions]):
            named = scope(formula)
            (self._own[named[0]] if len(named) == 1 else self.ties).append(formula)
        self.ties = [formula for formula in self.ties if scope(formula)]
        self._tests = [test for formula in conditions for test in tests(formula) if isinstance(test, Within)]
        named_atoms = (atom for line in question.theory.lines for atom in atoms(line.statement))
        self._may_lack = {atom.name for atom in named_atoms if isinstance(atom, Is) and atom.what == "missing"}
        self._matter = question.oracle.reading.reads.union(*map(scope, self.ties))
        self._from_data: list[str] = []
        self.marginals = [self._marginal(position) for position in range(len(self.space))]
        if data is None and self._from_data:
            name = quote_name(self._from_data[0])
            raise SufficeError(
                f"Precision needs to know how to weigh the values of {listing(map(repr, self._from_data))}. Give data "
                f"(--data), or finite domains such as '{name} in {{0, 1}}', or '{name} is integer' with two bounds."
            )
        self.changes = min(changes or 0, sum(bool(marginal.differs.any()) for marginal in self.marginals))

    @property
    def words(self) -> str:
        if not self._from_data:
            return "each value of a feature is equally likely"
        return (
            f"features are independent; {listing(self._from_data, 6)} as in the data, "
            "and each value of a finite domain equally likely"
        )

    def _marginal(self, position: int) -> Marginal:
        feature, own = self.space.features[position], self.question.point[position]
        matters, ends = position in self._matter, None
        if not matters and not self._counts_changes:
            values, weights = np.array([own]), np.ones(1)
        elif isinstance(feature, Choice):
            values, weights = self._categories(position, feature)
        else:
            values, ends, weights = self._numbers(position, feature)
        kept = weights > 0
        values, weights = values[kept], weights[kept].astype(np.int64)
        differs = ~feature.hold(self.question.kept[position], values) & self._counts_changes
        if not matters:
            groups, first = np.unique(differs, return_index=True)
            weights = np.array([weights[differs == group].sum() for group in groups])
            values, differs, ends = values[first], groups, None
        weights = (weights // np.gcd.reduce(weights)).astype(object)
        return Marginal(values, weights, differs, None if ends is None else ends[kept])

    def _allowed(self, position: int, values: Floats) -> NDArray[np.bool_]:
        allowed = np.ones(len(values), dtype=bool)
        for formula in self._own[position]:
            allowed &= meets(formula, self.space, {position: values}, len(values))
        return allowed

    def _closed(self, position: int) -> bool:
        """Whether the model or the constraints bound a number. The range that a network takes from data does not."""
        feature = self.question.oracle.reading.space.features[position]
        far = np.array([-(2.0**52), 2.0**52])
        possible = feature.hold(feature.everything, far)  # type: ignore[arg-type]
        for formula in conjuncts(self.question.theory.formulas):
            if scope(formula) == [position]:
                possible &= meets(formula, self.space, {position: far}, 2)
        return not possible.any()

    def _lacks(self, position: int) -> bool:
        """Whether 'missing' is one value of a finite domain: only if something says that it occurs."""
        feature = self.space.features[position]
        missing = feature.size - 1
        if feature.name in self._may_lack or feature.cell(self.question.point[position]) == missing:
            return True
        column = np.empty(0) if self._data is None else self._data[:, position]
        return bool((column == missing if isinstance(feature, Choice) else np.isnan(column)).any())

    def _categories(self, position: int, feature: Choice) -> tuple[Floats, Floats]:
        occurs = feature.listed | self.question.kept[position] | self._lacks(position) * feature.missing_bit
        occurs |= bool(feature.unlisted) * feature.other_bit
        values = np.array(list(bits(self.question.theory.cells[position] & occurs)), dtype=float)
        weights = np.where(values == len(feature.values), feature.unlisted or 1, 1.0)
        return values, np.where(self._allowed(position, values), weights, 0.0)

    def _numbers(self, position: int, feature: Number) -> tuple[Floats, Floats | None, Floats]:
        """A value of each atom, its end if the values inside it matter, and its weight."""
        own = self.question.point[position]
        low, high = self._segments(position, feature)
        bounded = feature.integer and bool((np.maximum(-low, high) < 2**52).all())
        finite = (bounded or bool((low == high).all())) and self._closed(position)
        values = np.clip(0.0 if math.isnan(own) else own, low, high)
        allowed = self._allowed(position, values)
        low, high, values = low[allowed], high[allowed], values[allowed]
        lacks = bool(self.question.theory.domains[position].missing and self._allowed(position, np.array([np.nan]))[0])
        spread = feature.exact and bool((low < high).any())

        def with_missing(values: Floats, weights: Floats, weight: float) -> tuple[Floats, None, Floats]:
            return np.append(values, math.nan), None, np.append(weights, weight * lacks)

        if finite:
            sizes = high - low + 1 if bounded else np.ones(len(low))
            if spread and sizes.sum() > _MOST_LISTED:
                starts, _, weights = with_missing(low, sizes, self._lacks(position))
                return starts, np.append(high, math.nan), weights
            if spread:
                values = np.concatenate([np.arange(first, last + 1) for first, last in zip(low, high, strict=True)])
                sizes = np.ones(len(values))
            return with_missing(values, sizes, self._lacks(position))
        if not spread and len(values) + (math.isnan(own) or (lacks and self._data is not None)) == 1:
            return with_missing(values, np.ones(len(values)), math.isnan(own))
        self._from_data.append(feature.name)
        column = np.empty(0) if self._data is None else self._data[:, position]
        absent = max(int(np.isnan(column).sum()), math.isnan(own))
        if not len(values):
            return with_missing(values, np.empty(0), absent)
        column = np.append(column, own)  # it counts only where the data has nothing, so that the row itself has weight
        segment = np.minimum(np.searchsorted(high, column), len(high) - 1)
        inside = (low[segment] <= column) & (column <= high[segment])
        inside &= (np.floor(column) == column) | (not feature.integer)
        keys = column if spread else segment
        inside[-1] &= not (keys[:-1][inside[:-1]] == keys[-1]).any()
        distinct, counts = np.unique(keys[inside], return_counts=True)
        return with_missing(distinct if spread else values[distinct], counts.astype(float), absent)

    def _segments(self, position: int, feature: Number) -> tuple[Floats, Floats]:
        """The ends of the feature's possible cells, cut again where a condition or the row's value does."""
        spans = [self.question.kept[position], *(test.span for test in self._tests if test.feature == position)]
        bounds = [bound for span in spans for bound in (math.nextafter(span.low, -math.inf), span.high)]
        cuts = np.concatenate([feature.cuts, np.floor(bounds) if feature.integer else bounds])
        cuts = np.unique(cuts[(cuts >= feature.low) & (cuts < feature.high)])
        with np.errstate(over="ignore"):
            after = np.nextafter(cuts, math.inf)
        low = np.append(feature.low, np.ceil(after) if feature.integer else after)
        high = np.append(cuts, feature.high)
        [cells] = unpack([self.question.theory.cells[position]], feature.size)
        possible = cells[np.searchsorted(feature.cuts, high)] & (low <= high)
        return low[possible] + 0.0, high[possible] + 0.0
