"""What a party's own steps could bring about, given the offers of the others. Deletes are ignored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.protocol.anonymous import (
    Product,
    action_of,
    helpful_to,
    product_of,
    with_anonymous,
)
from dialogue.games.handover.protocol.content import Inability, Offer
from planning.model.expression import Fluent, Not
from planning.model.ground import GroundAction, ground, ground_goals
from planning.model.task import Task
from planning.reachability import blockers, reachable


class OwnAbilities:
    """`actions` are the party's ground actions that could run. With no library, only those of its plans count."""

    def __init__(self, model: Model, offers: Iterable[Offer]) -> None:
        self.model, task = model, model.task
        calls = {call for call in reachable(_helped(model, offers)).calls if call.name in task.domain.actions}
        if not model.party.library:
            calls &= {step.action for plan in model.plans for step in plan.steps}
        self.actions = [ground(task, call) for call in sorted(calls)]

    @cached_property
    def producers(self) -> Mapping[Product, Sequence[GroundAction]]:
        """The actions that bring about each product. An action that only gives back what it took does not count."""
        found: dict[Product, list[GroundAction]] = defaultdict(list)
        for action in self.actions:
            for product in dict.fromkeys(_products(action)):
                if product not in action.start.conditions:
                    found[product].append(action)
        return dict(found)


def out_of_reach(model: Model, offers: Iterable[Offer]) -> Inability | None:
    """What the party says if some goal cannot be reached, even with all the offers and with deletes ignored."""
    task = _helped(model, offers)
    if all(map(reachable(task).possible, ground_goals(task))):
        return None
    lacks = filter(model.is_shared, blockers(task, wide=True))
    return Inability(out_of_reach=True, lacks=tuple(sorted(map(str, lacks))))


def _helped(model: Model, offers: Iterable[Offer]) -> Task:
    """The party's task, with an action for each offer."""
    works = enumerate(dict.fromkeys(offer.work for offer in offers))
    vocabulary = model.common.vocabulary
    return with_anonymous(
        model.task, (replace(action_of(vocabulary, w), name=f"offer-{n}") for n, w in works)
    )


def wants(action: GroundAction) -> Iterator[Product]:
    """The products that could help the action to run, or change what it does."""
    for condition in action.conditions:
        yield from helpful_to(condition)
    for snap in action.snaps:
        for guard in (guard for effect in snap.guarded for guard in effect.guards):
            yield from (*helpful_to(guard.condition), *helpful_to(guard.condition, truth=False))
    yield from sorted(variable for variable in action.reads if isinstance(variable, Fluent))


def _products(action: GroundAction) -> Iterator[Product]:
    for snap in action.snaps:
        yield from sorted(snap.adds)
        yield from map(Not, sorted(snap.deletes))
        yield from map(product_of, (*snap.updates, *(effect.change for effect in snap.guarded)))
