"""Relaxed reachability: the fixpoint of starting and ending every action, with deletes ignored.

The task is never grounded whole, since most calls of a large task can never run. Each new fact is joined with the
facts so far, to find only the calls whose plain conditions hold. A call that still lacks something else waits until a
variable of that condition changes.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from planning.errors import UsageError
from planning.model.domain import Action, Change, Effect, Moment, Update, target
from planning.model.expression import (
    Atom,
    Binding,
    Compare,
    Condition,
    Derived,
    Fluent,
    Not,
    Number,
    TimeTerm,
    Variable,
    bound,
    branches,
    conjuncts,
    reads,
    walk,
)
from planning.model.ground import bind_change, binding_of, extensions, ground, instantiate
from planning.model.norm import Avoid, Forbid
from planning.model.plan import Call
from planning.model.task import Task, per_task
from planning.reachability.joins import Facts, Join, Row
from planning.simulation.state import State

MAX_CALLS = 2_000_000


class TooManyCalls(UsageError):
    """The task has more ground actions than can be listed."""


@dataclass(eq=False)
class Reachable:
    """All that any valid plan could bring about, and perhaps more.

    `facts` can hold, `deleted` can be made false, `changed` fluents can be updated, and `calls` can run.
    """

    initial: State = field(repr=False)
    facts: set[Atom] = field(default_factory=set)
    deleted: set[Atom] = field(default_factory=set)
    changed: set[Fluent] = field(default_factory=set)
    calls: set[Call] = field(default_factory=set)

    def defined(self, fluent: Fluent) -> bool:
        """Whether the fluent can ever have a value."""
        return fluent in self.initial.values or fluent in self.changed

    def possible(self, condition: Condition, truth: bool = True) -> bool:
        """Whether a ground condition can ever have this truth value. False is a proof, but True is not."""
        match condition:
            case Atom() if truth:
                return condition in self.facts or condition in self.initial.facts  # Some are still queued.
            case Atom():
                return condition not in self.initial.facts or condition in self.deleted
            case Compare():
                # A number that can change is taken to reach every value.
                inner = list(walk(condition))
                if any(
                    isinstance(p, TimeTerm) or (isinstance(p, Fluent) and p in self.changed) for p in inner
                ):
                    return all(self.defined(part) for part in inner if isinstance(part, Fluent))
                return self.initial.holds(condition) is truth
            case Derived():
                if unfolded := condition.unfolded:
                    return self.possible(unfolded, truth)
                return self.initial.holds(condition) is truth or any(map(self._may_change, reads(condition)))
        needs_all, parts = branches(condition, truth)
        return (all if needs_all else any)(self.possible(part, wanted) for part, wanted in parts)

    def _may_change(self, variable: Variable) -> bool:
        if isinstance(variable, Fluent):
            return variable in self.changed
        return variable in (self.deleted if variable in self.initial.facts else self.facts)


@per_task
def reachable(task: Task) -> Reachable:
    """The task's relaxed reachability, under its `Forbid` and `Avoid` norms.

    The start of an action takes effect before its end is known to be possible. So the result is sound even where
    actions must overlap.

    >>> from planning import parse_task
    >>> task = parse_task(
    ...     '''(define (domain walk) (:predicates (at ?p) (path ?p ?q))
    ...          (:action go :parameters (?p ?q) :precondition (and (at ?p) (path ?p ?q)) :effect (at ?q)))''',
    ...     "(define (problem p) (:objects a b c) (:init (at a) (path a b) (path c a)) (:goal (at c)))",
    ... )
    >>> [str(call) for call in reachable(task).calls], reachable(task).possible(task.problem.goal)
    (['(go a b)'], False)
    """
    return Exploration(task).run()


def reachable_by(task: Task, calls: Collection[Call]) -> Reachable:
    """The relaxed reachability of the task with only these calls. Each call must name a ground action."""
    return Exploration(task).run(calls)


def permitted(task: Task, call: Call) -> bool:
    """Whether the call breaks no `Forbid` or `Avoid` norm."""
    return not any(
        (isinstance(norm, Forbid) and norm.pattern.covers(call))
        or (isinstance(norm, Avoid) and norm.variable in ground(task, call).reads)
        for norm in task.norms
    )


def fluents_needed(change: Change) -> list[Fluent]:
    """The fluents that must have values for the change to be made."""
    if not isinstance(change, Update):
        return []
    used = reads(change.amount) if change.operator == "assign" else reads(change.amount, change.fluent)
    return [variable for variable in used if isinstance(variable, Fluent)]


@dataclass
class _SchemaPart:
    """The start or the end of an action schema: what it needs besides the joined atoms, and its effects."""

    conditions: list[Condition] = field(default_factory=list)
    fluents: list[Fluent] = field(default_factory=list)
    adds: list[Atom] = field(default_factory=list)
    deletes: list[Atom] = field(default_factory=list)
    others: list[Effect] = field(default_factory=list)


@dataclass
class _Schema:
    """An action, split into its start and its end. `atoms` are joined to find its calls."""

    action: Action
    atoms: list[Atom] = field(default_factory=list)
    start: _SchemaPart = field(default_factory=_SchemaPart)
    end: _SchemaPart = field(default_factory=_SchemaPart)
    seen: set[Row] = field(default_factory=set)


def _schemas(task: Task, joined: bool) -> Iterator[_Schema]:
    """Each action, split up. An atom is needed before the start, unless the start itself could lead to it.

    With `joined`, those atoms are used to find the calls. Without it, the calls are already known.
    """
    adds = [e for a in task.domain.actions.values() for e in a.effects if isinstance(e.change, Atom)]
    # For each moment, the predicates that could become true between the start of a step and that moment.
    later = {
        Moment.START: set(),
        Moment.THROUGHOUT: {target(e.change).name for e in adds if e.moment is Moment.START},
        Moment.END: {target(e.change).name for e in adds},
    }
    for action in task.domain.actions.values():
        schema = _Schema(action)
        parts = {Moment.START: schema.start, Moment.THROUGHOUT: schema.end, Moment.END: schema.end}
        for timed in action.conditions:
            condition = timed.condition
            may_join = joined and not task.domain.is_derived(condition)
            if may_join and isinstance(condition, Atom) and condition.name not in later[timed.moment]:
                schema.atoms.append(condition)
            else:
                # A condition that no action changes is as true at the start as later, and prunes more there.
                fixed = all(map(task.domain.is_static, reads(condition)))
                parts[Moment.START if fixed else timed.moment].conditions.append(condition)
        for limit in action.duration or ():
            parts[limit.moment].fluents += [v for v in reads(limit.limit) if isinstance(v, Fluent)]
        for effect in action.effects:
            part, written = schema.end if effect.moment is Moment.END else schema.start, target(effect.change)
            certain = not effect.guards and not effect.variables
            if certain and isinstance(written, Atom):
                (part.deletes if isinstance(effect.change, Not) else part.adds).append(written)
            else:
                part.others.append(effect)
                if certain:
                    # A continuous effect begins after the start, which may itself give its fluents their values.
                    parts[effect.moment].fluents += fluents_needed(effect.change)
        yield schema


class Exploration:
    """`run` finds what is reachable. `granting` then goes on with changes that come from outside the task."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.found = Reachable(State.initial(task))
        self.changes: deque[Change] = deque(sorted(task.problem.facts))
        self.changes += (timed.fact if timed.holds else Not(timed.fact) for timed in task.problem.timed)
        self.changes += (Update("assign", t.fluent, Number(t.value)) for t in task.problem.timed_values)
        self.waiting: dict[Variable, list[list[Callable[[], None]]]] = {}
        """For each variable, the retries that wait for it to change. Each retry is in a list that is emptied on use."""
        self.tried = 0
        self.started: list[Call] = []
        """The calls that can start, in the order in which they were found. Some may never be able to end."""
        self.facts = Facts()
        self.triggers: dict[str, list[tuple[_Schema, Join]]] = {}
        """For each predicate, the joins in which a new fact of it may complete a call."""

    def run(self, calls: Collection[Call] | None = None) -> Reachable:
        facts, triggers = self.facts, self.triggers
        for schema in _schemas(self.task, joined=calls is None):
            atoms, parameters = list(dict.fromkeys(schema.atoms)), schema.action.parameters
            for atom in atoms:
                join = Join(self.task, facts, parameters, (a for a in atoms if a != atom), atom)
                triggers.setdefault(atom.name, []).append((schema, join))
            if calls is not None:
                self._try(schema, (call.args for call in calls if call.name == schema.action.name))
            elif not atoms:
                # No fact will ever trigger this action, so all its calls are tried now.
                self._try(schema, Join(self.task, facts, parameters, (), Atom(""))(()))
        return self.granting(())

    def granting(self, changes: Iterable[Change]) -> Reachable:
        """The fixpoint. Each change may complete new calls, or wake waiting ones, which queue changes of their own."""
        facts, triggers, found = self.facts, self.triggers, self.found
        self.changes += changes
        while self.changes:
            change = self.changes.popleft()
            variable = target(change)
            if isinstance(variable, Fluent):
                found.changed.add(variable)
            elif isinstance(change, Not):
                found.deleted.add(variable)
            elif variable not in found.facts:
                found.facts.add(variable)
                facts.add(variable)
                for schema, join in triggers.get(variable.name, ()):
                    self._try(schema, join(variable.args))
            for retry in self.waiting.pop(variable, ()):
                if retry:
                    retry.pop()()
        return found

    def _try(self, schema: _Schema, matches: Iterator[Row]) -> None:
        for args in matches:
            if args in schema.seen:
                continue
            schema.seen.add(args)
            self.tried += 1
            if self.tried > MAX_CALLS:
                raise TooManyCalls(f"The task has more than the limit of {MAX_CALLS:,} ground actions.")
            call = Call(schema.action.name, args)
            if not self.task.norms or permitted(self.task, call):
                binding = binding_of(schema.action.parameters, args)
                self._reach(schema.start, binding, partial(self._start, schema, binding, call))

    def _start(self, schema: _Schema, binding: Binding, call: Call) -> None:
        self.started.append(call)
        self._reach(schema.end, binding, partial(self.found.calls.add, call))

    def _reach(self, part: _SchemaPart, binding: Binding, then: Callable[[], None]) -> None:
        """Apply the part and call `then`, either now or as soon as the needs of the part are met."""
        found = self.found
        for fluent in part.fluents:
            if not found.defined(needed := Fluent(fluent.name, bound(fluent.args, binding))):
                return self._wait(reads(needed), partial(self._reach, part, binding, then))
        tests = [test for c in part.conditions for test in conjuncts(instantiate(self.task, c, binding))]
        return self._apply(part, binding, then, tests)

    def _apply(
        self, part: _SchemaPart, binding: Binding, then: Callable[[], None], tests: list[Condition]
    ) -> None:
        """A test that has passed stays passed. So a retry goes on from the one that failed, even within a `forall`."""
        found = self.found
        while tests:
            if not found.possible(tests[-1]):
                return self._wait(reads(tests[-1]), partial(self._apply, part, binding, then, tests))
            tests.pop()
        for atom in part.adds:
            if (fact := Atom(atom.name, bound(atom.args, binding))) not in found.facts:
                self.changes.append(fact)
        for atom in part.deletes:
            if (fact := Atom(atom.name, bound(atom.args, binding))) not in found.deleted:
                self.changes.append(Not(fact))
        for effect in part.others:
            for full in extensions(self.task, binding, effect.variables):
                self._fire(effect, full)
        return then()

    def _fire(self, effect: Effect, binding: Binding) -> None:
        """Apply a conditional effect, either now or as soon as its guards can hold."""
        for guard in effect.guards:
            if not self.found.possible(test := instantiate(self.task, guard.condition, binding)):
                return self._wait(reads(test), partial(self._fire, effect, binding))
        return self.changes.append(bind_change(effect.change, binding))

    def _wait(self, variables: frozenset[Variable], retry: Callable[[], None]) -> None:
        """Call `retry` once, when the first of the variables changes."""
        once = [retry]
        for variable in variables:
            if variable in self.task.timelines or not self.task.domain.is_static(variable):
                self.waiting.setdefault(variable, []).append(once)
