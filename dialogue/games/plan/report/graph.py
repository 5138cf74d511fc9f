"""The argument graph of a plan dialogue. In its grounded extension, the only plan is the one agreed."""

from collections.abc import Iterator, Mapping

from dialogue.beliefs.wording import claim_clause
from dialogue.games.plan import wording
from dialogue.games.plan.outcome import PlanOutcome
from dialogue.games.plan.protocol.content import Query, Statement
from dialogue.games.plan.protocol.state import PlanState, Tabled
from dialogue.games.plan.report.history import PlanHistory, history_of
from dialogue.referee.graph import ArgumentGraph
from dialogue.referee.move import Move
from dialogue.referee.summary import value_clauses
from planning.words import listed


def plan_graph(outcome: PlanOutcome) -> ArgumentGraph:
    """The graph of a dialogue's proposals, questions and answers.

    A question attacks its proposal until an answer defeats the question or the asker stops objecting. Of two claims
    on one belief the firmer attacks the other, and tied claims attack each other. A question that leads to an
    amendment is left out, since the amended plan is the argument.
    """
    graph, state, moves = ArgumentGraph(), outcome.game, outcome.record.moves
    history = history_of(outcome.record)
    for entry in state.table:
        text = f"{entry.label}: {wording.summary(entry.proposal.plan, entry.proposal.values)}"
        graph.add(history.first_tabling(entry), text, list(_premises(entry)))
    replies: dict[int | None, list[Move]] = {}
    for move in moves:
        if isinstance(move.content, Statement) and move.locution != "retract":
            replies.setdefault(move.reply_to, []).append(move)
    doubts: dict[int, list[Move]] = {entry.number: [] for entry in state.table}
    for move in moves:
        number = getattr(move.content, "proposal", None)
        if isinstance(move.content, Query) and number and move.id not in history.amending:
            graph.attack(move, history.first_tabling(state.entry(number)))
            if not _add_replies(graph, state, move, replies.get(move.id, [])):
                doubts[number].append(move)
        elif number and move.locution == "accept_proposal":
            text = f"I accept {state.entry(number).label} as things now stand."
            _withdraw_questions(graph, move, doubts[number], text)
        elif move.locution == "leave_dialogue" and state.agreed:
            _withdraw_questions(graph, move, doubts[state.agreed], "I leave, and no longer object.")
        elif move.locution == "close_dialogue" and state.agreed:
            # All have accepted the plan, so any open question was only in search of a better one.
            for doubt in doubts[state.agreed]:
                graph.attack(move, doubt)
            doubts[state.agreed] = []
    _add_defeats(graph, outcome, history, doubts)
    return graph


def _premises(entry: Tabled) -> Iterator[str]:
    scheme = entry.proposal
    if scheme.circumstances:
        yield f"In the current circumstances {listed(map(claim_clause, scheme.circumstances), 20)}."
    yield f"{entry.label} realises the goal {scheme.goal}."
    if clauses := value_clauses(scheme.values):
        yield f"{entry.label} {', and '.join(clauses)}."


def _add_replies(graph: ArgumentGraph, state: PlanState, question: Move, replies: list[Move]) -> bool:
    """Add a question's replies to the graph. Returns whether a reply defeats the question without a tie."""
    asked = {b.about: b.claim for b in question.content.beliefs if b.claim and b.about in state.settled}

    def upheld(move: Move) -> bool:
        claims = {belief.about: belief.claim for belief in move.content.beliefs}
        return all(claims.get(about) in {b.claim for b in state.settled[about].firmest} for about in asked)

    def differs(move: Move) -> bool:
        return any(b.claim not in (None, asked.get(b.about, b.claim)) for b in move.content.beliefs)

    answers = [reply for reply in replies if (differs(reply) if asked else reply.text)]
    stands = bool(asked) and upheld(question)
    for answer in answers:
        if stands:
            graph.attack(question, answer)
        if upheld(answer):
            graph.attack(answer, question)
    return not stands and any(map(upheld, answers))


def _withdraw_questions(graph: ArgumentGraph, move: Move, doubts: list[Move], text: str) -> None:
    """Make the move attack its speaker's own open questions, and remove those from `doubts`."""
    for doubt in [doubt for doubt in doubts if doubt.speaker == move.speaker]:
        graph.add(move, text)
        graph.attack(move, doubt)
        doubts.remove(doubt)


def _add_defeats(
    graph: ArgumentGraph, outcome: PlanOutcome, history: PlanHistory, doubts: Mapping[int, list[Move]]
) -> None:
    """Attack each plan that was not agreed with the move that ended it, unless a question has defeated it already.

    That move is a rejection, a retraction, the proposal of the agreed plan, or the last move of a dialogue without
    agreement.
    """
    state, record = outcome.game, outcome.record
    closed, labels = history.defeats, graph.labels()
    for entry in state.table:
        proposal = history.first_tabling(entry)
        if entry.number in closed:
            move = closed[entry.number]
            concedes = move.locution == "retract_proposal" and move.text == entry.label
            if not (concedes and any(labels[doubt.id] == "in" for doubt in doubts[entry.number])):
                graph.attack(move, proposal)
        elif state.agreed and entry.number != state.agreed:
            graph.attack(history.first_tabling(state.entry(state.agreed)), proposal)
        elif not state.agreed and not state.floor:
            graph.add(record.moves[-1], "We part without agreement.")
            graph.attack(record.moves[-1], proposal)
