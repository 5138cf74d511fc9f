"""Layer 7: alternative options."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise
from typing import TypeAlias

from dialogue.questions.purpose import has_substitute
from dialogue.questions.question import Answer, Case, Layer, Subject, when
from dialogue.questions.timing_answers import timing
from planning.errors import UsageError
from planning.model.expression import Atom
from planning.model.ground import GroundAction, ground
from planning.model.norm import Forbid, Value
from planning.model.numbers import decimal
from planning.model.plan import Plan
from planning.model.task import Task
from planning.reachability import reachable, unsolvable
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.valuation import measure, score, status
from planning.timing import reschedule
from planning.timing.two_steps import swapped
from planning.words import capital, listed

_SWAPS = 30
"""How many pairs of steps are tried in the other order."""


LAYER = Layer(7, "Alternative options", "alternative-plan", "plan", published=(1, 3, 5, 9))
_of_step = partial(LAYER.question, category="alternative-action", takes="step")

Judge: TypeAlias = Callable[[Case, Sequence[Run]], Answer | None]
"""The answer that some other plans give, or None if none of them is what the question asks for."""


def _on_goal(case: Case, others: Sequence[Run]) -> Answer | None:
    if not others:
        return None
    best = min(others, key=lambda other: score(other, case.prefers))
    reaches = "Another plan reaches the goal"
    if not case.run.valid:
        return Answer(True, (f"{reaches}, and this one is not valid.",), best.plan, good=False)
    if _beats(best, case.run, case.prefers):
        value = next(value for value in case.prefers if _beats(best, case.run, [value]))
        return Answer(True, (f"{reaches}, and {_better(best, case.run, value)}.",), best.plan, good=False)
    return Answer(True, (f"{reaches}, but the best one found is no better.",), best.plan)


def _on_claimed_values(case: Case, others: Sequence[Run]) -> Answer | None:
    as_good = None
    for value in case.claimed if others else ():
        rivals = [other for other in others if status(other, value, [case.run]) == "+"]
        if better := [other for other in rivals if _beats(other, case.run, [value])]:
            best = min(better, key=partial(score, values=[value]))
            return Answer(True, (f"Another plan {_better(best, case.run, value)}.",), best.plan, good=False)
        if rivals and as_good is None:
            as_good = Answer(
                True, (f"Another plan promotes {value.name} too, but does no better.",), rivals[0].plan
            )
    return as_good


def _if_better(judge: Judge) -> Callable[[Case], Iterable[Subject]]:
    """Raise the question if the asker's library has a plan that counts against this one. No search is made."""

    def knows_better(case: Case) -> bool:
        answer = judge(case, _others(case, case.library)) if case.run.valid else None
        return answer is not None and not answer.good

    return when(knows_better)


@LAYER.question("CQAO-05", "Does another plan reach the same goal?", raised=_if_better(_on_goal))
def _another_for_goal(case: Case) -> Answer:
    return _find_alternative(case, case.prefers, _on_goal, "reaches the goal")


@LAYER.question("CQAO-03", "Does another plan promote the same value?", raised=_if_better(_on_claimed_values))
def _another_for_value(case: Case) -> Answer:
    if not (values := case.claimed):
        raise UsageError(
            "The plan is not said to promote any value that the asker can judge. "
            "CQAO-05 asks whether another plan reaches the goal."
        )
    wanted = f"promotes {' or '.join(value.name for value in values)}"
    return _find_alternative(case, values, _on_claimed_values, wanted)


def _find_alternative(case: Case, values: Sequence[Value], judge: Judge, wanted: str) -> Answer:
    """Look for another plan that `judge` gives an answer for.

    The library and other orders of the same steps are tried first, then a proof that there is no other plan, and
    last a search. Raises `Undecided` if all of these fail.
    """
    task = case.with_deadline
    answer = judge(case, _others(case, case.library))
    # A plan that is no better is an answer too, but a better order of the same steps is the more useful one.
    reordered = [] if answer and not answer.good else _others(case, list(_other_orders(case, task)))
    if (better := judge(case, reordered)) and not better.good:
        answer = better
    if answer is None and (proof := _proof_of_no_other(case, task)):
        answer = Answer(False, (proof,))
    if answer is None:
        sought = len(values) + 1  # One good plan for each value, and one more in case this plan is found.
        found = case.find(task, values, sought) if case.find else ()
        others = _others(case, [check(task, plan, case.tolerance) for plan in found]) + reordered
        if (answer := judge(case, others)) is None:
            tried = f" The search found {len(others)} that did worse." if others else ""
            cause = f"No other plan was found that {wanted}, nor a proof that there is none.{tried}"
            raise case.unanswered(cause)
    return replace(answer, scope="any-order")


def _others(case: Case, runs: Sequence[Run]) -> list[Run]:
    """The runs that are valid, meet the deadline, and are not the case's own plan."""
    valid = (run for run in runs if run.valid and not _is_same(case, run.plan))
    return [run for run in valid if case.deadline is None or run.makespan <= case.deadline]


def _is_same(case: Case, other: Plan) -> bool:
    """Whether the other plan differs only in its times. The same steps in another order are another plan."""
    if other.actions != case.plan.actions:
        return False
    if other == case.run.plan:
        return True
    own, theirs = (reschedule(case.task, plan, tolerance=case.tolerance) for plan in (case.plan, other))
    return own is not None and theirs is not None and set(own.steps) == set(theirs.steps)


def _other_orders(case: Case, task: Task) -> Iterator[Run]:
    """Runs of the plan with one step moved before a step that it waits for. Critical steps are tried first."""
    if (schedule := timing(case).schedule) is None:
        return
    steps = dict.fromkeys([*schedule.critical_path, *schedule.encoding.numbers])
    pairs = ((first, second) for second in steps for first in schedule.waits_for(second))
    for pair in islice(pairs, _SWAPS):
        if plan := swapped(schedule.encoding, *pair):
            yield check(task, plan, case.tolerance)


def _proof_of_no_other(case: Case, task: Task) -> str | None:
    """A proof that there is no plan at all, or that every plan has exactly these steps in this order."""
    if not case.run.valid or (case.deadline is not None and case.run.makespan > case.deadline):
        return unsolvable(task)
    calls = [step.action for step in case.plan.steps]
    if len(set(calls)) < len(calls) or reachable(task).calls != set(calls):
        return None
    actions = [ground(task, call) for call in calls]
    if _is_one_chain(task, actions) and all(unsolvable(task.with_norms(Forbid("without", c))) for c in calls):
        return "No other step can ever run. Each of these is needed, can run only once, and needs the one before it."
    return None


def _is_one_chain(task: Task, actions: Sequence[GroundAction]) -> bool:
    """Whether each action uses up a fact that only the end of the action before supplies, so none can run twice."""
    sources: dict[Atom, list[object]] = {fact: ["the start"] for fact in task.problem.facts}
    for timed in task.problem.timed:
        if timed.holds:
            sources.setdefault(timed.fact, []).append(timed)
    for snap in (snap for action in actions for snap in action.snaps):
        for fact in snap.possible_adds:
            sources.setdefault(fact, []).append(snap)

    def uses_up(action: GroundAction, source: object) -> bool:
        return any(sources.get(fact) == [source] for fact in action.start.needs & action.start.deletes)

    first = not actions or uses_up(actions[0], "the start")
    return first and all(uses_up(later, earlier.snaps[-1]) for earlier, later in pairwise(actions))


def _beats(other: Run, run: Run, values: Sequence[Value]) -> bool:
    return score(other, values) < score(run, values)


def _better(other: Run, run: Run, value: Value) -> str:
    theirs, own = measure(other, value), measure(run, value)
    figures = "" if theirs is None or own is None else f": {decimal(theirs)} against {decimal(own)}"
    return f"does better on {value.name}{figures}"


_of_step("CQAO-01", "Could another action, or a sequence, take the step's place?")(has_substitute)


@_of_step("CQAO-09", "Could another agent perform the step?")
def _another_performer(case: Case, step: int) -> Answer:
    if case.proposal is None:
        raise UsageError(
            "CQAO-09 asks which agents can perform a step, and plain files name no agents. Give a scenario. "
            "CQAO-01 asks whether another action would do."
        )
    name, proposed = case.named(step), case.proposal.steps[step - 1]
    if others := [agent for agent in case.able_to(proposed.call) if agent != proposed.by]:
        instead = f" in place of {proposed.by}" if proposed.by else ""
        return case.yes(f"{capital(name)} could be performed by {listed(others)}{instead}.")
    if proposed.by:
        return Answer(False, (f"Only {proposed.by} is known to be able to perform {name}.",))
    return Answer(False, (f"No one agent performs {name}: all act together.",))
