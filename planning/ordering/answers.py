"""The timing questions over every order.

The solver looks for the order that answers a question best. The answer itself then comes from the temporal network
of that order, by the same function that answers for the plan's own order.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import product
from math import ceil, inf
from typing import NamedTuple

from planning.model.numbers import decimal
from planning.ordering.all_orders import AllOrders, valid_schedule, verdict
from planning.ordering.queries import OrderQuery, keeping, shortest_with
from planning.ordering.requirements import ZERO
from planning.timing import one_step, two_steps, whole_plan
from planning.timing.encoding import Encoding
from planning.timing.findings import Finding
from planning.timing.flexibility import Schedule
from planning.timing.network import Gap
from planning.timing.trace import BEGIN, FINISH, end, start, step_of
from planning.timing.wording import start_or_end
from planning.words import capital


class OrderAnswer(NamedTuple):
    """An answer over every order. If it is not `proved`, its witness counts, but another order may do better.

    Each function here raises `NoSchedule` if it finds no schedule of the kind that it asks about.
    """

    finding: Finding
    proved: bool = True


def _exists(orders: AllOrders, query: OrderQuery, claim: str) -> OrderAnswer:
    witness = orders.best(orders.search(query), claim).finding.witness
    return OrderAnswer(Finding(True, (f"The steps have {valid_schedule(claim)}.",), witness))


def _extreme(orders: AllOrders, query: OrderQuery, claim: str = "", share: float = 1) -> OrderAnswer:
    search = orders.search(query, share)
    cost, _, finding = orders.best(search, claim)
    because = (*finding.because[:1], *(() if cost == -inf else verdict(search)))
    return OrderAnswer(finding._replace(because=because), search.proved)


def _at(point: int, time: Fraction) -> list[Gap]:
    return [Gap(ZERO, point, time), Gap(point, ZERO, -time)]


def any_schedule(orders: AllOrders) -> OrderAnswer:
    return _exists(orders, keeping(), orders.deadline_claim)


def duration(orders: AllOrders, step: int, longest: bool) -> OrderAnswer:
    answer = partial(one_step.duration, step=step, longest=longest)
    return _extreme(orders, OrderQuery(answer, [(start(step), end(step))], longest))


def can_be_at(orders: AllOrders, point: int, time: Fraction) -> OrderAnswer:
    query = OrderQuery(partial(one_step.can_be_at, point=point, time=time), gaps=_at(point, time))
    return _exists(orders, query, f"{orders.name(step_of(point))} {start_or_end(point)}s at {decimal(time)}")


def earliest(orders: AllOrders, point: int) -> OrderAnswer:
    return _extreme(orders, OrderQuery(partial(one_step.earliest, point=point), [(ZERO, point)]))


def latest_start(orders: AllOrders, step: int) -> OrderAnswer:
    return _extreme(
        orders, OrderQuery(partial(one_step.latest_start, step=step), [(ZERO, start(step))], True)
    )


def can_overlap(orders: AllOrders, one: int, other: int) -> OrderAnswer:
    """An overlap lasts at least epsilon. An instantaneous step overlaps a step that it is strictly inside."""
    least = orders.epsilon
    gaps = [Gap(start(one), end(other), least), Gap(start(other), end(one), least)]
    return _exists(orders, keeping(gaps), f"{orders.name(one)} and {orders.name(other)} overlap")


def can_swap(orders: AllOrders, first: int, second: int) -> OrderAnswer:
    claim = f"{orders.name(second)} runs wholly before {orders.name(first)}"
    return _exists(orders, keeping([Gap(end(second), start(first), 0)]), claim)


def can_separate(orders: AllOrders, one: int, other: int) -> OrderAnswer:
    ways = [Gap(end(one), start(other), 0), Gap(end(other), start(one), 0)]
    claim = f"{orders.name(one)} and {orders.name(other)} run one after the other"
    return _exists(orders, keeping(either=ways), claim)


def overlap(orders: AllOrders, one: int, other: int, longest: bool) -> OrderAnswer:
    answer = two_steps.longest_overlap if longest else two_steps.shortest_overlap
    # The overlap runs from the later start to the earlier end, so it is the least of these four times.
    pairs = list(product((start(one), start(other)), (end(one), end(other))))
    return _extreme(orders, OrderQuery(partial(answer, one=one, other=other), pairs, longest))


def gap(orders: AllOrders, first: int, second: int, longest: bool) -> OrderAnswer:
    answer = partial(two_steps.gap, first=first, second=second, longest=longest)
    pair = end(first), start(second)
    claim = f"{orders.name(first)} runs wholly before {orders.name(second)}"
    return _extreme(orders, OrderQuery(answer, [pair], longest, gaps=[Gap(*pair, 0)]), claim)


def start_range(orders: AllOrders) -> OrderAnswer:
    """The times at which the first step can start. The witness starts as late as possible, if there is a limit."""
    return _range(orders, whole_plan.start_range, BEGIN, "start", witness=1)


def end_range(orders: AllOrders) -> OrderAnswer:
    """The times at which the last step can end. The witness ends as early as possible."""
    return _range(orders, whole_plan.end_range, FINISH, "end", witness=0)


def _range(
    orders: AllOrders, answer: Callable[[Encoding], Finding], point: int, verb: str, witness: int
) -> OrderAnswer:
    """The lowest and the highest time of a point, which may come from different orders."""

    def bound(index: int, finding: Finding) -> Fraction | None:
        assert isinstance(finding.value, tuple)
        return finding.value[index]

    # The first search may use half of the time, and the second all that is left.
    first = _extreme(orders, OrderQuery(answer, [(ZERO, point)], False, partial(bound, 0)), share=0.5)
    last = _extreme(orders, OrderQuery(answer, [(ZERO, point)], True, partial(bound, 1)))
    times, because = (bound(0, first.finding), bound(1, last.finding)), []
    for result, time, word in zip((first, last), times, ("earliest", "latest"), strict=True):
        if time is None:
            because.append(f"Nothing limits how late the plan can {verb}.")
        else:
            because.append(f"The plan can {verb} at {decimal(time)} at the {word}.")
        because += result.finding.because[1:]
    finding = Finding(times, tuple(because), (first, last)[witness].finding.witness)
    return OrderAnswer(finding, first.proved and last.proved)


def plan_duration(orders: AllOrders, longest: bool) -> OrderAnswer:
    answer = whole_plan.longest_duration if longest else whole_plan.shortest_duration
    return _extreme(orders, OrderQuery(answer, [(BEGIN, FINISH)], longest))


def fits(orders: AllOrders, duration: Fraction) -> OrderAnswer:
    query = OrderQuery(partial(whole_plan.fits, duration=duration), gaps=[Gap(FINISH, BEGIN, -duration)])
    return _exists(orders, query, f"they take at most {decimal(duration)}")


def can_start_at(orders: AllOrders, time: Fraction) -> OrderAnswer:
    query = OrderQuery(partial(whole_plan.can_start_at, time=time), gaps=_at(BEGIN, time))
    return _exists(orders, query, f"the first step starts at {decimal(time)}")


def critical_path(orders: AllOrders) -> OrderAnswer:
    """The steps with no slack in the best order. Another order that is as good may have others."""
    search = orders.search(shortest_with())
    finding = whole_plan.critical_path(Schedule(orders.run, orders.best(search).encoding))
    because = (f"In the order that ends first: {finding.because[0]}", *verdict(search))
    return OrderAnswer(finding._replace(because=because), search.proved)


def overrun(orders: AllOrders) -> OrderAnswer:
    """How much longer than planned any one step may take, if the steps may then take any order.

    A step can bear at least as much as it can in one valid order, so many steps need no search. For most others it
    is enough to find some order in which they bear more than the least so far.
    """
    known = orders.best(orders.search(keeping(), share=0.5)).encoding
    planned = {
        n: step.duration for n, step in enumerate(orders.run.plan.steps, 1) if step.duration is not None
    }
    answers = {n: partial(whole_plan.overrun_of, step=n, duration=length) for n, length in planned.items()}
    floors = [(spare, n) for n in planned if isinstance(spare := answers[n](known).value, Fraction)]
    least: Fraction | float = inf
    result = OrderAnswer(whole_plan.ANY_OVERRUN)
    for floor, step in sorted(floors):
        if floor >= least:
            break
        if least < inf and _bears(orders, step, planned[step], least):
            continue
        measure = partial(_overrun_duration, planned[step])
        query = OrderQuery(answers[step], [(start(step), end(step))], True, measure, overrun=step)
        search = orders.search(query, 0.5)
        finding = search.best.finding if search.best else answers[step](known)
        if isinstance(spare := finding.value, Fraction) and spare < least:
            limit = (
                "can bear no more, in any order" if search.proved else "may bear more, in an order not found"
            )
            text = f"Any one step can overrun by {decimal(spare)}. {capital(orders.name(step))} {limit}."
            least, result = spare, OrderAnswer(finding._replace(because=(text,)), search.proved)
    return result


def _bears(orders: AllOrders, step: int, planned: Fraction, spare: Fraction | float) -> bool:
    """Whether a short search finds an order in which the step can overrun by this much."""
    answer = partial(whole_plan.overrun_of, step=step, duration=planned)
    longer = Gap(start(step), end(step), planned + ceil(spare))
    best = orders.search(OrderQuery(answer, gaps=[longer], overrun=step), 0.1).best
    return best is not None and not (isinstance(best.finding.value, Fraction) and best.finding.value < spare)


def _overrun_duration(planned: Fraction, finding: Finding) -> Fraction | None:
    return planned + finding.value if isinstance(finding.value, Fraction) else None
