"""The agreed handovers as a task for later questions. A page and a command ask theirs of the same task."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

from dialogue.games.handover.agents.private_limits import PrivateLimits
from dialogue.games.handover.notice import Notice
from dialogue.games.handover.protocol.content import Outline
from dialogue.games.handover.protocol.state import Proposed
from dialogue.games.handover.timeline import Timeline
from dialogue.referee.private_steps import OwnPlan
from dialogue.referee.timetable import Timetable
from dialogue.scenario.performing import foreign_handovers, is_anonymous, performed_only
from planning.model.known_times import KnownTimes, PartyLag, PrivateWork, StepInstant, StepKey, step_numbers
from planning.model.plan import Call, Plan, Step
from planning.model.task import Task
from planning.model.uncertain import DurationRange, Uncertain
from planning.simulation.simulator import check
from planning.timing.projection import Lag, without_points
from planning.timing.trace import BEGIN, FINISH, end, is_end, start, step_of


@dataclass(frozen=True, eq=False)
class AgreedHandovers:
    """The `PrivateSteps` of the handover game."""

    timeline: Timeline
    agreed: Proposed
    timetable: Timetable

    def task_for(self, reader: str | None, plans: Mapping[str, OwnPlan]) -> Task:
        """Each party's timing is there in full if its outline is known. Otherwise only what it has said is."""
        timeline = self.timeline
        outlines = {party: said.outline for party, said in self.agreed.acceptances.items() if said.outline}
        # The step of the task that each handover is, by the handover's number.
        keys = {number: StepKey(step.action) for number, step in enumerate(timeline.plan.steps, 1)}
        if reader is None:
            task = self._shared_task()
            outlines |= {party: found for party, own in plans.items() if (found := _outline(timeline, own))}
        else:
            own = plans[reader]
            task = _own_work(own)
            steps = list(step_numbers(own.plan.steps))
            keys |= {number: steps[step - 1] for step, number in own.handovers.items()}
            outlines.pop(reader, None)

        left_out = [party for party in timeline.common.entries if party != reader and party not in outlines]
        lags = list(timeline.party_lags(left_out))
        for party, number, time in self.agreed.latest_times:
            if party in left_out:
                lags += self._party_lags(party, [Lag(start(number), BEGIN, -time)], keys)

        works, uncertain = [], list(task.problem.uncertain)
        for party, outline in sorted(outlines.items()):
            # An outline numbers its private steps after the handovers.
            private = {
                len(keys) + place: Step(begins, Call(f"private-{place}-of-{party}"), duration)
                for place, (begins, duration) in enumerate(outline.private, 1)
            }
            all_keys = keys | {number: StepKey(step.action) for number, step in private.items()}
            lags += self._party_lags(party, _among_handovers(outline, private), all_keys)
            spans = {all_keys[n].action: (shortest, longest) for n, shortest, longest in outline.flexible}
            own_lags = tuple(self._party_lags(party, outline.lags, all_keys))
            unchecked = frozenset(all_keys[number].action for number in outline.unchecked)
            works.append(
                PrivateWork(party, tuple(private.values()), spans, own_lags, outline.is_narrow, unchecked)
            )
            for number, low, high, peak in outline.uncertain:
                uncertain.append(Uncertain(all_keys[number].action, DurationRange(low, high, peak)))
        known = replace(
            task.problem.known, lags=tuple(lags), private_work=tuple(works), left_out=tuple(sorted(left_out))
        )
        return task.with_problem(known=known, uncertain=tuple(uncertain))

    def _party_lags(
        self, party: str, lags: Iterable[tuple[int, int, Fraction]], keys: Mapping[int, StepKey]
    ) -> Iterator[PartyLag]:
        """Lags among numbered points, as lags among the steps of the task."""

        def instant(point: int) -> StepInstant:
            return StepInstant(None if point in (BEGIN, FINISH) else keys[step_of(point)], is_end(point))

        def is_foreign(point: int) -> bool:
            number = step_of(point)
            return 1 <= number <= len(self.timetable.steps) and self.timeline.party_of(number) != party

        for before, after, least in lags:
            foreign = is_foreign(before) or is_foreign(after)
            yield PartyLag(party, instant(before), instant(after), least, foreign)

    def _shared_task(self) -> Task:
        """The task of the handovers alone. If the parties have met again, it knows which have started and ended."""
        now, steps = self.timeline.common.now or Fraction(0), self.timeline.plan.steps
        started = {StepKey(step.action): step.start for step in steps if step.start < now}
        took = {StepKey(step.action): step.duration for step in steps if step.duration and step.end <= now}
        known = KnownTimes(now, started, took=took)
        return self.timeline.run.task.with_problem(known=known, step_ids=self.timetable.step_ids)

    def reasons_to_tell(self, agreed: OwnPlan, task: Task, plan: Plan) -> list[str]:
        notice = Notice(self.timeline, self.agreed, self.timetable.steps, plan)
        return list(dict.fromkeys(notice.reasons(agreed, task)))


def _own_work(own: OwnPlan) -> Task:
    """The party's task without its guesses at the others' work, which must not become steps of a new plan."""
    if own.party.performs is None:
        return own.task
    theirs = (Call(name) for name in own.task.domain.actions if is_anonymous(name))
    return performed_only(own.task, [*own.party.names.inverse(own.party.performs), *theirs])


def _among_handovers(outline: Outline, private: Mapping[int, Step]) -> list[Lag]:
    """The outline's lags between the starts and ends of handovers, if no `private` step overruns."""
    lags = [Lag(*lag) for lag in outline.lags]
    flexible = {number: (low, high) for number, low, high in outline.flexible}
    for number, step in private.items():
        length = step.end - step.start
        shortest, longest = flexible.get(number, (length, length))
        lags.append(Lag(start(number), end(number), shortest))
        if longest is not None:
            lags.append(Lag(end(number), start(number), -longest))
    return without_points(lags, lambda point: step_of(point) in private)


def _outline(timeline: Timeline, own: OwnPlan) -> Outline | None:
    """None if the party's files have been edited so that its agreed steps no longer work at their agreed times."""
    foreign = foreign_handovers(own.plan)
    handovers, run = {**own.handovers, **foreign}, check(own.task, own.plan)
    if not run.valid or sorted(handovers.values()) != list(range(1, len(timeline.actions) + 1)):
        return None
    steps = frozenset(range(1, len(own.plan.steps) + 1)) - foreign.keys()
    return PrivateLimits(timeline, run, steps, handovers, own.party.names).outline
