"""The order of a plan's steps that ends first."""

from dataclasses import dataclass
from fractions import Fraction

from planning.limits import ANSWER, TimeLimit
from planning.model.numbers import EPSILON, TOLERANCE, exact
from planning.model.plan import Plan
from planning.model.task import Task
from planning.ordering.all_orders import AllOrders, pinned, verdict
from planning.ordering.queries import Progress, shortest_with
from planning.simulation.simulator import check
from planning.timing.encoding import ScheduleOptions


@dataclass(frozen=True)
class BestOrder:
    """The shortest schedule that was found. `witness` is that schedule, as the simulator accepted it.

    No valid schedule of the steps ends before `lower_bound`. The order is `proved` to be the best if the witness
    ends then, or later only by its gaps of epsilon. `pinned` names what the search had to keep as it is in the
    plan. `because` says all that in sentences. For the windows of the steps, call `schedule` on the witness.
    """

    witness: Plan
    lower_bound: Fraction
    proved: bool
    pinned: tuple[str, ...]
    because: tuple[str, ...]

    @property
    def shortest(self) -> Fraction:
        """The time at which the witness ends."""
        return self.witness.makespan


class OrderInterrupted(KeyboardInterrupt):
    """Raised on Ctrl-C during a search that has found an order. `best` is the best one until then."""

    def __init__(self, best: BestOrder) -> None:
        super().__init__(best)
        self.best = best


def best_order(
    task: Task,
    plan: Plan,
    *,
    deadline: Fraction | float | None = None,
    time_limit: float = 60,
    seed: int = 0,
    epsilon: Fraction | float = EPSILON,
    tolerance: Fraction | float = TOLERANCE,
    progress: Progress | None = None,
) -> BestOrder:
    """The shortest schedule of the plan's steps in any order. The plan's own order and times need not be valid.

    At the time limit the result is the best found so far, which is never worse than a valid plan. `progress` is
    called with the best end so far and the lower bound, whenever one of them improves. Raises `NoSchedule` if no
    valid schedule is found. On Ctrl-C the `KeyboardInterrupt` has the best order so far as `best`, if there is one.

    >>> from planning import parse_plan, parse_task
    >>> task = parse_task(
    ...     '''(define (domain ward) (:predicates (free) (cut ?p) (well ?p)) (:functions (rest ?p))
    ...          (:durative-action operate :parameters (?p) :duration (= ?duration 60)
    ...            :condition (at start (free))
    ...            :effect (and (at start (not (free))) (at end (free)) (at end (cut ?p))))
    ...          (:durative-action recover :parameters (?p) :duration (= ?duration (rest ?p))
    ...            :condition (at start (cut ?p)) :effect (at end (well ?p))))''',
    ...     "(define (problem day) (:objects a b) (:init (free) (= (rest b) 90)) (:goal (and (cut a) (well b))))",
    ... )
    >>> best = best_order(task, parse_plan("(operate a)\\n(operate b)\\n(recover b)"))
    >>> print(best.witness, best.proved, sep="")
    0: (operate b) [60]
    60.001: (operate a) [60]
    60.001: (recover b) [90]
    True
    """
    options = ScheduleOptions(exact(epsilon), exact(tolerance), None if deadline is None else exact(deadline))
    with TimeLimit(time_limit, ANSWER) as limit:
        orders = AllOrders(check(task, plan, options.tolerance), options, limit, seed)
        return best_order_of(orders, 1, progress)


def best_order_of(orders: AllOrders, share: float, progress: Progress | None = None) -> BestOrder:
    """`best_order` for a plan that has been simulated already, in this share of the time that is left."""
    search = orders.new_search(shortest_with(), share)

    def result(*notes: str) -> BestOrder:
        witness = orders.best(search, orders.deadline_claim).finding.witness
        assert witness is not None
        because = (*verdict(search), *notes)
        return BestOrder(witness, Fraction(search.bound), search.proved, pinned(search), because)

    try:
        search.run(progress)
    except KeyboardInterrupt:
        if not search.best:
            raise
        raise OrderInterrupted(result("The search was interrupted.")) from None
    return result()
