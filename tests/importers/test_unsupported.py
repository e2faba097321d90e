"""What cannot be read exactly is refused by name, and models that users write get clear errors."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from deployed import NUMBERS, WORDS, cat, lgbm, table
from sklearn import ensemble, pipeline, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import suffice

pytestmark = pytest.mark.filterwarnings("ignore")


class Pipeline(pipeline.Pipeline):
    def predict(self, rows):
        return super().predict(rows)


def after(transformer):
    return pipeline.make_pipeline(preprocessing.StandardScaler(), transformer, LogisticRegression())


def categorical_tree():
    if "categorical_features" not in DecisionTreeClassifier().get_params():
        pytest.skip("this scikit-learn has no categorical trees")
    return DecisionTreeClassifier(categorical_features=[2])


REFUSED = {
    "PCA .from sklearn.": lambda: pipeline.make_pipeline(PCA(), DecisionTreeClassifier()),
    "PolynomialFeatures": lambda: after(preprocessing.PolynomialFeatures()),
    "FunctionTransformer": lambda: after(preprocessing.FunctionTransformer(np.abs)),
    "SVC": SVC,
    "GaussianNB": lambda: pipeline.make_pipeline(preprocessing.StandardScaler(), GaussianNB()),
    "CalibratedClassifierCV": lambda: CalibratedClassifierCV(MLPClassifier(3, max_iter=5), cv=2),
    "OneVsRestClassifier over GaussianNB": lambda: OneVsRestClassifier(GaussianNB()),
    "AdaBoost over GaussianNB": lambda: ensemble.AdaBoostClassifier(GaussianNB(), n_estimators=2),
    "starts from a GaussianNB": lambda: ensemble.GradientBoostingClassifier(init=GaussianNB(), n_estimators=2),
    "'tanh'": lambda: MLPClassifier(2, "tanh", max_iter=2),
    "linear leaves": lambda: lgbm(linear_tree=True),
    "pred_early_stop": lambda: lgbm(pred_early_stop=True),
    "'multiclassova'": lambda: lgbm(objective="multiclassova", num_class=3, n_estimators=99),
    "vector leaves": lambda: xgboost.XGBClassifier(n_estimators=1, multi_strategy="multi_output_tree"),
    "target statistics": lambda: cat(cat_features=WORDS, one_hot_max_size=2, grow_policy="Depthwise"),
    "categorical splits": categorical_tree,
    "Pipeline .from ": lambda: Pipeline([("last", DecisionTreeClassifier())]),
}


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_by_name_with_a_pointer_to_the_sample_explainer(name):
    frame, target = table(2 if name == "categorical splits" else 3, holes=False)
    frame = frame if name == "target statistics" else frame[NUMBERS]
    with pytest.raises(suffice.ModelError, match=f"{name}.* is not supported.*SampleExplainer"):
        suffice.Explainer(REFUSED[name]().fit(frame, target), data=frame)


@pytest.mark.parametrize("make", [lgbm, lambda: xgboost.XGBClassifier(n_estimators=2, enable_categorical=True)])
def test_an_array_is_refused_where_the_library_would_read_codes(make):
    frame = pd.DataFrame({"floor": pd.Categorical([1, 2, 3] * 40), "x": np.arange(120.0)})
    explainer = suffice.Explainer(make().fit(frame, frame.floor == 2), data=frame)
    assert explainer.why({"floor": 2, "x": 0}).prediction == 1
    with pytest.raises(suffice.RowError, match="'floor' as category codes"):
        explainer.why(np.array([2.0, 0.0]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None,), "rules is a list"),
        (("a > 1",), "rules is a list"),
        (([(None, 1)],), "A rule is a pair"),
        (([("a > 1", [1])],), "A class is a single value"),
        (([("a > 1", 1)], {}), "A class is a single value"),
        (([("a > 1", np.nan)],), "A class is a single value"),
        (([("a > 1", 1)], 0, 3), "features is a list"),
        (([("a > 1", 1)], 0, "ab"), "features is a list"),
    ],
)
def test_bad_rules(arguments, message):
    with pytest.raises(suffice.ModelError, match=message):
        suffice.Rules(*arguments)


@pytest.mark.parametrize("text", ["a > 0.5", "a == 1", "a in {1, 2}", "a", "a + b == 3", "a is integer and a != 0"])
def test_rules_read_numbers_in_text_as_the_explainer_does(text):
    rows = pd.DataFrame({"a": ["1", " 1.0", "TRUE", "0"], "b": ["2", 2, 2.0, "2"]})
    assert list(suffice.Rules([(text, 1)], features=["a", "b"]).predict(rows)) == [1, 1, 1, 0]


def test_rules_name_the_column_whose_text_is_no_number():
    with pytest.raises(suffice.RowError, match="'a' holds 'lots', which is not a number"):
        suffice.Rules([("a + 1 == b", 1)]).predict(pd.DataFrame({"a": ["lots"], "b": ["lots"]}))
