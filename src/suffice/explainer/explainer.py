"""The public entry: a model, its constraints, and the questions that can be asked of them."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from suffice.clock import BOOK_TIME_LIMIT, TIME_LIMIT
from suffice.constraints.parser import read_constraints
from suffice.counting.estimates import Settings
from suffice.errors import SufficeError, counted
from suffice.explainer import (
    audits,
    batches,
    changes,
    classes,
    notices,
    precisions,
    properties,
    protection,
    reasons,
    relevance,
)
from suffice.explainer.collected import Results
from suffice.explainer.letters import NoticeOptions
from suffice.explainer.margins import Thresholds
from suffice.explainer.reasons import WhyOptions
from suffice.explainer.rulebooks import Rulebook, rulebook
from suffice.explainer.tolerances import ANY_CUT, Regressor
from suffice.explainer.wishes import ChangeOptions, orders_in
from suffice.importers.options import Options, Uncut
from suffice.problem import Problem
from suffice.results.audit import Audit
from suffice.results.change import Change
from suffice.results.check import Check
from suffice.results.clash import Clash
from suffice.results.listing import Listing
from suffice.results.notice import Notice
from suffice.results.precision import Precision
from suffice.results.properties import PropertyReport
from suffice.results.protection import Protection
from suffice.results.reason import Reason
from suffice.results.refusal import Refusal
from suffice.results.relevance import Relevance
from suffice.runs.files import Summary
from suffice.tables.table import read_frame


class Explainer:
    """Proves reasons for a classifier's decisions.

    Args:
        model: A fitted estimator or Booster, the path of a saved model, or `Rules`.
        constraints: Lines of the constraint language, or the path of a file of them.
        data: A table of typical rows, such as the training set. It steers reasons and examples, and never proves.
            Names come from the model, else from here, else they are `x0`, `x1`... Rows that are dicts, lists or
            text are read in its types. A category that is an interval or another object is written as text.
        threshold: With two classes, the probability from which the second is predicted.
        missing: Whether proofs cover rows with missing values, where the model accepts them.
        labels: What to call the classes: a list in the model's order, or a dict by class.
        missing_value: The `missing=` of a saved XGBoost model, whose file has lost it.
        bands: Rising cuts on the second class's probability, or on a regressor's output. The classes are then
            the bands 0, 1, 2..., which `labels` names. A value at a cut is in the upper band.

    A row is a Series, dict, sequence or one-row frame. Every call takes a `time_limit` in seconds
    (None for no limit), and gives the same answer whatever was asked before. A result pickles together with its
    explainer, and a lazy list's copy holds only the answers so far. To store a result, use `to_dict()`.
    """

    def __init__(
        self,
        model: Any,
        constraints: Iterable[object] | str | os.PathLike[str] | None = None,
        data: Any = None,
        threshold: float | None = None,
        missing: bool = True,
        *,
        labels: Sequence[Hashable] | Mapping[Any, Hashable] | None = None,
        missing_value: float | None = None,
        bands: Sequence[float] | None = None,
    ) -> None:
        options, lines = Options(threshold, missing_value=missing_value, bands=bands), read_constraints(constraints)
        self._regressor: Regressor | None = None
        try:
            problem = Problem.open(model, lines, data, missing, labels, options)
        except Uncut:
            if threshold is not None or labels is not None:
                raise
            problem = Problem.open(model, lines, data, missing, None, replace(options, bands=ANY_CUT))
            self._regressor = Regressor(problem, model, replace(options, data=problem.data))
        self._problem, self._orders = problem, orders_in(problem, data)
        self._thresholds = Thresholds(problem, model, replace(options, data=problem.data))

    @property
    def problem(self) -> Problem:
        if self._regressor is not None:
            raise Uncut(f"This model ({self._problem.model.title}) is for regression, so it has no classes.")
        return self._problem

    @property
    def features(self) -> tuple[str, ...]:
        """The model's columns, then any others that the constraints name."""
        return tuple(self._problem.space.names)

    @property
    def classes(self) -> tuple[Hashable, ...]:
        """What the classes are called, in the model's order."""
        return self.problem.labels

    def __repr__(self) -> str:
        parts = counted(len(self.features), "feature"), counted(self._problem.theory.stated, "constraint")
        return f"<Explainer: {self._problem.model.title}; {'; '.join(parts)}>"

    def why(
        self,
        row: Any,
        kind: str | None = None,
        smallest: bool = False,
        order: Iterable[str] | None = None,
        widen: bool = True,
        time_limit: float | None = TIME_LIMIT,
        *,
        costs: Mapping[str, float] | None = None,
        within: float | None = None,
    ) -> Reason:
        """One reason for the row's class.

        Args:
            kind: "broad" gives the rule that covers the most rows of `data` that the search finds. It is the
                default with `data`, unless `smallest`, `costs`, `order` or `widen=False` is given. Otherwise
                that is "pcpi": a minimal set of the row's values than which none is more general under the
                constraints. "axpc" is only minimal, and "axp" also ignores constraints between features.
                The other kinds ("waxp", "waxpc", "cpi", "mcpi") are met by these three.
            smallest: Whether to find the reason of this kind with the fewest features. The result
                then also has `smallest`, `cost` and `lower_bound`.
            order: Features to try deleting first. The rest follow in column order for "axp" and
                "axpc", and from the least important up for "pcpi".
            widen: Whether to widen each condition as far as stays proved. Without, it is the row's own value or
                cell, which is much faster. A widened bound lies within 0.2% of a number's range of its limit for a
                network, 0.02% for a linear model in float32, and nine digits otherwise. It stops short of ties.
            costs: Asks for the least total cost in place of the fewest features. A feature left out costs 1.
                Costs are compared exactly where their digits fit 61 bits, and otherwise to nine digits or more.
            within: For a regressor without bands, asks why its output stays at most this far from the row's own.
        """
        options = WhyOptions(kind, smallest, order, widen, costs, time_limit)
        if within is None:
            return reasons.why(self.problem, row, options)
        if self._regressor is None:
            raise SufficeError("within is for a regressor without bands. Leave it out to explain the row's class.")
        return self._regressor.why(row, within, options)

    def check(
        self,
        row: Any,
        features: Iterable[str] | Reason,
        kind: str | None = None,
        *,
        time_limit: float | None = TIME_LIMIT,
    ) -> Check:
        """Whether the row's values of these features are a reason of this kind.

        By default that is "pcpi", which tests as "mcpi". A broad `Reason` is judged by its own conditions.
        """
        return reasons.check(self.problem, row, features, kind, time_limit)

    def all_why(
        self,
        row: Any,
        kind: str = "pcpi",
        *,
        shortest_first: bool = False,
        limit: int | None = None,
        widen: bool = True,
        time_limit: float | None = TIME_LIMIT,
    ) -> Listing[Reason]:
        """Every reason of a kind, lazily and in a repeatable order. "pcpi" gives one for each coverage.

        Args:
            shortest_first: Whether to list them by rising number of features.
            limit: The most to list.
            widen: Whether to widen the conditions of each minimal reason. Listing is much faster without.
        """
        return reasons.all_why(self.problem, row, kind, shortest_first, limit, widen, time_limit)

    def why_not(
        self,
        row: Any,
        to: Any = None,
        fixed: Iterable[str] = (),
        *,
        only_rise: Iterable[str] = (),
        only_fall: Iterable[str] = (),
        change: Iterable[str] | None = None,
        limits: Mapping[str, Any] | None = None,
        steps: Mapping[str, float] | None = None,
        orders: Mapping[str, Sequence[Hashable]] | None = None,
        margin: float = 0.0,
        distance: str = "count",
        scales: Mapping[str, float] | None = None,
        reportable: bool = True,
        time_limit: float | None = TIME_LIMIT,
    ) -> Change | None:
        """The least change that gives the row another class. None means that it is proved impossible.

        Values like the data's come first: its categories, its range, whole numbers where it has only those, nothing
        between special codes such as -9 and -7, and one of a group of dummies. Next come other whole numbers, and
        last any value. "Fewest" and "nearest" are among the first of these that has a change, which `space` names.

        A range starts at the nearest value that works, and runs away from the row's own. `example` has the roundest
        values that add at most an eighth to each change, or the near ends with `distance="scaled"` or
        `reportable=False`. For continuous numbers "nearest" holds to 0.1%, and rounding adds at most 0.1% more.
        Among changes of equally few features, that search stops after 2,000 queries, and `nearest` is then false.

        Args:
            to: The class to reach, or a list of classes. By default, any other.
            fixed: Features that may not change.
            only_rise: Numbers or ordered categories that may not fall.
            only_fall: Those that may not rise.
            change: The only features that may change. One of a group of dummies frees them all.
            limits: For some features, the new values allowed: `(low, high)` with None for an open end, or a
                set. The row's own value may lie outside.
            steps: For some numbers, what their new values must be multiples of.
            orders: For some features, their categories from the lowest up. By default, those of an ordered pandas
                category or a Polars `Enum` in `data`.
            margin: With two classes, by how much the new probability must pass the cut. With bands, how far it, or a
                regressor's output, must lie from every band that is not to be reached.
            distance: "count" asks for the fewest features, and then the nearest row. "scaled" asks
                for the nearest row, however many features that takes: the least sum of each number's change over
                its scale, plus 1 for each change of category.
            scales: For some numbers, the change that counts as 1. By default, their range in `data`, else in the
                constraints, else between the model's thresholds.
            reportable: Whether to rule out blanked values and unknown categories, and to prefer values
                like the data's.
        """
        options = ChangeOptions(
            to, fixed, only_rise, only_fall, scales, reportable, time_limit, change, limits, steps, orders, margin,
            self._orders, self._thresholds,
        )  # fmt: skip
        return changes.why_not(self.problem, row, options, distance)

    def all_why_not(
        self,
        row: Any,
        to: Any = None,
        fixed: Iterable[str] = (),
        *,
        only_rise: Iterable[str] = (),
        only_fall: Iterable[str] = (),
        change: Iterable[str] | None = None,
        limits: Mapping[str, Any] | None = None,
        steps: Mapping[str, float] | None = None,
        orders: Mapping[str, Sequence[Hashable]] | None = None,
        margin: float = 0.0,
        distance: str | None = None,
        scales: Mapping[str, float] | None = None,
        reportable: bool = True,
        shortest_first: bool = False,
        limit: int | None = None,
        time_limit: float | None = TIME_LIMIT,
    ) -> Listing[Change]:
        """Every minimal set of features whose change can give another class (CXp), lazily, each with a row.

        The options are those of `why_not` and `all_why`. With `reportable=False` and nothing else
        restricted, these and the reasons of kind "axpc" are each other's minimal hitting sets.

        With a `distance` they come cheapest first, each the least that leaves out some feature of every earlier one.
        """
        options = ChangeOptions(
            to, fixed, only_rise, only_fall, scales, reportable, time_limit, change, limits, steps, orders, margin,
            self._orders, self._thresholds,
        )  # fmt: skip
        return changes.all_why_not(self.problem, row, options, shortest_first, limit, distance)

    def relevance(
        self, row: Any, kind: str = "pcpi", *, limit: int | None = None, time_limit: float | None = TIME_LIMIT
    ) -> Relevance:
        """For each feature, whether it is in every minimal reason, in some or in none, and in what share.

        "pcpi" is judged as "mcpi", so that no choice among equivalent reasons counts. `limit` is the
        most reasons to count. A status is None where that or the time left it open, or where the reasons rest on
        the feature's bounds in `data`.
        """
        return relevance.relevance(self.problem, row, kind, limit, time_limit)

    def protected(
        self, row: Any, features: Iterable[str], *, widen: bool = True, time_limit: float | None = TIME_LIMIT
    ) -> Protection:
        """Whether these features decided the row's class. The model need not see them.

        A number's values are the ranges between the thresholds of the model and the constraints. For a linear model
        or a network, and in a sum, only its exact value counts as implied, and a reason also narrows it by moving its
        least or greatest feasible value (to nine digits). Missing and unknown values cannot be ruled out.
        """
        return protection.protected(self.problem, row, features, widen, time_limit)

    def why_class(
        self, label: Any, *, limit: int | None = None, widen: bool = True, time_limit: float | None = TIME_LIMIT
    ) -> Listing[Reason]:
        """The global explanations of a class, lazily: minimal feasible conditions that force it.

        With `widen`, broad rules for the rows of `data` come first, as in `rulebook`. The rest are as wide as they
        can be, and all together cover the class. Without it, every minimal set of single values or cells is listed.
        """
        return classes.why_class(self.problem, label, False, limit, widen, time_limit)

    def rulebook(
        self,
        max_rules: int = 50,
        coverage: float | None = None,
        classes: Any = None,
        time_limit: float | None = BOOK_TIME_LIMIT,
        *,
        progress: bool | None = None,
    ) -> Rulebook:
        """A short list of proved rules that decide as much of `data` as the search finds, with every class served.

        Args:
            coverage: Stop once this share of the rows is decided.
            classes: Serve only this class, or these. `coverage` is then a share of their rows.
            time_limit: For the whole book. When it runs out, or on Ctrl-C, the rules so far are kept.
            progress: Whether to show a progress bar. By default, only on a terminal.
        """
        return rulebook(self.problem, max_rules, coverage, classes, time_limit, progress)

    def why_not_class(
        self, label: Any, *, limit: int | None = None, widen: bool = True, time_limit: float | None = TIME_LIMIT
    ) -> Listing[Reason]:
        """The counterexamples to a class, lazily: minimal feasible conditions that rule it out. See `why_class`."""
        return classes.why_class(self.problem, label, True, limit, widen, time_limit)

    def breaks(self, first: Reason | str, second: Reason | str, *, time_limit: float | None = TIME_LIMIT) -> Clash:
        """Whether no feasible row meets both. Each is a reason, or conditions in the constraint language."""
        return classes.breaks(self.problem, first, second, time_limit)

    def check_properties(
        self,
        rows: Any,
        explain: str | Callable[[dict[str, Any]], Any] = "pcpi",
        *,
        over: str | None = None,
        limit: int | None = None,
        time_limit: float | None = TIME_LIMIT,
    ) -> PropertyReport:
        """Tests the seven properties on the reasons that an explainer gives for some rows.

        Each of the report's `violations` has its `rows`, `reasons`, `example` and `space`.

        Args:
            explain: A kind, or a function from a row (a dict) to its reasons. A reason is a list of
                feature names, a dict of features' values, or any result with `features`.
            over: "feasible" or "all": the rows over which irreducibility and non-equivalence are judged.
                By default "all" for the kinds "axp" and "waxp", and otherwise "feasible".
            limit: The most reasons to take for a row.
            time_limit: For all the rows together.
        """
        return properties.check_properties(self.problem, read_frame(rows), explain, over, limit, time_limit)

    def audit(
        self,
        row: Any,
        explanation: Any,
        *,
        k: int | None = None,
        counterexamples: int = 1,
        smallest: bool = False,
        widen: bool = True,
        time_limit: float | None = TIME_LIMIT,
    ) -> Audit:
        """Whether an explanation forces the row's class under the constraints, and a proved reason close to it.

        A rule's conditions are its parts between `and`, with all the parts about one column taken as one. They stay
        as written in `repaired`, unless one is too wide to be of use. Of alternatives (`a > 1 or b > 1`), up to 2,000
        for the whole rule, `repaired` follows the one that the row meets. A condition that adds or compares columns
        is audited over their finite values, and repaired from the row's own. The first call with such a rule, or with
        one that tests a column that the model ignores, builds the explainer anew, outside `time_limit`. Where two
        of Anchor's bounds print alike, the one nearer the row's value is audited.

        The search for the repair that keeps most gets about 300 queries, and `optimal` says if it finished.

        Args:
            explanation: An object of shap, lime or anchor-exp; attributions, as an array or by name;
                a list of feature names; a rule in the constraint language; or a `Reason`.
            k: How many of the greatest attributions to audit. By default, as many as a "pcpi" reason has.
            counterexamples: How many to give, at most. Rows of the data come first, the nearest first. The rest are
                built, each in another cell.
            smallest: Whether to refine to the fewest conditions, and to repair with the fewest additions.
            widen: Whether to widen the conditions that come from the row's values.
        """
        return audits.audit(self.problem, row, explanation, k, counterexamples, bool(smallest), widen, time_limit)

    def precision(
        self,
        row: Any,
        features: Any,
        over: str = "feasible",
        *,
        share: float = 0.5,
        k: int | None = None,
        method: str = "auto",
        samples: int = Settings.samples,
        epsilon: float = Settings.epsilon,
        delta: float = Settings.delta,
        seed: int = 0,
        time_limit: float | None = TIME_LIMIT,
    ) -> Precision:
        """Of the rows that share the row's values of some features, the share that gets its class.

        Features are independent, and the space then strikes rows out. Each value of a finite domain is equally
        likely, missing included if the data, the row or a constraint mentions it. An unknown category has no weight.
        Any other number follows its column in `data`, where the row's own value counts once if nothing is like it.
        A number differs from the row's when it crosses a threshold of the model or the constraints. In a linear
        model, a network or a sum any change counts, and in a column that nothing reads, only a gap does.

        The result has a `value`, between `low` and `high`, and a `fraction` if it is exact. `value` is None if no row
        of the data matches, or no figure came in time. Its `method` is one of these:

        - `"proof"`, when the conditions are sufficient, or `"data"`.
        - `"enumeration"`, for up to 100,000 rows that the model can tell apart.
        - `"exact counting"`, for a single tree of up to 20,000 nodes, and for rules with a small decision diagram.
        - `"sampling"` otherwise, from `seed`, with a Clopper-Pearson interval.
        - `"approximate counting"`, for rules, single trees and binarised networks, where a sample is coarser.

        Approximate counts, and exact ones beyond those limits, need the `count` extra (Ganak and ApproxMC; not for
        Windows). Ganak trusts hashes, so a very rare collision may spoil its count, and the result has `hashed`.
        Unless it was asked for, it gets 5 seconds, after which the sampled interval stands and `complete` is false.

        Args:
            features: Feature names, or any other explanation that `audit` takes, with its `k`.
            over: "all" rows of the features' own domains, the "feasible" ones, the feasible ones
                "nearby", or the feasible rows of the "data".
            share: The greatest share of the features on which a nearby row differs.
            method: "auto" counts where that is cheap. "exact", "approximate" and "sampling" insist on one way.
            samples: How many rows to draw, when sampling.
            epsilon: An approximate count is within a factor of 1 + epsilon.
            delta: The greatest chance that `low` and `high` miss the true value.
        """
        return precisions.precision(
            self.problem,
            row,
            features,
            over,
            share,
            k,
            precisions.settings(method, samples, epsilon, delta, seed),
            time_limit,
        )

    def notice(
        self,
        row: Any,
        k: int = 4,
        over: str | None = None,
        *,
        names: Mapping[str, str] | None = None,
        wording: Mapping[str, str | Mapping[Any, str]] | None = None,
        codes: Mapping[str, Iterable[str]] | None = None,
        barred: Iterable[str] = (),
        share: float = 0.5,
        reason: Reason | Iterable[str] | None = None,
        time_limit: float | None = TIME_LIMIT,
    ) -> Notice:
        """At most `k` factors of a proved reason, in words for a letter, with their precision.

        Over the data, a column's `effect` is how far the row's class loses its lead in the model's raw score, on
        average, when the data's values stand in for the row's. It is listed only if that is above 0, and if its median
        or commonest value would not raise the lead. One with under a twentieth of the greatest effect is left out,
        unless the whole reason fits. A group of dummies counts as one column. A factor that another ground hides comes
        last, and only if it has an effect once the columns outside the reason are typical too.

        The greatest factor is kept, with the others that give the most precision. Within half a point, greater effects
        win. Unless the whole reason fits, a number has one bound, on the side where typical values would help. It is
        the reason's own, moved toward the row if need be to shut out half of that help.

        Over any other space, the factors are the row's `values` that keep the most precision. All subsets are tried up
        to 100 of them (800 if they can be counted exactly), and beyond that a beam search chooses. `best` is true when
        no other choice can have more.

        Args:
            over: The space of that precision, with its `share`, as in `precision`. By default "data" if there is
                data, and else "feasible". Over the data, only factors that count toward the row's class are
                listed, by how much they do.
            names: What to call some columns.
            wording: For a column, a sentence that may hold {name}, {value} and {bound}, or one for each of some
                values. One with {bound} gives way to the plain one where there is no bound. For a reason code, a
                fixed sentence.
            codes: For each reason code, the columns that it lists as one factor, with the sum of their effects.
            barred: Columns that may not be listed. The result says if the decision needs them.
            reason: The reason or sufficient features to choose from. By default the model's own, from `why`.
        """
        return notices.notice(
            self.problem, row, NoticeOptions(k, over, share, names, wording, codes, barred), reason, time_limit
        )

    def why_many(
        self,
        frame: Any,
        n_jobs: int | None = None,
        *,
        kind: str | None = None,
        smallest: bool = False,
        order: Iterable[str] | None = None,
        widen: bool = True,
        costs: Mapping[str, float] | None = None,
        time_limit: float | None = TIME_LIMIT,
        witnesses: bool = False,
        notice: bool | int | Mapping[str, Any] = False,
        protected: Iterable[str] = (),
        rulebook: Rulebook | str | os.PathLike[str] | None = None,
        progress: bool | None = None,
    ) -> Results:
        """`why` for each row of a table, in order. A bad row gives a `Refusal`, and the run goes on.

        Args:
            n_jobs: How many processes to use. By default all cores, unless the table is soon done without.
                Under `joblib.parallel_config("dask")`, the cluster does the work.
            time_limit: For each row.
            witnesses: Whether the workers build the witnesses now, rather than each reason on first use.
            notice: Whether to add each row's notice: True, its `k`, or a dict of the options of `notice`.
            protected: Features on which to add each row's verdict, with the counts in `groups`. There, a number
                with over ten values is cut into five bands.
            rulebook: A row that meets one of its rules gets the first as its reason, with no search.
            progress: Whether to show a progress bar. By default, only on a terminal.
        """
        return batches.why_many(
            self.problem,
            frame,
            n_jobs,
            progress,
            kind=kind,
            smallest=smallest,
            order=order,
            widen=widen,
            costs=costs,
            time_limit=time_limit,
            witnesses=witnesses,
            notice=notice,
            protected=protected,
            rulebook=rulebook,
        )

    def why_each(self, frame: Any, n_jobs: int | None = None, **options: Any) -> Iterator[Reason | Refusal]:
        """Like `why_many`, but yields each result when it is ready, and keeps none."""
        return batches.why_each(self.problem, frame, n_jobs, **options)

    def why_to_file(
        self,
        frame: Any,
        path: str | os.PathLike[str],
        n_jobs: int | None = None,
        *,
        resume: bool = False,
        **options: Any,
    ) -> Summary:
        """Like `why_many`, but writes each result to a new file, with its witnesses.

        `why_not=True` adds each row's least change, which leaves alone the features in `fixed` and
        `protected`, and any outside `change`. With `protected`, the summary also has `groups`.

        With `resume`, it finishes a run that was stopped, if nothing but the time limit has changed.
        """
        return batches.why_to_file(self.problem, frame, Path(path), n_jobs, resume, **options)
