"""What a party takes from one dialogue to the next, kept apart from what it knows for itself."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from dialogue.beliefs.claims import belief_in, topic
from dialogue.beliefs.settlement import Settlement
from dialogue.scenario.model import Firmness, Party
from dialogue.scenario.running import STABILITY
from planning.model.expression import conjuncts
from planning.model.renaming import declared_names
from planning.model.task import Task

HEARD_KINDS = ("objects", "predicates", "actions")
"""For names of these kinds, an agent keeps apart those that it learned from others."""


def after_dialogue(party: Party, final: Task, settlements: Iterable[Settlement]) -> Party:
    """The party with its `final` model, in the common names. Its norms and uncertain durations stay its own."""
    heard = {entry.about: entry for entry in _hearsay(party.name, final, settlements)}
    kept = (entry for entry in party.beliefs if entry.about not in heard)
    before, after = declared_names(party.task), declared_names(final)
    own_goals = set(conjuncts(party.task.problem.goal))
    problem = replace(final.problem, uncertain=party.task.problem.uncertain)
    return replace(
        party,
        task=Task(final.domain, problem, party.task.norms),
        # Stability is a value only while the parties reconvene over a running plan.
        prefers=tuple(value for value in party.prefers if not (party.running and value.name == STABILITY)),
        running=None,
        beliefs=(*kept, *heard.values()),
        heard_of={
            kind: frozenset(after[kind]).difference(before[kind]).union(party.heard_of.get(kind, ()))
            for kind in HEARD_KINDS
        },
        heard_goals=tuple(goal for goal in conjuncts(final.problem.goal) if goal not in own_goals),
    )


def _hearsay(agent: str, final: Task, settlements: Iterable[Settlement]) -> Iterator[Firmness]:
    """Each belief that the agent took from others, with the agents who first held it."""
    for settlement in settlements:
        belief = settlement.final(agent)
        holders = settlement.holders(belief)
        if belief.claim and agent not in holders and belief_in(final, belief.about).claim == belief.claim:
            # A holder that had only heard it passes on its own sources.
            first = {origin for name, own in holders.items() for origin in own.heard_from or (name,)}
            sources = tuple(sorted(first - {agent}))
            yield Firmness(topic(final, belief.about), belief.level, belief.source, heard_from=sources)
