"""`planmoot risk`: what durations that nobody controls can do to a plan."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import ceil, floor
from typing import TYPE_CHECKING, Any

import click

from dialogue.cli.models import GivenModel, by_agent, models_and_plan, the_plan, under_headings, with_ids
from dialogue.cli.news import GivenNews, deadline_option, news_options
from dialogue.cli.options import (
    epsilon_option,
    finish,
    json_option,
    log_option,
    seed_option,
    time,
    tolerance_option,
)
from dialogue.display.costs import amount
from dialogue.support.clock import moment
from planning.model.numbers import approximately, decimal, rounded
from planning.model.uncertain import DurationRange
from planning.words import counted, listed

if TYPE_CHECKING:
    from planning.uncertainty.assessment import Risk
    from planning.uncertainty.varied_plan import StepRule, Wait

_MOST_STEPS, _MOST_ROWS = 5, 200


def _ranges(
    _context: click.Context, _option: click.Parameter, texts: Sequence[str]
) -> dict[str, list[Fraction]]:
    ranges = {}
    for text in texts:
        step, equals, span = (part.strip() for part in text.rpartition("="))
        if not (equals and step) or span.count("..") not in (1, 2) or "..." in span:
            raise click.BadParameter(f"{text} is not a step and a range, such as 2=10..25 or 2=10..12..25.")
        if step in ranges:
            raise click.BadParameter(f"{step} is given twice.")
        ranges[step] = list(map(time, span.split("..")))
    return ranges


def _svg(_context: click.Context, _option: click.Parameter, path: str | None) -> str | None:
    if path is not None and not path.lower().endswith(".svg"):
        raise click.BadParameter(f"{path} must end in .svg.")
    return path


@click.command("risk")
@models_and_plan()
@click.option(
    "--vary",
    multiple=True,
    metavar="STEP=LOW..HIGH",
    callback=_ranges,
    help="STEP is an id, a number or a pattern. LOW..LIKELIEST..HIGH gives a peak. May be repeated.",
)
@deadline_option
@news_options()
@click.option("--outcomes", type=int, default=20_000, show_default=True, metavar="N", help="How many to try.")
@seed_option
@click.option("--plot", metavar="FILE.svg", callback=_svg, help="Write the spread of the plan's end.")
@tolerance_option
@epsilon_option
@log_option
@json_option
def command(
    models: Sequence[GivenModel], rest: Sequence[str], news: GivenNews, plot: str | None, **options: Any
) -> None:
    """Show what can be promised of a plan if the world chooses some of its durations.

    With --scenario or --result, the agents' uncertain durations and differing estimates are varied too.
    Any answer has the status 0. It is 1 if the plan is wrong in more than its times.
    """
    from dialogue.display.risk import is_uncertain
    from planning.timing import NoSchedule
    from planning.uncertainty.assessment import risk, worst_of

    plan = the_plan(models, rest)
    if not options["vary"] and not any(is_uncertain(model.task, plan) for model in models):
        raise click.UsageError("No duration of this plan is uncertain. Give --vary STEP=LOW..HIGH.")
    if plot:
        from dialogue.report.risk_plot import SIGNATURE, write_risk_plot
        from planning.outputs import check_file

        check_file(plot, SIGNATURE)
    try:
        risks = [risk(model.task, plan, **options) for model in news.informing(models, plan)]
    except NoSchedule as error:
        because = ("The plan is invalid, whatever its durations are.", *error.because)
        data = {"guarantee": "none", "worst_makespan": None, "on_time": 0, "because": because}
        finish(lambda: data, lambda: "\n  ".join(because), status=1)
    worst = worst_of(risks)
    if plot:
        write_risk_plot(worst, plot)
    notes = _agreed_end(models[0], worst) if not rest else []
    finish(
        lambda: with_ids(by_agent(models, [each.as_json() for each in risks]) | worst.as_json(), worst.ids),
        lambda: under_headings(models, (_lines(each, notes) for each in risks)),
    )


def _agreed_end(model: GivenModel, risk: "Risk") -> list[str]:
    """For a result: how often it ends as agreed, which its pages say too."""
    from dialogue.display.risk import PlanRisk

    if model.result is None:
        return []
    end, deadline = model.result.makespan, risk.deadline
    if deadline is None or deadline >= end:
        return [PlanRisk(risk, end).in_time]
    if moment(deadline) != moment(end):
        return []
    return [
        f"With the gaps between its steps, the agreed plan ends just after that. Try --deadline {decimal(end)}."
    ]


def _lines(risk: "Risk", notes: Sequence[str]) -> Iterator[str]:
    from dialogue.display.risk import chance_sentences

    ids, names = risk.ids, risk.titles
    verdict, *reasons = risk.because
    doubt = ", not proved" if risk.guarantee != "none" and not risk.proved else ""
    yield f"Guarantee: {risk.guarantee}{doubt}. {verdict}"
    yield from (f"  {reason}" for reason in reasons)
    if risk.narrowed:
        ranges = (f"step {ids[number - 1]} took {_inside(own)}" for number, own in risk.narrowed.items())
        yield f"  There would be a guarantee if {listed(ranges)}."
    yield f"\n{chance_sentences(risk)}"
    ends = (f"{percent}% by {moment(end)}" for percent, end in risk.round_percentiles.items())
    yield f"  {', '.join(ends)}"
    yield from notes
    if risk.lateness:
        yield "\nA due time with a price breaks no plan, so the guarantee does not cover it:"
    for due, chance, charge in sorted(risk.lateness, key=lambda one: -one.charge):
        missed = (
            f"{chance:.1%} of the outcomes, at a mean cost of {amount(charge)}"
            if chance
            else "no outcome tried"
        )
        yield f"  {due.condition} by {moment(due.time)} is missed in {missed}."
    if steps := [step for step in risk.steps[:_MOST_STEPS] if step.influence >= 0.05]:
        yield "\nThe steps that matter most, by the correlation of their durations:"
        yield "  step  with the end  with failure"
        for step in steps:
            takes = f"{names[step.step - 1]} takes {step.range}"
            failure = f"{step.on_failure:.2f}" if 0 < risk.on_time < 1 else ""
            yield f"  {ids[step.step - 1]:>4}  {step.on_end:12.2f}  {failure:>12}  {takes}"
    rows = [
        f"{ids[n - 1]:>4}  {moment(start):>8}  {names[n - 1]}" for n, start in enumerate(risk.safe_starts, 1)
    ]
    rows += [f"{ids[rule.step - 1]:>4}  {names[rule.step - 1]} {_rule(rule, ids)}" for rule in risk.rules]
    if rows:
        safe = "always safe" if risk.proved else "safe, as far as that goes"
        yield "\nThe rule for each step:" if risk.rules else f"\nStart times that are {safe}:"
        yield from (f"  {row}" for row in rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        yield f"  And {counted(len(rows) - _MOST_ROWS, 'more row')}, which --json has."


def _inside(own: DurationRange) -> DurationRange:
    """The range in round figures, if that takes little from it."""
    low, high = Fraction(ceil(own.shortest * 10), 10), Fraction(floor(own.longest * 10), 10)
    return DurationRange(low, high) if own.width >= 2 else own


def _rule(rule: "StepRule", ids: Sequence[str]) -> str:
    parts = [f"it is {moment(rule.not_before)}"] if rounded(rule.not_before) else []
    parts += [_wait(wait, ids[wait.step - 1]) for wait in rule.waits]
    return f"{rule.moment}s as soon as {listed(parts, 20)}" if parts else f"{rule.moment}s at once"


def _wait(wait: "Wait", step_id: str) -> str:
    if not rounded(wait.lag):
        return f"step {step_id} has {wait.moment}ed"
    passed = f"{approximately(wait.lag)} has passed since step {step_id} {wait.moment}ed"
    return f"either {passed} or that step has ended" if wait.or_its_end else passed
