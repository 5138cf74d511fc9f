"""The search that learns from objections.

The chair plans over the offers, within all the requirements so far. Each party tries its share against its own model.
It gives a part, or the requirements that the share breaks. No later plan breaks these, so no failure is tried twice.
When they leave no plan, that is a proof. This is logic-based Benders decomposition (Hooker).

Requirements on time come slowly where there are routes or tanks. So once there is an agreement, parts do the work:
the chair changes a little of the plan, and the parties concerned plan again.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from math import inf, prod
from random import Random
from time import monotonic

from dialogue.games.handover import explaining, wording
from dialogue.games.handover.chair import proofs
from dialogue.games.handover.chair.changes import transferred, transfers
from dialogue.games.handover.chair.exhaustive import explore
from dialogue.games.handover.chair.knowledge import Knowledge, Offered, Statement
from dialogue.games.handover.chair.plans import joined
from dialogue.games.handover.chair.scheduling import lower_bound, rescheduled, resources
from dialogue.games.handover.chair.table import Idea, Speech, Table, Talk
from dialogue.games.handover.chair.windows import widened
from dialogue.games.handover.own_planner import STEPS, OwnPlanner, PartEffort
from dialogue.games.handover.protocol.content import Conclusion, Part
from dialogue.games.handover.protocol.draft import Draft, draft_of, is_noticeably_less
from dialogue.games.handover.protocol.requirements import Tally
from dialogue.games.handover.protocol.state import HandoverState
from dialogue.games.handover.timeline import Timeline
from dialogue.support.search import Search
from planning.model.editing import with_actions
from planning.model.norm import TIME
from planning.phases import phase
from planning.simulation.state import State

_EFFORTS = 3
"""The chair gives up when it has learned nothing new at each of so many levels of effort."""
_LEVELS = 2
"""It stops bettering a plan when it has tried every change without gain at each of so many levels."""
_FEW_OFFERS, _FEW_NODES = 400, 3000
"""The exhaustive search goes first if there are this few offers. It hands over to a planner after so many nodes."""
_WITH_DEAD_ENDS = 10
"""A planner knows nothing of dead ends. If there are some, the exhaustive search goes on this many times as long."""
_FEW_HANDOVERS = 12
_FIRST_TRY, _LEAST_SECONDS = 1.5, 0.3


class Chair:
    def __init__(self, search: Search) -> None:
        self._search, self._random, self._table = search, Random(search.seed), Table(self._fitted)
        self._talk: Talk[None] | None = None
        self._tried: set[object] = set()
        self._wishes: list[Statement] = []
        self._option, self._restarts, self._is_slow = 0, 0, False
        self._lighter: dict[str, Statement] = {}
        self._ruled_out: tuple[Draft | None, Sequence[str]] = None, ()
        """The planner's last plan, and the parties that ruled it out."""
        self._too_large: set[tuple[int, bool]] = set()
        """The efforts at which the exhaustive search has given up, with and without time."""
        self._bound = Fraction(0)
        self._best: Draft
        """The plan that the chair tries to better. All have accepted it, but they may rank another above it."""

    def next_move(self, state: HandoverState) -> Speech:
        self._table.state = state
        self._talk = self._talk or self._dialogue()
        return next(self._talk)

    def _dialogue(self) -> Talk[None]:
        said = None if self._state.agreed else (yield from self._first_agreement())
        if self._state.agreed:
            self._best = self._state.agreed.draft
            yield from self._wishes_granted()
            yield from self._bettered()
            said = Conclusion(min(self._bound, self._state.agreed.draft.makespan) or None)
            yield from self._widened()
        said = said or Conclusion()
        said = replace(said, out_of_time=not said.proved and not self._has_time)
        yield Speech("conclude", said, explaining.conclusion(said, bool(self._state.agreed)))

    # Finding a plan, or a proof that there is none.

    def _first_agreement(self) -> Talk[Conclusion | None]:
        effort, has_asked_alone = 0, False
        while effort < _EFFORTS and self._has_time:
            heard = self._progress
            for way in self._ways_to_a_plan(effort, may_ask_alone=not has_asked_alone):
                has_asked_alone |= way == self._by_one_party
                found = yield from way(effort)
                if isinstance(found, Conclusion):
                    return found
                if found and self._is_worth_a_verdict(found) and (yield from self._table.proposed(found)):
                    return None
                if self._progress != heard or not self._has_time:
                    break
            else:
                # Nothing has been learned. A party with no planner may have another list, or else more effort may help.
                self._option += 1
                effort += self._option % prod(map(len, self._state.lists.values())) == 0
        return None

    def _ways_to_a_plan(
        self, effort: int, may_ask_alone: bool
    ) -> Iterator[Callable[[int], Talk[Draft | Conclusion | None]]]:
        """The cheap ways come first."""
        if self._state.standing:  # There is a plan, but some party has rejected it.
            yield from (self._by_proof, self._by_new_times)
            if not any(move.content.dues for move in self._state.standing.objections):
                yield self._by_objectors
        if may_ask_alone and self._state.requires and not self._is_small:
            yield self._by_one_party
        yield from [self._by_mending] if self._is_slow else ()
        yield self._by_offers
        yield from (self._by_proof, self._by_one_party, self._by_each_in_turn)
        yield from [self._by_objectors] if self._state.standing else ()

    def _by_offers(self, effort: int) -> Talk[Draft | Conclusion | None]:
        """Choose handovers that meet every statement, and ask the parties for their parts."""
        knowledge = self._knowledge
        # A first plan ignores time. It is found faster, and if it is late it shows by how much.
        in_time = (
            knowledge.has_limits and bool(self._state.standing) and (effort > 0 or not self._state.agreed)
        )
        if (self._is_small or effort) and (effort, in_time) not in self._too_large and not self._lighter:
            most = _FEW_NODES * (_WITH_DEAD_ENDS if knowledge.dead_ends else 1) * 20**effort
            with phase("the chair's exhaustive search"):
                plan, proved = explore(knowledge, in_time, most, self._seconds(1 / 3), self._is_new)
            if plan:
                return (yield from self._table.realised(plan, "in-order", Idea(), effort, is_new=True))
            if proved and proofs.can_exhaust(knowledge) and self._may_conclude:
                return (yield from self._concluded(proofs.is_exhausted))
            self._too_large |= set() if proved else {(effort, in_time)}
        # A planner is often quick or else very slow, by luck. So it is stopped early, and starts afresh with more time.
        knowledge = replace(knowledge, statements=(*knowledge.statements, *self._lighter.values()))
        began, seconds = monotonic(), max(_FIRST_TRY, self._search.time_limit / 40) * 1.5**self._restarts
        plan = self._planned(
            knowledge, in_time, PartEffort(0, seconds, self._seed(), effort > 1), self._restarts > 0
        )
        self._lighter = self._lighter if plan else {}
        self._restarts += plan is None and monotonic() - began >= seconds
        self._is_slow = monotonic() - began > _FIRST_TRY / 2
        if plan is None:
            return None
        draft = yield from self._table.realised(plan, "any-order", Idea(), effort, is_new=True)
        for party, share in () if draft else self._table.too_much.items():
            # This is a guess, and only the planner is told of it: a party that others could relieve has too much to do.
            if own := self._offered.transferable(party, share):
                self._lighter[party] = Statement(
                    party, Tally(start=len(own) - 1 - len(own) // 10, takes=tuple(set(own)))
                )
        self._table.too_much = {}
        self._ruled_out = plan, [party for party, answer in self._state.answers.items() if answer.rules_out]
        return draft

    def _by_mending(self, effort: int) -> Talk[Draft | None]:
        """If new plans are slow to find, the parties that ruled out the last one may be quicker to mend it."""
        (draft, objectors), self._ruled_out = self._ruled_out, (None, ())
        for party in objectors:
            draft = draft and (yield from self._table.replanned(draft, party, Idea(), effort))
        if not draft or not objectors:
            return None
        return (yield from self._table.realised(draft, "any-order", Idea(), effort))

    def _by_proof(self, effort: int) -> Talk[Conclusion | None]:
        for prover in (proofs.is_out_of_reach, proofs.is_too_late) if self._may_conclude else ():
            if prover(self._knowledge, self._seconds(2**effort / 16)):
                return (yield from self._concluded(prover))
        return None

    def _by_new_times(self, effort: int) -> Talk[Draft | None]:
        """The handovers of the nearest plan, by other parties or in another order."""
        assert self._state.standing
        plan = (
            self._rescheduled(self._state.standing.draft, (), effort + 1)
            if self._knowledge.has_limits
            else None
        )
        idea = Idea("Could other times meet the limits?", "CQAC-02")
        return (yield from self._table.realised(plan, "any-order", idea, effort)) if plan else None

    def _by_objectors(self, effort: int) -> Talk[Draft | None]:
        """A party may have a reason that it cannot state. It is then the one that can mend the plan."""
        assert self._state.standing
        draft: Draft | None = self._state.standing.draft
        for move in self._state.standing.objections:
            if draft and self._is_new((self._state.standing.number, move.speaker, effort)):
                idea = Idea("Could the plan be mended?", move.question)
                draft = yield from self._table.replanned(draft, move.speaker, idea, effort, may_ask=True)
        return draft

    def _by_one_party(self, effort: int) -> Talk[Draft | None]:
        """A party that can do everything alone needs to state no requirement."""
        for party in self._able_alone[effort:][:1]:
            if self._is_new(("alone", party)):
                return (yield from self._alone(party, 0))
        return None

    def _by_each_in_turn(self, effort: int) -> Talk[Draft | None]:
        """Offers that are guesses may mislead the chair. A party that plans for itself does not have to guess."""
        for party in sorted(self._state.parties):
            is_rough = any(offer.rough for offer in self._state.offers[party])
            if is_rough and self._has_time and self._is_new(("leads", party, effort, self._option)):
                answers = yield from self._table.asked_freely(
                    self._empty, [party], "with-help", Idea(), effort
                )
                if draft := (
                    yield from self._table.after_free_answer(
                        self._empty, party, answers[party], Idea(), effort
                    )
                ):
                    return (yield from self._table.realised(draft, "any-order", Idea(), effort))
        return None

    def _concluded(self, prover: proofs.Prover) -> Talk[Conclusion]:
        said = proofs.conclusion(self._knowledge, prover, self._seconds(1 / 2, most=8))
        if not proofs.is_out_of_reach(self._knowledge, 0):
            return said
        # Only a party knows what it would need in order to reach a goal that nobody has offered.
        idea = Idea("What would it take to reach the goals?", "CQPP-14")
        answers = yield from self._table.asked_freely(self._empty, self._state.parties, "freely", idea, 0)
        lacking = [(party, explaining.lack(own.lacks)) for party, own in sorted(answers.items()) if own.lacks]
        return replace(said, because=(*lacking, *said.because))

    def _is_worth_a_verdict(self, draft: Draft) -> bool:
        standing = self._state.standing
        return not draft.late or standing is None or draft.is_sooner_than(standing.draft)

    # Bettering the plan that all have accepted.

    def _wishes_granted(self) -> Talk[None]:
        """Take each wish as a requirement, for as long as there is a plan that meets it with those before it."""
        while self._has_time:
            verdicts = next(p for p in reversed(self._state.table) if p.draft == self._best).acceptances
            wishes = [
                Statement(party, wish) for party, said in sorted(verdicts.items()) for wish in said.wishes
            ]
            # All at once is quickest, if it works.
            if not (
                some := next(
                    (own for own in [wishes, *([one] for one in wishes)] if own and self._is_new(tuple(own))),
                    None,
                )
            ):
                return
            granted, self._wishes = self._wishes, [*self._wishes, *some]
            if not (yield from self._wished_plan()):
                self._wishes = granted

    def _wished_plan(self) -> Talk[bool]:
        """Choose handovers with no regard to time, and then look for times. For a small job, try both at once too."""
        draft, effort = None, 0
        while self._has_time and effort <= (len(self._best.handovers) <= _FEW_HANDOVERS):
            heard, found = self._state.requires, None
            if draft is None:
                found = yield from self._by_offers(effort)
            elif plan := self._rescheduled(draft, (), 1):
                found = yield from self._table.realised(plan, "any-order", Idea())
            is_in_time = (
                isinstance(found, Draft)
                and not found.late
                and self._knowledge.is_in_time(self._table.timeline(found))
            )
            if isinstance(found, Draft) and is_in_time and (yield from self._table.proposed(found)):
                self._best = found
                return True
            if isinstance(found, Draft) and draft is None:
                draft = found
            elif self._state.requires is heard:
                draft, effort = None, effort + 1
        return False

    def _bettered(self) -> Talk[None]:
        """Try each kind of change for as long as it gains. The search is over when none does, twice."""
        if self._state.common.is_untimed:
            kinds = [self._other_handovers, self._one_party, self._own_ways, self._moved_work]
        else:
            kinds = [self._other_times, self._own_ways, self._moved_work, self._other_handovers]
        level = 1
        while level <= _LEVELS and self._has_time:
            before = self._best
            for kind in kinds:
                # At the bound no change ends sooner. A party may still have a way that it likes better.
                if self._has_time and (kind == self._own_ways or not self._is_at_bound):
                    with phase(f"the chair tries {kind.__name__.strip('_').replace('_', ' ')}"):
                        yield from kind(level)
            level += self._best is before

    def _other_times(self, level: int) -> Talk[None]:
        """Let the solver choose who and when. It hopes for too much at first, and the objections teach it."""
        idea = Idea("Could the handovers come in another order, or from other parties?", "CQAC-02")
        while self._has_time:
            before, heard = self._best, self._state.requires
            if plan := self._rescheduled(self._best, (), level):
                draft = yield from self._table.realised(plan, "any-order", idea, level)
                yield from self._taken(draft)
            if self._state.requires is heard and self._best is before:
                break
        if self._has_time:
            bound = lower_bound(
                replace(self._offered.knowledge(self._state), chosen={}), self._seconds(1 / 20, most=level)
            )
            self._bound = (
                max(self._bound, Fraction(bound))
                if bound < inf and not self._state.common.disputes
                else self._bound
            )

    def _own_ways(self, level: int) -> Talk[None]:
        """Each party plans its whole part again around the others', the one that ends last first."""
        for party in sorted(self._best.parts, key=lambda party: -self._best.ends[party]):
            key = "own way", party, level, self._best.parts[party], self._best.makespan
            if self._has_time and self._best.parts[party].lags and self._is_new(key):
                idea = Idea(f"Could {party} do its part in another way?", "CQAO-05")
                draft = yield from self._table.replanned(self._best, party, idea, level)
                yield from self._taken(draft, is_liked=self._state.answers[party].prefers)

    def _moved_work(self, level: int) -> Talk[None]:
        """Give pieces of work to other parties. After a gain, begin again from the new plan."""
        changes = transfers(self._knowledge, self._best, self._random)
        while self._has_time and (change := next(changes, None)):
            timeline = self._table.timeline(self._best)
            key = (
                level,
                *(
                    (one.to, one.handovers, self._best.parts[one.by], self._best.parts[one.to])
                    for one in change
                ),
            )
            if not self._is_new(key) or (plan := transferred(timeline, change)) is None:
                continue
            idea = Idea(wording.transfer([(one.to, one.handovers[-1]) for one in change]), "CQAO-09")
            # The parties may take their turns at a shared resource in any order. The solver then fits the parts together.
            shared = resources(timeline.actions, self._knowledge)
            timeline, found = yield from self._table.tried(plan, "any-order", idea, level, apart_from=shared)
            parts = {party: part for party, part in (found or {}).items() if part is not None}
            if parts == found and (draft := joined(timeline, parts, apart_from=shared)):
                if shared and draft.is_sooner_than(self._best):
                    draft = self._fitted(timeline, parts)
                if (yield from self._taken(draft)):
                    changes = transfers(self._knowledge, self._best, self._random)

    def _other_handovers(self, level: int) -> Talk[None]:
        """Plan over the offers again, with more effort, and with all that has been learned."""
        idea = Idea("Would other handovers do better?", "CQAO-05")
        until = self._search.left * (1 / 2 if self._state.common.is_untimed else 3 / 4)
        while self._has_time and self._search.left > until:
            knowledge, heard = self._knowledge, self._state.requires
            effort = PartEffort(
                level + 1, self._seconds(1 / 5), self._seed(), thorough=not self._state.common.is_untimed
            )
            plan = self._planned(knowledge, knowledge.has_limits, effort)
            # The offers leave out private work, so a plan that is no better in them is no better in truth.
            if plan and (len(plan.handovers) < self._best.steps or plan.makespan < self._best.makespan):
                yield from self._taken(
                    (yield from self._table.realised(plan, "any-order", idea, level, is_new=True))
                )
            if self._state.requires is heard:
                break

    def _one_party(self, level: int) -> Talk[None]:
        for party in self._able_alone[:level]:
            if self._has_time and self._is_new(("alone", party, level)):
                yield from self._taken((yield from self._alone(party, level + 1)))

    def _taken(self, draft: Draft | None, is_liked: bool = False) -> Talk[bool]:
        """Propose the draft if it is sooner, or if a party likes it better. Whether the search goes on from it."""
        if not draft or draft.late or not (is_liked or draft.is_sooner_than(self._best)):
            return False
        if not (yield from self._table.proposed(draft)):
            return False
        wishes = sum(len(said.wishes) for said in self._state.table[-1].acceptances.values())
        before = next(p for p in reversed(self._state.table) if p.draft == self._best)
        is_step = draft.is_sooner_than(self._best) and wishes <= sum(
            len(s.wishes) for s in before.acceptances.values()
        )
        if is_step or self._state.agreed is self._state.table[-1]:
            self._best = draft
        return self._best is draft

    def _widened(self) -> Talk[None]:
        """Share out the slack. A party may have a limit that it has yet to state, so there is a second try."""
        deadline = self._state.common.deadline
        for _ in range(2):
            agreed = self._state.agreed
            assert agreed
            if (
                self._state.common.is_untimed
                or not agreed.draft.handovers
                or agreed.draft.horizon is not None
            ):
                return
            timeline, horizon = self._table.timeline(agreed.draft), max(agreed.draft.makespan, deadline or 0)
            horizon = max(agreed.draft.makespan, Fraction(min(horizon, self._knowledge.deadline)))
            limits = [(number, time) for _, number, time in agreed.latest_times]
            draft = widened(timeline, horizon, [*limits, *self._knowledge.latest_starts(agreed.draft)])
            if draft and (draft.starts != agreed.draft.starts or horizon > agreed.draft.makespan):
                yield from self._table.proposed(draft)

    # What the steps above have in common.

    def _planned(
        self, knowledge: Knowledge, in_time: bool, effort: PartEffort, shuffled: bool = False
    ) -> Draft | None:
        """A new plan over the offers, from a planner."""
        task = knowledge.task(in_time)
        if shuffled:
            task = with_actions(
                task, self._random.sample(list(task.domain.actions.values()), len(task.domain.actions))
            )
        size = 4 * (len(knowledge.goals) + sum(tally.at_end for tally in knowledge.tallies))
        size = max(size, 2 * len(self._best.handovers)) if self._state.agreed else size
        with phase("the chair's planner"):
            plan = self._planner.best(task, [], effort, size)
        draft = None if plan is None else self._offered.draft_from(plan)
        return draft if draft and self._is_new(draft) else None

    def _rescheduled(self, draft: Draft, fixed: Sequence[str], level: int) -> Draft | None:
        seconds = self._seconds(1 / 8, most=level * max(len(draft.handovers) / 60, 0.5))
        with phase("the chair's solver"):
            plan = rescheduled(self._knowledge, self._table.timeline(draft), fixed, seconds, self._seed())
        return (
            plan
            if plan and (fixed or self._is_new((level, _key(plan), len(self._knowledge.statements))))
            else None
        )

    def _fitted(self, timeline: Timeline, parts: Mapping[str, Part]) -> Draft | None:
        """The parts as they are, with the best turns at the shared resources."""
        draft = replace(timeline.draft, parts={**timeline.draft.parts, **parts})
        has_turns = resources(timeline.actions, self._knowledge)
        plan = self._rescheduled(draft, list(draft.parts), 1) if has_turns else None
        return plan and joined(self._table.timeline(plan), {})

    def _alone(self, party: str, effort: int) -> Talk[Draft | None]:
        idea = Idea(f"Could {party} do it all?", "CQAO-09")
        draft = yield from self._table.replanned(self._empty, party, idea, effort)
        return (yield from self._table.realised(draft, "any-order", idea)) if draft else None

    @cached_property
    def _able_alone(self) -> Sequence[str]:
        """The parties whose own offers reach every shared goal, if deletes are ignored."""
        offered, able = self._offered, []
        for party in sorted(self._state.offers.keys() - self._state.lists.keys()):
            own = [n for n, doer in enumerate(offered.parties) if doer == party]
            given = {change for n in own for change in offered.offers[n].work.changes}
            if all(str(goal) in given or self._initial.holds(goal) for goal in offered.common.goals):
                able.append(party)
        return able if offered.common.goals else []

    @cached_property
    def _initial(self) -> State:
        return State.initial(self._offered.task)

    def _is_new(self, what: object) -> bool:
        """Whether this is the first time that the chair comes to it."""
        count = len(self._tried)
        self._tried.add(_key(what) if isinstance(what, Draft) else what)
        return len(self._tried) > count

    @property
    def _progress(self) -> object:
        """This changes whenever another try at a first plan could go differently."""
        return self._state.requires, self._state.standing, self._restarts, dict(self._lighter)

    @property
    def _is_at_bound(self) -> bool:
        return not self._best.steps and not is_noticeably_less(self._bound, self._best.makespan)

    @property
    def _may_conclude(self) -> bool:
        """A wish is no requirement. And with a belief in dispute, the chair plans for only one side of it."""
        return not self._wishes and not self._state.common.disputes

    @property
    def _state(self) -> HandoverState:
        return self._table.state

    @cached_property
    def _offered(self) -> Offered:
        return Offered(self._state)

    @property
    def _knowledge(self) -> Knowledge:
        return self._offered.knowledge(self._state, self._wishes, self._option)

    @property
    def _is_small(self) -> bool:
        return len(self._offered.offers) <= _FEW_OFFERS

    @property
    def _empty(self) -> Draft:
        return draft_of((), self._state.parties)

    @cached_property
    def _planner(self) -> OwnPlanner:
        return OwnPlanner(self._search, [STEPS if self._state.common.is_untimed else TIME])

    @property
    def _has_time(self) -> bool:
        """Once there is an agreement, time is kept for the verdicts on a last plan and on its windows."""
        return self._search.left > _LEAST_SECONDS + 2 * self._table.judging_seconds

    def _seconds(self, share: float, most: float = inf) -> float:
        return min(self._search.left * share, most)

    def _seed(self) -> int:
        return self._random.randrange(2**31)


def _key(draft: Draft) -> object:
    """Two plans count as the same if they have the same handovers, by the same parties, in the same order."""
    return tuple((placed.party, placed.handover) for placed in draft.handovers)
