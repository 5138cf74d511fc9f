"""Choosing among accepted plans and assigning their steps, using only public information."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Any

from dialogue.games.plan.protocol.content import Offer
from dialogue.games.plan.protocol.state import Duty, PlanState, Tabled, timing_key
from dialogue.questions.scheme import call_of
from planning.model.plan import Call, Plan


def unanimous(state: PlanState) -> list[Tabled]:
    """The accepted plans that have everyone's backing."""
    return [entry for entry in state.accepted if entry.backers.issuperset(state.present)]


def fallbacks(state: PlanState) -> list[Tabled]:
    """The plans that the choice must be at least as good as, for everyone: the standing one, or the unanimous ones."""
    return [e for e in state.accepted if e.number == state.standing] if state.standing else unanimous(state)


def all_ranked(state: PlanState) -> bool:
    """Whether every agent has ranked every accepted plan."""
    accepted = {entry.number for entry in state.accepted}
    return all(accepted.issubset(chain(*state.rankings.get(agent, ()))) for agent in state.present)


def ranks(entry: Tabled, rankings: Iterable[Sequence[Collection[int]]]) -> list[int]:
    """The entry's tier in each ranking, from 0 for the best. An entry that is not ranked comes after all tiers."""
    return [next((i for i, tier in enumerate(r) if entry.number in tier), len(r)) for r in rankings]


def as_good(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether the first `ranks` are at least as good as the second for every agent."""
    return all(a <= b for a, b in zip(first, second, strict=True))


def fair_choice(state: PlanState) -> Tabled:
    """One of the `fallbacks`, or a plan that is better than that for some agents and worse for none.

    Ties go to the best worst rank, then to fewer steps, then to the text of the actions.
    """
    rankings = [state.rankings[agent] for agent in state.present]
    rank = {entry.number: ranks(entry, rankings) for entry in state.accepted}

    def tie_break(entry: Tabled) -> tuple[Any, ...]:
        return max(rank[entry.number]), len(entry.plan.steps), entry.plan.actions, timing_key(entry.plan)

    # First the plans that are worse than some fallback for nobody, and of those the ones that no other beats.
    backed = [rank[entry.number] for entry in fallbacks(state)]
    eligible = [own for own in rank.values() if any(as_good(own, other) for other in backed)]
    efficient = [own for own in eligible if not any(as_good(o, own) and o != own for o in eligible)]
    return min((entry for entry in state.accepted if rank[entry.number] in efficient), key=tie_break)


def choice_so_far(state: PlanState) -> Tabled | None:
    """The plan to agree on if there is no time for more. None if all agents accept none."""
    # While a belief is being settled, or an agent has yet to enter, an acceptance may still be taken back.
    is_entering = any(turn.duty is Duty.ENTER for turn in state.agenda)
    if not state.accepted or state.inquiry or is_entering:
        return None
    if not state.rules.in_rounds:
        return min(state.accepted, key=_classic_rank)
    if fallbacks(state) and all_ranked(state):
        return fair_choice(state)
    candidates = fallbacks(state) or state.accepted
    return min(candidates, key=lambda e: (-len(e.backers), e.plan.makespan, timing_key(e.plan)))


def _classic_rank(entry: Tabled) -> tuple[int, int]:
    """The classic rules choose the plan that promotes most values, then that demotes fewest, then the first."""
    statuses = list(entry.proposal.values.values())
    return -statuses.count("+"), statuses.count("-")


def performers(entry: Tabled) -> list[str | None]:
    """The agent that carries out each step, or None for a step that all carry out together.

    Of the agents that say they can perform a step, the one with the fewest steps so far gets it. If there is no
    such agent and only one agent has the action in its own domain, that agent gets the step, unless it has said
    what it performs.
    """
    load = dict.fromkeys(sorted(entry.offers), 0)
    found: list[str | None] = []
    for number in range(1, len(entry.plan.steps) + 1):
        able = [agent for agent in load if number in (entry.offers[agent].performs or ())]
        owners = [agent for agent in load if number not in entry.offers[agent].lacks]
        if not able and len(owners) == 1 and entry.offers[owners[0]].performs is None:
            able = owners
        chosen = min(able, key=lambda agent: load[agent], default=None)
        found.append(chosen)
        if chosen:
            load[chosen] += 1
    return found


def unperformed(plan: Plan, offers: Collection[Offer]) -> tuple[int, Call] | None:
    """The number of the first step that nobody performs, and the widest pattern that nobody is known to perform.

    `offers` has every agent's offer. An agent that has the action in its own domain, and has not said what it
    performs, counts as a performer.
    """
    for number, step in enumerate(plan.steps, 1):
        owners = [offer for offer in offers if number not in offer.lacks]
        if all(offer.performs is not None and number not in offer.performs for offer in owners):
            call = step.action
            declined = [next((p for p in map(call_of, o.declines) if p.covers(call)), call) for o in owners]
            # An argument becomes a variable only if every owner declines the step whatever that argument is.
            args = (
                f"?x{place + 1}" if all(pattern.args[place].startswith("?") for pattern in declined) else arg
                for place, arg in enumerate(call.args)
            )
            return number, Call(call.name, tuple(args))
    return None
