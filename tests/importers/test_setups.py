"""Models as practitioners build them. Each set-up is one line, and meets the one contract of `deployed`."""

import signal

import numpy as np
import pandas as pd
import pytest
import xgboost
from deployed import NUMBERS, WORDS, assert_contract, assert_survives, cat, framed, lgbm, table
from formula_models import formula_classes
from sklearn import ensemble
from sklearn import preprocessing as pre
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline as pipe
from sklearn.pipeline import make_union
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import suffice
from suffice.importers.catboost_categories import export
from suffice.importers.curves import increasing
from suffice.importers.steps import Curve

pytestmark = pytest.mark.filterwarnings("ignore")
use = pytest.importorskip


@pytest.fixture(autouse=True)
def keep_ctrl_c():
    """The solver that fits a binning leaves Ctrl-C set to end the process."""
    handler = signal.getsignal(signal.SIGINT)
    yield
    signal.signal(signal.SIGINT, handler)


def xgb():
    return xgboost.XGBClassifier(n_estimators=8, max_depth=3, n_jobs=1)


def tree(depth=3):
    return DecisionTreeClassifier(max_depth=depth, random_state=depth)


def forest():
    return ensemble.RandomForestClassifier(4, max_depth=4, random_state=0)


def logistic():
    return LogisticRegression(max_iter=300)


def mlp():
    return MLPClassifier((3,), solver="lbfgs", max_iter=30, random_state=0)


def prepared(*numbers):
    """Some steps for the numbers, between an imputer and a scaler, and one-hot text."""
    words = pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer((pipe(SimpleImputer(), *numbers, pre.StandardScaler()), NUMBERS), (words, WORDS))


def scaled(last=None):
    return pipe(prepared(), logistic() if last is None else last)


def stumps():
    return pipe(prepared(), ensemble.GradientBoostingClassifier(n_estimators=12, max_depth=1, learning_rate=0.5))


def applied(function, **settings):
    """A function of the two columns that are always positive."""
    step = pre.FunctionTransformer(function, **settings)
    return make_column_transformer((step, ["income", "age"]), ("passthrough", ["debts"]))


def encoded(name, last=xgb, **settings):
    return pipe(getattr(use("category_encoders"), f"{name}Encoder")(**settings), last())


def binning():
    names = ["age", "town", "debts", "job", "income"]  # not in the frame's order
    return use("optbinning").BinningProcess(
        names, max_n_prebins=6, special_codes=[-1, "Rye"], binning_fit_params={"job": {"cat_cutoff": 0.1}}
    )


def scorecard():
    card = use("optbinning").Scorecard(binning(), logistic())
    return lambda *data: card.fit(*data, metric_special="empirical", metric_missing="empirical")


def logit(family=None):
    api = use("statsmodels.api")

    def fit(frame, target):
        rows = api.add_constant(frame)
        return (api.GLM(target, rows, api.families.Binomial()) if family else api.Logit(target, rows)).fit(disp=0)

    return fit


def formula(terms, kind="logit"):
    settings = {"family": use("statsmodels.api").families.Binomial()} if kind == "glm" else {}
    make = getattr(use("statsmodels.formula.api"), kind)
    return lambda frame, target: make(f"y ~ {terms}", frame.assign(y=target), **settings).fit(disp=0)


def weighted_logs(rows):
    return np.log(rows + 2) * [1, 2, 3]


def declared(function, last):
    return pipe(increasing(pre.FunctionTransformer(function)), last)


def resampled(*steps):
    return use("imblearn.pipeline").make_pipeline(*steps)


def balanced(name, **settings):
    return getattr(use("imblearn.ensemble"), f"{name}Classifier")(n_estimators=4, random_state=0, **settings)


def explainable(**settings):
    small = {"outer_bags": 1, "max_rounds": 30, "max_bins": 16, "max_interaction_bins": 5, "n_jobs": 1}
    return use("interpret.glassbox").ExplainableBoostingClassifier(**small, learning_rate=0.2, **settings)


def combining(**settings):
    return cat(cat_features=WORDS, max_ctr_complexity=4, model_size_reg=0, random_strength=20, **settings).set_params(
        iterations=25, depth=4
    )


def calibrated(model, method="sigmoid", **settings):
    return CalibratedClassifierCV(model, method=method, cv=3, **{"ensemble": False} | settings)


def frozen(model, **settings):
    return lambda *data: calibrated(FrozenEstimator(model.fit(*data)), **settings).fit(*data)


def voting(kind, *members, **settings):
    return ensemble.VotingClassifier([(f"m{at}", own) for at, own in enumerate(members)], voting=kind, **settings)


# Each set-up, and its table: "mixed" has text and gaps, "text" no gaps, "gaps" no text and "numbers" neither.
# A third entry holds the number of classes, or a threshold.
SETUPS = {
    "formula": ("text", lambda: formula("age + C(job) + np.log(income) + town + center(debts)")),
    "formula, GLM": (
        "text",
        lambda: formula("income + job + C(debts, Sum) + town + I(age > 40)", "glm"),
        {"threshold": 0.3},
    ),
    "PCA of the numbers": ("mixed", lambda: pipe(prepared(pre.RobustScaler(), PCA(2)), logistic())),
    "SVD in a union": ("mixed", lambda: pipe(prepared(), make_union(TruncatedSVD(2), SelectKBest(k=3)), mlp())),
    "probit": ("text", lambda: formula("income + job + debts + town + age", "probit"), {"threshold": 0.2}),
    "dropped, as an array": (
        "gaps",
        lambda: pipe(
            use("feature_engine.selection").DropFeatures(["debts"]), pre.FunctionTransformer(np.asarray), xgb()
        ),
    ),
    "SMOTE": ("mixed", lambda: resampled(prepared(), use("imblearn.over_sampling").SMOTE(), logistic())),
    "sampler first": ("gaps", lambda: resampled(use("imblearn.under_sampling").RandomUnderSampler(), xgb())),
    "balanced forest": ("gaps", lambda: balanced("BalancedRandomForest", max_depth=3)),
    "RUSBoost": ("numbers", lambda: balanced("RUSBoost")),
    "balanced bagging": ("numbers", lambda: balanced("BalancedBagging", estimator=tree())),
    "WOE": ("mixed", lambda: encoded("WOE")),
    "WOE, linear": ("text", lambda: encoded("WOE", logistic)),
    "target, strict": ("text", lambda: encoded("Target", handle_unknown="error", handle_missing="error")),
    "target, NaN": ("mixed", lambda: encoded("Target", handle_unknown="return_nan", handle_missing="return_nan")),
    "ordinal, of a number too": ("mixed", lambda: encoded("Ordinal", cols=[*WORDS, "debts"])),
    "count, lumped": ("mixed", lambda: encoded("Count", min_group_size=70)),
    "leave one out": ("mixed", lambda: encoded("LeaveOneOut", lgbm)),
    "CatBoost encoder": ("mixed", lambda: encoded("CatBoost")),
    "binary encoder": ("mixed", lambda: encoded("Binary")),
    "one-hot encoder": ("mixed", lambda: encoded("OneHot", use_cat_names=True)),
    "Helmert": ("text", lambda: encoded("Helmert", logistic)),
    "binning": ("mixed", lambda: pipe(binning(), xgb())),
    "scorecard": ("mixed", scorecard, {"threshold": 0.4}),
    "winsorizer": ("numbers", lambda: pipe(use("feature_engine.outliers").Winsorizer("iqr", "both", 0.2), logistic())),
    "clip": ("gaps", lambda: pipe(applied(np.clip, kw_args={"a_min": 30, "a_max": 33000}), xgb())),
    "log1p, trees": ("gaps", lambda: pipe(applied(np.log1p), xgb())),
    "cbrt, trees": ("gaps", lambda: pipe(applied(np.cbrt), lgbm())),
    "sqrt, forest": ("gaps", lambda: pipe(applied(np.sqrt), ensemble.RandomForestClassifier(4, max_depth=3))),
    "log, linear": ("numbers", lambda: pipe(applied(np.log), pre.StandardScaler(), logistic())),
    "power, trees": ("gaps", lambda: pipe(pre.PowerTransformer(), xgb())),
    "power, linear": ("mixed", lambda: pipe(prepared(pre.PowerTransformer()), logistic())),
    "power, three classes": ("numbers", lambda: pipe(pre.PowerTransformer(), logistic()), {"classes": 3}),
    "power, network": ("numbers", lambda: pipe(pre.PowerTransformer(), mlp())),
    "quantiles, trees": ("gaps", lambda: pipe(pre.QuantileTransformer(n_quantiles=30), xgb())),
    "normal, trees": ("gaps", lambda: pipe(pre.QuantileTransformer(output_distribution="normal"), lgbm())),
    "normal, linear": (
        "mixed",
        lambda: pipe(prepared(pre.QuantileTransformer(output_distribution="normal")), logistic()),
    ),
    "declared": ("numbers", lambda: declared(weighted_logs, logistic())),
    "Logit": ("numbers", logit),
    "binomial GLM": ("numbers", lambda: logit("binomial"), {"threshold": 0.3}),
    "multiclassova": ("gaps", lambda: lgbm(objective="multiclassova", sigmoid=0.7), {"classes": 3}),
    "linear SVC": ("mixed", lambda: pipe(prepared(), SVC(kernel="linear"))),
    "PCA": ("mixed", lambda: pipe(prepared(), PCA(5, whiten=True), logistic()), {"threshold": 0.3}),
    "PCA first": ("numbers", lambda: pipe(PCA(), pre.StandardScaler(), logistic()), {"classes": 3}),
    "SVD, network": ("mixed", lambda: pipe(prepared(), TruncatedSVD(4), mlp())),
    "power, PCA": ("numbers", lambda: pipe(pre.PowerTransformer(), PCA(2), logistic())),
    "one against the rest": ("mixed", lambda: pipe(prepared(), OneVsRestClassifier(LinearSVC())), {"classes": 3}),
    "one against one other": ("mixed", lambda: pipe(prepared(), OneVsRestClassifier(logistic())), {"threshold": 0.3}),
    "sigmoid": ("gaps", lambda: calibrated(xgb()), {"threshold": 0.3}),
    "isotonic": ("gaps", lambda: calibrated(lgbm(), "isotonic")),
    "isotonic, forest": ("gaps", lambda: calibrated(ensemble.RandomForestClassifier(4, max_depth=3), "isotonic")),
    "calibrated pipeline": ("mixed", lambda: calibrated(pipe(prepared(), LinearSVC())), {"threshold": 0.7}),
    "calibrated last step": ("mixed", lambda: pipe(prepared(), calibrated(xgb(), "isotonic"))),
    "frozen, three calibrators": ("gaps", lambda: frozen(xgb(), ensemble=True)),
    "bagging": ("gaps", lambda: ensemble.BaggingClassifier(tree(), 5, max_features=2, bootstrap_features=True)),
    "bagging, few rows": ("numbers", lambda: ensemble.BaggingClassifier(max_samples=4, random_state=0), {"classes": 3}),
    "soft vote of trees": ("gaps", lambda: voting("soft", tree(2), tree(4), weights=[0.3, 1]), {"threshold": 0.4}),
    "hard vote of trees": ("gaps", lambda: voting("hard", tree(1), tree(2), "drop", tree(4)), {"classes": 3}),
    "CatBoost's statistics": ("text", lambda: cat(cat_features=WORDS, one_hot_max_size=2, max_ctr_complexity=1)),
    "CatBoost's combinations": ("text", lambda: combining(one_hot_max_size=2), {"threshold": 0.4}),
    "CatBoost, with one-hot": ("text", lambda: combining(one_hot_max_size=3), {"classes": 3}),
    "calibrated folds": ("mixed", lambda: pipe(prepared(), calibrated(LinearSVC(), ensemble=True))),
    "isotonic folds": ("mixed", lambda: calibrated(scaled(), "isotonic", ensemble=True), {"threshold": 0.3}),
    "folds after a curve": ("numbers", lambda: pipe(pre.PowerTransformer(), calibrated(logistic(), ensemble=True))),
    "EasyEnsemble": ("numbers", lambda: balanced("EasyEnsemble")),
    "bagged linear": ("mixed", lambda: pipe(prepared(), ensemble.BaggingClassifier(logistic(), 5, max_features=0.6))),
    "bagged votes": ("mixed", lambda: pipe(prepared(), ensemble.BaggingClassifier(LinearSVC(), 4, max_samples=40))),
    "soft vote": ("mixed", lambda: voting("soft", scaled(), stumps(), weights=[1, 2.5]), {"threshold": 0.6}),
    "hard vote": ("mixed", lambda: voting("hard", scaled(), stumps(), scaled(LinearSVC(C=0.01)))),
    "stacking": ("mixed", lambda: ensemble.StackingClassifier([("a", scaled(LinearSVC())), ("b", stumps())], cv=2)),
    "explainable": ("mixed", lambda: explainable(interactions=4), {"threshold": 0.4}),
    "explainable, nominal number": ("gaps", lambda: explainable(feature_types=[None, "nominal", None])),
    "folds of XGBoost": ("gaps", lambda: calibrated(xgb(), ensemble=True), {"threshold": 0.3}),
    "isotonic folds of LightGBM": ("mixed", lambda: pipe(prepared(), calibrated(lgbm(), "isotonic", ensemble=True))),
    "folds of a forest": ("gaps", lambda: calibrated(forest(), ensemble=True)),
    "folds of CatBoost": (
        "text",
        lambda: calibrated(cat(cat_features=tuple(WORDS), one_hot_max_size=2), ensemble=True),
    ),
    "folds after a sparse step": (
        "text",
        lambda: pipe(pre.OneHotEncoder(handle_unknown="ignore"), calibrated(xgb(), ensemble=True)),
    ),
    "bagged boosters": ("gaps", lambda: ensemble.BaggingClassifier(lgbm(), 3, max_features=2)),
    "hard vote of ensembles": ("gaps", lambda: voting("hard", forest(), xgb(), lgbm(), tree())),
    "soft vote, mixed": (
        "mixed",
        lambda: pipe(prepared(), voting("soft", logistic(), forest(), xgb(), weights=[1, 2, 1])),
    ),
    "vote over folds": (
        "mixed",
        lambda: voting("soft", calibrated(scaled(LinearSVC()), ensemble=True), scaled(forest())),
    ),
    "stacking, mixed": (
        "mixed",
        lambda: ensemble.StackingClassifier([("a", scaled()), ("b", scaled(forest())), ("c", encoded("Target"))], cv=2),
    ),
    "explainable, three classes": ("mixed", lambda: explainable(interactions=0), {"classes": 3}),
}


def build(name):
    kind, make, *rest = SETUPS[name]
    settings = dict(*rest)
    frame, target = table(settings.pop("classes", 2), holes=kind in ("mixed", "gaps"))
    frame = frame if kind in ("mixed", "text") else frame[NUMBERS]
    np.random.seed(0)  # for the steps that take no seed
    made = make()
    return getattr(made, "fit", made)(frame, target), frame, settings


def predictor(model, threshold=None):
    if hasattr(model, "params") and hasattr(model.model, "formula"):
        return formula_classes(model, threshold or 0.5)
    if hasattr(model, "params"):
        return lambda rows: (
            (model.predict(np.insert(np.asarray_chkfinite(rows, float), 0, 1, axis=1)) >= (threshold or 0.5)) * 1
        )
    return model.predict if threshold is None else lambda rows: (model.predict_proba(rows)[:, 1] >= threshold) * 1


@pytest.mark.parametrize("name", SETUPS)
def test_it_meets_the_contract(name):
    model, frame, settings = build(name)
    predict = predictor(model, **settings)
    explainer = assert_contract(model, frame, predict, reasons=1, **settings)
    row = frame[np.ravel(predict(frame)) != np.ravel(predict(frame[:1]))].to_dict("records")[-1]
    assert_survives(explainer.why(row), row, frame, predict)


SMALL = ["income in {12000, 25000, 31000, 52000}", "age is integer", "25 <= age <= 36", "debts in {-1, 0, 1, 3}"]
TIES = ["income == 52000 -> age >= 33", "debts == 3 -> income <= 25000"]


@pytest.mark.parametrize("name", ["log, linear", "power, network", "folds after a curve", "EasyEnsemble"])
def test_every_set_of_features_is_judged_as_by_brute_force_under_constraints(name):
    model, frame, _ = build(name)
    grid = pd.MultiIndex.from_product([[12000, 25000, 31000, 52000], [-1, 0, 1, 3], range(25, 37)], names=NUMBERS)
    grid = grid.to_frame(index=False).query("(income != 52000 or age >= 33) and (debts != 3 or income <= 25000)")
    classes, explainer = model.predict(grid), suffice.Explainer(model, SMALL + TIES, frame)
    verdicts = set()
    for at in range(0, len(grid), 13):
        row = grid.iloc[at]
        for kept in (["income"], ["debts"], ["income", "debts"]):
            truth = (classes[(grid[kept] == row[kept]).all(axis=1)] == classes[at]).all()
            assert bool(explainer.check(row, kept, "waxpc")) == truth
            verdicts.add(truth)
    assert verdicts == {True, False}


def test_a_blend_whose_members_disagree_is_searched_inside_its_ranges():
    """Two steep members with opposite slopes are both for the second class only in a narrow band."""
    frame, target = table(holes=False)
    frame = frame[["age", "debts"]].astype(float)
    model = voting("soft", logistic(), logistic()).fit(frame, target)
    for member, slope, edge in zip(model.estimators_, (9, -9), (40.3, 40.9), strict=True):
        member.coef_, member.intercept_ = np.array([[slope, 1.0]]), np.array([-slope * edge])
    explainer = suffice.Explainer(model, data=frame, threshold=0.9)
    row = {"age": 20.0, "debts": 0.0}
    check = explainer.check(row, ["debts"], "waxp")
    assert not check and model.predict_proba(framed([check.counterexample], frame))[0, 1] >= 0.9
    assert explainer.check(row | {"debts": -1.0}, ["debts"], "waxp")  # whose peak is 0.85


@pytest.mark.parametrize("name", ["power, linear", "calibrated folds"])
def test_a_change_is_confirmed_by_predict(name):
    model, frame, _ = build(name)
    row = frame.dropna().iloc[0]
    change = suffice.Explainer(model, data=frame).why_not(row)
    assert change.complete
    assert model.predict(framed([change.example], frame))[0] == change.outcome != model.predict(framed([row], frame))[0]


@pytest.mark.parametrize(
    "name",
    [
        "scorecard",
        "explainable",
        "CatBoost's combinations",
        "PCA",
        "power, trees",
        "power, linear",
        "folds of CatBoost",
    ],
)
def test_verify_confirms_its_reasons(name, tmp_path):
    model, frame, settings = build(name)
    suffice.Explainer(model, data=frame, **settings).why_to_file(frame[:1], tmp_path / "run.jsonl")
    found = suffice.verify(model, tmp_path / "run.jsonl")
    assert found.holds, found


@pytest.mark.parametrize("name", ["KNNImputer", "IterativeImputer"])
def test_an_imputer_that_mixes_columns_is_read_only_without_gaps(name):
    use("sklearn.experimental.enable_iterative_imputer")
    frame, target = table()
    model = pipe(getattr(use("sklearn.impute"), name)(add_indicator=True), xgb()).fit(frame := frame[NUMBERS], target)
    with pytest.raises(suffice.ModelError, match=f"{name} .from sklearn. fills income.*missing=False"):
        suffice.Explainer(model, data=frame)
    explainer, row = suffice.Explainer(model, data=frame, missing=False), frame.dropna().to_dict("records")[0]
    assert_survives(explainer.why(row), row, frame, model.predict)


def test_numbers_below_a_logarithms_pole_are_never_left_out_in_silence():
    frame, target = table(holes=False)
    model = pipe(pre.FunctionTransformer(np.log1p), tree()).fit(frame := frame[["age"]], target)
    assert len(model.predict(pd.DataFrame({"age": [-2]}))) == 1
    for lines in (None, ["age >= -1"]):
        with pytest.raises(suffice.ModelError, match="'age > -1 or age is missing'"):
            suffice.Explainer(model, lines, frame)
    for line in ("age > -1 or age is missing", "age >= 0"):
        assert_survives(suffice.Explainer(model, [line], frame).why({"age": 30}), {"age": 30}, frame, model.predict)


def test_a_function_needs_a_declaration_which_is_tested_and_stated():
    frame, target = table(holes=False)
    frame = frame[["age", "income"]]
    model = pipe(pre.FunctionTransformer(np.tanh), xgb()).fit(frame, target)
    with pytest.raises(suffice.ModelError, match=r"not known to be monotone.*increasing"):
        suffice.Explainer(model, data=frame)
    increasing(model[0])
    assert "tanh is increasing, as declared" in suffice.Explainer(model, data=frame).why(frame.iloc[0]).space
    for function, message in [
        (np.abs, "falls"),
        (lambda rows: rows.add(rows.age / 2, axis=0), "other rows or columns"),
    ]:
        with pytest.raises(suffice.ModelError, match=message):
            suffice.Explainer(declared(function, xgb()).fit(frame, target), data=frame)


def test_lightgbm_names_with_spaces_match_without_data():
    frame, target = table()
    frame = frame[NUMBERS].rename(columns={"income": "net income"})
    model = lgbm().fit(frame, target)
    reason = suffice.Explainer(model).why(frame.iloc[0])
    assert reason.covers(frame)[0] and (model.predict(frame[reason.covers(frame)]) == reason.prediction).all()


def test_a_curve_that_dips_is_cut_at_every_crossing():
    after = np.nextafter(2.0, 3)
    cuts = Curve(lambda values: np.where(values == np.nextafter(after, 3), 2.0, values), "dip").crossings(
        np.array([2.0])
    )
    assert cuts.tolist() == [2.0, after, np.nextafter(after, 3)]


def test_catboost_is_refused_when_the_data_lacks_a_category_that_it_counted():
    model, frame, _ = build("CatBoost's combinations")
    kinds = {
        part["combination_element"]
        for own in export(model, {})["features_info"]["ctrs"]
        for part in own["elements"][1:]
    }
    assert kinds == {"cat_feature_value", "float_feature"}
    with pytest.raises(suffice.ModelError, match=r"counted in 'job'.*training frame"):
        suffice.Explainer(model, data=frame[frame.job != "pilot"])


@pytest.mark.parametrize("name", ["power, linear", "log, linear"])
def test_a_curved_number_is_bounded_by_the_data_and_not_by_where_its_curve_ends(name):
    model, frame, _ = build(name)
    space = suffice.Explainer(model, data=frame).problem.oracle.theory.space
    for column in ("income", "age"):
        own = space.features[space.index[column]]
        assert 0.8 * frame[column].min() <= own.low <= own.high <= 1.2 * frame[column].max()


def test_verify_is_undecided_on_trees_too_large_to_write_out(monkeypatch, tmp_path):
    monkeypatch.setattr("suffice.models.model.MAX_UNFOLDED", 0)
    model, frame, settings = build("CatBoost's combinations")
    suffice.Explainer(model, data=frame, **settings).why_to_file(frame[:1], tmp_path / "run.jsonl")
    found = suffice.verify(model, tmp_path / "run.jsonl")
    assert found.holds is None and "when they are written out" in str(found)
