"""The negotiation file: two agents with formulas in place of PDDL models."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args

from dialogue.argumentation.arguments import Strata
from dialogue.argumentation.formulas import Formula
from dialogue.beliefs.strata import Formulas, FormulasInStrata, OneFormula
from dialogue.support.toml import Choice, Named, TomlFile, TomlTable
from planning.files import PathLike

FORMAT = 1

Kind: TypeAlias = Literal["information-seeking", "inquiry", "persuasion", "negotiation"]
KINDS: tuple[Kind, ...] = get_args(Kind)

Resources = frozenset[Formula]

Asserts = Literal["confident", "thoughtful"]
Accepts = Literal["cautious", "credulous"]
Asks = Literal["exam", "ignorant"]
Challenges = Literal["always", "opposed", "ignorant"]


@dataclass(frozen=True)
class Attitudes:
    """When an agent asserts, accepts, asks and challenges.

    The defaults are those that Amgoud, Maudet and Parsons choose.
    """

    asserts: Asserts = "confident"
    accepts: Accepts = "cautious"
    asks: Asks = "exam"
    challenges: Challenges = "always"


@dataclass(frozen=True)
class Negotiator:
    """One agent's private side. A resource is an atom that is true for whoever holds it."""

    name: str
    beliefs: Strata
    holds: Resources = frozenset()
    intends: tuple[Formula, ...] = ()
    attitudes: Attitudes = field(default_factory=Attitudes)


@dataclass(frozen=True)
class Negotiation:
    """Two agents and the kind of dialogue that they hold. Every kind but `negotiation` has a topic."""

    kind: Kind
    agents: Mapping[str, Negotiator]
    topic: Formula | None = None


class _NegotiatorTable(TomlTable):
    beliefs: FormulasInStrata
    holds: Formulas
    intends: Formulas
    asserts: Choice[Asserts] = Attitudes.asserts
    accepts: Choice[Accepts] = Attitudes.accepts
    asks: Choice[Asks] = Attitudes.asks
    challenges: Choice[Challenges] = Attitudes.challenges


class _NegotiationFile(TomlTable):
    format: int = FORMAT
    kind: Choice[Kind] = "negotiation"
    topic: OneFormula | None = None
    agents: Named[_NegotiatorTable]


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
    top = TomlFile(path, FORMAT).read(_NegotiationFile)
    kind, tables = top.kind, top.agents
    if len(tables) != 2:
        raise top.error("a negotiation is between two agents, each a table [agents.NAME].", "agents")
    if kind == "negotiation" and "topic" in top:
        raise top.error(f"a topic needs a kind that has one: {', '.join(KINDS[:-1])}.", "topic")
    topic = None if kind == "negotiation" else top.need("topic")
    first, second = agents = [_negotiator(name, table, kind) for name, table in tables.items()]
    if both := first.holds & second.holds:
        cause = f"{first.name} holds {min(both)} too. A resource has one holder, so give each its own name."
        raise tables[second.name].error(cause, "holds")
    for agent in agents:
        if stated := (first.holds | second.holds) & agent.beliefs.keys():
            cause = f"{min(stated)} is a resource: it is true for whoever holds it, and cannot be a belief."
            raise tables[agent.name].error(cause, "beliefs")
    if kind == "negotiation" and not (first.intends or second.intends or partial):
        cause = "a negotiation needs an agent that `intends` something, or else another `kind`."
        raise top.error(cause, "agents")
    return Negotiation(kind, {agent.name: agent for agent in agents}, topic)


def _negotiator(name: str, table: _NegotiatorTable, kind: Kind) -> Negotiator:
    for key in ("holds", "intends"):
        if key in table and kind != "negotiation":
            raise table.error(f'{key} needs kind = "negotiation".', key)
    if compound := [formula for formula in table.holds if not formula.is_atom]:
        raise table.error(f"a resource is one atom, not {compound[0]}.", "holds")
    attitudes = Attitudes(table.asserts, table.accepts, table.asks, table.challenges)
    return Negotiator(name, table.beliefs, frozenset(table.holds), tuple(table.intends), attitudes)
