"""How the leader chooses the move that is due from it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from dialogue.beliefs.claims import terms_for
from dialogue.games.plan.protocol.state import timing_key
from dialogue.games.team import announcement, assertion
from dialogue.games.team.allocation import allocations, double_booked, precedence, unperformable
from dialogue.games.team.announcement import Announcement, announce, setback
from dialogue.games.team.assertion import MAX_SHORTLIST, Assertion, Thesis
from dialogue.games.team.candidates import Candidate
from dialogue.games.team.locutions import request
from dialogue.games.team.member_model import MemberModel
from dialogue.games.team.state import Intention, Mishap, Team
from dialogue.games.team.subgoals import subgoals_of
from dialogue.games.team.voting import ranks_above
from dialogue.referee.move import Move
from dialogue.scenario.team_config import TeamConfig
from dialogue.support.clock import moment
from dialogue.support.names import name_list
from planning.model.expression import conjunction
from planning.model.plan import Call, Plan
from planning.pddl.fragments import parse_condition, parse_pattern
from planning.simulation.simulator import with_own_durations
from planning.timing.news import News
from planning.words import listed

_MAX_REPAIRS = 8
_REPAIR_SHARE = 1 / 4
"""The share of the time left that one repair may take."""


def lead(team: Team, model: MemberModel, config: TeamConfig) -> Move:
    """The leader's next move. The duties are in the order in which they come up, between its requests."""
    match team.duty:
        case "goal":
            return _adopt_goal(team, model, config)
        case "shortlist":
            return _allocate(team, model) if team.allocating else _shortlist(team)
        case "facts":
            return announcement.facts(team)
        case "count":
            return announcement.count(team)
        case "thesis":
            return _judge_persuasion(team, model)
        case "setback" if team.setback:
            return setback(team, team.setback.reason)
        case "decision":
            return _close(team)
        case "event":
            return _next_event(team, model, config)
    return request(team, team.subject)


def _adopt_goal(team: Team, model: MemberModel, config: TeamConfig) -> Move:
    """Announce the members' goals as one goal, with the scenario's subgoals or else one for each predicate."""
    task = model.at(team).task
    texts = dict.fromkeys(said.goal for said in team.assertions().values() if said.goal)
    named = {name: parse_condition(text, task, "a subgoal") for name, text in config.subgoals.items()}
    subgoals = subgoals_of((parse_condition(text, task, "a goal") for text in texts), named)
    whole = conjunction(subgoals.values())
    intention = Intention(str(whole), {name: str(subgoal) for name, subgoal in subgoals.items()})
    return announcement.goal(team, intention, terms_for(task, (), [whole]))


def _shortlist(team: Team) -> Move:
    """List the candidates that most members back. If there are none, ask for missing facts, or else backtrack."""
    if team.shortlist:
        backers = Counter(number for said in team.assertions().values() for number in said.backs)
        chosen = tuple(sorted(sorted(team.shortlist, key=lambda n: -backers[n])[:MAX_SHORTLIST]))
        return team.leader_says("assert", Assertion(backs=chosen), assertion.shortlist_text(team, chosen))
    if team.needs or team.doubts:
        return request(team, "facts")
    if team.phase == "means":
        return setback(team, f"Nobody has means for {team.motion(team.decided['division']).label}.")
    return setback(team, f"Nobody has {'another' if team.struck else 'a'} way to the goal.")


def _allocate(team: Team, model: MemberModel) -> Move:
    """Propose allocations of the agreed or repaired plan, or announce why there are none."""
    plan = team.draft
    if plan is None and team.commitment:
        plan, reason, late = _repair_commitment(team, model)
        if plan is None:
            return setback(team, f"No repair was found. {reason}", late=late)
    if plan is None or timing_key(plan) in team.struck or not team.keeps_started_steps(plan):
        return setback(team, "No plan was found that all can accept.")
    if barred := tuple(map(str, unperformable(team, plan))):
        return setback(team, f"Nobody can perform {listed(barred)}.", barred)
    run = with_own_durations(model.at(team).task, replace(plan, name=None))
    if not run.valid:
        return setback(team, run.faults[0].message)
    # After a mishap it is more important to go on than to keep the order of the subgoals.
    subgoals = {} if team.commitment else {name: model.subgoals(team)[name] for name in team.division}
    found: list[Candidate] = []
    for timed, performers in allocations(team, run, subgoals):
        candidate = replace(model.candidate(team, timed, team.division), performers=performers)
        # Allocations that share out the work equally well would only split the vote.
        if all(candidate.unevenness != other.unevenness for other in found):
            found.append(replace(candidate, after=precedence(timed, performers)))
    if not found:
        return setback(team, "No times were found at which each member has one step at a time.")
    text = " ".join(assertion.proposal_text(team, each, offset) for offset, each in enumerate(found))
    return team.leader_says("assert", Assertion(candidates=tuple(found)), text + assertion.non_answers(team))


class RepairResult(NamedTuple):
    """The whole repaired plan from time 0, or else the reason why there is none."""

    plan: Plan | None
    reason: str = ""
    out_of_time: bool = False


def _repair_commitment(team: Team, model: MemberModel) -> RepairResult:
    """Change the committed plan as little as a repair can, so that every step has a performer.

    A lost step that was running starts again now. If that gives no plan, the step is dropped.
    """
    lost, plan = team.lost_steps(), team.motion(team.commitment).plan
    dropped = {
        number: step._replace(start=team.now)
        for number, step, _ in team.committed_steps()
        if (number in lost or step.start >= team.now) and not team.possible_performers(step.action)
    }
    again = {number for number in lost - dropped.keys() if plan.step(number).start < team.now}
    avoided = unperformable(team, Plan(tuple(dropped.values())))
    # A repair may bring in other steps that nobody can perform. Those are then avoided too.
    for _ in range(_MAX_REPAIRS):
        result = _repaired(team, model, dropped, again, avoided)
        if result.plan is None and again:
            result = _repaired(team, model, {*dropped, *again}, set(), avoided)
        if result.plan is None or not (more := unperformable(team, result.plan)):
            return result
        avoided += more
    return RepairResult(None, "Every repair that was found has a step that nobody can perform.")


def _repaired(
    team: Team, model: MemberModel, dropped: Collection[int], again: set[int], avoided: list[Call]
) -> RepairResult:
    """Repair the plan without the `dropped` steps. The repair sees a step that starts `again` as one that ends late."""
    task, search = model.at(team).task, model.search
    own = with_own_durations(task, team.motion(team.commitment).plan).plan
    kept = [(n, step) for n, step in enumerate(own.steps, 1) if n not in dropped]
    restarted = {index: step for index, (n, step) in enumerate(kept, 1) if n in again}
    may_plan = model.party.library > 0
    # Such a step takes the time that it has already run, and then its whole duration again.
    took = {index: team.now + step.end - 2 * step.start for index, step in restarted.items()}
    news = News(team.now, took, barred=tuple(avoided))
    plan = Plan(tuple(step for _, step in kept))
    repair = search.repaired([task], plan, news, model.party.prefers, _REPAIR_SHARE if may_plan else 0)
    if repair.plan is None:
        reason = " ".join(repair.because[-2:]) if may_plan else "It needs other steps, and I have no planner."
        return RepairResult(None, reason, may_plan and search.expired)
    moved = {(step.start, step.action): step._replace(start=team.now) for step in restarted.values()}
    steps = tuple(moved.pop((step.start, step.action), step) for step in repair.plan.steps)
    run = with_own_durations(task, Plan(steps))
    if not run.valid or not team.keeps_started_steps(run.plan):
        reason = run.faults[0].message if run.faults else "What has started would have to move."
        return RepairResult(None, reason)
    return RepairResult(replace(run.plan, name=None))


def _judge_persuasion(team: Team, model: MemberModel) -> Move:
    """State the result of a persuasion.

    The leader prefers the rival only if the winner's plan was defeated, or if beliefs that the persuasion settled
    have changed the leader's own ranking.
    """
    assert team.persuasion is not None
    rival, upheld = team.persuasion.accepted_rival, team.persuasion.upheld
    if rival and upheld:
        voted_for_rival = ranks_above(team.votes.get(team.leader, ()), rival, team.winner)
        if voted_for_rival or not team.persuasion.state.settled or not model.prefers(team, rival):
            rival = None
    return assertion.state_thesis(team, Thesis(upheld or team.phase == "division", rival))


def _close(team: Team) -> Move:
    """Announce the decision, unless the durations in the concessions give a member two steps at once."""
    motion = team.winning
    performers = motion.candidate.performers
    if performers and (name := double_booked(motion.plan, performers, team.longest_durations)):
        reason = f"With the durations that members expect, {name} would have two steps at once."
        content = Announcement("setback", candidate=team.winner, reason=reason)
        return announce(team, content, f"{reason} I will allocate the steps again.")
    return announcement.decision(team)


def _next_event(team: Team, model: MemberModel, config: TeamConfig) -> Move:
    """Announce the scenario's next event in the running plan. If no event is left, end the dialogue."""
    timed = [(event.at, event) for event in config.events if isinstance(event.at, Fraction)]
    if len(timed) <= len(team.mishaps):
        reason = f"The team is committed to {team.motion(team.commitment).label}."
        return announce(team, Announcement("adjournment", reason=reason), "")
    at, event = sorted(timed, key=lambda pair: pair[0])[len(team.mishaps)]
    if event.fails is None:
        leaves = event.leaves if event.leaves in team.present else None
        mishap, text = Mishap(at, leaves), f"{event.leaves} {'leaves' if leaves else 'is gone'}"
    else:
        mishap, text = Mishap(at), f"no step that is left matches {event.fails}, so nothing fails"
        pattern = parse_pattern(event.fails, model.at(team).task)
        for number, step, names in team.committed_steps():
            if (step.start >= at or step.end > at) and pattern.covers(step.action):
                mishap = Mishap(at, fails=number)
                text = f"{name_list(names)} fails at step {number} {step.action}"
                break
    return announce(team, Announcement("mishap", mishap=mishap), f"At {moment(at)}, {text}.")
