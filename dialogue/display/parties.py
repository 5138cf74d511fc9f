"""A charted plan as each party sees it: its steps, whom it waits for, and who waits for it."""

from collections.abc import Iterable, Iterator, Sequence

from dialogue.display.chart import TOGETHER, Bar, Chart
from dialogue.display.report import Brief, Cell, Line, Row, Section, Table
from dialogue.support.clock import latest_moment, moment
from dialogue.support.names import name_list
from planning.words import counted, listed

WORK = "Who does what"


def work_brief(chart: Chart, agents: Sequence[str]) -> Brief:
    """A line for each performer. Many who do the same kind of work at the same time share one line."""
    groups: dict[object, list[str]] = {}
    for lane, bars in chart.lanes.items():
        work = tuple((bar.action.split()[0], moment(bar.start), moment(bar.end)) for bar in bars)
        may_share = len(chart.lanes) > 6 and len(bars[0].by) == 1
        groups.setdefault(work if may_share else lane, []).append(lane)
    lines = []
    for lanes in groups.values():
        bars = [bar for lane in lanes for bar in chart.lanes[lane]]
        times = f"from {moment(min(bar.start for bar in bars))} to {moment(max(bar.end for bar in bars))}"
        who = name_list(lanes) or f"{name_list(agents)} together"
        lines.append(Line(who, f"{times}: {listed(bar.action for bar in bars)}."))
    return Brief(WORK, lines, "Nothing needs to be done.")


def parties_sections(chart: Chart) -> list[Section]:
    """The section with a view for each performer. There is none if all act together throughout."""
    tables = [party_table(chart, lane) for lane in chart.lanes if lane]
    lead = "Open a party to see its steps, whom it waits for, and who waits for it."
    return [Section("Parties", lead, tables)] if len(tables) > 1 else []


def party_table(chart: Chart, lane: str) -> Table:
    bars = chart.lanes[lane]

    def others(near: Iterable[Bar]) -> list[Bar]:
        return [other for other in near if other.by != bars[0].by]

    awaited, waiting = ([others(near(bar)) for bar in bars] for near in (chart.awaited, chart.waiting))
    rows: list[Row] = [
        [
            Cell(bar.action, "code", ", ".join(filter(None, (bar.name, bar.note)))),
            Cell(moment(bar.start)),
            Cell("started" if chart.kind(bar) == "started" else latest_moment(bar.start, bar.latest_start)),
            Cell(moment(bar.end)),
            list(map(_neighbour, before)),
            list(map(_neighbour, after)),
        ]
        for bar, before, after in zip(bars, awaited, waiting, strict=True)
    ]
    head = ["Step", "Start", "Latest start", "End", "Waits for", "Awaited by"]
    return Table(lane, head, rows, True, "; ".join(_summary(chart, lane, awaited, waiting)), is_party=True)


def _summary(
    chart: Chart, lane: str, awaited: Iterable[Sequence[Bar]], waiting: Iterable[Sequence[Bar]]
) -> Iterator[str]:
    bars = chart.lanes[lane]
    yield f"{counted(len(bars), bars[0].noun)}, until {moment(max(bar.end for bar in bars))}"
    for words, groups in (("waits for", awaited), ("awaited by", waiting)):
        names = dict.fromkeys(name for group in groups for bar in group for name in bar.by or [TOGETHER])
        yield f"{words} {name_list(names) or 'nobody'}"
    if lane != TOGETHER and TOGETHER in chart.lanes:
        yield f"also takes part in {counted(len(chart.lanes[TOGETHER]), 'step')} of {TOGETHER}"


def _neighbour(bar: Bar) -> Cell:
    return Cell(name_list(bar.by) or TOGETHER, note=f"{bar.name}: {bar.action}")
