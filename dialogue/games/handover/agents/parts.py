"""Planning the party's own part of a draft, and fitting the others' handovers around it."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from math import inf
from time import monotonic
from typing import NamedTuple

from dialogue.games.handover.agents.abilities import OwnAbilities
from dialogue.games.handover.agents.focus import DraftFocus
from dialogue.games.handover.agents.verdicts import Judgement
from dialogue.games.handover.agents.view import Grace, View
from dialogue.games.handover.agents.work import Work, work_in
from dialogue.games.handover.protocol.content import Contribution, Offer
from dialogue.games.handover.protocol.draft import Draft
from dialogue.games.handover.timeline import Timeline
from dialogue.support.search import Search
from planning.improvement.edits import Editor
from planning.improvement.improver import reordered
from planning.library.budget import QUICK, Budget, Race, hurried
from planning.limits import TimeLimit
from planning.model.norm import Forbid
from planning.model.plan import Call, Plan, Step
from planning.model.task import Task
from planning.simulation.run import UNUSABLE_STEP, faults_of
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.valuation import score
from planning.timing.projection import Lag, earliest_times, lags_of
from planning.timing.trace import BEGIN, FINISH, start, step_of
from planning.uncertainty.safety import SAFETY, danger

_EFFORT_FOR_EACH_STEP, _LEAST_EFFORT = 0.003, 0.03
"""CPU seconds for bettering a plan, at level 1. Each further level doubles them."""


class PartEffort(NamedTuple):
    """How hard to search. At `level` 0 the first plan is taken. A search ends after `seconds`.

    The plan may have no step that is `avoided`.
    """

    level: int
    seconds: float
    seed: int
    thorough: bool = False
    avoided: tuple[Call, ...] = ()


class Solution(NamedTuple):
    """The party's work, what it says of it, and the draft that results."""

    work: Work
    contribution: Contribution
    draft: Draft


class PartPlanner:
    """A party's planner for drafts. It remembers the best plan of each task, since drafts often pose one again."""

    def __init__(
        self, abilities: OwnAbilities, offers: Mapping[str, Sequence[Offer]], search: Search
    ) -> None:
        self._abilities, self._model, self._offers, self._search = abilities, abilities.model, offers, search
        self._plans: dict[Hashable, tuple[PartEffort, Plan | None]] = {}
        self.has_timed_out = False
        """Whether some search ran out of time before it had a plan."""

    def fitting(
        self, draft: Draft, effort: PartEffort, earlier: Sequence[Step] | None, graces: Sequence[Grace]
    ) -> Solution | None:
        """A part that fits the others' parts as they are, under the first of the graces that allows one.

        `earlier` are the steps of an earlier part, which may still do.
        """
        view = self._view(draft, asks_anyone=False)
        solution = self._first(view, effort, earlier, graces)
        if solution is None or SAFETY not in self._model.prefers:
            return solution
        verdict = self._verdict(solution)
        if (risk := danger(verdict.valued)) is None:
            return solution
        # A planner knows nothing of uncertain durations, so it is told to do without the most dangerous step.
        safer = self._first(view, effort._replace(avoided=(risk.steps[0].action,)), None, graces[:1])
        if safer is None or safer.draft.late or (other := self._verdict(safer)).objection:
            return solution
        return safer if other.preference_over(verdict) == "better" else solution

    def _verdict(self, solution: Solution) -> Judgement:
        return Judgement(self._model, Timeline(self._model.common, solution.draft), solution.work)

    def asking(self, draft: Draft, effort: PartEffort, graces: Sequence[Grace]) -> Solution | None:
        """A part that counts on more from parties that have planned already, or on their planning afresh.

        A party that is asked for something may not just hand the request back.
        """
        view = self._view(draft, asks_anyone=True)
        if not self._model.party.library:
            return self._first(view, effort, None, graces)
        partners = {view.timeline.party_of(number) for number in view.handovers}
        views = (view, self._view(draft.without(partners), asks_anyone=True))
        is_asked = bool(draft.requests.get(self._model.party.name))
        generous = View(self._model, views[1].timeline, views[1].focus, consume=False)
        solutions = filter(None, (self._first(one, effort, None, graces) for one in (*views, generous)))
        return next((solution for solution in solutions if solution.work.steps or not is_asked), None)

    def _view(self, draft: Draft, asks_anyone: bool) -> View:
        timeline = Timeline(self._model.common, draft.without([self._model.party.name]))
        offers = self._offers if self._model.party.library else {}
        return View(self._model, timeline, DraftFocus(self._abilities, offers, timeline, asks_anyone))

    def _first(
        self, view: View, effort: PartEffort, earlier: Sequence[Step] | None, graces: Sequence[Grace]
    ) -> Solution | None:
        """The others' latest times slow a planner down, so they are given to it only if it has missed one."""
        for grace in graces:
            if solution := self._solved(view, grace._replace(others=inf), effort, earlier):
                if self._makes_others_late(solution) and grace.others < inf:
                    return self._solved(view, grace, effort, earlier) or solution
                return solution
        return None if self._model.party.library else self._alone(view)

    def _makes_others_late(self, solution: Solution) -> bool:
        return any(late.party != self._model.party.name for late in solution.draft.late)

    def _solved(
        self, view: View, grace: Grace, effort: PartEffort, earlier: Sequence[Step] | None
    ) -> Solution | None:
        task = view.task(grace).with_norms(*(Forbid("safety", call) for call in effort.avoided))
        actions = tuple(
            a for name, a in task.domain.actions.items() if name not in self._model.task.domain.actions
        )
        key = actions, frozenset(view.focus.goals), task.norms, task.problem.timed_changes
        before, plan = self._plans.get(key, (None, None))
        if (
            before is None
            or before.level < effort.level
            or (plan is None and 2 * before.seconds < effort.seconds)
        ):
            known = (
                plan if earlier is None or plan is not None or view.offers else view.with_handovers(earlier)
            )
            began = monotonic()
            found = self._best(view, task, effort, known)
            plan = plan if found is None else found
            self.has_timed_out |= plan is None and (
                monotonic() - began >= effort.seconds or not self._search.left
            )
            self._plans[key] = effort, plan
        return None if plan is None else self._solution(view, plan)

    def _best(self, view: View, task: Task, effort: PartEffort, known: Plan | None) -> Plan | None:
        """The best of the party's given plans in their best order, and of what its planner finds."""
        model = self._model
        runs = [check(task, view.with_handovers(()))] if not (model.party.library and view.handovers) else []
        if (
            runs
            and runs[0].valid
            and all(value.name == "time" for value in model.prefers)
            and not model.plans
        ):
            return runs[0].plan
        for steps in self._given():
            if not faults_of(run := check(task, view.with_handovers(steps)), *UNUSABLE_STEP):
                limit = TimeLimit(min(effort.seconds, self._search.left))
                runs.append(reordered(Editor(run), limit, self._search.seed).run)
        if model.party.library and (seconds := min(effort.seconds, self._search.left)):
            size = len(known.steps) if known else len(view.focus.goals) * 4 + len(view.handovers) * 2
            work = max(_LEAST_EFFORT, _EFFORT_FOR_EACH_STEP * size) * 2 ** (effort.level - 1)
            race = Race(min(work, effort.seconds / 8) if effort.level else 0, effort.seed)
            budget = Budget(
                seconds, 1, hurried(seconds) if effort.level else QUICK, None if effort.thorough else race
            )
            for found in self._search.solve(task, budget, model.prefers, [] if known is None else [known]):
                if not runs:
                    return found
                runs.append(check(task, found))
        best = min(
            (run for run in runs if run.valid), key=lambda run: score(run, model.prefers), default=None
        )
        return best.plan if best else None

    def _given(self) -> Iterator[Sequence[Step]]:
        for plan in self._model.plans:
            yield with_own_durations(self._model.task, plan).plan.steps

    def _alone(self, view: View) -> Solution | None:
        """A given plan as it is, if other parties have yet to plan. The last one puts all the handovers in order."""
        draft, model = view.timeline.draft, self._model
        runs = [check(model.task, Plan(tuple(steps))) for steps in self._given()]
        runs = [run for run in runs if not faults_of(run, *UNUSABLE_STEP)]
        if not runs or draft.requests.keys() <= {model.party.name}:
            return None
        work, _ = work_in(model, min(runs, key=lambda run: score(run, model.prefers)))
        if (times := earliest_times(Lag(*lag) for lag in work.lags)) is None:
            return None
        return self._said(view, work, {**draft.starts}, [times[start(number)] for number in work.shown], {})

    def _solution(self, view: View, plan: Plan) -> Solution | None:
        """Give exact times to the plan's order, and move the handovers outside the view as far as that needs."""
        actions, draft = view.plain.domain.actions, view.timeline.draft
        run = check(view.plain, Plan(tuple(step for step in plan.steps if step.action.name in actions)))
        work, encoding = work_in(self._model, run)
        places = {step.action.name: start(number) for number, step in enumerate(run.plan.steps, 1)}
        points = {BEGIN: BEGIN, FINISH: FINISH} | {
            start(n): places[a.name] for n, a in view.handovers.items()
        }
        lags = lags_of(encoding, encoding.orderings, encoding.numbers)
        lags += [Lag(points[before], points[after], least) for before, after, least in view.lags]
        requests: dict[str, dict[str, None]] = {}
        for number, step in reversed(list(enumerate(run.plan.steps, 1))):
            if step.action.name in view.offers:
                party, offer = view.offers[step.action.name]
                requests.setdefault(party, {})[offer.product] = None
                lags.append(Lag(BEGIN, start(number), offer.earliest))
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
        asked = {party: tuple(sorted(products)) for party, products in requests.items()}
        return self._said(view, work, starts, [own[start(number)] for number in work.shown], asked)

    def _said(
        self,
        view: View,
        work: Work,
        starts: Mapping[str, Sequence[Fraction]],
        own: Sequence[Fraction],
        requests: Mapping[str, tuple[str, ...]],
    ) -> Solution:
        me = self._model.party.name
        times = {party: tuple(times) for party, times in sorted({**starts, me: own}.items())}
        contribution = Contribution(work.part, times, requests)
        return Solution(work, contribution, view.timeline.draft.contributed(me, contribution, ()))
