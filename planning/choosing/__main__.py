"""`python -m planning.choosing` compiles the kernel now, so that no search has to wait for that."""

from planning.choosing.search import Search
from planning.model.task import default_values
from planning.pddl.reader import parse_task


def compile_kernel() -> None:
    task = parse_task(
        "(define (domain least) (:predicates (done)) (:action finish :effect (done)))",
        "(define (problem least) (:goal (done)))",
    )
    Search(task, default_values(task), seed=0)


if __name__ == "__main__":
    compile_kernel()
