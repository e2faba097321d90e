"""A row in a form that the library reads otherwise meets no rule, and gets no reason."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import suffice

pytestmark = pytest.mark.filterwarnings("ignore")


def one_hot():
    return OneHotEncoder(handle_unknown="ignore", sparse_output=False)


def counts():
    return pytest.importorskip("category_encoders").CountEncoder(cols=["c"])


def by_target():
    return pytest.importorskip("category_encoders").CatBoostEncoder(cols=["c"])


# A step, two values and their type, and the first of them in another form.
CASES = {
    "text for numbers": (one_hot, [1, 2], "int64", pd.Series(["1"])),
    "text for objects": (one_hot, [1, 2], object, pd.Series(["1"])),
    "float64 for float32": (lambda: Binarizer(threshold=0.2), [0.2, 0.3], "float32", pd.Series([0.200000001])),
    "NA for NaN": (one_hot, [np.nan, "a"], object, pd.Series([None], dtype="string")),
    "None for NaN among numbers": (one_hot, [np.nan, 1.0], "float64", pd.Series([None], dtype=object)),
    "flags for numbers": (counts, [1, 0], "int64", pd.Series([True])),
    "numbers for flags": (by_target, [False, True], "bool", pd.Series([0])),
}


@pytest.mark.parametrize("name", CASES)
def test_another_form_is_never_decided_wrongly(name, tmp_path):
    step, values, dtype, other = CASES[name]
    frame, rows = pd.DataFrame({"c": pd.Series(values[:1] * 30 + values[1:] * 10, dtype=dtype)}), other.to_frame("c")
    model = make_pipeline(step(), DecisionTreeClassifier()).fit(frame, np.arange(40) < 30)
    if np.array_equal(model[0].transform(rows), model[0].transform(frame[:1])):
        pytest.skip("this release of the library takes the two forms for the same")
    explainer = suffice.Explainer(model, data=frame)
    with pytest.raises(suffice.RowError):
        explainer.why(rows)
    explainer.rulebook().save(tmp_path / "book.jsonl")
    book = suffice.Rulebook.load(tmp_path / "book.jsonl")
    assert (book.match(frame) >= 0).all()
    if dtype == "float32":
        with pytest.raises(suffice.RowError, match="float64"):
            book.match(rows)
    else:
        assert book.match(rows).tolist() == [-1]
        assert not explainer.why(frame[:1]).covers(rows).any()


def test_a_null_in_a_column_of_numbers_is_nan():
    frame = pd.DataFrame({"c": [1.0, 2.0, np.nan] * 20})
    model = make_pipeline(one_hot(), DecisionTreeClassifier()).fit(frame, frame.c.isna())
    explainer = suffice.Explainer(model, data=frame)
    for row in (pytest.importorskip("polars").DataFrame({"c": [None, 1.0]})[:1], frame[2:3].astype("Float64")):
        assert explainer.why(row).prediction == model.predict(row)[0] == True  # noqa: E712


def test_a_book_is_not_saved_if_its_categories_would_turn_into_text(tmp_path):
    frame = pd.DataFrame({"c": pd.cut(np.arange(80) % 4, [-1, 0, 1, 2, 3])})
    model = make_pipeline(one_hot(), DecisionTreeClassifier()).fit(frame, np.arange(80) % 2)
    book = suffice.Explainer(model, data=frame).rulebook()
    assert (book.match(frame) >= 0).all()
    with pytest.raises(suffice.SufficeError, match="neither text nor finite numbers"):
        book.save(tmp_path / "book.jsonl")
    assert not list(tmp_path.iterdir())
