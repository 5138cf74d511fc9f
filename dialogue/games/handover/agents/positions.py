"""Where a sequence of handovers leaves a party: all the private states that it could be in, whatever it did between."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from dialogue.games.handover.agents.abilities import OwnAbilities
from dialogue.games.handover.agents.tallies import Slot
from dialogue.games.handover.protocol.requirements import DeadEnd
from planning.model.expression import Variable
from planning.reachability.events import CannotFollow, Events, Situation
from planning.simulation.state import State

_Position: TypeAlias = frozenset[Situation]

MOST_ACTIONS, MOST_STATES = 2000, 3000
"""A party with more ground actions, or with more states in one position, states no dead end."""


class Positions:
    """Raises `CannotFollow` if the party's states cannot be listed. `said` are the dead ends that it has stated."""

    def __init__(self, abilities: OwnAbilities, said: Iterable[DeadEnd]) -> None:
        model = abilities.model

        def is_known(variable: Variable) -> bool:
            return not model.is_contested(variable) and variable not in model.task.timelines

        if len(abilities.private_calls) + sum(map(len, abilities.behind)) > MOST_ACTIONS:
            raise CannotFollow
        # A useless handover is followed as if it were private. That only adds states.
        actions = [*abilities.private_actions, *abilities.useless]
        self._silent = range(len(actions))
        self._behind = []
        for own in abilities.behind:
            self._behind.append(range(len(actions), len(actions) + len(own)))
            actions += own
        self._events = Events(State.initial(model.task), actions, is_known, model.private_goals)
        if not self._events.covers_every_plan:
            raise CannotFollow
        self._goal = self._events.test(model.private_goals)
        self._following: dict[tuple[_Position, int, bool], _Position] = {}
        self._first = self._with_private_steps([self._events.first])
        self._numbers = {self._first: 0}
        for dead_end in said:  # After a restart, each position must get the number that it had.
            self._numbered(self._walk(dead_end.events))

    def dead_end(self, share: Sequence[Slot]) -> DeadEnd | None:
        """The shortest beginning of the share after which the party is stuck. None if it can do it all, time aside."""
        timed = [(slot.start, 1, (slot.offer, False)) for slot in share]
        timed += [(slot.end, 0, (slot.offer, True)) for slot in share if slot.end > slot.start]
        events = tuple(event for *_, event in sorted(timed))
        positions = self._walk(events)
        if len(positions) < len(events):
            return DeadEnd(events[: len(positions)], self._numbered(positions), events[len(positions)])
        last = positions[-1] if positions else self._first
        if any(not state.running and self._events.passes(state, self._goal) for state in last):
            return None
        return DeadEnd(events, self._numbered(positions))

    def _walk(self, events: Iterable[tuple[int, bool]]) -> list[_Position]:
        """The position after each event, as far as there is one."""
        positions, position = [], self._first
        for offer, is_end in events:
            key = position, offer, is_end
            if key not in self._following:
                after = self._events.after
                states = (
                    new for state in position for n in self._behind[offer] for new in after(state, n, is_end)
                )
                self._following[key] = self._with_private_steps(states)
            if not (position := self._following[key]):
                break
            positions.append(position)
        return positions

    def _with_private_steps(self, states: Iterable[Situation]) -> _Position:
        found = set(states)
        pending = list(found)
        for state in pending:
            starts = [(number, False) for number in self._events.startable(state)]
            for number, is_end in [*starts, *((number, True) for number in state.running)]:
                if number in self._silent:
                    new = set(self._events.after(state, number, is_end)) - found
                    found |= new
                    pending += new
            if len(found) > MOST_STATES:
                raise CannotFollow
        return frozenset(found)

    def _numbered(self, positions: Iterable[_Position]) -> tuple[int, ...]:
        return tuple(self._numbers.setdefault(position, len(self._numbers)) for position in positions)
