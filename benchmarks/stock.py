"""A plan from Unified Planning as it comes, for the library benchmark to run in a process of its own."""

from planning.engines.solvers import steps_of


def solve(engine, domain, problem, limit):
    from unified_planning.io import PDDLReader
    from unified_planning.shortcuts import OneshotPlanner

    with OneshotPlanner(name=engine) as planner:
        planner.skip_checks = True
        result = planner.solve(PDDLReader().parse_problem(domain, problem), timeout=limit)
    return result.plan and str(steps_of(result.plan))
