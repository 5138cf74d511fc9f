"""The effects of a team's speech acts. Each function takes the state before the move and returns the next state."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from rpds import HashTrieMap

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import StatedNorm
from dialogue.games.plan.protocol.state import timing_key
from dialogue.games.team import turn_order
from dialogue.games.team.content import Announcement, Assertion, Candidate, Mishap, Thesis
from dialogue.games.team.state import Broadcast, Motion, Phase, Setback, Team, TeamDuty
from dialogue.referee.move import Move

NO_PERFORMER = "nobody-performs"
"""The name of the norm that forbids a step which no member can perform."""


def request(team: Team, move: Move) -> Team:
    return turn_order.await_answers(replace(team, subject=move.content.subject), move)


def answer(team: Team, move: Move) -> Team:
    """Record an answer to a request, a concession or a challenge. Silence and declining count as answers."""
    if move.locution == "concede":
        team = replace(team, assents=team.assents.insert(move.speaker, move.content.offer))
        team = _with_estimates(team, move.speaker, move.content.offer.durations)
    place = team.floor.index(move.speaker)
    floor = team.floor[:place] + team.floor[place + 1 :]
    team = replace(team, floor=floor, answers=team.answers.insert(move.speaker, move))
    return team if floor else turn_order.after_answers(team)


def _with_estimates(team: Team, member: str, durations: Sequence[Fraction | None]) -> Team:
    """Note which steps of the winner take longer for this member. With no durations, none does."""
    if not durations and member not in team.estimates:
        return team
    plan, earlier = team.motion(team.winner).plan, team.estimates.get(member) or {}
    actions = set(plan.actions)
    own = {action: duration for action, duration in earlier.items() if action not in actions}
    for step, duration in zip(plan.steps, durations, strict=False):
        if duration and duration > (step.duration or 0):
            own[step.action] = max(duration, own.get(step.action, duration))
    return replace(team, estimates=team.estimates.insert(member, own))


def assertion(team: Team, move: Move) -> Team:
    said: Assertion = move.content
    if said.thesis:
        return _apply_thesis(team, said.thesis, move)
    for candidate in said.candidates:
        team = _add_motion(team, candidate, move)
    if team.duty is TeamDuty.ANSWER:
        return answer(team, move)
    # This is the leader's shortlist: its own allocations, or else the members' candidates that it names.
    if not said.candidates:
        team = replace(team, shortlist=said.backs)
    schemes = [team.motion(number).candidate.scheme for number in team.shortlist]
    news = Broadcast(tuple(s.terms for s in schemes), tuple(belief for s in schemes for belief in s.beliefs))
    return turn_order.ask_for(team.learning(news), "votes")


def same_motion(team: Team, candidate: Candidate) -> Motion | None:
    """The motion of this deliberation that has the same candidate, if there is one.

    Start times are ignored, so that they do not split a vote.
    """

    def key(other: Candidate) -> object:
        return other.order if team.phase is Phase.DIVISION else (other.scheme.plan.actions, other.performers)

    return next((m for m in map(team.motion, team.shortlist) if key(m.candidate) == key(candidate)), None)


def next_label(team: Team, offset: int = 0) -> str:
    """The label of the phase's next candidate, such as `means 2`, or of the one `offset` places after it."""
    return f"{team.phase.value} {sum(motion.phase is team.phase for motion in team.table) + offset + 1}"


def _add_motion(team: Team, candidate: Candidate, move: Move) -> Team:
    if same_motion(team, candidate):
        return team
    plan = replace(candidate.scheme.plan, name=next_label(team))
    motion = Motion(len(team.table) + 1, team.phase, move.speaker, candidate, plan, move.id)
    return replace(team, table=(*team.table, motion), shortlist=(*team.shortlist, motion.number))


def _apply_thesis(team: Team, thesis: Thesis, move: Move) -> Team:
    """Ask all members to concede or challenge the thesis, with any later times that the persuasion agreed on."""
    assert team.persuasion is not None
    entry = team.persuasion.accepted(team.persuasion.critic if thesis.prefers else team.persuasion.defender)
    winner, fallen = thesis.prefers or team.winner, not thesis.holds and not thesis.prefers
    if not thesis.holds and thesis.prefers:
        team = team.striking(team.winner)
    if (winner, fallen) != (team.winner, team.fallen):
        team = replace(team, winner=winner, fallen=fallen, assents=HashTrieMap())
    motion = team.motion(winner)
    if entry and timing_key(entry.plan) != timing_key(motion.plan):
        # Performers were chosen for the old times, so an allocation has to be made again.
        if team.phase.allocates:
            reason = f"The steps of {motion.label} have new times."
            return turn_order.fail(replace(team, draft=entry.plan), reason, team.phase)
        table = tuple(replace(m, plan=entry.plan) if m is motion else m for m in team.table)
        team = replace(team.changed(), table=table)
    return turn_order.await_answers(team, move)


def announce(team: Team, move: Move) -> Team:
    said: Announcement = move.content
    match said.kind:
        case "goal":
            assert said.intention is not None
            team = team.learning(Broadcast(terms=(said.terms,), goal=said.intention.goal))
            return turn_order.open_phase(replace(team, intention=said.intention), Phase.DIVISION)
        case "facts":
            return turn_order.open_phase(_share_facts(team), team.phase)
        case "count":
            return turn_order.ask_for(replace(team, winner=said.candidate), "objections")
        case "decision":
            return _decide(team)
        case "setback":
            return _backtrack(team, said, move.speaker)
        case "mishap":
            assert said.mishap is not None
            return _apply_mishap(team, said.mishap)
        case "adjournment":
            return replace(team, floor=(), reason=said.reason, out_of_time=False)


def _share_facts(team: Team) -> Team:
    positions: dict[str, dict[str, Belief]] = {}
    for name, said in team.assertions().items():
        for belief in said.beliefs:
            positions.setdefault(belief.about, {})[name] = belief
    team = team.learning(Broadcast(settlements=turn_order.settle(team, positions)))
    return replace(team, asked=team.asked.union(team.needs, team.doubts))


def _decide(team: Team) -> Team:
    motion = team.motion(team.winner)
    team = replace(team, decided={**team.decided, team.phase: motion.number})
    if team.phase is Phase.DIVISION:
        return turn_order.open_phase(team, Phase.MEANS)
    if team.phase is Phase.MEANS:
        return turn_order.open_phase(replace(team, draft=motion.plan), Phase.ALLOCATION)
    pledges = {name: team.assents[name] for name in team.present if name in team.assents}
    return turn_order.execute_plan(replace(team, commitment=motion.number, pledges=pledges))


def _backtrack(team: Team, said: Announcement, leader: str) -> Team:
    """Go back after a setback.

    A phase with no candidate is a dead end. The decision that led to the phase is ruled out, and is taken again.
    An allocation that the leader takes back at the last moment is only made anew.
    """
    if team.duty is TeamDuty.CLOSE:
        return turn_order.open_phase(team, team.phase)
    setback = team.setback or Setback(said.reason, team.retreat)
    team = replace(team, out_of_time=team.out_of_time or said.out_of_time)
    if setback.to is None:
        return turn_order.give_up(team, setback.reason)
    if team.setback is None:
        team = team.striking(team.decided[setback.to])
    if bars := {StatedNorm(NO_PERFORMER, "forbid", pattern): leader for pattern in said.barred}:
        team = replace(team.learning(Broadcast(norms=tuple(bars))), norms={**team.norms, **bars})
    return turn_order.open_phase(team, setback.to)


def _apply_mishap(team: Team, mishap: Mishap) -> Team:
    team = replace(team, mishaps=(*team.mishaps, mishap))
    if mishap.fails:
        motion = team.motion(team.commitment)
        action, names = motion.plan.step(mishap.fails).action, motion.candidate.performers[mishap.fails - 1]
        team = replace(team, excused=team.excused | {(name, action) for name in names})
    return remove_member(team, mishap.leaves) if mishap.leaves else turn_order.execute_plan(team)


def leave(team: Team, move: Move) -> Team:
    return remove_member(team, move.speaker)


def remove_member(team: Team, name: str) -> Team:
    """Remove a member with its vote, concession and abilities. If it was the leader, the next member leads."""
    present = tuple(other for other in team.present if other != name)
    team = replace(
        team,
        present=present,
        leader=present[0] if name == team.leader else team.leader,
        floor=tuple(other for other in team.floor if other != name),
        votes={other: tiers for other, tiers in team.votes.items() if other != name},
        assents=team.assents.discard(name),
        abilities={other: own for other, own in team.abilities.items() if other != name},
        pledges={other: offer for other, offer in team.pledges.items() if other != name},
    )
    if len(present) < 2:
        return turn_order.give_up(team, f"{name} has left, and {present[0]} is no team alone.")
    if team.duty is TeamDuty.PERSUADE and team.persuasion:
        withdrawn = name if name in team.persuasion.parties else None
        return turn_order.continue_persuasion(team, replace(team.persuasion, withdrawn=withdrawn))
    # The decision may have rested on this member's concession, so the answers are looked at again.
    if team.duty in (TeamDuty.ANSWER, TeamDuty.CLOSE):
        return team if team.floor and team.duty is TeamDuty.ANSWER else turn_order.after_answers(team)
    return (
        turn_order.execute_plan(team)
        if team.duty is TeamDuty.ACT
        else turn_order.leader_must(team, team.duty)
    )


def silence(team: Team, move: Move) -> Team:
    """Silence answers a request, and withdraws from a persuasion. A leader that is silent in its turn has left."""
    if team.duty is TeamDuty.ANSWER:
        return answer(team, move)
    if team.duty is TeamDuty.PERSUADE and team.persuasion:
        return turn_order.continue_persuasion(team, replace(team.persuasion, withdrawn=move.speaker))
    return leave(team, move)


def persuade(team: Team, move: Move) -> Team:
    assert team.persuasion is not None
    return turn_order.continue_persuasion(team, team.persuasion.after(move))
