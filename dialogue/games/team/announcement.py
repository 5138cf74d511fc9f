"""The locution `announce`, by which the leader makes something common belief.

Its content comes first, then its preconditions, its effect and its wording. The wording summarises equal answers,
so that a large team needs few words.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Literal

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import StatedNorm
from dialogue.beliefs.terms import Terms
from dialogue.games.team import turn_order
from dialogue.games.team.assertion import non_answers
from dialogue.games.team.candidates import PHASE_TITLES, TeamContent
from dialogue.games.team.state import Broadcast, Intention, Mishap, Team
from dialogue.games.team.voting import Tiers
from dialogue.referee.move import Move
from dialogue.referee.protocol import Locution, rule
from dialogue.support.clock import moment
from dialogue.support.grouping import group_by_answer
from dialogue.support.names import name_list
from planning.model.numbers import decimal
from planning.words import listed

NO_PERFORMER = "nobody-performs"
"""The name of the norm that forbids a step which no member can perform."""


@dataclass(frozen=True)
class Announcement(TeamContent):
    """What the leader makes common belief.

    A `setback` gives its `reason`, and may name steps as `barred` because nobody can perform them.
    """

    kind: Literal["goal", "facts", "count", "decision", "setback", "mishap", "adjournment"]
    intention: Intention | None = None
    candidate: int | None = None
    reason: str = ""
    barred: tuple[str, ...] = ()
    mishap: Mishap | None = None
    out_of_time: bool = False
    terms: Terms = field(default_factory=Terms)


@rule("agenda", "the leader announces what the stage calls for, and nothing else.")
def is_due(team: Team, move: Move) -> bool:
    said: Announcement = move.content
    if (said.intention is None) == (said.kind == "goal") or (said.mishap is None) == (said.kind == "mishap"):
        return False
    due: list[str] = ["mishap", "adjournment"] if team.duty == "event" else [team.duty]
    # There may be nothing to shortlist, and an allocation can be taken back until it is decided.
    if team.duty == "shortlist" or (team.duty == "decision" and team.allocating):
        due.append("setback")
    return said.kind in due and said.terms.well_formed


@rule(
    "count",
    "the leader announces the candidate that won the vote, and decides on the one that was confirmed.",
)
def names_the_winner(team: Team, move: Move) -> bool:
    if team.duty == "count":
        return bool(move.content.candidate == team.count().winner)
    return bool(move.content.candidate == (team.winner if team.duty == "decision" else None))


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


def _effect(team: Team, move: Move) -> Team:
    said: Announcement = move.content
    if said.intention:
        team = team.learning(Broadcast(terms=(said.terms,), goal=said.intention.goal))
        return turn_order.open_phase(replace(team, intention=said.intention), "division")
    if said.mishap:
        return _apply_mishap(team, said.mishap)
    if said.kind == "facts":
        return _share_facts(team)
    if said.kind == "count":
        return turn_order.ask_for(replace(team, winner=said.candidate), "objections")
    if said.kind == "decision":
        return _decide(team)
    if said.kind == "setback":
        return _backtrack(team, said)
    # This is the adjournment.
    return replace(team, floor=(), reason=said.reason, out_of_time=False)


def _share_facts(team: Team) -> Team:
    """Settle the members' answers, and ask for candidates again."""
    positions: dict[str, dict[str, Belief]] = {}
    for name, said in team.assertions().items():
        for belief in said.beliefs:
            positions.setdefault(belief.about, {})[name] = belief
    team = team.learning(Broadcast(settlements=team.settle(positions)))
    return turn_order.open_phase(replace(team, asked=team.asked.union(team.needs, team.doubts)), team.phase)


def _decide(team: Team) -> Team:
    motion = team.winning
    team = replace(team, decided={**team.decided, team.phase: motion.number})
    if team.phase == "division":
        return turn_order.open_phase(team, "means")
    if team.phase == "means":
        return turn_order.open_phase(replace(team, draft=motion.plan), "allocation")
    pledges = {name: team.assents[name] for name in team.present if name in team.assents}
    return turn_order.execute_plan(replace(team, commitment=motion.number, pledges=pledges))


def _backtrack(team: Team, said: Announcement) -> Team:
    """Go back after a setback.

    A phase with no candidate is a dead end. The decision that led to the phase is ruled out, and is taken again.
    An allocation that the leader takes back at the last moment is only made anew.
    """
    if team.duty == "decision":
        return turn_order.open_phase(team, team.phase)
    team = replace(team, out_of_time=team.out_of_time or said.out_of_time)
    if (to := team.retreat) is None:
        return turn_order.give_up(team, team.setback.reason if team.setback else said.reason)
    if team.setback is None:
        team = team.striking(team.decided[to])
    if bars := {StatedNorm(NO_PERFORMER, "forbid", pattern): team.leader for pattern in said.barred}:
        team = replace(team.learning(Broadcast(norms=tuple(bars))), norms={**team.norms, **bars})
    return turn_order.open_phase(team, to)


def _apply_mishap(team: Team, mishap: Mishap) -> Team:
    team = replace(team, mishaps=(*team.mishaps, mishap))
    if mishap.fails:
        motion = team.motion(team.commitment)
        action, names = motion.plan.step(mishap.fails).action, motion.candidate.performers[mishap.fails - 1]
        team = replace(team, excused=team.excused | {(name, action) for name in names})
    return turn_order.remove_member(team, mishap.leaves) if mishap.leaves else turn_order.execute_plan(team)


ANNOUNCE = Locution("announces", Announcement, (is_due, names_the_winner, mishap_is_possible), _effect)


def announce(team: Team, content: Announcement, text: str) -> Move:
    return team.leader_says("announce", content, text)


def goal(team: Team, intention: Intention, terms: Terms) -> Move:
    text = f"Our goal has these subgoals: {listed(intention.subgoals, 12) or 'none'}.{non_answers(team)}"
    return announce(team, Announcement("goal", intention, terms=terms), text)


def facts(team: Team) -> Move:
    topics = {n: tuple(b.about for b in said.beliefs if b.claim) for n, said in team.assertions().items()}
    told = {about: name_list(names) for about, names in group_by_answer(topics).items() if about}
    news = " ".join(f"From {names} we hear of {listed(about, 4)}." for about, names in told.items())
    return announce(team, Announcement("facts"), (news or "Nobody knows more.") + non_answers(team))


def count(team: Team) -> Move:
    scores, tied, winner = team.count()
    if len(team.shortlist) == 1:
        verdict = f"is unopposed, and backed by {len(team.votes)} of {len(team.present)}"
    elif len(tied) == 1:
        margin = " to ".join(map(score_text, sorted(scores.values(), reverse=True)))
        verdict = f"wins by {team.procedure.rule}, {margin}: {_votes_cast(team)}"
    else:
        # The leader's vote decided only if it put the winner above all the others that tie.
        first = next((tier for tier in team.votes.get(team.leader, ()) if winner in tier), tied)
        decider = "my casting vote" if len(set(first) & set(tied)) == 1 else "coming first"
        verdict = f"wins a tie at {score_text(scores[winner])}, by {decider}: {_votes_cast(team)}"
    text = f"{team.motion(winner).label.capitalize()} {verdict}.{non_answers(team)}"
    return announce(team, Announcement("count", candidate=winner), text)


def _votes_cast(team: Team) -> str:
    votes = []
    for tiers, names in group_by_answer(team.votes).items():
        weight, number = team.weight(names), "1 vote" if len(names) == 1 else f"{len(names)} votes"
        worth = "" if weight == len(names) else f" of weight {score_text(weight)}"
        votes.append(f"{number}{worth} for {preference(team, tiers)} ({name_list(names)})")
    if len(votes) > 8:
        votes[8:] = [f"and {len(votes) - 8} other rankings"]
    return "; ".join(votes) or "no votes"


def preference(team: Team, tiers: Tiers) -> str:
    text = " over ".join(" or ".join(team.motion(number).label for number in tier) for tier in tiers)
    return f"{text} alone" if len(tiers) == len(tiers[0]) == 1 else text


def score_text(score: Fraction) -> str:
    return decimal(score, 2)


def decision(team: Team) -> Move:
    motion, conceded = team.winning, turn_order.concession_count(team)
    if team.allocating:
        end = moment(motion.plan.makespan)
        text = f"We are committed to {motion.label}, which ends at {end}: {conceded}."
    else:
        text = f"We adopt {motion.label}: {conceded}."
    if team.commitment:
        new = zip(motion.plan.steps, motion.candidate.performers, strict=True)
        duties = Counter((name, s.start, s.action) for s, names in new for name in names)
        duties.subtract((name, s.start, s.action) for _, s, names in team.committed_steps() for name in names)
        changed = {name for (name, _start, _action), difference in duties.items() if difference}
        affected = name_list(name for name in team.context.agents if name in changed)
        text += f" Commitments change for {affected or 'nobody'}."
    return announce(team, Announcement("decision", candidate=team.winner), text + non_answers(team))


def setback(team: Team, reason: str, barred: tuple[str, ...] = (), *, late: bool = False) -> Move:
    if (to := team.retreat) is None:
        text = f"{reason} We give up."
    else:
        text = f"{reason} {'We reopen' if to == team.phase else 'We go back to'} the {PHASE_TITLES[to]}."
    content = Announcement("setback", reason=reason, barred=barred, out_of_time=late)
    return announce(team, content, text)
