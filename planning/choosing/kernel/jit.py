"""Compiling a function of the kernel to machine code."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., object])

_FOLDER = Path(__file__).parent
_SOURCES = [*sorted(_FOLDER.glob("*.py")), _FOLDER.with_name("tables.py")]
_VERSION = sha256(b"".join(file.read_bytes() for file in _SOURCES)).hexdigest()[:8]


def jit(function: F, inline: bool = False) -> F:
    """The function in machine code, which is kept on disk. It must not allocate arrays."""
    # Numba would miss a change in another file that the function calls, so the kept code is named after all of them.
    function.__qualname__ += f"_{_VERSION}"
    # Without its runtime, Numba counts no references to arrays. That count would take most of the time.
    options: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True}
    return cast(F, njit(function, cache=True, error_model="numpy", forceinline=inline, **options))


def inlined(function: F) -> F:
    """`jit` for a function of the innermost loop. To pass it all the tables would take longer than its work."""
    return jit(function, inline=True)


def is_kept(compiled: Any) -> bool:
    """Whether the machine code of this function is on disk."""
    return any(Path(compiled.stats.cache_path).glob(f"*.{compiled.py_func.__qualname__}-*.nbi"))
