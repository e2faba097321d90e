"""Verdicts, counterexamples, repairs and refinements, against brute force and the libraries' own `predict`."""

import random

import numpy as np
import pandas as pd
import pytest
import worlds
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import as_printed, flags_explainer, like, shared, subsets
from worlds import FAMILIES, MORE_FAMILIES, make_world

import suffice


def cases(family, seeds, rows):
    for seed in range(seeds):
        if (world := make_world(seed, family)) is not None:
            rng, explainer = random.Random(seed), world.explainer()
            for number in rng.choices(np.flatnonzero(world.feasible).tolist(), k=rows):
                yield world, explainer, number, rng


@pytest.mark.parametrize("family", FAMILIES + MORE_FAMILIES)
def test_feature_lists_equal_brute_force(family):
    verdicts = set()
    for world, explainer, number, rng in cases(family, 6 if family in FAMILIES else 3, 2):
        reference, row = world.reference(number), world.rows.iloc[number]
        sufficient, minimal = reference.sufficient(constrained=True), reference.family("axpc")
        for names in [*rng.sample(subsets(world.rows), 3), min(minimal, key=sorted), frozenset(world.rows)]:
            audit = explainer.audit(row, sorted(names), counterexamples=3)
            expected = "minimal" if names in minimal else "redundant" if names in sufficient else "invalid"
            assert audit.verdict == expected
            verdicts.add(expected)
            repaired = frozenset(audit.repaired.features)
            smallest = frozenset(explainer.audit(row, sorted(names), smallest=True).repaired.features)
            assert repaired in minimal and smallest in minimal and audit.complete
            assert (world.classes[audit.repaired.covers(world.rows)] == reference.label).all()
            refuting = {n for n in reference.coverage(names) if world.classes[n] != reference.label}
            located = [world.locate(example) for example in audit.counterexamples]
            assert located == audit.data_rows and set(located) <= refuting
            assert len(set(located)) == min(3, len(refuting))
            if expected == "invalid":
                assert audit.optimal and len(repaired & names) == max(len(other & names) for other in minimal)
                assert len(smallest - names) == min(len(other - names) for other in minimal)
            else:
                assert repaired <= names and smallest <= names
                assert len(smallest) == min(len(other) for other in minimal if other <= names)
    assert verdicts == {"invalid", "redundant", "minimal"}


@pytest.mark.parametrize("family", ["xgboost", "rules", "linear"])
def test_rules_equal_brute_force(family):
    verdicts = set()
    for world, explainer, number, rng in cases(family, 10, 3):
        drawn = (worlds.statement(rng, world.rows, rng.randint(0, 1), ("or", "->", "<->", "not")) for _ in range(12))
        parts = {}  # one for each set of columns, as the parts about one column are one condition
        for text, truth, named in drawn:
            if truth[number]:
                parts.setdefault(frozenset(named), (f"({text})", truth))
        parts = list(parts.values())[: rng.randint(1, 4)]
        label = world.classes[number]

        def refuting(kept, world=world, label=label):
            met = np.all([world.feasible, *(truth for _, truth in kept)], axis=0)
            return set(np.flatnonzero(met & (world.classes != label)).tolist())

        for part in parts.copy() if rng.random() < 0.5 else ():  # so that some are minimal
            rest = [other for other in parts if other is not part]
            parts = parts if refuting(rest) else rest
        audit = explainer.audit(world.rows.iloc[number], " and ".join(text for text, _ in parts) or "true")
        spare = any(not refuting(parts[:index] + parts[index + 1 :]) for index in range(len(parts)))
        assert audit.verdict == ("invalid" if refuting(parts) else "redundant" if spare else "minimal")
        assert {world.locate(example) for example in audit.counterexamples} <= refuting(parts)
        verdicts.add(audit.verdict)
        repaired = audit.repaired
        covered = as_printed(repaired, world.rows) & world.feasible
        assert covered[number] and (world.classes[covered] == label).all()
        assert list(repaired.witnesses) == list(repaired.features)
        for name, witness in repaired.witnesses.items():
            others = " and ".join(str(c) for c in repaired.conditions if c.feature != name) or "true"
            at = world.locate(witness)
            assert world.feasible[at] and world.classes[at] != label
            assert suffice.Rules([(others, 1)], features=list(world.rows)).predict(world.rows.iloc[[at]])[0] == 1
    assert verdicts == {"invalid", "redundant", "minimal"}


@pytest.mark.parametrize("family", ["xgboost", "rules"])
def test_built_counterexamples_are_all_there_are(family):
    total = 0
    for seed in range(12):
        world = make_world(seed, family)
        if world is None or len(getattr(world.model, "feature_names_in_", world.rows.columns)) < world.rows.shape[1]:
            continue
        explainer = suffice.Explainer(world.model, world.constraints, missing=world.missing)
        number = int(np.flatnonzero(world.feasible)[0])
        reference, names = world.reference(number), list(world.rows)[:1]
        refuting = [n for n in reference.coverage(frozenset(names)) if world.classes[n] != reference.label]
        audit = explainer.audit(world.rows.iloc[number], names, counterexamples=1000)
        assert sorted(map(world.locate, audit.counterexamples)) == sorted(refuting)
        assert audit.data_rows == [None] * len(refuting)
        total += len(refuting)
    assert total > 20


def test_bounds_between_the_models_cuts():
    """A rule's bounds need not be thresholds, and its counterexamples must still meet it."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(0, 10, (60, 3)).round(1), columns=list("abc"))
    model = RandomForestClassifier(3, max_depth=3, random_state=0).fit(frame, frame.a + frame.b > 10)
    steps = np.arange(-0.2375, 10.5, 0.125)
    grid = pd.DataFrame(rng.choice(steps, (20_000, 3)), columns=list("abc"))
    classes, verdicts = model.predict(grid), set()
    for constraints in ([], ["a + c <= 25"]):
        explainer = suffice.Explainer(model, constraints, missing=False)
        for number in range(25):
            row, label = frame.iloc[number], model.predict(frame.iloc[[number]])[0]
            low, high = (row - rng.uniform(0.01, 2, 3)).round(3), (row + rng.uniform(0, 2, 3)).round(3)
            rule = " and ".join(f"{low[name]} < {name} <= {high[name]}" for name in "abc"[: number % 3 + 1])
            audit = explainer.audit(row, rule, counterexamples=4)
            verdicts.add(audit.verdict)
            if audit.verdict == "invalid":
                examples = like(audit.counterexamples, frame)
                assert examples.eval(rule).all() and (model.predict(examples) != label).all()
            else:
                assert (classes[grid.eval(rule)] == label).all()
            assert (classes[audit.repaired.covers(grid)] == label).all()
    assert verdicts == {"invalid", "redundant", "minimal"}


@pytest.mark.parametrize("family", ["linear", "network", "torch"])
def test_continuous_models(family):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(0, 10, (200, 3)).round(1), columns=list("abc"))
    target = (2 * frame.a + frame.b > 15).astype(int)
    if family == "torch":
        torch = pytest.importorskip("torch")
        model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.ReLU(), torch.nn.Linear(2, 2))
        state = [[[2, 1, 0], [0, 0, 0.25]], [0, 0], [[0, 1], [1, 0]], [15, 0]]
        model.load_state_dict({name: torch.tensor(own) for name, own in zip(model.state_dict(), state, strict=True)})

        def predict(rows):
            return model(torch.tensor(rows.to_numpy(), dtype=torch.float32)).argmax(axis=1).numpy()
    else:
        last = LogisticRegression() if family == "linear" else MLPClassifier((3,), solver="lbfgs", random_state=1)
        model = make_pipeline(StandardScaler(), last).fit(frame, target)
        predict = model.predict
    explainer = suffice.Explainer(model, data=frame)
    grid = pd.DataFrame(rng.uniform(frame.min(), frame.max(), (5000, 3)), columns=list("abc"))
    classes, verdicts = predict(grid), set()
    for number in range(6):
        row, label = frame.iloc[number], predict(frame.iloc[[number]])[0]
        rule = " and ".join(f"{row[name] - 0.55:.2f} < {name} <= {row[name] + 0.85:.2f}" for name in "ab")
        for given, text in ((["b"], f"b == {row.b}"), (["a"], f"a == {row.a}"), (rule, rule)):
            audit = explainer.audit(row, given, counterexamples=4)
            verdicts.add(audit.verdict)
            if audit.verdict == "invalid":
                examples = like(audit.counterexamples, frame)
                assert examples.eval(text).all() and (predict(examples) != label).all()
                assert len(examples.drop_duplicates()) == len(examples) > 1
            else:
                inside = grid[grid.eval(rule)] if given is rule else grid.assign(**row[given])
                assert (predict(inside) == label).all()
            assert audit.complete and (classes[audit.repaired.covers(grid)] == label).all()
    assert verdicts == {"invalid", "redundant", "minimal"}
    if family == "torch":
        assert explainer.audit(row, torch.tensor([[0.1, -3, 2]], requires_grad=True), k=2).features == ("b", "c")


@pytest.mark.parametrize("family", ["forest", "linear", "rules"])
def test_rules_that_add_columns(family):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(0, 10, (40, 3)).round(1), columns=list("abc"))
    frame.iloc[0] = 9.5, 9.0, 1.0
    model = {
        "forest": lambda: RandomForestClassifier(3, max_depth=3, random_state=0).fit(frame, frame.a + frame.b > 10),
        "linear": lambda: LogisticRegression().fit(frame, frame.a + frame.b > 10),
        "rules": lambda: suffice.Rules([("a > 6.5 or a > 3 and b > 4", True)], False, list("abc")),
    }[family]()
    explainer = suffice.Explainer(model, [f"0 <= {name} <= 10" for name in "abc"], frame)
    grid = pd.DataFrame(rng.uniform(0, 10, (3000, 3)), columns=list("abc"))
    product = pd.merge(frame[["a"]], frame[["b"]], how="cross").assign(c=1.0)
    row, classes, verdicts = frame.iloc[0], np.asarray(model.predict(grid)), []
    for rule in ("a + b > 7.05", "a + b > 17.05", "a + b > 17.05 and c < 5", "a - b > 0.25 or a > 9.77"):
        audit = explainer.audit(row, rule, counterexamples=30 if rule.endswith("7.05") else 2)
        verdicts.append(audit.verdict)
        assert audit.sufficient == classes[grid.eval(rule)].all() and "3 constraints" in audit.space
        if audit.verdict == "invalid":
            examples = like(audit.counterexamples, frame)
            assert examples.eval(rule).all() and not any(model.predict(examples))
        assert audit.repaired.minimal and classes[audit.repaired.covers(grid)].all()
        assert list(audit.repaired.witnesses) == list(audit.repaired.features)
        assert explainer.precision(row, rule, "data").rows == frame.eval(rule).sum()
    assert verdicts == ["invalid", "minimal", "redundant", "invalid"]
    if family == "rules":
        met = product.query("a + b > 7.05")
        assert explainer.precision(row, "a + b > 7.05").value == np.mean(model.predict(met))


def test_a_real_counterexample_has_the_rows_very_values():
    data = pd.DataFrame({"name": ["ann", "bob", "cy", "di"], "x": [1.0, 2.0, 1.0, 9.0], "y": [0, 1, 1, 1]})
    explainer = suffice.Explainer(suffice.Rules([("x < 5 and y < 1", 1)], 0, list(data)), data=data)
    assert explainer.audit(data.iloc[0], ["x"], counterexamples=2).data_rows == [2, None]
    assert explainer.audit(data.iloc[0], "x < 5", counterexamples=2).counterexamples == data[1:3].to_dict("records")
    for given in (["name", "x"], 'name == "ann"'):
        audit = explainer.audit(data.iloc[0], given)
        assert audit.data_rows == [None] and audit.counterexample["name"] == "ann"


def test_built_counterexamples_change_different_features():
    explainer = flags_explainer("a and b and c and (d or e)", list("abcde"))
    found = explainer.audit([1] * 5, [], counterexamples=4).counterexamples
    assert sorted("".join(name for name in row if not row[name]) for row in found) == ["a", "b", "c", "de"]


def test_attributions_are_not_read_by_their_order_in_a_ranking():
    matrix = np.random.default_rng(0).random((40, 3))
    explainer = suffice.Explainer(RandomForestClassifier(2, random_state=0).fit(matrix, matrix[:, 2] > 0.5))
    ranking = pd.Series([0.1, 0.2, 0.9]).sort_values(ascending=False)
    for given in (ranking, [(2, 0.9), (1, 0.2)], [("2 > 0.75", 0.9), ("0.25 < 1 <= 0.50", 0.2), ("0=1", 0.1)]):
        assert explainer.audit(matrix[0], given, k=2).features == ("x2", "x1")
    with pytest.raises(suffice.SufficeError, match="The model has no column names"):
        explainer.audit(matrix[0], ranking.rename(dict(enumerate("abc"))))


def test_pitviper_and_toad():
    zoo = pd.read_csv(shared("tables/zoo.csv")).iloc[:, :-1]
    explainer = suffice.Explainer(shared("boosted/zoo/model.json"), data=zoo, missing=False)
    pitviper = [0, 0, 1, 0, 0, 0, 1, 1, 1, 1, 1, 0, 0, 1, 0, 0]
    toad = dict(zip(zoo, [0, 0, 1, 0, 0, 1, 0, 1, 1, 1, 0, 0, 4, 0, 0, 0], strict=True))
    for anchor in (["hair", "milk", "toothed", "fins"], "not hair and not milk and toothed and not fins"):
        audit = explainer.audit(pitviper, anchor, counterexamples=5)
        assert (audit.prediction, audit.verdict) == (6, "invalid")
        assert toad in audit.counterexamples
        assert explainer.check(pitviper, audit.repaired, kind="axpc").holds
        assert explainer.audit(pitviper, audit.repaired).verdict == "minimal"


def test_repair_keeps_more_than_deletion_would():
    explainer = flags_explainer("a and c or a and b and d and e", list("abcde"))
    audit = explainer.audit([1] * 5, ["a", "b"])
    assert (audit.repaired.features, audit.added, audit.dropped) == (tuple("abde"), ("d", "e"), ())
    assert explainer.audit([1] * 5, ["a", "b"], smallest=True).repaired.features == ("a", "c")


def test_a_rules_conditions_survive_as_written():
    explainer = suffice.Explainer(suffice.Rules([("x > 0 and y > 2 or x > 50", "yes")], "no", list("xyz")))
    row = {"x": 99.5, "y": 3.5, "z": "any"}
    refined = explainer.audit(row, 'x > 1.5 and y >= 2.5 and z == "any" -> yes')
    assert (refined.verdict, refined.repaired.rule) == ("redundant", "x > 1.5 and y >= 2.5 -> yes")
    assert explainer.audit(row, "x > 1.5").repaired.rule == "x > 1.5 and y > 2 -> yes"
    assert explainer.audit(row, "x > -4").repaired.rule == "x > 50 -> yes"
    either = suffice.Explainer(suffice.Rules([("x > 50 or y > 0", "yes")], "no"))
    assert either.audit(row, "x > 1.5").repaired.rule == "x > 50 -> yes"


def test_a_long_chain_of_equivalences():
    rule = " <-> ".join(f"x > {n}" for n in range(60))  # it holds where an even number of them fail
    audit = suffice.Explainer(suffice.Rules([("x > 1", 1)])).audit([99], rule)
    assert audit.verdict == "invalid" and audit.counterexample["x"] <= 0


def test_a_printed_reason_is_minimal(loans):
    explainer = suffice.Explainer(loans.model, loans.constraints, loans.data, labels=loans.labels)
    for number in range(15):
        row = loans.data.iloc[number]
        assert explainer.audit(row, explainer.why(row).rule).verdict == "minimal"


def test_real_rows_come_first_and_are_feasible(loans):
    data = loans.data.iloc[:40].copy()
    data.loc[data.index[::2], "age"] = 5  # which the constraints rule out
    explainer = suffice.Explainer(loans.model, loans.constraints, data)
    classes = loans.model.predict(data)
    real = [number for number in range(1, 40, 2) if classes[number] != classes[1]]
    audit = explainer.audit(data.iloc[1], [], counterexamples=len(real) + 3)
    assert real and sorted(audit.data_rows[:-3]) == real and audit.data_rows[-3:] == [None] * 3
    assert (loans.model.predict(like(audit.counterexamples, data)) != classes[1]).all()
    assert explainer.audit(data.iloc[1], [], counterexamples=0).counterexample is None


def test_time_running_out_is_no_verdict(loans):
    explainer = suffice.Explainer(loans.model, loans.constraints, loans.data)
    for explanation in (["income"], "income >= 0", np.arange(7.0)):
        audit = explainer.audit(loans.data.iloc[0], explanation, time_limit=0)
        assert (audit.verdict, audit.sufficient, audit.complete, audit.repaired) == ("undecided", None, False, None)
        assert "nothing is established" in str(audit)


@pytest.mark.parametrize("explanation", ["age >= 18", ["age", "income", "tenure", "debt_ratio", "employment"]])
def test_a_stop_at_any_query_claims_nothing_false(loans, monkeypatch, explanation):
    explainer = suffice.Explainer(loans.model, loans.constraints, loans.data)
    row, classes = loans.data.iloc[0], loans.model.predict(loans.data)
    whole, search, left = explainer.audit(row, explanation), explainer.problem.oracle.search, [0]

    class Stopping:
        def __init__(self, near):
            self.inner = search(near)

        def find(self, *query):
            left[0] -= 1
            if left[0] < 0:
                raise suffice.Undecided
            return self.inner.find(*query)

    monkeypatch.setattr(explainer.problem.oracle, "search", Stopping)
    for allowed in range(200):
        left[0] = allowed
        audit = explainer.audit(row, explanation)
        assert audit.verdict in ("undecided", whole.verdict) and str(audit)
        assert audit.verdict != "invalid" or loans.model.predict(like(audit.counterexamples, loans.data)) != classes[0]
        assert audit.repaired is None or (classes[audit.repaired.covers(loans.data)] == classes[0]).all()
        if audit.complete:
            break
    assert allowed > 2 and audit == whole


@pytest.mark.parametrize(
    ("explanation", "options", "message"),
    [
        (["incme"], {}, "no feature 'incme'. Did you mean 'income'"),
        ("incme > 3", {}, "no feature 'incme'. Did you mean 'income'"),
        ({"incme": 0.5}, {}, "no feature 'incme'. Did you mean 'income'"),
        ("income > 0 and age > 200", {}, "does not meet the rule, as age is "),
        ("false", {}, "does not meet the rule"),
        ("income > 0 -> 1", {}, "says 1, but the row meets it and gets 0"),
        ('housing != "ownr"', {}, "no category 'ownr'. Did you mean 'owner'"),
        ("housing > 1", {}, "is a category"),
        ('age != "old"', {}, "holds numbers"),
        ("age + tenure < 0", {}, "does not meet the rule, as age is .*, tenure is"),
        ("age + housing > 0", {}, "'housing' holds text"),
        ("age + tenur > 0", {}, "no feature 'tenur'"),
        ("age > 0  # adults\nand age > 200", {}, "does not meet the rule"),
        ("age = 3", {}, "Write == to compare"),
        (" ", {}, "rule is empty"),
        (" and ".join(f"(age > {n} or income > {n})" for n in range(12)), {}, "more than 2,000 alternatives"),
        (None, {}, "not NoneType"),
        ([0.5, 0.2], {}, "2 columns without names, but the model takes 7"),
        (np.ones((5, 7)), {}, "not those of one row"),
        ({"age": float("nan")}, {}, "attribution of 'age' is nan"),
        ({"age": "high"}, {}, "must be numbers"),
        ({"age": 1.0}, {"k": -1}, "k is a whole number"),
        (["age"], {"k": 1}, "k cuts attributions"),
        (["age"], {"counterexamples": 10**9}, "from 0 to 10,000"),
    ],
)
def test_clear_errors(loans, explanation, options, message):
    explainer = suffice.Explainer(loans.model, loans.constraints)
    row = loans.data[loans.model.predict(loans.data) == 0].iloc[0]
    with pytest.raises(suffice.SufficeError, match=message):
        explainer.audit(row, explanation, **options)


def ignoring_age_and_town():
    data = pd.DataFrame({"debt": [0, 1, 1, 1, 0, 0], "age": [20, 30, 40, 50, 60, np.nan], "town": list("aabbbc")})
    rules = suffice.Rules([("debt", "no")], default="yes", features=list(data))
    return suffice.Explainer(rules, data=data), data


@pytest.mark.parametrize(
    ("rule", "query"),
    [
        ("age > 35", "age > 35"),
        ('town == "b"', 'town == "b"'),
        ('age < 35 or town == "b"', 'age < 35 or town == "b"'),
        ("age is missing or age > 35", "age != age or age > 35"),
    ],
)
def test_a_rule_on_columns_that_the_model_ignores_is_read_as_written(rule, query):
    explainer, data = ignoring_age_and_town()
    met, row = data.query(query), data.iloc[2]
    precision = explainer.precision(row, rule, over="data")
    assert (precision.rows, precision.value) == (len(met), met.debt.mean())
    real = set(explainer.audit(row, rule, counterexamples=6).data_rows) - {None}
    assert real == set(met.index[met.debt == 0])
    assert "constraint" not in explainer.audit(row, rule).space + explainer.precision(row, rule, over="all").space


def test_another_models_reason_may_test_an_ignored_column():
    explainer, data = ignoring_age_and_town()
    other = suffice.Explainer(suffice.Rules([("age > 35", "no")], default="yes", features=list(data)))
    assert explainer.precision(data.iloc[2], other.why(data.iloc[2]), over="data").rows == 3


def test_line_breaks_inside_names_and_categories_are_kept():
    rules = suffice.Rules([('`net\npay` > 1 and plan == "a\u2028b"', 1)], default=0)
    explainer, row = suffice.Explainer(rules), {"net\npay": 2, "plan": "a\u2028b"}
    assert explainer.audit(row, explainer.why(row)).verdict == "minimal"
    audit = explainer.audit(row, "`net\npay` > 1\n  and plan == 'a\u2028b'")
    assert (audit.verdict, audit.rule) == ("minimal", "`net\npay` > 1 and plan == 'a\u2028b'")


@pytest.mark.parametrize("dtype", [float, object, "Float64"])
def test_a_series_of_weights_is_read_by_name(dtype):
    explainer, data = ignoring_age_and_town()
    weights = pd.Series({"town": 0.1, "age": 0.2, "debt": 0.9}, dtype=dtype)
    assert explainer.audit(data.iloc[2], weights, k=1).features == ("debt",)


def test_results_show_in_a_notebook_as_text():
    explainer, row = suffice.Explainer(suffice.Rules([("`<i>`", 1)], default=0)), {"<i>": 1}
    for result in explainer.audit(row, ["<i>"]), explainer.precision(row, ["<i>"]), explainer.notice(row):
        assert "&lt;i&gt;" in result._repr_html_() and "<i>" not in result._repr_html_()
