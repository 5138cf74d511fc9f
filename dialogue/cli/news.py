"""The options that need the plan or its clock to be read: news about a running plan, and the deadline."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import wraps
from typing import Any

import click

from dialogue.cli.models import GivenModel
from dialogue.cli.options import time
from dialogue.support.clock import shown_clock
from planning.errors import UsageError
from planning.model.plan import Plan
from planning.model.task import Task

_Command = Callable[..., Any]


@dataclass(frozen=True)
class GivenNews:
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
        from planning.timing.references import by_step_number, step_number  # `check` starts sooner without.

        with _reading("--now"):
            now = task.problem.known.now if self.now is None else _moment(self.now)
        with _reading("--took"):
            took = by_step_number(task, plan, _by_step(self.took, time, "a duration, such as 2=47.5"))
        with _reading("--starts"):
            starts = by_step_number(task, plan, _by_step(self.starts, _moment, "a time, such as 2=30"))
        with _reading("--fails"):
            fails = [step_number(task, plan, text) for text in self.fails]
        events = {"fails": fails, "observe": self.observe} if fails or self.observe else {}
        return {"now": now, "took": took, "starts": starts, **events}

    def informing(self, models: Sequence[GivenModel], plan: Plan) -> Sequence[GivenModel]:
        """The models in which the plan has run as reported."""
        if not self:
            return models
        from planning.timing.news import as_of

        news = self.arguments(models[0].task, plan)
        found = []
        for model in models:
            task, *finals = (as_of(each, plan, **news) for each in (model.task, *model.finals))
            found.append(replace(model, task=task, finals=finals))
        return found


def news_options(*, events: bool = False, required: bool = False) -> Callable[[_Command], _Command]:
    """The command receives the `news`. With `events`, it may also have failed steps and observations."""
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
            news = GivenNews(now, took, starts, rest.pop("fails", ()), rest.pop("observe", ()))
            return command(news=news, **rest)

        for option in reversed(options):
            option(wrapper)
        return wrapper

    return decorate


def deadline_option(command: _Command) -> _Command:
    """The command receives a `deadline`. It is read after the models, since it may be a time on their clock."""

    @click.option("--deadline", metavar="TIME", help="The time by which the plan must end.")
    @wraps(command)
    def wrapper(deadline: str | None, **rest: Any) -> Any:
        return command(deadline=read_deadline(deadline), **rest)

    return wrapper


windows_option = click.option(
    "--deadline",
    metavar="TIME",
    help="With private models: end by then, and widen the windows as far as that allows.",
)


def read_deadline(text: str | None) -> Fraction | None:
    """Call this while the clock is shown."""
    with _reading("--deadline"):
        return None if text is None else _moment(text)


def _repeated(name: str, metavar: str, help: str) -> Callable[[_Command], _Command]:
    return click.option(name, multiple=True, metavar=metavar, help=f"{help} May be repeated.")


@contextmanager
def _reading(option: str) -> Iterator[None]:
    """Name this option in any error of the block."""
    try:
        yield
    except (click.BadParameter, UsageError) as error:
        raise click.BadParameter(str(error), param_hint=f"'{option}'") from None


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


def _by_step(texts: Sequence[str], read: Callable[[str], Fraction], wanted: str) -> dict[str, Fraction]:
    """The values of an option such as `--took 2=30`, by their steps as they were typed."""
    found = {}
    for text in texts:
        step, equals, value = text.rpartition("=")
        if not equals:
            raise click.BadParameter(f"{text} is not a step and {wanted}.")
        if step in found:
            raise click.BadParameter(f"step {step} is given twice.")
        found[step] = read(value)
    return found
