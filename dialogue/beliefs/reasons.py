"""Reasons for a belief in a scenario, and the dispute that they settle.

Everyone's reasons go into one base. The claim with an acceptable argument in that base wins. A belief
with only a level is the simple case: its one reason is the claim itself, in the stratum of that level.

In an agent's reasons, the atom of a plain fact means that it holds. The atom of a fluent, an action or a fact with
timed literals means that it is as that agent has it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from dialogue.argumentation.arguments import STATUSES, BeliefBase, Strata, merged
from dialogue.argumentation.formulas import Formula, atom, conjunction, negation, parse_formula
from dialogue.beliefs.belief import LEVELS, MAX_REASONS, Belief, Level, Premise
from dialogue.beliefs.strata import STRATA
from dialogue.support.toml import TomlTable

STEPS_TO_SETTLE = 100_000_000
"""The most work that the prover may spend on one belief. Past it, these functions raise `OutOfTime`."""


def with_reasons(belief: Belief, strata: Strata, level: Level | None, table: TomlTable) -> Belief:
    """The belief with these reasons, and with the level of its best argument. Errors are placed in its `table`.

    A stated `level` is one more reason: the claim itself.
    """
    if "?" in belief.about:
        raise table.error(f"reasons are for one belief, and {belief.about} stands for many.", "about")
    if belief.claim is None:
        raise table.error(f"this agent's model has no value for {belief.about} to give reasons for.", "about")
    claim = _claimed(belief)
    if level:
        strata = merged(strata, {claim: STRATA[level]})
    if len(strata) > MAX_REASONS:
        raise table.error(f"a belief has at most {MAX_REASONS} reasons.", "reasons")
    argument = BeliefBase(strata, STEPS_TO_SETTLE).best(claim)
    if argument is None:
        cause = f"these reasons give no argument for {claim}, which this agent's model has."
        raise table.error(f"{cause} Add the missing reason, or a level for the belief itself.", "reasons")
    reasons = tuple(sorted(Premise(stratum, str(formula)) for formula, stratum in strata.items()))
    # An argument from a stratum that has no name counts as an assumption.
    level = next((name for name in reversed(LEVELS) if argument.level <= STRATA[name]), "assumed")
    return replace(belief, level=level, reasons=reasons)


def prevailing(beliefs: Iterable[Belief]) -> tuple[Belief, ...]:
    """The one belief with an acceptable argument, or else one belief for each claim, the best argued first.

    If several beliefs have the same claim, only the firmest of them is returned.
    """
    dispute = _Dispute(beliefs)
    strengths = {belief: dispute.strength(belief) for belief in dispute.sides}
    ranked = sorted(strengths, key=strengths.__getitem__)
    acceptable = [belief for belief in ranked if STATUSES[strengths[belief][0]] == "acceptable"]
    return tuple(acceptable if len(acceptable) == 1 else ranked)


def defeat(lost: Belief, beliefs: Iterable[Belief]) -> str:
    """A sentence on why the belief lost: the argument that undercuts its own, or else the winner's argument."""
    dispute = _Dispute(beliefs)
    base = dispute.base
    own = base.best(dispute.meaning(lost))
    for attacker in base.objections(own) if own else ():
        if own and base.status(attacker) == "acceptable":
            premise = dispute.wording(p for p in own.support if negation(p) == attacker.conclusion)
            return f"My premise {premise} is undercut by {dispute.wording(attacker.support)}."
    winner = base.best(dispute.meaning(min(dispute.sides, key=dispute.strength)))
    return f"The firmer argument is from {dispute.wording(winner.support if winner else ())}."


class _Dispute:
    """One base from all the positions on a belief, in which different claims exclude each other."""

    def __init__(self, beliefs: Iterable[Belief]) -> None:
        held = sorted(
            (belief for belief in beliefs if belief.claim is not None),
            key=lambda b: (b.claim, STRATA[b.level], b.definition or "", b.source or "", b.reasons),
        )
        self.sides = [next(alike) for _, alike in groupby(held, key=lambda belief: belief.claim)]
        """The firmest belief for each claim."""
        self.about = atom(held[0].about)
        self.said: dict[Formula, str] = {}
        """Each formula of the base as its author wrote it."""
        stated = ({formula: stratum} for belief in held for formula, stratum in self._stated(belief))
        self.base = BeliefBase(merged(*stated), STEPS_TO_SETTLE)

    def meaning(self, belief: Belief) -> Formula:
        """The claim as a formula that also denies the other claims. Each but `true` and `false` has its own atom."""
        special = {b.claim: Formula(f"{b.about} is {b.claim}") for b in self.sides if not _is_plain(b)}
        rivals = [negation(formula) for claim, formula in special.items() if claim != belief.claim]
        return conjunction([special.get(belief.claim) or _claimed(belief), *rivals])

    def strength(self, belief: Belief) -> tuple[int, int]:
        """The status and the level of the best argument for the claim. Less is better."""
        argument = self.base.best(self.meaning(belief))
        return STATUSES.index(self.base.status(self.meaning(belief))), argument.level if argument else 0

    def wording(self, premises: Iterable[Formula]) -> str:
        return "; ".join(sorted(self.said[premise] for premise in premises))

    def _stated(self, belief: Belief) -> Iterator[tuple[Formula, int]]:
        meaning = self.meaning(belief)
        meaning = negation(meaning) if belief.claim == "false" else meaning
        for stratum, text in belief.reasons or [Premise(STRATA[belief.level], str(_claimed(belief)))]:
            formula = _substituted(parse_formula(text), self.about, meaning)
            self.said.setdefault(formula, text)
            yield formula, stratum


def _substituted(formula: Formula, old: Formula, new: Formula) -> Formula:
    if formula == old:
        return new
    return formula._replace(parts=tuple(_substituted(part, old, new) for part in formula.parts))


def _is_plain(belief: Belief) -> bool:
    return belief.claim in ("true", "false")


def _claimed(belief: Belief) -> Formula:
    return negation(atom(belief.about)) if belief.claim == "false" else atom(belief.about)
