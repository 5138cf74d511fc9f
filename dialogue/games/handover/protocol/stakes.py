"""Stakes: what work and time are worth to a party. They are said only if there is money."""

from dataclasses import dataclass
from fractions import Fraction

from dialogue.games.handover.protocol.requirements import Said, Tally
from dialogue.support.wire import Amount, Time

_ZERO = Fraction(0)


@dataclass(frozen=True)
class Stake(Said):
    """The party loses `worth` if some event does not come. If it comes after `by`, it loses `once`, and `rate` a unit.

    The event is that the shared condition `what` holds. A private event is told by the party's handovers that it comes
    `after`: each tally `gives` some offers, of which it needs one, and has the least `delay` from there.
    With neither, the event is the end of the plan.
    """

    what: str = ""
    after: tuple[Tally, ...] = ()
    by: Time | None = None
    rate: Time = _ZERO
    once: Time = _ZERO
    worth: Time = _ZERO

    def loss(self, time: Fraction | None) -> Fraction:
        """What the party loses if the event comes at this time, or never."""
        if time is None:
            return self.worth
        return self.once + self.rate * (time - self.by) if self.by is not None and time > self.by else _ZERO


@dataclass(frozen=True)
class Stakes(Said):
    """`prices` has the least that each of the party's offers adds to its cost. It is empty if they all add nothing."""

    prices: tuple[Amount, ...] = ()
    stakes: tuple[Stake, ...] = ()


@dataclass(frozen=True)
class BestCase(Said):
    """The best plan that the party has found for itself, if no other party had anything else to do.

    It has this `cost`, and so many `handovers`. At their list prices, those of the others come to `bought`.
    If the party's goals hold when nothing is done, `resting` is its cost then.
    """

    cost: Amount
    bought: Amount = _ZERO
    handovers: int = 0
    resting: Amount | None = None

    @property
    def total(self) -> Fraction:
        return self.cost + self.bought
