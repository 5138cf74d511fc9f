"""Holding a plan dialogue among the agents of a scenario."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dialogue.games.plan.agents.human import Console, Human
from dialogue.games.plan.learning.agent import agent_for
from dialogue.games.plan.learning.memory import Memory
from dialogue.games.plan.outcome import Outcome, final_models
from dialogue.games.plan.protocol.state import PlanState, RuleSet
from dialogue.referee.move import Context
from dialogue.referee.protocol import PROTOCOLS
from dialogue.referee.record import converse
from dialogue.scenario.model import Scenario
from dialogue.support.search import Search
from planning.errors import UsageError


def argue(
    scenario: Scenario,
    *,
    starter: str | None = None,
    strategy: str | None = None,
    rules: str = "fair",
    time_limit: float = 60,
    seed: int = 0,
    engines: Sequence[str] = (),
    memory: Memory | None = None,
    humans: Mapping[str, Console] | None = None,
) -> Outcome:
    """Let the scenario's agents argue until they agree on a plan, or find that they cannot.

    `strategy` sets every agent's way of choosing questions. At the time limit, in seconds, the agents settle for
    the best plan accepted so far. The same seed and libraries give the same moves. Agents whose strategy is
    `learned` draw on `memory`, and add this dialogue to it. People play the agents named in `humans`.
    """
    context = context_of(scenario, starter, rules)
    with Search(time_limit, seed, engines) as search:
        rule_set = is_fair(context)
        agents = {
            name: agent_for(scenario.party(name), search, rule_set, strategy, memory)
            for name in scenario.agents
        }
        played = {scenario.party(n).name: Human(agents[n], at) for n, at in (humans or {}).items()}
        record, state = converse(context, {**agents, **played}, search.limit)
    if state.floor:
        state = replace(state, out_of_time=True)
    return Outcome(
        record, state, final_models(record, {name: agent.belief_state for name, agent in agents.items()})
    )


def context_of(scenario: Scenario, starter: str | None, rules: str) -> Context:
    opener = scenario.party(starter).name if starter else scenario.agents[0]
    return Context(rules, scenario.agents, opener, scenario.proposers, scenario.values)


def is_fair(context: Context) -> RuleSet:
    """Whether the context's rules let agents revise beliefs and refine plans."""
    start = PROTOCOLS[context.protocol].start(context)
    if not isinstance(start, PlanState):
        raise UsageError(f"{context.protocol} is not a set of rules for arguing about plans.")
    return start.rules
