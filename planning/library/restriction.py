"""What a search or an engine is asked beyond solving the task, and the task that says so in PDDL."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from planning.engines.lowering.clocks import with_counted_steps
from planning.engines.lowering.norms import pattern_tests
from planning.improvement.stretches import Stretch
from planning.model.domain import Effect, Moment, Timed
from planning.model.expression import TRUE, Atom, Condition, Number, conjunction
from planning.model.norm import Deadline, Forbid, Norm, Value
from planning.model.plan import Call, Plan
from planning.model.preferences import insisting_on
from planning.model.problem import MAKESPAN, Metric
from planning.model.task import Task, is_untimed


class Restriction(NamedTuple):
    """A plan must have no step that matches a `banned` pattern, and a step for each `required` one.

    It may also have to meet an extra goal, end by a deadline, or keep the preferences that are `kept`.

    The other two fields are for one attempt of an engine. It may plan only a `stretch` of a known plan. An anytime
    engine aims at the `metric`, which by default is the measure of the first value.
    """

    banned: frozenset[Call] = frozenset()
    required: tuple[Call, ...] = ()
    extra_goal: Condition = TRUE
    deadline: Fraction | None = None
    kept: frozenset[str] = frozenset()
    metric: Metric | None = None
    stretch: Stretch | None = None

    @property
    def only_bans(self) -> bool:
        return self == Restriction(self.banned)

    def insisting(self, task: Task) -> Task:
        return insisting_on(task, (p for p in task.preferences if p.name in self.kept)) if self.kept else task

    def narrowed(self, task: Task) -> Task:
        """The task whose plans obey the restriction. `Requiring` adds the required steps, since it changes names."""
        if self == UNRESTRICTED:
            return task  # The same object keeps its cached results.
        norms: list[Norm] = [Forbid("forbid", call) for call in sorted(self.banned)]
        if self.deadline is not None:
            norms.append(Deadline("deadline", self.deadline))
        task = self.insisting(task).with_norms(*norms)
        return task.with_problem(goal=conjunction([task.problem.goal, self.extra_goal]))

    def apply(self, task: Task, values: Sequence[Value] = ()) -> Task:
        """The task that an engine gets."""
        counts_steps = is_untimed(task)  # A stretch of a timed task may have no timed literal left.
        task = self.narrowed(self.stretch.task(task) if self.stretch else task)
        # A cost that is only made of charges for lateness has nothing in it for an engine to aim at.
        measures = filter(None, (self.metric, *(value.measure for value in values)))
        metric = next((measure for measure in measures if not isinstance(measure.quantity, Number)), MAKESPAN)
        timeless = metric == MAKESPAN and not any(action.durative for action in task.domain.actions.values())
        task = task.with_problem(metric=None if timeless else metric)
        return with_counted_steps(task) if counts_steps else task


UNRESTRICTED = Restriction()


class Requiring:
    """A `task` whose goal also asks for a step of each pattern.

    Each pattern gets a copy of its action. The copy takes only matching arguments, and adds a fact that the goal needs.
    """

    def __init__(self, task: Task, patterns: Sequence[Call]) -> None:
        self.task = task
        self._patterns: dict[str, Call] = {}
        """The pattern of each copy, by the copy's name."""
        for pattern in patterns:
            self._require(pattern)

    def _require(self, pattern: Call) -> None:
        domain, problem, norms = self.task.domain, self.task.problem, self.task.norms
        name = f"required-{pattern.name}"
        taken = {*domain.actions, *domain.predicates, *domain.functions}
        while not taken.isdisjoint([name, f"{name}-done", f"{name}-fits"]):
            name += "-too"
        self._patterns[name] = pattern

        action = domain.actions[pattern.name]
        fixed, repeats = pattern_tests(action, pattern)
        done, fits = Atom(f"{name}-done"), Atom(f"{name}-fits", tuple(parameter.name for parameter in fixed))
        copy = replace(
            action,
            name=name,
            conditions=(*action.conditions, *(Timed(Moment.START, test) for test in (fits, *repeats))),
            effects=(*action.effects, Effect(Moment.END if action.durative else Moment.START, done)),
        )
        predicates = {**domain.predicates, done.name: (), fits.name: tuple(fixed)}
        facts = problem.facts | {Atom(fits.name, tuple(fixed.values()))}
        # What is forbidden to the action is forbidden to its copy too.
        bans = [norm for norm in norms if isinstance(norm, Forbid) and norm.pattern.name == action.name]
        self.task = Task(
            replace(domain, actions={**domain.actions, name: copy}, predicates=predicates),
            replace(problem, facts=facts, goal=conjunction([problem.goal, done])),
            (*norms, *(Forbid(ban.name, Call(name, ban.pattern.args)) for ban in bans)),
        )

    def with_copies(self, plan: Plan) -> Plan:
        """A plan of the real task as a plan of `task`: for each pattern, the first step that matches uses the copy."""
        steps = list(plan.steps)
        for name, pattern in self._patterns.items():
            for index, step in enumerate(steps):
                if pattern.covers(step.action):
                    steps[index] = step._replace(action=Call(name, step.action.args))
                    break
        return replace(plan, steps=tuple(steps))

    def without_copies(self, plan: Plan) -> Plan:
        """A plan of `task` with the real names of the actions."""
        steps = list(plan.steps)
        for index, step in enumerate(steps):
            if pattern := self._patterns.get(step.action.name):
                steps[index] = step._replace(action=Call(pattern.name, step.action.args))
        return replace(plan, steps=tuple(steps))
