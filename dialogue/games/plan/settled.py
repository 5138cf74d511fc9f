"""What settling did to the agents' beliefs, as data and as text. Other games that settle beliefs use this too."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.settlement import Settlement
from dialogue.beliefs.wording import claim_clause
from planning.words import listed


class Revision(NamedTuple):
    """A belief given up for a firmer one."""

    agent: str
    about: str
    old: Belief
    new: Belief


def revisions_in(settlements: Iterable[Settlement]) -> list[Revision]:
    return [
        Revision(agent, settlement.about, old, settlement.final(agent))
        for settlement in settlements
        for agent, old in settlement.positions.items()
        if old.claim is not None and settlement.moved(agent)
    ]


def beliefs_json(
    revisions: Iterable[Revision], learned: Iterable[tuple[str, str]], disagreements: Iterable[Settlement]
) -> dict[str, Any]:
    """The fields of a result that are about beliefs."""
    return {
        "revisions": [
            {"agent": r.agent, "about": r.about, "old": _claim_json(r.old), "new": _claim_json(r.new)}
            for r in revisions
        ],
        "learned": [{"agent": agent, "about": about} for agent, about in learned],
        "disagreements": [
            {"about": s.about, "positions": {a: _position_json(b) for a, b in s.positions.items() if b.claim}}
            for s in disagreements
        ],
    }


def _claim_json(belief: Belief) -> object:
    """A claim as JSON: true or false, a number, a fact's timeline, or an action's definition."""
    if belief.claim is None or belief.is_action or belief.is_timed:
        return belief.definition or belief.claim
    return belief.claim == "true" if belief.is_fact else Fraction(belief.claim)


def _position_json(belief: Belief) -> dict[str, object]:
    return {"claim": _claim_json(belief), "level": belief.level, "source": belief.source}


def revision_lines(revisions: Sequence[Revision], settled: Mapping[str, Settlement]) -> Iterator[str]:
    if revisions:
        yield "Changed their minds:"
    for agent, about, _, new in revisions:
        witness = listed(settled[about].holders(new))
        now = f"now believes that {claim_clause(new)}"
        if new.is_action:
            now = f"takes another definition of {about}"
        yield f"  {agent} {now} ({new.level} by {witness}{f': {new.source}' if new.source else ''})"


def dispute_lines(disagreements: Sequence[Settlement]) -> Iterator[str]:
    if disagreements:
        yield "Still in dispute:"
    for dispute in disagreements:
        views = (f"for {agent} {_claim(b)} ({b.level})" for agent, b in dispute.positions.items())
        yield f"  {dispute.about}: {'; '.join(views)}"


def _claim(belief: Belief) -> str:
    return f"it has {belief.claim}" if belief.is_action and belief.claim else claim_clause(belief, "it")
