"""Planting errors in a true model, so that agents have something to disagree about."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain, zip_longest
from pathlib import Path
from random import Random
from typing import NamedTuple

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import Topic, belief_in, believing, claim_words, defining
from dialogue.scenario.model import Firmness, Scenario
from dialogue.scenario.reader import scenario_of
from dialogue.scenario.writer import MAIN, scenario_files
from dialogue.support.wire import number_text
from planning.errors import UsageError
from planning.files import PathLike
from planning.model.domain import Action
from planning.model.expression import Atom, Fluent, Number, reads
from planning.model.plan import Plan
from planning.model.task import Task
from planning.outputs import OutputFolder
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.support import causal_links, rests_on

_KNOWN = "known.plan"
_KIND = "scenario"
MAX_AGENTS = 100
ERRORS = 3
"""The default number of errors for each agent."""


class PlantedError(NamedTuple):
    """One wrong belief, as a change to a model."""

    about: Topic
    plant: Callable[[Task], Task]


def perturb(task: Task, plan: Plan, agents: int = 2, seed: int = 0, errors: int = ERRORS) -> Scenario:
    """A scenario of agents that are each wrong about some of what a valid plan depends on.

    The kinds of error take turns: a fact, a duration, a window, an action's condition. An agent holds each of its
    wrong beliefs only as an assumption. No two agents are wrong about the same topic, so together they know the
    truth.

    >>> from planning import parse_plan, parse_task
    >>> task = parse_task(
    ...     '''(define (domain kiln) (:predicates (hot) (fired))
    ...          (:durative-action fire :duration (= ?duration 8)
    ...            :condition (over all (hot)) :effect (at end (fired))))''',
    ...     "(define (problem pot) (:init (hot)) (:goal (fired)))",
    ... )
    >>> scenario = perturb(task, parse_plan("0: (fire) [8]"), errors=1)
    >>> sorted(str(wrong.about) for party in scenario.parties.values() for wrong in party.beliefs)
    ['(hot)', 'fire']
    """
    run = check(task, plan)
    if not run.valid:
        raise UsageError(f"Errors are planted around a valid plan. {run.faults[0].message}")
    if not 2 <= agents <= MAX_AGENTS:
        raise UsageError(f"Errors are planted in 2 to {MAX_AGENTS} agents, not {agents}.")
    planted = _chosen(run, Random(seed), agents * errors)
    if not planted:
        raise UsageError("The plan rests on nothing that an agent could be wrong about.")
    shares = {name: planted[n::agents] for n, name in enumerate(agent_names(agents))}
    models = dict.fromkeys(shares, task)
    for name, share in shares.items():
        for error in share:
            models[name] = error.plant(models[name])
    scenario = scenario_of(models)
    parties = {
        name: replace(party, beliefs=tuple(Firmness(error.about, "assumed") for error in shares[name]))
        for name, party in scenario.parties.items()
    }
    return replace(scenario, parties=parties)


def _chosen(run: Run, random: Random, count: int) -> list[PlantedError]:
    """Up to `count` random errors, on different topics and of alternating kinds."""
    kinds = [list(kind(run, random)) for kind in (_facts, _durations, _windows, _conditions)]
    for errors in kinds:
        random.shuffle(errors)
    random.shuffle(kinds)
    # Take one error of each kind in turn. A later error on the same topic is dropped.
    by_topic: dict[str, PlantedError] = {}
    for error in filter(None, chain.from_iterable(zip_longest(*kinds))):
        by_topic.setdefault(str(error.about), error)
    return list(by_topic.values())[:count]


def _claiming(about: Topic, claim: str) -> PlantedError:
    return PlantedError(about, lambda task: believing(task, [Belief(str(about), claim)]))


def _facts(run: Run, _: Random) -> Iterator[PlantedError]:
    """Errors that deny a fact that the plan needs, or believe a fact that the plan needs to be false."""
    for fact in rests_on(run):
        if isinstance(fact, Atom) and fact not in run.task.timelines:
            yield _claiming(fact, "false" if fact in run.task.problem.facts else "true")


def _durations(run: Run, random: Random) -> Iterator[PlantedError]:
    """Errors that halve or double a fluent that a duration reads, or an action's fixed duration."""
    task, factors = run.task, (Fraction(1, 2), Fraction(2))
    actions = [task.domain.actions[name] for name in sorted({call.name for call in run.plan.actions})]
    names = {v.name for action in actions for bound in action.duration or () for v in reads(bound.limit)}
    timed = {change.fluent.name for change in task.problem.timed_values}
    for fluent in rests_on(run):
        if isinstance(fluent, Fluent) and fluent.name in names - timed and task.problem.values.get(fluent):
            yield _claiming(fluent, number_text(task.problem.values[fluent] * random.choice(factors)))
    for action in actions:
        match action.duration:
            case (bound,) if bound.operator == "=" and isinstance(bound.limit, Number):
                limit = Number(bound.limit.value * random.choice(factors))
                yield _redefining(replace(action, duration=(replace(bound, limit=limit),)))


def _windows(run: Run, _: Random) -> Iterator[PlantedError]:
    """Errors that make all of a variable's timed changes so much later, or earlier, that the plan fails."""
    for fact in rests_on(run):
        if fact in run.task.timelines:
            first, changes = claim_words(belief_in(run.task, str(fact)).claim or "")
            for factor in (Fraction(3, 2), Fraction(1, 2), Fraction(4), Fraction(1, 4), Fraction(1, 16)):
                moved = (f"{value} from {number_text(Fraction(time) * factor)}" for value, time in changes)
                error = _claiming(fact, ", ".join([first, *moved]))
                if not check(error.plant(run.task), run.plan).valid:
                    yield error
                    break


def _conditions(run: Run, _: Random) -> Iterator[PlantedError]:
    """Errors that remove from an action a condition that another step of the plan supplies."""
    supplied = {
        (run.plan.step(link.consumer).action.name, link.variable.name)
        for link in causal_links(run)
        if link.consumer and link.producer not in (0, link.consumer)
    }
    for name, predicate in sorted(supplied):
        action = run.task.domain.actions[name]
        kept = tuple(t for t in action.conditions if all(v.name != predicate for v in reads(t.condition)))
        if kept != action.conditions:
            yield _redefining(replace(action, conditions=kept))


def _redefining(action: Action) -> PlantedError:
    return PlantedError(action.name, lambda task: defining(task, [action]))


def write_scenario(scenario: Scenario, folder: PathLike, known: Plan | None = None) -> Path:
    """Write a scenario that `perturb` made, with each agent's model and any `known` plan. Returns its main file.

    An earlier scenario that this function wrote is replaced. If any other file would be overwritten, nothing is
    written.

    >>> from planning import parse_plan, parse_task
    >>> task = parse_task(
    ...     '''(define (domain kiln) (:predicates (hot) (fired))
    ...          (:durative-action fire :duration (= ?duration 8)
    ...            :condition (over all (hot)) :effect (at end (fired))))''',
    ...     "(define (problem pot) (:init (hot)) (:goal (fired)))",
    ... )
    >>> plan = parse_plan("0: (fire) [8]")
    >>> write_scenario(perturb(task, plan), "planted", known=plan).as_posix()
    'planted/scenario.toml'
    """
    agents = {}
    for name, party in scenario.parties.items():
        beliefs = [{"about": str(entry.about), "level": entry.level} for entry in party.beliefs]
        agents[name] = party.task, {"prefers": [value.name for value in party.prefers], "beliefs": beliefs}
    plan = {} if known is None else {_KNOWN: str(known)}
    OutputFolder(folder, _KIND).write(plan | scenario_files(agents))
    return Path(folder, MAIN)


def check_scenario_folder(folder: PathLike, agents: int) -> None:
    """Raise `InputError` unless a scenario with this many agents, and its known plan, may be written here."""
    names = agent_names(min(agents, MAX_AGENTS))
    models = [f"{name}/{file}" for name in names for file in ("domain.pddl", "problem.pddl")]
    OutputFolder(folder, _KIND).check([MAIN, _KNOWN, *models])


def agent_names(agents: int) -> list[str]:
    return [f"agent{number}" for number in range(1, agents + 1)]
