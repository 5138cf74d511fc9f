"""Question strategies: which doubts a respondent puts, and in what order.

A strategy only chooses the questions. The verdict is computed from the model whatever was asked, so no strategy
can make an agent accept a plan that fails.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from hashlib import blake2b
from heapq import merge
from itertools import pairwise
from typing import TypeAlias

from dialogue.beliefs.belief import LEVELS
from dialogue.games.plan.agents.hearing import Doubt, Hearing
from dialogue.questions.catalogue import QUESTIONS
from dialogue.questions.question import Question, Subject
from dialogue.support.registry import Registry
from planning.model.plan import Plan
from planning.simulation.run import Run

Strategy: TypeAlias = Callable[[Hearing], Iterable[Doubt]]
"""The agent puts the first doubt that it has not yet put, and calls the strategy again after each answer."""

STRATEGIES: Registry[Strategy] = Registry("strategy")
DEFAULT = "decisive"
LEARNED = "learned"
"""It questions a proposal as `decisive` does. Given a memory, it also asks ahead and paces its proposals."""

_ALTERNATIVES = ("alternative-action", "alternative-plan")


def strategy(name: str) -> Callable[[Strategy], Strategy]:
    """Register a function as the strategy of this name."""
    return lambda function: STRATEGIES.add(name, function)


def by_category(*ranked: str) -> Strategy:
    """The raised questions by category: these in order, then those not named, then the alternatives."""

    def rank(doubt: Doubt) -> int:
        category = doubt.question.category
        if category in _ALTERNATIVES:
            return len(ranked) + 1 + _ALTERNATIVES.index(category)
        return ranked.index(category) if category in ranked else len(ranked)

    return lambda hearing: sorted(_raised(hearing), key=rank)


STRATEGIES.add(
    "s1",
    by_category(
        *("plan-suitability", "action-suitability", "state-suitability"),
        *("plan-validity", "action-validity", "state-validity"),
        *("action-possibility", "action-timing", "plan-possibility", "plan-timing"),
    ),
)
STRATEGIES.add(
    "s2",
    by_category(
        *("action-validity", "plan-validity", "plan-suitability", "action-suitability", "norm-suitability"),
        *("plan-possibility", "plan-timing", "action-possibility", "action-timing", "state-validity"),
    ),
)


@strategy("shuffled")
def shuffled(hearing: Hearing) -> Sequence[Doubt]:
    """The raised questions in random order."""
    return sorted(_raised(hearing), key=partial(_lot, _salt(hearing)))


@strategy("random")
def unfiltered(hearing: Hearing) -> Iterator[Doubt]:
    """Every question that applies to the plan, raised or not, in random order."""
    salt, raised = _salt(hearing), shuffled(hearing)
    said = {key[1:3] for key in hearing.entry.asked if key[0] == hearing.mind.party.name}
    covered = said.union(doubt.key[:2] for doubt in raised)
    idle = (doubt for key, doubt in _applicable(hearing.run, salt) if key not in covered)
    return merge(raised, idle, key=partial(_lot, salt))


@strategy(LEARNED)
@strategy("decisive")
def decisive(hearing: Hearing) -> Sequence[Doubt]:
    """Only what can change something: one fatal question, or else each open belief, root causes first.

    Among root causes, one that the asker's evidence will win comes first. Once a plan has been questioned, a
    failure that follows from the answers is not asked about again.
    """

    def priority(doubt: Doubt) -> tuple[bool, bool]:
        if doubt.difference is None:
            return True, True
        own, stated = doubt.difference.own, doubt.difference.stated
        wins = own.claim is not None and LEVELS.index(own.level) > LEVELS.index(stated.level)
        return not hearing.explains_a_fault(doubt.difference), not wins

    if fatal := [doubt for doubt in hearing.doubts if doubt.fatal]:
        return [] if hearing.entry.asked else [min(fatal, key=priority)]
    return sorted(
        (doubt for doubt in hearing.doubts if doubt.difference and hearing.game.rules.revises), key=priority
    )


def _raised(hearing: Hearing) -> list[Doubt]:
    """Under the classic rules the one question about alternatives is the dialogue's own, after the starter's turn."""
    return [
        d for d in hearing.doubts if hearing.game.rules.in_rounds or d.question.category not in _ALTERNATIVES
    ]


def _salt(hearing: Hearing) -> str:
    """What fixes a random order. It stays the same from one answer to the next, and differs between scenarios
    that share a plan, so that one lucky draw does not run through a whole grid."""
    party = hearing.mind.party
    asker = party.name, party.task.problem.name, *(value.name for value in party.prefers)
    return " ".join(map(str, (hearing.seed, *asker, *hearing.entry.plan.actions)))


def _lot(salt: str, doubt: Doubt) -> bytes:
    return blake2b(f"{salt} {doubt.key}".encode()).digest()


@lru_cache(maxsize=4)
def _applicable(run: Run, salt: str) -> list[tuple[tuple[object, ...], Doubt]]:
    """Each question on each of its subjects in the run's plan, with its key, in random order."""
    doubts = (Doubt(q, subject) for q in QUESTIONS.values() for subject in _subjects(run.plan, q))
    return [(doubt.key, doubt) for doubt in sorted(doubts, key=partial(_lot, salt))]


def _subjects(plan: Plan, question: Question) -> Iterator[Subject]:
    numbers = range(1, len(plan.steps) + 1)
    if question.takes == "two steps":
        yield from map(Subject, pairwise(numbers))
    elif question.takes.startswith("step"):
        for number in numbers:
            yield Subject((number,), plan.step(number).start if "time" in question.takes else None)
    else:
        yield Subject((), plan.makespan if "time" in question.takes else None)
