"""A program that follows the user docs of a release keeps working, and the API is what those docs show."""

import ast
import inspect
import json
import re
import shutil
from contextlib import chdir
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import click
import pytest

import dialogue
from dialogue.cli import planmoot
from dialogue.server.app import make_app
from tests.api import annotations, classes_behind, exports, is_ours, members, parts, with_subclasses
from tests.dialogue.games.handover.firms import random_job
from tests.pages import ROOT
from tests.shown import shown_in, shown_on_page, user_pages
from tests.support import CASES, RELEASED, SAMPLES, run

SHOWN = ROOT / "tests/released/shown"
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
    f"split {CASES}/multi-agent/domain.pddl {CASES}/multi-agent/problem.pddl --out split",
    "check {0}/domain.pddl {0}/problem.pddl {0}/plan.plan".format(CASES / "language/preference"),
    f"plans {MODEL} -k 1 --engine cat",
    "argue haulage/stored.toml",
    "argue bakery/scenario.toml",
    f"argue {CASES}/dialogues/deadlock/scenario.toml",
    f"argue {CASES}/dialogues/tie-on-duration/scenario.toml",
    "argue firms/scenario.toml --out agreed",
    "repair --result agreed --now 0 --starts 1=20",
    "reconvene agreed --now 0 --starts 1=20",
    "argue late/scenario.toml",
    "argue unspoken.toml",
    "check --scenario lonely.toml",
    f"check --result {SAMPLES}/paid --agent ann",
    "team haulage/stored.toml",
    "team crossed.toml",
    "negotiate barter/scenario.toml",
    "negotiate deal/scenario.toml",
    "experiment experiment/grid.toml --out again --jobs 1",
    f"learn {SAMPLES}/link-exchange-1.toml --runs 1 --jobs 1",
]
"""Between them, these print each JSON field that the docs show."""
AGENTS = "".join(
    f'[agents.{a}{b}]\ndomain = "d.pddl"\nproblem = "p.pddl"\nplans = "n.plan"\nperforms = ["({a})", "({b})"]\n'
    for a, b in ("ac", "bd")
)
FILES = {
    # The order of these four steps cannot be nested: c waits for a and b, and d for b alone.
    "d.pddl": """(define (domain n) (:predicates (a) (b) (c) (d)) (:action a :effect (a)) (:action b :effect (b))
        (:action c :precondition (and (a) (b)) :effect (c)) (:action d :precondition (b) :effect (d)))""",
    "p.pddl": "(define (problem n) (:goal (and (c) (d))))",
    "n.plan": "0: (a)\n0: (b)\n1: (c)\n1: (d)",
    "crossed.toml": AGENTS,
    # The plan obeys the constraint, so it is never invoked. But it takes away the slack of a.
    "s.pddl": """(define (domain s) (:predicates (a) (b))
        (:durative-action a :duration (= ?duration 1) :effect (at end (a)))
        (:durative-action b :duration (= ?duration 9) :effect (at end (b))))""",
    "t.pddl": "(define (problem s) (:goal (and (a) (b))) (:constraints (within 3 (a))))",
    "s.plan": "0: (a) [1]\n0: (b) [9]",
    "unspoken.toml": "".join(
        f'[agents.{name}]\ndomain = "s.pddl"\nproblem = "t.pddl"\nplans = "s.plan"\n' for name in "xy"
    ),
    "lonely.toml": f'{AGENTS}[shared]\npredicates = "unknown"',
}


@pytest.fixture(scope="module")
def json_paths(tmp_path_factory):
    """For each command, the path of keys to each field that it prints."""
    folder, found = tmp_path_factory.mktemp("promise"), {}
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLANMOOT_CACHE", str(folder / "cache"))
        patch.setenv("PLANMOOT_DATA", str(folder / "data"))
        shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
        for example in ("bakery", "barter", "deal"):
            dialogue.copy_example(example, example)
        for name, text in FILES.items():
            Path(name).write_text(text)
        job = random_job(1)
        job.write(Path("firms"))
        job.firms["ann"].table = "[[agents.ann.norms]]\ndeadline = 0.5"
        job.write(Path("late"))
        planner = "sh -c 'cat \"$0\"' bakery/gas.plan {domain} {problem}"
        for line in RUNS:
            words = [planner if word == "cat" else word for word in line.split()]
            found.setdefault(words[0], set()).update(paths_in(json.loads(run(*words, "--json").stdout)))
    return found


def paths_in(value, path=()):
    for item in value if isinstance(value, list) else ():
        yield from paths_in(item, path)
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield (*path, key)
        yield from paths_in(inner, (*path, key))


def holds(line, json_paths):
    """Whether today's product has what a line of `tests/shown.py` says."""
    match line.split():
        case ["import", name]:
            module, _, name = name.rpartition(".")
            return hasattr(import_module(module), name)
        case ["python", *words]:
            return bool(meanings(ast.parse(" ".join(words), mode="eval").body))
        case ["member", subjects, word]:
            return word in (*exports(), "planning", "dialogue") or word in words_around(subjects)
        case ["command", names, *option]:
            return any(has_option(name, *option) for name in names.split(","))
        case ["json", names, field]:
            printed = [path for name in names.split(",") for path in json_paths.get(name, ())]
            return any(is_within(field.split("."), path) for path in printed)
        case ["route", method, path, *word]:
            description = make_app(None).openapi()
            operation = description["paths"].get(path, {}).get(method.lower())
            return operation is not None and set(word) <= set(names_in_schema(operation, description, set()))
    raise ValueError(line)


def meanings(node):
    """What an expression may be: functions, classes, or the types of values. There are none if it cannot work."""
    match node:
        case ast.Name(name) if name in exports():
            thing = exports()[name]
            return [thing if callable(thing) else value_type(name)]
        case ast.Name(name):  # Prose may show a method without its object.
            return [members(kind)[name] for kind in public_classes() if name in members(kind)]
        case ast.Attribute(owner, name):
            kinds = [own for kind in meanings(owner) for own in filter(is_ours, parts(kind))]
            return [members(k)[name] for kind in kinds for k in with_subclasses(kind) if name in members(k)]
        case ast.Subscript(owner):
            return [item for kind in meanings(owner) for item in items_of(kind)]
        case ast.Call(function, arguments, keywords):
            is_method = not (isinstance(function, ast.Name) and function.id in exports())
            given = [None] * (len(arguments) + is_method)
            named = dict.fromkeys(keyword.arg for keyword in keywords)
            callables = [one for one in meanings(function) if accepts(one, given, named)]
            return [one if is_ours(one) else annotations(inspect.unwrap(one))["return"] for one in callables]
    return []


def value_type(name):
    """The declared type of an exported value, such as a registry."""
    stub = (ROOT / "dialogue/__init__.pyi").read_text()
    return annotations(import_module(re.search(rf"from (\S+) import {name} ", stub)[1], "dialogue"))[name]


def items_of(kind):
    own, *inner = parts(kind)
    return inner or [annotations(members(own)["__getitem__"])["return"]]


def accepts(function, given, named):
    if not (inspect.isfunction(function) or is_ours(function)):
        return False
    try:
        inspect.signature(function).bind(*given, **named)
    except TypeError:
        # The docs write `ask(..., any_order=True)` for a call with some arguments left out.
        return bool(named) and given == [None] and set(named) <= set(inspect.signature(function).parameters)
    return True


@cache
def public_classes():
    return classes_behind(exports().values())


def words_around(subjects):
    """The parameters of these functions, and the members of these classes or of what the functions return."""
    things = [exports().get(name) for name in subjects.split(",")]
    if subjects == "*":
        things = [*exports().values(), *public_classes()]
    for thing in things:
        if inspect.isfunction(thing):
            yield from inspect.signature(thing).parameters
            thing = annotations(inspect.unwrap(thing))["return"]
        for kind in filter(is_ours, parts(thing)):
            yield from (name for own in with_subclasses(kind) for name in members(own))


def has_option(name, flag=None, value=None):
    command = planmoot.get_command(None, name) if name in planmoot.list_commands(None) else None
    if command is None or flag is None:
        return command is not None
    for option in command.get_params(click.Context(command)):
        if flag in (*option.opts, *option.secondary_opts):
            return value is None or value in getattr(option.type, "choices", [value])
    return False


def is_within(keys, path):
    rest = iter(path)
    return path[-1] == keys[-1] and all(key in rest for key in keys)


def names_in_schema(schema, description, seen):
    """The parameters and the fields in a part of an OpenAPI description, and in all that it refers to."""
    if isinstance(schema, dict):
        yield from (*schema.get("properties", ()), *([schema["name"]] if "in" in schema else []))
        if (reference := schema.get("$ref")) and reference not in seen:
            seen.add(reference)
            schema = description["components"]["schemas"][reference.rpartition("/")[2]]
            yield from names_in_schema(schema, description, seen)
    for inner in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from names_in_schema(inner, description, seen)


def test_all_that_todays_docs_show_exists(json_paths):
    broken = [line for line in shown_in(ROOT) if not holds(line, json_paths)]
    assert broken == [], (
        "tests/shown.py says what these lines mean. A new JSON field may need a line in RUNS."
    )


@pytest.mark.parametrize("release", sorted(SHOWN.glob("*.txt")), ids=lambda file: file.stem)
def test_all_that_a_releases_docs_showed_exists(release, json_paths):
    assert [line for line in release.read_text().splitlines() if not holds(line, json_paths)] == []


@pytest.mark.parametrize("options", ["--strategy backwards --rules brief", "--rules tender"])
@pytest.mark.parametrize("release", sorted(SHOWN.glob("*.plugin")), ids=lambda file: file.stem)
def test_the_plug_ins_of_a_releases_docs_run(release, options, tmp_path):
    scenario = dialogue.copy_example("bakery", tmp_path)
    done = run("argue", scenario, "--plugin", release, *options.split(), "--out", tmp_path / "out")
    assert (done.exit_code, done.stderr) == (0 if "tender" in options else 1, "")
    assert ("The job goes to" if "tender" in options else "LEGS") in done.stdout


@pytest.mark.parametrize(
    ("page", "right", "wrong"),
    [
        ("```python\nfrom planning import {}\n```", "check", "judge"),
        ("```python\nfrom planning import risk\nrisk(t, p, v, {}=9)\n```", "deadline", "due"),
        ("```python\n>>> from planning import check\n>>> run = check(t, p)\n>>> run.{}\n```", "valid", "ok"),
        ("Call `schedule(task, plan).window(step=1).{}`.", "latest_start", "last"),
        ("Call `read_task({})`.", "domain, problem", "domain"),
        ("It is `outcome.plan.{}`.", "steps", "legs"),
        ("In Python, `check(task, plan)` has `{}`.", "faults", "errors"),
        ("```sh\nplanmoot {} D P\n```", "check", "judge"),
        ("```sh\nplanmoot check D P \\\n  {}\n```", "--json", "--yaml"),
        ("Run `planmoot export r --format {}`.", "apx", "pdf"),
        ("Run `planmoot check`.\n\n| Option | Meaning |\n|---|---|\n| `{} T` | x |", "--now", "--when"),
        ("Run `planmoot argue`.\n\n| JSON field | Is |\n|---|---|\n| `plan` | `{{{}}}` |", "steps", "moves"),
        ("Run `planmoot check`. `--json` has `{}`.", "valid", "agreed"),
        ("| Route | Job |\n|---|---|\n| `GET /v1/{}` | x |", "seat", "chair"),
        ("| Route | Job |\n|---|---|\n| `GET /v1/seat` | its `{}` |", "timeout", "tokens"),
    ],
)
def test_a_page_that_shows_what_does_not_exist_fails(page, right, wrong, json_paths):
    def verdicts(word):
        return {holds(line, json_paths) for line in shown_on_page(page.format(word), {"check", "export"})}

    assert verdicts(right) == {True}
    assert False in verdicts(wrong)


def returned_types():
    functions = {name: inspect.unwrap(f) for name, f in exports().items() if inspect.isfunction(f)}
    return {name: list(parts(annotations(function)["return"])) for name, function in functions.items()}


def test_no_public_function_returns_any():
    assert [name for name, kinds in returned_types().items() if Any in kinds] == []


def test_each_type_that_a_public_function_returns_is_exported():
    returned = {kind for kinds in returned_types().values() for kind in kinds if is_ours(kind)}
    assert [kind for kind in returned if kind not in exports().values()] == []


def test_each_exported_name_is_in_the_docs_or_is_a_type_that_they_lead_to():
    text = "\n".join(page.read_text() for page in user_pages(ROOT))
    spans = re.findall(r"`(\w+)`", text)
    # A single word such as `export` may be a command or a field, and so does not show a function.
    shown = {word for word in spans if "_" in word or not word.islower()}
    for line in shown_in(ROOT):
        shown.update(re.findall(r"^(?:import \w+\.|python |member \S+ )(\w+)", line))
    behind = classes_behind(thing for name, thing in exports().items() if name in shown)
    assert [
        name for name, it in exports().items() if name not in shown and not (is_ours(it) and it in behind)
    ] == []


def test_the_docs_give_a_call_for_each_command():
    table = (ROOT / "docs/commands.md").read_text().split("| Command | ")[1].split("\n\n")[0]
    with_call = re.findall(r"(?m)^\| `(\w+)` \|.*`\w+[(\[]", table)
    assert sorted(with_call) == sorted(planmoot.list_commands(None))
