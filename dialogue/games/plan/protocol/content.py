"""The content of the plan dialogue's moves. A field named `proposal` is always the number of a proposal."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import StatedNorm
from dialogue.beliefs.terms import Terms
from dialogue.games.plan.protocol.opening import Resumption, StatedRange
from dialogue.questions.scheme import Proposal, ProposedStep
from dialogue.support.wire import Amount, Data, Time
from planning.simulation.valuation import Status


class _Content(Data):
    schema_prefix = "protocol"


@dataclass(frozen=True)
class Goal(_Content):
    """The goal that an agent states when it enters. With `amends`, it asks for turns to better the chosen plan.

    That is the agent's choice, so that a simple client of the server need not know how to amend.

    It also states the durations that it holds to be `uncertain`, and the plan that is `running` if agents reconvene.
    """

    goal: str
    terms: Terms = field(default_factory=Terms)
    amends: bool = False
    uncertain: tuple[StatedRange, ...] = ()
    running: Resumption | None = None


@dataclass(frozen=True)
class Measure(_Content):
    """How much of a value's quantity a plan ends with. A `relative` value has a status only beside other plans."""

    amount: Amount
    maximize: bool = False
    relative: bool = False

    @property
    def cost(self) -> Fraction:
        """The amount, signed so that lower is better."""
        return -self.amount if self.maximize else self.amount


@dataclass(frozen=True)
class Offer(_Content):
    """An agent's part in a plan, and the status of each of its values under that plan.

    `performs` are the steps that the agent can carry out, if its scenario says. `lacks` are the steps whose action
    it had to learn. `durations` are the steps' durations in its model, if they are not as proposed. For each step
    that uses one of its own actions and that it does not perform, `declines` has the widest pattern of steps that
    it never performs. `measures` has the measure of each value that has one. The plan is `at_risk` if uncertain
    durations can break it in the agent's model. It then works in this `chance` per cent of the outcomes.
    """

    values: Mapping[str, Status] = field(default_factory=dict)
    performs: tuple[int, ...] | None = None
    lacks: tuple[int, ...] = ()
    durations: tuple[Time | None, ...] = ()
    declines: tuple[str, ...] = ()
    measures: Mapping[str, Measure] = field(default_factory=dict)
    at_risk: bool = False
    chance: int | None = None


@dataclass(frozen=True)
class Tabling(_Content):
    """A proposal, the proponent's own part in it, and the proposal that it mends or betters, if any."""

    scheme: Proposal
    offer: Offer = field(default_factory=Offer)
    mends: int | None = None


@dataclass(frozen=True)
class Query(_Content):
    """A critical question about a proposal. A query with `needs` is a request for help.

    `beliefs` are the asker's own positions, to be settled. `norm` is a norm that the asker invokes. `schedule` is
    the plan at the earliest later times that suit the asker. A `fatal` challenge defeats the plan unless an answer
    defeats the challenge. `needs` are the facts and fluents that block the asker. A variable in a need stands for
    any object.
    """

    proposal: int | None = None
    steps: tuple[int, ...] = ()
    time: Time | None = None
    beliefs: tuple[Belief, ...] = ()
    norm: StatedNorm | None = None
    schedule: tuple[ProposedStep, ...] = ()
    fatal: bool = False
    needs: tuple[str, ...] = ()
    terms: Terms = field(default_factory=Terms)


@dataclass(frozen=True)
class Statement(_Content):
    """An answer, positions on beliefs, or the speaker's preferences among proposals.

    `schedule` offers later times for a proposal. `backs` has the proposals that the agent supports, and ends its
    turn to propose. `ranking` has the accepted proposals in tiers, best first. `out_of_time` says that the time
    limit stopped the agent's search before it had a plan, and `cut_short` that it stopped any search.
    """

    proposal: int | None = None
    beliefs: tuple[Belief, ...] = ()
    schedule: tuple[ProposedStep, ...] = ()
    backs: tuple[int, ...] = ()
    ranking: tuple[tuple[int, ...], ...] = ()
    out_of_time: bool = False
    terms: Terms = field(default_factory=Terms)
    cut_short: bool = False


@dataclass(frozen=True)
class Verdict(_Content):
    """An acceptance with its `offer`, or a rejection or retraction with the `norm` that caused it, if any."""

    proposal: int
    offer: Offer = field(default_factory=Offer)
    norm: StatedNorm | None = None
    terms: Terms = field(default_factory=Terms)


@dataclass(frozen=True)
class Amendment(_Content):
    """Actions to add to or drop from a defeated or the standing proposal, or a reply to such a change.

    `schedule` is the whole plan as it would then be, for the others to weigh. In a rejection, `norm` is the norm that
    forbids the action, if one does.
    """

    proposal: int
    actions: tuple[str, ...]
    norm: StatedNorm | None = None
    schedule: tuple[ProposedStep, ...] | None = None


@dataclass(frozen=True)
class Farewell(_Content):
    """The content of a move that leaves the dialogue.

    If there is no agreement, it may name a defeated proposal, with the fewest disputes that must be settled to
    allow that proposal. `needs` are the facts and fluents that the agent lacks for any plan.
    """

    proposal: int | None = None
    disputes: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
