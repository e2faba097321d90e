"""A rulebook's file: its rules, whether it is of the same model as some results, and the rows that meet a rule."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from suffice.errors import SufficeError
from suffice.report.details import in_words
from suffice.report.gaps import gaps
from suffice.runs.files import Summary, counting
from suffice.runs.records import Record

_SAME = {"threshold": "threshold", "bands": "bands", "missing_value": "number for missing", "classes": "labels"}


class ShownBook:
    def __init__(self, run: Record, records: Iterable[Record]) -> None:
        self.run, self.summary, about = run, Summary(), run["rulebook"]
        self.rows, self.decided, self.stopped = int(about["rows"]), int(about["decided"]), about["stopped"]
        self.classes = [
            (run["classes"].index(own["label"]), int(own["rows"]), int(own["decided"])) for own in about["classes"]
        ]
        self.rules = [self._rule(record) for record in counting(run, records, self.summary)]
        self._listed = {own["name"]: set(own.get("values", ())) for own in run["features"]}

    def _rule(self, record: Record) -> Record:
        main, provisos = in_words(record)
        figures = {"support": int, "adds": int, "coverage": float, "provisos_met": float, "aside": str}
        return {key: None if record.get(key) is None else kind(record[key]) for key, kind in figures.items()} | {
            "number": record["row"] + 1,
            "label": self.run["classes"].index(record["prediction"]),
            "main": [own["text"] for own in main],
            "provisos": [own["text"] for own in provisos],
            "exact": [*record["conditions"], *record.get("rule_bounds", ())],
            "rule": record["rule"],
            "proved": record["proved"],
            "gaps": list(gaps(record)),
        }

    def tests(self, rule: Record) -> list[tuple[str, Callable[[Any], bool]]]:
        """For each condition and bound of a rule, its feature, and whether a value meets it."""
        return [(own["feature"], _test(own, self._listed[own["feature"]])) for own in rule["exact"]]

    def require_same(self, run: Record, path: Path) -> None:
        """Refuses a book whose rules need not hold of the rows of this run."""
        own = self.run
        same_file = own["model"]["sha256"] and all(
            own["model"][key] == run["model"][key] for key in ("sha256", "title")
        )
        if not same_file and own["model"]["fingerprint"] != run["model"]["fingerprint"]:
            raise SufficeError(f"The rulebook {path} is of another model ({own['model']['title']}): the hashes differ.")
        remedy = "Make both with the same options."
        for key, subject in _SAME.items():
            if own.get(key) != run.get(key):
                both = f"{own.get(key)} in the one, and {run.get(key)} in the other"
                raise SufficeError(f"The rulebook {path} and the results differ in the {subject}: {both}. {remedy}")
        assumed = [line for line in own["constraints"] if line not in run["constraints"]]
        assumed += ["no value is missing"] * (run["missing"] and not own["missing"])
        if assumed:
            raise SufficeError(f"The rulebook {path} assumes what the results do not: {assumed[0]}. {remedy}")


def _test(condition: Record, listed: Collection[Any]) -> Callable[[Any], bool]:
    missing = bool(condition["missing"])
    if "values" in condition:
        values, other = set(condition["values"]), bool(condition["other"])
        return lambda value: missing if value is None else value in values or (other and value not in listed)
    if condition["low"] is None:
        return lambda value: missing and value is None
    low, high = float(condition["low"]), float(condition["high"])

    def within(value: Any) -> bool:
        number = float(value) if value in ("inf", "-inf") else value
        return missing if number is None else not isinstance(number, str) and low <= number <= high

    return within
