"""An *envelope* is an action inside which others must run, such as a working day. It is split into two steps.

A walk takes each step whole, so no step would ever see what an envelope gives only while it runs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf

from planning.choosing.rows import Row, RowMaker
from planning.choosing.steps import Draft, watch
from planning.choosing.tables import GAP, NEED, SET
from planning.model.expression import Atom
from planning.model.ground import ground

_MOST_ENVELOPES = 200
"""Each envelope adds a goal, which every walk has to test. With more than this many, none is split."""

_SLACK = 5 * GAP
"""An envelope may last too long by this much for free. A slightly later start nearly always mends that."""


def with_envelopes_split(maker: RowMaker, actions: list[Draft]) -> tuple[list[Draft], list[Draft]]:
    """The steps with an opening and a closing step for each envelope, and the goals that none is left open."""
    facts = {number: variable for variable, number in maker.numbers.items() if isinstance(variable, Atom)}
    wanted = {
        (row.variable, row.low) for step in actions for row in step.rows if row.kind == NEED and row.plain
    }
    lacking = {
        (v, value) for v, value in wanted if v in facts and (facts[v] in maker.task.problem.facts) != value
    }
    envelopes = [step for step in actions if not step.terms and not lacking.isdisjoint(_while_running(step))]
    if not 0 < len(envelopes) <= _MOST_ENVELOPES:
        return actions, []
    split = set(envelopes)
    steps, goals = [step for step in actions if step not in split], []
    rules: list[Sequence[Row]] = []
    for count, envelope in enumerate(envelopes):
        is_open = maker.number(Atom(f"envelope {count} is open"))
        steps += _halves(maker, envelope, is_open)
        goals.append(Draft(None, [Row(NEED, is_open, 0, 0, plain=True)]))
        rules += _invariants(envelope, is_open)
    watch(steps, rules)
    return steps, goals


def _while_running(step: Draft) -> set[tuple[int, float]]:
    """The values that the step's start gives and its end takes back."""
    at_end = {row.variable: row.low for row in step.rows if row.kind == SET and row.last}
    at_start = (row for row in step.rows if row.kind == SET and not row.last) if at_end else ()
    return {(row.variable, row.low) for row in at_start if at_end.get(row.variable, row.low) != row.low}


def _halves(maker: RowMaker, envelope: Draft, is_open: int) -> tuple[Draft, Draft]:
    assert envelope.call
    bounds = [
        (b.operator, maker.sum(b.limit).get(None, 0)) for b in ground(maker.task, envelope.call).start.bounds
    ]
    shortest = max((limit for operator, limit in bounds if operator != "<="), default=GAP)
    longest = min((limit for operator, limit in bounds if operator != ">="), default=inf)

    def half(rows: list[Row], was_open: int) -> Draft:
        test = Row(NEED, is_open, was_open, was_open, plain=True)
        return Draft(envelope.call, [test, *rows, Row(SET, is_open, 1 - was_open, 1 - was_open, plain=True)])

    opening = half([row for row in envelope.rows if not row.first], 0)
    closing = half([row for row in envelope.rows if row.last], 1)
    return opening, replace(closing, opened_by=closing.rows[0], lasts=(shortest, longest + _SLACK))


def _invariants(envelope: Draft, is_open: int) -> Iterator[Sequence[Row]]:
    """Each invariant of the envelope, as a test that also passes while the envelope is closed."""
    clause: list[Row] = []
    for row in envelope.rows:
        if row.kind == NEED and row.first != row.last:
            clause.append(replace(row, first=1, more=True, plain=False))
            if not row.more:
                yield *clause, Row(NEED, is_open, 0, 0, 1, 1)
                clause = []
