"""Planning the party's whole part freely, and fitting the others' handovers around it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from dialogue.games.handover.agents.abilities import OwnAbilities
from dialogue.games.handover.agents.focus import Focus
from dialogue.games.handover.agents.prices import OwnPrices
from dialogue.games.handover.agents.verdicts import Judgement
from dialogue.games.handover.agents.view import View
from dialogue.games.handover.agents.work import Work, work_in
from dialogue.games.handover.own_planner import OwnPlanner, PartEffort
from dialogue.games.handover.protocol.content import Answer, Offer
from dialogue.games.handover.protocol.draft import Draft
from dialogue.games.handover.timeline import Timeline
from planning.model.norm import TIME, Forbid, Norm
from planning.model.plan import Plan, Step
from planning.simulation.simulator import check
from planning.timing.projection import Lag, earliest_times, lags_of
from planning.timing.trace import BEGIN, FINISH, start, step_of
from planning.uncertainty.safety import SAFETY, danger


class Solution(NamedTuple):
    """The party's work, what it says of it, and the draft that results. That lacks the offers that it counts on."""

    work: Work
    answer: Answer
    draft: Draft


class PartPlanner:
    def __init__(self, abilities: OwnAbilities, planner: OwnPlanner, prices: OwnPrices) -> None:
        self._abilities, self._model = abilities, abilities.model
        self._planner, self._prices = planner, prices

    def fitting(
        self,
        draft: Draft,
        helpers: Mapping[str, Sequence[Offer]],
        effort: PartEffort,
        earlier: Sequence[Step] | None,
        may_be_late: bool,
    ) -> Solution | None:
        """A part that makes the draft work. `earlier` are the steps of an earlier part, which may still do."""
        timeline = Timeline(self._model.common, draft.without([self._model.party.name]))
        view = View(self._model, timeline, Focus(self._abilities, helpers, timeline))
        solution = self._solved(view, effort, earlier, in_time=True)
        if solution is None:
            has_limits = may_be_late and view.task(True, False) != view.task(False, False)
            return self._solved(view, effort, earlier, in_time=False) if has_limits else None
        if SAFETY not in self._model.prefers or solution.answer.counts_on:
            return solution
        verdict = self.verdict(solution)
        if (risk := danger(verdict.valued)) is None:
            return solution
        # A planner knows nothing of uncertain durations, so it is told to do without the most dangerous step.
        safer = self._solved(view, effort, None, True, Forbid("safety", risk.steps[0].action))
        if safer is None or safer.draft.late or (other := self.verdict(safer)).objection:
            return solution
        return safer if other.preference_over(verdict) == "better" else solution

    def verdict(self, solution: Solution) -> Judgement:
        return Judgement(self._model, Timeline(self._model.common, solution.draft), solution.work)

    def _solved(
        self, view: View, effort: PartEffort, earlier: Sequence[Step] | None, in_time: bool, *norms: Norm
    ) -> Solution | None:
        """The others' latest times slow a planner down, so they are given to it only if it has missed one."""
        model, solution = self._model, None
        own = [plan.steps for plan in self._abilities.given_plans if plan.steps or not model.party.library]
        known = [view.with_handovers(steps) for steps in (*own, *([] if earlier is None else [earlier]))]
        size = len(known[-1].steps) if known else len(view.focus.goals) * 4 + len(view.handovers) * 2
        for for_others in (False, True):
            task = view.task(in_time, for_others).with_norms(*norms)
            idle = check(task, view.with_handovers(())) if model.prefers == (TIME,) else None
            plan = idle.plan if idle and idle.valid else self._planner.best(task, known, effort, size)
            solution = (None if plan is None else self._solution(view, plan)) or solution
            if not solution or all(late.party == model.party.name for late in solution.draft.late):
                break
        return solution

    def _solution(self, view: View, plan: Plan) -> Solution | None:
        """Give exact times to the plan's order, and move the handovers outside the view as far as that needs."""
        actions, draft, me = view.plain.domain.actions, view.timeline.draft, self._model.party.name
        run = check(view.plain, Plan(tuple(step for step in plan.steps if step.action.name in actions)))
        work, encoding = work_in(self._model, run)
        twins = (self._abilities.twin_of(run.plan.step(number).action) for number in work.shown)
        handovers = tuple(
            replace(one, twin=twin) for one, twin in zip(work.part.handovers, twins, strict=True)
        )
        work = self._prices.priced(replace(work, part=replace(work.part, handovers=handovers)), run)
        places = {step.action.name: start(number) for number, step in enumerate(run.plan.steps, 1)}
        points = {BEGIN: BEGIN, FINISH: FINISH} | {
            start(n): places[a.name] for n, a in view.handovers.items()
        }
        lags = lags_of(encoding, encoding.orderings, encoding.numbers)
        lags += [Lag(points[before], points[after], least) for before, after, least in view.lags]
        if (own := earliest_times(lags)) is None:
            return None
        held = [Lag(BEGIN, start(number), own[points[start(number)]]) for number in view.handovers]
        if (theirs := earliest_times([*view.all_lags, *held])) is None:
            return None
        starts = {party: list(times) for party, times in draft.starts.items()}
        for point, time in theirs.items():
            if point > FINISH:
                placed = draft.handovers[step_of(point) - 1]
                starts[placed.party][placed.index_in_part] = time
        starts[me] = [own[start(number)] for number in work.shown]
        counts_on = []
        for number, step in enumerate(run.plan.steps, 1):
            if step.action.name in view.offers:
                party, offer = view.offers[step.action.name]
                counts_on.append((party, own[start(number)], replace(offer.work, duration=step.duration)))
        times = {party: tuple(times) for party, times in sorted(starts.items())}
        answer = Answer(part=work.part, starts=times, counts_on=tuple(counts_on))
        return Solution(work, answer, Draft({**draft.parts, me: work.part}, times))
