"""The protocol of team deliberation, and its small locutions: `request`, `concede`, `challenge`, `silence`, `leave`.

Each has its content, its preconditions and its effect together. `assert` and `announce` have modules of their own.
"""

from dataclasses import dataclass, field, replace
from math import inf

from dialogue.games.plan.protocol.content import Offer, Query
from dialogue.games.plan.protocol.rule_sets import FAIR
from dialogue.games.team import turn_order
from dialogue.games.team.announcement import ANNOUNCE
from dialogue.games.team.assertion import ASSERT
from dialogue.games.team.candidates import PHASE_TITLES, TeamContent
from dialogue.games.team.state import Procedure, Subject, Team
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import SILENT, Locution, Protocol, Rule, rule
from dialogue.scenario.team_config import VOTING_RULES
from dialogue.support.wire import from_json
from planning.errors import UsageError
from planning.words import listed


@dataclass(frozen=True)
class Request(TeamContent):
    subject: Subject


@rule("agenda", "the leader requests what the stage calls for, or facts that members have said they lack.")
def requests_what_is_due(team: Team, move: Move) -> bool:
    if team.duty == "shortlist":
        return move.content.subject == "facts" and bool(team.needs or team.doubts)
    return bool(move.content.subject == team.subject)


def _request(team: Team, move: Move) -> Team:
    return turn_order.await_answers(replace(team, subject=move.content.subject), move)


def request(team: Team, subject: Subject) -> Move:
    """The leader's request, with its wording."""
    if subject == "goals":
        text = "What does each of you want to achieve?"
    elif subject == "facts":
        text = f"Nobody has a plan. What do you know of {listed([*team.needs, *team.doubts], 4)}?"
    elif subject == "votes":
        text = "Cast your votes." if len(team.shortlist) > 1 else "Who backs it?"
    elif subject == "objections":
        text = f"Does anyone object to {team.winning.label}?"
    elif team.phase == "division":
        text = "Task division: in what order shall we take the subgoals?"
    elif team.phase == "means":
        division = team.motion(team.decided["division"]).label
        text = f"Means-end analysis: which actions will realise {division}?"
    else:
        text = f"{PHASE_TITLES[team.phase].capitalize()}: what can each of you perform?"
    return team.leader_says("request", Request(subject), text)


@dataclass(frozen=True)
class Concession(TeamContent):
    """Agreement with the current thesis. For an allocation, it commits the member to its own steps."""

    offer: Offer = field(default_factory=Offer)


@rule("offer", "a concession gives a duration for every step or for none.")
def offer_fits(team: Team, move: Move) -> bool:
    return len(move.content.offer.durations) in (0, len(team.winning.plan.steps))


def _concede(team: Team, move: Move) -> Team:
    """Note the concession, and which steps of the winner take longer for this member. With no durations, none does."""
    offer, member = move.content.offer, move.speaker
    if offer.durations or member in team.estimates:
        plan, earlier = team.winning.plan, team.estimates.get(member) or {}
        actions = set(plan.actions)
        own = {action: duration for action, duration in earlier.items() if action not in actions}
        for step, duration in zip(plan.steps, offer.durations, strict=False):
            if duration and duration > (step.duration or 0):
                own[step.action] = max(duration, own.get(step.action, duration))
        team = replace(team, estimates=team.estimates.insert(member, own))
    return turn_order.note_answer(replace(team, assents=team.assents.insert(member, offer)), move)


@dataclass(frozen=True)
class Challenge(TeamContent, Query):
    """A denial of the current thesis, or a preference for a `rival`. In a persuasion it is a plain query."""

    rival: int | None = None


@rule(
    "objection",
    "a preference is for another standing candidate, and is heard once. A division is not denied.",
)
def objection_is_new(team: Team, move: Move) -> bool:
    if (rival := move.content.rival) is None:
        return team.phase != "division"
    return (
        rival in team.shortlist
        and rival != team.winner
        and not team.fallen
        and team.motion(rival).key not in team.struck
        and turn_order.objection_key(team, move) not in team.heard
    )


_CHALLENGE = Locution("challenges", Challenge, (objection_is_new,), turn_order.note_answer)


@dataclass(frozen=True)
class Nothing(TeamContent):
    """The content of silence, and of leaving."""


def _leave(team: Team, move: Move) -> Team:
    return turn_order.remove_member(team, move.speaker)


def _fall_silent(team: Team, move: Move) -> Team:
    """Silence answers a request, and withdraws from a persuasion. A leader that is silent in its turn has left."""
    if team.duty == "persuade" and team.persuasion:
        return turn_order.continue_persuasion(team, replace(team.persuasion, withdrawn=move.speaker))
    return turn_order.note_answer(team, move) if team.duty == "answer" else _leave(team, move)


def _silence(team: Team, agent: str) -> Move:
    """The move of a silent member. As an answer it has no text, because the leader lists who did not answer."""
    if team.duty == "answer":
        return Move(team.moves + 1, agent, "silence", Nothing(), reply_to=team.prompt)
    return Move(team.moves + 1, agent, "silence", Nothing(), SILENT)


def _persuade(team: Team, move: Move) -> Team:
    """In a persuasion, the plan dialogue checks each move and gives its effect."""
    assert team.persuasion is not None
    return turn_order.continue_persuasion(team, team.persuasion.after(move))


def _also_in_persuasion(own: Locution[Team]) -> Locution[Team]:
    """The plan dialogue has a locution of the same name. In a persuasion, only that dialogue's rules apply."""

    def waived(needed: Rule[Team]) -> Rule[Team]:
        return replace(needed, holds=lambda team, move: team.duty == "persuade" or needed.holds(team, move))

    def effect(team: Team, move: Move) -> Team:
        return _persuade(team, move) if team.duty == "persuade" else own.effect(team, move)

    return replace(own, requires=tuple(map(waived, own.requires)), effect=effect)


LOCUTIONS: dict[str, Locution[Team]] = {
    **{word: Locution(own.verb, own.content, (), _persuade) for word, own in FAIR.locutions.items()},
    "request": Locution("requests", Request, (requests_what_is_due,), _request),
    "assert": _also_in_persuasion(ASSERT),
    "concede": Locution("concedes", Concession, (offer_fits,), _concede),
    "challenge": _also_in_persuasion(_CHALLENGE),
    "announce": ANNOUNCE,
    "silence": Locution("is silent", Nothing, (), _fall_silent),
    "leave": Locution("leaves", Nothing, (), _leave),
}


def _start(context: Context) -> Team:
    agents = context.agents
    if context.starter not in agents or len(set(agents)) != len(agents) or len(agents) < 2:
        raise UsageError("A team needs two or more different members, one of whom leads.")
    procedure = from_json(Procedure, context.options)
    VOTING_RULES[procedure.rule]  # Raises `UsageError` for an unknown rule.
    leader = context.starter
    return Team(context=context, floor=(leader,), procedure=procedure, leader=leader, present=agents)


def _allowed(team: Team, agent: str) -> tuple[str, ...]:
    if agent not in team.floor:
        return ("leave",) if agent in team.present else ()
    if team.duty == "persuade" and team.persuasion:
        words = FAIR.allowed(team.persuasion.state, agent)
    elif team.duty == "answer":
        words = ("concede", "challenge", "assert") if team.subject == "objections" else ("assert",)
    elif team.duty == "shortlist":
        words = ("assert", "request", "announce")
    else:
        words = ({"request": "request", "thesis": "assert"}.get(team.duty, "announce"),)
    return (*words, "silence", "leave")


def _wait(team: Team) -> float:
    return float(team.procedure.wait) if team.duty == "answer" else inf


TEAM = Protocol("team", _start, LOCUTIONS, _allowed, _silence, wait=_wait)
