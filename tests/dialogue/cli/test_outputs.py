"""No command replaces an input or a file of the user's, and each can write its own results again."""

import json
import shutil
from pathlib import Path

import pytest

from dialogue import Memory, argue, read_scenario, write_memory, write_outcome
from planning import InputError, outputs
from planning.outputs import MANIFEST
from tests.support import RELEASED, SAMPLES, run

MODEL = "haulage/domains/haulage/domain.pddl haulage/carrier.pddl"
PLAN = "library/plan-1.plan"
FOLDERS = {
    "argue haulage/stored.toml": [
        "dialogue.json",
        "report.html",
        "carrier/domain.pddl",
        "shipper/agreed.plan",
    ],
    "team haulage/stored.toml": ["dialogue.json", "carrier/problem.pddl"],
    "negotiate barter.toml": ["dialogue.json", "report.html"],
    f"plans {MODEL} -k 2": ["index.json", "plan-1.plan", "plan-2.plan"],
    f"perturb {MODEL} --plan {PLAN}": ["scenario.toml", "known.plan", "agent2/problem.pddl"],
    "experiment experiment/grid.toml --jobs 1 --overwrite": [
        "runs.csv",
        "inputs.json",
        "summary.txt",
        "questions.svg",
    ],
    "learn links.toml --runs 1 --jobs 1": [
        "results.json",
        "performance.svg",
        "interest-based/encounter-1.json",
    ],
}
FILES = [
    "report argue.json --out out.html",
    *(f"export argue.json --format {name} --out out.html" for name in ("aif", "xaif", "apx", "i23", "dot")),
    f"timing {MODEL} {PLAN} --chart out.html",
    f"timing {MODEL} {PLAN} --chart out.svg",
    f"plans {MODEL} -k 1 --chart out.svg",
]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    shutil.copy(SAMPLES / "link-exchange-1.toml", tmp_path / "links.toml")
    shutil.copy(SAMPLES / "negotiation-1.toml", tmp_path / "barter.toml")
    monkeypatch.chdir(tmp_path)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(line):
    """The message, if the command has status 2 and changes nothing."""
    before, result = contents(), run(*line.split())
    assert (result.exit_code, result.stdout, contents()) == (2, "", before)
    return result.stderr


@pytest.mark.parametrize(
    ("line", "name"), [(line, name) for line, names in FOLDERS.items() for name in names]
)
def test_a_users_file_in_the_folder_is_refused_before_any_work(line, name, monkeypatch):
    for work in ("dialogue.referee.protocol.Protocol.locution", "planning.library.Planner.library"):
        monkeypatch.setattr(work, None)
    Path("out", name).parent.mkdir(parents=True)
    Path("out", name).write_text("mine")
    assert f"out/{name}:1:1: the output would replace this file" in refused(f"{line} --out out")


@pytest.mark.parametrize("line", FOLDERS)
def test_results_are_written_again_until_they_are_edited(line):
    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    assert [run(*line.split(), "--out", "out", "--seed", seed).exit_code for seed in (0, 1)] == [0, 0]
    assert Path("out/notes.txt").read_text() == "mine"
    edited = next(
        Path("out", n) for n in reversed(FOLDERS[line]) if n != "report.html" and Path("out", n).exists()
    )
    edited.write_text(f"{edited.read_text()}\n")
    assert "has been edited" in refused(f"{line} --out out")


@pytest.mark.parametrize("line", FILES)
def test_a_single_file_replaces_only_its_own_kind(line):
    out = Path(line.split()[-1])
    out.touch()
    assert run(*line.split()).exit_code == 0
    assert run(*line.replace("argue.json", "classic.json").replace("plan-1", "plan-2").split()).exit_code in (
        0,
        1,
    )
    out.write_text("<html>mine</html>")
    assert "would replace this file" in refused(line)


def test_the_default_place_of_a_report_is_guarded_too():
    Path("argue.html").write_text("mine")
    assert "argue.html:1:1" in refused("report argue.json")


def test_an_input_is_not_replaced_even_if_planmoot_wrote_it():
    assert run("argue", "haulage/stored.toml", "--out", "result").exit_code == 0
    Path("link").symlink_to("result")
    problems = "--problem carrier=link/carrier/problem.pddl --problem shipper=link/shipper/problem.pddl"
    assert "this is an input" in refused(f"argue --domain link/carrier/domain.pddl {problems} --out result")
    assert "this is an input" in refused("argue perturbed/scenario.toml --out perturbed")
    assert "this is an input" in refused(f"perturb {MODEL} --plan perturbed/known.plan --out perturbed")


def test_the_api_keeps_the_rule():
    assert run("perturb", *MODEL.split(), "--plan", PLAN, "--out", "perturbed").exit_code == 0
    outcome, before = argue(read_scenario("perturbed/scenario.toml"), time_limit=0), contents()
    with pytest.raises(InputError, match=r"agent1/domain\.pddl"):
        write_outcome(outcome, "perturbed")
    with pytest.raises(InputError, match="not a memory"):
        write_memory("argue.json", Memory())
    assert contents().items() >= before.items()


def test_an_old_record_does_not_vouch_for_the_users_models():
    shutil.copy("haulage/carrier.pddl", "result/carrier/problem.pddl")
    assert "result/carrier/" in refused("argue haulage/stored.toml --out result")


def test_a_token_does_not_replace_a_key():
    Path("host.key").write_text("a key of the user's")
    assert "host.key:1:1" in refused("serve --agents a,b --db new.db --tokens . --port 0")


def test_what_is_no_file_or_no_folder_is_refused():
    assert "argue.json is not a folder" in refused("argue haulage/stored.toml --out argue.json")
    assert "not a file" in refused("export argue.json --format apx --out result")


def test_writing_that_was_cut_short_can_be_done_again(monkeypatch):
    line = f"perturb {MODEL} --plan {PLAN} --out out".split()
    assert run(*line).exit_code == 0
    with monkeypatch.context() as patch:
        real = outputs.write_text
        patch.setattr(
            outputs,
            "write_text",
            lambda path, text: real(path, text) if "agent2" not in str(path) else fail(),
        )
        assert run(*line, "--seed", 1).exit_code == 130
    assert run(*line, "--seed", 2).exit_code == 0


def fail():
    raise KeyboardInterrupt


def test_the_manifest_of_format_1_opens():
    shutil.copytree(SAMPLES / "manifest-1", "out")
    assert json.loads(Path("out", MANIFEST).read_text())["format"] == 1
    assert run("perturb", *MODEL.split(), "--plan", PLAN, "--out", "out").exit_code == 0
