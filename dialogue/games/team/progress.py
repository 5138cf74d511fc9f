"""Who can perform which step, and how much of the committed plan is done or lost."""

from collections import Counter
from collections.abc import Iterator

from dialogue.games.team.state import Team
from planning.model.plan import Call, Plan, Step


def possible_performers(team: Team, call: Call) -> list[tuple[str, ...]]:
    """The choices of performers for a step.

    Each member that declares the step is one choice. If there is none, the only choice is all members together that
    declare nothing and have the action.
    """
    names = [
        name
        for name, abilities in team.abilities.items()
        if abilities.cover(call) and (name, call) not in team.excused
    ]
    declared: list[tuple[str, ...]] = [(name,) for name in names if team.abilities[name].declared]
    return declared or ([tuple(names)] if names else [])


def committed_steps(team: Team) -> Iterator[tuple[int, Step, tuple[str, ...]]]:
    """Yield the number, the step and the performers for each step of the committed plan."""
    if team.commitment:
        motion = team.motion(team.commitment)
        pairs = zip(motion.plan.steps, motion.candidate.performers, strict=True)
        yield from ((number, step, names) for number, (step, names) in enumerate(pairs, 1))


def is_done(team: Team, step: Step) -> bool:
    return step.start < team.now and step.end <= team.now


def lost_steps(team: Team) -> list[int]:
    """The unfinished steps of which a performer has left or failed. A running step counts as not done."""
    present = set(team.present)
    return [
        number
        for number, step, names in committed_steps(team)
        if not is_done(team, step)
        and any(name not in present or (name, step.action) in team.excused for name in names)
    ]


def started_steps(team: Team) -> list[tuple[Step, tuple[str, ...]]]:
    """The steps that have started and are not lost, with their performers. These steps cannot be changed."""
    lost = set(lost_steps(team))
    return [(s, names) for n, s, names in committed_steps(team) if s.start < team.now and n not in lost]


def keeps_started_steps(team: Team, plan: Plan) -> bool:
    """Whether the plan starts exactly these steps before the present time, at the same times."""
    started = Counter((step.start, step.action) for step in plan.steps if step.start < team.now)
    return started == Counter((step.start, step.action) for step, _ in started_steps(team))
