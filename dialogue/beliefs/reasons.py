"""Reasons for a belief in a scenario, and the dispute that they settle.

Everyone's reasons go into one base. The claim for which that base has an acceptable argument prevails. A belief
with only a level is the simple case: its one reason is the claim itself, in the stratum of that level.

In an agent's reasons, the atom of a plain fact means that it holds. The atom of a fluent, an action or a fact with
timed literals means that it is as that agent has it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from dialogue.argumentation.arguments import STATUSES, BeliefBase, merged
from dialogue.argumentation.conflicts import TOO_TANGLED
from dialogue.argumentation.formulas import Formula, atom, conjunction, negation, parse_formula
from dialogue.beliefs.belief import LEVELS, MAX_REASONS, Belief, Premise
from dialogue.beliefs.strata import STRATA, read_strata
from dialogue.support.toml import Table
from planning.limits import TimeLimit

SECONDS_TO_SETTLE = 10


def read_reasons(table: Table, belief: Belief) -> Belief:
    """The belief with the `reasons` in its table, and the level of its best argument.

    A `level` in the table is one more reason: the claim itself.
    """
    if "?" in belief.about:
        raise table.error(f"reasons are for one belief, and {belief.about} stands for many.", "about")
    if belief.claim is None:
        raise table.error(f"this agent's model has no value for {belief.about} to give reasons for.", "about")
    strata, claim = read_strata(table, "reasons"), _claimed(belief)
    if "level" in table:
        strata = merged(strata, {claim: STRATA[table.choice("level", LEVELS)]})
    if len(strata) > MAX_REASONS:
        raise table.error(f"a belief has at most {MAX_REASONS} reasons.", "reasons")
    with _limit():
        argument = BeliefBase(strata).best(claim)
    if argument is None:
        cause = f"these reasons give no argument for {claim}, which this agent's model has."
        raise table.error(f"{cause} Add the missing reason, or a level for the belief itself.", "reasons")
    reasons = tuple(sorted(Premise(stratum, str(formula)) for formula, stratum in strata.items()))
    return replace(belief, level=LEVELS[max(0, len(LEVELS) - max(1, argument.level))], reasons=reasons)


def prevailing(beliefs: Iterable[Belief]) -> tuple[Belief, ...]:
    """The one belief that has an acceptable argument. Failing that, one for each claim, the best argued first.

    Of several beliefs with the same claim, the firmest stands for all.
    """
    dispute = _Dispute(beliefs)
    with _limit():
        marks = {belief: dispute.mark(belief) for belief in dispute.sides}
    ranked = sorted(marks, key=marks.__getitem__)
    acceptable = [belief for belief in ranked if STATUSES[marks[belief][0]] == "acceptable"]
    return tuple(acceptable if len(acceptable) == 1 else ranked)


def defeat(lost: Belief, beliefs: Iterable[Belief]) -> str:
    """In words, the acceptable argument that undercuts the belief's own, or else the one that prevails over it."""
    dispute = _Dispute(beliefs)
    base = dispute.base
    with _limit():
        own = base.best(dispute.meaning(lost))
        for attacker in base.objections(own) if own else ():
            if own and base.status(attacker) == "acceptable":
                premise = dispute.wording(p for p in own.support if negation(p) == attacker.conclusion)
                return f"My premise {premise} is undercut by {dispute.wording(attacker.support)}."
        winner = base.best(dispute.meaning(min(dispute.sides, key=dispute.mark)))
    return f"The firmer argument is from {dispute.wording(winner.support if winner else ())}."


class _Dispute:
    """One base from all the positions on a belief, in which different claims exclude each other."""

    def __init__(self, beliefs: Iterable[Belief]) -> None:
        held = sorted(
            (belief for belief in beliefs if belief.claim is not None),
            key=lambda b: (b.claim, STRATA[b.level], b.definition or "", b.source or "", b.reasons),
        )
        self.sides = list({belief.claim: belief for belief in reversed(held)}.values())[::-1]
        self.about = atom(held[0].about)
        self.said: dict[Formula, str] = {}
        """Each formula of the base as its author wrote it."""
        self.base = BeliefBase(
            merged(*({formula: stratum} for b in held for formula, stratum in self._stated(b)))
        )

    def meaning(self, belief: Belief) -> Formula:
        """The claim as a formula. A special one denies every other claim; a plain one denies the special ones."""
        special = {b.claim: Formula(f"{b.about} is {b.claim}") for b in self.sides if not _is_plain(b)}
        rivals = [negation(formula) for claim, formula in special.items() if claim != belief.claim]
        return conjunction([special.get(belief.claim) or _claimed(belief), *rivals])

    def mark(self, belief: Belief) -> tuple[int, int]:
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


def _limit() -> TimeLimit:
    return TimeLimit(SECONDS_TO_SETTLE, message=TOO_TANGLED)
