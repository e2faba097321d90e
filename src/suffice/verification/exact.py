"""Judges the linear constraints of a solution in exact arithmetic, with z3."""

import math
from fractions import Fraction
from typing import Any

from suffice.constraints import syntax
from suffice.solvers.smt import satisfiable
from suffice.verification.program import Sum, Unknown, negated


def settle(unknown: Unknown, deadline: float) -> dict[str, Any] | None:
    """Values for the related columns that agree with the last solution. If there are none, it is ruled out."""
    import z3

    context, program = z3.Context(), unknown.program
    solver = z3.Solver(ctx=context)

    def number(value: float | Fraction) -> Any:
        return z3.RealVal(str(value if isinstance(value, Fraction) else syntax.exactly(value)), context)

    facts: list[tuple[Any, Sum]] = []  # each as z3 and as the program state it
    amounts: dict[str, Any] = {}
    present = {}
    for name in {name: None for relation in unknown.relations for name in syntax.names(relation.compare)}:
        own, run, label = unknown.pieces[name], unknown.located(name), f"x{len(amounts)}"
        amount = z3.ToReal(z3.Int(label, context)) if name in unknown.domains.whole else z3.Real(label, context)
        amounts[name], present[name] = amount, z3.Bool(f"has {label}", context)
        stretches: list[list[float]] = []
        for low, high in zip(own.low.tolist(), own.high.tolist(), strict=True):
            if stretches and low == math.nextafter(stretches[-1][1], math.inf):
                stretches[-1][1] = high
            elif not math.isnan(low):
                stretches.append([low, high])
        inside = [z3.And(number(low) <= amount, amount <= number(high)) for low, high in stretches]
        solver.add(z3.Or(z3.Not(present[name]), *inside))
        if own.values[run[0]] is None:
            facts.append((z3.Not(present[name]), negated(unknown.present(name))))
        else:
            above = z3.Implies(present[name], amount >= number(own.low[run[0]]))
            facts.append((above, negated(unknown.before(name, run[0]))))
            facts.append((z3.And(present[name], amount <= number(own.high[run[-1]])), unknown.before(name, run.stop)))
    for relation in unknown.relations:
        difference, sign = relation.compare.difference, relation.compare.sign
        side = z3.Sum([number(difference.constant), *(number(factor) * amounts[n] for n, factor in difference.terms)])
        compared = side < 0 if sign == "<" else side <= 0 if sign == "<=" else side == 0
        stated = z3.And(compared, *(present[name] for name, _ in difference.terms))
        holds = program.value(relation.truth) > 0.5
        facts.append((stated, relation.truth) if holds else (z3.Not(stated), negated(relation.truth)))
    switches = [z3.Bool(f"fact {position}", context) for position in range(len(facts))]
    solver.add([z3.Implies(switch, fact) for switch, (fact, _) in zip(switches, facts, strict=True)])
    solver.set("core.minimize", True)
    if not satisfiable(solver, switches, deadline):
        core = {str(switch) for switch in solver.unsat_core()}
        program.clause(
            negated(truth) for switch, (_, truth) in zip(switches, facts, strict=True) if str(switch) in core
        )
        return None
    found = solver.model()
    return {
        name: float(found.eval(amount, True).as_fraction()) if z3.is_true(found.eval(present[name], True)) else None
        for name, amount in amounts.items()
    }
