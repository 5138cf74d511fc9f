"""The server's libraries are an optional extra. They are imported only by a call that needs them."""

from collections.abc import Iterator
from contextlib import contextmanager

from planning.errors import UsageError


@contextmanager
def server_extra() -> Iterator[None]:
    """Turn a failed import in the block into a `UsageError` that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"This needs {error.name}. Install it with: pip install 'planmoot[server]'"
        ) from None
