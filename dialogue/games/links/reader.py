"""The file that describes a link exchange."""

from dataclasses import dataclass, field
from random import Random
from typing import Any

from dialogue.games.links.utility import RATINGS, DeterredVisitors, Ratings, Utility
from dialogue.support.toml import Table, read_toml
from planning.errors import suggestion
from planning.files import PathLike

FORMAT = 2

LIMITS = {"agents": (2, 100), "rounds": (1, 100_000), "runs": (1, 10_000), "term": (1, 100_000)}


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


def read_link_exchange(path: PathLike) -> LinkExchange:
    """Read the TOML file of a link exchange. Raises `InputError` with the place of any mistake.

    >>> from dialogue import copy_example
    >>> exchange = read_link_exchange(copy_example("link-exchange", "."))
    >>> exchange.agents, exchange.rounds, exchange.utility.care
    (10, 200, 0.5)
    """
    top = read_toml(path, FORMAT)
    if isinstance(top.data.get("agents"), dict):
        cause = "agents is a number here. Is this a file for `argue` or `negotiate`, not for `learn`?"
        raise top.error(cause, "agents")
    top.only("format", *LIMITS, "utility", "opinions")
    sizes = {key: top.need(key, int) for key in LIMITS if key in top}
    for key, size in sizes.items():
        if not LIMITS[key][0] <= size <= LIMITS[key][1]:
            raise top.error(f"{key} must be from {LIMITS[key][0]} to {LIMITS[key][1]}.", key)
    if not top.data.keys() & {"agents", "opinions"}:
        raise top.error("the file needs the key agents, or a table [opinions].")
    opinions = _opinions(top) if "opinions" in top else None
    if opinions and sizes.setdefault("agents", len(opinions)) != len(opinions):
        raise top.error(f"[opinions] has {len(opinions)} sites, not {sizes['agents']}.", "agents")
    return LinkExchange(**sizes, utility=_utility(top), opinions=opinions)


def _utility(top: Table) -> Utility:
    """The file's utility. A file that states no format has format 1, in which a dislike weighs as much as a liking."""
    table, is_format_1 = top.table("utility"), top.get("format", int, 1) == 1
    if is_format_1 and "spite" in table:
        raise table.error("spite needs the line format = 2 at the top of the file.", "spite")
    table.only("care", "upkeep", "sincerity", "spite")
    weights: dict[str, Any] = {key: float(table.amount(key)) for key in table.data}
    if is_format_1:
        weights = {"upkeep": 0.1, "spite": weights.get("care", Utility.care), **weights}
        weights["visitors"] = DeterredVisitors()
    return Utility(**weights)


def _opinions(top: Table) -> Ratings:
    sites, (fewest, most) = top.named("opinions"), LIMITS["agents"]
    if not fewest <= len(sites) <= most:
        raise top.error(f"[opinions] needs a line for each of {fewest} to {most} sites.", "opinions")
    for name, table in sites.items():
        for other, rating in table.data.items():
            if isinstance(rating, dict):
                raise table.error('a name with a dot needs quotes, as in "example.org".', other)
            if other == name or other not in sites:
                hint = suggestion(other, sites.keys() - {name})
                raise table.error(f"{other} is not one of the other sites.{hint}", other)
            if table.need(other, int) not in RATINGS:
                raise table.error(f"a rating is from {RATINGS[0]} to {RATINGS[-1]}.", other)
    return {a: {b: table.get(b, int, 0) for b in sites if b != a} for a, table in sites.items()}
