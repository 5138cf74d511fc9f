"""A party's agent: which move it makes at each stage."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from math import inf
from random import Random

from dialogue.games.handover import wording
from dialogue.games.handover.agents.abilities import OwnAbilities, out_of_reach
from dialogue.games.handover.agents.changes import Change, changes, first_duties, holders
from dialogue.games.handover.agents.journal import Journal
from dialogue.games.handover.agents.model import Model, entry_of, position
from dialogue.games.handover.agents.offers import Offering
from dialogue.games.handover.agents.parts import PartEffort, PartPlanner, Solution
from dialogue.games.handover.agents.verdicts import Judgement
from dialogue.games.handover.agents.view import Grace
from dialogue.games.handover.agents.work import Work
from dialogue.games.handover.protocol.anonymous import product_in, variable_of
from dialogue.games.handover.protocol.content import (
    Contribution,
    Inability,
    Nothing,
    Objection,
    Offer,
    Offers,
    Pass,
    Positions,
)
from dialogue.games.handover.protocol.draft import Draft
from dialogue.games.handover.protocol.state import HandoverState, Proposed, Stage
from dialogue.games.handover.timeline import Timeline
from dialogue.games.plan.wording import chance
from dialogue.referee.move import Move
from dialogue.scenario.model import Party
from dialogue.scenario.sharing import Shared
from dialogue.support.search import Search
from planning.model.norm import TIME
from planning.model.plan import Step
from planning.simulation.run import FaultKind
from planning.uncertainty.safety import danger

_FIRST_DRAFTS = (1 / 12, 1 / 3)
"""For each first draft that a party opens, the share of the time left that one search may take."""
_LATER_SEARCH = 1 / 10
_LEVELS = 2
"""A party is done when it has tried all its changes at each of this many levels of effort."""
_CHANGES_IN_A_TURN = 4
_LEAST_SECONDS = 0.5
"""With less time left than this, a party opens no more drafts."""
_SHORTEST_SEARCH = 3
"""The seconds that any search may take if they are left. The first also has to start the planner."""


class PartyAgent:
    """A party at the table. Its private state is the work behind its part of the open draft and of the standing plan.

    With a `journal`, that work is also kept on disk, so that the party can come back after an interruption.
    """

    def __init__(self, party: Party, shared: Shared, search: Search, keeps_journal: bool = False) -> None:
        self.name, self.party, self._shared, self._search = party.name, party, shared, search
        self._keeps_journal = keeps_journal
        self._random = Random(f"{search.seed} {party.name}")
        self._state: HandoverState
        self._abilities: tuple[frozenset[Offer], OwnAbilities] | None = None
        self._said: Work | None = None
        self._in_draft: Work | None = None
        self._behind_standing: Work | None = None
        self._standing: Proposed | None = None
        self._standing_verdict: Judgement | None = None
        self._untried: Iterator[tuple[Change, int]] | None = None
        self._level = 1
        self._first_drafts = 0

    @cached_property
    def model(self) -> Model:
        """It is first needed when offers begin, and the common ground does not change after that."""
        return Model(self.party, self._state.common)

    def hear(self, move: Move, state: HandoverState) -> None:
        if move.speaker == self.name and isinstance(move.content, Contribution):
            self._in_draft = self._said if self._said and self._said.part == move.content.part else None
        self._follow(state)

    def verdict_on_standing(self, state: HandoverState) -> Judgement | None:
        """The party's view of the standing plan. None if there is no such plan, or the work behind it is lost."""
        self._follow(state)
        if state.standing and self._standing_verdict is None:
            self._standing_verdict = self._verdict(state.standing.draft, self._behind_standing)
        return self._standing_verdict

    def _follow(self, state: HandoverState) -> None:
        """When a draft has been dealt with, the next one starts from the standing plan, which may be a new one."""
        self._state = state
        if state.standing is not self._standing:
            self._standing, self._behind_standing = state.standing, self._in_draft
            self._standing_verdict = self._untried = None
        if state.stage is Stage.LEADING:
            self._in_draft = self._behind_standing

    def speak(self, state: HandoverState) -> Move:
        self._state = state
        return {
            Stage.ENTERING: self._enter,
            Stage.SETTLING: self._settle,
            Stage.OFFERING: self._offer,
            Stage.LEADING: self._better if state.standing else self._open,
            Stage.PROVIDING: self._provide,
            Stage.DECIDING: self._decide,
            Stage.JUDGING: self._judge,
        }[state.stage]()

    def _move(self, locution: str, content: object, text: str = "", question: str | None = None) -> Move:
        state = self._state
        prompt = state.table[-1].move if state.stage is Stage.JUDGING else state.opened
        prompt = state.standing.move if state.standing and locution == "question" else prompt
        return Move(
            state.moves + 1, self.name, locution, content, text, prompt.id if prompt else None, question
        )

    def _enter(self) -> Move:
        entry = entry_of(self.party, self._shared)
        self._state.common.entered(
            self.name, entry
        )  # This says more of a misfit than the referee's refusal would.
        return self._move("enter", entry, wording.entry(entry))

    def _settle(self) -> Move:
        common = self._state.common
        held = filter(None, (position(self.party, self._shared, about) for about in sorted(common.positions)))
        own = [b for b in held if any(other.claim != b.claim for other in common.positions[b.about].values())]
        settlements = common.hearing(self.name, own).settlements
        locution, question, text = wording.positions(self.name, [settlements[belief.about] for belief in own])
        return self._move(locution, Positions(tuple(own)), text, question)

    def _offer(self) -> Move:
        state, earlier = self._state, self._abilities
        abilities = self._able()
        if earlier and earlier[1] is abilities:
            return self._move("offer", Offers())
        provided = [product_in(state.common.vocabulary, offer.product) for offer in self._heard]
        made = {offer.product for offer in state.offers.get(self.name, ())}
        offers = tuple(Offering(abilities, provided).offers(made))
        return self._move("offer", Offers(offers), wording.offers(offers))

    @property
    def _heard(self) -> list[Offer]:
        """The offers of the other parties."""
        return [
            offer for party, own in sorted(self._state.offers.items()) if party != self.name for offer in own
        ]

    def _able(self) -> OwnAbilities:
        """The party's abilities. They are found again only if an offer has come that it has use for."""
        state = self._state
        entry, vocabulary = state.common.entries[self.name], state.common.vocabulary
        heard = self._heard
        names = {*entry.needs, *entry.needs_false}
        useful = frozenset(o for o in heard if variable_of(product_in(vocabulary, o.product)).name in names)
        if not self._abilities or self._abilities[0] != useful:
            self._abilities = useful, OwnAbilities(self.model, heard)
        return self._abilities[1]

    @cached_property
    def _planner(self) -> PartPlanner:
        return PartPlanner(self._able(), self._state.offers, self._search)

    @cached_property
    def _out_of_reach(self) -> Inability | None:
        return out_of_reach(self.model, self._heard)

    def _open(self) -> Move:
        """Open a draft when there is no plan yet."""
        state, attempt = self._state, self._first_drafts
        if attempt >= len(_FIRST_DRAFTS) or self._is_out_of_time:
            return self._move("pass", Pass(out_of_time=self._is_out_of_time or self._planner.has_timed_out))
        self._first_drafts += 1
        if self._out_of_reach:
            self._first_drafts = len(_FIRST_DRAFTS)
            return self._refusal(self._out_of_reach)
        duties = first_duties(state, self._random if state.drafts or state.refused else None)
        draft = Draft(duties=duties, requests=dict.fromkeys(state.parties, ()))
        if not (solution := self._any_part(draft)):
            return self._refusal(Inability(self._asked(draft)))
        asked = dict(solution.contribution.requests)
        for goal, party in sorted(duties.items()):
            if party != self.name and goal not in asked.get(party, ()):
                asked[party] = (*asked.get(party, ()), goal)
        return self._contribution(
            "draft", solution, replace(solution.contribution, requests=asked, duties=duties)
        )

    def _provide(self) -> Move:
        draft, standing = self._state.draft, self._state.standing
        if standing:
            effort, graces = self._effort(self._level), self._graces()
            solution = self._planner.fitting(draft, effort, self._earlier_steps(), graces)
            solution = solution or self._planner.asking(draft, effort, graces[:1])
        else:
            solution = self._any_part(draft)
        if not solution:
            return self._refusal((None if standing else self._out_of_reach) or Inability(self._asked(draft)))
        return self._contribution("provide", solution, self._asking_the_late(solution))

    def _any_part(self, draft: Draft) -> Solution | None:
        """A part for a first draft. A late one is better than none.

        Others will not give up time later for this party's other values, so those are looked after from the start.
        """
        attempt = min(self._state.drafts // len(self._state.leaders), len(_FIRST_DRAFTS) - 1)
        attempt = max(attempt, self._first_drafts - 1)
        level = 0 if self.model.prefers[0] == TIME else _LEVELS
        effort = PartEffort(
            level,
            max(self._search.left * _FIRST_DRAFTS[attempt], _SHORTEST_SEARCH),
            self._seed(),
            thorough=attempt > 0,
        )
        graces = [Grace(others=0), Grace(shared=inf), Grace(shared=inf, private=inf)]
        return self._planner.fitting(draft, effort, None, graces) or self._planner.asking(
            draft, effort, graces
        )

    def _better(self) -> Move:
        """Try a few changes to the standing plan, and open a draft with the first that may better it."""
        state = self._state
        assert state.standing
        timeline = Timeline(state.common, state.standing.draft)
        self._untried = self._untried or self._changes(timeline)
        for _ in range(_CHANGES_IN_A_TURN):
            change, self._level = next(self._untried, (None, self._level))
            if change is None or self._is_out_of_time:
                return self._move("pass", Pass(out_of_time=change is not None))
            duties = holders(state, timeline) | dict(change.moved)
            draft = replace(state.standing.draft, duties=duties).without(change.again)
            solution = self._planner.fitting(
                draft, self._effort(self._level), self._earlier_steps(), self._graces()
            )
            if solution and self._is_promising(solution, change):
                new = {p: party for p, party in duties.items() if state.standing.draft.duties.get(p) != party}
                said = replace(self._asking_the_late(solution), duties=new)
                question, text = wording.question(self.name, change.moved, timeline, solution.draft)
                return self._contribution("question", solution, said, text, question)
        return self._move("pass", Pass(done=False))

    def _changes(self, timeline: Timeline) -> Iterator[tuple[Change, int]]:
        gives = self.model.prefers[0] != TIME
        for level in range(1, _LEVELS + 1 if self.party.library else 2):
            yield from (
                (change, level) for change in changes(self._state, timeline, self.name, gives, self._random)
            )

    def _is_promising(self, solution: Solution, change: Change) -> bool:
        """Whether the draft could still beat the standing plan. The parts that it lacks can only make it later."""
        standing, draft = self._state.standing, solution.draft
        assert standing
        if not draft.requests:
            return self._is_worth_proposing(draft, solution.work)
        if standing.objections or self.model.prefers[0] != TIME or not change.moved:
            return True
        before = max(standing.draft.ends[party] for party in (self.name, *change.again))
        return draft.makespan < standing.draft.makespan or draft.ends[self.name] < before

    def _decide(self) -> Move:
        draft, standing = self._state.draft, self._state.standing
        if self._is_worth_proposing(draft, self._in_draft):
            text = wording.proposal(len(self._state.table) + 1, draft, standing.draft if standing else None)
            return self._move("propose", Nothing(), text)
        return self._move("withdraw", Nothing(), wording.withdrawal(draft))

    def _is_worth_proposing(self, draft: Draft, work: Work | None) -> bool:
        state = self._state
        standing, before = state.standing, self.verdict_on_standing(self._state)
        if standing is None:
            return True
        if any(
            (draft.parts, draft.starts) == (p.draft.parts, p.draft.starts)
            for p in state.table
            if p is not standing
        ):
            return False
        is_sooner = draft.is_sooner_than(standing.draft)
        if not is_sooner and not standing.objections and self.model.prefers == (TIME,):
            return False
        if (verdict := self._verdict(draft, work)) is None or before is None:
            return verdict is not None
        if standing.objections:
            objectors = [move.speaker for move in standing.objections if move.question != FaultKind.DEADLINE]
            is_answered = any(draft.parts[party] != standing.draft.parts[party] for party in objectors)
            may_work = not verdict.objection and not draft.late
            return is_sooner or (may_work and (is_answered or before.objection is not None))
        preference = verdict.preference_over(before)
        return not (verdict.objection or draft.late) and (
            preference == "better" or (preference == "same" and is_sooner)
        )

    def _judge(self) -> Move:
        state = self._state
        verdict, before = self._verdict(state.draft, self._in_draft), self.verdict_on_standing(self._state)
        if verdict is None:
            return self._move("reject", Objection(), wording.LOST, "CQPP-01")
        if self._keeps_journal:
            self._journal.keep(verdict.work)
        if verdict.objection:
            question, objection = verdict.objection
            text = wording.objection(self.name, question, objection, verdict.timeline)
            return self._move("reject", objection, text, question)
        preference = verdict.preference_over(before) if before and state.agreed else "same"
        text = wording.acceptance(state.table[-1].name, preference)
        risk = danger(verdict.valued)
        text += f" But my uncertain durations can break it. {chance(risk.on_time)}" if risk else ""
        said = verdict.acceptance(preference, at_risk=bool(risk))
        return self._move("accept", said, text, "CQPPT-09" if risk else None)

    def _verdict(self, draft: Draft, work: Work | None) -> Judgement | None:
        work = work or (self._journal.work_behind(draft.parts[self.name]) if self._keeps_journal else None)
        return Judgement(self.model, Timeline(self._state.common, draft), work) if work else None

    @cached_property
    def _journal(self) -> Journal:
        return Journal(self.model.task)

    def _contribution(
        self,
        locution: str,
        solution: Solution,
        said: Contribution,
        text: str = "",
        question: str | None = None,
    ) -> Move:
        self._said = solution.work
        return self._move(locution, said, text or wording.contribution(self.name, said), question)

    def _asking_the_late(self, solution: Solution) -> Contribution:
        """The contribution, with a request to plan again for those whom it makes late. That cannot go on for long."""
        said, draft = solution.contribution, solution.draft
        if draft.turns > len(self._state.parties) + 1:
            return said
        late = dict.fromkeys((one.party for one in draft.late if one.party != self.name), ())
        return replace(said, requests={**said.requests, **{p: () for p in late if p not in said.requests}})

    def _refusal(self, inability: Inability) -> Move:
        return self._move("refuse", inability, wording.inability(inability), "CQPP-14")

    def _asked(self, draft: Draft) -> tuple[str, ...]:
        duties = (product for product, party in draft.duties.items() if party == self.name)
        return tuple(sorted({*draft.requests.get(self.name, ()), *duties}))

    def _earlier_steps(self) -> Sequence[Step] | None:
        standing, verdict = self._state.standing, self.verdict_on_standing(self._state)
        return (
            list(verdict.work.timed(standing.draft.starts[self.name]).values())
            if standing and verdict
            else None
        )

    def _graces(self) -> list[Grace]:
        """If the standing plan is late, a draft that is less late will do."""
        standing = self._state.standing
        assert standing
        if not standing.objections:
            return [Grace(others=0)]
        late = standing.draft.late[0].amount if standing.draft.late else Fraction(0)
        less = round(late * Fraction(self._random.choice((5, 9)), 10), 3)
        return [Grace(others=0), Grace(less, less, less), Grace(shared=inf), Grace(shared=inf, private=inf)]

    def _effort(self, level: int) -> PartEffort:
        return PartEffort(level, max(self._search.left * _LATER_SEARCH, _SHORTEST_SEARCH), self._seed())

    def _seed(self) -> int:
        return self._random.randrange(2**31)

    @property
    def _is_out_of_time(self) -> bool:
        return self._search.left < _LEAST_SECONDS
