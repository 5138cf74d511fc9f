"""The negotiation file: two agents with formulas in place of PDDL models."""

from typing import Literal, TypeAlias, get_args

from dialogue.beliefs.strata import Formulas, FormulasInStrata, OneFormula
from dialogue.support.toml import Choice, Named, TomlFile, TomlTable
from planning.files import PathLike

FORMAT = 1

Kind: TypeAlias = Literal["information-seeking", "inquiry", "persuasion", "negotiation"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Negotiator(TomlTable):
    """One agent's private side. It `holds` resources: atoms that are true for whoever holds them.

    The last four keys are its attitudes. Their defaults are those that Amgoud, Maudet and Parsons choose.
    """

    beliefs: FormulasInStrata
    holds: Formulas
    intends: Formulas
    asserts: Choice[Literal["confident", "thoughtful"]] = "confident"
    accepts: Choice[Literal["cautious", "credulous"]] = "cautious"
    asks: Choice[Literal["exam", "ignorant"]] = "exam"
    challenges: Choice[Literal["always", "opposed", "ignorant"]] = "always"


class Negotiation(TomlTable):
    """Two agents and the kind of dialogue that they hold. Every kind but `negotiation` has a topic."""

    format: int = FORMAT
    kind: Choice[Kind] = "negotiation"
    topic: OneFormula | None = None
    agents: Named[Negotiator]


def is_scenario(path: PathLike) -> bool:
    """Whether the file's agents have PDDL models in place of formulas."""
    agents = TomlFile(path, FORMAT).data.get("agents")
    tables = agents.values() if isinstance(agents, dict) else ()
    return any(isinstance(table, dict) and table.keys() & {"domain", "problem"} for table in tables)


def read_negotiation(path: PathLike, *, partial: bool = False) -> Negotiation:
    """The negotiation in a TOML file. Raises `InputError` with the place of any mistake.

    A `partial` file, for a server or for one side, may leave out what the agents intend.

    >>> from dialogue import copy_example
    >>> negotiation = read_negotiation(copy_example("barter", "."))
    >>> negotiation.kind, len(negotiation.agents)
    ('negotiation', 2)
    """
    top = TomlFile(path, FORMAT).read(Negotiation)
    agents, is_trade = top.agents.values(), top.kind == "negotiation"
    if len(agents) != 2:
        raise top.error("a negotiation is between two agents, each a table [agents.NAME].", "agents")
    if is_trade and "topic" in top:
        raise top.error(f"a topic needs a kind that has one: {', '.join(KINDS[:-1])}.", "topic")
    if not is_trade:
        top.need("topic")
    for agent in agents:
        for key in ("holds", "intends"):
            if key in agent and not is_trade:
                raise agent.error(f'{key} needs kind = "negotiation".', key)
        if compound := [formula for formula in agent.holds if not formula.is_atom]:
            raise agent.error(f"a resource is one atom, not {compound[0]}.", "holds")
    (first_name, first), (_, second) = top.agents.items()
    if both := set(first.holds) & set(second.holds):
        cause = f"{first_name} holds {min(both)} too. A resource has one holder, so give each its own name."
        raise second.error(cause, "holds")
    for agent in agents:
        if stated := {*first.holds, *second.holds} & agent.beliefs.keys():
            cause = f"{min(stated)} is a resource: it is true for whoever holds it, and cannot be a belief."
            raise agent.error(cause, "beliefs")
    if is_trade and not (first.intends or second.intends or partial):
        cause = "a negotiation needs an agent that `intends` something, or else another `kind`."
        raise top.error(cause, "agents")
    return top
