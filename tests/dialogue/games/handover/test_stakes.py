"""The parties' own stakes: due times, prices, optional jobs and payments."""

import json
import shutil
from fractions import Fraction
from math import inf

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue import read_result, read_scenario, run_experiment, write_outcome
from dialogue.games.handover.protocol.payments import in_cents, settled
from dialogue.games.handover.protocol.stakes import BestCase
from dialogue.referee.record import record_text
from planning import Plan, check
from planning.library import race
from tests.dialogue.games.handover.firms import Firm, Job, step
from tests.dialogue.games.handover.markets import MONEY, Market, Order, random_market
from tests.support import SAMPLES, run

seeds = st.integers(0, 10**6)
CENT = Fraction(1, 100)

# Ann's order is ready to be made first, and Bob's costs far more if it is late.
LATER_IF_PAID = Market([Order("ann", 10.5, rate=1), Order("bob", 12.5, rate=30)], [[(10, 50), (10, 50)]])
JOBS = Market([Order("ann", 99, worth=5000), Order("ann", 99, worth=100), Order("ann", 99)], [[(4, 900)] * 3])


def borne(outcome):
    return {party: one.cost - outcome.payments[party] for party, one in outcome.accounts.items()}


def cost_at_latest(outcome, party, own):
    """The party's cost if every step, its own or another's, starts at the end of its window."""
    latest = {one.id: one.latest_start for one in (*outcome.timetable, *own.steps)}
    plan = Plan(tuple(one.step._replace(start=latest[one.id]) for one in own.timetable.steps))
    return outcome.account_of(outcome.scenario.party(party), check(own.task, plan)).cost


def said(outcome):
    return record_text(outcome.record, outcome.as_json())


@settings(max_examples=10)
@given(seeds)
def test_the_least_total_is_agreed_and_no_supplier_loses(tmp_path_factory, seed):
    market = random_market(seed)
    outcome, least = market.job().argue(tmp_path_factory.mktemp("job")), market.least_total()
    assert (outcome.agreed, outcome.proved) == (least < inf, least == inf)
    assert "secret" not in said(outcome)
    if outcome.agreed:
        assert outcome.game.agreed.total == pytest.approx(least, abs=1)
        assert sum(outcome.payments.values()) == 0
        assert all(loss == 0 for party, loss in borne(outcome).items() if party.startswith("mill"))
        # A party may use its windows without telling anyone, so that must cost nobody more.
        for party, own in outcome.own_results.items():
            assert cost_at_latest(outcome, party, own) == outcome.accounts[party].cost


@settings(max_examples=4)
@given(seeds)
def test_parties_that_are_alike_end_alike(tmp_path_factory, seed):
    market = random_market(seed)
    order = market.orders[0]._replace(rate=20)
    twins = Market(
        [order._replace(customer=name) for name in ("ann", "bob")], [[own[0]] * 2 for own in market.mills]
    )
    ends = borne(twins.job().argue(tmp_path_factory.mktemp("job")))
    assert ends["ann"] == pytest.approx(ends["bob"], abs=0.2)


amounts = st.fractions(0, 10**4, max_denominator=7)
customers = st.tuples(amounts, st.builds(BestCase, amounts, amounts, st.integers(1, 9)))
suppliers = st.tuples(amounts, amounts).map(lambda two: (sum(two), BestCase(two[0], resting=two[0])))


@given(st.lists(customers, min_size=1, max_size=4), st.lists(suppliers, max_size=3), amounts)
def test_any_payments_add_up_to_0_and_are_fair(buyers, sellers, other_cost):
    stated = {f"buyer{n}": one for n, one in enumerate([(other_cost, buyers[0][1]), *buyers])}
    stated |= {f"seller{n}": one for n, one in enumerate(sellers)}
    payments = in_cents(settled(stated))
    ends = {party: cost - payments[party] for party, (cost, _) in stated.items()}
    assert sum(payments.values()) == 0 and all(payment % CENT == 0 for payment in payments.values())
    assert abs(ends["buyer0"] - ends["buyer1"]) < 2 * CENT
    assert all(abs(ends[f"seller{n}"] - best.resting) < CENT for n, (_, best) in enumerate(sellers))


def test_a_party_that_could_stay_at_home_bears_no_more_than_there():
    keen, free = (BestCase(Fraction(0), Fraction(50), 3, resting) for resting in (None, Fraction(60)))
    rest = BestCase(Fraction(0), resting=Fraction(0))
    stated = {"ann": (Fraction(900), keen), "bob": (Fraction(0), free), "mill": (Fraction(100), rest)}
    assert in_cents(settled(stated)) == {"ann": -40, "bob": -60, "mill": 100}


@settings(max_examples=4)
@given(seeds)
def test_without_money_scaling_costs_changes_no_move(tmp_path_factory, seed):
    market = random_market(seed)
    jobs = market.job(money=False), market.job(money=False, scale={"ann": 37, "bob": 1000, "mill0": 11})
    first, scaled = (job.argue(tmp_path_factory.mktemp("job")) for job in jobs)
    assert [move.as_json() for move in first.record.moves] == [m.as_json() for m in scaled.record.moves]
    assert first.as_json()["payments"] == {}


def test_a_party_goes_later_and_is_paid_for_it(tmp_path):
    outcome = LATER_IF_PAID.job().argue(tmp_path)
    assert [one.handover.changes for one in outcome.timeline.draft.handovers] == [("(made1)",), ("(made0)",)]
    assert outcome.payments == pytest.approx({"ann": -45.25, "bob": -54.75, "mill0": 100}, abs=0.02)


@pytest.mark.parametrize("money", [True, False])
def test_the_plan_does_not_depend_on_who_speaks_first(tmp_path, money):
    job = Market([Order("ann", 22.5, rate=1), Order("bob", 12.5, once=5)], LATER_IF_PAID.mills).job(money)
    first, other = (job.argue(tmp_path, starter=starter) for starter in ("ann", "bob"))
    assert first.plan.steps == other.plan.steps and first.payments == other.payments
    assert [first.account_for(party).cost for party in ("ann", "bob")] == [0, 0]


def test_without_numba_jobs_are_still_taken_where_they_pay(tmp_path, monkeypatch):
    monkeypatch.setattr(race, "can_choose", lambda: False)
    assert JOBS.job().argue(tmp_path).game.agreed.total == 1900


def test_without_money_a_job_is_done_and_a_supplier_has_no_veto(tmp_path):
    outcome = JOBS.job(money=False).argue(tmp_path)
    assert len(outcome.plan.steps) == 3 and "900" not in said(outcome)


def test_rivals_bid_where_a_cost_is_no_sum_over_handovers(tmp_path):
    """The far firm asks less for each order, but must first drive over. That pays only if it gets both."""

    def firm(name, drive, each):
        paying = f"(at end (increase ({name}-bill) {{}}))"
        actions = [step(f"{name}-drive", 5, "", f"(at end ({name}-there)) {paying.format(drive)}")]
        for n in range(2):
            effects = f"(at end (made{n})) {paying.format(each)}"
            actions.append(step(f"{name}-make{n}", 2, f"(at start ({name}-there))", effects))
        return Firm(actions, f"{name}-there", f"{name}-bill", f"(= ({name}-bill) 0)", metric=f"({name}-bill)")

    for drive, winner, total in [(60, "far", 80), (95, "near", 100)]:
        firms = {
            "ann": Firm(goal="(made0) (made1)"),
            "far": firm("far", drive, 10),
            "near": firm("near", 0, 50),
        }
        outcome = Job(firms, "made0 made1", table=MONEY).argue(tmp_path)
        assert {party: paid for party, paid in outcome.payments.items() if paid} == {
            "ann": -total,
            winner: total,
        }


def test_sites_that_overlap_their_jobs_in_a_pool_agree(tmp_path):
    def site(name, release):
        draws = "(at start (decrease (pool) 2)) (at end (increase (pool) 2))"
        needs = f"(at start ({name}-open)) (at start (>= (pool) 2))"
        actions = [step(f"{name}{n}", n + 2, needs, f"{draws} (at end ({name}-did{n}))") for n in range(4)]
        facts = [f"{name}-did{n}" for n in range(4)]
        goal = " ".join(f"({fact})" for fact in facts)
        due = f'[[agents.{name}.due]]\nfact = "(and {goal})"\nby = 0\nrate = 1'
        return Firm(actions, f"{name}-open {' '.join(facts)}", "", f"(at {release} ({name}-open))", goal, due)

    job = Job({"ann": site("ann", 1), "bob": site("bob", 2)}, "", "pool", "(= (pool) 4)", MONEY)
    assert job.argue(tmp_path).game.agreed.total == pytest.approx(8 + 15, abs=0.1)


def test_each_party_is_told_its_own_account_and_all_see_the_payments(tmp_path):
    job = Market([*JOBS.orders, Order("bob", 2.5, rate=10, packing=1)], [[(4, 900)] * 3 + [(3, 40)]]).job()
    job.facts += " never"
    job.firms["ann"].goal += " (preference secret-dream (never))"
    job.firms["ann"].metric += " (* 7 (is-violated secret-dream))"
    write_outcome(job.argue(tmp_path), out := tmp_path / "out")

    told = run("check", "--result", out, "--agent", "ann").stdout
    assert "The plan costs ann 107 EUR." in told and "It pays 1,800 EUR for the work of others" in told
    assert (
        "(made1), is declined. It is worth 100 EUR, and at list prices it would add work for at least 900"
        in told
    )
    assert "secret-dream, (never), is declined. Nobody offers all the work" in told
    for line in (out / "ann/account.txt").read_text().splitlines():
        assert line in told and line in (out / "ann/part.html").read_text()

    data = json.loads(run("check", "--result", out, "--agent", "bob", "--json").stdout)
    assert (data["cost"], data["due"][0]["late"]) == pytest.approx((15, 1.5), abs=0.1)
    assert sum(item["amount"] for item in data["payment_for"]) == pytest.approx(data["payment"], abs=0.01)
    for_all = run("check", "--result", out).stdout, (out / "report.html").read_text()
    assert all("gets 1,840 EUR" in text and "secret" not in text for text in for_all)
    assert read_scenario(out / "next.toml").party("bob").task.due_times[0].rate == 10


def test_an_experiment_has_the_costs_and_the_payments(tmp_path):
    JOBS.job().write(tmp_path)
    (tmp_path / "grid.toml").write_text('scenarios = ["scenario.toml"]')
    (row,) = run_experiment(tmp_path / "grid.toml", jobs=1).rows
    assert (row.costs, row.payments) == ("ann=100 mill0=1800", "ann=-1800 mill0=1800")


def test_a_stored_result_with_money_opens_whole():
    result = read_result(SAMPLES / "paid", "ann")
    stored = json.loads((SAMPLES / "paid/dialogue.json").read_text())
    assert result.record.as_json()["moves"] == stored["moves"]
    assert result.payments == stored["payments"] == {"ann": -1800, "mill0": 1800}
    assert [one.name for one in result.account.declined] == ["secret-job1"]


def test_a_stored_experiment_with_money_is_resumed_whole(tmp_path):
    shutil.copytree(SAMPLES / "experiment-2", tmp_path, dirs_exist_ok=True)
    before = (tmp_path / "results/runs.csv").read_text()
    (row,) = run_experiment(tmp_path / "grid.toml", tmp_path / "results", resume=True).rows
    assert row.payments == "ann=-1800 mill0=1800" and (tmp_path / "results/runs.csv").read_text() == before
