"""The options that need the plan or its clock to be read: news about a running plan, and the deadline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import wraps
from typing import Any

import click

from dialogue.cli.models import Model
from dialogue.cli.options import time
from dialogue.support.clock import shown_clock
from planning.model.plan import Plan
from planning.model.task import Task
from planning.pddl.fragments import parse_pattern
from planning.words import listed

_Command = Callable[..., Any]


@dataclass(frozen=True)
class Report:
    """The options as they were typed. Reading them needs the plan, and the clock that is shown."""

    now: str | None
    took: Sequence[str]
    starts: Sequence[str]
    fails: Sequence[str] = ()
    observe: Sequence[str] = ()

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def arguments(self, task: Task, plan: Plan) -> dict[str, Any]:
        """The news as keyword arguments. With no --now, the plan has run only as far as the task knows."""
        found: dict[str, Any] = {
            "now": task.problem.known.now if self.now is None else _read("--now", _moment, self.now),
            "took": _by_step("--took", self.took, time, "a duration, such as 2=47.5", task, plan),
            "starts": _by_step("--starts", self.starts, _moment, "a time, such as 2=30", task, plan),
        }
        fails = [_read("--fails", lambda text: _step(text, task, plan), text) for text in self.fails]
        return found | ({"fails": fails, "observe": self.observe} if fails or self.observe else {})

    def informing(self, models: Sequence[Model], plan: Plan) -> Sequence[Model]:
        """The models in which the plan has run as reported."""
        if not self:
            return models
        from planning.timing.news import as_of

        news = self.arguments(models[0].task, plan)
        return [
            replace(
                model,
                task=as_of(model.task, plan, **news),
                finals=[as_of(t, plan, **news) for t in model.finals],
            )
            for model in models
        ]


def news_options(*, events: bool = False, required: bool = False) -> Callable[[_Command], _Command]:
    """The command receives a `report`. With `events`, it may also have failed steps and observations."""
    options = [
        click.option(
            "--now", required=required, metavar="TIME", help="The present time, if the plan is running."
        ),
        _repeated("--took", "STEP=DURATION", "How long a step really took, or is now expected to."),
        _repeated("--starts", "STEP=TIME", "When a late step started, or the earliest that it can."),
    ]
    if events:
        options += [
            _repeated("--fails", "STEP", "A step that cannot be done."),
            _repeated(
                "--observe", "LITERAL", "A fact, value or timed literal in PDDL that is news from now on."
            ),
        ]

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def wrapper(now: str | None, took: Sequence[str], starts: Sequence[str], **rest: Any) -> Any:
            report = Report(now, took, starts, rest.pop("fails", ()), rest.pop("observe", ()))
            return command(report=report, **rest)

        for option in reversed(options):
            option(wrapper)
        return wrapper

    return decorate


def deadline_option(command: _Command) -> _Command:
    """The command receives a `deadline`. It is read after the models, since it may be a time on their clock."""

    @click.option("--deadline", metavar="TIME", help="The time by which the plan must end.")
    @wraps(command)
    def wrapper(deadline: str | None, **rest: Any) -> Any:
        return command(deadline=None if deadline is None else _read("--deadline", _moment, deadline), **rest)

    return wrapper


def _repeated(name: str, metavar: str, help: str) -> Callable[[_Command], _Command]:
    return click.option(name, multiple=True, metavar=metavar, help=f"{help} May be repeated.")


def _read(option: str, read: Callable[[str], Any], text: str) -> Any:
    try:
        return read(text)
    except click.BadParameter as error:
        raise click.BadParameter(error.message, param_hint=f"'{option}'") from None


def _moment(text: str) -> Fraction:
    """A number, or with a clock also a time of day or a date."""
    clock = shown_clock()
    if clock is None or not any(sign in text[1:] for sign in ":-"):
        return time(text)
    if (found := clock.time_of(text)) is None or found < 0:
        raise click.BadParameter(
            f"{text} is not a time from {clock.text(Fraction(0))} on, such as 06:30 or 2027-03-02T06:30."
        )
    return found


def _step(text: str, task: Task, plan: Plan) -> int:
    """The step with this number, or the one step that matches this pattern."""
    if text.strip().isdecimal() and len(text) < 20:
        return int(text)
    if not text.strip().startswith("(") and text.strip().lower() not in task.domain.actions:
        raise click.BadParameter(f"{text} is neither a step's number, nor an action of the model.")
    pattern = parse_pattern(text, task, "step")
    numbers = [number for number, step in enumerate(plan.steps, 1) if pattern.covers(step.action)]
    if len(numbers) != 1:
        raise click.BadParameter(
            f"{text} matches {f'steps {listed(numbers)}. Give one.' if numbers else 'no step.'}"
        )
    return numbers[0]


def _by_step(
    option: str, texts: Sequence[str], read: Callable[[str], Fraction], wanted: str, task: Task, plan: Plan
) -> dict[int, Fraction]:
    found: dict[int, Fraction] = {}

    def add(text: str) -> None:
        step, equals, value = text.rpartition("=")
        if not equals:
            raise click.BadParameter(f"{text} is not a step's number and {wanted}.")
        if (number := _step(step, task, plan)) in found:
            raise click.BadParameter(f"step {number} is given twice.")
        found[number] = read(value)

    for text in texts:
        _read(option, add, text)
    return found
