"""What a report says of a run's rows: the summary's findings, and the data of the page's script."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.report.details import Details, in_words
from suffice.report.gaps import gaps
from suffice.report.groups import groups
from suffice.report.identifiers import as_text, identifier
from suffice.report.packing import CodedTable, Mask, pack, pack_mask
from suffice.report.rulebook import ShownBook
from suffice.runs.records import Record, finished

VERDICTS = {
    "flips": "Changing only the protected columns can change the decision",
    "proxy": "They cannot change it, but every reason gives their values away",
    "partial": "They cannot change it, but every reason rules out some of their values",
    "independent": "They cannot change it, and some reason says nothing of them",
    "undecided": "Time ran out",
}
_COMMONEST = 6  # main conditions for each class
_NAMED = 5  # rows named for each finding


@dataclass(frozen=True)
class CountedRows:
    """Rows that the summary counts. Its link lists those very rows."""

    key: str
    topic: str
    title: str
    mask: Mask

    @property
    def count(self) -> int:
        return int(self.mask.sum())

    def among(self, rows: Mask) -> int:
        return int((self.mask & rows).sum())


class Contents:
    """With `alone`, the one record is for a page that says nothing of other rows."""

    def __init__(self, run: Record, records: Iterable[Record], id_column: str | None, alone: bool = False) -> None:
        self._run, self._alone = run, alone
        self._features = [feature["name"] for feature in run["features"]]
        self._keys = {name: str(at) for at, name in enumerate([*self._features, *run["extra"]])}
        self._table, self._details = CodedTable(), Details(self._features, alone)
        self._noted: dict[str, dict[Any, array[int]]] = defaultdict(lambda: defaultdict(lambda: array("I")))
        self._numbers: list[int] = []
        self._selections: dict[str, CountedRows] = {}
        for record in records:
            self._add(record)
        self.blocks = self._details.blocks()
        texts = {name: self._texts(name) for name in run["extra"]}
        self._identifier = id_column if alone else identifier(texts, id_column)
        self._ids = [] if self._identifier is None else texts[self._identifier]
        self.classes = [self._table.where("label", label.__eq__) for label in range(len(run["classes"]))]
        self.labels = [label for label, rows in enumerate(self.classes) if rows.any()]
        self.explained = self._table.where("label", lambda _: True)
        self.bad = self._select("bad", "Findings", "Bad rows", ~self.explained)
        self.cut = self._select("cut", "Findings", "Cut short", self._table.where("cut", bool))

    def _add(self, record: Record) -> None:
        cells = [_shown(record["values"][name]) for name in self._features]
        cells += [as_text(record["extra"][name]) for name in self._run["extra"]]
        row = {str(at): cell for at, cell in enumerate(cells)}
        notes: list[tuple[str, Hashable]] = [("gap", words) for words in gaps(record)]
        if "error" not in record:
            row["label"] = label = self._run["classes"].index(record["prediction"])
            row["cut"] = not finished(record)
            main = in_words(record)[0]
            notes += [("main", (label, own["text"])) for own in main] + [("feature", own["feature"]) for own in main]
            if "protected" in record:
                notes.append(("verdict", record["protected"]["verdict"]))
            if (record.get("notice") or {}).get("barred_needed"):
                notes.append(("notice", "barred"))
        for kind, what in notes:
            self._noted[kind][what].append(self._table.length)
        self._numbers.append(record["row"])
        self._table.add(row)
        self._details.add(record)

    def _texts(self, name: str) -> list[str]:
        values, codes = self._table.column(self._keys[name])
        return [values[code - 1] for code in codes.tolist()]

    def _select(self, key: str, topic: str, title: str, rows: "Mask | array[int]") -> CountedRows:
        mask = np.zeros(self._table.length, dtype=bool)
        mask[np.asarray(rows)] = True
        self._selections[key] = CountedRows(key, topic, title, mask)
        return self._selections[key]

    def _commonest(self, kind: str) -> list[tuple[Any, "array[int]"]]:
        return sorted(self._noted[kind].items(), key=lambda item: -len(item[1]))

    def named(self, selection: CountedRows) -> list[tuple[int, str]]:
        """The first few rows, each with its number and what to call it."""
        places = np.flatnonzero(selection.mask)[:_NAMED].tolist()
        return [(self._numbers[at], (self._ids and self._ids[at]) or f"row {self._numbers[at]}") for at in places]

    def gaps(self) -> list[CountedRows]:
        found = enumerate(self._commonest("gap"), 1)
        return [self._select(f"gap-{at}", "Findings", words, rows) for at, (words, rows) in found]

    def doubts(self, verdict: Record) -> list[CountedRows]:
        """The rows at which `verify` found a false claim, and those at which it could not decide."""
        titles = {"faults": "Rejected by verify: a claim is false", "undecided": "Left undecided by verify"}
        numbers = {key: [own["row"] for own in verdict[key] if own["row"] is not None] for key in titles}
        masks = {key: np.isin(self._numbers, numbers[key]) for key in titles}
        return [
            self._select(f"verify-{key}", "Findings", titles[key], masks[key]) for key in titles if masks[key].any()
        ]

    def features(self) -> list[tuple[str, CountedRows]]:
        """Each feature that some main condition names, commonest first."""
        return [
            (name, self._select(f"feature-{self._keys[name]}", "Main conditions", f"A main condition on {name}", rows))
            for name, rows in self._commonest("feature")
        ]

    def main_conditions(self) -> dict[int, list[tuple[str, CountedRows]]]:
        """For each class, the commonest."""
        found: dict[int, list[tuple[str, CountedRows]]] = defaultdict(list)
        for (label, text), rows in self._commonest("main"):
            if len(own := found[label]) < _COMMONEST:
                title = f"{self._run['classes'][label]}, with the main condition: {text}"
                own.append((text, self._select(f"main-{label}-{len(own) + 1}", "Main conditions", title, rows)))
        return dict(sorted(found.items()))

    def verdicts(self) -> dict[str, CountedRows]:
        rows = self._noted["verdict"]
        return {key: self._select(key, "Protected columns", f"Protected: {key}", rows[key]) for key in VERDICTS}

    def barred(self) -> CountedRows:
        return self._select(
            "barred", "Findings", "The notice leaves out a column that decides", self._noted["notice"]["barred"]
        )

    def groups(self, name: str) -> list[tuple[str, CountedRows]]:
        """Empty for a name that is no column of the rows."""
        if name not in self._keys:
            return []
        key = self._keys[name]
        return [
            (title, self._select(f"group-{key}-{at}", "Protected columns", f"{name}: {title}", rows))
            for at, (title, rows) in enumerate(groups(*self._table.column(key), self.explained), 1)
        ]

    def ruled(self, book: ShownBook) -> tuple[list[CountedRows], CountedRows, CountedRows]:
        """The rows that meet each rule, those that meet none, and those that have another class than their rule."""
        each, unruled, against = [], self.explained.copy(), np.zeros_like(self.explained)
        for rule in book.rules:
            rows = self.explained.copy()
            for name, test in book.tests(rule):
                rows &= self._table.where(self._keys[name], test)
            unruled &= ~rows
            against |= rows & ~self.classes[rule["label"]]
            title = f"Rule {rule['number']} ({self._run['classes'][rule['label']]})"
            each.append(self._select(f"rule-{rule['number']}", "Rules", title, rows))
        wrong = self._select("against", "Findings", "Meets a rule, but has another decision", against)
        return each, self._select("no-rule", "Rules", "Meets no rule", unruled), wrong

    def index(self, verdict: Record | None) -> str:
        """Every row's values and class, and the selections that have been asked for so far."""
        numbers = set(self._numbers)
        doubts = [
            [own["row"], key, own[words]]
            for key, words in (("faults", "fault"), ("undecided", "cause"))
            for own in (verdict[key] if verdict else ())
            if own["row"] in numbers
        ]
        about = {
            "alone": self._alone,
            "steps": np.diff(self._numbers, prepend=0).tolist(),
            "features": [{"name": own["name"], "values": own.get("values")} for own in self._run["features"]],
            "extra": self._run["extra"],
            "identifier": self._identifier,
            "classes": list(map(str, self._run["classes"])),
            "contest": len(self._run["classes"]) > 2 and not self._run.get("bands"),  # a cut is then a rival's score
            "doubts": doubts,
            "selections": [[own.key, own.topic, own.title, pack_mask(own.mask)] for own in self._selections.values()],
        }
        if self._alone:
            about |= {"features": [{"name": name} for name in self._features], "selections": []}
        return pack(about, self._table)


def _shown(value: Any) -> Any:
    if isinstance(value, list | dict):
        raise ValueError(f"{value!r} is no cell's value")
    return value
