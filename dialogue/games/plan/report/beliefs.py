"""The tables of a report that show how beliefs were settled."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.settlement import Settlement
from dialogue.beliefs.wording import claim_clause
from dialogue.display.report import Cell, Row, Section, Table
from dialogue.games.plan.settled import Revision

BY_LEVEL = "Observed outweighs reported, which outweighs assumed."


@dataclass(frozen=True)
class BeliefTables:
    """`moves` has the number of the move in which each agent stated its belief on each topic."""

    settled: Mapping[str, Settlement]
    moves: Mapping[tuple[str, str], int]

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
            [Cell("" if index else dispute.about, "code"), _claim(belief), self._evidence(agent, belief)]
            for dispute in disagreements
            for index, (agent, belief) in enumerate(dispute.positions.items())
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
        said = self.moves.get((agent, belief.about))
        return Cell(f"{agent}: {belief.level}", note=source if belief.source else "", move=said)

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
