"""The temporal network against every schedule of a small random plan, on a grid of whole times."""

from fractions import Fraction
from itertools import combinations, product
from math import floor
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from planning import Plan, Step, check, parse_plan, parse_task
from planning.repair import repair_plan
from planning.timing import one_step, reschedule, schedule, two_steps, whole_plan
from planning.timing.trace import end, start
from tests.planning.timing.kept_order import kept_orders, time_of

DEADLINE = 9
LITERALS = ["(p)", "(q)", "(not (p))", "(not (q))"]
CONDITIONS = [
    *LITERALS,
    "(open)",
    "(open)",
    "(or (p) (q))",
    "(or (p) (open))",
    "(>= (level) 1)",
    "(<= (level) 3)",
]
EFFECTS = [*LITERALS, "(increase (level) 1)", "(decrease (level) 1)", "(assign (level) 2)", "(when (q) (p))"]


def random_action(random, name):
    shortest = random.randint(1, 3)
    longest = shortest + random.choice([0, 0, 1, 2])
    moments = [moment for moment in ("at start", "over all", "at end") if random.random() < 0.5]
    conditions = " ".join(f"({moment} {random.choice(CONDITIONS)})" for moment in moments)
    effects = " ".join(
        f"(at {when} {random.choice(EFFECTS)})" for when in ("start", "end") if random.random() < 0.5
    )
    text = f"""(:durative-action {name} :duration (and (>= ?duration {shortest}) (<= ?duration {longest}))
                :condition (and {conditions}) :effect (and {effects}))"""
    duration = random.randint(shortest, longest)
    return text, f"{random.randint(0, DEADLINE - duration)}: ({name}) [{duration}]"


def random_valid_plan(seed):
    random = Random(seed)
    while True:
        actions, steps = zip(*(random_action(random, name) for name in "abc"), strict=True)
        times = sorted(random.sample(range(1, DEADLINE + 1), random.randint(2, 4)))
        turns = ["(not (open))", "(open)"] * 2
        timed = " ".join(f"(at {time} {turn})" for time, turn in zip(times, turns, strict=False))
        timed += random.choice(["", "", f"(at {random.randint(1, DEADLINE)} {random.choice(LITERALS)})"])
        task = parse_task(
            f"(define (domain d) (:predicates (p) (q) (open)) (:functions (level)) {' '.join(actions)})",
            f"(define (problem t) (:init (open) (p) (= (level) 2) {timed}) (:goal (and)))",
        )
        run = check(task, parse_plan("\n".join(steps)))
        if run.valid:
            return run


def all_schedules(run, free=()):
    """Each valid schedule that keeps the order, as the start and end of every step.

    The order between the two `free` steps is not kept.
    """
    orders = [(a, b, gap) for a, b, gap in kept_orders(run) if {a.event.step, b.event.step} != set(free)]
    choices = [
        [
            (s, s + d)
            for d in range(int(span.shortest), int(span.longest) + 1)
            for s in range(DEADLINE - d + 1)
        ]
        for span in run.spans
    ]
    for times in product(*choices):
        if all(time_of(a, times) + gap <= time_of(b, times) for a, b, gap in orders):
            steps = zip(run.plan.steps, times, strict=True)
            plan = Plan(tuple(Step(Fraction(s), step.action, Fraction(e - s)) for step, (s, e) in steps))
            if check(run.task, plan).valid:
                yield times


def times_in(run, witness):
    assert check(run.task, witness).valid and witness.makespan <= DEADLINE
    by_action = {step.action: (step.start, step.end) for step in witness.steps}
    return [by_action[step.action] for step in run.plan.steps]


def overlap(times, a, b):
    return max(0, min(times[a][1], times[b][1]) - max(times[a][0], times[b][0]))


def length(times):
    return max(e for _, e in times) - min(s for s, _ in times)


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_every_bound_is_reached_and_none_is_passed(seed):
    run = random_valid_plan(seed)
    everything = list(all_schedules(run))
    found = schedule(run.task, run.plan, deadline=DEADLINE, epsilon=1)
    encoding = found.encoding

    def agrees(finding, best, measure, among=everything):
        """The bound is the brute-force one, but for an overlap that falls between two whole times."""
        assert floor(finding.value) == best(map(measure, among))
        assert measure(times_in(run, finding.witness)) == finding.value

    assert found.shortest == min(max(e for _, e in times) for times in everything)
    quickest = [times for times in everything if max(e for _, e in times) == found.shortest]
    for i, w in enumerate(found.windows):
        starts, ends = zip(*(times[i] for times in everything), strict=True)
        lasts = [e - s for s, e in zip(starts, ends, strict=True)]
        assert (w.earliest_start, w.latest_start) == (min(starts), max(starts))
        assert (w.earliest_end, w.latest_end) == (min(ends), max(ends))
        assert (w.min_duration, w.max_duration) == (min(lasts), max(lasts))
        assert w.slack == max(times[i][0] for times in quickest) - min(starts)
        agrees(one_step.earliest(encoding, end(w.step)), min, lambda t, i=i: t[i][1])
        agrees(one_step.latest_start(encoding, w.step), max, lambda t, i=i: t[i][0])
        agrees(one_step.duration(encoding, w.step, False), min, lambda t, i=i: t[i][1] - t[i][0])
        agrees(one_step.duration(encoding, w.step, True), max, lambda t, i=i: t[i][1] - t[i][0])
        for time in range(DEADLINE):
            assert one_step.can_be_at(encoding, start(w.step), Fraction(time)).value == (time in starts)

    for (a, first), (b, second) in combinations(enumerate(run.plan.steps), 2):
        if first.end <= second.start:
            apart = [times for times in everything if times[a][1] <= times[b][0]]
            for best in (min, max):
                finding = two_steps.gap(encoding, a + 1, b + 1, longest=best is max)
                agrees(finding, best, lambda t, a=a, b=b: t[b][0] - t[a][1], apart)
        else:
            agrees(
                two_steps.longest_overlap(encoding, a + 1, b + 1), max, lambda t, a=a, b=b: overlap(t, a, b)
            )
            agrees(
                two_steps.shortest_overlap(encoding, a + 1, b + 1), min, lambda t, a=a, b=b: overlap(t, a, b)
            )

    agrees(whole_plan.shortest_duration(encoding), min, length)
    agrees(whole_plan.longest_duration(encoding), max, length)
    firsts, finals = {min(s for s, _ in t) for t in everything}, {max(e for _, e in t) for t in everything}
    assert whole_plan.start_range(encoding).value == (min(firsts), max(firsts))
    assert whole_plan.end_range(encoding).value == (min(finals), max(finals))
    for time in range(DEADLINE):
        assert whole_plan.can_start_at(encoding, Fraction(time)).value == (time in firsts)


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_rescheduling_is_valid_no_later_and_idempotent(seed):
    run = random_valid_plan(seed)
    shifted = reschedule(run.task, run.plan)
    assert check(run.task, shifted).valid
    assert shifted.actions == run.plan.actions and shifted.makespan <= run.makespan
    assert reschedule(run.task, shifted) == shifted


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_another_order_of_two_steps_is_found_whenever_there_is_one(seed):
    run = random_valid_plan(seed)
    encoding = schedule(run.task, run.plan, deadline=DEADLINE, epsilon=1).encoding
    a, b = sorted(Random(seed).sample(range(3), 2))
    everything = list(all_schedules(run, free=(a + 1, b + 1)))
    for question, shows in [
        (two_steps.can_overlap, lambda t: overlap(t, a, b) > 0),
        (two_steps.can_swap, lambda t: t[b][1] <= t[a][0]),
        (two_steps.can_separate, lambda t: overlap(t, a, b) == 0),
    ]:
        found = question(encoding, a + 1, b + 1)
        assert shows(times_in(run, found.witness)) if found.value else not any(map(shows, everything))


@settings(max_examples=80)
@given(st.integers(0, 10**6), st.integers(0, DEADLINE), st.integers(1, 3), st.integers(1, 6))
def test_a_repair_keeps_the_past_and_is_valid(seed, now, step, duration):
    run = random_valid_plan(seed)
    assert repair_plan(run.task, run.plan, now=now, time_limit=0).plan == run.plan
    repair = repair_plan(run.task, run.plan, now=now, took={step: duration}, time_limit=0)
    if repair.plan is None:
        return
    new = {each.action: each for each in repair.plan.steps}
    overruled = new[run.plan.step(step).action]
    assert overruled.duration == duration
    for fault in check(run.task, repair.plan).faults:
        assert fault.question == "CQAT-02" and repair.plan.step(fault.step) == overruled
    for number, old in enumerate(run.plan.steps, 1):
        assert (
            new[old.action].start == old.start if number in repair.started else new[old.action].start >= now
        )
