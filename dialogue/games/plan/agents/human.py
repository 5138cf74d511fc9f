"""A person plays one side, choosing among the legal moves. Their own model gives the hints."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from dialogue.beliefs.wording import claim_clause
from dialogue.games.plan import wording
from dialogue.games.plan.agents import evaluating, proposing
from dialogue.games.plan.agents.agent import Agent
from dialogue.games.plan.agents.hearing import Doubt, Hearing
from dialogue.games.plan.agents.view import AgentView
from dialogue.games.plan.protocol.content import Amendment, Farewell, Statement, Verdict
from dialogue.games.plan.protocol.state import Duty, PlanState
from dialogue.questions.catalogue import QUESTIONS
from dialogue.questions.question import SHAPES
from dialogue.referee.loop import Console
from dialogue.referee.move import Move
from dialogue.referee.protocol import PROTOCOLS, Refusal, referee
from dialogue.referee.transcript import line
from dialogue.scenario.belief_state import BeliefState
from planning.errors import PlanmootError
from planning.limits import paused
from planning.words import printable

_AMENDMENTS_OFFERED = 5


class MenuItem(NamedTuple):
    """A move that the person may choose, with a hint to show beside it."""

    move: Move
    hint: str = ""


class Human:
    """A person at a console. The person's agent hears every move, updates the model, and suggests the first option."""

    def __init__(self, agent: Agent, console: Console) -> None:
        self.agent, self.console = agent, console

    @property
    def belief_state(self) -> BeliefState:
        return self.agent.belief_state

    def hear(self, move: Move, state: PlanState) -> None:
        self.agent.hear(move, state)
        if move.text:
            self.console.show(line(move, _verb(state, move), max(map(len, state.context.agents))))

    def speak(self, state: PlanState) -> Move:
        """Ask the person for a move. If the only legal move has no text, it is made without asking."""
        view, suggested = self.agent.view(state), self.agent.speak(state)
        hearing = view.hearing(view.entry) if state.turn.duty in (Duty.EVALUATE, Duty.RECONSIDER) else None
        first = MenuItem(suggested, "what your agent would say")
        options = _legal(state, [first, *_other_options(view, hearing)])
        if len(options) == 1 and not suggested.text:
            return suggested
        options = _legal(state, [*options, MenuItem(view.say("leave_dialogue", Farewell(), "I am leaving."))])
        labels = [_label(state, option) for option in options]
        if state.turn.duty is Duty.EVALUATE:
            labels.append("asks another question ...")
        with paused():
            while True:
                self.console.show(f"\nYour move, {view.name}." + (f" {_verdict(hearing)}" if hearing else ""))
                if (index := self._pick("Move", labels)) < len(options):
                    return options[index].move
                if hearing and (move := self._another_question(view, hearing)):
                    return move

    def _pick(self, prompt: str, labels: Sequence[str]) -> int:
        for number, label in enumerate(labels, 1):
            self.console.show(f"{number:4}. {label}")
        return self.console.choose(prompt, len(labels)) - 1

    def _another_question(self, view: AgentView, hearing: Hearing) -> Move | None:
        """Let the person pick any question and its steps. Returns None if it is illegal, or if they go back."""
        plan = hearing.run.plan
        questions = [q for q in QUESTIONS.values() if plan.steps or not SHAPES[q.takes].steps]
        question = questions[self._pick("Question", [f"{q.id:9} {q.text}" for q in questions])]
        labels = list(map(str, plan.steps))
        steps = tuple(self._pick("Step", labels) + 1 for _ in range(SHAPES[question.takes].steps))
        doubt = Doubt(question, question.about(plan, steps))
        option = MenuItem(evaluating.ask(view, hearing, doubt), _own_answer(hearing, doubt))
        if not _legal(view.state, [option]):
            self.console.show("The rules do not let you ask that now.")
            return None
        return None if self._pick("Move", [_label(view.state, option), "back"]) else option.move


def _other_options(view: AgentView, hearing: Hearing | None) -> Iterator[MenuItem]:
    """The moves to offer besides the agent's own suggestion. Some may be illegal."""
    state, (_, duty, number, prompt) = view.state, view.state.turn
    if hearing:
        for doubt in hearing.doubts if duty is Duty.EVALUATE else ():
            yield MenuItem(evaluating.ask(view, hearing, doubt), _own_answer(hearing, doubt))
        hint = "" if hearing.run.valid else "it fails in your model"
        yield MenuItem(evaluating.accept(view, hearing), hint)
    if number:
        verdict, label = Verdict(number), view.entry.label
        yield MenuItem(view.say("reject_proposal", verdict, f"{label}: I will not have it."))
        yield MenuItem(view.say("retract_proposal", verdict, label))
    if duty is Duty.TABLE:
        for run in sorted(view.library, key=view.score):
            if move := proposing.next_proposal(view, state, proposing.Choice(new=(run,))):
                yield MenuItem(move)
        for entry in state.accepted:
            if (move := proposing.back_plans(view, proposing.Choice(on_table=(entry.number,)))).content.backs:
                yield MenuItem(move, wording.summary(entry.plan, view.statuses(view.run(entry.plan))))
        yield MenuItem(proposing.back_plans(view, proposing.Choice()))
    elif duty is Duty.AMEND:
        hearing = view.hearing(view.entry)
        for doubt in hearing.amendments[:_AMENDMENTS_OFFERED]:
            if doubt.witness:
                hint = evaluating.ask(view, hearing, doubt).text
                yield MenuItem(proposing.proposal(view, doubt.witness.run, view.entry), hint)
        yield MenuItem(view.say("assert", Statement(number)))
    elif duty is Duty.WEIGH and prompt:
        amendment = Amendment(prompt.content.proposal, prompt.content.actions)
        yield MenuItem(view.say("accept_action", amendment, "to that"))
        yield MenuItem(view.say("reject_action", amendment, "to that"))
    elif duty is Duty.RANK:
        tiers = proposing.ranking(view).content.ranking
        for first in (number for tier in tiers for number in tier):
            rest = (tuple(number for number in tier if number != first) for tier in tiers)
            ranking = Statement(ranking=((first,), *filter(None, rest)))
            yield MenuItem(view.say("assert", ranking, f"I prefer {state.entry(first).label} to the rest."))


def _legal(state: PlanState, options: Sequence[MenuItem]) -> list[MenuItem]:
    """The options that the referee allows, without those that differ only in their words."""
    found: list[MenuItem] = []
    for option in options:
        try:
            referee(PROTOCOLS[state.context.protocol], state, option.move)
        except Refusal:
            continue
        if all(replace(other.move, text=option.move.text) != option.move for other in found):
            found.append(option)
    return found


def _verb(state: PlanState, move: Move) -> str:
    return PROTOCOLS[state.context.protocol].locutions[move.locution].verb


def _label(state: PlanState, option: MenuItem) -> str:
    move, hint = option
    said = "  ".join(filter(None, (_verb(state, move), move.question, move.text))) if move.text else "passes"
    adds_nothing = hint in ("", f"your model: {move.text}")
    return printable(said) + ("" if adds_nothing else f"\n        [{printable(hint)}]")


def _verdict(hearing: Hearing) -> str:
    fault = "works." if hearing.run.valid else f"fails. {hearing.run.faults[0].message}"
    return printable(f"In your model {hearing.entry.label} {fault}")


def _own_answer(hearing: Hearing, doubt: Doubt) -> str:
    """The hint for a question: what the proposal claims, or the answer in the person's own model."""
    if doubt.difference:
        theirs = doubt.difference.stated
        return f"the proposal has it that {claim_clause(theirs)}, as {theirs.level}" if theirs.claim else ""
    try:
        return f"your model: {' '.join(doubt.question.answer(hearing.case, doubt.subject).because[:2])}"
    except PlanmootError as error:
        return f"your model: {error}"
