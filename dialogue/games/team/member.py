"""A member of a team. It sees moves and public states, never another member."""

from dataclasses import fields, replace
from math import inf
from typing import Any

from dialogue.beliefs.claims import terms_for
from dialogue.games.plan import wording
from dialogue.games.plan.agents.agent import Agent
from dialogue.games.team import announcements
from dialogue.games.team.content import Abilities, Assertion, Challenge, Concession, Nothing
from dialogue.games.team.effects import same_motion
from dialogue.games.team.leader import Leader
from dialogue.games.team.locutions import TEAM
from dialogue.games.team.member_model import MemberModel
from dialogue.games.team.persuasion import Persuasion
from dialogue.games.team.state import Duty, Phase, Team
from dialogue.referee.move import Move
from dialogue.scenario.model import Party
from dialogue.scenario.team_config import TeamConfig
from dialogue.support.search import Search
from planning.model.plan import Call

_PLANNING_SHARE = 0.8
"""The share of the leader's wait in which a member may plan."""


class Member:
    """Its next move follows from its party and the public state, so a replayed record brings it back.

    A member reads all that was said from the state. It has no `hear`, so the work is linear in the team's size.
    An answer that many may give alike has no text: the leader sums those up.
    """

    def __init__(self, party: Party, config: TeamConfig, model: MemberModel) -> None:
        self.party, self.config, self.model = party, config, model
        self.name = party.name
        self._leaves_in = {event.at for event in config.events if event.leaves == party.name}
        self._plan_agent: tuple[int, Agent] | None = None
        self._moves_heard = 0

    def speak(self, team: Team) -> Move:
        if team.duty is Duty.PERSUADE and team.persuasion and self.name not in self.config.silent:
            return self._persuade(team, team.persuasion)
        if team.duty is Duty.ANSWER and team.stage.value in self._leaves_in:
            return Move(
                team.moves + 1,
                self.name,
                "leave",
                Nothing(),
                f"I must go, in the {team.stage.value} stage.",
            )
        if self.name in self.config.silent:
            return TEAM.silence(team, self.name)
        if team.duty is not Duty.ANSWER:
            return Leader(team, self.model, self.config).move()
        with self.model.search.within(float(team.procedure.wait) * _PLANNING_SHARE):
            locution, content, text = self._answer(team)
        return Move(team.moves + 1, self.name, locution, content, text, team.prompt)

    def _answer(self, team: Team) -> tuple[str, Any, str]:
        if team.subject == "objections":
            return self._concede_or_challenge(team)
        if team.subject == "goals":
            goal = self.party.task.problem.goal
            return "assert", Assertion(goal=str(goal), terms=terms_for(self.party.task, (), [goal])), ""
        if team.subject == "candidates" and team.phase.allocates:
            return "assert", Assertion(abilities=self._abilities()), ""
        if self.name in self.config.reticent:
            return "assert", Assertion(declines="unwilling"), ""
        if team.subject == "candidates":
            return "assert", *self._propose(team)
        if team.subject == "votes":
            ranking = self.model.ranking(team)
            return "assert", Assertion(ranking=ranking, declines=None if ranking else "unknown"), ""
        known = self.model.known_facts(team)
        declines = not any(belief.claim for belief in known.beliefs)
        said = Assertion(beliefs=known.beliefs, terms=known.terms, declines="unknown" if declines else None)
        return "assert", said, ""

    def _abilities(self) -> Abilities:
        if self.party.performs is not None:
            return Abilities(tuple(map(str, self.party.performs)))
        actions = self.party.task.domain.actions.values()
        calls = (Call(action.name, tuple(p.name for p in action.parameters)) for action in actions)
        return Abilities(tuple(map(str, calls)), declared=False)

    def _propose(self, team: Team) -> tuple[Assertion, str]:
        if self.name not in team.context.proposers:
            return Assertion(declines="unknown"), ""
        if (candidate := self.model.proposal(team)) is None:
            missing_facts, late = self.model.missing_facts(team), self.model.out_of_time
            doubts = tuple(belief.about for belief in missing_facts.beliefs)
            said = Assertion(
                needs=missing_facts.needs, doubts=doubts, terms=missing_facts.terms, out_of_time=late
            )
            return replace(said, declines="unknown"), ""
        if same := same_motion(team, candidate):
            return Assertion(backs=(same.number,)), ""
        return Assertion(candidates=(candidate,)), announcements.proposal(team, candidate)

    def _concede_or_challenge(self, team: Team) -> tuple[str, Any, str]:
        """It denies a plan that fails for it, and speaks up for its own candidate if it thinks that one better."""
        winner, (run, offer, firmer) = team.motion(team.winner), self.model.evaluation(team)
        if team.fallen:
            if run.valid and firmer:
                return _denial(team, f"{winner.label.capitalize()} can stand. {wording.positions(firmer)}")
        elif team.phase is not Phase.DIVISION and (firmer or run.faults):
            step = next(
                (f"step {f.step} {run.plan.step(f.step).action} of " for f in run.faults if f.step), ""
            )
            return _denial(team, f"I doubt {step}{winner.label}, and ask for proof.")
        elif rival := self._rival(team):
            text = f"I prefer {team.motion(rival).label} to {winner.label}, and ask for proof."
            return "challenge", Challenge(rival=rival), text
        return "concede", Concession(offer), ""

    def _rival(self, team: Team) -> int | None:
        for motion in map(team.motion, team.shortlist):
            own = motion.proposer == self.name and self.name not in self.config.reticent
            fresh = (team.winner, motion.number) not in team.heard and motion.key not in team.struck
            if own and fresh and not team.phase.allocates and self.model.prefers(team, motion.number):
                return motion.number
        return None

    def _persuade(self, team: Team, persuasion: Persuasion) -> Move:
        """An agent of the plan dialogue speaks for the member, with its mind and only the plan in question."""
        if self._plan_agent is None or self._plan_agent[0] != persuasion.opened_by.id:
            plan = persuasion.plans.get(self.name)
            values = {value.name: value for value in self.party.prefers}
            party = replace(self.party, plans=() if plan is None else (plan,), library=0, values=values)
            agent, belief_state = Agent(party, Search(inf, self.model.search.seed)), self.model.at(team)
            agent.belief_state = replace(belief_state, party=party, base=belief_state.task, invoked=())
            self._plan_agent, self._moves_heard = (persuasion.opened_by.id, agent), 0
        agent = self._plan_agent[1]
        for move, state in persuasion.history[self._moves_heard :]:
            agent.hear(move, state)
        self._moves_heard = len(persuasion.history)
        move = agent.speak(replace(persuasion.state, moves=team.moves))
        kind = TEAM.locution(move.locution).content
        said = {part.name: getattr(move.content, part.name) for part in fields(move.content)}
        return replace(move, content=kind(**said))


def _denial(team: Team, text: str) -> tuple[str, Challenge, str]:
    """Only the first denial is read out. It is heard first, and the others are asked again afterwards."""
    repeated = any(move.locution == "challenge" and not move.content.rival for move in team.answers.values())
    return "challenge", Challenge(), "" if repeated else text
