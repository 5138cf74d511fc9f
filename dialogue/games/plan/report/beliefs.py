"""The parts of a report that show how beliefs were settled."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.settlement import Settlement
from dialogue.beliefs.wording import claim_clause
from dialogue.display.report import Brief, Cell, Line, Row, Section, Table
from dialogue.games.plan.settled import Revision
from dialogue.referee.move import Move
from dialogue.support.names import name_list
from planning.words import listed

BY_LEVEL = "Observed outweighs reported, which outweighs assumed."


@dataclass(frozen=True)
class BeliefTables:
    """`moves` has the number of the move that stated each position, by the agent, the topic and the claim."""

    settled: Mapping[str, Settlement]
    moves: Mapping[tuple[str, str, str | None], int]

    @classmethod
    def of(cls, settled: Mapping[str, Settlement], said: Iterable[tuple[Move, Belief]]) -> "BeliefTables":
        """Of the moves that state a position, the first counts. One that says it in words goes before the others."""
        worded_first = sorted(said, key=lambda pair: (pair[1].about not in pair[0].text, pair[0].id))
        return cls(settled, {(m.speaker, b.about, b.claim): m.id for m, b in reversed(worded_first)})

    def changed_minds(self, revisions: Iterable[Revision]) -> Brief:
        """Who gave up which beliefs. Changes that the same agents made on the same evidence share a line."""
        changes: dict[Belief, list[Revision]] = {}
        for revision in revisions:
            changes.setdefault(revision.new, []).append(revision)
        groups: dict[tuple[str, tuple[Cell, ...]], list[Revision]] = {}
        for new, same in changes.items():
            evidence = tuple(cell._replace(move=None, about="") for cell in self._witnesses(new))
            groups.setdefault((name_list(each.agent for each in same), evidence), []).append(same[0])
        lines = []
        for (agents, _), (first, *others) in groups.items():
            is_plain = (
                not others and not first.new.is_action and len({r.old.claim for r in changes[first.new]}) == 1
            )
            before = f", after believing that {_former(first)}" * is_plain
            accepted = listed(_accepted(revision.new) for revision in (first, *others))
            lines.append(Line(agents, f"accepted {accepted}{before}.", self._witnesses(first.new)))
        return Brief("Who changed their mind", lines, "Nobody.")

    def against(self, settlement: Settlement, agent: str) -> list[Cell]:
        """The evidence of those who differ from this agent on the topic."""
        own, positions = settlement.final(agent).claim, settlement.positions.items()
        return [
            self._evidence(other, belief)._replace(text=f"{other} disputes {settlement.about}")
            for other, belief in positions
            if belief.claim not in (None, own)
        ]

    def revised(self, revisions: Iterable[Revision]) -> Table:
        rows: list[Row] = [
            [Cell(agent), Cell(about, "code"), _claim(old, old.level), _claim(new), self._witnesses(new)]
            for agent, about, old, new in revisions
        ]
        return Table(
            "Changed their minds", ["Agent", "About", "Believed", "Now believes", "On the word of"], rows
        )

    def disputed(self, disagreements: Iterable[Settlement]) -> Table:
        rows = [
            [Cell(dispute.about, "code"), _claim(belief), self._evidence(agent, belief)]
            for dispute in disagreements
            for agent, belief in dispute.positions.items()
        ]
        return Table("Still in dispute", ["About", "Position", "Held by"], rows)

    def learned(self, gaps: Iterable[tuple[str, str]]) -> Table:
        rows: list[Row] = [
            [Cell(agent), Cell(about, "code"), _claim(new), self._witnesses(new)]
            for agent, about in gaps
            for new in [self.settled[about].final(agent)]
        ]
        return Table("Gaps filled", ["Agent", "About", "Learned", "On the word of"], rows, len(rows) > 4)

    def _evidence(self, agent: str, belief: Belief) -> Cell:
        source = f"\N{LEFT DOUBLE QUOTATION MARK}{belief.source}\N{RIGHT DOUBLE QUOTATION MARK}"
        said = self.moves.get((agent, belief.about, belief.claim))
        return Cell(f"{agent}: {belief.level}", "", source if belief.source else "", said, belief.about)

    def _witnesses(self, new: Belief) -> list[Cell]:
        return [
            self._evidence(agent, belief) for agent, belief in self.settled[new.about].holders(new).items()
        ]


def section_of(tables: Sequence[Table], rule: str = BY_LEVEL) -> Section:
    """The section on beliefs, with those of the tables that have rows."""
    tables = [table for table in tables if table.rows]
    return Section("Beliefs", rule if tables else "No belief was in question.", tables)


def _claim(belief: Belief, note: str = "") -> Cell:
    if belief.definition:
        return Cell(" ".join(belief.definition.split()), "code", note)
    return Cell(claim_clause(belief, "it"), note=note)


def _accepted(belief: Belief) -> str:
    return f"another definition of {belief.about}" if belief.is_action else f"that {claim_clause(belief)}"


def _former(revision: Revision) -> str:
    is_now_limited = revision.old.claim == "true" and revision.new.is_timed
    return "it always holds" if is_now_limited else claim_clause(revision.old, "it")
