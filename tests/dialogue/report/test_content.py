"""What a report says, before it is drawn."""

from fractions import Fraction

import pytest

from dialogue import (
    Record,
    argue,
    deliberate,
    negotiate,
    read_negotiation,
    read_record,
    read_scenario,
    write_outcome,
)
from dialogue.beliefs.claims import believing
from dialogue.games.plan.agents.disputes import workable
from dialogue.games.plan.report.content import ways_out
from dialogue.referee.game import game_of, outcome_of
from dialogue.referee.summary import summary
from dialogue.report.export import argument_graph
from dialogue.report.page import page_wording, report_html
from planning import Plan, check
from tests.dialogue.games.handover.firms import random_job
from tests.dialogue.games.negotiation.test_deals import deal, party
from tests.dialogue.games.plan import random_scenarios
from tests.dialogue.games.team.teams import member, written
from tests.dialogue.report import records
from tests.dialogue.results.gates import GATE, TWO_ESTIMATES, agreed, answer
from tests.support import run


def report_of(outcome):
    """The report from the record alone."""
    record = outcome.record
    with page_wording(record):
        return game_of(record.context.protocol).report(outcome_of(record))


def brief(report, title):
    (found,) = (each for each in report.briefs if each.title == title)
    return [f"{line.subject} {line.text}".strip() for line in found.lines]


def section(report, title):
    (found,) = (each for each in report.sections if each.title == title)
    return found


def fates(report, title):
    return {row[0].text: (row[-1].text, row[-1].note) for row in section(report, title).tables[0].rows}


def labels(outcome):
    graph = argument_graph(outcome.record)
    return {graph.arguments[number].move.id: label for number, label in graph.labels().items()}


def test_the_first_screen_has_the_work_the_evidence_and_the_loss():
    report = report_of(records.bakery())
    assert brief(report, "Who does what") == [
        "baker and owner together from 0 to 60: (mix rye), (fire gas), (bake rye gas) and (shelve rye)."
    ]
    assert brief(report, "Who changed their mind") == [
        "baker accepted that (price gas) is 14, after believing that it is 8."
    ]
    assert report.briefs[1].lines[0].evidence[0][:3] == ("owner: observed", "", "“this month's bill”")
    assert brief(report, "What was given up")[0] == "owner gave up plan 4, where money is 4 instead of 14."


def test_the_trade_offs_are_plotted_by_the_values_on_which_plans_differ():
    (plot,) = section(report_of(records.bakery()), "Plans and values").plots
    assert (plot.x.title, plot.y.title) == ("time", "money")
    assert {name: (round(x), y, kind) for name, x, y, kind in plot.points} == {
        "gas": (62, 14, "beaten"),
        "wood": (82, 4, "beaten"),
        "plan 3": (60, 14, "agreed"),
        "plan 4": (80, 4, "rival"),
    }
    assert section(report_of(records.case("two-teams")), "Plans and values").plots == []


@pytest.mark.parametrize(
    "name", ["two-teams", "three-parties", "moved-window", "tie-on-duration", "two-goals"]
)
def test_every_agent_accepts_the_plan_with_all_steps_at_their_latest_starts(name):
    outcome = records.case(name)
    bars = report_of(outcome).chart.bars
    for agent, task in outcome.models.items():
        steps = zip(outcome.plan_for(agent).steps, bars, strict=True)
        late = Plan(tuple(step._replace(start=bar.latest_start) for step, bar in steps))
        assert check(task, late).faults == ()
        assert late.makespan <= outcome.plan.makespan


def test_the_plan_is_credited_to_its_first_proposer_and_its_steps_have_one_numbering():
    outcome = records.case("two-teams")
    report, first = report_of(outcome), next(m for m in outcome.record.moves if m.locution == "propose_plan")
    assert (first.speaker, outcome.entry.proponent) == ("fleet", "facilities")
    assert report.findings[0] == "It was proposed by fleet and then by facilities."
    assert labels(outcome) == {first.id: "in"}
    charted = [bar.action for bar in report.chart.bars]
    assert all([str(step.action) for step in focus.plan.steps] == charted for focus in report.focus.values())


def test_each_party_sees_whom_it_waits_for_and_who_waits_for_it():
    tables = {table.title: table for table in section(report_of(records.case("two-teams")), "Parties").tables}
    assert tables["fleet"].note == "3 steps, until 43; waits for facilities; awaited by nobody"
    waits = {
        row[0].text.split()[0]: [cell.note.split()[2] for cell in row[4]] for row in tables["fleet"].rows
    }
    assert waits == {"(pick": [], "(ride": ["(enable_lift"], "(drop": ["(hold_door"]}
    assert tables["facilities"].note.endswith("waits for nobody; awaited by fleet")


def test_a_deadlock_has_every_way_out():
    assert brief(report_of(records.case("deadlock")), "Ways out") == [
        "plan 1 would end at 85. Its objections are met if (road bridge market) holds and (road depot bridge) holds.",
        "plan 2 would end at 185. Its objections are met if (road depot hill) holds and (road hill market) holds.",
    ]


@pytest.mark.parametrize("seed", [33, 41, 61])
def test_a_way_out_that_no_agent_named_as_it_left_is_found_too_and_works_for_all(seed):
    outcome = argue(random_scenarios.scenario(seed, roads=0.7))
    named = {move.content.proposal for move in outcome.record.moves if move.locution == "leave_dialogue"}
    ways = ways_out(outcome)
    (way,) = (way for way in ways if way.entry.number not in named)
    settled = [outcome.game.settled[about].final(way.advocate) for about in way.disputes]
    assert all(workable(believing(task, settled), way.entry.plan) for task in outcome.models.values())
    assert not all(workable(task, way.entry.plan) for task in outcome.models.values())
    assert ways[0].entry.label == outcome.unblocking.name


def test_a_missed_window_is_a_deadline_in_the_chart_and_a_way_out():
    report = report_of(records.too_late())
    assert {name: round(time) for name, time in report.chart.deadlines.items()} == {"handover 2 must end": 45}
    (way,) = brief(report, "Ways out")
    assert way.startswith("plan 1 would end at 50. Its objections are met if airline can put back the limit")
    assert way.endswith(" by 5.")


def test_a_party_that_could_have_been_done_sooner_gave_that_up(tmp_path):
    report = report_of(random_job(30).argue(tmp_path))
    assert brief(report, "What was given up") == [
        "bob would have been done by 4 instead of 16.5 under plan 1, and cat by 21.5 instead of 13.5."
    ]
    (plot,) = section(report, "Plans").plots
    drawn = [(round(point.x), round(point.y), point.kind) for point in plot.points]
    assert drawn == [(22, 4, "rival"), (14, 17, "agreed")]


def test_an_invoked_deadline_is_in_the_chart():
    assert report_of(records.at_risk()).chart.deadlines == {"deadline (curfew)": 45}


@pytest.mark.parametrize("estimates", [False, True])
def test_the_risk_is_that_of_the_risk_command(tmp_path, estimates):
    outcome = argue(TWO_ESTIMATES.scenario(tmp_path / "job")) if estimates else records.at_risk()
    write_outcome(outcome, tmp_path / "result")
    said, (plot,) = answer("risk", "--result", tmp_path / "result"), section(report_of(outcome), "Risk").plots
    assert sum(plot.on_time) == pytest.approx(said["on_time"], abs=0.01)
    assert sum(plot.on_time) + sum(plot.failed) == pytest.approx(1)
    assert float(list(plot.marks.values())[1]) == pytest.approx(said["percentiles"]["95"], abs=0.6)
    assert (said["on_time"] < 1) != estimates


def test_only_its_own_page_has_the_risk_of_a_party():
    outcome = records.handed_over()
    own, other = (game_of("handover").own_report(outcome, name) for name in ("cleaner", "airline"))
    assert brief(own, "Who does what")[0] == "cleaner from 0 to 12: (fetch-mop) and (swab)."
    left_out, in_time, _, cause, _ = brief(own, "What can go wrong")
    assert (left_out, cause) == (
        "This leaves out what may go wrong for airline.",
        "P1 (fetch-mop) takes 1 to 65.",
    )
    assert in_time == "It ends by 50, as agreed, in 29.7% of the outcomes."  # The mop must be there by 20.
    assert 0 < sum(section(own, "Risk").plots[0].failed) < 0.5
    assert brief(report_of(outcome), "What can go wrong")[0] == "cleaner is at risk."
    assert "fetch-mop" not in repr(other) + report_html(outcome.record)


def test_the_table_has_the_end_that_the_headline_has(tmp_path):
    report = report_of(argue(TWO_ESTIMATES._replace(differs=[("(rest) 10", "(rest) 6")]).scenario(tmp_path)))
    assert report.headline.endswith(
        f"ends at {section(report, 'Plans and values').tables[0].rows[0][1].text}"
    )


def test_after_a_repair_the_chart_and_the_slack_are_those_of_the_running_plan():
    outcome = records.repaired()
    report = report_of(outcome)
    assert report.chart.now == 4
    assert [(report.chart.kind(bar), bar.start) for bar in report.chart.bars] == [
        ("critical", 4),
        ("critical", Fraction("14.001")),
    ]
    assert fates(report, "Votes")["allocation 1"] == ("replaced", "The team took repair 1 in its place.")
    assert [labels(outcome)[motion.move] for motion in outcome.team.table[-2:]] == ["out", "in"]
    assert "At 4, porter1 leaves. Allocation 1 was to end at 61." in report.findings


def test_a_step_that_started_before_the_repair_has_no_slack_and_is_not_critical(tmp_path):
    members = {
        "ann": member("bridge", performs=[]),
        "porter": member(performs=["carry"], count=3),
    }
    file = written(tmp_path, {"events": [{"at": 4, "leaves": "porter1"}]}, **members)
    outcome = deliberate(read_scenario(file))
    chart = report_of(outcome).chart
    assert [(chart.kind(bar), bar.latest_start) for bar in chart.bars] == [("started", 0), ("critical", 4)]
    assert [step["slack"] for step in outcome.as_json()["plan"]["steps"]] == [0, 0]


def test_a_second_meeting_says_what_changes(tmp_path):
    first = agreed(GATE, tmp_path)
    run("reconvene", first, "--now", 5, "--took", "1=25", "--out", tmp_path / "later")
    report = report_of(outcome_of(read_record(tmp_path / "later/dialogue.json")))
    assert brief(report, "What changes") == [
        "first moved: S2 (board) from 10 to 25.",
        "second retimed: S1 (clean) ends at 25, not 10.",
    ]
    assert [report.chart.kind(bar) for bar in report.chart.bars] == ["started", "critical"]


def test_a_vote_has_its_weights_and_each_candidate_its_own_reason():
    report = report_of(records.outvoted())
    assert brief(report, "How they voted")[0] == "Plurality decides. A vote weighs 3 for ann; 1 for bob."
    found = fates(report, "Votes")
    assert found["means 2"] == ("outvoted", "It lost to means 1.")
    assert (found["means 1"][0], "(open bridge)" in found["means 1"][1]) == ("dropped", True)


def test_a_barter_says_what_each_gives_and_no_refusal_stands():
    outcome = records.barter()
    assert brief(report_of(outcome), "What each side gives and gets") == [
        "ada gives screw and screwdriver, and gets nail.",
        "ben gives nail, and gets screw and screwdriver.",
    ]
    standing = [outcome.record.moves[n - 1] for n, label in labels(outcome).items() if label == "in"]
    assert [(move.speaker, move.locution) for move in sorted(standing, key=lambda move: move.id)] == [
        *(("ben", "assert"), ("ada", "argue"), ("ada", "promise"), ("ben", "accept"))
    ]


def test_a_deal_tells_favours_from_what_each_does_for_itself():
    a = party("a", "(shed)", "build wall", "(build)", "(build) (wall)")
    outcome = deal(a, party("b", "(and (swept) (fence))", "nail sweep", "(sweep) (nail)"))
    assert brief(report_of(outcome), "What each side gives and gets") == [
        "a gives (wall), and gets nothing.",
        "b gives nothing, and gets (wall).",
    ]


def test_a_persuasion_says_whose_argument_moved_whom(tmp_path):
    (tmp_path / "talk.toml").write_text(
        """kind = "persuasion"
        topic = "safe"
        agents.ann.beliefs.2 = ["tested", "tested -> safe"]
        agents.bob.beliefs.1 = ["cracked", "cracked -> not tested"]"""
    )
    (line,) = report_of(negotiate(read_negotiation(tmp_path / "talk.toml"))).briefs[0].lines
    assert (line.subject, line.text, line.evidence[0].text) == (
        "ann",
        "no longer holds that safe.",
        "bob's argument",
    )


def test_no_deal_has_its_reason():
    outcome = records.barter(plain=True)
    report = report_of(outcome)
    assert (report.headline, report.findings[0][:16]) == ("No deal", "Neither said why")
    assert brief(report, "What was refused")[0] == 'ben refused the request of ada: "Please give me nail."'
    assert "Neither said why" in summary(outcome)
    argued = deal(party("a", "(shed)", "build", "(build)"), party("b", "(fence)", "nail", "(nail)"))
    assert 'It said: "(build) changes (plank).' in summary(argued)
    assert report_of(argued).findings == []


@pytest.mark.parametrize("kind", [kind for kind in records.KINDS if kind != "markup"])
def test_an_unfinished_record_has_a_report(kind):
    record = records.KINDS[kind]()
    for made in range(0, len(record.moves) - 2, 1 + len(record.moves) // 8):
        page = report_html(Record(record.context, record.moves[:made]))
        assert "<h1>Not finished: " in page or kind == "handovers"


@pytest.mark.parametrize("seed", range(20))
def test_every_plan_that_lost_has_its_result_and_the_critical_steps_are_those_of_the_agents(seed):
    outcome = records.whimsical(seed)
    report = report_of(outcome)
    results = fates(report, "Plans and values").values() if outcome.game.table else []
    assert [text for text, _ in results].count("agreed") == outcome.agreed == report.agreed
    assert all(note for text, note in results if text == "not chosen" and outcome.agreed)
    if outcome.agreed and len(outcome.game.goals) == len(outcome.models):
        assert [bar.leeway for bar in report.chart.bars] == outcome.leeway
        assert outcome.own_slack == {}
