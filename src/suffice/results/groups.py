"""What a batch shows of protected features: how often each verdict was given, and the decisions by group."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from suffice.errors import counted
from suffice.results.html import text_html
from suffice.space.conditions import quote_name, quote_value
from suffice.tables.values import is_missing, parse_number, plain, to_json

VERDICTS = {
    "flips": "changing them alone can change the decision",
    "proxy": "that cannot, but every reason implies one of them",
    "partial": "that cannot, but every reason rules out some of their values",
    "independent": "that cannot, and some reason says nothing of them",
    "undecided": "the search stopped early",
}
_GROUPS, _BANDS = 10, 5  # a number with more values than the first is cut into the second


class GroupCounts:
    """Counts over the explained rows of a batch. They describe those rows, and prove nothing."""

    def __init__(self, features: Iterable[str], classes: Sequence[Hashable]) -> None:
        self.features, self.classes = tuple(features), tuple(map(to_json, classes))
        #: How many rows got each verdict.
        self.verdicts = dict.fromkeys(VERDICTS, 0)
        self._counts: dict[str, dict[Any, Counter[Any]]] = {name: {} for name in self.features}

    def add(self, verdict: str, prediction: Hashable, values: Mapping[str, Any]) -> None:
        """Counts one row."""
        self.verdicts[verdict] += 1
        for name in self._counts.keys() & values.keys():
            value = None if is_missing(values[name]) or values[name] == "" else to_json(plain(values[name]))
            self._counts[name].setdefault(value, Counter())[to_json(prediction)] += 1

    @property
    def groups(self) -> dict[str, dict[str, dict[str, Any]]]:
        """For each feature and each of its groups, the number of `rows`, and the `rates` of the classes among them."""
        return {
            name: {
                group: {"rows": own.total(), "rates": {label: own[label] / own.total() for label in self.classes}}
                for group, own in _grouped(counts).items()
            }
            for name, counts in self._counts.items()
            if counts
        }

    def to_dict(self) -> dict[str, Any]:
        """The counts as values that JSON can hold."""
        return {"features": list(self.features), "verdicts": dict(self.verdicts), "groups": self.groups}

    def __str__(self) -> str:
        names = ", ".join(map(quote_name, self.features))
        lines = [f"Verdicts on {names}, for {counted(sum(self.verdicts.values()), 'row')}:"]
        lines += [f"  {count:>7,} {verdict}: {VERDICTS[verdict]}" for verdict, count in self.verdicts.items()]
        for name, groups in self.groups.items():
            lines.append(f"Decisions by {quote_name(name)}:")
            for group, own in groups.items():
                rates = ", ".join(f"{label} {rate:.1%}" for label, rate in own["rates"].items())
                lines.append(f"  {group}: {rates} of {counted(own['rows'], 'row')}")
        return "\n".join([*lines, "Rates can differ by group even where no decision flips. Neither measures fairness."])

    __repr__ = __str__
    _repr_html_ = text_html


def _grouped(counts: dict[Any, Counter[Any]]) -> dict[str, Counter[Any]]:
    present = [value for value in counts if value is not None]
    parsed = {value: parse_number(value) if isinstance(value, str) else value for value in present}
    numbers = {value: number for value, number in parsed.items() if number is not None and math.isfinite(number)}
    numeric, found = len(numbers) == len(present), dict[str, Counter[Any]]()
    present.sort(key=numbers.__getitem__ if numeric else str)
    if numeric and len(present) > _GROUPS:
        total, seen, bands = sum(counts[value].total() for value in present), 0, dict[int, list[Any]]()
        for value in present:
            bands.setdefault(seen * _BANDS // total, []).append(value)
            seen += counts[value].total()
        for values in bands.values():
            ends = dict.fromkeys(quote_value(numbers[value]) for value in (values[0], values[-1]))
            found[" to ".join(ends)] = sum((counts[value] for value in values), Counter())
    else:
        for value in present:
            found.setdefault(value if isinstance(value, str) else quote_value(value), Counter()).update(counts[value])
    return found | ({"(missing)": counts[None]} if None in counts else {})
