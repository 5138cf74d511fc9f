"""Small markets in which customers with stakes buy from rival mills, and the least total by brute force."""

from itertools import permutations, product
from math import inf
from random import Random
from typing import NamedTuple

from tests.dialogue.games.handover.firms import Firm, Job, step

MONEY = '[money]\nunit = "EUR"'


class Order(NamedTuple):
    """A mill makes it. With `packing`, its customer then has a private step, and the due time is for that.

    With no `rate` and no `once` the time is hard. With a `worth`, the order is optional.
    """

    customer: str
    by: float
    rate: int | None = None
    once: int | None = None
    worth: int | None = None
    packing: int = 0

    def loss(self, made):
        if made is None:
            return inf if self.worth is None else self.worth
        if (late := made + self.packing - self.by) <= 0:
            return 0
        return inf if self.rate is None and self.once is None else (self.once or 0) + (self.rate or 0) * late


class Market(NamedTuple):
    """`mills` has, for each mill, the hours and the price of each order. A mill makes one order at a time."""

    orders: list
    mills: list

    def job(self, money=True, scale={}):  # noqa: B006
        """`scale` multiplies all the costs of a party."""
        firms = {}
        for number, order in enumerate(self.orders):
            firm, times = firms.setdefault(order.customer, Firm()), scale.get(order.customer, 1)
            fact = f"(made{number})"
            if order.packing:
                firm.facts += f" secret-packed{number}"
                needs, fact = f"(at start {fact})", f"(secret-packed{number})"
                firm.actions.append(step(f"secret-pack{number}", order.packing, needs, f"(at end {fact})"))
            firm.goal += f" {fact}" if order.worth is None else f" (preference secret-job{number} {fact})"
            if order.worth is not None:
                firm.metric += f" (* {order.worth * times} (is-violated secret-job{number}))"
            firm.table += f'[[agents.{order.customer}.due]]\nfact = "{fact}"\nby = {order.by}\n'
            prices = {"rate": order.rate, "once": order.once}
            firm.table += "".join(f"{key} = {n * times}\n" for key, n in prices.items() if n is not None)
        for mill, terms in enumerate(self.mills):
            idle, bill, times = f"secret-idle{mill}", f"secret-bill{mill}", scale.get(f"mill{mill}", 1)
            holds = f"(at start (not ({idle}))) (at end ({idle}))"
            actions = [
                step(
                    f"secret-make{mill}-{number}",
                    hours,
                    f"(at start ({idle}))",
                    f"{holds} (at end (made{number})) (at end (increase ({bill}) {price * times}))",
                )
                for number, (hours, price) in enumerate(terms)
            ]
            firms[f"mill{mill}"] = Firm(actions, idle, bill, f"({idle}) (= ({bill}) 0)", metric=f"({bill})")
        return Job(firms, " ".join(f"made{n}" for n in range(len(self.orders))), table=MONEY * money)

    def least_total(self):
        """It is infinite if the hard times leave no plan."""
        numbers, totals = range(len(self.orders)), []
        for order, mills in product(
            permutations(numbers), product([None, *range(len(self.mills))], repeat=len(numbers))
        ):
            clocks, total = [0] * len(self.mills), 0
            for number in order:
                if (mill := mills[number]) is not None:
                    clocks[mill] += self.mills[mill][number][0]
                    total += self.mills[mill][number][1]
                total += self.orders[number].loss(None if mill is None else clocks[mill])
            totals.append(total)
        return min(totals)


def random_market(seed):
    """Due times end in a half, so that gaps of epsilon decide nothing."""
    random = Random(seed)
    orders = [
        Order(
            random.choice(["ann", "bob", "cat"]),
            random.randint(4, 20) + 0.5,
            random.choice([None, 0, 5, 20, 60]),
            random.choice([None, None, 150]),
            random.choice([None, None, 60, 400]),
            random.choice([0, 0, 3]),
        )
        for _ in range(random.randint(2, 4))
    ]
    mills = [
        [(random.randint(2, 9), random.randint(2, 15) * 10) for _ in orders]
        for _ in range(random.randint(1, 2))
    ]
    return Market(orders, mills)
