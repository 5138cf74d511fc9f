"""From a model to its claims, and from claims back into a model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from operator import itemgetter
from typing import Literal, TypeAlias

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.definitions import digest
from dialogue.beliefs.terms import Terms, require_same_signature, terms_of
from dialogue.support.wire import Data, number_text
from planning.errors import UsageError
from planning.model.domain import Action
from planning.model.editing import with_actions, with_constants
from planning.model.expression import Atom, Expression, Fluent, Variable, terms_in
from planning.model.norm import Always, Deadline, DueTime, Forbid, Norm
from planning.model.problem import TimedChange, TimedLiteral, TimedValue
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
    changes = [f"{claim_word(t.value)} from {number_text(t.time)}" for t in task.timelines.get(subject, ())]
    if isinstance(subject, Fluent):
        value = task.problem.values.get(subject)
        return Belief(
            about, ", ".join([claim_word(value), *changes]) if changes or value is not None else None
        )
    is_known = subject.name in task.domain.predicates and all(arg in task.objects for arg in subject.args)
    if not is_known or task.domain.is_derived(subject):
        return Belief(about)
    return Belief(about, ", ".join([claim_word(subject in task.problem.facts), *changes]))


def holdings(task: Task) -> list[Variable]:
    """The facts that are true at first or have timed literals, and the fluents that have a value at some time."""
    held = {*task.problem.facts, *task.problem.values, *task.timelines}
    return sorted(held, key=lambda variable: (isinstance(variable, Fluent), variable))


def claim_word(value: bool | Fraction | None) -> str:
    """A truth or a number as a claim spells it."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return "undefined" if value is None else number_text(value)


def claim_words(claim: str) -> tuple[str, list[tuple[str, str]]]:
    """The first word of a claim about a fact or a fluent, and the word and the time of each later change.

    >>> claim_words("5, 2 from 100")
    ('5', [('2', '100')])
    """
    first, *changes = claim.split(", ")
    return first, [(word, time) for word, _, time in map(str.split, changes)]


def holding_for_all(claims: Iterable[str]) -> str:
    """The claim that a fact holds exactly when all of these claims say that it does.

    >>> holding_for_all(["true, false from 60", "false, true from 10, false from 90"])
    'false, true from 10, false from 60'
    """
    timelines = [claim_words(claim) for claim in claims]
    holding = [first == "true" for first, _ in timelines]
    changes = [(Fraction(t), index, word) for index, (_, own) in enumerate(timelines) for word, t in own]
    words, agreed = [claim_word(all(holding))], all(holding)
    for time, simultaneous in groupby(sorted(changes, key=itemgetter(0)), itemgetter(0)):
        for _, index, word in simultaneous:
            holding[index] = word == "true"
        if all(holding) != agreed:
            agreed = not agreed
            words.append(f"{claim_word(agreed)} from {number_text(time)}")
    return ", ".join(words)


def believing(task: Task, beliefs: Iterable[Belief]) -> Task:
    """The task with these claims in place of its own. The task must already have the terms that they use."""
    changed = [b for b in beliefs if b.claim is not None and b.claim != belief_in(task, b.about).claim]
    if not changed:
        return task
    facts, values = set(task.problem.facts), dict(task.problem.values)
    timelines: dict[Variable, Sequence[TimedChange]] = dict(task.timelines)
    for belief in changed:
        if belief.claim is None or belief.is_action:
            continue
        variable = parse_variable(belief.about, task, "a move")
        if isinstance(variable, Fluent) == belief.is_fact:
            raise UsageError(f"{belief.about} cannot be {belief.claim}.")
        first, later = claim_words(belief.claim)
        if isinstance(variable, Atom):
            (facts.add if first == "true" else facts.discard)(variable)
            timelines[variable] = [TimedLiteral(Fraction(t), variable, word == "true") for word, t in later]
        else:
            values.pop(variable, None)
            if first != "undefined":
                values[variable] = Fraction(first)
            # Of two values at one time, the last counts.
            by_time = {Fraction(time): Fraction(word) for word, time in later}
            timelines[variable] = [TimedValue(time, variable, value) for time, value in by_time.items()]
    changes = [change for own in timelines.values() for change in own]
    task = task.with_problem(
        facts=frozenset(facts),
        values=values,
        timed=tuple(sorted(change for change in changes if isinstance(change, TimedLiteral))),
        timed_values=tuple(sorted(change for change in changes if isinstance(change, TimedValue))),
    )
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
    task = with_actions(task, [*task.domain.actions.values(), *actions])
    return with_constants(task, terms_in(*(root for action in actions for root in action.expressions())))


def terms_for(
    task: Task,
    abouts: Iterable[str] = (),
    expressions: Iterable[Expression] = (),
    objects: Iterable[str] = (),
    norm: Norm | None = None,
) -> Terms:
    """The declarations that a listener needs for beliefs on these topics, and for the other things given."""
    if isinstance(norm, Always | DueTime):
        expressions = [*expressions, norm.condition]
    elif isinstance(norm, Forbid):
        objects = [*objects, *norm.pattern.args]
    topics = [topic(task, about) for about in abouts]
    variables = [t for t in topics if not isinstance(t, str) and task.domain.signature(t) is not None]
    actions = [t for t in topics if isinstance(t, str) and t in task.domain.actions]
    return terms_of(task, [*variables, *expressions], actions, objects)


@dataclass(frozen=True)
class StatedNorm(Data):
    """A norm as an agent invokes it. `rule` is the pattern, the condition, the time, or `CONDITION by TIME`."""

    name: str
    kind: Literal["forbid", "always", "deadline", "due"]
    rule: str

    @classmethod
    def of(cls, norm: Norm) -> "StatedNorm":
        if isinstance(norm, Deadline):
            return cls(norm.name, "deadline", number_text(norm.time))
        if isinstance(norm, Always):
            return cls(norm.name, "always", str(norm.condition))
        if isinstance(norm, DueTime):
            assert norm.is_hard, "A due time with a price forbids nothing."
            return cls(norm.name, "due", f"{norm.condition} by {number_text(norm.time)}")
        assert isinstance(norm, Forbid), "Only a planner is ever told to avoid a fact."
        return cls(norm.name, "forbid", str(norm.pattern))

    def read(self, task: Task) -> Norm:
        """The norm in the task's model. Raises `PlanmootError` if the task lacks a name that the norm uses."""
        if self.kind == "always":
            return Always(self.name, parse_condition(self.rule, task, "a norm"))
        if self.kind == "forbid":
            return Forbid(self.name, parse_pattern(self.rule, task, "a norm"))
        condition, _, limit = self.rule.rpartition(" by ") if self.kind == "due" else ("", "", self.rule)
        if (time := number(limit)) is None:
            raise UsageError(f"The deadline {limit} is not a number.")
        if self.kind == "due":
            return DueTime(parse_condition(condition, task, "a norm"), time)
        return Deadline(self.name, time)
