"""One agent's folder in a result: its final model, its version of the agreed plan, and its settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from dialogue.beliefs.claims import StatedNorm
from dialogue.referee.continuation import OwnPlan
from dialogue.results.files import DOMAIN, PLAN, PROBLEM, RECORD, RUNNING, read_running
from dialogue.scenario.belief_state import BeliefState
from dialogue.scenario.earlier import EarlierStep
from dialogue.scenario.model import Party
from dialogue.scenario.performing import is_anonymous, is_performed, performed_only
from planning.errors import InputError, Place, UsageError
from planning.model.plan import Call, Plan
from planning.model.task import Task, default_values
from planning.pddl.plans import read_plan
from planning.pddl.reader import read_task
from planning.timing.news import News, informed, require_fit


@dataclass(frozen=True, eq=False)
class FinalSide:
    """All is in the names of the agent's files. `model` has its norms, but not the `news` that `plan` allows for.

    `handovers` has, for each step of the plan that is one of the agent's handovers, the number of that handover.
    `earlier` has a private party's own steps in the plans that were agreed before this one.
    """

    party: Party
    model: Task
    plan: Plan
    news: News | None
    handovers: Mapping[int, int]
    earlier: tuple[EarlierStep, ...]

    @classmethod
    def read(
        cls, folder: Path, party: Party | None, invoked: Sequence[StatedNorm], dialogue: str
    ) -> "FinalSide":
        """Without the `party` from `next.toml`, which an early release did not write, only invoked norms are known.

        Raises `InputError` if the folder is not from the `dialogue` with this digest.
        """
        running = read_running(folder / RUNNING)
        if running.dialogue not in (None, dialogue):
            cause = f"this folder is from another dialogue than the {RECORD} beside it. Move it, or write it again."
            raise InputError(Place(str(folder)), cause)
        written, plan = read_task(folder / DOMAIN, folder / PROBLEM), read_plan(folder / PLAN)
        party = party or Party(folder.name, written, default_values(written), {})
        own = party.names.inverse(party.task)
        model = written.with_problem(uncertain=own.problem.uncertain).with_norms(*own.norms)
        news = running.news.read() if running.news else None
        try:
            require_fit(model, plan, replace(news or News(), fails=tuple(running.handovers)))
        except UsageError as error:
            raise InputError(Place(str(folder / RUNNING)), f"this is not about {PLAN}. {error}") from None
        model = BeliefState(party, model).bound_by(invoked).task
        return cls(party, model, plan, news, running.handovers, running.earlier)

    @property
    def own_plan(self) -> OwnPlan:
        return OwnPlan(self.party, self.task, self.plan, self.handovers)

    @cached_property
    def task(self) -> Task:
        """The model in which the plan is valid."""
        return self.informed(self.model)

    def informed(self, task: Task) -> Task:
        return informed(task, self.plan, self.news) if self.news else task

    @cached_property
    def own_work(self) -> Task:
        """`task` with only the steps that the party performs, and the handovers of others."""
        if self.party.performs is None:
            return self.task
        theirs = (Call(name) for name in self.task.domain.actions if is_anonymous(name))
        return performed_only(self.task, [*self.party.names.inverse(self.party.performs), *theirs])

    def may_perform(self, call: Call) -> bool:
        return call.name in self.party.own_actions and is_performed(call, self.party.performs)
