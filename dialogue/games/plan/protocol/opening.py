"""What agents may state as they enter, besides a goal: uncertain durations, and news of a plan that is running."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from dialogue.beliefs.belief import NAME
from dialogue.questions.scheme import ProposedStep, as_plan, as_steps
from dialogue.referee.move import Context
from dialogue.referee.timetable import Assignment, Timetable, assignments
from dialogue.scenario.running import Running, StatedNews
from dialogue.support.wire import Data, Time
from planning.model.plan import Call, continued_steps
from planning.model.uncertain import DurationRange, Uncertain
from planning.timing.news import News


@dataclass(frozen=True)
class StatedRange(Data):
    """The steps of an `action` that match the `arguments` take an uncertain time."""

    action: str
    arguments: tuple[str, ...]
    shortest: Time
    longest: Time
    likeliest: Time | None = None

    @classmethod
    def of(cls, uncertain: Uncertain) -> "StatedRange":
        (action, arguments), (shortest, longest, likeliest) = uncertain
        return cls(action, arguments, shortest, longest, likeliest)

    def read(self) -> Uncertain:
        durations = DurationRange(self.shortest, self.longest, self.likeliest)
        return Uncertain(Call(self.action, self.arguments), durations)

    @property
    def well_formed(self) -> bool:
        words = (self.action, *(argument.removeprefix("?") for argument in self.arguments))
        return all(map(NAME.fullmatch, words)) and not self.read().range.fault


@dataclass(frozen=True)
class Resumption(Data):
    """The plan that is running, and the speaker's news about it."""

    steps: tuple[ProposedStep, ...]
    news: StatedNews

    @classmethod
    def of(cls, running: Running, broken: Collection[int] = ()) -> "Resumption":
        """The `broken` steps are stated as not begun."""
        pairs = zip(as_steps(running.plan), running.performers, strict=True)
        steps = tuple(replace(step, by=performer) for step, performer in pairs)
        return cls(steps, StatedNews.of(running.all_news.restarting(broken)))

    @property
    def well_formed(self) -> bool:
        news, numbers = self.news, range(1, len(self.steps) + 1)
        return (
            all(step.well_formed for step in self.steps)
            and all(number in numbers for number in (*news.took, *news.starts, *news.fails))
            and all(duration and self.steps[n - 1].duration is not None for n, duration in news.took.items())
        )

    def is_of_same_plan(self, other: "Resumption") -> bool:
        """Agents may differ on durations, so only the actions and their starts are compared."""
        own, theirs = ([step[:2] for step in as_plan(each.steps).steps] for each in (self, other))
        return own == theirs


class Resumed(NamedTuple):
    """The running plan as it was `first` stated, and the news of all the agents together."""

    first: Resumption
    news: News

    def timetable(self, context: Context, agreed: Sequence[Assignment]) -> Timetable:
        """The timetable of the newly `agreed` steps. A step of the running plan keeps its id and its performer."""
        plan, performers = as_plan(self.first.steps), [step.by for step in self.first.steps]
        running = Timetable.recalled(assignments(plan, performers), context.earlier, "S")
        new = list(agreed)
        for before, after in continued_steps(plan.steps, [one.step for one in new], self.news.fails).items():
            new[after - 1] = replace(running.steps[before - 1], step=new[after - 1].step)
        return running.then(new, "S", self.news.now, context)

    @staticmethod
    def after(before: "Resumed | None", said: Resumption) -> "Resumed":
        """What is known once one more agent has entered.

        Where two agents differ, the later time and the longer duration count, whoever spoke first.
        """
        (first, one), other = before or (said, News()), said.news.read()
        news = News(
            max(one.now, other.now),
            _largest(one.took, other.took),
            _largest(one.starts, other.starts),
            tuple(sorted({*one.fails, *other.fails})),
            tuple(sorted({*one.observed, *other.observed})),
            tuple(sorted({*one.barred, *other.barred})),
        )
        return Resumed(first, news)


def _largest(one: Mapping[int, Fraction], other: Mapping[int, Fraction]) -> dict[int, Fraction]:
    # A dict keeps the last item for each step, and that is the largest.
    return dict(sorted([*one.items(), *other.items()]))
