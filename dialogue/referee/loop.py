"""The one loop that holds a dialogue in this process, and what it needs of an agent."""

from collections import deque
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from time import monotonic
from typing import Any
from typing import Protocol as Interface

from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import PROTOCOLS, referee
from dialogue.referee.record import Record
from dialogue.support.clock import showing
from planning.errors import OutOfTime
from planning.limits import TimeLimit


class Speaker(Interface):
    """An agent as a dialogue sees it. An agent sees moves and public states, and never another agent.

    An agent that keeps a state of its own also has a method `hear(move, state)`. It is called with every move, and
    the state after that move. The agent's next move must follow from what it has heard, so that hearing the record
    again restores the agent.
    """

    def speak(self, state: Any, /) -> Move:
        """The move to make, now that this agent has the floor."""


class Console(Interface):
    """Where a person who plays one side reads and answers."""

    def show(self, text: str) -> None: ...

    def choose(self, prompt: str, count: int) -> int:
        """A number from 1 to `count`."""


def converse(
    context: Context, speakers: Mapping[str, Speaker], limit: TimeLimit | None = None
) -> tuple[Record, Any]:
    """Hold a dialogue, and return its record and its final state.

    A move that takes longer than the protocol waits is replaced by silence. If the `limit` passes when all have
    accepted a plan, the dialogue is closed on that plan. If it passes sooner, the record is unfinished, and some agent
    still has the floor in the state.
    """
    protocol = PROTOCOLS[context.protocol]
    state = protocol.start(context)
    listeners = [speaker.hear for speaker in speakers.values() if hasattr(speaker, "hear")]
    moves: list[Move] = []
    # The listeners that have yet to hear the last move. The time limit may interrupt at any line below.
    unheard: deque[Callable[[Move, Any], None]] = deque()
    try:
        with limit or nullcontext(), showing(context.clock):
            while state.floor:
                agent, began = state.floor[0], monotonic()
                move = speakers[agent].speak(state)
                if monotonic() - began > protocol.wait(state):
                    move = protocol.silence(state, agent)
                moves.append(move)
                state, unheard = referee(protocol, state, move), deque(listeners)
                while unheard:
                    unheard[0](move, state)
                    unheard.popleft()
    except OutOfTime:
        if limit is None or limit.left:
            raise  # This is the limit of the caller, not of the dialogue.
        # The last move may have been noted and not yet refereed.
        del moves[state.moves :]
        if state.floor and protocol.settled(state):
            # The interruption may have come while the agents heard the last move.
            with showing(context.clock):
                for hear in unheard:
                    hear(moves[-1], state)
            if closing := protocol.closing(state, state.floor[0]):
                moves.append(closing)
                state = referee(protocol, state, closing)
    return Record(context, tuple(moves)), state
