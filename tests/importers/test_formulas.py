"""statsmodels' formulas, under each engine that it can use."""

import pickle

import numpy as np
import pandas as pd
import pytest
from deployed import assert_contract, table
from formula_models import formula_classes

import suffice

sm = pytest.importorskip("statsmodels.api")
smf = pytest.importorskip("statsmodels.formula.api")
pytestmark = pytest.mark.filterwarnings("ignore")

FRAME, TARGET = table(holes=False)
FRAME = FRAME.assign(
    owner=FRAME.age % 3 == 0, floor=pd.Categorical(FRAME.age % 4, [3, 1, 0, 2]), **{"net pay": FRAME.income % 977}
)


@pytest.fixture(params=["patsy", "formulaic"])
def engine(request, monkeypatch):
    pytest.importorskip(request.param)
    if (options := getattr(pytest.importorskip("statsmodels.formula"), "options", None)) is not None:
        monkeypatch.setattr(options, "formula_engine", request.param)
    elif request.param != "patsy":
        pytest.skip("this statsmodels has only patsy")
    return request.param


def fit(terms, frame=FRAME, **names):
    return smf.logit(f"y ~ {terms}", frame.assign(y=TARGET), eval_env={"np": np, "pd": pd} | names).fit(disp=0)


def meets_the_contract(model, names, frame=FRAME):
    return assert_contract(model, frame[[name for name in frame if name in names]], formula_classes(model), reasons=1)


TERMS = {
    "C(job, Treatment('cook')) + owner + floor + standardize(np.log1p(income))": "job owner floor income",
    "0 + C(debts, Helmert) + Q('net pay') + I(3 - np.sqrt(age + 1) * 2) + I(town == 'Ely')": "debts,net pay,age,town",
    "pd.cut(age, [17, 30, 45.5, np.inf]) + I((debts > 0) & (debts != 3)) + np.minimum(income, 33000) "
    "+ job.isin(['cook', 'pilot'])": "age debts income job",
}


@pytest.mark.parametrize("terms", TERMS)
def test_terms_of_one_column_meet_the_contract(engine, terms):
    meets_the_contract(fit(terms), TERMS[terms].split("," if "," in TERMS[terms] else " "))


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("age:debts", "interaction age:debts.*column of its own"),
        ("I(debts / income)", "mixes the columns debts and income"),
        ("I(age ** 2)", r"term I\(age \*\* 2\).*pd.cut"),
        ("I(1 / age)", "term I"),
        ("I(age - age.mean())", "term I"),
        ("pd.cut(age, 3)", "term pd.cut"),
        ("bs(age, df=3)", "term bs"),
        ("np.log(100 - age)", "term np.log"),
        ("I(job > 'd')", "term I"),
        ("age + np.log(age)", "'age' through a curve and in another way"),
        ("1", "only an intercept"),
    ],
)
def test_other_terms_are_refused_by_name(engine, term, message):
    with pytest.raises(suffice.ModelError, match=message):
        suffice.Explainer(fit(term), data=FRAME)


@pytest.mark.parametrize("engine", ["patsy"], indirect=True)
def test_a_name_counts_by_the_object_that_it_stands_for(engine):
    for name in ("log", "center", "I"):
        with pytest.raises(suffice.ModelError, match=rf"term {name}\(debts\)"):
            suffice.Explainer(fit(f"{name}(debts)", **{name: np.abs}), data=FRAME)
    edges = [17, 40, np.inf]
    model = fit("root(income / unit) + pd.cut(age, edges)", root=np.sqrt, unit=1000, edges=edges)
    explainer, before = meets_the_contract(model, ["income", "age"]), formula_classes(model)(FRAME[:9])
    edges[1] = 20
    again = pickle.loads(pickle.dumps(explainer))
    assert [again.why(row).prediction for row in FRAME[:9].to_dict("records")] == list(before)


def test_a_target_of_text_keeps_its_names_though_predict_gives_the_first(engine):
    frame = FRAME.assign(paid=np.where(TARGET, "yes", "no"))
    model = smf.glm("paid ~ income + age", frame, family=sm.families.Binomial()).fit()
    richest = frame.loc[[frame.income.idxmax()]]
    share = model.predict(richest).item()
    assert share < 0.2
    assert suffice.Explainer(model, data=frame).why(richest).prediction == "yes"
    assert suffice.Explainer(model, data=frame, threshold=share / 2).why(richest).prediction == "no"


def test_a_pole_is_stated_and_verify_reads_the_model_again(engine, tmp_path):
    explainer = suffice.Explainer(fit("np.log(income) + job"), data=FRAME)
    assert "np.log(income) is finite" in explainer.why(FRAME.iloc[0]).space
    with pytest.raises(suffice.RowError, match="income"):
        explainer.why({"income": 0, "job": "cook"})
    model = fit("center(income) + job + owner")
    suffice.Explainer(model, data=FRAME).why_to_file(FRAME[:1], tmp_path / "run.jsonl")
    assert suffice.verify(model, tmp_path / "run.jsonl").holds


def test_a_row_is_refused_just_where_predict_gives_no_probability(engine):
    frame = table()[0]
    model = fit("pd.cut(age, [17, 40, 80]) + job + I(debts > 0)", frame)
    explainer = suffice.Explainer(model, data=frame)
    row = {"age": 80, "job": "cook", "debts": np.nan}
    for change in ({"age": 80.5}, {"age": 17}, {"job": None}):
        assert model.predict(pd.DataFrame([row, row | change])).isna().tolist() == [False, True]
        with pytest.raises(suffice.RowError, match=next(iter(change))):
            explainer.why(row | change)
    assert explainer.why(row).prediction == formula_classes(model)(pd.DataFrame([row]))[0]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_comparison_follows_the_type_of_its_column(engine, dtype):
    frame = pd.DataFrame({"rate": np.where(TARGET + (FRAME.age % 5 == 0), 0.2, 0.1)}).astype(dtype)
    frame.loc[:20, "rate"] = 0.0
    model = fit("I(rate > 0.1)", frame)
    explainer, rows = suffice.Explainer(model, data=frame), frame.drop_duplicates()
    assert [explainer.why(rows[at : at + 1]).prediction for at in range(3)] == list(formula_classes(model)(rows))


def test_whole_numbers_that_can_overflow_are_refused():
    frame = FRAME.astype({"age": "int8"})
    with pytest.raises(suffice.ModelError, match="overflow in int8"):
        suffice.Explainer(fit("I(age * 2)", frame), data=frame)


@pytest.mark.parametrize(("engine", "dtype"), [("patsy", "int16"), ("formulaic", "float32")], indirect=["engine"])
def test_narrow_columns_go_through_curves(engine, dtype):
    frame = FRAME.astype({"age": dtype, "debts": dtype})
    model = fit("np.log(age) + standardize(debts) + job", frame)
    reason = suffice.Explainer(model, data=frame).why(frame[:1])
    assert (formula_classes(model)(frame[reason.covers(frame)]) == reason.prediction).all()


@pytest.mark.parametrize("link", ["Probit", "CLogLog"])
def test_another_link_moves_the_cut(link):
    family = sm.families.Binomial(getattr(sm.families.links, link)())
    model = sm.GLM(TARGET, sm.add_constant(FRAME[["income"]]), family).fit()
    edge = (family.link(0.2) - model.params["const"]) / model.params["income"]
    incomes = edge + np.array([-1e-3, -1e-9, 1e-9, 1e-3])
    explainer = suffice.Explainer(model, data=FRAME, threshold=0.2)
    assert list(model.predict(sm.add_constant(incomes)) >= 0.2) == [0, 0, 1, 1]
    assert [explainer.why({"income": income}).prediction for income in incomes] == [0, 0, 1, 1]


def test_a_constrained_fit_which_holds_a_second_model_is_read():
    model = smf.glm("y ~ income + debts + age", FRAME.assign(y=TARGET), family=sm.families.Binomial())
    meets_the_contract(model.fit_constrained("debts = age"), ["income", "debts", "age"])


@pytest.mark.parametrize("engine", ["formulaic"], indirect=True)
def test_a_pickle_that_another_engine_has_opened_is_refused(engine, monkeypatch):
    stored = pickle.dumps(fit("age + owner"))
    monkeypatch.setattr("statsmodels.formula.options.formula_engine", "patsy")
    with pytest.raises(suffice.ModelError, match="no longer gives the columns"):
        suffice.Explainer(pickle.loads(stored), data=FRAME)
