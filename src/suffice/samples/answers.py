"""From a box of the sample's lattice to the same results that a model gives."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import SufficeError, Undecided
from suffice.reasoning.kinds import Kind
from suffice.results.check import Check, judged
from suffice.results.claims import Later, Scope, claim, ready
from suffice.results.examples import Example
from suffice.results.precision import Precision
from suffice.results.reason import Hunt, Reason, SampleFacts, Wording
from suffice.samples.columns import Categories, Series, aligned
from suffice.samples.examples import nearest
from suffice.samples.kinds import BestBox, Verdict, support
from suffice.samples.lattice import Lattice
from suffice.samples.precisions import HeldOut
from suffice.samples.sample import within
from suffice.space import Space
from suffice.space.conditions import Condition, quote_name, quote_value
from suffice.tables.table import read_frame


@dataclass(frozen=True)
class Setting:
    """What every result of one call shares."""

    question: Lattice
    kind: Kind
    scope: Scope
    coherent: bool
    held_out: HeldOut | None


@dataclass(frozen=True)
class SampleProver:
    setting: Setting
    box: Sequence[int]
    spans: Mapping[Series, tuple[float, float]]

    @property
    def space(self) -> Space:
        raise SufficeError("A sample's reason cannot be plotted.")

    def precision(self) -> Precision | None:
        held_out = self.setting.held_out
        return None if held_out is None else held_out.precision(self.spans, self.setting.question.label)

    def covers(self, frame: Any) -> NDArray[np.bool_]:
        table = read_frame(frame)
        met = np.ones(len(table), dtype=bool)
        if len(table):
            cells = aligned(table, self.setting.question.sample.names, [column.name for column in self.spans])
            for column, span in self.spans.items():
                met &= within(column.codes(cells[column.name]), *span)
        return met

    def witnesses(self) -> dict[str, Example]:
        question, found = self.setting.question, {}
        for position in question.columns(self.box):
            sides = zip(question.sides, self.box, question.tops, strict=True)
            rest = [top if side.column == position else level for side, level, top in sides]
            found[question.sample.names[position]] = nearest(question, question.cover(rest, question.rivals))
        return found


def sample_reason(setting: Setting, progress: BestBox, stopped: str | None = None, hunt: Hunt | None = None) -> Reason:
    question, kind, scope = setting.question, setting.kind, setting.scope
    (columns, point, _), rows = question.subject, support(question, progress.box)
    prover = SampleProver(
        setting, progress.box, {columns[at]: span for at, span in question.spans(progress.box).items()}
    )
    claims = [claim("sufficient", True, scope)]
    if kind.minimal or progress.minimal or stopped:
        claims.append(claim("minimal", progress.minimal or None, scope, stopped))
    if (most := progress.most_rows) is not None:
        claims.append(claim("largest", most == rows or None, scope, stopped, most))
    elif kind.maximal:
        claims.append(claim("preferred", progress.maximal or None, scope, stopped))
    if (fewest := progress.fewest_columns) is not None:
        claims.append(claim("smallest", fewest == len(prover.spans) or None, scope, stopped, fewest))
    if stopped and not any(own.stopped for own in claims):
        claims.append(claim("finished", None, scope, stopped))
    conditions = tuple(_condition(column, *span) for column, span in prover.spans.items())
    row = {column.name: column.decode(code) for column, code in zip(columns, point.tolist(), strict=True)}
    sample = question.sample
    facts = SampleFacts(rows, sample.feasible.bit_count(), setting.coherent, sample.grid, hunt, Later(prover.precision))
    names = tuple(condition.feature for condition in conditions)
    return Reason(
        tuple(claims), question.label, names, kind.name, ready(Wording(conditions, (), row)), prover, sample=facts
    )


def sample_check(
    setting: Setting, names: Sequence[str], verdict: Verdict | None, better: Reason | None = None
) -> Check:
    """Without a `verdict`, time ran out."""
    question, kind, reason, refuting, rows = setting.question, setting.kind, None, None, None
    if verdict is not None:
        rows = support(question, verdict.box)
        if verdict.flaw is None:
            reason = sample_reason(setting, BestBox(verdict.box, kind.minimal, kind.maximal))
        elif verdict.flaw == "insufficient":
            refuting = nearest(question, question.cover(verdict.box, question.rivals))
    flaw, stopped = (None, str(Undecided())) if verdict is None else (verdict.flaw, None)
    claims = judged(kind.minimal, kind.maximal, flaw, stopped, setting.scope)
    return Check(claims, question.label, tuple(names), kind.name, better, ready(refuting), (), reason, rows)


def _condition(column: Series, low: float, high: float) -> Condition:
    name = quote_name(column.name)
    if math.isnan(low):
        return Condition(column.name, f"{name} is missing", True, values=() if isinstance(column, Categories) else None)
    if isinstance(column, Categories):
        value = column.decode(low)
        return Condition(column.name, f"{name} == {quote_value(value)}", False, values=(value,))
    if low == high:
        text = f"{name} == {column.quote(low)}"
    elif low == -math.inf:
        text = f"{name} is not missing" if high == math.inf else f"{name} <= {column.quote(high)}"
    elif high == math.inf:
        text = f"{name} >= {column.quote(low)}"
    else:
        text = f"{column.quote(low)} <= {name} <= {column.quote(high)}"
    return Condition(column.name, text, False, low, high)
