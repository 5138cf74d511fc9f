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
"""A planner as questions and agents see it: up to k plans for a task and values, best first."""

Scope: TypeAlias = Literal["this-order", "any-order"]
Takes: TypeAlias = Literal["plan", "plan, time", "step", "step, time", "two steps"]


@dataclass(frozen=True, eq=False)
class Case:
    """A plan as one asker sees it. Every answer is computed from this.

    `task` is the asker's model with its norms. `prefers` are its values in order, `values` all that it can judge,
    and `vocabulary` the names that the scenario defines. In a dialogue, or when a scenario names a proponent,
    there is a `proposal`, with its `differences` from the asker's model; otherwise the plan is taken as
    stated from the asker's own model. `performers` has what each agent is known to be able to carry out.
    `library` holds runs of other valid plans in the asker's model, and `find` searches for more, if it may.
    An answer is stopped soon after `time.monotonic()` passes `expires`, so a long search may end there by itself.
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
    """What a question is asked of: no, one or two steps, and perhaps a time or a duration."""

    steps: tuple[int, ...] = ()
    time: Fraction | None = None


@dataclass(frozen=True)
class Answer:
    """`value` is true or false, a number, a range, or a list of steps; an unbounded number is None.

    `because` gives the reasons in the user's names, a sentence each. `witness` is a plan that the simulator
    has accepted. `good` is false if the answer tells against the plan.
    `scope` says whether it holds for the plan's own order of steps, or for any.
    """

    value: bool | Fraction | tuple[Fraction | None, Fraction | None] | list[int] | None
    because: tuple[str, ...]
    witness: Plan | None = None
    good: bool = True
    scope: Scope = "this-order"


@dataclass(frozen=True)
class Question:
    """A critical question. `answer` raises `UsageError`, and says what would apply, if this does not.
    It raises `OutOfTime` if a search neither found what was asked for nor proved that there is none.

    In a dialogue a question is raised by every fault and every difference that is filed under its id, and by
    each subject that `raised` yields. `raised` runs for every proposal, so it must be cheap and must not plan.
    If it `defeats`, a bad answer is the end of the plan as it stands. `published` ids come from the literature.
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
