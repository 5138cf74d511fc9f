"""A plan that is running when the parties reconvene, and news about it as data that can be sent or stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from dialogue.scenario.earlier import EarlierStep
from dialogue.support.clock import SECONDS, Clock
from dialogue.support.wire import Data, Time
from planning.model.norm import Gauge, Value
from planning.model.numbers import TOLERANCE
from planning.model.plan import Call, Plan, continued_steps
from planning.simulation.run import Run
from planning.timing.news import News, Observation

STABILITY = "stability"


class Running(NamedTuple):
    """A party's `agreed.plan` in the common names, with the performer of each step if that is public.

    `earlier` is the news that the plan has allowed for already, and `news` is what the party has now. `ids` has the
    id of each step. If the party's steps are private, `agreed_steps` has those that it has ever agreed to.
    """

    plan: Plan
    performers: tuple[str | None, ...]
    earlier: News
    news: News
    ids: tuple[str, ...] = ()
    agreed_steps: tuple[EarlierStep, ...] = ()

    @property
    def all_news(self) -> News:
        return self.earlier.then(self.news)


@dataclass(frozen=True)
class StatedNews(Data):
    """`News` in plain data. Each observation is the time at which it became known, and its PDDL."""

    now: Time = Fraction(0)
    took: Mapping[int, Time] = field(default_factory=dict)
    starts: Mapping[int, Time] = field(default_factory=dict)
    fails: tuple[int, ...] = ()
    observed: tuple[tuple[Time, str], ...] = ()
    barred: tuple[tuple[str, tuple[str, ...]], ...] = ()

    @classmethod
    def of(cls, news: News) -> "StatedNews":
        observed, barred = tuple((*each,) for each in news.observed), tuple((*call,) for call in news.barred)
        return cls(news.now, news.took, news.starts, news.fails, observed, barred)

    def read(self) -> News:
        observed = tuple(Observation(*each) for each in self.observed)
        barred = tuple(Call(*call) for call in self.barred)
        return News(self.now, self.took, self.starts, self.fails, observed, barred)


@dataclass(frozen=True)
class RunningFile(Data):
    """What `agreed.plan` cannot say. `handovers` and `news` give steps by their numbers in that plan.

    `handovers` has the number of the handover that each of the party's steps is, if it is one. `dialogue` is the
    digest of the dialogue that the plan comes from. If the agents met again, `news` is what the plan has allowed for.
    `earlier` has a private party's own steps with their ids: those of this plan, and then those that were dropped.
    """

    handovers: Mapping[int, int] = field(default_factory=dict)
    news: StatedNews | None = None
    dialogue: str | None = None
    earlier: tuple[EarlierStep, ...] = ()


def is_moved(old: Fraction, new: Fraction, clock: Clock | None) -> bool:
    """Whether a time has changed by more than the gaps between steps. On a clock, a minute is always a change."""
    small = 20 * TOLERANCE
    return abs(old - new) > (min(small, Fraction(59, SECONDS[clock.unit])) if clock else small)


def stability(agreed: Plan) -> Value:
    """The value of changing little: first the fewest steps added and dropped, and then the fewest moved."""
    return Value(STABILITY, gauge=Gauge(partial(_distance, agreed)))


def _distance(agreed: Plan, run: Run) -> Fraction:
    kept = continued_steps(agreed.steps, run.plan.steps)
    moved = sum(is_moved(agreed.step(old).start, run.plan.step(new).start, None) for old, new in kept.items())
    added_or_dropped = len(agreed.steps) + len(run.plan.steps) - 2 * len(kept)
    # One step added or dropped weighs more than all the steps moved.
    return Fraction(added_or_dropped * (len(agreed.steps) + 1) + moved)
