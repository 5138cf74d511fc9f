"""Replacing one step with another action, or with a sequence of actions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import islice

from dialogue.questions.answers import named, of_known_step, unanswered
from dialogue.questions.purpose import achieves_something_new
from dialogue.questions.question import Answer, Case
from dialogue.questions.steps import achievements, state_before
from planning.model.domain import Moment
from planning.model.expression import Clock, Condition, Not, Variable, conjunction, is_literal, reads, walk
from planning.model.ground import GroundAction, ground, ground_goals
from planning.model.norm import Deadline, Forbid
from planning.model.plan import Plan, Step, shifted
from planning.model.problem import TimedLiteral
from planning.model.task import Task
from planning.reachability import reachable, unsolvable
from planning.simulation.happenings import Act
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.support import causal_links
from planning.timing import reschedule
from planning.words import capital, listed

_SINGLE_ACTIONS = 200
"""How many single actions are tried before the planner is asked."""
_SEQUENCES = (1, 3)
"""How many plans each search asks for. The first plan usually fits, and proving that there are no more is slow."""


@of_known_step
def has_substitute(case: Case, step: int, _: GroundAction) -> Answer:
    """Yes, with the whole new plan as witness, if other steps achieve the same and the rest of the plan works."""
    name, before = named(case, step), state_before(case.run, step)
    wanted = [condition for condition in achievements(case.run, step) if not before.holds(condition)]
    if not wanted and not achieves_something_new(case, step).value:
        because = f"{capital(name)} achieves nothing new, so there is nothing to stand in for."
        return Answer(False, (because,))
    # A no needs a proof. So it rests only on what the rest of the plan cannot do without.
    needed = _needed(case, step)
    if needed and unsolvable(_gap_task(case, step, needed)) and not _awaits_numbers(case, step):
        return Answer(False, (f"From where {name} starts, nothing else can bring about {listed(needed)}.",))
    # A substitute for all that the step achieves is tried first, and then one for only what is needed.
    for aims in filter(None, dict.fromkeys(map(tuple, (wanted, needed)))):
        for substitute in _substitutes(case, _gap_task(case, step, list(aims))):
            if witness := _with_substitute(case, step, substitute):
                others = listed(other.action for other in substitute.steps) or "waiting"
                because = f"In place of {name}, {others} would bring about {listed(aims)}."
                return Answer(True, (because,), witness)
    raise unanswered(case, f"Nothing was found that takes the place of {name}, nor a proof that nothing can.")


def _needed(case: Case, step: int) -> list[Condition]:
    """The conditions of later steps and of the goal that only this step makes true.

    A substitute must bring these about. It may leave out the rest of what the step achieves.
    """
    run, before, begins = case.run, state_before(case.run, step), case.run.plan.step(step).start
    events = (act.event for h in run.happenings if h.time >= begins - case.tolerance for act in h.acts)
    snaps = [event.snap for event in events if event.step not in (0, step)]
    supplied = {c for s in snaps for c in (*s.adds, *map(Not, s.deletes), *(e.change for e in s.guarded))}
    written = frozenset[Variable]().union(*(snap.writes for snap in snaps))

    def asked_by(consumer: int | None) -> Iterable[Condition]:
        action = run.actions[consumer - 1] if consumer else None
        return action.conditions if action else ground_goals(run.task)

    def has_another_source(condition: Condition) -> bool:
        if is_literal(condition):
            return condition in supplied
        return Clock.DURATION in walk(condition) or not written.isdisjoint(reads(condition))

    links = (link for link in causal_links(run) if link.producer == step != link.consumer)
    asked = dict.fromkeys(c for link in links for c in asked_by(link.consumer) if link.variable in reads(c))
    return [c for c in asked if not before.holds(c) and not has_another_source(c)]


def _gap_task(case: Case, step: int, wanted: list[Condition]) -> Task:
    """The task of achieving `wanted` without the step's action. Time 0 is the step's start.

    The later effects of the running steps become timed literals.
    """
    task, own, before = case.task, case.run.plan.step(step), state_before(case.run, step)
    timed = [literal for literal in task.problem.timed if literal.time >= own.start]
    for act in _pending(case, step):
        other = case.run.plan.step(act.event.step)
        time = other.start if act.event.moment is Moment.START else other.end
        timed += [TimedLiteral(time, fact, fact in act.adds) for fact in act.adds | act.deletes]
    problem = replace(
        task.problem,
        facts=frozenset(before.facts),
        values=before.values,
        timed=tuple(sorted(literal._replace(time=literal.time - own.start) for literal in timed)),
        goal=conjunction(wanted),
        constraints=(),
        timed_values=tuple(
            t._replace(time=t.time - own.start) for t in task.problem.timed_values if t.time >= own.start
        ),
        preferences=(),
    )
    # Constraints and deadlines are left out. That only adds plans, so a proof that there is none still holds.
    norms = [norm for norm in task.norms if not isinstance(norm, Deadline)]
    return Task(replace(task.domain, constraints=()), problem, (*norms, Forbid("another-way", own.action)))


def _pending(case: Case, step: int) -> Iterator[Act]:
    """The acts still to come, when this step starts, of the other steps that start no later."""
    plan, reached = case.run.plan, False
    for happening in case.run.happenings:
        reached = reached or any(act.event.step == step for act in happening.acts)
        for act in happening.acts if reached else ():
            if act.event.step not in (0, step) and plan.step(act.event.step).start <= plan.step(step).start:
                yield act


def _awaits_numbers(case: Case, step: int) -> bool:
    """Whether a running step will still update a fluent that a condition reads. No timed literal can express that."""
    updated = {update.fluent.name for act in _pending(case, step) for update in act.updates}
    running = (case.run.actions[act.event.step - 1] for act in _pending(case, step))
    updated.update(fluent.name for action in running if action for fluent in action.throughout.writes)
    conditions = (timed.condition for a in case.task.domain.actions.values() for timed in a.conditions)
    return any(variable.name in updated for variable in reads(*case.task.domain.with_bodies(conditions)))


def _substitutes(case: Case, gap: Task) -> Iterator[Plan]:
    """Plans for the gap task: waiting, then single actions, then whatever the planner finds."""
    if check(gap, Plan(), case.tolerance).valid:
        yield Plan()
    wanted = reads(gap.problem.goal)
    actions = (ground(gap, call) for call in sorted(reachable(gap).calls))
    useful = (action for action in actions if not wanted.isdisjoint(action.writes))
    for action in islice(useful, _SINGLE_ACTIONS):
        alone = with_own_durations(gap, Plan((Step(Fraction(0), action.call, case.epsilon),)))
        if timed := reschedule(gap, alone.plan, epsilon=case.epsilon):
            yield timed
    if case.find:
        for count in _SEQUENCES:
            yield from (found := case.find(gap, case.prefers[:1], count))
            if not found:
                return


def _with_substitute(case: Case, step: int, substitute: Plan) -> Plan | None:
    """The plan with the substitute in place of the step, and the later steps delayed. None if that is not valid."""
    plan, own = case.run.plan, case.run.plan.step(step)
    delay = max(substitute.makespan + own.start - own.end, Fraction(0))
    kept = [other for number, other in enumerate(plan.steps, 1) if number != step]
    # The steps that began after this one ended are put off by as much as the substitute takes longer.
    later = [other for other in kept if other.start >= own.end and other.start > own.start]
    earlier = kept[: len(kept) - len(later)]
    spliced = Plan((*earlier, *shifted(later, delay), *shifted(substitute.steps, own.start)))
    return reschedule(within_deadline(case), spliced, epsilon=case.epsilon, tolerance=case.tolerance)


def within_deadline(case: Case) -> Task:
    """The asker's task, with the deadline that came with the question as one more norm."""
    return case.task if case.deadline is None else case.task.with_norms(Deadline("deadline", case.deadline))
