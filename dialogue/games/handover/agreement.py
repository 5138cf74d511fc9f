"""What follows from the agreed handovers: their timetable, their task, and when the others must hear of a change.

Every party derives the same from the record. A page and a command ask their questions of the same task.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from operator import itemgetter

from dialogue.beliefs.claims import holdings
from dialogue.games.handover import labels
from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.agents.private_limits import PrivateLimits
from dialogue.games.handover.agents.work import handovers_in
from dialogue.games.handover.protocol.common_ground import CommonGround
from dialogue.games.handover.protocol.content import Outline
from dialogue.games.handover.protocol.state import HandoverState, Proposed
from dialogue.games.handover.timeline import Timeline
from dialogue.referee.move import Context
from dialogue.referee.private_steps import OwnPlan
from dialogue.referee.timetable import Assignment, Timetable
from dialogue.scenario.performing import foreign_handovers, is_anonymous, performed_only
from planning.model.expression import Atom, Variable
from planning.model.known_times import KnownTimes, PartyLag, PrivateWork, StepInstant, StepKey, step_numbers
from planning.model.numbers import TOLERANCE
from planning.model.plan import Call, Plan, Step, continued_steps
from planning.model.task import Task
from planning.model.uncertain import DurationRange, Uncertain
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.timing.news import observing
from planning.timing.projection import Lag, without_points
from planning.timing.trace import BEGIN, FINISH, end, is_end, start, step_of

_MARGIN = TOLERANCE / 10
"""A plan file has rounded times, so times this close count as the same."""


def handover_timetable(context: Context, state: HandoverState, timeline: Timeline | None) -> Timetable:
    """The timetable of the agreed `timeline`. It is empty if there is no agreement."""
    if state.agreed is None or timeline is None:
        return Timetable()
    latest_starts = timeline.latest_starts((number, time) for _, number, time in state.agreed.latest_times)
    # A party can say only of its own handovers which they are.
    ids = {
        number: step_id
        for party, said in state.agreed.acceptances.items()
        for number, step_id in said.ids
        if 1 <= number <= len(latest_starts) and timeline.party_of(number) == party
    }
    new = [
        replace(one, id=ids.get(number, ""), latest_start=latest_starts[number - 1])
        for number, one in enumerate(_assignments(timeline), 1)
    ]
    if state.common.now is None:
        return Timetable.first(new, "H")
    running = _assignments(Timeline(state.common, state.running))
    return Timetable.recalled(running, context.earlier, "H").then(new, "H", state.common.now, context)


def _assignments(timeline: Timeline) -> list[Assignment]:
    pairs = zip(timeline.plan.steps, timeline.draft.handovers, strict=True)
    return [Assignment(step, labels.label(placed.handover), placed.party) for step, placed in pairs]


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
            work = PrivateWork(party, tuple(private.values()), spans, own_lags, outline.is_narrow, unchecked)
            works.append(work)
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
        """Why the party cannot change to this plan and tell nobody. `task` has all that it has observed.

        The others have checked their private steps against the handovers as they were agreed, and may be anywhere in
        their windows. The party cannot know what else would work for them. So it may keep silent only if they would see
        nothing new: the same shared facts, the same changes to them in the same order, and each of its handovers inside
        its window.
        """
        return list(dict.fromkeys(self._reasons(agreed, task, plan)))

    def _reasons(self, old: OwnPlan, task: Task, plan: Plan) -> Iterator[str]:
        timeline, party = self.timeline, old.party
        placed, in_common_names = timeline.draft.handovers, party.names(task)
        yield from _shared_news(timeline.common, party.name, in_common_names)
        if plan.makespan > timeline.draft.latest_end + _MARGIN:
            yield "The plan would end later than agreed."

        # The same handovers must be there. `numbers` leads from the new plan's steps to the handovers that they are.
        kept = continued_steps(old.plan.steps, plan.steps)
        numbers = {kept[step]: number for step, number in old.handovers.items() if step in kept}
        foreign = foreign_handovers(plan)
        own = frozenset(range(1, len(plan.steps) + 1)) - foreign.keys()
        actual = handovers_in(Model(party, timeline.common), check(in_common_names, party.names(plan)), own)
        for step in sorted(actual.keys() - numbers.keys()):
            # Others cannot tell which step is behind a handover. So another may take over, such as another gang's.
            left = sorted(set(old.handovers.values()) - set(numbers.values()))
            if alike := [n for n in left if placed[n - 1].handover.moments == actual[step].moments]:
                numbers[step] = alike[0]
            else:
                yield f"{plan.step(step).action} would be a new handover."
        numbers |= foreign
        if dropped := sorted(set(range(1, len(placed) + 1)) - set(numbers.values())):
            yield from (f"{self._named(number)} would be dropped." for number in dropped)
            return

        # They must do the same, and stay in their windows.
        for step, number in numbers.items():
            said = placed[number - 1].handover
            is_retimed = abs(said.length - (plan.step(step).duration or 0)) > _MARGIN
            # With continuous effects, another duration gives other amounts.
            changes_amounts = is_retimed and said.throughout.changes
            if step in actual and (changes_amounts or not said.changes_as(actual[step])):
                yield f"{self._named(number)} would no longer do just what was agreed."
        steps = {number: plan.step(step) for step, number in sorted(numbers.items(), key=itemgetter(1))}
        mine = {number for step, number in numbers.items() if step in own}
        yield from self._outside_windows(steps, mine)
        yield from self._too_early(steps, mine)

        # The party's private constraints must still leave the others the whole of their windows.
        limits = PrivateLimits(timeline, _as_timed(task, plan), own, numbers, party.names)
        for point, time in limits.latest_times.items():
            if limits.is_foreign(point):
                number = numbers[step_of(point)]
                if time < self.timetable.steps[number - 1].step.start + self._room(number) - _MARGIN:
                    yield f"{self._named(number)} could no longer use all of its window."

    def _outside_windows(self, steps: Mapping[int, Step], mine: set[int]) -> Iterator[str]:
        """`steps` has the new step of each handover. Only the party's own may use their windows."""
        not_sooner = {n for said in self.agreed.acceptances.values() for n in (*said.not_sooner, *said.fixed)}
        for number, new in steps.items():
            old, allowed = self.timetable.steps[number - 1].step, self._room(number) if number in mine else 0
            delay = max(new.start - old.start, new.end - old.end)
            if new.start < old.start - _MARGIN or delay > allowed + _MARGIN:
                yield f"{self._named(number)} would {'leave its window' if number in mine else 'have to move'}."
            elif number in not_sooner and new.end < old.end - _MARGIN:
                yield f"{self._named(number)} would end early, which another party has ruled out."

    def _too_early(self, steps: Mapping[int, Step], mine: set[int]) -> Iterator[str]:
        """A window says how late a handover may be. One that ends early may still come before what it must follow."""

        def time_of(point: int) -> Fraction:
            step = steps[step_of(point)]
            return step.end if is_end(point) else step.start

        for before, after, least in self.timeline.event_lags(self.timeline.encoding.network.constraints):
            number, earlier = step_of(after), step_of(before)
            if number not in mine or before == FINISH:
                continue
            if before == BEGIN:
                since, what = Fraction(0), "the shared facts"
            else:
                # Another party may start its handover at the very end of the window.
                since = time_of(before) + (0 if earlier in mine else self._room(earlier))
                what = f"the window of handover {self.timetable.steps[earlier - 1].id}"
            if since + least > time_of(after) + _MARGIN:
                yield f"{self._named(number)} would {'end' if is_end(after) else 'start'} too early for {what}."

    def _room(self, number: int) -> Fraction:
        """The width of the handover's window."""
        one = self.timetable.steps[number - 1]
        return (one.latest_start or one.step.start) - one.step.start

    def _named(self, number: int) -> str:
        one = self.timetable.steps[number - 1]
        return f"Handover {one.id}, in which {one.by} {one.title},"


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


def _as_timed(task: Task, plan: Plan) -> Run:
    """The run in which each step takes as long as the plan says."""
    lengths = ((key, plan.step(number).duration) for key, number in step_numbers(plan.steps).items())
    return check(task.with_problem(known=KnownTimes(took={key: each for key, each in lengths if each})), plan)


def _shared_news(common: CommonGround, party: str, task: Task) -> Iterator[str]:
    said = observing(common.believed_in(common.vocabulary, party), common.observed)

    def course(model: Task, variable: Variable) -> list[tuple[Fraction, object]]:
        """The variable's first value, and its timed changes. To see a value that cannot have changed is no news."""
        problem = model.problem
        first = variable in problem.facts if isinstance(variable, Atom) else problem.values.get(variable)
        found: list[tuple[Fraction, object]] = [(Fraction(0), first)]
        for change in model.timelines.get(variable, ()):
            if variable.name in common.changed or change.value != found[-1][1]:
                found.append((change.time, change.value))
        return found

    for variable in sorted(filter(common.is_shared, {*holdings(said), *holdings(task)}), key=str):
        if course(task, variable) != course(said, variable):
            yield f"{variable} is shared, and the others have not heard the news of it."
