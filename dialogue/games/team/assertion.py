"""The locution `assert`: a member's answer to a request, or the leader's shortlist or thesis.

Its content comes first, then its preconditions, its effect and its wording.
"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from rpds import HashTrieMap

from dialogue.beliefs.belief import GROUND, Belief
from dialogue.beliefs.terms import Terms
from dialogue.beliefs.wording import claim_clause
from dialogue.games.plan.protocol.content import Statement
from dialogue.games.plan.protocol.state import timing_key
from dialogue.games.team import turn_order
from dialogue.games.team.candidates import Candidate, Motion, TeamContent, action_list, describe_change
from dialogue.games.team.state import Abilities, Broadcast, Team
from dialogue.questions.scheme import ProposedStep
from dialogue.referee.move import Move
from dialogue.referee.protocol import Locution, rule
from dialogue.support.clock import moment
from dialogue.support.grouping import group_by_answer
from dialogue.support.names import name_list
from planning.model.plan import Plan, same_steps
from planning.words import listed

MAX_SHORTLIST = 12


@dataclass(frozen=True)
class Thesis(TeamContent):
    """The leader's result of a persuasion: whether the winner `holds`, and any rival that the leader now `prefers`."""

    holds: bool = True
    prefers: int | None = None


@dataclass(frozen=True)
class Assertion(TeamContent, Statement):
    """An answer to a request, or the leader's shortlist or thesis. In a persuasion it is a plain statement.

    An answer that `declines` is a refusal, or says that the speaker does not know. `backs` names candidates that
    were already proposed, and `ranking` is a vote. A member that has no candidate names the facts that it `needs`
    and `doubts`.
    """

    declines: Literal["unwilling", "unknown"] | None = None
    goal: str | None = None
    candidates: tuple[Candidate, ...] = ()
    abilities: Abilities | None = None
    needs: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    thesis: Thesis | None = None


@rule("syntax", "every name, claim and step must be well-formed PDDL, and every type declared.")
def well_formed(team: Team, move: Move) -> bool:
    said: Assertion = move.content
    parts: list[Terms | Belief | ProposedStep] = [said.terms, *said.beliefs]
    for scheme in (candidate.scheme for candidate in said.candidates):
        parts += [scheme.terms, *scheme.beliefs, *scheme.steps]
    topics = (about if about.startswith("(") else f"({about})" for about in said.doubts)
    return all(part.well_formed for part in parts) and all(map(GROUND.fullmatch, topics))


@rule("relevance", "an assertion answers the request that was made; only the leader heralds a thesis.")
def is_relevant(team: Team, move: Move) -> bool:
    said: Assertion = move.content
    if (said.thesis is not None) != (team.duty == "thesis") or (said.ranking and team.subject != "votes"):
        return False
    if team.duty == "answer" and team.subject == "objections":
        return said.declines is not None and not said.candidates
    turn = "shortlist" if team.allocating else "answer"
    return not said.candidates or (team.subject == "candidates" and team.duty == turn)


@rule("rights", "the social context does not let this agent propose, or not more than one candidate at once.")
def may_propose(team: Team, move: Move) -> bool:
    most = 1 if move.speaker in team.context.proposers else 0
    return team.allocating or len(move.content.candidates) <= most


@rule("ballot", "a vote or a shortlist names this deliberation's candidates, each at most once.")
def names_candidates(team: Team, move: Move) -> bool:
    said: Assertion = move.content
    ranked = [number for tier in said.ranking for number in tier]
    if team.duty == "shortlist" and not 0 < len(said.candidates or said.backs) <= MAX_SHORTLIST:
        return False
    return all(said.ranking) and all(
        len(set(named)) == len(named) and set(named) <= set(team.shortlist) for named in (ranked, said.backs)
    )


@rule(
    "candidate", "a candidate orders all of the subgoals, as the team has decided, and is no known dead end."
)
def candidates_fit(team: Team, move: Move) -> bool:
    return all(
        sorted(candidate.order) == sorted(team.intention.subgoals)
        and ("division" not in team.decided or candidate.order == team.division)
        and candidate.dead_end_key(team.phase) not in team.struck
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
    if not team.allocating:
        return not candidate.performers and not candidate.after
    if not len(plan.steps) == len(candidate.performers) == len(candidate.after):
        return False
    pairs = list(zip(plan.steps, candidate.performers, strict=True))
    started = Counter((step.action, names) for step, names in pairs if step.start < team.now)
    return (
        (team.draft is None or _only_delays(plan, team.draft))
        and team.keeps_started_steps(plan)
        and started == Counter((step.action, names) for step, names in team.started_steps())
        and all(names in team.possible_performers(s.action) for s, names in pairs if s.start >= team.now)
        and all(0 < n < number for number, after in enumerate(candidate.after, 1) for n in after)
    )


def _only_delays(plan: Plan, agreed: Plan) -> bool:
    """Whether the plan has the agreed steps, and none of them earlier."""
    earlier = (plan.step(new).start < agreed.step(old).start for old, new in same_steps(agreed, plan).items())
    return plan.actions == agreed.actions and not any(earlier)


@rule("no-overruling", "the leader heralds what the persuasion showed: no majority saves a defeated plan.")
def thesis_follows_persuasion(team: Team, move: Move) -> bool:
    thesis, persuasion = move.content.thesis, team.persuasion
    if thesis is None or persuasion is None:
        return True
    holds = persuasion.upheld or team.phase == "division"
    return thesis.holds == holds and thesis.prefers in (None, persuasion.accepted_rival)


def _effect(team: Team, move: Move) -> Team:
    said: Assertion = move.content
    if said.thesis:
        return _apply_thesis(team, said.thesis, move)
    for candidate in said.candidates:
        if not same_motion(team, candidate):
            plan = replace(candidate.scheme.plan, name=_next_label(team))
            motion = Motion(len(team.table) + 1, team.phase, move.speaker, candidate, plan, move.id)
            team = replace(team, table=(*team.table, motion), shortlist=(*team.shortlist, motion.number))
    if team.duty == "answer":
        return turn_order.note_answer(team, move)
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
        return other.order if team.phase == "division" else (other.scheme.plan.actions, other.performers)

    return next((m for m in map(team.motion, team.shortlist) if key(m.candidate) == key(candidate)), None)


def _next_label(team: Team, offset: int = 0) -> str:
    """The label of the phase's next candidate, such as `means 2`, or of the one `offset` places after it."""
    return f"{team.phase} {sum(motion.phase == team.phase for motion in team.table) + offset + 1}"


def _apply_thesis(team: Team, thesis: Thesis, move: Move) -> Team:
    """Ask all members to concede or challenge the thesis, with any later times that the persuasion agreed on."""
    assert team.persuasion is not None
    entry = team.persuasion.accepted(team.persuasion.critic if thesis.prefers else team.persuasion.defender)
    winner, fallen = thesis.prefers or team.winner, not thesis.holds and not thesis.prefers
    if not thesis.holds and thesis.prefers:
        team = team.striking(team.winner)
    if (winner, fallen) != (team.winner, team.fallen):
        team = replace(team, winner=winner, fallen=fallen, assents=HashTrieMap())
    motion = team.winning
    if entry and timing_key(entry.plan) != timing_key(motion.plan):
        # Performers were chosen for the old times, so an allocation has to be made again.
        if team.allocating:
            reason = f"The steps of {motion.label} have new times."
            return turn_order.fail(replace(team, draft=entry.plan), reason, team.phase)
        table = tuple(replace(m, plan=entry.plan) if m is motion else m for m in team.table)
        team = replace(team.changed(), table=table)
    return turn_order.await_answers(team, move)


_RULES = (
    well_formed,
    is_relevant,
    may_propose,
    names_candidates,
    candidates_fit,
    allocations_fit,
    thesis_follows_persuasion,
)
ASSERT = Locution("says", Assertion, _RULES, _effect)


def proposal_text(team: Team, candidate: Candidate, offset: int = 0) -> str:
    """The text that proposes a candidate. If it is shorter, the text gives the change from an earlier candidate."""
    plan, text = candidate.scheme.plan, candidate.describe()
    if team.commitment:
        text = _repair_text(team, candidate)
    elif team.phase == "means":
        for motion in team.table:
            if motion.phase == team.phase and motion.candidate.order == candidate.order:
                change = describe_change(motion.plan, plan)
                as_change = f"{motion.label} {change or 'again'}. It ends at {moment(plan.makespan)}"
                text = min(text, as_change, key=len)
    return f"I propose {_next_label(team, offset)}: {text}."


def _repair_text(team: Team, candidate: Candidate) -> str:
    """Describe a repair as the changes to the committed plan."""
    old, new = team.motion(team.commitment), candidate.scheme.plan
    held = Counter((step.action, names) for _, step, names in team.committed_steps())
    assigned = list(zip(new.steps, candidate.performers, strict=True))
    # A member gains a step if it now has that action more often than before.
    gains: dict[str, list[str]] = {}
    for step, names in assigned:
        held[step.action, names] -= 1
        if held[step.action, names] < 0:
            gains.setdefault(name_list(names), []).append(str(step.action))
    before = Counter((step.action, step.start, names) for _, step, names in team.committed_steps())
    after = Counter((step.action, step.start, names) for step, names in assigned)
    moved = (after - before).total() - sum(map(len, gains.values()))
    dropped = Counter(map(str, old.plan.actions)) - Counter(map(str, new.actions))
    parts = [f"{name} to take on {action_list(actions)}" for name, actions in gains.items()]
    parts += [f"we drop {action_list(dropped.elements())}"] if dropped else []
    parts += [f"{moved} other step{' moves' if moved == 1 else 's move'}"] if moved else []
    return f"{'; '.join(parts) or 'nothing changes'}. It ends at {moment(new.makespan)}"


def shortlist_text(team: Team, chosen: tuple[int, ...]) -> str:
    backers = group_by_answer({name: said.backs for name, said in team.assertions().items()})
    entries = []
    for motion in map(team.motion, chosen):
        names = dict.fromkeys([motion.proposer, *backers.get((motion.number,), ())])
        entries.append(f"{motion.label} from {name_list(names)}")
    return f"On the table: {'; '.join(entries)}.{non_answers(team)}"


def non_answers(team: Team) -> str:
    """Sentences to append, which name the members that did not know, would not say, or were silent."""
    unknown = {"candidates": "Nothing to propose", "votes": "Can back none"}.get(team.subject, "Do not know")
    headings = {"unknown": unknown, "unwilling": "Would not say", "silent": "Silent"}
    kinds = {
        move.speaker: "silent" if move.locution == "silence" else getattr(move.content, "declines", None)
        for move in team.replies()
    }
    groups = group_by_answer(kinds)
    return "".join(f" {headings[kind]}: {name_list(names)}." for kind, names in groups.items() if kind)


def state_thesis(team: Team, thesis: Thesis) -> Move:
    """The leader's verdict on a persuasion, with the beliefs and the norms that came out of it."""
    assert team.persuasion is not None
    label = team.winning.label
    if thesis.prefers:
        text = f"I am persuaded: {team.motion(thesis.prefers).label} is better than {label}."
    elif not thesis.holds:
        text = f"I am persuaded: {label} will not do."
    elif team.persuasion.withdrawn:
        text = f"{label.capitalize()} stands, since {team.persuasion.withdrawn} has dropped the matter."
    elif team.persuasion.rival:
        text = f"{label.capitalize()} stands: I have heard nothing that should overturn the vote."
    else:
        text = f"{label.capitalize()} stands: the doubt has been met."
    # A persuasion in which nobody spoke has made no broadcast.
    news = team.broadcasts[-1] if team.persuasion.history else Broadcast()
    if firm := tuple(s.firmest[0] for s in news.settlements if len(s.firmest) == 1):
        text += f" Let all know that {listed(map(claim_clause, firm), 3)}."
    if tied := [s.about for s in news.settlements if s.tied]:
        text += f" We differ on {listed(tied, 3)}."
    for norm in news.norms:
        text += f" {team.norms[norm]}'s norm {norm.name} binds us all: {norm.kind} {norm.rule}."
    move = team.leader_says("assert", Assertion(beliefs=firm, thesis=thesis), text)
    return replace(move, reply_to=team.persuasion.opened_by.id)
