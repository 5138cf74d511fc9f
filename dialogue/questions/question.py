"""What a critical question is, the case that it is answered from, and its answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, partial
from math import inf
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from planning.errors import Undecided, UsageError
from planning.model.norm import Deadline, Value
from planning.model.numbers import EPSILON, TOLERANCE
from planning.model.plan import Call, Plan
from planning.model.task import Task
from planning.simulation.run import FaultKind, Run, faults_of
from planning.simulation.simulator import check
from planning.simulation.valuation import Status, status

if TYPE_CHECKING:
    from dialogue.questions.alignment import Difference
    from dialogue.questions.scheme import Proposal

OWN_MODEL = "The plan is stated from the asker's own model, so there is nothing to differ from."

Finder: TypeAlias = Callable[[Task, Sequence[Value], int], Sequence[Plan]]
"""A planner as questions and agents use it. It returns up to k plans for a task and values, best first."""

Scope: TypeAlias = Literal["this-order", "any-order"]
Takes: TypeAlias = Literal["plan", "plan, time", "step", "step, time", "two steps"]


class Shape(NamedTuple):
    """What a kind of question is about: how many steps, and whether a time. `options` are those of `planmoot ask`."""

    steps: int
    timed: bool
    words: str
    options: str


SHAPES: dict[Takes, Shape] = {
    "plan": Shape(0, False, "the whole plan", ""),
    "plan, time": Shape(0, True, "the whole plan and a time", "--time T"),
    "step": Shape(1, False, "one step", "--step N"),
    "step, time": Shape(1, True, "one step and a time", "--step N --time T"),
    "two steps": Shape(2, False, "two steps", "--step N --step M"),
}


@dataclass(frozen=True, eq=False)
class Case:
    """A plan as one asker sees it. Every answer is computed from a case.

    `task` is the asker's model with its norms. `prefers` has the asker's values in order, `values` has all the
    values that the asker can judge, and `vocabulary` has the names that the scenario defines.

    In a dialogue, or when a scenario names a proponent, there is a `proposal`, with its `differences` from the
    asker's model. Otherwise the plan counts as proposed from the asker's own model. `performers` has the actions
    that each agent is known to be able to carry out.

    `library` has runs of other valid plans in the asker's model. `find` searches for more, and is None if no
    search is allowed. An answer is interrupted soon after `time.monotonic()` passes `expires`, so a long search
    may choose to stop at that time.
    """

    task: Task
    plan: Plan
    prefers: tuple[Value, ...] = ()
    values: Mapping[str, Value] = field(default_factory=dict)
    vocabulary: tuple[str, ...] = ()
    proposal: Proposal | None = None
    proponent: str | None = None
    may_propose: bool = True
    differences: tuple[Difference, ...] = ()
    performers: Mapping[str, tuple[Call, ...]] = field(default_factory=dict)
    library: Sequence[Run] = ()
    find: Finder | None = None
    deadline: Fraction | None = None
    tolerance: Fraction = TOLERANCE
    epsilon: Fraction = EPSILON
    expires: float = inf

    @cached_property
    def run(self) -> Run:
        return check(self.task, self.plan, self.tolerance)

    @property
    def first_deadline(self) -> Fraction | None:
        """The earliest of the case's own deadline and the deadlines of its norms."""
        times = [norm.time for norm in self.task.norms if isinstance(norm, Deadline)]
        return min((time for time in (*times, self.deadline) if time is not None), default=None)

    @property
    def with_deadline(self) -> Task:
        """The asker's task, with the deadline that came with the question as one more norm."""
        if self.deadline is None:
            return self.task
        return self.task.with_norms(Deadline("deadline", self.deadline))

    @property
    def is_late(self) -> bool:
        """Whether the plan misses the deadline of a norm or of a `within` constraint."""
        return bool(faults_of(self.run, FaultKind.DEADLINE))

    def named(self, step: int) -> str:
        """The step as messages name it."""
        return self.task.step_name(self.plan, step)

    def able_to(self, call: Call) -> list[str]:
        """The agents that are known to perform the call."""
        return [agent for agent, own in self.performers.items() if any(p.covers(call) for p in own)]

    def status(self, value: Value) -> Status:
        """The plan's status on the value, beside the asker's other plans."""
        return status(self.run, value, self.library)

    @property
    def claimed_names(self) -> list[str]:
        """The values that the proposal says the plan promotes. With no proposal, the asker's that it promotes."""
        if self.proposal is None:
            return [value.name for value in self.prefers if self.status(value) == "+"]
        return [name for name, sign in self.proposal.values.items() if sign == "+"]

    @property
    def claimed(self) -> list[Value]:
        """The claimed values that the asker can judge."""
        known = {**self.values, **{value.name: value for value in self.prefers}}
        return [known[name] for name in self.claimed_names if name in known]

    def yes(self, *because: str, good: bool = True) -> Answer:
        """A yes. If the plan is valid, it is the witness."""
        return Answer(True, because, self.run.plan if self.run.valid else None, good)

    def yes_unless(self, objections: Iterable[str], *otherwise: str) -> Answer:
        """No, with the objections as reasons, if there are any. Else yes, with the reasons `otherwise`."""
        reasons = list(dict.fromkeys(objections))
        return no(*reasons) if reasons else self.yes(*otherwise)

    def unanswered(self, cause: str) -> Undecided:
        """The error for a question that has neither a yes nor a proof of no."""
        return Undecided(
            cause if self.find else f"{cause} Only the plans at hand were tried, with no search."
        )


@dataclass(frozen=True)
class Subject:
    """What a question is about: zero, one or two steps, and perhaps a time or a duration."""

    steps: tuple[int, ...] = ()
    time: Fraction | None = None


@dataclass(frozen=True)
class Answer:
    """The answer to a critical question.

    `value` is true or false, a number, a range, or a list of steps. An unbounded number is None. `because` gives
    the reasons in the user's names, one sentence each. `witness` is a plan that the simulator has accepted.
    `good` is false if the answer counts against the plan. `scope` says whether the answer holds for the plan's
    own order of steps, or for any order. A number is not `proved` if it is only the best that a search found.
    """

    value: bool | Fraction | tuple[Fraction | None, Fraction | None] | list[int] | None
    because: tuple[str, ...]
    witness: Plan | None = None
    good: bool = True
    scope: Scope = "this-order"
    proved: bool = True


def no(*because: str) -> Answer:
    """A no that counts against the plan."""
    return Answer(False, because, good=False)


@dataclass(frozen=True)
class Question:
    """A critical question.

    If the question does not apply, `answer` raises `UsageError` and says what would apply. It raises `OutOfTime`
    if a search neither found what was asked for nor proved that there is none.

    In a dialogue, a question is raised by every fault and every difference that has its id, and by each subject
    that `raised` yields. `raised` runs for every proposal, so it must be fast and must not plan. If the question
    `defeats`, a bad answer rules out the plan as it stands. A `published` id comes from the literature.
    """

    id: str
    layer: int
    category: str
    text: str
    takes: Takes
    answer: Callable[[Case, Subject], Answer]
    raised: Callable[[Case], Iterable[Subject]] | None = None
    defeats: bool = False
    published: bool = False

    def about(self, plan: Plan, steps: tuple[int, ...]) -> Subject:
        """These steps as a subject. If the question needs a time, it is the step's start or the plan's end."""
        time = plan.step(steps[0]).start if steps else plan.makespan
        return Subject(steps, time if SHAPES[self.takes].timed else None)


def arguments(takes: Takes, plan: Plan, subject: Subject) -> tuple[Any, ...]:
    """The steps and then the time that this kind of question needs. Raises `UsageError` if the subject lacks one."""
    shape = SHAPES[takes]
    # A question about the whole plan may come with the step whose fault raised it. The answer does not need that.
    steps = subject.steps if shape.steps else ()
    if not shape.steps == len(steps) == len(set(steps)) or (shape.timed and subject.time is None):
        raise UsageError(f"This question is about {shape.words}.")
    for step in steps:
        plan.step(step)  # This raises if the plan has no such step.
    return (*steps, subject.time) if shape.timed else steps


Answering: TypeAlias = Callable[..., Answer]
"""How a built-in question is answered: a function of the case, and then of the question's `arguments`."""

IF_BAD = "if the answer is bad"
"""As a built-in question's `raised`: a dialogue raises it whenever its answer counts against the plan."""


@dataclass
class Layer:
    """One layer of the built-in questions, with the `category` and `takes` that most of them have.

    `published` has the numbers, at the end of the ids, of the questions that the literature names.
    """

    number: int
    title: str
    category: str
    takes: Takes
    published: tuple[int, ...]
    questions: list[Question] = field(default_factory=list)

    def add(self, id: str, text: str, answering: Answering, **fields: Any) -> Answering:
        """Add a question, and return `answering`. The keyword arguments are further fields of the `Question`."""
        fields = {"category": self.category, "takes": self.takes, **fields}

        def answer(case: Case, subject: Subject) -> Answer:
            return answering(case, *arguments(fields["takes"], case.plan, subject))

        if fields.get("raised") is IF_BAD:
            fields["raised"] = when(lambda case: not answering(case).good)
        published = int(id[-2:]) in self.published
        self.questions.append(
            Question(id, self.number, text=text, answer=answer, published=published, **fields)
        )
        return answering

    def question(self, id: str, text: str, **fields: Any) -> Callable[[Answering], Answering]:
        """`add` as a decorator, so that a question stands above the function that answers it."""
        return partial(self.add, id, text, **fields)


def when(doubt: Callable[[Case], object]) -> Callable[[Case], Iterable[Subject]]:
    """A `Question.raised` that raises the question once, about the whole plan, if `doubt` returns a true value."""
    return lambda case: (Subject(),) if doubt(case) else ()
