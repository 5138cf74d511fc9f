"""Access tokens. The server stores only a token's public first part, the selector, and a digest of the token."""

import hmac
import re
import secrets
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from planning.errors import InputError, Place
from planning.files import PathLike, read_text, write_text
from planning.outputs import check_file

_TOKEN = re.compile(r"[0-9a-f]{16}\.[0-9a-f]{64}")


class Credential(NamedTuple):
    """What the server stores of a token: its dialogue and agent, and the means to recognise the token.

    The host's key has an empty `dialogue` and `agent`. It can open dialogues, but cannot take part in any.
    """

    dialogue: str
    agent: str
    selector: str
    digest: bytes

    @classmethod
    def of(cls, token: str, dialogue: str = "", agent: str = "") -> "Credential":
        return cls(dialogue, agent, selector(token), _digest(token))

    def matches(self, token: str) -> bool:
        return hmac.compare_digest(self.digest, _digest(token))


def new_token() -> str:
    """A random token. Its 256 secret bits cannot be guessed, so a fast digest is as safe as a slow one."""
    return f"{secrets.token_hex(8)}.{secrets.token_hex(32)}"


def selector(token: str) -> str:
    """The public part of a token, by which the server finds its credential."""
    return token.partition(".")[0]


def read_token(path: PathLike) -> str:
    token = read_text(path).strip()
    if not _TOKEN.fullmatch(token):
        raise InputError(Place(str(path)), "this is not a token, as planmoot serve writes them.")
    return token


def check_token_file(path: Path) -> None:
    """Raise `InputError` if a token written here would replace anything but an earlier token."""
    check_file(path, _TOKEN.pattern + r"\s*\Z")


def write_token(path: Path, token: str) -> None:
    """Write a token to a file that only its owner can read. The file is on disk before the database refers to it."""
    # The old file goes first, since a new one would keep its mode, and would follow it if it is a link.
    with suppress(OSError):
        path.unlink()
    write_text(path, f"{token}\n", private=True, durable=True)


def _digest(token: str) -> bytes:
    return sha256(token.encode()).digest()
