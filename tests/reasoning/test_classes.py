"""Global explanations and counterexamples, against brute force and through their duality."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from support import as_printed, flags_explainer, subsets
from theories import EVERY_FAMILY, some_worlds

import suffice


def feasible_cubes(world):
    """Each set of values that some feasible row has, with the feasible rows that have it."""
    cells = np.column_stack([pd.factorize(world.rows[name])[0] for name in world.rows])
    cubes = {}
    for number, columns in itertools.product(np.flatnonzero(world.feasible), subsets(range(cells.shape[1]))):
        cubes.setdefault(frozenset((world.rows.columns[c], cells[number, c]) for c in columns), set()).add(number)
    return cubes


def least(cubes, test):
    """The minimal cubes whose rows pass a test, as their features and rows."""
    passing = {cube for cube, rows in cubes.items() if test(rows)}
    minimal = (cube for cube in passing if not any(cube - {value} in passing for value in cube))
    return sorted((sorted(name for name, _ in cube), sorted(cubes[cube])) for cube in minimal)


def described(listing, world):
    found = sorted((sorted(r.features), np.flatnonzero(r.covers(world.rows)).tolist()) for r in listing)
    assert listing.complete
    return found


@pytest.mark.parametrize("family", EVERY_FAMILY)
def test_both_families_agree_with_brute_force_and_are_dual(family):
    for world, explainer, _ in some_worlds(family, range(60, 63), most=54):
        cubes = feasible_cubes(world)
        label = explainer.classes[-1]
        own = set(np.flatnonzero(world.feasible & (world.classes == label)))
        explanations = described(explainer.why_class(label, widen=False), world)
        counterexamples = described(explainer.why_not_class(label, widen=False), world)
        assert explanations == least(cubes, own.issuperset) and counterexamples == least(cubes, own.isdisjoint)
        for one, other in itertools.permutations([explanations, counterexamples]):
            assert one == least(cubes, lambda rows, other=other: all(rows.isdisjoint(theirs) for _, theirs in other))
        wide, against = list(explainer.why_class(label)), list(explainer.why_not_class(label, limit=3))
        covered = [set(np.flatnonzero(reason.covers(world.rows))) for reason in wide]
        assert set().union(*covered) == own
        assert all(any(set(rows) <= theirs for theirs in covered) for _, rows in explanations)
        for first, second in itertools.combinations([*wide[:3], *against], 2):
            clash, both = explainer.breaks(first, second), first.covers(world.rows) & second.covers(world.rows)
            assert clash.holds == (not both.any()) and (clash.holds or both[world.locate(clash.example)])
        for reason in against:
            assert all(world.classes[world.locate(row)] == label for row in reason.witnesses.values())


def test_the_hike_rules_of_the_slides():
    explainer = flags_explainer("not lecture and not concert", ["lecture", "concert", "expo"])
    assert [reason.rule for reason in explainer.why_class(1)] == ["lecture == 0 and concert == 0 -> 1"]
    assert {reason.rule for reason in explainer.why_not_class(1)} == {"lecture == 1 -> not 1", "concert == 1 -> not 1"}


def test_a_widened_list_claims_only_to_cover_the_class():
    explainer = flags_explainer("a or b", ["a", "b"])
    assert "proved that no other row gets 1" in str(explainer.why_class(1))
    assert "proved that there are no more" in str(explainer.why_class(1, widen=False))


def test_a_class_that_never_occurs_has_no_explanation_and_an_empty_counterexample():
    explainer = flags_explainer("a and b", ["a", "b"], ["not (a and b)"])
    listing = explainer.why_class(1)
    assert list(listing) == [] and listing.complete
    assert [reason.features for reason in explainer.why_not_class(1)] == [()]
    late = explainer.why_class(1, time_limit=0)
    assert list(late) == [] and not late.complete


def test_rules_for_the_loan_model_hold_on_its_data(loans):
    explainer = suffice.Explainer(loans.model, loans.constraints, loans.data, labels=loans.labels)
    refused, seen = loans.model.predict(loans.data) == 1, np.zeros(len(loans.data), bool)
    for reason in explainer.why_class("refused", limit=4):
        covered = as_printed(reason, loans.data)
        assert refused[covered].all() and (covered & ~seen).any()
        seen |= covered
    assert explainer.breaks("mortgage", "housing == 'tenant'") and explainer.breaks("tenure > 30", "age < 40")
    assert explainer.breaks("tenure >= 20", "age < 40").example["age"] >= 36
    assert explainer.breaks("tenure > 20", "age < 40").example["tenure"] == 20.01
    assert explainer.breaks("mortgage", "age < 40", time_limit=0).holds is None
    for text, message in (("housing == 'tenent'", "'tenant'"), ("agee > 3", "'age'"), ("housing > 1", "text")):
        with pytest.raises(suffice.SufficeError, match=message):
            explainer.breaks(text, "age < 40")


@pytest.mark.parametrize(
    ("text", "message"),
    [("code == 7", "no value 7"), ("code > 3", "only be tested"), ("x is integer", "belongs"), ("", "empty")],
)
def test_conditions_that_the_space_cannot_judge_are_refused(text, message):
    frame = pd.DataFrame({"code": pd.Categorical([1, 2, 3] * 4), "x": np.arange(12) / 2})
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["code"]), remainder="passthrough"),
        DecisionTreeClassifier(),
    )
    explainer = suffice.Explainer(model.fit(frame, frame.code == 1), data=frame)
    with pytest.raises(suffice.SufficeError, match=message):
        explainer.breaks(text, text)
