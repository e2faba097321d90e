"""An explanation of the anchor-exp package, as the rule that it states."""

import re
from dataclasses import replace
from typing import Any

from suffice.auditing.attributions import NUMBER, AuditedRow, NotMet, facts
from suffice.auditing.explanation import Explanation
from suffice.auditing.rules import read_rule
from suffice.constraints.theory import Theory
from suffice.errors import SufficeError
from suffice.space import Choice
from suffice.space.conditions import quote_name, quote_value
from suffice.tables.values import is_missing, plain


def read_anchor(explanation: Any, subject: AuditedRow, theory: Theory) -> Explanation:
    """Its printed bounds are rounded, so the true ones come from the explainer that the object carries."""
    explainer = getattr(explanation.as_html_fn, "__self__", None)
    if explanation.type != "tabular" or explainer is None:
        raise SufficeError("Only explanations from AnchorTabularExplainer can be audited.")
    space, row, instance = subject.space, subject.row, explanation.exp_map["instance"]
    names = list(explainer.feature_names)
    positions = subject.locate(names, len(names))
    columns = list(dict.fromkeys(explanation.features()))
    parts, values = [], [None] * len(names)
    for column, shown in zip(columns, explanation.names(), strict=True):
        position = positions[column]
        feature, own = space.features[position], plain(row.values[position])
        name = quote_name(feature.name)
        if positions.count(position) > 1:
            raise SufficeError(
                f"This anchor tests {names[column]!r}, an encoding of {feature.name!r}. Run Anchor on the raw "
                "columns, with categorical_names."
            )
        if column in explainer.ordinal_features:
            if isinstance(feature, Choice) and feature.values and not feature.numeric:
                raise SufficeError(
                    f"Anchor took the category {feature.name!r} for a number. List it in Anchor's categorical_names."
                )
            values[column] = instance[column]
            parts.append(_range(name, shown, explainer.disc.maxs[column][:-1], float(instance[column])))
            continue
        code = int(instance[column])
        category = plain(explainer.categorical_names[column][code])
        # The model may take Anchor's codes, unless its own categories are the ones that Anchor names.
        named = isinstance(feature, Choice) and feature.index.keys() >= set(explainer.categorical_names[column])
        if own != category and (named or own != code) and str(category) not in (str(own), quote_value(own)):
            raise NotMet(f"The row does not meet the anchor's {shown!r}, as {facts(space, row, [position])}.")
        parts.append(f"{name} is missing" if is_missing(own) else f"{name} == {quote_value(own)}")
    claim = read_rule(" and ".join(parts) or "true", subject, theory)
    # On scaled columns the bounds would be in other units, and the row might meet them by chance.
    replace(subject, derived=()).confirm("Anchor", [space.names[position] for position in positions], values)
    return replace(claim, source="Anchor", precision=float(explanation.precision()))


def _range(name: str, shown: str, bounds: list[float], value: float) -> str:
    """Where several bounds print alike, the one nearest the value is meant, which favours the anchor."""
    lower = re.match(rf"({NUMBER}) < ", shown) or re.search(rf" > ({NUMBER})$", shown)
    upper = re.search(rf" <= ({NUMBER})$", shown)
    words = name
    if lower:
        words = f"{quote_value(max(b for b in bounds if f'{b:.2f}' == lower[1] and b < value))} < {words}"
    if upper:
        words += f" <= {quote_value(min(b for b in bounds if f'{b:.2f}' == upper[1] and b >= value))}"
    return words if upper else " > ".join(reversed(words.split(" < ", 1)))
