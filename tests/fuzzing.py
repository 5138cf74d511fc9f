"""What the fuzzers feed and the rule that they hold: no input raises anything but our own error.

Hypothesis uses it in test_fuzzing.py. For a longer, coverage-guided search, install atheris and run:

    python -m tests.fuzzing -max_total_time=600
"""

import contextlib
import logging
import re
import shutil
import sys
import tempfile
from pathlib import Path

from tests.planning.random_pddl import rich_case

CASES = Path(__file__).parent / "cases"
FILES = ("domain.pddl", "problem.pddl", "plan.txt")
SAMPLES = [[(case / name).read_text() for name in FILES] for case in sorted((CASES / "plans").iterdir())]
SAMPLES += [
    [(case / name).read_text() for name in (*FILES[:2], "plan.plan")]
    for case in sorted((CASES / "language").iterdir())
]
SAMPLES += [list(rich_case(seed)) for seed in range(12)]
SCENARIOS = sorted((CASES / "dialogues").glob("*/scenario.toml"))
WORDS = [
    *re.findall(
        r"\S+",
        """( ) () (and) and or not imply forall exists when either at over start end all - ? ?x ?duration #t = < +
        * / 0 -1 1e99 .5 object number total-time (total-time) assign scale-down preference always within
        is-violated :derived :agent :private *2 -2 increase
        hold-during :constraints :types :constants :action :parameters :effect :goal :metric ; : [ ] [0] [[ ]] {} ,
        " "" "(" true nan inf 1979-05-27 [agents.x] [values.x] deadline forbid \\u0000 é ² İ""",
    ),
    "\n",
    "",
]


def mutated(text, edits):
    """The text after each edit (place, kind, choice): put in a word, or drop, copy or move a token or list."""
    tokens = re.findall(r"[()\[\]\"]|\s+|[^\s()\[\]\"]+", text) or [""]
    for place, kind, choice in edits:
        start = place % len(tokens)
        if kind == 0:
            tokens[start] = WORDS[choice % len(WORDS)]
        elif kind == 1:
            tokens.insert(start, f" {WORDS[choice % len(WORDS)]} ")
        else:
            source = choice % len(tokens)
            piece = [] if kind == 2 else tokens[source : _end(tokens, source)]
            tokens[start : start if kind == 3 else _end(tokens, start)] = [" ", *piece, " "]
    return "".join(tokens)


def _end(tokens, start):
    depth = 0
    for index in range(start, len(tokens)):
        depth += (tokens[index] == "(") - (tokens[index] == ")")
        if depth <= 0:
            break
    return index + 1


def judge(domain, problem, plan):
    """Whatever is read must also survive writing, and be simulated."""
    from planning import PlanmootError, check, domain_text, parse_plan, parse_task, problem_text

    try:
        task = parse_task(domain, problem)
    except PlanmootError:
        return
    assert parse_task(domain_text(task), problem_text(task)) == task
    with contextlib.suppress(PlanmootError):
        check(task, parse_plan(plan))


def judge_mutant(sample, which, edits):
    texts = list(SAMPLES[sample % len(SAMPLES)])
    texts[which] = mutated(texts[which], edits)
    judge(*texts)


def read_scenario_mutant(copies, sample, edits):
    """`copies` is a copy of the folder of dialogue cases, which may be written to."""
    from dialogue.scenario.reader import read_scenario
    from planning import PlanmootError

    original = SCENARIOS[sample % len(SCENARIOS)]
    path = copies / original.parent.name / original.name
    path.write_text(mutated(original.read_text(), edits), encoding="utf-8")
    with contextlib.suppress(PlanmootError):
        read_scenario(path)


def main():
    import atheris

    with atheris.instrument_imports(include=["planning", "dialogue"]):
        import dialogue.scenario.reader  # noqa: F401

    def one(data):
        source = atheris.FuzzedDataProvider(data)
        pick = source.ConsumeIntInRange
        sample, which = pick(0, 255), pick(0, 4)
        edits = [(pick(0, 999), pick(0, 4), pick(0, 999)) for _ in range(pick(1, 5))]
        if which < 3:
            judge_mutant(sample, which, edits)
        elif which == 3:
            read_scenario_mutant(copies, sample, edits)
        else:
            texts = list(SAMPLES[sample % len(SAMPLES)])
            texts[pick(0, 2)] = source.ConsumeUnicodeNoSurrogates(len(data))
            judge(*texts)

    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        copies = shutil.copytree(CASES / "dialogues", Path(folder, "dialogues"))
        atheris.Setup(sys.argv, one)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
