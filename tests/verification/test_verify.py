"""`verify` accepts what the search finds, for every family, and rejects each kind of false claim."""

import copy
import json
import random
import subprocess
import sys
import warnings

import deployed
import joblib
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import full_lines as read
from support import shared
from worlds import FAMILIES, MORE_FAMILIES, make_world

import suffice
from suffice import verify


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def respell(record):
    """Makes a forged result agree with itself, so that only a proof or a replay can tell."""
    record["features"] = [condition["feature"] for condition in record["conditions"]]
    texts = (
        " and ".join(condition["text"] for condition in [*record["conditions"], *record.get("rule_bounds", ())])
        or "true"
    )
    record["rule"] = f"{texts} -> {record['prediction']}"
    for part in {"main", "provisos"} & record.keys():
        record[part] = [own for own in record[part] if own["feature"] in record["features"]]
    record["witnesses"] = {name: row for name, row in record["witnesses"].items() if name in record["features"]}
    if not record["conditions"]:
        record["proved"] = "Proved: no condition is needed, as every row of the space gets it."


def assert_both_ways(model, path, seed=0, **options):
    """The results hold. They are minimal, so each is false without any one of its conditions."""
    found, records = verify(model, path, n_jobs=1, **options), read(path)
    assert found.holds and found.checked["sufficient"] == found.checked["classes"] == len(records), found
    assert found.checked["witnesses"] == sum(len(record["features"]) for record in records)
    assert not [cause for cause in found.uncertified if "checker refused" in cause], found
    forged = [record for record in records if record["conditions"]]
    for record in forged:
        del record["conditions"][random.Random(seed + record["row"]).randrange(len(record["conditions"]))]
        respell(record)
    found = verify(model, write(path.with_name("forged.jsonl"), records), n_jobs=1, **options)
    assert [row for row, _ in found.faults] == [record["row"] for record in forged], found
    assert all("does not suffice" in fault for _, fault in found.faults)
    return len(forged)


@pytest.mark.parametrize("family", FAMILIES + MORE_FAMILIES)
def test_every_family_under_random_constraints(family, tmp_path):
    forged = 0
    for seed, kind in enumerate(["pcpi", "axp", "axpc", "broad"]):
        if world := make_world(seed, family):
            rows, path = world.rows[world.feasible].sample(3, replace=True, random_state=0), tmp_path / f"{seed}.jsonl"
            world.explainer().why_to_file(rows, path, 1, kind=kind, why_not=True, protected=["a"])
            forged += assert_both_ways(world.model, path, seed)
    assert forged


def piped(last):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    words = OneHotEncoder(handle_unknown="ignore")
    return make_pipeline(make_column_transformer((numbers, deployed.NUMBERS), (words, deployed.WORDS)), last)


def as_categories(frame):
    return frame.astype(dict.fromkeys(deployed.WORDS, "category"))


def with_none(frame):
    return frame.assign(job=frame.job.astype(object).where(frame.job.notna(), None))


def lightgbm():
    return pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=6, min_data_per_group=5, verbose=-1)


def catboost():
    settings = {"cat_features": deployed.WORDS, "one_hot_max_size": 9, "verbose": 0, "allow_writing_files": False}
    return pytest.importorskip("catboost").CatBoostClassifier(8, depth=3, thread_count=1, **settings)


DEPLOYED = {
    "sparse XGBoost": (lambda: piped(xgboost.XGBClassifier(n_estimators=6, max_depth=3)), None),
    "float32 forest": (
        lambda: piped(RandomForestClassifier(4, max_depth=4, random_state=0)),
        lambda frame: frame.astype(dict.fromkeys(deployed.NUMBERS, np.float32)),
    ),
    "logistic with None": (lambda: piped(LogisticRegression()), with_none),
    "network": (lambda: piped(MLPClassifier((4,), solver="lbfgs", max_iter=40, random_state=0)), None),
    "histogram": (lambda: HistGradientBoostingClassifier(max_iter=6), as_categories),
    "LightGBM": (lightgbm, as_categories),
    "CatBoost": (catboost, lambda frame: frame.fillna({"job": "none"})),
    "learned tree": (lambda: suffice.OptimalTreeClassifier(max_depth=2), None),
}


@pytest.mark.parametrize("name", DEPLOYED)
def test_models_over_real_numbers_and_text(name, tmp_path):
    (make, convert), (frame, target) = DEPLOYED[name], deployed.table(rows=120)
    frame = convert(frame) if convert else frame
    with warnings.catch_warnings(action="ignore"):
        model = make().fit(frame, target)
    constraints = ["age is integer", "18 <= age <= 70", "debts is missing or debts <= age - 15"]
    suffice.Explainer(model, constraints, frame).why_to_file(frame[:3], tmp_path / "r.jsonl", 1, why_not=True)
    bounded = "within the bounds" in read(tmp_path / "r.jsonl")[0]["run"]["space"]
    assert bounded == (name in ("logistic with None", "network"))
    joblib.dump(model, tmp_path / "model.joblib")
    assert assert_both_ways(tmp_path / "model.joblib", tmp_path / "r.jsonl", allow_pickle=True) == 3


def test_a_published_model_without_names_and_adults_rule_breaking_rows(cli, adult, tmp_path):
    zoo, path = shared("boosted/zoo"), tmp_path / "zoo.jsonl"
    assert cli("why", zoo / "model.json", zoo / "instances.csv", "--row=3", "--out", path)[0] == 0
    assert assert_both_ways(zoo / "model.json", path) == 1
    (model, frame), constraints = adult, shared("tables/adult.constraints")
    suffice.Explainer(model, constraints).why_to_file(frame.iloc[[575, 7109, 27141, 7]], tmp_path / "adult.jsonl", 1)
    found = verify(model, tmp_path / "adult.jsonl", constraints, time_limit=None)
    assert found.holds and (found.checked["refusals"], found.checked["sufficient"]) == (3, 1)


@pytest.fixture(scope="module")
def results(loans, tmp_path_factory):
    """A refusal, an approval, a row whose age decides it, and one that breaks a constraint."""
    path = tmp_path_factory.mktemp("verify") / "results.jsonl"
    explainer = suffice.Explainer(loans.model, loans.constraints, loans.data, labels=loans.labels)
    flips = next(n for n in range(2000) if explainer.protected(loans.data.iloc[n], ["debt_ratio"]).flips)
    rows = loans.data.iloc[[34, 0, flips, 1]].reset_index(drop=True)
    rows.loc[3, "age"] = 12
    explainer.why_to_file(rows, path, 1, kind="pcpi", why_not=True, fixed=["age"], protected=["debt_ratio"])
    return path


def test_it_says_what_it_checked_and_what_it_did_not(cli, loan_files, results):
    model, constraints = loan_files / "model.json", loan_files / "loans.constraints"
    status, out, _ = cli("verify", model, results, "--constraints", constraints)
    assert status == 0 and out.startswith("Verified: ") and "class 0 called approved, class 1 called refused" in out
    checked, unchecked = out.split("Not checked:")
    assert "3 of 3 rows proved again" in checked and "1 confirmed" in checked
    assert "no other reason is more general" in unchecked and "ones that you intend" not in unchecked
    status, out, _ = cli("verify", model, results, "--sample=1")
    assert status == 0 and out.startswith("Verified on a sample") and "the 2 reasons outside the sample" in out
    status, out, _ = cli("verify", model, results, "--time-limit=0", "--json")
    assert status == 1 and json.loads(out)["holds"] is None and len(json.loads(out)["undecided"]) == 3


def test_proofs_can_run_side_by_side_in_threads(loans, results):
    with joblib.parallel_config("threading"):
        assert verify(loans.model, results, n_jobs=3).checked["sufficient"] == 3


def income(record):
    return next(condition for condition in record["conditions"] if condition["feature"] == "income")


def widen_the_bound(records):
    income(records[0])["high"] += 2000


def widen_the_bound_by_one_float(records):
    income(records[0])["high"] = float(np.nextafter(income(records[0])["high"], np.inf))


def widen_the_printed_bound(records):
    income(records[0])["text"] = f"income <= {income(records[0])['high'] + 2000}"
    respell(records[0])


def use_the_row_as_a_witness(records):
    records[0]["witnesses"]["income"] = records[0]["values"]


def swap_witnesses(records):
    witnesses = records[0]["witnesses"]
    first, second = list(witnesses)[:2]
    witnesses[first], witnesses[second] = witnesses[second], witnesses[first]


def change_the_class(records):
    records[0]["run"]["options"] |= {"why_not": False, "protected": []}
    for record in records[:3]:
        del record["protected"], record["why_not"]
    records[0]["prediction"] = "approved"
    respell(records[0])


def hide_a_flip(records):
    records[2]["protected"] |= {"verdict": "independent", "flips": False}


def change_a_fixed_feature(records):
    change = records[0]["why_not"]
    change["features"].append("age")
    change["changes"]["age"] = change["example"]["age"] = 99


def loosen_a_condition(ending):
    def forge(records):
        income(records[0])["text"] += ending
        respell(records[0])

    return forge


FORGERIES = [
    (loosen_a_condition(" or income < 0"), "means something else"),
    (loosen_a_condition(" # the rest is a comment"), "cannot be read"),
    (lambda records: records[0]["why_not"].update(rule="age = 99 (was 30) -> approved"), "change that it prints"),
    (lambda records: records[0]["why_not"].update(possible=False), "both possible and not"),
    (lambda records: records[2].pop("protected"), "protected is absent"),
    (lambda records: records[2]["protected"].update(flips=False), "disagrees with itself"),
    (lambda records: records[1]["protected"].update(features=["age"]), "or with the run"),
    (widen_the_bound, "does not suffice"),
    (widen_the_bound_by_one_float, "does not suffice"),
    (widen_the_printed_bound, "does not suffice"),
    (use_the_row_as_a_witness, "gives the witness for 'income' the class refused"),
    (swap_witnesses, "does not meet"),
    (change_the_class, "gives the row the class refused"),
    (hide_a_flip, "its verdict on the protected features"),
    (change_a_fixed_feature, "changes 'age', which it may not"),
    (lambda records: records[0]["witnesses"]["income"].update(age=5), "outside the space"),
    (lambda records: records[0]["witnesses"].pop("income"), "not one for each condition"),
    (lambda records: records[0].pop("witnesses"), "witnesses are absent"),
    (lambda records: records[0]["conditions"].pop(), "features and its conditions differ"),
    (lambda records: records[0].update(rule="true -> refused"), "not what its conditions"),
    (lambda records: records[0].update(kind="axpc"), "not of the run's kind"),
    (lambda records: records[0]["values"].update(income=10**6), "the row does not meet income"),
    (lambda records: records[0]["why_not"]["changes"].update(income=1), "does not make the change"),
    (lambda records: records[2]["protected"].update(example=records[2]["values"]), "gives its flip"),
    (lambda records: records[3]["values"].update(records[1]["values"]), "breaks none"),
    (lambda records: records[1].update(error="none"), "both refused and explained"),
    (lambda records: records.pop(1), "once and in order"),
    (lambda records: records.append(records[1]), "once and in order"),
]


@pytest.mark.parametrize(("forge", "fault"), FORGERIES, ids=[f"{n}-{fault}" for n, (_, fault) in enumerate(FORGERIES)])
def test_a_false_claim_is_rejected(forge, fault, cli, loan_files, results, tmp_path):
    records = read(results)
    forge(records)
    status, out, _ = cli("verify", loan_files / "model.json", write(tmp_path / "forged.jsonl", records))
    assert status == 1 and out.startswith("Rejected") and fault in out.split("Checked:")[0], out


def test_another_model_or_other_constraints_are_rejected(cli, loans, loan_files, results, tmp_path):
    other = copy.deepcopy(loans.model).fit(loans.data[:500], loans.model.predict(loans.data[:500]))
    other.save_model(tmp_path / "other.json")
    status, _, err = cli("verify", tmp_path / "other.json", results)
    assert status == 2 and "another model" in err
    records = read(results)
    suffice.Explainer(other).why_to_file(loans.data[:1], tmp_path / "other.jsonl", 1)
    records[0]["run"]["model"] = read(tmp_path / "other.jsonl")[0]["run"]["model"]
    assert verify(other, write(tmp_path / "relabelled.jsonl", records), n_jobs=1).holds is False
    assert "other constraints" in str(verify(loans.model, results, loans.constraints[1:], sample=0))
    assert verify(loans.model, results, loans.constraints[::-1], sample=0)


@pytest.mark.parametrize("constraints", [["0 <= a <= 9", "0 <= b <= 9"], []])
def test_a_dropped_condition_cannot_hide_in_narrowed_bounds(constraints, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 10, (200, 2)), columns=["a", "b"])
    model = LogisticRegression().fit(frame, frame.a + frame.b > 12)
    suffice.Explainer(model, constraints, frame).why_to_file([{"a": 7, "b": 7}], tmp_path / "r.jsonl", 1)
    [record] = read(tmp_path / "r.jsonl")
    assert record["features"] == ["a", "b"] and verify(model, tmp_path / "r.jsonl", constraints)
    record["conditions"].pop()
    record["bounds"]["b"], record["witnesses"]["a"] = [9, 9], {"a": 0, "b": 9}
    record["values"]["b"] = 9
    respell(record)
    assert "does not suffice" in str(verify(model, write(tmp_path / "forged.jsonl", [record]), constraints))


def test_the_results_can_be_held_against_the_table(cli, loans, loan_files, tmp_path):
    frame = loans.data[3:7].assign(id=["007", "7", "x", None], income=[1e4, 2e4, "?", 4e4]).rename(columns=str.title)
    model, rows, path = loan_files / "model.json", tmp_path / "rows.csv", tmp_path / "r.jsonl"
    frame.to_csv(rows, index=False, sep=";")
    cli("why", model, rows, "--out", path)

    def verified(records):
        return cli("verify", model, write(tmp_path / "f.jsonl", records), "--rows", rows, "--sample=0")[:2]

    status, out = verified(records := read(path))
    assert status == 0 and "4 compared" in out and "1 confirmed" in out and "those of your" not in out
    records[0]["extra"], records[1]["extra"] = records[1]["extra"], records[0]["extra"]
    assert "its 'Id' is '7', but your table has '007'" in verified(records)[1]
    records = read(path)[:3]
    records[0]["run"]["rows"]["count"], records[2]["values"]["age"] = 3, 1
    status, out = verified(records)
    assert status == 1 and "each of your 4 rows" in out and "row 2: its 'age' is 1" in out
    suffice.Explainer(loans.model).why_to_file(loans.data[4:6], path := tmp_path / "p.jsonl", 1)
    assert verify(loans.model, path, rows=loans.data[4:6], sample=0)
    assert len(verify(loans.model, path, rows=loans.data[5:7], sample=0).faults) == 2


def test_a_file_cannot_pass_a_column_of_numbers_off_as_text(tmp_path):
    model = suffice.Rules([("a > 5 and b > 5", 1)])
    suffice.Explainer(model).why_to_file([{"a": None, "b": 9}], tmp_path / "r.jsonl", 1)
    [record] = read(tmp_path / "r.jsonl")
    record["run"]["features"][0]["values"], record["conditions"] = ["word"], []
    respell(record)
    assert "does not suffice" in str(verify(model, write(tmp_path / "forged.jsonl", [record])))


def test_a_damaged_file_gets_a_verdict_or_one_message(cli, loan_files, results, tmp_path):
    rng, statuses = random.Random(0), set()
    for attempt in range(60):
        holder = records = read(results)
        while isinstance(inner := holder[key := rng.choice([*_keys(holder)])], dict | list) and inner:
            if holder is not records and rng.random() < 0.3:
                break
            holder = inner
        holder[key] = rng.choice([None, "x", -1, 10**400, [], {}, [[]], {"x": 1}, True])
        path = write(tmp_path / f"{attempt}.jsonl", records)
        statuses.add(cli("verify", loan_files / "model.json", path, "--sample=1")[0])
        assert cli("export", path, tmp_path / f"{attempt}.parquet")[0] in (0, 2)
        assert cli("report", path, "--out", tmp_path / f"{attempt}.html")[0] in (0, 2)
    assert statuses == {0, 1, 2}


def _keys(holder):
    return holder if isinstance(holder, dict) else range(len(holder))


def test_verifying_calls_no_oracle_and_runs_in_a_process_with_other_hashes(tmp_path):
    frame, target = deployed.table(rows=80)
    model = piped(RandomForestClassifier(3, max_depth=3, random_state=0)).fit(frame, target)
    suffice.Explainer(model, ["age >= 18"], frame).why_to_file(frame[:2], tmp_path / "r.jsonl", 1)
    joblib.dump(model, tmp_path / "m.joblib")
    script = """
import sys
from suffice.verification import verify
called = set()
sys.setprofile(lambda frame, *_: called.add(frame.f_globals.get("__name__")))
found = verify("m.joblib", "r.jsonl", allow_pickle=True, n_jobs=1)
sys.setprofile(None)
print(found.holds, *(name for name in called if str(name).startswith("suffice.")))
"""
    warm = "import joblib; joblib.load('m.joblib')"
    done = subprocess.run([sys.executable, "-c", warm + script], cwd=tmp_path, capture_output=True, text=True)
    holds, *modules = done.stdout.split()
    assert holds == "True" and "suffice.verification.checker" in modules, done.stderr
    search = "suffice.oracles", "suffice.reasoning", "suffice.constraints"
    assert {name for name in modules if name.startswith(search)} == {
        "suffice.constraints.syntax",
        "suffice.constraints.parser",
    }


def test_a_result_cannot_narrow_its_proof_unseen(tmp_path):
    frame = pd.DataFrame({"income": np.arange(100.0)})
    model = LogisticRegression().fit(frame, frame.income > 50)
    for name, constraints in (("bounded", ["0 <= income <= 100"]), ("open", [])):
        suffice.Explainer(model, constraints, frame).why_to_file(frame[10:11], path := tmp_path / f"{name}.jsonl")
        [record] = read(path)
        space = "all rows, within 10 <= income <= 10"
        record |= {"conditions": [], "bounds": {"income": [10, 10]}, "space": space}
        respell(record)
        found = verify(model, write(path, [record]), n_jobs=1)
        assert "does not suffice" in str(found) if constraints else "narrowest are 10 <= income <= 10" in str(found)


def test_a_model_without_names_must_have_had_the_columns_in_the_tables_order(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(18, 80, (60, 2)), columns=["age", "score"])
    model = xgboost.XGBClassifier(n_estimators=3).fit(frame.to_numpy(), frame.age > 50)
    swapped = frame[["score", "age"]]
    suffice.Explainer(model, data=swapped).why_to_file(swapped[:4], path := tmp_path / "results.jsonl")
    assert verify(model, path, rows=swapped[:4], n_jobs=1)
    assert verify(model, path, rows=frame[:4], n_jobs=1).holds is False
    assert "in this order: score, age" in str(verify(model, path, n_jobs=1))


def test_nothing_is_called_verified_unless_a_reason_was_proved(loans, tmp_path):
    explainer = suffice.Explainer(loans.model, loans.constraints)
    explainer.why_to_file(loans.data[:2].assign(age=3), tmp_path / "refused.jsonl")
    found = verify(loans.model, tmp_path / "refused.jsonl")
    assert found.holds is None and str(found).startswith("No row has a reason")
    explainer.why_to_file(loans.data[:2], tmp_path / "good.jsonl")
    assert str(verify(loans.model, tmp_path / "good.jsonl", sample=0)).startswith("Evidence replayed")
