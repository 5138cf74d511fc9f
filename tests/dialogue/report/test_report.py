"""The report as a reader sees it in Chromium: on a phone, a tablet, a desk and paper."""

import json

import pytest

from dialogue import write_outcome
from tests.dialogue.report.records import (
    BAKERY,
    KINDS,
    MARKUP,
    bakery,
    case,
    handed_over,
    long_plan,
    marked_up,
)
from tests.support import run

WIDTHS = [390, 853, 1280]
PAPER = 700
"""The width of an A4 page within its margins."""

_CUT_OFF = """() => [...document.querySelectorAll("body *")].filter(e => {
    if (!e.checkVisibility() || e.closest("defs, .unseen, .more[open] > summary, svg *:not(text)")) return false;
    const { left, right } = e.getBoundingClientRect();
    const isClipped = getComputedStyle(e).overflowX !== "visible" && e.scrollWidth > e.clientWidth + 1;
    return left < -1 || right > innerWidth + 1 || isClipped;
}).map(e => e.outerHTML.slice(0, 90))"""


def steps(page, selector):
    return page.eval_on_selector_all(selector, "rows => rows.map(row => Number(row.dataset.step))")


def rows(page, section):
    return [" ".join(row.split()) for row in page.locator(f"{section} tbody tr").all_inner_texts()]


def is_in_view(item):
    """Whether the item's top and bottom are on the screen, with nothing over them."""
    return item.evaluate(
        """e => { const { left, top, bottom, width } = e.getBoundingClientRect();
           return [top + 3, bottom - 3].every(y => e.contains(document.elementFromPoint(left + width / 2, y))); }"""
    )


def open_all(page):
    page.evaluate("document.querySelectorAll('details').forEach(details => (details.open = true))")


def violations(page):
    results = pytest.importorskip("axe_playwright_python.sync_playwright").Axe().run(page).response
    return {each["id"]: each["nodes"][0]["html"] for each in results["violations"]}


def test_argue_writes_a_report_with_every_section(opened, tmp_path):
    run("argue", BAKERY, "--out", tmp_path)
    page = opened(tmp_path / "report.html")
    assert page.locator("h1, section h2").all_inner_texts() == [
        "Agreed: plan 3, which ends at 60",
        *("The agreed plan", "Plans and values", "Beliefs", "Arguments", "Transcript"),
    ]
    assert "It is gas, as amended by baker." in page.inner_text("header")
    assert (steps(page, ".row:has(.critical)"), steps(page, ".row:has(.room)")) == ([1, 3, 4], [2])
    assert rows(page, "#section-1")[2].startswith("wood by owner 82 4 steps + money 4 = time choice 4")
    assert rows(page, "#section-2") == [
        "baker (price gas) it is 8 reported it is 14 owner: observed “this month's bill”"
    ]
    assert sorted(page.locator(".plot circle + text").all_text_contents()) == [
        "gas",
        "plan 3",
        "plan 4",
        "wood",
    ]
    (tmp_path / "report.html").rename(tmp_path / "first.html")
    assert json.loads(run("report", tmp_path, "--json").stdout) == {"report": str(tmp_path / "report.html")}
    assert (tmp_path / "report.html").read_text() == (tmp_path / "first.html").read_text()


@pytest.mark.parametrize("width", WIDTHS)
def test_the_answers_are_on_the_first_screen_and_bars_lie_at_their_times(opened, width):
    page = opened(bakery().record, width)
    assert [is_in_view(brief) for brief in page.locator(".brief").all()] == [True] * 3
    ticks = {tick.text_content(): tick.bounding_box() for tick in page.locator(".ruler text").all()}
    zero, forty = (ticks[time]["x"] + ticks[time]["width"] / 2 for time in ("0", "40"))
    for bar, step in zip(page.locator(".row :is(.bar, .critical)").all(), bakery().plan.steps, strict=True):
        box = bar.bounding_box()
        drawn = [40 * (x - zero) / (forty - zero) for x in (box["x"], box["x"] + box["width"])]
        assert drawn == pytest.approx([step.start, step.end], abs=0.3)


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_cut_off_on_any_screen_or_on_paper_and_every_link_leads_somewhere(opened, kind):
    page = opened(KINDS[kind]())
    targets = page.eval_on_selector_all("a", "links => links.map(a => a.getAttribute('href').slice(1))")
    ids = page.eval_on_selector_all("[id]", "all => all.map(e => e.id)")
    assert set(targets) <= set(ids) and len(set(ids)) == len(ids)
    open_all(page)
    for media, width in [*(("screen", width) for width in WIDTHS), ("print", PAPER)]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(_CUT_OFF) == [], (media, width)
        assert all(track.bounding_box()["width"] > 200 for track in page.locator(".ruler .track").all())


@pytest.mark.parametrize("kind", KINDS)
def test_axe_finds_no_fault(opened, kind):
    page = opened(KINDS[kind]())
    assert violations(page) == {}
    open_all(page)
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 800})
    page.click("[data-move] >> nth=-1", position={"x": 5, "y": 5})
    assert violations(page) == {}


def test_the_page_of_a_party_fits_a_phone(opened, tmp_path):
    write_outcome(handed_over(), tmp_path)
    page = opened(tmp_path / "cleaner/part.html", 390)
    assert (page.evaluate(_CUT_OFF), violations(page)) == ([], {})
    assert "invalid: 7.8%" in page.inner_text(".plot")
    assert rows(page, "#section-1")[1].startswith("(swab) step H1, handover")


def test_paper_has_the_view_of_every_party(opened):
    page = opened(case("two-teams").record)
    page.evaluate("addEventListener('beforeprint', () => (window.shown = document.body.innerText))")
    assert page.pdf(format="A4").startswith(b"%PDF")
    assert (
        "step S5: (hold_door" in page.evaluate("shown"),
        "step S5: (hold_door" in page.inner_text("body"),
    ) == (
        True,
        False,
    )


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
            assert "(fire gas), from 0 to 50. It may start as late as 10." in page.inner_text(".chosen")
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
    assert "CQPP-04 Are the current circumstances as stated?" in page.inner_text("[aria-current]")
    assert steps(page, ".row.marked") == [2]


@pytest.mark.parametrize("width", WIDTHS)
def test_nothing_covers_what_the_arrow_keys_choose(opened, width):
    page = opened(bakery().record, width)
    for first, chosen, count in ((".row", ".chosen", 4), ("[data-move]", "[aria-current]", 20)):
        page.locator(first).first.focus()
        for key in ["ArrowDown"] * count + ["ArrowUp"] * count:
            page.keyboard.press(key)
            assert is_in_view(page.locator(chosen)), page.inner_text(chosen)


@pytest.mark.parametrize("width", WIDTHS)
def test_the_details_of_a_step_at_the_edge_of_the_screen_come_into_view(opened, width):
    page = opened(bakery().record, width)
    page.locator("[data-step='3']").evaluate("row => row.scrollIntoView({block: 'end'})")
    page.click("[data-step='3'] .action")
    assert is_in_view(page.locator(".chosen .about"))
    assert steps(page, ".awaited") == [1, 2]


def test_a_reload_keeps_the_chosen_move_and_the_theme(opened):
    page = opened(bakery().record, 390)
    page.click("#theme")
    page.click("#transcript li:has-text('CQPP-04')")
    page.reload()
    assert "CQPP-04" in page.inner_text("[aria-current]")
    assert is_in_view(page.locator("[aria-current]"))
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(19, 22, 27)"


def test_each_link_to_a_position_shows_that_position(opened):
    page = opened(case("deadlock").record)
    table = page.locator("details:has(summary:has-text('Still in dispute')) tbody tr").all()
    for row in table:
        about, claim, holder = (cell.strip() for cell in row.locator("td").all_inner_texts())
        row.locator("a").click()
        page.wait_for_selector("[aria-current]:target, [aria-current] :target")
        shown = page.locator(":target")
        assert page.inner_text("[aria-current] .agent") == holder.split(":")[0]
        assert about in shown.inner_text() and claim.removeprefix("it ") in shown.inner_text()
        assert is_in_view(shown)
    assert len(table) == 8


def test_what_is_cut_short_can_be_opened(opened):
    page = opened(long_plan())
    assert "(work north j249 j250)" not in page.inner_text(".brief >> nth=0")
    page.click(".brief .more summary >> nth=0")
    assert "(work north j249 j250)" in page.inner_text(".brief >> nth=0")
    page.click("[data-move]:has-text('400 steps, from') summary")
    assert "(work south j70 j71) at 700 for 9" in page.inner_text("[aria-current] dl")


def test_a_party_on_the_first_screen_leads_to_its_view(opened):
    page = opened(case("two-teams").record, 390)
    page.click(".brief a:text-is('fleet')")
    page.wait_for_selector(".titled[open] summary:has-text('waits for facilities')")
    assert is_in_view(page.locator(".titled[open]:has(:target) summary"))


@pytest.mark.parametrize(("scheme", "colours"), [("light", slice(None)), ("dark", slice(None, None, -1))])
def test_the_page_follows_the_readers_scheme_until_it_is_switched(opened, scheme, colours):
    page, seen = opened(bakery().record), []
    page.emulate_media(color_scheme=scheme)
    for _ in range(2):
        seen.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        page.press("#theme", "Enter")
    assert seen == ["rgb(246, 245, 241)", "rgb(19, 22, 27)"][colours]


def test_markup_in_names_stays_text(opened):
    page = opened(marked_up())
    page.click("#transcript li:has-text('CQPP-04')")
    assert page.locator("img").count() == 0
    assert page.title().startswith(f"Agreed: {MARKUP}")
    for part in (
        "h1",
        ".cast",
        ".briefs",
        "#schedule",
        "#section-1",
        "#section-2",
        "#section-3",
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
    page.click("#transcript li:has(.question)")
    assert steps(page, ".row.marked") == [300]
    assert is_in_view(page.locator("#subject .marked"))
    page.locator(".chart").scroll_into_view_if_needed()
    assert is_in_view(page.locator(".row.marked"))
    page.press(".row[data-step='1']", "PageDown")
    assert page.inner_text(".chosen .about").startswith("Step S41: (work north j20 j21)")
    assert is_in_view(page.locator(".ruler"))
    page.click(".overview")
    [middle] = steps(page, ".chosen")
    assert abs(middle - 350) < 10  # Row 200 is north's, and 150 of south's steps start before it.
    assert is_in_view(page.locator(".chosen"))
    page.emulate_media(media="print")
    assert page.locator(".lanes").evaluate("box => box.scrollHeight - box.clientHeight") == 0
