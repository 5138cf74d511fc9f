"""What an agent knows at one moment of a dialogue, and the parts from which it builds its moves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import terms_for
from dialogue.beliefs.terms import Terms
from dialogue.games.plan.agents.hearing import Hearing
from dialogue.games.plan.agents.plan_store import PlanStore
from dialogue.games.plan.agents.strategies import Strategy
from dialogue.games.plan.protocol.comparing import best_measures, statuses_beside
from dialogue.games.plan.protocol.content import Measure, Offer
from dialogue.games.plan.protocol.locutions import LOCUTIONS
from dialogue.games.plan.protocol.state import PlanState, Tabled
from dialogue.questions.alignment import differences
from dialogue.questions.question import Case
from dialogue.referee.move import Move
from dialogue.referee.protocol import PROTOCOLS
from dialogue.scenario.belief_state import BeliefState
from dialogue.scenario.model import Party
from dialogue.support.search import Search
from planning.model.norm import Norm
from planning.model.plan import Call, Plan
from planning.simulation.run import Run
from planning.simulation.valuation import Score, Status, has_thresholds, measure, status
from planning.uncertainty.safety import chance_percent, danger


@dataclass(frozen=True)
class AgentView:
    """An agent's beliefs, plans and strategy, with the public state."""

    belief_state: BeliefState
    plan_store: PlanStore
    state: PlanState
    strategy: Strategy

    @property
    def party(self) -> Party:
        return self.belief_state.party

    @property
    def search(self) -> Search:
        return self.plan_store.search

    @property
    def name(self) -> str:
        return self.party.name

    @property
    def entry(self) -> Tabled:
        """The proposal that the current turn is about."""
        assert self.state.turn.proposal is not None
        return self.state.entry(self.state.turn.proposal)

    @property
    def library(self) -> list[Run]:
        """The runs of the agent's plans that work in its model."""
        return self.plan_store.runs(self.belief_state)

    def run(self, plan: Plan) -> Run:
        return self.plan_store.run(self.belief_state, plan)

    def score(self, run: Run) -> Score:
        return self.plan_store.score(run)

    def score_of(self, entry: Tabled) -> Score:
        return self.score(self.run(entry.plan))

    def hearing(self, entry: Tabled) -> Hearing:
        """A proposal as this agent sees it."""
        case = self.case(entry)
        witnesses = self.plan_store.witnesses(case.run, self.state.ties, not entry.live)
        return Hearing(self.belief_state, self.state, entry, case, case.run, witnesses, self.search.seed)

    def case(self, entry: Tabled) -> Case:
        """The proposal in the agent's model. It is reused until the proposal, the model or the library changes."""
        run, library, case = self.run(entry.plan), self.library, self.plan_store.case
        if case and case.run is run and case.proposal is entry.proposal and case.library is library:
            return case
        party, task = self.party, self.belief_state.task
        differing = differences(entry.proposal, task, self.belief_state.position)
        case = self.plan_store.case = Case(
            task=task,
            plan=run.plan,
            prefers=party.prefers,
            values=party.values,
            vocabulary=self.state.context.values,
            proposal=entry.proposal,
            proponent=entry.proponent,
            performers={party.name: party.performs} if party.performs else {},
            library=library,
            differences=() if party.name == entry.proponent else tuple(differing),
        )
        vars(case)["run"] = run  # The plan has been simulated already.
        return case

    def statuses(self, run: Run) -> dict[str, Status]:
        """The status of each value in the run, sorted by name to keep the order of preference private."""
        values = self.party.values
        return {name: status(run, values[name], self.library) for name in sorted(values)}

    def performs(self, call: Call) -> bool:
        return any(pattern.covers(call) for pattern in self.party.performs or ())

    def offer(self, run: Run, proposed: Plan) -> Offer:
        """The agent's part in the `proposed` plan. `run` is the run of that plan in the agent's model."""
        patterns, own_actions = self.party.performs, self.party.own_actions
        calls = {number: step.action for number, step in enumerate(run.plan.steps, 1)}
        durations = tuple(step.duration for step in run.plan.steps)
        declined = []
        if patterns is not None and self.state.needs_performers:
            declined = [c for c in calls.values() if c.name in own_actions and not self.performs(c)]
        offer = Offer(
            values=self.statuses(run),
            performs=None if patterns is None else tuple(n for n in calls if self.performs(calls[n])),
            lacks=tuple(n for n in calls if calls[n].name not in own_actions),
            durations=() if durations == tuple(step.duration for step in proposed.steps) else durations,
            declines=tuple(dict.fromkeys(str(call.widest_outside(patterns or ())) for call in declined)),
            measures=dict(self._measures(run)) if self.state.rules.refines else {},
            at_risk=danger(run) is not None,
            chance=chance_percent(run),
        )
        # A value with no thresholds has a status only beside the other accepted plans.
        best = best_measures(self.state.accepted, self.name)
        return replace(offer, values=statuses_beside(offer, len(calls), best))

    def _measures(self, run: Run) -> Iterator[tuple[str, Measure]]:
        for name, value in sorted(self.party.values.items()):
            if value.measure and (amount := measure(run, value)) is not None:
                yield name, Measure(amount, value.measure.direction == "maximize", not has_thresholds(value))

    def terms(self, beliefs: tuple[Belief, ...], norm: Norm | None = None) -> Terms:
        """The declarations that another agent needs in order to read these beliefs and this norm."""
        return terms_for(self.belief_state.task, (belief.about for belief in beliefs), norm=norm)

    def may(self, locution: str, make_move: Callable[[], Move]) -> bool:
        """Whether a move obeys the rules that plug-ins have added. The move is made only if there are such rules."""
        rules = PROTOCOLS[self.state.context.protocol].locution(locution).requires
        added = (rule for rule in rules if rule not in LOCUTIONS[locution].requires)
        return all(rule.holds(self.state, make_move()) for rule in added)

    def allows(self, move: Move) -> bool:
        """Whether the move obeys the rules that plug-ins have added."""
        return self.may(move.locution, lambda: move)

    def say(self, locution: str, content: Any, text: str = "", question: str | None = None) -> Move:
        """The agent's next move. It replies to the move that prompted this turn, or else to the turn's proposal."""
        turn = self.state.turn
        reply_to = turn.prompt.id if turn.prompt else self.entry.move if turn.proposal else None
        return Move(self.state.moves + 1, self.name, locution, content, text, reply_to, question)
