"""From a task to its tables: rows, steps, variables, paths and achievers, in that order."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import inf
from statistics import fmean
from typing import NamedTuple

import numpy as np
from networkx.utils import UnionFind

from planning.choosing import tables
from planning.choosing.achievers import Achievers
from planning.choosing.envelopes import with_envelopes_split
from planning.choosing.paths import Paths
from planning.choosing.rows import ReadsClock, Row, RowMaker, Sum, Terms
from planning.choosing.steps import Draft, action_steps, goal_steps
from planning.choosing.tables import ADD, COST, DURATION, GAP, HOLD, NEED, NEVER, NONE, PAY, Array, Tables
from planning.choosing.variables import Variables
from planning.engines.lowering.rewriting import UnsupportedTask
from planning.model.domain import IS_VIOLATED
from planning.model.expression import Fluent, TimeTerm
from planning.model.norm import TIME, Deadline, Value
from planning.model.plan import Call
from planning.model.task import Task
from planning.reachability import reachable
from planning.simulation.state import Undefined
from planning.simulation.valuation import counts_steps

MOST_CALLS = 400_000
"""A task with more ground actions is left to the planners. This many take about a gigabyte to compile."""

_NEXT_VALUE = 1e-3
"""Each value weighs this much less than the one before it."""


class Compiled(NamedTuple):
    """The tables, the call of each step, and the steps that are only moves."""

    tables: Tables
    calls: Sequence[Call]
    moves: frozenset[int]


def compiled(task: Task, values: Sequence[Value]) -> Compiled:
    """Raises `UnsupportedTask` if the compiled form cannot reach the goals, or cannot say what a plan costs."""
    if len(reachable(task).calls) > MOST_CALLS:
        raise UnsupportedTask(f"there are more than {MOST_CALLS:,} ground actions")
    maker = RowMaker(task)
    maker.weights = weights = _weights(maker, values)
    time_weight, step_cost = weights.get(maker.number(TimeTerm.TOTAL_TIME), 0), weights.get(NEVER, 0)
    actions, closed = with_envelopes_split(maker, action_steps(maker))
    goals = goal_steps(maker, is_charged=any(value.adds_lateness for value in values)) + closed
    if time_weight < 0 or not actions:
        raise UnsupportedTask("there is nothing to choose, or a longer plan is better")
    deadline = min((float(norm.time) for norm in task.norms if isinstance(norm, Deadline)), default=inf)
    fee = [Row(PAY, NEVER, step_cost, plain=True)] if step_cost else []
    for step in actions:
        step.due = deadline
        step.rows += fee
    has_rewards = any(row.kind == PAY and row.low < 0 for step in actions for row in step.rows)
    if has_rewards:
        # This goal is never met and costs nothing, so the search keeps trying the steps that bring a reward.
        goals.append(Draft(None, [Row(NEED, NEVER, high=-1)], worth=0))

    if not goals:
        raise UnsupportedTask("there is no goal to insert")

    variables = Variables(maker, actions, goals)
    steps = [*actions, *goals]
    prices = [_price(step, time_weight, variables.initial) for step in steps]
    paths = Paths(steps, prices, variables)
    achievers = Achievers(steps, variables, paths)
    if any(
        need not in achievers.levels for goal in goals if goal.worth == inf for need in goal.needs.items()
    ):
        raise UnsupportedTask("a goal needs steps that overlap, or that the compiled form cannot express")

    packer = _Packer(steps, variables, paths, achievers)
    packed_rows, (packed_steps, uses) = packer.rows(), packer.steps(prices)
    initial = np.array([(variables.initial[v], -GAP, 0) for v in packer.slots], tables.VARIABLE)
    fixed = (w * variables.initial[v] for v, w in weights.items() if v is not None)
    initial["value"][COST] = weights.get(None, 0) + sum(fixed)
    packed = Tables(
        packed_steps,
        uses,
        packed_rows,
        np.array(packer.terms, tables.TERM),
        np.array(packer.windows, tables.SPAN),
        paths.lookup,
        paths.distances,
        np.array(achievers.flat, np.int32),
        initial,
        len(actions),
        float(time_weight),
        not has_rewards,
    )
    return Compiled(packed, [step.call for step in actions if step.call], paths.bare_moves)


def _weights(maker: RowMaker, values: Sequence[Value]) -> Sum:
    """One weighted sum to minimize, for all the values that have a measure. The key `NEVER` has the cost of a step."""
    weights: Sum = defaultdict(float)
    share, total_time = 1.0, maker.number(TimeTerm.TOTAL_TIME)
    measured = [value for value in values if value.measure] or [TIME]
    for value in measured:
        assert value.measure
        try:
            own = maker.sum(value.measure.quantity)
        except (ReadsClock, Undefined):
            raise UnsupportedTask("the metric has no value, or changes with the time") from None
        for variable, weight in own.items():
            key = NEVER if variable == total_time and counts_steps(maker.task, value) else variable
            weights[key] += weight * (share if value.measure.direction == "minimize" else -share)
        # Preferences that no metric weighs are many values. They count alike, or most would count for nothing.
        quantity = value.measure.quantity
        is_preference = isinstance(quantity, Fluent) and quantity.name == IS_VIOLATED
        share *= 0.5 if is_preference and value is not measured[-2:][0] else _NEXT_VALUE
    return weights


def _price(step: Draft, time_weight: float, initial: Mapping[int, float]) -> float:
    """What the step would add to the cost if it ran alone in the initial state. Time counts a little in any case."""
    duration = step.duration + sum(weight * initial[variable] for variable, weight in step.terms)
    price = (time_weight + 1e-4) * abs(duration) + 1e-5
    for row in step.rows:
        if row.kind == PAY:
            price += row.low + sum(w * (duration if v == DURATION else initial[v]) for v, w in row.terms)
    return price


class _Packer:
    """Writes rows and steps as records. `slots` gives a new number to each variable that is still in use."""

    def __init__(
        self, steps: Sequence[Draft], variables: Variables, paths: Paths, achievers: Achievers
    ) -> None:
        self._steps, self._variables, self._paths, self._achievers = steps, variables, paths, achievers
        self._rows = {row: number for number, row in enumerate(variables.rows())}
        used = [*range(tables.FIRST_VARIABLE), *(row.variable for row in self._rows)]
        used += (variable for row in self._rows for variable, _ in row.terms)
        self.slots = {variable: slot for slot, variable in enumerate(dict.fromkeys(used))}
        self.terms: list[tuple[int, float]] = []
        self.windows: list[tuple[float, float]] = []

    def _add_terms(self, terms: Terms) -> tuple[int, int]:
        self.terms += [(self.slots[variable], weight) for variable, weight in terms]
        return len(self.terms) - len(terms), len(self.terms)

    def _column(self, row: Row) -> int:
        is_plain_need = row.kind == NEED and row.plain
        return self._paths.columns.get((row.variable, row.low), NONE) if is_plain_need else NONE

    def _zones(self) -> "UnionFind[int]":
        """An item stands for moves and members that it does not name. So all that those touch is one zone."""
        leaders = self._paths.moves | {number: v for number, (v, _) in self._paths.families.items()}
        common: dict[int, set[int]] = {}
        touched: dict[int, set[int]] = defaultdict(set)
        for number, variable in leaders.items():
            own = {row.variable for row in self._steps[number].rows}
            if number in self._paths.moves:
                touched[variable] |= own
            else:
                # What all the members touch is named by the item itself.
                touched[variable] |= own ^ common.setdefault(self._paths.families[number][1], own)
        zones: UnionFind[int] = UnionFind()
        for variable, others in touched.items():
            zones.union(variable, *others - {NEVER})
        return zones

    def rows(self) -> Array:
        zones, achievers = self._zones(), self._achievers
        users = Counter(variable for step in self._steps if step.call for variable in step.needs)
        changes: dict[int, list[float]] = defaultdict(list)
        for row in self._rows:
            if row.kind == ADD and row.low:
                changes[row.variable].append(abs(row.low))
        scales = {variable: fmean(amounts) for variable, amounts in changes.items()}
        records = []
        for row in self._rows:
            self.windows += row.windows
            span = (len(self.windows) - len(row.windows), len(self.windows))
            is_fact = row.kind == NEED and achievers.is_fact(row)
            records.append(
                (
                    *(row.kind, row.first, row.last, row.negated, row.more, is_fact),
                    *(self.slots[row.variable], row.low, row.high, GAP if row.first == row.last else 0),
                    *(span if row.windows else self._add_terms(row.terms)),
                    *(self._column(row), self.slots[zones[row.variable]]),
                    *(achievers.range_for(row) if row.kind == NEED else (0, 0)),
                    users[row.variable],
                    achievers.levels.get((row.variable, row.low), 0) if is_fact else 0,
                    scales.get(row.variable, 1),
                )
            )
        return np.array(records, tables.ROW)

    def steps(self, prices: Sequence[float]) -> tuple[Array, Array]:
        paths, records = self._paths, []
        uses: list[int] = []
        travelling = {row for row in self._rows if self._column(row) != NONE}
        for number, step in enumerate(self._steps):
            waits = [row for row in step.rows if row.kind <= HOLD]
            rows = waits + [row for row in step.rows if row.kind > HOLD] if waits else step.rows
            ranges = len(uses), len(uses) + len(waits), len(uses) + len(rows)
            uses += map(self._rows.__getitem__, rows)
            way = next(filter(travelling.__contains__, rows), None)
            variable, family = paths.families.get(number, (NEVER, NONE))
            if family != NONE:
                place, column = step.gives[variable], family
            elif way:
                variable, place, column = way.variable, way.low, self._column(way)
            else:
                variable = max((row.variable for row in waits), default=NEVER)
                place, column = 0, NONE
            records.append(
                (
                    *ranges,
                    *(self._add_terms(step.terms) if step.terms else (0, 0)),
                    *(family, paths.siblings.get(number, NONE)),
                    *(self.slots[variable], place, column, self._variables.sizes.get(variable, 0), bool(way)),
                    *(self.slots[step.opened_by.variable if step.opened_by else NEVER], *step.lasts),
                    *(step.duration, prices[number], step.worth, step.due, *step.charge),
                )
            )
        return np.array(records, tables.STEP), np.array(uses, np.int32)
