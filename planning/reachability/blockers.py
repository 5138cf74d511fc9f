"""Why a goal is unreachable: the facts and fluents that are missing for the actions that lead to it."""

from collections.abc import Iterable, Iterator
from itertools import islice

from planning.model.domain import Action, Update, target
from planning.model.expression import (
    Atom,
    Binding,
    Compare,
    Condition,
    Derived,
    Fluent,
    Variable,
    branches,
    conjuncts,
    could_be,
    reads,
)
from planning.model.ground import bind_quantity, binding_of, extensions, ground_goals, instantiate
from planning.model.norm import Always, Avoid, Deadline, Forbid, rule_name
from planning.model.plan import Call
from planning.model.task import Task, per_task
from planning.reachability.earliest import earliest, time_limits
from planning.reachability.exploration import fluents_needed, permitted, reachable
from planning.reachability.joins import Facts, Join
from planning.simulation.state import State
from planning.words import listed

MAX_ACHIEVERS = 30_000
"""The most calls to examine. Calls that are nearest to the goal, and nearest to being applicable, come first."""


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
        limits = listed(time_limits(task, missed))
        return f"The goal {listed(late)} cannot be reached in time, given {limits}."
    return None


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
        for action, binding in islice(_achievers(task, facts, variable), max(1, budget // 8)):
            budget -= 1
            lacking = list(dict.fromkeys(_lacking(task, action, binding)))
            lacks[variable].append(lacking)
            pending += [other for other in lacking if other not in lacks]
            lacks.update({other: [] for other in lacking if other not in lacks})
    # A variable is required if the goal names it, or if every achiever of a required variable lacks it.
    required: list[Variable] = [part for part in conjuncts(goal) if isinstance(part, Atom) and part in lacks]
    for variable in required:
        first, *others = lacks[variable] or [[]]
        required += [v for v in first if v not in required and all(v in other for other in others)]
    return lacks, required


def _achievers(task: Task, facts: Facts, wanted: Variable) -> Iterator[tuple[Action, Binding]]:
    """The permitted calls that would supply the variable. Calls whose static conditions hold come first."""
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
                        conditions = action.conditions + effect.guards
                        guarded = Action(action.name, parameters, action.duration, conditions, action.effects)
                        yield guarded, binding_of(parameters, args)


def _lacking(task: Task, action: Action, binding: Binding) -> Iterator[Variable]:
    """The unreachable facts and undefined fluents that the action needs under this binding."""
    for timed in action.conditions:
        yield from _missing(task, instantiate(task, timed.condition, binding))
    quantities = [bind_quantity(limit.limit, binding) for limit in action.duration or ()]
    for effect in action.effects:
        for fluent in () if effect.guards else fluents_needed(effect.change):
            bindings = extensions(task, binding, effect.variables)
            quantities += (bind_quantity(fluent, full) for full in bindings)
    yield from _undefined(task, reads(*quantities))


def _missing(task: Task, condition: Condition, truth: bool = True) -> Iterator[Variable]:
    """The unreachable facts and undefined fluents that prevent the condition from having this truth value."""
    if reachable(task).possible(condition, truth):
        return
    match condition:
        case Atom():
            # A fact that cannot be made false is in the way, but it is not missing.
            yield from [condition] if truth else []
        case Compare():
            yield from _undefined(task, reads(condition))
        case Derived() if unfolded := condition.unfolded:
            yield from _missing(task, unfolded, truth)
        case Derived():
            for leaf in reachable(task).initial.deciding(condition):
                yield from _missing(task, leaf)
        case _:
            for part, wanted in branches(condition, truth)[1]:
                yield from _missing(task, part, wanted)


def _undefined(task: Task, variables: Iterable[Variable]) -> list[Fluent]:
    return sorted(v for v in variables if isinstance(v, Fluent) and not reachable(task).defined(v))
