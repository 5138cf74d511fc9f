"""The folder of results that `--out` writes."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from dialogue.referee.game import game_of
from dialogue.referee.outcome import GameOutcome
from dialogue.referee.record import record_text
from dialogue.report.page import page_html, page_wording, report_html
from dialogue.report.render import PAGE_SIGNATURE
from dialogue.results.files import DOMAIN, PLAN, PROBLEM, RECORD, RUNNING, digest_of, running_text
from dialogue.scenario.model import Scenario
from dialogue.scenario.writer import NEXT, OWN, next_scenario_files
from dialogue.support.clock import showing
from planning.files import PathLike, make_folder
from planning.limits import TimeLimit, paused
from planning.outputs import OutputFolder, check_file, write_file
from planning.pddl.writer import domain_text, problem_text

_REPORT, _PART, _OWN_PAGE, _LOCK = "report.html", "part.plan", "part.html", ".planmoot.lock"
_ACCOUNT = "account.txt"


def write_outcome(outcome: GameOutcome, folder: PathLike) -> None:
    """Write the record, its report, and each agent's final model and agreed plan, which any validator can read.

    Under the handover rules an agent's folder also has its own steps, as a plan and as a page. `next.toml` is the
    scenario from which the next dialogue can start.

    Only earlier results are replaced. If any other file would be replaced, nothing is written. Only its owner
    can open an agent's folder. The outcome of `join` leaves the folders of the other agents as they are.

    >>> from dialogue import argue, copy_example, read_scenario
    >>> write_outcome(argue(read_scenario(copy_example("study", "."))), "out")
    >>> sorted(path.name for path in Path("out").glob("[!.]*"))
    ['dialogue.json', 'john', 'next.toml', 'paul', 'report.html']
    >>> sorted(path.name for path in Path("out/john").iterdir())
    ['agent.toml', 'agreed.plan', 'domain.pddl', 'plans', 'problem.pddl', 'running.json']
    """
    write_record_and_models(outcome, folder)
    write_folder_report(outcome, folder)


def write_record_and_models(outcome: GameOutcome, folder: PathLike) -> None:
    """Write everything except the report. An earlier report is emptied, so that it is not mistaken for this run's."""
    texts: dict[str, str | None] = {RECORD: record_text(outcome.record, outcome.as_json())}
    models, game = outcome.models, game_of(outcome.record.context.protocol)
    dialogue = digest_of(outcome)
    distinct = {id(task): task for task in models.values()}  # Several agents may share one model.
    written = {key: (domain_text(task), problem_text(task)) for key, task in distinct.items()}
    for agent, task in models.items():
        plan = outcome.plan_for(agent)
        texts[f"{agent}/{DOMAIN}"], texts[f"{agent}/{PROBLEM}"] = written[id(task)]
        # None removes an old plan, which could be mistaken for this run's.
        texts[f"{agent}/{PLAN}"] = None if plan is None else str(plan)
        if (part := outcome.part_for(agent)) is not None:
            texts[f"{agent}/{_PART}"] = str(part)
        with showing(outcome.record.context.clock):
            if account := outcome.account_for(agent):
                texts[f"{agent}/{_ACCOUNT}"] = "".join(f"{line}\n" for line in account.lines())
        with page_wording(outcome.record):
            if page := game.own_report(outcome, agent):
                texts[f"{agent}/{_OWN_PAGE}"] = page_html(outcome, page)
        if game.command == "argue":
            running = replace(outcome.running_file(agent), dialogue=dialogue)
            texts[f"{agent}/{RUNNING}"] = running_text(running)
    if isinstance(outcome.scenario, Scenario) and models and game.command == "argue":
        shared = outcome.scenario.shared if game.discreet else None
        parties = {agent: outcome.party_after(outcome.scenario.party(agent)) for agent in models}
        texts |= next_scenario_files(replace(outcome.scenario, shared=shared), parties)
    stale = [f"{agent}/{name}" for agent in models for name in ("part.*", _ACCOUNT, OWN, RUNNING, "plans/*")]
    if not outcome.is_one_side:
        stale += ["*/part.*", NEXT]
    report = Path(folder, _REPORT)
    with _writing(outcome, folder):
        check_file(report, PAGE_SIGNATURE)  # Another agent may be emptying it, so this needs the lock too.
        _folder(folder).write(texts, stale, private=models.keys())
        if report.exists():  # It is not removed, so that the next one has the mode that the user gave it.
            write_file(report, "", PAGE_SIGNATURE)


def write_folder_report(outcome: GameOutcome, folder: PathLike, limit: TimeLimit | None = None) -> None:
    """Raises `OutOfTime` if the page cannot be made within the limit. The folder then has no report."""
    report = Path(folder, _REPORT)
    try:
        with limit or nullcontext():
            page = report_html(outcome.record)
        with _writing(outcome, folder):
            write_file(report, page, PAGE_SIGNATURE)
    finally:
        with suppress(OSError):
            if not report.stat().st_size:
                report.unlink()


@contextmanager
def _writing(outcome: GameOutcome, folder: PathLike) -> Iterator[None]:
    """Stop the clock, and keep the agents of other processes from writing to the same folder in the block."""
    with paused(), ExitStack() as stack:
        if outcome.is_one_side:
            from filelock import FileLock

            make_folder(Path(folder))
            stack.enter_context(FileLock(Path(folder, _LOCK)))
        yield


def check_outcome_folder(folder: PathLike, agents: Iterable[str], with_parts: bool = False) -> None:
    """Raise `InputError` unless the outcome of a dialogue, with the models of these agents, may be written here."""
    parts = (_PART, _OWN_PAGE, _ACCOUNT) if with_parts else ()
    own = (f"{agent}/{name}" for agent in agents for name in (DOMAIN, PROBLEM, PLAN, RUNNING, OWN, *parts))
    _folder(folder).check([RECORD, NEXT, *own])
    check_file(Path(folder, _REPORT), PAGE_SIGNATURE)


def _folder(path: PathLike) -> OutputFolder:
    return OutputFolder(Path(path), "dialogue")
