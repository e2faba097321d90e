"""Objects that pass the check on load, yet compute something else on rows that it does not try."""

import numpy as np
import pandas as pd
import pytest
from deployed import cat
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import suffice

pytestmark = pytest.mark.filterwarnings("ignore")

WORDS = pd.DataFrame({"c": list("abcd") * 20})
NUMBERS = pd.DataFrame({"x": np.arange(80.0)})
TWINS = "shop108424", "shop102264"  # CatBoost gives them one hash


class Initials(OneHotEncoder):
    def _transform(self, rows, **settings):
        return super()._transform(rows.assign(c=rows.c.str[:1]), **settings)


class Coded(DecisionTreeClassifier):
    def _validate_X_predict(self, rows, check_input):
        return super()._validate_X_predict(rows.replace(999, 0), check_input)


class Logged(DecisionTreeClassifier):
    def fit(self, rows, target):
        self.rows_ = len(rows)
        return super().fit(rows, target)

    def describe(self):
        return f"fitted on {self.rows_} rows"


class First(SelectorMixin, BaseEstimator):
    def fit(self, rows, target):
        self.n_features_in_ = rows.shape[1]
        return self

    def _get_support_mask(self):
        return np.arange(self.n_features_in_) == 0


def test_a_step_that_replaces_a_private_method_is_refused():
    model = make_pipeline(Initials(handle_unknown="ignore"), DecisionTreeClassifier()).fit(WORDS, WORDS.c == "b")
    assert model.predict(pd.DataFrame({"c": ["bee", "zoo"]})).tolist() == [True, False]
    with pytest.raises(suffice.ModelError, match="Initials"):
        suffice.Explainer(model, data=WORDS)


def test_a_model_that_replaces_a_method_in_its_class_or_itself_is_refused():
    patched = DecisionTreeClassifier().fit(NUMBERS, NUMBERS.x > 40)
    patched.predict = lambda rows: DecisionTreeClassifier.predict(patched, rows.replace(999, 0))
    for model in (patched, Coded().fit(NUMBERS, NUMBERS.x > 40)):
        assert model.predict(pd.DataFrame({"x": [998.0, 999.0]})).tolist() == [True, False]
        with pytest.raises(suffice.ModelError, match="not supported"):
            suffice.Explainer(model, data=NUMBERS)


def test_a_subclass_may_fit_in_its_own_way_and_fill_in_what_is_abstract():
    rows = NUMBERS.to_numpy()
    model = make_pipeline(First(), Logged()).fit(rows, NUMBERS.x > 40)
    assert suffice.Explainer(model).why([70]).prediction


@pytest.mark.parametrize(("codes", "read"), [((0.2, 1.4, 0.6, 1.8), False), ((0, 2, 1, 3), True)])
def test_codes_that_depend_on_the_other_rows_are_refused(codes, read):
    mapping = [{"col": "c", "mapping": dict(zip("abcd", codes, strict=True))}]
    encoder = pytest.importorskip("category_encoders").OrdinalEncoder(cols=["c"], mapping=mapping)
    rows = pd.concat([WORDS, pd.DataFrame({"c": ["new"]})], ignore_index=True)
    model = make_pipeline(encoder, DecisionTreeClassifier()).fit(rows, rows.c.isin(["b", "d"]))
    assert model.predict(rows)[1]
    assert model.predict(rows[1:2])[0] == read
    if read:
        assert suffice.Explainer(model, data=rows).why({"c": "b"}).prediction
    else:
        with pytest.raises(suffice.ModelError, match="change when another row"):
            suffice.Explainer(model, data=rows)


@pytest.mark.parametrize("one_hot", [1, 9])
def test_categories_that_share_a_hash_are_read_alike_or_ruled_out_in_words(one_hot):
    rows = WORDS.replace("a", TWINS[0])
    model = cat(cat_features=["c"], one_hot_max_size=one_hot).fit(rows, (WORDS.c == "a").astype(int))
    assert model.predict(pd.DataFrame({"c": [*TWINS, "new"]})).tolist()[:2] == [1, 1]
    assert "32-bit hash" in suffice.Explainer(model, data=rows).why({"c": "b"}).space
    both = pd.concat([rows, pd.DataFrame({"c": [TWINS[1]]})], ignore_index=True)
    explainer = suffice.Explainer(model, data=both)
    assert [explainer.why({"c": word}).prediction for word in TWINS] == [1, 1]
