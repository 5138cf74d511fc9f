"""The server's libraries are an extra, imported only by a call that needs them."""

from collections.abc import Iterator
from contextlib import contextmanager

from planning.errors import UsageError


@contextmanager
def server_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"This needs {error.name}. Install it with: pip install 'planmoot[server]'"
        ) from None
