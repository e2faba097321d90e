"""The real objects of shap, lime and anchor-exp, and the `audit` and `notice` commands."""

import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import like

import suffice

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::PendingDeprecationWarning")


def top(names, weights, k):
    return tuple(pd.Series(np.abs(weights), list(names)).sort_values(ascending=False, kind="stable").index[:k])


@pytest.fixture(scope="module")
def iris():
    frame, target = load_iris(return_X_y=True, as_frame=True)
    model = RandomForestClassifier(9, max_depth=3, random_state=0).fit(frame, target)
    return model, frame, suffice.Explainer(model, data=frame, missing=False)


@pytest.fixture(scope="module")
def mixed():
    """Categories with awkward names, tiny numbers, and the coded matrix that LIME and Anchor take."""
    rng = np.random.default_rng(0)
    names = {0: ["<0", "a=b", "no_checking"], 2: ["no", "yes"]}
    coded = np.column_stack([rng.integers(0, 3, 400), rng.random(400) / 200, rng.integers(0, 2, 400), rng.random(400)])
    columns = ["status", "tiny rate", "status_known", "age"]

    def decode(matrix):
        frame = pd.DataFrame(matrix, columns=columns)
        return frame.assign(
            **{columns[at]: pd.Categorical.from_codes(matrix[:, at].astype(int), names[at]) for at in names}
        )

    target = (coded[:, 0] == 1) & (coded[:, 1] > 0.001) | (coded[:, 2] == 1) & (coded[:, 3] > 0.8)
    model = xgboost.XGBClassifier(n_estimators=10, max_depth=3, enable_categorical=True).fit(decode(coded), target)
    return model, coded, columns, names, decode, target


def test_shap_with_two_classes(loans):
    shap = pytest.importorskip("shap")
    explainer, rows = suffice.Explainer(loans.model, loans.constraints, loans.data), loans.data.iloc[:12]
    values = shap.TreeExplainer(loans.model)(rows)
    for number in range(len(rows)):
        row = rows.iloc[number]
        audit = explainer.audit(row, values[number])
        assert audit.source == "SHAP"
        assert audit.features == top(rows, values.values[number], len(explainer.why(row, "pcpi").features))
        assert audit.sufficient == explainer.check(row, audit.features, kind="waxpc").holds
        weights = values.values[number]
        named = pd.Series(weights, rows.columns)
        for form in (values[number : number + 1], weights, weights.tolist(), named, dict(named), named.to_frame().T):
            assert explainer.audit(row, form, k=3).features == top(rows, weights, 3)
    text = str(explainer.audit(rows.iloc[0], values[0], k=0))
    assert "Not sufficient" in text and "do not claim" in text and "wrong" not in text
    with pytest.raises(suffice.SufficeError, match="holds 12 rows"):
        explainer.audit(rows.iloc[0], values)
    with pytest.raises(suffice.RowError, match="is of another row"):
        explainer.audit(rows.iloc[0], values[1])


def test_shap_with_three_classes_and_without_names(iris):
    shap = pytest.importorskip("shap")
    model, frame, explainer = iris
    for rows in (frame, frame.to_numpy()):
        values = shap.TreeExplainer(model)(rows)
        for number in (0, 60, 70, 120, 133):
            expected = top(frame, values.values[number, :, model.predict(frame.iloc[[number]])[0]], 4)
            for form in (values[number], values[number : number + 1], values.values[number]):
                assert explainer.audit(frame.iloc[number], form, k=4).features == expected


@pytest.mark.parametrize("prefixes", [True, False])
def test_one_hot_attributions_are_added_up(mixed, prefixes):
    shap = pytest.importorskip("shap")
    _, coded, columns, _, decode, target = mixed
    frame = decode(coded)
    steps = [("n", StandardScaler(), ["age", "tiny rate"]), ("c", OneHotEncoder(), ["status_known", "status"])]
    encoder = ColumnTransformer(steps, sparse_threshold=0, verbose_feature_names_out=prefixes)
    pipeline = make_pipeline(encoder, RandomForestClassifier(5, max_depth=4, random_state=0)).fit(frame, target)
    explainer, matrix = suffice.Explainer(pipeline, data=frame), encoder.transform(frame.iloc[:15])
    for given in (matrix, pd.DataFrame(matrix, columns=encoder.get_feature_names_out())):
        values = shap.TreeExplainer(pipeline[-1])(given)
        for number, weights in enumerate(values.values[:, :, 1]):
            totals = [weights[4:].sum(), weights[1], weights[2:4].sum(), weights[0]]
            assert explainer.audit(frame.iloc[number], values[number], k=4).features == top(columns, totals, 4)


def test_shap_of_a_linear_pipeline(mixed):
    shap = pytest.importorskip("shap")
    _, coded, columns, _, decode, target = mixed
    frame = decode(coded)
    encoder = ColumnTransformer(
        [("c", OneHotEncoder(drop="first"), ["status", "status_known"])], remainder=StandardScaler()
    )
    pipeline = make_pipeline(encoder, LogisticRegression()).fit(frame, target)
    explainer, matrix = suffice.Explainer(pipeline, data=frame), encoder.transform(frame[:50])
    values = shap.LinearExplainer(pipeline[-1], matrix)(matrix)
    for number, weights in enumerate(values.values[:6]):
        audit = explainer.audit(frame.iloc[number], values[number], k=2)
        assert audit.features == top(columns, [weights[:2].sum(), *weights[[3, 2, 4]]], 2)
        assert audit.sufficient == explainer.check(frame.iloc[number], audit.features, kind="waxpc").holds


def test_lime(mixed, iris):
    tabular = pytest.importorskip("lime.lime_tabular")
    model, coded, columns, names, decode, _ = mixed
    explainer, frame = suffice.Explainer(model), decode(coded)
    lime = tabular.LimeTabularExplainer(
        coded, feature_names=columns, categorical_features=list(names), categorical_names=names, random_state=0
    )
    for number in range(6):
        found = lime.explain_instance(
            coded[number], lambda x: model.predict_proba(decode(x)), num_features=3, num_samples=300
        )
        expected = tuple(columns[column] for column, _ in found.as_map()[1])
        assert explainer.audit(frame.iloc[number], found, k=2).features == expected[:2]
        assert explainer.audit(frame.iloc[number], found.as_list(), k=3).features == expected
    assert "ranks no more" in str(explainer.audit(frame.iloc[5], found, k=4))
    with pytest.raises(suffice.RowError, match="is of another row"):
        explainer.audit(frame.iloc[0], found)

    model, frame, explainer = iris
    lime = tabular.LimeTabularExplainer(frame.to_numpy(), random_state=0)
    ask = [frame.to_numpy()[120], lambda x: model.predict_proba(pd.DataFrame(x, columns=frame.columns))]
    found = lime.explain_instance(*ask, top_labels=1, num_samples=300)
    assert explainer.audit(frame.iloc[120], found, k=1).features == (frame.columns[found.as_map()[2][0][0]],)
    for form in (found.as_list(2), found.as_map()[2]):
        assert (
            explainer.audit(frame.iloc[120], form, k=4).features
            == explainer.audit(frame.iloc[120], found, k=4).features
        )
    with pytest.raises(suffice.SufficeError, match=r"labels=\[2\]"):
        explainer.audit(frame.iloc[120], lime.explain_instance(*ask, num_samples=300))


def test_anchor(mixed):
    tabular = pytest.importorskip("anchor.anchor_tabular")
    model, coded, columns, names, decode, _ = mixed
    frame = decode(coded)
    explainer, classes = suffice.Explainer(model, data=frame, missing=False), model.predict(frame)
    anchors = tabular.AnchorTabularExplainer(["no", "yes"], columns, coded, names)
    np.random.seed(0)
    ranges, verdicts = 0, set()
    for number in [*np.flatnonzero(classes)[:5], *np.flatnonzero(classes == 0)[:3]]:
        found = anchors.explain_instance(coded[number], lambda x: model.predict(decode(x)), beam_size=1)
        audit = explainer.audit(frame.iloc[number], found)
        assert audit.features == tuple(dict.fromkeys(columns[column] for column in found.features()))
        assert (audit.source, audit.claimed_precision) == ("Anchor", found.precision())
        # Anchor lists rows that its rule covers, and its printed bounds for "tiny rate" are all 0.00.
        rule = suffice.Rules([(audit.rule, 1)], features=columns)
        assert rule.predict(frame.iloc[[number]]) == 1
        if "tiny rate" in audit.features:
            ranges += 1
            assert any(repr(float(bound)) in audit.rule for bound in np.percentile(coded[:, 1], [25, 50, 75]))
        met = rule.predict(frame) == 1
        assert explainer.precision(frame.iloc[number], found, "data").value == np.mean(classes[met] == classes[number])
        if audit.verdict == "invalid":
            example = like(audit.counterexamples, frame)
            assert rule.predict(example) == 1 and model.predict(example) != classes[number]
        verdicts.add(audit.verdict)
    assert ranges and "invalid" in verdicts and len(verdicts) > 1
    with pytest.raises(suffice.RowError, match="does not meet"):
        explainer.audit(frame[~met].iloc[0], found)


def test_an_anchor_is_its_range_and_not_the_rows_value(iris):
    tabular = pytest.importorskip("anchor.anchor_tabular")
    model, frame, explainer = iris
    anchors = tabular.AnchorTabularExplainer(list("abc"), list(frame), frame.to_numpy())
    np.random.seed(0)
    found = anchors.explain_instance(
        frame.to_numpy()[60],
        lambda x: model.predict(pd.DataFrame(x, columns=frame.columns)),
        beam_size=1,
        threshold=0.7,
    )
    printed = " and ".join(found.names())
    for name in frame:
        printed = printed.replace(name, f"`{name}`")
    row = frame.iloc[60]
    assert explainer.precision(row, found, "data").rows == len(frame.query(printed)) > 10
    assert explainer.audit(row, found).verdict == explainer.audit(row, printed).verdict


@pytest.fixture
def files(loans, loan_files, tmp_path):
    rows = loans.data.iloc[:20]
    rows.to_csv(tmp_path / "rows.csv", index=False)
    constraints, data = loan_files / "loans.constraints", loan_files / "applications.csv"
    arguments = [loan_files / "model.json", tmp_path / "rows.csv", "--constraints", constraints, "--data", data]
    return rows, arguments, suffice.Explainer(loans.model, loans.constraints, loans.data)


@pytest.mark.parametrize("style", [{"index": False}, {}, {"sep": ";", "decimal": ",", "index": False}])
def test_command_with_attributions(cli, files, loans, tmp_path, style):
    rows, arguments, explainer = files
    weights = loans.model.get_booster().predict(xgboost.DMatrix(rows, enable_categorical=True), pred_contribs=True)[
        :, :-1
    ]
    pd.DataFrame(weights, columns=rows.columns).iloc[:, ::-1].to_csv(tmp_path / "shap.csv", **style)
    status, out, err = cli(
        "audit", *arguments, "--attributions", tmp_path / "shap.csv", "--json", "--precision", "data"
    )
    lines = [json.loads(line) for line in out.splitlines()]
    expected = [explainer.audit(rows.iloc[number], weights[number]) for number in range(20)]
    assert [(line["row"], line["verdict"], tuple(line["features"])) for line in lines] == [
        (number, audit.verdict, audit.features) for number, audit in enumerate(expected)
    ]
    assert all(line["precision"]["sufficient"] == line["sufficient"] for line in lines)
    invalid = sum(audit.verdict == "invalid" for audit in expected)
    assert status == 1 and 0 < invalid < 20
    assert f"invalid {invalid} {invalid / 20:.1%} not sufficient" in " ".join(err.split())


def test_command_with_rules_and_features(cli, files, tmp_path):
    rows, arguments, explainer = files
    status, out, _ = cli("audit", *arguments, "--rule", "income > 40000", "--summary")
    met = int((rows.income > 40000).sum())
    assert status == 1 and out.startswith(f"Audited {met} rows; {20 - met} more not meeting the rule")
    status, out, _ = cli("audit", *arguments, "--features", ",".join(rows), "--row", 3)
    assert status == 0 and "redundant" in out and "Audited" not in out
    reasons = [explainer.why(rows.iloc[number], "pcpi") for number in range(20)]
    lines = [reason.rule if number % 2 else ", ".join(reason.features) for number, reason in enumerate(reasons)]
    (tmp_path / "given.txt").write_text("\r\n".join(["# ours", *lines, ""]), encoding="utf-8-sig")
    status, out, _ = cli("audit", *arguments, "--explanations", tmp_path / "given.txt", "--summary")
    assert status == 0 and "minimal 20 100.0%" in " ".join(out.split())


def test_command_passes_over_bad_rows_and_checks_ids(cli, files, tmp_path):
    rows, arguments, _ = files
    rows.assign(id=range(100, 120), age=[5, *rows.age[1:]]).to_csv(arguments[1], index=False)
    weights = pd.DataFrame({"id": range(100, 120), "income": 1.0, "age": [0.5, np.nan] * 10})
    weights.to_csv(tmp_path / "lime.csv", index=False)
    status, _, err = cli("audit", *arguments, "--attributions", tmp_path / "lime.csv")
    assert status == 2 and "no column for 'employment', 'tenure'" in err
    weights = weights.reindex(columns=["id", *rows.columns])
    weights.assign(note="checked").rename(columns={"id": "ID"}).to_csv(tmp_path / "lime.csv", index=False)
    status, out, err = cli("audit", *arguments, "--attributions", tmp_path / "lime.csv", "-k", 2, "--json")
    lines = [json.loads(line) for line in out.splitlines()]
    assert status == 1 and "breaks a constraint" in lines[0]["error"] and "Audited 19 rows; 1 more refused" in err
    assert [line["features"] for line in lines[:3]] == [None, ["income"], ["income", "age"]]
    weights[::-1].to_csv(tmp_path / "lime.csv", index=False)
    status, _, err = cli("audit", *arguments, "--attributions", tmp_path / "lime.csv")
    assert status == 2 and "Row 0 has id = 100, but 119" in err


def test_the_rows_to_audit_are_not_the_data(cli, files):
    """One row would otherwise be the whole distribution, and any precision 100%."""
    status, _, err = cli("notice", *files[1][:4], "-k", 1, "--row", 0)
    assert status == 2 and "Give data (--data)" in err


@pytest.mark.parametrize(
    ("options", "content", "message"),
    [
        ([], None, "Give one of"),
        (["--features", "incme"], None, "Did you mean 'income'"),
        (["--rule", "age > 200"], None, "No row of the table meets"),
        (["--rule", "age > 200", "--row", 2], None, "Row 2: The row does not meet the rule"),
        (["--attributions"], "age\n1\n", "has 1 row, but the table has 20"),
        (["--attributions"], "age,bias\n" + "1,2\n" * 20, "no feature 'bias'"),
        (["--attributions"], "age,income\n" + "1,2\n" * 19 + "1,high\n", "holds 'high'"),
        (["--explanations"], "age, incme\n" * 20, "Row 0: There is no feature 'incme'"),
    ],
)
def test_command_errors(cli, files, tmp_path, options, content, message):
    if content is not None:
        (tmp_path / "given.csv").write_text(content)
        options = [*options, tmp_path / "given.csv"]
    status, _, err = cli("audit", *files[1], *options)
    assert status == 2 and message in err


def test_notice_command(cli, files):
    rows, arguments, explainer = files
    status, out, _ = cli("notice", *arguments, "-k", 1, "--row", 0, "--json")
    found, expected = json.loads(out), explainer.notice(rows.iloc[0], 1)
    assert status == 0 and found["features"] == list(expected.features) and not found["sufficient"]
    assert found["precision"]["value"] == expected.precision.value < 1
