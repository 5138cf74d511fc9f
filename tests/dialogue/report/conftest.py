"""Chromium, for the tests that read pages."""

import shutil

import pytest

from dialogue import Record, write_report

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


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

    def open_(file, width=1280):
        if isinstance(file, Record):
            write_report(file, file := tmp_path / "report.html")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri())
        return page

    yield open_
    page.close()
    assert problems == []
