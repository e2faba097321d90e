"""`all_why`, `relevance` and `protected`, against brute force, the paper and published counts."""

import itertools
import math
import time

import numpy as np
import pandas as pd
import pytest
import xgboost
from support import KINDS, example_4, flags_explainer, like, shared, subsets, worked_examples
from theories import EVERY_FAMILY, some_worlds

import suffice
from suffice.reasoning import enumeration


def decisions(family, seeds):
    """A world, its explainer, a feasible row and the brute-force reference for it."""
    for world, explainer, rng in some_worlds(family, seeds):
        for number in rng.choices(np.flatnonzero(world.feasible), k=2):
            yield world, explainer, world.rows.iloc[number], world.reference(number)


def listed(listing):
    found = [frozenset(item.features) for item in listing]
    assert listing.complete and len(set(found)) == len(found)
    return found


def minimal_hitting_sets(family, names):
    hitting = [s for s in subsets(names) if all(s & member for member in family)]
    return {s for s in hitting if not any(other < s for other in hitting)}


def test_every_family_of_the_worked_examples_is_listed_exactly():
    compared = 0
    for example in worked_examples():
        explainer = flags_explainer(example["class_1_when"], example["features"], example["constraints"])
        for decision, shortest in itertools.product(example["decisions"], (False, True)):
            row = decision["row"]
            for kind in set(KINDS) & decision.keys():
                found = listed(explainer.all_why(row, kind, shortest_first=shortest))
                assert set(found) == set(map(frozenset, decision[kind])), (example["name"], kind)
                compared += 1
            preferred = listed(explainer.all_why(row, shortest_first=shortest))
            assert len(preferred) == len(decision["pcpi_classes"])
            assert all(set(map(frozenset, group)) & set(preferred) for group in decision["pcpi_classes"])
            contrasts = listed(explainer.all_why_not(row, shortest_first=shortest))
            assert set(contrasts) == set(map(frozenset, decision["cxpc"]))
    assert compared > 100


@pytest.mark.parametrize("family", EVERY_FAMILY)
def test_lists_agree_with_brute_force_and_with_their_duals(family, monkeypatch):
    monkeypatch.setattr(enumeration, "_PATIENCE", 1)
    for _, explainer, row, reference in decisions(family, range(20, 28)):
        for kind, shortest in itertools.product(KINDS, (False, True)):
            found = listed(explainer.all_why(row, kind, shortest_first=shortest, widen=False))
            expected = reference.family(kind)
            if kind == "pcpi":
                assert set(found) <= expected
                assert len(found) == len({*map(reference.coverage, found)}) == len({*map(reference.coverage, expected)})
            else:
                assert set(found) == expected
            if shortest:
                assert found == sorted(found, key=len) and len(found[0]) == min(map(len, expected))
            else:
                assert found[0] == set(explainer.why(row, kind, widen=False).features)
        contrasts = set(listed(explainer.all_why_not(row, reportable=False)))
        assert contrasts == minimal_hitting_sets(reference.family("axpc"), reference.names)


@pytest.mark.parametrize("family", EVERY_FAMILY)
def test_relevance_agrees_with_brute_force(family):
    for world, explainer, row, reference in decisions(family, range(30, 36)):
        for kind in ("axp", "axpc", "pcpi"):
            reasons, result = reference.family(kind), explainer.relevance(row, kind)
            assert result.complete and result.count == len(reasons)
            early = explainer.relevance(row, kind, limit=1).status
            for name, (_, holding, lacking, example) in result.evidence.items():
                share = sum(name in reason for reason in reasons) / len(reasons)
                assert result.shares[name] == share and early[name] in (None, result.status[name])
                assert result.status[name] == {0: "none", 1: "every"}.get(share, "some")
                assert (holding is None) == (share == 0) and (lacking is None) == (share == 1)
                assert holding is None or (frozenset(holding.features) in reasons and name in holding.features)
                assert lacking is None or (frozenset(lacking.features) in reasons and name not in lacking.features)
                assert kind == "pcpi" or (example is not None) == (share == 1)
                assert example is None or world.classes[world.locate(example)] != reference.label


def left(world, reference, held, name):
    """The values of a column among the feasible rows that share the row's values of some others."""
    return set(world.rows[name].iloc[list(reference.coverage(frozenset(held)))].dropna())


@pytest.mark.parametrize("family", EVERY_FAMILY)
def test_protected_features_agree_with_brute_force(family):
    for world, explainer, row, reference in decisions(family, range(40, 50)):
        for protected in (s for s in subsets(reference.names) if 1 <= len(s) <= 2):
            varying = [
                name for name in protected if reference.coverage(frozenset([name])) != reference.coverage(frozenset())
            ]
            avoiding = [s for s in reference.sufficient(True) if not s & protected]
            unimplied = [
                s for s in avoiding if all(reference.coverage(s) != reference.coverage(s | {n}) for n in varying)
            ]
            clean = [
                s
                for s in unimplied
                if all(left(world, reference, s, n) == left(world, reference, (), n) for n in protected)
            ]
            result = explainer.protected(row, protected, widen=False)
            found = result.flips, result.avoidable, result.implied, result.independent
            assert found == (not avoiding, bool(avoiding), not unimplied, bool(clean))
            assert (result.verdict == "partial") == bool(unimplied and not clean)
            if result.flips:
                other = world.locate(result.example)
                assert world.feasible[other] and world.classes[other] != reference.label
                assert other in reference.coverage(frozenset(reference.names) - protected)
            else:
                assert frozenset(result.reason.features) in (clean or unimplied or avoiding)
                assert clean or all(any(s >= set(proxy) for proxy in result.proxies) for s in avoiding)


def test_a_column_that_the_model_never_sees_can_decide_by_proxy():
    data = pd.DataFrame({"wife": [1, 0], "rich": [0, 1], "woman": [1, 0], "town": ["a", "b"]})
    model = suffice.Rules([("wife or rich", 1)], default=0, features=["wife", "rich"])
    explainer = suffice.Explainer(model, ["wife -> woman"], data)
    result = explainer.protected({"wife": 1, "rich": 0, "woman": 1}, "woman")
    assert (result.verdict, result.proxies, result.reason.features) == ("proxy", {("wife",): ("woman",)}, ("wife",))
    result = explainer.protected({"wife": 1, "rich": 1, "woman": 1}, ["woman", "town"])
    assert (result.verdict, result.reason.features) == ("independent", ("rich",))
    late = explainer.protected({"wife": 1, "rich": 0, "woman": 1}, "woman", time_limit=0)
    assert (late.verdict, late.flips, late.independent, late.complete) == ("undecided", None, None, False)
    with pytest.raises(suffice.SufficeError, match="Did you mean 'woman'"):
        explainer.protected(data.iloc[0], ["women"])


def test_a_band_of_a_protected_number_does_not_make_a_decision_independent_of_it():
    data = pd.DataFrame({"age": [22, 24, 40], "rich": [0, 1, 0], "band": ["young", "young", "older"]})
    model = suffice.Rules([("rich", "yes"), ("age <= 20", "no"), ("age <= 25", "no")], default="yes")
    explainer = suffice.Explainer(model, ["age <= 25 <-> band == 'young'"], data)
    result = explainer.protected(data.iloc[0], "age")
    assert (result.verdict, result.implied, result.proxies) == ("partial", False, {("band",): ("age",)})
    assert "band narrows age" in str(result)
    assert explainer.protected(data.iloc[1], "age").verdict == "independent"
    evidence = explainer.relevance(data.iloc[0]).evidence
    assert "the model reads it, and the constraints tie it to band" in evidence["age"].text
    assert "never reads it, but the constraints tie it to age" in evidence["band"].text


@pytest.mark.parametrize("bounds", [[], ["age >= 0"], ["0 <= age <= 120", "age is integer"]])
def test_a_sum_narrows_a_protected_number_whatever_its_stated_bounds(bounds):
    model = suffice.Rules([("years >= 30 or rich", 1)], default=0, features=["age", "years", "rich"])
    explainer = suffice.Explainer(model, [*bounds, "0 <= years <= age - 14"])
    assert [explainer.protected([60, 35, rich], "age").verdict for rich in (0, 1)] == ["partial", "independent"]


def test_adult_without_sex_has_decisions_that_rest_on_husband_or_wife(adult):
    full, frame = adult
    blind = frame.drop(columns="sex")
    model = xgboost.XGBClassifier(n_estimators=20, enable_categorical=True).fit(
        blind[:8000], full.predict(frame[:8000])
    )
    explainer = suffice.Explainer(model, shared("tables/adult.constraints"), frame)
    numbers = frame[:500].groupby("relationship", observed=True).head(20).index
    results = {number: explainer.protected(frame.iloc[number], "sex", widen=False) for number in numbers}
    resting = [number for number, result in results.items() if result.verdict == "proxy"]
    assert {result.verdict for result in results.values()} == {"proxy", "independent"}
    assert set(frame.relationship[resting]) == {"Husband", "Wife"}
    for number in resting:
        assert results[number].proxies == {("relationship",): ("sex",)}
        other = explainer.why_not(frame.iloc[number], fixed=blind.columns.drop("relationship"), reportable=False)
        assert model.predict(like([other.example], blind))[0] != results[number].prediction


@pytest.mark.parametrize("shortest", [False, True])
def test_example_4_lists_its_one_preferred_reason(shortest):
    explainer = example_4(60)
    assert listed(explainer.all_why([1] * 60, shortest_first=shortest)) == [{"f60"}]
    assert len(listed(example_4(10).all_why([1] * 10, "axpc", shortest_first=shortest))) == math.comb(9, 5) + 1


@pytest.mark.parametrize("name", ["appendicitis", "divorce", "pendigits", "segmentation", "vowel", "zoo"])
def test_published_models_have_the_expected_counts(name):
    folder = shared(f"boosted/{name}")
    rows, explainer = pd.read_csv(folder / "instances.csv").to_numpy(), suffice.Explainer(folder / "model.json")
    for expected in pd.read_csv(folder / "expected.csv")[:2].itertuples():
        row = rows[expected.row]
        assert len(listed(explainer.all_why(row, "axp", widen=False))) == expected.axp_count
        assert len(listed(explainer.all_why_not(row))) == expected.cxp_count
        assert len(explainer.why_not(row).features) == expected.smallest_cxp


def test_a_list_is_lazy_repeatable_and_tells_finished_from_cut_short():
    explainer, row = example_4(60), [1] * 60
    listing = explainer.all_why(row, "axpc", limit=5, widen=False, time_limit=10)
    assert (listing.found, listing.complete, listing.stopped) == ((), False, None)
    first = next(listing)
    assert listing.found == (first,) and listing.shares == dict.fromkeys(first.features, 1.0)
    assert list(listing) == list(listing) == list(explainer.all_why(row, "axpc", limit=5, widen=False))
    assert len(listing.found) == 5 and not listing.complete and "limit of 5" in listing.summary()
    for kind, seconds in itertools.product(("axpc", "waxp"), (0, 0.1)):
        late = explainer.all_why(row, kind, time_limit=seconds).to_dict()
        assert (late["complete"], late["stopped"]) == (False, "time ran out")
    assert not explainer.relevance(row, "axpc", time_limit=0.1).complete
    with pytest.raises(suffice.SufficeError, match="limit is a whole number"):
        explainer.all_why(row, limit=0)


def test_time_between_two_answers_is_not_counted(monkeypatch):
    listing = flags_explainer("a or b", ["a", "b"]).all_why([1, 1])
    next(listing)
    now = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: now() + 1000)
    assert len(listed(listing)) == 2


def test_an_interrupted_list_is_not_finished(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    listing = flags_explainer("a or b", ["a", "b"]).all_why([1, 1])
    monkeypatch.setattr(enumeration, "shrink", interrupt)
    with pytest.raises(KeyboardInterrupt):
        list(listing)
    assert list(listing) == [] and not listing.complete and "interrupted" in listing.stopped


def test_answers_show_in_a_notebook_as_text_and_without_a_search():
    rules = suffice.Rules([("`<i>` or b", "<u>")], default="no", features=["<i>", "b"])
    explainer = suffice.Explainer(rules)
    reasons = explainer.all_why([1, 1])
    assert "0 reasons so far" in reasons._repr_html_() and not reasons.found
    next(reasons)
    for shown in (reasons, explainer.why_not([1, 1]), explainer.relevance([1, 1]), explainer.protected([1, 0], "<i>")):
        page = shown._repr_html_()
        assert "&lt;" in page and "<u>" not in page and "<i>" not in page
    assert len(reasons.found) == 1
