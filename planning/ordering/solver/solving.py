"""Running CP-SAT so that its solutions can be used as they come, and so that it can be stopped."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from math import inf
from time import monotonic
from typing import Any, NamedTuple

from ortools.sat.python import cp_model

from planning.model.plan import Step
from planning.ordering.solver.model import OrderModel

_POLL = 0.05
_SHARE = 8
"""The solver is left alone for this many times as long as the caller took over the last report."""


class SolverLimits(NamedTuple):
    """The limits of one run. `work` is CP-SAT's count of work, which is about a second on one core.

    With one core, a run that ends before `seconds` gives the same result on every machine.
    """

    seconds: float
    work: float = inf
    cores: int = 1


class SolverReport(NamedTuple):
    """What the solver knows: a new schedule if it has one, and a lower bound on the objective.

    The bound is infinite if there is no solution.
    """

    steps: list[Step] | None
    bound: float


class _Listener(cp_model.CpSolverSolutionCallback):
    """Keeps the newest solution and bound. The two `on_` methods run in the solver's threads."""

    def __init__(self, model: OrderModel) -> None:
        super().__init__()
        self.model, self.outputs = model, model.outputs
        # A new solution pushes out one that has not been reported. A deque is safe to share between threads.
        self.unreported: deque[list[int]] = deque(maxlen=1)
        self.bound = -inf

    def on_solution_callback(self) -> None:
        self.unreported.append([self.value(output) for output in self.outputs])
        self.on_bound(self.best_objective_bound)

    def on_bound(self, bound: float) -> None:
        self.bound = max(self.bound, bound)

    def report(self) -> SolverReport:
        return SolverReport(self.model.steps(self.unreported.pop()) if self.unreported else None, self.bound)


def reports(model: OrderModel, limits: SolverLimits, seed: int) -> Generator[SolverReport, None, None]:
    """Solve the model in another thread, and report on it. Closing the generator stops the solver.

    If the caller is slower than the solver, it is given only the newest solution.
    """
    solver, listener = cp_model.CpSolver(), _Listener(model)
    parameters = solver.parameters
    parameters.max_time_in_seconds, parameters.max_deterministic_time = limits.seconds, limits.work
    parameters.num_workers, parameters.random_seed = limits.cores, seed % 2**31
    parameters.catch_sigint_signal = False  # Ctrl-C is the caller's to handle.
    # Linear programs cost more than they give here: with them, the proofs for job shops are ten times slower.
    parameters.linearization_level = 0
    parameters.subsolvers.append("no_lp")
    # The model is simple already. Presolving it can take seconds, which the limit on work does not count.
    parameters.cp_model_presolve, parameters.cp_model_probing_level = False, 0
    solver.best_bound_callback = listener.on_bound
    with ThreadPoolExecutor(1, "solver") as pool:
        running = pool.submit(solver.solve, model.logic.cp, listener)
        used = 0.0
        try:
            while not running.done():
                wait([running], max(_POLL, _SHARE * used))
                if limits.cores > 1 and not running.done():  # One core must give the same reports everywhere.
                    began = monotonic()
                    yield listener.report()
                    used = monotonic() - began
        finally:
            stop(solver, running)
    status = running.result()
    if status == cp_model.INFEASIBLE:
        yield SolverReport(None, inf)
    elif status != cp_model.MODEL_INVALID:  # That means that its sums do not fit in 64 bits.
        if status != cp_model.UNKNOWN or solver.best_objective_bound:  # It is 0 until there is one.
            listener.on_bound(solver.best_objective_bound)
        yield listener.report()


def stop(solver: cp_model.CpSolver, running: Future[Any]) -> None:
    while not running.done():  # A request to stop is lost if the solver has not begun.
        solver.stop_search()
        wait([running], _POLL)
