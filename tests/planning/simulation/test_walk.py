"""The walk over a run, on random tasks, beside a slow replay that works every effect out again."""

from fractions import Fraction
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from planning import check, parse_plan, parse_task
from planning.model.domain import Moment
from planning.model.numbers import TOLERANCE
from planning.simulation.continuous import flows_of
from planning.simulation.state import State
from planning.simulation.trajectory import values_at
from tests.planning.random_pddl import case, rich_case, tank_case


@st.composite
def runs(draw, makers=(case, rich_case, tank_case)):
    domain, problem, plan = draw(st.sampled_from(makers))(draw(st.integers(0, 10**6)))
    return check(parse_task(domain, problem), parse_plan(plan))


def kept(run, first=0):
    return [(change.before.copy(), change.happening, change.after.copy()) for change in run.walk(first)]


@given(runs())
def test_the_walk_leads_from_the_initial_state_to_the_final_one(run):
    last = State.initial(run.task)
    for change in run.walk():
        segment, before, happening = change.segment, change.before, change.happening
        assert before == State(last.facts, last.values | happening.reached)
        assert (segment is None) == (not happening.reached)
        if segment:
            assert segment.state_at(segment.since, last.values) == last
            assert segment.state_at(happening.time, last.values) == before
        last = change.after.copy()
    assert last == run.final
    assert [happening for _, happening, _ in kept(run)] == list(run.happenings)


@given(runs(), st.integers(0, 12))
def test_a_walk_may_begin_anywhere(run, first):
    assert kept(run, first) == kept(run)[first:]


@given(runs())
def test_conditions_hold_in_the_state_before_and_effects_lead_to_the_state_after(run):
    for before, happening, after in kept(run):
        adds = {fact for act in happening.acts for fact in act.adds}
        deletes = {fact for act in happening.acts for fact in act.deletes}
        assert after.facts == (before.facts - deletes) | adds
        if not run.valid:
            continue
        expected = before.copy()
        for act in happening.acts:
            duration = run.plan.step(act.event.step).duration if act.event.step else None
            assert all(before.holds(condition, duration) for condition in act.event.snap.conditions)
            for update in act.updates:
                expected.values[update.fluent] = expected.updated(
                    update, before.value(update.amount, duration)
                )
        assert after.values == expected.values


@given(runs([tank_case]))
def test_between_happenings_the_values_follow_the_rates_of_the_running_steps(run):
    flows = {}
    for (before, happening, after), (_, following, _) in pairwise(kept(run)):
        for step, moment, _, _ in (act.event for act in happening.acts if act.event.step):
            length = run.plan.step(step).duration or Fraction(0)
            exact = run.spans[step - 1].unrounded(length, TOLERANCE)
            snap = run.actions[step - 1].throughout
            flows[step] = flows_of(step, snap, before, length, exact) if moment is Moment.START else ()
        elapsed, expected = (following.time - happening.time) / 3, dict(after.values)
        for own in flows.values():
            for flow in own:
                expected[flow.update.fluent] += flow.rate(after) * elapsed
        assert values_at(run, happening.time + elapsed, list(expected)) == expected
