"""The result of simulating a plan."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

from planning.model.expression import FALSE, Condition, Fluent, Variable
from planning.model.ground import GroundAction
from planning.model.norm import DueTime, Norm
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.continuous import Segment
from planning.simulation.happenings import Happening
from planning.simulation.state import State


class FaultKind(StrEnum):
    """What is wrong with a plan. The value is the id of the critical question that exposes the fault."""

    START_CONDITION = "CQA-01"
    INVARIANT = "CQA-05"
    END_CONDITION = "CQA-07"
    UNKNOWN_ACTION = "CQA-08"
    START_EFFECT = "CQA-10"
    END_EFFECT = "CQA-12"
    BAD_ARGUMENT = "CQA-13"
    FORBIDDEN_STEP = "CQA-16"  # A `Forbid` or `Avoid` norm.
    WINDOW = "CQAT-01"  # A condition that only timed literals change is false.
    DURATION = "CQAT-02"
    MUTEX = "CQAC-04"  # Two events that interfere are simultaneous.
    CONSTRAINT = "CQPP-01"  # Any PDDL3 constraint but `always` and `within`.
    ALWAYS = "CQPP-03"  # An `always` constraint or norm.
    GOAL = "CQPP-12"
    DEADLINE = "CQPPT-03"  # A `within` constraint or a `Deadline` norm.


UNKNOWN_STEP = (FaultKind.UNKNOWN_ACTION, FaultKind.BAD_ARGUMENT)
"""The step names no ground action of the task."""
UNUSABLE_STEP = (*UNKNOWN_STEP, FaultKind.FORBIDDEN_STEP)
"""No valid plan has the step, at any time."""


@dataclass(frozen=True)
class Fault:
    """One way in which a plan fails.

    `question` is the id of the critical question that exposes the fault, and `kind` is the same fact by name.
    `step` is None for a fault of the whole plan. `variables` are the facts and fluents involved, and `values` has
    the values of those fluents. `culprit` is the text of the step or timed literal that caused the fault, and
    `other_step` is its number if it is a step.
    """

    question: str
    step: int | None
    time: Fraction
    message: str
    condition: Condition | None = None
    variables: frozenset[Variable] = frozenset()
    values: Mapping[Fluent, Fraction | None] = field(default_factory=dict, hash=False)
    culprit: str | None = None
    other_step: int | None = None
    norm: Norm | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "question", str(self.question))  # A `FaultKind` becomes its plain id.

    @property
    def kind(self) -> FaultKind:
        return FaultKind(self.question)

    def as_json(self) -> dict[str, Any]:
        """The fault as the commands print it, with its numbers still exact."""
        return {
            "question": self.question,
            "step": self.step,
            "time": self.time,
            "message": self.message,
            "condition": None if self.condition in (None, FALSE) else str(self.condition),
            "values": {str(fluent): value for fluent, value in self.values.items()},
            "culprit": self.culprit,
        }


class Span(NamedTuple):
    """The durations that the model allows a step. `longest` is None if there is no upper bound."""

    shortest: Fraction = Fraction(0)
    longest: Fraction | None = None

    def nearest(self, duration: Fraction) -> Fraction:
        """The allowed duration that is nearest to this one."""
        return max(self.shortest, duration if self.longest is None else min(duration, self.longest))

    def unrounded(self, printed: Fraction, tolerance: Fraction) -> Fraction:
        """The one allowed duration, if the printed one is within the tolerance of it. Else the printed one."""
        is_rounded = self.shortest == self.longest and abs(self.shortest - printed) <= tolerance
        return self.shortest if is_rounded else printed


@dataclass(slots=True)
class StateChange:
    """One happening of a run, between the state `before` it and the state `after` it.

    `before` is the state in which the happening's conditions were tested. It includes all continuous change up to
    that time, so it may differ from the last `after`. `segment` has the states in between.
    """

    before: State
    happening: Happening
    after: State
    _previous: Happening
    _began: Mapping[Fluent, Fraction]

    @property
    def segment(self) -> Segment | None:
        """The continuous change since the last happening, or None if there was none."""
        if not self._began:
            return None
        return Segment(
            self._previous.time, self.happening.time, self.before, self._began, self.happening.reached
        )


@dataclass(frozen=True, eq=False)
class Run:
    """The simulation of a plan in a task. A simulation goes on after a fault, to the end of the plan.

    `plan` is the plan as it ran: every step has a time, and no instantaneous action has a duration. `actions` and
    `spans` have one item for each step, from index 0. An action is None if the task has no such action. `violated` has
    the number of violations for each name of a preference. `first_held` has, for each due time, when its condition
    first holds, if it ever does.
    """

    task: Task
    plan: Plan
    actions: Sequence[GroundAction | None]
    spans: Sequence[Span]
    happenings: Sequence[Happening]
    final: State
    faults: tuple[Fault, ...]
    violated: Mapping[str, int] = field(default_factory=dict)
    first_held: Mapping[DueTime, Fraction | None] = field(default_factory=dict)

    @property
    def charges(self) -> Fraction:
        """What the missed due times cost in all."""
        return sum((due.charge(time) for due, time in self.first_held.items()), Fraction(0))

    @property
    def valid(self) -> bool:
        return not self.faults

    @property
    def makespan(self) -> Fraction:
        return self.plan.makespan

    def walk(self, first: int = 0) -> Iterator[StateChange]:
        """Each happening in order, from the index `first`, with the states just before it and just after it.

        A copy of each state would make a long plan slow, so the walk has only two states, and changes them in place.
        They are right until the next item is asked for. To keep one for longer, copy it or stop the walk. Do not
        change them.

        >>> from planning import check, parse_plan, parse_task
        >>> task = parse_task(
        ...     '''(define (domain bath) (:functions (level))
        ...          (:durative-action fill :duration (= ?duration 5)
        ...            :effect (and (increase (level) (* #t 2)) (at end (decrease (level) 1)))))''',
        ...     "(define (problem p) (:init (= (level) 0)) (:goal (and)))",
        ... )
        >>> for change in check(task, parse_plan("0: (fill) [5]")).walk():
        ...     print(change.happening.time, *change.before.values.values(), *change.after.values.values())
        0 0 0
        5 10 9
        """
        before = State.initial(self.task)
        for happening in islice(self.happenings, first):
            before.values.update(happening.reached)
            _replay(happening, before)
        after = before.copy()
        for index, happening in enumerate(islice(self.happenings, first, None), first):
            began = {}
            for fluent, value in happening.reached.items():
                began[fluent] = before.values[fluent]
                before.values[fluent] = after.values[fluent] = value
            _replay(happening, after)
            yield StateChange(before, happening, after, self.happenings[index - 1], began)
            _replay(happening, before)


def _replay(happening: Happening, state: State) -> None:
    """Apply the effects that the simulation recorded for the happening. Deletes come before adds."""
    facts, values = state.facts, state.values
    for act in happening.acts:
        facts -= act.deletes
    for act in happening.acts:
        facts |= act.adds
    for fluent, value in happening.values.items():
        if value is None:
            values.pop(fluent, None)
        else:
            values[fluent] = value


def faults_of(run: Run, *kinds: FaultKind, step: int | None = None) -> list[Fault]:
    """The run's faults of these kinds. With a `step`, only the faults of that step."""
    return [fault for fault in run.faults if fault.kind in kinds and step in (None, fault.step)]


def other_faults(run: Run, overruled: Container[int | None]) -> list[Fault]:
    """The run's faults, except the wrong durations of the `overruled` steps, whose real durations are known."""
    return [f for f in run.faults if not (f.kind is FaultKind.DURATION and f.step in overruled)]
