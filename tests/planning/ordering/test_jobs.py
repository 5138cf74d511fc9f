"""Jobs with several ways, against trying every choice and order."""

from fractions import Fraction
from itertools import product
from math import inf

from hypothesis import given, settings
from hypothesis import strategies as st

from planning.ordering.job_plans import plan_jobs
from planning.ordering.jobs import ZERO, Charge, Instant, Job, Jobs, Link, Pool, Stock, Support, Way

ONE = Fraction(1)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=1, max_size=5))
def test_the_best_choice_of_two_machines_is_found(hours):
    jobs = [Job([Way(Fraction(time, 4)) for time in own]) for own in hours]
    pools = [Pool(ONE, {(job, way): ONE for job in range(len(jobs))}) for way in (0, 1)]
    loads = (
        max(sum(own[way] for own, chosen in zip(hours, ways, strict=True) if chosen == way) for way in (0, 1))
        for ways in product((0, 1), repeat=len(hours))
    )
    assert plan_jobs(Jobs(jobs, pools=pools), 10).bound == Fraction(min(loads), 4)


def test_an_optional_job_is_done_only_to_support_another():
    def supported(by):
        jobs = [
            Job([Way(ONE)]),
            Job([Way(5 * ONE)], optional=True),
            Job([Way(2 * ONE, [(9, inf)])], optional=True),
        ]
        links = [Link(Instant(job, is_end=True), Instant(0), Fraction(0), ((job, 0),)) for job in (1, 2)]
        return plan_jobs(Jobs(jobs, [Link(Instant(0), ZERO, Fraction(-by))], [Support(links)]), 10)

    assert (supported(5).taken, supported(4)[:2]) == ({0: (0, 5), 1: (0, 0)}, (None, inf))


def test_a_stock_makes_a_taker_wait_for_a_giver():
    stock = Stock(0, [((0, 0), Fraction(0), -1), ((1, 0), 3 * ONE, 1)])
    assert plan_jobs(Jobs([Job([Way(ONE)]), Job([Way(3 * ONE)])], stocks=[stock]), 10).bound == 4


def test_many_jobs_with_charges_are_placed_by_their_rates():
    """On one machine, the best order is by length over rate (Smith). The hints have the worst order."""
    count = 40
    jobs = [Job([Way(ONE)], hint=Fraction(job)) for job in range(count)]
    charges = [Charge([(Instant(job, is_end=True), 0 * ONE)], 0 * ONE, ONE + job, 0) for job in range(count)]
    problem = Jobs(jobs, pools=[Pool(ONE, {(job, 0): ONE for job in range(count)})], charges=charges)
    assert problem.good_orders() == [list(range(count)), list(reversed(range(count)))]
    assert [start for _, start in plan_jobs(problem, 2).taken.values()] == list(reversed(range(count)))
