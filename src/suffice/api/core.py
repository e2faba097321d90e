"""What every verb starts from, and the two basic ones."""

import numbers
import os
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from suffice.api.answers import answer
from suffice.api.results import Check, Decision, Reason
from suffice.api.smallest import read_costs, smallest_answer
from suffice.auditing.rules import heed_class
from suffice.clock import TIME_LIMIT, read_seconds
from suffice.constraints.syntax import Line, read_constraints
from suffice.constraints.theory import Theory
from suffice.errors import SufficeError, Undecided, counted, fold, listing, suggestion
from suffice.models.loading import load
from suffice.models.model import Model, Options
from suffice.oracles import Oracle, prepare
from suffice.oracles.fidelity import check_frame
from suffice.reasoning import kinds
from suffice.reasoning.kinds import Kind, kind_named
from suffice.reasoning.minimal import Progress, everything
from suffice.space import Point
from suffice.tables.table import Table, read_frame
from suffice.tables.values import plain


def _read_labels(labels: Any, classes: Sequence[Hashable]) -> tuple[Hashable, ...]:
    own = listing(map(repr, classes))
    if isinstance(labels, Mapping) and labels.keys() == set(classes):
        labels = [labels[label] for label in classes]
    listed = isinstance(labels, Collection) and not isinstance(labels, str | bytes | Mapping | Set)
    with suppress(TypeError):  # a name that cannot be hashed, or an array with no length
        if listed and len(labels) == len(set(labels)) == len(classes):
            words = {fold(label) for label in classes if isinstance(label, str)}
            for name, label in zip(labels, classes, strict=True):
                if fold(name) in words and fold(name) != fold(label):
                    raise SufficeError(f"labels would call the class {label!r} {name!r}. The model's order is {own}.")
            return tuple(map(plain, labels))
    raise SufficeError(f"labels needs a list of {len(classes)} different names, one for each class in the order {own}.")


class Core:
    """Holds the model and its oracles, and finds or checks one reason."""

    def __init__(
        self,
        model: Any,
        constraints: Iterable[object] | str | os.PathLike[str] | None = None,
        data: Any = None,
        threshold: float | None = None,
        missing: bool = True,
        *,
        labels: Sequence[Hashable] | Mapping[Any, Hashable] | None = None,
        missing_value: float | None = None,
    ) -> None:
        lines = read_constraints(constraints)
        table = None if data is None else read_frame(data)
        loaded = load(model, Options(threshold, table, missing_value=missing_value))
        self._prepare(loaded, lines, table, threshold, bool(missing), labels)
        if table is not None:
            check_frame(self._reading, self._theory, table, data)

    def _prepare(
        self,
        model: Model,
        lines: list[Line],
        table: Table | None,
        threshold: float | None,
        missing: bool,
        labels: Sequence[Hashable] | Mapping[Any, Hashable] | None,
    ) -> None:
        """Builds everything from parts that pickle."""
        self._model, self._lines, self._data, self._threshold, self._missing = model, lines, table, threshold, missing
        self._labels = tuple(model.classes) if labels is None else _read_labels(labels, model.classes)
        self._reading, theory = prepare(self._model, lines, table, missing)
        self._space, self._by_importance = theory.space, kinds.by_importance(self._reading)
        self._constrain(theory)

    def _constrain(self, theory: Theory) -> None:
        """Builds the oracles: one under all the constraints, and one without those between columns."""
        self._theory, self._feasible, untied = theory, self._reading.under(theory), theory.untied()
        self._independent = self._feasible if untied is theory else self._reading.under(untied)

    @property
    def features(self) -> tuple[str, ...]:
        """The model's columns, then any others that the constraints name."""
        return tuple(self._space.names)

    @property
    def classes(self) -> tuple[Hashable, ...]:
        return self._labels

    def __repr__(self) -> str:
        parts = counted(len(self._space), "feature"), counted(self._theory.stated, "constraint")
        return f"<Explainer: {self._model.title}; {'; '.join(parts)}>"

    def why(
        self,
        row: Any,
        kind: str = "pcpi",
        smallest: bool = False,
        order: Iterable[str] | None = None,
        widen: bool = True,
        time_limit: float | None = TIME_LIMIT,
        *,
        costs: Mapping[str, float] | None = None,
    ) -> Reason:
        """One reason for the row's class.

        Args:
            kind: "pcpi" gives a minimal reason than which none is more general under the constraints.
                "axpc" is only minimal, and "axp" also ignores constraints between features. The other
                kinds ("waxp", "waxpc", "cpi", "mcpi") are met by these three.
            smallest: Whether to find the reason of this kind with the fewest features. The result
                then also has `smallest`, `cost` and `lower_bound`.
            order: Features to try deleting first. The rest follow in column order for "axp" and
                "axpc", and from the least important up for "pcpi".
            widen: Whether to widen each condition as far as stays proved.
            costs: Asks for the least total cost in place of the fewest features. A feature left out costs 1.
        """
        chosen = kind_named(kind)
        decision = self._decide(row, chosen, time_limit)
        deletions = self._order(chosen, order)
        if smallest or costs is not None:
            if not isinstance(smallest, numbers.Integral | np.bool_):
                raise SufficeError(f"smallest is True or False, not {smallest!r}.")
            prices = read_costs(self._space, costs)
            return smallest_answer(decision, chosen, deletions, prices, reword=order is None, wide=widen)
        question = decision.question()
        return answer(decision, question, chosen, everything(question), deletions, reword=order is None, wide=widen)

    def check(
        self,
        row: Any,
        features: Iterable[str] | Reason,
        kind: str = "pcpi",
        *,
        time_limit: float | None = TIME_LIMIT,
    ) -> Check:
        """Whether the row's values of these features are a reason of this kind. "pcpi" tests as "mcpi"."""
        chosen = kind_named(kind)
        positions = sorted(self._space.positions(features.features if isinstance(features, Reason) else features))
        decision = self._decide(row, chosen, time_limit)
        self._heed_class(features, decision)
        question = decision.question()
        try:
            fault = kinds.fault(question, chosen, positions)
        except Undecided as cause:
            return Check(decision, chosen, positions, None, None, str(cause))
        better = None
        if fault is not None and fault.better is not None:
            start, order = Progress(fault.better), self._order(chosen, None)
            better = answer(decision, question, chosen, start, order, reword=True, wide=False)
        return Check(decision, chosen, positions, fault, better, None)

    def _heed_class(self, given: object, decision: Decision) -> None:
        if isinstance(given, Reason):
            heed_class(given.prediction, self._labels, decision.label)

    def _decide(self, row: Any, kind: Kind, time_limit: float | None) -> Decision:
        seconds = read_seconds(time_limit)
        given = self._space.read(row)
        if self._model.vet is not None:
            self._model.vet(given.values)
        if self._theory.lines:
            self._theory.admit(given)
        label, origin = self._reading.classify(given.point), partial(self._oracle, kind.constrained, given.point)
        untied = not kind.constrained and self._independent is not self._feasible
        note = "constraints between columns are not used" if untied else ""
        return Decision(origin(), given, label, self._labels, seconds, origin, note)

    def _oracle(self, constrained: bool, point: Point) -> Oracle:
        return (self._feasible if constrained else self._independent).around(point)

    def _order(self, kind: Kind, order: Iterable[str] | None) -> Sequence[int]:
        default = self._by_importance if kind.maximal else range(len(self._space))
        return default if order is None else list(dict.fromkeys([*self._space.positions(order), *default]))

    def _class(self, label: Any) -> int:
        """The class that a user names, by its label or by that as text."""
        if isinstance(label, Hashable) and label in self._labels:
            return self._labels.index(label)
        if str(label) in (texts := list(map(str, self._labels))):
            return texts.index(str(label))
        raise SufficeError(f"There is no class {label!r}.{suggestion(label, self._labels)}")

    def _known(self, names: Iterable[str] | None) -> tuple[list[int], tuple[str, ...]]:
        """The features that a user names, and all the names. A column that only the data has cannot matter."""
        given = [names] if isinstance(names, str) or not isinstance(names, Iterable | None) else names
        listed = tuple(dict.fromkeys(map(str, () if given is None else given)))
        known = dict.fromkeys([*self._space.names, *(() if self._data is None else self._data.columns)])
        for name in listed:
            if name not in known:
                raise SufficeError(f"There is no feature {name!r}.{suggestion(name, known)}")
        return [self._space.index[name] for name in listed if name in self._space.index], listed
