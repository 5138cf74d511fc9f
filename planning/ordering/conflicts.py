"""Why there is no schedule in any order: a few steps, windows and conditions that already forbid it.

Parts of the requirements are left out for as long as the solver still finds no schedule. A step whose parts are
left out still has its effects, but it can have them at any time.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from math import inf
from textwrap import shorten
from time import monotonic
from typing import TypeAlias, TypeVar

from planning.model.expression import Fluent, Not
from planning.model.norm import rule_name
from planning.model.numbers import decimal
from planning.ordering.formulas import Fact
from planning.ordering.requirements import DurationLimit, Need, Requirements, Resource, TrajectoryRule
from planning.ordering.solver.logic import LARGE
from planning.ordering.solver.model import OrderModel
from planning.ordering.solver.solving import SolverLimits, reports
from planning.simulation.faults import CONDITION_FAULTS
from planning.timing.network import Gap, TimeConstraint, Within
from planning.timing.trace import step_of
from planning.timing.wording import point_name, sentences, step_name
from planning.words import capital, counted, listed

T = TypeVar("T")
Part: TypeAlias = Need | TrajectoryRule | DurationLimit | TimeConstraint

_FEW_STEPS = 8
"""If the conflict has more steps than this, it names them, but not their durations and conditions."""
_WORK = 0.2
"""The solver's work for one test. If that is not enough for a proof, the part stays in the conflict."""


def conflict_in(model: OrderModel, seconds: float, seed: int) -> list[str]:
    """Sentences on a small conflict in a model that has no solution. After `seconds` it is made no smaller."""
    requirements, expires = model.requirements, monotonic() + seconds

    def is_conflict(parts: Sequence[Part]) -> bool:
        if monotonic() > expires:
            return False
        smaller = OrderModel(_only(requirements, parts), model.query, LARGE, None, rough=model.rough)
        limits = SolverLimits(max(expires - monotonic(), 0), _WORK)
        return any(report.bound == inf for report in reports(smaller, limits, seed))

    # Whole steps are left out first, since that removes many parts with each test. Single parts come next.
    parts: dict[int, list[Part]] = defaultdict(list)
    optional = filter(_is_optional, requirements.constraints)
    for part in chain(optional, requirements.durations, requirements.needs, requirements.rules):
        parts[_owner(part)].append(part)
    general = parts.pop(0, [])

    def of(steps: Sequence[int]) -> list[Part]:
        return [*(part for step in steps for part in parts[step]), *general]

    steps = _shrunk(sorted(parts), lambda kept: is_conflict(of(kept)))
    if len(steps) <= _FEW_STEPS:
        return list(_in_words(requirements, _shrunk(of(steps), is_conflict)))
    own = [part for step in steps for part in parts[step]]
    general = _shrunk(general, lambda kept: is_conflict([*kept, *own]))
    numbers = f"{counted(len(steps), 'step')} of the {len(requirements.encoding.numbers):,}"
    windows = [part for part in own if isinstance(part, Within)]
    return [
        f"These {numbers} already forbid it, whenever the others happen: {listed(steps, most=60)}.",
        *sentences(requirements.encoding, windows[:_FEW_STEPS]),
        *_in_words(requirements, general[:_FEW_STEPS]),
    ]


def _shrunk(items: Sequence[T], is_enough: Callable[[Sequence[T]], bool]) -> list[T]:
    """The items without all that can be left out. Large runs of items are tried first, then ever smaller ones."""
    kept, size = list(items), len(items)
    while size:
        for first in reversed(range(0, len(kept), size)):
            if is_enough(rest := kept[:first] + kept[first + size :]):
                kept = rest
        size = 0 if size == 1 else (min(size, len(kept)) + 1) // 2
    return kept


def _is_optional(constraint: TimeConstraint) -> bool:
    """Whether a reader would count the constraint as a reason."""
    if isinstance(constraint, Gap):
        return constraint.origin.kind in ("shortest", "longest") and constraint.least != 0
    return constraint.origin.kind not in ("zero", "literal")


def _owner(part: Part) -> int:
    """The step that the part belongs to, or 0 for a part of the task."""
    if isinstance(part, TrajectoryRule):
        return 0
    return part.step if isinstance(part, Need | DurationLimit) else step_of(part[0])


def _only(requirements: Requirements, parts: Sequence[Part]) -> Requirements:
    kept = set(map(id, parts))
    constraints: list[TimeConstraint] = []
    for constraint in requirements.constraints:
        if id(constraint) in kept or not _is_optional(constraint):
            constraints.append(constraint)
        elif isinstance(constraint, Gap) and constraint.origin.kind == "shortest":
            # A step whose duration is left out still ends no earlier than it starts.
            constraints.append(constraint._replace(least=0))
    return replace(
        requirements,
        constraints=constraints,
        durations=[part for part in parts if isinstance(part, DurationLimit)],
        needs=[part for part in parts if isinstance(part, Need)],
        rules=[part for part in parts if isinstance(part, TrajectoryRule)],
    )


def _in_words(requirements: Requirements, parts: Sequence[Part]) -> Iterator[str]:
    encoding = requirements.encoding
    holds = {hold.need for each in requirements.resources if each.kind != "token" for hold in each.holds}
    said: list[str] = []
    for part in parts:
        if isinstance(part, TrajectoryRule):
            said.append(f"The plan must keep {rule_name(part.constraint)}.")
        elif isinstance(part, DurationLimit):
            bounds = encoding.trace.actions[part.step - 1].bounds
            said.append(f"The duration of {step_name(encoding, part.step)} must meet {listed(bounds)}.")
        elif not isinstance(part, Need):
            said += sentences(encoding, [part])
        elif not part.step or part not in holds:
            said.append(_need_in_words(requirements, part))
    yield from dict.fromkeys(said)
    for resource in requirements.resources:
        yield from _resource_in_words(requirements, resource, parts)


def _need_in_words(requirements: Requirements, need: Need) -> str:
    if need.rule:
        return f"The plan must keep {rule_name(need.rule)}."
    encoding, formula, when = requirements.encoding, need.formula, CONDITION_FAULTS[need.moment][1]
    text = shorten(str(need.condition), 200, placeholder=" ...")
    if isinstance(formula, Fact):
        text = str(formula.atom if formula.value else Not(formula.atom))
    sentence = f"The goal needs {text}"
    if need.step:
        sentence = f"{capital(step_name(encoding, need.step))} needs {text} {when}"
    if not isinstance(formula, Fact):
        return f"{sentence}."
    # If the fact holds at first, what matters is who undoes it. If not, who provides it.
    is_initial = formula.atom in requirements.initial.facts
    writers = (w.point for w in requirements.writes[formula.atom] if (w.use == "adds") != is_initial)
    names = listed([point_name(encoding, point) for point in writers if point != need.first], most=3)
    if is_initial != formula.value:
        return f"{sentence}, which {f'only {names} can provide' if names else 'nothing provides'}."
    return f"{sentence}, which is undone by {names}." if names else f"{sentence}."


def _resource_in_words(
    requirements: Requirements, resource: Resource, parts: Sequence[Part]
) -> Iterator[str]:
    needs, owners = {part for part in parts if isinstance(part, Need)}, set(map(_owner, parts))
    holds = sorted(hold for hold in resource.holds if hold.need in needs and hold.step in owners)
    names = capital(listed([step_name(requirements.encoding, hold.step) for hold in holds], _FEW_STEPS))
    if len(holds) > 1 and resource.kind == "token":
        yield f"{names} cannot overlap, since each uses up a fact such as {resource.variable}, and only one holds."
    elif holds and resource.kind == "lock":
        yield f"{names} must have {resource.variable} {'one at a time' if len(holds) > 1 else 'while it runs'}."
    elif holds and resource.kind == "stock":
        assert isinstance(resource.variable, Fluent)
        scale = requirements.digits[resource.variable].scale
        amounts = [decimal(Fraction(hold.amount, scale)) for hold in holds]
        capacity = decimal(Fraction(resource.capacity, scale))
        yield f"{names} must have {listed(amounts, _FEW_STEPS)} of {resource.variable}, which has room for {capacity}."
