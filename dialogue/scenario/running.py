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
from planning.model.plan import Call, Plan, same_steps
from planning.simulation.run import Run
from planning.timing.news import News, Observation

STABILITY = "stability"


class Running(NamedTuple):
    """A party's `agreed.plan` in the common names, with the performer of each step if that is public.

    `earlier` is the news that the plan has allowed for already, and `news` is what the party has now. If the
    party's steps are private, `agreed_steps` has those that it has ever agreed to, and `handovers` the numbers of
    those in the plan that others see.
    """

    plan: Plan
    performers: tuple[str | None, ...]
    earlier: News
    news: News
    agreed_steps: tuple[EarlierStep, ...] = ()
    handovers: frozenset[int] = frozenset()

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
        observed, barred = (
            (Observation(*each) for each in self.observed),
            (Call(*call) for call in self.barred),
        )
        return News(self.now, self.took, self.starts, self.fails, tuple(observed), tuple(barred))


class Changes(NamedTuple):
    """The numbers of the steps that were `moved` or `dropped` in the old plan, and `added` in the new one."""

    moved: tuple[int, ...]
    added: tuple[int, ...]
    dropped: tuple[int, ...]

    @classmethod
    def between(cls, old: Plan, new: Plan, clock: Clock | None = None) -> "Changes":
        kept = same_steps(old, new)
        moved = (n for n, m in kept.items() if is_moved(old.step(n).start, new.step(m).start, clock))
        added = set(range(1, len(new.steps) + 1)).difference(kept.values())
        return cls(
            tuple(moved),
            tuple(sorted(added)),
            tuple(n for n in range(1, len(old.steps) + 1) if n not in kept),
        )


def is_moved(old: Fraction, new: Fraction, clock: Clock | None) -> bool:
    """Whether a time has changed by more than the gaps between steps. On a clock, a minute is always a change."""
    small = 20 * TOLERANCE
    return abs(old - new) > (min(small, Fraction(59, SECONDS[clock.unit])) if clock else small)


def stability(agreed: Plan) -> Value:
    """The value of changing little: first the fewest steps added and dropped, and then the fewest moved."""
    return Value(STABILITY, gauge=Gauge(partial(_distance, agreed)))


def _distance(agreed: Plan, run: Run) -> Fraction:
    moved, added, dropped = map(len, Changes.between(agreed, run.plan))
    return Fraction((added + dropped) * (len(agreed.steps) + 1) + moved)
