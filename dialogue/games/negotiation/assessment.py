"""The status of one claim in each agent's own beliefs, with no dialogue."""

from typing import NamedTuple

from dialogue.argumentation.arguments import Argument
from dialogue.argumentation.conflicts import TOO_TANGLED
from dialogue.argumentation.formulas import parse_formula
from dialogue.games.negotiation.attitudes import Reasoner
from dialogue.scenario.negotiation import Negotiation
from planning.limits import TimeLimit


class Assessment(NamedTuple):
    """A claim's status for one agent, its best argument for the claim, and the arguments that undercut that."""

    status: str
    argument: Argument | None
    objections: tuple[Argument, ...]


def assess_claim(negotiation: Negotiation, claim: str, *, time_limit: float = 60) -> dict[str, Assessment]:
    """Return the status of a formula in each agent's own beliefs, with its best argument. Raises `OutOfTime`.

    >>> from dialogue import copy_example, read_negotiation
    >>> found = assess_claim(read_negotiation(copy_example("barter", ".")), "hammer")
    >>> found["ada"].status, found["ben"].argument
    ('acceptable', None)
    """
    formula, found = parse_formula(claim), {}
    with TimeLimit(time_limit, message=TOO_TANGLED):
        for name, agent in negotiation.agents.items():
            base = Reasoner(agent, holds=frozenset(agent.holds)).base
            status, argument = base.status(formula), base.best(formula)
            found[name] = Assessment(status, argument, tuple(base.objections(argument)) if argument else ())
    return found
