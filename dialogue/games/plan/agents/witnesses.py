"""Witnesses: edits of a proposed plan that an agent ranks above it, or that mend it. No planner is used."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import TypeVar

from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.agents.disputes import rival_models, suiting_all
from dialogue.scenario.model import Party
from dialogue.support.search import Search
from planning.errors import OutOfTime, PlanmootError
from planning.improvement.candidates import candidate_edits
from planning.improvement.edits import Edit, Editor, Kind
from planning.improvement.pruning import is_no_worse
from planning.model.norm import TIME
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import with_own_durations
from planning.simulation.valuation import gap_allowance, has_thresholds, measures_time, score

T = TypeVar("T")

_STEPS_TRIED, _FEWEST_TRIALS, _MOST_TRIALS = 3000, 12, 150
"""The number of edits that are tried is the first of these divided by the plan's steps, within the two bounds."""
_MOST_COMBINED = 20
_PRINTED_GAP = Fraction(1, 50)
_LEAST_SHARE, _CLEAR_SHARE = Fraction(1, 1000), Fraction(1, 100)
"""Time that is saved counts if it is the first share of the plan's time, and more than a printed gap for each step.
The second share always counts, unless the gaps that the simulator needs account for it."""


@dataclass(frozen=True)
class Witness:
    """An edit, and the run of the edited plan in the agent's model.

    It is `harmless` if it is no worse on time, nor on any value that the agent can judge, whoever cares about it.
    """

    edit: Edit
    run: Run
    harmless: bool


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
        found = (
            self._in_time(self._mends() if self._mending else self._gains()) if all(self._run.actions) else []
        )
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
    def _models(self) -> list[Task]:
        return [self._run.task, *rival_models(self._run.task, self._ties)]

    def _mends(self) -> Iterator[Witness]:
        runs = (with_own_durations(model, self._run.plan) for model in self._models[1:])
        failing = next((run for run in runs if not run.valid), None) if self._run.valid else self._run
        if failing and all(failing.actions):
            for edit, run in self._tried(Editor(failing)):
                yield Witness(edit, run, harmless=False)
                if edit.kind is Kind.RETIME:
                    return

    def _gains(self) -> Iterator[Witness]:
        """Any edit starts each step as early as it can. So it counts only if it does better than that alone does."""
        base = self._run
        for edit, run in self._tried(Editor(base)):
            if witness := self._witness(edit, run, self._run, base):
                yield witness
            if edit.kind is Kind.RETIME and self._is_harmless(run, base):
                base = run

    def _witness(self, edit: Edit, run: Run, before: Run, base: Run) -> Witness | None:
        """The run as a witness, if it gains on the `base`, or does no harm and has fewer steps."""
        harmless = self._is_harmless(run, before)
        is_leaner = harmless and len(run.plan.steps) < len(base.plan.steps)
        return Witness(edit, run, harmless) if is_leaner or self._gains_on(run, base) else None

    def _tried(self, editor: Editor) -> Iterator[tuple[Edit, Run]]:
        trials = min(max(_STEPS_TRIED // max(len(self._run.plan.steps), 1), _FEWEST_TRIALS), _MOST_TRIALS)
        for edit in islice(candidate_edits(editor, self._party.prefers), trials):
            if run := self._edited(editor, edit):
                yield edit, run

    def _edited(self, editor: Editor, edit: Edit) -> Run | None:
        run = editor.edited(edit)
        return suiting_all(self._models, run) if run and run.valid else None

    def combined(self, witnesses: tuple[Witness, ...]) -> tuple[list[Witness], Run]:
        """The first witness and those of the rest that still gain after it, with the run that they give together."""
        if witnesses not in self._combined:
            stages = [(witnesses[0], witnesses[0].run), *self._in_time(self._one_after_another(witnesses))]
            self._combined[witnesses] = [witness for witness, _ in stages], stages[-1][1]
        return self._combined[witnesses]

    def _one_after_another(self, witnesses: Sequence[Witness]) -> Iterator[tuple[Witness, Run]]:
        editor = Editor(witnesses[0].run)
        for witness in witnesses[1:_MOST_COMBINED]:
            edit, base = witness.edit.carried(self._run.plan, editor.run.plan), editor.run
            run = self._edited(editor, edit) if edit else None
            found = self._witness(witness.edit, run, base, base) if run else None
            if found and (found.harmless or not witness.harmless):
                yield witness, found.run
                editor = Editor(found.run)

    def _is_harmless(self, run: Run, base: Run) -> bool:
        return is_no_worse(run, base, (TIME, *self._party.prefers, *self._party.values.values()))

    def _gains_on(self, run: Run, base: Run) -> bool:
        """Whether the agent ranks the run higher, and by more than the small gaps between steps account for."""
        prefers, steps = self._party.prefers, len(base.plan.steps)
        printed = min(_PRINTED_GAP * steps, _CLEAR_SHARE * base.makespan)
        gaps = max(gap_allowance(steps), printed, _LEAST_SHARE * base.makespan)
        margins = [gaps * (measures_time(value) and not has_thresholds(value)) for value in prefers]
        margins += [gaps * measures_time(value) for value in prefers]
        new, old = score(run, prefers), score(base, prefers)
        clear = (
            a < b for a, b, margin in zip(new, old, margins, strict=True) if a + margin < b or b + margin < a
        )
        return new < old and next(clear, False)
