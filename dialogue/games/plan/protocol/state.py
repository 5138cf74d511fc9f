"""The public state of a plan dialogue."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, Literal, NamedTuple

from rpds import HashTrieMap

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import StatedNorm
from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.protocol.content import Offer, Query
from dialogue.questions.scheme import Proposal
from dialogue.referee.move import Move
from dialogue.referee.protocol import State
from planning.model.plan import Plan

SUBGROUP = "subgroup"
"""The option of a context whose agents are only some of those who will carry out the plan."""


class Stage(Enum):
    OPENING = "opening"
    PROPOSAL = "proposal"
    EVALUATION = "evaluation"
    REFINEMENT = "refinement"
    SELECTION = "selection"
    CLOSING = "closing"


class Duty(Enum):
    """What the agent with the floor is there to do: its stage, then the locutions that it may use.

    Leaving is always open to it as well.
    """

    OPEN = Stage.OPENING, "open_dialogue"
    ENTER = Stage.OPENING, "enter_dialogue"
    TABLE = Stage.PROPOSAL, "propose_plan propose_action retract_action question assert"
    ASK_ALTERNATIVE = Stage.PROPOSAL, "question"
    EVALUATE = Stage.EVALUATION, "accept_proposal reject_proposal question challenge"
    RECONSIDER = Stage.EVALUATION, "accept_proposal retract_proposal assert"
    ANSWER = Stage.EVALUATION, "assert retract retract_proposal"
    DEFEND = Stage.EVALUATION, "justify retract retract_proposal"
    STATE = Stage.EVALUATION, "assert"
    CONCEDE = Stage.EVALUATION, "retract"
    HELP = Stage.REFINEMENT, "assert"
    WEIGH = Stage.REFINEMENT, "accept_action reject_action"
    RANK = Stage.SELECTION, "assert"
    LEAVE = Stage.CLOSING, ""

    def __init__(self, stage: Stage, locutions: str) -> None:
        self.stage = stage
        self.locutions = (*locutions.split(), "leave_dialogue")


class Turn(NamedTuple):
    """An agent's duty, the proposal that it concerns, and the move that called for it."""

    agent: str
    duty: Duty
    proposal: int | None = None
    prompt: Move | None = None


def timing_key(plan: Plan) -> tuple[Any, ...]:
    """What makes two tabled plans the same: their actions and start times. It also orders them by content."""
    return tuple(sorted((step.action, step.start) for step in plan.steps))


def query_key(question: str | None, query: Query) -> tuple[Any, ...]:
    """What makes two questions about one proposal the same."""
    return (question, query.steps, *(belief.about for belief in query.beliefs))


@dataclass(frozen=True)
class Entry:
    """A proposal on the table. `plan` is its plan as last rescheduled.

    `offers` has those who accept it as it stands. `asked` has the questions put, each with its asker.
    `topics` are the beliefs that were stated or raised about it. `closed_at` is the epoch of its defeat.
    """

    number: int
    proponent: str
    proposal: Proposal
    plan: Plan
    move: int
    round: int = 0
    offers: Mapping[str, Offer] = field(default_factory=dict)
    backers: frozenset[str] = frozenset()
    topics: frozenset[str] = frozenset()
    asked: frozenset[tuple[Any, ...]] = frozenset()
    reschedulings: int = 0
    closed_at: int | None = None
    closed_by: str | None = None

    @property
    def label(self) -> str:
        return self.proposal.name or f"plan {self.number}"

    @property
    def live(self) -> bool:
        return self.closed_at is None


@dataclass(frozen=True)
class Mending:
    """The changes that an agent has so far proposed to a defeated plan."""

    proposal: int
    dropped: tuple[str, ...] = ()
    added: tuple[str, ...] = ()


@dataclass(frozen=True)
class RuleSet:
    """What differs between the sets of rules of the plan dialogue. The locutions are the same in all.

    | `next_turns` | gives the next turns, or closes the dialogue, when nobody owes a reply                        |
    | `revises`    | agents settle disputed beliefs, and a norm that one agent invokes binds all                   |
    | `refines`    | agents reschedule and mend plans, ask for help, and find a performer for each step            |
    | `in_rounds`  | in each round every agent proposes or backs all of its best plans. If false, two agents take  |
    |              | turns to propose one plan, and each judges a plan by its own first value alone                |
    """

    name: str
    next_turns: Callable[[PlanState], PlanState]
    revises: bool
    refines: bool
    in_rounds: bool


@dataclass(frozen=True, kw_only=True)
class PlanState(State):
    """`agenda` is the turns now due, in order. When it runs out, the course of the game sets the next.

    The `epoch` counts changes to anyone's model: revisions, gaps filled, norms invoked, goals withdrawn.
    `inquiry` has the positions stated so far on the beliefs being settled, and `news` what the last move settled.
    A round is `refining` once rounds have stopped bringing anything acceptable, and `idle` counts the refining
    rounds running in which nothing new was said.

    `live` and `timings` index the table, so that no move has to look through all of it: the numbers of the
    undefeated entries, and for each timing the entries that have ever had it.
    """

    rules: RuleSet
    agenda: tuple[Turn, ...]
    present: tuple[str, ...] = ()
    goals: Mapping[str, str] = field(default_factory=dict)
    commitments: Mapping[str, HashTrieMap[str, str]] = field(default_factory=dict)
    table: tuple[Entry, ...] = ()
    live: tuple[int, ...] = ()
    timings: HashTrieMap[tuple[Any, ...], frozenset[int]] = field(default_factory=HashTrieMap)
    focus: int | None = None
    inquiry: Mapping[str, Mapping[str, Belief]] = field(default_factory=dict)
    settled: HashTrieMap[str, Settlement] = field(default_factory=HashTrieMap)
    revised_at: HashTrieMap[str, int] = field(default_factory=HashTrieMap)
    ties: tuple[Settlement, ...] = ()
    news: tuple[Settlement, ...] = ()
    norms: Mapping[StatedNorm, str] = field(default_factory=dict)
    requests: tuple[Move, ...] = ()
    mending: Mending | None = None
    rankings: Mapping[str, tuple[tuple[int, ...], ...]] = field(default_factory=dict)
    epoch: int = 0
    round: int = 0
    round_epoch: int = 0
    progress: bool = False
    refining: bool = False
    idle: int = 0
    alternative_asked: bool = False
    out_of_time: bool = False
    closed: bool = False
    agreed: int | None = None

    @property
    def fair(self) -> bool:
        """For plug-ins of earlier releases. New code asks `rules` for the one thing that it needs to know."""
        return self.rules.revises

    @property
    def turn(self) -> Turn:
        return self.agenda[0]

    @property
    def stage(self) -> Stage:
        if not self.agenda:
            return Stage.CLOSING
        duty, number = self.turn.duty, self.turn.proposal
        if duty is Duty.TABLE and (self.refining or self.mending):
            return Stage.REFINEMENT
        return Stage.REFINEMENT if number and self.entry(number).reschedulings else duty.stage

    @property
    def needs_performers(self) -> bool:
        """Whether each step needs a performer among those present. A subgroup of a team leaves that to the team."""
        return self.rules.refines and not self.context.options.get(SUBGROUP)

    def role(self, agent: str) -> Literal["proponent", "respondent"] | None:
        """The agent's role toward the proposal being evaluated, if there is one."""
        if self.focus is None or agent not in self.present:
            return None
        return "proponent" if agent == self.entry(self.focus).proponent else "respondent"

    def entry(self, number: int) -> Entry:
        return self.table[number - 1]

    def accepts(self, entry: Entry) -> bool:
        """Whether all who are present accept the entry as it stands."""
        return entry.live and all(agent in entry.offers for agent in self.present)

    @property
    def accepted(self) -> list[Entry]:
        return [entry for entry in self.live_entries if self.accepts(entry)]

    @property
    def live_entries(self) -> list[Entry]:
        return [self.entry(number) for number in self.live]

    def timed_as(self, key: tuple[Any, ...]) -> list[Entry]:
        """The entries that have, or once had, this `timing_key`."""
        return [self.entry(number) for number in sorted(self.timings.get(key, ()))]

    def others(self, agent: str) -> list[str]:
        """The rest of those present, by name, so that nothing hangs on who started."""
        return sorted(other for other in self.present if other != agent)

    def with_entry(self, number: int, **changes: Any) -> PlanState:
        return self.placing(replace(self.entry(number), **changes))

    def placing(self, entry: Entry) -> PlanState:
        """The game with this entry in the place of its number, which may be the next free one."""
        number, table, timings = entry.number, list(self.table), self.timings
        if number > len(table) or entry.plan is not self.entry(number).plan:
            key = timing_key(entry.plan)
            timings = timings.insert(key, timings.get(key, frozenset[int]()) | {number})
        table[number - 1 : number] = [entry]
        live = sorted({*self.live, number}) if entry.live else [n for n in self.live if n != number]
        return replace(self, table=tuple(table), live=tuple(live), timings=timings)

    def then(self, *turns: Turn) -> PlanState:
        """The game with these turns put first."""
        return replace(self, agenda=turns + self.agenda) if turns else self

    def committing(self, agent: str, claims: Mapping[str, str | None]) -> PlanState:
        """The game with these claims in the agent's commitment store. None takes one out."""
        store = self.commitments[agent].update({about: c for about, c in claims.items() if c is not None})
        for about in (about for about, claim in claims.items() if claim is None):
            store = store.discard(about)
        return replace(self, commitments={**self.commitments, agent: store})

    def closing(self, number: int, by: str) -> PlanState:
        """The game with a proposal defeated, and nobody committed to it or due to speak on it."""
        state = self.with_entry(number, closed_at=self.epoch, closed_by=by)
        for agent in self.present:
            state = state.committing(agent, {f"proposal {number}": None})
        agenda = tuple(turn for turn in self.agenda if turn.proposal != number)
        return replace(state, agenda=agenda, focus=None if self.focus == number else self.focus)

    def changed_for(self, *agents: str) -> PlanState:
        """A new epoch, in which these agents must judge every live proposal again."""
        state = replace(self, epoch=self.epoch + 1)
        for entry in self.live_entries:
            offers = {agent: offer for agent, offer in entry.offers.items() if agent not in agents}
            state = state.with_entry(entry.number, offers=offers)
        return state
