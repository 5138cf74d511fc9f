"""Layer 7: alternative options."""

from collections.abc import Callable, Sequence
from functools import partial

from dialogue.questions.question import Answer, Case, Question, Subject
from dialogue.questions.standing import claimed
from dialogue.questions.steps import of_known_step
from dialogue.questions.substitution import has_substitute, within_deadline
from dialogue.questions.timed import the_step
from dialogue.questions.verdicts import named, unanswered, when, yes
from planning.errors import UsageError
from planning.model.norm import Forbid, Value
from planning.model.numbers import decimal
from planning.model.task import Task
from planning.reachability import reachable, unsolvable
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.valuation import measure, score, status
from planning.words import listed


def _another_for_goal(case: Case, _: Subject) -> Answer:
    def judge(others: Sequence[Run]) -> Answer | None:
        if not others:
            return None
        best = min(others, key=lambda other: score(other, case.prefers))
        if not case.run.valid:
            return Answer(
                True, ("Another plan reaches the goal, and this one is not valid.",), best.plan, False
            )
        if _beats(best, case.run, case.prefers):
            value = next(value for value in case.prefers if _beats(best, case.run, [value]))
            because = f"Another plan reaches the goal, and {_better(best, case.run, value)}."
            return Answer(True, (because,), best.plan, good=False)
        return Answer(
            True, ("Another plan reaches the goal, but the best one found is no better.",), best.plan
        )

    return _sought(case, case.prefers, judge, "reaches the goal")


def _another_for_value(case: Case, _: Subject) -> Answer:
    values = claimed(case)
    if not values:
        raise UsageError(
            "The plan is not said to promote any value that the asker can judge. "
            "CQAO-05 asks whether another plan reaches the goal."
        )

    def judge(others: Sequence[Run]) -> Answer | None:
        rivals = [(other, value) for value in values for other in others if _promotes(other, value, case.run)]
        for value in values:
            better = [other for other, on in rivals if on is value and _beats(other, case.run, [value])]
            if better:
                best = min(better, key=partial(score, values=[value]))
                return Answer(
                    True, (f"Another plan {_better(best, case.run, value)}.",), best.plan, good=False
                )
        for other, value in rivals[:1]:
            return Answer(True, (f"Another plan promotes {value.name} too, but does no better.",), other.plan)
        return None

    return _sought(case, values, judge, f"promotes {' or '.join(value.name for value in values)}")


def _sought(
    case: Case, values: Sequence[Value], judge: Callable[[Sequence[Run]], Answer | None], wanted: str
) -> Answer:
    """The judge's answer on the library; failing that a proof of no; failing that its answer on a search."""
    if answer := judge(_others(case, case.library)):
        return answer
    task = within_deadline(case)
    if proof := _proof_of_no_other(case, task):
        return Answer(False, (proof,))
    sought = len(values) + 1  # A good plan for each value, and one of them may be the plan in question.
    found = case.find(task, values, sought) if case.find else ()
    others = _others(case, [check(task, plan, case.tolerance) for plan in found])
    if answer := judge(others):
        return answer
    tried = f" The search found {len(others)} that did worse." if others else ""
    raise unanswered(case, f"No other plan was found that {wanted}, nor a proof that there is none.{tried}")


def _others(case: Case, runs: Sequence[Run]) -> list[Run]:
    valid = (run for run in runs if run.valid and run.plan.actions != case.plan.actions)
    return [run for run in valid if case.deadline is None or run.makespan <= case.deadline]


def _proof_of_no_other(case: Case, task: Task) -> str | None:
    """There is no plan at all, or this one is valid and none can do without any of its steps."""

    def proof(task: Task) -> str | None:
        reachable(task, case.expires)  # Worked out here, within the time limit, for the proof to use.
        return unsolvable(task)

    if not case.run.valid:
        return proof(task)
    calls = case.plan.actions
    if len(set(calls)) == len(calls) and all(proof(task.with_norms(Forbid("without", c))) for c in calls):
        return "The goal cannot be reached without every one of these steps, so another plan could only add to them."
    return None


def _promotes(other: Run, value: Value, run: Run) -> bool:
    return status(other, value, [run]) == "+"


def _beats(other: Run, run: Run, values: Sequence[Value]) -> bool:
    return score(other, values) < score(run, values)


def _better(other: Run, run: Run, value: Value) -> str:
    theirs, own = measure(other, value), measure(run, value)
    figures = "" if theirs is None or own is None else f": {decimal(theirs)} against {decimal(own)}"
    return f"does better on {value.name}{figures}"


def _knows_better(case: Case) -> bool:
    if not case.library or not case.run.valid:
        return False
    own = score(case.run, case.prefers)
    return any(score(other, case.prefers) < own for other in _others(case, case.library))


def _knows_better_on_claim(case: Case) -> bool:
    others = _others(case, case.library) if case.run.valid else []
    return any(
        _beats(other, case.run, [value]) and _promotes(other, value, case.run)
        for value in (claimed(case) if others else ())
        for other in others
    )


def _another_performer(case: Case, subject: Subject) -> Answer:
    step = the_step(case, subject)
    if case.proposal is None:
        raise UsageError(
            "CQAO-09 asks which agents can perform a step, and plain files name no agents. Give a scenario. "
            "CQAO-01 asks whether another action would do."
        )
    name, proposed = named(case, step), case.proposal.steps[step - 1]
    able = [a for a, patterns in case.performers.items() if any(p.covers(proposed.call) for p in patterns)]
    if others := [agent for agent in able if agent != proposed.by]:
        instead = f" in place of {proposed.by}" if proposed.by else ""
        return yes(case, f"{name.capitalize()} could be performed by {listed(others)}{instead}.")
    if proposed.by:
        return Answer(False, (f"Only {proposed.by} is known to be able to perform {name}.",))
    return Answer(False, (f"No one agent performs {name}: all act together.",))


_question = partial(Question, layer=7, published=True)

QUESTIONS = (
    _question(
        "CQAO-01",
        category="alternative-action",
        text="Could another action, or a sequence, take the step's place?",
        takes="step",
        answer=of_known_step(has_substitute),
    ),
    _question(
        "CQAO-03",
        category="alternative-plan",
        text="Does another plan promote the same value?",
        takes="plan",
        answer=_another_for_value,
        raised=when(_knows_better_on_claim),
    ),
    _question(
        "CQAO-05",
        category="alternative-plan",
        text="Does another plan reach the same goal?",
        takes="plan",
        answer=_another_for_goal,
        raised=when(_knows_better),
    ),
    _question(
        "CQAO-09",
        category="alternative-action",
        text="Could another agent perform the step?",
        takes="step",
        answer=_another_performer,
    ),
)
