"""Asking one critical question about one plan, outside any dialogue."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from time import monotonic

from dialogue.beliefs.claims import StatedNorm, belief_in
from dialogue.beliefs.terms import extended
from dialogue.questions.alignment import differences
from dialogue.questions.catalogue import QUESTIONS
from dialogue.questions.question import SHAPES, Answer, Case, Question, Subject
from dialogue.questions.scheme import propose
from dialogue.scenario.model import Party, Scenario
from planning.errors import UsageError, suggestion
from planning.limits import ANSWER, TimeLimit
from planning.model.norm import Value, has_price
from planning.model.numbers import EPSILON, TOLERANCE, exact
from planning.model.plan import Call, Plan, StepReference
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.valuation import has_thresholds, status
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
        from planning.library import Budget, Planner  # Only a search should pay for the planners' imports.

        with Planner(engines, seed) as planner:
            return planner.solve(task, Budget(limit.left, k), values=values)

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


def scenario_case(
    scenario: Scenario, plan: Plan, asker: Party, proponent: Party, tolerance: Fraction
) -> Case:
    """The asker's case. No agent learns or revises anything, and a library has only the agent's own plans.

    The proponent cites its norms. It states the plan's status on each value that it prefers, and on each other
    value with thresholds that it can judge.
    """
    performers = _performers(scenario)
    order = sorted(performers, key=lambda agent: agent != proponent.name)
    run, rivals = check(proponent.task, plan, tolerance), _library(proponent, tolerance)
    judged = [*proponent.prefers, *filter(has_thresholds, proponent.values.values())]
    proposal = propose(
        run,
        partial(belief_in, proponent.task),
        {value.name: status(run, value, rivals) for value in judged},
        lambda call: next((a for a in order if any(p.covers(call) for p in performers[a])), None),
        [StatedNorm.of(norm) for norm in proponent.task.norms if not has_price(norm)],
    )
    found = differences(proposal, extended(asker.task, proposal.terms), partial(belief_in, asker.task))
    return Case(
        asker.task,
        plan,
        prefers=asker.prefers,
        values=asker.values,
        vocabulary=scenario.values,
        proposal=proposal,
        proponent=proponent.name,
        may_propose=proponent.name in scenario.proposers,
        differences=tuple(found),
        performers=performers,
        library=_library(asker, tolerance),
        tolerance=tolerance,
    )


def _library(party: Party, tolerance: Fraction) -> Sequence[Run]:
    return [run for plan in party.plans if (run := check(party.task, plan, tolerance)).valid]


def _performers(scenario: Scenario) -> Mapping[str, tuple[Call, ...]]:
    """For each agent, the actions that it says it performs, or else the actions that only its domain has."""

    def own_actions(party: Party) -> tuple[Call, ...]:
        others = [other.own_actions for other in scenario.parties.values() if other is not party]
        return tuple(
            Call(name, tuple(parameter.name for parameter in action.parameters))
            for name, action in party.own_actions.items()
            if not any(name in actions for actions in others)
        )

    return {
        name: own_actions(p) if p.performs is None else p.performs for name, p in scenario.parties.items()
    }
