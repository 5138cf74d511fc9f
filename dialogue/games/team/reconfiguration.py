"""Mending the plan in force when a member has left or a step has failed."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from dialogue.games.team.allocation import unperformable
from dialogue.games.team.member_model import MemberModel
from dialogue.games.team.progress import committed_steps, keeps_started_steps, lost_steps, possible_performers
from dialogue.games.team.state import Team
from planning.model.plan import Call, Plan
from planning.simulation.simulator import with_own_durations

_MAX_ROUNDS = 8
_TIME_SHARE = 1 / 4
"""The part of the time limit that one repair may take."""


class RepairResult(NamedTuple):
    """The whole plan from time 0, or else why there is none."""

    plan: Plan | None
    reason: str = ""
    out_of_time: bool = False


def repair_commitment(team: Team, model: MemberModel) -> RepairResult:
    """The plan in force, changed as little as `repair` can manage, with no step left that nobody can perform."""
    gone = set(lost_steps(team))
    without_performer = {
        number: step._replace(start=team.now)
        for number, step, _ in committed_steps(team)
        if (number in gone or step.start >= team.now) and not possible_performers(team, step.action)
    }
    avoided = unperformable(team, Plan(tuple(without_performer.values())))
    result = RepairResult(None)
    for _ in range(_MAX_ROUNDS):
        for result in _attempts(team, model, without_performer, avoided):
            if result.plan is not None:
                break
        if result.plan is None or not (more := unperformable(team, result.plan)):
            return result
        avoided += more
    return RepairResult(None, "Every repair that was found has a step that nobody can perform.")


def _attempts(
    team: Team, model: MemberModel, dropped: Collection[int], avoided: list[Call]
) -> Iterator[RepairResult]:
    """A lost step that was under way starts again now, which to the others is an overrun. Or else it is dropped."""
    again = {
        n
        for n in lost_steps(team)
        if n not in dropped and team.motion(team.commitment).plan.step(n).start < team.now
    }
    yield _repaired(team, model, dropped, again, avoided)
    if again:
        yield _repaired(team, model, {*dropped, *again}, set(), avoided)


def _repaired(
    team: Team, model: MemberModel, dropped: Collection[int], again: set[int], avoided: list[Call]
) -> RepairResult:
    from planning.repair import repair_plan  # It brings in the planner, which most teams never need here.

    task, search = model.at(team).task, model.search
    own = with_own_durations(task, team.motion(team.commitment).plan).plan
    kept = [(n, step) for n, step in enumerate(own.steps, 1) if n not in dropped]
    restarted = {index: step for index, (n, step) in enumerate(kept, 1) if n in again}
    may_plan = model.party.library > 0
    repair = repair_plan(
        task,
        Plan(tuple(step for _, step in kept)),
        now=team.now,
        took={index: team.now + step.end - 2 * step.start for index, step in restarted.items()},
        avoiding=avoided,
        values=model.party.prefers,
        time_limit=min(search.time_limit * _TIME_SHARE, search.limit.left) if may_plan else 0,
        seed=search.seed,
        engines=search.engines,
    )
    if repair.plan is None:
        reason = " ".join(repair.because[-2:]) if may_plan else "It needs other steps, and I have no planner."
        return RepairResult(None, reason, may_plan and search.expired)
    new_starts = {(step.start, step.action): step._replace(start=team.now) for step in restarted.values()}
    run = with_own_durations(task, Plan(tuple(new_starts.pop(step[:2], step) for step in repair.plan.steps)))
    if not run.valid or not keeps_started_steps(team, run.plan):
        return RepairResult(
            None, run.faults[0].message if run.faults else "What has started would have to move."
        )
    return RepairResult(replace(run.plan, name=None))
