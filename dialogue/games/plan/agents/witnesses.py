"""Witnesses: edits of a proposed plan that an agent ranks above it, or that mend it. No planner is used."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import islice
from math import inf
from typing import Self, TypeVar

from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.agents.disputes import rival_models, suiting_all
from dialogue.scenario.model import Party
from dialogue.support.search import Search
from planning.errors import OutOfTime, PlanmootError
from planning.improvement.candidates import candidate_edits
from planning.improvement.edits import Edit, Editor, Kind
from planning.improvement.improver import improve
from planning.improvement.pruning import is_no_worse
from planning.limits import TimeLimit
from planning.model.norm import TIME, Value
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import with_own_durations
from planning.simulation.valuation import gap_allowance, has_thresholds, measures_time, score

T = TypeVar("T")

_STEPS_TRIED = 3000
"""The number of edits that are tried is this divided by the plan's steps, within the next two bounds."""
_FEWEST_TRIALS, _MOST_TRIALS = 12, 150
_MOST_COMBINED = 20
_PRINTED_GAP = Fraction(1, 50)
"""A planner that prints two decimals may leave a gap this long before each step."""
_LEAST_SHARE = Fraction(1, 1000)
"""To save less than this share of a plan's time is no gain."""
_CLEAR_SHARE = Fraction(1, 100)
"""To save this share is a gain, even if printed gaps could explain it."""


@dataclass(frozen=True)
class Witness:
    """An edit, and the run of the edited plan in the agent's model.

    It is `harmless` if it is no worse on time, nor on any value that the agent can judge, whoever cares about it.
    """

    edit: Edit
    run: Run
    harmless: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class _Judged(Editor):
    """A plan as one agent judges it. It has to work in all the `models`, of which the agent's own is the first.

    `values` are those that the agent prefers, and `known` are all that it can judge. An edit that is `only_harmless`
    counts only if it harms none of those.
    """

    models: Sequence[Task]
    known: Sequence[Value]
    only_harmless: Collection[Edit] = ()

    def _timed(self, plan: Plan, edit: Edit) -> Self | None:
        earliest = super()._timed(plan, edit)
        run = suiting_all(self.models, earliest.run) if earliest else None
        return replace(self, run=run, edit=edit) if run else None

    def is_harmless(self, other: Self) -> bool:
        """Whether this plan is at least as good as the other on every value."""
        return is_no_worse(self.run, other.run, self.known)

    def beats(self, other: Self) -> bool:
        if self.edit in self.only_harmless and not self.is_harmless(other):
            return False
        return self.gains_on(other) or (self.is_shorter(other) and self.is_harmless(other))

    def is_shorter(self, other: Self) -> bool:
        return len(self.run.plan.steps) < len(other.run.plan.steps)

    def gains_on(self, other: Self) -> bool:
        """Whether the agent ranks this plan higher, and by more than the small gaps between steps account for."""
        steps, makespan = len(other.run.plan.steps), other.run.makespan
        printed = min(_PRINTED_GAP * steps, _CLEAR_SHARE * makespan)
        gaps = max(gap_allowance(steps), printed, _LEAST_SHARE * makespan)
        # A score has the statuses and then the measures. Only a measure of time has a margin.
        margins = [gaps if measures_time(value) and not has_thresholds(value) else 0 for value in self.values]
        margins += [gaps if measures_time(value) else 0 for value in self.values]
        own, theirs = score(self.run, self.values), score(other.run, self.values)
        for new, old, margin in zip(own, theirs, margins, strict=True):
            if new + margin < old or old + margin < new:
                return new < old and own < theirs
        return False


class Witnesses:
    """One agent's search for the witnesses against one plan.

    `run` is the plan's run in the agent's model. Every witness works in that model, whoever is right about the
    `ties`. If the plan is `defeated`, any edit that works is a witness.
    """

    def __init__(
        self, run: Run, party: Party, ties: Sequence[Settlement], search: Search, defeated: bool
    ) -> None:
        self._run, self._party, self._ties, self._search = run, party, ties, search
        self._mending = defeated or not run.valid
        self._combined: dict[tuple[Witness, ...], tuple[list[Witness], Run]] = {}

    @cached_property
    def all(self) -> list[Witness]:
        """The witnesses that were found, best first."""
        if not all(self._run.actions):
            return []
        found = self._in_time(self._mends() if self._mending else self._gains())
        return sorted(found, key=lambda w: (score(w.run, self._party.prefers), len(w.run.plan.steps)))

    def _in_time(self, search: Iterator[T]) -> list[T]:
        """What the search finds, until time runs out or an edit goes past a limit of the simulator."""
        found: list[T] = []
        try:
            with self._search.brief_limit():
                found.extend(search if self._search.left else ())
        except PlanmootError as error:
            self._search.cut_short |= isinstance(error, OutOfTime)
        return found

    @cached_property
    def _plan(self) -> _Judged:
        task, party = self._run.task, self._party
        models = [task, *rival_models(task, self._ties)]
        return _Judged(
            self._run, party.prefers, models=models, known=(TIME, *party.prefers, *party.values.values())
        )

    def _mends(self) -> Iterator[Witness]:
        """The edits that make the plan work. They aim at its faults in the first model in which it fails."""
        runs = (with_own_durations(model, self._run.plan) for model in self._plan.models[1:])
        failing = next((run for run in runs if not run.valid), None) if self._run.valid else self._run
        if failing and all(failing.actions):
            for edit, edited in self._tried(replace(self._plan, run=failing)):
                yield Witness(edit, edited.run, harmless=False)
                if edit.kind is Kind.RETIME:
                    return  # New times are enough, so no step has to change.

    def _gains(self) -> Iterator[Witness]:
        """The edits that give a better plan, or a plan as good with fewer steps."""
        rival = self._plan
        for edit, edited in self._tried(self._plan):
            harmless = edited.is_harmless(self._plan)
            if edited.gains_on(rival) or (harmless and edited.is_shorter(rival)):
                yield Witness(edit, edited.run, harmless)
            # Every edit also starts the steps earlier. So it counts only if it gains more than that alone does.
            if edit.kind is Kind.RETIME and harmless:
                rival = edited

    def _tried(self, plan: _Judged) -> Iterator[tuple[Edit, _Judged]]:
        trials = min(max(_STEPS_TRIED // max(len(self._run.plan.steps), 1), _FEWEST_TRIALS), _MOST_TRIALS)
        for edit in islice(candidate_edits(plan), trials):
            if edited := plan.edited(edit):
                yield edit, edited

    def combined(self, witnesses: tuple[Witness, ...]) -> tuple[list[Witness], Run]:
        """The first witness and those of the rest that still gain after it, with the run that they give together."""
        if witnesses not in self._combined:
            stages = [(witnesses[0], witnesses[0].run), *self._in_time(self._one_after_another(witnesses))]
            self._combined[witnesses] = [witness for witness, _ in stages], stages[-1][1]
        return self._combined[witnesses]

    def _one_after_another(self, witnesses: Sequence[Witness]) -> Iterator[tuple[Witness, Run]]:
        """Improve the first witness's plan with the edits of the others. Each is tried once."""
        untried = iter(witnesses[1:_MOST_COMBINED])
        sources: dict[Edit | None, Witness] = {}
        harmless: set[Edit] = set()

        def edits(plan: _Judged) -> Iterator[Edit]:
            for witness in untried:
                # The witness names steps by their numbers in the first plan, and earlier edits may have changed those.
                if edit := witness.edit.carried(self._run.plan, plan.run.plan):
                    sources[edit] = witness
                    if witness.harmless:
                        harmless.add(edit)
                    yield edit

        first = replace(self._plan, run=witnesses[0].run, only_harmless=harmless)
        for better in improve(first, [edits], TimeLimit(inf)):
            yield sources[better.edit], better.run
