"""The functions that call each engine. They run in a worker process, and may write any file in its working folder."""

import re
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from planning.engines.lowering.rewriting import UnsupportedTask
from planning.engines.lowering.workarounds import with_some_condition
from planning.errors import InputError
from planning.files import read_text, write_text
from planning.model.plan import Call, Plan, Step
from planning.model.task import Task
from planning.pddl.plans import parse_plan
from planning.pddl.writer import domain_text, problem_text
from planning.simulation.simulator import check

_PLAN_FILE, _LOG_FILE = "found-plan", "planmoot.log"
_HEAD, _TAIL = 400, 800
"""How many characters of a long output are quoted, from its start and from its end."""

_POLL_SECONDS = 1.0
"""How often to read what a running planner has written."""


class EngineFailure(Exception):
    """The engine ended in an error."""


class NoPlanShown(Exception):
    """The user's own planner ended without an error and without a plan.

    Only its output tells whether it refused the task or its search failed.
    """


def unified(task: Task, seed: int, name: str, **options: Any) -> Plan | None:
    """Run any engine of Unified Planning, by its name."""
    from planning.engines.up_builder import lowered_problem

    problem = lowered_problem(task, seed)
    factory = problem.environment.factory
    if name not in factory.engines:
        raise UnsupportedTask(
            f"Unified Planning has no such engine, only {', '.join(_planners(factory))}. "
            f'To run a program, give its command, as in "{name} {{domain}} {{problem}}"'
        )
    if name not in _planners(factory):
        raise UnsupportedTask("it is not a planner")
    return _solved_by(factory.engine(name)(**options), problem, asks=name != "tamer")


def tamerlite(task: Task, seed: int) -> Plan | None:
    """Run TamerLite. It asks for a compiler of undefined fluents that Unified Planning 1.3 lacks. Our task has none."""
    from tamerlite.engine import TamerLite

    from planning.engines.up_builder import lowered_problem

    def only_grounded(problem: Any) -> tuple[Any, Any, Any]:
        with problem.environment.factory.Compiler(name="up_grounder") as grounder:
            result = grounder.compile(problem)
        return problem, result.problem, result.map_back_action_instance

    engine = TamerLite()
    engine._compile_problem = only_grounded
    return _solved_by(engine, lowered_problem(task, seed))


def _solved_by(engine: Any, problem: Any, asks: bool = True) -> Plan | None:
    """The plan of an engine of Unified Planning. With `asks`, it must say that it supports the problem."""
    with engine:
        if asks and not engine.supports(problem.kind):
            lacking = sorted(problem.kind.features - engine.supported_kind().features)
            raise UnsupportedTask(f"it lacks {', '.join(lacking).lower().replace('_', ' ')}")
        engine.skip_checks = True
        result = engine.solve(problem)
    if result.plan is None and not result.status.name.startswith("UNSOLVABLE"):
        raise EngineFailure(result.status.name.lower().replace("_", " "))
    return None if result.plan is None else plan_from_up(result.plan)


def _planners(factory: Any) -> list[str]:
    return [name for name in factory.engines if "[" not in name and factory.engine(name).is_oneshot_planner()]


def plan_from_up(plan: Any, own_name: Callable[[str], str] = str.lower) -> Plan:
    """Convert a Unified Planning plan to a `Plan`. `own_name` gives the name that an action has in the task."""
    if plan.kind.name not in ("SEQUENTIAL_PLAN", "TIME_TRIGGERED_PLAN"):
        plan = plan.convert_to(type(plan.kind).SEQUENTIAL_PLAN, None)
    timed = hasattr(plan, "timed_actions")
    entries = plan.timed_actions if timed else ((n, action, None) for n, action in enumerate(plan.actions, 1))
    steps = []
    for start, instance, duration in entries:
        call = Call(own_name(instance.action.name), tuple(str(p).lower() for p in instance.actual_parameters))
        steps.append(Step(Fraction(start), call, duration and Fraction(duration)))
    return Plan(tuple(steps), sequential=not timed)


def aries(task: Task, seed: int) -> Plan | None:
    """Run Aries on a problem file. Its own wrapper would open a port, and often wait a second for it."""
    from unified_planning.grpc.proto_writer import ProtobufWriter
    from up_aries.solver import _find_executable

    from planning.engines.up_builder import lowered_problem

    problem = lowered_problem(task, seed, whole=True)
    problem.__class__ = type(problem).__base__  # The writer accepts only the exact class.
    Path("problem.bin").write_bytes(ProtobufWriter().convert(problem).SerializeToString())
    status, log = _start([_find_executable(), "solve", "problem.bin"]).wait(), read_text(_LOG_FILE)
    if found := re.search(r"SOLUTION FOUND \*+(.*?)PLAN FOUND", log, re.DOTALL):
        return parse_plan(found[1])
    return _no_plan(0 if "NO PLAN FOUND" in log else status)


def lpg(task: Task, seed: int) -> Plan | None:
    """Run LPG's binary directly, because the wrapper in `up-lpg` misreads its plans."""
    spec = find_spec("up_lpg")
    assert spec and spec.origin
    _write_pddl(with_some_condition(task))
    files = ["-o", "domain.pddl", "-f", "problem.pddl", "-out", _PLAN_FILE]
    program = str(Path(spec.origin).with_name("lpg"))
    status = _start([program, *files, "-n", "1", "-seed", str(seed % 10**9 + 1)]).wait()
    if Path(_PLAN_FILE).exists() and "no solution" not in (text := read_text(_PLAN_FILE)):
        return parse_plan(text)
    return _no_plan(0 if "unsolvable" in read_text(_LOG_FILE).lower() else status)


def command(task: Task, seed: int, words: tuple[str, ...]) -> Plan | None:
    """Run the user's own planner. Its plan is in the file `{plan}`, in a numbered file beside that, or in its output.

    An anytime planner may never end, so a planner that keeps running after it has written a valid plan is stopped.
    """
    _write_pddl(task)
    files = {"domain": "domain.pddl", "problem": "problem.pddl", "plan": _PLAN_FILE}
    fields = {key: str(Path(name).absolute()) for key, name in files.items()} | {"seed": str(seed)}
    filled = [re.sub(r"\{(domain|problem|plan|seed)\}", lambda m: fields[m[1]], word) for word in words]
    with _start(filled) as process:
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            if (plan := _latest_plan()) and (process.returncode == 0 or check(task, plan).valid):
                process.kill()
                return plan
    if plan := _latest_plan():
        return plan
    output = _output_summary()
    if process.returncode:
        raise EngineFailure(": ".join(filter(None, (_describe_status(process.returncode), output))))
    raise NoPlanShown(f"it gave no plan, and said: {output}" if output else "")


def _output_summary() -> str:
    """The planner's output on one line, without separators such as `----`. Long output is cut in the middle."""
    text = " ".join(word for word in read_text(_LOG_FILE).split() if len(word) < 3 or word.strip("-=*"))
    return text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]} ... {text[-_TAIL:]}"


def _describe_status(status: int) -> str:
    return str(signal.strsignal(-status)).lower() if status < 0 else f"exit status {status}"


def _latest_plan() -> Plan | None:
    """The latest plan that the planner has written, if there is one with any steps."""
    written = sorted(Path().glob(f"{_PLAN_FILE}*"), key=lambda path: (len(path.name), path.name))
    with suppress(InputError):
        plan = parse_plan(read_text(written[-1] if written else _LOG_FILE))
        return plan if plan.steps else None
    return None


def _write_pddl(task: Task) -> None:
    write_text("domain.pddl", domain_text(task))
    write_text("problem.pddl", problem_text(task))


def _start(words: list[str]) -> subprocess.Popen[bytes]:
    with Path(_LOG_FILE).open("wb") as output:
        return subprocess.Popen(words, stdout=output, stderr=output)


def _no_plan(status: int) -> Plan | None:
    """Handle a program that ended with no plan: return None, or raise `EngineFailure` if its status is an error."""
    if status:
        log = read_text(_LOG_FILE)
        # The last line of a panic in Rust is advice for the engine's own developers. The cause comes before it.
        if panic := re.search(r"panicked at .*\n(.*)", log):
            raise EngineFailure(f"it crashed on this task, and said: {panic[1]}"[:300])
        lines = log.strip().splitlines()
        error_line = [line.strip() for line in lines if "error" in line.lower()][:1] or lines[-1:]
        raise EngineFailure(": ".join([_describe_status(status), *error_line])[:300])
    return None
