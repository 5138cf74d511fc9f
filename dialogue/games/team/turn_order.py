"""The course of a team's deliberations: what falls due when a request is answered or a persuasion ends."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from rpds import HashTrieMap

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.settlement import Settlement
from dialogue.beliefs.terms import Terms
from dialogue.games.team.content import Subject
from dialogue.games.team.persuasion import Persuasion
from dialogue.games.team.progress import is_done, lost
from dialogue.games.team.state import Duty, News, Phase, Setback, Team
from dialogue.games.team.wording import roll
from dialogue.referee.move import Move

MAX_OPENINGS = 100
MAX_OBJECTIONS = 1000


def due(team: Team, duty: Duty) -> Team:
    return replace(team, duty=duty, floor=(team.leader,))


def asking(team: Team, subject: Subject) -> Team:
    return due(replace(team, subject=subject), Duty.ASK)


def failing(team: Team, reason: str, to: Phase | None) -> Team:
    return due(replace(team, setback=Setback(reason, to)), Duty.RETREAT)


def ended(team: Team, reason: str) -> Team:
    """The end without a commitment."""
    return replace(team, floor=(), commitment=None, pledges={}, reason=reason)


def opening(team: Team, phase: Phase) -> Team:
    """A new deliberation. The decisions of this phase and of later ones no longer stand."""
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
    if team.openings > MAX_OPENINGS:
        return failing(team, f"{MAX_OPENINGS} deliberations have brought no plan.", None)
    return asking(team, "candidates")


def awaiting(team: Team, prompt: Move) -> Team:
    """The floor goes to all at once, but for those whose assent already stands."""
    called = tuple(name for name in team.present if team.subject != "objections" or name not in team.assents)
    team = replace(team, duty=Duty.ANSWER, prompt=prompt.id, answers=HashTrieMap(), floor=called)
    return team if called else collected(team)


def collected(team: Team) -> Team:
    """What follows once the leader has stopped waiting."""
    if team.subject == "objections":
        return _objections(team)
    said = team.assertions()
    if not said.keys() - {team.leader} and team.subject != "facts":
        if team.subject == "votes" and not team.unheeded:
            return failing(replace(team, unheeded=True), "Nobody voted.", team.phase)
        return failing(team, f"Nobody answered the request for {team.subject}.", None)
    if team.subject == "votes":
        votes = {name: answer.ranking for name, answer in said.items() if answer.ranking}
        return due(replace(team, votes=votes, unheeded=False), Duty.COUNT)
    team = team.learning(News(terms=_distinct(answer.terms for answer in said.values())))
    if team.subject == "goals":
        return due(team, Duty.ADOPT)
    if team.subject == "facts":
        return due(team, Duty.SHARE)
    return due(
        replace(
            team,
            abilities={n: a.abilities for n, a in said.items() if a.abilities and n not in team.unwilling},
            needs=tuple({need: None for a in said.values() for need in a.needs if need not in team.asked}),
            doubts=tuple({it: None for a in said.values() for it in a.doubts if it not in team.asked}),
            out_of_time=any(answer.out_of_time for answer in said.values()),
        ),
        Duty.SHORTLIST,
    )


def _distinct(all_terms: Iterable[Terms]) -> tuple[Terms, ...]:
    return tuple({repr(terms): terms for terms in all_terms}.values())


def settling(team: Team, positions: Mapping[str, Mapping[str, Belief]]) -> tuple[Settlement, ...]:
    """What these positions come to, together with those stated before on the same beliefs."""
    return tuple(
        Settlement(about, {**(team.settled[about].positions if about in team.settled else {}), **held})
        for about, held in sorted(positions.items())
    )


def _objections(team: Team) -> Team:
    """Denials are heard before preferences, one at a time. The other objectors are asked again afterwards."""
    motion = team.motion(team.winner)
    challenges = [move for move in team.replies() if move.locution == "challenge"]
    for move in sorted(challenges, key=lambda move: move.content.rival is not None):
        if objection_key(team, move) not in team.heard and len(team.heard) < MAX_OBJECTIONS:
            return _persuading(replace(team, heard=team.heard | {objection_key(team, move)}), move)
        if move.content.rival is None and not team.fallen:
            return _fall(team, f"{move.speaker} still denies {motion.label}.")
    if team.fallen:
        return _fall(team, f"We drop {motion.label}: {assent(team)}.")
    pairs = zip(motion.plan.steps, motion.candidate.performers, strict=False)
    needed = dict.fromkeys(name for step, names in pairs if not is_done(team, step) for name in names)
    if missing := [name for name in needed if name not in team.assents]:
        team = replace(team, unwilling=team.unwilling.union(missing))
        return failing(team, f"There is no commitment from {roll(missing)}.", team.phase)
    return due(team, Duty.CLOSE)


def assent(team: Team) -> str:
    return f"{len(team.assents)} of {len(team.present)} concede"


def objection_key(team: Team, challenge: Move) -> tuple[object, ...]:
    """A preference is heard once. A denial is heard from each member, and again whenever anything has changed."""
    if challenge.content.rival is not None:
        return team.winner, challenge.content.rival
    return team.winner, challenge.speaker, team.fallen, team.epoch


def _fall(team: Team, reason: str) -> Team:
    team = replace(team.striking(team.winner), draft=None)
    return failing(team, reason, Phase.MEANS if team.phase is Phase.ALLOCATION else team.phase)


def _persuading(team: Team, challenge: Move) -> Team:
    """Whoever proposed the winner answers for it. One that has fallen is taken up by whoever denies its fall."""
    motion, rival = team.motion(team.winner), challenge.content.rival
    defender, critic = motion.proposer, challenge.speaker
    if team.fallen and team.persuasion:
        defender, critic = challenge.speaker, team.persuasion.critic
    defender, critic = (name if name in team.present else team.leader for name in (defender, critic))
    briefs = {**({critic: team.motion(rival).plan} if rival else {}), defender: motion.plan}
    persuasion = Persuasion(challenge, defender, critic, rival, briefs)
    return pursuing(team, persuasion.begun(team.context, team.leader, team.intention.goal))


def pursuing(team: Team, persuasion: Persuasion) -> Team:
    """The team with its persuasion carried this far. What that settles, the leader then heralds to all."""
    team = replace(team, persuasion=persuasion)
    if not persuasion.over:
        return replace(team, duty=Duty.PERSUADE, floor=persuasion.game.floor)
    if persuasion.heard:
        game = persuasion.game
        contents = (getattr(move.content, "scheme", move.content) for move, _ in persuasion.heard)
        norms = {norm: owner for norm, owner in game.norms.items() if norm not in team.norms}
        news = News(
            terms=_distinct(content.terms for content in contents if hasattr(content, "terms")),
            settlements=settling(team, {about: s.positions for about, s in game.settled.items()}),
            norms=tuple(norms),
        )
        team = replace(team.learning(news), norms={**team.norms, **norms})
    return due(team, Duty.HERALD)


def acting(team: Team) -> Team:
    """The plan runs on, unless it has lost a step."""
    if lost(team):
        return opening(replace(team, draft=None, openings=0), Phase.RECONFIGURATION)
    return due(team, Duty.ACT)
