"""Finding an action that is one party's rough stand-in for the work of another."""

from collections.abc import Iterator
from itertools import islice, permutations

from dialogue.scenario.model import Party, Scenario
from planning.model.domain import Action
from planning.model.expression import Atom, reads
from planning.words import listed

_MOST_DOMAINS = 50
"""Only this many different domains are compared, since each is compared with every other."""


def stand_ins(scenario: Scenario) -> Iterator[str]:
    """A warning for each action that looks like a guess at another party's work, but could be agreed as real steps.

    Such an action adds a fact that the other party's own action adds too. There are two signs that it is a guess.
    Its party does not perform it. Or it uses only predicates that both know, and the other's action uses more.
    """
    one_for_each_domain = {id(party.task.domain): party for party in scenario.parties.values()}
    for party, other in permutations(islice(one_for_each_domain.values(), _MOST_DOMAINS), 2):
        for action in _only_in(party, other):
            if real := [b for b in _only_in(other, party) if _is_stand_in(action, party, b, other)]:
                facts = sorted(_adds(action) & {name for b in real for name in _adds(b)})
                yield (
                    f"{party.name}'s action {action.name} gives {listed(facts)} without what {other.name}'s "
                    f"{listed(b.name for b in real)} needs for that. If it is only a guess at {other.name}'s "
                    "work, it may still be agreed as real steps. Remove it, or use a [shared] table and performs."
                )


def _is_stand_in(action: Action, party: Party, real: Action, other: Party) -> bool:
    if not _adds(action) & _adds(real) or _performs(other, real) is False or _performs(party, action):
        return False
    is_rough = _predicates(action) <= other.task.domain.predicates.keys()
    is_detailed = not _predicates(real) <= party.task.domain.predicates.keys()
    return _performs(party, action) is False or (is_rough and is_detailed)


def _performs(party: Party, action: Action) -> bool | None:
    """Whether the party performs some calls of the action, or None if the scenario does not say."""
    return None if party.performs is None else any(pattern.name == action.name for pattern in party.performs)


def _only_in(party: Party, other: Party) -> list[Action]:
    return [
        action for name, action in party.task.domain.actions.items() if name not in other.task.domain.actions
    ]


def _adds(action: Action) -> set[str]:
    return {effect.change.name for effect in action.effects if isinstance(effect.change, Atom)}


def _predicates(action: Action) -> set[str]:
    return {variable.name for variable in reads(*action.expressions()) if isinstance(variable, Atom)}
