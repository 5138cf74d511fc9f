"""Asking one critical question about one plan."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from time import monotonic

from dialogue.questions.cases import scenario_case
from dialogue.questions.catalogue import QUESTIONS
from dialogue.questions.question import SHAPES, Answer, Case, Question, Subject
from dialogue.scenario.model import Scenario
from planning.errors import UsageError, suggestion
from planning.limits import ANSWER, TimeLimit
from planning.model.norm import Value
from planning.model.numbers import EPSILON, TOLERANCE, exact
from planning.model.plan import Plan, StepReference
from planning.model.task import Task
from planning.timing.references import step_number


def ask(
    task: Task | Scenario,
    plan: Plan,
    id: str,
    *,
    steps: Sequence[StepReference] = (),
    time: Fraction | float | None = None,
    deadline: Fraction | float | None = None,
    any_order: bool = False,
    agent: str | None = None,
    proponent: str | None = None,
    tolerance: Fraction | float = TOLERANCE,
    epsilon: Fraction | float = EPSILON,
    time_limit: float = 60,
    seed: int = 0,
    engines: Sequence[str] = (),
) -> Answer:
    """The answer to a critical question, computed from the asker's model.

    With a task, the plan counts as proposed from that same model. With a scenario, `agent` asks about the plan as
    `proponent` states it. Both default to the scenario's first agent. Raises `UsageError` if the question does
    not apply, and `OutOfTime` if a search ends with neither a yes nor a proof of no.

    Give each of the `steps` by its number, its id or a pattern.
    With `any_order`, a timing question ranges over every order of the plan's steps.

    >>> from planning import parse_plan, parse_task
    >>> task = parse_task(
    ...     '''(define (domain kiln) (:predicates (hot) (fired))
    ...          (:durative-action fire :duration (= ?duration 8)
    ...            :condition (over all (hot)) :effect (at end (fired))))''',
    ...     "(define (problem pot) (:init (hot)) (:goal (fired)))",
    ... )
    >>> answer = ask(task, parse_plan("0: (fire) [8]"), "CQA-14", steps=[1])
    >>> answer.value, answer.because
    (True, ('Step 1 (fire) supplies (fired) to the goal.',))
    """
    limit, question = TimeLimit(time_limit, ANSWER), question_named(id)
    if not isinstance(task, Scenario) and (agent or proponent):
        raise UsageError("An agent or a proponent can only be named with a scenario.")
    model = task.party(agent or task.agents[0]).task if isinstance(task, Scenario) else task
    subject = _subject(question, model, plan, steps, None if time is None else exact(time))

    def find(task: Task, values: Sequence[Value], k: int) -> Sequence[Plan]:
        from planning.library import plan_library  # Only a search should pay for the planners' imports.

        return plan_library(task, k, values=values, time_limit=limit.left, seed=seed, engines=engines)

    with limit:
        searches = True
        if isinstance(task, Scenario):
            asker, proposer = (task.party(name or task.agents[0]) for name in (agent, proponent))
            case, searches = scenario_case(task, plan, asker, proposer, exact(tolerance)), asker.library > 0
        else:
            value = task.default_value
            case = Case(task, plan, (value,), {value.name: value}, tolerance=exact(tolerance))
        case = replace(
            case,
            find=find if searches else None,
            deadline=None if deadline is None else exact(deadline),
            epsilon=exact(epsilon),
            expires=monotonic() + limit.left,
        )
        if any_order:
            from dialogue.questions.any_order import in_any_order  # OR-Tools is slow to import.

            return in_any_order(question, case, subject, limit, seed)
        return question.answer(case, subject)


def question_named(id: str) -> Question:
    """The question with this id, in upper or lower case."""
    known = {name.upper(): question for name, question in QUESTIONS.items()}
    wanted = id.strip().upper()
    if wanted not in known:
        hint = suggestion(wanted, known)
        raise UsageError(f"There is no question {id[:80]}.{hint} `planmoot questions` lists them all.")
    return known[wanted]


def _subject(
    question: Question, task: Task, plan: Plan, steps: Sequence[StepReference], time: Fraction | None
) -> Subject:
    """The steps and the time as a subject. Raises `UsageError` if they do not fit the plan or the question."""
    wanted = SHAPES[question.takes]
    given = next(
        (takes for takes, s in SHAPES.items() if (s.steps, s.timed) == (len(steps), time is not None)), None
    )
    if given != question.takes:
        cause = f"{question.id} is about {wanted.words}: give {wanted.options or 'no --step and no --time'}."
        # The user may have meant another question, most likely one of the same layer.
        fitting = [other for other in QUESTIONS.values() if other.takes == given]
        near = [other.id for other in fitting if other.layer == question.layer] or [o.id for o in fitting]
        hint = f" Questions about {SHAPES[given].words} include {', '.join(near[:6])}." if given else ""
        raise UsageError(cause + hint)
    numbers = tuple(step_number(task, plan, step) for step in steps)
    if len(set(numbers)) < len(numbers):
        twice = task.step_ids(plan)[numbers[0] - 1]
        raise UsageError(f"{question.id} is about two different steps, not step {twice} twice.")
    if time is not None and time < 0:
        raise UsageError("A time is a number of 0 or more.")
    return Subject(numbers, time)
