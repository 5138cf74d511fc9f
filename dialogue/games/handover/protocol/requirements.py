"""Requirements: what is true of every plan of a party. They name its offers by number, and nothing private.

A party states one only against a plan that breaks it. No later proposal breaks it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from typing import ClassVar, TypeAlias

from dialogue.support.wire import Data, Time


class Said(Data):
    """The base of this game's contents."""

    schema_prefix: ClassVar = "handover"


@dataclass(frozen=True)
class Tally(Said):
    """A count that begins at `start`, and may never fall below 0. It stands for something private, and has no name.

    An offer in `takes` lowers it as it starts, and one in `needs` can start only if it is above 0. An offer in `gives`
    raises it as it ends, and one in `gives_early` as it starts. What is given can be used `delay` later. With `at_end`
    the count must end above 0, and with `by` it must be above 0 by then. A tally replaces one with the same `number`.

    | These never overlap         | `start` is 1, and each of them takes and gives |
    | At most two of these        | `start` is 2, and each of them takes           |
    | This needs one of those     | `start` is 0, this needs, and those give       |
    | My goal needs one of these  | `start` is 0, these give, and `at_end`         |
    """

    number: int = 0
    start: int = 0
    takes: tuple[int, ...] = ()
    needs: tuple[int, ...] = ()
    gives: tuple[int, ...] = ()
    gives_early: tuple[int, ...] = ()
    delay: Time = Fraction(0)
    at_end: bool = False
    by: Time | None = None

    @property
    def users(self) -> tuple[int, ...]:
        return self.takes + self.needs

    @property
    def givers(self) -> tuple[int, ...]:
        return self.gives + self.gives_early

    @property
    def offers(self) -> frozenset[int]:
        return frozenset(self.users + self.givers)

    @property
    def is_goal(self) -> bool:
        """Whether the count must end above 0. If nothing takes from it, that follows from `by` too."""
        return self.at_end or (self.by is not None and not self.takes)

    @property
    def is_lock(self) -> bool:
        """Whether it only limits how many handovers run at once."""
        is_plain = not (self.needs or self.gives_early or self.at_end or self.by is not None)
        return is_plain and self.start > 0 and Counter(self.takes) == Counter(self.gives)

    @property
    def question(self) -> str:
        if self.by is not None:
            return "CQPPT-03"
        return "CQPP-14" if self.at_end else "CQAC-01" if self.is_lock else "CQA-01"


@dataclass(frozen=True)
class Closed(Said):
    """The offer cannot start after `since` and before `until`. With no `since` or no `until`, that side is open."""

    offer: int
    since: Time | None = None
    until: Time | None = None

    @property
    def offers(self) -> frozenset[int]:
        return frozenset([self.offer])

    @property
    def question(self) -> str:
        return "CQAT-06" if self.since is None else "CQAT-07" if self.until is None else "CQAT-05"


@dataclass(frozen=True)
class Due(Said):
    """The shared condition `what` holds by this time, or else at the end. With no `what`, the plan ends by then.

    With `if_ever`, the condition may also never hold.
    """

    what: str = ""
    by: Time | None = None
    if_ever: bool = False

    offers: ClassVar[frozenset[int]] = frozenset()
    question: ClassVar[str] = "CQPPT-03"


@dataclass(frozen=True)
class DeadEnd(Said):
    """The requirement of last resort: after these starts and ends of its handovers, the party cannot do the `last` one.

    Each event is an offer, and whether it is its end. With no `last`, the party cannot stop there. `positions` has a
    number for where each event leaves the party, which begins at 0. Two sequences with the same number have the same
    future. That is all that a number says, and it makes the chair's search finite.
    """

    events: tuple[tuple[int, bool], ...] = ()
    positions: tuple[int, ...] = ()
    last: tuple[int, bool] | None = None

    question: ClassVar[str] = "CQPP-01"

    @property
    def offers(self) -> frozenset[int]:
        return frozenset(offer for offer, _ in (*self.events, *([self.last] if self.last else ())))


Requirement: TypeAlias = Tally | Closed | Due | DeadEnd


@dataclass(frozen=True)
class Requirements(Said):
    tallies: tuple[Tally, ...] = ()
    closed: tuple[Closed, ...] = ()
    dues: tuple[Due, ...] = ()
    dead_ends: tuple[DeadEnd, ...] = ()

    @classmethod
    def of(cls, *some: Requirement) -> "Requirements":
        return cls(
            tuple({one.number: one for one in some if isinstance(one, Tally)}.values()),
            tuple(one for one in some if isinstance(one, Closed)),
            tuple(one for one in some if isinstance(one, Due)),
            tuple(one for one in some if isinstance(one, DeadEnd)),
        )

    def __iter__(self) -> Iterator[Requirement]:
        kinds: tuple[Iterable[Requirement], ...] = self.tallies, self.closed, self.dues, self.dead_ends
        return chain(*kinds)

    def __len__(self) -> int:
        return len(self.tallies) + len(self.closed) + len(self.dues) + len(self.dead_ends)

    def __add__(self, later: "Requirements") -> "Requirements":
        return self.of(*dict.fromkeys((*self, *later)))
