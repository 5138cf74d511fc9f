"""A member of a team. A member sees moves and public states, never another member."""

from dataclasses import fields, replace
from math import inf
from typing import Any

from dialogue.beliefs.claims import terms_for
from dialogue.games.plan import wording
from dialogue.games.plan.agents.agent import Agent
from dialogue.games.team.assertion import Assertion, proposal_text, same_motion
from dialogue.games.team.leader import lead
from dialogue.games.team.locutions import TEAM, Challenge, Concession, Nothing
from dialogue.games.team.member_model import MemberModel
from dialogue.games.team.persuasion import Persuasion
from dialogue.games.team.state import Abilities, Team
from dialogue.referee.move import Move
from dialogue.scenario.model import Party
from dialogue.scenario.team_config import TeamConfig
from dialogue.support.search import Search
from planning.model.plan import Call

_PLANNING_SHARE = 0.8
"""The part of the time for an answer that a member may spend on planning."""


class Member:
    """A member's next move depends only on its party and the public state, so replaying a record restores it.

    A member reads all that was said from the state. It has no `hear`, so the work is linear in the team's size. An
    answer that many members may give has no text, because the leader summarises such answers.
    """

    def __init__(self, party: Party, config: TeamConfig, model: MemberModel) -> None:
        self.party, self.config, self.model = party, config, model
        self.name = party.name
        self._leaves_in = {event.at for event in config.events if event.leaves == party.name}
        self._plan_agent: Agent | None = None
        self._challenge_id = 0
        self._moves_heard = 0

    def speak(self, team: Team) -> Move:
        if team.duty == "persuade" and team.persuasion and self.name not in self.config.silent:
            return self._persuade(team, team.persuasion)
        if team.duty == "answer" and team.stage in self._leaves_in:
            text = f"I must go, in the {team.stage} stage."
            return Move(team.moves + 1, self.name, "leave", Nothing(), text)
        if self.name in self.config.silent:
            return TEAM.silence(team, self.name)
        if team.duty != "answer":
            return lead(team, self.model, self.config)
        with self.model.search.within(float(team.procedure.wait) * _PLANNING_SHARE):
            if team.subject == "objections":
                locution, content, text = self._concede_or_challenge(team)
            else:
                locution, content = "assert", self._answer(team)
                text = proposal_text(team, content.candidates[0]) if content.candidates else ""
        return Move(team.moves + 1, self.name, locution, content, text, team.prompt)

    def _answer(self, team: Team) -> Assertion:
        if team.subject == "goals":
            goal = self.party.task.problem.goal
            return Assertion(goal=str(goal), terms=terms_for(self.party.task, (), [goal]))
        if team.subject == "candidates" and team.allocating:
            return Assertion(abilities=self._abilities())
        if self.name in self.config.reticent:
            return Assertion(declines="unwilling")
        if team.subject == "candidates":
            return self._propose(team)
        if team.subject == "votes":
            ranking = self.model.ranking(team)
            return Assertion(ranking=ranking, declines=None if ranking else "unknown")
        known = self.model.known_facts(team)
        declines = not any(belief.claim for belief in known.beliefs)
        return Assertion(beliefs=known.beliefs, terms=known.terms, declines="unknown" if declines else None)

    def _abilities(self) -> Abilities:
        if self.party.performs is not None:
            return Abilities(tuple(map(str, self.party.performs)))
        actions = self.party.task.domain.actions.values()
        calls = (Call(action.name, tuple(p.name for p in action.parameters)) for action in actions)
        return Abilities(tuple(map(str, calls)), declared=False)

    def _propose(self, team: Team) -> Assertion:
        """Propose or back a candidate. A member that has no candidate names the facts that it lacks."""
        if self.name not in team.context.proposers:
            return Assertion(declines="unknown")
        if (candidate := self.model.proposal(team)) is None:
            query, late = self.model.missing_facts(team), self.model.out_of_time
            doubts = tuple(belief.about for belief in query.beliefs)
            said = Assertion(needs=query.needs, doubts=doubts, terms=query.terms, out_of_time=late)
            return replace(said, declines="unknown")
        if same := same_motion(team, candidate):
            return Assertion(backs=(same.number,), cut_short=self.model.search.cut_short)
        return Assertion(candidates=(candidate,), cut_short=self.model.search.cut_short)

    def _concede_or_challenge(self, team: Team) -> tuple[str, Any, str]:
        """Deny a plan that fails in the member's model, or argue for a better candidate of its own, or concede."""
        winner, (run, offer, firmer) = team.winning, self.model.evaluation(team)
        if team.fallen:
            if run.valid and firmer:
                return _denial(team, f"{winner.label.capitalize()} can stand. {wording.positions(firmer)}")
        elif team.phase != "division" and (firmer or run.faults):
            steps = (f"step {f.step} {run.plan.step(f.step).action} of " for f in run.faults if f.step)
            return _denial(team, f"I doubt {next(steps, '')}{winner.label}, and ask for proof.")
        elif rival := self._rival(team):
            text = f"I prefer {team.motion(rival).label} to {winner.label}, and ask for proof."
            return "challenge", Challenge(rival=rival), text
        return "concede", Concession(offer), ""

    def _rival(self, team: Team) -> int | None:
        """The member's own candidate, if the member prefers it to the winner and may still say so."""
        for motion in map(team.motion, team.shortlist):
            own = motion.proposer == self.name and self.name not in self.config.reticent
            fresh = (team.winner, motion.number) not in team.heard and motion.key not in team.struck
            if own and fresh and not team.allocating and self.model.prefers(team, motion.number):
                return motion.number
        return None

    def _persuade(self, team: Team, persuasion: Persuasion) -> Move:
        """Let an agent of the plan dialogue speak, with the member's beliefs and only the plan in question."""
        if self._plan_agent is None or self._challenge_id != persuasion.opened_by.id:
            plan = persuasion.plans.get(self.name)
            values = {value.name: value for value in self.party.prefers}
            party = replace(self.party, plans=() if plan is None else (plan,), library=0, values=values)
            agent, belief_state = Agent(party, Search(inf, self.model.search.seed)), self.model.at(team)
            agent.belief_state = replace(belief_state, party=party, base=belief_state.task, invoked=())
            self._plan_agent, self._challenge_id, self._moves_heard = agent, persuasion.opened_by.id, 0
        for move, state in persuasion.history[self._moves_heard :]:
            self._plan_agent.hear(move, state)
        self._moves_heard = len(persuasion.history)
        move = self._plan_agent.speak(replace(persuasion.state, moves=team.moves))
        # The team's `assert` and `challenge` carry subclasses of the plan dialogue's contents.
        kind = TEAM.locution(move.locution).content
        said = {part.name: getattr(move.content, part.name) for part in fields(move.content)}
        return replace(move, content=kind(**said))


def _denial(team: Team, text: str) -> tuple[str, Challenge, str]:
    """Only the first denial has a text. That denial is handled first, and the other members are asked again later."""
    repeated = any(move.locution == "challenge" and not move.content.rival for move in team.answers.values())
    return "challenge", Challenge(), "" if repeated else text
