"""A list that keeps its items in a temporary file once they are many, so that memory does not grow with them."""

import pickle
import tempfile
import threading
import weakref
from array import array
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from suffice.outputs import file_errors

_Item = TypeVar("_Item")
IN_MEMORY = 4_000_000  # bytes


class Spool(Generic[_Item]):
    def __init__(self, items: Iterable[_Item] = ()) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._ends, self._lock = array("q", [0]), threading.Lock()
        for item in items:
            raw = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
            with file_errors("write", "a temporary file"):
                self._file.write(raw)
                self._file.flush()
            self._ends.append(self._ends[-1] + len(raw))

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, number: int) -> _Item:
        with self._lock:
            self._file.seek(self._ends[number])
            item: _Item = pickle.loads(self._file.read(self._ends[number + 1] - self._ends[number]))
        return item

    def __iter__(self) -> Iterator[_Item]:
        return map(self.__getitem__, range(len(self)))
