"""The results file: one JSON object a row, the first of which also describes the run."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

from suffice.errors import SufficeError, counted
from suffice.outputs import file_errors, require_new
from suffice.runs import legacy
from suffice.runs.packing import MAX_RECORD, LineCodec
from suffice.runs.records import Record, finished

FORMAT = "suffice-results"
FULL, PACKED = 1, 2  # its versions. A long run writes the second, and all else sees only the first
FULL_ROWS = 500  # up to which a file is small enough as it is

_OPENING = b'{"row": '
_CHANGES = {
    "bands": "the bands have",
    "threshold": "the threshold has",
    "suffice": "the version of suffice has",
    "model": "the model has",
    "constraints": "the constraints have",
    "rows": "the rows have",
    "data": "the data has",
    "classes": "the labels have",
    "missing": "the setting for missing values has",
    "options": "the options have",
    "features": "the features have",
    "extra": "the other columns have",
    "missing_value": "the number that counts as missing has",
}


@dataclass
class Summary:
    """How many rows a run has dealt with, and how."""

    rows: int = 0
    refused: int = 0  # bad rows, which have no reason
    incomplete: int = 0  # rows for which time ran out
    absent: int = 0  # rows of the run that its file does not hold

    @property
    def complete(self) -> bool:
        return not self.refused and not self.incomplete and not self.absent

    def add(self, refused: bool, complete: bool) -> None:
        self.rows += 1
        self.refused += refused
        self.incomplete += not refused and not complete

    def count(self, record: Record) -> None:
        self.add("error" in record, finished(record))

    def __str__(self) -> str:
        whole = self.rows - self.refused - self.incomplete
        counts = f"{whole:,} explained in full, {self.incomplete:,} cut short, {self.refused:,} bad"
        rest = f" The run is not finished: the file lacks {counted(self.absent, 'row')}." * bool(self.absent)
        return f"{counted(self.rows, 'row')}: {counts}.{rest}"


def encode(record: Record) -> bytes:
    return json.dumps(record, ensure_ascii=False, allow_nan=False).encode(errors="backslashreplace") + b"\n"


def path_of(results: Any) -> Path:
    if not isinstance(results, str | os.PathLike):
        raise SufficeError(f"Expected the path of a results file, not {type(results).__name__}. Call save() first.")
    return Path(results)


def counting(run: Record, records: Iterable[Record], summary: Summary) -> Iterator[Record]:
    """The same rows, counted into a summary. They must rise, and belong to the run."""
    least, end = run["rows"]["first"], run["rows"]["first"] + run["rows"]["count"]
    for record in records:
        if not least <= record["row"] < end:
            raise ValueError(f"row {record['row']} is repeated or out of turn")
        least = record["row"] + 1
        summary.count(record)
        yield record
    summary.absent = run["rows"]["count"] - summary.rows


def read(path: Path) -> tuple[Record, Iterator[Record]]:
    """A file's description of its run, and its rows, as a file of full lines would give them."""

    def lines() -> Iterator[Record]:
        with file_errors("read", path), path.open("rb") as file:
            for number, line in enumerate(_lines(file), 1):
                if line.strip():
                    yield _decode(line, number, path)

    rest = lines()
    first = next(rest, {})
    run = first["run"] = _run(first, path) | {"version": FULL}

    def records() -> Iterator[Record]:
        codec = LineCodec()
        for line in chain([first], rest):
            if "run" in line and line is not first:
                raise SufficeError(f"{path} holds a second run, from its row {line['row']}. Give each its own file.")
            with damage(path):
                legacy.upgrade(record := codec.unpack(line))
            yield record

    return run, records()


def _lines(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.readline(MAX_RECORD), b"")


def _decode(line: bytes, number: int, path: Path) -> Record:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or type(record.get("row")) is not int or "complete" not in record:
        if number == 1 and not line.startswith(_OPENING):
            beside = path.with_name(f"{path.name}.jsonl")
            advice = f"Its evidence is in {beside}." if beside.is_file() else "`suffice why --out` makes one."
            raise SufficeError(f"{path} is not a results file. {advice}")
        hint = " If its run was stopped, resume it." * (line.startswith(_OPENING) and not line.endswith(b"\n"))
        raise SufficeError(f"Line {number} of {path} is not a row's result.{hint}")
    return record


def _run(first: Record, path: Path) -> Record:
    run = first.get("run")
    if not isinstance(run, dict) or run.get("format") != FORMAT:
        raise SufficeError(f"{path} is not a results file: its first line does not describe a run.")
    if (version := run.get("version")) not in (FULL, PACKED):
        raise SufficeError(f"{path} has format version {version}, but this release reads {FULL} and {PACKED}.")
    return run


@contextmanager
def damage(path: Path) -> Iterator[None]:
    """Turns what a malformed field causes into one message."""
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise SufficeError(f"The results file {path} is damaged: {cause}.") from error


class Journal:
    """A results file that grows a row at a time, so that a killed run loses only the rows in hand.

    The lines of a long run are packed, unless it takes up a file of full ones.
    """

    def __init__(self, path: Path, run: Record, resume: bool) -> None:
        self.path, self.summary = path, Summary()
        self._run = json.loads(encode(run)) | {"version": PACKED if run["rows"]["count"] > FULL_ROWS else FULL}
        self._codec = LineCodec()
        self._file: IO[bytes] | None = None
        if not (resume and path.is_file()):
            require_new(path, ", or resume the run")
            return
        file = self._open("r+b")
        try:
            with file_errors("resume", path), damage(path):
                self._take_up(file)
        except BaseException:
            file.close()
            raise

    def extend(self, records: Iterable[Record]) -> Summary:
        try:
            for record in records:
                file = self._file or self._open("xb")  # not before, so that a run that cannot start leaves nothing
                line = self._codec.pack(record) if self._run["version"] == PACKED else record
                with file_errors("write", self.path):
                    file.write(encode(line if self.summary.rows else line | {"run": self._run}))
                    file.flush()
                self.summary.count(record)
        finally:
            if self._file is not None:
                with file_errors("write", self.path), self._file:
                    os.fsync(self._file.fileno())
        return self.summary

    def _open(self, mode: str) -> IO[bytes]:
        with file_errors("write", self.path):
            self._file = file = self.path.open(mode)
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                file.close()
                raise SufficeError(f"Another run is still writing {self.path}.") from None
        return file

    def _take_up(self, file: IO[bytes]) -> None:
        """Checks what is there, and only then drops a line that was cut off."""
        end = 0
        for number, line in enumerate(_lines(file), 1):
            torn = not line.endswith(b"\n") and len(line) < MAX_RECORD and _OPENING.startswith(line[: len(_OPENING)])
            if torn and (number > 1 or not _parses(line)):
                break
            record = _decode(line, number, self.path)
            if number == 1:
                earlier = _run(record, self.path)
                for key, subject in _CHANGES.items():
                    if earlier.get(key) != self._run.get(key):
                        raise SufficeError(f"Cannot resume {self.path}: {subject} changed since it was begun.")
                self._run["version"] = earlier["version"]
            if record["row"] != self._run["rows"]["first"] + number - 1 or number > self._run["rows"]["count"]:
                raise SufficeError(f"Cannot resume {self.path}: line {number} holds row {record['row']}, out of turn.")
            if not torn:
                self.summary.count(self._codec.unpack(record))
                end += len(line)
        file.truncate(file.seek(end))


def _parses(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True
