"""A respondent's view of one proposal: the doubts that it raises, and which of them would defeat it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import believing
from dialogue.games.plan.protocol.preconditions import MAX_RESCHEDULINGS, is_postponement
from dialogue.games.plan.protocol.state import Entry, PlanState
from dialogue.questions.alignment import Difference, differences
from dialogue.questions.catalogue import QUESTIONS
from dialogue.questions.question import Case, Question, Subject
from dialogue.scenario.belief_state import BeliefState
from planning.model.expression import Atom, Not
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.run import Fault, Run
from planning.simulation.simulator import with_own_durations
from planning.timing import reschedule

_MAX_UNSTATED = 8
"""A norm over more facts than this is invoked as it stands, not settled fact by fact."""


@dataclass(frozen=True)
class Doubt:
    """A question that a respondent could put, with the difference or fault that raises it, if one does.

    If it is `fatal`, no answer that the proponent is known to have can save the plan.
    """

    question: Question
    subject: Subject
    difference: Difference | None = None
    fault: Fault | None = None
    fatal: bool = False

    @property
    def key(self) -> tuple[Any, ...]:
        """The same for any two doubts that would be put as the same move."""
        return (self.question.id, self.subject.steps, *([self.difference.about] if self.difference else []))


@dataclass(frozen=True, eq=False)
class Hearing:
    """All that a strategy has to go on. `case` is the proposal in the respondent's model, and `run` its run there."""

    mind: BeliefState
    game: PlanState
    entry: Entry
    case: Case
    run: Run
    seed: int = 0

    @cached_property
    def postponed(self) -> Plan | None:
        """If the plan fails only in time, its earliest later schedule that works."""
        if self.run.valid or not self.game.rules.refines or self.entry.reschedulings >= MAX_RESCHEDULINGS:
            return None
        later = _later(self.run, self.entry.plan)
        return later if later is not None and is_postponement(later, self.entry.plan) else None

    @property
    def works(self) -> bool:
        return self.run.valid or self.postponed is not None

    @cached_property
    def differences(self) -> tuple[Difference, ...]:
        """The differences that are still open, and beliefs behind a fault that the proposal is silent on."""
        settled = self.game.settled
        found = [d for d in self.case.differences if d.about not in settled]
        for fault in self.run.faults if self.game.rules.revises and not self.works else ():
            action = self.run.plan.step(fault.step).action.name if fault.step else None
            private = fault.norm or any(tie.about == action for tie in self.game.ties)
            if private and len(fault.variables) <= _MAX_UNSTATED:
                abouts = [
                    a
                    for a in sorted(map(str, fault.variables))
                    if a not in self.entry.topics and a not in settled
                ]
                found += [Difference("CQPP-04", Belief(about), self.mind.position(about)) for about in abouts]
        return tuple(dict.fromkeys(found))

    @cached_property
    def hopeless(self) -> bool:
        """Whether the plan fails here, and would even if the proponent were right on all that is still open."""
        if self.works or not self.game.rules.revises or not self.differences:
            return not self.works
        if any(d.stated.claim is None and d.own.claim is not None for d in self.differences):
            return False
        granted = believing(self.case.task, [difference.stated for difference in self.differences])
        run = with_own_durations(granted, self.entry.plan)
        return not run.valid and _later(run, self.entry.plan) is None

    def explains_a_fault(self, difference: Difference) -> bool:
        """Whether the plan fails in this model on the very belief in question."""
        plan = self.run.plan
        if difference.own.is_action:
            return any(
                f.step and not f.norm and plan.step(f.step).action.name == difference.about
                for f in self.run.faults
            )
        return any(
            difference.about == str(variable) for fault in self.run.faults for variable in fault.variables
        )

    @cached_property
    def doubts(self) -> Sequence[Doubt]:
        """Every question raised: by a difference, by a fault, or on its own account."""
        found: dict[tuple[Any, ...], Doubt] = {}
        for doubt in (*self._from_differences(), *self._from_faults(), *self._from_questions()):
            found.setdefault(doubt.key, doubt)
        return list(found.values())

    def _from_differences(self) -> Iterator[Doubt]:
        for difference in self.differences:
            question, step = QUESTIONS[difference.question], self.step_needing(difference.about)
            subject = Subject((step,) if step and question.takes == "step" else ())
            # Under the classic rules nobody revises, so the root of a fault is as fatal as the fault.
            yield Doubt(
                question,
                subject,
                difference,
                None,
                not self.game.rules.revises and self.explains_a_fault(difference),
            )

    def _from_faults(self) -> Iterator[Doubt]:
        barred = {fault.step for fault in self.run.faults if fault.question == "CQA-16"}
        for fault in self.run.faults:
            if fault.question in ("CQA-08", "CQA-13") and fault.step in barred:
                continue  # A norm may name another's action. Learning that action would not save the plan.
            question = QUESTIONS[fault.question]
            steps = tuple(sorted({step for step in (fault.step, fault.other_step) if step}))
            named = steps if question.takes == "two steps" else (fault.step,) if fault.step else ()
            yield Doubt(question, Subject(named), None, fault, self.hopeless)

    def _from_questions(self) -> Iterator[Doubt]:
        first_choice = all(
            e.proponent != self.entry.proponent for e in self.game.table[: self.entry.number - 1]
        )
        for doubt in _raised_by(self.case):
            vetoes = not self.game.rules.in_rounds and first_choice and doubt.question.id == "CQSE-01"
            yield replace(doubt, fatal=True) if vetoes else doubt

    def step_needing(self, about: str) -> int | None:
        """The first step that is of this action, or that reads this fact or fluent."""
        for number, (step, action) in enumerate(zip(self.run.plan.steps, self.run.actions, strict=True), 1):
            if step.action.name == about or (action and about in map(str, action.reads)):
                return number
        return None

    def was_asked(self, doubt: Doubt) -> bool:
        return (self.mind.party.name, *doubt.key) in self.entry.asked


def case_of(
    belief_state: BeliefState, state: PlanState, entry: Entry, run: Run, library: Sequence[Run]
) -> Case:
    """The tabled plan in an agent's model."""
    party = belief_state.party
    case = Case(
        task=belief_state.task,
        plan=run.plan,
        prefers=party.prefers,
        values=party.values,
        vocabulary=state.context.values,
        proposal=entry.proposal,
        proponent=entry.proponent,
        performers={party.name: party.performs} if party.performs else {},
        library=library,
    )
    if party.name != entry.proponent:
        case = replace(
            case, differences=tuple(differences(entry.proposal, belief_state.task, belief_state.position))
        )
    vars(case)["run"] = run  # The plan has been simulated already.
    return case


@lru_cache(maxsize=4)
def _raised_by(case: Case) -> list[Doubt]:
    """The questions that raise themselves. They are the same after each answer that leaves the model as it was."""
    return [
        Doubt(question, subject, fatal=question.defeats and not question.answer(case, subject).good)
        for question in QUESTIONS.values()
        for subject in (question.raised(case) if question.raised else ())
    ]


@lru_cache(maxsize=8)
def _later(run: Run, plan: Plan) -> Plan | None:
    """The plan's earliest later schedule, in the model of this run of it."""
    if any(_lacks_a_constant(run.task, fault) for fault in run.faults):
        return None
    return reschedule(run.task, plan, not_before=[step.start for step in plan.steps])


def _lacks_a_constant(task: Task, fault: Fault) -> bool:
    """Whether a step needs a fact to be otherwise that nothing ever changes, so that no waiting can help."""
    fact = fault.condition.operand if isinstance(fault.condition, Not) else fault.condition
    constant = isinstance(fact, Atom) and task.domain.is_static(fact) and fact not in task.timelines
    return constant and fault.question in ("CQA-01", "CQA-05", "CQA-07")
