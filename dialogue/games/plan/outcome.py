"""The outcome of a plan dialogue: what its record shows, and the final models of the agents in this process."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import holdings
from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.protocol.comparing import best_measures, measures, statuses_beside, unbeaten
from dialogue.games.plan.protocol.content import Farewell, Offer, Query, Verdict
from dialogue.games.plan.protocol.selection import performers
from dialogue.games.plan.protocol.state import Entry, PlanState
from dialogue.games.plan.settled import Revision, beliefs_json, revisions_in
from dialogue.questions.scheme import as_plan, proposals_in
from dialogue.referee.outcome import GameOutcome
from dialogue.referee.record import Record
from dialogue.referee.timetable import Rearrangement, assignments
from dialogue.scenario.belief_state import BeliefState
from planning.errors import PlanmootError
from planning.model.numbers import TOLERANCE
from planning.model.plan import Plan, same_steps
from planning.model.task import Task, per_task
from planning.model.uncertain import DurationRange
from planning.simulation.simulator import with_own_durations
from planning.simulation.valuation import Status
from planning.timing import schedule
from planning.words import listed

_DEFEATS_SHOWN = 3


class Unblocking(NamedTuple):
    """A defeated plan, and the fewest disputes found that must be settled for all agents to accept it."""

    name: str
    plan: Plan
    disputes: tuple[str, ...]


@dataclass(frozen=True)
class FinalModel:
    """What only the agent itself knows at the end: its model, the `terms` that it learned, and what it revealed.

    The agent began with `held` initial facts and values, and stated `said` of them. If a plan is running, only
    `informed` has the news about it.
    """

    task: Task
    terms: tuple[str, ...]
    said: int
    held: int
    informed: Task


def final_models(record: Record, belief_states: Mapping[str, BeliefState]) -> dict[str, FinalModel]:
    """The final model of each of these agents, with a count of the initial facts and values that it stated."""
    said: dict[str, set[str]] = {agent: set() for agent in record.context.agents}
    for move in record.moves:
        for part in (move.content, *proposals_in(move.content)):
            said[move.speaker].update(belief.about for belief in getattr(part, "beliefs", ()))
    models = {}
    for agent, own in belief_states.items():
        held = _held_topics(own.party.task)
        models[agent] = FinalModel(own.lasting, own.learned, len(held & said[agent]), len(held), own.task)
    return models


@per_task
def _held_topics(task: Task) -> frozenset[str]:
    """The task's initial facts and values. The result is cached, since many agents may share one task."""
    return frozenset(map(str, holdings(task)))


@dataclass(frozen=True, eq=False)
class Outcome(GameOutcome):
    """The result of a plan dialogue. `game` is its final public state.

    `handovers` has the final model of each agent that ran in this process. For a record read from a file it is
    empty.
    """

    game: PlanState = field(repr=False)
    handovers: Mapping[str, FinalModel] = field(default_factory=dict, repr=False)

    @property
    def agreed(self) -> bool:
        return self.game.agreed is not None

    @property
    def out_of_time(self) -> bool:
        return not self.agreed and self.game.out_of_time

    @property
    def cut_short(self) -> bool:
        """Whether the time limit stopped a search or the dialogue, so that more time may give another result."""
        return self.game.cut_short or self.game.out_of_time

    @property
    def entry(self) -> Entry | None:
        """The agreed proposal."""
        return self.game.entry(self.game.agreed) if self.game.agreed else None

    @cached_property
    def plan(self) -> Plan | None:
        """The agreed plan. Where the agents' models give a step different durations, it has the longest."""
        if self.entry is None:
            return None
        longest = (max(durations, key=lambda duration: duration or 0) for durations in self._durations)
        steps = (step._replace(duration=d) for step, d in zip(self.entry.plan.steps, longest, strict=True))
        return Plan(tuple(steps), self.entry.label)

    @property
    def performers(self) -> list[str | None]:
        """The performer of each step, or None where all act together. A step of a running plan keeps its own."""
        if self.entry is None:
            return []
        found, old = performers(self.entry), self.game.resumed.first.steps if self.game.resumed else ()
        for before, after in same_steps(as_plan(old), self.entry.plan).items():
            found[after - 1] = old[before - 1].by
        return found

    @property
    def rearrangement(self) -> Rearrangement | None:
        if not self.agreed or self.game.resumed is None:
            return None
        steps, now = self.game.resumed.first.steps, self.game.resumed.news.now
        old = assignments(as_plan(steps), [step.by for step in steps])
        return Rearrangement(now, self.record.context.agents, old, self.timetable, self.record.context.clock)

    @property
    def at_risk(self) -> list[str]:
        """The agents in whose models uncertain durations can break the agreed plan."""
        return (
            sorted(agent for agent, offer in self.entry.offers.items() if offer.at_risk) if self.entry else []
        )

    @cached_property
    def estimates(self) -> dict[int, DurationRange]:
        """For each step of the agreed plan on whose duration the agents differ, the range of their estimates."""
        each = (list(filter(None, durations)) for durations in self._durations)
        ranges = {n: DurationRange(min(own), max(own)) for n, own in enumerate(each, 1) if own}
        return {number: own for number, own in ranges.items() if own.width > TOLERANCE}

    @property
    def _durations(self) -> Iterator[tuple[Fraction | None, ...]]:
        """For each step of the agreed plan, its duration in each agent's model."""
        if self.entry:
            proposed = [step.duration for step in self.entry.plan.steps]
            yield from zip(
                *(offer.durations or proposed for offer in self.entry.offers.values()), strict=True
            )

    @property
    def values(self) -> dict[str, Mapping[str, Status]]:
        """For each agent, the status of each value under the agreed plan, beside all the plans that it accepted."""
        offers, steps = (self.entry.offers, len(self.entry.plan.steps)) if self.entry else ({}, 0)
        return {
            agent: statuses_beside(offers.get(agent, Offer()), steps, best_measures(self._accepted, agent))
            for agent in self.record.context.agents
        }

    @cached_property
    def _accepted(self) -> list[Entry]:
        return [
            entry for entry in self.game.table if entry.live and len(entry.offers) >= len(self.game.goals)
        ]

    @cached_property
    def trade_offs(self) -> list[dict[str, Any]]:
        """The accepted plans that no other beats on every value, each with its name (`plan`) and its `measures`."""
        entries = unbeaten(self._accepted) if self.game.rules.refines else []
        return [{"plan": e.label, "measures": {n: m.amount for n, m in measures(e).items()}} for e in entries]

    @property
    def models(self) -> dict[str, Task]:
        return {agent: handover.task for agent, handover in self.handovers.items()}

    def plan_for(self, agent: str) -> Plan | None:
        """The agreed plan, with the durations of this agent's final model."""
        return (
            with_own_durations(self.handovers[agent].informed, self.entry.plan).plan if self.entry else None
        )

    @cached_property
    def settlements(self) -> list[Settlement]:
        """Every belief that was settled, in the order in which it was first raised."""
        raised = (b.about for move in self.record.moves for b in getattr(move.content, "beliefs", ()))
        return [self.game.settled[about] for about in dict.fromkeys(raised) if about in self.game.settled]

    @property
    def revisions(self) -> list[Revision]:
        return revisions_in(self.settlements)

    @property
    def learned(self) -> list[tuple[str, str]]:
        """The gaps filled, each as the agent and what it learned."""
        terms = [(agent, term) for agent, handover in self.handovers.items() for term in handover.terms]
        gaps = ((agent, s) for s in self.settlements for agent, old in s.positions.items() if not old.claim)
        return terms + [(agent, settlement.about) for agent, settlement in gaps if settlement.moved(agent)]

    @cached_property
    def disagreements(self) -> list[Settlement]:
        """The beliefs that are still in dispute. Under the classic rules, that is every belief that was challenged."""
        if self.game.rules.revises:
            return [settlement for settlement in self.settlements if settlement.tied]
        positions: dict[str, dict[str, Belief]] = {}
        for move in self.record.moves:
            if isinstance(move.content, Query) and move.content.proposal:
                entry = self.game.entry(move.content.proposal)
                for own in move.content.beliefs:
                    theirs = (belief for belief in entry.proposal.beliefs if belief.about == own.about)
                    proposed = next(theirs, Belief(own.about))
                    positions[own.about] = {entry.proponent: proposed, move.speaker: own}
        return [Settlement(about, held) for about, held in positions.items()]

    @property
    def unblocking(self) -> Unblocking | None:
        """Of the defeated plans that the agents named as they left, the one that the fewest disputes block."""
        ways = [
            Unblocking(entry.label, entry.plan, move.content.disputes)
            for move in self.record.moves
            if isinstance(move.content, Farewell)
            for entry in self.game.table
            if entry.number == move.content.proposal
        ]
        return min(ways, key=lambda w: (len(w.disputes), w.plan.makespan, w.plan.actions), default=None)

    @property
    def needs(self) -> list[str]:
        """The facts and fluents that some agent lacked for any plan, and that nobody provided."""
        farewells = (move.content for move in self.record.moves if isinstance(move.content, Farewell))
        return list(dict.fromkeys(need for farewell in farewells for need in farewell.needs))

    @property
    def obstacles(self) -> list[str]:
        """Without agreement, what to go and check, in sentences. There is at least one."""
        if self.agreed:
            return []
        found = []
        if way := self.unblocking:
            found.append(
                f"Go and check {listed(way.disputes, 20)}. Settled the right way, that would allow {way.name}."
            )
        elif self.needs:
            found.append(
                f"Nobody provides {listed(self.needs)}. Check whether another model has it under another name."
            )
        else:
            found += list(self._defeats())[-_DEFEATS_SHOWN:]
        if self.cut_short:
            return [*found, "The time limit stopped the search. A longer --time-limit may give a plan."]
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

    @property
    def proposals(self) -> list[dict[str, Any]]:
        """The proposals in order, each with its name (`plan`), its proponent (`by`), and whether it was `accepted`."""
        accepted = {entry.number for entry in self._accepted}
        return [
            {"plan": e.label, "by": e.proponent, "accepted": e.number in accepted} for e in self.game.table
        ]

    @property
    def questions(self) -> int:
        """The number of question and challenge moves."""
        return sum(move.locution in ("question", "challenge") for move in self.record.moves)

    @property
    def floor(self) -> int:
        """The number of questions that the defeats and settlements of this same dialogue account for.

        That is one for each proposal that a respondent defeated, one for each further belief that a question
        settled, one for each request for help, and under the classic rules one about alternatives.
        """
        settled: dict[int | None, set[object]] = {}
        for move in self.record.moves:
            if isinstance(query := move.content, Query):
                topics = [belief.about for belief in query.beliefs if belief.about in self.game.settled]
                settled.setdefault(query.proposal, set()).update(topics if query.proposal else [move.id])
        defeated = (e for e in self.game.table if not e.live and e.closed_by != e.proponent)
        return sum(map(len, settled.values())) + sum(not settled.get(entry.number) for entry in defeated)

    @property
    def counts(self) -> dict[str, Any]:
        return {
            "sequence": ",".join(f"{p['plan']}{'+' if p['accepted'] else 'x'}" for p in self.proposals),
            "proposals": len(self.proposals),
            "questions": self.questions,
            "floor": self.floor,
            "revisions": len(self.revisions),
            "disagreements": len(self.disagreements),
        }

    def as_json(self) -> dict[str, Any]:
        """The result as `argue --json` prints it, with its numbers still exact."""
        state = self.game
        return {
            "agreed": self.agreed,
            "out_of_time": self.out_of_time,
            "cut_short": self.cut_short,
            "plan": self._plan_json(),
            "values": self.values,
            "proposals": self.proposals,
            "questions": self.questions,
            "floor": self.floor,
            "moves": [move.as_json() for move in self.record.moves],
            **beliefs_json(self.revisions, self.learned, self.disagreements),
            "norms": [{"agent": agent, "name": n.name, n.kind: n.rule} for n, agent in state.norms.items()],
            "trade_offs": self.trade_offs,
            "estimates": [
                {"step": n, "shortest": r.shortest, "longest": r.longest} for n, r in self.estimates.items()
            ],
            "at_risk": self.at_risk,
            "reconvened": change.as_json() if (change := self.rearrangement) else None,
            "unblock": None if self.agreed else self._unblock_json(),
            "disclosed": {agent: {"said": h.said, "held": h.held} for agent, h in self.handovers.items()},
        }

    def _unblock_json(self) -> dict[str, Any]:
        """If no plan is blocked by disputes alone, the plan has no name and no steps."""
        name, plan, disputes = self.unblocking or (None, Plan(), ())
        found = {"plan": {"name": name, **plan.as_json()}, "disputes": disputes}
        return {**found, "needs": self.needs, "because": self.obstacles}

    def _plan_json(self) -> dict[str, Any] | None:
        if self.plan is None:
            return None
        data = {"name": self.plan.name, **self.plan.as_json()}
        for step, by, (slack, waits_for) in zip(data["steps"], self.performers, self.leeway, strict=True):
            step.update(by=by, slack=slack, waits_for=waits_for)
        return data

    @cached_property
    def leeway(self) -> Sequence[tuple[Fraction | None, list[int]]]:
        """For each step, its least slack in any of the `models`, and the steps that it waits for in any of them."""
        count = len(self.plan.steps) if self.plan else 0
        slacks: list[list[Fraction]] = [[] for _ in range(count)]
        waits: list[set[int]] = [set() for _ in range(count)]
        for agent, final in self.handovers.items():
            if (plan := self.plan_for(agent)) is None:
                continue
            try:
                network = schedule(final.informed, plan)
            except PlanmootError:  # The agent left, so the plan need not work in its model.
                continue
            for index in range(count):
                slacks[index].append(network.window(index + 1).slack)
                waits[index].update(network.waits_for(index + 1))
        return [(min(own, default=None), sorted(before)) for own, before in zip(slacks, waits, strict=True)]
