"""What the user docs show to a program, one thing to a line. This reads only the docs, and never the product.

At a release, run `python -m tests.shown > tests/released/shown/COMMIT.txt`. `tests/test_promise.py` checks each line:

    import dialogue.argue
    python schedule(_, _, deadline=_).window(step=_).latest_start      `_` is any argument
    member check,Run valid           an argument, an attribute or a name that goes with one of these
    command argue --rules fair       with a comma, one of several commands has the option
    json argue,team plan.steps       each key is somewhere inside the one before it
    route GET /v1/seat timeout       a parameter, or a field of the request or the answer
"""

import ast
import builtins
import doctest
import re
import sys
from pathlib import Path

FOR_DEVELOPERS = ("architecture.md", "measurements.md")
VARIABLES = {"hearing": "Hearing", "outcome": "GameOutcome", "result": "Result", "schedule": "Schedule"}
"""The type of each variable that the prose uses without making it."""
NOT_OURS = {
    "EngineConfig",
    "Problem",
    "Validate",
    "pddl",
    "answer",
    "raised",
    "speak",
    "hear",
    "case",
    "s1",
    "means",
    "road",
}
"""Words in code style that are another package's or for our own developers, or that name what the user writes."""

_BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")
_SPAN = re.compile(r"`([^`]+)`")
_OPTION = re.compile(r"(?<![\w-])(--[a-z][\w-]*|-k)\b(?: ([a-z][a-z0-9]*)(?![\w./=-]))?")
_COMMAND_LINE = re.compile(r"(?m)(?:^|^\$ |&& )planmoot +([a-z]+)([^&\n]*)")
_WORD = r"[a-z_][a-z0-9_]*"


def user_pages(root):
    pages = [Path(root, "README.md"), *sorted(Path(root).glob("docs/*.md"))]
    return [page for page in pages if page.name not in FOR_DEVELOPERS]


def shown_in(root):
    """The lines for all the user docs in this folder."""
    texts = [page.read_text(encoding="utf-8") for page in user_pages(root)]
    commands = {name for text in texts for name in _commands_run(text)}
    return sorted({line for text in texts for line in shown_on_page(text, commands)})


def shown_on_page(text, commands):
    """`commands` are those of all pages. They tell `check --json` from another program's options."""
    prose = _BLOCK.sub("", text)
    first_words = {span.split()[0] for span in _SPAN.findall(prose) if span.strip()}
    run_here = sorted(_commands_run(text))
    named_here = sorted({*run_here, *(first_words & commands)})
    for language, code in _BLOCK.findall(text):
        if language == "python":
            yield from _python_block(code)
        for name, rest in _COMMAND_LINE.findall(code.replace("\\\n", " ")):
            yield from _options(name, rest.partition("#")[0])
    for header, passage in _passages(prose):
        owners = run_here if run_here and header == "Option" and passage.count("|") == 3 else named_here
        yield from _commands_in_prose(header, passage, commands, ",".join(owners))
        yield from _python_in_prose(header, passage, commands)
        for field in _json_fields(header, passage, commands):
            yield f"json {','.join(run_here or named_here)} {field}"
        if route := re.match(r"\| `((?:GET|POST|PUT|DELETE) /\S+)`", passage):
            yield f"route {route[1]}"
            yield from (f"route {route[1]} {word}" for word in _words(re.sub(r"\[.*?\]", "", passage)))


def _commands_run(text):
    in_blocks = (name for _, code in _BLOCK.findall(text) for name, _ in _COMMAND_LINE.findall(code))
    return {*in_blocks, *re.findall(r"`planmoot ([a-z]+)", text)}


def _passages(prose):
    """Each paragraph, and each row of a table with the first cell of its header."""
    for paragraph in prose.split("\n\n"):
        lines = paragraph.strip().split("\n")
        if lines[0].startswith("|"):
            yield from ((lines[0].split("|")[1].strip(), row) for row in lines[2:])
        else:
            yield "", " ".join(lines)


def _words(text):
    return [span for span in _SPAN.findall(text) if re.fullmatch(_WORD, span)]


def _sentences(passage):
    return re.split(r"(?<=\.) +(?=[A-Z`\[])", passage)


def _options(command, words):
    yield f"command {command}"
    for option, value in _OPTION.findall(words):
        yield f"command {command} {option} {value}".strip()


def _commands_in_prose(header, passage, commands, on_this_page):
    for span in _SPAN.findall(passage):
        name, _, rest = span.removeprefix("planmoot ").partition(" ")
        if name in commands and _OPTION.search(rest):
            yield from _options(name, rest)
        elif span.startswith("--"):
            yield from list(_options(on_this_page, span))[1:]
    # "`check`, `timing` and `ask` take `--result DIR`"
    for names, option in re.findall(
        r"((?:\[?`\w+`(?:\]\(\S+\))?(?:, | and | ))+)takes? `(--[\w-]+)", passage
    ):
        yield from (f"command {name} {option}" for name in _words(names) if name in commands)
    if header.startswith("`--"):  # The rows are the values of that option.
        for value in _words(passage.split("|")[1]):
            yield f"command {on_this_page} {header.strip('`')} {value}"


def _json_fields(header, passage, commands):
    if header in ("JSON field", "In JSON", "Field"):
        _, first, rest = passage.split("|", 2)
        fields = [span for span in _SPAN.findall(first) if re.fullmatch(rf"{_WORD}(\.{_WORD})*", span)]
        yield from fields
        inner = _keys_in_braces(rest)
        yield from (f"{fields[0]}.{key}" if len(fields) == 1 else key for key in inner)
    elif passage.startswith("| `--json` |"):
        yield from (*(word for word in _words(passage) if word not in commands), *_keys_in_braces(passage))
    elif not header:
        for sentence in _sentences(passage):
            # "`--json` has `scenario` and `agents`", or "`makespan` in the JSON"
            if listed := re.search(r"(`--json`|in the JSON) (has|lists) (.*)", sentence):
                words = _words(listed[3])
                yield from (*(word for word in words if word not in commands), *_keys_in_braces(listed[3]))
            yield from re.findall(rf"`({_WORD})` in (?:the )?JSON", sentence)


def _keys_in_braces(text):
    return [key for keys in re.findall(r"`\{([\w, ]+)\}`", text) for key in keys.split(", ")]


def _python_block(code):
    source = "".join(example.source for example in doctest.DocTestParser().get_examples(code)) or code
    known = {}
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom) and statement.module.startswith(("planning", "dialogue")):
            for alias in statement.names:
                known[alias.asname or alias.name] = alias.name
                yield f"import {statement.module}.{alias.name}"
        for loop in (node for node in ast.walk(statement) if isinstance(node, ast.comprehension)):
            known[ast.unparse(loop.target)] = _chain(ast.Subscript(loop.iter), known.get)
        yield from _expressions(statement, known.get)
        if isinstance(statement, ast.Assign):
            (target, *_), value = statement.targets, statement.value
            is_pairs = isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)
            for name, own in zip(target.elts, value.elts, strict=True) if is_pairs else [(target, value)]:
                known[ast.unparse(name)] = _chain(own, known.get)


def _expressions(tree, meaning):
    """The longest chains of calls and attributes that start at one of our names."""
    chains = {chain for node in ast.walk(tree) if (chain := _chain(node, meaning))}
    for chain in chains:
        if not chain.isidentifier() and not any(
            re.match(re.escape(chain) + r"\W", other) for other in chains
        ):
            yield f"python {chain}"


def _chain(node, meaning):
    match node:
        case ast.Name(name):
            return meaning(name)
        case ast.Attribute(ast.Name("planning" | "dialogue"), name):
            return name
        case ast.Attribute(owner, name) if chain := _chain(owner, meaning):
            return f"{chain}.{name}"
        case ast.Subscript(owner) if chain := _chain(owner, meaning):
            return f"{chain}[_]"
        case ast.Call(function, arguments, keywords) if chain := _chain(function, meaning):
            given = ["_" for _ in arguments] + [f"{keyword.arg}=_" for keyword in keywords if keyword.arg]
            return f"{chain}({', '.join(given)})"
    return None


def _python_in_prose(header, passage, commands):
    """Calls and attributes anywhere, and single words where the text speaks of Python."""
    if header.startswith("Field of"):
        yield from (f"member {_SPAN.search(header)[1]} {word}" for word in _words(passage.split("|")[1]))
    sentence = re.search(r"\bIn Python\b.*?(\. (?!The result)|$)", passage)
    python_text = passage if header in ("Command", "To add") else sentence[0] if sentence else ""
    subjects, words = set(), []
    for span in _SPAN.findall(passage):
        if span.isidentifier():
            is_class = re.fullmatch(r"([A-Z][a-z]+)+", span)
            is_later = sentence and re.fullmatch(r"[a-z]+(_[a-z]+)+", span)  # Later in the same paragraph.
            if (is_class or is_later or f"`{span}`" in python_text) and span not in {
                *NOT_OURS,
                *commands,
                *dir(builtins),
            }:
                words.append(span)
        elif tree := _as_python(span):
            for line in _expressions(tree, _meaning_in(tree)):
                subjects.add(re.match(r"python (\w+)", line)[1])
                yield line
    about = ",".join(sorted(subjects)) if subjects and header != "To add" else "*"
    yield from (f"member {about} {word}" for word in words)


def _as_python(span):
    """The span's syntax tree, if it begins with a call or with one of our variables."""
    start = re.match(r"(?:with |\w+ ?= ?)?([A-Z]+(?=\[)|\w+(?=[.(]))(.)", span)
    if not start or start[1] in NOT_OURS or (start[2] == "." and span.endswith(".json")):
        return None
    if start[2] == "." and start[1] not in (*VARIABLES, "planning", "dialogue") and not start[1].istitle():
        return None
    try:
        return ast.parse(f"{span} pass" if span.endswith(":") else span)
    except SyntaxError:
        return None


def _meaning_in(tree):
    """In prose, a name is ours if it is called or indexed, or is a class or one of `VARIABLES`."""
    called = {ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    subscripted = {ast.unparse(node.value) for node in ast.walk(tree) if isinstance(node, ast.Subscript)}
    return lambda name: (
        name if name in called or name in subscripted or name.istitle() else VARIABLES.get(name)
    )


if __name__ == "__main__":
    print(*shown_in(sys.argv[1] if sys.argv[1:] else "."), sep="\n")
