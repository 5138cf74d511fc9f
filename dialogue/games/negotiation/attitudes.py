"""The nine performatives at the reasoning level: what an agent must be able to argue before it makes each move."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from dialogue.argumentation.arguments import STATUSES, Argument, BeliefBase, Strata, merged
from dialogue.argumentation.formulas import Formula, negation
from dialogue.scenario.negotiation import Negotiator

Resources = frozenset[Formula]


@dataclass(frozen=True, eq=False)
class Reasoner:
    """An agent's reasoning at one moment.

    `heard` are the premises that have been stated. The agent `holds` some resources, and the other agent holds
    `others`.
    """

    agent: Negotiator
    heard: Strata = field(default_factory=dict)
    holds: Resources = frozenset()
    others: Resources = frozenset()
    _bases: dict[Resources, BeliefBase] = field(default_factory=dict, repr=False)

    def base_with(self, resources: Resources) -> BeliefBase:
        """The belief base that this agent would have if it held these resources."""
        if resources not in self._bases:
            # Who holds a resource changes with each trade, so what was once said of that does not count.
            heard = {f: stratum for f, stratum in self.heard.items() if f not in self.holds | self.others}
            strata = merged(self.agent.beliefs, heard, dict.fromkeys(resources, 1))
            self._bases[resources] = BeliefBase(strata)
        return self._bases[resources]

    @property
    def base(self) -> BeliefBase:
        return self.base_with(self.holds)

    def base_for(self, claim: Formula) -> BeliefBase:
        """The belief base in which to argue for a claim.

        An argument for an intention is a way to meet it. For an unmet intention, the argument may therefore use the
        other agent's resources.
        """
        unmet = claim in self.agent.intends and not self.may_accept(claim)
        return self.base_with(self.holds | self.others) if unmet else self.base

    def has_argument(self, claim: Formula) -> bool:
        return next(self.base_for(claim).arguments(claim), None) is not None

    def better_side(self, claim: Formula) -> Formula:
        """The claim, or its negation if that has the better status."""
        return min((claim, negation(claim)), key=lambda side: STATUSES.index(self.base.status(side)))

    def may_assert(self, claim: Formula) -> bool:
        if self.agent.asserts == "confident":
            return self.has_argument(claim)
        return self.base_for(claim).status(claim) == "acceptable"

    def may_accept(self, claim: Formula, resources: Resources | None = None) -> bool:
        base = self.base if resources is None else self.base_with(resources)
        if self.agent.accepts == "credulous":
            return next(base.arguments(claim), None) is not None
        return base.status(claim) == "acceptable"

    def may_question(self, claim: Formula) -> bool:
        exam = self.agent.asks == "exam"
        return exam or not (self.has_argument(claim) or self.has_argument(negation(claim)))

    def may_challenge(self, claim: Formula) -> bool:
        """Each attitude allows all that the attitude before it allows: ignorant, opposed, always."""
        attitude = self.agent.challenges
        if attitude == "always" or not self.has_argument(claim):
            return True
        return attitude == "opposed" and self.has_argument(negation(claim))

    def may_argue(self, argument: Argument) -> bool:
        """Whether every premise is a belief of this agent, or a resource that somebody holds."""
        return argument.support <= self.base.strata.keys() | self.others

    def may_retract(self, claim: Formula) -> bool:
        """Whether an argument for the claim is rejected, or exists while the opposite claim is acceptable.

        The second case is needed because undercuts leave an argument undecided when it is not known which of its
        premises is false.
        """
        base = self.base
        beaten = base.status(negation(claim)) == "acceptable"
        return any(beaten or base.status(argument) == "rejected" for argument in base.arguments(claim))

    def may_promise(self, given: Resources, got: Resources) -> bool:
        """Whether the agent may make this exchange. It refuses only an exchange that it may not make."""
        return self.harmed_intention(given, got) is None

    def missing_resources(
        self, intention: Formula, given: Resources = frozenset(), got: Resources = frozenset()
    ) -> Iterator[Resources]:
        """For each way to meet the intention after an exchange, what the agent would still need from the other.

        An agent requests only what this yields.
        """
        held, seen = self.holds - given | got, set()
        for argument in self.base_with(held | self.others).arguments(intention):
            missing = argument.support & self.others - held
            if missing not in seen and self.may_accept(intention, held | missing):
                seen.add(missing)
                yield missing

    def harmed_intention(self, given: Resources, got: Resources) -> Formula | None:
        """The first intention that an exchange would change from met to unmet, or from possible to impossible."""
        for intention in self.agent.intends:
            if self.may_accept(intention, self.holds - given | got):
                continue
            if self.may_accept(intention):
                return intention
            was_possible = any(self.missing_resources(intention))
            if was_possible and not any(self.missing_resources(intention, given, got)):
                return intention
        return None
