"""One model that is as strict as all the agents' final models together, for questions about the agreed plan."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import belief_in, believing, defining, holding_for_all, holdings
from dialogue.beliefs.definitions import strictest
from dialogue.beliefs.terms import extended, vocabulary
from planning.model.expression import Atom, conjunction, conjuncts
from planning.model.known_times import StepKey, step_numbers
from planning.model.norm import Always
from planning.model.numbers import TOLERANCE
from planning.model.plan import Plan
from planning.model.task import Task
from planning.model.uncertain import DurationRange, Uncertain
from planning.simulation.simulator import with_own_durations


def joint_model(models: Sequence[Task], plan: Plan) -> Task:
    """A fact holds when it holds for all, an action has everyone's conditions, and all goals and norms count.

    Where the models differ on a number or a duration, the one that makes the plan's steps last longest counts. If the
    plan fails in that blend, which is no agent's own model, the result is the model in which it lasts longest.
    """
    distinct = [model for place, model in enumerate(models) if model not in models[:place]]
    if len(distinct) == 1:
        return distinct[0]
    norms = tuple(dict.fromkeys(norm for model in distinct for norm in model.norms))
    blend = _blend(distinct, plan)
    readable = [norm for norm in norms if not isinstance(norm, Always)]
    candidates = [blend.with_norms(*norms), *(model.with_norms(*readable) for model in distinct)]
    if with_own_durations(candidates[0], plan).valid:
        return candidates[0]
    return max(candidates, key=lambda task: _caution(task, plan))


def _blend(models: Sequence[Task], plan: Plan) -> Task:
    first = reduce(extended, map(vocabulary, models[1:]), models[0])
    lacking = {name: action for model in models for name, action in model.domain.actions.items()}
    task = defining(first, [action for name, action in lacking.items() if name not in first.domain.actions])
    goals = dict.fromkeys(goal for model in models for goal in conjuncts(model.problem.goal))
    task = task.with_problem(goal=conjunction(goals))
    used = {v for action in with_own_durations(task, plan).actions if action for v in action.reads}
    settled, choices = [], []
    for variable in sorted({variable for model in models for variable in holdings(model)}, key=str):
        about = str(variable)
        claims = list(dict.fromkeys(filter(None, (belief_in(model, about).claim for model in models))))
        is_fact = isinstance(variable, Atom) and len(claims) > 1
        settled.append(Belief(about, holding_for_all(claims) if is_fact else claims[0]))
        if len(claims) > 1 and not is_fact and variable in used:
            choices.append([Belief(about, claim) for claim in claims])
    task = believing(task, settled)
    for beliefs in choices:
        task = max((believing(task, [belief]) for belief in beliefs), key=lambda each: _caution(each, plan))
    for name in sorted({call.name for call in plan.actions}):
        versions = list(dict.fromkeys(m.domain.actions[name] for m in models if name in m.domain.actions))
        if len(versions) > 1:
            options = (defining(task, [reduce(strictest, versions, version)]) for version in versions)
            task = max(options, key=lambda each: _caution(each, plan))
    return task


def _caution(task: Task, plan: Plan) -> tuple[bool, Fraction]:
    run = with_own_durations(task, plan)
    return run.valid, sum((step.end - step.start for step in run.plan.steps), Fraction(0))


def _differing_durations(plans: Sequence[Plan]) -> Iterator[tuple[StepKey, Fraction, Fraction]]:
    """Each step to which these versions of one plan give different durations, with the shortest and the longest."""
    durations: dict[StepKey, list[Fraction]] = {}
    for plan in plans:
        for key, number in step_numbers(plan.steps).items():
            durations.setdefault(key, []).extend(filter(None, [plan.step(number).duration]))
    yield from (
        (key, min(own), max(own)) for key, own in durations.items() if own and max(own) - min(own) > TOLERANCE
    )


def with_estimates(task: Task, models: Sequence[Task], plan: Plan) -> Task:
    """The task that knows of the shorter estimates, and has each range of estimates as an uncertain duration."""
    differing = list(_differing_durations([with_own_durations(model, plan).plan for model in models]))
    stated = (each for model in models for each in model.problem.uncertain)
    ranges = (Uncertain(key.action, DurationRange(low, high)) for key, low, high in differing)
    known = replace(task.problem.known, shortest={key: low for key, low, _ in differing})
    return task.with_problem(known=known, uncertain=tuple(dict.fromkeys([*stated, *ranges])))
