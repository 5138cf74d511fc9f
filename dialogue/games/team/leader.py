"""The leader's moves. The leader runs the procedure and summarises the members' answers."""

from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from dialogue.beliefs.claims import terms_for
from dialogue.games.plan.protocol.state import timing_key
from dialogue.games.team import announcements
from dialogue.games.team.allocation import allocations, precedence, unperformable
from dialogue.games.team.content import Announcement, Assertion, Candidate, Intention, Mishap, Request, Thesis
from dialogue.games.team.member_model import MemberModel
from dialogue.games.team.preconditions import MAX_SHORTLIST
from dialogue.games.team.progress import committed_steps, keeps_started_steps
from dialogue.games.team.reconfiguration import repair_commitment
from dialogue.games.team.spreading import double_booked
from dialogue.games.team.state import Phase, Team, TeamDuty
from dialogue.games.team.subgoals import subgoals_of
from dialogue.referee.move import Move
from dialogue.scenario.team_config import Event, TeamConfig
from dialogue.support.clock import moment
from dialogue.support.names import name_list
from planning.model.expression import conjunction
from planning.pddl.fragments import parse_condition, parse_pattern
from planning.simulation.simulator import with_own_durations
from planning.words import listed


@dataclass(frozen=True)
class Leader:
    """Makes the move that is due from the leader in the state `team`."""

    team: Team
    model: MemberModel
    config: TeamConfig

    def move(self) -> Move:
        team = self.team
        match team.duty:
            case TeamDuty.ADOPT:
                return self._adopt_goal()
            case TeamDuty.SHORTLIST:
                return self._allocate() if team.phase.allocates else self._shortlist()
            case TeamDuty.SHARE:
                return self._announce(announcements.facts(team), Announcement("facts"))
            case TeamDuty.COUNT:
                count = Announcement("count", candidate=team.count().winner)
                return self._announce(announcements.count(team), count)
            case TeamDuty.HERALD:
                return self._thesis()
            case TeamDuty.CLOSE:
                return self._close()
            case TeamDuty.RETREAT:
                assert team.setback is not None
                return self._setback(team.setback.reason)
            case TeamDuty.ACT:
                return self._next_event()
        return self._say("request", Request(team.subject), announcements.request(team))

    def _say(self, locution: str, content: Any, text: str) -> Move:
        return Move(self.team.moves + 1, self.team.leader, locution, content, text)

    def _announce(self, text: str, content: Announcement) -> Move:
        return self._say("announce", content, text)

    def _setback(self, reason: str, barred: tuple[str, ...] = (), *, late: bool = False) -> Move:
        content = Announcement("setback", reason=reason, barred=barred, out_of_time=late)
        return self._announce(announcements.setback(self.team, reason), content)

    def _close(self) -> Move:
        """Announce the decision, unless the durations in the concessions give a member two steps at once."""
        team, motion = self.team, self.team.motion(self.team.winner)
        performers = motion.candidate.performers
        if performers and (name := double_booked(motion.plan, performers, team.longest_durations)):
            reason = f"With the durations that members expect, {name} would have two steps at once."
            setback = Announcement("setback", candidate=team.winner, reason=reason)
            return self._announce(f"{reason} I will allocate the steps again.", setback)
        return self._announce(announcements.decision(team), Announcement("decision", candidate=team.winner))

    def _adopt_goal(self) -> Move:
        """Announce the members' goals as one goal, with the scenario's subgoals or else one for each predicate."""
        task = self.model.at(self.team).task
        texts = dict.fromkeys(said.goal for said in self.team.assertions().values() if said.goal)
        named = {
            name: parse_condition(text, task, "a subgoal") for name, text in self.config.subgoals.items()
        }
        subgoals = subgoals_of((parse_condition(text, task, "a goal") for text in texts), named)
        goal = conjunction(subgoals.values())
        intention = Intention(str(goal), {name: str(subgoal) for name, subgoal in subgoals.items()})
        content = Announcement("goal", intention, terms=terms_for(task, (), [goal]))
        return self._announce(announcements.goal(self.team, intention), content)

    def _shortlist(self) -> Move:
        """List the candidates that most members back. If there are none, ask for missing facts, or else backtrack."""
        team = self.team
        if team.shortlist:
            backers = Counter(number for said in team.assertions().values() for number in said.backs)
            chosen = tuple(sorted(sorted(team.shortlist, key=lambda n: -backers[n])[:MAX_SHORTLIST]))
            return self._say("assert", Assertion(backs=chosen), announcements.shortlist(team, chosen))
        if team.needs or team.doubts:
            text = f"Nobody has a plan. What do you know of {listed([*team.needs, *team.doubts], 4)}?"
            return self._say("request", Request("facts"), text)
        if team.phase is Phase.MEANS:
            return self._setback(f"Nobody has means for {team.motion(team.decided[Phase.DIVISION]).label}.")
        return self._setback(f"Nobody has {'another' if team.struck else 'a'} way to the goal.")

    def _allocate(self) -> Move:
        """Propose allocations of the agreed or repaired plan, or announce why there are none."""
        team, plan = self.team, self.team.draft
        if plan is None and team.commitment:
            plan, reason, late = repair_commitment(team, self.model)
            if plan is None:
                return self._setback(f"No repair was found. {reason}", late=late)
        if plan is None or timing_key(plan) in team.struck or not keeps_started_steps(team, plan):
            return self._setback("No plan was found that all can accept.")
        if barred := tuple(map(str, unperformable(team, plan))):
            return self._setback(f"Nobody can perform {listed(barred)}.", barred)
        run = with_own_durations(self.model.at(team).task, replace(plan, name=None))
        if not run.valid:
            return self._setback(run.faults[0].message)
        order = team.motion(team.decided[Phase.DIVISION]).candidate.order
        # After a mishap it is more important to go on than to keep the order of the subgoals.
        subgoals = {} if team.commitment else {name: self.model.subgoals(team)[name] for name in order}
        found: list[Candidate] = []
        for timed, performers in allocations(team, run, subgoals):
            candidate = replace(self.model.candidate(team, timed, order), performers=performers)
            # Allocations that share out the work equally well would only split the vote.
            if all(candidate.unevenness != other.unevenness for other in found):
                found.append(replace(candidate, after=precedence(timed, performers)))
        if not found:
            return self._setback("No times were found at which each member has one step at a time.")
        text = " ".join(announcements.proposal(team, c, n) for n, c in enumerate(found))
        return self._say("assert", Assertion(candidates=tuple(found)), text + announcements.non_answers(team))

    def _thesis(self) -> Move:
        """State the result of a persuasion.

        The leader prefers the rival only if the winner's plan was defeated, or if beliefs that the persuasion
        settled have changed the leader's own ranking.
        """
        team, persuasion = self.team, self.team.persuasion
        assert persuasion is not None
        rival = persuasion.accepted_rival
        if rival and persuasion.upheld:
            places = {n: place for place, tier in enumerate(team.votes.get(team.leader, ())) for n in tier}
            voted_for_rival = places.get(rival, len(places)) < places.get(team.winner or 0, len(places))
            if voted_for_rival or not persuasion.state.settled or not self.model.prefers(team, rival):
                rival = None
        thesis = Thesis(persuasion.upheld or team.phase is Phase.DIVISION, rival)
        settlements = team.broadcasts[-1].settlements if persuasion.history else ()
        beliefs = tuple(s.firmest[0] for s in settlements if len(s.firmest) == 1)
        said = Assertion(beliefs=beliefs, thesis=thesis)
        move = self._say("assert", said, announcements.thesis(team, thesis))
        return replace(move, reply_to=persuasion.opened_by.id)

    def _next_event(self) -> Move:
        """Announce the scenario's next event. If no event is left, end the dialogue."""
        timed = [(event.at, event) for event in self.config.events if isinstance(event.at, Fraction)]
        if coming := sorted(timed, key=lambda pair: pair[0])[len(self.team.mishaps) :]:
            at, event = coming[0]
            mishap, text = self._mishap(at, event)
            return self._announce(f"At {moment(at)}, {text}.", Announcement("mishap", mishap=mishap))
        reason = f"The team is committed to {self.team.motion(self.team.commitment).label}."
        return self._announce("", Announcement("adjournment", reason=reason))

    def _mishap(self, at: Fraction, event: Event) -> tuple[Mishap, str]:
        if event.fails is None:
            if event.leaves in self.team.present:
                return Mishap(at, event.leaves), f"{event.leaves} leaves"
            return Mishap(at), f"{event.leaves} is gone"
        pattern = parse_pattern(event.fails, self.model.at(self.team).task)
        for number, step, names in committed_steps(self.team):
            if (step.start >= at or step.end > at) and pattern.covers(step.action):
                return Mishap(at, fails=number), f"{name_list(names)} fails at step {number} {step.action}"
        return Mishap(at), f"no step that is left matches {event.fails}, so nothing fails"
