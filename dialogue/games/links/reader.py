"""The file that describes a link exchange."""

from dataclasses import dataclass, field
from random import Random
from typing import Annotated, Any

from dialogue.games.links.web import RATINGS, DeterredVisitors, Ratings, Utility
from dialogue.support.toml import Mistake, Named, NonNegative, Subtable, TomlFile, TomlTable, between, read_by
from planning.errors import suggestion
from planning.files import PathLike

FORMAT = 2
MAX_SITES = 100


@dataclass(frozen=True)
class LinkExchange:
    """The settings of a link exchange.

    `term` is the number of rounds for which an agreed link or a claimed goal binds a site. `opinions` are the sites'
    private ratings of each other. Without them, each run draws random opinions.
    """

    agents: int = 10
    rounds: int = 60
    runs: int = 50
    term: int = 20
    utility: Utility = field(default_factory=Utility)
    opinions: Ratings | None = None

    def opinions_for(self, seed: str) -> Ratings:
        if self.opinions:
            return self.opinions
        random, sites = Random(f"opinions {seed}"), [f"site-{number + 1}" for number in range(self.agents)]
        return {a: {b: random.choice(RATINGS) for b in sites if b != a} for a in sites}


def _rating(value: object) -> object:
    if isinstance(value, dict):
        raise Mistake('a name with a dot needs quotes, as in "example.org".')
    if type(value) is not int:
        raise ValueError("must be a whole number.")
    if value not in RATINGS:
        raise Mistake(f"a rating is from {RATINGS[0]} to {RATINGS[-1]}.")
    return value


class _UtilityTable(TomlTable):
    care: NonNegative | None = None
    upkeep: NonNegative | None = None
    sincerity: NonNegative | None = None
    spite: NonNegative | None = None


class _ExchangeFile(TomlTable):
    format: int = 1
    agents: Annotated[int, between(2, MAX_SITES)] | None = None
    rounds: Annotated[int, between(1, 100_000)] = LinkExchange.rounds
    runs: Annotated[int, between(1, 10_000)] = LinkExchange.runs
    term: Annotated[int, between(1, 100_000)] = LinkExchange.term
    utility: Subtable[_UtilityTable]
    opinions: Named[dict[str, Annotated[int, read_by(_rating)]]]


def read_link_exchange(path: PathLike) -> LinkExchange:
    """Read the TOML file of a link exchange. Raises `InputError` with the place of any mistake.

    >>> from dialogue import copy_example
    >>> exchange = read_link_exchange(copy_example("link-exchange", "."))
    >>> exchange.agents, exchange.rounds, exchange.utility.care
    (10, 200, 0.5)
    """
    file = TomlFile(path, FORMAT)
    if isinstance(file.data.get("agents"), dict):
        cause = "agents is a number here. Is this a file for `argue` or `negotiate`, not for `learn`?"
        raise file.error(cause, "agents")
    top = file.read(_ExchangeFile)
    opinions = _opinions(top) if "opinions" in top else None
    agents = len(opinions) if opinions else top.agents
    if agents is None:
        raise top.error("the file needs the key agents, or a table [opinions].")
    if top.agents not in (None, agents):
        raise top.error(f"[opinions] has {agents} sites, not {top.agents}.", "agents")
    return LinkExchange(agents, top.rounds, top.runs, top.term, _utility(top), opinions)


def _utility(top: _ExchangeFile) -> Utility:
    weights: dict[str, Any] = {key: float(weight) for key, weight in top.utility if weight is not None}
    if top.format == 1:
        # In format 1 a dislike weighs as much as a liking, and the defaults differ.
        if "spite" in weights:
            raise top.utility.error("spite needs the line format = 2 at the top of the file.", "spite")
        weights = {"upkeep": 0.1, "spite": weights.get("care", Utility.care), **weights}
        weights["visitors"] = DeterredVisitors()
    return Utility(**weights)


def _opinions(top: _ExchangeFile) -> Ratings:
    """Each site's rating of each other site. One that the file leaves out is 0."""
    sites = top.opinions
    if not 2 <= len(sites) <= MAX_SITES:
        raise top.error(f"[opinions] needs a line for each of 2 to {MAX_SITES} sites.", "opinions")
    for name, ratings in sites.items():
        for other in ratings:
            if other == name or other not in sites:
                hint = suggestion(other, sites.keys() - {name})
                raise top.error(f"{other} is not one of the other sites.{hint}", "opinions", name, other)
    return {a: {b: ratings.get(b, 0) for b in sites if b != a} for a, ratings in sites.items()}
