"""Preference-based argumentation over a stratified base that may be inconsistent (Amgoud, Maudet and Parsons).

An argument is attacked only through its premises, and only its level decides whether an attack succeeds. So two
numbers for each belief are enough to compute the least fixpoint that defines the acceptable arguments. The code
builds only the arguments that it needs to find those numbers, and only for the beliefs that are relevant to a claim.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Literal, TypeAlias

from dialogue.argumentation.conflicts import Group, Prover
from dialogue.argumentation.formulas import Formula, negation, parse_formula

Status: TypeAlias = Literal["acceptable", "undecided", "rejected", "unsupported"]
STATUSES: tuple[Status, ...] = ("acceptable", "undecided", "rejected", "unsupported")

Strata: TypeAlias = Mapping[Formula, int]
"""Each belief with the number of its stratum. Stratum 1 is the firmest."""


@dataclass(frozen=True)
class Argument:
    """A minimal consistent support for a conclusion. Its `level` is the stratum of its weakest premise."""

    support: frozenset[Formula]
    conclusion: Formula
    level: int

    def __str__(self) -> str:
        premises = "; ".join(sorted(map(str, self.support))) or "logic alone"
        return f"{self.conclusion}, from {premises} (level {self.level})"


def merged(*strata: Strata) -> dict[Formula, int]:
    """All the beliefs, each in the firmest stratum that it is given."""
    beliefs: dict[Formula, int] = {}
    for formula, stratum in (item for part in strata for item in part.items()):
        beliefs[formula] = min(stratum, beliefs.get(formula, stratum))
    return beliefs


class BeliefBase:
    """A stratified base of beliefs, and the arguments that can be made from it.

    >>> base = BeliefBase.of(["penguin", "penguin -> bird", "penguin -> not flies"], ["bird -> flies"])
    >>> base.status("not flies"), base.status("flies"), base.status("swims")
    ('acceptable', 'rejected', 'unsupported')
    >>> print(base.best("not flies"))
    not flies, from penguin; penguin -> not flies (level 1)
    """

    def __init__(self, strata: Strata, max_steps: float = inf) -> None:
        self.strata = strata
        self._prover = Prover(max_steps)
        self._level = {self._prover.number(formula): strata[formula] for formula in sorted(strata)}
        self._threats: dict[int, Group] = {}
        self._exposed: dict[int, int] = {}
        """The least level of an argument against each belief that is not itself rejected."""
        self._refuted: dict[int, int] = {}
        """The least level of an acceptable argument against each belief."""

    @classmethod
    def of(cls, *strata: Iterable[str]) -> "BeliefBase":
        """The base with these strata of formulas, firmest first."""
        numbered = (dict.fromkeys(map(parse_formula, texts), n) for n, texts in enumerate(strata, 1))
        return cls(merged(*numbered))

    def arguments(self, claim: Formula | str) -> Iterator[Argument]:
        """Every argument for the claim, each built when it is asked for."""
        claim = _formula(claim)
        supports = self._prover.refutations(self._prover.number(negation(claim)), frozenset(self._level))
        return (self._argument(support, claim) for support in supports)

    def best(self, claim: Formula | str) -> Argument | None:
        """An argument of the best status that the claim has, and among those of the firmest level."""
        claim = _formula(claim)
        denial = self._prover.number(negation(claim))
        pool = self._prover.relevant_to(denial, frozenset(self._level))
        levels = sorted({0, *(self._level[number] for number in pool)})
        self._settle(pool)
        tried = set()
        # Look for an acceptable argument, then for one that is not rejected, then for any.
        for barred in (self._exposed, self._refuted, {}):
            for level in levels:
                usable = frozenset(n for n in pool if self._level[n] <= level < barred.get(n, inf))
                if usable not in tried:
                    tried.add(usable)
                    for support in self._prover.refutations(denial, usable):
                        return self._argument(support, claim)
        return None

    def status(self, subject: Argument | Formula | str) -> Status:
        """The status of an argument from this base, or the best status of any argument for a claim.

        One that is neither acceptable nor rejected is `undecided`. A claim with no argument is `unsupported`.
        """
        argument = subject if isinstance(subject, Argument) else self.best(subject)
        if argument is None:
            return "unsupported"
        premises = frozenset(map(self._prover.number, argument.support))
        self._settle(premises)
        if any(self._refuted.get(number, inf) <= argument.level for number in premises):
            return "rejected"
        exposed = any(self._exposed.get(number, inf) <= argument.level for number in premises)
        return "undecided" if exposed else "acceptable"

    def objections(self, target: Argument) -> Iterator[Argument]:
        """For each premise, the best argument against it, if that is firm enough and is not rejected."""
        for premise in sorted(target.support):
            attacker = self.best(negation(premise))
            if attacker and attacker.level <= target.level and self.status(attacker) != "rejected":
                yield attacker

    def _argument(self, support: Group, claim: Formula) -> Argument:
        level = max((self._level[number] for number in support), default=0)
        return Argument(frozenset(self._prover.formulas[number] for number in support), claim, level)

    @cached_property
    def _conflicting(self) -> Group:
        return self._prover.possibly_conflicting(self._level)

    def _settle(self, beliefs: Group) -> None:
        """Find both numbers for these beliefs, for those that threaten them, and so on.

        At each level in turn: a belief is safe if the beliefs that are not refuted do not contradict it, and a belief
        that the safe beliefs contradict is refuted. The safe beliefs are always consistent.
        """
        prover, threats = self._prover, dict[int, Group]()
        # Gather the beliefs that threaten these, those that threaten them, and so on. Skip those settled before.
        pending = set(beliefs & self._conflicting)
        while pending:
            if (number := pending.pop()) not in threats and number not in self._threats:
                threats[number] = prover.relevant_to(number, self._conflicting)
                pending |= threats[number]
        involved = set(threats).union(*threats.values())
        harmless: dict[int, Group] = {}

        def is_exposed(number: int, standing: set[int]) -> bool:
            """Whether the standing beliefs argue against this one. A pool that did not is not searched again."""
            pool = threats[number] & standing
            if harmless.get(number) != pool and next(prover.refutations(number, pool), None) is not None:
                return True
            harmless[number] = pool
            return False

        earlier = {*self._exposed.values(), *self._refuted.values()}
        for level in sorted({0, *earlier, *(self._level[number] for number in involved)}) if threats else ():
            present = {number for number in involved if self._level[number] <= level}
            while True:
                standing = {n for n in present if self._refuted.get(n, inf) > level}
                exposed = {n for n in threats if n not in self._exposed and is_exposed(n, standing)}
                safe = {n for n in present - exposed if self._exposed.get(n, inf) > level}
                in_doubt = (n for n in threats if n not in safe and n not in self._refuted)
                refuted = [n for n in in_doubt if not prover.consistent(threats[n] & safe | {n})]
                if not refuted:
                    break
                self._refuted.update(dict.fromkeys(refuted, level))
            self._exposed.update(dict.fromkeys(exposed, level))
        self._threats.update(threats)


def is_support(support: Iterable[Formula], conclusion: Formula, max_steps: float = inf) -> bool:
    """Whether the formulas are consistent and entail the conclusion, and no proper subset does."""
    prover = Prover(max_steps)
    premises, denial = set(map(prover.number, support)), prover.number(negation(conclusion))
    return (
        prover.consistent(premises)
        and not prover.consistent(premises | {denial})
        and all(prover.consistent(premises - {premise} | {denial}) for premise in premises)
    )


def _formula(claim: Formula | str) -> Formula:
    return parse_formula(claim) if isinstance(claim, str) else claim
