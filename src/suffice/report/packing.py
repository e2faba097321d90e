"""Tables in the compact form that scripts/data.js reads: a column is its distinct values, and a code for each row."""

import base64
import json
import zlib
from array import array
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

_OWN_CODE = 256  # bytes from which a column gains by a Huffman code of its own


class CodedTable:
    """Rows of JSON values by name. A row need not have every name: code 0 stands for a value that it lacks."""

    def __init__(self) -> None:
        self.length = 0
        self._columns: dict[str, tuple[list[Any], dict[str, int], array[int]]] = {}

    def add(self, row: Mapping[str, Any]) -> None:
        for name, value in row.items():
            if name not in self._columns:
                self._columns[name] = [], {}, array("I")
            values, known, codes = self._columns[name]
            code = known.setdefault(repr(value), len(values) + 1)
            if code > len(values):
                values.append(value)
            if len(codes) < self.length:
                codes.frombytes(bytes(codes.itemsize * (self.length - len(codes))))
            codes.append(code)
        self.length += 1

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def column(self, name: str) -> tuple[list[Any], NDArray[np.uint32]]:
        """The distinct values, and for each row the place of its own among them, counted from 1."""
        values, _, codes = self._columns.get(name, ([], {}, array("I")))
        return values, np.pad(np.array(codes, dtype=np.uint32), (0, self.length - len(codes)))

    def where(self, name: str, test: Callable[[Any], bool]) -> Mask:
        values, codes = self.column(name)
        return np.array([False, *map(test, values)], dtype=bool)[codes]


def pack(about: Any, *tables: CodedTable) -> str:
    """JSON, a zero byte and each column's codes, a byte of all rows at a time. All is deflated, and in base 64."""
    heads, planes = [], []
    for table in tables:
        columns = []
        for name in table.names:
            values, codes = table.column(name)
            width = (len(values).bit_length() + 7) // 8
            columns.append([name, values, width])
            planes += [(codes >> 8 * place).astype(np.uint8).tobytes() for place in range(width)]
        heads.append([table.length, columns])
    head = json.dumps([about, heads], separators=(",", ":"), allow_nan=False).encode()
    packer = zlib.compressobj(9, memLevel=9, strategy=zlib.Z_FILTERED)
    parts = []
    for part in (head + b"\0", *planes):
        parts += [packer.compress(part), packer.flush(zlib.Z_BLOCK) if len(part) >= _OWN_CODE else b""]
    return base64.b64encode(b"".join([*parts, packer.flush()])).decode()


def pack_mask(mask: Mask) -> str:
    return base64.b64encode(np.packbits(mask, bitorder="little").tobytes()).decode()
