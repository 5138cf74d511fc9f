"""The charts of a handover dialogue: the shared timeline, and a party's own steps."""

from dataclasses import replace
from fractions import Fraction

from dialogue.display.chart import Bar, Chart, Leeway, deadlines_in, timed_windows
from dialogue.games.handover import wording
from dialogue.games.handover.outcome import HandoverOutcome, window_leeway
from dialogue.games.handover.timeline import Timeline

_SHARED = "A party may start a handover as late as its latest start, if its own steps allow, without telling anyone."
_OWN = "Keep these steps in their order, and start each by its latest start. No other party is then held up."


def shared_chart(outcome: HandoverOutcome, timeline: Timeline) -> Chart:
    """The agreed handovers, or else the nearest plan found, with the latest times that it misses."""
    draft, bars = timeline.draft, []
    for n, placed in enumerate(draft.handovers, 1):
        bar = Bar(
            n, wording.label(placed.handover), placed.start, placed.end, (placed.party,), noun="handover"
        )
        if outcome.agreed:
            bar = replace(bar, id=outcome.ids[n - 1], leeway=outcome.leeway[n - 1])
        bars.append(bar)
    missed = (late for late in draft.late if late.number)
    return Chart(
        "The shared timeline" if outcome.agreed else "The nearest plan found",
        tuple(bars),
        dict(timed_windows({"": timeline.encoding})),
        {f"handover {n} must end": draft.handovers[n - 1].end - amount for amount, _, n in missed},
        now=timeline.common.now or Fraction(0),
        lead=_SHARED if outcome.agreed else "These handovers were not agreed.",
        without_slack="fixed start",
    )


def own_chart(outcome: HandoverOutcome, shared: Chart, party: str) -> Chart:
    """The party's steps, and after them the handovers that they wait for, or that wait for them."""
    own = outcome.own_results[party]
    places = {step.handover: place for place, step in enumerate(own.steps, 1) if step.handover}
    handovers = (shared.bars[number - 1] for number in places)
    near = sorted({other.step for bar in handovers for other in (*shared.awaited(bar), *shared.waiting(bar))})
    places |= {number: place for place, number in enumerate(near, len(own.steps) + 1)}

    def leeway(start: Fraction, latest: Fraction, handover: int | None) -> Leeway:
        awaited = shared.bars[handover - 1].waits_for if handover else ()
        return window_leeway(start, latest, [places[number] for number in awaited if number in places])

    bars = []
    for place, (step, latest, n, step_id) in enumerate(own.steps, 1):
        bar = Bar(place, str(step.action), step.start, step.end, (party,), leeway(step.start, latest, n))
        bars.append(replace(bar, id=step_id, note="handover" if n else "private"))
    for n in near:
        bar, latest = shared.bars[n - 1], outcome.leeway[n - 1].latest_start
        bars.append(replace(bar, step=places[n], leeway=leeway(bar.start, latest, n)))
    title = f"The steps of {party}, and the handovers next to them"
    return replace(shared, title=title, bars=tuple(bars), deadlines=deadlines_in([own.task]), lead=_OWN)
