"""A party's agent when the parties meet again over a running plan.

Each party first states its part as it was agreed. Then each in turn repairs the plan for its own news, and asks those
whose handovers it has moved to look again. Times only move later in this, so it ends.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from dialogue.games.handover import wording
from dialogue.games.handover.agents.agent import PartyAgent
from dialogue.games.handover.agents.verdicts import Judgement
from dialogue.games.handover.agents.work import Work, work_in
from dialogue.games.handover.protocol.anonymous import with_anonymous
from dialogue.games.handover.protocol.content import Contribution, Inability, Pass, Proposal, Resumption
from dialogue.games.handover.protocol.draft import Draft
from dialogue.games.handover.protocol.state import HandoverState, Stage
from dialogue.games.handover.timeline import Timeline
from dialogue.referee.move import Move
from dialogue.scenario.running import Running
from planning.model.known_times import KnownTimes, StepInstant, step_numbers
from planning.model.plan import Plan, continued_steps
from planning.model.task import Task
from planning.simulation.simulator import check
from planning.timing.news import News, observing, running
from planning.timing.progress import plan_of
from planning.timing.projection import Lag, earliest_times
from planning.timing.trace import BEGIN, start

_SHARE = 1 / 4
"""The share of the time left that one repair may take."""


class ResumingAgent(PartyAgent):
    """It keeps what has started, and changes as little as it can. It does not try to better the plan."""

    _has_opened = False
    _in_draft: Work | None = None
    """The work behind the party's last answer in the open draft."""

    def hear(self, move: Move, state: HandoverState) -> None:
        if move.speaker == self.name and isinstance(move.content, Contribution):
            self._in_draft = self._works.get(move.content.part)
        if state.stage is Stage.LEADING:
            self._in_draft = None

    def speak(self, state: HandoverState) -> Move:
        self._state = state
        if state.stage is Stage.RESUMING:
            work, starts = self._agreed
            return self._move("resume", Resumption(work.part, starts), wording.resumption(work.part))
        if state.stage is Stage.PROVIDING:
            return self._after_news("provide", state.draft)
        if state.stage is Stage.DECIDING:
            return self._move(
                "propose", Proposal(), wording.proposal(len(state.table) + 1, state.draft, None)
            )
        if state.stage is not Stage.LEADING:
            return super().speak(state)
        if state.standing or self._has_opened:
            return self._move("pass", Pass(out_of_time=self._search.cut_short and not state.agreed))
        self._has_opened = True
        return self._after_news("draft", state.running)

    @cached_property
    def _running(self) -> Running:
        assert self.party.running
        return self.party.running._replace(plan=self.model.mask(self.party.running.plan))

    @cached_property
    def _agreed(self) -> tuple[Work, tuple[Fraction, ...]]:
        """The party's work and the starts of its handovers. Its model still has the others' as they were agreed."""
        plan, earlier = self._running.plan, self._running.earlier
        task = observing(self.model.believed, self.model.masked(earlier.observed))
        return self._work(task, plan, News(took=earlier.took))

    def _work(self, task: Task, plan: Plan, news: News) -> tuple[Work, tuple[Fraction, ...]]:
        """The work in a plan, with no step earlier than it is there. What has started is fixed."""
        steps = {key: plan.step(number) for key, number in step_numbers(plan.steps).items()}
        known = KnownTimes(
            news.now,
            started={key: step.start for key, step in steps.items() if step.start < news.now},
            not_before={key: step.start for key, step in steps.items()},
            took={key: news.took[number] for number, key in enumerate(steps, 1) if number in news.took},
        )
        work, _ = work_in(self.model, check(task.with_problem(known=known), plan))
        return replace(work, overruled=tuple(news.took)), tuple(plan.step(n).start for n in work.shown)

    def _after_news(self, locution: str, draft: Draft) -> Move:
        """The party's part after its news. If it finds no repair, it says how things stand, and others may find one."""
        timeline = Timeline(self._state.common, draft)
        view = Judgement(self.model, timeline, self._in_draft or self._agreed[0])
        plan = Plan(tuple(step for step, _ in view.steps))
        tasks = [with_anonymous(task, view.anonymous) for task in self.model.versions]
        news = self._news_about(plan)
        repaired = self._repaired(tasks, timeline, plan, news)
        new = repaired or plan_of(running(tasks, plan, news)[1])
        work, own = self._work(tasks[0], new, news.carried(plan, new))
        starts = self._timed(timeline, new, Contribution(work.part, {**draft.starts, self.name: own}))
        if starts is None:
            return self._move("refuse", Inability(), wording.inability(Inability()), "CQPP-14")
        is_new = (work.part.handovers, starts) != (draft.parts[self.name].handovers, draft.starts)
        asked = (p for p in starts if starts[p] != draft.starts[p] or (repaired is None and is_new))
        said = Contribution(work.part, starts, {party: () for party in asked if party != self.name})
        self._works[work.part] = work
        return self._move(locution, said, wording.repair(self.name, draft, said, repaired is not None))

    def _news_about(self, plan: Plan) -> News:
        """The party's own news by the numbers of this plan. A step that another's delay has moved has not started."""
        agreed, now = self._running.plan, self._state.common.now
        assert now is not None
        news = self._running.all_news
        # Once the party has answered in this draft, its failed steps are no longer in the plan.
        kept = continued_steps(agreed.steps, plan.steps, lost=news.fails if self._in_draft else ())
        barred = {*self.model.mask(news.barred), *(agreed.step(number).action for number in news.fails)}
        news = replace(news.with_numbers(kept), now=now, observed=(), barred=tuple(sorted(barred)))
        held = {
            new: now
            for old, new in kept.items()
            if agreed.step(old).start < plan.step(new).start < now
            and plan.step(new).action.name in self.model.task.domain.actions
            and new not in news.took
        }
        return replace(news, starts={**held, **news.starts})

    def _repaired(self, tasks: Sequence[Task], timeline: Timeline, plan: Plan, news: News) -> Plan | None:
        """A repair that keeps the others' latest times, or else one that leaves those for them to deal with."""
        lags = timeline.party_lags(party for party in timeline.draft.parts if party != self.name)
        waiting = {
            key for key, number in step_numbers(plan.steps).items() if plan.step(number).start >= news.now
        }
        strict = tuple(lag for lag in lags if lag.after != StepInstant(None) or lag.before.step in waiting)
        for kept in dict.fromkeys([strict, tuple(lag for lag in lags if lag.after != StepInstant(None))]):
            models = [task.with_problem(known=KnownTimes(lags=kept)) for task in tasks]
            share = _SHARE if self.party.library else 0
            found = self._search.repaired(models, plan, news, self.model.prefers, share)
            if found.plan is not None:
                return found.plan
        return None

    def _timed(
        self, timeline: Timeline, plan: Plan, said: Contribution
    ) -> dict[str, tuple[Fraction, ...]] | None:
        """The starts of all handovers: as in the plan, or later if some party's lags need that."""
        starts = {party: list(times) for party, times in said.starts.items()}
        times = {step.action: step.start for step in plan.steps}
        for placed, step in zip(timeline.draft.handovers, timeline.plan.steps, strict=True):
            if placed.party != self.name:
                starts[placed.party][placed.index_in_part] = times[step.action]
        said = replace(said, starts={party: tuple(own) for party, own in starts.items()})
        new = Timeline(timeline.common, timeline.draft.contributed(self.name, said, ()))
        numbered = list(enumerate(new.draft.handovers, 1))
        held = [Lag(BEGIN, start(number), placed.start) for number, placed in numbered]
        if (earliest := earliest_times([*new.order(), *new.own_lags, *held])) is None:
            return None
        for number, placed in numbered:
            starts[placed.party][placed.index_in_part] = earliest[start(number)]
        return {party: tuple(own) for party, own in sorted(starts.items())}
