"""Where a table lies among the lines of a file: its delimiter, its header and any row of totals."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from suffice.errors import fold
from suffice.tables.values import is_absent, parse_number

_TOTALS = ("total", "totals", "grand total", "sum")
_CODE = re.compile(r"[A-Za-z]{0,3}[ _]?\d+|[A-Za-z]?")  # such as X1, which names a column and says nothing of it
_TERMS = 3  # the fewest numbers whose sum is unlikely to come next by chance


def count_totals(rows: Iterable[Sequence[str]]) -> int:
    """How many rows begin with a word for a total."""
    firsts = Counter([cells[0].strip() or next(filter(str.strip, cells), "").strip() for cells in rows])
    return sum(count for word, count in firsts.items() if word.rstrip(":").casefold() in _TOTALS)


def reach(cells: Sequence[str]) -> int:
    """How many cells a line has, without the empty ones at its end."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def _commonest(counts: Iterable[int]) -> tuple[int, int]:
    """How often the commonest count occurs, and that count."""
    return max(((times, count) for count, times in Counter(counts).items()), default=(0, 0))


def find_delimiter(head: list[str]) -> str:
    """The mark that cuts most lines into the same number of cells. Commas come last, as numbers may hold them."""

    def regularity(mark: str) -> int:
        widths = (len(cells) for cells in csv.reader(head, delimiter=mark, skipinitialspace=True))
        return _commonest(width for width in widths if width > 1)[0]

    scores = {mark: regularity(mark) for mark in "\t;|,"}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else ","


def is_data(header: list[str], below: list[list[str]]) -> bool:
    """Whether a line is a row like those below it: its cells are numbers, or come again in their columns."""
    named = {at: name for at, name in enumerate(header) if name}
    if list(named.values()) == [str(n) for n in range(len(named))]:  # as pandas names columns
        return False
    numbers = {at for at, name in named.items() if parse_number(name) is not None}
    rows = (cells for cells in ([cell.strip() for cell in cells] for cells in below) if cells != header)
    again = {at for cells in rows for at, cell in enumerate(cells) if cell == named.get(at)} - numbers
    like = len(numbers | again)
    return like == len(named) or (bool(numbers and again) and 2 * like > len(named))


def find_header(head: list[list[str]]) -> int:
    """The first line that fills most of the table's width. Those above it are a title."""
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in head]
    usual = _commonest(map(reach, head))[1]
    for position, cells in enumerate(head):
        unnamed_index = not cells[0].strip() and filled[position] == usual - 1
        if unnamed_index or (2 * filled[position] > max(filled) and reach(cells) >= usual - (usual > 3)):
            return position
    return 0


def is_second_header(upper: list[str], lower: list[str], below: list[list[str]]) -> bool:
    """Whether a line of names stands under a line of codes: it is all different words, above columns of numbers."""
    words = [cell.strip() for cell in lower]
    if not all(_CODE.fullmatch(cell.strip()) for cell in upper) or len(set(words)) < len(words):
        return False
    if 2 * sum(cell.strip()[-1:].isdigit() for cell in upper) < len(upper) or is_data(words, below):
        return False
    if not all(re.match(r"[^\W\d]", word) and not is_absent(word) for word in words[1:]):
        return False
    numbers = sum(all(parse_number(cell) is not None for cell in column) for column in zip(*below, strict=False))
    return numbers > 1 and 2 * numbers >= len(words)


def naming(head: list[list[str]], names: Iterable[str]) -> list[int]:
    """How many of some names each line holds."""
    wanted = set(map(fold, names))
    return [len(wanted.intersection(map(fold, cells))) for cells in head]


def is_sum(last: list[str], width: int, rows: Iterable[list[str]]) -> bool:
    """Whether the last of some rows has a gap, and in each other cell the sum of its column.

    One sum alone may be chance, unless the gap is where a label would stand.
    """
    stated = {at: parse_number(cell) for at, cell in enumerate(last) if cell.strip()}
    if len(stated) == width or None in stated.values():
        return False
    sums, terms = dict.fromkeys(stated, 0.0), Counter[int]()
    for cells in rows:
        for at in stated:
            if at < len(cells) and (number := parse_number(cells[at])) and math.isfinite(number):
                sums[at], terms[at] = sums[at] + number, terms[at] + 1
    agree = all(math.isclose(sums[at], 2 * (total or 0), rel_tol=1e-6) for at, total in stated.items())
    telling = sum(count > _TERMS for count in terms.values())
    return agree and telling >= (2 if last[0].strip() else 1)
