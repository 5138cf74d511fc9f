"""What the final state of a plan dialogue gives to its outcome."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import StatedNorm
from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.protocol.comparing import best_measures, measures, statuses_beside, unbeaten
from dialogue.games.plan.protocol.content import Farewell, Offer, Query, Verdict
from dialogue.games.plan.protocol.selection import performers
from dialogue.games.plan.protocol.state import PlanState, Tabled, timing_key
from dialogue.questions.scheme import as_plan
from dialogue.referee.findings import Agreement, TabledPlan, TradeOff, Unblocking
from dialogue.referee.outcome import GameOutcome
from dialogue.referee.timetable import Timetable, assignments
from dialogue.scenario.belief_state import BeliefState
from planning.model.numbers import approximately
from planning.simulation.valuation import STATUS_COSTS, STATUS_WORDS, Status
from planning.words import listed

_DEFEATS_SHOWN = 3


class WayOut(NamedTuple):
    """A defeated plan, and the disputes that would have to go the way of the agent that is its `advocate`."""

    entry: Tabled
    advocate: str
    disputes: tuple[str, ...]

    def difficulty(self) -> tuple[object, ...]:
        """A sort key: the fewest disputes first, and then the plan that ends first."""
        return len(self.disputes), self.entry.plan.makespan, self.entry.plan.actions


@dataclass(frozen=True, eq=False)
class PlanOutcome(GameOutcome):
    """The outcome under the fair and the classic rules. `game` is the final public state."""

    argues_plans = True

    game: PlanState = field(repr=False)
    belief_states: Mapping[str, BeliefState] = field(repr=False)

    @cached_property
    def chosen(self) -> Tabled | None:
        """The agreed proposal as it lies on the table, with each agent's offer."""
        return self.game.entry(self.game.agreed) if self.game.agreed else None

    @cached_property
    def entry(self) -> Agreement | None:
        if (chosen := self.chosen) is None:
            return None
        durations = {agent: offer.durations for agent, offer in chosen.offers.items()}
        plan, uncertain, resumed = (
            replace(chosen.plan, name=chosen.label),
            self.game.uncertain,
            self.game.resumed,
        )
        news = resumed.news.carried(as_plan(resumed.first.steps), plan) if resumed else None
        return Agreement(chosen.proposal, chosen.proponent, plan, durations, chosen.topics, uncertain, news)

    @cached_property
    def cut_short(self) -> bool:
        return self.game.cut_short or self.game.out_of_time

    @property
    def out_of_time(self) -> bool:
        """A search that was cut short after it had a plan does not count: those plans were defeated."""
        return not self.agreed and self.game.out_of_time

    @property
    def reason(self) -> str:
        tried = len(self.game.table)
        if self.agreed:
            return ""
        if self.to_speak:
            return "The dialogue was stopped before its end."
        return {0: "Nobody had a plan.", 1: "1 plan was defeated."}.get(
            tried, f"{tried} plans were defeated."
        )

    @property
    def details(self) -> list[str]:
        """The plan from which the agreed one was made, if there is one."""
        versions = self.game.lineage(self.chosen)[::-1]
        amenders = listed(dict.fromkeys(entry.proponent for entry in versions[1:]))
        return [f"It is {versions[0].label}, as amended by {amenders}."] if amenders else []

    @cached_property
    def agreed_steps(self) -> Timetable:
        if self.chosen is None or self.plan is None:
            return Timetable()
        steps, resumed = assignments(self.plan, performers(self.chosen)), self.game.resumed
        return resumed.timetable(self.record.context, steps) if resumed else Timetable.first(steps)

    @cached_property
    def chances(self) -> dict[str, int | None]:
        offers = self.chosen.offers if self.chosen else {}
        return {agent: offer.chance for agent, offer in offers.items() if offer.at_risk}

    @cached_property
    def accepted(self) -> list[Tabled]:
        """The plans that all accept. At the end nobody is present, so the agents are those whose goals still count."""
        return [entry for entry in self.game.live_entries if len(entry.offers) >= len(self.game.goals)]

    @cached_property
    def proposals(self) -> list[TabledPlan]:
        accepted = {entry.number for entry in self.accepted}
        return [
            TabledPlan(plan=e.label, by=e.proponent, accepted=e.number in accepted) for e in self.game.table
        ]

    @cached_property
    def values(self) -> dict[str, Mapping[str, Status]]:
        """A value with only a measure is judged beside all the plans that were accepted."""
        offers, steps = self.chosen.offers if self.chosen else {}, len(self.timetable)
        return {
            agent: statuses_beside(offers.get(agent, Offer()), steps, best_measures(self.accepted, agent))
            for agent in self.record.context.agents
        }

    @cached_property
    def trade_offs(self) -> list[TradeOff]:
        entries = unbeaten(self.accepted) if self.game.rules.refines else []
        return [
            TradeOff(plan=e.label, measures={n: m.amount for n, m in measures(e).items()}) for e in entries
        ]

    @property
    def concessions(self) -> list[tuple[str, str]]:
        return list(_concessions(self.game, self.chosen)) if self.chosen else []

    @cached_property
    def norms(self) -> Mapping[StatedNorm, str]:
        return self.game.norms

    @cached_property
    def settlements(self) -> list[Settlement]:
        """They are in the order in which they were first raised."""
        raised = (b.about for move in self.record.moves for b in getattr(move.content, "beliefs", ()))
        return [self.game.settled[about] for about in dict.fromkeys(raised) if about in self.game.settled]

    @cached_property
    def disagreements(self) -> Sequence[Settlement]:
        """The classic rules settle nothing, so there every belief that was challenged stays in dispute."""
        if self.game.rules.revises:
            return super().disagreements
        positions: dict[str, dict[str, Belief]] = {}
        for move in self.record.moves:
            if isinstance(move.content, Query) and move.content.proposal:
                entry = self.game.entry(move.content.proposal)
                for own in move.content.beliefs:
                    theirs = (belief for belief in entry.proposal.beliefs if belief.about == own.about)
                    proposed = next(theirs, Belief(own.about))
                    positions[own.about] = {entry.proponent: proposed, move.speaker: own}
        return [Settlement(about, held) for about, held in positions.items()]

    @cached_property
    def floor(self) -> int:
        defeated = [e.number for e in self.game.table if not e.live and e.closed_by != e.proponent]
        return question_floor(self, defeated)

    @cached_property
    def named_ways_out(self) -> list[WayOut]:
        """The defeated plans that the agents named as they left, the easiest first."""
        ways = [
            WayOut(entry, move.speaker, move.content.disputes)
            for move in self.record.moves
            if isinstance(move.content, Farewell)
            for entry in self.game.table
            if entry.number == move.content.proposal
        ]
        return sorted(ways, key=WayOut.difficulty)

    @cached_property
    def unblocking(self) -> Unblocking | None:
        if not self.named_ways_out:
            return None
        entry, _, disputes = self.named_ways_out[0]
        return Unblocking(entry.label, entry.plan, disputes)

    @cached_property
    def needs(self) -> list[str]:
        farewells = (move.content for move in self.record.moves if isinstance(move.content, Farewell))
        return list(dict.fromkeys(need for farewell in farewells for need in farewell.needs))

    @property
    def obstacles(self) -> list[str]:
        """What to go and check. Without agreement there is at least one sentence."""
        if self.agreed:
            return []
        if way := self.unblocking:
            disputes = listed(way.disputes, 20)
            found = [f"Go and check {disputes}. Settled the right way, that would allow {way.name}."]
        elif needs := listed(self.needs):
            found = [f"Nobody provides {needs}. Check whether another model has it under another name."]
        else:
            found = list(self._defeats())[-_DEFEATS_SHOWN:]
        if self.cut_short:
            found.append("The time limit stopped the search. A longer --time-limit may give a plan.")
        return found or [
            "No agent found a plan. Check the deadlines, the windows and the amounts in each model."
        ]

    def _defeats(self) -> Iterator[str]:
        """A sentence for each rejected or retracted plan. A retraction with no reason takes that of its challenge."""
        moves = self.record.moves
        for move in moves:
            if isinstance(move.content, Verdict) and move.locution != "accept_proposal":
                label = self.game.entry(move.content.proposal).label
                cause = moves[move.reply_to - 1] if move.text == label and move.reply_to else move
                yield f"For {cause.speaker}, {label} fails. {cause.text.removeprefix(label).lstrip(': ')}".strip()


def question_floor(outcome: GameOutcome, defeated: Collection[int]) -> int:
    """The number of questions that a dialogue's own results account for. Others `defeated` these proposals.

    That is one for each of those proposals, one for each further belief that a question settled, one for each request
    for help, and under the classic rules one about alternatives.
    """
    settled: dict[int | None, set[object]] = {}
    for move in outcome.record.moves:
        if isinstance(query := move.content, Query):
            topics = [belief.about for belief in query.beliefs if belief.about in outcome.settled]
            settled.setdefault(query.proposal, set()).update(topics if query.proposal else [move.id])
    return sum(map(len, settled.values())) + sum(not settled.get(number) for number in defeated)


def _concessions(state: PlanState, agreed: Tabled) -> Iterator[tuple[str, str]]:
    """Each agent whose first choice was not agreed, with a clause on what that plan would have given it."""
    for agent in state.context.agents:
        best = next(iter(state.rankings.get(agent, ())), ())
        entries = [entry for entry in map(state.entry, best) if agent in entry.offers.keys() & agreed.offers]
        if entries and agreed.number not in best:
            wanted = min(entries, key=lambda entry: timing_key(entry.plan))
            if losses := listed(_losses(wanted.offers[agent], agreed.offers[agent])):
                yield agent, f"gave up {wanted.label}, where {losses}."


def _losses(wanted: Offer, agreed: Offer) -> Iterator[str]:
    """A clause for each value on which the wanted plan does noticeably better."""
    for name, sign in wanted.values.items():
        theirs, ours = wanted.measures.get(name), agreed.measures.get(name)
        if theirs and ours and theirs.cost < ours.cost:
            if approximately(theirs.amount) != approximately(ours.amount):
                yield f"{name} is {approximately(theirs.amount)} instead of {approximately(ours.amount)}"
        elif (
            not (theirs and theirs.relative)
            and STATUS_COSTS[sign] < STATUS_COSTS[agreed.values.get(name, sign)]
        ):
            yield f"{name} is {STATUS_WORDS[sign]}"
