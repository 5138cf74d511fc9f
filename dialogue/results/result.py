"""The result of a dialogue as read from its folder, and the scenario in which its agents meet again."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path

from dialogue.beliefs.joint_model import joint_task
from dialogue.referee.account import OwnAccount
from dialogue.referee.game import known_agent, outcome_of
from dialogue.referee.outcome import GameOutcome
from dialogue.referee.record import Record, read_record
from dialogue.referee.timetable import Reconvened, Timetable
from dialogue.results.files import PLAN, RECORD, FinalSide, digest_of
from dialogue.scenario.model import Party, Scenario
from dialogue.scenario.performing import is_performed
from dialogue.scenario.reader import read_scenario
from dialogue.scenario.running import Running, stability
from dialogue.scenario.writer import NEXT
from planning.errors import InputError, Place, UsageError
from planning.files import PathLike
from planning.model.norm import Value
from planning.model.plan import Call, Plan, StepReference
from planning.model.task import Task, default_values
from planning.outputs import require_finished
from planning.simulation.run import Run
from planning.simulation.simulator import with_own_durations
from planning.timing.news import (
    News,
    Observation,
    Times,
    observing,
    readable,
    renamed,
    require_fit,
    require_readable,
)


@dataclass(frozen=True, eq=False)
class Result:
    """An agreed `plan`, and one `task` in which every answer about it holds for all the agents.

    If the parties keep their steps private, these are the handovers, with the timing of each party's work: in full if
    its folder is here, and else as it was stated. If an `agent` is named, they are that agent's own model and steps,
    with the handovers of the others.
    """

    folder: Path
    agent: str | None
    _outcome: GameOutcome
    _agreed: Plan
    _sides: Mapping[str, FinalSide]

    @property
    def record(self) -> Record:
        return self._outcome.record

    @property
    def makespan(self) -> Fraction:
        """When the work was agreed to end, private steps included."""
        return self._outcome.makespan or Fraction(0)

    @property
    def is_private(self) -> bool:
        """Whether the parties keep their steps to themselves."""
        return self._outcome.hides_steps

    @property
    def money(self) -> str | None:
        """The unit in which the parties have stated prices, if they have."""
        return self._outcome.money

    @property
    def payments(self) -> Mapping[str, Fraction]:
        """With money, what each party receives. It is negative if the party pays."""
        return self._outcome.payments

    @cached_property
    def plan(self) -> Plan:
        """Where the agents give a step different durations, it has the longest."""
        own = self._sides[self.agent].plan if self.agent else self._agreed
        return replace(with_own_durations(self.task, own).plan, name=self._agreed.name)

    @cached_property
    def task(self) -> Task:
        """Every answer in this task names the steps by their ids, and takes ids for steps."""
        if private := self._outcome.private_steps:
            task = private.task_for(self.agent, self._sides)
        else:
            sides = list(self._sides.values())
            task = joint_task([side.model for side in sides], self._agreed, sides[0].news)
        return task.with_problem(step_ids=self._as_agreed.step_ids)

    @property
    def _as_agreed(self) -> Timetable:
        return self._sides[self.agent].timetable if self.agent else self._outcome.agreed_steps

    @cached_property
    def timetable(self) -> Timetable:
        """The steps of `plan`, each with its id, its title and its performer."""
        return self._as_agreed.for_plan(self.plan)

    @property
    def models(self) -> Sequence[Task]:
        """The tasks in which any other plan has to be valid, each with its own durations."""
        return [self.task] if self.is_private else [side.task for side in self._sides.values()]

    @property
    def values(self) -> tuple[Value, ...]:
        """The values by which to rank other plans: the named agent's, or else the task's metric or time."""
        party = self._sides[self.agent].party if self.agent else None
        return party.names.inverse(party.prefers) if party else default_values(self.task)

    def runs(self) -> dict[str, Run]:
        """The run of each agent's own `agreed.plan` in its final model, for the agents whose folders are here."""
        return {name: with_own_durations(side.task, side.plan) for name, side in self._sides.items()}

    @cached_property
    def account(self) -> OwnAccount | None:
        """What the agreed plan means for the named agent's own stakes. None if it has none but the plan's end."""
        if not self.agent:
            return None
        return self._outcome.account_of(self._sides[self.agent].party, self.runs()[self.agent]) or None

    def changed_for(self, plan: Plan) -> list[str]:
        """The agents that have a step which this other plan moves, adds or drops."""
        # A step that was never agreed has no performer yet.
        new = [
            replace(one, by=self._performer(one.step.action)) if one.id.isdecimal() else one
            for one in self.timetable.for_plan(plan).steps
        ]
        context = self.record.context
        return Reconvened(Fraction(0), context.agents, self.timetable.steps, new, context.clock).changed_for

    def _performer(self, call: Call) -> str | None:
        """The one agent that can carry out a new step. None stands for all of them."""
        if self.is_private:
            return self.agent
        parties = (side.party for side in self._sides.values())
        able = [p.name for p in parties if call.name in p.own_actions and is_performed(call, p.performs)]
        return able[0] if len(able) == 1 else None

    def reasons_to_tell(
        self, plan: Plan, *, now: Fraction | float = 0, observe: str | Sequence[str] = ()
    ) -> Sequence[str]:
        """Why the other parties must hear of it, if the named party has observed this and changes to this plan.

        With no reason, nobody need be told: the others see the same shared facts, and the same changes to them in the
        same order, wherever they are in their windows.
        """
        if not self.agent:
            return ["Each party has to check its own steps against it."]
        if (private := self._outcome.private_steps) is None:
            return ["The agents have agreed on every step."]
        side = self._sides[self.agent]
        task = observing(side.task, News.about(self.task, plan, now, observe=observe).observed)
        return private.reasons_to_tell(side, task, plan)

    def reconvening(
        self,
        now: Fraction | float,
        *,
        took: Times | None = None,
        starts: Times | None = None,
        fails: Iterable[StepReference] = (),
        observe: str | Sequence[str] = (),
        alone: bool = False,
    ) -> Scenario:
        """The scenario in which the agents meet again over the running plan, for `argue` or `join`.

        The news is as for `repair_plan`, with steps by their ids or their numbers in `plan`. It is the named agent's,
        or else that of each step's performer. With `alone`, no other agent's file is opened.

        >>> from dialogue import argue, copy_example, read_scenario, write_outcome
        >>> write_outcome(argue(read_scenario(copy_example("haulage", "."))), "result")
        >>> outcome = argue(read_result("result").reconvening(now=5, took={"S1": 14}))
        >>> print(outcome.plan.step(2))
        14: (drive van depot mill) [45]
        """
        if not (self.folder / NEXT).exists():
            cause = f"this result has no {NEXT}, so the agents cannot meet again. `planmoot argue --out` writes one."
            raise InputError(Place(str(self.folder / RECORD)), cause)
        scenario = read_scenario(self.folder / NEXT, only=self.agent if alone else None)
        sides = _read_sides(self.folder, scenario.parties, self._outcome)
        news = News.about(self.task, self.plan, now, took, starts, fails, observe)
        require_fit(self.task, self.plan, news)
        scenario = replace(scenario, earlier=self._outcome.agreed_steps.as_earlier())
        reporter, steps = self.agent, self.timetable.steps
        listeners = [sides[reporter]] if reporter else list(sides.values())
        require_readable(
            news.observed, [task for side in listeners for task in (side.model, side.party.task)]
        )
        for number in (*news.took, *news.starts, *news.fails):
            step = steps[number - 1]
            if scenario.shared and reporter not in (None, step.by):
                raise UsageError(f"Step {step.id} is a handover of {step.by}, who alone can report on it.")

        parties = {}
        for name, side in sides.items():
            # Each agent numbers the steps by its own plan, and only the ids are the same for all.
            own_numbers = {one.id: number for number, one in enumerate(side.timetable.steps, 1)}
            reported = {
                number: own_numbers[one.id]
                for number, one in enumerate(steps, 1)
                if name == (reporter or one.by or scenario.agents[0]) and one.id in own_numbers
            }
            observed = _own_observations(scenario, side, listeners, news.observed)
            own_news = replace(news.with_numbers(reported), observed=observed)
            parties[name] = _running_party(scenario, side, own_news)
        return replace(scenario, parties=parties)


def read_result(folder: PathLike, agent: str | None = None) -> Result:
    """What `write_outcome` wrote, with any changes that have been made to the agents' files since.

    If an `agent` is named, no file of any other agent is opened. Raises `InputError` if no plan was agreed.

    >>> from dialogue import argue, copy_example, read_scenario, write_outcome
    >>> from planning import check, schedule
    >>> write_outcome(argue(read_scenario(copy_example("haulage", "."))), "result")
    >>> result = read_result("result")
    >>> check(result.task, result.plan).valid, float(schedule(result.task, result.plan).window(step=1).latest_start)
    (True, 34.999)
    """
    path = Path(folder).parent if Path(folder).name in (RECORD, NEXT) else Path(folder)
    if not (path / RECORD).is_file():
        cause = f"this is not a folder that --out has written: it has no {RECORD}."
        raise InputError(Place(str(path)), cause)
    require_finished(path)
    outcome = outcome_of(read_record(path / RECORD))
    agents = outcome.record.context.agents
    if outcome.plan is None:
        raise InputError(Place(str(path / RECORD)), "this dialogue agreed on no plan.")
    if agent:
        here = [known_agent(agents, agent)]
    else:
        # A folder that this user may not open counts as absent.
        here = [name for name in agents if os.access(path / name / PLAN, os.R_OK)]
    if not here and not outcome.hides_steps:
        raise InputError(Place(str(path)), f"no agent's folder with {PLAN} is here.")
    parties: Mapping[str, Party | None]
    if not (path / NEXT).exists():
        parties = dict.fromkeys(here)
    elif len(here) == len(agents):
        parties = read_scenario(path / NEXT).parties
    else:
        parties = {name: read_scenario(path / NEXT, only=name).party(name) for name in here}
    return Result(path, agent, outcome, outcome.plan, _read_sides(path, parties, outcome))


def _read_sides(
    path: Path, parties: Mapping[str, Party | None], outcome: GameOutcome
) -> dict[str, FinalSide]:
    dialogue = digest_of(outcome)
    return {name: FinalSide.read(path / name, party, outcome, dialogue) for name, party in parties.items()}


def _own_observations(
    scenario: Scenario, side: FinalSide, listeners: Sequence[FinalSide], observed: Sequence[Observation]
) -> tuple[Observation, ...]:
    """What will be said to all is given to the first agent that can read it. What is private goes to each that can."""
    found = []
    for observation in observed:
        readings = [(each, common) for each in listeners for common in _in_common_names(each, [observation])]
        for place, (listener, common) in enumerate(readings):
            if listener is side and (place == 0 or _is_private(scenario, side, common)):
                found.append(common)
    return tuple(found)


def _is_private(scenario: Scenario, side: FinalSide, observation: Observation) -> bool:
    read = readable(observation.text, side.party.task)
    return bool(read and scenario.shared and not scenario.shared.covers(read.variable, side.party.task))


def _in_common_names(side: FinalSide, observed: Sequence[Observation]) -> list[Observation]:
    """An observation may use either the agent's own names or the common ones."""
    in_own = renamed(observed, side.model, side.party.names)
    return in_own or [each for each in observed if readable(each.text, side.party.task)]


def _running_party(scenario: Scenario, side: FinalSide, news: News) -> Party:
    party, earlier = side.party, side.news or News()
    observed = tuple(_in_common_names(side, earlier.observed))
    earlier = replace(earlier, observed=observed, barred=party.names(earlier.barred))
    earlier.then(news)  # This refuses a time that is before the last meeting.
    plan, steps = party.names(side.plan), side.timetable.steps
    running = Running(plan, tuple(one.by for one in steps), earlier, news, tuple(one.id for one in steps))
    if scenario.shared:
        agreed_steps = side.timetable.as_earlier(party.name).steps
        return replace(party, running=running._replace(agreed_steps=agreed_steps))
    steady = stability(plan)
    values = {**party.values, steady.name: steady}
    return replace(party, prefers=(steady, *party.prefers), values=values, running=running)
