"""The two regimes of negotiation. Each is a set of frames, and a protocol that makes agents follow those frames."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from dialogue.frames.frame import Frame, FrameCondition, MessagePattern, frame
from dialogue.games.links.goals import SiteGoal, WebGraph
from dialogue.games.links.web import CHOICES, Link
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import Locution, Protocol, Rule, State
from dialogue.support.wire import Data, from_json
from planning.errors import UsageError

WORDING = {
    "request": ("requests", "{}"),
    "propose": ("proposes", "{} instead"),
    "propose-also": ("proposes", "{} in return"),
    "accept": ("accepts", "{}"),
    "reject": ("rejects", "{}"),
    "do": ("does", "{}"),
    "ask-reason": ("asks", "for the reason"),
    "inf-goal": ("explains", "My goal is {}."),
    "inf-problem": ("explains", "An agreement binds me to {}."),
    "att-goal": ("objects", "There is no need {} any further."),
    "att-threat": ("objects", "That goes against my goal {}."),
    "att-means": ("objects", "You would get that from {}."),
    "concede": ("concedes", "the point"),
}
"""For each performative, its verb in a transcript, and its text with a place for the link or the goal."""

CLAIMS = ("inf-goal", "att-threat")
"""The performatives that add a goal to those that the speaker has publicly claimed."""

_ASKED = "owns(B,X) changes(X)"
PROPOSAL_FRAMES = (
    frame("grant", "request(A,X) do(B,X)", f"{_ASKED} free(X)"),
    frame(
        "alternative",
        "request(A,X) propose(B,Y) accept(A,Y) do(B,Y)",
        f"{_ASKED} owns(B,Y) changes(Y) differs(X,Y) free(Y)",
    ),
    frame(
        "exchange",
        "request(A,X) propose-also(B,Z) accept(A,Z) do(B,X) do(A,Z)",
        f"{_ASKED} free(X) owns(A,Z) changes(Z) free(Z)",
    ),
)
"""No frame has a rejection. An agent learns such frames from the encounters that end in a rejection."""

_REFUSALS = (
    frame("", "request(A,X) reject(B,X)"),
    frame("", "request(A,X) propose(B,Y) reject(A,Y)"),
    frame("", "request(A,X) propose-also(B,Z) reject(A,Z)"),
)

_JUSTIFIED = "request(A,X) ask-reason(B,X) inf-goal(A,G)"
_VIABLE = f"{_ASKED} justifiable(A,X) free(X)"
_REASONED = f"{_VIABLE} achieves(A,X,G) goal(A,G)"
INTEREST_FRAMES = (
    frame("grant", "request(A,X) do(B,X)", f"{_VIABLE} harmless(B,X)"),
    frame(
        "problem",
        "request(A,X) reject(B,X) ask-reason(A,X) inf-problem(B,P) concede(A,P)",
        f"{_ASKED} justifiable(A,X) bound(X) problem(P,X)",
    ),
    frame("reached", f"{_JUSTIFIED} att-goal(B,G) concede(A,G)", f"{_REASONED} reached(G)"),
    frame("threat", f"{_JUSTIFIED} att-threat(B,T) concede(A,T)", f"{_REASONED} threatens(B,X,T) goal(B,T)"),
    frame(
        "means",
        f"{_JUSTIFIED} att-means(B,Y) concede(A,Y) do(B,Y)",
        f"{_REASONED} owns(B,Y) differs(X,Y) free(Y) achieves(A,Y,G) harmless(B,Y)",
    ),
    frame("justified", f"{_JUSTIFIED} concede(B,G) do(B,X)", f"{_REASONED} harmless(B,X)"),
)

PREDICATES: Mapping[str, Callable[..., bool]] = {
    "owns": lambda _, agent, link: link.owner == agent != link.target and link.rating in CHOICES,
    "differs": lambda _, first, second: first != second,
    "changes": WebGraph.changes,
    "free": WebGraph.is_free,
    "bound": lambda graph, link: not graph.is_free(link),
    "problem": lambda graph, fact, link: fact == (*link[:2], graph.rating(*link[:2])),
    "reached": WebGraph.is_reached,
    "threatens": WebGraph.threatens,
    "harmless": WebGraph.fits_identity,
    "justifiable": WebGraph.can_justify,
    "achieves": lambda graph, agent, link, goal: goal in graph.reasons(agent, link),
    "goal": WebGraph.may_claim,
}

_RULES = (
    ("ownership", "a site lays only its own links, to others, rated from -3 to 3.", ("owns",)),
    ("viability", "what an agreement binds, and only that, is a problem for a proposal.", ("free", "bound", "problem")),
    ("achievement", "a proposal must change something, and is dropped if its goal is reached.", ("changes", "reached")),
    ("threat", "nobody asks for or does what threatens one of its goals.", ("threatens", "harmless", "justifiable")),
    ("means", "an action must achieve its goal, and an alternative be another way to it.", ("achieves", "differs")),
    ("identity", "a goal must fit the goals that the agent has claimed and the links that it shows.", ("goal",)),
)  # fmt: skip
"""Each rule of the referee, with the predicates of the frames' conditions that it enforces."""


@dataclass(frozen=True)
class About(Data):
    """The content of a move: a link or a goal."""

    schema_prefix = "learning"

    link: Link | None = None
    goal: SiteGoal | None = None


@dataclass(frozen=True, kw_only=True)
class Encounter(State):
    """The state of a dialogue between two sites.

    `said` is the trajectory so far. `bound` gives the agent of each role and the value of each variable.
    """

    graph: WebGraph
    bound: Mapping[str, Any]
    said: tuple[MessagePattern, ...] = ()


@dataclass(frozen=True)
class NextMessage:
    """A message that may come next, and the conditions that all frames with this message require."""

    pattern: MessagePattern
    conditions: frozenset[FrameCondition] = frozenset()


def holds(condition: FrameCondition, graph: WebGraph, bound: Mapping[str, Any]) -> bool:
    return PREDICATES[condition.predicate](graph, *[bound[variable] for variable in condition.variables])


class Regime:
    """The frames that agents start with, and the protocol whose legal dialogues are their trajectories.

    `refusals` are further ways to end a dialogue, which need no reason. `leave` is the move of a silent agent, and
    is in no frame.
    """

    def __init__(self, name: str, frames: tuple[Frame, ...], refusals: tuple[Frame, ...] = ()) -> None:
        self.name, self.frames = name, frames
        self._tree = _message_tree((*frames, *refusals))
        self._refusals = {refusal.trajectory[:-1] for refusal in refusals}
        subject = "a move is about a link or a goal, and keeps to the one in hand."
        rules = (
            Rule("subject", subject, self._on_subject),
            *(Rule(rule, text, partial(self._conditions_hold, names)) for rule, text, names in _RULES),
        )
        words = {word for messages in self._tree.values() for word in messages}
        locutions = {word: Locution(WORDING[word][0], About, rules, self._effect) for word in sorted(words)}
        locutions["leave"] = Locution("leaves", About, (), lambda state, _: replace(state, floor=()))
        self.protocol: Protocol[Any] = Protocol(
            name,
            _start,
            locutions,
            allowed=lambda state, agent: (*self._tree[state.said], "leave") if agent in state.floor else (),
            silence=lambda state, agent: Move(state.moves + 1, agent, "leave", About()),
        )

    def may_refuse(self, state: Encounter) -> bool:
        return state.said in self._refusals

    def _on_subject(self, state: Encounter, move: Move) -> bool:
        variable, about = self._tree[state.said][move.locution].pattern.variable, move.content
        term, other = (about.goal, about.link) if variable in "GT" else (about.link, about.goal)
        return term is not None and other is None and state.bound.get(variable, term) == term

    def _conditions_hold(self, predicates: tuple[str, ...], state: Encounter, move: Move) -> bool:
        """Whether the move meets those conditions of its message that use these predicates."""
        message = self._tree[state.said][move.locution]
        conditions = (c for c in message.conditions if c.predicate in predicates)
        return all(holds(condition, state.graph, _binding(state, message, move)) for condition in conditions)

    def _effect(self, state: Encounter, move: Move) -> Encounter:
        message = self._tree[state.said][move.locution]
        said, bound, graph = (*state.said, message.pattern), _binding(state, message, move), state.graph
        if move.locution in CLAIMS:
            graph = graph.claiming(move.speaker, move.content.goal)
        floor = {bound[following.pattern.role] for following in self._tree.get(said, {}).values()}
        return replace(state, floor=tuple(floor), graph=graph, bound=bound, said=said)


def _start(context: Context) -> Encounter:
    if len(set(context.agents)) != 2 or context.starter not in context.agents:
        raise UsageError("An encounter is between two sites, one of which opens it.")
    roles = {"A" if agent == context.starter else "B": agent for agent in context.agents}
    graph = from_json(WebGraph, context.options)
    return Encounter(context=context, floor=(context.starter,), graph=graph, bound=roles)


def _binding(state: Encounter, message: NextMessage, move: Move) -> dict[str, Any]:
    return {**state.bound, message.pattern.variable: move.content.link or move.content.goal}


def _message_tree(frames: tuple[Frame, ...]) -> dict[tuple[MessagePattern, ...], dict[str, NextMessage]]:
    """For each start of a trajectory, the messages that may follow, by performative.

    A condition is checked at the first message where its variables are bound and all frames that are still possible
    require it.
    """
    tree: dict[tuple[MessagePattern, ...], dict[str, NextMessage]] = {}
    for trajectory in (f.trajectory for f in frames):
        checked: set[FrameCondition] = set()
        for length, pattern in enumerate(trajectory, 1):
            said = trajectory[:length]
            # A refusal has no name, and asks for no condition of its own.
            through = [set(f.conditions) for f in frames if f.trajectory[:length] == said and f.name]
            known = {"A", "B", *(earlier.variable for earlier in said)}
            shared = set.intersection(*through) if through else set()
            due = frozenset(c for c in shared - checked if known.issuperset(c.variables))
            tree.setdefault(said[:-1], {})[pattern.performative] = NextMessage(pattern, due)
            checked |= due
    return tree


REGIMES: dict[str, Regime] = {
    "proposal-based": Regime("proposal-based", PROPOSAL_FRAMES, _REFUSALS),
    "interest-based": Regime("interest-based", INTEREST_FRAMES),
}
