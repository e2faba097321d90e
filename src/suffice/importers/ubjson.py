"""A reader of Universal Binary JSON, so that a model file is checked before its library sees it."""

from typing import Any

import numpy as np

_NUMBERS = {
    ord(marker): np.dtype(code)
    for marker, code in zip(
        "iUIulmLMdD", ("i1", "u1", ">i2", ">u2", ">i4", ">u4", ">i8", ">u8", ">f4", ">f8"), strict=True
    )
}
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}


def loads(data: bytes) -> Any:
    """The value in some bytes, with typed arrays as NumPy arrays. Raises ValueError or IndexError if malformed."""
    reader = _Reader(data)
    return reader.value(reader.byte())


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    def byte(self) -> int:
        self._at += 1
        return self._data[self._at - 1]

    def value(self, marker: int) -> Any:
        if marker in _NUMBERS:
            kind = _NUMBERS[marker]
            if kind.kind == "f":
                return np.frombuffer(self._take(kind.itemsize), kind).item()
            return int.from_bytes(self._take(kind.itemsize), "big", signed=kind.kind == "i")
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        if marker == ord("S"):
            return self._take(self._count()).decode()
        if marker == ord("["):
            return self._array()
        if marker == ord("{"):
            members = {}
            while not self._skip("}"):
                key = self._take(self._count()).decode()
                members[key] = self.value(self.byte())
            return members
        raise ValueError(f"unexpected byte at offset {self._at - 1}")

    def _array(self) -> Any:
        if self._skip("$"):
            kind = _NUMBERS.get(self.byte())
            if kind is None or not self._skip("#"):
                raise ValueError(f"unexpected array at offset {self._at}")
            return np.frombuffer(self._take(self._count() * kind.itemsize), kind).astype(kind.newbyteorder("="))
        if self._skip("#"):
            return [self.value(self.byte()) for _ in range(self._count())]
        items = []
        while not self._skip("]"):
            items.append(self.value(self.byte()))
        return items

    def _skip(self, marker: str) -> bool:
        found = self._data[self._at] == ord(marker)
        self._at += found
        return found

    def _count(self) -> int:
        count = self.value(self.byte())
        if not isinstance(count, int) or count < 0:
            raise ValueError(f"bad length at offset {self._at}")
        return count

    def _take(self, size: int) -> bytes:
        if self._at + size > len(self._data):
            raise ValueError("it ends too soon")
        self._at += size
        return self._data[self._at - size : self._at]
