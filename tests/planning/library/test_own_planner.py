"""The user's own planner, by its command. Small shell scripts act as the planner."""

import pytest

from planning import UsageError
from planning.engines import solvers
from planning.library import plan_library, search
from planning.model.norm import Forbid
from planning.model.plan import Call
from tests.planning.small_tasks import routes, stops


def by(stop):
    return (
        f"printf '0: (drive home stop{stop}) [{stop}.25]\\n{stop}.3: (drive stop{stop} town) [{stop}.25]\\n'"
    )


@pytest.fixture
def library_from(tmp_path, monkeypatch):
    def library(script, k=1, task=None, **options):
        (tmp_path / "my planner.sh").write_text(script)
        command = "sh 'my planner.sh' {domain} {problem} {plan}"
        return plan_library(task or routes(2), k, engines=[command], **options)

    monkeypatch.chdir(tmp_path)
    return library


@pytest.mark.parametrize(
    "script",
    [
        f"echo Searching; {by(1)}; echo Done",
        f"{by(1)} > $3",
        f"{by(2)} > $3.9; {by(1)} > $3.10",
        f"{by(1)}; exit 1",
        f"{by(1)}; sleep 600",
    ],
    ids=["printed", "file", "numbered files", "bad status", "anytime"],
)
def test_the_plan_is_taken_from_wherever_it_is_written(library_from, script):
    library = library_from(script, task=routes(2).with_norms(Forbid("n", Call("drive", ("home", "stop2")))))
    assert (stops(library), library.engines) == ([1], ("sh",))


def test_bans_reach_the_planner_in_its_pddl(library_from):
    script = f"if [ $(grep -c 'allowed.*stop1' $2) = 1 ]; then {by(2)}; else {by(1)}; fi"
    assert stops(library_from(script, k=2)) == [1, 2]


def test_the_same_plan_again_is_not_another_plan(library_from):
    library = library_from(by(1), k=3)
    assert (stops(library), library.stopped) == ([1], "no-more-found")


def test_it_leaves_no_file_in_the_users_folder(library_from, tmp_path):
    assert library_from(f"touch output.sas; {by(1)}")
    assert [path.name for path in tmp_path.iterdir()] == ["my planner.sh"]


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        (
            "echo '0: (drive stop1 town) [1.25]'",
            "its plan is not valid. Step 1 (drive stop1 town) needs (at stop1)",
        ),
        ("echo '0: (fly home town) [1]'", "its plan is not valid"),
        ("kill -SEGV $$", "segmentation fault"),
        ("echo 'Error: no licence'; echo Bye; exit 4", "exit status 4: Error: no licence"),
    ],
)
def test_a_failure_is_reported_and_gives_no_plan(library_from, caplog, script, complaint):
    library = library_from(script)
    assert (len(library), library.stopped, library.unsolvable) == (0, "no-more-found", None)
    assert f"The engine sh was of no use: {complaint}" in caplog.text


def test_a_hang_ends_at_the_time_limit(library_from):
    library = library_from("sleep 600", time_limit=0.5)
    assert (len(library), library.stopped) == (0, "time-limit")


def test_a_hang_on_a_later_attempt_costs_only_that_attempt(library_from, monkeypatch):
    monkeypatch.setattr(search, "_HANG_FACTOR", 1)
    monkeypatch.setattr("planning.library.scheduler.GROWTH", 10**9)
    library = library_from(f"grep -q allowed $2 && sleep 600; {by(1)}", k=2)
    assert (stops(library), library.stopped) == ([1], "no-more-found")


@pytest.mark.parametrize("failure", ["sleep 600", "exit 1", "echo '(drive home town)'"])
def test_a_failing_engine_leaves_the_others_to_it(tmp_path, failure):
    (tmp_path / "good.sh").write_text(by(1))
    (tmp_path / "bad.sh").write_text(failure)
    engines = [f"sh {tmp_path}/{name}.sh {{domain}} {{problem}}" for name in ("bad", "good")]
    assert stops(plan_library(routes(1), 1, engines=engines)) == [1]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("sh {domain}", "must name its files"),
        ("./popf", "must name its files"),
        ("no-such-program {domain} {problem}", "there is no program no-such-program"),
        ("sh '{domain} {problem}", "no closing quotation"),
    ],
)
def test_a_command_that_cannot_work_is_refused(command, words):
    with pytest.raises(UsageError, match=words):
        plan_library(routes(), engines=[command])


REFUSAL = "A problem has been encountered.\\n--------\\nThe planner does not support ADL.\\nReformulate it."


@pytest.mark.parametrize("status", [0, 1])
def test_a_planner_that_gives_no_plan_is_quoted(library_from, caplog, status):
    assert not library_from(f"printf '{REFUSAL}' >&2; exit {status}")
    assert "encountered. The planner does not support ADL. Reformulate it." in caplog.text


def test_a_launcher_that_needs_its_own_folder_runs_as_the_docs_say(tmp_path):
    (tmp_path / "search").write_text(f"{by(1)} > $3")
    (tmp_path / "plan").write_text('sh ./search "$@"')
    command = f"sh -c 'cp -R {tmp_path}/. . && sh ./plan {{domain}} {{problem}} {{plan}}'"
    assert stops(plan_library(routes(2), 1, engines=[command])) == [1]


def test_a_panic_of_an_engine_is_told_by_its_cause(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = "thread 'main' panicked at src/encode.rs:9:5:\nnot implemented\nnote: run with `RUST_BACKTRACE=1`\n"
    (tmp_path / solvers._LOG_FILE).write_text(log)
    with pytest.raises(solvers.EngineFailure, match=r"^it crashed on this task, and said: not implemented$"):
        solvers._no_plan(101)
