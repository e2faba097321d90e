"""Published models and real tables."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from support import as_printed, like, shared

import suffice

BOOSTED = """ann-thyroid appendicitis biodegradation divorce ecoli glass2 ionosphere pendigits promoters segmentation
shuttle sonar spambase texture threeOf9 twonorm vowel wdbc wine-recognition wpbc zoo"""


@pytest.mark.parametrize("name", BOOSTED.split())
def test_deletion_gives_the_expected_reasons(name):
    folder = shared(f"boosted/{name}")
    rows = pd.read_csv(folder / "instances.csv")
    explainer = suffice.Explainer(folder / "model.json", data=rows)
    for expected in pd.read_csv(folder / "expected.csv", dtype={"axp": str}).itertuples():
        reason = explainer.why(rows.iloc[expected.row], "axp", widen=False)
        assert reason.complete and reason.prediction == expected.prediction
        assert reason.features == tuple(rows.columns[int(position)] for position in expected.axp.split())


def test_adult_reasons_hold_on_the_table_and_their_witnesses_replay(adult):
    model, frame = adult
    explainer = suffice.Explainer(model, shared("tables/adult.constraints"), frame)
    classes = model.predict(frame)
    for number in (0, 3, 7, 8):
        reason = explainer.why(frame.iloc[number], "pcpi")
        covered = reason.covers(frame)
        assert reason.complete and covered[number] and (classes[covered] == classes[number]).all()
        assert (as_printed(reason, frame[:500]) == covered[:500]).all()
        assert (model.predict(like(reason.witnesses.values(), frame)) != reason.prediction).all()
        for name, witness in reason.witnesses.items():
            explainer.check(witness, [], "waxpc")  # refuses an infeasible row
            assert all(witness[other] == frame[other][number] for other in reason.features if other != name)
    assert "never missing: age, education, education_num, capital_gain, capital_loss" in reason.space


def test_exactly_three_rows_of_adult_break_its_constraints(adult):
    model, frame = adult
    explainer = suffice.Explainer(model, shared("tables/adult.constraints"))
    wrong = frame.query("(relationship == 'Husband' and sex != 'Male') or (relationship == 'Wife' and sex != 'Female')")
    assert len(wrong) == 3
    for _, row in wrong.iterrows():
        with pytest.raises(
            suffice.RowError, match=rf'adult.constraints, line [23]: relationship == "{row.relationship}"'
        ):
            explainer.why(row)


def test_one_hot_groups_shorten_reasons_on_compas():
    frame = pd.read_csv(shared("tables/compas.csv"))
    target = frame.pop("Two_yr_Recidivism")
    model = xgboost.XGBClassifier(n_estimators=30, max_depth=4).fit(frame, target)
    explainer = suffice.Explainer(model, shared("tables/compas.constraints"), missing=False)
    sizes = [[len(explainer.why(frame.iloc[n], kind).features) for kind in ("axp", "axpc")] for n in range(40)]
    plain, constrained = np.sum(sizes, axis=0)
    assert constrained < plain


def test_a_default_forest_on_breast_cancer():
    frame, target = load_breast_cancer(return_X_y=True, as_frame=True)
    model = RandomForestClassifier(random_state=0).fit(frame, target)
    reason = suffice.Explainer(model, missing=False).why(frame.iloc[0], "axp", widen=False)
    assert reason.complete
    assert (model.predict(like(reason.witnesses.values(), frame)) != reason.prediction).all()
    mixed = frame.assign(**{name: frame[name][0] for name in reason.features})
    assert reason.covers(mixed).all() and (model.predict(mixed) == reason.prediction).all()
