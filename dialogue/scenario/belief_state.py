"""What an agent believes at one point of a dialogue."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import StatedNorm, belief_in, believing, topic
from dialogue.beliefs.terms import Terms, extended, unknown
from dialogue.scenario.model import Party
from planning.errors import PlanmootError
from planning.model.expression import conjunction, conjuncts
from planning.model.ground import instantiate
from planning.model.norm import Always, Norm
from planning.model.task import Task
from planning.model.uncertain import Uncertain
from planning.pddl.fragments import parse_condition
from planning.simulation.state import State
from planning.timing.news import News, informed


@dataclass(frozen=True, eq=False)
class BeliefState:
    """An agent's beliefs: those of its party, with the changes made in a dialogue.

    `base` is the party's task with the joint goal, the `learned` terms and the `adopted` beliefs. `invoked` are the
    norms that agents have invoked, and `news` is what all have said of the party's running plan.

    A method that changes nothing returns the same object, so results that are cached for that object stay in use.
    """

    party: Party
    base: Task
    adopted: Mapping[str, Belief] = field(default_factory=dict)
    invoked: tuple[StatedNorm, ...] = ()
    learned: tuple[str, ...] = ()
    news: News | None = None

    @cached_property
    def task(self) -> Task:
        """The model in which the agent evaluates plans."""
        running = self.party.running
        return informed(self.lasting, running.plan, self.news) if running and self.news else self.lasting

    @cached_property
    def lasting(self) -> Task:
        """The model without today's news: the agent's beliefs, its own norms and the invoked norms."""
        norms = [norm for norm in self._readable_norms() if norm not in self.base.norms]
        return self.base.with_norms(*norms)

    def _readable_norms(self) -> Iterator[Norm]:
        """The invoked norms that this model has the terms and the initial facts to obey.

        The agent that invoked any other norm must enforce it alone.
        """
        for stated in self.invoked:
            with suppress(PlanmootError):
                norm = stated.read(self.base)
                if not isinstance(norm, Always) or State.initial(self.base).holds(
                    instantiate(self.base, norm.condition, {})
                ):
                    yield norm

    def position(self, about: str) -> Belief:
        """The agent's belief on a topic, with its level.

        Learning the name of an object gives the agent no beliefs about that object.
        """
        if about in self.adopted:
            return self.adopted[about]
        party = self.party
        belief = belief_in(party.task, about)
        # The second test is a short cut for a party that says nothing about its levels.
        if belief.claim is None or not (party.beliefs or party.heard_of or party.confidence != belief.level):
            return belief
        if party.knows_nothing_of(subject := topic(party.task, about)):
            return Belief(about)
        own = party.firmness(subject)
        return replace(
            belief, level=own.level, source=own.source, reasons=own.reasons, heard_from=own.heard_from
        )

    def knowing(self, terms: Terms) -> BeliefState:
        """The belief state with these declarations added."""
        base = extended(self.base, terms)
        if base is self.base:
            return self
        return replace(self, base=base, learned=(*self.learned, *unknown(self.base, terms)))

    def adopting(self, beliefs: Iterable[Belief]) -> BeliefState:
        """The belief state with these beliefs in place of its own."""
        news = {belief.about: belief for belief in beliefs if belief != self.position(belief.about)}
        if not news:
            return self
        return replace(self, base=believing(self.base, news.values()), adopted={**self.adopted, **news})

    def aiming_at(self, goals: Mapping[str, str]) -> BeliefState:
        """The belief state whose goal is the conjunction of these goals, in order of their agents' names."""
        own = self.party.task.problem.goal
        texts = dict.fromkeys(goals[agent] for agent in sorted(goals))
        goal = conjunction(
            own if text == str(own) else parse_condition(text, self.base, "a goal") for text in texts
        )
        if list(conjuncts(goal)) == list(conjuncts(self.base.problem.goal)):
            return self
        return replace(self, base=self.base.with_problem(goal=goal))

    def expecting(self, uncertain: tuple[Uncertain, ...], news: News | None) -> BeliefState:
        """The belief state with the uncertain durations and the news that all the agents have stated."""
        if uncertain and uncertain != self.base.problem.uncertain:
            return replace(self, base=self.base.with_problem(uncertain=uncertain), news=news)
        return self if news is self.news else replace(self, news=news)

    def bound_by(self, norms: Iterable[StatedNorm]) -> BeliefState:
        """The belief state in which exactly these norms have been invoked."""
        invoked = tuple(norms)
        return self if invoked == self.invoked else replace(self, invoked=invoked)
