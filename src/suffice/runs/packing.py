"""The lines of format version 2, which hold the bulk of a row's result compressed, under the key `packed`."""

import base64
import json
import zlib

from suffice.runs.records import Record

MAX_RECORD = 64_000_000  # bytes

_BULK = frozenset(
    "values space claims proved conditions rule_bounds model_reason witnesses "  # noqa: SIM905
    "headline aside score provisos_met main provisos".split()
)
_BROAD_BULK = _BULK | {"rule"}  # which alone would be over half of the line
_WINDOW = 32_768  # bytes, the most of a dictionary that zlib uses


class LineCodec:
    """Packs or unpacks the lines of one file, in order.

    The first packed texts are the dictionary for the later ones. So a line depends on the top of its file and on no
    other line, and memory does not grow.
    """

    def __init__(self) -> None:
        self._dictionary = b""

    def pack(self, record: Record) -> Record:
        if "error" in record:
            return record
        keys = _BROAD_BULK if record["kind"] == "broad" else _BULK
        bulk = {key: value for key, value in record.items() if key in keys}
        if "witnesses" in bulk:
            bulk["witnesses"] = {name: _changes(bulk["values"], row) for name, row in bulk["witnesses"].items()}
        text = json.dumps(bulk, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        raw, stream = text.encode(errors="backslashreplace"), zlib.compressobj(zdict=self._dictionary)
        packed = base64.b64encode(stream.compress(raw) + stream.flush()).decode()
        self._learn(raw)
        return {key: value for key, value in record.items() if key not in keys} | {"packed": packed}

    def unpack(self, line: Record) -> Record:
        """Raises `ValueError` if the line is damaged."""
        if "packed" not in line:
            return line
        stream = zlib.decompressobj(zdict=self._dictionary)
        try:
            raw = stream.decompress(base64.b64decode(line["packed"], validate=True), MAX_RECORD)
            bulk = json.loads(raw) if stream.eof and not stream.unused_data else None
        except (zlib.error, ValueError, TypeError, RecursionError):
            bulk = None
        # With a key on both sides, a reader of the line would see one value, and `verify` would check another.
        if not isinstance(bulk, dict) or not bulk.keys() <= _BROAD_BULK - line.keys():
            raise ValueError(
                f"row {line['row']} cannot be unpacked, as its line or one at the top was changed or removed"
            )
        if "witnesses" in bulk:
            if len(bulk["witnesses"]) * len(bulk["values"]) > MAX_RECORD // 8:
                raise ValueError(f"row {line['row']} is too long")
            bulk["witnesses"] = {name: bulk["values"] | own for name, own in bulk["witnesses"].items()}
        self._learn(raw)
        return {key: value for key, value in line.items() if key != "packed"} | bulk

    def _learn(self, raw: bytes) -> None:
        self._dictionary += raw[: _WINDOW - len(self._dictionary)]


def _changes(row: Record, other: Record) -> Record:
    """JSON tells 1 from 1.0 and from true, and 0.0 from -0.0, which `==` does not."""
    return {name: value for name, value in other.items() if value is not row[name] and repr(value) != repr(row[name])}
