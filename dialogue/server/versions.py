"""Firms upgrade at different times. So each request and each answer names its version, and an error names both."""

from importlib.metadata import version

from planning.words import printable

VERSION = version("planmoot")
VERSION_HEADER = "Planmoot-Version"
UNNAMED = "0.1.0"
"""The version of a planmoot that sends no such header."""

MISREAD = ("form", "locution", "content", "combination")
"""The rules by which a server refuses a move that it does not understand."""


def mismatch(*, agent: str, server: str) -> str:
    """A sentence to add to an error, with a space before it. It is empty if the versions are the same."""
    if agent == server:
        return ""
    both = f"The agent has planmoot {agent[:40]}, and the server has {server[:40]}"
    return printable(f" {both}. Upgrade the older one.")
