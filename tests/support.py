"""Helpers that tests of every part share."""

import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner

from dialogue.cli import planmoot
from planning import domain_text, problem_text

CASES = Path(__file__).parent / "cases"
SAMPLES = Path(__file__).parent / "samples"
RELEASED = Path(__file__).parent / "released" / "db971e7"
_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
"""A shell's background job starts with Ctrl-C ignored, and so would every command that its tests start."""
COMMAND = [sys.executable, "-c", f"{_CTRL_C}; from dialogue.cli import main; main()"]
VAL = shutil.which("Validate")
needs_val = pytest.mark.skipif(VAL is None, reason="VAL's Validate is not on PATH")
HAS_VALIDATOR = bool(VAL or find_spec("kairos"))
needs_validator = pytest.mark.skipif(not HAS_VALIDATOR, reason="neither VAL nor Kairos is installed")


def val_accepts(task, plan):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("domain.pddl", "problem.pddl", "plan.txt")]
        for file, text in zip(files, (domain_text(task), problem_text(task), str(plan)), strict=True):
            file.write_text(text)
        return b"Plan valid" in subprocess.run([VAL, "-t", "0.001", *files], capture_output=True).stdout


def others_accept(task, plan):
    """The verdict of VAL, or where that is absent of Kairos's validator."""
    return val_accepts(task, plan) if VAL else kairos_accepts(task, plan)


def kairos_accepts(task, plan):
    import kairos

    report = kairos.validate_plan(domain_text(task), problem_text(task), kairos.parse_plan(str(plan)))
    return report.valid


def grounded_extension(names, attacks):
    """The names of the arguments in the grounded extension, as python-argumentation computes it."""
    pytest.importorskip("py_arg")
    from py_arg.abstract_argumentation_classes.abstract_argumentation_framework import (
        AbstractArgumentationFramework,
    )
    from py_arg.abstract_argumentation_classes.argument import Argument
    from py_arg.abstract_argumentation_classes.defeat import Defeat
    from py_arg.algorithms.semantics.get_grounded_extension import get_grounded_extension

    arguments = {name: Argument(name) for name in names}
    defeats = [Defeat(arguments[attacker], arguments[target]) for attacker, target in attacks]
    graph = AbstractArgumentationFramework("graph", list(arguments.values()), defeats)
    return {argument.name for argument in get_grounded_extension(graph)}


def run(*args, input=None):
    """Run the command in this process. A traceback fails the test."""
    return CliRunner().invoke(planmoot, [str(arg) for arg in args], input=input, catch_exceptions=False)
