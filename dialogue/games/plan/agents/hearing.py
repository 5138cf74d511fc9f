"""A respondent's view of one proposal: the doubts that it raises, and which of them would defeat it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import believing
from dialogue.games.plan.agents.witnesses import Witness, Witnesses
from dialogue.games.plan.protocol.preconditions import MAX_RESCHEDULINGS, is_postponement
from dialogue.games.plan.protocol.state import PlanState, Tabled
from dialogue.questions.alignment import Difference
from dialogue.questions.catalogue import QUESTIONS
from dialogue.questions.question import Case, Question, Subject
from dialogue.questions.raising import follow_ups, lacks_a_constant, question_for
from dialogue.scenario.belief_state import BeliefState
from planning.model.plan import Plan
from planning.simulation.run import UNKNOWN_STEP, Fault, FaultKind, Run
from planning.simulation.simulator import with_own_durations
from planning.timing import reschedule
from planning.uncertainty.safety import danger

if TYPE_CHECKING:
    from planning.uncertainty.assessment import Risk

ALTERNATIVES = ("alternative-action", "alternative-plan")

_MAX_UNSTATED = 8
"""If a broken norm reads more facts than this, the agent invokes the norm without first settling those facts."""


@dataclass(frozen=True)
class Doubt:
    """A question that a respondent could ask, with the difference or fault that raises it, if there is one.

    A doubt is `fatal` if no answer that the proponent is known to have can save the plan. A doubt with a `witness` is
    raised by an edit that would better or mend the plan. One with a `risk` is raised by uncertain durations.
    """

    question: Question
    subject: Subject
    difference: Difference | None = None
    fault: Fault | None = None
    fatal: bool = False
    witness: Witness | None = None
    risk: "Risk | None" = None

    @property
    def key(self) -> tuple[Any, ...]:
        """Two doubts have the same key if they would be asked with the same move."""
        return (self.question.id, self.subject.steps, *([self.difference.about] if self.difference else []))


def distinct(*doubts: Doubt) -> list[Doubt]:
    """The first doubt of each key, in order."""
    found: dict[tuple[Any, ...], Doubt] = {}
    for doubt in doubts:
        found.setdefault(doubt.key, doubt)
    return list(found.values())


@dataclass(frozen=True, eq=False)
class Hearing:
    """One proposal as a respondent sees it. This is all that a strategy is given.

    `mind` is the respondent's belief state, and `game` is the public state of the dialogue. `case` is the proposal
    in the respondent's model, and `run` is the run of its plan in that model. `witnesses` searches for
    edits of that plan.
    """

    mind: BeliefState
    game: PlanState
    entry: Tabled
    case: Case
    run: Run
    witnesses: Witnesses
    seed: int

    @property
    def amending(self) -> bool:
        """Whether the plan has had its verdict, so that all that is left to ask is how to better or mend it."""
        return self.game.proposing

    @property
    def raised(self) -> list[Doubt]:
        """The doubts to ask about. The classic rules leave out alternatives, which have a turn of their own."""
        if self.amending:
            return list(self.amendments)
        if not self.game.rules.in_rounds:
            return [doubt for doubt in self.doubts if doubt.question.category not in ALTERNATIVES]
        return distinct(*self.doubts, *(self.amendments if self.run.valid else ()))

    @property
    def order_seed(self) -> str:
        """The text that fixes a random order of questions.

        It stays the same from one answer to the next. It differs between scenarios that share a plan, so that one lucky
        order is not repeated through a whole experiment.
        """
        party = self.mind.party
        asker = party.name, party.task.problem.name, *(value.name for value in party.prefers)
        return " ".join(map(str, (self.seed, *asker, *self.entry.plan.actions)))

    @cached_property
    def amendments(self) -> Sequence[Doubt]:
        """The questions to which the respondent has a witness, best first. The classic rules have none."""
        found = self.witnesses.all if self.game.rules.refines else ()
        raised = ((witness, *question_for(self.case, witness.edit, witness.run)) for witness in found)
        return [Doubt(QUESTIONS[id], subject, witness=witness) for witness, id, subject in raised]

    @cached_property
    def postponed(self) -> Plan | None:
        """The plan's earliest later schedule that works, if the plan fails only in its timing. Otherwise None."""
        if self.run.valid or not self.game.rules.refines or self.entry.reschedulings >= MAX_RESCHEDULINGS:
            return None
        later = _later_schedule(self.run, self.entry.plan)
        return later if later is not None and is_postponement(later, self.entry.plan) else None

    @property
    def works(self) -> bool:
        """Whether the plan is valid in the respondent's model, as proposed or at later times."""
        return self.run.valid or self.postponed is not None

    @cached_property
    def differences(self) -> tuple[Difference, ...]:
        """The differences that are not settled, and the beliefs behind a fault that the proposal does not state."""
        settled = self.game.settled
        found = [d for d in self.case.differences if d.about not in settled]
        for fault in self.run.faults if self.game.rules.revises and not self.works else ():
            action = self.run.plan.step(fault.step).action.name if fault.step else None
            # A proposal states what its plan reads in the proponent's model. A norm of this agent's, or its own
            # version of a disputed action, may read more.
            private = fault.norm or any(tie.about == action for tie in self.game.ties)
            if private and len(fault.variables) <= _MAX_UNSTATED:
                unstated = sorted(set(map(str, fault.variables)) - self.entry.topics)
                abouts = [about for about in unstated if about not in settled]
                found += [Difference("CQPP-04", Belief(about), self.mind.position(about)) for about in abouts]
        return tuple(dict.fromkeys(found))

    @cached_property
    def hopeless(self) -> bool:
        """Whether the plan fails in this model, even if the proponent is right about every unsettled difference."""
        if self.works or not self.game.rules.revises or not self.differences:
            return not self.works
        # The proponent has not stated its side of these, and may yet turn out to be right.
        if any(d.stated.claim is None and d.own.claim is not None for d in self.differences):
            return False
        granted = believing(self.case.task, [difference.stated for difference in self.differences])
        run = with_own_durations(granted, self.entry.plan)
        return not run.valid and _later_schedule(run, self.entry.plan) is None

    def explains_a_fault(self, difference: Difference) -> bool:
        """Whether one of the plan's faults in this model involves the belief that differs."""
        plan, faults = self.run.plan, self.run.faults
        if difference.own.is_action:
            failed_steps = (plan.step(fault.step) for fault in faults if fault.step and not fault.norm)
            return difference.about in (step.action.name for step in failed_steps)
        return difference.about in (str(variable) for fault in faults for variable in fault.variables)

    @cached_property
    def doubts(self) -> Sequence[Doubt]:
        """The questions that a difference, a fault or their own `raised` function raises. See also `amendments`."""
        doubts = list(self._from_differences())
        if self.game.rules.refines:
            doubts += (Doubt(QUESTIONS[id], subject) for id, subject in follow_ups(self.case))
        doubts += self._from_faults()
        if risk := danger(self.run):
            doubts.append(Doubt(QUESTIONS["CQPPT-09"], Subject(), risk=risk))
        # Under the classic rules, a proponent's first plan is rejected if it demotes the respondent's first value.
        earlier = self.game.table[: self.entry.number - 1]
        vetoes = not self.game.rules.in_rounds and all(e.proponent != self.entry.proponent for e in earlier)
        for doubt in _raised_by(self.case):
            doubts.append(replace(doubt, fatal=True) if vetoes and doubt.question.id == "CQSE-01" else doubt)
        return distinct(*doubts)

    def _from_differences(self) -> Iterator[Doubt]:
        for difference in self.differences:
            question, step = QUESTIONS[difference.question], self.step_needing(difference.about)
            subject = Subject((step,) if step and question.takes == "step" else ())
            # Under the classic rules nobody revises, so a difference that causes a fault is fatal.
            fatal = not self.game.rules.revises and self.explains_a_fault(difference)
            yield Doubt(question, subject, difference, fatal=fatal)

    def _from_faults(self) -> Iterator[Doubt]:
        barred = {fault.step for fault in self.run.faults if fault.kind is FaultKind.FORBIDDEN_STEP}
        for fault in self.run.faults:
            if fault.kind in UNKNOWN_STEP and fault.step in barred:
                continue  # A norm may name another's action. Learning that action would not save the plan.
            question = QUESTIONS[fault.question]
            steps = tuple(sorted({step for step in (fault.step, fault.other_step) if step}))
            named = steps if question.takes == "two steps" else (fault.step,) if fault.step else ()
            yield Doubt(question, Subject(named), None, fault, self.hopeless)

    def step_needing(self, about: str) -> int | None:
        """The number of the first step that uses this action, or that reads this fact or fluent."""
        for number, (step, action) in enumerate(zip(self.run.plan.steps, self.run.actions, strict=True), 1):
            if step.action.name == about or (action and about in map(str, action.reads)):
                return number
        return None

    def was_asked(self, doubt: Doubt) -> bool:
        return (self.mind.party.name, *doubt.key) in self.entry.asked


@lru_cache(maxsize=4)
def _raised_by(case: Case) -> list[Doubt]:
    """The doubts from each question's `raised` function. They are cached, since most answers change nothing."""
    return [
        Doubt(question, subject, fatal=question.defeats and not question.answer(case, subject).good)
        for question in QUESTIONS.values()
        for subject in (question.raised(case) if question.raised else ())
    ]


@lru_cache(maxsize=8)
def _later_schedule(run: Run, plan: Plan) -> Plan | None:
    """The plan's earliest later schedule that works in the run's task, or None."""
    if any(lacks_a_constant(run.task, fault) for fault in run.faults):
        return None
    return reschedule(run.task, plan, not_before=[step.start for step in plan.steps])
