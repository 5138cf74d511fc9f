"""Amounts, payments and due times in words and in JSON, for every command and page that shows them."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

from dialogue.support.clock import moment
from planning.model.norm import DueTime
from planning.model.numbers import approximately, decimal
from planning.simulation.run import Run
from planning.words import listed


def amount(number: Fraction | float, unit: str | None = None) -> str:
    """An amount to the cent, with its unit if it has one.

    >>> amount(Fraction(8300), "EUR"), amount(Fraction("-12.504"))
    ('8,300 EUR', '-12.50')
    """
    text = f"{round(float(number), 2) or 0:,.2f}".removesuffix(".00")
    return f"{text} {unit}" if unit else text


def flow(payment: Fraction, unit: str | None) -> str:
    return f"{'pays' if payment < 0 else 'gets'} {amount(abs(payment), unit)}"


def payments_text(payments: Mapping[str, Fraction], unit: str | None) -> str:
    flows = [f"{party} {flow(payment, unit)}" for party, payment in payments.items() if payment]
    return f"Payments: {listed(flows, len(flows)) or 'none'}."


def due_text(due: DueTime, holds_at: Fraction | None, unit: str | None = None) -> str:
    start = f"{due.condition} is due by {moment(due.time)}"
    if holds_at is None:
        return f"{start}, and never holds."
    if holds_at <= due.time:
        return (
            f"{start}, and holds at {moment(holds_at)}, with {approximately(due.time - holds_at)} to spare."
        )
    # Rounding must not hide that a few gaps of epsilon are all that makes it late.
    late = approximately(holds_at - due.time) if holds_at - due.time >= 1 else decimal(holds_at - due.time)
    cost = "" if due.is_hard else f", which costs {amount(due.charge(holds_at), unit)}"
    return f"{start}, and holds at {moment(holds_at)}: {late} late{cost}."


def due_lines(run: Run, unit: str | None = None) -> Iterator[str]:
    """A sentence on each due time of the run, the dearest first."""
    for due, time in sorted(run.first_held.items(), key=lambda pair: -pair[0].charge(pair[1])):
        yield due_text(due, time, unit)


def due_json(run: Run) -> dict[str, Any]:
    """The field `due`, if the run's task has due times."""
    entries = [
        {
            "fact": str(due.condition),
            "by": due.time,
            "holds_at": time,
            "late": max((time or 0) - due.time, Fraction(0)),
            "charge": due.charge(time),
        }
        for due, time in run.first_held.items()
    ]
    return {"due": entries} if entries else {}
