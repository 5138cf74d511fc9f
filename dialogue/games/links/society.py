"""One run of the link exchange. In each round, each site improves its own links and asks another site for a link."""

from dataclasses import replace
from random import Random
from typing import NamedTuple

from dialogue.frames.framing import Framing, Learner
from dialogue.games.links.goals import SiteGoal, WebGraph, aims_of
from dialogue.games.links.regimes import CLAIMS, Regime
from dialogue.games.links.site import MESSAGE_COST, Site, SiteSituation
from dialogue.games.links.utility import RATINGS
from dialogue.games.links.web import Link, Web, actions_on
from dialogue.referee.loop import converse
from dialogue.referee.move import Context
from dialogue.referee.record import Record

_EXTREMES = (None, RATINGS[0], RATINGS[-1])
"""One of these is the best that can happen to another site's link."""


class Agreement(NamedTuple):
    """An agreement that fixes a link: the round in which it ends, and the other site."""

    until: int
    partner: str


class Society:
    """The sites of one run. With no regime they never talk. Agreements and claimed goals last for `term` rounds."""

    def __init__(self, web: Web, regime: Regime | None, *, learns: bool, term: int, seed: str) -> None:
        self.web, self.regime, self.term, self.random = web, regime, term, Random(seed)
        frames = regime.frames if regime else ()
        self.learners = {site: Learner(frames, learns=learns) for site in web.sites}
        self.round, visitors = 0, web.utility.visitors
        aims = aims_of(web.utility)
        self._goals = WebGraph(aims=aims, no_link=visitors.no_link, crowding=visitors.crowding)
        self._agreements: dict[str, dict[str, Agreement]] = {site: {} for site in web.sites}
        self._claims: dict[str, dict[SiteGoal, int]] = {site: {} for site in web.sites}

    def play_round(self) -> list[Record]:
        self.round += 1
        for site in self.web.sites:
            self._agreements[site] = {t: a for t, a in self._agreements[site].items() if a.until > self.round}
            self._claims[site] = {g: until for g, until in self._claims[site].items() if until > self.round}
        records = []
        for site in self.random.sample(self.web.sites, len(self.web.sites)):
            other = self.random.choice([other for other in self.web.sites if other != site])
            self._improve_own_link(site, other)
            if self.regime and (record := self._meet(self.regime, site, other)):
                records.append(record)
        return records

    def _improve_own_link(self, site: str, target: str) -> None:
        """Give the site's link its most useful rating, as far as agreements and claimed goals allow."""
        if target in self._agreements[site]:
            return
        graph = replace(self._goals, links=self.web.links, identities={site: tuple(self._claims[site])})
        gains = {
            link: g for link, g in self._gains(site, site, target).items() if graph.fits_identity(site, link)
        }
        if gains:
            self.web.set_link(max(gains, key=gains.__getitem__))

    def _gains(self, site: str, owner: str, target: str) -> dict[Link, float]:
        """The changes to the link from `owner` to `target` by which the site gains, each with its gain."""
        return {link: gain for link in actions_on(owner, target) if (gain := self.web.gain(site, link)) > 0}

    def _possible_requests(self, site: str, owner: str) -> list[Link]:
        """The changes to one of the owner's links by which the site gains.

        The link is drawn at random, in proportion to the most that the site could gain from it.
        """
        # The site knows only of the owner's agreements with itself, so it may ask for a link that another has bound.
        known = {target for target, agreement in self._agreements[owner].items() if agreement.partner == site}
        targets = [target for target in self.web.sites if target != owner and target not in known]
        weights = [
            max(0, *(self.web.gain(site, Link(owner, target, rating)) for rating in _EXTREMES))
            for target in targets
        ]
        if not any(weights):
            return []
        return list(self._gains(site, owner, self.random.choices(targets, weights)[0]))

    def _graph(self, opener: str, other: str) -> WebGraph:
        """The facts that matter in an encounter: the two sites' links, and the links to the opener."""
        links, traffic = self.web.links, self.web.traffic()
        inward = {site: {opener: own[opener]} for site, own in links.items() if opener in own}
        # Traffic is rounded, so that a tie is a tie on every machine. A tie has no most or least popular site.
        ranking = sorted((round(amount, 9), site) for site, amount in traffic.items())
        return replace(
            self._goals,
            links={**inward, opener: links[opener], other: links[other]},
            bound={site: tuple(self._agreements[site]) for site in (opener, other)},
            identities={site: tuple(self._claims[site]) for site in (opener, other)},
            most_popular=ranking[-1][1] if ranking[-1][0] > ranking[-2][0] else None,
            least_popular=ranking[0][1] if ranking[0][0] < ranking[1][0] else None,
        )

    def _meet(self, regime: Regime, opener: str, other: str) -> Record | None:
        """Run an encounter, if the opener expects some frame to gain more than the messages will cost."""
        if not (requests := self._possible_requests(opener, other)):
            return None
        graph, framing = self._graph(opener, other), Framing(self.learners[opener], "A", other, self.random)
        # The opener knows only its own agreements. It learns of the others by asking.
        believed = replace(graph, bound={opener: graph.bound[opener]})
        situation = SiteSituation(opener, self.web, believed, {"A": opener, "B": other}, requests)
        if not (request := framing.act(situation, least=2 * MESSAGE_COST)):
            return None
        sites = {
            opener: Site(opener, self.web, regime, framing, request),
            other: Site(other, self.web, regime, Framing(self.learners[other], "B", opener, self.random)),
        }
        record, _ = converse(Context(regime.name, (opener, other), opener, options=vars(graph)), sites)
        for site in sites.values():
            site.framing.finish()
        until = self.round + self.term
        for move in record.moves:
            if move.locution == "do":
                self.web.set_link(move.content.link)
                partner = other if move.speaker == opener else opener
                self._agreements[move.speaker][move.content.link.target] = Agreement(until, partner)
            elif move.locution in CLAIMS:
                self._claims[move.speaker][move.content.goal] = until
        return record
