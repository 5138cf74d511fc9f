"""The protocol of team deliberation: the five speech acts, silence, leaving, and the moves of a persuasion."""

from collections.abc import Callable
from math import inf

from dialogue.games.plan.protocol.rule_sets import FAIR
from dialogue.games.team import effects, preconditions
from dialogue.games.team.content import (
    Announcement,
    Assertion,
    Challenge,
    Concession,
    Nothing,
    Procedure,
    Request,
)
from dialogue.games.team.state import Team, TeamDuty
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import SILENT, Locution, Protocol
from dialogue.scenario.team_config import VOTING_RULES
from dialogue.support.wire import from_json
from planning.errors import UsageError

Effect = Callable[[Team, Move], Team]


def _outside_persuasion(effect: Effect) -> Effect:
    """Use this effect, except during a persuasion, where the plan dialogue handles the move."""
    return lambda team, move: (effects.persuade if team.duty is TeamDuty.PERSUADE else effect)(team, move)


_ASSERTING = (
    preconditions.well_formed,
    preconditions.is_relevant,
    preconditions.may_propose,
    preconditions.names_candidates,
    preconditions.candidates_fit,
    preconditions.allocations_fit,
    preconditions.thesis_follows_persuasion,
)
_ANNOUNCING = (
    preconditions.announces_what_is_due,
    preconditions.announces_the_winner,
    preconditions.mishap_is_possible,
)

LOCUTIONS: dict[str, Locution[Team]] = {
    **{word: Locution(own.verb, own.content, (), effects.persuade) for word, own in FAIR.locutions.items()},
    "request": Locution("requests", Request, (preconditions.requests_what_is_due,), effects.request),
    "assert": Locution("says", Assertion, _ASSERTING, _outside_persuasion(effects.assertion)),
    "concede": Locution("concedes", Concession, (preconditions.offer_fits,), effects.answer),
    "challenge": Locution(
        "challenges", Challenge, (preconditions.objection_is_new,), _outside_persuasion(effects.answer)
    ),
    "announce": Locution("announces", Announcement, _ANNOUNCING, effects.announce),
    "silence": Locution("is silent", Nothing, (), effects.silence),
    "leave": Locution("leaves", Nothing, (), effects.leave),
}

_LEADER_LOCUTIONS = {
    TeamDuty.ASK: ("request",),
    TeamDuty.SHORTLIST: ("assert", "request", "announce"),
    TeamDuty.HERALD: ("assert",),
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
    words = _LEADER_LOCUTIONS.get(team.duty, ("announce",))
    if team.duty is TeamDuty.PERSUADE and team.persuasion:
        words = FAIR.allowed(team.persuasion.state, agent)
    elif team.duty is TeamDuty.ANSWER:
        words = ("concede", "challenge", "assert") if team.subject == "objections" else ("assert",)
    return (*words, "silence", "leave")


def _silence(team: Team, agent: str) -> Move:
    """The move of a silent member. As an answer it has no text, because the leader lists who did not answer."""
    if team.duty is TeamDuty.ANSWER:
        return Move(team.moves + 1, agent, "silence", Nothing(), reply_to=team.prompt)
    return Move(team.moves + 1, agent, "silence", Nothing(), SILENT)


def _wait(team: Team) -> float:
    return float(team.procedure.wait) if team.duty is TeamDuty.ANSWER else inf


TEAM = Protocol("team", _start, LOCUTIONS, _allowed, _silence, wait=_wait)
