"""Layer 1: an action and its elements."""

from dataclasses import replace
from functools import partial

from dialogue.beliefs.definitions import PARTS
from dialogue.questions.purpose import achieves_something_new, acts_of, of_known_step, serves
from dialogue.questions.question import OWN_MODEL, Answer, Case, Layer, no
from planning.errors import UsageError
from planning.model.domain import Moment
from planning.model.expression import FALSE, Condition, reads
from planning.model.ground import GroundAction, Snap
from planning.model.numbers import decimal
from planning.reachability import reachable
from planning.simulation.faults import CONDITION_FAULTS
from planning.simulation.run import FaultKind, faults_of
from planning.simulation.step_conditions import Test, first_failures
from planning.words import capital, counted, listed

START, THROUGHOUT, END = Moment

LAYER = Layer(1, "An action and its elements", "action-validity", "step", published=(1, 2, 4, 7, 12))
_possible = partial(LAYER.question, category="action-possibility", defeats=True)


def _snap(case: Case, step: int, action: GroundAction, moment: Moment) -> Snap:
    """The part of the action for this moment. Raises `UsageError` if the action is instantaneous and lacks it."""
    if moment is START:
        return action.start
    if action.end is None:
        raise UsageError(
            f"{capital(case.named(step))} is instantaneous, so it has no invariants and no end. "
            "CQA-01 asks about its conditions, and CQA-10 about its effects."
        )
    return action.end if moment is END else action.throughout


def _conditions_hold(moment: Moment, case: Case, step: int, action: GroundAction) -> Answer:
    """Whether the step's conditions for this moment hold.

    The answer is read from the states, because a run has only one fault for all the steps that lack the same
    thing.
    """
    conditions = _snap(case, step, action, moment).conditions
    name, (kind, when) = capital(case.named(step)), CONDITION_FAULTS[moment]
    told = {f.condition: f.message for f in faults_of(case.run, kind, FaultKind.WINDOW, step=step)}
    tests = () if case.run.valid else (Test(step, moment, condition) for condition in conditions)
    unmet: dict[Condition, str] = {}
    for (_, _, condition), time in first_failures(case.run, tests).items():
        plain = f"{name} needs {condition} {when}, but at {decimal(time)} it does not hold."
        unmet[condition] = told.get(condition, plain + _cause(case, condition, step))
    met = f"{name} needs {listed(dict.fromkeys(conditions))} {when}, and that is so."
    return case.yes_unless(unmet.values(), met if conditions else f"{name} needs nothing {when}.")


def _cause(case: Case, condition: Condition, step: int) -> str:
    """A sentence that names what made the condition false, from a fault that this step shares with another."""
    end = case.run.plan.step(step).end
    shared = [f for f in case.run.faults if f.condition == condition and f.time <= end and f.culprit]
    return f" The cause is {shared[-1].culprit}." if shared else ""


@_possible("CQA-03", "Can each of the step's start conditions ever hold?")
@of_known_step
def _can_ever_hold(case: Case, step: int, action: GroundAction) -> Answer:
    name, conditions = case.named(step), action.start.conditions
    if case.run.valid:
        return case.yes(f"The start conditions of {name} can hold: in this plan they do.")
    # Norms are left to CQA-16. A task with none is kept as it is, since its reachability is cached.
    task = replace(case.task, norms=()) if case.task.norms else case.task
    found = reachable(task)

    def objection(condition: Condition) -> str:
        if condition == FALSE:
            return f"No state meets the start conditions of {name} with these arguments."
        fixed = all(task.domain.is_static(v) and v not in task.timelines for v in reads(condition))
        cause = "is false, and nothing changes it" if fixed else "no sequence of actions brings about"
        return f"{capital(name)} needs {condition}, which {cause}."

    answer = case.yes_unless(
        (objection(condition) for condition in conditions if not found.possible(condition)),
        f"Each start condition of {name} can be reached, if deletes are ignored.",
    )
    return replace(answer, scope="any-order")


def _effects_apply(moment: Moment, case: Case, step: int, action: GroundAction) -> Answer:
    _snap(case, step, action, moment)  # This raises if the action has no such moment.
    kind, which = (FaultKind.START_EFFECT, "start") if moment is START else (FaultKind.END_EFFECT, "end")
    happening, act = acts_of(case.run, step)[moment]
    undefined = (
        f"{capital(case.named(step))} cannot apply {update}: another fault leaves it without a value."
        for update in act.updates
        if happening.values[update.fluent] is None
    )
    objections = _messages(case, kind, step) or undefined
    return case.yes_unless(objections, f"The {which} effects of {case.named(step)} can all be applied.")


def _as_stated(question: str, case: Case, step: int) -> Answer:
    name = case.plan.step(step).action.name
    if name not in case.task.domain.actions:
        return no(f"This model has no action {name}.")
    if case.proposal is None:
        return case.yes(OWN_MODEL)
    differences = [difference for difference in case.differences if difference.about == name]
    if any(difference.stated.claim is None for difference in differences):
        return no(f"The proposal gives no definition of {name}.")
    objections = (f"In this model {d.detail}." for d in differences if d.question == question)
    return case.yes_unless(objections, f"The {PARTS[question]} of {name} are as stated.")


@LAYER.question("CQA-08", "Is there such an action?")
def _action_is_known(case: Case, step: int) -> Answer:
    call = case.plan.step(step).action
    count = counted(len(call.args), "argument")
    objections = _messages(case, FaultKind.UNKNOWN_ACTION, step)
    return case.yes_unless(objections, f"The domain has {call.name}, with {count}.")


@LAYER.question("CQA-13", "Is each of the step's arguments a known object of the right type?")
@of_known_step
def _arguments_fit(case: Case, step: int, action: GroundAction) -> Answer:
    kinds = [f"{arg} is of type {listed(case.task.objects[arg])}" for arg in action.call.args]
    return case.yes(f"In {case.named(step)}, {listed(kinds) or 'there are no arguments'}.")


@LAYER.question("CQA-16", "Do the norms permit the step?", category="norm-suitability", defeats=True)
def _is_permitted(case: Case, step: int) -> Answer:
    objections = _messages(case, FaultKind.FORBIDDEN_STEP, step)
    return case.yes_unless(objections, f"No norm forbids {case.named(step)}.")


def _messages(case: Case, kind: FaultKind, step: int) -> list[str]:
    return [fault.message for fault in faults_of(case.run, kind, step=step)]


for _id, _text, _answer in (
    ("CQA-01", "Do the step's start conditions hold when it starts?", partial(_conditions_hold, START)),
    ("CQA-05", "Do the step's invariants hold while it runs?", partial(_conditions_hold, THROUGHOUT)),
    ("CQA-07", "Do the step's end conditions hold when it ends?", partial(_conditions_hold, END)),
    ("CQA-10", "Can the step's start effects be applied?", partial(_effects_apply, START)),
    ("CQA-12", "Can the step's end effects be applied?", partial(_effects_apply, END)),
):
    _possible(_id, _text)(of_known_step(_answer))

for _id in ("CQA-02", "CQA-04", "CQA-06", "CQA-09", "CQA-11"):
    LAYER.add(_id, f"Are the action's {PARTS[_id]} as stated?", partial(_as_stated, _id))

_suitable = partial(LAYER.add, category="action-suitability")
_suitable("CQA-14", "Does the step serve the goal or a value?", serves)
_suitable("CQA-15", "Does the step achieve something that does not hold already?", achieves_something_new)
