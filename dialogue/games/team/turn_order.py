"""Who speaks next in a team: what is due after a request has been answered or a persuasion has ended."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from rpds import HashTrieMap

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.settlement import Settlement
from dialogue.beliefs.terms import Terms
from dialogue.games.team.content import Subject
from dialogue.games.team.persuasion import Persuasion
from dialogue.games.team.progress import is_done, lost_steps
from dialogue.games.team.state import Broadcast, Phase, Setback, Team, TeamDuty
from dialogue.referee.move import Move
from dialogue.support.names import name_list

MAX_DELIBERATIONS = 100
MAX_OBJECTIONS = 1000


def leader_must(team: Team, duty: TeamDuty) -> Team:
    """Give the floor to the leader, with this duty."""
    return replace(team, duty=duty, floor=(team.leader,))


def ask_for(team: Team, subject: Subject) -> Team:
    return leader_must(replace(team, subject=subject), TeamDuty.ASK)


def fail(team: Team, reason: str, to: Phase | None) -> Team:
    """Make the leader announce a setback that leads `to` a phase. With None, the team will give up."""
    return leader_must(replace(team, setback=Setback(reason, to)), TeamDuty.RETREAT)


def give_up(team: Team, reason: str) -> Team:
    """End the dialogue without a commitment."""
    return replace(team, floor=(), commitment=None, pledges={}, reason=reason)


def open_phase(team: Team, phase: Phase) -> Team:
    """Start a new deliberation. This cancels the decisions of this phase and of later phases."""
    earlier = list(Phase)[: list(Phase).index(phase)]
    team = replace(
        team,
        phase=phase,
        openings=team.openings + 1,
        decided={p: number for p, number in team.decided.items() if p in earlier},
        shortlist=(),
        votes={},
        winner=None,
        fallen=False,
        assents=HashTrieMap(),
        setback=None,
    )
    if team.openings > MAX_DELIBERATIONS:
        return fail(team, f"{MAX_DELIBERATIONS} deliberations have brought no plan.", None)
    return ask_for(team, "candidates")


def await_answers(team: Team, prompt: Move) -> Team:
    """Give the floor to all members at once. For objections, members that have conceded are not asked again."""
    called = tuple(name for name in team.present if team.subject != "objections" or name not in team.assents)
    team = replace(team, duty=TeamDuty.ANSWER, prompt=prompt.id, answers=HashTrieMap(), floor=called)
    return team if called else after_answers(team)


def after_answers(team: Team) -> Team:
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
        return leader_must(replace(team, votes=votes, unheeded=False), TeamDuty.COUNT)
    team = team.learning(Broadcast(terms=_distinct(answer.terms for answer in said.values())))
    if team.subject == "goals":
        return leader_must(team, TeamDuty.ADOPT)
    if team.subject == "facts":
        return leader_must(team, TeamDuty.SHARE)
    team = replace(
        team,
        abilities={n: a.abilities for n, a in said.items() if a.abilities and n not in team.unwilling},
        needs=tuple(dict.fromkeys(n for a in said.values() for n in a.needs if n not in team.asked)),
        doubts=tuple(dict.fromkeys(d for a in said.values() for d in a.doubts if d not in team.asked)),
        out_of_time=any(answer.out_of_time for answer in said.values()),
        cut_short=team.cut_short or any(answer.cut_short for answer in said.values()),
    )
    return leader_must(team, TeamDuty.SHORTLIST)


def _distinct(all_terms: Iterable[Terms]) -> tuple[Terms, ...]:
    """`Terms` cannot be hashed, so they are compared by their text."""
    return tuple({repr(terms): terms for terms in all_terms}.values())


def settle(team: Team, positions: Mapping[str, Mapping[str, Belief]]) -> tuple[Settlement, ...]:
    """Settle these positions, together with those that were stated before on the same beliefs."""
    return tuple(
        Settlement(about, {**(team.settled[about].positions if about in team.settled else {}), **held})
        for about, held in sorted(positions.items())
    )


def _after_objections(team: Team) -> Team:
    """Handle one objection, denials before preferences. The other objectors are asked again later."""
    motion = team.motion(team.winner)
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
    needed = dict.fromkeys(name for step, names in pairs if not is_done(team, step) for name in names)
    if missing := [name for name in needed if name not in team.assents]:
        team = replace(team, unwilling=team.unwilling.union(missing))
        return fail(team, f"There is no commitment from {name_list(missing)}.", team.phase)
    return leader_must(team, TeamDuty.CLOSE)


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
    return fail(team, reason, Phase.MEANS if team.phase is Phase.ALLOCATION else team.phase)


def _open_persuasion(team: Team, challenge: Move) -> Team:
    """The winner's proposer defends it. If the winner was defeated, the member that denies this defends it."""
    motion, rival = team.motion(team.winner), challenge.content.rival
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
        return replace(team, duty=TeamDuty.PERSUADE, floor=persuasion.state.floor)
    if persuasion.history:
        state = persuasion.state
        contents = (getattr(move.content, "scheme", move.content) for move, _ in persuasion.history)
        norms = {norm: owner for norm, owner in state.norms.items() if norm not in team.norms}
        news = Broadcast(
            terms=_distinct(content.terms for content in contents if hasattr(content, "terms")),
            settlements=settle(team, {about: s.positions for about, s in state.settled.items()}),
            norms=tuple(norms),
        )
        team = replace(team.learning(news), norms={**team.norms, **norms})
    return leader_must(team, TeamDuty.HERALD)


def execute_plan(team: Team) -> Team:
    """Let the committed plan run on. If the plan has lost a step, start a reconfiguration."""
    if lost_steps(team):
        return open_phase(replace(team, draft=None, openings=0), Phase.RECONFIGURATION)
    return leader_must(team, TeamDuty.ACT)
