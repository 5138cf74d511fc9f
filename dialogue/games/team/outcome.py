"""The outcome of a team's deliberations. It extends that of a plan dialogue with a social plan and commitments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.outcome import Outcome, final_models
from dialogue.games.plan.protocol.rule_sets import FAIR_RULES
from dialogue.games.plan.protocol.state import Entry, PlanState
from dialogue.games.plan.settled import Revision
from dialogue.games.team.attitudes import Attitudes, attitudes
from dialogue.games.team.progress import committed_steps, is_done
from dialogue.games.team.social_plan import SocialPlan, social_plan
from dialogue.games.team.state import Phase, Team
from dialogue.referee.record import Record
from dialogue.scenario.belief_state import BeliefState
from planning.model.plan import Plan, Step
from planning.timing.news import informed


class Commitment(NamedTuple):
    """A member's promise to the leader to perform a step, which serves a subgoal and comes `after` other steps."""

    number: int
    step: Step
    subgoal: str
    after: tuple[int, ...]
    done: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class TeamOutcome(Outcome):
    """The result of `deliberate`.

    `team` is the final public state. `minds` has the final belief states of the members that ran in this process.
    """

    team: Team = field(repr=False)
    minds: Mapping[str, BeliefState] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, record: Record, team: Team, minds: Mapping[str, BeliefState] | None = None) -> "TeamOutcome":
        minds = minds or {}
        return cls(record, _as_plan_state(team), final_models(record, minds), team=team, minds=minds)

    @property
    def reason(self) -> str:
        """Why the deliberations ended as they did."""
        return self.team.reason

    @property
    def performers(self) -> list[str | None]:
        return [names[0] if len(names) == 1 else None for _, _, names in committed_steps(self.team)]

    @property
    def division(self) -> tuple[str, ...]:
        """The order of subgoals that the team has decided on. It is empty if there is no such decision."""
        number = self.team.decided.get(Phase.DIVISION)
        return self.team.motion(number).candidate.order if number else ()

    @cached_property
    def social_plan(self) -> SocialPlan | None:
        if self.plan is None:
            return None
        candidate = self.team.motion(self.team.commitment).candidate
        return social_plan([step.action for step in self.plan.steps], candidate.performers, candidate.after)

    @cached_property
    def commitments(self) -> dict[str, list[Commitment]]:
        """The steps of each member that is committed to the plan. A member may have no steps."""
        if self.plan is None:
            return {}
        candidate = self.team.motion(self.team.commitment).candidate
        serves: dict[str, list[str]] = {}
        for subgoal, actions in candidate.means.items():
            for action in actions:
                serves.setdefault(action, []).append(subgoal)
        found: dict[str, list[Commitment]] = {name: [] for name in self.team.pledges}
        for number, step, names in committed_steps(self.team):
            subgoal = (serves.get(str(step.action)) or [""]).pop(0)
            after, done = candidate.after[number - 1], is_done(self.team, step)
            promise = Commitment(number, self.plan.step(number), subgoal, after, done)
            for name in found.keys() & names:
                found[name].append(promise)
        return found

    @cached_property
    def attitudes(self) -> Attitudes:
        return attitudes(self.record)

    def plan_for(self, agent: str) -> Plan | None:
        """The agreed plan for this member, or None if the member left or was silent and so did not concede."""
        return super().plan_for(agent) if agent in self.team.pledges else None

    @cached_property
    def settlements(self) -> list[Settlement]:
        return [self.team.settled[about] for about in sorted(self.team.settled)]

    @cached_property
    def _changes(self) -> list[Revision]:
        changes = {}
        for beliefs in set(self.minds.values()):
            first = BeliefState(beliefs.party, beliefs.party.task)
            pairs = ((about, first.position(about), new) for about, new in beliefs.adopted.items())
            changes[beliefs] = [(about, old, new) for about, old, new in pairs if old.claim != new.claim]
        return [Revision(name, *c) for name, beliefs in self.minds.items() for c in changes[beliefs]]

    @property
    def revisions(self) -> list[Revision]:
        """The beliefs that members changed. Without `minds`, only members that stated a position are known."""
        return [r for r in self._changes if r.old.claim is not None] if self.minds else super().revisions

    @property
    def learned(self) -> list[tuple[str, str]]:
        terms = [(name, term) for name, beliefs in self.minds.items() for term in beliefs.learned]
        return terms + [(change.agent, change.about) for change in self._changes if change.old.claim is None]

    @property
    def proposals(self) -> list[dict[str, Any]]:
        table, decided = self.team.table, self.team.decided.values()
        return [{"plan": m.label, "by": m.proposer, "accepted": m.number in decided} for m in table]

    @cached_property
    def trade_offs(self) -> list[dict[str, Any]]:
        """A team votes, and its members state no measures."""
        return []

    @property
    def obstacles(self) -> list[str]:
        return [] if self.agreed else [self.reason]

    @cached_property
    def leeway(self) -> Sequence[tuple[Fraction | None, list[int]]]:
        one_of_each = {beliefs: name for name, beliefs in self.minds.items() if name in self.team.pledges}
        models = {name: self.handovers[name] for name in one_of_each.values()}
        if (news := self.team.progress) and (plan := self.plan):
            running = {n: informed(own.informed, self.plan_for(n) or plan, news) for n, own in models.items()}
            models = {name: replace(own, informed=running[name]) for name, own in models.items()}
        return Outcome(self.record, self.game, models).leeway

    def as_json(self) -> dict[str, Any]:
        """The result as `team --json` prints it, but with exact numbers."""
        return {
            **super().as_json(),
            "reason": self.reason,
            "leader": self.team.leader,
            "division": self.division,
            "social_plan": self.social_plan and self.social_plan.as_json(),
            "commitments": {name: list(map(_as_json, own)) for name, own in self.commitments.items()},
        }


def _as_json(commitment: Commitment) -> dict[str, Any]:
    number, (start, action, duration), subgoal, after, done = commitment
    timing = {"step": number, "action": str(action), "start": start, "duration": duration}
    return {**timing, "subgoal": subgoal, "after": after, "done": done}


def _as_plan_state(team: Team) -> PlanState:
    """The team's candidates and settled beliefs in the form that the public field `Outcome.game` has."""
    table = tuple(
        Entry(
            m.number,
            m.proposer,
            m.candidate.scheme,
            m.plan,
            m.move,
            offers=team.pledges if m.number == team.commitment else {},
            closed_at=None if m.number in team.decided.values() else team.epoch,
        )
        for m in team.table
    )
    return PlanState(
        context=team.context,
        floor=(),
        moves=team.moves,
        rules=FAIR_RULES,
        agenda=(),
        present=team.present,
        table=table,
        live=tuple(entry.number for entry in table if entry.live),
        settled=team.settled,
        ties=team.ties,
        norms=team.norms,
        out_of_time=team.out_of_time,
        cut_short=team.cut_short,
        closed=not team.floor,
        agreed=team.commitment,
    )
