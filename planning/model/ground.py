"""Grounding: from an action schema and its arguments to a start, invariants and an end.

The functions at the end only put other terms in place of variables, and their results need not be ground.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from math import prod

from planning.errors import UsageError, suggestion
from planning.model.domain import Action, Change, DurationBound, Effect, Moment, Timed, Update, target
from planning.model.expression import (
    FALSE,
    TRUE,
    And,
    Arithmetic,
    Atom,
    Binding,
    Compare,
    Condition,
    Derived,
    Equals,
    Exists,
    Expression,
    Fluent,
    Forall,
    Imply,
    Not,
    Or,
    Parameter,
    Quantity,
    Variable,
    bound,
    conjuncts,
    parts,
    reads,
    with_parts,
)
from planning.model.plan import Call
from planning.model.problem import Problem
from planning.model.task import Task, per_domain_and_objects, per_task
from planning.words import counted

MAX_BINDINGS = 2_000_000
"""The most cases that a quantifier may expand to, counting the quantifiers inside it."""
_shared_atom = lru_cache(maxsize=2**14)(Atom)
"""Steps whose quantifiers range over the same facts then keep one copy of each."""


@dataclass(frozen=True, slots=True, eq=False)
class Snap:
    """One instant of a ground action, or a timed literal: its conditions and its effects.

    `conditions` are conjuncts. `needs` has those that are plain facts, and `tests` has the rest. `adds`,
    `deletes` and `updates` are the unconditional effects, and `guarded` has the conditional effects of this
    instant. `reads` is all that the mutex rule of PDDL 2.1 counts as read: conditions, duration bounds, the
    guards that are tested at this instant, and the amounts of `updates`.
    """

    conditions: tuple[Condition, ...] = ()
    needs: frozenset[Atom] = frozenset()
    tests: tuple[Condition, ...] = ()
    adds: frozenset[Atom] = frozenset()
    deletes: frozenset[Atom] = frozenset()
    updates: tuple[Update, ...] = ()
    guarded: tuple[Effect, ...] = ()
    bounds: tuple[DurationBound, ...] = ()
    reads: frozenset[Variable] = frozenset()
    writes: frozenset[Variable] = field(init=False)
    """All that this instant may write, whether or not its conditional effects fire."""

    def __post_init__(self) -> None:
        changes: list[Change] = [*self.updates, *[effect.change for effect in self.guarded]]
        object.__setattr__(self, "writes", self.adds.union(self.deletes, map(target, changes)))

    @property
    def possible_updates(self) -> tuple[Update, ...]:
        """The numeric effects of this instant if all of its conditional effects fire."""
        return self.updates + tuple(e.change for e in self.guarded if isinstance(e.change, Update))

    @property
    def possible_adds(self) -> frozenset[Atom]:
        """The facts that this instant adds if all of its conditional effects fire."""
        return self.adds.union(effect.change for effect in self.guarded if isinstance(effect.change, Atom))


@dataclass(frozen=True, slots=True, eq=False)
class GroundAction:
    """An action with its parameters bound and its quantifiers expanded. An instantaneous action has no `end`.

    The conditions of `throughout` are the invariants. Its effects are the continuous ones, whose amounts are rates.
    """

    call: Call
    start: Snap
    throughout: Snap
    end: Snap | None

    @property
    def snaps(self) -> tuple[Snap, ...]:
        return (self.start, self.throughout, self.end) if self.end else (self.start,)

    @property
    def conditions(self) -> list[Condition]:
        return [condition for snap in self.snaps for condition in snap.conditions]

    @property
    def bounds(self) -> tuple[DurationBound, ...]:
        return self.start.bounds + self.end.bounds if self.end else ()

    @property
    def writes(self) -> frozenset[Variable]:
        """Every variable that the step may change."""
        if self.end:
            return self.start.writes.union(self.throughout.writes, self.end.writes)
        return self.start.writes

    @property
    def reads(self) -> frozenset[Variable]:
        """Every variable whose value can matter to the step."""
        amounts = reads(*(u.amount for snap in self.snaps if snap.guarded for u in snap.possible_updates))
        return amounts.union(*(snap.reads for snap in self.snaps))


class BadCall(UsageError):
    """A call that names no ground action. A similar spelling is looked for only when the error is printed."""

    def __init__(self, cause: str, word: str = "", known: Collection[str] = ()) -> None:
        super().__init__(cause, word, known)
        self.cause, self.word, self.known = cause, word, known

    def __str__(self) -> str:
        return self.cause + suggestion(self.word, self.known)


class UnknownAction(BadCall):
    """The domain has no action of this name and arity."""


@per_domain_and_objects
def ground(task: Task, call: Call) -> GroundAction:
    """The ground action that a call names in this task. Raises `BadCall` if there is none."""
    action = _schema(task, call)
    binding = binding_of(action.parameters, call.args)
    effects = list(ground_effects(task, action, binding))
    start, throughout, end = (_snap(task, action, binding, effects, moment) for moment in Moment)
    return GroundAction(call, start, throughout, end if action.durative else None)


@per_task
def ground_goals(task: Task) -> Sequence[Condition]:
    """The conjuncts of the task's goal, with quantifiers expanded."""
    return list(conjuncts(instantiate(task, task.problem.goal, {})))


def binding_of(parameters: Sequence[Parameter], args: Sequence[str]) -> Binding:
    return {parameter.name: arg for parameter, arg in zip(parameters, args, strict=True)}


def _schema(task: Task, call: Call) -> Action:
    action = task.domain.actions.get(call.name)
    if action is None:
        raise UnknownAction(f"The domain has no action {call.name}.", call.name, task.domain.actions)
    if (arity := len(action.parameters)) != len(call.args):
        raise UnknownAction(f"{call.name} takes {counted(arity, 'argument')}, not {len(call.args)}.")
    for parameter, arg in zip(action.parameters, call.args, strict=True):
        if arg not in task.objects:
            raise BadCall(f"There is no object {arg}.", arg, task.objects_of(parameter.types))
        if not task.domain.admits(parameter.types, task.objects[arg]):
            raise BadCall(f"{arg} is of type {' and '.join(task.objects[arg])}, but {parameter} is needed.")
    return action


def ground_effects(task: Task, action: Action, binding: Binding) -> Iterator[Effect]:
    """The action's ground effects, without those whose guards can never hold."""
    for effect in action.effects:
        if not effect.guards and not effect.variables:
            yield Effect(effect.moment, bind_change(effect.change, binding))
            continue
        for full in extensions(task, binding, effect.variables, *(g.condition for g in effect.guards)):
            guards = [Timed(g.moment, instantiate(task, g.condition, full)) for g in effect.guards]
            if all(guard.condition != FALSE for guard in guards):
                open_guards = tuple(guard for guard in guards if guard.condition != TRUE)
                yield Effect(effect.moment, bind_change(effect.change, full), open_guards)


def _snap(task: Task, action: Action, binding: Binding, effects: list[Effect], moment: Moment) -> Snap:
    """The part of the action at one moment. Plain facts and certain effects go into sets, which simulate fastest."""
    conditions: list[Condition] = []
    for timed in action.conditions:
        if timed.moment is moment:
            conditions += conjuncts(instantiate(task, timed.condition, binding))
    bounds = tuple(
        DurationBound(limit.operator, bind_quantity(limit.limit, binding), moment)
        for limit in action.duration or ()
        if limit.moment is moment
    )
    certain = [effect.change for effect in effects if effect.moment is moment and not effect.guards]
    updates = tuple(change for change in certain if isinstance(change, Update))
    guards = (guard.condition for effect in effects for guard in effect.guards if guard.moment is moment)
    return Snap(
        conditions=tuple(conditions),
        needs=frozenset(c for c in conditions if isinstance(c, Atom)),
        tests=tuple(c for c in conditions if not isinstance(c, Atom)),
        adds=frozenset(c for c in certain if isinstance(c, Atom)),
        deletes=frozenset(c.operand for c in certain if isinstance(c, Not) and isinstance(c.operand, Atom)),
        updates=updates,
        guarded=tuple(effect for effect in effects if effect.moment is moment and effect.guards),
        bounds=bounds,
        reads=reads(*conditions, *guards, *(b.limit for b in bounds), *(u.amount for u in updates)),
    )


def extensions(
    task: Task, binding: Binding, variables: tuple[Parameter, ...], *bodies: Condition
) -> Iterable[Binding]:
    """Every way to extend the binding over the variables. Raises `UsageError` if the bodies expand too much."""
    if not variables:
        return (binding,)
    if _cases(task, variables, bodies) > MAX_BINDINGS:
        over = " ".join(map(str, variables))
        raise UsageError(f"The quantifier over {over} has more than the limit of {MAX_BINDINGS:,} cases.")
    return ({**binding, **more} for more in task.bindings(variables))


def _cases(task: Task, variables: tuple[Parameter, ...], bodies: Iterable[Expression]) -> int:
    """The number of cases that the quantifier expands to, counting the quantifiers inside its bodies."""
    inside = sum(
        _cases(task, body.variables if isinstance(body, Forall | Exists) else (), parts(body))
        for body in bodies
    )
    return prod(len(task.objects_of(variable.types)) for variable in variables) * max(inside, 1)


def instantiate(task: Task, condition: Condition, binding: Binding) -> Condition:
    """The condition with its variables bound, its quantifiers expanded and its equalities decided."""
    if isinstance(condition, Atom):
        fact = _shared_atom(condition.name, bound(condition.args, binding))
        return Derived(fact, _ground_rules(task)) if fact.name in task.domain.derived else fact
    match condition:
        case Derived(fact):
            return instantiate(task, fact, {})
        case Compare(operator, left, right):
            return Compare(operator, bind_quantity(left, binding), bind_quantity(right, binding))
        case Equals(first, second):
            return TRUE if binding.get(first, first) == binding.get(second, second) else FALSE
        case Not(operand):
            inner = instantiate(task, operand, binding)
            return FALSE if inner == TRUE else TRUE if inner == FALSE else Not(inner)
        case Imply(premise, conclusion):
            given, then = instantiate(task, premise, binding), instantiate(task, conclusion, binding)
            return TRUE if given == FALSE or then == TRUE else then if given == TRUE else Imply(given, then)
        case And(operands) | Or(operands):
            cases = (instantiate(task, operand, binding) for operand in operands)
        case Forall(variables, body) | Exists(variables, body):
            cases = (instantiate(task, body, full) for full in extensions(task, binding, variables, body))
    # Only `and`, `or` and the quantifiers get here. One `decisive` case settles them, and `neutral` ones drop out.
    neutral, decisive = (TRUE, FALSE) if isinstance(condition, And | Forall) else (FALSE, TRUE)
    kept = tuple(case for case in cases if case != neutral)
    return decisive if decisive in kept else kept[0] if len(kept) == 1 else type(neutral)(kept)


class _GroundRules:
    """The rules of the derived predicates. Each fact's are made ground when they are first needed."""

    def __init__(self, task: Task) -> None:
        self._task, self._size, beneath = task, 0, task.domain.beneath
        self._cycles = {
            name: frozenset(n for n in below if name in beneath[n]) for name, below in beneath.items()
        }
        self._bodies: dict[Atom, Condition] = {}
        self._bases: dict[Atom, tuple[Atom | Compare, ...]] = {}

    def cycle(self, fact: Atom) -> frozenset[str]:
        return self._cycles[fact.name]

    def body(self, fact: Atom) -> Condition:
        if fact not in self._bodies:
            task, ways = self._task, []
            for rule in task.domain.derived[fact.name]:
                pairs = zip(rule.parameters, fact.args, strict=True)
                if all(task.domain.admits(parameter.types, task.objects[arg]) for parameter, arg in pairs):
                    self._size += _cases(task, (), [rule.body])
                    if self._size > MAX_BINDINGS:
                        raise UsageError(
                            f"The rules for {fact.name} have more than the limit of {MAX_BINDINGS:,} cases."
                        )
                    ways.append(instantiate(task, rule.body, binding_of(rule.parameters, fact.args)))
            self._bodies[fact] = ways[0] if len(ways) == 1 else Or(tuple(ways))
        return self._bodies[fact]

    def basis(self, fact: Atom) -> tuple[Atom | Compare, ...]:
        if fact not in self._bases:
            leaves: dict[Atom | Compare, None] = {}
            seen, pending = {fact}, list[Expression]([self.body(fact)])
            for part in pending:
                if isinstance(part, Atom | Compare):
                    leaves[part] = None
                elif not isinstance(part, Derived):
                    pending += parts(part)
                elif part.fact not in seen:
                    seen.add(part.fact)
                    pending.append(self.body(part.fact))
            self._bases[fact] = tuple(leaves)
        return self._bases[fact]


@per_domain_and_objects
def _ground_rules(task: Task) -> _GroundRules:
    """The rules belong to a task with only the objects, so that a ground condition keeps no other results alive."""
    bare = Problem("", task.problem.objects)
    return _GroundRules(task) if task.problem == bare else _ground_rules(Task(task.domain, bare))


def bind_quantity(quantity: Quantity, binding: Binding) -> Quantity:
    if isinstance(quantity, Fluent):
        return Fluent(quantity.name, bound(quantity.args, binding))
    if isinstance(quantity, Arithmetic):
        return Arithmetic(quantity.operator, tuple(bind_quantity(q, binding) for q in quantity.operands))
    return quantity


def bind_change(change: Change, binding: Binding) -> Change:
    written = target(change)
    args = bound(written.args, binding)
    if isinstance(change, Update):
        return Update(change.operator, Fluent(written.name, args), bind_quantity(change.amount, binding))
    return Not(Atom(written.name, args)) if isinstance(change, Not) else Atom(written.name, args)


def substituted(condition: Condition, binding: Binding) -> Condition:
    """The condition with the binding's terms in place of its variables.

    A quantifier whose variable is one of those terms gets another variable, so that it does not capture the term.

    >>> near = Exists((Parameter("?y"),), Atom("road", ("?x", "?y")))
    >>> print(substituted(near, {"?x": "?y"}))
    (exists (?y-2 - object) (road ?y ?y-2))
    """
    match condition:
        case Atom(name, args):
            return Atom(name, bound(args, binding))
        case Equals(left, right):
            return Equals(*bound((left, right), binding))
        case Compare(symbol, first, second):
            return Compare(symbol, bind_quantity(first, binding), bind_quantity(second, binding))
        case Forall(variables, body) | Exists(variables, body):
            renamed, inner = apart_from(variables, binding)
            return type(condition)(renamed, substituted(body, inner))
    return with_parts(condition, lambda part: substituted(part, binding))


def apart_from(variables: tuple[Parameter, ...], binding: Binding) -> tuple[tuple[Parameter, ...], Binding]:
    """A quantifier's variables with names that are not among the binding's terms, and the binding for its body."""
    own = {variable.name for variable in variables}
    inner = {old: new for old, new in binding.items() if old not in own}
    for name, _ in variables:
        taken = {*inner.values(), *(own - {name})}
        inner[name] = next(new for n in count(1) if (new := name if n == 1 else f"{name}-{n}") not in taken)
    return tuple(Parameter(inner[name], types) for name, types in variables), inner
