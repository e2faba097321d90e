"""The verifier's opinion of any box, whatever a search would say of it, and models with curves and blends."""

import itertools
import random

import numpy as np
import pandas as pd
import xgboost
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PowerTransformer, QuantileTransformer
from sklearn.svm import LinearSVC

from suffice.importers.options import Options
from suffice.importers.registry import load
from suffice.verification.verifier import Verifier

GRID = pd.DataFrame(itertools.product(range(6), repeat=3), columns=list("abc"), dtype=float)
DOMAINS = [f"{name} is integer and 0 <= {name} <= 5" for name in GRID]
TIES = {"true": "a == a", "a > 2 -> b < 3": "~(a > 2) | (b < 3)", "a + b <= c + 4": "a + b <= c + 4"}


def judge(model, lines, names, **options):
    """Gives the ruling on the claim that all rows between some ends get a class. Its row is at the `own` of those."""
    loaded = load(model, Options(**options))
    run = {"constraints": lines, "features": [{"name": name} for name in names], "missing": False, "beyond_data": True}
    verifier = Verifier(loaded, run | {"classes": list(range(len(loaded.classes)))}, 60)

    def ruling(ends, label, own=1):
        conditions = [
            {"feature": name, "text": f"{low!r} <= {name} <= {high!r}", "low": low, "high": high, "missing": False}
            for name, (low, high) in ends.items()
        ]
        rule = f"{' and '.join(own['text'] for own in conditions)} -> {label}"
        record = {"kind": "axpc", "prediction": label, "features": list(ends), "conditions": conditions, "rule": rule}
        [found] = verifier.prove(record | {"values": {name: pair[own] for name, pair in ends.items()}})
        return found

    return ruling


def boosted():
    return xgboost.XGBClassifier(n_estimators=5, max_depth=2, learning_rate=0.7, n_jobs=1)


def forest(seed=0, **settings):
    return ensemble.RandomForestClassifier(4, random_state=seed, **settings)  # an even number, so that votes tie


def voting(kind, *members, **settings):
    return ensemble.VotingClassifier([(f"m{at}", own) for at, own in enumerate(members)], voting=kind, **settings)


def contrary(rows, labels):
    """A stack whose last step holds some members against the class."""
    model = ensemble.StackingClassifier([("a", boosted()), ("b", forest()), ("c", LinearSVC())], cv=2).fit(rows, labels)
    model.final_estimator_.coef_, model.final_estimator_.intercept_ = np.array([[5, -1.5, -0.7]]), np.array([-1.7])
    return model


def network():
    return MLPClassifier((4,), solver="lbfgs", max_iter=60, random_state=0)


MODELS = {
    "log, linear": make_pipeline(FunctionTransformer(np.log1p), LogisticRegression()).fit,
    "power, network": make_pipeline(PowerTransformer(), network()).fit,
    "quantiles, network": make_pipeline(QuantileTransformer(n_quantiles=20), network()).fit,
    "folds after a curve": make_pipeline(FunctionTransformer(np.sqrt), CalibratedClassifierCV(LinearSVC(), cv=3)).fit,
    "isotonic folds": CalibratedClassifierCV(LogisticRegression(), method="isotonic", cv=3).fit,
    "bagged votes": ensemble.BaggingClassifier(LinearSVC(), 4, max_samples=15, random_state=0).fit,
    "folds of boosters": CalibratedClassifierCV(boosted(), cv=3).fit,
    "isotonic forests": CalibratedClassifierCV(forest(), method="isotonic", cv=2).fit,
    "forests that tie": voting("soft", forest(), forest(1)).fit,
    "hard": voting("hard", forest(), forest(1), forest(2, min_samples_leaf=3), boosted()).fit,
    "hard, mixed": voting("hard", forest(), LinearSVC(), boosted()).fit,
    "soft, mixed": voting("soft", LogisticRegression(), boosted(), forest(), weights=[2, 1, 1]).fit,
    "contrary": contrary,
}


def assert_as_by_brute_force(name, tie, boxes, seed=0):
    """Boxes grow a step at a time. The last that is all of one class must be proved, and the next refuted."""
    rows, rng = GRID.sample(120, random_state=seed), random.Random(seed)
    noise = np.random.default_rng(seed).normal(size=len(rows))
    model = MODELS[name](rows, (rows.a - abs(rows.b - 2) + (rows.c % 2) + noise > 1.5) * 1)
    ruling = judge(model, [*DOMAINS, *[tie] * (tie != "true")], GRID)
    points, given = (own[GRID.eval(TIES[tie])] for own in (GRID.to_numpy(), model.predict(GRID)))
    for label in [0, 1] * (boxes // 2):
        ends = last = np.array([rng.choice(points[given == label])] * 2)
        while (given[((ends[0] <= points) & (points <= ends[1])).all(axis=1)] == label).all():
            last, ends, side = ends, ends.copy(), rng.randrange(2)
            ends[side, rng.randrange(3)] += 2 * side - 1
        for box, holds in ((last, True), (ends, False)):
            found = ruling(dict(zip(GRID, box.T.tolist(), strict=True)), label)
            assert found.holds is holds and (holds or "does not suffice" in found.cause), (box, label, found)
