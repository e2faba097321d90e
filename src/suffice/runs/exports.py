"""Results as a flat table: a frame, CSV or Parquet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from suffice import outputs
from suffice.errors import SufficeError
from suffice.runs import files
from suffice.runs.records import Record, finished
from suffice.space.conditions import quote_name

JOURNALS, TABLES = (".jsonl", ".ndjson", ".json"), (".csv", ".tsv", ".parquet")

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")
_NUMBER = re.compile(r"[+-]?[0-9]*\.?[0-9]+")
_BATCH = 5_000  # rows


def is_table(path: Path) -> bool:
    """Whether a name asks for a flat table rather than JSON Lines."""
    if path.suffix.lower() not in JOURNALS + TABLES:
        raise SufficeError(f"Cannot tell which format {path} should have. End it in .jsonl, .csv, .tsv or .parquet.")
    return path.suffix.lower() in TABLES


def _flat(run: Record, record: Record) -> Record:
    """A row's number, the columns that were carried along, and its result."""
    features = record["features"]
    result = {
        "prediction": record["prediction"],
        "rule": record.get("rule"),
        "features": None if features is None else ", ".join(map(quote_name, features)),
        "size": None if features is None else len(features),
        "minimal": record.get("minimal"),
        "complete": finished(record),
        "error": record.get("error"),
    }
    if run["options"]["smallest"]:
        result["smallest"] = record.get("smallest")
    if run["options"]["why_not"]:
        change = record.get("why_not", {})
        result["why_not"] = change.get("rule") or change.get("proved")
    if run["options"]["protected"]:
        result["protected"] = record.get("protected", {}).get("verdict")
    if asked := run["options"].get("notice"):
        notice = record.get("notice", {})
        texts = [own["text"] for own in notice.get("reasons", ())]
        result |= {f"reason_{at + 1}": texts[at] if at < len(texts) else None for at in range(asked["k"])}
        result["notice_precision"] = notice.get("precision", {}).get("value")
        if asked["barred"]:
            result["notice_warning"] = notice.get("warning")
    carried: Record = {}
    for name in run["extra"]:
        free = name
        while free == "row" or free in result or free in carried:
            free += " (input)"
        carried[free] = record["extra"][name]
    return {"row": record["row"]} | carried | result


def to_frame(run: Record, records: Iterable[Record]) -> Any:
    import pandas as pd

    rows = [_flat(run, record) for record in records]
    names = list(_flat(run, _blank(run)))
    frame = pd.DataFrame(rows, columns=names, dtype=object)
    return frame.infer_objects().assign(
        prediction=frame["prediction"].convert_dtypes(), size=frame["size"].astype("Int64")
    )


def _blank(run: Record) -> Record:
    return {"row": 0, "extra": dict.fromkeys(run["extra"]), "features": None, "prediction": None, "complete": False}


def write(run: Record, records: Iterable[Record], path: Path) -> None:
    """Writes results in the format that the name asks for. JSON lines are full, and not packed."""
    table = is_table(path)
    with outputs.created(path) as file:
        if not table:
            for position, record in enumerate(records):
                file.write(files.encode(record if position else record | {"run": run}))
            return
        names, rows = list(_flat(run, _blank(run))), (_flat(run, record) for record in records)
        if path.suffix.lower() == ".parquet":
            _write_parquet(run, names, rows, file)
        else:
            _write_text(names, rows, "\t" if path.suffix.lower() == ".tsv" else ",", file)


def _write_text(names: list[str], rows: Iterator[Record], delimiter: str, file: IO[bytes]) -> None:
    # Without the byte-order mark, Excel garbles all that is not ASCII.
    with io.TextIOWrapper(file, "utf-8-sig", "backslashreplace", newline="") as text:
        writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_inert, names))
        writer.writerows(map(_inert, row.values()) for row in rows)


def _inert(value: Any) -> Any:
    """A cell that a spreadsheet will not run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value


def _write_parquet(run: Record, names: list[str], rows: Iterator[Record], file: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    kinds = dict.fromkeys(names, pa.string())
    kinds |= {"row": pa.int64(), "size": pa.int64(), "minimal": pa.bool_(), "complete": pa.bool_()}
    if run["options"]["smallest"]:
        kinds["smallest"] = pa.bool_()
    if run["options"].get("notice"):
        kinds["notice_precision"] = pa.float64()
    if len(set(map(type, run["classes"]))) == 1:
        kinds["prediction"] = pa.array(run["classes"]).type
    schema = pa.schema(kinds, metadata={"suffice": files.encode(run)})
    texts = {name for name, kind in kinds.items() if kind == pa.string()}
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        while batch := list(islice(rows, _BATCH)):
            cells = [{k: str(v) if k in texts and v is not None else v for k, v in row.items()} for row in batch]
            writer.write_table(pa.Table.from_pylist(cells, schema))
