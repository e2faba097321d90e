"""The three scikit-learn classifiers."""

import math
import numbers
import os
import time
import zlib
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from suffice import outputs
from suffice.clock import TIME_LIMIT
from suffice.errors import ModelError, RowError, SufficeError
from suffice.learners import inputs
from suffice.learners.binarise import MAX_TESTS, Literal, Tests, binarise
from suffice.learners.errors import LearningError, NotFitted
from suffice.learners.report import Report
from suffice.learners.search import Outcome, learn_rules, learn_tree
from suffice.learners.training import Rule, TrainingSet
from suffice.models import learned
from suffice.models.learned import LearnedRules
from suffice.tables.values import plain, to_json


class _Learner(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fitting, predicting, printing and saving. A fitted model is nothing but its rules."""

    _kind: ClassVar[str]
    penalty: float
    time_limit: float | None
    max_tests: int

    def fit(self, X: Any, y: Any) -> Self:
        """Learns from a frame or array of text, numbers and missing values."""
        self._check_parameters()
        deadline = time.monotonic() + (math.inf if self.time_limit is None else self.time_limit)
        table = inputs.named(inputs.table(X))
        classes, labels = inputs.labels(y, len(table))
        tests = binarise(table, labels, int(self.max_tests))
        problem = TrainingSet(tests.passes, labels, float(self.penalty), self._unit() == "rule", deadline)
        outcome = self._search(problem)
        rules, default = self._arrange(problem, outcome.rules)

        bodies = [self._conditions(rule, tests) for rule in rules]
        texts = {literal: str(literal) for literal in {literal for body in bodies for literal in body}}
        tested, words = {literal.column for literal in texts}, [plain(label) for label in classes]
        model = LearnedRules(
            [
                (" and ".join(texts[literal] for literal in body) or "true", words[rule.label])
                for body, rule in zip(bodies, rules, strict=True)
            ],
            words[default],
            list(table.columns),
            kind=self._kind,
            named=table.named,
            classes=words,
            categories={name: found for name, found in tests.categories.items() if name in tested},
            notes={"parameters": {name: _stored(value) for name, value in self.get_params().items()}},
        )
        objective, bound = self._scores(problem, outcome, len(labels))
        counts_errors = not self.penalty and self._unit() == "error"
        target = getattr(y, "name", None)
        report = Report(
            target=target if target and isinstance(target, str) else None,
            rows=len(labels),
            errors=int((model.indexes(list(table.columns.values())) != labels).sum()),
            unavoidable=problem.unavoidable,
            rules=len(rules),
            conditions=sum(map(len, bodies)),
            nodes=2 * len(rules) - 1 if isinstance(self, OptimalTreeClassifier) else None,
            unit="" if self.penalty else self._unit(),
            objective=objective,
            bound=bound,
            # At a given depth the claim is about errors, though the search goes on to the fewest nodes.
            finished=bound >= objective if counts_errors else outcome.bound >= outcome.cost,
            cause=outcome.cause,
            tests=problem.literals // 2,
            thinned=list(tests.thinned),
        )
        model.notes["report"] = asdict(report)
        model.notes["checksum"] = _checksum(model)
        self._adopt(model, classes, report)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of the first rule that each row meets, or else the default."""
        model, table = self.to_rules(), inputs.table(X, empty=True)
        if not (table.has_labels(model.features) and model.named) and len(table.columns) != self.n_features_in_:
            raise LearningError(
                f"X has {len(table.columns)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        try:
            return self.classes_[model.indexes(model.columns_of(table))]
        except RowError as error:
            raise LearningError(str(error)) from error

    def to_rules(self) -> LearnedRules:
        """The model as `suffice.Rules`, which give the same class on every row."""
        if not hasattr(self, "_model"):
            raise NotFitted(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._model

    def text(self) -> str:
        """The rules, with their size and what was proved of them."""
        model = self.to_rules()
        if self._report is None:
            return f"{self._kind.capitalize()}, edited since it was learned\n{model}"
        verdict = self._report.verdict(self._kind, model.notes["parameters"].get("max_depth"))
        return f"{self._report.heading(self._kind)}\n{model}\n{verdict}"

    def to_dict(self) -> dict[str, Any]:
        """The rules and the fitted attributes, as JSON can hold them."""
        model = self.to_rules()
        figures = ("optimal", "objective", "bound", "errors", "n_rules", "n_conditions", "n_nodes")
        return {
            "format": learned.FORMAT,
            "kind": self._kind,
            "target": self._report and self._report.target,
            "rules": [{"if": text, "then": label} for text, label in model.rules],
            "else": model.default,
            **{name: to_json(getattr(self, f"{name}_", None)) for name in figures},
            "thinned": list(getattr(self, "thinned_", ())),
        }

    def __str__(self) -> str:
        return self.text() if hasattr(self, "_model") else repr(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model to a new file, as plain text."""
        raw = self.to_rules().dumps().encode()
        try:
            with outputs.created(Path(path)) as file:
                file.write(raw)
        except (SufficeError, ValueError) as error:
            raise ModelError(str(error)) from error

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads what `save` wrote. If the file was edited since, it no longer claims anything for them."""
        try:
            raw = Path(path).read_bytes()
        except (OSError, ValueError) as error:
            raise ModelError(f"Cannot read the model {str(path)!r}: {getattr(error, 'strerror', error)}.") from error
        try:
            model = learned.loads(raw)
            if model.kind != cls._kind:
                raise ModelError(f"It holds a {model.kind}, so {cls.__name__} cannot load it.")
            loaded = cls(**model.notes["parameters"])
            loaded._check_parameters()
            intact = model.notes["checksum"] == _checksum(model)
            loaded._adopt(model, np.array(model.classes), Report(**model.notes["report"]) if intact else None)
        except SufficeError as error:
            raise ModelError(f"{path}: {error}") from error
        except (KeyError, TypeError) as error:
            raise ModelError(f"{path}: Its parameters, report or checksum are absent or corrupt.") from error
        return loaded

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags

    def _adopt(self, model: LearnedRules, classes: NDArray[Any], report: Report | None) -> None:
        self._model, self._report, self.classes_ = model, report, classes
        self.n_features_in_, self.n_rules_ = len(model.features), len(model.rules)
        self.__dict__.pop("feature_names_in_", None)
        if model.named:
            self.feature_names_in_ = np.array(model.features, dtype=object)
        self.optimal_ = report is not None and report.finished and not report.thinned
        if report is not None:
            self.n_conditions_, self.errors_, self.objective_ = report.conditions, report.errors, report.objective
            self.thinned_ = tuple(report.thinned)
            self.bound_ = 0 if report.thinned else report.bound  # an untried test might do anything
            if report.nodes is not None:
                self.n_nodes_ = report.nodes

    def _scores(self, problem: TrainingSet, outcome: Outcome, rows: int) -> tuple[float, float]:
        """The model's cost and the bound on it, in the user's terms."""

        def score(cost: int) -> float:
            if self.penalty:
                return (problem.unavoidable + cost / problem.error_cost) / rows
            regret, size = divmod(cost, problem.error_cost)
            if self._unit() == "error":
                return problem.unavoidable + regret
            return math.inf if regret else 2 * size + 1 if self._unit() == "node" else size

        return score(outcome.cost), score(outcome.bound)

    def _check_parameters(self) -> None:
        if not (_is(self.penalty, numbers.Real) and 0 <= self.penalty <= 1):
            raise LearningError(f"penalty is a share of the rows, from 0 to 1, such as 0.005, not {self.penalty!r}.")
        if self.time_limit is not None and not (_is(self.time_limit, numbers.Real) and self.time_limit >= 0):
            raise LearningError(f"time_limit is a number of seconds, or None, not {self.time_limit!r}.")
        if not (_is(self.max_tests, numbers.Integral) and 1 <= self.max_tests <= MAX_TESTS):
            raise LearningError(f"max_tests is a whole number from 1 to {MAX_TESTS:,}, not {self.max_tests!r}.")

    def _conditions(self, rule: Rule, tests: Tests) -> list[Literal]:
        return [tests.literals[literal] for literal in sorted(rule.literals)]

    def _unit(self) -> str:
        """What is minimised when there is no penalty."""
        raise NotImplementedError

    def _search(self, problem: TrainingSet) -> Outcome:
        raise NotImplementedError

    def _arrange(self, problem: TrainingSet, rules: list[Rule]) -> tuple[list[Rule], int]:
        """The rules in the order in which they decide, and the default class."""
        raise NotImplementedError


class _RuleLearner(_Learner):
    def __init__(
        self,
        *,
        minimize: str = "conditions",
        penalty: float = 0.0,
        time_limit: float | None = TIME_LIMIT,
        max_tests: int = 500,
    ) -> None:
        self.minimize, self.penalty, self.time_limit, self.max_tests = minimize, penalty, time_limit, max_tests

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not isinstance(self.minimize, str) or self.minimize not in ("conditions", "rules"):
            raise LearningError(f"minimize is 'conditions' or 'rules', not {self.minimize!r}.")

    def _unit(self) -> str:
        return self.minimize.removesuffix("s")


class DecisionSetClassifier(_RuleLearner):
    """The smallest set of rules that fits the data, each of which can be read alone.

    Every class has its own rules. Where they disagree, the one that was most reliable in training decides, by Laplace's
    estimate, and they are printed in that order. Where none fires, the class is the commonest among such training rows,
    or else among all.

    In training, a row counts as right only if a rule for its class fires, and none for another. So the objective
    depends on neither the rules' order nor `else`, and `errors_` can be lower than the errors that it counts. Equal
    rows get one class together, and need no rule if they split evenly between all the classes.

    Args:
        minimize: "conditions" or "rules": what counts as size.
        penalty: Minimises the error rate plus this times the size. At 0, the fewest errors come first.
        time_limit: Seconds after which `fit` keeps its best model, or None. It stops sooner if there are too many
            candidate rules to hold. The table is always read to the end.
        max_tests: How many thresholds and categories to consider, over all the columns. Past it, the columns with the
            most keep only quantiles, a greedy tree's thresholds and their commonest categories.

    Attributes:
        optimal_: Whether the model was proved best.
        objective_, bound_: What the model scores, and what no model is below: size, or with a penalty that sum.
            The size is infinite if time ran out before the model fitted the rows.
        n_rules_, n_conditions_, errors_: Its size, and its errors on the training rows.
        thinned_: The columns that lost some tests to `max_tests`. With any, `optimal_` is false and `bound_` is 0.
    """

    _kind = "decision set"

    def _search(self, problem: TrainingSet) -> Outcome:
        return learn_rules(problem, ordered=False)

    def _arrange(self, problem: TrainingSet, rules: list[Rule]) -> tuple[list[Rule], int]:
        left, trust = np.ones(len(problem.rows), dtype=bool), {}
        for rule in rules:
            cover = problem.cover(rule.literals)
            counts = problem.counts[cover].sum(axis=0, dtype=np.float64)
            trust[rule] = (counts[rule.label] + 1) / (counts.sum() + problem.classes)  # Laplace's estimate
            left &= ~cover
        counts = problem.counts[left if left.any() else ~left].sum(axis=0)
        return sorted(rules, key=lambda rule: (-trust[rule], rule)), int(counts.argmax())


class DecisionListClassifier(_RuleLearner):
    """The smallest list of rules that fits the data. The first rule that a row meets decides.

    The closing `else` is not counted in its size. Parameters and attributes are those of `DecisionSetClassifier`.
    """

    _kind = "decision list"

    def _search(self, problem: TrainingSet) -> Outcome:
        return learn_rules(problem, ordered=True)

    def _arrange(self, problem: TrainingSet, rules: list[Rule]) -> tuple[list[Rule], int]:
        return rules[:-1], rules[-1].label


class OptimalTreeClassifier(_Learner):
    """The smallest tree that fits the data or, with `max_depth`, the one with the fewest errors at that depth.

    It prints as one rule a leaf. A row that meets neither side of a split, such as one with a missing number where
    training had none, gets the commonest class.

    Args:
        max_depth: The most splits on any path, or None.
        penalty: Minimises the error rate plus this times the splits. At 0, the fewest errors come first.
        time_limit, max_tests: As for `DecisionSetClassifier`, whose attributes it also has.

    Attributes:
        n_nodes_: Its splits and leaves together.
        objective_, bound_: In nodes; with `max_depth` in errors; with a penalty, the sum above.
    """

    _kind = "decision tree"

    def __init__(
        self,
        max_depth: int | None = None,
        *,
        penalty: float = 0.0,
        time_limit: float | None = TIME_LIMIT,
        max_tests: int = 500,
    ) -> None:
        self.max_depth, self.penalty, self.time_limit, self.max_tests = max_depth, penalty, time_limit, max_tests

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.max_depth is not None and not (_is(self.max_depth, numbers.Integral) and self.max_depth >= 0):
            raise LearningError(f"max_depth is a whole number from 0 up, or None, not {self.max_depth!r}.")

    def _unit(self) -> str:
        return "node" if self.max_depth is None else "error"

    def _search(self, problem: TrainingSet) -> Outcome:
        return learn_tree(problem, None if self.max_depth is None else int(self.max_depth))

    def _arrange(self, problem: TrainingSet, rules: list[Rule]) -> tuple[list[Rule], int]:
        return rules, int(problem.counts.sum(axis=0).argmax())

    def _conditions(self, rule: Rule, tests: Tests) -> list[Literal]:
        path = [tests.literals[literal] for literal in rule.literals]
        return [literal for literal in path if not any(other.implies(literal) for other in path)]


def _checksum(model: LearnedRules) -> int:
    """Ties what was proved to the rules that it was proved of."""
    return zlib.crc32(f"{model}{model.notes['parameters']}{model.notes['report']}".encode(errors="replace"))


def _stored(parameter: Any) -> Any:
    """A parameter as JSON can hold it."""
    return float(parameter) if isinstance(parameter, Fraction) else plain(parameter)


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)
