"""Filling the templates. Every value is escaped, so that a user's text is never read as markup."""

import re
from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from dialogue.display import chart
from dialogue.report.chart_drawing import ChartDrawing, widths_of
from dialogue.report.plot_drawing import LONGEST_NAME, plot_drawing
from planning.errors import UsageError
from planning.files import PathLike
from planning.model.plan import Plan
from planning.outputs import check_file, write_file
from planning.timing import Schedule
from planning.words import listed, unabridged

_ASSETS = Path(__file__).with_name("templates")
_UNSAFE_CHARACTERS = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufffe\uffff]"
)
"""The characters that XML or UTF-8 cannot hold, and those that reverse the direction of the text around them."""

PAGE_SIGNATURE = r'<!doctype html>.*<nav aria-label="Sections">\s*<b>planmoot</b>'
"""A pattern that matches a page that planmoot wrote, and so may replace."""
_CHART_SIGNATURE = PAGE_SIGNATURE + r'|\s*<svg xmlns="http://www.w3.org/2000/svg" class="gantt"'


def safe_text(text: str) -> str:
    """The text, with a space in place of each character that is unsafe in a page."""
    return _UNSAFE_CHARACTERS.sub(" ", text)


def render(template: str, **values: object) -> str:
    return safe_text(_environment().get_template(template).render(**values))


def write_chart(plans: Mapping[str, Schedule | Plan], path: PathLike) -> None:
    """Write a Gantt chart of each plan, under its title and on the same scale. The file is .svg or .html.

    A `Schedule` is drawn with its latest starts, windows and deadlines. A `Plan` is drawn without them.

    >>> from planning import parse_plan
    >>> write_chart({"Firing": parse_plan("0: (heat kiln) [3]\\n3: (fire pot) [8]")}, "chart.svg")
    >>> "(fire pot)" in Path("chart.svg").read_text(encoding="utf-8")
    True
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".svg", ".html"):
        raise UsageError(f"A chart is written as .svg or .html, which {path} is not.")
    charts = [
        chart.schedule_chart(title, plan) if isinstance(plan, Schedule) else chart.chart_of(title, plan, {})
        for title, plan in plans.items()
    ]
    drawings = ChartDrawing.of(charts, shows_ranges=True)
    with unabridged():
        text = render(f"charts{suffix}", drawings=drawings, widths=widths_of(drawings))
    write_file(path, text, _CHART_SIGNATURE)


def check_chart_file(path: PathLike) -> None:
    """Raise `InputError` unless a chart may be written here."""
    check_file(path, _CHART_SIGNATURE)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(drawn=plot_drawing, elided=_elided, listed=listed)
    environment.globals.update(
        asset=_asset,
        literal_style=_literal_style,
        script_hash=b64encode(sha256(_asset("page.js").encode()).digest()).decode(),
        LONGEST_NAME=LONGEST_NAME,
    )
    return environment


def _asset(name: str) -> Markup:
    return Markup((_ASSETS / name).read_text(encoding="utf-8"))


def _literal_style(dark: bool) -> Markup:
    """The chart's style with its colours written out, since drawing programs know no CSS variables."""
    pairs = re.findall(r"(--[\w-]+): light-dark\((#\w+), (#\w+)\)", _asset("page.css"))
    colours = {name: shades[dark] for name, *shades in pairs}
    return Markup(re.sub(r"var\((--[\w-]+)\)", lambda use: colours[use[1]], _asset("chart.css")))


def _elided(text: str, length: int) -> str:
    """The text without its middle, since names that begin alike often end differently."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}"
