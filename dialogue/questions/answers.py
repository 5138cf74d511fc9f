"""The answers and phrases that all layers share."""

from collections.abc import Callable, Iterable

from dialogue.questions.question import Answer, Case
from planning.errors import Undecided
from planning.model.ground import GroundAction
from planning.model.plan import Call

OWN_MODEL = "The plan is stated from the asker's own model, so there is nothing to differ from."


def yes(case: Case, *because: str, good: bool = True) -> Answer:
    """A yes. If the plan is valid, it is the witness."""
    return Answer(True, because, case.run.plan if case.run.valid else None, good)


def no(*because: str) -> Answer:
    """A no that counts against the plan."""
    return Answer(False, because, good=False)


def yes_unless(case: Case, objections: Iterable[str], *otherwise: str) -> Answer:
    """No, with the objections as reasons, if there are any. If there are none, yes, with the reasons `otherwise`."""
    reasons = list(dict.fromkeys(objections))
    return no(*reasons) if reasons else yes(case, *otherwise)


def unanswered(case: Case, cause: str) -> Undecided:
    """The error for a question that has neither a yes nor a proof of no."""
    return Undecided(cause if case.find else f"{cause} Only the plans at hand were tried, with no search.")


def of_known_step(answering: Callable[[Case, int, GroundAction], Answer]) -> Callable[[Case, int], Answer]:
    """Answer from the step's ground action. If the asker's model has no such action, the answer is no."""

    def answer(case: Case, step: int) -> Answer:
        if action := case.run.actions[step - 1]:
            return answering(case, step, action)
        return no(*(fault.message for fault in case.run.faults if fault.step == step))

    return answer


def named(case: Case, step: int) -> str:
    """The step as messages name it."""
    return case.task.step_name(case.plan, step)


def able_to(case: Case, call: Call) -> list[str]:
    """The agents that are known to perform the call."""
    return [agent for agent, patterns in case.performers.items() if any(p.covers(call) for p in patterns)]
