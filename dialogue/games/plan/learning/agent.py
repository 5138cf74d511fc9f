"""An agent that uses what it has learned of its partners to time its questions and proposals.

A prediction never stands in for an answer. The agent still proposes or backs every working plan that it prefers to
the one agreed, and judges every proposal in its own model, so a wrong prediction costs moves and nothing else.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import NamedTuple

from dialogue.beliefs.belief import Belief
from dialogue.games.plan import wording
from dialogue.games.plan.agents import proposing
from dialogue.games.plan.agents.agent import Agent
from dialogue.games.plan.agents.strategies import LEARNED
from dialogue.games.plan.agents.view import View
from dialogue.games.plan.learning.memory import Lesson, Memory, add_lesson
from dialogue.games.plan.learning.partner import Partners, is_contested
from dialogue.games.plan.protocol.content import Offer, Query, Tabling
from dialogue.games.plan.protocol.state import Duty, PlanState, Turn, timing_key
from dialogue.referee.move import Move
from dialogue.scenario.model import Party
from dialogue.support.search import Search
from planning.simulation.run import Run
from planning.simulation.support import rests_on
from planning.simulation.valuation import Score, score

ASK_FIRST, PROPOSE_FIRST = "ask first", "propose first"
LEAP, STEP = "leap", "step"


class _Decision(NamedTuple):
    """An option taken in some round. `topics` are the beliefs that the agent expected to be contested."""

    state: str
    option: str
    round: int
    topics: frozenset[str] = frozenset()


class LearningAgent(Agent):
    """With a learner that knows nothing of its partners, it makes the moves of `decisive`."""

    def __init__(self, party: Party, search: Search, memory: Memory) -> None:
        super().__init__(party, search, strategy=LEARNED)
        self.memory, self.learner = memory, memory.of(party.name)
        self.partners = Partners(self.learner.repository)
        self._decisions: list[_Decision] = []
        self._openings: dict[str, Offer] = {}
        self._turns: list[tuple[int, Turn]] = []
        """The round and the turn of every move."""
        self._epoch = (0, 1)
        """The epoch in which this round began, and the first round that began in it."""

    def hear(self, move: Move, state: PlanState) -> None:
        super().hear(move, state)
        if state.round_epoch != self._epoch[0]:
            self._epoch = state.round_epoch, state.round
        if state.agenda:
            self._turns.append((state.round, state.turn))
        if isinstance(move.content, Tabling):
            self._openings.setdefault(move.speaker, move.content.offer)
        if not state.floor:
            self._reflect(state)

    def speak(self, state: PlanState) -> Move:
        if state.turn.duty is Duty.TABLE and self._choice is None:
            assert self._round is not None
            view = self._round  # As the round began, so that nothing hangs on who speaks first.
            self._choice = proposing.choose(view)
            if view.name in state.context.proposers and not (
                state.refining or view.plan_store.search.expired
            ):
                self._choice = self._paced(view, self._choice)
                if question := self._question(view, self._choice, self.view(state)):
                    self._choice = proposing.Choice()
                    return question
        return super().speak(state)

    def _question(self, view: View, choice: proposing.Choice, now: View) -> Move | None:
        """If a plan about to be proposed is likely to be contested, ask after all such beliefs under one's plans."""
        if not self.partners.disputed or not any(self._doubtful(view, choice.new)):
            return None
        beliefs = tuple(self._doubtful(view, proposing.unproposed(view)))
        text = f"We have differed before. {wording.positions(beliefs)}"
        question = now.say("question", Query(beliefs=beliefs, terms=view.terms(beliefs)), text, "CQPP-04")
        if not now.allows(question):
            return None
        kind = "fact" if any(belief.is_fact or belief.is_action for belief in beliefs) else "number"
        state = f"a {kind} in doubt" if len(beliefs) == 1 else f"several in doubt, a {kind} among them"
        topics = frozenset(belief.about for belief in beliefs)
        return (
            question if self._decide(view, state, (ASK_FIRST, PROPOSE_FIRST), topics) == ASK_FIRST else None
        )

    def _doubtful(self, view: View, runs: Sequence[Run]) -> Iterator[Belief]:
        """Only topics already discussed with everyone present, so that asking opens no new subject to anyone."""
        others = view.state.others(view.name)
        topics = {str(t) for run in runs for t in (*rests_on(run), *(s.action.name for s in run.plan.steps))}
        for about in sorted(topics & self.partners.disputed):
            if about not in view.state.settled and all(self.partners.has_discussed(o, about) for o in others):
                own = view.belief_state.position(about)
                if any(self.partners.contests(other, own) >= 0.5 for other in others):
                    yield replace(own, source=None)

    def _paced(self, view: View, usual: proposing.Choice) -> proposing.Choice:
        """Back at once every plan down to the likely compromise, then wait until the rounds have caught up.

        Without the wait, an agent that had leapt ahead would go on conceding while its partner went step by step.
        """
        if view.state.round == 1:  # First choices often coincide, and then a leap is only a loss.
            return usual
        state, own = view.state, proposing.unproposed(view)
        tabled = {entry.number: view.run(entry.plan) for entry in state.accepted}
        runs = [*own, *tabled.values()]
        tiers = sorted(set(map(view.score, runs)))
        needed, passed = self._rounds_to_agree(view, runs), state.round - self._epoch[1] + 1
        taken = [d.option for d in self._decisions if d.option in (LEAP, STEP) and d.round >= self._epoch[1]]
        if needed > passed and not taken:
            situation = f"a compromise {'one tier' if needed == passed + 1 else 'further'} down"
            taken = [self._decide(view, situation, (LEAP, STEP))]
        if needed < passed or taken != [LEAP]:
            return usual
        least = tiers[min(needed, len(tiers)) - 1]
        new = sorted(
            (r for r in own if view.score(r) <= least), key=lambda r: (view.score(r), timing_key(r.plan))
        )
        backs = (
            n
            for n, run in tabled.items()
            if view.score(run) <= least and view.name not in state.entry(n).backers
        )
        return proposing.Choice(tuple(new), tuple(backs))

    def _rounds_to_agree(self, view: View, runs: Sequence[Run]) -> int:
        """How many tiers all must concede to meet on one of these plans, if the partners favour what they did."""
        ranks = [_ranks(runs, view.score)]
        for other in view.state.others(view.name):
            known = view.belief_state.party.values
            values = [known[name] for name in self.partners.favours(other) if name in known]
            ranks.append(_ranks(runs, partial(score, values=values)) if values else [0] * len(runs))
        return 1 + min(map(max, zip(*ranks, strict=True)), default=0)

    def _decide(
        self, view: View, state: str, options: tuple[str, ...], topics: frozenset[str] = frozenset()
    ) -> str:
        values = self.learner.values
        estimates = [values.estimate(state, option) for option in options]
        random = Random(
            f"{view.plan_store.search.seed} {state} {view.state.round} {[e.visits for e in estimates]}"
        )
        option = max(options, key=lambda option: values.estimate(state, option).value)
        if any(estimate.visits for estimate in estimates) and values.explores(state, random):
            option = random.choice(options)
        self._decisions.append(_Decision(state, option, view.state.round, topics))
        return option

    def _reflect(self, state: PlanState) -> None:
        """Learn from the finished dialogue. An option's reward is minus the moves that it was there to save."""
        decisions = () if state.out_of_time else self._decisions
        rewards = [(decision.state, decision.option, -self._cost(decision, state)) for decision in decisions]
        add_lesson(
            self.memory, Lesson(self.party.name, rewards, self._openings, list(state.settled.values()))
        )

    def _cost(self, decision: _Decision, state: PlanState) -> int:
        a_round = len(state.context.agents)
        mine = [e for e in state.table if e.proponent == self.party.name and e.round >= decision.round]
        if decision.option in (LEAP, STEP):
            scores = {
                e.number: score(self.plan_store.run(self.belief_state, e.plan), self.party.prefers)
                for e in state.accepted
            }
            needless = [
                e for e in mine if state.agreed and e.live and scores[e.number] > scores[state.agreed]
            ]
            return a_round * (state.round - decision.round + len(needless))
        contested = {t for t in decision.topics if t in state.settled and is_contested(state.settled[t])}
        if decision.option == ASK_FIRST:
            replies = [
                t for r, t in self._turns if r == decision.round and t.duty in (Duty.HELP, Duty.CONCEDE)
            ]
            return 1 + len(replies) + (0 if contested else a_round)
        disputed = {entry.number: entry.round for entry in mine if entry.topics & contested}
        rounds = len(set(disputed.values()) - {decision.round})
        return len(disputed) + sum(turn.proposal in disputed for _, turn in self._turns) + a_round * rounds


def _ranks(runs: Sequence[Run], key: Callable[[Run], Score]) -> list[int]:
    """Each run's tier, from 0 for the best."""
    scores = list(map(key, runs))
    tiers = {tier: rank for rank, tier in enumerate(sorted(set(scores)))}
    return [tiers[each] for each in scores]
