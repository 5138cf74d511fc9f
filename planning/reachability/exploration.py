"""Relaxed reachability: the fixpoint of starting and ending every action, with deletes ignored."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial

from planning.errors import UsageError
from planning.model.domain import Action, Change, Effect, Moment, Update, target
from planning.model.expression import (
    And,
    Atom,
    Binding,
    Clock,
    Compare,
    Condition,
    Derived,
    Fluent,
    Imply,
    Not,
    Number,
    Or,
    Variable,
    bound,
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
            case Not(operand):
                return self.possible(operand, not truth)
            case Imply(premise, conclusion):
                return self.possible(Or((Not(premise), conclusion)), truth)
            case And(operands) | Or(operands):
                combine = all if isinstance(condition, And) == truth else any
                return combine(self.possible(operand, truth) for operand in operands)
            case Compare():
                parts = list(walk(condition))
                if any(isinstance(p, Clock) or (isinstance(p, Fluent) and p in self.changed) for p in parts):
                    return all(self.defined(part) for part in parts if isinstance(part, Fluent))
                return self.initial.holds(condition) is truth
            case Derived():
                if unfolded := condition.unfolded:
                    return self.possible(unfolded, truth)
                return self.initial.holds(condition) is truth or any(map(self._may_change, reads(condition)))
        raise AssertionError(f"{condition} is not ground")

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
    return _Exploration(task).run()


def reachable_by(task: Task, calls: Collection[Call]) -> Reachable:
    """The relaxed reachability of the task with only these calls. Each call must name a ground action."""
    return _Exploration(task).run(calls)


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
class _Phase:
    """The start or the end of an action schema: what it needs besides the joined atoms, and its effects."""

    conditions: list[Condition] = field(default_factory=list)
    fluents: list[Fluent] = field(default_factory=list)
    adds: list[Atom] = field(default_factory=list)
    deletes: list[Atom] = field(default_factory=list)
    others: list[Effect] = field(default_factory=list)


@dataclass
class _Rule:
    """An action schema as the exploration uses it. `atoms` are joined to find its calls."""

    action: Action
    atoms: list[Atom] = field(default_factory=list)
    start: _Phase = field(default_factory=_Phase)
    end: _Phase = field(default_factory=_Phase)
    seen: set[Row] = field(default_factory=set)


def _rules(task: Task, joined: bool) -> Iterator[_Rule]:
    """One rule for each action. An atom is needed before the start, unless the start itself could lead to it.

    With `joined`, those atoms are used to find the calls. Without it, the calls are already known.
    """
    adds = [e for a in task.domain.actions.values() for e in a.effects if isinstance(e.change, Atom)]
    later = {
        Moment.START: set(),
        Moment.THROUGHOUT: {target(e.change).name for e in adds if e.moment is Moment.START},
        Moment.END: {target(e.change).name for e in adds},
    }
    for action in task.domain.actions.values():
        rule = _Rule(action)
        phases = {Moment.START: rule.start, Moment.THROUGHOUT: rule.end, Moment.END: rule.end}
        for timed in action.conditions:
            condition = timed.condition
            may_join = joined and not task.domain.is_derived(condition)
            if may_join and isinstance(condition, Atom) and condition.name not in later[timed.moment]:
                rule.atoms.append(condition)
            else:
                fixed = all(map(task.domain.is_static, reads(condition)))
                phases[Moment.START if fixed else timed.moment].conditions.append(condition)
        for limit in action.duration or ():
            phases[limit.moment].fluents += [v for v in reads(limit.limit) if isinstance(v, Fluent)]
        for effect in action.effects:
            phase, written = rule.end if effect.moment is Moment.END else rule.start, target(effect.change)
            certain = not effect.guards and not effect.variables
            if certain and isinstance(written, Atom):
                (phase.deletes if isinstance(effect.change, Not) else phase.adds).append(written)
            else:
                phase.others.append(effect)
                # A continuous effect begins after the start, which may itself give its fluents their values.
                needing = phases[effect.moment]
                needing.fluents += fluents_needed(effect.change) if certain else []
        yield rule


class _Exploration:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.found = Reachable(State.initial(task))
        self.changes: deque[Change] = deque(sorted(task.problem.facts))
        self.changes += (timed.fact if timed.holds else Not(timed.fact) for timed in task.problem.timed)
        self.changes += (Update("assign", t.fluent, Number(t.value)) for t in task.problem.timed_values)
        self.waiting: dict[Variable, list[list[Callable[[], None]]]] = {}
        """For each variable, the retries that wait for it to change. Each retry is in a list that is emptied on use."""
        self.tried = 0

    def run(self, calls: Collection[Call] | None = None) -> Reachable:
        facts, found = Facts(), self.found
        triggers: dict[str, list[tuple[_Rule, Join]]] = {}
        for rule in _rules(self.task, joined=calls is None):
            atoms, parameters = list(dict.fromkeys(rule.atoms)), rule.action.parameters
            for atom in atoms:
                join = Join(self.task, facts, parameters, (a for a in atoms if a != atom), atom)
                triggers.setdefault(atom.name, []).append((rule, join))
            if calls is not None:
                self._try(rule, (call.args for call in calls if call.name == rule.action.name))
            elif not atoms:
                self._try(rule, Join(self.task, facts, parameters, (), Atom(""))(()))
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
                for rule, join in triggers.get(variable.name, ()):
                    self._try(rule, join(variable.args))
            for retry in self.waiting.pop(variable, ()):
                if retry:
                    retry.pop()()
        return found

    def _try(self, rule: _Rule, matches: Iterator[Row]) -> None:
        for args in matches:
            if args in rule.seen:
                continue
            rule.seen.add(args)
            self.tried += 1
            if self.tried > MAX_CALLS:
                raise TooManyCalls(f"The task has more than the limit of {MAX_CALLS:,} ground actions.")
            call = Call(rule.action.name, args)
            if not self.task.norms or permitted(self.task, call):
                binding = binding_of(rule.action.parameters, args)
                end = partial(self._reach, rule.end, binding, partial(self.found.calls.add, call))
                self._reach(rule.start, binding, end)

    def _reach(self, phase: _Phase, binding: Binding, then: Callable[[], None]) -> None:
        """Apply the phase and call `then`, either now or as soon as the needs of the phase are met."""
        found = self.found
        for fluent in phase.fluents:
            if not found.defined(needed := Fluent(fluent.name, bound(fluent.args, binding))):
                return self._wait(reads(needed), partial(self._reach, phase, binding, then))
        for condition in phase.conditions:
            if not found.possible(test := instantiate(self.task, condition, binding)):
                return self._wait(reads(test), partial(self._reach, phase, binding, then))
        for atom in phase.adds:
            if (fact := Atom(atom.name, bound(atom.args, binding))) not in found.facts:
                self.changes.append(fact)
        for atom in phase.deletes:
            if (fact := Atom(atom.name, bound(atom.args, binding))) not in found.deleted:
                self.changes.append(Not(fact))
        for effect in phase.others:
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
        once = [retry]
        for variable in variables:
            if variable in self.task.timelines or not self.task.domain.is_static(variable):
                self.waiting.setdefault(variable, []).append(once)
