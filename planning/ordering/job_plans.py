"""The best plan for `Jobs`. OR-Tools is imported only when one is asked for."""

from fractions import Fraction

from planning.ordering.jobs import JobPlan, Jobs


def plan_jobs(jobs: Jobs, seconds: float, seed: int = 0, any_schedule: bool = False) -> JobPlan:
    """The cheapest schedule that is found in this time, and then the soonest. With `any_schedule`, the first one.

    >>> from planning.ordering.jobs import Job, Pool, Way
    >>> mills = [Pool(Fraction(1), {(job, way): Fraction(1) for job in range(2)}) for way in range(2)]
    >>> found = plan_jobs(Jobs([Job([Way(Fraction(4)), Way(Fraction(6))])] * 2, pools=mills), seconds=10)
    >>> sorted(way for way, start in found.taken.values()), int(found.bound)
    ([0, 1], 6)
    """
    try:
        from planning.ordering.solver.jobs import solved
    except ImportError:  # OR-Tools has no wheel for the newest Python.
        return JobPlan(None, Fraction(0))
    return solved(jobs, seconds, seed, any_schedule)
