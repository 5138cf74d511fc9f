"""A party's agent: which move it makes at each stage."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from dialogue.games.handover import wording
from dialogue.games.handover.agents.abilities import OwnAbilities
from dialogue.games.handover.agents.answers import Answers
from dialogue.games.handover.agents.journal import Journal
from dialogue.games.handover.agents.model import Model, entry_of, position
from dialogue.games.handover.agents.verdicts import Judgement
from dialogue.games.handover.agents.work import Work
from dialogue.games.handover.chair.chair import Chair
from dialogue.games.handover.protocol.content import (
    OF_SHARES,
    Answer,
    Nothing,
    Objection,
    Offer,
    Part,
    Positions,
    Preference,
    Suggestion,
)
from dialogue.games.handover.protocol.draft import Draft
from dialogue.games.handover.protocol.requirements import Requirements
from dialogue.games.handover.protocol.state import HandoverState, Proposed, Stage
from dialogue.games.handover.timeline import timeline_of
from dialogue.games.plan.wording import chance
from dialogue.referee.move import Move
from dialogue.scenario.model import Party
from dialogue.scenario.sharing import Shared
from dialogue.support.search import Search
from planning.uncertainty.safety import danger


class PartyAgent:
    """A party at the table. Its private state is the work behind each part that it has given.

    With a `journal`, the work behind a plan that it accepts is also kept on disk, so that the party can come back after
    an interruption. The agent that leads also runs the chair, which is given the public state and nothing else.
    """

    def __init__(
        self,
        party: Party,
        shared: Shared,
        search: Search,
        keeps_journal: bool = False,
        strategy: str | None = None,
        deadline: Fraction | None = None,
        money: str | None = None,
    ) -> None:
        self.name, self.party, self._shared, self._search = party.name, party, shared, search
        self._keeps_journal, self._strategy = keeps_journal, strategy or party.strategy
        self._deadline, self._money = deadline, money
        self._state: HandoverState
        self._works: dict[Part, Work] = {}
        self._verdicts: dict[int, Judgement | None] = {}
        """The party's view of each proposed plan, by its number."""
        self._offers_heard: dict[str, int] = {}
        self._rounds: list[Mapping[str, Sequence[Offer]]] = []
        self._last_answer: tuple[Move, Answer] | None = None
        self._last_move: Move | None = None

    @cached_property
    def model(self) -> Model:
        """It is first needed when offers begin, and the common ground does not change after that."""
        return Model(self.party, self._state.common)

    def hear(self, move: Move, state: HandoverState) -> None:
        if move.speaker == self.name and move.locution == "offer":
            self._rounds.append(state.offers)

    def speak(self, state: HandoverState) -> Move:
        self._state = state
        if not self._last_move or self._last_move.id != state.moves + 1:
            self._last_move = {
                Stage.ENTERING: self._enter,
                Stage.SETTLING: self._settle,
                Stage.OFFERING: self._offer,
                Stage.STAKING: self._stake,
                Stage.LEADING: self._lead,
                Stage.ANSWERING: self._answer,
                Stage.JUDGING: self._judge,
            }.get(state.stage, self._close)()
        return self._last_move

    def verdict_on_standing(self, state: HandoverState) -> Judgement | None:
        """The party's view of the standing plan. None if there is no such plan, or the work behind it is lost."""
        self._state = state
        return self._verdict_on(state.standing) if state.standing else None

    def _move(self, locution: str, content: object, text: str = "", question: str | None = None) -> Move:
        state = self._state
        prompt = state.table[-1].move if state.stage is Stage.JUDGING else state.opened
        return Move(
            state.moves + 1, self.name, locution, content, text, prompt.id if prompt else None, question
        )

    def _enter(self) -> Move:
        entry = entry_of(self.party, self._shared, self._deadline, self._money)
        # This says more of a misfit than the referee's refusal would.
        self._state.common.entered(self.name, entry)
        return self._move("enter", entry, wording.entry(entry))

    def _settle(self) -> Move:
        common = self._state.common
        held = filter(None, (position(self.party, self._shared, about) for about in sorted(common.positions)))
        own = [b for b in held if any(other.claim != b.claim for other in common.positions[b.about].values())]
        settlements = common.hearing(self.name, own).settlements
        locution, question, text = wording.positions(self.name, [settlements[belief.about] for belief in own])
        return self._move(locution, Positions(tuple(own)), text, question)

    def _offer(self) -> Move:
        made = self._state.offers.get(self.name, ())
        said = self._abilities.offers_after(len(made))
        return self._move("offer", said, wording.offers(said.offers))

    def _stake(self) -> Move:
        said, state = self._answers.prices.stated(), self._state
        return self._move("stake", said, wording.stakes(said, state.offers[self.name], state.common.money))

    @cached_property
    def _own_abilities(self) -> OwnAbilities:
        return OwnAbilities(self.model)

    @property
    def _abilities(self) -> OwnAbilities:
        """The party's abilities with all the offers so far.

        After a restart it hears them in the same rounds as before, so that its own offers get the same numbers.
        """
        for offers in (*self._rounds, self._state.offers):
            heard = {party: len(own) for party, own in offers.items() if party != self.name}
            self._own_abilities.hear(
                o for party in heard for o in offers[party][self._offers_heard.get(party, 0) :]
            )
            self._offers_heard = heard
        self._rounds.clear()
        return self._own_abilities

    @cached_property
    def _answers(self) -> Answers:
        return Answers(self._abilities, self._search, self._strategy)

    @cached_property
    def _chair(self) -> Chair:
        return Chair(self._search)

    def _lead(self) -> Move:
        if any(offer.product for own in self._state.offers.values() for offer in own):
            return self._close()
        return self._move(*self._chair.next_move(self._state))

    def _close(self) -> Move:
        """An earlier release began this dialogue, and its offers say too little to go on from."""
        return self._move("close", Nothing(), wording.OLD_DIALOGUE)

    def _answer(self) -> Move:
        """Others answer at the same time, so the move may have to be sent again under a later number."""
        state = self._state
        assert state.opened
        if not self._last_answer or self._last_answer[0] is not state.opened:
            asked: Suggestion = state.opened.content
            if asked.manner in OF_SHARES:
                answer, work = self._answers.to_share(state, asked)
            else:
                earlier = self._works.get(state.draft.parts[self.name])
                steps = list(earlier.timed(state.draft.starts[self.name]).values()) if earlier else None
                answer, work = self._answers.freely(state, asked, steps, self.verdict_on_standing(state))
            if work:
                self._works[work.part] = work
            self._last_answer = state.opened, answer
        answer = self._last_answer[1]
        question = next((one.question for one in answer.requires), None)
        text = wording.answer(answer, state.offers.get(self.name, ()), state.opened.content)
        return self._move("object" if question else "answer", answer, text, question)

    def _judge(self) -> Move:
        state, proposed = self._state, self._state.table[-1]
        if (verdict := self._verdict_on(proposed)) is None:
            return self._move("reject", Objection(), wording.LOST, "CQPP-01")
        if verdict.objection:
            question, objection = verdict.objection
            text = wording.objection(self.name, question, objection, verdict.timeline)
            return self._move("reject", objection, text, question)
        if self._keeps_journal:
            self._journal.keep(verdict.work)

        def beside(other: Proposed | None) -> Preference:
            before = self._verdict_on(other) if other else None
            return verdict.preference_over(before) if before else "same"

        risk, preference = danger(verdict.valued), beside(state.agreed)
        said = verdict.acceptance(preference, at_risk=bool(risk))
        if proposed.move.content.starts and proposed.draft.horizon is None:
            wishes = Requirements() if state.common.money else self._answers.wishes(verdict)
            said = replace(said, beside=tuple(map(beside, state.ranked)), wishes=wishes)
        if state.common.money:
            said = replace(said, cost=verdict.cost, best_case=self._answers.best_case(state, verdict))
        text = wording.acceptance(proposed.name, said, state.offers.get(self.name, ()), state.common.money)
        text += f" But my uncertain durations can break it. {chance(risk.on_time)}" if risk else ""
        return self._move("accept", said, text, "CQPPT-09" if risk else None)

    def _verdict_on(self, proposed: Proposed) -> Judgement | None:
        if proposed.number not in self._verdicts:
            # Two sets of steps may have the same part. Wider windows must not change the steps that were accepted.
            standing = self._state.standing if proposed.draft.horizon is not None else None
            before = self._verdict_on(standing) if standing and standing is not proposed else None
            self._verdicts[proposed.number] = self._verdict(proposed.draft, before.work if before else None)
        return self._verdicts[proposed.number]

    def _verdict(self, draft: Draft, work: Work | None = None) -> Judgement | None:
        part = draft.parts[self.name]
        work = (
            work
            or self._works.get(part)
            or (self._journal.work_behind(part) if self._keeps_journal else None)
        )
        return Judgement(self.model, timeline_of(self._state.common, draft), work) if work else None

    @cached_property
    def _journal(self) -> Journal:
        return Journal(self.model.task)
