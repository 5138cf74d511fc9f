"""What a team's speech acts do to each member's beliefs, to its beliefs about others, and to common belief."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from dialogue.games.team.state import Team
from dialogue.referee.move import Move
from dialogue.referee.record import Record

Propositions = Mapping[str, bool]
"""Propositions, such as `division(division 2)` or `prefer(digger, division 1, division 2)`, held true or false."""


class Utterance(NamedTuple):
    """A speech act on one proposition. If `hearer` is None, the act is addressed to the whole team."""

    act: str
    speaker: str
    hearer: str | None
    proposition: str
    holds: bool = True


@dataclass(frozen=True)
class TeamAttitudes:
    """The consequences of the acts so far.

    | Act       | The speaker  | The hearer                                                   |
    | assert    | believes it  | believes that the speaker does, and it too unless it denies it |
    | concede   | grants it    | believes that the speaker believes it                         |
    | challenge | denies it    | believes that the speaker denies it, and owes a proof         |
    | announce  | believes it  | holds it in common with all                                   |

    A request changes no belief. A persuasion's result comes as the leader's assertion and the others' concessions.
    """

    utterances: tuple[Utterance, ...]

    def beliefs(self, agent: str) -> Propositions:
        """What the agent itself believes."""
        held: dict[str, bool] = {}
        for act, speaker, hearer, proposition, holds in self.utterances:
            if speaker == agent or act == "announce":
                held[proposition] = holds
            elif act == "assert" and hearer in (None, agent):
                held.setdefault(proposition, holds)
        return held

    def ascribed(self, agent: str, other: str) -> Propositions:
        """What the agent believes that the other believes."""
        return {
            said.proposition: said.holds
            for said in self.utterances
            if said.act == "announce" or (said.speaker == other and said.hearer in (None, agent))
        }

    @property
    def common(self) -> Propositions:
        """What all members believe in common, because the leader announced it."""
        return {said.proposition: said.holds for said in self.utterances if said.act == "announce"}


def attitudes(record: Record) -> TeamAttitudes:
    """The attitudes after the last move of a team's record. The record need not be complete."""
    said: list[Utterance] = []
    for before, move, after in record.transitions():
        if before.duty != "persuade":
            hearer = before.leader if before.duty == "answer" else None
            said += (Utterance(move.locution, move.speaker, hearer, *c) for c in _claims(move, before, after))
    return TeamAttitudes(tuple(said))


def _claims(move: Move, before: Team, after: Team) -> Iterator[tuple[str, bool]]:
    """The propositions that a move states, each with its truth value."""
    content = move.content
    if move.locution == "concede":
        yield _is_answer(before, before.winner), not before.fallen
    elif move.locution == "challenge" and content.rival:
        yield _prefers(before, move.speaker, content.rival, before.winner), True
    elif move.locution == "challenge":
        yield _is_answer(before, before.winner), before.fallen
    elif move.locution == "assert":
        yield from _asserted(move, before, after)
    elif move.locution == "announce":
        yield from _announced(move, before, after)


def _asserted(move: Move, before: Team, after: Team) -> Iterator[tuple[str, bool]]:
    said, name = move.content, move.speaker
    if said.declines:
        yield f"{'knows' if said.declines == 'unknown' else 'tells'}({name}, request {before.prompt})", False
    if said.goal:
        yield f"goal({name}, {said.goal})", True
    for pattern in said.abilities.patterns if said.abilities else ():
        yield f"performs({name}, {pattern})", True
    for number in (*said.backs, *range(len(before.table) + 1, len(after.table) + 1)):
        proposer, claim = after.motion(number).proposer, _is_answer(after, number)
        reported = before.duty == "shortlist" and proposer != name
        yield f"believes({proposer}, {claim})" if reported else claim, True
    for place, tier in enumerate(said.ranking, 1):
        for number in tier:
            yield _is_answer(before, number), True
            yield from ((_prefers(before, name, number, n), True) for t in said.ranking[place:] for n in t)
    for belief in (belief for belief in said.beliefs if belief.claim):
        plain = belief.claim in ("true", "false")
        yield belief.about if plain else f"{belief.about} is {belief.claim}", belief.claim != "false"
    if said.thesis:
        yield _is_answer(before, before.winner), said.thesis.holds
        if said.thesis.prefers:
            yield _prefers(before, name, said.thesis.prefers, before.winner), True


def _announced(move: Move, before: Team, after: Team) -> Iterator[tuple[str, bool]]:
    said = move.content
    if said.kind == "goal":
        yield f"intention({said.intention.goal})", True
    elif said.kind == "count":
        yield f"won({before.motion(said.candidate).label})", True
    elif said.kind == "decision":
        yield _is_answer(before, said.candidate), True
    # A setback or a repair takes back earlier decisions.
    undone = {*before.decided.values(), before.commitment} - {*after.decided.values(), after.commitment}
    yield from ((_is_answer(before, number), False) for number in sorted(filter(None, undone)))
    if after.commitment != before.commitment:
        for number in filter(None, (before.commitment, after.commitment)):
            yield f"constitute({after.motion(number).label})", number == after.commitment


def _is_answer(team: Team, number: int | None) -> str:
    """The proposition that a candidate answers the question of its deliberation."""
    motion = team.motion(number)
    return f"{'allocation' if motion.phase == 'repair' else motion.phase}({motion.label})"


def _prefers(team: Team, agent: str, better: int | None, worse: int | None) -> str:
    return f"prefer({agent}, {team.motion(better).label}, {team.motion(worse).label})"
