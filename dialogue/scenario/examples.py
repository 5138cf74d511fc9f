"""The bundled examples."""

import re
from pathlib import Path

from planning.errors import UsageError, suggestion
from planning.files import PathLike, read_text, write_text
from planning.outputs import check_file

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
"""A wheel has `problems` and `domains` inside the package, and a checkout has them beside it."""
_DOMAIN = re.compile(r'(?<=")(?:\.\./)+(domains/[^"]+)')
"""A scenario's path to a shared domain. The copy gets the domain in its own folder."""


def examples() -> dict[str, str]:
    """Each example's name, with the comment on the first line of its scenario."""
    scenarios = sorted(_ROOT.glob("problems/*/scenario.toml"))
    return {path.parent.name: read_text(path).splitlines()[0].lstrip("# ") for path in scenarios}


def copy_example(name: str, folder: PathLike) -> Path:
    """Copy an example, with the domains that it uses, and return its main file. No file is overwritten.

    >>> copy_example("haulage", "haulage").as_posix()
    'haulage/scenario.toml'
    >>> Path("haulage/domains/haulage/domain.pddl").is_file()
    True
    """
    known = examples()
    if name not in known:
        hint = suggestion(name, known) or f" There are {', '.join(known)}."
        raise UsageError(f"There is no example named {name}.{hint}")
    source = _ROOT / "problems" / name
    texts: dict[Path, str] = {}
    for path in sorted(path for path in source.rglob("*.*") if "__pycache__" not in path.parts):
        text, place = read_text(path), path.relative_to(source)
        texts |= {Path(folder, domain): read_text(_ROOT / domain) for domain in _DOMAIN.findall(text)}
        texts[Path(folder, place)] = _DOMAIN.sub("../" * (len(place.parts) - 1) + r"\1", text)
    for path, text in texts.items():
        check_file(path, re.escape(text) + r"\Z")
    for path, text in texts.items():
        write_text(path, text)
    return Path(folder, "scenario.toml")
