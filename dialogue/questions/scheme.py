"""The plan proposal scheme.

Given a social context, in the current circumstances, this plan should be carried out, to reach new
circumstances, which will realise the goal, which will promote these values.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from dialogue.beliefs.belief import GROUND, Belief
from dialogue.beliefs.claims import StatedNorm, claim_word, terms_for
from dialogue.beliefs.terms import Terms
from dialogue.support.wire import Data, Time
from planning.model.expression import Atom
from planning.model.plan import Call, Plan, Step
from planning.simulation.run import Run
from planning.simulation.support import rests_on
from planning.simulation.valuation import Status


def call_of(text: str) -> Call:
    """The call or pattern that a move spells."""
    name, *args = text.strip("()").split() or [""]
    return Call(name, tuple(args))


@dataclass(frozen=True)
class ProposedStep(Data):
    """`by` is the performer as far as the proponent knows, or None if all act together."""

    start: Time
    action: str
    duration: Time | None = None
    by: str | None = None

    @property
    def call(self) -> Call:
        return call_of(self.action)

    @property
    def well_formed(self) -> bool:
        return bool(GROUND.fullmatch(self.action))


def as_steps(
    plan: Plan, performer: Callable[[Call], str | None] = lambda _: None
) -> tuple[ProposedStep, ...]:
    return tuple(ProposedStep(s.start, str(s.action), s.duration, performer(s.action)) for s in plan.steps)


def as_plan(steps: Sequence[ProposedStep], name: str | None = None) -> Plan:
    return Plan(tuple(Step(step.start, step.call, step.duration) for step in steps), name)


@dataclass(frozen=True)
class Proposal(Data):
    """One instance of the scheme. It states all that the plan rests on, and nothing else of the model.

    `circumstances` are the initial facts and values that the plan reads, each fact with all its timed literals.
    `actions` are the definitions of its actions. `changes` are the new circumstances: the final claim on each
    fact and fluent that ends unlike it began. `norms` are those already invoked, which the plan keeps.
    """

    steps: tuple[ProposedStep, ...]
    goal: str
    name: str | None = None
    circumstances: tuple[Belief, ...] = ()
    actions: tuple[Belief, ...] = ()
    changes: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, Status] = field(default_factory=dict)
    norms: tuple[StatedNorm, ...] = ()
    terms: Terms = field(default_factory=Terms)

    @cached_property
    def plan(self) -> Plan:
        return as_plan(self.steps, self.name)

    @property
    def beliefs(self) -> tuple[Belief, ...]:
        return self.actions + self.circumstances


def propose(
    run: Run,
    position: Callable[[str], Belief],
    values: Mapping[str, Status],
    performer: Callable[[Call], str | None] = lambda _: None,
    norms: Sequence[StatedNorm] = (),
) -> Proposal:
    """The proposal of a run's plan, by an agent that takes this `position` on each topic.

    Sources are held back: they are evidence, to be given when a belief is challenged.
    """
    task, steps = run.task, run.plan.steps

    def stated(abouts: Sequence[str]) -> tuple[Belief, ...]:
        return tuple(replace(b, source=None) if b.source else b for b in map(position, abouts))

    names = sorted({step.action.name for step in steps})
    variables = list(map(str, rests_on(run)))
    changes = dict(new_circumstances(run))
    objects = (arg for step in steps for arg in step.action.args)
    return Proposal(
        steps=as_steps(run.plan, performer),
        goal=str(task.problem.goal),
        name=run.plan.name,
        circumstances=stated(variables),
        actions=stated(names),
        changes=changes,
        values=values,
        norms=tuple(norms),
        terms=terms_for(task, [*names, *variables], [task.problem.goal], objects),
    )


def new_circumstances(run: Run) -> Iterator[tuple[str, str]]:
    """Each fact and fluent that the steps leave unlike it began, with its final claim."""
    problem = run.task.problem
    written = {v for h in run.happenings for act in h.acts if act.event.step for v in act.writes}
    # Continuous change is in no act.
    written.update(fluent for happening in run.happenings for fluent in happening.reached)
    for variable in sorted(written):
        if isinstance(variable, Atom):
            if (holds := variable in run.final.facts) != (variable in problem.facts):
                yield str(variable), claim_word(holds)
        elif (value := run.final.values.get(variable)) is not None and value != problem.values.get(variable):
            yield str(variable), claim_word(value)


def proposals_in(content: object) -> Iterator[Proposal]:
    """The proposals in a move's content, in any game."""
    if isinstance(content, Proposal):
        yield content
    elif isinstance(content, tuple | Data):
        for part in content if isinstance(content, tuple) else vars(content).values():
            yield from proposals_in(part)
