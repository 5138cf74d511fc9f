"""One model that is as strict as all the agents' final models together, for questions about the agreed plan."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import belief_in, believing, defining, holding_for_all, holdings
from dialogue.beliefs.definitions import strictest
from dialogue.beliefs.terms import extended, vocabulary
from planning.model.expression import Atom, conjunction, conjuncts
from planning.model.known_times import StepKey, step_numbers
from planning.model.norm import Always, DueTime
from planning.model.numbers import TOLERANCE
from planning.model.plan import Plan
from planning.model.task import Task
from planning.model.uncertain import DurationRange, Uncertain
from planning.simulation.simulator import with_own_durations
from planning.timing.news import News, informed


def joint_task(models: Sequence[Task], plan: Plan, news: News | None = None) -> Task:
    """The task in which to ask about an agreed plan. `news` is what the plan has allowed for, if it is running.

    Where the models give a step different durations, the task has the range between them as an uncertain duration.
    """

    def running(model: Task) -> Task:
        return informed(model, plan, news) if news else model

    durations: dict[StepKey, list[Fraction]] = defaultdict(list)
    for model in models:
        own = with_own_durations(running(model), plan).plan
        for key, step in zip(step_numbers(own.steps), own.steps, strict=True):
            if step.duration:
                durations[key].append(step.duration)
    ranges = {key: DurationRange(min(each), max(each)) for key, each in durations.items()}
    differing = {key: own for key, own in ranges.items() if own.width > TOLERANCE}

    task = running(_joint_model(models, plan))
    uncertain = [each for model in models for each in model.problem.uncertain]
    uncertain += [Uncertain(key.action, own) for key, own in differing.items()]
    known = replace(task.problem.known, shortest={key: own.shortest for key, own in differing.items()})
    return task.with_problem(known=known, uncertain=tuple(dict.fromkeys(uncertain)))


def _joint_model(models: Sequence[Task], plan: Plan) -> Task:
    """A fact holds when it holds for all, an action has everyone's conditions, and all goals and norms count.

    Where the models differ on a number or a duration, the one that makes the plan's steps last longest counts. If the
    plan fails in that blend, which is no agent's own model, the result is the model in which it lasts longest.
    """
    distinct = [model for place, model in enumerate(models) if model not in models[:place]]
    if len(distinct) == 1:
        return distinct[0]
    norms = tuple(dict.fromkeys(norm for model in distinct for norm in model.norms))
    blend = _blend(distinct, plan)
    # A norm with a condition may have words that another agent's model lacks.
    readable = [norm for norm in norms if not isinstance(norm, Always | DueTime)]
    candidates = [blend.with_norms(*norms), *(model.with_norms(*readable) for model in distinct)]
    if with_own_durations(candidates[0], plan).valid:
        return candidates[0]
    return max(candidates, key=lambda task: _caution(task, plan))


def _blend(models: Sequence[Task], plan: Plan) -> Task:
    # All the names, actions and goals of any model.
    first = reduce(extended, map(vocabulary, models[1:]), models[0])
    lacking = {name: action for model in models for name, action in model.domain.actions.items()}
    task = defining(first, [action for name, action in lacking.items() if name not in first.domain.actions])
    goals = dict.fromkeys(goal for model in models for goal in conjuncts(model.problem.goal))
    task = task.with_problem(goal=conjunction(goals))
    # A fact must hold for all. A number that the plan reads is a choice, which is made below.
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
    # An action has the conditions of every version, and the duration of the most cautious.
    for name in sorted({call.name for call in plan.actions}):
        versions = list(dict.fromkeys(m.domain.actions[name] for m in models if name in m.domain.actions))
        if len(versions) > 1:
            options = (defining(task, [reduce(strictest, versions, version)]) for version in versions)
            task = max(options, key=lambda each: _caution(each, plan))
    return task


def _caution(task: Task, plan: Plan) -> tuple[bool, Fraction]:
    """Higher is more cautious: the plan is still valid, and its steps last longer."""
    run = with_own_durations(task, plan)
    return run.valid, sum((step.end - step.start for step in run.plan.steps), Fraction(0))
