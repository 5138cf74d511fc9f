"""A site in one encounter: what it knows, and how it turns the messages of its frames into moves."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dialogue.frames.frame import DO, FrameCondition, Message, Substitution, Term
from dialogue.frames.framing import Framing
from dialogue.games.links.goals import SiteGoal, WebGraph
from dialogue.games.links.regimes import About, Encounter, Regime, holds
from dialogue.games.links.web import Link, Web, actions_on
from dialogue.games.links.wording import move_text
from dialogue.referee.move import Move

MESSAGE_COST = 0.005
"""The reward that a site loses for each message that is not an action."""


@dataclass(frozen=True)
class SiteSituation:
    """The situation of `site`. `roles` names A and B, and `requests` are the actions that the site might ask for."""

    site: str
    web: Web
    graph: WebGraph
    roles: Mapping[str, str]
    requests: Sequence[Link] = ()
    _gains: dict[Term, float] = field(default_factory=dict)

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

    def utility(self, action: Any) -> float:
        if action not in self._gains:
            self._gains[action] = self.web.gain(self.site, action)
        return self._gains[action]


@dataclass(frozen=True)
class Site:
    """A speaker whose moves come from its framing. The opener chooses its `request` before the encounter."""

    name: str
    web: Web
    regime: Regime
    framing: Framing
    request: Message | None = None

    def speak(self, state: Encounter) -> Move:
        message = self.request
        if state.moves:
            roles = {role: state.bound[role] for role in "AB"}
            situation = SiteSituation(self.name, self.web, state.graph, roles)
            message = self.framing.act(situation, must_reply=not self.regime.may_refuse(state))
        performative, _, term = message or ("reject", "", self.framing.messages[-1].content)
        subject = term if isinstance(term, SiteGoal) else Link._make(term)
        about = About(goal=subject) if isinstance(subject, SiteGoal) else About(link=subject)
        text = move_text(performative, subject)
        return Move(state.moves + 1, self.name, performative, about, text, state.moves or None)

    def hear(self, move: Move, state: Encounter) -> None:
        term = move.content.link or move.content.goal
        gain = self.web.gain(self.name, term) if move.locution == DO else -MESSAGE_COST
        self.framing.perceive(Message(move.locution, state.said[-1].role, term), gain)
