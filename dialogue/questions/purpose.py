"""What a step is for: what it achieves, whether the plan needs that, and what else could achieve it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import islice, pairwise

from dialogue.questions.question import Answer, Case, no
from planning.model.domain import Moment
from planning.model.expression import (
    Atom,
    Compare,
    Condition,
    Fluent,
    Not,
    Number,
    TimeTerm,
    Variable,
    conjunction,
    is_literal,
    reads,
    walk,
)
from planning.model.ground import GroundAction, ground, ground_goals
from planning.model.norm import Deadline, Forbid
from planning.model.plan import Plan, Step, shifted
from planning.model.problem import TimedLiteral
from planning.model.task import Task
from planning.reachability import reachable, unsolvable
from planning.simulation.happenings import Act, Happening
from planning.simulation.run import Run
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.state import State
from planning.simulation.support import causal_links
from planning.simulation.trajectory import values_at
from planning.simulation.valuation import score
from planning.timing import reschedule
from planning.words import capital, listed

_PASSES = 20
"""The most rounds of leaving out the steps that fail because an earlier step was left out."""
_LINKS_SHOWN = 6
_SINGLE_ACTIONS = 200
"""How many single actions are tried before the planner is asked."""
_SEQUENCES = (1, 3)
"""How many plans each search asks for. The first plan usually fits, and proving that there are no more is slow."""


def of_known_step(answering: Callable[[Case, int, GroundAction], Answer]) -> Callable[[Case, int], Answer]:
    """Answer from the step's ground action. If the asker's model has no such action, the answer is no."""

    def answer(case: Case, step: int) -> Answer:
        if action := case.run.actions[step - 1]:
            return answering(case, step, action)
        return no(*(fault.message for fault in case.run.faults if fault.step == step))

    return answer


def acts_of(run: Run, step: int) -> dict[Moment, tuple[Happening, Act]]:
    """What the step did at its start and, if it has one, at its end."""
    return {
        act.event.moment: (happening, act)
        for happening in run.happenings
        for act in happening.acts
        if act.event.step == step
    }


def state_before(run: Run, step: int) -> State:
    """The state in which the step starts."""
    for index, happening in enumerate(run.happenings):
        if any(act.event.step == step for act in happening.acts):
            return next(run.walk(index)).before
    # A step that names no action has no happening.
    return run.final.copy()


def achievements(run: Run, step: int) -> list[Condition]:
    """What the step achieves: the facts that it adds, except those that it deletes at its start.

    If there are no such facts, the result is the facts that the step deletes, and the levels that it brings
    fluents to.
    """
    acts = acts_of(run, step)
    borrowed = acts[Moment.START][1].deletes  # A lock that is taken and given back is no achievement.
    added = {fact for _, act in acts.values() for fact in act.adds}
    if added - borrowed:
        return [*sorted(added - borrowed)]
    deleted = {fact for _, act in acts.values() for fact in act.deletes}
    found: list[Condition] = [Not(fact) for fact in sorted(deleted - added)]
    before = state_before(run, step).values
    levels = {u.fluent: happening.values[u.fluent] for happening, act in acts.values() for u in act.updates}
    if (action := run.actions[step - 1]) and action.throughout.writes:
        flowing = sorted(fluent for fluent in action.throughout.writes if isinstance(fluent, Fluent))
        levels |= values_at(run, acts[Moment.END][0].time, flowing)
    for fluent, level in levels.items():
        if level is not None:
            old = before.get(fluent, level)
            # A substitute may go further in the same direction.
            symbol = ">=" if level > old else "<=" if level < old else "="
            found.append(Compare(symbol, fluent, Number(level)))
    return found


@of_known_step
def serves(case: Case, step: int, _: GroundAction) -> Answer:
    """Whether the step serves the goal or a value.

    The answer is no if the plan stays valid, and no worse on any value, without the step and the steps that then
    cannot run.
    """
    shorter, dropped = _without(case, step)
    if shorter.valid:
        if worse := _worse_without(case, step, shorter):
            return case.yes(worse)
        left_out = listed(case.named(number) for number in sorted(dropped))
        because = f"Without {left_out} the plan is valid, and no worse."
        return Answer(False, (because,), shorter.plan, good=False)
    if chain := _chain(case, step):
        return case.yes(*chain)
    if loss := _loss(case, step):
        return case.yes(loss)
    return no(f"As the plan stands, no chain of causal links leads from {case.named(step)} to the goal.")


@of_known_step
def achieves_something_new(case: Case, step: int, _: GroundAction) -> Answer:
    """Whether the step makes something true that was not, or the plan is worse without it."""
    name, before = case.named(step), state_before(case.run, step)
    achieved = achievements(case.run, step)
    if new := [condition for condition in achieved if not before.holds(condition)]:
        return case.yes(f"{capital(name)} brings about {listed(new)}, which did not hold before it.")
    if loss := _loss(case, step):
        return case.yes(loss)
    if achieved:
        return no(f"All that {name} achieves holds before it starts: {listed(achieved)}.")
    return no(f"{capital(name)} leaves everything as it was.")


def _loss(case: Case, step: int) -> str | None:
    """A sentence on what goes wrong, or gets worse, when only this step is left out. None if nothing does."""
    steps, name = case.run.plan.steps, case.named(step)
    shorter = check(case.task, Plan(steps[: step - 1] + steps[step:]), case.tolerance)
    known = {(fault.kind, fault.condition) for fault in case.run.faults}
    if new := [fault for fault in shorter.faults if (fault.kind, fault.condition) not in known]:
        problem = f"lacks {new[0].condition}" if new[0].condition else "is not valid"
        return f"Without {name} the plan {problem}."
    return _worse_without(case, step, shorter)


def _worse_without(case: Case, step: int, shorter: Run) -> str | None:
    """A sentence that names the values on which the plan does worse without the step, if there are any."""
    worse = [value.name for value in case.prefers if score(shorter, [value]) > score(case.run, [value])]
    return f"Without {case.named(step)} the plan does worse on {listed(worse)}." if worse else None


def _without(case: Case, step: int) -> tuple[Run, set[int]]:
    """The run without the step and the steps that then fail, and the numbers of all the steps left out."""
    steps, dropped = case.run.plan.steps, {step}
    for _ in range(_PASSES):
        kept = [number for number in range(1, len(steps) + 1) if number not in dropped]
        run = check(case.task, Plan(tuple(steps[number - 1] for number in kept)), case.tolerance)
        # A fault with no step is a missed goal or a broken norm, which leaving out more steps is unlikely to mend.
        if run.valid or any(fault.step is None for fault in run.faults):
            break
        dropped |= {kept[fault.step - 1] for fault in run.faults if fault.step}
    return run, dropped


def _chain(case: Case, step: int) -> list[str]:
    """The shortest chain of causal links from the step to the goal, in words. Facts are preferred to fluents."""
    import networkx  # Slow to import, and no other question needs it.

    # Of two links between the same steps the graph keeps the last, so facts go last.
    links = sorted(causal_links(case.run), key=lambda link: isinstance(link.variable, Atom))
    graph: networkx.DiGraph[int] = networkx.DiGraph()
    goal, ids = len(case.plan.steps) + 1, case.task.step_ids(case.plan)
    graph.add_nodes_from([step, goal])
    for producer, variable, consumer in links:
        # A fluent weighs more than any whole chain of facts.
        weight = 1 if isinstance(variable, Atom) else goal
        graph.add_edge(producer, consumer or goal, variable=variable, weight=weight)
    if not networkx.has_path(graph, step, goal):
        return []
    chain = [
        f"{capital(case.named(producer))} supplies {graph.edges[producer, consumer]['variable']} "
        f"to {'the goal' if consumer == goal else f'step {ids[consumer - 1]}'}."
        for producer, consumer in pairwise(networkx.shortest_path(graph, step, goal, "weight"))
    ]
    if len(chain) > _LINKS_SHOWN + 1:
        chain[_LINKS_SHOWN - 1 : -1] = [f"The chain goes on through {len(chain) - _LINKS_SHOWN} more steps."]
    return chain


@of_known_step
def has_substitute(case: Case, step: int, _: GroundAction) -> Answer:
    """Yes, with the whole new plan as witness, if other steps achieve the same and the rest of the plan works."""
    name, before = case.named(step), state_before(case.run, step)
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
    raise case.unanswered(f"Nothing was found that takes the place of {name}, nor a proof that nothing can.")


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
        return TimeTerm.DURATION in walk(condition) or not written.isdisjoint(reads(condition))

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
    return reschedule(case.with_deadline, spliced, epsilon=case.epsilon, tolerance=case.tolerance)
