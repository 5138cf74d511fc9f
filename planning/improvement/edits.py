"""Edits: the small changes that one can make to a plan without a planner, and how each is made."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from fractions import Fraction
from functools import cached_property
from typing import Self

from planning.engines.lowering.clocks import without_time_limits
from planning.errors import Undecided
from planning.improvement.pruning import pruned, without, without_detours
from planning.improvement.replay import Replay
from planning.improvement.substitutions import Substitution, Substitutions, plan_with
from planning.model.norm import Value
from planning.model.numbers import EPSILON
from planning.model.plan import Call, Plan, Step, same_steps, shifted
from planning.reachability import unworkable
from planning.simulation.run import Run
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.valuation import Score, score
from planning.timing import NoSchedule, Schedule, two_steps
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.flexibility import schedule_of
from planning.timing.rescheduling import earliest_run
from planning.timing.trace import trace_of


class Kind(Enum):
    """What an edit does to its steps.

    | `RETIME`     | starts every step as early as it can. It names no step                               |
    | `REORDER`    | puts all the steps in the order of the edit's `plan`. It names no step               |
    | `REPLACE`    | puts the edit's `plan` in the place of all the steps. It names no step               |
    | `DROP`       | leaves out the step, and the steps that then cannot run                              |
    | `SUBSTITUTE` | puts a call in the place of each step. A call of None drops the step                 |
    | `EXCHANGE`   | substitutes so that the same actions come in another order. The first two swap       |
    | `INSERT`     | adds the call before the step, or after the whole plan if it names no step           |
    | `OVERLAP`    | lets two steps in sequence run side by side                                          |
    | `SWAP`       | runs the second step wholly before the first                                         |
    | `SEPARATE`   | runs two overlapping steps one after the other                                       |
    | `STRETCH`    | gives the step the longest duration that its action allows                           |
    | `SHORTEN`    | gives the step the shortest such duration                                            |
    """

    RETIME = auto()
    REORDER = auto()
    REPLACE = auto()
    DROP = auto()
    SUBSTITUTE = auto()
    EXCHANGE = auto()
    INSERT = auto()
    OVERLAP = auto()
    SWAP = auto()
    SEPARATE = auto()
    STRETCH = auto()
    SHORTEN = auto()


@dataclass(frozen=True)
class Edit:
    """A change to the steps with these numbers. `calls` are the actions that it brings into the plan."""

    kind: Kind
    steps: tuple[int, ...] = ()
    calls: tuple[Call | None, ...] = ()
    plan: Plan | None = None

    def carried(self, old: Plan, new: Plan) -> "Edit | None":
        """This edit of the `old` plan as an edit of the `new` one. None if the new plan lacks one of its steps."""
        kept = same_steps(old, new)
        if any(number not in kept for number in self.steps):
            return None
        return replace(self, steps=tuple(kept[number] for number in self.steps))


def substituting(substitution: Substitution) -> Edit:
    return Edit(Kind.SUBSTITUTE, tuple(substitution), tuple(substitution.values()))


@dataclass(frozen=True, eq=False)
class Editor:
    """A plan that is being improved: its run, its cost by the `values`, and how edits are made to it.

    The run may have faults, but each of its steps must name an action. `edit` is the edit that gave this plan. If the
    editor `prunes`, each better plan also loses its useless steps.

    This class is for a plan in one model, with no step frozen. A subclass may freeze steps, add models, or rank plans
    in another way.
    """

    run: Run
    values: Sequence[Value] = ()
    prunes: bool = False
    edit: Edit | None = None

    @property
    def works(self) -> bool:
        return self.run.valid

    @property
    def runs(self) -> Sequence[Run]:
        """The plan's run in each model in which it has to work."""
        return [self.run]

    @property
    def options(self) -> ScheduleOptions:
        """What every schedule must keep. The steps that have `started` are frozen: no edit may change them."""
        return ScheduleOptions()

    @cached_property
    def cost(self) -> Score:
        """Lower is better."""
        return *score(self.run, self.values), self.run.makespan

    def beats(self, other: Self) -> bool:
        return self.cost < other.cost

    def edited(self, edit: Edit) -> Self | None:
        """The plan after the edit, at times that work. None if no such times are found."""
        try:
            plan = self._plan_with(edit)
        except Undecided:
            return None
        return None if plan is None else self._timed(Plan(plan.steps), edit)

    def _timed(self, plan: Plan, edit: Edit) -> Self | None:
        """The edited plan with every step as early as it can be. Its own times only give the order."""
        run = check(self.run.task, plan)
        if edit.kind is Kind.REORDER and run.valid:
            return replace(self, run=run, edit=edit)  # The search over orders gives the earliest times.
        # Most edits of a faulty plan fail, and this test shows that sooner than rescheduling does.
        if not self.run.valid and not run.valid and unworkable(run):
            return None
        earliest = earliest_run(run)
        return replace(self, run=earliest, edit=edit) if earliest and earliest.valid else None

    def tidied(self) -> Self:
        """The plan without the steps that an edit has made useless."""
        if not self.prunes:
            return self
        return replace(self, run=without_detours(pruned(self.run, self.values), self.values))

    @cached_property
    def substitutions(self) -> Substitutions:
        return Substitutions(self.run)

    @cached_property
    def schedule(self) -> Schedule | None:
        """The run's schedules. For a run with faults they ignore windows and deadlines, and there may be none."""
        run = self.run if self.run.valid else check(without_time_limits(self.run.task), self.run.plan)
        with suppress(NoSchedule):
            return schedule_of(run, ScheduleOptions())
        return None

    @cached_property
    def replay(self) -> Replay:
        return Replay(self.run)

    @cached_property
    def _encoding(self) -> Encoding:
        if self.run.valid and self.schedule:
            return self.schedule.encoding
        return Encoding(trace_of(self.run), ScheduleOptions(own_gaps=True))

    def _plan_with(self, edit: Edit) -> Plan | None:
        plan, steps = self.run.plan, edit.steps
        match edit.kind:
            case Kind.RETIME:
                return plan
            case Kind.REORDER | Kind.REPLACE:
                return edit.plan
            case Kind.DROP if self.run.valid:
                shorter = without(self.run, self.replay, steps)
                return shorter.plan if shorter else None
            case Kind.DROP | Kind.SUBSTITUTE | Kind.EXCHANGE:
                return plan_with(plan, dict(zip(steps, edit.calls or [None], strict=True)))
            case Kind.INSERT:
                return self._inserted(edit)
            case Kind.OVERLAP:
                return two_steps.can_overlap(self._encoding, *steps).witness
            case Kind.SWAP:
                return two_steps.swapped(self._encoding, *steps)
            case Kind.SEPARATE:
                return two_steps.can_separate(self._encoding, *steps).witness
            case Kind.STRETCH | Kind.SHORTEN:
                return self._resized(edit)

    def _resized(self, edit: Edit) -> Plan:
        plan, (number,) = self.run.plan, edit.steps
        old, span = plan.step(number), self.run.spans[number - 1]
        new = old._replace(duration=span.longest if edit.kind is Kind.STRETCH else span.shortest)
        others = [step for n, step in enumerate(plan.steps, 1) if n != number]
        earlier = [step for step in others if step.start < old.end]
        return Plan((*earlier, new, *shifted(others[len(earlier) :], max(new.end - old.end, Fraction(0)))))

    def _inserted(self, edit: Edit) -> Plan:
        plan, (call,) = self.run.plan, edit.calls
        assert call is not None
        alone = with_own_durations(self.run.task, Plan((Step(Fraction(0), call, EPSILON),))).plan
        time = plan.step(edit.steps[0]).start if edit.steps else plan.makespan + EPSILON
        earlier = [step for step in plan.steps if step.start < time]
        later = shifted(plan.steps[len(earlier) :], alone.makespan + EPSILON)
        return Plan((*earlier, *shifted(alone.steps, time), *later))
