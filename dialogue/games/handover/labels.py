"""A handover in a few words. It has no name, so it is called by what it does."""

from fractions import Fraction

from dialogue.games.handover.protocol.content import Handover
from planning.model.numbers import decimal
from planning.words import listed


def gives(handover: Handover) -> list[str]:
    """The facts that the handover adds and the fluents that it changes, apart from what it only gives back."""
    borrowed = _borrowed(handover)
    returned = {
        *holds(handover),
        *borrowed,
        *(change.replace("(decrease", "(increase") for change in borrowed),
    }
    return [c for c in dict.fromkeys(handover.changes) if not _is_delete(c) and c not in returned]


def holds(handover: Handover) -> list[str]:
    """The facts and the amounts that the handover takes at its start, and gives back at its end."""
    facts = [change for change in handover.at_end.changes if f"(not {change})" in handover.at_start.changes]
    amounts = (change.removeprefix("(decrease ")[:-1].rsplit(" ", 1) for change in _borrowed(handover))
    return [*facts, *(f"{amount} of {fluent}" for fluent, amount in amounts if amount != "0")]


def _borrowed(handover: Handover) -> list[str]:
    taken = (change for change in handover.at_start.changes if change.startswith("(decrease "))
    return [change for change in taken if change.replace("(decrease", "(increase") in handover.at_end.changes]


def takes(handover: Handover) -> list[str]:
    """The facts that the handover deletes, and does not give back."""
    deleted = (change[len("(not ") : -1] for change in handover.changes if _is_delete(change))
    return [fact for fact in dict.fromkeys(deleted) if fact not in handover.at_end.changes]


def leaves_a_change(handover: Handover) -> bool:
    """False if it only borrows or reads. It is then done for its party's own sake, and is no help to another."""
    return bool(gives(handover) or takes(handover))


def _is_delete(change: str) -> bool:
    return change.startswith("(not ")


def label(handover: Handover) -> str:
    """The handover in a few words, by the most that it does."""
    reads = [variable for uses in handover.moments for variable in uses.reads]
    kinds = _effects(handover) | {"uses": list(handover.needs), "drives": list(handover.throughout.changes)}
    kinds["holds"] = kinds["holds"] or ["nothing"] * bool(_borrowed(handover))
    verb = next((verb for verb, own in kinds.items() if own), None)
    return f"{verb} {listed(kinds[verb], 2)}" if verb else f"reads {listed(reads, 2)}"


def _effects(handover: Handover) -> dict[str, list[str]]:
    return {"gives": gives(handover), "takes": takes(handover), "holds": holds(handover)}


def description(handover: Handover) -> str:
    """All that the handover does."""
    kinds = _effects(handover)
    kinds["needs"] = [need for need in handover.needs if need not in kinds["takes"] + kinds["holds"]]
    return "; ".join(f"{verb} {listed(own, 20)}" for verb, own in kinds.items() if own) or label(handover)


def delay(amount: Fraction) -> str:
    """A delay, rounded so that gaps of epsilon show only if they are all of it."""
    return decimal(amount, 1 if amount >= 1 else 3)
