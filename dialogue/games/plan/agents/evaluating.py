"""The moves of evaluation: questioning a proposal, defending one, and conceding."""

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import StatedNorm, terms_for
from dialogue.beliefs.terms import Terms
from dialogue.games.plan import wording
from dialogue.games.plan.agents.hearing import Doubt, Hearing, case_of
from dialogue.games.plan.agents.strategies import Strategy
from dialogue.games.plan.agents.view import View
from dialogue.games.plan.protocol.content import Query, Statement, Verdict
from dialogue.games.plan.protocol.selection import unperformed
from dialogue.games.plan.protocol.settling import outweighed, stating, unstated
from dialogue.games.plan.protocol.state import Duty
from dialogue.questions.catalogue import QUESTIONS
from dialogue.questions.question import Case, Subject
from dialogue.questions.scheme import as_steps
from dialogue.referee.move import Move
from planning.errors import PlanmootError
from planning.model.norm import Always, Forbid
from planning.simulation.run import Fault
from planning.words import capital, listed


def hear(view: View, seed: int) -> Hearing:
    return Hearing(view.belief_state, view.state, view.entry, _case(view), view.run(view.entry.plan), seed)


def _case(view: View) -> Case:
    """One case serves for all the questions on a proposal, while the agent's model and library stay the same."""
    entry, run, library, last = view.entry, view.run(view.entry.plan), view.library, view.plan_store.case
    if (
        last is None
        or last.run is not run
        or last.proposal is not entry.proposal
        or last.library is not library
    ):
        last = view.plan_store.case = case_of(view.belief_state, view.state, entry, run, library)
    return last


def evaluate(view: View, hearing: Hearing, strategy: Strategy) -> Move:
    """The next question, or once there is none or one has proved fatal, the verdict."""
    fatal = [doubt for doubt in hearing.doubts if doubt.fatal]
    if not any(map(hearing.was_asked, fatal)):
        for doubt in strategy(hearing):
            if not hearing.was_asked(doubt) and view.allows(move := put(view, hearing, doubt)):
                return move
    if fatal or not hearing.works:
        fault = None if hearing.works else next((d.fault for d in fatal if d.fault), hearing.run.faults[0])
        reason = fault.message if fault else _grounds(hearing, fatal[0])
        verdict = Verdict(view.entry.number, norm=_norm(fault), terms=_norm_terms(view, fault))
        return view.say("reject_proposal", verdict, f"{view.entry.label}: {reason}")
    if hearing.postponed is not None:
        text = f"{wording.postponement(view.entry.plan, hearing.postponed)} Can it wait?"
        query = Query(view.entry.number, schedule=as_steps(hearing.postponed))
        if view.allows(move := view.say("question", query, text, "CQAT-05")):
            return move
        reason = f"{view.entry.label} would have to wait, and the rules do not let me ask that."
        return view.say("reject_proposal", Verdict(view.entry.number), reason)
    return _for_want_of_a_performer(view, hearing, "reject_proposal") or accept(view, hearing)


def put(view: View, hearing: Hearing, doubt: Doubt) -> Move:
    """A doubt with evidence behind it is a challenge. One without is a question."""
    beliefs = (doubt.difference.own,) if doubt.difference else ()
    fault = doubt.fault if doubt.fatal else None  # A norm is invoked only when it decides the matter.
    query = Query(
        proposal=view.entry.number,
        steps=doubt.subject.steps,
        time=doubt.subject.time,
        beliefs=beliefs,
        norm=_norm(fault),
        fatal=doubt.fatal,
        terms=view.terms(beliefs) if beliefs else _norm_terms(view, fault),
    )
    evidence = doubt.fatal or doubt.fault or any(belief.claim for belief in beliefs)
    return view.say(
        "challenge" if evidence else "question", query, _grounds(hearing, doubt), doubt.question.id
    )


def accept(view: View, hearing: Hearing) -> Move:
    """A side effect or a better alternative lowers a plan's rank and does not defeat it, so it is said here."""
    entry, offer = view.entry, view.offer(hearing.run, view.entry.plan)
    demoted = [value.name for value in view.belief_state.party.prefers if offer.values[value.name] == "-"]
    question, text = None, entry.label
    if entry.proponent == view.name:
        text += " still works for me"
    elif demoted:
        question = "CQSE-01" if demoted[0] == view.belief_state.party.prefers[0].name else "CQSE-02"
        text += f" works, though it demotes {listed(demoted)}"
    return view.say("accept_proposal", Verdict(entry.number, offer), text, question)


def _for_want_of_a_performer(view: View, hearing: Hearing, locution: str) -> Move | None:
    """The last agent to judge a plan knows all the offers. If a step has no performer, it bars that step for all."""
    state, entry = view.state, view.entry
    if not state.needs_performers or any(agent not in entry.offers for agent in state.others(view.name)):
        return None
    offers = {**entry.offers, view.name: view.offer(hearing.run, entry.plan)}
    if (found := unperformed(entry.plan, offers.values())) is None:
        return None
    step, pattern = found
    norm = StatedNorm.of(Forbid("no-performer", pattern))
    verdict = Verdict(entry.number, norm=norm, terms=terms_for(view.belief_state.task, (), (), pattern.args))
    text = f"{entry.label}: None of us performs step {step} {entry.plan.step(step).action}."
    return view.say(locution, verdict, text)


def reconsider(view: View, hearing: Hearing) -> Move:
    """The proponent's own verdict, after its beliefs or the plan's times have changed."""
    entry = view.entry
    if hearing.run.valid:
        return _for_want_of_a_performer(view, hearing, "retract_proposal") or accept(view, hearing)
    if hearing.postponed is not None:
        text = f"{entry.label}: {wording.postponement(entry.plan, hearing.postponed)}"
        return view.say(
            "assert", Statement(entry.number, schedule=as_steps(hearing.postponed)), text, "CQAT-06"
        )
    fault = hearing.run.faults[0]
    verdict = Verdict(entry.number, norm=_norm(fault), terms=_norm_terms(view, fault))
    return view.say("retract_proposal", verdict, f"{entry.label}: {fault.message}")


def defend(view: View) -> Move:
    """The proponent's reply: a concession, its evidence, or the answer from its own model."""
    state, prompt = view.state, view.state.turn.prompt
    assert prompt is not None
    query: Query = prompt.content
    number, locution = state.turn.proposal, "justify" if state.turn.duty is Duty.DEFEND else "assert"
    if number is None:
        return view.say(locution, Statement(), "Propose it, if you have one.", prompt.question)
    beliefs = tuple(view.belief_state.position(belief.about) for belief in query.beliefs)
    claims = {belief.about: belief.claim for belief in beliefs}
    if (
        beliefs
        and state.rules.revises
        and (lost := outweighed(stating(state, view.name, beliefs).committing(view.name, claims), view.name))
    ):
        olds = tuple(belief for belief in beliefs if any(s.about == belief.about for s in lost))
        if len(olds) == len(beliefs):
            text = " ".join(
                wording.concession(old, s.final(view.name), s) for old, s in zip(olds, lost, strict=True)
            )
            return view.say("retract", Statement(number, olds), text)
    if query.fatal and not (beliefs and state.rules.revises):
        return view.say("retract_proposal", Verdict(number), view.entry.label)
    text = wording.positions(beliefs) if beliefs else _answer(view, prompt.question or "", query)
    return view.say(locution, Statement(number, beliefs, terms=view.terms(beliefs)), text, prompt.question)


def state_positions(view: View) -> Move:
    """Positions on the beliefs being settled. A gap is not read out, nor is an echo that is no firmer."""

    def is_news(belief: Belief) -> bool:
        said = view.state.inquiry[belief.about].values()
        return belief.claim is not None and all(
            (b.claim, b.level) != (belief.claim, belief.level) for b in said
        )

    beliefs = tuple(map(view.belief_state.position, unstated(view.state, view.name)))
    text = wording.positions(filter(is_news, beliefs))
    return view.say("assert", Statement(beliefs=beliefs, terms=view.terms(beliefs)), text)


def concede(view: View) -> Move:
    lost = outweighed(view.state, view.name)
    olds = tuple(settlement.positions[view.name] for settlement in lost)
    texts = [wording.concession(old, s.final(view.name), s) for old, s in zip(olds, lost, strict=True)]
    more = f" The same goes for {len(texts) - 3} more." if len(texts) > 3 else ""
    return view.say("retract", Statement(beliefs=olds), " ".join(texts[:3]) + more)


def _answer(view: View, question: str, query: Query) -> str:
    try:
        return " ".join(QUESTIONS[question].answer(_case(view), Subject(query.steps, query.time)).because[:3])
    except PlanmootError as error:
        return str(error)


def _grounds(hearing: Hearing, doubt: Doubt) -> str:
    label = hearing.entry.label
    if doubt.difference:
        difference, step = doubt.difference, hearing.step_needing(doubt.difference.about)
        if difference.detail:
            source = f" ({difference.own.source})" if difference.own.source else ""
            return f"As I have it ({difference.own.level}), {difference.detail}{source}."
        need = f"Step {step} of {label}" if step else capital(label)
        verb = (
            "uses"
            if difference.own.is_action
            else "needs"
            if difference.stated.claim == "true"
            else "rests on"
        )
        return f"{need} {verb} {difference.about}. {wording.position(difference.own, 'it')}"
    if doubt.fault and (doubt.fatal or not doubt.fault.norm):
        return doubt.fault.message
    if doubt.fatal:
        return " ".join(doubt.question.answer(hearing.case, doubt.subject).because[:3])
    steps = listed(doubt.subject.steps)
    return f"On {f'step {steps} of ' if steps else ''}{label}: {doubt.question.text}"


def _norm(fault: Fault | None) -> StatedNorm | None:
    return StatedNorm.of(fault.norm) if fault and fault.norm else None


def _norm_terms(view: View, fault: Fault | None) -> Terms:
    norm = fault.norm if fault else None
    conditions = [norm.condition] if isinstance(norm, Always) else []
    return terms_for(
        view.belief_state.task, (), conditions, norm.pattern.args if isinstance(norm, Forbid) else ()
    )
