"""From a model to its claims, and from claims back into a model."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, TypeAlias

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.definitions import digest
from dialogue.beliefs.terms import Terms, require_same_signature, terms_of
from dialogue.support.wire import Data, number_text
from planning.errors import UsageError
from planning.model.domain import Action
from planning.model.expression import Atom, Equals, Expression, Fluent, Variable, walk
from planning.model.norm import Always, Deadline, Forbid, Norm
from planning.model.problem import TimedLiteral
from planning.model.task import Task, per_task
from planning.pddl.fragments import parse_action, parse_condition, parse_pattern, parse_variable
from planning.pddl.syntax import number
from planning.pddl.writer import action_text

Topic: TypeAlias = Variable | str
"""What a belief is about: a fact, a fluent, or an action's name."""


def topic(task: Task, about: str) -> Topic:
    """The fact, fluent or action name that this text is about."""
    if not about.startswith("("):
        return about
    name, *args = about[1:-1].split() or [""]
    is_fluent = name in task.domain.functions and name not in task.domain.predicates
    return Fluent(name, tuple(args)) if is_fluent else Atom(name, tuple(args))


@per_task
def belief_in(task: Task, about: str) -> Belief:
    """The task's claim on a topic.

    A fact about known objects is false if the task does not state it. For anything unknown, the claim is None.
    """
    subject = topic(task, about)
    if isinstance(subject, str):
        action = task.domain.actions.get(subject)
        return Belief(about, digest(action), definition=action_text(action)) if action else Belief(about)
    if isinstance(subject, Fluent):
        value = task.problem.values.get(subject)
        return Belief(about, None if value is None else number_text(value))
    if subject.name not in task.domain.predicates or not all(arg in task.objects for arg in subject.args):
        return Belief(about)
    literals = (f"{_truth(t.holds)} from {number_text(t.time)}" for t in task.timelines.get(subject, ()))
    return Belief(about, ", ".join([_truth(subject in task.problem.facts), *literals]))


def holdings(task: Task) -> list[Variable]:
    """The facts that are true at first or have timed literals, and the fluents that have a value."""
    return [*sorted(task.problem.facts | task.timelines.keys()), *sorted(task.problem.values)]


def _truth(holds: bool) -> str:
    return "true" if holds else "false"


def timeline(fact: Atom, claim: str) -> tuple[bool, list[TimedLiteral]]:
    """What a claim about a fact says: whether it holds at first, and its timed literals."""
    initially, *literals = (part.split() for part in claim.split(", "))
    return initially == ["true"], [
        TimedLiteral(Fraction(time), fact, word == "true") for word, _, time in literals
    ]


def holding_for_all(claims: Iterable[str]) -> str:
    """The claim that a fact holds exactly when all of these claims say that it does.

    >>> holding_for_all(["true, false from 60", "false, true from 10, false from 90"])
    'false, true from 10, false from 60'
    """
    timelines = [timeline(Atom(""), claim) for claim in claims]

    def agreed_at(time: Fraction) -> bool:
        return all([first, *(t.holds for t in changes if t.time <= time)][-1] for first, changes in timelines)

    holds = agreed_at(Fraction(-1))
    words = [_truth(holds)]
    for time in sorted({change.time for _, changes in timelines for change in changes}):
        if agreed_at(time) != holds:
            holds = not holds
            words.append(f"{_truth(holds)} from {number_text(time)}")
    return ", ".join(words)


def believing(task: Task, beliefs: Iterable[Belief]) -> Task:
    """The task with these claims in place of its own. The task must already have the terms that they use."""
    changed = [b for b in beliefs if b.claim is not None and b.claim != belief_in(task, b.about).claim]
    if not changed:
        return task
    facts, values = set(task.problem.facts), dict(task.problem.values)
    timelines = {fact: list(literals) for fact, literals in task.timelines.items()}
    for belief in changed:
        if belief.claim is None or belief.is_action:
            continue
        variable = parse_variable(belief.about, task, "a move")
        if isinstance(variable, Fluent) == belief.is_fact:
            raise UsageError(f"{belief.about} cannot be {belief.claim}.")
        if isinstance(variable, Fluent):
            values[variable] = Fraction(belief.claim)
        else:
            initially, timelines[variable] = timeline(variable, belief.claim)
            (facts.add if initially else facts.discard)(variable)
    timed = tuple(sorted(literal for literals in timelines.values() for literal in literals))
    task = task.with_problem(facts=frozenset(facts), values=values, timed=timed)
    return defining(task, [definition(task, belief) for belief in changed if belief.is_action])


def definition(task: Task, belief: Belief) -> Action:
    """The action that a belief defines."""
    action = parse_action(belief.definition or "", task, "a move")
    if action.name != belief.about:
        raise UsageError(f"The definition given for {belief.about} is that of {action.name}.")
    require_same_signature(task.domain.actions.get(action.name), action)
    return action


def defining(task: Task, actions: list[Action]) -> Task:
    """The task with these actions added or replaced. The objects that the actions name become constants."""
    if not actions:
        return task
    named: set[str] = set()
    for part in (part for action in actions for root in action.expressions() for part in walk(root)):
        named.update(part.args if isinstance(part, Atom | Fluent) else ())
        named.update((part.left, part.right) if isinstance(part, Equals) else ())
    objects = task.problem.objects
    domain = replace(
        task.domain,
        constants={**task.domain.constants, **{name: objects[name] for name in objects if name in named}},
        actions={**task.domain.actions, **{action.name: action for action in actions}},
    )
    problem = replace(task.problem, objects={name: objects[name] for name in objects if name not in named})
    return Task(domain, problem, task.norms)


def terms_for(
    task: Task, abouts: Iterable[str], expressions: Iterable[Expression] = (), objects: Iterable[str] = ()
) -> Terms:
    """The declarations that a listener needs for beliefs on these topics, and for the expressions and objects."""
    topics = [topic(task, about) for about in abouts]
    variables = [t for t in topics if not isinstance(t, str) and task.domain.signature(t) is not None]
    actions = [t for t in topics if isinstance(t, str) and t in task.domain.actions]
    return terms_of(task, [*variables, *expressions], actions, objects)


@dataclass(frozen=True)
class StatedNorm(Data):
    """A norm as an agent invokes it. `rule` is the pattern, the condition or the time."""

    name: str
    kind: Literal["forbid", "always", "deadline"]
    rule: str

    @classmethod
    def of(cls, norm: Norm) -> "StatedNorm":
        if isinstance(norm, Deadline):
            return cls(norm.name, "deadline", number_text(norm.time))
        if isinstance(norm, Always):
            return cls(norm.name, "always", str(norm.condition))
        assert isinstance(norm, Forbid), "Only a planner is ever told to avoid a fact."
        return cls(norm.name, "forbid", str(norm.pattern))

    def read(self, task: Task) -> Norm:
        """The norm in the task's model. Raises `PlanmootError` if the task lacks a name that the norm uses."""
        if self.kind == "always":
            return Always(self.name, parse_condition(self.rule, task, "a norm"))
        if self.kind == "forbid":
            return Forbid(self.name, parse_pattern(self.rule, task, "a norm"))
        time = number(self.rule)
        if time is None:
            raise UsageError(f"The deadline {self.rule} is not a number.")
        return Deadline(self.name, time)
