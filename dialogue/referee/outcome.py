"""The result of a dialogue under any rules. The summary, the JSON, the page and the exports are all made from it.

To add something to every result, give it a default in `Findings`, and fill it in the games that have it. Then show it
in `GameOutcome.as_json`, in `summary.py` and in `report.py`.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import holdings
from dialogue.beliefs.settlement import Settlement
from dialogue.beliefs.terms import Terms
from dialogue.display.chart import Leeway, leeways
from dialogue.questions.scheme import proposals_in
from dialogue.questions.stated_model import schedules
from dialogue.referee.account import OwnAccount, declined_jobs
from dialogue.referee.findings import Findings
from dialogue.referee.move import Move
from dialogue.referee.private_steps import PrivateSteps
from dialogue.referee.record import Record
from dialogue.referee.timetable import Assignment, Reconvened, Timetable, assignments
from dialogue.scenario.belief_state import BeliefState
from dialogue.scenario.hearsay import after_dialogue
from dialogue.scenario.model import Party, Scenario
from dialogue.scenario.negotiation import Negotiation
from dialogue.scenario.running import RunningFile, StatedNews
from dialogue.support.clock import moment
from planning.errors import PlanmootError
from planning.model.numbers import TOLERANCE, rounded
from planning.model.plan import Plan
from planning.model.task import Task, per_task
from planning.model.uncertain import DurationRange
from planning.simulation.run import Run
from planning.simulation.simulator import with_own_durations
from planning.timing import Schedule, schedule


class Revision(NamedTuple):
    """A belief that was given up for a firmer one."""

    agent: str
    about: str
    old: Belief
    new: Belief


@dataclass(frozen=True, eq=False)
class GameOutcome(Findings):
    """The result of a dialogue. A game extends this class with its `Findings`, and the rest follows from those.

    The referee fills the keyword fields. `to_speak` has the agents who still have the floor, if the record is
    unfinished. `local_agents` are those that ran in this process, and `scenario` is their input. `folder` is where a
    command writes the result.
    """

    argues_plans: ClassVar[bool] = False
    """Whether the agents make proposals, ask critical questions and state beliefs. Only then are those counted."""
    hides_steps: ClassVar[bool] = False
    """Whether `plan` has only the handovers, because each party keeps its own steps private."""
    agreed_word: ClassVar[str] = "Agreed"
    failed_word: ClassVar[str] = "No agreement"
    limit_word: ClassVar[str] = "the time limit"

    record: Record = field(repr=False)
    _: KW_ONLY
    to_speak: Sequence[str] = field(default=(), repr=False)
    local_agents: Sequence[str] = field(default=(), repr=False)
    scenario: Scenario | Negotiation | None = field(default=None, repr=False)
    folder: str | None = field(default=None, repr=False)

    @property
    def agreed(self) -> bool:
        return self.entry is not None

    @property
    def out_of_time(self) -> bool:
        """Whether there is no agreement, but more time might have brought one."""
        return not self.agreed and (self.cut_short or bool(self.to_speak))

    @property
    def undecided(self) -> bool:
        """Whether the dialogue has ended with neither a yes nor a no. A command then has the status 3."""
        return self.out_of_time

    @property
    def is_one_side(self) -> bool:
        """Whether the other agents ran in other processes."""
        return 0 < len(self.local_agents) < len(self.record.context.agents)

    @property
    def headline(self) -> str:
        """The result in a few words, with no full stop."""
        if not self.agreed:
            return f"{self.failed_word} within {self.limit_word}" if self.out_of_time else self.failed_word
        if self.plan is None or self.makespan is None:
            return self.agreed_word
        name = f": {self.plan.name}" if self.plan.name else ""
        return f"{self.agreed_word}{name}, which ends at {moment(self.makespan)}"

    # The agreed plan.

    @cached_property
    def plan(self) -> Plan | None:
        """The agreed plan. Where the agents' models give a step different durations, it has the longest."""
        if self.entry is None:
            return None
        steps = [
            step._replace(duration=max(durations, default=step.duration))
            for step, durations in zip(self.entry.plan.steps, self._durations, strict=True)
        ]
        return Plan(tuple(steps), self.entry.plan.name)

    @cached_property
    def estimates(self) -> dict[int, DurationRange]:
        """For each step of the agreed plan on whose duration the agents differ, the range of their estimates."""
        ranges = {n: DurationRange(min(own), max(own)) for n, own in enumerate(self._durations, 1) if own}
        return {number: own for number, own in ranges.items() if own.width > TOLERANCE}

    @cached_property
    def _durations(self) -> list[list[Fraction]]:
        """For each step of the agreed plan, its duration in each agent's model. An instant step has none."""
        if self.entry is None:
            return []
        proposed = [step.duration for step in self.entry.plan.steps]
        views = [own or proposed for own in self.entry.durations.values()] or [proposed]
        return [list(filter(None, durations)) for durations in zip(*views, strict=True)]

    @property
    def makespan(self) -> Fraction | None:
        """When the agreed work ends."""
        return None if self.plan is None else self.plan.makespan

    @cached_property
    def agreed_steps(self) -> Timetable:
        """The agreed plan's steps with their ids, and what earlier meetings had agreed."""
        plan = self.plan or Plan()
        return Timetable.first(assignments(plan, [None] * len(plan.steps)))

    @property
    def timetable(self) -> Sequence[Assignment]:
        """The agreed plan, with an id, a title and a performer for each step."""
        return self.agreed_steps.steps

    @cached_property
    def ids(self) -> Sequence[str]:
        """The id of each step of the agreed plan."""
        return [one.id for one in self.timetable]

    @property
    def reconvened(self) -> Reconvened | None:
        """What has changed, if the agents met again over a running plan, and agreed."""
        return self.agreed_steps.reconvened

    @cached_property
    def performed_by(self) -> Sequence[Sequence[str]]:
        """The agents that carry out each step. There are none for a step that all carry out together."""
        return [[one.by] if one.by else [] for one in self.timetable]

    @property
    def performers(self) -> list[str | None]:
        """The one agent that carries out each step of the agreed plan, or None where several act together."""
        return [one.by for one in self.timetable]

    @cached_property
    def stated_schedules(self) -> Mapping[str, Schedule]:
        """The agreed plan's schedule in each view that the agents take of the beliefs, from the record alone."""
        if (entry := self.entry) is None:
            return {}
        views = {agent: self.final_beliefs(agent, entry.topics) for agent in entry.durations}
        return schedules(entry.plan, entry.proposal, self.stated_terms, views, list(self.norms), entry.news)

    @cached_property
    def leeway(self) -> Sequence[Leeway | None]:
        """How far each step can move. It is None if no valid schedule is known.

        This counts only what was said. The page and `dialogue.json` are for all to see, and a slack from an agent's
        own model would give away a norm that it never invoked.
        """
        return list(leeways(self.plan or Plan(), self.stated_schedules.values()))

    @cached_property
    def own_slack(self) -> dict[str, Fraction]:
        """By id, the slack of each step that has less than `leeway` says in the model of an agent in this process."""
        schedules, found = list(self._own_schedules()), {}
        for index, stated in enumerate(self.leeway if schedules else ()):
            least = min(own.windows[index].slack for own in schedules)
            if stated and rounded(least) < rounded(stated.slack):
                found[self.ids[index]] = least
        return found

    def _own_schedules(self) -> Iterator[Schedule]:
        # The members of a large team share a few belief states, and each of those needs only one schedule.
        done: set[BeliefState] = set()
        for agent, beliefs in self.belief_states.items():
            if beliefs not in done and (plan := self.plan_for(agent)) is not None:
                done.add(beliefs)
                # The plan need not work in the model of an agent that left.
                with suppress(PlanmootError):
                    yield schedule(self._running_task(beliefs, plan), plan)

    def _running_task(self, beliefs: BeliefState, plan: Plan) -> Task:
        """The agent's model, with what is known of the steps that have started."""
        return beliefs.task

    @cached_property
    def private_steps(self) -> PrivateSteps | None:
        """With agreement in a game that `hides_steps`: what questions about the result need."""
        return None

    # What each agent in this process takes home.

    @property
    def models(self) -> Mapping[str, Task]:
        """The final model of each agent that ran in this process."""
        return {agent: beliefs.lasting for agent, beliefs in self.belief_states.items()}

    def plan_for(self, agent: str) -> Plan | None:
        """The agreed plan with the durations of this agent's final model."""
        plan = self.entry.plan if self.entry else self.plan
        task = self.belief_states[agent].task if agent in self.belief_states else self.models[agent]
        return None if plan is None else with_own_durations(task, plan).plan

    def part_for(self, agent: str) -> Plan | None:
        """The agent's own steps, in a game that keeps them out of the agreed plan."""
        return None

    def account_of(self, party: Party, run: Run) -> OwnAccount:
        """What the agreed plan means for the party's own stakes. `run` is that plan's in the party's final model."""
        return OwnAccount(party.name, run, declined_jobs(run))

    def account_for(self, agent: str) -> OwnAccount | None:
        """The account of an agent that ran in this process. None if it has no stake but the plan's end."""
        return self._own_accounts.get(agent) or None

    @cached_property
    def _own_accounts(self) -> Mapping[str, OwnAccount]:
        if not isinstance(self.scenario, Scenario):
            return {}
        found = {}
        for agent, task in self.models.items():
            party = self.scenario.party(agent)
            has_stakes = self.money or party.task.due_times or party.task.preferences
            if has_stakes and (plan := self.plan_for(agent)) is not None:
                found[agent] = self.account_of(party, with_own_durations(task, plan))
        return found

    def running_file(self, agent: str) -> RunningFile:
        """What the agent must keep about its plan, beyond the steps."""
        news = self.entry.news if self.entry and self.reconvened else None
        return RunningFile(news=StatedNews.of(news) if news else None)

    def party_after(self, party: Party) -> Party:
        """The party as the next dialogue starts."""
        return after_dialogue(party, self.models[party.name], self.settlements)

    @property
    def disclosed(self) -> dict[str, dict[str, int]]:
        """For each agent in this process, how many initial facts and values it `held`, and how many it `said`."""
        if not isinstance(self.scenario, Scenario):
            return {}
        said: dict[str, set[str]] = {agent: set() for agent in self.record.context.agents}
        for move, belief in self.stated_beliefs():
            said[move.speaker].add(belief.about)
        found = {}
        for agent in self.local_agents:
            held = _held_topics(self.scenario.party(agent).task)
            found[agent] = {"said": len(held & said[agent]), "held": len(held)}
        return found

    # The beliefs.

    def stated_beliefs(self) -> Iterator[tuple[Move, Belief]]:
        """Each belief that a move states, by itself or as part of a proposal."""
        for move in self.record.moves:
            for part in (move.content, *proposals_in(move.content)):
                for belief in getattr(part, "beliefs", ()):
                    yield move, belief

    @cached_property
    def stated_terms(self) -> list[Terms]:
        """The declarations that came with the moves."""
        return [move.content.terms for move in self.record.moves if hasattr(move.content, "terms")]

    def final_beliefs(self, agent: str, topics: Collection[str]) -> tuple[Belief, ...]:
        """What the agent believes in the end on these topics, and on all that is still in dispute."""
        return tuple(s.final(agent) for s in self.settlements if s.about in topics or s.tied)

    @cached_property
    def settled(self) -> Mapping[str, Settlement]:
        """The `settlements` by their topics."""
        return {settlement.about: settlement for settlement in self.settlements}

    @cached_property
    def belief_changes(self) -> Sequence[Revision]:
        """Each belief that an agent took from others. If it filled a gap, the old belief has no claim."""
        return [
            Revision(agent, settlement.about, old, settlement.final(agent))
            for settlement in self.settlements
            for agent, old in settlement.positions.items()
            if settlement.moved(agent)
        ]

    @property
    def revisions(self) -> list[Revision]:
        """The beliefs that agents gave up for firmer ones."""
        return [change for change in self.belief_changes if change.old.claim is not None]

    @property
    def learned(self) -> list[tuple[str, str]]:
        """The gaps filled, each as the agent and what it learned: first the declarations, then the beliefs."""
        terms = [(agent, term) for agent, beliefs in self.belief_states.items() for term in beliefs.learned]
        return terms + [(agent, about) for agent, about, old, _ in self.belief_changes if old.claim is None]

    @property
    def disagreements(self) -> Sequence[Settlement]:
        """The beliefs that are still in dispute."""
        return [settlement for settlement in self.settlements if settlement.tied]

    # The counts, and the JSON.

    @property
    def questions(self) -> int:
        """The number of question and challenge moves."""
        return sum(move.locution in ("question", "challenge") for move in self.record.moves)

    @property
    def counts(self) -> Mapping[str, Any]:
        """The columns that this game fills in an experiment's row."""
        if not self.argues_plans:
            return {}
        return {
            "sequence": ",".join(f"{p['plan']}{'+' if p['accepted'] else 'x'}" for p in self.proposals),
            "proposals": len(self.proposals),
            "questions": self.questions,
            "floor": self.floor,
            "revisions": len(self.revisions),
            "disagreements": len(self.disagreements),
        }

    def as_json(self) -> dict[str, Any]:
        """The result as `--json` prints it, with its numbers still exact."""
        data = {
            "agreed": self.agreed,
            "out_of_time": self.out_of_time,
            "plan": self._plan_json(),
            "moves": [move.as_json() for move in self.record.moves],
        }
        if not self.argues_plans:
            return data
        return data | {
            "cut_short": self.cut_short,
            "values": {agent: self.values.get(agent, {}) for agent in self.record.context.agents},
            "proposals": list(self.proposals),
            "questions": self.questions,
            "floor": self.floor,
            "revisions": [
                {"agent": agent, "about": about, "old": _claim_json(old), "new": _claim_json(new)}
                for agent, about, old, new in self.revisions
            ],
            "learned": [{"agent": agent, "about": about} for agent, about in self.learned],
            "disagreements": [_dispute_json(dispute) for dispute in self.disagreements],
            "norms": [{"agent": agent, "name": n.name, n.kind: n.rule} for n, agent in self.norms.items()],
            "trade_offs": list(self.trade_offs),
            "estimates": [
                {"step": n, "id": self.ids[n - 1], "shortest": own.shortest, "longest": own.longest}
                for n, own in self.estimates.items()
            ],
            "payments": dict(self.payments),
            "at_risk": list(self.at_risk),
            "reconvened": self.reconvened.as_json() if self.reconvened else None,
            "unblock": None if self.agreed else self._unblock_json(),
            "disclosed": self.disclosed,
        }

    def _plan_json(self) -> dict[str, Any] | None:
        if self.plan is None:
            return None
        steps = self.plan.as_json()["steps"]
        for step, one, leeway in zip(steps, self.timetable, self.leeway, strict=True):
            slack, waits_for = (leeway.slack, list(leeway.waits_for)) if leeway else (None, [])
            step.update(id=one.id, by=one.by, slack=slack, waits_for=waits_for)
        return {"name": self.plan.name, "steps": steps, "makespan": self.makespan}

    def _unblock_json(self) -> dict[str, Any]:
        """If no plan is blocked by disputes alone, the plan has no name and no steps."""
        name, plan, disputes = self.unblocking or (None, Plan(), ())
        found = {"plan": {"name": name, **plan.as_json()}, "disputes": disputes}
        return {**found, "needs": list(self.needs), "because": list(self.obstacles)}


@per_task
def _held_topics(task: Task) -> frozenset[str]:
    """The task's initial facts and values. The result is cached, since many agents may share one task."""
    return frozenset(map(str, holdings(task)))


def _claim_json(belief: Belief) -> object:
    """A claim as JSON: true or false, a number, a fact's timeline, or an action's definition."""
    if belief.claim is None or belief.is_action or belief.is_timed:
        return belief.definition or belief.claim
    return belief.claim == "true" if belief.is_fact else Fraction(belief.claim)


def _dispute_json(dispute: Settlement) -> dict[str, object]:
    positions = {
        agent: {"claim": _claim_json(belief), "level": belief.level, "source": belief.source}
        for agent, belief in dispute.positions.items()
        if belief.claim
    }
    return {"about": dispute.about, "positions": positions}
