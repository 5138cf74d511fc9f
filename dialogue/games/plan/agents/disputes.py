"""Planning when beliefs stay in dispute: what is known of the other agents' models, and plans that suit them all."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import believing, defining, definition, holding_for_all, topic
from dialogue.beliefs.definitions import strictest
from dialogue.beliefs.settlement import Settlement
from planning.model.expression import Atom, Fluent, Variable
from planning.model.norm import Avoid
from planning.model.plan import Plan
from planning.model.task import Task
from planning.reachability import unworkable
from planning.simulation.run import Run
from planning.simulation.simulator import with_own_durations
from planning.timing import reschedule

_PASSES = 6
"""To suit one model, a plan may be postponed out of another's window. It is postponed at most this often."""


def workable(task: Task, plan: Plan) -> Run | None:
    """A valid run of the plan in the task, or None. The plan is rescheduled only if its own start times fail."""
    run = with_own_durations(task, plan)
    if run.valid:
        return run
    mended = reschedule(task, plan)
    return None if mended is None else with_own_durations(task, replace(mended, name=plan.name))


def suiting_all(models: Sequence[Task], run: Run) -> Run | None:
    """The run of the same plan in the first model, postponed until it works in all. None if it does not."""
    plan = run.plan
    for _ in range(_PASSES):
        runs = [run if m is run.task and plan is run.plan else with_own_durations(m, plan) for m in models]
        if (failing := next((each for each in runs if not each.valid), None)) is None:
            return runs[0]
        starts = [step.start for step in plan.steps]
        if unworkable(failing) or (later := reschedule(failing.task, plan, not_before=starts)) is None:
            return None
        plan = later
    return None


def rival_models(task: Task, ties: Sequence[Settlement]) -> list[Task]:
    """The other versions of the task: one for each different set of claims on the tied beliefs."""
    agents = sorted({agent for tie in ties for agent in tie.positions})
    views = {tuple(tie.final(agent).claim for tie in ties): agent for agent in agents}
    models = (believing(task, [tie.final(agent) for tie in ties]) for agent in views.values())
    return [model for model in models if model is not task]


def blocking_ties(task: Task, ties: Sequence[Settlement], plan: Plan) -> list[str]:
    """A minimal set of the disputed topics that stop the plan from working in the rivals of this task."""
    harmless: list[Settlement] = []
    blocking = []
    for tie in ties:
        # A tie is tested together with the harmless ones, since two that are harmless alone may block the plan.
        if all(workable(rival, plan) for rival in rival_models(task, [*harmless, tie])):
            harmless.append(tie)
        else:
            blocking.append(tie.about)
    return sorted(blocking)


def broken_norms(run: Run) -> list[str]:
    return list(dict.fromkeys(f"the norm {fault.norm.name}" for fault in run.faults if fault.norm))


def needs_denied_fact(plan: Plan, rivals: Sequence[Task], disputed: Collection[str]) -> bool:
    """Whether the plan fails in a rival model on disputed facts that never change, so that no schedule can help."""

    def is_denied(variable: Variable, rival: Task) -> bool:
        is_disputed = isinstance(variable, Atom) and str(variable) in disputed
        return is_disputed and rival.domain.is_static(variable) and variable not in rival.timelines

    faults = ((rival, fault) for rival in rivals for fault in with_own_durations(rival, plan).faults)
    return any(f.variables and all(is_denied(v, rival) for v in f.variables) for rival, f in faults)


def cautious(task: Task, ties: Sequence[Settlement]) -> Task:
    """A task whose plans are likely to work whoever is right about the tied beliefs.

    A disputed fact that never changes is avoided. A disputed fact that changes holds only when all agents say that
    it does. An action has the conditions of all its definitions. Fluents stay as they are.
    """
    for tie in ties:
        subject = topic(task, tie.about)
        held = [belief for belief in tie.positions.values() if belief.claim is not None]
        if isinstance(subject, str):
            for belief in held:
                task = defining(task, [strictest(task.domain.actions[subject], definition(task, belief))])
        elif isinstance(subject, Atom):
            if task.domain.is_static(subject) and not any(belief.is_timed for belief in held):
                task = task.with_norms(Avoid("disputed", subject))
            else:
                task = believing(task, [Belief(tie.about, holding_for_all(b.claim for b in held if b.claim))])
    return task


def fallback_tasks(task: Task, ties: Sequence[Settlement]) -> Iterator[Task]:
    """The tasks to search when the `cautious` task gives no plan that all agents accept.

    First comes the cautious task with each rival's values of the disputed fluents, then the cautious task that
    avoids those fluents, then each rival model.
    """
    numeric = [tie for tie in ties if isinstance(topic(task, tie.about), Fluent)]
    careful = cautious(task, ties)
    yield from rival_models(careful, numeric)
    fluents = [subject for tie in numeric if isinstance(subject := topic(task, tie.about), Fluent)]
    if fluents:
        yield careful.with_norms(*(Avoid("disputed", fluent) for fluent in fluents))
    yield from rival_models(task, ties)
