"""What a row's page says. Rows are packed in blocks, which the page opens only when it needs them."""

from collections.abc import Sequence
from typing import Any

from suffice.report.figures import share, short_score
from suffice.report.packing import CodedTable, pack
from suffice.runs.records import Record

_BLOCK_ROWS, _BLOCK_CELLS = 4_000, 2_000_000


def in_words(record: Record) -> tuple[list[Record], list[Record]]:
    """A reason's main conditions and its provisos, each with its `feature` and `text`.

    Where the record does not part them, all are main. A bound that its words leave out is a proviso.
    """
    main = record["conditions"] if record.get("main") is None else record["main"]
    provisos = record.get("provisos") or []
    said = {own["feature"] for own in provisos}
    return main, provisos + [bound for bound in record.get("rule_bounds", ()) if bound["feature"] not in said]


class Details:
    """With `alone`, they leave out the exact fields of conditions, which only drawings over the table need."""

    def __init__(self, names: Sequence[str], alone: bool) -> None:
        self._places, self._alone = {name: at for at, name in enumerate(names)}, alone
        self._rows, self._witnesses = CodedTable(), CodedTable()
        self._blocks: list[tuple[int, str]] = []
        self._start = 0

    def add(self, record: Record) -> None:
        if "error" in record:
            self._rows.add({"error": record["error"]})
        else:
            self._rows.add(self._reason(record) | self._evidence(record) | self._further(record))
        cells = (self._rows.length + self._witnesses.length) * len(self._places)
        if self._rows.length >= _BLOCK_ROWS or cells >= _BLOCK_CELLS:
            self._close()

    def blocks(self) -> list[tuple[int, str]]:
        """Each block, after the place of its first row."""
        if self._rows.length:
            self._close()
        return self._blocks

    def _close(self) -> None:
        self._blocks.append((self._start, pack(None, self._rows, self._witnesses)))
        self._start += self._rows.length
        self._rows, self._witnesses = CodedTable(), CodedTable()

    def _reason(self, record: Record) -> Record:
        """All that is said of one feature is one value, under the feature's place, as many rows share it."""
        main, provisos = in_words(record)
        parts = {"exact": record["conditions"], "bounds": record.get("rule_bounds", ())}
        fields: Record = {}
        for role, conditions in (parts | {"main": main, "provisos": provisos}).items():
            for own in conditions:
                kept: Any = own["text"] if role not in parts else self._exact(own)
                fields.setdefault(str(self._places[own["feature"]]), {}).setdefault(role, []).append(kept)
        if record.get("main") is not None:
            fields["order"] = list(dict.fromkeys(self._places[own["feature"]] for own in main))
        fields |= {key: record[key] for key in ("headline", "aside") if record.get(key)}
        fields["proof"] = [record["proved"], record["space"]]
        if record.get("score"):
            fields["score"] = _score(record["score"])
        if record.get("support") is not None and "headline" not in fields:  # which would say it
            fields["support"] = [record["support"], share(record["coverage"], down=True)]
        if record.get("provisos_met") is not None:
            fields["provisosMet"] = share(record["provisos_met"], down=True)
        if "model_reason" in record:
            fields["own"] = [list(record["unread"]), record["model_reason"]["rule"]]
        return fields

    def _exact(self, condition: Record) -> Record:
        return {
            key: value for key, value in condition.items() if key == "text" or not (self._alone or key == "feature")
        }

    def _evidence(self, record: Record) -> Record:
        values, witnesses = record["values"], record.get("witnesses", {})
        for name, other in witnesses.items():
            changed = {str(at): other[own] for own, at in self._places.items() if other[own] != values[own]}
            self._witnesses.add(changed | {"of": self._places[name]})
        return {"witnesses": len(witnesses)}

    def _further(self, record: Record) -> Record:
        fields: Record = {}
        if notice := record.get("notice"):
            fields["notice"] = [own["text"] for own in notice["reasons"]]
            fields["noticeNotes"] = [_precision(notice), notice.get("warning")]
        if change := record.get("why_not"):
            ranges = change.get("ranges") or {}
            changes = ((change["changes"] or {}) | change.get("derived", {})).items()
            fields["changes"] = [[self._places[name], value, ranges.get(name)] for name, value in changes]
            limits = list(change["claims"][0]["scope"]["limits"])
            fields["change"] = [str(change["outcome"]), change["proved"], limits, change.get("typical", True)]
            if change.get("score"):
                fields["changedScore"] = _score(change["score"])
        if protection := record.get("protected"):
            fields["protected"] = [protection["verdict"], protection["proved"]]
        return fields


def _score(score: Record) -> Record:
    name = unit = score["unit"]
    if (label := score.get("label")) is not None:
        name += f" {'of' if unit == 'probability' else 'for'} {'class ' * (not isinstance(label, str))}{label}"
    own = short_score(score)
    return {"name": name, "unit": unit, "value": own["value"], "cut": own.get("cut")}


def _precision(notice: Record) -> str:
    """How far the reasons of a notice go alone."""
    if notice.get("sufficient") and not notice.get("rule_bounds"):
        return "It is proved that these alone force the decision."
    found = notice.get("precision")
    found = found if isinstance(found, dict) else {"value": found}
    words = "Alone they need not force the decision."
    if found.get("value") is None:
        return words
    over = {"data": "the data's rows", "feasible": "the possible rows"}.get(found.get("over", ""), "the rows counted")
    about = "about " * (found.get("method") in ("sampling", "approximate counting"))
    return f"{words} Of {over} that share them, {about}{share(found['value'], down=True)} get it."
