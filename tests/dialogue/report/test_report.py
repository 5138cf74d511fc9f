"""The report and the charts, as a reader sees them in Chromium."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from dialogue import Record, write_chart, write_report
from dialogue.referee.game import game_of, outcome_of
from dialogue.report.page import report_html
from planning import Plan
from tests.dialogue.report.records import BAKERY, MARKUP, bakery, long_plan, marked_up, of_protocol, whimsical
from tests.support import CASES, run

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
PROTOCOLS = ["fair", "classic", "team", "deals", "performatives"]


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a file or a record's report, offline. An error, a dialog or a request for anything else fails the test."""
    page, problems = browser.new_page(offline=True, viewport={"width": 1280, "height": 800}), []
    for event in ("pageerror", "console", "dialog"):
        page.on(event, problems.append)
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request))

    def open_(file):
        if isinstance(file, Record):
            write_report(file, file := tmp_path / "report.html")
        page.goto(file.as_uri())
        return page

    yield open_
    page.close()
    assert problems == []


def steps(page, selector):
    return page.eval_on_selector_all(selector, "rows => rows.map(row => Number(row.dataset.step))")


def rows(page, section):
    return [" ".join(row.split()) for row in page.locator(f"{section} tbody tr").all_inner_texts()]


def is_wholly_shown(item):
    """Whether the item lies within the box that scrolls it."""
    own, box = (
        item.bounding_box(),
        item.locator("xpath=ancestor::*[contains(@class, 'scroll')]").bounding_box(),
    )
    return box["y"] <= own["y"] and own["y"] + own["height"] <= box["y"] + box["height"] + 1


def test_argue_writes_a_report_with_every_section(opened, tmp_path):
    run("argue", BAKERY, "--out", tmp_path)
    page = opened(tmp_path / "report.html")
    assert page.locator("h1, h2").all_inner_texts() == [
        "Agreed: plan 3, which ends at 60",
        *("The agreed plan", "Plans and values", "Beliefs", "Arguments", "Transcript"),
    ]
    assert "It is gas, as amended by baker." in page.inner_text("header")
    assert "owner gave up plan 4, where money is 4 instead of 14." in page.inner_text("header")
    assert "baker accepted that (price gas) is 14" in page.inner_text("header")
    assert (steps(page, ".row:has(.critical)"), steps(page, ".row:has(.slack)")) == ([1, 3, 4], [2])
    assert rows(page, "#section-1")[2].startswith(
        "wood by owner 82 4 steps + money = time choice 4 + money = time"
    )
    assert rows(page, "#section-2") == [
        "baker (price gas) it is 8 reported it is 14 owner: observed “this month's bill”"
    ]
    (tmp_path / "report.html").rename(tmp_path / "first.html")
    assert json.loads(run("report", tmp_path, "--json").stdout) == {"report": str(tmp_path / "report.html")}
    assert (tmp_path / "report.html").read_text() == (tmp_path / "first.html").read_text()


def test_bars_lie_at_their_times_on_the_axis(opened):
    page = opened(bakery().record)
    ticks = {tick.text_content(): tick.bounding_box() for tick in page.locator(".ruler text").all()}
    zero, fifty = (ticks[time]["x"] + ticks[time]["width"] / 2 for time in ("0", "50"))
    for bar, step in zip(page.locator(".row :is(.bar, .critical)").all(), bakery().plan.steps, strict=True):
        box = bar.bounding_box()
        drawn = [50 * (x - zero) / (fifty - zero) for x in (box["x"], box["x"] + box["width"])]
        assert drawn == pytest.approx([step.start, step.end], abs=0.2)


def test_choosing_a_question_highlights_its_steps(opened):
    page = opened(bakery().record)
    page.click("#transcript li:has-text('CQPP-04')")
    assert steps(page, ".row.marked") == [2]
    assert page.locator("#subject .marked").all_inner_texts() == ["2. (fire gas) at 15"]
    page.click("#arguments a:has-text('wood')")
    page.wait_for_selector("#subject h3:has-text('wood')")
    assert steps(page, ".row.marked") == []


def test_the_keyboard_reaches_every_part(opened):
    page, reached = opened(bakery().record), []
    while reached[-1:] != ["transcript"] and len(reached) < 30:
        page.keyboard.press("Tab")
        reached.append(page.evaluate("document.activeElement.closest('section')?.id"))
        if reached[-1] == "schedule":
            for key in ("End", "ArrowUp", "ArrowUp"):
                page.keyboard.press(key)
            assert "Step 2 (fire gas): from 0 to 50; slack 20;" in page.inner_text("figcaption")
    assert list(dict.fromkeys(reached)) == [
        None,
        "schedule",
        "section-1",
        "section-2",
        "arguments",
        "transcript",
    ]
    for _ in range(4):
        page.keyboard.press("ArrowDown")
    assert ("CQPP-04" in page.inner_text("[aria-current]"), steps(page, ".row.marked")) == (True, [2])


def luminance(colour):
    channels = (int(level) / 255 for level in re.findall(r"\d+", colour)[:3])
    linear = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_follows_the_readers_scheme_and_all_text_has_contrast(opened, scheme):
    page = opened(bakery().record)
    page.emulate_media(color_scheme=scheme)

    def background():
        return luminance(page.evaluate("getComputedStyle(document.body).backgroundColor"))

    assert (background() < 0.1) == (scheme == "dark")
    text_colours = "all => all.map(e => getComputedStyle(e)[e instanceof SVGElement ? 'fill' : 'color'])"
    for colour in set(
        page.eval_on_selector_all("body :is(h1, p, a[href]:not(svg a), span, b, small, text)", text_colours)
    ):
        darker, lighter = sorted([luminance(colour), background()])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, colour
    page.press("#theme", "Enter")
    assert (background() < 0.1) == (scheme == "light")


def test_markup_in_names_stays_text(opened):
    page = opened(marked_up())
    page.click("#transcript li:has-text('CQPP-04')")
    assert page.locator("img").count() == 0
    assert page.title().startswith(f"Agreed: {MARKUP}")
    for part in (
        "h1",
        ".cast",
        "#schedule",
        "#section-1",
        "#section-2",
        "#arguments",
        "#subject",
        "[aria-current]",
    ):
        assert MARKUP in page.text_content(part), part


def test_400_steps_stay_usable(opened):
    page = opened(long_plan())
    assert sorted(steps(page, ".row")) == list(range(1, 401))
    assert set(page.locator(".performer").all_text_contents()) == {"north", "south"}
    assert page.evaluate("document.body.scrollHeight") < 4 * 800
    page.click("#transcript li:has(abbr)")
    assert steps(page, ".row.marked") == [300]
    assert is_wholly_shown(page.locator(".row.marked"))
    assert is_wholly_shown(page.locator("#subject .marked"))
    page.press(".row[data-step='1']", "PageDown")
    assert page.inner_text("figcaption").startswith("Step 41 (work north j20 j21)")
    assert is_wholly_shown(page.locator(".ruler"))
    page.click(".overview")
    [middle] = steps(page, ".row:focus")
    assert abs(middle - 350) < 10  # Row 200 is north's, and 150 of south's steps start before it.
    assert is_wholly_shown(page.locator(".row:focus"))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_protocol_has_a_page_that_fits_a_phone_and_whose_links_lead_somewhere(opened, protocol):
    page = opened(of_protocol(protocol))
    assert re.match("Agreed: |Committed: allocation|A deal", page.inner_text("h1"))
    assert page.locator(".row").count() > 0 or protocol == "performatives"
    targets = page.eval_on_selector_all("a", "links => links.map(a => a.getAttribute('href').slice(1))")
    assert set(targets) <= set(page.eval_on_selector_all("[id]", "all => all.map(e => e.id)"))
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_unfinished_record_has_a_report(protocol):
    record = of_protocol(protocol)
    for made in range(0, len(record.moves) - 2, 1 + len(record.moves) // 8):
        assert "<h1>Not finished: " in report_html(Record(record.context, record.moves[:made]))


@pytest.mark.parametrize("seed", range(20))
def test_every_plan_that_lost_has_its_result_and_the_slack_is_that_of_the_agents(seed):
    outcome = whimsical(seed)
    report = game_of(outcome.record.context.protocol).report(outcome_of(outcome.record))
    results = [row[-1] for row in report.sections[0].tables[0].rows] if outcome.game.table else []
    assert [result.text == "agreed" for result in results].count(True) == outcome.agreed == report.agreed
    assert all(result.note for result in results if result.text == "not chosen" and outcome.agreed)
    if outcome.agreed and len(outcome.game.goals) == len(outcome.models):
        assert [bar.leeway.slack for bar in report.chart.bars] == [slack for slack, _ in outcome.leeway]


WINDOWS = [CASES / "timing/two-windows" / name for name in ("domain.pddl", "problem.pddl", "plan.txt")]


def titles(svg):
    return [title.text for title in ElementTree.parse(svg).iterfind(".//{*}title")]


@pytest.mark.parametrize("suffix", ["svg", "html"])
def test_timing_draws_the_same_chart_as_svg_or_html(opened, tmp_path, suffix):
    timing = json.loads(run("timing", *WINDOWS, "--json", "--chart", tmp_path / f"chart.{suffix}").stdout)
    page = opened(tmp_path / f"chart.{suffix}")
    assert steps(page, ".row:has(.critical)") == [
        step["step"] for step in timing["steps"] if not step["slack"]
    ]
    assert steps(page, "[data-step]") == [step["step"] for step in timing["steps"]]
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
