"""Small random jobs in which firms must take turns with the same items, and a brute force on their pooled model."""

from fractions import Fraction
from itertools import permutations, product
from random import Random

from planning.model.ground import ground
from planning.model.plan import Call
from planning.simulation.state import State
from tests.dialogue.games.handover.firms import Firm, Job, step

ITEMS, PLACES, MODES = 2, 3, 3


def tangle(seed):
    """Each step needs its firm in one private mode, and leaves it in another. Most move an item, and some use a ration.

    A step takes all that it needs as it starts. So steps that overlap could as well run one after the other.
    """
    random = Random(seed)
    places = [f"item{i}-at{p}" for i in range(ITEMS) for p in range(PLACES)]
    job = Job({}, " ".join(places), init=" ".join(f"(item{i}-at0)" for i in range(ITEMS)))
    for name in ("ann", "bob", "cat")[: random.randint(2, 3)]:
        modes, ration = [f"secret-{name}{m}" for m in range(MODES)], f"secret-{name}-ration"
        firm = job.firms[name] = Firm([], " ".join(modes), ration)
        firm.init = f"({modes[0]}) (= ({ration}) {random.randint(1, 4)})"
        is_rationed = random.random() < 0.4
        for number in range(random.randint(5, 9)):
            moves, more = [(random.choice(modes), random.choice(modes))], ("", "")
            if random.random() < 0.8:
                item = random.randrange(ITEMS)
                moves.append([f"item{item}-at{p}" for p in random.sample(range(PLACES), 2)])
                more = f"(at start (>= ({ration}) 1))", f"(at start (decrease ({ration}) 1))"
            needs = " ".join(f"(at start ({old}))" for old, _ in moves) + more[0] * is_rationed
            effects = " ".join(f"(at start (not ({old}))) (at end ({new}))" for old, new in moves)
            lasts = random.randint(1, 3)
            firm.actions.append(
                step(f"secret-{name}-{number}", lasts, needs, effects + more[1] * is_rationed)
            )
        firm.goal = f"({random.choice(modes)})" if random.random() < 0.2 else ""
    for item, firm in zip(range(ITEMS), job.firms.values(), strict=False):
        firm.goal += f" (item{item}-at{random.randint(1, PLACES - 1)})"
    return job


def has_plan(task):
    """Try every sequence of whole steps."""
    actions = [ground(task, Call(name)) for name in task.domain.actions]
    states, seen = [State.initial(task)], set()
    for state in states:
        if state.holds(task.problem.goal):
            return True
        for action in (action for action in actions if all(map(state.holds, action.conditions))):
            after = State((state.facts - action.start.deletes) | action.end.adds, dict(state.values))
            for update in action.start.updates:
                after.values[update.fluent] = after.updated(update, state.value(update.amount))
            if (key := (frozenset(after.facts), tuple(after.values.items()))) not in seen:
                seen.add(key)
                states.append(after)
    return False


def orders(hours, dues):
    """A customer wants each order by its due time. `hours` has, for each mill, how long each order takes there."""
    facts = [f"made{n}" for n in range(len(dues))]
    limits = " ".join(f"(within {due} ({fact}))" for fact, due in zip(facts, dues, strict=True))
    firms = {"customer": Firm(goal=" ".join(f"({fact})" for fact in facts), constraints=limits)}
    for number, own in enumerate(hours):
        idle = f"secret-idle{number}"
        holds = f"(at start ({idle}))", f"(at start (not ({idle}))) (at end ({idle}))"
        actions = [
            step(f"secret-mill{number}-{fact}", time, holds[0], f"{holds[1]} (at end ({fact}))")
            for fact, time in zip(facts, own, strict=True)
        ]
        firms[f"mill{number}"] = Firm(actions, idle, init=f"({idle})")
    return Job(firms, " ".join(facts))


def random_orders(seed):
    """The job, and whether it has a plan. Due times end in a half, so that gaps of epsilon decide nothing."""
    random = Random(seed)
    count = random.randint(2, 4)
    hours = [[random.randint(2, 9) for _ in range(count)] for _ in range(random.randint(1, 2))]
    dues = [random.randint(4, 18) + 0.5 for _ in range(count)]

    def is_in_time(order, mills):
        clocks = [Fraction(0)] * len(hours)
        for number in order:
            clocks[mills[number]] += hours[mills[number]][number]
            if clocks[mills[number]] > dues[number]:
                return False
        return True

    ways = product(permutations(range(count)), product(range(len(hours)), repeat=count))
    return orders(hours, dues), any(is_in_time(*way) for way in ways)
