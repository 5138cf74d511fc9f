"""The search for the best choice of steps: rounds of annealing, each of which cools from hot to cold."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product
from math import inf
from random import Random
from time import process_time

import numpy as np

from planning.choosing.compiling import compiled
from planning.choosing.kernel.annealing import BEST, CURRENT, anneal
from planning.choosing.kernel.jit import is_kept
from planning.choosing.kernel.ruining import ANYWHERE, CRITICAL, NEAR_IN_SPACE, NEAR_IN_TIME
from planning.choosing.kernel.walking import survey
from planning.choosing.tables import COST, END, FAULTS, NEVER, RUIN, Array, work_for
from planning.model.norm import Value
from planning.model.plan import Call, Plan, Step
from planning.model.task import Task

_EFFORT = 300_000
"""The steps that the kernel takes between two looks at the clock. That is a few hundredths of a second."""

_HOT, _COLD = (0.5, 2, 2, 4), 0.1
"""The temperatures, in costs of a usual item. No one heat suits all tasks, so each round starts at one of these."""

_MOST_ITEMS = 4000
"""A sequence may have this many items besides its goals."""


def is_compiled() -> bool:
    """If not, the first search takes many seconds more."""
    return is_kept(anneal)


class Search:
    """One search on one task. Raises `UnsupportedTask` if the task cannot be compiled."""

    def __init__(self, task: Task, values: Sequence[Value], seed: int) -> None:
        self._task, self._random = task, Random(seed)
        self._tables, self._calls, self._moves = compiled(task, values)
        tables = self._tables
        self._envelopes = {
            self._calls[number] for number in np.flatnonzero(tables.steps["opened_by"] != NEVER).tolist()
        }
        self._goals = list(range(tables.first_goal, len(tables.steps)))
        # A reward may be earned again and again, so such a plan could grow without end.
        self._most_items = _MOST_ITEMS if tables.only_grows else min(_MOST_ITEMS, 40 + tables.first_goal)
        self._sequences = np.zeros((3, self._most_items + len(self._goals)), np.int32)
        self._counts = np.zeros(3, np.int64)
        self._best = np.array([inf, inf])
        self._work = work_for(tables, self._sequences.shape[1])
        self._settings = settings = self._work.settings.view(np.recarray)[0]
        prices, worths = np.abs(tables.steps["price"][: tables.first_goal]), tables.steps["worth"]
        settings.unit, settings.eagerness = prices.mean(), 1
        settings.penalty = settings.short_price = 10 * (prices.max() + worths[worths < inf].max(initial=0))
        settings.overrun_price = 10 * settings.penalty
        ways = [ANYWHERE, NEAR_IN_SPACE, NEAR_IN_TIME, *([CRITICAL] if tables.time_weight else [])]
        kinds = product(ways, (2, 5, 15), (False, True))
        self._ruins = np.array([(*kind, 0, 1, 1, 1) for kind in kinds], RUIN)
        self._put(CURRENT, self._goals)
        self._anneal(0, 0)  # This loads the kernel now, so that no round loses time to that.

    @property
    def cost(self) -> float:
        """The cost of the best plan in the compiled form. It is infinite while there is none."""
        return float(self._best[0])

    def consider(self, plan: Plan) -> None:
        """Go on from this plan if it is better than what the search has."""
        numbers = {call: number for number, call in enumerate(self._calls) if call not in self._envelopes}
        if len(plan.steps) > self._most_items or not all(call in numbers for call in plan.actions):
            return
        # A plan can be read as a sequence in several ways. Without its moves it is easier to change.
        orders = plan.steps, sorted(plan.steps, key=lambda step: step.end)
        whole = [[numbers[step.action] for step in order] for order in orders]
        readings = [[number for number in order if number not in self._moves] for order in whole] + whole
        own = self._items(BEST if self.cost < inf else CURRENT).tolist()
        items = min([own, *(reading + self._goals for reading in readings)], key=self._total)
        self._put(CURRENT, items)
        total = self._total(items)
        if self._surveyed_cost < self.cost:
            self._put(BEST, items)
            self._best[:] = self._surveyed_cost, total

    def round(self, seconds: float) -> Iterator[None]:
        """Heat the best sequence, and cool it down over these CPU seconds. It yields many times a second.

        The time that the caller takes in between does not count.
        """
        if self.cost < inf:
            self._put(CURRENT, self._items(BEST))
        spent, hot = 0.0, self._random.choice(_HOT)
        while spent < seconds:
            began = process_time()
            self._set_prices()
            self._share_effort()
            self._anneal(self._settings.unit * hot * (_COLD / hot) ** (spent / seconds), _EFFORT)
            spent += process_time() - began
            yield

    def best_plan(self) -> Plan:
        """The best plan, if `cost` is finite. The simulator has not seen it."""
        self._total(self._items(BEST))
        return self._surveyed_plan()

    @property
    def current_cost(self) -> float:
        """The cost of the plan at which the search stands. It is infinite if that has a fault."""
        self._total(self._items(CURRENT))
        return self._surveyed_cost

    def current_plan(self) -> Plan:
        self._total(self._items(CURRENT))
        return self._surveyed_plan()

    def _anneal(self, temperature: float, effort: int) -> None:
        luck = self._random.randrange(2**31)
        memory = self._work, self._sequences, self._counts, self._best, self._ruins
        anneal(self._tables, *memory, float(temperature), effort, luck)

    def _share_effort(self) -> None:
        """Each kind of ruin gets a share of the effort that grows with what it has lately gained for its effort."""
        ruins = self._ruins
        rates = ruins["gained"] / ruins["spent"]
        efforts = rates / rates.sum() + 0.3 / len(ruins)
        shares = efforts / (ruins["spent"] / ruins["tried"] + 1)
        ruins["share"] = shares / shares.sum()
        for field in ("gained", "spent", "tried"):
            ruins[field] = 0.98 * ruins[field] + 1e-3

    def _set_prices(self) -> None:
        """Fit the small costs that guide the search to the size of the best plan."""
        tables, settings, time_weight = self._tables, self._settings, self._tables.time_weight
        items = self._items(BEST if self.cost < inf else CURRENT)
        self._total(items)
        taken, end = self._work.taken[: settings.taken], self._work.state["value"][END]
        if not len(taken):
            return
        chosen = len(items) - len(self._goals)
        paid = np.abs(tables.steps["price"][taken["step"]] - time_weight * taken["duration"]).sum()
        goals = self._work.notes[: len(items)]
        paid += goals["spent"][(tables.steps["rate"] + tables.steps["once"])[goals["step"]] > 0].sum()
        settings.unit = max((paid + time_weight * end) / max(chosen, 1), 1e-9)
        settings.penalty = settings.short_price = max(settings.penalty, 10 * settings.unit)
        settings.work_price = (
            0.5 * time_weight * end / max(taken["duration"].sum(), 1e-9) + 1e-6 * settings.unit
        )
        settings.target = 0.9 * end
        late = (self._work.notes["start"][chosen : len(items)] > settings.target).sum()
        settings.late_price = 0.3 * time_weight / max(late, 1)

    def _put(self, which: int, items: Sequence[int]) -> None:
        self._sequences[which, : len(items)], self._counts[which] = items, len(items)

    def _items(self, which: int) -> Array:
        return self._sequences[which, : self._counts[which]]

    def _total(self, items: Sequence[int]) -> float:
        """Survey the sequence."""
        return survey(self._tables, self._work, np.array(items, np.int32))

    @property
    def _surveyed_cost(self) -> float:
        totals = self._work.state["value"]
        return inf if totals[FAULTS] else float(totals[COST] + self._tables.time_weight * totals[END])

    def _surveyed_plan(self) -> Plan:
        steps: list[Step] = []
        opened: dict[Call, Fraction] = {}
        for number, time, duration in self._work.taken[: self._settings.taken].tolist():
            call, start = self._calls[number], _exact(time)
            if call in opened:
                steps.append(Step(opened[call], call, start - opened.pop(call)))
            elif call in self._envelopes:
                opened[call] = start
            else:
                is_durative = self._task.domain.actions[call.name].durative
                steps.append(Step(start, call, _exact(duration) if is_durative else None))
        return Plan(tuple(steps))


def _exact(time: float) -> Fraction:
    return Fraction(round(time * 10**6), 10**6)
