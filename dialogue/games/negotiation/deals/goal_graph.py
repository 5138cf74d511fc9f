"""The goal graph of a plan: what each step is for, according to the plan's causal links."""

from typing import NamedTuple, TypeAlias

import networkx as nx

from planning.model.expression import Condition, Variable, conjuncts, reads
from planning.model.ground import instantiate
from planning.simulation.run import Run
from planning.simulation.support import causal_links


class Supply(NamedTuple):
    """A fact or fluent, with the step that wrote it. The `producer` 0 is the initial state."""

    producer: int
    variable: Variable


Node: TypeAlias = Supply | int | str
"""A supply, the number of a step, or the text of a goal."""


class GoalGraph:
    """An edge leads from a step to what it supplies, and from a supply to each step and goal that needs it.

    The `goals` are the conjuncts of the task's goal, by their text.

    >>> from planning import check, parse_plan, parse_task
    >>> task = parse_task(
    ...     '''(define (domain tea) (:predicates (water) (hot) (tea) (toast))
    ...          (:action boil :precondition (water) :effect (hot))
    ...          (:action brew :precondition (hot) :effect (tea)) (:action grill :effect (toast)))''',
    ...     "(define (problem breakfast) (:init (water)) (:goal (and (tea) (toast))))",
    ... )
    >>> graph = GoalGraph(check(task, parse_plan("(boil) (grill) (brew)")))
    >>> graph.served_by(1), graph.steps_for("(tea)")
    (['(tea)'], [1, 3])
    >>> graph.steps_between(1, "(tea)")
    [1, 3]
    """

    def __init__(self, run: Run) -> None:
        self.run, task = run, run.task
        self.goals = {str(goal): goal for goal in conjuncts(task.problem.goal)}
        # A causal link to the goal does not say which conjunct needs it.
        readers: dict[Variable, list[Node]] = {}
        for name, goal in self.goals.items():
            for variable in reads(instantiate(task, goal, {})):
                readers.setdefault(variable, []).append(name)
        self.graph: nx.DiGraph[Node] = nx.DiGraph()
        self.graph.add_nodes_from([*range(1, len(run.plan.steps) + 1), *self.goals])
        for producer, variable, consumer in causal_links(run):
            supply = Supply(producer, variable)
            if producer:
                self.graph.add_edge(producer, supply)
            consumers = readers.get(variable, []) if consumer is None else [consumer]
            self.graph.add_edges_from((supply, node) for node in consumers)

    @property
    def supplies(self) -> list[Supply]:
        """The supplies, in the order in which the plan needs them."""
        return [node for node in self.graph if isinstance(node, Supply)]

    def served_by(self, node: Node) -> list[str]:
        """The goals to which a step or a supply contributes."""
        reached = nx.descendants(self.graph, node)
        return [goal for goal in self.goals if goal in reached]

    def steps_for(self, node: Node) -> list[int]:
        """The steps that contribute to a goal, a supply or another step."""
        return sorted(earlier for earlier in nx.ancestors(self.graph, node) if isinstance(earlier, int))

    def steps_between(self, node: Node, goal: str) -> list[int]:
        """The steps on a shortest path from the node to a goal that it serves."""
        path = nx.single_source_shortest_path(self.graph, node)[goal]
        return [each for each in path if isinstance(each, int)]


def unmet_goals(run: Run) -> dict[str, Condition]:
    """The conjuncts of the goal that do not hold when the run ends, by their text."""
    goals = conjuncts(run.task.problem.goal)
    return {str(g): g for g in goals if not run.final.holds(instantiate(run.task, g, {}), run.makespan)}
