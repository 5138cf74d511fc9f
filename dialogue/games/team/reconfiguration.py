"""Repairing the committed plan when a member has left or a step has failed."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from dialogue.games.team.allocation import unperformable
from dialogue.games.team.member_model import MemberModel
from dialogue.games.team.progress import committed_steps, keeps_started_steps, lost_steps, possible_performers
from dialogue.games.team.state import Team
from planning.model.plan import Call, Plan
from planning.simulation.simulator import with_own_durations
from planning.timing.news import News

_MAX_ROUNDS = 8
_TIME_SHARE = 1 / 4
"""The share of the time left that one repair may take."""


class RepairResult(NamedTuple):
    """The whole repaired plan from time 0, or else the reason why there is none."""

    plan: Plan | None
    reason: str = ""
    out_of_time: bool = False


def repair_commitment(team: Team, model: MemberModel) -> RepairResult:
    """Change the committed plan as little as a repair can, so that every step has a performer.

    A lost step that was running starts again now. If that gives no plan, the step is dropped.
    """
    lost, plan = set(lost_steps(team)), team.motion(team.commitment).plan
    dropped = {
        number: step._replace(start=team.now)
        for number, step, _ in committed_steps(team)
        if (number in lost or step.start >= team.now) and not possible_performers(team, step.action)
    }
    again = {number for number in lost - dropped.keys() if plan.step(number).start < team.now}
    avoided = unperformable(team, Plan(tuple(dropped.values())))
    for _ in range(_MAX_ROUNDS):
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
    took = {index: team.now + step.end - 2 * step.start for index, step in restarted.items()}
    news = News(team.now, took, barred=tuple(avoided))
    plan = Plan(tuple(step for _, step in kept))
    repair = search.repaired([task], plan, news, model.party.prefers, _TIME_SHARE if may_plan else 0)
    if repair.plan is None:
        reason = " ".join(repair.because[-2:]) if may_plan else "It needs other steps, and I have no planner."
        return RepairResult(None, reason, may_plan and search.expired)
    moved = {(step.start, step.action): step._replace(start=team.now) for step in restarted.values()}
    steps = tuple(moved.pop((step.start, step.action), step) for step in repair.plan.steps)
    run = with_own_durations(task, Plan(steps))
    if not run.valid or not keeps_started_steps(team, run.plan):
        reason = run.faults[0].message if run.faults else "What has started would have to move."
        return RepairResult(None, reason)
    return RepairResult(replace(run.plan, name=None))
