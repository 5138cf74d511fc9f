"""`planmoot check`: read a model, and judge a plan in it."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NoReturn

import click

from dialogue.cli.models import GivenModel, by_agent, models_and_plan, the_plan
from dialogue.cli.news import GivenNews, news_options
from dialogue.cli.options import finish, json_option, tolerance_option
from dialogue.display.costs import due_json, due_lines, payments_text
from dialogue.support.clock import moment
from planning.model.norm import Value
from planning.model.numbers import decimal
from planning.model.plan import Plan
from planning.model.task import preference_values
from planning.simulation.known_times import end_of_all_work
from planning.simulation.run import Run
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.valuation import STATUS_WORDS, measure, threshold_status
from planning.words import counted, listed

if TYPE_CHECKING:
    from dialogue.results.result import Result


@click.command("check")
@models_and_plan(required=False)
@news_options()
@tolerance_option
@json_option
def command(models: Sequence[GivenModel], rest: Sequence[str], news: GivenNews, tolerance: Fraction) -> None:
    """Read a model, and find every fault of a plan.

    PLAN may be a planner's whole log: its last plan counts. With no PLAN, only the model is read.
    With --scenario the plan is valid only if it is valid for every agent, norms included. With --scenario and no
    PLAN, it also finds what will keep the models from meeting. With --result each agent's own durations count.
    """
    result = models[0].result
    if not rest and not result:
        if news:
            raise click.UsageError("News about a running plan needs a plan.")
        _check_models(models)
    plan = the_plan(models, rest)
    models = news.informing(models, plan)
    if result:
        _check_result(result, models[0], plan if rest or news else None, tolerance)
    runs = [check(model.task, plan, tolerance) for model in models]
    finish(
        lambda: _data(models, runs),
        lambda: _text(models, ["\n".join(_verdict(*pair)) for pair in zip(models, runs, strict=True)]),
        status=0 if all(run.valid for run in runs) else 1,
    )


def _check_result(result: "Result", model: GivenModel, plan: Plan | None, tolerance: Fraction) -> NoReturn:
    """One verdict for all the final models, on another plan or else on each agent's own `agreed.plan`."""
    whole = with_own_durations(model.task, result.plan if plan is None else plan, tolerance)
    if plan is None:
        runs = result.runs()
    else:
        names = [result.agent or "the handovers"] if result.is_private else list(result.runs())
        runs = {
            n: with_own_durations(task, plan, tolerance) for n, task in zip(names, model.finals, strict=True)
        }
    if result.is_private and not result.agent and plan is None:
        # This answer is for all to see. Of a party's own run it says only that it fails.
        faults = [_hidden_fault(run, name) for name, run in runs.items() if run.faults] + _faults(whole, None)
    else:
        faults = [fault for name, run in runs.items() for fault in _faults(run, name)]

    if faults:
        lines = [f"The plan is invalid: {counted(len(faults), 'fault')}."]
        lines += [f"  {f['question']:9}{f.get('agent', 'the handovers')}: {f['message']}" for f in faults]
    else:
        whom, end = f" for {listed(runs, 12)}" if runs else "", end_of_all_work(whole.task, whole.plan)
        lines = [
            f"The plan is valid{whom}: {counted(len(whole.plan.steps), 'step')}, ending at {moment(end)}."
        ]
    data = _result(model, whole) | {"valid": not faults, "faults": faults}
    if plan is None and not faults and (account := result.account):
        lines, data = lines + [f"  {line}" for line in account.lines()], data | account.as_json()
    elif not faults:
        lines += (f"  {line}" for line in due_lines(whole, result.money))
    if result.payments and plan is None:
        data["payments"] = dict(result.payments)
        lines += [] if result.agent else [f"  {payments_text(result.payments, result.money)}"]
    finish(lambda: data, lambda: "\n".join(lines), status=1 if faults else 0)


def _hidden_fault(run: Run, agent: str) -> dict[str, Any]:
    message = f"It fails in its own model. See --agent {agent}."
    blank = dict.fromkeys(("step", "id", "condition", "culprit"))
    return _faults(run, agent)[-1] | blank | {"values": {}, "message": message}


def _check_models(models: Sequence[GivenModel]) -> NoReturn:
    found = []
    if scenario := models[0].scenario:
        from dialogue.scenario.meeting import mismatches

        found = mismatches(scenario)
    is_blocked = any(mismatch.blocks for mismatch in found)
    without_plan: dict[str, Any] = {"valid": True, "makespan": None, "metric": None, "faults": []}
    among = {"valid": not is_blocked, "mismatches": [one._asdict() for one in found]} if scenario else {}
    lines = [f"{'error' if mismatch.blocks else 'warning'}: {mismatch.message}" for mismatch in found]
    finish(
        lambda: by_agent(models, [without_plan] * len(models)) | among,
        lambda: "\n".join([_text(models, list(map(_contents, models))), *lines]),
        status=int(is_blocked),
    )


def _data(models: Sequence[GivenModel], runs: Sequence[Run]) -> dict[str, Any]:
    results = [_result(model, run) for model, run in zip(models, runs, strict=True)]
    faults = [fault for result in results for fault in result["faults"]]
    return {**by_agent(models, results), "valid": not faults, "faults": faults}


def _result(model: GivenModel, run: Run) -> dict[str, Any]:
    result: dict[str, Any] = {
        "valid": run.valid,
        "makespan": run.makespan,
        "metric": measure(run, Value("metric", run.task.problem.metric)) if run.valid else None,
        "faults": _faults(run, model.agent),
    }
    if run.task.preferences:
        result["violated"] = dict(run.violated)
    result |= due_json(run)
    if model.agent:
        result["values"] = {
            value.name: {"status": threshold_status(run, value), "measure": measure(run, value)}
            for value in (model.prefers if run.valid else ())
        }
    return result


def _faults(run: Run, agent: str | None) -> list[dict[str, Any]]:
    ids, whose = run.task.step_ids(run.plan), {"agent": agent} if agent else {}
    return [{**fault.as_json(), "id": fault.step and ids[fault.step - 1], **whose} for fault in run.faults]


def _text(models: Sequence[GivenModel], texts: Sequence[str]) -> str:
    pairs = zip(models, texts, strict=True)
    return "\n".join(f"{model.agent}: {text}" if model.agent else text for model, text in pairs)


def _contents(model: GivenModel) -> str:
    task, problem = model.task, model.task.problem
    counts = {
        "action": len(task.domain.actions),
        "object": len(task.objects),
        "fact": len(problem.facts),
        "fluent": len(problem.values),
        "timed literal": len(problem.timed),
        "timed value": len(problem.timed_values),
        "derived predicate": len(task.domain.derived),
        "preference": len(preference_values(task)),
        "constraint": len(task.domain.constraints + problem.constraints),
        "norm": len(task.norms) - len(task.due_times),
        "due time": len(task.due_times),
    }
    contents = ", ".join(counted(count, noun) for noun, count in counts.items() if count or noun == "action")
    return f"Problem {problem.name} of domain {task.domain.name} is well formed: {contents}."


def _verdict(model: GivenModel, run: Run) -> Iterator[str]:
    if not run.valid:
        yield f"The plan is invalid: {counted(len(run.faults), 'fault')}."
        yield from (f"  {fault.question:9}{fault.message}" for fault in run.faults)
        return
    yield f"The plan is valid: {counted(len(run.plan.steps), 'step')}, ending at {moment(run.makespan)}."
    if metric := run.task.problem.metric:
        yield f"  metric: {_value_text(run, Value('metric', metric))}"
    if run.task.preferences:
        violated = (f"{name} ({n} times)" if n > 1 else name for name, n in run.violated.items() if n)
        yield f"  violated preferences: {listed(violated, 20) or 'none'}"
    for value in model.prefers if model.agent else ():
        if value != Value("metric", metric):
            yield f"  {value.name}: {_value_text(run, value)}"
    yield from (f"  {line}" for line in due_lines(run, model.money))


def _value_text(run: Run, value: Value) -> str:
    parts = [STATUS_WORDS[sign]] if (sign := threshold_status(run, value)) else []
    if value.measure:
        amount = measure(run, value)
        what = "the metric, with the charges for lateness" if value.adds_lateness else value.measure
        parts.append(f"{'undefined' if amount is None else decimal(amount)} ({what})")
    return ", ".join(parts) or STATUS_WORDS["="]
