"""Belief alignment: where a proposal differs from the model of the agent that receives it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import definition
from dialogue.beliefs.definitions import PARTS, parts
from dialogue.questions.scheme import Proposal
from planning.model.task import Task


@dataclass(frozen=True)
class Difference:
    """A stated belief that the listener does not share. `question` is the id of the question that it raises.

    For an action, `detail` says how one part of the two definitions differs.
    """

    question: str
    stated: Belief
    own: Belief
    detail: str = ""

    @property
    def about(self) -> str:
        return self.own.about

    @property
    def sentence(self) -> str:
        """The difference on a fact or a fluent, in words."""
        stated, own = self.stated.claim or "unknown", self.own.claim or "unknown"
        return f"{self.about} is stated to be {stated}, but in this model it is {own}."


def differences(proposal: Proposal, task: Task, position: Callable[[str], Belief]) -> Iterator[Difference]:
    """Every difference between the proposal and a listener's beliefs. The task must have the proposal's terms."""
    for stated in proposal.beliefs:
        own = position(stated.about)
        if own.claim == stated.claim:
            continue
        if not stated.is_action:
            yield Difference("CQPPT-07" if stated.is_timed or own.is_timed else "CQPP-04", stated, own)
        elif own.claim is None or stated.claim is None:
            yield Difference("CQA-08", stated, own)
        else:
            yield from _in_definitions(stated, own, task)


def _in_definitions(stated: Belief, own: Belief, task: Task) -> Iterator[Difference]:
    """A difference for each part in which two definitions of an action differ. Each part has its own question."""
    action = task.domain.actions[own.about]
    mine, theirs = parts(action, action), parts(definition(task, stated), action)
    for question, name in PARTS.items():
        if mine[question] != theirs[question]:
            more = " ".join(text for text in mine[question] if text not in theirs[question])
            fewer = " ".join(text for text in theirs[question] if text not in mine[question])
            sides = [f"{verb} {texts}" for verb, texts in (("has", more), ("lacks", fewer)) if texts]
            detail = f"{own.about} {' and '.join(sides) or 'repeats something'} in its {name}"
            yield Difference(question, stated, own, detail)
