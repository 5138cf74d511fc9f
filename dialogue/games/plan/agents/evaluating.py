"""The moves of evaluation: questioning a proposal, defending one, and conceding."""

from contextlib import nullcontext

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import StatedNorm
from dialogue.games.plan import wording
from dialogue.games.plan.agents.hearing import Doubt, Hearing
from dialogue.games.plan.agents.strategies import Strategy
from dialogue.games.plan.agents.view import AgentView
from dialogue.games.plan.protocol.content import Query, Statement, Verdict
from dialogue.games.plan.protocol.selection import unperformed
from dialogue.games.plan.protocol.settling import outweighed, outweighed_after, unstated
from dialogue.games.plan.protocol.state import Duty
from dialogue.questions.catalogue import QUESTIONS
from dialogue.questions.question import Subject
from dialogue.questions.scheme import as_steps
from dialogue.referee.move import Move
from planning.errors import PlanmootError, Undecided
from planning.model.norm import Forbid, Norm
from planning.words import capital, listed


def evaluate(view: AgentView, hearing: Hearing, strategy: Strategy) -> Move:
    """A respondent's next question. If no question is left, or a fatal one was asked, its verdict instead."""
    fatal = [doubt for doubt in hearing.doubts if doubt.fatal]
    if not any(map(hearing.was_asked, fatal)):
        for doubt in strategy(hearing):
            if not hearing.was_asked(doubt) and view.allows(move := ask(view, hearing, doubt)):
                return move
    if fatal or not hearing.works:
        fault = None if hearing.works else next((d.fault for d in fatal if d.fault), hearing.run.faults[0])
        reason = fault.message if fault else _explanation(hearing, fatal[0])
        return _defeat(view, "reject_proposal", fault.norm if fault else None, reason)
    # The plan works, but perhaps only at later times.
    if hearing.postponed is not None:
        text = f"{wording.postponement(view.entry.plan, hearing.postponed)} Can it wait?"
        query = Query(view.entry.number, schedule=as_steps(hearing.postponed))
        if view.allows(move := view.say("question", query, text, "CQAT-05")):
            return move
        reason = f"{view.entry.label} would have to wait, and the rules do not let me ask that."
        return view.say("reject_proposal", Verdict(view.entry.number), reason)
    return _defeat_if_unperformed(view, hearing, "reject_proposal") or accept(view, hearing)


def ask(view: AgentView, hearing: Hearing, doubt: Doubt) -> Move:
    """The move that states a doubt: a challenge if the doubt has evidence, and otherwise a question."""
    beliefs = (doubt.difference.own,) if doubt.difference else ()
    # A norm is invoked only if it decides the matter.
    norm = doubt.fault.norm if doubt.fault and doubt.fatal else None
    query = Query(
        proposal=hearing.entry.number,
        steps=doubt.subject.steps,
        time=doubt.subject.time,
        beliefs=beliefs,
        norm=StatedNorm.of(norm) if norm else None,
        fatal=doubt.fatal,
        terms=view.terms(beliefs, norm),
    )
    has_evidence = doubt.fatal or doubt.fault or doubt.risk or any(belief.claim for belief in beliefs)
    locution = "challenge" if has_evidence else "question"
    return view.say(locution, query, _explanation(hearing, doubt), doubt.question.id)


def accept(view: AgentView, hearing: Hearing) -> Move:
    """The move that accepts the proposal.

    It names any demoted values, since they lower a plan's rank but do not defeat the plan.
    """
    entry, offer = view.entry, view.offer(hearing.run, view.entry.plan)
    demoted = [value.name for value in view.party.prefers if offer.values[value.name] == "-"]
    question, text = None, entry.label
    if entry.proponent == view.name:
        text += " still works for me"
    elif demoted:
        question = "CQSE-01" if demoted[0] == view.party.prefers[0].name else "CQSE-02"
        text += f" works, though it demotes {listed(demoted)}"
    return view.say("accept_proposal", Verdict(entry.number, offer), text, question)


def _defeat_if_unperformed(view: AgentView, hearing: Hearing, locution: str) -> Move | None:
    """The move that defeats the proposal because nobody performs one of its steps, or None.

    Only the last agent to evaluate a plan knows all the offers. Its move invokes a norm that forbids the step for
    all.
    """
    state, entry = view.state, view.entry
    if not state.needs_performers or any(agent not in entry.offers for agent in state.others(view.name)):
        return None
    offers = {**entry.offers, view.name: view.offer(hearing.run, entry.plan)}
    if (found := unperformed(entry.plan, offers.values())) is None:
        return None
    step, pattern = found
    reason = f"None of us performs step {step} {entry.plan.step(step).action}."
    return _defeat(view, locution, Forbid("no-performer", pattern), reason)


def reconsider(view: AgentView, hearing: Hearing) -> Move:
    """The proponent's verdict on its own proposal, after its beliefs or the plan's times have changed."""
    entry, later = view.entry, hearing.postponed
    if hearing.run.valid:
        return _defeat_if_unperformed(view, hearing, "retract_proposal") or accept(view, hearing)
    if later is not None:
        text = f"{entry.label}: {wording.postponement(entry.plan, later)}"
        return view.say("assert", Statement(entry.number, schedule=as_steps(later)), text, "CQAT-06")
    fault = hearing.run.faults[0]
    return _defeat(view, "retract_proposal", fault.norm, fault.message)


def _defeat(view: AgentView, locution: str, norm: Norm | None, reason: str) -> Move:
    """A rejection or retraction of the proposal. It invokes the norm that the plan breaks, if there is one."""
    stated = StatedNorm.of(norm) if norm else None
    verdict = Verdict(view.entry.number, norm=stated, terms=view.terms((), norm))
    return view.say(locution, verdict, f"{view.entry.label}: {reason}")


def defend(view: AgentView) -> Move:
    """The proponent's reply to a question: a concession, a retraction, its evidence, or its model's answer."""
    state, prompt = view.state, view.state.turn.prompt
    assert prompt is not None
    query: Query = prompt.content
    number, locution = state.turn.proposal, "justify" if state.turn.duty is Duty.DEFEND else "assert"
    if number is None:  # The question was whether there is another plan.
        return view.say(locution, Statement(), "Propose it, if you have one.", prompt.question)
    beliefs = tuple(view.belief_state.position(belief.about) for belief in query.beliefs)
    if beliefs and state.rules.revises:
        lost = outweighed_after(state, view.name, beliefs)
        if {belief.about for belief in beliefs} <= {settlement.about for settlement in lost}:
            texts = (wording.concession(b, s.final(view.name), s) for b, s in zip(beliefs, lost, strict=True))
            return view.say("retract", Statement(number, beliefs), " ".join(texts))
    elif query.fatal:  # No belief is at stake that a revision could change.
        return view.say("retract_proposal", Verdict(number), view.entry.label)
    text = wording.positions(beliefs) if beliefs else _answer(view, prompt.question or "", query)
    return view.say(locution, Statement(number, beliefs, terms=view.terms(beliefs)), text, prompt.question)


def state_positions(view: AgentView) -> Move:
    """The move that states the agent's positions on the beliefs being settled.

    Its text leaves out gaps, and positions that another agent has already stated at the same level.
    """

    def is_news(belief: Belief) -> bool:
        said = {(other.claim, other.level) for other in view.state.inquiry[belief.about].values()}
        return belief.claim is not None and (belief.claim, belief.level) not in said

    beliefs = tuple(map(view.belief_state.position, unstated(view.state, view.name)))
    text = wording.positions(filter(is_news, beliefs))
    return view.say("assert", Statement(beliefs=beliefs, terms=view.terms(beliefs)), text)


def concede(view: AgentView) -> Move:
    """The move that retracts the agent's outweighed claims."""
    lost = outweighed(view.state, view.name)
    olds = tuple(settlement.positions[view.name] for settlement in lost)
    texts = [wording.concession(old, s.final(view.name), s) for old, s in zip(olds, lost, strict=True)]
    more = f" The same goes for {len(texts) - 3} more." if len(texts) > 3 else ""
    return view.say("retract", Statement(beliefs=olds), " ".join(texts[:3]) + more)


def _answer(view: AgentView, question: str, query: Query) -> str:
    """The answer to a question in the agent's own model, in a few sentences."""
    try:
        with view.search.brief_limit() if view.state.rules.refines else nullcontext():
            answer = QUESTIONS[question].answer(view.case(view.entry), Subject(query.steps, query.time))
        return " ".join(answer.because[:3])
    except Undecided:
        return "I find neither a way to do that, nor a proof that there is none."
    except PlanmootError as error:
        return str(error)


def _explanation(hearing: Hearing, doubt: Doubt) -> str:
    """The text that explains a doubt."""
    label = hearing.entry.label
    steps = listed(doubt.subject.steps)
    noun = "steps" if len(doubt.subject.steps) > 1 else "step"
    plain = f"On {f'{noun} {steps} of ' if steps else ''}{label}: {doubt.question.text}"
    if risk := doubt.risk:
        return f"Could {label} bear the uncertain durations? {wording.danger(risk)}"
    if witness := doubt.witness:
        gain = wording.difference(hearing.run, witness.run, hearing.mind.party.values)
        asked = wording.edit_question(witness.edit, hearing.run.plan, label) or f"{plain} I have other times."
        return f"{asked} {gain if hearing.entry.live else 'It would then work.'}".strip()
    if difference := doubt.difference:
        own, step = difference.own, hearing.step_needing(difference.about)
        if difference.detail:
            source = f" ({own.source})" if own.source else ""
            return f"As I have it ({own.level}), {difference.detail}{source}."
        subject = f"Step {step} of {label}" if step else capital(label)
        verb = "uses" if own.is_action else "needs" if difference.stated.claim == "true" else "rests on"
        return f"{subject} {verb} {difference.about}. {wording.position(own, 'it')}"
    if doubt.fault and (doubt.fatal or not doubt.fault.norm):
        return doubt.fault.message
    if doubt.fatal:
        return " ".join(doubt.question.answer(hearing.case, doubt.subject).because[:3])
    return plain
