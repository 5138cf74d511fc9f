"""Putting beliefs, plans and values into words."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from dialogue.beliefs.belief import Belief, Premise
from dialogue.beliefs.reasons import defeat
from dialogue.beliefs.settlement import Settlement
from dialogue.beliefs.strata import STRATA
from dialogue.beliefs.wording import claim_clause
from dialogue.referee.summary import value_clauses
from dialogue.support.clock import moment
from planning.improvement.edits import Edit, Kind
from planning.model.norm import Value
from planning.model.numbers import approximately
from planning.model.plan import Plan
from planning.model.uncertain import Uncertain
from planning.simulation.run import Run
from planning.simulation.valuation import STATUS_WORDS, Status, measure, threshold_status
from planning.timing.news import News
from planning.words import capital, counted, listed

if TYPE_CHECKING:
    from planning.uncertainty.assessment import Risk

_HOW_I_KNOW = {"observed": "I observed", "reported": "I was told", "assumed": "I assume"}
_HOW_I_KNEW = {
    "observed": "I had observed",
    "reported": "I had only been told",
    "assumed": "I had only assumed",
}


def position(belief: Belief, subject: str | None = None) -> str:
    """What the speaker believes and how it knows, with its source as evidence."""
    if belief.claim is None:
        return f"I know nothing of {subject or belief.about}."
    how = "In my model" if _is_unsourced(belief) else f"{_HOW_I_KNOW[belief.level]} that"
    how = f"I heard from {listed(belief.heard_from)} that" if belief.heard_from else how
    text = f"{how} {claim_clause(belief, subject)}{f' ({belief.source})' if belief.source else ''}."
    return f"{text} My reasons: {'; '.join(map(_reason, belief.reasons))}." if belief.reasons else text


def _is_unsourced(belief: Belief) -> bool:
    """Whether the belief has the default level and names no source. Nobody need have told its holder of it."""
    return belief.level == "reported" and not belief.source


def _reason(premise: Premise) -> str:
    levels = {stratum: level for level, stratum in STRATA.items()}
    return f"{premise.formula} ({levels.get(premise.stratum, f'stratum {premise.stratum}')})"


def positions(beliefs: Iterable[Belief], most: int = 4) -> str:
    """The first `most` positions, and a count of the rest."""
    held = [position(belief) for belief in beliefs]
    return " ".join(held[:most]) + (f" And {len(held) - most} more." if len(held) > most else "")


def concession(old: Belief, new: Belief, settlement: Settlement) -> str:
    """What a speaker says when a settlement replaces its `old` belief with the `new` one."""
    if any(belief.reasons for belief in settlement.positions.values()):
        return f"{defeat(old, settlement.positions.values())} I now believe that {claim_clause(new)}."
    if old.is_action:
        return f"I give up my definition of {old.about}, which was {old.level}, and take the other."
    how = "I had it" if _is_unsourced(old) else _HOW_I_KNEW[old.level]
    how = f"I had only heard from {listed(old.heard_from)}" if old.heard_from else how
    return f"{how} that {claim_clause(old)}. I now believe that {claim_clause(new, 'it')}."


def summary(plan: Plan, values: Mapping[str, Status]) -> str:
    """A plan in one line: its steps, its end, and the values that it promotes and demotes."""
    actions = [str(step.action) for step in plan.steps]
    steps = " ".join(actions) or "do nothing"
    if len(actions) > 6:
        steps = f"{len(actions)} steps, from {actions[0]} to {actions[-1]}"
    return "; ".join([steps, f"ends at {moment(plan.makespan)}", *value_clauses(values)])


def postponement(old: Plan, new: Plan) -> str:
    """The first step that has to wait, and when the plan then ends."""
    kept = {(step.action, step.start) for step in new.steps}
    end = f"The plan then ends at {moment(new.makespan)}."
    for number, step in enumerate(old.steps, 1):
        if (step.action, step.start) not in kept:
            start = min(s.start for s in new.steps if s.action == step.action and s.start > step.start)
            return f"In this order, step {number} {step.action} cannot start before {moment(start)}. {end}"
    return f"Some steps need other durations. {end}"


def edit_question(edit: Edit, plan: Plan, label: str) -> str | None:
    """The question that an edit of this plan answers, in the plan's own names. None if only times change."""
    steps = (f"step {number} {plan.step(number).action}" for number in edit.steps)
    first, second = next(steps, ""), next(steps, "")
    new = listed(filter(None, edit.calls), 2)
    more = f" and {counted(len(edit.steps) - 1, 'more step')}" if second else ""
    return {
        Kind.DROP: f"Does {label} need {first}?",
        Kind.SUBSTITUTE: f"Could {new} take the place of {first}{more} in {label}?",
        Kind.INSERT: f"Could {label} have {new} {f'before {first}' if first else 'at its end'}?",
        Kind.OVERLAP: f"Could {first} and {second} of {label} overlap?",
        Kind.SWAP: f"Could {second} of {label} come before {first}?",
        Kind.EXCHANGE: f"Could {first} and {second} of {label} change places?",
        Kind.SEPARATE: f"Could {first} and {second} of {label} run one after the other?",
        Kind.STRETCH: f"Could {first} of {label} last longer?",
        Kind.SHORTEN: f"Could {first} of {label} be shorter?",
    }.get(edit.kind)


def opening(goal: str, uncertain: Sequence[Uncertain]) -> str:
    """What an agent says as it enters: its goal, and the durations that it holds to be uncertain."""
    text = f"I want {goal}." if len(goal) < 200 else f"I want {goal[:160]} ..."
    ranges = listed((f"{pattern} takes {own}" for pattern, own in uncertain), 3)
    return f"{text} As I see it, {ranges}." if uncertain else text


def danger(risk: "Risk") -> str:
    """The durations that break a plan, without the norms or the windows that they run into."""
    return f"{risk.because[1]} {chance(risk.on_time)}"


def chance(on_time: float) -> str:
    """A plan with no guarantee is never said to work every time."""
    share = f"about {on_time:.0%}" if on_time < 0.995 else "nearly all"
    return f"It works in {share} of the outcomes."


def news(said: News, broken: Iterable[int], plan: Plan) -> str:
    """What an agent reports of a running plan, and a sentence on each running step that the news has `broken`."""

    def step(number: int) -> str:
        return f"step {number} {plan.step(number).action}"

    items = [f"{step(number)} cannot be done" for number in said.fails]
    items += [f"{step(number)} takes {approximately(duration)}" for number, duration in said.took.items()]
    items += [f"{step(number)} starts at {moment(time)}" for number, time in said.starts.items()]
    items += [f"I observe {text}" for _, text in said.observed]
    failed = (f"{capital(step(n))} cannot go on, so it has failed and counts as not begun." for n in broken)
    return " ".join([f"It is now {moment(said.now)}{f', and {listed(items, 4)}' if items else ''}.", *failed])


def difference(old: Run, new: Run, values: Mapping[str, Value]) -> str:
    """A sentence on each value on which the `new` run differs from the `old`. It is empty if there is none."""
    clauses = []
    for name, value in sorted(values.items()):
        before, after = measure(old, value), measure(new, value)
        if before is not None and after is not None and approximately(before) != approximately(after):
            clauses.append(f"{name} is {approximately(after)} instead of {approximately(before)}")
        elif (sign := threshold_status(new, value)) and sign != threshold_status(old, value):
            clauses.append(f"{name} is {STATUS_WORDS[sign]}")
    return f"Then {listed(clauses)}." if clauses else ""
