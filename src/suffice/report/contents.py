"""What a report says: counts for its summary, and each row in a compact form for its script."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from suffice.runs.files import Summary, counting
from suffice.runs.records import Record, finished

_VERDICTS = "flips", "proxy", "partial", "independent", "undecided"
_BINS = 48
_COMMONEST = 8
_EXAMPLES = 12  # row numbers listed for each finding


class _Pool:
    """Values that many rows share, each kept once."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self._places: dict[str, int] = {}

    def add(self, value: Any) -> int:
        place = self._places.setdefault(json.dumps(value), len(self.values))
        if place == len(self.values):
            self.values.append(value)
        return place


class Contents:
    def __init__(self, run: Record, records: Iterable[Record]) -> None:
        self._run, self._pool = run, _Pool()
        self._names = [feature["name"] for feature in run["features"]]
        self._rows: list[Record] = []
        self.summary = Summary()
        self.classes: Counter[int] = Counter()
        self.verdicts: dict[str, list[int]] = {key: [] for key in _VERDICTS}
        self.gaps: dict[str, list[int]] = defaultdict(list)  # what was not proved, and of which rows
        self._uses: dict[str, Counter[int]] = defaultdict(Counter)
        self._rules: Counter[tuple[int, tuple[str, ...]]] = Counter()
        self._sets: Counter[tuple[int, tuple[str, ...]]] = Counter()
        for record in counting(run, records, self.summary):
            self._rows.append(self._add(record))
        self.explained = self.summary.rows - self.summary.refused

    @property
    def features(self) -> list[tuple[str, Counter[int]]]:
        """Each feature that is in some reason, with how often for each class, commonest first."""
        return sorted(self._uses.items(), key=lambda item: -item[1].total())

    @property
    def unused(self) -> list[str]:
        return [name for name in self._names if name not in self._uses]

    @property
    def rules(self) -> list[tuple[tuple[int, tuple[str, ...]], int]]:
        """The commonest reasons, without those of a single row unless there are few others."""
        common = self._rules.most_common(_COMMONEST)
        return [(rule, count) for rule, count in common if count > 1 or len(self._rules) <= _COMMONEST]

    @property
    def sets(self) -> list[tuple[tuple[int, tuple[str, ...]], int]]:
        return self._sets.most_common(_COMMONEST)

    @property
    def mean_size(self) -> float:
        return sum(uses.total() for uses in self._uses.values()) / max(1, self.explained)

    @staticmethod
    def some(rows: Sequence[int]) -> Sequence[int]:
        return rows[:_EXAMPLES]

    @property
    def data(self) -> Record:
        good = [row["values"] for row in self._rows if "error" not in row]
        return {
            "features": [
                {"name": feature["name"]} | _distribution(feature.get("values"), [values[at] for values in good])
                for at, feature in enumerate(self._run["features"])
            ],
            "classes": list(map(str, self._run["classes"])),
            "extra": self._run["extra"],
            "identifier": self._identifier(),
            "pool": self._pool.values,
            "rows": self._rows,
        }

    def _identifier(self) -> int | None:
        """The first carried column in which most rows differ."""
        columns = enumerate(zip(*(row["extra"] for row in self._rows), strict=True))
        return next((at for at, cells in columns if 2 * len(set(cells)) > len(cells)), None)

    def _add(self, record: Record) -> Record:
        number, values, share = record["row"], record["values"], self._pool.add
        row: Record = {"n": number, "values": [values[name] for name in self._names]}
        row["extra"] = ["" if (cell := record["extra"][name]) is None else str(cell) for name in self._run["extra"]]
        if "error" in record:
            cause = record["constraint"] and f"Refused, as the row breaks {record['constraint']}"
            self.gaps[cause or "Refused, as the row does not fit the model or the header"].append(number)
            return row | {"error": record["error"]}
        label = self._run["classes"].index(record["prediction"])
        self.classes[label] += 1
        parts = [*record["conditions"], *record.get("rule_bounds", ())]
        self._rules[label, tuple(condition["text"] for condition in parts)] += 1
        self._sets[label, tuple(record["features"])] += 1
        for name in record["features"]:
            self._uses[name][label] += 1
        row |= {"label": label, "conditions": [share(condition) for condition in parts]}
        row |= {"proved": share(record["proved"]), "space": share(record["space"])}
        if not record["complete"]:
            self.gaps["Threshold short: the reason is sufficient, but may not be minimal, general or wide"].append(
                number
            )
        if not finished(record):
            row["cut"] = True
        if "witnesses" in record:
            changed = (record["witnesses"].get(name, values) for name in record["features"])
            row["witnesses"] = [
                [
                    part
                    for at, name in enumerate(self._names)
                    if other[name] != values[name]
                    for part in (at, share(other[name]))
                ]
                for other in changed
            ]
        if "model_reason" in record:
            row["own"] = share([record["unread"], record["model_reason"]["rule"]])
        if change := record.get("why_not"):
            limits = "; ".join(change["claims"][0]["scope"]["limits"])
            proved = share(f"{change['proved']} Limits: {limits}." if limits else change["proved"])
            row["change"] = [change["changes"] or {}, str(change["outcome"]), proved]
            if not change["complete"]:
                self.gaps["Threshold short: the why-not is absent, or may not be the least"].append(number)
        if protection := record.get("protected"):
            self.verdicts[protection["verdict"]].append(number)
            row["protected"] = [protection["verdict"], share(protection["proved"])]
            if not protection["complete"]:
                self.gaps["Threshold short: the test of protected features"].append(number)
        return row


def _distribution(listed: list[Any] | None, values: list[Any]) -> Record:
    """How a column's values are spread over its categories, or over equal bins."""
    counts = Counter(values)
    missing = counts.pop(None, 0)
    if listed is not None:
        known = [counts[value] for value in listed]
        return {"values": listed, "counts": known, "other": counts.total() - sum(known), "missing": missing}
    numbers = np.array(
        [value for value in values if isinstance(value, int | float) and abs(value) < 1e300], dtype=float
    )
    low, high = (float(numbers.min()), float(numbers.max())) if numbers.size else (0.0, 1.0)
    if (numbers == np.floor(numbers)).all() and max(-low, high) < 2**50:  # no bin gets more whole numbers than another
        step = math.ceil((high - low + 1) / _BINS)
        bins = math.ceil((high - low + 1) / step)
        start, stop = low - 0.5, low - 0.5 + bins * step
    else:
        room = 0.0 if low < high else abs(low) / 2 or 0.5
        bins, start, stop = _BINS, low - room, high + room
    places = np.minimum(((numbers - start) / (stop - start) * bins).astype(int), bins - 1)
    spread = np.bincount(places, minlength=bins).tolist()
    flag = bool(counts) and all(isinstance(value, bool) for value in counts)
    return {
        "start": start,
        "stop": stop,
        "least": low,
        "most": high,
        "counts": spread,
        "missing": missing,
        "flag": flag,
    }
