"""Safety: the value of a plan that its task's uncertain durations cannot break."""

from fractions import Fraction
from functools import lru_cache
from typing import TYPE_CHECKING

from planning.model.norm import Gauge, Value
from planning.model.uncertain import ranges_in
from planning.simulation.run import Run
from planning.simulation.valuation import Status
from planning.timing.encoding import ScheduleOptions
from planning.uncertainty.varied_plan import VariedPlan

if TYPE_CHECKING:
    from planning.uncertainty.assessment import Risk

_OUTCOMES = 2000


def danger(run: Run) -> "Risk | None":
    """The risk of a valid plan that has no guarantee. None if it has one, or if it is invalid anyway."""
    return _danger(run) if run.task.problem.uncertain and run.valid else None


@lru_cache(maxsize=256)
def _danger(run: Run) -> "Risk | None":
    if not (ranges := ranges_in(run.plan, run.task.problem.uncertain)):
        return None
    varied = VariedPlan(run, ranges, ScheduleOptions())
    if varied.control.guarantee != "none" and not varied.used_durations:
        return None
    from planning.uncertainty.assessment import assessed  # NumPy is slow to import.

    found = assessed(varied, _OUTCOMES)
    return found if found.guarantee == "none" else None


def chance_percent(run: Run) -> int | None:
    """How often a plan with no guarantee works. It is in whole per cent, so that sampling noise decides little."""
    return 100 - round(100 * (1 - found.on_time)) if (found := danger(run)) else None


def _chance_of_failure(run: Run) -> Fraction:
    chance = chance_percent(run)
    return Fraction(0) if chance is None else 1 - Fraction(chance, 100)


def _status(run: Run) -> Status:
    return "-" if danger(run) else "+"


SAFETY = Value("safety", gauge=Gauge(_chance_of_failure, _status))
"""A guarantee promotes it, and the lack of one demotes it. Among plans with none, the likelier to work is better."""
