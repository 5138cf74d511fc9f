"""One quick search for a party's own steps, or for the chair's handovers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dialogue.support.search import Search
from planning.improvement.edits import Editor
from planning.improvement.improver import reordered
from planning.library.budget import QUICK, Budget, hurried
from planning.limits import TimeLimit
from planning.model.norm import TIME, Value, has_price
from planning.model.plan import Plan
from planning.model.problem import MAKESPAN
from planning.model.task import Task, cost_value
from planning.simulation.simulator import check
from planning.simulation.valuation import score

STEPS = Value("steps", MAKESPAN)
"""Where nothing takes time, `(total-time)` counts the steps."""

_EFFORT_FOR_EACH_STEP, _LEAST_EFFORT = 0.003, 0.03
"""CPU seconds for bettering a plan, at level 1. Each further level doubles them."""


class PartEffort(NamedTuple):
    """How hard to search. At `level` 0 the first plan is taken. A search ends after `seconds`.

    A `thorough` one tries every engine, and not only the quickest. One that `is_brief` stops even while it still gains.
    """

    level: int
    seconds: float
    seed: int
    thorough: bool = False
    is_brief: bool = False


@dataclass
class OwnPlanner:
    """If it `only_reorders`, it has no planner, and the known plans are all that it may use."""

    search: Search
    values: Sequence[Value]
    only_reorders: bool = False

    def best(self, task: Task, known: Sequence[Plan], effort: PartEffort, size: int) -> Plan | None:
        """The best plan that is found. The `known` plans need not be valid. A plan has about `size` steps."""
        seconds = min(effort.seconds, self.search.left)
        values, plan = self._values_in(task), None
        if self.only_reorders:
            editors = (Editor(check(task, plan), [v for v in values if v.adds_lateness]) for plan in known)
            runs = [reordered(editor, TimeLimit(seconds), self.search.seed).run for editor in editors]
            best = min((run for run in runs if run.valid), key=lambda run: score(run, values), default=None)
            plan = best.plan if best else None
        elif seconds:
            work = max(_LEAST_EFFORT, _EFFORT_FOR_EACH_STEP * size) * 2 ** (effort.level - 1)
            race = self.search.race(min(work, effort.seconds / 8) if effort.level else 0, effort.seed)
            race = race._replace(is_brief=effort.is_brief)
            budget = Budget(
                seconds, 1, hurried(seconds) if effort.level else QUICK, None if effort.thorough else race
            )
            plan = next(iter(self.search.solve(task, budget, values, known)), None)
        return plan

    def _values_in(self, task: Task) -> list[Value]:
        """The cost is that of this task, which may have other prices than the party's own. If it has none, it goes."""
        has_cost = task.problem.metric or any(map(has_price, task.norms))
        values = [
            cost_value(task) if v.adds_lateness else v for v in self.values if has_cost or not v.adds_lateness
        ]
        return values or [TIME]
