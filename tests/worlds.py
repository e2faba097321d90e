"""Seeded small models and constraints, with every row of their space listed and classified.

Each constraint is made twice: as text for the product, and as a function of the listed rows.
"""

import itertools
import random
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import xgboost
from reference import Reference
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import suffice

FAMILIES = ("xgboost", "softmax", "forest", "soft forest", "extra trees", "tree", "rules")
MORE_FAMILIES = (
    "lightgbm",
    "catboost",
    "dart",
    "gradient",
    "histogram",
    "ada",
    "pipeline",
    "threshold",
    "linear",
    "network",
    "deep network",
    "binarised",
    "vote",
)
COLOURS = ["blue", "green", "red"]


@dataclass
class World:
    model: object
    constraints: list
    rows: pd.DataFrame  # every row of the space
    classes: np.ndarray
    feasible: np.ndarray
    in_domain: np.ndarray
    missing: bool

    def explainer(self):
        return suffice.Explainer(self.model, self.constraints, data=self.rows, missing=self.missing)

    def reference(self, row):
        cells = np.column_stack([pd.factorize(self.rows[name])[0] for name in self.rows])
        return Reference(self.rows.columns, cells, self.classes, self.feasible, self.in_domain, row)

    def locate(self, row):
        """The number of the listed row that equals a dict."""
        same = [self.rows[name].isna() if pd.isna(value) else self.rows[name] == value for name, value in row.items()]
        [number] = np.flatnonzero(np.all(same, axis=0))
        return number


def make_world(seed, family):
    """None when the constraints happen to contradict each other."""
    rng = random.Random(seed)
    missing = rng.random() < 0.6 and family != "binarised"
    values, domains = {}, []
    for name in "abcde"[: rng.randint(3, 5)]:
        colours = family in ("xgboost", "softmax", "rules", *MORE_FAMILIES)
        kind = "flag" if family == "binarised" else rng.choice(["flag", "number", "colour" if colours else "number"])
        values[name] = COLOURS if kind == "colour" else [0, 1] if kind == "flag" else [0, 1, 3]
        listed = f"{name} in {{{', '.join(map(repr, values[name]))}}}"
        if missing and rng.random() < 0.4:
            values[name], listed = [*values[name], np.nan], f"{name} is missing or {listed}"
        domains.append(listed)
    rows = pd.DataFrame(itertools.product(*values.values()), columns=list(values))
    rows = rows.astype({name: pd.CategoricalDtype(COLOURS) if "red" in own else float for name, own in values.items()})
    rows.attrs["bits"] = family == "binarised"
    feasible, in_domain, lines = np.ones(len(rows), bool), np.ones(len(rows), bool), []
    for _ in range(rng.randint(0, 3)):
        text, truth, named = statement(rng, rows, depth=rng.randint(1, 2), words=("->", "->", "<->", "or"))
        lines.append(text)
        feasible &= truth
        in_domain &= truth | (len(named) > 1)
    if not feasible.any():
        return None
    made = {"rules": rules, "binarised": binarised}.get(family)
    model, classes = made(rng, rows) if made else fitted(rng, rows, family)
    return World(model, [*domains, *lines], rows, classes, feasible, in_domain, missing)


def statement(rng, rows, depth, words=("and", "or", "->", "<->", "not")):
    """A random statement: its text, its truth on each row, and the columns that it names."""
    if depth == 0:
        return atom(rng, rows)
    word = rng.choice(words)
    (left, p, first), (right, q, second) = (statement(rng, rows, rng.randint(0, depth - 1)) for _ in range(2))
    if word == "not":
        return f"not ({left})", ~p, first
    truth = {"and": p & q, "or": p | q, "->": ~p | q, "<->": p == q}[word]
    return f"({left}) {word} ({right})", truth, first | second


def atom(rng, rows):
    numbers = list(rows.select_dtypes("number"))
    name = rng.choice(list(rows))
    column, chance = rows[name], rng.random()
    sign = rng.choice(["<", "<=", ">", ">=", "==", "!="])
    if chance < 0.1:
        return f"{name} is missing", column.isna().to_numpy(), {name}
    if name not in numbers:
        chosen = rng.sample(COLOURS, rng.randint(1, 2))
        word, truth = rng.choice([("in", column.isin(chosen)), ("not in", ~column.isin(chosen))])
        return f"{name} {word} {{{', '.join(map(repr, chosen))}}}", truth.to_numpy(), {name}
    named = rng.sample(numbers, rng.randint(2, len(numbers))) if chance < 0.4 and len(numbers) > 1 else [name]
    total = " + ".join(f"{rng.choice([1, 1, 2, -1]) if len(named) > 1 else 1} * {term}" for term in named)
    number = rng.choice([0, 1, 1, 2, 3])
    if rows.attrs.get("bits") and len(named) == 1 and sign in ("==", "!="):
        number %= 2  # a binarised network lists its inputs' values, so any other is refused as a slip
    text = f"{total if len(named) > 1 else name} {sign} {number}"
    return text, rows.eval(text).to_numpy(), set(named)


def rules(rng, rows):
    made = [(*statement(rng, rows, rng.randint(0, 2))[:2], rng.randrange(3)) for _ in range(rng.randint(1, 4))]
    model = suffice.Rules([(text, label) for text, _, label in made], default=0, features=list(rows))
    return model, np.select([truth for _, truth, _ in made], [label for _, _, label in made], 0)


def fitted(rng, rows, family):
    count, seed = rng.choice([2, 2, 3, 4]) + (family == "softmax"), rng.randrange(1000)
    sample = rows.sample(40, replace=True, random_state=seed)
    planted = rules(rng, sample)[1] % count
    labels = [*range(count), *(rng.randrange(count) if rng.random() < 0.25 else label for label in planted[count:])]
    depth, trees = rng.randint(1, 4), rng.choice([2, 4, 6])  # even, so that votes tie
    if family in MORE_FAMILIES:
        labels = [label % 2 for label in labels] if family in ("threshold", "vote") else labels
        model = piped(rng, rows, family, seed)
        with warnings.catch_warnings(action="ignore"):
            # Every value occurs once, so that none is unknown and no column is empty.
            model.fit(pd.concat([sample, each_value(rows)], ignore_index=True), [*labels, 0, 1, 0, 1])
            return model, model.predict(rows).ravel()
    boosting = {"n_estimators": trees, "max_depth": depth, "min_child_weight": 0, "enable_categorical": True}
    model = {
        "xgboost": lambda: xgboost.XGBClassifier(**boosting, base_score=rng.choice([None, 0.5])),
        "softmax": lambda: xgboost.XGBClassifier(**boosting, objective="multi:softmax"),
        "forest": lambda: RandomForestClassifier(trees, random_state=seed),
        "soft forest": lambda: RandomForestClassifier(trees, min_samples_leaf=3, random_state=seed),
        "extra trees": lambda: ExtraTreesClassifier(trees, max_depth=depth + 1, random_state=seed),
        "tree": lambda: DecisionTreeClassifier(max_depth=depth + 1, random_state=seed),
    }[family]()
    # The last column is sometimes one that the model never sees, and that only its domain names.
    seen = list(rows)[: -1 if rng.random() < 0.25 else None]
    return model.fit(sample[seen], labels), model.predict(rows[seen])


def each_value(rows):
    values = {name: np.resize(np.asarray(rows[name].unique(), dtype=object), 4) for name in rows}
    return pd.DataFrame(values).astype(rows.dtypes)


def piped(rng, rows, family, seed):
    """A model of the families that came with pipelines. Those that take only numbers get one."""
    trees, depth = rng.choice([2, 4, 6]), rng.randint(1, 3)
    if family == "lightgbm":
        small = {"min_child_samples": 1, "min_data_in_bin": 1, "min_data_per_group": 1, "cat_smooth": 0}
        lightgbm = pytest.importorskip("lightgbm")
        return lightgbm.LGBMClassifier(n_estimators=trees, learning_rate=1, num_leaves=4, verbose=-1, n_jobs=1, **small)
    if family == "histogram":
        return ensemble.HistGradientBoostingClassifier(max_iter=trees, learning_rate=0.8, min_samples_leaf=2)
    if family == "dart":
        return xgboost.XGBClassifier(
            n_estimators=trees, booster="dart", rate_drop=0.5, min_child_weight=0, enable_categorical=True
        )
    forest, logistic = RandomForestClassifier(trees, random_state=seed), LogisticRegression(C=20)
    boosted = xgboost.XGBClassifier(n_estimators=trees, max_depth=depth, min_child_weight=0)
    last = {
        "catboost": lambda: pytest.importorskip("catboost").CatBoostClassifier(
            trees, 1.0, depth, verbose=0, allow_writing_files=False, thread_count=1
        ),
        "gradient": lambda: ensemble.GradientBoostingClassifier(n_estimators=trees, learning_rate=1, random_state=0),
        "ada": lambda: ensemble.AdaBoostClassifier(
            DecisionTreeClassifier(max_depth=2), n_estimators=trees, random_state=0
        ),
        "pipeline": lambda: boosted,
        "threshold": lambda: FixedThresholdClassifier(
            rng.choice([forest, logistic, boosted]), threshold=rng.choice([0.25, 0.5, 0.7]), pos_label=rng.randrange(2)
        ),
        "vote": lambda: ensemble.VotingClassifier(
            [("a", forest), ("b", boosted), *[("c", logistic)] * rng.randrange(2)], voting=rng.choice(["soft", "hard"])
        ),
        "linear": lambda: logistic,
        "network": lambda: MLPClassifier((6,), solver="lbfgs", max_iter=30, random_state=seed),
        "deep network": lambda: MLPClassifier((4, 4), solver="lbfgs", max_iter=30, random_state=seed),
    }[family]()
    numbers = list(rows.select_dtypes("number"))
    scaled = make_pipeline(SimpleImputer(add_indicator=rng.random() < 0.5), StandardScaler())
    colours = OneHotEncoder(drop=rng.choice([None, "first"]))
    prepare = make_column_transformer((scaled, numbers), remainder=colours, sparse_threshold=rng.choice([0, 1]))
    return make_pipeline(prepare, last)


def binarised(rng, rows):
    """A random binarised network, and its classes worked out unit by unit."""
    sizes = [rows.shape[1], *(rng.randint(2, 5) for _ in range(rng.randint(0, 2))), rng.randint(1, 3)]
    weights = [[rng.choices([-1, 0, 1], [3, 1, 3], k=m) for _ in range(n)] for m, n in itertools.pairwise(sizes)]
    biases = [rng.choices([-1.5, -1, 0, 0, 0.25, 1], k=n) for n in sizes[1:]]
    values = 2 * rows.to_numpy() - 1
    for matrix, own in zip(weights, biases, strict=True):
        sums = values @ np.transpose(matrix) + own
        values = np.where(sums >= 0, 1, -1)
    classes = sums.argmax(axis=1) if sizes[-1] > 1 else (values[:, 0] + 1) // 2
    return suffice.BinarisedNetwork(weights, biases, features=list(rows)), classes
