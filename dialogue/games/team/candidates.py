"""The candidates that a team votes on, and short descriptions of them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, TypeAlias

from dialogue.games.plan.protocol.state import timing_key
from dialogue.questions.scheme import Proposal
from dialogue.support.clock import moment
from dialogue.support.grouping import group_by_answer
from dialogue.support.names import name_list, natural_key
from dialogue.support.wire import Data
from planning.model.plan import Plan
from planning.words import listed

Phase: TypeAlias = Literal["goal", "division", "means", "allocation", "repair"]
"""The phases of a team's work, in order. Each after the first is one deliberation, and names its candidates."""
PHASE_TITLES = {
    "division": "task division",
    "means": "means-end analysis",
    "allocation": "allocation",
    "repair": "reconfiguration",
}
ALLOCATING = ("allocation", "repair")
"""The phases in which the leader gives steps to members."""


class TeamContent(Data):
    """The base of all that a team's moves carry."""

    schema_prefix = "team"


@dataclass(frozen=True)
class Candidate(TeamContent):
    """An answer to the question under deliberation, with a plan that shows that the answer works.

    A division has the `order` of the subgoals. Candidates of later phases also have `means`, the actions for each
    subgoal. An allocation has, for each step, its `performers` and the steps that it comes directly `after`.
    """

    scheme: Proposal
    order: tuple[str, ...] = ()
    means: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    performers: tuple[tuple[str, ...], ...] = ()
    after: tuple[tuple[int, ...], ...] = ()

    @cached_property
    def unevenness(self) -> tuple[Fraction, ...]:
        """The members' working times, longest first."""
        loads: dict[str, Fraction] = {}
        for step, names in zip(self.scheme.plan.steps, self.performers, strict=True):
            for name in names:
                loads[name] = loads.get(name, Fraction(0)) + step.end - step.start
        return tuple(sorted(loads.values(), reverse=True))

    def dead_end_key(self, phase: Phase, plan: Plan | None = None) -> tuple[Any, ...]:
        """What a dead end rules out: a division's order of subgoals, or else the timed `plan`, by default its own."""
        return self.order if phase == "division" else timing_key(self.scheme.plan if plan is None else plan)

    def describe(self) -> str:
        """Describe a division by its order, means by each subgoal's actions, and an allocation by who does what."""
        plan = self.scheme.plan
        if self.performers:
            shares: dict[str, list[str]] = {}
            for step, names in zip(plan.steps, self.performers, strict=True):
                shares.setdefault(name_list(names), []).append(step.action.name)
            groups = group_by_answer(
                {name: listed(dict.fromkeys(actions)) for name, actions in shares.items()}
            )
            parts = (
                f"{name_list(sorted(names, key=natural_key))} to {work}" for work, names in groups.items()
            )
            return "; ".join(parts)
        if self.means:
            parts = (f"for {name}, {action_list(actions, 8)}" for name, actions in self.means.items())
            return f"{'; '.join(parts)}. It ends at {moment(plan.makespan)}"
        return ", then ".join(self.order) or "do nothing"


@dataclass(frozen=True)
class Motion:
    """A candidate that has been proposed. Later moves name it by its `number`.

    `plan` is its plan as last rescheduled, and has its label as name. `move` is the id of the move that proposed it.
    """

    number: int
    phase: Phase
    proposer: str
    candidate: Candidate
    plan: Plan
    move: int

    @property
    def label(self) -> str:
        return self.plan.name or ""

    @property
    def key(self) -> tuple[Any, ...]:
        return self.candidate.dead_end_key(self.phase, self.plan)

    @property
    def keys(self) -> set[tuple[Any, ...]]:
        """The keys that are ruled out when this motion is.

        They include the plan's first times. Otherwise the proposer would propose those times again without end.
        """
        return {self.key, self.candidate.dead_end_key(self.phase)}


def action_list(actions: Iterable[str], most: int = 5) -> str:
    """The actions as an English list.

    More than three actions of one name are given as a count. If the list is still too long, all are given as
    counts.

    >>> action_list(["(scan s1)", "(scan s2)", "(dig yard)", "(scan s3)", "(scan s4)"])
    '4 x scan and (dig yard)'
    """
    names = [(action, action.strip("()").partition(" ")[0]) for action in actions]
    counts = Counter(name for _, name in names)
    words = {
        name if counts[name] > 3 else i: f"{counts[name]} x {name}" if counts[name] > 3 else action
        for i, (action, name) in enumerate(names)
    }
    if len(words) > most:
        return listed((f"{count} x {name}" for name, count in counts.items()), most)
    return listed(words.values(), most) or "nothing"


def describe_change(old: Plan, new: Plan) -> str:
    """Say how the new plan's actions differ from the old one's, apart from their order.

    >>> from planning import parse_plan
    >>> ab, ac, a, ba = map(parse_plan, ["(a)\\n(b)", "(a)\\n(c)", "(a)", "(b)\\n(a)"])
    >>> describe_change(ab, ac), describe_change(ab, a), describe_change(ab, ba)
    ('with (c) in place of (b)', 'without (b)', '')
    """
    before, after = (Counter(str(step.action) for step in plan.steps) for plan in (old, new))
    added, dropped = (after - before), (before - after)
    if not added:
        return f"without {action_list(dropped.elements())}" if dropped else ""
    rest = f"in place of {action_list(dropped.elements())}" if dropped else "as well"
    return f"with {action_list(added.elements())} {rest}"
