"""How each kind of model is learned: a good one first, so that time may run out, and then the proof.

Only the deadline depends on the clock. A search that finishes gives the same model on every run.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from suffice.errors import Undecided
from suffice.learners import covers, exact_fit, sparse
from suffice.learners.rules import LocalSearch, tidy
from suffice.learners.training import Best, Rule, TrainingSet
from suffice.learners.trees import DEEPEST, TreeFitter

_PATIENCE = 20  # failed shakes before the proof starts. Many more follow if it is out of reach.


@dataclass(frozen=True)
class Outcome:
    rules: list[Rule]  # a tree's paths, a set's rules, or a list's with the default last
    cost: int
    bound: int
    cause: str  # why the search stopped short, if it did


def learn_tree(problem: TrainingSet, max_depth: int | None) -> Outcome:
    fitting = problem.errors_first and max_depth is None
    trees, cause = TreeFitter(problem, fitting), ""
    tree = trees.good(DEEPEST if max_depth is None else min(max_depth, DEEPEST))
    best = Best(tree, tree.cost)
    try:
        if fitting:
            exact_fit.prove(problem, best, exact_fit.TreeEncoding)
        else:
            trees.prove(best, max_depth)
    except Undecided as stop:
        cause = str(stop)
    return Outcome(list(best.model.rules()), best.cost, best.bound, cause)


def learn_rules(problem: TrainingSet, ordered: bool) -> Outcome:
    local, cause = LocalSearch(problem, ordered), ""
    best = local.start()
    try:
        if problem.errors_first:
            _fit(local, best)
        else:
            _trade(local, best)
    except Undecided as stop:
        cause = str(stop)
    rules = best.model
    if problem.errors_first and problem.by_rules and best.cost < problem.error_cost and len(rules) > 1:
        rules = tidy(problem, rules, ordered)  # a proof about rules leaves idle conditions in them
    return Outcome(rules, local.cost(rules), best.bound, cause)


def _fit(local: LocalSearch, best: Best[list[Rule]]) -> None:
    """The smallest model among those with no avoidable error."""
    problem = local.problem
    if best.cost < problem.error_cost:
        best.none_cheaper(best.cost)
        return
    best.none_cheaper(exact_fit.least_size(problem))
    tree = TreeFitter(problem, exact_fit=True).good(widths=())
    rules = list(tree.rules())
    if tree.cost >= problem.error_cost:
        rules += [Rule((), rules[-1].label)] * local.ordered
        best.offer(rules, local.cost(rules))
        raise Undecided if problem.late() else Undecided(f"a fit takes rules of over {DEEPEST} conditions")
    rules = tidy(problem, sorted(rules, key=lambda rule: -problem.cover(rule.literals).sum()), ordered=False)
    if local.ordered:
        # A set's rules are right in any order, so the class with the largest share of them can be the default.
        last = max(range(problem.classes), key=lambda c: sum(problem.size(rule) for rule in rules if rule.label == c))
        rules = tidy(problem, [*(rule for rule in rules if rule.label != last), Rule((), last)], ordered=True)
    best.offer(rules, local.cost(rules))
    if local.ordered:
        local.improve(best, [rules, *_empty(local)], _PATIENCE)
        exact_fit.prove(problem, best, exact_fit.ListEncoding)
    else:
        covers.prove(problem, best)


def _trade(local: LocalSearch, best: Best[list[Rule]]) -> None:
    """The model with the least sum of errors and penalty."""

    def starts() -> Iterator[list[Rule]]:
        yield from _empty(local)
        tree = TreeFitter(local.problem, exact_fit=False).good(widths=(3, 8))
        if tree.sides:
            yield tree.as_list() if local.ordered else list(tree.rules())

    best.none_cheaper(local.problem.cost(0, 1))
    if best.proved:
        return
    local.improve(best, starts(), _PATIENCE)
    try:
        sparse.prove(local.problem, best, local.ordered)
    except Undecided:
        local.improve(best, [], 10 * _PATIENCE)
        if not best.proved:
            raise


def _empty(local: LocalSearch) -> list[list[Rule]]:
    """Models with no rules to start from: for a list, one for each of the two commonest classes."""
    if not local.ordered:
        return [[]]
    return [[Rule((), int(label))] for label in local.problem.regret.sum(axis=0).argsort(kind="stable")[:2]]
