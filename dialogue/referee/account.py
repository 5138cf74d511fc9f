"""What the agreed plan means for one agent's own stakes. Only that agent is told."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from dialogue.display.costs import amount, due_json, due_lines, flow
from dialogue.display.report import Brief, Line
from planning.model.domain import Preference
from planning.model.expression import Condition
from planning.model.task import cost_value
from planning.simulation.preferences import job_in, whole_plan_verdicts
from planning.simulation.run import Run
from planning.simulation.state import State
from planning.simulation.valuation import measure

NOT_FOUND = "No plan with it was agreed. That is no proof that none exists."


class Declined(NamedTuple):
    """An optional job that the plan does not do: the preference's name, what it asks for, and the reason."""

    name: str
    wanted: Condition
    why: str


class Item(NamedTuple):
    """One part of a payment. The party gets the `amount`, or pays it if it is negative."""

    amount: Fraction
    reason: str


def declined_jobs(run: Run, why: Callable[[Preference], str] = lambda _: NOT_FOUND) -> list[Declined]:
    initial = State.initial(run.task)
    broken = ((case, job_in(case)) for case, kept in whole_plan_verdicts(run) if not kept)
    return [Declined(job.name, what, why(job)) for job, what in broken if what and not initial.holds(what)]


@dataclass(frozen=True)
class OwnAccount:
    """`run` is that of the agreed plan in the agent's model. With money, the `items` add up to its `payment`."""

    agent: str
    run: Run
    declined: Sequence[Declined]
    unit: str | None = None
    payment: Fraction | None = None
    items: Sequence[Item] = ()

    def __bool__(self) -> bool:
        """False if the agent has no stake but the plan's end."""
        return bool(self.unit or self.run.task.due_times or self.declined)

    @property
    def cost(self) -> Fraction | None:
        return measure(self.run, cost_value(self.run.task))

    def lines(self) -> Iterator[str]:
        cost, charges = self.cost, self.run.charges
        if cost is not None:
            for_lateness = (
                f", of which {amount(charges, self.unit)} is for lateness" if round(charges, 2) else ""
            )
            yield f"The plan costs {self.agent} {amount(cost, self.unit)}{for_lateness}."
        yield from due_lines(self.run, self.unit)
        yield from (f"The job {name}, {wanted}, is declined. {why}" for name, wanted, why in self.declined)
        if self.payment is not None and cost is not None:
            items = [item for item in self.items if round(item.amount, 2)]
            yield from (f"It {flow(item.amount, self.unit)} {item.reason}." for item in items)
            left = cost - self.payment
            ending = f"{'gains' if round(left, 2) < 0 else 'bears'} {amount(abs(left), self.unit)}"
            whole = f"In all it {flow(self.payment, self.unit)}. " if len(items) > 1 else ""
            yield f"{whole}With its own cost, it {ending}."

    @property
    def brief(self) -> Brief:
        return Brief(f"The stakes of {self.agent}", [Line("", line) for line in self.lines()])

    def as_json(self) -> dict[str, Any]:
        return due_json(self.run) | {
            "cost": self.cost,
            "declined": [
                {"job": one.name, "wants": str(one.wanted), "why": one.why} for one in self.declined
            ],
            "payment": self.payment,
            "payment_for": [{"amount": item.amount, "for": item.reason} for item in self.items],
        }
