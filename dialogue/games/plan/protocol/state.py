"""The public state of a plan dialogue."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, NamedTuple

from rpds import HashTrieMap

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import StatedNorm
from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.protocol.content import Offer, Query
from dialogue.games.plan.protocol.opening import Resumed
from dialogue.questions.scheme import Proposal
from dialogue.referee.move import Move
from dialogue.referee.protocol import State
from planning.model.plan import Plan
from planning.model.uncertain import Uncertain

SUBGROUP = "subgroup"
"""A context has this option if its agents are only some of those who will carry out the plan."""


class PlanStage(Enum):
    """The stages of a plan dialogue, in their usual order."""

    OPENING = "opening"
    PROPOSAL = "proposal"
    EVALUATION = "evaluation"
    REFINEMENT = "refinement"
    SELECTION = "selection"
    CLOSING = "closing"


class Duty(Enum):
    """What an agent must do in its turn. Each duty has a stage and the locutions that the agent may use.

    An agent may always close the dialogue or leave it as well. The duties whose names need explaining are:

    | `TABLE`      | propose, mend or back plans, or ask for help                               |
    | `AMEND`      | propose a change that betters the standing plan, or pass                   |
    | `RECONSIDER` | evaluate its own proposal again, after its model or the times have changed |
    | `STATE`      | state its positions on the beliefs that are being settled                  |
    | `WEIGH`      | accept or reject a change to the actions of a plan                         |
    """

    OPEN = PlanStage.OPENING, "open_dialogue"
    ENTER = PlanStage.OPENING, "enter_dialogue"
    TABLE = PlanStage.PROPOSAL, "propose_plan propose_action retract_action question assert"
    ASK_ALTERNATIVE = PlanStage.PROPOSAL, "question"
    EVALUATE = PlanStage.EVALUATION, "accept_proposal reject_proposal question challenge"
    RECONSIDER = PlanStage.EVALUATION, "accept_proposal retract_proposal assert"
    ANSWER = PlanStage.EVALUATION, "assert retract retract_proposal"
    DEFEND = PlanStage.EVALUATION, "justify retract retract_proposal"
    STATE = PlanStage.EVALUATION, "assert"
    CONCEDE = PlanStage.EVALUATION, "retract"
    HELP = PlanStage.REFINEMENT, "assert"
    AMEND = PlanStage.REFINEMENT, "assert question propose_action retract_action propose_plan"
    WEIGH = PlanStage.REFINEMENT, "accept_action reject_action"
    RANK = PlanStage.SELECTION, "assert"
    LEAVE = PlanStage.CLOSING, ""

    def __init__(self, stage: PlanStage, locutions: str) -> None:
        self.stage = stage
        self.locutions = (*locutions.split(), "close_dialogue", "leave_dialogue")


class Turn(NamedTuple):
    """An agent's duty, the number of the proposal that the duty is about, and the move that prompted the turn."""

    agent: str
    duty: Duty
    proposal: int | None = None
    prompt: Move | None = None


def timing_key(plan: Plan) -> tuple[Any, ...]:
    """The plan's actions and start times. Two proposed plans are the same if their keys are equal.

    The key also sorts plans by content.
    """
    return tuple(sorted((step.action, step.start) for step in plan.steps))


def query_key(question: str | None, query: Query) -> tuple[Any, ...]:
    """Two questions about one proposal are the same if their keys are equal."""
    return (question, query.steps, *(belief.about for belief in query.beliefs))


@dataclass(frozen=True)
class Tabled:
    """A proposal on the table, and what has happened to it.

    | `plan`      | the proposal's plan, with the times of its latest rescheduling                    |
    | `move`      | the id of the move that proposed it                                               |
    | `offers`    | the offer of each agent that accepts the plan at its present times                |
    | `backers`   | the agents that have proposed or backed it as one of their best remaining plans   |
    | `topics`    | the beliefs that were stated or questioned in connection with it                  |
    | `asked`     | each question asked about it, as the asker's name followed by the `query_key`     |
    | `mends`     | the number of the proposal that it was made from                                  |
    | `closed_at` | the epoch in which it was defeated. `closed_by` is the agent that defeated it     |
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
    mends: int | None = None

    @property
    def label(self) -> str:
        return self.proposal.name or f"plan {self.number}"

    @property
    def live(self) -> bool:
        """Whether the proposal is undefeated."""
        return self.closed_at is None


@dataclass(frozen=True)
class Mending:
    """The changes that an agent has so far proposed to a plan."""

    agent: str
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
    |              | turns to propose one plan, and each ranks a plan by its own first value alone                 |
    """

    name: str
    next_turns: Callable[[PlanState], PlanState]
    revises: bool
    refines: bool
    in_rounds: bool


@dataclass(frozen=True, kw_only=True)
class PlanState(State):
    """All that is public about a plan dialogue after some move.

    | `agenda`      | the turns that are due, in order. When it is empty, `rules.next_turns` fills it              |
    | `commitments` | each agent's commitment store, from a topic to the agent's claim                             |
    | `table`       | every proposal so far, in order of number                                                    |
    | `focus`       | the number of the proposal that is being evaluated                                           |
    | `inquiry`     | for each belief that is being settled, the positions stated so far, by agent                 |
    | `settled`     | every settlement, by topic. `ties` are the tied ones, and `just_settled` the last move's     |
    | `revised_at`  | for each topic on which some agent changed its claim, the epoch of that change               |
    | `norms`       | the norms that were invoked, each with the agent that invoked it                             |
    | `requests`    | the requests for help that have not been answered                                            |
    | `epoch`       | counts changes to anyone's model: revisions, gaps filled, norms invoked and goals withdrawn  |
    | `round_epoch` | the epoch in which this round began                                                          |
    | `progress`    | whether anything new has been said in this round                                             |
    | `refining`    | whether the rounds have stopped bringing acceptable plans, so that agents look further       |
    | `idle`        | the number of consecutive refining rounds without progress                                   |
    | `refused`     | the changes to plans that were objected to                                                   |
    | `standing`    | the number of the chosen proposal, while the `amenders` try to better it                     |
    | `amendings`   | the number of times that they have had their turns                                           |
    | `uncertain`   | the uncertain durations that agents have stated                                              |
    | `resumed`     | the running plan with all the news about it, if the agents have reconvened                   |
    | `agreed`      | the number of the agreed proposal                                                            |

    `live` and `timings` index the table, so that no move has to search all of it. `live` has the numbers of the
    undefeated entries. `timings` has, for each `timing_key`, the entries that have ever had that key.
    """

    rules: RuleSet
    agenda: tuple[Turn, ...]
    present: tuple[str, ...] = ()
    goals: Mapping[str, str] = field(default_factory=dict)
    commitments: Mapping[str, HashTrieMap[str, str]] = field(default_factory=dict)
    table: tuple[Tabled, ...] = ()
    live: tuple[int, ...] = ()
    timings: HashTrieMap[tuple[Any, ...], frozenset[int]] = field(default_factory=HashTrieMap)
    focus: int | None = None
    inquiry: Mapping[str, Mapping[str, Belief]] = field(default_factory=dict)
    settled: HashTrieMap[str, Settlement] = field(default_factory=HashTrieMap)
    revised_at: HashTrieMap[str, int] = field(default_factory=HashTrieMap)
    ties: tuple[Settlement, ...] = ()
    just_settled: tuple[Settlement, ...] = ()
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
    cut_short: bool = False
    closed: bool = False
    agreed: int | None = None
    refused: tuple[Mending, ...] = ()
    amenders: frozenset[str] = frozenset()
    standing: int | None = None
    amendings: int = 0
    uncertain: tuple[Uncertain, ...] = ()
    resumed: Resumed | None = None

    @property
    def turn(self) -> Turn:
        return self.agenda[0]

    @property
    def stage(self) -> PlanStage:
        if not self.agenda:
            return PlanStage.CLOSING
        duty, number = self.turn.duty, self.turn.proposal
        if duty is Duty.TABLE and (self.refining or self.mending):
            return PlanStage.REFINEMENT
        return PlanStage.REFINEMENT if number and self.entry(number).reschedulings else duty.stage

    @property
    def proposing(self) -> bool:
        """Whether the next turn is one in which a plan may be proposed."""
        return bool(self.agenda) and self.turn.duty in (Duty.TABLE, Duty.AMEND)

    @property
    def needs_performers(self) -> bool:
        """Whether each step needs a performer among those present. A subgroup of a team leaves that to the team."""
        return self.rules.refines and not self.context.options.get(SUBGROUP)

    def entry(self, number: int) -> Tabled:
        return self.table[number - 1]

    def lineage(self, entry: Tabled | None) -> list[Tabled]:
        """The entry, the one that it was made from, and so on back to the first."""
        found = []
        while entry:
            found.append(entry)
            # `mends` comes from a peer. Only a number before the entry's own is sure to end this loop.
            entry = self.entry(entry.mends) if entry.mends and 0 < entry.mends < entry.number else None
        return found

    def accepts(self, entry: Tabled) -> bool:
        """Whether the entry is undefeated and every agent present accepts it at its present times."""
        return entry.live and all(agent in entry.offers for agent in self.present)

    @property
    def accepted(self) -> list[Tabled]:
        return [entry for entry in self.live_entries if self.accepts(entry)]

    @property
    def live_entries(self) -> list[Tabled]:
        return [self.entry(number) for number in self.live]

    def timed_as(self, key: tuple[Any, ...]) -> list[Tabled]:
        """The entries that have, or once had, this `timing_key`."""
        return [self.entry(number) for number in sorted(self.timings.get(key, ()))]

    def others(self, agent: str) -> list[str]:
        """The other agents present. They are sorted by name, so that nothing depends on who started."""
        return sorted(other for other in self.present if other != agent)

    def with_entry(self, number: int, **changes: Any) -> PlanState:
        return self.placing(replace(self.entry(number), **changes))

    def placing(self, entry: Tabled) -> PlanState:
        """The state with this entry on the table. The entry is added, or replaces the one with its number."""
        number, table, timings = entry.number, list(self.table), self.timings
        if number > len(table) or entry.plan is not self.entry(number).plan:
            key = timing_key(entry.plan)
            timings = timings.insert(key, timings.get(key, frozenset[int]()) | {number})
        # The slice is empty for a new entry, which is then appended.
        table[number - 1 : number] = [entry]
        live = sorted({*self.live, number}) if entry.live else [n for n in self.live if n != number]
        return replace(self, table=tuple(table), live=tuple(live), timings=timings)

    def then(self, *turns: Turn) -> PlanState:
        """The state with these turns at the front of the agenda."""
        return replace(self, agenda=turns + self.agenda) if turns else self

    def calling_on(self, agents: Iterable[str], duty: Duty, prompt: Move | None = None) -> PlanState:
        """The state in which each of these agents has a turn with this duty, before the other turns."""
        return self.then(*(Turn(agent, duty, None, prompt) for agent in agents))

    def ending(self, agreed: Tabled | None) -> PlanState:
        """The state in which the dialogue is closed, on this plan or on none. It only remains for all to leave."""
        state = replace(self, agenda=(), closed=True, agreed=agreed.number if agreed else None, focus=None)
        return state.calling_on(self.present, Duty.LEAVE)

    def committing(self, agent: str, claims: Mapping[str, str | None]) -> PlanState:
        """The state with these claims in the agent's commitment store. A claim of None removes its topic."""
        store = self.commitments[agent]
        for about, claim in claims.items():
            store = store.discard(about) if claim is None else store.insert(about, claim)
        return replace(self, commitments={**self.commitments, agent: store})

    def closing(self, number: int, by: str) -> PlanState:
        """The state with a proposal defeated. The commitments to it and the turns about it are removed."""
        state = self.with_entry(number, closed_at=self.epoch, closed_by=by)
        for agent in self.present:
            state = state.committing(agent, {f"proposal {number}": None})
        agenda = tuple(turn for turn in self.agenda if turn.proposal != number)
        return replace(state, agenda=agenda, focus=None if self.focus == number else self.focus)

    def changed_for(self, *agents: str) -> PlanState:
        """The state after these agents' models have changed.

        A new epoch begins, and these agents must evaluate every live proposal again.
        """
        state = replace(self, epoch=self.epoch + 1)
        for entry in self.live_entries:
            offers = {agent: offer for agent, offer in entry.offers.items() if agent not in agents}
            state = state.with_entry(entry.number, offers=offers)
        return state


def duplicate(state: PlanState, plan: Plan) -> Tabled | None:
    """The live proposal of this round that has the same actions and start times as the plan, if there is one.

    An amendment of the standing plan is always a proposal of its own.
    """
    if state.standing:
        return None
    key = timing_key(plan)
    entries = (entry for entry in state.timed_as(key) if entry.round == state.round and entry.live)
    return next((entry for entry in entries if timing_key(entry.plan) == key), None)
