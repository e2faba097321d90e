"""A saved verdict of `verify`, which is bound to one results file by that file's hash."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

from suffice.errors import SufficeError
from suffice.outputs import created, file_errors
from suffice.runs import digests, files
from suffice.runs.packing import MAX_RECORD
from suffice.runs.records import Record

FORMAT, VERSION = "suffice-verdict", 1

_FIELDS = {
    "results_sha256": str,
    "verdict": str,
    "date": str,
    "holds": bool | None,
    "subject": str,
    "reasons": int,
    "checked": dict,
    "faults": list,
    "undecided": list,
    "unchecked": list,
}


def write_verdict(path: Path, results_sha256: str, verdict: str, findings: Record) -> None:
    date = datetime.now(UTC).isoformat(timespec="seconds")
    head = {"format": FORMAT, "version": VERSION, "results_sha256": results_sha256, "verdict": verdict, "date": date}
    with created(path) as file:
        file.write(files.encode(head | findings))


def read_verdict(path: str | os.PathLike[str], results: str | os.PathLike[str]) -> Record:
    """The verdict saved at `path`. It is refused unless it is of exactly this results file."""
    path, results = Path(path), files.path_of(results)
    with file_errors("read", path), path.open("rb") as file:
        text = file.read(MAX_RECORD)
    try:
        saved = json.loads(text)
    except (ValueError, RecursionError):
        saved = None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise SufficeError(f"{path} is not a saved verdict. `suffice verify --save-verdict` makes one.")
    if saved.get("version") != VERSION:
        raise SufficeError(f"{path} has format version {saved.get('version')}, but this release reads {VERSION}.")
    for key, kind in _FIELDS.items():
        if key not in saved or not isinstance(saved[key], kind):
            raise SufficeError(f"The verdict {path} is damaged at {key!r}. Verify the results again.")
    with file_errors("read", results):
        digest = digests.of_file(results)
    if digest is None:
        raise SufficeError(f"{results} is not a plain file, so no verdict can be held against it.")
    if saved["results_sha256"] != digest:
        raise SufficeError(
            f"The verdict {path} is of another file than {results}, or the file has changed since. Verify it again."
        )
    return saved
