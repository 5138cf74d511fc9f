"""Each assurance about a random private job, as it is printed, is tried at its worst in the pooled model."""

import csv
import json
import re
from fractions import Fraction
from itertools import product
from random import Random

from hypothesis import assume, event, given, settings
from hypothesis import strategies as st

from dialogue import read_record, read_result
from dialogue.referee.game import outcome_of
from planning import as_of, check, read_plan, risk
from planning.model.plan import Call, Plan, Step
from planning.timing.news import News, informed
from tests.dialogue.games.handover.firms import Firm, Job, step
from tests.dialogue.results.gates import answer
from tests.support import run

GAP = Fraction(1, 1000)


def random_job(random):
    """Firms whose steps need each other's work at their starts, ends or throughout, and that have private limits.

    The steps work one after another, so there is a plan. Returns the job, and the range of each uncertain step.
    """
    firms = {
        name: Firm(plan="", table="share_risk = true\n")
        for name in ("ann", "bob", "cat")[: random.randint(2, 3)]
    }
    job = Job(
        firms,
        "open",
        "stock need",
        f"(open) (at {random.randint(70, 120)} (not (open))) (= (stock) 0) (= (need) 1)",
    )
    done, ends, ranges, clock = [], [], {}, 0
    for number in range(random.randint(3, 7)):
        owner = list(firms)[number] if number < len(firms) else random.choice(list(firms))
        firm, name, duration = firms[owner], f"s{number}", random.choice([2, 3, 5, 8])
        is_shared = not number or random.random() < 0.6
        fact = f"(done{number})"
        known = [other for by, other, shared in done if shared or by == owner]
        needs = [
            f"({random.choice(['at start', 'at start', 'at end', 'over all'])} {other})"
            for other in random.sample(known, min(len(known), random.randint(0, 2)))
        ]
        effects = [f"(at end {fact})"]
        if is_shared:
            job.facts += f" done{number}"
            needs += ["(over all (open))"] * (random.random() < 0.3)
        else:
            firm.facts += f" done{number}"
        if not number:  # Its amount is a private number, and others may count on it.
            firm.fluents, firm.init = "batch", "(= (batch) 4)"
            effects.append("(at end (increase (stock) (batch)))")
        elif random.random() < 0.4:  # Nobody else can see which values of the shared numbers would do.
            firm.fluents += f" got{number}"
            firm.init += f" (= (got{number}) 1)"
            firm.goal += f" (>= (got{number}) 3)"
            needs += ["(at start (done0))", f"(at start (>= (got{number}) (need)))"]
            effects.append(f"(at end (assign (got{number}) (stock)))")
        firm.actions.append(step(name, duration, " ".join(needs), " ".join(effects)))
        firm.goal += f" {fact}"
        firm.plan += f"{clock}: ({name}) [{duration}]\n"
        clock += duration + 1
        ends.append(clock)
        if random.random() < 0.4:
            ranges[name] = (duration - random.randint(0, 1), duration + random.choice([2, 5, 9, 30]))
        done.append((owner, fact, is_shared))
    # One long private step leaves the others time to spare, and so gives them windows.
    if random.random() < 0.7:
        firm = random.choice(list(firms.values()))
        firm.actions.append(step("s9", 45, "", "(at end (done9))"))
        firm.facts, firm.goal, firm.plan = (
            f"{firm.facts} done9",
            f"{firm.goal} (done9)",
            f"{firm.plan}0: (s9) [45]\n",
        )
    for place, (owner, fact, is_shared) in enumerate(done):
        watcher = random.choice(list(firms))
        if (is_shared or watcher == owner) and random.random() < 0.5:
            limit = ends[place] + random.randint(0, 6)
            rules = [
                f"(within {limit} {fact})",
                f"(hold-after {limit} {fact})",
                f"(hold-during {limit} 99 {fact})",
            ]
            earlier = [other for by, other, shared in done[:place] if shared or by == watcher]
            rules += [f"(always-within {limit} {other} {fact})" for other in earlier[-1:]]
            firms[watcher].constraints += f" {random.choice(rules)}"
    for owner, firm in firms.items():
        for name in (name for name in ranges if f"({name})" in firm.plan):
            firm.table += f'[[agents.{owner}.uncertain]]\nabout = "{name}"\n'
            firm.table += "shortest = {}\nlongest = {}\n".format(*ranges[name])
    return job, ranges


def part(folder, name):
    return read_plan(folder / name / "part.plan")


def latest_part(folder, name):
    """The party's steps at the latest starts that its page prints.

    A page leaves out the small gaps between a party's own steps, so each is put back. Step n needs only lower ones.
    """
    page, steps = (folder / name / "part.html").read_text(), part(folder, name).steps
    late = dict(re.findall(r": \((s\d)\), from [^\"<]*? It may start as late as ([\d.]+)\.", page))
    last_first = sorted(steps, key=lambda s: s.action, reverse=True)
    starts = (max(Fraction(late.get(s.action.name, 0)) - n * GAP, s.start) for n, s in enumerate(last_first))
    return Plan(tuple(s._replace(start=start) for s, start in zip(last_first, starts, strict=True)))


def ways(folder, names):
    """The parties' steps, with each party as early or as late as it was told that it may be."""
    for parts in product(*({part(folder, name), latest_part(folder, name)} for name in names)):
        yield tuple(step for own in parts for step in own.steps)


def windows_hold(job, folder, agreed):
    for steps in ways(folder, job.firms):
        found = check(job.pooled, Plan(steps))
        assert found.faults == ()
        assert float(found.makespan) <= agreed["plan"]["makespan"]
    # No party's own page allows more than the shared window, and the window's end is one that the party can use.
    for name in job.firms:
        late, own = latest_part(folder, name), read_result(folder, name)
        for number, handover in own._sides[name].handovers.items():
            (start,) = (s.start for s in late.steps if s.action == own.plan.step(number).action)
            assert float(start) <= agreed["plan"]["steps"][handover - 1]["window"][1]


def silence_is_safe(job, folder, agreed, observed, random):
    name = "ann" if observed == "(= (batch) 1)" else random.choice(list(job.firms))
    chosen = random.choice(part(folder, name).steps)
    took = max(chosen.duration + random.choice([-2, -1, 1, 2, 4]), 1)
    options = ["--observe", observed] if observed else ["--took", f"{chosen.action}={took}"]
    printed = run(
        "repair", "--result", folder, "--agent", name, "--now", 0, *options, "--time-limit", 0.5
    ).stdout
    event(f"silent: {'nobody else need be told' in printed}")
    if "nobody else need be told" not in printed:
        return
    (folder / "repaired.plan").write_text(printed)
    own = tuple(
        s for s in read_plan(folder / "repaired.plan").steps if not s.action.name.startswith("handover")
    )
    for others in ways(folder, [other for other in job.firms if other != name]):
        plan = Plan(own + others)
        number = next(n for n, s in enumerate(plan.steps, 1) if s.action == chosen.action)
        news = (
            News.about(job.pooled, plan, 0, observe=observed)
            if observed
            else News(took={number: Fraction(took)})
        )
        assert check(informed(job.pooled, plan, news), plan).faults == ()
        assert float(plan.makespan) <= agreed["plan"]["makespan"]


def guarantees_hold(job, folder, ranges, random):
    plan = Plan(tuple(s for name in job.firms for s in part(folder, name).steps))
    deadline = round(plan.makespan) + random.choice([1, 4, 12])
    truth, told = (
        risk(job.pooled, plan, ranges, deadline=deadline),
        answer("risk", "--result", folder, "--deadline", deadline),
    )
    event(f"guarantee: {told['guarantee']}")
    assert (told["guarantee"], told["proved"]) == (truth.guarantee, truth.proved)
    assert abs(told["on_time"] - truth.on_time) < 0.03
    if told["guarantee"] == "fixed":
        assert abs(told["worst_makespan"] - truth.worst_makespan) < 0.01
    now = random.randint(1, 12) + 0.5
    later = answer("risk", "--result", folder, "--deadline", deadline, "--now", now)
    assert (
        abs(later["on_time"] - risk(as_of(job.pooled, plan, now), plan, ranges, deadline=deadline).on_time)
        < 0.03
    )
    # Every party has shared its risk. So each gets the same answer from its own folder, and the page has it too.
    alone = answer(
        "risk", "--result", folder, "--deadline", deadline, "--agent", random.choice(list(job.firms))
    )
    assert (alone["guarantee"], alone["proved"]) == (truth.guarantee, truth.proved)
    (share,) = re.findall(r"as agreed, in (all|[\d.]+)", (folder / "report.html").read_text())
    whole = risk(job.pooled, plan, ranges)
    in_time = (whole.valid & (whole.ends <= float(plan.makespan + GAP))).mean()
    assert in_time == 1 if share == "all" else abs(float(share) / 100 - in_time) < 0.03


def exports_hold(job, folder):
    for name in job.firms:
        rows = csv.DictReader(run("export", folder, "--format", "csv", "--agent", name).stdout.splitlines())
        starts = {Call(row["action"][1:-1]): Fraction(row["start"]) for row in rows}
        assert all(0 <= s.start - starts[s.action] <= 10 * GAP for s in part(folder, name).steps)


def changes_are_told(job, folder, random):
    name, later = random.choice(list(job.firms)), folder.with_name("later")
    chosen = random.choice(part(folder, name).steps)
    took = max(chosen.duration + random.choice([-2, 1, 4]), 1)
    news = ["--agent", name, "--now", random.choice([0, 1]), "--took", f"{chosen.action}={took}"]
    met = run("reconvene", folder, *news, "--out", later, "--time-limit", 5)
    event(f"met again: {met.exit_code}")
    if met.exit_code:
        return
    plan = Plan(tuple(s for party in job.firms for s in part(later, party).steps))
    for steps in ways(later, job.firms):
        late = Plan(steps)
        number = next(n for n, s in enumerate(late.steps, 1) if s.action == chosen.action)
        assert check(informed(job.pooled, late, News(took={number: Fraction(took)})), late).faults == ()
        assert late.makespan <= plan.makespan
    before, after = (outcome_of(read_record(each / "dialogue.json")) for each in (folder, later))
    for party in job.firms:
        page = (later / party / "part.html").read_text()
        if re.search(r"What changes(\s|<[^>]*>)*Nothing", page):
            assert same(part(folder, party).steps, part(later, party).steps)
        if re.search(rf"stay as they were for (all|[^.]*{party})", met.stdout):
            old, new = (handovers(outcome, party) for outcome in (before, after))
            assert same([s for s, _ in old], [s for s, _ in new])
            assert all(
                b >= a - 20 * GAP for (s, a), (_, b) in zip(old, new, strict=True) if s.start >= news[3]
            )


def handovers(outcome, party):
    pairs = zip(outcome.timetable, outcome.latest_starts, strict=True)
    return [
        (Step(one.step.start, Call(one.title), one.step.duration), latest)
        for one, latest in pairs
        if one.by == party
    ]


def same(old, new):
    return [(s.action, round(s.start), s.duration) for s in old] == [
        (s.action, round(s.start), s.duration) for s in new
    ]


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_every_assurance_holds_at_its_worst(tmp_path_factory, seed):
    random, folder = Random(seed), tmp_path_factory.mktemp("job") / "result"
    job, ranges = random_job(random)
    argued = run("argue", job.write(folder.with_name("job")), "--out", folder, "--time-limit", 10, "--json")
    assume(argued.exit_code == 0)
    agreed = json.loads(argued.stdout)
    windows_hold(job, folder, agreed)
    exports_hold(job, folder)
    for observed in (None, None, "(= (need) 2)", "(= (batch) 1)"):
        silence_is_safe(job, folder, agreed, observed, random)
    if ranges:
        guarantees_hold(job, folder, ranges, random)
    changes_are_told(job, folder, random)
