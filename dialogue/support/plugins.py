"""Plug-ins: Python files that register questions, strategies, rules and games until a block ends."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import NamedTuple

from dialogue.support.registry import Registry
from planning.errors import InputError, OutOfTime, Place, PlanmootError
from planning.files import PathLike, read_text

MODULE_PREFIX = "planmoot_plugin_"


class Plugin(NamedTuple):
    """A plug-in's source, which can be sent to a worker that cannot read its file."""

    file: str
    source: str


def read_plugins(files: Iterable[PathLike | Plugin]) -> tuple[Plugin, ...]:
    """The plug-ins in order. A file that is given twice counts once."""
    plugins = (
        file if isinstance(file, Plugin) else Plugin(str(Path(file)), read_text(file)) for file in files
    )
    return tuple(dict.fromkeys(plugins))


@contextmanager
def plugged_in(*files: PathLike | Plugin) -> Iterator[None]:
    """Run the files, and forget what they registered when the block ends.

    An exception from their code, at the start or inside the block, becomes an `InputError` that names its line.

    >>> from dialogue import PROTOCOLS
    >>> _ = Path("mine.py").write_text("from dialogue import PROTOCOLS; PROTOCOLS.add('own', PROTOCOLS['fair'])")
    >>> with plugged_in("mine.py"):
    ...     "own" in PROTOCOLS
    True
    >>> "own" in PROTOCOLS
    False
    """
    plugins = read_plugins(files)
    with ExitStack() as stack:
        if plugins:
            stack.enter_context(Registry.restoring())
        with _errors_placed_in(plugins):
            for number, plugin in enumerate(plugins):
                module = ModuleType(f"{MODULE_PREFIX}{number}")
                module.__file__ = plugin.file
                sys.modules[module.__name__] = module  # Dataclasses look their module up.
                stack.callback(sys.modules.pop, module.__name__, None)
                exec(compile(plugin.source, plugin.file, "exec"), vars(module))
            yield


@contextmanager
def _errors_placed_in(plugins: Iterable[Plugin]) -> Iterator[None]:
    files = [plugin.file for plugin in plugins]
    try:
        yield
    except (InputError, OutOfTime):
        raise
    except Exception as error:
        if isinstance(error, SyntaxError) and error.filename in files:
            place = Place(error.filename, error.lineno or 1, error.offset or 1)
            raise InputError(place, f"this is not Python: {error.msg}.") from None
        stack = extract_tb(error.__traceback__)
        frames = [frame for frame in stack if frame.filename in files]
        ours = Path(stack[-1].filename).is_relative_to(Path(__file__).parents[1])
        if files and not frames and ours and isinstance(error, TypeError | AttributeError):
            # No plug-in is running now, but one may have given our code something of the wrong shape.
            hint = "Check what the functions of the plug-ins take and return."
            raise InputError(Place(files[0]), f"{described(error).rstrip('.')}. {hint}") from error
        if not frames:
            raise
        place = Place(frames[-1].filename, frames[-1].lineno or 1, (frames[-1].colno or 0) + 1)
        raise InputError(place, described(error)) from error


def described(error: BaseException) -> str:
    """An exception in one line. The type is named only if the exception is not one of planmoot's."""
    text = str(error) if isinstance(error, PlanmootError) else f"{type(error).__name__}: {error}"
    return " ".join(text.split())
