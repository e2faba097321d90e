"""Credit and churn models as practitioners build them, with every library's default settings.

    python -m benchmarks.gallery [WORD ...] [--rows N] [--seed N]

Words choose the set-ups whose title holds one. Times are CPU seconds, under the default time limit, for the first
held-out rows. Each reason is attacked with the library's own `predict`, and the run fails if one gives way.
"""

import argparse
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import category_encoders as encoders
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from catboost import CatBoostClassifier
from feature_engine.outliers import Winsorizer
from imblearn import ensemble as balanced
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as resampled
from imblearn.under_sampling import RandomUnderSampler
from interpret.glassbox import ExplainableBoostingClassifier
from lightgbm import LGBMClassifier
from optbinning import BinningProcess, Scorecard
from sklearn import preprocessing as pre
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline as pipe
from sklearn.svm import SVC, LinearSVC
from xgboost import XGBClassifier

import suffice
from benchmarks import data

ATTACKS, ROUNDS = 1000, 6  # rows in each round of an attack


def read(name: str) -> tuple[pd.DataFrame, pd.Series]:
    if name == "Telco":
        frame = pd.read_csv(data.path("tables/telco.csv"), na_values=[" "]).drop(columns="customerID")
    elif name == "Taiwan":
        frame = pd.read_csv(data.path("tables/taiwan-two-headers.csv"), header=1).drop(columns="ID")
    elif name == "German":
        frame = pd.read_csv(data.path("tables/german.csv"), keep_default_na=False)
    else:
        frame = pd.read_csv(data.path("tables/bank-additional.csv"), sep=";")
    target = frame.pop(frame.columns[-1]).isin(["Yes", 1, "bad", "yes"]).astype(int)
    return frame, target


def setups(name: str, frame: pd.DataFrame) -> Iterator[tuple[str, Any]]:
    """Each title, with an estimator or with a function that fits one."""
    numbers = list(frame.select_dtypes("number"))
    words = [column for column in frame if column not in numbers]

    def prepared(*steps: Any, imputer: Any = None) -> Any:
        hot = pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        own = pipe(imputer or SimpleImputer(strategy="median"), *steps, pre.StandardScaler())
        return make_column_transformer((own, numbers), (hot, words))

    def card(**settings: Any) -> Any:
        return Scorecard(BinningProcess(list(frame), **settings), LogisticRegression())

    logistic, boosted = LogisticRegression, lambda: XGBClassifier(n_jobs=1)
    light = lambda: LGBMClassifier(n_jobs=1, verbose=-1)  # noqa: E731
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    usual = [("logistic", logistic()), ("forest", RandomForestClassifier()), ("boosted", boosted())]
    if name == "Telco":
        terms = "y ~ tenure + np.log(MonthlyCharges) + C(Contract) + InternetService + PaymentMethod + C(SeniorCitizen)"
        yield "statsmodels formula", lambda rows, target: smf.logit(terms, rows.assign(y=target)).fit(disp=0)
        yield "PCA of the numbers, logistic", pipe(prepared(pre.StandardScaler(), PCA(2)), logistic())
        yield "XGBoost calibrated on 5 folds", pipe(prepared(), CalibratedClassifierCV(boosted()))
        yield "stack of logistic, forest, XGBoost", pipe(prepared(), StackingClassifier(usual))
        yield "SMOTE, logistic", resampled(prepared(), SMOTE(), logistic())
        yield "log1p, logistic", pipe(prepared(pre.FunctionTransformer(np.log1p)), logistic())
        yield "KNNImputer, LightGBM", pipe(prepared(imputer=KNNImputer()), light())
        yield "target encoder, XGBoost", pipe(encoders.TargetEncoder(), boosted())
        yield "scorecard", card()
        yield "LinearSVC calibrated on 5 folds", CalibratedClassifierCV(pipe(prepared(), LinearSVC()))
        yield "EasyEnsemble", pipe(prepared(), balanced.EasyEnsembleClassifier())
        yield "CatBoost", CatBoostClassifier(cat_features=words, **quiet)
    elif name == "Taiwan":
        yield "Yeo-Johnson, logistic", pipe(pre.PowerTransformer(), logistic())
        yield "quantiles, LightGBM", pipe(pre.QuantileTransformer(output_distribution="normal"), light())
        yield "PCA, logistic", pipe(pre.StandardScaler(), PCA(10), logistic())
        yield "winsorised, logistic", pipe(Winsorizer(), pre.StandardScaler(), logistic())
        yield "LightGBM, one isotonic calibrator", CalibratedClassifierCV(light(), method="isotonic", ensemble=False)
        yield "LightGBM calibrated on 5 folds", CalibratedClassifierCV(light())
        yield "RUSBoost", balanced.RUSBoostClassifier()
        yield "statsmodels Logit", lambda rows, target: sm.Logit(target, sm.add_constant(rows)).fit(disp=0)
    elif name == "German":
        yield "WOE, logistic", pipe(encoders.WOEEncoder(), pre.StandardScaler(), logistic())
        yield "linear SVC", pipe(prepared(), SVC(kernel="linear"))
        yield "explainable boosting", ExplainableBoostingClassifier(n_jobs=1)
        yield "CatBoost", CatBoostClassifier(cat_features=words, **quiet)
        yield "bagged trees", pipe(prepared(), BaggingClassifier())
        yield "bagged logistic", pipe(prepared(), BaggingClassifier(logistic()))
        yield "balanced forest", pipe(prepared(), balanced.BalancedRandomForestClassifier())
        members = [("logistic", logistic()), ("svm", LinearSVC()), ("stumps", balanced.RUSBoostClassifier())]
        yield "hard vote of linear models and stumps", pipe(prepared(), VotingClassifier(members))
        yield "stack of linear models and stumps", pipe(prepared(), StackingClassifier(members))
        yield "hard vote of logistic, forest, XGBoost", pipe(prepared(), VotingClassifier(usual))
        yield "forest calibrated on 5 folds", pipe(prepared(), CalibratedClassifierCV(RandomForestClassifier()))
    else:
        yield "scorecard with a special code", card(special_codes=[999])
        yield "undersampling, XGBoost", resampled(prepared(), RandomUnderSampler(), boosted())
        yield "XGBoost, one sigmoid calibrator", pipe(prepared(), CalibratedClassifierCV(boosted(), ensemble=False))
        yield "logistic, isotonic on 5 folds", pipe(prepared(), CalibratedClassifierCV(logistic(), method="isotonic"))
        yield "SVD, one against the rest", pipe(prepared(), TruncatedSVD(10), OneVsRestClassifier(logistic()))
        yield "balanced bagging", pipe(prepared(), balanced.BalancedBaggingClassifier())
        yield "LightGBM, isotonic on 5 folds", pipe(prepared(), CalibratedClassifierCV(light(), method="isotonic"))
        yield "soft vote of logistic, forest, XGBoost", pipe(prepared(), VotingClassifier(usual, voting="soft"))
        yield "CatBoost", CatBoostClassifier(cat_features=words, **quiet)
        yield "CatBoost encoder, LightGBM", pipe(encoders.CatBoostEncoder(), light())


def caller(model: Any) -> Callable[[pd.DataFrame], tuple[Any, Any]]:
    """A function that gives the classes of some rows, and a figure that rises toward the second class."""

    def call(rows: pd.DataFrame) -> tuple[Any, Any]:
        if hasattr(model, "params"):
            given = rows if hasattr(model.model, "formula") else sm.add_constant(rows, has_constant="add")
            shares = np.asarray(model.predict(given))
            return (shares >= 0.5).astype(int), shares
        classes = np.ravel(model.predict(rows))
        if hasattr(model, "predict_proba"):
            return classes, model.predict_proba(rows)[:, 1]
        return classes, model.decision_function(rows) if hasattr(model, "decision_function") else classes

    return call


def attack(reason: Any, row: pd.DataFrame, frame: pd.DataFrame, call: Callable[[pd.DataFrame], Any]) -> tuple[int, int]:
    """Climbs toward the other class among the rows that a reason covers. Gives how many it tried, and how many won."""
    random, pools = np.random.default_rng(0), {}
    ends = {own.feature: [end for end in (own.low, own.high) if end is not None] for own in reason.conditions}
    for name in frame:
        values = [*frame[name].drop_duplicates().sort_values(), *(end for end in ends.get(name, ()) if abs(end) < 1e9)]
        values = pd.Series(values)[reason.covers(row.iloc[[0] * len(values)].assign(**{name: values}))]
        extremes = [values.min(), values.max()] * (len(values) // 2) if values.dtype.kind in "if" else []
        pools[name] = np.array([*values, *extremes, row[name].iloc[0]], dtype=values.dtype if extremes else object)
    tried = wrong = 0
    for turn in range(ROUNDS):
        moved = random.random((len(pools), ATTACKS)) < 0.6**turn
        columns = {
            n: np.where(m, random.choice(pools[n], ATTACKS), row[n].iloc[0]) for n, m in zip(pools, moved, strict=True)
        }
        rows = pd.DataFrame(columns).infer_objects()
        rows = rows[reason.covers(rows)]
        classes, figures = call(rows)
        tried, wrong = tried + len(rows), wrong + int((classes != reason.prediction).sum())
        row = rows.iloc[[np.argmin(figures) if reason.prediction else np.argmax(figures)]]
    return tried, wrong


def measure(title: str, model: Any, train: pd.DataFrame, test: pd.DataFrame, count: int) -> bool:
    start = time.process_time()
    explainer = suffice.Explainer(model, data=train, missing="KNNImputer" not in title)
    loading, seconds, reasons = time.process_time() - start, [], []
    rows = test.dropna()[:count]
    for row in rows.to_dict("records"):
        start = time.process_time()
        reasons.append(explainer.why(row))
        seconds.append(time.process_time() - start)
    tried, wrong = np.sum(
        [attack(own, rows.iloc[[at]], train, caller(model)) for at, own in enumerate(reasons)], axis=0
    )
    print(
        f"| {title} | {loading:.1f} | {statistics.median(seconds):.2f} | {max(seconds):.2f} "
        f"| {sum(reason.complete for reason in reasons)} of {len(reasons)} "
        f"| {statistics.mean(reason.covers(test).mean() for reason in reasons):.1%} | {wrong} of {tried:,} |",
        flush=True,
    )
    return not wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--rows", type=int, default=3)
    parser.add_argument("--seed", type=int, default=2027, help="of the split")
    options, held = parser.parse_args(), True
    warnings.simplefilter("ignore")
    print("| Set-up | Load, s | Median, s | Slowest, s | Complete | Held-out coverage | Attacks that won |")
    print("|---|---|---|---|---|---|---|")
    for name in ("Telco", "Taiwan", "German", "Bank"):
        train, test, target, _ = train_test_split(*read(name), random_state=options.seed)
        for own, made in setups(name, train):
            title = f"{name}, {own}"
            if not options.words or any(word in title for word in options.words):
                np.random.seed(0)
                held &= measure(title, getattr(made, "fit", made)(train, target), train, test, options.rows)
    if not held:
        sys.exit("predict contradicts a reason.")


if __name__ == "__main__":
    main()
