"""Sets of rows as Python integers: bit i stands for row i."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def pack(chosen: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(chosen, bitorder="little").tobytes(), "little")


def unpack(sets: Sequence[int], length: int) -> NDArray[np.bool_]:
    """The inverse of `pack`, with a line for each set."""
    width = (length + 7) // 8
    packed = np.frombuffer(b"".join(bits.to_bytes(width, "little") for bits in sets), dtype=np.uint8)
    return np.unpackbits(packed.reshape(-1, width), axis=1, count=length, bitorder="little").view(bool)


def members(rows: int, most: int | None = None) -> NDArray[np.intp]:
    """The rows of a set, rising. Given `most`, at most that many, spread evenly over the set."""
    words = np.frombuffer(rows.to_bytes((rows.bit_length() + 7) // 8, "little"), dtype=np.uint8)
    filled = _spread((words != 0).nonzero()[0], most)
    found = np.unpackbits(words[filled], bitorder="little").view(np.bool_).nonzero()[0]
    return _spread(filled[found >> 3] * 8 + (found & 7), most)


def _spread(items: NDArray[np.intp], most: int | None) -> NDArray[np.intp]:
    return items if most is None or len(items) <= most else items[np.arange(most) * len(items) // most]


def without(rows: int, others: int) -> int:
    """A difference of sets. Python's `& ~` copies negative integers, and takes several times as long."""
    return rows ^ (rows & others)
