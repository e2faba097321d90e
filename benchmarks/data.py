"""The public models and tables that the benchmarks read in place."""

import sys
from pathlib import Path

import pandas as pd

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
_FORMS = {
    "telco": {"index_col": 0},
    "taiwan-two-headers": {"index_col": 0, "header": 1},
    "bank-additional": {"sep": ";"},
}


def path(name: str) -> Path:
    if not (DATA / name).exists():
        sys.exit(f"This benchmark needs ../shared/data/{name}.")
    return DATA / name


def table(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """A table with its text as categories, and its labels as whole numbers."""
    frame = pd.read_csv(path(f"tables/{name}.csv"), keep_default_na=False, na_values=["", " "], **_FORMS.get(name, {}))
    target = frame.pop(frame.columns[-1]).astype("category").cat.codes
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category")), target


def coded(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame with its categories as their codes, for models and peers that take only numbers."""
    return frame.assign(**{name: frame[name].cat.codes for name in frame.select_dtypes("category")}).astype(float)
