"""Tells a column that names rows from one that describes them, or would if it were not text."""

import re

import numpy as np
import pandas as pd

from suffice.samples.columns import Categories, Dates, Series
from suffice.space.features import Floats
from suffice.tables.spellings import refuse_lookalike

_TELLING = re.compile(
    r"(?:.* )?(?:id|uuid|guid|key|index|idx|ref|serial|row)|id .*|unnamed \d+|column 1|(?:full )?name|"
)
_NUMBERING = re.compile(r"(?:.* )?(?:no|nr|num|number|code|account|customer|ssn|phone)")
_MANY = 20  # text with more values than this is of little use as categories
_FEWEST = 8  # with fewer rows, values differ by chance
_REPEATS = 10  # how many repeats chance must lead one to expect, for their absence to mean something


def identifies(column: Series, codes: Floats) -> bool:
    """True when most values differ, and the column is text, is named like a key, or counts like one."""
    if isinstance(column, Dates):
        return False
    present = codes[~np.isnan(codes)]
    if len(present) < 3 or (present != np.floor(present)).any():
        return False
    distinct = len(pd.unique(present))
    if distinct <= max(2, len(present) / 2):
        return False
    words = _words(column.name)
    if _TELLING.fullmatch(words) or (_NUMBERING.fullmatch(words) and distinct == len(present) >= _FEWEST):
        return True
    if isinstance(column, Categories):
        return distinct >= (_FEWEST if distinct == len(present) else 3 * _FEWEST)
    if distinct < len(present) or not np.isfinite(present).all():
        return False
    gaps = np.diff(np.sort(present))
    return bool(len(present) / (2 * gaps.mean()) >= _REPEATS)


def require_plain(column: Series, codes: Floats) -> None:
    """Refuses numbers or dates that a stray word or a unit has turned into many categories, or into an identifier."""
    if not isinstance(column, Categories) or not any(isinstance(value, str) for value in column.values):
        return
    named = _TELLING.fullmatch(words := _words(column.name)) or _NUMBERING.fullmatch(words)
    if not named and (len(column.values) > _MANY or identifies(column, codes)):
        refuse_lookalike(column.name, column.values)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))
