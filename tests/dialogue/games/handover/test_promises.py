"""What the handover rules promise, on random parties."""

import re
from fractions import Fraction
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue.referee.record import record_text
from planning import check
from planning.model.plan import Plan
from planning.timing.projection import Lag, earliest_times, latest_times
from planning.timing.trace import BEGIN, start
from tests.dialogue.games.handover.firms import random_job, together
from tests.support import HAS_VALIDATOR, others_accept

seeds = st.integers(0, 10**6)


def moves(outcome):
    return [move.as_json() for move in outcome.record.moves]


@settings(max_examples=30)
@given(seeds)
def test_given_parts_are_valid_together(tmp_path_factory, seed):
    job = random_job(seed)
    outcome = job.argue(tmp_path_factory.mktemp("job"))
    assert outcome.agreed
    assert check(job.pooled, together(outcome)).valid
    assert outcome.makespan == together(outcome).makespan


@settings(max_examples=5)
@given(seeds)
def test_planned_parts_are_valid_together(tmp_path_factory, seed):
    job = random_job(seed, given=False, word="secret")
    outcome = job.argue(tmp_path_factory.mktemp("job"), time_limit=20)
    assert outcome.agreed
    assert (
        others_accept(job.pooled, together(outcome))
        if HAS_VALIDATOR
        else check(job.pooled, together(outcome)).valid
    )
    assert not re.search("secret|own--|41737", record_text(outcome.record, outcome.as_json()))


@settings(max_examples=12)
@given(seeds)
def test_private_names_and_numbers_change_no_move(tmp_path_factory, seed):
    jobs = random_job(seed), random_job(seed, word="quite-another"), random_job(seed, fee=-0.5)
    first, *others = (job.argue(tmp_path_factory.mktemp("job")) for job in jobs)
    assert str(together(first)) != str(together(others[0]))
    assert [moves(other) for other in others] == [moves(first)] * 2


def some_schedule(outcome, party, random):
    """The party's steps at times that it chooses alone: each handover somewhere in its window."""
    verdict = outcome.own_results[party].verdict
    work, draft = verdict.work, verdict.timeline.draft
    points = {start(number): start(step) for step, number in verdict.handover_numbers.items()} | {
        BEGIN: BEGIN
    }
    lags = work.lags_with(draft.starts[party])
    lags += [
        Lag(points[a], points[b], gap) for a, b, gap in verdict.timeline.order() if {a, b} <= points.keys()
    ]
    lags += [
        Lag(start(step), BEGIN, -outcome.latest_starts[n - 1]) for step, n in verdict.handover_numbers.items()
    ]
    for step in random.sample(work.shown, len(work.shown)):
        low, high = earliest_times(lags)[start(step)], latest_times(lags)[start(step)]
        time = low + (high - low) * Fraction(random.randint(0, 2), 2)
        lags += [Lag(BEGIN, start(step), time), Lag(start(step), BEGIN, -time)]
    times = earliest_times(lags)
    return outcome.own_results[party].model.mask.inverse(
        tuple(work.timed([times[start(n)] for n in work.shown]).values())
    )


@settings(max_examples=25)
@given(seeds)
def test_each_party_may_use_its_windows_without_telling_the_others(tmp_path_factory, seed):
    job, random = random_job(seed), Random(seed)
    outcome = job.argue(tmp_path_factory.mktemp("job"))
    for _ in range(6):
        plan = Plan(tuple(step for party in job.firms for step in some_schedule(outcome, party, random)))
        assert check(job.pooled, plan).faults == ()
        assert plan.makespan == outcome.makespan


@settings(max_examples=10)
@given(seeds)
def test_every_step_may_start_at_the_end_of_its_window(tmp_path_factory, seed):
    job = random_job(seed)
    outcome = job.argue(tmp_path_factory.mktemp("job"))
    late = [
        own.step._replace(start=own.latest_start)
        for result in outcome.own_results.values()
        for own in result.steps
    ]
    assert check(job.pooled, Plan(tuple(late))).faults == ()
    assert Plan(tuple(late)).makespan == outcome.makespan
