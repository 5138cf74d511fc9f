"""The moves of evaluation: questioning a proposal, defending one, and conceding."""

from dialogue.agents import speech
from dialogue.agents.hearing import Doubt, Hearing, case_of
from dialogue.agents.seat import Seat
from dialogue.agents.strategies import Strategy
from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import StatedNorm, terms_for
from dialogue.beliefs.terms import Terms
from dialogue.protocol.content import Query, Statement, Verdict
from dialogue.protocol.game import Duty
from dialogue.protocol.referee import Move
from dialogue.protocol.selection import unperformed
from dialogue.protocol.settling import outweighed, stating, unstated
from dialogue.questions.question import Case, Subject
from dialogue.registry import QUESTIONS
from dialogue.scheme import as_steps
from planning.errors import PlanmootError
from planning.model.norm import Always, Forbid
from planning.simulation.run import Fault
from planning.words import capital, listed


def hear(seat: Seat, seed: int) -> Hearing:
    return Hearing(seat.mind, seat.game, seat.entry, _case(seat), seat.run(seat.entry.plan), seed)


def _case(seat: Seat) -> Case:
    """One case serves for all the questions on a proposal, while the agent's model and library stay the same."""
    entry, run, library, last = seat.entry, seat.run(seat.entry.plan), seat.library, seat.repertoire.case
    if (
        last is None
        or last.run is not run
        or last.proposal is not entry.proposal
        or last.library is not library
    ):
        last = seat.repertoire.case = case_of(seat.mind, seat.game, entry, run, library)
    return last


def evaluate(seat: Seat, hearing: Hearing, strategy: Strategy) -> Move:
    """The next question, or once there is none or one has proved fatal, the verdict."""
    fatal = [doubt for doubt in hearing.doubts if doubt.fatal]
    if not any(map(hearing.was_asked, fatal)):
        for doubt in strategy(hearing):
            if not hearing.was_asked(doubt) and seat.allows(move := put(seat, hearing, doubt)):
                return move
    if fatal or not hearing.works:
        fault = None if hearing.works else next((d.fault for d in fatal if d.fault), hearing.run.faults[0])
        reason = fault.message if fault else _grounds(hearing, fatal[0])
        verdict = Verdict(seat.entry.number, norm=_norm(fault), terms=_norm_terms(seat, fault))
        return seat.say("reject_proposal", verdict, f"{seat.entry.label}: {reason}")
    if hearing.postponed is not None:
        text = f"{speech.postponement(seat.entry.plan, hearing.postponed)} Can it wait?"
        query = Query(seat.entry.number, schedule=as_steps(hearing.postponed))
        if seat.allows(move := seat.say("question", query, text, "CQAT-05")):
            return move
        reason = f"{seat.entry.label} would have to wait, and the rules do not let me ask that."
        return seat.say("reject_proposal", Verdict(seat.entry.number), reason)
    return _for_want_of_a_performer(seat, hearing, "reject_proposal") or accept(seat, hearing)


def put(seat: Seat, hearing: Hearing, doubt: Doubt) -> Move:
    """A doubt with evidence behind it is a challenge. One without is a question."""
    beliefs = (doubt.difference.own,) if doubt.difference else ()
    fault = doubt.fault if doubt.fatal else None  # A norm is invoked only when it decides the matter.
    query = Query(
        proposal=seat.entry.number,
        steps=doubt.subject.steps,
        time=doubt.subject.time,
        beliefs=beliefs,
        norm=_norm(fault),
        fatal=doubt.fatal,
        terms=seat.terms(beliefs) if beliefs else _norm_terms(seat, fault),
    )
    evidence = doubt.fatal or doubt.fault or any(belief.claim for belief in beliefs)
    return seat.say(
        "challenge" if evidence else "question", query, _grounds(hearing, doubt), doubt.question.id
    )


def accept(seat: Seat, hearing: Hearing) -> Move:
    """A side effect or a better alternative lowers a plan's rank and does not defeat it, so it is said here."""
    entry, offer = seat.entry, seat.offer(hearing.run, seat.entry.plan)
    demoted = [value.name for value in seat.mind.party.prefers if offer.values[value.name] == "-"]
    question, text = None, entry.label
    if entry.proponent == seat.name:
        text += " still works for me"
    elif demoted:
        question = "CQSE-01" if demoted[0] == seat.mind.party.prefers[0].name else "CQSE-02"
        text += f" works, though it demotes {listed(demoted)}"
    return seat.say("accept_proposal", Verdict(entry.number, offer), text, question)


def _for_want_of_a_performer(seat: Seat, hearing: Hearing, locution: str) -> Move | None:
    """The last agent to judge a plan knows all the offers. If a step has no performer, it bars that step for all."""
    game, entry = seat.game, seat.entry
    if not game.needs_performers or any(agent not in entry.offers for agent in game.others(seat.name)):
        return None
    offers = {**entry.offers, seat.name: seat.offer(hearing.run, entry.plan)}
    if (found := unperformed(entry.plan, offers.values())) is None:
        return None
    step, pattern = found
    norm = StatedNorm.of(Forbid("no-performer", pattern))
    verdict = Verdict(entry.number, norm=norm, terms=terms_for(seat.mind.task, (), (), pattern.args))
    text = f"{entry.label}: None of us performs step {step} {entry.plan.step(step).action}."
    return seat.say(locution, verdict, text)


def reconsider(seat: Seat, hearing: Hearing) -> Move:
    """The proponent's own verdict, after its beliefs or the plan's times have changed."""
    entry = seat.entry
    if hearing.run.valid:
        return _for_want_of_a_performer(seat, hearing, "retract_proposal") or accept(seat, hearing)
    if hearing.postponed is not None:
        text = f"{entry.label}: {speech.postponement(entry.plan, hearing.postponed)}"
        return seat.say(
            "assert", Statement(entry.number, schedule=as_steps(hearing.postponed)), text, "CQAT-06"
        )
    fault = hearing.run.faults[0]
    verdict = Verdict(entry.number, norm=_norm(fault), terms=_norm_terms(seat, fault))
    return seat.say("retract_proposal", verdict, f"{entry.label}: {fault.message}")


def defend(seat: Seat) -> Move:
    """The proponent's reply: a concession, its evidence, or the answer from its own model."""
    game, prompt = seat.game, seat.game.turn.prompt
    assert prompt is not None
    query: Query = prompt.content
    number, locution = game.turn.proposal, "justify" if game.turn.duty is Duty.DEFEND else "assert"
    if number is None:
        return seat.say(locution, Statement(), "Propose it, if you have one.", prompt.question)
    beliefs = tuple(seat.mind.position(belief.about) for belief in query.beliefs)
    claims = {belief.about: belief.claim for belief in beliefs}
    if (
        beliefs
        and game.fair
        and (lost := outweighed(stating(game, seat.name, beliefs).committing(seat.name, claims), seat.name))
    ):
        olds = tuple(belief for belief in beliefs if any(s.about == belief.about for s in lost))
        if len(olds) == len(beliefs):
            text = " ".join(
                speech.concession(old, s.final(seat.name), s) for old, s in zip(olds, lost, strict=True)
            )
            return seat.say("retract", Statement(number, olds), text)
    if query.fatal and not (beliefs and game.fair):
        return seat.say("retract_proposal", Verdict(number), seat.entry.label)
    text = speech.positions(beliefs) if beliefs else _answer(seat, prompt.question or "", query)
    return seat.say(locution, Statement(number, beliefs, terms=seat.terms(beliefs)), text, prompt.question)


def state_positions(seat: Seat) -> Move:
    """Positions on the beliefs being settled. A gap is not read out, nor is an echo that is no firmer."""

    def is_news(belief: Belief) -> bool:
        said = seat.game.inquiry[belief.about].values()
        return belief.claim is not None and all(
            (b.claim, b.level) != (belief.claim, belief.level) for b in said
        )

    beliefs = tuple(map(seat.mind.position, unstated(seat.game, seat.name)))
    text = speech.positions(filter(is_news, beliefs))
    return seat.say("assert", Statement(beliefs=beliefs, terms=seat.terms(beliefs)), text)


def concede(seat: Seat) -> Move:
    lost = outweighed(seat.game, seat.name)
    olds = tuple(settlement.positions[seat.name] for settlement in lost)
    texts = [speech.concession(old, s.final(seat.name), s) for old, s in zip(olds, lost, strict=True)]
    more = f" The same goes for {len(texts) - 3} more." if len(texts) > 3 else ""
    return seat.say("retract", Statement(beliefs=olds), " ".join(texts[:3]) + more)


def _answer(seat: Seat, question: str, query: Query) -> str:
    try:
        return " ".join(QUESTIONS[question].answer(_case(seat), Subject(query.steps, query.time)).because[:3])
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
        return f"{need} {verb} {difference.about}. {speech.position(difference.own, 'it')}"
    if doubt.fault and (doubt.fatal or not doubt.fault.norm):
        return doubt.fault.message
    if doubt.fatal:
        return " ".join(doubt.question.answer(hearing.case, doubt.subject).because[:3])
    steps = listed(doubt.subject.steps)
    return f"On {f'step {steps} of ' if steps else ''}{label}: {doubt.question.text}"


def _norm(fault: Fault | None) -> StatedNorm | None:
    return StatedNorm.of(fault.norm) if fault and fault.norm else None


def _norm_terms(seat: Seat, fault: Fault | None) -> Terms:
    norm = fault.norm if fault else None
    conditions = [norm.condition] if isinstance(norm, Always) else []
    return terms_for(seat.mind.task, (), conditions, norm.pattern.args if isinstance(norm, Forbid) else ())
