"""Nothing that a release offered to programs goes away. Run this module to add what is new to the list."""

import dataclasses
import inspect
import json
import shutil
import tempfile
from contextlib import chdir
from functools import cached_property
from pathlib import Path

import click

import dialogue
import planning
from dialogue.cli import planmoot
from dialogue.server.app import make_app
from tests.dialogue.games.handover.firms import random_job
from tests.support import CASES, run

LIST = Path(__file__).parent / "released" / "surface.txt"
MODEL = "bakery/domains/bakery/domain.pddl bakery/baker.pddl"
RUNS = [
    f"check {MODEL} bakery/gas.plan",
    f"timing {MODEL} bakery/gas.plan",
    f"timing {MODEL} bakery/gas.plan --any-order",
    f"ask {MODEL} bakery/gas.plan CQAT-06 --step 4",
    f"why {MODEL} bakery/gas.plan --instead bakery/wood.plan",
    f"repair {MODEL} bakery/gas.plan --now 10 --took 1=35",
    f"risk {MODEL} bakery/gas.plan --vary 1=15..35 --deadline 70",
    f"risk {MODEL} bakery/gas.plan --vary 1=15..75",
    f"perturb {MODEL} --plan bakery/gas.plan --out planted",
    f"split {CASES}/multi-agent/domain.pddl {CASES}/multi-agent/problem.pddl --out split",
    "check {0}/domain.pddl {0}/problem.pddl {0}/plan.plan".format(CASES / "language/preference"),
    f"plans {MODEL} -k 1 --engine cat",
    "argue haulage/stored.toml",
    "argue firms/scenario.toml --out agreed",
    "repair --result agreed --now 0 --starts 1=20",
    "reconvene agreed --now 0 --starts 1=20",
    "argue late/scenario.toml",
    "check --scenario firms/scenario.toml",
    "team haulage/stored.toml",
    "negotiate barter/scenario.toml",
    "experiment experiment/grid.toml --out again --jobs 1",
    "report argue.json",
    "questions",
]
BY_NAME = {
    "values",
    "disclosed",
    "commitments",
    "holds",
    "intentions",
    "content",
    "positions",
    "social_plan",
    "ends",
    "agents",
    "percentiles",
    "violated",
}
"""Fields whose keys are the user's names, or that have a schema of their own."""


def parameters(owner, function):
    """A parameter that can be given by position has its place in the line, so that moving it shows too."""
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name != "self" and not parameter.name.startswith("_"):
            named = parameter.kind is parameter.KEYWORD_ONLY
            yield f"{owner}({'*' if named else place}: {parameter.name})"
            if parameter.default is not parameter.empty:
                yield f"{owner}({parameter.name} is optional)"


def python_lines():
    for package in (planning, dialogue):
        for name in package.__all__:
            thing, owner = getattr(package, name), f"{package.__name__}.{name}"
            yield owner
            if inspect.isfunction(thing) or dataclasses.is_dataclass(thing):
                yield from parameters(owner, thing)
            for base in thing.__mro__ if inspect.isclass(thing) else ():
                if base.__module__.startswith(("planning", "dialogue")):
                    yield from member_lines(owner, base)


def member_lines(owner, kind):
    yield from (f"{owner}.{name}" for name in inspect.get_annotations(kind) if not name.startswith("_"))
    for name, member in vars(kind).items():
        if not name.startswith("_") and isinstance(member, property | cached_property | classmethod):
            yield f"{owner}.{name}"
        elif not name.startswith("_") and inspect.isfunction(member):
            yield from (f"{owner}.{name}", *parameters(f"{owner}.{name}", member))


def option_lines():
    for name in planmoot.list_commands(None):
        yield f"planmoot {name}"
        for option in planmoot.get_command(None, name).params:
            for flag in option.opts if isinstance(option, click.Option) else ():
                yield f"planmoot {name} {flag}"
                yield from (
                    f"planmoot {name} {flag} {choice}" for choice in getattr(option.type, "choices", ())
                )


def fields(path, value):
    for item in value if isinstance(value, list) else ():
        yield from fields(path, item)
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield f"{path}.{key}"
        if key not in BY_NAME:
            yield from fields(f"{path}.{key}", inner)


def json_lines():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(LIST.with_name("db971e7"), ".", dirs_exist_ok=True)
        for example in ("bakery", "barter"):
            dialogue.copy_example(example, example)
        job = random_job(1)
        job.write(Path("firms"))
        job.firms["ann"].table = "[[agents.ann.norms]]\ndeadline = 0.5"
        job.write(Path("late"))
        planner = "sh -c 'cat \"$0\"' bakery/gas.plan {domain} {problem}"
        for line in RUNS:
            words = [planner if word == "cat" else word for word in line.split()]
            yield from fields(f"planmoot {words[0]} --json ", json.loads(run(*words, "--json").stdout))


def route_lines():
    description = make_app(None).openapi()
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{method.upper()} {path}")
            yield from (f"{route} {parameter['name']}" for parameter in operation.get("parameters", ()))
    for name, schema in description["components"]["schemas"].items():
        yield from (f"schema {name}", *(f"schema {name}.{key}" for key in schema.get("properties", ())))


def surface():
    return {*python_lines(), *option_lines(), *json_lines(), *route_lines()}


def test_the_public_surface_only_grows_and_is_listed():
    listed, present = set(LIST.read_text().splitlines()), surface()
    assert sorted(listed - present) == [], "Programs written against a release need these."
    assert sorted(present - listed) == [], "If these are meant to be public, run python -m tests.test_surface"


CALLS = {
    "argue": [dialogue.argue],
    "example": [dialogue.copy_example],
    "check": [planning.check],
    "plans": [planning.plan_library],
    "timing": [planning.schedule, planning.best_order],
    "ask": [dialogue.ask],
    "questions": [dialogue.QUESTIONS.values],
    "why": [planning.why],
    "repair": [planning.repair_plan],
    "risk": [planning.risk],
    "reconvene": [dialogue.Result.reconvening],
    "perturb": [dialogue.perturb],
    "split": [dialogue.split],
    "experiment": [dialogue.run_experiment],
    "team": [dialogue.deliberate],
    "negotiate": [dialogue.negotiate, dialogue.bargain, dialogue.assess_claim],
    "learn": [dialogue.learn],
    "serve": [dialogue.serve],
    "join": [dialogue.join],
    "report": [dialogue.write_report],
    "export": [dialogue.export],
}


def test_each_command_is_an_exported_call():
    assert [name for name in planmoot.list_commands(None) if not CALLS.get(name)] == []


if __name__ == "__main__":
    LIST.write_text("".join(f"{line}\n" for line in sorted({*LIST.read_text().splitlines(), *surface()})))
