"""A plan from an unmodified Unified Planning engine. The library benchmark runs this in a process of its own."""

from planning.engines.solvers import plan_from_up


def solve(engine, domain, problem, limit):
    from unified_planning.io import PDDLReader
    from unified_planning.shortcuts import OneshotPlanner

    with OneshotPlanner(name=engine) as planner:
        planner.skip_checks = True
        result = planner.solve(PDDLReader().parse_problem(domain, problem), timeout=limit)
    return result.plan and str(plan_from_up(result.plan))
