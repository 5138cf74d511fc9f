"""The registration of the plan dialogue as a game, and `argue`, which runs one dialogue."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from dialogue.games.plan.agents.agent import Agent
from dialogue.games.plan.agents.human import Human
from dialogue.games.plan.agents.strategies import LEARNED, STRATEGIES
from dialogue.games.plan.learning.agent import LearningAgent
from dialogue.games.plan.learning.memory import Memory
from dialogue.games.plan.outcome import PlanOutcome
from dialogue.games.plan.protocol.rule_sets import CLASSIC, FAIR
from dialogue.games.plan.protocol.state import PlanState
from dialogue.games.plan.report.content import plan_report
from dialogue.games.plan.report.graph import plan_graph
from dialogue.games.plan.transcript import transcript
from dialogue.referee.game import Game, Setup, add_game, argued_game, play
from dialogue.referee.loop import Console
from dialogue.referee.outcome import GameOutcome
from dialogue.referee.protocol import PROTOCOLS
from dialogue.referee.record import Record
from dialogue.scenario.model import Scenario


def argue(
    scenario: Scenario,
    *,
    starter: str | None = None,
    strategy: str | None = None,
    rules: str | None = None,
    time_limit: float = 60,
    seed: int = 0,
    engines: Sequence[str] = (),
    memory: Memory | None = None,
    humans: Mapping[str, Console] | None = None,
    deadline: Fraction | float | None = None,
) -> GameOutcome:
    """Let the scenario's agents argue until they agree on a plan, or find that they cannot.

    The `rules` are `handover` if the scenario has a `[shared]` table, and else `fair`.

    `strategy` sets how every agent chooses its questions. At the time limit, in seconds, the agents take the best
    plan that all have accepted so far. The same seed and libraries give the same moves. Agents whose strategy is
    `learned` use `memory`, and add this dialogue to it. People play the agents that `humans` names.

    Under the `handover` rules, the plan must end by the `deadline`, and its windows may use all the time until then.

    >>> from dialogue import copy_example, read_scenario
    >>> outcome = argue(read_scenario(copy_example("study", ".")))
    >>> outcome.agreed, outcome.plan.name
    (True, 'plan 5')
    """
    rules = rules or scenario.rules
    argued_game(rules)
    options = {"strategy": strategy, "memory": memory, "humans": humans, "deadline": deadline}
    return play(
        scenario, rules, starter=starter, time_limit=time_limit, seed=seed, engines=engines, **options
    )


def _agents(setup: Setup) -> dict[str, Agent | Human]:
    """Make the agents.

    An agent learns if its strategy is `learned`, there is a memory, and the rules let it revise beliefs.
    """
    rules = PROTOCOLS[setup.context.protocol].start(setup.context).rules
    strategy, memory = setup.options.get("strategy"), setup.options.get("memory")
    agents = {
        party.name: LearningAgent(party, setup.search, memory)
        if memory and rules.revises and (strategy or party.strategy) == LEARNED
        else Agent(party, setup.search, strategy, refines=rules.refines)
        for party in map(setup.scenario.party, setup.names)
    }
    humans = setup.options.get("humans", {})
    return {**agents, **{n: Human(agents[setup.scenario.party(n).name], at) for n, at in humans.items()}}


def _outcome(record: Record, state: PlanState, agents: Mapping[str, Agent | Human]) -> PlanOutcome:
    if state.floor and agents:
        state = replace(state, out_of_time=True)
    return PlanOutcome(record, state, {name: agent.belief_state for name, agent in agents.items()})


add_game(
    Game(
        name="plan",
        protocols=(FAIR, CLASSIC),
        agents=_agents,
        outcome=_outcome,
        transcript=transcript,
        report=plan_report,
        graph=plan_graph,
        options=("strategy", "memory", "humans"),
        strategies=STRATEGIES,
    )
)
