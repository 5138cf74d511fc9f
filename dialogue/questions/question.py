"""What a critical question is, and the case that it is answered from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from planning.model.norm import Value
from planning.model.numbers import EPSILON, TOLERANCE
from planning.model.plan import Call, Plan
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check

if TYPE_CHECKING:
    from dialogue.questions.alignment import Difference
    from dialogue.questions.scheme import Proposal

Finder: TypeAlias = Callable[[Task, Sequence[Value], int], Sequence[Plan]]
"""A planner as questions and agents use it. It returns up to k plans for a task and values, best first."""

Scope: TypeAlias = Literal["this-order", "any-order"]
Takes: TypeAlias = Literal["plan", "plan, time", "step", "step, time", "two steps"]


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


def layer(number: int, category: str, takes: Takes) -> Callable[..., Question]:
    """A function that makes the questions of one layer from their id, text and answer.

    Its keyword arguments set any other field of a question, or override the layer's `category` or `takes`.
    """

    def question(id: str, text: str, answer: Callable[[Case, Subject], Answer], **fields: Any) -> Question:
        return replace(Question(id, number, category, text, takes, answer), **fields)

    return question
