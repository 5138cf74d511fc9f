"""A file gives the same text however an editor or a shell has saved it."""

import pytest

from planning import InputError
from planning.files import read_text

TEXT = "; café\n0: (fire) [8]\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")],
)
def test_each_encoding_and_line_end_gives_the_same_text(tmp_path, mark, encoding, line_end):
    (tmp_path / "a").write_bytes((mark + TEXT).replace("\n", line_end).encode(encoding))
    assert read_text(tmp_path / "a") == TEXT


def test_a_stray_byte_changes_nothing_else(tmp_path):
    (tmp_path / "a").write_bytes("; é\n".encode("cp1252") + TEXT.encode())
    assert read_text(tmp_path / "a") == "; \ufffd\n" + TEXT


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-32"])
def test_what_would_be_misread_is_refused(tmp_path, encoding):
    (tmp_path / "a").write_bytes(TEXT.encode(encoding))
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_text(tmp_path / "a")
