"""Finding the steps that a user means by a number, an id or a pattern."""

import re
from collections.abc import Mapping
from typing import TypeVar

from planning.errors import UsageError
from planning.model.plan import Plan, StepReference
from planning.model.task import Task
from planning.pddl.fragments import parse_pattern
from planning.words import listed

T = TypeVar("T")
Reference = TypeVar("Reference", bound=StepReference)


def step_number(task: Task, plan: Plan, step: StepReference) -> int:
    """The number of the one step that is meant. Raises `UsageError` if there is none, or several."""
    numbers = matching_steps(task, plan, step)
    if not numbers:
        raise UsageError(f"{step} matches no step.")
    if len(numbers) > 1:
        ids = task.step_ids(plan)
        raise UsageError(f"{step} matches steps {listed(ids[number - 1] for number in numbers)}. Give one.")
    return numbers[0]


def by_step_number(task: Task, plan: Plan, values: Mapping[Reference, T]) -> dict[int, T]:
    """The values by the numbers of their steps. Raises `UsageError` if two keys mean the same step."""
    found: dict[int, T] = {}
    for step, value in values.items():
        number = step_number(task, plan, step)
        if number in found:
            raise UsageError(f"Step {task.step_ids(plan)[number - 1]} is given twice.")
        found[number] = value
    return found


def matching_steps(task: Task, plan: Plan, step: StepReference) -> list[int]:
    """The numbers of the steps that are meant. Only a pattern can mean several steps, or none."""
    text = str(step).strip()
    if re.fullmatch(r"-?\d{1,19}", text):
        plan.step(int(text))
        return [int(text)]
    # An action may have a name such as s1. The id S1 must then be written in capitals.
    is_pattern = text.startswith("(") or text.lower() in task.domain.actions
    ids = task.step_ids(plan)
    if is_pattern and text not in ids:
        pattern = parse_pattern(text, task, "step")
        return [number for number, each in enumerate(plan.steps, 1) if pattern.covers(each.action)]

    wanted, agreed = text.upper(), task.problem.step_ids
    if wanted in ids:
        return [ids.index(wanted) + 1]
    if wanted in agreed.ids:
        raise UsageError(f"Step {wanted} is in the agreed plan, but not in this one.")
    if wanted in agreed.dropped:
        raise UsageError(f"Step {wanted} was dropped when the parties met again.")
    if agreed.ids:
        raise UsageError(
            f"The plan has no step {text[:80]}, and the model no such action. It has {listed(ids, 12)}."
        )
    raise UsageError(f"{text[:80]} is neither a step's number, nor an action of the model.")
