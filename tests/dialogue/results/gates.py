"""An aircraft is cleaned and then boarded before its gate shuts: as two versions of one model, and as two firms."""

import json

from tests.dialogue.games.handover import firms
from tests.dialogue.games.plan.small_jobs import Job, act
from tests.support import run

CLOCK = '[clock]\nstart = 2027-03-01T06:00:00Z\nunit = "minute"\n'
GATE = Job(
    act("clean", "(= ?duration (rest))", "", "(at end (ready))")
    + act("board", 20, "(at start (ready)) (over all (open))", "(at end (done))"),
    plan="0: (clean) [10]; 10.001: (board) [20]",
    init="(open) (at 60 (not (open))) (= (rest) 10)",
    first='performs = ["board"]\n',
    second='performs = ["clean"]\n',
)
TWO_ESTIMATES = GATE._replace(differs=[("(rest) 10", "(rest) 16")])


def uncertain(agent, about="clean", shortest=8, longest=50, more=""):
    return f'[[agents.{agent}.uncertain]]\nabout = "{about}"\nshortest = {shortest}\nlongest = {longest}\n{more}\n'


def stand(cleaner=""):
    """Boarding waits 30 for the crew, so the cleaner has time to spare."""
    return firms.Job(
        {
            "cleaner": firms.Firm(
                [
                    firms.step("fetch-mop", 2, "", "(at end (has-mop))"),
                    firms.step("swab", 10, "(at start (has-mop))", "(at end (cleaned))"),
                ],
                facts="has-mop",
                plan="0: (fetch-mop) [2]\n3: (swab) [10]",
                table=cleaner,
            ),
            "airline": firms.Firm(
                [
                    firms.step("brief", 30, "", "(at end (briefed))"),
                    firms.step(
                        "seat",
                        20,
                        "(at start (cleaned)) (at start (briefed)) (over all (gate))",
                        "(at end (seated))",
                    ),
                ],
                facts="briefed seated",
                goal="(seated)",
                plan="0: (brief) [30]\n31: (seat) [20]",
            ),
        },
        facts="cleaned gate",
        init="(gate) (at 90 (not (gate)))",
    )


def agreed(job, folder):
    """The folder of results of a dialogue on the job."""
    (job.write if isinstance(job, firms.Job) else job.scenario)(folder / "job")
    assert run("argue", folder / "job/scenario.toml", "--out", folder / "result").exit_code == 0
    return folder / "result"


def answer(*words, status=0):
    """What a command prints with --json."""
    result = run(*words, "--json")
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def starts(data):
    return [round(step["start"]) for step in data["plan"]["steps"]]


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))
