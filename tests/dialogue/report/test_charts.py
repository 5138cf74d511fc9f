"""The charts that `timing` and `plans` write."""

import json
import re
from fractions import Fraction
from xml.etree import ElementTree

import pytest

from dialogue import write_chart
from planning import Plan, check, parse_plan, read_plan, read_task
from tests.dialogue.report.records import MARKUP, PROBLEMS, bakery
from tests.support import CASES, run

BAKERY = [
    PROBLEMS.parent / "domains/bakery/domain.pddl",
    PROBLEMS / "bakery/baker.pddl",
    PROBLEMS / "bakery/gas.plan",
]
WINDOWS = [CASES / "timing/two-windows" / name for name in ("domain.pddl", "problem.pddl", "plan.txt")]


def titles(svg):
    return [title.text for title in ElementTree.parse(svg).iterfind(".//{*}title")]


@pytest.mark.parametrize("suffix", ["svg", "html"])
def test_timing_draws_the_same_chart_as_svg_or_html(opened, tmp_path, suffix):
    timing = json.loads(run("timing", *WINDOWS, "--json", "--chart", tmp_path / f"chart.{suffix}").stdout)
    page = opened(tmp_path / f"chart.{suffix}")
    assert numbers(page, ".row:has(.critical)") == [
        step["step"] for step in timing["steps"] if not step["slack"]
    ]
    assert numbers(page, "[data-step]") == [step["step"] for step in timing["steps"]]
    assert page.locator(".row .window").count() > 0


def test_plans_draws_each_plan_of_the_library(tmp_path):
    files = [CASES / "dialogues/aligned" / name for name in ("domain.pddl", "carrier.pddl")]
    library = json.loads(run("plans", *files, "-k", 2, "--json", "--chart", tmp_path / "plans.svg").stdout)
    drawn = [
        re.search(r"\(.*\)", title)[0] for title in titles(tmp_path / "plans.svg") if title[:4] == "Step"
    ]
    assert drawn == [step["action"] for plan in library["plans"] for step in plan["steps"]] != []


def test_an_svg_with_markup_and_an_empty_plan_is_well_formed(tmp_path):
    write_chart({f"{MARKUP}\0": bakery().plan, "Nothing to do": Plan(())}, tmp_path / "chart.svg")
    assert f"{MARKUP} " in ElementTree.parse(tmp_path / "chart.svg").getroot().itertext()
    assert "must end in .svg or .html" in run("timing", *WINDOWS, "--chart", tmp_path / "chart.png").stderr


def numbers(page, selector):
    return [int(row.get_attribute("data-step")) for row in page.locator(selector).all()]


def test_check_accepts_each_latest_start_as_it_is_printed(opened, tmp_path):
    run("timing", *BAKERY, "--chart", tmp_path / "chart.html")
    page, task, plan = opened(tmp_path / "chart.html"), read_task(*BAKERY[:2]), read_plan(BAKERY[2])
    printed = page.locator("[data-step] .latest").all_inner_texts()
    assert printed == ["0.99", "21", "21.99", "52"]
    for index, text in enumerate(printed):
        for delay, is_fine in ((0, True), (1, False)):
            steps = list(plan.steps)
            steps[index] = steps[index]._replace(start=Fraction(text) + delay)
            moved = check(task, Plan(tuple(steps)))
            assert (moved.valid and moved.makespan <= plan.makespan) == is_fine, (index, delay)


def test_a_deadline_is_drawn_at_its_time_and_no_mark_leaves_the_axis(opened, tmp_path):
    run("timing", *BAKERY, "--deadline", 70, "--chart", tmp_path / "chart.html")
    page = opened(tmp_path / "chart.html")
    tick, due = (page.locator(mark).bounding_box() for mark in (".ruler text:text-is('70')", ".row .due"))
    assert tick["x"] + tick["width"] / 2 == pytest.approx(due["x"] + due["width"] / 2, abs=1)
    track = page.locator(".ruler .track").bounding_box()
    for box in (mark.bounding_box() for mark in page.locator(".row rect").all()):
        assert track["x"] - 1 <= box["x"] and box["x"] + box["width"] <= track["x"] + track["width"] + 1


def test_long_names_are_whole_and_the_gaps_of_untimed_steps_show(tmp_path):
    names = [f"(carry {'very-' * 20}long {end})" for end in ("north", "south")]
    write_chart({"Far": parse_plan(f"0: {names[0]}\n0.001: {names[1]}")}, tmp_path / "chart.svg")
    texts = [text.text for text in ElementTree.parse(tmp_path / "chart.svg").iterfind(".//{*}g/{*}text")]
    assert {*names, "0.001"} <= set(texts)
