"""An agent that uses what it has learned of its partners to time its questions and proposals.

A prediction never replaces an answer. The agent still proposes or backs every working plan that it prefers to the
agreed one, and evaluates every proposal in its own model. So a wrong prediction only costs extra moves.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import NamedTuple

from dialogue.beliefs.belief import Belief
from dialogue.games.plan import wording
from dialogue.games.plan.agents import helping, proposing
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
from planning.simulation.valuation import Score, score

ASK_FIRST, PROPOSE_FIRST = "ask first", "propose first"
"""The options when a plan rests on beliefs that a partner is likely to contest."""
LEAP, STEP = "leap", "step"
"""The options when a compromise is likely: concede all the way to it at once, or one tier in each round."""


class _Decision(NamedTuple):
    """An option taken in some round. `topics` are the beliefs that the agent expected to be contested."""

    state: str
    option: str
    round: int
    topics: frozenset[str] = frozenset()


class LearningAgent(Agent):
    """An agent with a memory. While it knows nothing of its partners, it makes the same moves as `decisive`."""

    def __init__(self, party: Party, search: Search, memory: Memory) -> None:
        super().__init__(party, search, strategy=LEARNED)
        self.memory, self.learner = memory, memory.of(party.name)
        self.partners = Partners(self.learner.repository)
        self._decisions: list[_Decision] = []
        self._openings: dict[str, Offer] = {}
        """The offer in each agent's first proposal."""
        self._turns: list[tuple[int, Turn]] = []
        """The round and the turn of every move."""
        self._epoch, self._first_round = 0, 1
        """The epoch in which this round began, and the first round that began in it."""

    def hear(self, move: Move, state: PlanState) -> None:
        super().hear(move, state)
        if state.round_epoch != self._epoch:
            self._epoch, self._first_round = state.round_epoch, state.round
        if state.agenda:
            self._turns.append((state.round, state.turn))
        if isinstance(move.content, Tabling):
            self._openings.setdefault(move.speaker, move.content.offer)
        if not state.floor:
            self._learn(state)

    def speak(self, state: PlanState) -> Move:
        if state.turn.duty is Duty.TABLE and self._choice is None:
            assert self._round_start is not None
            view = self._round_start
            self._choice = proposing.choose(view)
            if view.name in state.context.proposers and not (state.refining or view.search.expired):
                self._choice = self._leap_or_step(view, self._choice)
                if question := self._question(view, self._choice, self.view(state)):
                    self._choice = proposing.Choice()
                    return question
        return super().speak(state)

    def _question(self, view: View, choice: proposing.Choice, now: View) -> Move | None:
        """A question to ask before proposing, or None if the agent proposes first.

        The agent may ask if a chosen plan rests on a belief that is likely to be contested. The question covers all
        such beliefs in all of its unproposed plans. `view` is from the start of the round.
        """
        if not self.partners.disputed or not any(self._likely_contested(view, choice.new)):
            return None
        beliefs = tuple(self._likely_contested(view, proposing.unproposed(view)))
        text = f"We have differed before. {wording.positions(beliefs)}"
        question = now.say("question", Query(beliefs=beliefs, terms=view.terms(beliefs)), text, "CQPP-04")
        if not now.allows(question):
            return None
        kind = "fact" if any(belief.is_fact or belief.is_action for belief in beliefs) else "number"
        state = f"a {kind} in doubt" if len(beliefs) == 1 else f"several in doubt, a {kind} among them"
        topics = frozenset(belief.about for belief in beliefs)
        option = self._decide(view, state, (ASK_FIRST, PROPOSE_FIRST), topics)
        return question if option == ASK_FIRST else None

    def _likely_contested(self, view: View, runs: Sequence[Run]) -> Iterator[Belief]:
        """The agent's beliefs that these runs rest on and that a partner is likely to contest.

        Only topics that were discussed before with everyone present count, so asking reveals no new topic to
        anyone.
        """
        others = view.state.others(view.name)
        topics = {about for run in runs for about in helping.topics_of(run)}
        for about in sorted(topics & self.partners.disputed):
            if about not in view.state.settled and all(self.partners.has_discussed(o, about) for o in others):
                own = view.belief_state.position(about)
                if any(self.partners.contests(other, own) >= 0.5 for other in others):
                    yield replace(own, source=None)

    def _leap_or_step(self, view: View, usual: proposing.Choice) -> proposing.Choice:
        """The `usual` choice, or if the agent leaps, every plan that is at least as good as the likely compromise.

        After a leap the agent concedes no more until the partners have had the rounds to reach the compromise.
        Otherwise it would go on conceding while they went one tier at a time.
        """
        if view.state.round == 1:  # First choices often coincide, and then a leap is only a loss.
            return usual
        state, own = view.state, proposing.unproposed(view)
        on_table = {entry.number: view.run(entry.plan) for entry in state.accepted}
        runs = [*own, *on_table.values()]
        tiers = sorted(set(map(view.score, runs)))
        needed, passed = self._rounds_to_agree(view, runs), state.round - self._first_round + 1
        recent = (decision.option for decision in self._decisions if decision.round >= self._first_round)
        taken = [option for option in recent if option in (LEAP, STEP)]
        if needed > passed and not taken:
            situation = f"a compromise {'one tier' if needed == passed + 1 else 'further'} down"
            taken = [self._decide(view, situation, (LEAP, STEP))]
        if needed < passed or taken != [LEAP]:
            return usual
        compromise = tiers[min(needed, len(tiers)) - 1]
        new = [run for run in own if view.score(run) <= compromise]
        new.sort(key=lambda run: (view.score(run), timing_key(run.plan)))
        unbacked = (entry.number for entry in state.accepted if view.name not in entry.backers)
        backs = (number for number in unbacked if view.score(on_table[number]) <= compromise)
        return proposing.Choice(tuple(new), tuple(backs))

    def _rounds_to_agree(self, view: View, runs: Sequence[Run]) -> int:
        """The rounds needed until all back one of these plans, if the partners favour the same values as before."""
        ranks = [_ranks(runs, view.score)]
        for other in view.state.others(view.name):
            known = view.party.values
            values = [known[name] for name in self.partners.favours(other) if name in known]
            ranks.append(_ranks(runs, partial(score, values=values)) if values else [0] * len(runs))
        return 1 + min(map(max, zip(*ranks, strict=True)), default=0)

    def _decide(
        self, view: View, state: str, options: tuple[str, ...], topics: frozenset[str] = frozenset()
    ) -> str:
        """Choose and record the option with the best learned value, or a random one if the learner explores."""
        values = self.learner.values
        estimates = [values.estimate(state, option) for option in options]
        random = Random(f"{view.search.seed} {state} {view.state.round} {[e.visits for e in estimates]}")
        option = max(options, key=lambda option: values.estimate(state, option).value)
        if any(estimate.visits for estimate in estimates) and values.explores(state, random):
            option = random.choice(options)
        self._decisions.append(_Decision(state, option, view.state.round, topics))
        return option

    def _learn(self, state: PlanState) -> None:
        """Learn from the finished dialogue. The reward of each decision is minus its cost in moves."""
        decisions = () if state.out_of_time else self._decisions
        rewards = [(decision.state, decision.option, -self._cost(decision, state)) for decision in decisions]
        lesson = Lesson(self.party.name, rewards, self._openings, list(state.settled.values()))
        add_lesson(self.memory, lesson)

    def _cost(self, decision: _Decision, state: PlanState) -> int:
        """The number of moves that a decision cost, counting only the kinds of move that it could have saved."""
        a_round = len(state.context.agents)
        mine = [e for e in state.table if e.proponent == self.party.name and e.round >= decision.round]
        if decision.option in (LEAP, STEP):
            view = self.view(state)
            scores = {entry.number: view.score(view.run(entry.plan)) for entry in state.accepted}
            needless = sum(scores[e.number] > scores[state.agreed] for e in mine if state.agreed and e.live)
            return a_round * (state.round - decision.round + needless)
        contested = {t for t in decision.topics if t in state.settled and is_contested(state.settled[t])}
        if decision.option == ASK_FIRST:
            duties = [turn.duty for number, turn in self._turns if number == decision.round]
            return 1 + duties.count(Duty.HELP) + duties.count(Duty.CONCEDE) + (0 if contested else a_round)
        disputed = {entry.number: entry.round for entry in mine if entry.topics & contested}
        rounds = len(set(disputed.values()) - {decision.round})
        return len(disputed) + sum(turn.proposal in disputed for _, turn in self._turns) + a_round * rounds


def _ranks(runs: Sequence[Run], key: Callable[[Run], Score]) -> list[int]:
    """Each run's tier, from 0 for the best."""
    scores = list(map(key, runs))
    tiers = {tier: rank for rank, tier in enumerate(sorted(set(scores)))}
    return [tiers[each] for each in scores]
