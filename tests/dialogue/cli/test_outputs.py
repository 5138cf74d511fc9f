"""No command replaces an input or a file of the user's, and each can write its own results again."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from dialogue import Memory, argue, read_scenario, write_memory, write_outcome
from planning import InputError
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
    for work in ("dialogue.referee.protocol.Protocol.locution", "planning.library.Planner.solve"):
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
    assert list(Path("out").glob("*.old*")) == []
    edited.write_text(text := f"{edited.read_text()}\n")
    if line.startswith("experiment"):
        assert run(*line.split(), "--out", "out").exit_code == 0
        assert Path("out/questions.old.svg").read_text() == text
    else:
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
    shutil.rmtree("result")
    shutil.rmtree("perturbed")
    assert run("perturb", *MODEL.split(), "--plan", PLAN, "--out", "perturbed").exit_code == 0
    assert run("argue", "haulage/stored.toml", "--out", "result").exit_code == 0
    Path("link").symlink_to("result")
    problems = "--problem carrier=link/carrier/problem.pddl --problem shipper=link/shipper/problem.pddl"
    assert "this is an input" in refused(f"argue --domain link/carrier/domain.pddl {problems} --out result")
    assert "this is an input" in refused("argue perturbed/scenario.toml --out perturbed")
    assert "this is an input" in refused(f"perturb {MODEL} --plan perturbed/known.plan --out perturbed")


def test_the_api_keeps_the_rule():
    shutil.rmtree("perturbed")
    assert run("perturb", *MODEL.split(), "--plan", PLAN, "--out", "perturbed").exit_code == 0
    outcome, before = argue(read_scenario("perturbed/scenario.toml"), time_limit=0), contents()
    with pytest.raises(InputError, match=r"agent1/domain\.pddl"):
        write_outcome(outcome, "perturbed")
    with pytest.raises(InputError, match="not a memory"):
        write_memory("argue.json", Memory())
    assert contents().items() >= before.items()


def test_a_token_does_not_replace_a_key():
    Path("host.key").write_text("a key of the user's")
    assert "host.key:1:1" in refused("serve --agents a,b --db new.db --tokens . --port 0")


def test_what_is_no_file_or_no_folder_is_refused():
    assert "argue.json is not a folder" in refused("argue haulage/stored.toml --out argue.json")
    assert "not a file" in refused("export argue.json --format apx --out result")


def test_a_folder_whose_writing_was_cut_short_is_refused_and_can_be_written_again(monkeypatch):
    line, real = ["argue", "haulage/stored.toml", "--out", "out"], Path.replace
    assert run(*line).exit_code == 0
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda new, old: fail() if "shipper" in str(old) else real(new, old))
        assert run(*line, "--starter", "shipper").exit_code == 130
    checked = run("check", "--result", "out")
    assert (checked.exit_code, "was interrupted" in checked.stderr) == (2, True)
    assert [run(*line).exit_code, run("check", "--result", "out").exit_code] == [0, 0]


def fail():
    raise KeyboardInterrupt


def test_a_full_disk_leaves_the_earlier_result_whole(monkeypatch):
    line, real = ["argue", "haulage/stored.toml", "--out", "out"], os.open
    assert run(*line).exit_code == 0
    before = contents()

    def create(path, *args, **options):
        if "shipper" in str(path):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, *args, **options)

    monkeypatch.setattr(os, "open", create)
    assert run(*line, "--starter", "shipper").exit_code == 2
    assert contents() == before


@pytest.mark.parametrize("line", [*FILES[:7], "export argue.json --format csv --out out.csv"])
def test_a_single_file_is_kept_if_it_was_edited_and_only_then(line):
    file = Path(line.split()[-1])
    assert [run(*line.split()).exit_code for _ in range(2)] == [0, 0]
    assert list(Path().glob("out.old*")) == []
    lines = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(edited := b"".join([*lines, lines[-1]]))
    assert run(*line.split()).exit_code == 0
    assert (file.with_stem("out.old").read_bytes(), file.read_bytes()) == (edited, b"".join(lines))


def test_an_edited_report_in_a_folder_of_results_is_kept():
    line = ["argue", "haulage/stored.toml", "--out", "out"]
    assert [run(*line, "--starter", name).exit_code for name in ("shipper", "carrier")] == [0, 0]
    assert list(Path("out").glob("*.old*")) == []
    Path("out/report.html").write_text(Path("out/report.html").read_text() + "<p>Checked.</p>")
    assert run(*line).exit_code == 0
    assert "Checked." in Path("out/report.old.html").read_text()


def modes(*names):
    return [Path(name).stat().st_mode & 0o777 for name in names]


def test_an_agents_folder_and_the_cache_are_for_their_owner_and_a_chmod_is_kept(monkeypatch):
    monkeypatch.setenv("PLANMOOT_CACHE", "cache")
    usual = os.umask(0o022)
    try:
        line = ["argue", "haulage/stored.toml", "--out", "out"]
        assert [run(*line).exit_code, run("plans", *MODEL.split(), "-k", 1).exit_code] == [0, 0]
        private = [
            "out/carrier",
            "out/carrier/domain.pddl",
            "cache/libraries",
            next(Path("cache").rglob("*.json")),
        ]
        assert modes("out", "out/dialogue.json", *private) == [0o755, 0o644, 0o700, 0o600, 0o700, 0o600]
        assert modes(f"out/{MANIFEST}") == [0o600]
        changed = {"out/dialogue.json": 0o600, "out/report.html": 0o600, "out/carrier/running.json": 0o640}
        for name, mode in changed.items():
            Path(name).chmod(mode)
        assert run(*line, "--starter", "shipper").exit_code == 0
        assert modes(*changed) == list(changed.values())
    finally:
        os.umask(usual)


def test_the_manifest_of_format_1_opens():
    shutil.copytree(SAMPLES / "manifest-1", "out")
    assert json.loads(Path("out", MANIFEST).read_text())["format"] == 1
    assert run("perturb", *MODEL.split(), "--plan", PLAN, "--out", "out").exit_code == 0
