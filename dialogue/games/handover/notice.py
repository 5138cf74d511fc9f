"""Whether a party can change its own plan and tell nobody.

The others have checked their private steps against the handovers as they were agreed, and may be anywhere in their
windows. The party cannot know what else would work for them. So it may keep silent only if they would see nothing new:
the same shared facts, the same changes to them in the same order, and each of its handovers inside its window.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from operator import itemgetter

from dialogue.beliefs.claims import holdings
from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.agents.private_limits import PrivateLimits
from dialogue.games.handover.agents.work import handovers_in
from dialogue.games.handover.protocol.common_ground import CommonGround
from dialogue.games.handover.protocol.state import Proposed
from dialogue.games.handover.timeline import Timeline
from dialogue.referee.private_steps import OwnPlan
from dialogue.referee.timetable import Assignment
from dialogue.scenario.performing import foreign_handovers
from planning.model.expression import Atom, Variable
from planning.model.known_times import KnownTimes, step_numbers
from planning.model.numbers import TOLERANCE
from planning.model.plan import Plan, Step, continued_steps
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.timing.news import observing
from planning.timing.projection import as_lags, without_points
from planning.timing.trace import BEGIN, FINISH, is_end, step_of

_MARGIN = TOLERANCE / 10
"""A plan file has rounded times, so times this close count as the same."""


@dataclass(frozen=True, eq=False)
class Notice:
    """A party's new `plan` beside the `agreed` one, whose `handovers` have their ids and windows."""

    timeline: Timeline
    agreed: Proposed
    handovers: Sequence[Assignment]
    plan: Plan

    def reasons(self, old: OwnPlan, task: Task) -> Iterator[str]:
        """Why the others must hear of it. `task` has all that the party has observed."""
        timeline, plan, party = self.timeline, self.plan, old.party
        placed, in_common_names = timeline.draft.handovers, party.names(task)
        yield from _shared_news(timeline.common, party.name, in_common_names)
        if plan.makespan > timeline.draft.makespan + _MARGIN:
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
            if step in actual and (
                not said.changes_as(actual[step]) or (is_retimed and said.throughout.changes)
            ):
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
                if time < self.handovers[number - 1].step.start + self._room(number) - _MARGIN:
                    yield f"{self._named(number)} could no longer use all of its window."

    def _outside_windows(self, steps: Mapping[int, Step], mine: set[int]) -> Iterator[str]:
        """`steps` has the new step of each handover. Only the party's own may use their windows."""
        not_sooner = {n for said in self.agreed.acceptances.values() for n in (*said.not_sooner, *said.fixed)}
        for number, new in steps.items():
            old, allowed = self.handovers[number - 1].step, self._room(number) if number in mine else 0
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

        encoding = self.timeline.encoding
        order = (
            c for c in encoding.network.constraints if c.origin.kind not in ("shortest", "longest", "frame")
        )
        lags = without_points(as_lags(encoding, order, ()), lambda point: point >= len(encoding.printed))
        for before, after, least in lags:
            number, earlier = step_of(after), step_of(before)
            if number not in mine or before == FINISH:
                continue
            if before == BEGIN:
                since, what = Fraction(0), "the shared facts"
            else:
                # Another party may start its handover at the very end of the window.
                since = time_of(before) + (0 if earlier in mine else self._room(earlier))
                what = f"the window of handover {self.handovers[earlier - 1].id}"
            if since + least > time_of(after) + _MARGIN:
                yield f"{self._named(number)} would {'end' if is_end(after) else 'start'} too early for {what}."

    def _room(self, number: int) -> Fraction:
        """The width of the handover's window."""
        one = self.handovers[number - 1]
        return (one.latest_start or one.step.start) - one.step.start

    def _named(self, number: int) -> str:
        one = self.handovers[number - 1]
        return f"Handover {one.id}, in which {one.by} {one.title},"


def _as_timed(task: Task, plan: Plan) -> Run:
    """The run in which each step takes as long as the plan says."""
    lengths = ((key, plan.step(number).duration) for key, number in step_numbers(plan.steps).items())
    return check(task.with_problem(known=KnownTimes(took={key: each for key, each in lengths if each})), plan)


def _shared_news(common: CommonGround, party: str, task: Task) -> Iterator[str]:
    said = observing(common.believed_in(common.vocabulary, party), common.observed)

    def course(model: Task, variable: Variable) -> list[tuple[Fraction, object]]:
        """The variable's first value, and its timed changes. To see a value that cannot have changed is no news."""
        first = (
            variable in model.problem.facts
            if isinstance(variable, Atom)
            else model.problem.values.get(variable)
        )
        found: list[tuple[Fraction, object]] = [(Fraction(0), first)]
        for change in model.timelines.get(variable, ()):
            if variable.name in common.changed or change.value != found[-1][1]:
                found.append((change.time, change.value))
        return found

    for variable in sorted(filter(common.is_shared, {*holdings(said), *holdings(task)}), key=str):
        if course(task, variable) != course(said, variable):
            yield f"{variable} is shared, and the others have not heard the news of it."
