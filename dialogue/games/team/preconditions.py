"""The preconditions of a team's speech acts, each a named rule."""

from collections import Counter
from collections.abc import Callable

from dialogue.beliefs.belief import GROUND, Belief
from dialogue.beliefs.terms import Terms
from dialogue.games.team.content import Announcement, Assertion, Candidate
from dialogue.games.team.progress import keeps_started_steps, possible_performers, started_steps
from dialogue.games.team.state import Phase, Team, TeamDuty, dead_end_key
from dialogue.games.team.turn_order import objection_key
from dialogue.questions.scheme import ProposedStep
from dialogue.referee.move import Move
from dialogue.referee.protocol import Rule
from planning.model.plan import Plan, same_steps

MAX_SHORTLIST = 12

_ANNOUNCEMENTS = {
    TeamDuty.ADOPT: ("goal",),
    TeamDuty.SHORTLIST: ("setback",),
    TeamDuty.SHARE: ("facts",),
    TeamDuty.COUNT: ("count",),
    TeamDuty.CLOSE: ("decision", "setback"),
    TeamDuty.RETREAT: ("setback",),
    TeamDuty.ACT: ("mishap", "adjournment"),
}

Test = Callable[[Team, Move], bool]


def rule(name: str, text: str) -> Callable[[Test], Rule[Team]]:
    """Make a named rule from a test. The rule does not apply in a persuasion, which has the plan dialogue's rules."""
    return lambda test: Rule(
        name, text, lambda team, move: team.duty is TeamDuty.PERSUADE or test(team, move)
    )


@rule("agenda", "the leader requests what the stage calls for, or facts that members have said they lack.")
def requests_what_is_due(team: Team, move: Move) -> bool:
    if team.duty is TeamDuty.SHORTLIST:
        return move.content.subject == "facts" and bool(team.needs or team.doubts)
    return bool(move.content.subject == team.subject)


@rule("agenda", "the leader announces what the stage calls for, and nothing else.")
def announces_what_is_due(team: Team, move: Move) -> bool:
    said: Announcement = move.content
    return (
        said.kind in _ANNOUNCEMENTS[team.duty]
        and (team.phase.allocates or (team.duty, said.kind) != (TeamDuty.CLOSE, "setback"))
        and (said.intention is not None) == (said.kind == "goal")
        and (said.mishap is not None) == (said.kind == "mishap")
        and said.terms.well_formed
    )


@rule(
    "count",
    "the leader announces the candidate that won the vote, and decides on the one that was confirmed.",
)
def announces_the_winner(team: Team, move: Move) -> bool:
    if team.duty is TeamDuty.COUNT:
        return bool(move.content.candidate == team.count().winner)
    return bool(move.content.candidate == (team.winner if team.duty is TeamDuty.CLOSE else None))


@rule("mishap", "time does not run back, only a member leaves, and only an unfinished step fails.")
def mishap_is_possible(team: Team, move: Move) -> bool:
    if (mishap := move.content.mishap) is None:
        return True
    steps = enumerate(team.motion(team.commitment).plan.steps, 1)
    unfinished = [number for number, step in steps if step.start >= mishap.at or step.end > mishap.at]
    return (
        mishap.at >= team.now
        and mishap.leaves in (None, *team.present)
        and mishap.fails in (None, *unfinished)
    )


@rule("syntax", "every name, claim and step must be well-formed PDDL, and every type declared.")
def well_formed(team: Team, move: Move) -> bool:
    said: Assertion = move.content
    schemes = [candidate.scheme for candidate in said.candidates]
    parts: list[Terms | Belief | ProposedStep] = [said.terms, *said.beliefs]
    for scheme in schemes:
        parts += [scheme.terms, *scheme.beliefs, *scheme.steps]
    topics = (about if about.startswith("(") else f"({about})" for about in said.doubts)
    return all(part.well_formed for part in parts) and all(map(GROUND.fullmatch, topics))


@rule("relevance", "an assertion answers the request that was made; only the leader heralds a thesis.")
def is_relevant(team: Team, move: Move) -> bool:
    said: Assertion = move.content
    if (said.thesis is not None) != (team.duty is TeamDuty.HERALD) or (
        said.ranking and team.subject != "votes"
    ):
        return False
    if team.duty is TeamDuty.ANSWER and team.subject == "objections":
        return said.declines is not None and not said.candidates
    turn = TeamDuty.SHORTLIST if team.phase.allocates else TeamDuty.ANSWER
    return not said.candidates or (team.subject == "candidates" and team.duty is turn)


@rule("rights", "the social context does not let this agent propose, or not more than one candidate at once.")
def may_propose(team: Team, move: Move) -> bool:
    count = len(move.content.candidates)
    return team.phase.allocates or count <= (move.speaker in team.context.proposers)


@rule("ballot", "a vote or a shortlist names this deliberation's candidates, each at most once.")
def names_candidates(team: Team, move: Move) -> bool:
    said: Assertion = move.content
    ranked = [number for tier in said.ranking for number in tier]
    if team.duty is TeamDuty.SHORTLIST and not 0 < len(said.candidates or said.backs) <= MAX_SHORTLIST:
        return False
    return all(said.ranking) and all(
        len(set(named)) == len(named) and set(named) <= set(team.shortlist) for named in (ranked, said.backs)
    )


@rule(
    "candidate", "a candidate orders all of the subgoals, as the team has decided, and is no known dead end."
)
def candidates_fit(team: Team, move: Move) -> bool:
    decided = team.decided.get(Phase.DIVISION)
    return all(
        sorted(candidate.order) == sorted(team.intention.subgoals)
        and (decided is None or candidate.order == team.motion(decided).candidate.order)
        and dead_end_key(team.phase, candidate.order, candidate.scheme.plan) not in team.struck
        for candidate in move.content.candidates
    )


@rule(
    "allocation",
    "an allocation gives each step of the agreed plan, at its time or later, to members who can perform it, and "
    "keeps what has started.",
)
def allocations_fit(team: Team, move: Move) -> bool:
    return all(_allocation_fits(team, candidate) for candidate in move.content.candidates)


def _allocation_fits(team: Team, candidate: Candidate) -> bool:
    plan = candidate.scheme.plan
    if not team.phase.allocates:
        return not candidate.performers and not candidate.after
    if not len(plan.steps) == len(candidate.performers) == len(candidate.after):
        return False
    pairs = list(zip(plan.steps, candidate.performers, strict=True))
    started = Counter((step.action, names) for step, names in pairs if step.start < team.now)
    return (
        (team.draft is None or _only_delays(plan, team.draft))
        and keeps_started_steps(team, plan)
        and started == Counter((step.action, names) for step, names in started_steps(team))
        and all(names in possible_performers(team, s.action) for s, names in pairs if s.start >= team.now)
        and all(0 < n < number for number, after in enumerate(candidate.after, 1) for n in after)
    )


def _only_delays(plan: Plan, agreed: Plan) -> bool:
    """Whether the plan has the agreed steps, and none of them earlier."""
    pairs = same_steps(agreed, plan).items()
    return plan.actions == agreed.actions and all(
        agreed.step(a).start <= plan.step(b).start for a, b in pairs
    )


@rule("no-overruling", "the leader heralds what the persuasion showed: no majority saves a defeated plan.")
def thesis_follows_persuasion(team: Team, move: Move) -> bool:
    thesis, persuasion = move.content.thesis, team.persuasion
    if thesis is None or persuasion is None:
        return True
    holds = persuasion.upheld or team.phase is Phase.DIVISION
    return thesis.holds == holds and thesis.prefers in (None, persuasion.accepted_rival)


@rule(
    "objection",
    "a preference is for another standing candidate, and is heard once. A division is not denied.",
)
def objection_is_new(team: Team, move: Move) -> bool:
    if (rival := move.content.rival) is None:
        return team.phase is not Phase.DIVISION
    return (
        rival in team.shortlist
        and rival != team.winner
        and not team.fallen
        and team.motion(rival).key not in team.struck
        and objection_key(team, move) not in team.heard
    )


@rule("offer", "a concession gives a duration for every step or for none.")
def offer_fits(team: Team, move: Move) -> bool:
    return len(move.content.offer.durations) in (0, len(team.motion(team.winner).plan.steps))
