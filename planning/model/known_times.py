"""What is known about the times of an agreed plan's steps, beyond what a model says."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from planning.model.plan import Call, Step


class StepKey(NamedTuple):
    """A step by its action, and by how many steps of that action come before it. It stays when numbers change."""

    action: Call
    repeat: int = 0


def step_numbers(steps: Iterable[Step]) -> dict[StepKey, int]:
    """The number of each step by its key, in order."""
    seen: Counter[Call] = Counter()
    numbers = {}
    for number, step in enumerate(steps, 1):
        numbers[StepKey(step.action, seen[step.action])] = number
        seen[step.action] += 1
    return numbers


class StepInstant(NamedTuple):
    """The start or the end of a step. With no step, it is time 0 or the end of all work."""

    step: StepKey | None
    is_end: bool = False


class PartyLag(NamedTuple):
    """The private work of a `party` puts `after` at least this long after `before`.

    The steps are handovers of that party, unless the lag is `foreign`: a party may also set limits to the others'.
    """

    party: str
    before: StepInstant
    after: StepInstant
    least: Fraction
    foreign: bool = False


class PrivateWork(NamedTuple):
    """The timing of a party's work in full, for when durations vary. It takes the place of the party's other lags.

    `steps` are those of its private steps that the timing depends on, under names that say nothing. `spans` has the
    shortest and the longest duration of each step whose duration the party chooses. If the work `is_narrow`, the party
    has more schedules than the `lags` allow. For the steps in `unchecked`, the lags do not tell which durations work.
    """

    party: str
    steps: tuple[Step, ...]
    spans: Mapping[Call, tuple[Fraction, Fraction | None]]
    lags: tuple[PartyLag, ...]
    is_narrow: bool = False
    unchecked: frozenset[Call] = frozenset()


@dataclass(frozen=True)
class KnownTimes:
    """Every plan must agree with these. The simulator checks them, and the temporal network keeps them.

    | `now`, `started` | these steps started at these times, and no other step starts before `now`             |
    | `not_before`     | these steps are known to start late                                                   |
    | `took`           | real durations, which overrule the model's                                            |
    | `shortest`       | the estimates of agents that expect a step to end sooner than this model does         |
    | `at_most`        | how many steps these actions may have, since one of their steps has failed            |
    | `lags`           | what other parties have said of their handovers                                       |
    | `private_work`   | the timing behind those lags, of the parties that let it be seen                      |
    | `left_out`       | the parties whose uncertain durations and private limits are not known                |
    """

    now: Fraction = Fraction(0)
    started: Mapping[StepKey, Fraction] = field(default_factory=dict)
    not_before: Mapping[StepKey, Fraction] = field(default_factory=dict)
    took: Mapping[StepKey, Fraction] = field(default_factory=dict)
    shortest: Mapping[StepKey, Fraction] = field(default_factory=dict)
    at_most: Mapping[Call, int] = field(default_factory=dict)
    lags: tuple[PartyLag, ...] = ()
    private_work: tuple[PrivateWork, ...] = ()
    left_out: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return any(vars(self).values())

    @property
    def handovers(self) -> dict[Call, str]:
        """The steps that other parties will do, each with its party. A plan must have each of them exactly once."""
        own = (lag for lag in self.lags if not lag.foreign)
        return {at.step.action: lag.party for lag in own for at in (lag.before, lag.after) if at.step}

    def earliest_start(self, step: StepKey) -> Fraction:
        """The time before which a step that has not started cannot start."""
        return max(self.now, self.not_before.get(step, self.now))


def by_number(times: Mapping[StepKey, Fraction], numbers: Mapping[StepKey, int]) -> dict[int, Fraction]:
    """The times of those steps that a plan has, by their numbers in it."""
    return {numbers[step]: time for step, time in times.items() if step in numbers}
