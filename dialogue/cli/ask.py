"""`planmoot ask`: ask one critical question about a plan."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import click

from dialogue.cli.models import GivenModel, by_agent, models_and_plan, plan_lines, the_plan
from dialogue.cli.news import GivenNews, deadline_option, news_options
from dialogue.cli.options import (
    ANY_ORDER_HINT,
    any_order_option,
    epsilon_option,
    finish,
    json_option,
    planner_options,
    time,
    tolerance_option,
)
from dialogue.questions.question import Answer, Question
from planning.errors import OutOfTime, PlanmootError, UsageError
from planning.limits import TimeLimit
from planning.model.numbers import approximately, decimal
from planning.model.plan import Plan

if TYPE_CHECKING:
    from dialogue.scenario.model import Scenario

_ABOUT_TIME = ("action-timing", "plan-timing")


@click.command("ask")
@planner_options
@models_and_plan()
@click.option(
    "--step", "steps", multiple=True, metavar="STEP", help="A step asked about: its id, or its number."
)
@click.option("--time", type=time, help="The time asked about; for CQPPT-06, the duration.")
@deadline_option
@click.option(
    "--proponent", metavar="NAME", help="With --scenario, who states the plan.  [default: the first]"
)
@news_options()
@any_order_option
@tolerance_option
@epsilon_option
@json_option
def command(
    models: Sequence[GivenModel], rest: Sequence[str], news: GivenNews, limit: TimeLimit, **options: Any
) -> None:
    """Answer one critical question about a plan.

    The question's id comes after PLAN, as in `ask domain.pddl problem.pddl plan.txt CQAT-06 --step 2`.
    `planmoot questions` lists the ids. Any answer, yes or no, has the status 0.
    """
    from dialogue.questions.asking import ask, question_named

    if len(rest) != 2 and not (models[0].result and len(rest) == 1):
        raise click.UsageError("Give PLAN and then one question's id. `planmoot questions` lists them.")
    question, plan = question_named(rest[-1]), the_plan(models, rest[:-1])
    models, ids = news.informing(models, plan), models[0].task.step_ids(plan)
    if scenario := _whole_scenario(models[0]):
        tasks = {model.agent: model.task for model in models}
        parties = {name: replace(p, task=tasks.get(name, p.task)) for name, p in scenario.parties.items()}
        scenario = replace(scenario, parties=parties)
    answers: list[Answer | PlanmootError] = []
    for done, model in enumerate(models):
        share = limit.left / (len(models) - done)
        try:
            answer = ask(
                scenario or model.task, plan, question.id, agent=model.agent, time_limit=share, **options
            )
            model.confirm(answer.witness)
            answers.append(_with_hint(answer))
        except (UsageError, OutOfTime) as error:  # The other agents may still have answers.
            answers.append(error)
    errors = [answer for answer in answers if isinstance(answer, PlanmootError)]
    if len(errors) == len(answers) and all(isinstance(error, UsageError) for error in errors):
        raise errors[0]
    finish(
        lambda: (
            by_agent(models, [_data(question, answer, options["any_order"]) for answer in answers])
            | {"ids": ids}
        ),
        lambda: "\n".join(_text(question, plan, models, answers)),
        status=3 if any(isinstance(error, OutOfTime) for error in errors) else 0,
    )


def _with_hint(answer: Answer) -> Answer:
    """The answer, with a pointer to --any-order if it is a no that holds only for the plan's own order."""
    from dialogue.questions.timing_answers import OTHERS_IN_ORDER, THIS_ORDER

    if answer.value is False and {THIS_ORDER, OTHERS_IN_ORDER}.intersection(answer.because):
        return replace(answer, because=(*answer.because, ANY_ORDER_HINT))
    return answer


def _whole_scenario(model: GivenModel) -> Scenario | None:
    """The scenario with every agent's model. With --agent only the asker's was read, but the proponent's is needed."""
    if model.scenario is None or len(model.scenario.parties) == len(model.scenario.agents):
        return model.scenario
    from dialogue.scenario.reader import read_scenario

    return read_scenario(click.get_current_context().params["scenario"])


def _data(question: Question, answer: Answer | PlanmootError, any_order: bool) -> dict[str, Any]:
    if isinstance(answer, PlanmootError):
        none = Answer(None, (str(answer),), scope="any-order" if any_order else "this-order", proved=False)
        return _data(question, none, any_order) | {"good": None}
    return {
        "question": question.id,
        "answer": answer.value,
        "because": answer.because,
        "witness": None if answer.witness is None else str(answer.witness),
        "good": answer.good,
        "scope": answer.scope,
        "proved": answer.proved,
    }


def _text(
    question: Question, plan: Plan, models: Sequence[GivenModel], answers: Sequence[Answer | PlanmootError]
) -> Iterator[str]:
    yield f"{question.id}  {question.text}"
    for model, answer in zip(models, answers, strict=True):
        asker = f"{model.agent}: " if model.agent else ""
        if isinstance(answer, PlanmootError):
            yield from (f"{asker}No answer.", f"  {answer}")
            continue
        text = approximately if question.category in _ABOUT_TIME else decimal
        yield asker + _value_text(answer, text, model.task.step_ids(plan))
        yield from (f"  {reason}" for reason in answer.because)
        if answer.witness is not None and answer.witness != plan:
            yield "  A valid plan that shows it:" if answer.witness.steps else "  The empty plan shows it."
            yield from (f"    {line}" for line in plan_lines(model.task, answer.witness))


def _value_text(answer: Answer, text: Callable[[Fraction], str], ids: Sequence[str]) -> str:
    match answer.value:
        case bool(truth):
            return "Yes." if truth else "No."
        case Fraction() as number:
            return f"{text(number)}."
        case list(steps):
            noun = "Steps" if len(steps) > 1 else "Step"
            return f"{noun} {', '.join(ids[number - 1] for number in steps)}." if steps else "No step."
        case (low, high):
            start = "Any time" if low is None else f"From {text(low)}"
            return start + (", with no upper limit." if high is None else f" to {text(high)}.")
    return "There is no limit." if answer.good else "There is none."
