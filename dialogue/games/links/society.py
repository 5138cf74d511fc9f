"""One run of the link exchange. In each round, each site improves its own links and asks another site for a link."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from random import Random
from typing import Any, NamedTuple

from dialogue.frames.frame import DO, FrameCondition, Message, Substitution, Term
from dialogue.frames.framing import Framing
from dialogue.frames.learner import Learner
from dialogue.games.links.goals import SiteGoal, WebGraph
from dialogue.games.links.regimes import CLAIMS, WORDING, About, Encounter, Regime, holds
from dialogue.games.links.web import RATINGS, Link, Web, actions_on
from dialogue.referee.loop import converse
from dialogue.referee.move import Context, Move
from dialogue.referee.record import Record

MESSAGE_COST = 0.005
"""The reward that a site loses for each message that is not an action."""

_EXTREMES = (None, RATINGS[0], RATINGS[-1])
"""One of these is the best that can happen to another site's link."""


class Site:
    """A site in one encounter. Its framing chooses its messages, and the site is the `Situation` of that framing."""

    def __init__(self, name: str, web: Web, regime: Regime, framing: Framing) -> None:
        self.name, self.regime, self.framing = name, regime, framing
        self.roles = {role: name if role == framing.role else framing.partner for role in "AB"}
        self.requests: Sequence[Link] = ()
        # The web changes only after the encounter.
        self.utility = cache(partial(web.gain, name))

    def opens(self, graph: WebGraph, requests: Sequence[Link]) -> bool:
        """Choose one of these requests to open with. Return whether any should gain more than its messages cost."""
        self.graph, self.requests = graph, requests
        self.message = self.framing.act(self, least=2 * MESSAGE_COST)
        return self.message is not None

    def speak(self, state: Encounter) -> Move:
        if state.moves:
            self.graph = state.graph
            self.message = self.framing.act(self, must_reply=not self.regime.may_refuse(state))
        performative, _, term = self.message or ("reject", "", self.framing.messages[-1].content)
        about = About(goal=term) if isinstance(term, SiteGoal) else About(link=Link._make(term))
        _, text = WORDING[performative]
        return Move(state.moves + 1, self.name, performative, about, text.format(term), state.moves or None)

    def hear(self, move: Move, state: Encounter) -> None:
        term = move.content.link or move.content.goal
        gain = self.utility(term) if move.locution == DO else -MESSAGE_COST
        self.framing.perceive(Message(move.locution, state.said[-1].role, term), gain)

    def state(self, messages: Sequence[Message]) -> str:
        """The last performative, whether the requested link is to the opener, and whether this site gains by it."""
        request = messages[0].content if messages else self.requests[0]
        subject = "opener" if request[1] == self.roles["A"] else "other"
        effect = "gain" if self.utility(request) > 0 else "loss"
        return f"{messages[-1].performative if messages else 'start'} {subject} {effect}"

    def terms(self, variable: str, bound: Mapping[str, Any]) -> Iterable[Term]:
        """The values of a variable of the frames.

        X is the request, Y an alternative, Z an action in return, G the opener's goal, T a threatened goal, and P
        the link that an agreement binds.
        """
        if variable == "X":
            return self.requests
        opener, (owner, target, _) = self.roles["A"], bound["X"]
        match variable:
            case "Y":
                targets = dict.fromkeys((target, bound["G"].site if "G" in bound else target))
                return [link for site in targets for link in actions_on(owner, site)]
            case "Z":
                return actions_on(opener, owner)
            case "G":
                return self.graph.reasons(opener, bound["X"])
            case "T":
                return [SiteGoal(aim, target) for aim in self.graph.aims]
            case "P":
                return [Link(owner, target, self.graph.rating(owner, target))]
        return ()

    def holds(self, condition: FrameCondition, bound: Substitution) -> bool:
        return holds(condition, self.graph, {**self.roles, **bound})


class LinkAgreement(NamedTuple):
    """An agreement that fixes a link: the round in which it ends, and the other site."""

    until: int
    partner: str


class Society:
    """The sites of one run. With no regime they never talk. Agreements and claimed goals last for `term` rounds."""

    def __init__(self, web: Web, regime: Regime | None, *, learns: bool, term: int, seed: str) -> None:
        self.web, self.regime, self.term, self.random = web, regime, term, Random(seed)
        frames = regime.frames if regime else ()
        self.learners = {site: Learner(frames, learns=learns) for site in web.sites}
        self.round = 0
        self._goals = WebGraph.empty(web.utility)
        self._agreements: dict[str, dict[str, LinkAgreement]] = {site: {} for site in web.sites}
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
        gains = self._gains(site, site, target)
        if allowed := [link for link in gains if graph.fits_identity(site, link)]:
            self.web.set_link(max(allowed, key=gains.__getitem__))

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
        graph, sites = self._graph(opener, other), {}
        for name, role, partner in ((opener, "A", other), (other, "B", opener)):
            sites[name] = Site(
                name, self.web, regime, Framing(self.learners[name], role, partner, self.random)
            )
        # The opener knows only its own agreements. It learns of the others by asking.
        if not sites[opener].opens(replace(graph, bound={opener: graph.bound[opener]}), requests):
            return None
        record, _ = converse(Context(regime.name, (opener, other), opener, options=vars(graph)), sites)
        for site in sites.values():
            site.framing.finish()
        until = self.round + self.term
        for move in record.moves:
            if move.locution == "do":
                self.web.set_link(move.content.link)
                partner = other if move.speaker == opener else opener
                self._agreements[move.speaker][move.content.link.target] = LinkAgreement(until, partner)
            elif move.locution in CLAIMS:
                self._claims[move.speaker][move.content.goal] = until
        return record
