"""Choosing among accepted plans, from what is public alone."""

from collections.abc import Collection, Sequence

from dialogue.games.plan.protocol.content import Offer
from dialogue.games.plan.protocol.state import Entry, PlanState, timing_key
from dialogue.questions.scheme import call_of
from planning.model.plan import Call, Plan


def unanimous(state: PlanState) -> list[Entry]:
    """The accepted plans that have everyone's backing."""
    return [entry for entry in state.accepted if entry.backers.issuperset(state.present)]


def fair_choice(state: PlanState) -> Entry:
    """A plan that all back, or one that is better for some and worse for none.

    Ties go to the best worst rank, then to fewer steps, then to the text of the actions.
    """
    tiers = [{n: rank for rank, tier in enumerate(state.rankings[a]) for n in tier} for a in state.present]
    ranks = {entry.number: [tier[entry.number] for tier in tiers] for entry in state.accepted}

    def as_good(entry: Entry, other: Entry) -> bool:
        return all(a <= b for a, b in zip(ranks[entry.number], ranks[other.number], strict=True))

    backed = unanimous(state)
    eligible = [entry for entry in state.accepted if any(as_good(entry, other) for other in backed)]
    efficient = [e for e in eligible if not any(as_good(o, e) and not as_good(e, o) for o in eligible)]
    return min(
        efficient, key=lambda e: (max(ranks[e.number]), len(e.plan.steps), e.plan.actions, timing_key(e.plan))
    )


def classic_choice(accepted: Sequence[Entry]) -> Entry:
    """The plan that promotes most values, then that demotes fewest, then the first."""

    def tally(entry: Entry) -> tuple[int, int]:
        statuses = list(entry.proposal.values.values())
        return -statuses.count("+"), statuses.count("-")

    return min(accepted, key=tally)


def performers(entry: Entry) -> list[str | None]:
    """Who carries out each step: None if all act together.

    A step goes to the least loaded of the agents that say they can perform it. Failing those, it goes to the one
    agent whose own domain has the action, unless that agent has said what it performs.
    """
    load = dict.fromkeys(sorted(entry.offers), 0)
    found: list[str | None] = []
    for number in range(1, len(entry.plan.steps) + 1):
        able = [agent for agent in load if number in (entry.offers[agent].performs or ())]
        owners = [agent for agent in load if number not in entry.offers[agent].lacks]
        if not able and len(owners) == 1 and entry.offers[owners[0]].performs is None:
            able = owners
        found.append(chosen := min(able, key=load.__getitem__, default=None))
        if chosen:
            load[chosen] += 1
    return found


def unperformed(plan: Plan, offers: Collection[Offer]) -> tuple[int, Call] | None:
    """The first step that nobody performs, given everyone's offer, and the widest pattern of which that is known.

    An agent that has the action in its own domain, and has not said what it performs, is willing to act.
    """
    for number, step in enumerate(plan.steps, 1):
        owners = [offer for offer in offers if number not in offer.lacks]
        if all(offer.performs is not None and number not in offer.performs for offer in owners):
            call = step.action
            declined = [next((p for p in map(call_of, o.declines) if p.covers(call)), call) for o in owners]
            args = (
                f"?x{place + 1}" if all(pattern.args[place].startswith("?") for pattern in declined) else arg
                for place, arg in enumerate(call.args)
            )
            return number, Call(call.name, tuple(args))
    return None
