"""The text of the leader's moves and of proposals. Equal answers are summarised, so a large team needs few words."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

from dialogue.beliefs.wording import claim_clause
from dialogue.games.team.content import Candidate, Intention, Thesis
from dialogue.games.team.effects import next_label
from dialogue.games.team.progress import committed_steps
from dialogue.games.team.state import Phase, Team, Tiers
from dialogue.games.team.turn_order import concession_count
from dialogue.games.team.wording import action_list, describe, describe_change
from dialogue.support.clock import moment
from dialogue.support.grouping import group_by_answer
from dialogue.support.names import name_list
from planning.model.numbers import decimal
from planning.words import listed

_PHASES = {
    Phase.DIVISION: "task division",
    Phase.MEANS: "means-end analysis",
    Phase.ALLOCATION: "allocation",
    Phase.RECONFIGURATION: "reconfiguration",
}
_UNKNOWN_HEADINGS = {"candidates": "Nothing to propose", "votes": "Can back none"}


def request(team: Team) -> str:
    if team.subject == "goals":
        return "What does each of you want to achieve?"
    if team.subject == "votes":
        return "Cast your votes." if len(team.shortlist) > 1 else "Who backs it?"
    if team.subject == "objections":
        return f"Does anyone object to {team.motion(team.winner).label}?"
    if team.phase is Phase.DIVISION:
        return "Task division: in what order shall we take the subgoals?"
    if team.phase is Phase.MEANS:
        return f"Means-end analysis: which actions will realise {team.motion(team.decided[Phase.DIVISION]).label}?"
    return f"{team.phase.name.capitalize()}: what can each of you perform?"


def non_answers(team: Team) -> str:
    """Sentences to append, which name the members that did not know, would not say, or were silent."""
    unknown = _UNKNOWN_HEADINGS.get(team.subject, "Do not know")
    headings = {"unknown": unknown, "unwilling": "Would not say", "silent": "Silent"}
    kinds = {
        move.speaker: "silent" if move.locution == "silence" else getattr(move.content, "declines", None)
        for move in team.replies()
    }
    groups = group_by_answer(kinds)
    return "".join(f" {headings[kind]}: {name_list(names)}." for kind, names in groups.items() if kind)


def goal(team: Team, intention: Intention) -> str:
    return f"Our goal has these subgoals: {listed(intention.subgoals, 12) or 'none'}.{non_answers(team)}"


def proposal(team: Team, candidate: Candidate, offset: int = 0) -> str:
    """The text that proposes a candidate. If it is shorter, the text gives the change from an earlier candidate."""
    plan, text = candidate.scheme.plan, describe(candidate)
    if team.commitment:
        text = _repair_text(team, candidate)
    elif team.phase is Phase.MEANS:
        for motion in team.table:
            if motion.phase is team.phase and motion.candidate.order == candidate.order:
                change = describe_change(*([step.action for step in p.steps] for p in (motion.plan, plan)))
                as_change = f"{motion.label} {change or 'again'}. It ends at {moment(plan.makespan)}"
                text = min(text, as_change, key=len)
    return f"I propose {next_label(team, offset)}: {text}."


def _repair_text(team: Team, candidate: Candidate) -> str:
    """Describe a repair as the changes to the committed plan."""
    old, new = team.motion(team.commitment), candidate.scheme.plan
    held = Counter((step.action, names) for _, step, names in committed_steps(team))
    assigned = list(zip(new.steps, candidate.performers, strict=True))
    # A member gains a step if it now has that action more often than before.
    gains: dict[str, list[str]] = {}
    for step, names in assigned:
        held[step.action, names] -= 1
        if held[step.action, names] < 0:
            gains.setdefault(name_list(names), []).append(str(step.action))
    before = Counter((step.action, step.start, names) for _, step, names in committed_steps(team))
    after = Counter((step.action, step.start, names) for step, names in assigned)
    moved = (after - before).total() - sum(map(len, gains.values()))
    dropped = Counter(map(str, old.plan.actions)) - Counter(map(str, new.actions))
    parts = [f"{name} to take on {action_list(actions)}" for name, actions in gains.items()]
    parts += [f"we drop {action_list(dropped.elements())}"] if dropped else []
    parts += [f"{moved} other step{' moves' if moved == 1 else 's move'}"] if moved else []
    return f"{'; '.join(parts) or 'nothing changes'}. It ends at {moment(new.makespan)}"


def shortlist(team: Team, chosen: tuple[int, ...]) -> str:
    backers = group_by_answer({name: said.backs for name, said in team.assertions().items()})
    labels = (
        f"{motion.label} from {name_list(dict.fromkeys([motion.proposer, *backers.get((motion.number,), ())]))}"
        for motion in map(team.motion, chosen)
    )
    return f"On the table: {'; '.join(labels)}.{non_answers(team)}"


def facts(team: Team) -> str:
    topics = {n: tuple(b.about for b in said.beliefs if b.claim) for n, said in team.assertions().items()}
    told = {about: name_list(names) for about, names in group_by_answer(topics).items() if about}
    news = " ".join(f"From {names} we hear of {listed(about, 4)}." for about, names in told.items())
    return (news or "Nobody knows more.") + non_answers(team)


def preference(team: Team, tiers: Tiers) -> str:
    text = " over ".join(" or ".join(team.motion(number).label for number in tier) for tier in tiers)
    return f"{text} alone" if len(tiers) == len(tiers[0]) == 1 else text


def score_text(score: Fraction) -> str:
    return decimal(score, 2)


def _vote_count(team: Team, names: list[str]) -> str:
    weight, votes = team.weight(names), f"{len(names)} vote" if len(names) == 1 else f"{len(names)} votes"
    return votes if weight == len(names) else f"{votes} of weight {score_text(weight)}"


def count(team: Team) -> str:
    result = team.count()
    if len(team.shortlist) == 1:
        label = team.motion(result.winner).label.capitalize()
        return f"{label} is unopposed, and backed by {len(team.votes)} of {len(team.present)}.{non_answers(team)}"
    votes = [
        f"{_vote_count(team, names)} for {preference(team, tiers)} ({name_list(names)})"
        for tiers, names in group_by_answer(team.votes).items()
    ]
    cast = "; ".join(votes[:8]) + (f"; and {len(votes) - 8} other rankings" if len(votes) > 8 else "")
    verdict = f"{team.motion(result.winner).label.capitalize()} wins"
    if len(result.tied) > 1:
        # The leader's vote decided only if it put the winner above all the others that tie.
        first = next((tier for tier in team.votes.get(team.leader, ()) if result.winner in tier), result.tied)
        decider = "my casting vote" if len(set(first) & set(result.tied)) == 1 else "coming first"
        verdict += f" a tie at {score_text(result.scores[result.winner])}, by {decider}"
    else:
        scores = " to ".join(map(score_text, sorted(result.scores.values(), reverse=True)))
        verdict += f" by {team.procedure.rule}, {scores}"
    return f"{verdict}: {cast or 'no votes'}.{non_answers(team)}"


def thesis(team: Team, said: Thesis) -> str:
    assert team.persuasion is not None
    label = team.motion(team.winner).label
    if said.prefers:
        verdict = f"I am persuaded: {team.motion(said.prefers).label} is better than {label}."
    elif not said.holds:
        verdict = f"I am persuaded: {label} will not do."
    elif team.persuasion.withdrawn:
        verdict = f"{label.capitalize()} stands, since {team.persuasion.withdrawn} has dropped the matter."
    elif team.persuasion.rival:
        verdict = f"{label.capitalize()} stands: I have heard nothing that should overturn the vote."
    else:
        verdict = f"{label.capitalize()} stands: the doubt has been met."
    return " ".join([verdict, *(_news(team) if team.persuasion.history else ())])


def _news(team: Team) -> Iterator[str]:
    """The sentences that tell the whole team which beliefs and norms came out of a persuasion."""
    news = team.broadcasts[-1]
    firm = [claim_clause(s.firmest[0]) for s in news.settlements if len(s.firmest) == 1]
    if firm:
        yield f"Let all know that {listed(firm, 3)}."
    if tied := [s.about for s in news.settlements if s.tied]:
        yield f"We differ on {listed(tied, 3)}."
    yield from (f"{team.norms[n]}'s norm {n.name} binds us all: {n.kind} {n.rule}." for n in news.norms)


def decision(team: Team) -> str:
    motion, conceded = team.motion(team.winner), concession_count(team)
    if not team.phase.allocates:
        return f"We adopt {motion.label}: {conceded}.{non_answers(team)}"
    end = moment(motion.plan.makespan)
    text = f"We are committed to {motion.label}, which ends at {end}: {conceded}."
    if team.commitment:
        new = zip(motion.plan.steps, motion.candidate.performers, strict=True)
        duties = Counter((name, s.start, s.action) for s, names in new for name in names)
        duties.subtract((name, s.start, s.action) for _, s, names in committed_steps(team) for name in names)
        changed = {name for (name, _start, _action), difference in duties.items() if difference}
        affected = name_list(name for name in team.context.agents if name in changed)
        text += f" Commitments change for {affected or 'nobody'}."
    return text + non_answers(team)


def setback(team: Team, reason: str) -> str:
    to = team.retreat
    if to is None:
        return f"{reason} We give up."
    return f"{reason} {'We reopen' if to is team.phase else 'We go back to'} the {_PHASES[to]}."
