"""Delivery rounds and shops as plain PDDL, beside solvers on models that were written for the job.

    python -m benchmarks.dispatch [--seconds 60] [--engines aries] [--only NAME ...]

Rounds go to OR-Tools' routing solver with guided local search, and shops to CP-SAT with all the cores. Each contender
has one run, in turn, and its best cost is read at 1 s, 10 s and the end. The clock starts with the job in memory:
for planmoot as text. Our last plan is checked again, and its cost is computed here from the job's own numbers.
"""

import argparse
from itertools import pairwise
from math import inf
from time import monotonic

from ortools.constraint_solver import pywrapcp, routing_enums_pb2
from ortools.sat.python import cp_model

from planning import check, parse_task
from planning.library import Budget, Planner
from planning.library.budget import thorough
from planning.limits import cores
from tests.dispatch_jobs import Round, Shop

SEED = 7
"""The search was tuned on other jobs."""

JOBS = {
    "round-15": Round.random(15, SEED),
    "round-31": Round.random(31, SEED),
    "round-100": Round.random(100, SEED),
    "windows-25": Round.random(25, SEED, windows=True),
    "windows-100": Round.random(100, SEED, windows=True),
    "shop-60": Shop.random(10, 6, 6, SEED),
    "shop-240": Shop.random(20, 12, 10, SEED),
    "shop-500": Shop.random(50, 10, 15, SEED),
}


class History(list):
    """Each better cost, with the seconds after which it came."""

    def __init__(self):
        self.began = monotonic()

    def add(self, cost):
        if cost is not None and cost < self.at(inf):
            self.append((monotonic() - self.began, float(cost)))

    def at(self, seconds):
        return min((cost for time, cost in self if time <= seconds), default=inf)


def planmoot(job, seconds, engines):
    texts, history = job.pddl(), History()
    task = parse_task(*texts)
    left = seconds - (monotonic() - history.began)
    with Planner(engines, cache=False) as planner:
        budget = Budget(left, 1, thorough(left, uses_limit=True))
        library = planner.solve(task, budget, progress=lambda headway: history.add(headway.best))
    for plan in library:
        assert check(task, plan).valid
        history.add(job.cost_of(plan))
        assert abs(history.at(inf) - job.cost_of(plan)) < 0.01
    return history


def routing(job, seconds):
    history, stops = History(), range(len(job.demands))
    manager = pywrapcp.RoutingIndexManager(len(stops), job.vans, 0)
    model = pywrapcp.RoutingModel(manager)
    model.SetArcCostEvaluatorOfAllVehicles(model.RegisterTransitMatrix(job.distances))
    model.AddDimension(model.RegisterUnaryTransitVector(job.demands), 0, job.capacity, True, "load")
    if job.windows:
        times = [[job.distances[a][b] + job.SERVICE * (a > 0) for b in stops] for a in stops]
        model.AddDimension(model.RegisterTransitMatrix(times), 10_000, 10_000, False, "time")
        for stop in stops[1:]:
            model.GetDimensionOrDie("time").CumulVar(manager.NodeToIndex(stop)).SetRange(*job.windows[stop])
    model.AddAtSolutionCallback(lambda: history.add(model.CostVar().Max()))
    options = pywrapcp.DefaultRoutingSearchParameters()
    options.local_search_metaheuristic = routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
    if job.windows:  # Its default finds no first solution among many windows.
        options.first_solution_strategy = routing_enums_pb2.FirstSolutionStrategy.PARALLEL_CHEAPEST_INSERTION
    options.time_limit.FromMilliseconds(int(1000 * seconds))
    model.SolveWithParameters(options)
    return history


def cp_sat(job, seconds):
    history, model = History(), cp_model.CpModel()
    horizon = sum(max(times.values()) for operations in job.jobs for times in operations)
    makespan, queues = model.new_int_var(0, horizon, ""), [[] for _ in range(job.machines)]
    for operations in job.jobs:
        spans = []
        for times in operations:
            start, end = (model.new_int_var(0, horizon, "") for _ in range(2))
            length = model.new_int_var_from_domain(cp_model.Domain.from_values(list(times.values())), "")
            model.new_interval_var(start, length, end, "")
            chosen = {machine: model.new_bool_var("") for machine in times}
            model.add_exactly_one(chosen.values())
            for machine, time in times.items():
                queues[machine].append(model.new_optional_interval_var(start, time, end, chosen[machine], ""))
                model.add(length == time).only_enforce_if(chosen[machine])
            spans.append((start, end))
        for (_, end), (start, _) in pairwise([*spans, (makespan, None)]):
            model.add(end <= start)
    for queue in queues:
        model.add_no_overlap(queue)
    model.minimize(makespan)

    class Listener(cp_model.CpSolverSolutionCallback):
        def on_solution_callback(self):
            history.add(self.objective_value)

    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds, solver.parameters.num_workers = seconds, cores()
    solver.solve(model, Listener())
    return history


def cell(ours, theirs):
    ratio = f" ({ours / theirs:.2f})" if max(ours, theirs) < inf else ""
    return " / ".join(f"{cost:.0f}" if cost < inf else "none" for cost in (ours, theirs)) + ratio


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--engines", nargs="*", default=[], help="default: those that are installed")
    parser.add_argument("--only", nargs="*", choices=JOBS, default=list(JOBS))
    options = parser.parse_args()
    print(f"| Job | 1 s | 10 s | {options.seconds:g} s | First plan |\n|---|---|---|---|---|")
    for name in options.only:
        job = JOBS[name]
        ours = planmoot(job, options.seconds, options.engines)
        theirs = (routing if isinstance(job, Round) else cp_sat)(job, options.seconds)
        cells = [cell(ours.at(seconds), theirs.at(seconds)) for seconds in (1, 10, inf)]
        firsts = " / ".join(f"{history[0][0]:.2f} s" if history else "none" for history in (ours, theirs))
        print("|", " | ".join([name, *cells, firsts]), "|", flush=True)


if __name__ == "__main__":
    main()
