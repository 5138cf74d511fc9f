"""Who speaks next in a team.

Each deliberation goes through three requests: for candidates, for votes, and for objections. After the answers to
each, something is due from the leader. An objection first opens a persuasion, and the members are then asked again.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

from rpds import HashTrieMap

from dialogue.beliefs.terms import Terms
from dialogue.games.team.candidates import Phase
from dialogue.games.team.persuasion import Persuasion
from dialogue.games.team.state import Broadcast, Duty, Setback, Subject, Team
from dialogue.referee.move import Move
from dialogue.support.names import name_list

MAX_DELIBERATIONS = 100
MAX_OBJECTIONS = 1000


def leader_must(team: Team, duty: Duty) -> Team:
    """Give the floor to the leader, with this duty."""
    return replace(team, duty=duty, floor=(team.leader,))


def ask_for(team: Team, subject: Subject) -> Team:
    return leader_must(replace(team, subject=subject), "request")


def fail(team: Team, reason: str, to: Phase | None) -> Team:
    """Make the leader announce a setback that leads `to` a phase. With None, the team will give up."""
    return leader_must(replace(team, setback=Setback(reason, to)), "setback")


def give_up(team: Team, reason: str) -> Team:
    """End the dialogue without a commitment."""
    return replace(team, floor=(), commitment=None, pledges={}, reason=reason)


def open_phase(team: Team, phase: Phase) -> Team:
    """Start a new deliberation. This cancels the decisions of this phase and of later phases."""
    phases = get_args(Phase)
    decided = {p: number for p, number in team.decided.items() if phases.index(p) < phases.index(phase)}
    team = replace(team, phase=phase, openings=team.openings + 1, decided=decided, setback=None)
    # Nothing is kept of the last vote.
    team = replace(team, shortlist=(), votes={}, winner=None, fallen=False, assents=HashTrieMap())
    if team.openings > MAX_DELIBERATIONS:
        return fail(team, f"{MAX_DELIBERATIONS} deliberations have brought no plan.", None)
    return ask_for(team, "candidates")


def await_answers(team: Team, prompt: Move) -> Team:
    """Give the floor to all members at once. For objections, members that have conceded are not asked again."""
    called = tuple(name for name in team.present if team.subject != "objections" or name not in team.assents)
    team = replace(team, duty="answer", prompt=prompt.id, answers=HashTrieMap(), floor=called)
    return team if called else _after_answers(team)


def note_answer(team: Team, move: Move) -> Team:
    """Record an assertion, a concession or a challenge as a member's answer. Silence is an answer too."""
    place = team.floor.index(move.speaker)
    floor = team.floor[:place] + team.floor[place + 1 :]
    team = replace(team, floor=floor, answers=team.answers.insert(move.speaker, move))
    return team if floor else _after_answers(team)


def _after_answers(team: Team) -> Team:
    """The state once the leader has stopped waiting for answers."""
    if team.subject == "objections":
        return _after_objections(team)
    said = team.assertions()
    # Only the leader has answered. A vote is tried once more, and facts are no reason to give up.
    if not said.keys() - {team.leader} and team.subject != "facts":
        if team.subject == "votes" and not team.unheeded:
            return fail(replace(team, unheeded=True), "Nobody voted.", team.phase)
        return fail(team, f"Nobody answered the request for {team.subject}.", None)
    if team.subject == "votes":
        votes = {name: answer.ranking for name, answer in said.items() if answer.ranking}
        return leader_must(replace(team, votes=votes, unheeded=False), "count")
    team = team.learning(Broadcast(terms=_distinct(answer.terms for answer in said.values())))
    if team.subject == "goals":
        return leader_must(team, "goal")
    if team.subject == "facts":
        return leader_must(team, "facts")
    team = replace(
        team,
        abilities={n: a.abilities for n, a in said.items() if a.abilities and n not in team.unwilling},
        needs=tuple(dict.fromkeys(n for a in said.values() for n in a.needs if n not in team.asked)),
        doubts=tuple(dict.fromkeys(d for a in said.values() for d in a.doubts if d not in team.asked)),
        out_of_time=any(answer.out_of_time for answer in said.values()),
        cut_short=team.cut_short or any(answer.cut_short for answer in said.values()),
    )
    return leader_must(team, "shortlist")


def _distinct(all_terms: Iterable[Terms]) -> tuple[Terms, ...]:
    """`Terms` cannot be hashed, so they are compared by their text."""
    return tuple({repr(terms): terms for terms in all_terms}.values())


def _after_objections(team: Team) -> Team:
    """Handle one objection, denials before preferences. The other objectors are asked again later."""
    motion = team.winning
    challenges = [move for move in team.replies() if move.locution == "challenge"]
    for move in sorted(challenges, key=lambda move: move.content.rival is not None):
        if objection_key(team, move) not in team.heard and len(team.heard) < MAX_OBJECTIONS:
            return _open_persuasion(replace(team, heard=team.heard | {objection_key(team, move)}), move)
        if move.content.rival is None and not team.fallen:
            return _drop_winner(team, f"{move.speaker} still denies {motion.label}.")
    if team.fallen:
        return _drop_winner(team, f"We drop {motion.label}: {concession_count(team)}.")
    # Nobody objects. But a performer must also have conceded: silence is no commitment. Only an allocation has any.
    pairs = zip(motion.plan.steps, motion.candidate.performers, strict=False)
    needed = dict.fromkeys(name for step, names in pairs if not team.is_done(step) for name in names)
    if missing := [name for name in needed if name not in team.assents]:
        team = replace(team, unwilling=team.unwilling.union(missing))
        return fail(team, f"There is no commitment from {name_list(missing)}.", team.phase)
    return leader_must(team, "decision")


def concession_count(team: Team) -> str:
    return f"{len(team.assents)} of {len(team.present)} concede"


def objection_key(team: Team, challenge: Move) -> tuple[object, ...]:
    """The key under which an objection counts as handled.

    A preference is handled once. A denial is handled once for each member, and again whenever anything has changed.
    """
    if challenge.content.rival is not None:
        return team.winner, challenge.content.rival
    return team.winner, challenge.speaker, team.fallen, team.epoch


def _drop_winner(team: Team, reason: str) -> Team:
    team = replace(team.striking(team.winner), draft=None)
    return fail(team, reason, "means" if team.phase == "allocation" else team.phase)


def _open_persuasion(team: Team, challenge: Move) -> Team:
    """The winner's proposer defends it. If the winner was defeated, the member that denies this defends it."""
    motion, rival = team.winning, challenge.content.rival
    defender, critic = motion.proposer, challenge.speaker
    if team.fallen and team.persuasion:
        defender, critic = challenge.speaker, team.persuasion.critic
    defender, critic = (name if name in team.present else team.leader for name in (defender, critic))
    plans = {**({critic: team.motion(rival).plan} if rival else {}), defender: motion.plan}
    persuasion = Persuasion(challenge, defender, critic, rival, plans)
    return continue_persuasion(team, persuasion.start(team.context, team.leader, team.intention.goal))


def continue_persuasion(team: Team, persuasion: Persuasion) -> Team:
    """Store the persuasion's progress. Once it is over, the leader must tell all members what it settled."""
    team = replace(team, persuasion=persuasion)
    if not persuasion.over:
        return replace(team, duty="persuade", floor=persuasion.state.floor)
    if persuasion.history:
        state = persuasion.state
        contents = (getattr(move.content, "scheme", move.content) for move, _ in persuasion.history)
        norms = {norm: owner for norm, owner in state.norms.items() if norm not in team.norms}
        news = Broadcast(
            terms=_distinct(content.terms for content in contents if hasattr(content, "terms")),
            settlements=team.settle({about: s.positions for about, s in state.settled.items()}),
            norms=tuple(norms),
        )
        team = replace(team.learning(news), norms={**team.norms, **norms})
    return leader_must(team, "thesis")


def execute_plan(team: Team) -> Team:
    """Let the committed plan run on. If the plan has lost a step, start a reconfiguration."""
    if team.lost_steps():
        return open_phase(replace(team, draft=None, openings=0), "repair")
    return leader_must(team, "event")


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
        return give_up(team, f"{name} has left, and {present[0]} is no team alone.")
    if team.duty == "persuade" and team.persuasion:
        withdrawn = name if name in team.persuasion.parties else None
        return continue_persuasion(team, replace(team.persuasion, withdrawn=withdrawn))
    if team.duty == "answer" and team.floor:
        return team
    # The decision may have rested on this member's concession, so the answers are looked at again.
    if team.duty in ("answer", "decision"):
        return _after_answers(team)
    return execute_plan(team) if team.duty == "event" else leader_must(team, team.duty)
