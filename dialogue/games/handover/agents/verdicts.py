"""A party's verdict on a plan: the one simulator runs its own steps, with the others' handovers as anonymous steps."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from math import floor, inf, log10

from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.agents.private_limits import PrivateLimits
from dialogue.games.handover.agents.work import Work, handovers_in
from dialogue.games.handover.protocol.anonymous import with_anonymous
from dialogue.games.handover.protocol.content import Acceptance, Objection, Preference
from dialogue.games.handover.protocol.draft import is_noticeably_less
from dialogue.games.handover.protocol.requirements import Due
from dialogue.games.handover.timeline import Timeline
from dialogue.questions.catalogue import BUILT_IN, QUESTIONS
from dialogue.questions.question import Case
from planning.errors import UsageError
from planning.model.domain import IF_EVER_WITHIN, Action, Constraint
from planning.model.ground import instantiate
from planning.model.known_times import KnownTimes, step_numbers
from planning.model.norm import TIME, Deadline
from planning.model.plan import Call, Plan, Step, continued_steps
from planning.model.task import cost_value
from planning.simulation.preferences import keeping_as_many, whole_plan_cases
from planning.simulation.run import FaultKind, Run
from planning.simulation.simulator import check
from planning.simulation.trajectory import ground_constraints, truth_histories, violation
from planning.simulation.valuation import Score, measure, measures_time, score
from planning.timing.news import News, informed
from planning.timing.projection import Lag, latest_times
from planning.timing.trace import BEGIN, FINISH, start, step_of

_FINISH = Action("finish")
"""A step at the end of the whole plan, which another party's private steps may decide. Deadlines and values see it."""


@dataclass(frozen=True, eq=False)
class Judgement:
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
    def _timed_work(self) -> Mapping[int, Step]:
        return self.work.timed(self.timeline.draft.starts[self.model.party.name])

    @cached_property
    def steps(self) -> Sequence[tuple[Step, int | None]]:
        """The party's own steps and the others' handovers in order of start, each with its handover's number."""
        own = [(step, self.handover_numbers.get(n)) for n, step in self._timed_work.items()]
        theirs = [(self.timeline.plan.step(number), number) for number in self._foreign]
        return sorted(own + theirs, key=lambda pair: pair[0].start)

    @cached_property
    def own(self) -> frozenset[int]:
        """The numbers of the party's own steps among `steps`."""
        actions = self.model.task.domain.actions
        return frozenset(n for n, (step, _) in enumerate(self.steps, 1) if step.action.name in actions)

    @property
    def own_handovers(self) -> dict[int, int]:
        """For each of the `own` steps that is a handover, the number of that handover."""
        return {n: number for n, (_, number) in enumerate(self.steps, 1) if number and n in self.own}

    @cached_property
    def anonymous(self) -> Sequence[Action]:
        return [self.timeline.actions[number - 1] for number in self._foreign]

    @property
    def _foreign(self) -> list[int]:
        """The numbers of the other parties' handovers."""
        placed = enumerate(self.timeline.draft.handovers, 1)
        return [number for number, one in placed if one.party != self.model.party.name]

    @cached_property
    def runs(self) -> Sequence[Run]:
        plan = Plan((*self.plan.steps, Step(self.timeline.draft.latest_end, Call(_FINISH.name))))
        tasks = (with_anonymous(task, [*self.anonymous, _FINISH]) for task in self.model.versions)
        return [check(task.with_problem(known=self._known) if self._known else task, plan) for task in tasks]

    @cached_property
    def _known(self) -> KnownTimes:
        keys = zip(step_numbers(self._timed_work.values()), self._timed_work.items(), strict=True)
        return KnownTimes(took={key: s.end - s.start for key, (n, s) in keys if n in self.work.overruled})

    @cached_property
    def plan(self) -> Plan:
        return Plan(tuple(step for step, _ in self.steps))

    @cached_property
    def news(self) -> News | None:
        """If the parties have met again, the news of the party's steps that `plan` allows for."""
        running, now = self.model.party.running, self.model.common.now
        if not running or now is None:
            return None
        news = replace(running.all_news, now=now, observed=())
        return news.carried(running.plan, self.model.unmask(self.plan))

    @cached_property
    def earlier_ids(self) -> dict[int, str]:
        """If the parties have met again, the id of each of the `own` steps that was in the running plan."""
        if not (running := self.model.party.running):
            return {}
        kept = continued_steps(running.plan.steps, self.model.unmask(self.plan).steps, running.all_news.fails)
        return {new: running.ids[old - 1] for old, new in kept.items() if new in self.own}

    @cached_property
    def _so_far(self) -> Run:
        """The run that knows which steps have started and ended. A step that is over cannot overrun any more."""
        run = self.runs[0]
        if not self.news:
            return run
        return check(informed(run.task, run.plan, replace(self.news, barred=())), run.plan)

    @cached_property
    def valued(self) -> Run:
        """The run on which values are judged. For safety, it must know how far the others' handovers can move."""
        if not self.runs[0].task.problem.uncertain:
            return self.runs[0]
        run = self._so_far
        others = (party for party in self.timeline.draft.parts if party != self.model.party.name)
        known = replace(run.task.problem.known, lags=self.timeline.party_lags(others))
        return check(run.task.with_problem(known=known), run.plan)

    @cached_property
    def objection(self) -> tuple[str, Objection] | None:
        """The critical question that the plan fails first, with what the party may say of it. None if it works."""
        late = self.timeline.draft.late
        for one in late:
            if one.party == self.model.party.name:
                return FaultKind.WINDOW.value, Objection(one.number or None)
        deadline = self.model.common.entries[self.model.party.name].deadline
        if deadline is not None and self.timeline.draft.latest_end > deadline:
            return FaultKind.DEADLINE.value, Objection(dues=(Due(by=deadline),))
        for run in self.runs:
            for fault in run.faults:
                number = self._number(fault.step)
                # If another party's handover misses a window, that party must object.
                if fault.kind is FaultKind.WINDOW and any(one.number == number for one in late):
                    continue
                is_said = fault.norm is None and fault.kind not in (FaultKind.ALWAYS, FaultKind.CONSTRAINT)
                about = sorted(map(str, filter(self.model.is_shared, fault.variables))) if is_said else []
                return fault.question, Objection(number, tuple(about), self._missed(run))
            for place, actual in handovers_in(self.model, run, self.own).items():
                number = self._number(place)
                said = self.timeline.draft.handovers[number - 1].handover if number else None
                if not said or not said.changes_as(actual):
                    return "CQPP-12", Objection(number)
        return self._added_objection()

    def _missed(self, run: Run) -> tuple[Due, ...]:
        """The times for shared conditions that the plan misses.

        A deadline for the whole plan is not said. The party only asks for a round time that is before the plan's end.
        """
        dues = self.dues(
            _unmet(run, (rule for rule, _ in ground_constraints(run.task)), "within", IF_EVER_WITHIN)
        )
        ends = self.timeline.draft.latest_end
        deadline = min((norm.time for norm in run.task.norms if isinstance(norm, Deadline)), default=ends)
        if deadline < ends:
            unit = Fraction(10) ** (floor(log10(ends)) - 1)
            if (sooner := floor(ends * Fraction(999, 1000) / unit) * unit) >= deadline:
                dues += (Due(by=sooner),)
        return dues

    @cached_property
    def unmet_wishes(self) -> Sequence[Constraint]:
        """What the party would like by a time, or at the end, and does not get."""
        run = self.runs[0]
        if self.model.prefers == (TIME,):
            return []
        rules = [rule for case in whole_plan_cases(run.task) for rule in case.constraints]
        late = (due for due, time in run.first_held.items() if due.charge(time))
        rules += (
            Constraint("within", (due.time,), (instantiate(run.task, due.condition, {}),)) for due in late
        )
        # A job that may not be late is of use only in time.
        jobs = {rule.conditions for rule in rules}
        limits = (rule for rule, _ in ground_constraints(run.task) if rule.operator == IF_EVER_WITHIN)
        rules += (replace(rule, operator="within") for rule in limits if rule.conditions in jobs)
        return _unmet(run, rules, "within", "at end", "sometime")

    @property
    def cost(self) -> Fraction:
        """Raises `UsageError` if the party's metric has no value after the plan."""
        if (amount := measure(self.runs[0], cost_value(self.model.task))) is None:
            raise UsageError(
                f"The metric of {self.model.party.name} cannot be a cost: a plan makes it divide by 0."
            )
        return amount

    def dues(self, rules: Iterable[Constraint]) -> tuple[Due, ...]:
        """Those of the rules that are about shared variables alone, as they are said."""
        said = (rule for rule in rules if self.model.is_public(rule.conditions[0]))
        dues = (
            Due(str(r.conditions[0]), min(r.times, default=None), r.operator == IF_EVER_WITHIN) for r in said
        )
        return tuple(dict.fromkeys(dues))

    def _added_objection(self) -> tuple[str, Objection] | None:
        """The first question of a plug-in that defeats the plan. It is asked in the party's real names.

        Its reasons may have private names, so only its id is said.
        """
        added = [question for question in QUESTIONS.values() if question.defeats and question not in BUILT_IN]
        if not added:
            return None
        party, run, unmask = self.model.party, self.runs[0], self.model.unmask
        took = {key._replace(action=unmask(key.action)): time for key, time in self._known.took.items()}
        task = unmask(run.task).with_problem(known=KnownTimes(took=took))
        performers = {party.name: party.performs} if party.performs else {}
        case = Case(task, unmask(self.plan), party.prefers, party.values, performers=performers)
        for question in added:
            for subject in question.raised(case) if question.raised else ():
                if not question.answer(case, subject).good:
                    return question.id, Objection(self._number(subject.steps[0]) if subject.steps else None)
        return None

    def preference_over(self, other: "Judgement") -> Preference:
        """How the party's values rank this plan beside the other. Gaps of epsilon make no difference.

        A supplier has offered its work. So it has no say against having more to do. If time is its only value, it has
        none in when the plan ends either.
        """
        drafts, me = (self.timeline.draft, other.timeline.draft), self.model.party.name
        is_offered = self.model.is_supplier and not self.model.party.running
        is_indifferent = is_offered and self.model.prefers == (TIME,)
        # Wider windows are bought with later starts, as was asked.
        preference = self._by_values(other, without_time=is_indifferent or drafts[0].horizon is not None)
        own, theirs = (len(draft.parts[me].handovers) for draft in drafts)
        is_for_rest = (preference == "worse" and own > theirs) or (preference == "better" and own < theirs)
        return "same" if is_offered and is_for_rest else preference

    @cached_property
    def _score(self) -> Score:
        values, steps = self.model.prefers, self.timeline.draft.steps
        costs = zip(score(self.valued, values), values + values, strict=True)
        return tuple(
            Fraction(steps) if steps and value.measure == TIME.measure else cost for cost, value in costs
        )

    def _by_values(self, other: "Judgement", without_time: bool) -> Preference:
        values = self.model.prefers
        scores = zip(self._score, other._score, values + values, strict=True)
        for own, theirs, value in (each for each in scores if not without_time or each[2] != TIME):
            low, high = sorted((own, theirs))
            is_rough = (
                measures_time(value) or (value.adds_lateness and self.model.task.due_times)
            ) and high != inf
            if is_noticeably_less(Fraction(low), Fraction(high)) if is_rough else low < high:
                return "better" if own < theirs else "worse"
        return "same"

    def acceptance(self, preference: Preference, at_risk: bool) -> Acceptance:
        """What the party says of a plan that works. It asks for a latest start only to cut a window short."""
        outer = [(limits, lag) for limits in self._limits for lag in limits.outer_lags]
        not_sooner = {
            limits.handovers[step_of(lag.after)] for limits, lag in outer if limits.is_foreign(lag.after)
        }
        latest: dict[int, Fraction] = {}
        task = self.runs[0].task
        if outer or ground_constraints(task) or task.preferences or task.due_times:
            windows = self.timeline.latest_starts()
            times = self.latest_times(windows)
            for step, number in self._limits[0].handovers.items():
                if (time := times.get(start(step), windows[number - 1])) < windows[number - 1]:
                    latest[number] = max(time, self.plan.step(step).start)
        outline = self._limits_in(self._so_far).outline if self.model.party.shares_risk else None
        ids = tuple(
            (number, self.earlier_ids[step])
            for step, number in self.own_handovers.items()
            if self.earlier_ids.get(step, "").startswith("H")
        )
        return Acceptance(
            preference, (), at_risk, tuple(sorted(latest.items())), tuple(sorted(not_sooner)), outline, ids
        )

    def latest_times(self, windows: Sequence[Fraction]) -> dict[int, Fraction]:
        """How late the party's model lets each point of `plan` be, if the handovers have windows with these ends."""
        lags = [Lag(FINISH, BEGIN, -self.timeline.draft.latest_end)]
        for limits in self._limits:
            lags += limits.own_lags
            lags += [Lag(point, BEGIN, -time) for point, time in limits.latest_times.items()]
            lags += [Lag(start(step), BEGIN, -windows[n - 1]) for step, n in limits.handovers.items()]
        for number, step in enumerate(self.plan.steps, 1):
            if step.start < (self.model.common.now or 0):
                lags.append(Lag(start(number), BEGIN, -step.start))
        return latest_times(lags)

    @cached_property
    def _limits(self) -> list[PrivateLimits]:
        """The limits under each version of the beliefs. A window must not cost the party a preference or a charge."""
        tasks = ((keeping_as_many(run), run) for run in self.runs)
        runs = (run if task is run.task else check(task, run.plan) for task, run in tasks)
        return list(map(self._limits_in, runs))

    def _limits_in(self, run: Run) -> PrivateLimits:
        handovers = {step: number for step, (_, number) in enumerate(self.steps, 1) if number}
        return PrivateLimits(self.timeline, run, self.own, handovers)

    def _number(self, step: int | None) -> int | None:
        """The number of the handover that a step of the runs is, if it is one."""
        return self.steps[step - 1][1] if step and step <= len(self.steps) else None


def _unmet(run: Run, rules: Iterable[Constraint], *operators: str) -> list[Constraint]:
    rules = [rule for rule in rules if rule.operator in operators]
    histories = truth_histories(run, [rule.conditions for rule in rules]) if rules else []
    return [rule for rule, history in zip(rules, histories, strict=True) if violation(rule, history)]
