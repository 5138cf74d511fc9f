"""What the final state of a team gives to its outcome: what every game gives, a social plan, and commitments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from dialogue.beliefs.claims import StatedNorm
from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.outcome import question_floor
from dialogue.games.team.attitudes import TeamAttitudes, attitudes
from dialogue.games.team.social_plan import Do, SocialPlan, social_plan
from dialogue.games.team.state import Team
from dialogue.referee.findings import Agreement, TabledPlan
from dialogue.referee.outcome import GameOutcome, Revision
from dialogue.referee.timetable import Timetable, assignments
from dialogue.scenario.belief_state import BeliefState
from dialogue.support.names import name_list
from planning.model.plan import Plan, Step
from planning.model.task import Task
from planning.simulation.valuation import Status
from planning.timing.news import News, informed


class Commitment(NamedTuple):
    """A member's promise to the leader to perform a step, which serves a subgoal and comes `after` other steps."""

    number: int
    step: Step
    subgoal: str
    after: tuple[int, ...]
    done: bool

    def as_json(self, ids: Sequence[str]) -> dict[str, Any]:
        start, action, duration = self.step
        step = {"step": self.number, "id": ids[self.number - 1], "action": str(action)}
        timing = {"start": start, "duration": duration}
        return {**step, **timing, "subgoal": self.subgoal, "after": self.after, "done": self.done}


@dataclass(frozen=True, eq=False)
class TeamOutcome(GameOutcome):
    """The result of `deliberate`. `team` is the final public state."""

    argues_plans = True
    agreed_word, failed_word = "Committed", "No commitment"

    team: Team = field(repr=False)
    belief_states: Mapping[str, BeliefState] = field(repr=False)

    @cached_property
    def entry(self) -> Agreement | None:
        # Until the leader ends the dialogue, an event may still undo the commitment.
        if not self.team.commitment or self.to_speak:
            return None
        motion = self.team.motion(self.team.commitment)
        durations = {name: offer.durations for name, offer in self.team.pledges.items()}
        news = News(self.team.now) if self.team.now else None
        return Agreement(motion.candidate.scheme, motion.proposer, motion.plan, durations, news=news)

    @property
    def reason(self) -> str:
        return "The deliberations were stopped before their end." if self.to_speak else self.team.reason

    @property
    def obstacles(self) -> list[str]:
        return [] if self.agreed else [self.reason]

    @cached_property
    def cut_short(self) -> bool:
        return self.team.cut_short or self.out_of_time

    @property
    def out_of_time(self) -> bool:
        return not self.agreed and (self.team.out_of_time or bool(self.to_speak))

    @cached_property
    def performed_by(self) -> Sequence[Sequence[str]]:
        return self.team.motion(self.team.commitment).candidate.performers if self.agreed else ()

    @cached_property
    def agreed_steps(self) -> Timetable:
        performers = [names[0] if len(names) == 1 else None for names in self.performed_by]
        return Timetable.first(assignments(self.plan or Plan(), performers))

    @cached_property
    def proposals(self) -> list[TabledPlan]:
        table, decided = self.team.table, self.team.decided.values()
        return [TabledPlan(plan=m.label, by=m.proposer, accepted=m.number in decided) for m in table]

    @cached_property
    def floor(self) -> int:
        decided = self.team.decided.values()
        return question_floor(self, [m.number for m in self.team.table if m.number not in decided])

    @cached_property
    def values(self) -> dict[str, Mapping[str, Status]]:
        return {name: offer.values for name, offer in self.team.pledges.items() if self.agreed}

    @cached_property
    def norms(self) -> Mapping[StatedNorm, str]:
        return self.team.norms

    @cached_property
    def settlements(self) -> list[Settlement]:
        return [self.team.settled[about] for about in sorted(self.team.settled)]

    @cached_property
    def belief_changes(self) -> Sequence[Revision]:
        """Most members change their minds without a word. A record alone shows only those that stated a position."""
        if not self.belief_states:
            return super().belief_changes
        changes = {}
        for beliefs in set(self.belief_states.values()):
            first = BeliefState(beliefs.party, beliefs.party.task)
            pairs = ((about, first.position(about), new) for about, new in beliefs.adopted.items())
            changes[beliefs] = [(about, old, new) for about, old, new in pairs if old.claim != new.claim]
        return [
            Revision(name, *each) for name, beliefs in self.belief_states.items() for each in changes[beliefs]
        ]

    def _running_task(self, beliefs: BeliefState, plan: Plan) -> Task:
        """A member's beliefs do not say how far the plan has run."""
        return informed(beliefs.task, plan, News(self.team.now)) if self.team.now else beliefs.task

    def plan_for(self, agent: str) -> Plan | None:
        """The agreed plan for this member, or None if the member left or was silent and so did not concede."""
        return super().plan_for(agent) if agent in self.team.pledges else None

    @property
    def details(self) -> list[str]:
        """A sentence for each kind of member that has no step."""
        team, present = self.team, set(self.team.present)
        kinds = {
            "In reserve": [name for name, own in self.commitments.items() if not own],
            "Not committed": [name for name in team.present if name not in team.pledges and self.agreed],
            "Left": [name for name in team.context.agents if name not in present],
        }
        return [f"{kind}: {name_list(names)}." for kind, names in kinds.items() if names]

    @property
    def postscript(self) -> list[str]:
        if not self.social_plan or not self.timetable:
            return []
        return ["", "Social plan:", *(f"  {line}" for line in self.social_plan.lines())]

    # What only a team has.

    @property
    def division(self) -> tuple[str, ...]:
        """The order of subgoals that the team has decided on. It is empty if there is no such decision."""
        return self.team.division

    @cached_property
    def social_plan(self) -> SocialPlan | None:
        if self.plan is None:
            return None
        steps = [Do(n, self.ids[n - 1], step.action, names) for n, step, names in self.team.committed_steps()]
        return social_plan(steps, self.team.motion(self.team.commitment).candidate.after)

    @cached_property
    def commitments(self) -> dict[str, list[Commitment]]:
        """The steps of each member that is committed to the plan. A member may have no steps."""
        if self.plan is None:
            return {}
        candidate = self.team.motion(self.team.commitment).candidate
        # An action that is done twice may serve two subgoals. Its steps take them in turn.
        serves: dict[str, list[str]] = {}
        for subgoal, actions in candidate.means.items():
            for action in actions:
                serves.setdefault(action, []).append(subgoal)
        found: dict[str, list[Commitment]] = {name: [] for name in self.team.pledges}
        for number, step, names in self.team.committed_steps():
            subgoal = (serves.get(str(step.action)) or [""]).pop(0)
            after, done = candidate.after[number - 1], self.team.is_done(step)
            promise = Commitment(number, self.plan.step(number), subgoal, after, done)
            for name in found.keys() & names:
                found[name].append(promise)
        return found

    @cached_property
    def attitudes(self) -> TeamAttitudes:
        return attitudes(self.record)

    def as_json(self) -> dict[str, Any]:
        promises = {name: [one.as_json(self.ids) for one in own] for name, own in self.commitments.items()}
        return super().as_json() | {
            "reason": self.reason,
            "leader": self.team.leader,
            "division": self.division,
            "social_plan": self.social_plan and self.social_plan.as_json(),
            "commitments": promises,
        }
