"""How each engine is called. These run in a process of their own, whose working folder is theirs to litter."""

import re
import signal
import subprocess
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from random import Random
from typing import Any

from planning.engines.lowering.padding import with_some_condition
from planning.engines.lowering.rewriting import Unsuited, with_actions
from planning.errors import InputError
from planning.files import read_text, write_text
from planning.model.numbers import EPSILON
from planning.model.plan import Call, Plan, Step
from planning.model.task import Task
from planning.pddl.plans import parse_plan
from planning.pddl.writer import domain_text, problem_text
from planning.simulation.simulator import check

_PLAN, _LOG = "found-plan", "planmoot.log"
_QUOTED = 400
_GLANCE = 1.0
"""Seconds between looks at what a running planner has written."""


class EngineFailure(Exception):
    """The engine ended in an error."""


class NoPlanShown(Exception):
    """The user's own planner ended well, but with no plan. Only its words tell a refusal from a failed search."""


def unified(task: Task, seed: int, name: str, **options: Any) -> Plan | None:
    """Any engine of Unified Planning, by its name."""
    problem = _problem(task, seed)
    factory = problem.environment.factory
    if name not in factory.engines:
        raise Unsuited(
            f"Unified Planning has no such engine, only {', '.join(_planners(factory))}. "
            f'To run a program, give its command, as in "{name} {{domain}} {{problem}}"'
        )
    if name not in _planners(factory):
        raise Unsuited("it is not a planner")
    with factory.engine(name)(**options) as engine:
        if name != "tamer" and not engine.supports(problem.kind):
            lacking = sorted(problem.kind.features - engine.supported_kind().features)
            raise Unsuited(f"it lacks {', '.join(lacking).lower().replace('_', ' ')}")
        engine.skip_checks = True
        result = engine.solve(problem)
    if result.plan is None and not result.status.name.startswith("UNSOLVABLE"):
        raise EngineFailure(result.status.name.lower().replace("_", " "))
    return None if result.plan is None else steps_of(result.plan)


def _planners(factory: Any) -> list[str]:
    return [name for name in factory.engines if "[" not in name and factory.engine(name).is_oneshot_planner()]


def steps_of(plan: Any) -> Plan:
    """A plan of Unified Planning as one of ours."""
    if plan.kind.name not in ("SEQUENTIAL_PLAN", "TIME_TRIGGERED_PLAN"):
        plan = plan.convert_to(type(plan.kind).SEQUENTIAL_PLAN, None)
    timed = hasattr(plan, "timed_actions")
    steps = plan.timed_actions if timed else ((n, action, None) for n, action in enumerate(plan.actions, 1))
    return Plan(
        tuple(
            Step(
                Fraction(start),
                Call(step.action.name.lower(), tuple(str(p).lower() for p in step.actual_parameters)),
                duration and Fraction(duration),
            )
            for start, step, duration in steps
        ),
        sequential=not timed,
    )


def aries(task: Task, seed: int) -> Plan | None:
    """Aries reads the problem from a file. Its own wrapper would open a port, and often wait a second for it."""
    from unified_planning.grpc.proto_writer import ProtobufWriter
    from up_aries.solver import _find_executable

    problem = _problem(task, seed, whole=True)
    problem.__class__ = type(problem).__base__  # The writer goes by the exact class.
    Path("problem.bin").write_bytes(ProtobufWriter().convert(problem).SerializeToString())
    status, log = _started([_find_executable(), "solve", "problem.bin"]).wait(), read_text(_LOG)
    if found := re.search(r"SOLUTION FOUND \*+(.*?)PLAN FOUND", log, re.DOTALL):
        return parse_plan(found[1])
    return _no_plan(0 if "NO PLAN FOUND" in log else status)


def lpg(task: Task, seed: int) -> Plan | None:
    """LPG's binary, since the wrapper in `up-lpg` misreads its plans."""
    spec = find_spec("up_lpg")
    assert spec and spec.origin
    _write(with_some_condition(task))
    files = ["-o", "domain.pddl", "-f", "problem.pddl", "-out", _PLAN]
    program = str(Path(spec.origin).with_name("lpg"))
    status = _started([program, *files, "-n", "1", "-seed", str(seed % 10**9 + 1)]).wait()
    if Path(_PLAN).exists() and "no solution" not in (text := read_text(_PLAN)):
        return parse_plan(text)
    return _no_plan(0 if "unsolvable" in read_text(_LOG).lower() else status)


def command(task: Task, seed: int, words: tuple[str, ...]) -> Plan | None:
    """The user's own planner. Its plan is in the file `{plan}` or a numbered one beside it, or else in its output.

    An anytime planner may never end, so one that goes on after it has shown a valid plan is stopped.
    """
    _write(task)
    files = {"domain": "domain.pddl", "problem": "problem.pddl", "plan": _PLAN}
    fields = {key: str(Path(name).absolute()) for key, name in files.items()} | {"seed": str(seed)}
    filled = [re.sub(r"\{(domain|problem|plan|seed)\}", lambda m: fields[m[1]], word) for word in words]
    with _started(filled) as process:
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GLANCE)
            if (plan := _shown()) and (process.returncode == 0 or check(task, plan).valid):
                process.kill()
                return plan
    if plan := _shown():
        return plan
    if process.returncode:
        raise EngineFailure(": ".join(filter(None, (_ending(process.returncode), _said()))))
    raise NoPlanShown(f"it gave no plan, and said: {said}" if (said := _said()) else "")


def _said() -> str:
    """The planner's output on one line, without ruled lines. Of a long one, only the start and the end."""
    text = " ".join(word for word in read_text(_LOG).split() if len(word) < 3 or word.strip("-=*"))
    return text if len(text) <= 3 * _QUOTED else f"{text[:_QUOTED]} ... {text[-2 * _QUOTED :]}"


def _ending(status: int) -> str:
    return str(signal.strsignal(-status)).lower() if status < 0 else f"exit status {status}"


def _shown() -> Plan | None:
    written = sorted(Path().glob(f"{_PLAN}*"), key=lambda path: (len(path.name), path.name))
    with suppress(InputError):
        plan = parse_plan(read_text(written[-1] if written else _LOG))
        return plan if plan.steps else None
    return None


def _problem(task: Task, seed: int, whole: bool = False) -> Any:
    import unified_planning.model as up

    from planning.engines.unified import Builder

    class Problem(up.Problem):  # type: ignore[misc]
        """Built once, with distinct names. The stock class searches for each name, and never keeps its kind."""

        kind = cached_property(up.Problem.kind.fget)

        def has_name(self, name: str) -> bool:
            return False

    actions = list(task.domain.actions.values())
    if seed:
        Random(seed).shuffle(actions)
    problem = Problem("lowered")
    problem.epsilon = None if whole else EPSILON
    Builder(with_actions(task, actions), problem, whole, default=0)
    return problem


def _write(task: Task) -> None:
    write_text("domain.pddl", domain_text(task))
    write_text("problem.pddl", problem_text(task))


def _started(words: list[str]) -> subprocess.Popen[bytes]:
    with Path(_LOG).open("wb") as output:
        return subprocess.Popen(words, stdout=output, stderr=output)


def _no_plan(status: int) -> Plan | None:
    """A program has ended with no plan, which is its answer unless its status says otherwise."""
    if status:
        lines = read_text(_LOG).strip().splitlines()
        last_words = [line.strip() for line in lines if "error" in line.lower()][:1] or lines[-1:]
        raise EngineFailure(": ".join([_ending(status), *last_words])[:300])
    return None
