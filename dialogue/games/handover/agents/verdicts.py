"""A party's verdict on a plan: the one simulator runs its own steps, with the others' handovers as anonymous steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from math import inf

from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.agents.work import Work, handovers_in
from dialogue.games.handover.protocol.anonymous import with_anonymous
from dialogue.games.handover.protocol.content import Objection, Preference
from dialogue.games.handover.protocol.draft import is_noticeably_less
from dialogue.games.handover.timeline import Timeline
from planning.model.domain import Action
from planning.model.known_times import KnownTimes, step_numbers
from planning.model.plan import Call, Plan, Step
from planning.simulation.run import FaultKind, Run
from planning.simulation.simulator import check
from planning.simulation.valuation import measures_time, score
from planning.timing.order import orderings
from planning.timing.trace import step_of, trace_of
from planning.timing.windows import window_conditions

_FINISH = Action("finish")
"""A step at the end of the whole plan, which another party's private steps may decide. Deadlines and values see it."""


@dataclass(frozen=True, eq=False)
class Verdict:
    """`work` is what lies behind the party's own part of the timeline.

    If every party finds no fault, the parts are valid together. Each party has checked that its steps change the
    shared variables just as its handovers say. So all have simulated the same shared states, and the same reads and
    writes at each instant.
    """

    model: Model
    timeline: Timeline
    work: Work

    @cached_property
    def handover_numbers(self) -> Mapping[int, int]:
        """For each step of the work that is a handover, the number of that handover."""
        placed, me = enumerate(self.timeline.draft.handovers, 1), self.model.party.name
        return {self.work.shown[one.index_in_part]: number for number, one in placed if one.party == me}

    @cached_property
    def steps(self) -> Sequence[tuple[Step, int | None]]:
        """The party's own steps and the others' handovers in order of start, each with its handover's number."""
        me, draft = self.model.party.name, self.timeline.draft
        own = [(step, self.handover_numbers.get(n)) for n, step in self.work.timed(draft.starts[me]).items()]
        theirs = [
            (self.timeline.plan.step(n), n) for n, one in enumerate(draft.handovers, 1) if one.party != me
        ]
        return sorted(own + theirs, key=lambda pair: pair[0].start)

    @cached_property
    def anonymous(self) -> Sequence[Action]:
        me, timeline = self.model.party.name, self.timeline
        return [
            action for number, action in enumerate(timeline.actions, 1) if timeline.party_of(number) != me
        ]

    @cached_property
    def runs(self) -> Sequence[Run]:
        plan = Plan(
            (*(step for step, _ in self.steps), Step(self.timeline.draft.makespan, Call(_FINISH.name)))
        )
        tasks = (with_anonymous(task, [*self.anonymous, _FINISH]) for task in self.model.versions)
        return [check(task.with_problem(known=self._known) if self._known else task, plan) for task in tasks]

    @cached_property
    def _known(self) -> KnownTimes:
        own = (
            self.work.timed(self.timeline.draft.starts[self.model.party.name]) if self.work.overruled else {}
        )
        keys = zip(step_numbers(own.values()), own.items(), strict=True)
        return KnownTimes(took={key: s.end - s.start for key, (n, s) in keys if n in self.work.overruled})

    @cached_property
    def valued(self) -> Run:
        """The run on which values are judged. For safety, it must know how far the others' handovers can move."""
        run, draft = self.runs[0], self.timeline.draft
        if not run.task.problem.uncertain:
            return run
        lags = self.timeline.party_lags(party for party in draft.parts if party != self.model.party.name)
        return check(run.task.with_problem(known=replace(self._known, lags=lags)), run.plan)

    @cached_property
    def objection(self) -> tuple[str, Objection] | None:
        """The critical question that the plan fails first, with what the party may say of it. None if it works."""
        for late in self.timeline.draft.late:
            if late.party == self.model.party.name:
                return FaultKind.WINDOW.value, Objection(late.number or None)
        for run in self.runs:
            for fault in (
                fault for fault in run.faults if not self._is_reported_by_its_party(fault.kind, fault.step)
            ):
                is_said = fault.norm is None and fault.kind not in (FaultKind.ALWAYS, FaultKind.CONSTRAINT)
                about = sorted(map(str, filter(self.model.is_shared, fault.variables))) if is_said else []
                return fault.question, Objection(self._number(fault.step), tuple(about))
            own = [
                n
                for n, (step, _) in enumerate(self.steps, 1)
                if step.action.name in self.model.task.domain.actions
            ]
            for place, actual in handovers_in(self.model, run, own).items():
                number = self._number(place)
                said = self.timeline.draft.handovers[number - 1].handover if number else None
                if not said or [uses.changes for uses in said.moments] != [
                    uses.changes for uses in actual.moments
                ]:
                    return "CQPP-12", Objection(number)
        return None

    def _is_reported_by_its_party(self, kind: FaultKind, step: int | None) -> bool:
        """Whether the fault is that another party's handover misses a window, for which that party must object."""
        number, late = self._number(step), self.timeline.draft.late
        return kind is FaultKind.WINDOW and any(one.number == number for one in late)

    def preference_over(self, other: "Verdict") -> Preference:
        """How the party's values rank this plan beside the other. Gaps of epsilon make no difference."""
        values = self.model.prefers
        scores = zip(score(self.valued, values), score(other.valued, values), values + values, strict=True)
        for own, theirs, value in scores:
            low, high = sorted((own, theirs))
            is_rough = measures_time(value) and high != inf
            if is_noticeably_less(Fraction(low), Fraction(high)) if is_rough else low < high:
                return "better" if own < theirs else "worse"
        return "same"

    @property
    def fixed(self) -> tuple[int, ...]:
        """The handovers that cannot have a window, since a private condition watches the order of their changes."""
        trace = trace_of(self.runs[0])
        order = orderings(trace, [window_conditions(trace, action) for action in trace.actions])
        watched = [
            o for o in order if o.origin.kind == "watched" and any(map(self.model.is_contested, o.variables))
        ]
        private = [o for o in watched if not self._is_public(o.origin.subject)]
        steps = {step_of(point) for ordering in private for point, _ in ordering.entries}
        own = {
            n
            for n, (step, _) in enumerate(self.steps, 1)
            if step.action.name in self.model.task.domain.actions
        }
        return tuple(sorted(filter(None, map(self._number, steps | own)))) if private else ()

    def _is_public(self, subject: object) -> bool:
        return any(str(subject) in one.handover.throughout.needs for one in self.timeline.draft.handovers)

    def _number(self, step: int | None) -> int | None:
        """The number of the handover that a step of the runs is, if it is one."""
        return self.steps[step - 1][1] if step and step <= len(self.steps) else None
