"""The commands on a page of the docs, run for real."""

import re
import shlex
from contextlib import chdir
from pathlib import Path

from tests.support import run

ROOT = Path(__file__).parents[1]


def with_real_output(text, folder):
    """The page, with what each `$ planmoot` line prints in this folder below it."""

    def shown(match):
        with chdir(folder):
            result = run(*shlex.split(match[2]))
        assert result.exit_code == 0, result.output
        return f"{match[1]}{result.stdout}```"

    return re.sub(r"(?ms)^(\$ planmoot (.*?)\n).*?^```", shown, text)
