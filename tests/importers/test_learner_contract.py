"""One contract for every supported learner and kind of threshold."""

import json

import numpy as np
import pandas as pd
import pytest
from deployed import LEARNERS, NUMBERS, WORDS, assert_contract, cat, fitted, lgbm, table
from sklearn import ensemble
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.tree import DecisionTreeClassifier

import suffice

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_meets_the_contract(name, classes):
    model, frame, _ = fitted(name, classes)
    assert_contract(model, frame, reasons=1 if "mlp" in name else 3)


@pytest.mark.parametrize("name", [name for name in LEARNERS if name not in ("svm", "ridge") and "," not in name])
def test_a_threshold_is_met_by_a_probability_equal_to_it(name):
    model, frame, _ = fitted(name)

    def shares(rows):  # a matrix product's last bits depend on how many rows it takes
        alone = LEARNERS[name][0] in ("scaled", "single") or name == "discriminant"
        parts = [rows[at : at + 1] for at in range(len(rows))] if alone else [rows]
        return np.concatenate([model.predict_proba(part)[:, 1] for part in parts])

    own = shares(frame[:30])
    at = int(np.argmin(np.abs(own - 0.6)))
    threshold = float(own[at])
    explainer = assert_contract(
        model, frame, lambda rows: model.classes_[(shares(rows) >= threshold) * 1], reasons=0, threshold=threshold
    )
    assert explainer.check(frame.iloc[at], list(frame)).prediction == model.classes_[1]


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize(
    ("name", "threshold", "method"),
    [
        ("forest", "auto", "auto"),
        ("xgboost", 0.3, "auto"),
        ("lightgbm", 0.7, "predict_proba"),
        ("ada", 0.45, "auto"),
        ("gradient", -0.4, "decision_function"),
        ("svm", 0.25, "auto"),
    ],
)
def test_a_fixed_threshold(name, threshold, method, positive):
    model, frame, _ = fitted(name)
    label = model.classes_[positive]
    assert_contract(
        FixedThresholdClassifier(model, threshold=threshold, pos_label=label, response_method=method), frame
    )


def test_a_tuned_threshold_round_a_search_and_a_threshold_of_ones_own():
    frame, target = table(holes=False)
    frame = frame[NUMBERS]
    search = GridSearchCV(ensemble.RandomForestClassifier(4, random_state=0), {"max_depth": [2, 3]}, cv=2)
    tuned = TunedThresholdClassifierCV(search, scoring="f1", cv=2).fit(frame, target)
    assert (tuned.predict(frame) != tuned.estimator_.predict(frame)).any()
    assert_contract(FrozenEstimator(tuned), frame)
    assert_contract(tuned, frame, lambda rows: tuned.predict_proba(rows)[:, 1] >= 0.7, threshold=0.7)


def test_scores_of_six_and_seven_tenths_against_a_threshold_of_seven():
    frame = pd.DataFrame({"x": np.repeat([0, 1, 2], 10)})
    model = DecisionTreeClassifier().fit(frame, np.arange(30) % 10 < np.repeat([1, 6, 7], 10))
    explainer = suffice.Explainer(model, ["x is integer"], threshold=0.7)
    assert [explainer.why([x]).rule for x in (1, 2)] == ["x <= 1 -> False", "x >= 2 -> True"]
    assert explainer.why_not([0]).example == {"x": 2}


def test_a_class_too_rare_to_be_predicted_needs_no_reason():
    frame, _ = table(holes=False, rows=1000)
    model = ensemble.RandomForestClassifier(4, min_samples_leaf=20, random_state=0).fit(frame[NUMBERS], frame.index < 2)
    reason = suffice.Explainer(model).why(frame.iloc[0])
    assert reason.features == () and reason.complete and "every row" in str(reason).lower()


def test_gradient_boosting_gives_a_margin_of_zero_to_the_second_class():
    frame = pd.DataFrame({"x": [0, 0, 1, 1, 2, 2]})
    for loss in ("log_loss", "exponential"):
        model = ensemble.GradientBoostingClassifier(loss=loss, n_estimators=2, init="zero").fit(
            frame, [0, 0, 0, 1, 1, 1]
        )
        assert model.decision_function(frame)[2] == 0
        assert suffice.Explainer(model).why([1]).prediction == 1
        assert_contract(model, frame, lambda rows, m=model: m.predict_proba(rows)[:, 1] >= 0.56, threshold=0.56)


def test_lightgbm_tells_a_missing_category_from_code_zero():
    frame = pd.DataFrame({"the plan": pd.Categorical(["a", None, "b", "c"] * 50), "x": np.arange(200.0)})
    model = lgbm().fit(frame, frame["the plan"] == "a")
    explainer = assert_contract(model, frame)
    assert explainer.why(["a", 1]).rule == '`the plan` == "a" -> True'
    assert explainer.why([None, 1]).rule == '`the plan` != "a" -> False'


def test_lightgbm_splits_an_ordered_category_as_a_number():
    frame, target = table()
    frame = frame.astype({"job": "category", "town": pd.CategoricalDtype(["Rye", "Looe", "Ely"], ordered=True)})
    model = lgbm().fit(frame, target)
    assert_contract(model, frame)
    bare = suffice.Explainer(model)  # no other column's range could be that of the codes
    assert [bare.why(row).prediction for _, row in frame[:20].iterrows()] == list(model.predict(frame[:20]))


def test_a_lightgbm_booster_and_its_text_stop_at_the_best_round(tmp_path):
    lightgbm = pytest.importorskip("lightgbm")
    frame, target = table()
    frame = frame.astype(dict.fromkeys(WORDS, "category"))
    train, held = lightgbm.Dataset(frame[:120], target[:120]), lightgbm.Dataset(frame[120:], target[120:])
    settings = {"objective": "binary", "learning_rate": 0.9, "verbose": -1, "early_stopping_round": 10}
    booster = lightgbm.train(settings, train, valid_sets=[held], keep_training_booster=True)
    assert booster.num_trees() > booster.best_iteration
    (tmp_path / "model.txt").write_bytes(booster.model_to_string().replace("\n", "\r\n").encode())
    for source in (booster, tmp_path / "model.txt"):
        assert_contract(source, frame, lambda rows: booster.predict(rows) > 0.5)


def test_catboost_with_its_own_threshold_a_bias_and_a_file(tmp_path):
    frame, target = table(holes=False)
    model = cat(cat_features=WORDS, boost_from_average=True).fit(frame, target | (frame.age > 60))
    model.set_probability_threshold(0.7)
    assert model.get_scale_and_bias()[1]
    model.save_model(str(tmp_path / "model.cbm"))
    assert_contract(tmp_path / "model.cbm", frame, model.predict)
    for data in (None, frame[frame.job != "cook"]):
        with pytest.raises(suffice.ModelError, match=r"keeps no names for categories.*'job'"):
            suffice.Explainer(model, data=data)


@pytest.mark.parametrize("name", ["lightgbm", "catboost", "histogram", "ada", "logistic"])
def test_fitting_again_leaves_the_explainer_alone(name):
    model, frame, target = fitted(name)
    explainer = suffice.Explainer(model, data=frame)
    before = json.dumps(explainer.why(frame.iloc[0]).to_dict(witnesses=True))
    model.fit(frame, target[::-1])
    assert json.dumps(explainer.why(frame.iloc[0]).to_dict(witnesses=True)) == before
    assert (
        explainer.problem.model.library.predict([frame[name].to_numpy() for name in frame]) == (target == "mid")
    ).mean() > 0.7


@pytest.mark.parametrize("name", ["lightgbm, zero missing", "catboost, missing high", "histogram", "logistic"])
def test_a_model_fitted_on_an_array_takes_columns_by_position(name):
    frame, target = table(holes=False)
    frame = frame[NUMBERS] / [9000, 1, 10]
    model = LEARNERS[name][1]().fit(frame.to_numpy(), target)
    explainer = assert_contract(model, frame, lambda rows: model.predict(rows.to_numpy()))
    assert explainer.features == tuple(NUMBERS)
    assert suffice.Explainer(model, data=frame.to_numpy()).features == ("x0", "x1", "x2")
