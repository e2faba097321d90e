"""Tells which form an explanation has."""

import numbers
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from suffice.auditing import attributions
from suffice.auditing.anchors import read_anchor
from suffice.auditing.attributions import AuditedRow
from suffice.auditing.explanation import Explanation, Ranking, holding
from suffice.auditing.rules import heed_class, read_rule
from suffice.constraints.theory import Theory
from suffice.errors import SufficeError, listing
from suffice.tables.table import read_frame
from suffice.tables.values import is_missing


def read_explanation(
    given: Any, subject: AuditedRow, theory: Theory, labels: Sequence[Hashable]
) -> Explanation | Ranking:
    space, row = subject.space, subject.row
    if isinstance(given, str):
        if given not in space.index:
            return read_rule(given, subject, theory, labels)
        given = [given]
    elif "pandas" in sys.modules and isinstance(given, sys.modules["pandas"].Series):
        given = given.tolist() if all(isinstance(item, str) for item in given) else list(given.items())
    elif hasattr(given, "columns"):
        table = read_frame(given)
        if len(table) != 1:
            raise SufficeError(f"A table of attributions must hold one row, not {len(table):,}.")
        found = set(subject.locate(list(table.columns), len(table.columns), ordered=False))
        needed = {position for _, position in subject.derived} or set(range(space.inputs))
        if lacking := [space.names[position] for position in sorted(needed - found)]:
            raise SufficeError(
                f"The attributions have no column for {listing(map(repr, lacking))}. "
                "Give one for each feature, empty where the tool did not rank it."
            )
        given = [(name, column[0]) for name, column in table.columns.items() if not is_missing(column[0])]
    elif hasattr(given, "exp_map"):
        return read_anchor(given, subject, theory)
    elif hasattr(given, "local_exp"):
        return attributions.read_lime(given, subject)
    elif hasattr(given, "base_values"):
        return attributions.read_shap(given, subject)
    elif hasattr(given, "conditions"):  # a reason, perhaps of another model
        claim = read_rule(" and ".join(map(str, (*given.conditions, *given.bounds))) or "true", subject, theory)
        heed_class(given.prediction, labels, subject.label)
        return claim
    elif isinstance(given, Mapping):
        given = list(given.items())
    elif hasattr(given, "tolist") and np.asarray(given := given.tolist()).dtype.kind == "f" and given != []:
        return attributions.read_array(given, subject)  # an array or a tensor
    if not isinstance(given, Iterable):
        raise SufficeError(
            "An explanation is a list of feature names, a rule, attributions, or an object of shap, lime or "
            f"anchor-exp, not {type(given).__name__}."
        )
    items = sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)
    if items and all(isinstance(item, tuple | list) and len(item) == 2 for item in items):
        return attributions.read_named(items, subject)
    if all(isinstance(item, numbers.Real) for item in items) and not all(
        isinstance(item, numbers.Integral) for item in items
    ):
        return attributions.read_array(items, subject)
    return holding(space, row.point, space.positions(items), "features")
