"""Numbers as people type them: with either decimal mark, marks between thousands, a currency or a per cent sign."""

import re
from decimal import Decimal

from suffice.tables.values import parse_number

_GAPS = " '\u00a0\u202f\u2019"  # marks that only ever part thousands
_NUMBERS = {
    point: re.compile(rf"[+-]?(?:[1-9]\d{{0,2}}(?:[{other}{_GAPS}]\d{{3}})+|\d*)(?:[{point}]\d*)?(?:[eE][+-]?\d+)?")
    for point, other in (".,", ",.")
}
_MONEY = r"[$\u00a2-\u00a5\u20a0-\u20bf]"
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[+-])?\s*(?P<before>{_MONEY})?\s*(?P<digits>[+-]?[\d.,][\d.,{_GAPS}]*?)"
    rf"\s*(?P<after>%|{_MONEY})?(?(open)\))"
)
_POINTED = "$\u00a3\u00a5"  # where one of these comes first, the decimal mark is a point


def split_unit(cell: str) -> tuple[str, str]:
    """A cell without its currency or per cent sign, and that sign. In brackets, an amount is negative."""
    word = cell.strip().replace("\u2212", "-")
    found = _AMOUNT.fullmatch(word)
    if found is None or bool(found["before"]) == bool(found["after"]):
        return word, ""
    digits = found["digits"]
    if found["before"] and found["before"] in _POINTED and re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", digits):
        digits = digits.replace(",", "")
    return f"{'-' * bool(found['open'])}{found['sign'] or ''}{digits}", found["before"] or found["after"]


def read_number(cell: str, point: str) -> float | None:
    """A cell's value if `point` is the decimal mark: a bool, an int or a float."""
    word, unit = split_unit(cell.casefold())
    if word in ("true", "false"):
        return word == "true"
    if _NUMBERS[point].fullmatch(word):
        word = re.sub(rf"[^\d{point}e+-]", "", word).replace(",", ".")
    elif "inf" not in word:
        return None
    if (number := parse_number(word)) is None:
        return None
    if unit == "%":
        return float(Decimal(word).scaleb(-2))
    return int(word) if word.lstrip("+-").isdecimal() and len(word) < 300 else number
