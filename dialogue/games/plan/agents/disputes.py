"""Living with beliefs that stay in dispute: the others' models as far as they are known, and planning for all."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import believing, defining, definition, timeline, topic
from dialogue.beliefs.definitions import strictest
from dialogue.beliefs.settlement import Settlement
from dialogue.support.wire import number_text
from planning.model.expression import Atom, Fluent
from planning.model.norm import Avoid
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import with_own_durations
from planning.timing import reschedule


def workable(task: Task, plan: Plan) -> Run | None:
    """The plan's valid run in the task: at its own start times if those do, else rescheduled."""
    run = with_own_durations(task, plan)
    if run.valid:
        return run
    mended = reschedule(task, plan)
    return None if mended is None else with_own_durations(task, replace(mended, name=plan.name))


def rival_models(task: Task, ties: Sequence[Settlement]) -> list[Task]:
    """The task as each other agent would have it, on the disputed beliefs alone."""
    agents = sorted({agent for tie in ties for agent in tie.positions})
    views = {tuple(tie.final(agent).claim for tie in ties): agent for agent in agents}
    models = (believing(task, [tie.final(agent) for tie in ties]) for agent in views.values())
    return [model for model in models if model is not task]


def founders_on_a_tie(plan: Plan, rivals: Sequence[Task], disputed: Collection[str]) -> bool:
    """Whether someone has already denied a fact that the plan needs, at whatever times it runs."""
    for rival in rivals:
        for fault in with_own_durations(rival, plan).faults:
            if fault.variables and all(
                isinstance(v, Atom)
                and str(v) in disputed
                and rival.domain.is_static(v)
                and v not in rival.timelines
                for v in fault.variables
            ):
                return True
    return False


def cautious(task: Task, ties: Sequence[Settlement]) -> Task:
    """A task whose plans are likely to work whoever is right.

    A disputed fact that never changes is avoided; one that does change holds only when all say that it does.
    An action has the conditions of all its definitions. Fluents stay as they are.
    """
    for tie in ties:
        subject = topic(task, tie.about)
        held = [belief for belief in tie.positions.values() if belief.claim is not None]
        if isinstance(subject, str):
            for belief in held:
                task = defining(task, [strictest(task.domain.actions[subject], definition(task, belief))])
        elif (
            isinstance(subject, Atom) and task.domain.is_static(subject) and not any(b.is_timed for b in held)
        ):
            task = task.with_norms(Avoid("disputed", subject))
        elif isinstance(subject, Atom):
            task = believing(task, [Belief(tie.about, _common_windows(subject, held))])
    return task


def other_readings(task: Task, ties: Sequence[Settlement]) -> Iterator[Task]:
    """Tasks to try when the cautious one gives nothing that all accept: with each rival's numbers, then with none."""
    numeric = [tie for tie in ties if isinstance(topic(task, tie.about), Fluent)]
    careful = cautious(task, ties)
    yield from rival_models(careful, numeric)
    fluents = [subject for tie in numeric if isinstance(subject := topic(task, tie.about), Fluent)]
    if fluents:
        yield careful.with_norms(*(Avoid("disputed", fluent) for fluent in fluents))
    yield from rival_models(task, ties)


def _common_windows(fact: Atom, beliefs: Sequence[Belief]) -> str:
    """The claim that the fact holds just when all of these say that it does."""
    timelines = [timeline(fact, belief.claim or "") for belief in beliefs]

    def agreed_at(time: Fraction) -> bool:
        return all([first, *(t.holds for t in turns if t.time <= time)][-1] for first, turns in timelines)

    holds = agreed_at(Fraction(-1))
    claim = [str(holds).lower()]
    for time in sorted({turn.time for _, turns in timelines for turn in turns}):
        if agreed_at(time) != holds:
            holds = not holds
            claim.append(f"{str(holds).lower()} from {number_text(time)}")
    return ", ".join(claim)
