"""Why a goal or a step is out of reach.

`unsolvable` proves that a task has no plan, and `unworkable` that no schedule of some steps is valid. `blockers`
searches back from the goal, for the facts and fluents that are missing on the way to it.
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from planning.model.domain import Action, Effect, Update, target
from planning.model.expression import (
    Atom,
    Binding,
    Compare,
    Condition,
    Derived,
    Fluent,
    TimeTerm,
    Variable,
    branches,
    conjuncts,
    could_be,
    reads,
    walk,
)
from planning.model.ground import (
    GroundAction,
    bind_quantity,
    binding_of,
    extensions,
    ground_goals,
    instantiate,
)
from planning.model.norm import Always, Avoid, Deadline, Forbid, rule_name
from planning.model.numbers import decimal
from planning.model.plan import Call
from planning.model.task import Task, per_task
from planning.reachability.earliest import Earliest, earliest
from planning.reachability.exploration import Reachable, fluents_needed, permitted, reachable, reachable_by
from planning.reachability.joins import Facts, Join
from planning.simulation.run import UNUSABLE_STEP, Run, faults_of
from planning.simulation.state import State
from planning.simulation.trajectory import ground_constraints
from planning.words import capital, listed

MAX_ACHIEVERS = 30_000
"""The most calls to examine. Calls that are nearest to the goal, and nearest to being applicable, come first."""


def unsolvable(task: Task) -> str | None:
    """A proof that the task has no plan, if its initial state or relaxed reachability gives one."""
    initial = State.initial(task)
    for norm in task.norms:
        if isinstance(norm, Always) and not initial.holds(instantiate(task, norm.condition, {})):
            return f"The initial state already breaks {rule_name(norm)}."
    found = reachable(task)
    goals = [goal for goal in ground_goals(task) if not found.possible(goal)]
    if not goals:
        return _too_late(task)
    causes = unprovided(task)
    norms = [f"{norm.name} ({norm})" for norm in task.norms if isinstance(norm, Forbid | Avoid)]
    under = f" under the {'norms' if len(norms) > 1 else 'norm'} {listed(norms)}" if norms else ""
    return f"The goal {listed(goals)} can never be reached{under}: {_lacks(causes) or 'no action brings it about'}."


def _lacks(variables: list[Variable]) -> str:
    """The words for these missing variables. Only `assign` can give a value to a fluent that has none."""
    facts = [variable for variable in variables if isinstance(variable, Atom)]
    fluents = [variable for variable in variables if isinstance(variable, Fluent)]
    causes = [f"nothing provides {listed(facts)}"] if facts else []
    if fluents:
        verb = "has" if len(fluents) == 1 else "have"
        causes.append(f"{listed(fluents)} {verb} no initial value, and nothing assigns one")
    return ", and ".join(causes)


def _too_late(task: Task) -> str | None:
    """A proof that deadlines or windows leave too little time to reach the goal, if there is one."""
    has_deadline = any(isinstance(norm, Deadline) for norm in task.norms)
    if not (has_deadline or task.problem.timed) or (relaxation := earliest(task)) is None:
        return None
    missed: set[Atom] = set()
    times = relaxation.times(missed=missed)
    if late := [goal for goal in relaxation.goals if goal not in times]:
        return f"The goal {listed(late)} cannot be reached in time, given {_time_limits(task, missed)}."
    return None


def _time_limits(task: Task, missed: Collection[Atom]) -> str:
    """The task's deadlines and the `missed` windows, as messages name them."""
    deadlines = [rule_name(norm) for norm in task.norms if isinstance(norm, Deadline)]
    return listed([*deadlines, *(f"the windows of {fact}" for fact in sorted(missed))])


def unworkable(run: Run) -> tuple[str, ...]:
    """Sentences that prove that no schedule of the run's steps is valid.

    The result is empty if no proof is found. That does not mean that a valid schedule exists.

    >>> from planning import check, parse_plan, parse_task
    >>> task = parse_task(
    ...     '''(define (domain kiln) (:predicates (dry) (fired))
    ...          (:action air :effect (dry)) (:action fire :precondition (dry) :effect (fired)))''',
    ...     "(define (problem pot) (:goal (fired)))",
    ... )
    >>> unworkable(check(task, parse_plan("(fire)")))
    ('Step 1 (fire) needs (dry), which these steps cannot bring about.',)
    >>> unworkable(check(task, parse_plan("(fire)\\n(air)")))
    ()
    """
    if unusable := faults_of(run, *UNUSABLE_STEP):
        return tuple(fault.message for fault in unusable)
    if run.task.problem.known.took:  # The proofs read only the model.
        return ()
    actions = [action for action in run.actions if action]
    found = reachable_by(run.task, run.plan.actions)
    proof = tuple(_out_of_reach(run, actions, found))
    return proof or tuple(_totals(run, actions)) or tuple(_late(run, found))


def _out_of_reach(run: Run, actions: list[GroundAction], found: Reachable) -> Iterator[str]:
    """The first step that can never run, or else the goals that can never hold."""
    for number, action in enumerate(actions, 1):
        if action.call not in found.calls:
            lacking = [c for c in action.conditions if not found.possible(c)]
            undefined = _undefined(found, action.reads | action.writes)
            needs = listed(dict.fromkeys(lacking)) or f"a value for {listed(undefined)}"
            yield f"{_name(run, number)} needs {needs}, which these steps cannot bring about."
            return
    if goals := [goal for goal in ground_goals(run.task) if not found.possible(goal)]:
        yield f"The goal needs {listed(goals)}, which these steps cannot bring about."


def _totals(run: Run, actions: list[GroundAction]) -> Iterator[str]:
    """Goals and constraints that fail in every order of the steps.

    If steps only increase and decrease a fluent by fixed amounts, its final value is the same in every order.
    """
    task, initial = run.task, State.initial(run.task)
    written = frozenset(task.timelines).union(*(action.writes for action in actions))
    # `sums` are those fluents. The run's final state gives their values, although the run is not valid.
    sums: set[Variable] = {variable for variable in written if isinstance(variable, Fluent)}
    sums -= {*task.timelines, *(fluent for action in actions for fluent in action.throughout.writes)}
    for snap in (snap for action in actions for snap in action.snaps):
        sums -= {effect.change.fluent for effect in snap.guarded if isinstance(effect.change, Update)}
        for update in snap.updates:
            fixed = written.isdisjoint(reads(update.amount)) and TimeTerm.DURATION not in walk(update.amount)
            if not (update.additive and fixed):
                sums.discard(update.fluent)
    for goal in ground_goals(run.task):
        if reads(goal) & written <= sums and not run.final.holds(goal):
            yield f"The goal needs {goal}, and in every order {_amounts(run, goal)}."
    for constraint, norm in ground_constraints(task):
        rule = rule_name(norm or constraint)
        for part in conjuncts(constraint.conditions[0]) if constraint.operator == "always" else ():
            if not initial.holds(part):
                yield f"The initial state already breaks {rule}."
            elif reads(part) & written <= sums and not run.final.holds(part):
                yield f"In every order {_amounts(run, part)}, which breaks {rule}."


def _late(run: Run, found: Reachable) -> Iterator[str]:
    """The first step that misses its windows or a deadline, even if it waits only for what it needs."""
    missed: set[Atom] = set()
    finished: set[Call] = set()
    Earliest(run.task, found).times(missed=missed, finished=finished)
    causes = _time_limits(run.task, missed)
    for number, step in enumerate(run.plan.steps, 1) if causes else ():
        if step.action not in finished:
            yield f"{_name(run, number)} cannot be done in time, given {causes}."
            return


def _name(run: Run, number: int) -> str:
    return capital(run.task.step_name(run.plan, number))


def _amounts(run: Run, condition: Condition) -> str:
    values = ((v, run.final.values.get(v)) for v in sorted(reads(condition)) if isinstance(v, Fluent))
    ends = (f"{v} ends {'with no value' if value is None else f'at {decimal(value)}'}" for v, value in values)
    return listed(ends) or "that fails"


def blockers(task: Task, wide: bool = False) -> list[Variable]:
    """The frontier of relaxed reachability on the way to the goal, nearest to the goal first.

    The frontier has each unreachable fact or undefined fluent that is the only thing missing for a relevant
    action. Everything that no action can supply counts together as one missing thing. The frontier also has each
    fact that the goal requires and no action achieves. With `wide`, or if the frontier is empty, the result is
    everything that the relevant actions lack.
    """
    lacks, required = _regression(task)
    frontier = {variable for variable in required if not lacks.get(variable)}
    for ways in lacks.values():
        for lacking in ways:
            if len(lacking) == 1 or not any(map(lacks.get, lacking)):
                frontier.update(lacking)
    return list(lacks) if wide or not frontier else [variable for variable in lacks if variable in frontier]


def unprovided(task: Task) -> list[Variable]:
    """The blockers that no action supplies, or all blockers if there are no such. Those that every plan needs lead."""
    (lacks, required), frontier = _regression(task), blockers(task)
    unsupplied = (variable for variable in frontier if not lacks[variable])
    return sorted(unsupplied, key=lambda v: (v not in required, isinstance(v, Fluent))) or frontier


@per_task
def _regression(task: Task) -> tuple[dict[Variable, list[list[Variable]]], list[Variable]]:
    """Two results of a search back from the goal.

    The first maps each missing variable to what each of its achievers lacks. The second lists the missing
    variables that every way to the goal requires.
    """
    goal = instantiate(task, task.problem.goal, {})
    facts = Facts(sorted(reachable(task).facts))
    pending = list(dict.fromkeys(_missing(task, goal)))
    lacks: dict[Variable, list[list[Variable]]] = {variable: [] for variable in pending}
    budget = MAX_ACHIEVERS
    for variable in pending:
        # No variable may use up the budget, and each gets at least one achiever.
        for lacking in islice(_achievers(task, facts, variable), max(1, budget // 8)):
            budget -= 1
            lacks[variable].append(lacking)
            pending += [other for other in lacking if other not in lacks]
            lacks.update({other: [] for other in lacking if other not in lacks})
    # A variable is required if the goal names it, or if every achiever of a required variable lacks it.
    required: list[Variable] = [part for part in conjuncts(goal) if isinstance(part, Atom) and part in lacks]
    for variable in required:
        first, *others = lacks[variable] or [[]]
        required += [v for v in first if v not in required and all(v in other for other in others)]
    return lacks, required


def _achievers(task: Task, facts: Facts, wanted: Variable) -> Iterator[list[Variable]]:
    """What each permitted call that would supply the variable lacks. Calls whose static conditions hold come first."""
    seen: set[Call] = set()
    for fitting in (True, False):
        for action in task.domain.actions.values():
            atoms = [t.condition for t in action.conditions if fitting and isinstance(t.condition, Atom)]
            for effect in action.effects:
                change, written = effect.change, target(effect.change)
                supplies = change.operator == "assign" if isinstance(change, Update) else change == written
                if not supplies or not could_be(written, wanted):
                    continue
                parameters = action.parameters + effect.variables
                fixed = filter(task.domain.is_static, atoms)
                for args in Join(task, facts, parameters, fixed, Atom("", written.args))(wanted.args):
                    call = Call(action.name, args[: len(action.parameters)])
                    if call not in seen and permitted(task, call):
                        seen.add(call)
                        yield list(
                            dict.fromkeys(_lacking(task, action, effect, binding_of(parameters, args)))
                        )


def _lacking(task: Task, action: Action, wanted: Effect, binding: Binding) -> Iterator[Variable]:
    """The unreachable facts and undefined fluents that the action needs, to have this effect under this binding."""
    for timed in action.conditions + wanted.guards:
        yield from _missing(task, instantiate(task, timed.condition, binding))
    quantities = [bind_quantity(limit.limit, binding) for limit in action.duration or ()]
    for effect in action.effects:
        for fluent in () if effect.guards else fluents_needed(effect.change):
            bindings = extensions(task, binding, effect.variables)
            quantities += (bind_quantity(fluent, full) for full in bindings)
    yield from _undefined(reachable(task), reads(*quantities))


def _missing(task: Task, condition: Condition, truth: bool = True) -> Iterator[Variable]:
    """The unreachable facts and undefined fluents that prevent the condition from having this truth value."""
    if reachable(task).possible(condition, truth):
        return
    match condition:
        case Atom():
            # A fact that cannot be made false is in the way, but it is not missing.
            yield from [condition] if truth else []
        case Compare():
            yield from _undefined(reachable(task), reads(condition))
        case Derived() if unfolded := condition.unfolded:
            yield from _missing(task, unfolded, truth)
        case Derived():
            for leaf in reachable(task).initial.deciding(condition):
                yield from _missing(task, leaf)
        case _:
            for part, wanted in branches(condition, truth)[1]:
                yield from _missing(task, part, wanted)


def _undefined(found: Reachable, variables: Iterable[Variable]) -> list[Fluent]:
    return sorted(v for v in variables if isinstance(v, Fluent) and not found.defined(v))
