"""The worked example of docs/extending.md, as a file and as an installed package, and plug-ins that fail."""

import json
import os
import re
import shlex
import subprocess
import tomllib

import pytest

from dialogue import (
    PROTOCOLS,
    QUESTIONS,
    STRATEGIES,
    argue,
    copy_example,
    plugged_in,
    read_scenario,
    run_experiment,
)
from tests.dialogue.experiment.grids import BIN, grid
from tests.pages import ROOT
from tests.support import run

SECTION = (ROOT / "docs/extending.md").read_text().split("\n## Plug-ins\n")[1]


def block(language):
    return re.search(rf"(?s)```{language}\n(.*?)```", SECTION)[1]


@pytest.fixture
def here(tmp_path, monkeypatch):
    copy_example("study", tmp_path / "study")
    (tmp_path / "mine.py").write_text(block("python"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_commands_of_the_example_run(here):
    argued, asked = (run(*shlex.split(line)[1:]) for line in block("sh").splitlines())
    assert "challenges  LEGS  The journey has 3 legs." in argued.stdout
    assert "Agreed: p2" in argued.stdout
    assert "john: No." in asked.stdout
    assert "LEGS" in run("questions", "--plugin", "mine.py").stdout


def test_the_question_defeats_a_plan_under_every_strategy(here):
    scenario = read_scenario("study/C1.toml")
    assert argue(scenario, starter="paul", rules="classic").plan.name == "p1"
    with plugged_in("mine.py"):
        for name in STRATEGIES:
            assert argue(scenario, starter="paul", rules="classic", strategy=name).plan.name == "p5"


def test_the_strategy_orders_the_questions(here):
    def steps(strategy):
        moves = argue(read_scenario("study/B1.toml"), strategy=strategy).record.moves
        return [move.content.steps for move in moves if move.locution == "challenge" and move.content.steps]

    with plugged_in("mine.py"):
        assert steps("backwards")[0] > steps("s1")[0]


def test_agents_keep_to_the_rule_and_its_record_needs_the_plug_in(here):
    def johns(*options):
        result = run("argue", "study/B1.toml", "--plugin", "mine.py", "--json", *options)
        return sum(proposal["by"] == "john" for proposal in json.loads(result.stdout)["proposals"])

    assert johns() > johns("--rules", "brief", "--out", "out") == 2
    export = ("export", "out/dialogue.json", "--format", "apx")
    assert "no protocol named brief" in run(*export).stderr
    assert run(*export, "--plugin", "mine.py").exit_code == 0


def test_a_plug_in_is_in_force_in_an_experiment_and_forgotten_afterwards(here):
    path = grid(here / "study", strategies="backwards", rules="brief", scenarios="A1.toml")
    (row,) = run_experiment(path, plugins=["mine.py", "./mine.py"], plots=False).rows
    assert (row.status, row.sequence) == ("agreed", "p1x,p4+,p2+,p5+")
    assert not ("LEGS" in QUESTIONS or "backwards" in STRATEGIES or "brief" in PROTOCOLS)


def test_an_error_of_the_caller_is_not_blamed_on_the_plug_in(here):
    with pytest.raises(TypeError), plugged_in("mine.py"):
        len(None)


def with_package(folder, *arguments):
    """Run the command with `mine` installed in the folder, under the entry point that the docs give."""
    ((group, entries),) = tomllib.loads(block("toml"))["project"]["entry-points"].items()
    (info := folder / "mine-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[{group}]\nmine = {entries['mine']}\n")
    environment = {**os.environ, "PYTHONPATH": str(folder)}
    return subprocess.run([BIN / "planmoot", *arguments], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("options", [(), ("--strategy", "backwards", "--rules", "brief")])
def test_an_installed_package_needs_no_flag(here, options):
    result = with_package(here, "argue", "study/A1.toml", *options)
    assert "LEGS  The journey has 3 legs." in result.stdout


def test_an_installed_package_that_fails_is_named(here):
    (here / "mine.py").write_text("import no_such_module")
    result = with_package(here, "questions")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert "The installed plug-in mine failed to load" in result.stderr


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def broken(:", r"bad.py:2:\d+: this is not Python"),
        ("import no_such_module", "bad.py:2:1: ModuleNotFoundError"),
        ("strategy('s1')(list)", "bad.py:2:1: There is already a strategy named s1"),
        ("strategy('x')(lambda hearing: hearing.dobts)", "bad.py:2:31: AttributeError"),
        ("strategy('x')(lambda hearing: None)", "bad.py:1:1: TypeError: .* take and return"),
        ("strategy('x')(lambda hearing: ['CQA-01'])", "bad.py:1:1: AttributeError: .* take and return"),
        ("strategy('y')(list)", "There is no strategy named x"),
    ],
)
def test_a_faulty_plug_in_gets_one_line_and_status_2(here, code, message):
    (here / "bad.py").write_text(f"from dialogue import strategy\n{code}\n")
    result = run("argue", "study/B1.toml", "--plugin", "bad.py", "--strategy", "x")
    assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1)
    assert re.search(message, result.stderr)
    assert "x" not in STRATEGIES
