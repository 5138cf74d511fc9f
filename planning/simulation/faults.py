"""The wording of faults. A fault that follows from an earlier fault is left out."""

from bisect import bisect_left
from collections.abc import Hashable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from operator import attrgetter
from textwrap import shorten

from planning.model.domain import Moment
from planning.model.expression import (
    FALSE,
    Atom,
    Binding,
    Condition,
    Derived,
    Fluent,
    TimeTerm,
    Variable,
    conjuncts,
    degree,
    reads,
    walk,
)
from planning.model.ground import binding_of, instantiate
from planning.model.numbers import decimal
from planning.model.plan import Plan
from planning.model.problem import timed_name
from planning.model.task import Task
from planning.simulation.continuous import Sample, Segment
from planning.simulation.happenings import Clash, Event
from planning.simulation.run import Fault, FaultKind
from planning.simulation.state import State
from planning.words import capital, listed

CONDITION_FAULTS = {
    Moment.START: (FaultKind.START_CONDITION, "at its start"),
    Moment.THROUGHOUT: (FaultKind.INVARIANT, "throughout"),
    Moment.END: (FaultKind.END_CONDITION, "at its end"),
}
"""For each moment of a step, the kind of fault that a false condition is, and the words for the moment."""


class FaultLog:
    """The faults of one simulation. `state` is the simulator's own, and changes as the simulation goes on."""

    def __init__(self, task: Task, plan: Plan, state: State, numbers: Sequence[int]) -> None:
        self.task, self.plan, self.state, self.numbers = task, plan, state, numbers
        self.writers: dict[Variable, Event] = {}
        """For each variable, the event that last wrote it. The simulator keeps this up to date."""
        self.faults: list[Fault] = []
        self.undefined: set[Variable] = set()
        """The fluents that have no value because of a fault that is already logged."""
        self._seen: set[Hashable] = set()

    def of_step(
        self, kind: FaultKind, step: int, time: Fraction, text: str, about: frozenset[Variable]
    ) -> None:
        """Log a fault of a duration or an effect, unless an earlier fault left one of its fluents undefined."""
        if self.undefined.isdisjoint(about):
            message = f"{capital(self.step_name(step))} {text}"
            self.faults.append(Fault(kind, step, time, message, None, about, self._values(about)))

    def clash(self, clash: Clash, time: Fraction) -> None:
        """Log two simultaneous events that are mutex, once for each pair."""
        later, other = (clash.second, clash.first) if clash.second.step else (clash.first, clash.second)
        if self._is_new((later, other)):
            message = (
                f"At {decimal(time)}, {self._event(clash.first)} {clash.first_use} {clash.variable} just as "
                f"{self._event(clash.second)} {clash.second_use} it. They need a gap between them."
            )
            fault = Fault(FaultKind.MUTEX, later.step, time, message, variables=frozenset([clash.variable]))
            self.faults.append(replace(fault, culprit=self._event(other), other_step=other.step or None))

    def unmet(self, condition: Condition, step: int | None, moment: Moment, time: Fraction) -> None:
        """Log a condition of a step that does not hold now. With no step, the condition is a part of the goal."""
        duration = self.plan.step(step).duration if step else None
        about = reads(*self.state.deciding(condition, duration))
        writers = [self.writers[variable] for variable in sorted(about) if variable in self.writers]
        culprit = max(writers, key=self._time, default=None)
        windowed = any(map(self.task.has_windows, about))
        # Steps that lack the same thing for the same reason share one fault, unless each could fix it alone.
        own = windowed or not about or TimeTerm.DURATION in walk(condition)
        if not self.undefined.isdisjoint(about) or not self._is_new((condition, culprit, own and step)):
            return
        if moment is Moment.THROUGHOUT and self._moves(condition) and not self._is_new((condition, step)):
            return
        kind, when = CONDITION_FAULTS[moment]
        text = _brief(self._impossible(step, moment) if condition == FALSE else condition)
        if step is None:
            kind, need = FaultKind.GOAL, f"The goal needs {text}"
        else:
            kind = FaultKind.WINDOW if windowed else kind
            need = f"{capital(self.step_name(step))} needs {text} {when}"
        why = "no state can give that" if condition == FALSE else self._why(condition, about, culprit, time)
        message = f"{need}, but {why}."
        blamed, other = (self._event(culprit), culprit.step or None) if culprit else (None, None)
        self.faults.append(
            Fault(kind, step, time, message, condition, about, self._values(about), blamed, other)
        )

    def broken(self, condition: Condition, step: int, segment: Segment, sample: Sample) -> None:
        """Log an invariant that continuous change breaks. The sample is the first in which it does not hold."""
        about = reads(*sample.state.deciding(condition, self.plan.step(step).duration))
        if not self.undefined.isdisjoint(about) or not self._is_new((condition, step)):
            return
        fluents = sorted(variable for variable in about if isinstance(variable, Fluent))
        then = segment.state_at(sample.time, fluents).values
        moving = [fluent for fluent in fluents if fluent in segment.reached and segment.rate(fluent)]
        courses = (_course(fluent, then[fluent], segment.rate(fluent)) for fluent in moving[:3])
        why = f"it fails {'at' if sample.exact else 'just after'} {decimal(sample.time)}"
        culprit = max((self.writers[fluent] for fluent in moving), key=self._time, default=None)
        why += f", when {listed(courses)}: {self._event(culprit)} changes it" if culprit else ""
        message = f"{capital(self.step_name(step))} needs {_brief(condition)} throughout, but {why}."
        blamed, other = (self._event(culprit), culprit.step) if culprit else (None, None)
        values = {fluent: then.get(fluent) for fluent in fluents}
        self.faults.append(
            Fault(FaultKind.INVARIANT, step, sample.time, message, condition, about, values, blamed, other)
        )

    def _moves(self, condition: Condition) -> bool:
        """Whether the condition reads a function with continuous effects. Such an invariant fails once for a step."""
        return bool(self.task.domain.continuous) and degree(condition, self.task.domain.continuous) > 0

    def _impossible(self, step: int | None, moment: Moment) -> Condition:
        """The condition, as written in the model, that is false for these objects in every state."""
        written = list(conjuncts(self.task.problem.goal))
        binding: Binding = {}
        if step:
            call = self.plan.step(step).action
            action = self.task.domain.actions[call.name]
            written = [timed.condition for timed in action.conditions if timed.moment is moment]
            binding = binding_of(action.parameters, call.args)
        return next((c for c in written if instantiate(self.task, c, binding) == FALSE), FALSE)

    def _why(
        self, condition: Condition, about: frozenset[Variable], culprit: Event | None, time: Fraction
    ) -> str:
        """The end of a message: the values that make the condition false, and the event that caused them."""
        values = [
            f"{fluent} {'has no value' if value is None else 'is ' + decimal(value)}"
            for fluent, value in self._values(about).items()
        ]
        text = f"at {decimal(time)} {' and '.join(values[:6]) or 'it does not hold'}"
        if isinstance(condition, Derived) and (facts := sorted(v for v in about if isinstance(v, Atom))):
            states = (f"{fact} is {str(fact in self.state.facts).lower()}" for fact in facts)
            text += f", {'and' if values else 'since'} {listed(states, 4)}"
        if culprit:
            verb = "last changed it" if values else "made it false"
            is_instant = culprit.step and culprit.moment is not Moment.THROUGHOUT
            when = f" at {decimal(self._time(culprit))}" if is_instant else ""
            text += f": {self._event(culprit)} {verb}{when}"
        elif not values and not isinstance(condition, Derived):
            text += ", and never has"
        if isinstance(condition, Atom):
            timeline = self.task.timelines.get(condition, ())
            later = range(bisect_left(timeline, time, key=attrgetter("time")), len(timeline))
            opening = next((timeline[index] for index in later if timeline[index].value), None)
            text += f". It next holds from {decimal(opening.time)}" if opening else ""
        return text

    def _values(self, about: frozenset[Variable]) -> dict[Fluent, Fraction | None]:
        return {v: self.state.values.get(v) for v in sorted(about) if isinstance(v, Fluent)}

    def _is_new(self, cause: Hashable) -> bool:
        new = cause not in self._seen
        self._seen.add(cause)
        return new

    def step_name(self, step: int) -> str:
        """The step as messages name it."""
        return self.task.problem.step_ids.name(self._ids[step - 1], self.plan.step(step).action)

    @cached_property
    def _ids(self) -> Sequence[str]:
        ids = self.task.step_ids(self.plan)
        # A step with no id goes by its number. In a rescheduled plan, that is the number that it had before.
        for place, number in enumerate(self.numbers[: len(ids)]):
            if ids[place].isdecimal():
                ids[place] = str(number)
        return ids

    def _event(self, event: Event) -> str:
        if event.literal:
            return timed_name(event.literal)
        if event.moment is Moment.THROUGHOUT:
            return f"the continuous effect of {self.step_name(event.step)}"
        if event.moment is Moment.START and self.plan.step(event.step).duration is None:
            return self.step_name(event.step)
        return f"the {'end' if event.moment is Moment.END else 'start'} of {self.step_name(event.step)}"

    def _time(self, event: Event) -> Fraction:
        if event.literal:
            return event.literal.time
        step = self.plan.step(event.step)
        return step.end if event.moment is Moment.END else step.start


def _brief(condition: Condition) -> str:
    return shorten(str(condition), 300, placeholder=" ...")


def _course(fluent: Fluent, value: Fraction, rate: Fraction) -> str:
    return f"{fluent} is {decimal(value)} and {'rises' if rate > 0 else 'falls'} at a rate of {decimal(abs(rate))}"
