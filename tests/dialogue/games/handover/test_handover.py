"""Small jobs, each with one way in which parties can depend on each other."""

import re

import pytest

from dialogue import argue, read_scenario
from dialogue.games.handover.transcript import transcript
from dialogue.referee.record import record_text
from dialogue.referee.summary import summary
from tests.dialogue.games.handover.firms import Firm, Job, step, together


def said(outcome):
    return record_text(outcome.record, outcome.as_json()) + transcript(outcome.record) + summary(outcome)


def actions(outcome, party):
    return [step.action.name for step in outcome.part_for(party).steps]


def ends_at(outcome):
    return round(outcome.makespan, 1)


def make(product, duration, name="make"):
    return step(name, duration, "", f"(at end ({product}))")


def use(product, duration, goal="done", name="use"):
    return step(name, duration, f"(at start ({product}))", f"(at start (not ({product}))) (at end ({goal}))")


def buyer(**more):
    return Firm([use("bolt", 2)], "done", goal="(done)", **more)


def test_a_party_with_no_goal_provides_what_is_consumed_twice(tmp_path):
    user = Firm([use("bolt", 2), use("bolt", 3, "also", "again")], "done also", goal="(done) (also)")
    maker = Firm(
        [step("forge", 5, "(at start (idle))", "(at start (not (idle))) (at end (idle)) (at end (bolt))")],
        "idle",
        init="(idle)",
    )
    outcome = Job({"user": user, "maker": maker}, "bolt").argue(tmp_path)
    assert (actions(outcome, "maker"), ends_at(outcome)) == (["forge", "forge"], 12)


def test_waits_go_back_and_forth(tmp_path):
    ann = Firm([make("a", 1), use("b", 1, "c"), use("d", 1, name="last")], "done", goal="(done)")
    bob = Firm([use("a", 2, "b", "first"), use("c", 2, "d", "second")])
    outcome = Job({"ann": ann, "bob": bob}, "a b c d").argue(tmp_path)
    steps = outcome.as_json()["plan"]["steps"]
    assert [(s["by"], s["waits_for"], s["awaited_by"]) for s in steps] == [
        ("ann", [], [2]), ("bob", [1], [3]), ("ann", [2], [4]), ("bob", [3], [5]), ("ann", [4], []),
    ]  # fmt: skip


def test_the_longest_tail_gets_a_contested_crane_first(tmp_path):
    def firm(tail):
        lift = step(
            "lift", 4, "(at start (crane))", "(at start (not (crane))) (at end (crane)) (at end (up))"
        )
        return Firm([lift, use("up", tail)], "up done", goal="(done)")

    job = Job({"short": firm(1), "long": firm(9)}, "crane", init="(crane)")
    outcome = argued(job, tmp_path)
    assert ([one.party for one in outcome.timeline.draft.handovers], ends_at(outcome)) == (
        ["long", "short"],
        13,
    )


def argued(job, folder):
    """For firms that use one private name for different things, and so have no pooled model."""
    return argue(read_scenario(job.write(folder)))


@pytest.mark.parametrize("lasts", [10, "(and (>= ?duration 1) (<= ?duration 30))"])
def test_a_fact_is_held_for_another_party(tmp_path, lasts):
    driver = Firm([step("cross", 7, "(over all (raised))", "(at end (across))")], "across", goal="(across)")
    keeper = Firm([step("hold", lasts, "", "(at start (raised)) (at end (not (raised)))")])
    outcome = Job({"driver": driver, "keeper": keeper}, "raised").argue(tmp_path)
    assert (actions(outcome, "keeper"), ends_at(outcome)) == (["hold"], 10 if lasts == 10 else 7)


def test_another_party_clears_a_fact(tmp_path):
    driver = Firm(
        [step("cross", 2, "(at start (not (blocked)))", "(at end (across))")], "across", goal="(across)"
    )
    plough = Firm([step("clear", 5, "", "(at end (not (blocked)))")])
    assert (
        ends_at(Job({"driver": driver, "plough": plough}, "blocked", init="(blocked)").argue(tmp_path)) == 7
    )


def test_a_shared_stock_is_filled_as_far_as_needed(tmp_path):
    take = step(
        "build", 1, "(at start (>= (stock) (size)))", "(at start (decrease (stock) (size))) (at end (done))"
    )
    builder = Firm([take], "done", "size", "(= (size) 5)", "(done)")
    fill = step(
        "fill",
        2,
        "(at start (idle))",
        "(at start (not (idle))) (at end (idle)) (at end (increase (stock) 2))",
    )
    job = Job(
        {"builder": builder, "store": Firm([fill], "idle", init="(idle)")},
        fluents="stock",
        init="(= (stock) 0)",
    )
    assert actions(job.argue(tmp_path), "store") == ["fill"] * 3


def test_a_private_bound_on_a_shared_fluent_is_not_said(tmp_path):
    sell = step("sell", 1, "(at start (>= (stock) (reserve)))", "(at end (done))")
    seller = Firm([sell], "done", "reserve", "(= (reserve) 7391)", "(done)")
    store = Firm([step("fill", 2, "", "(at end (increase (stock) 8000))")])
    outcome = Job({"seller": seller, "store": store}, fluents="stock", init="(= (stock) 0)").argue(tmp_path)
    assert outcome.agreed
    assert "7391" not in said(outcome)


def test_a_duration_does_not_show_the_private_numbers_behind_it(tmp_path):
    maker = Firm(
        [make("bolt", "(/ (load) (speed))")], fluents="load speed", init="(= (load) 90001) (= (speed) 7919)"
    )
    outcome = Job({"buyer": buyer(), "maker": maker}, "bolt").argue(tmp_path)
    assert outcome.agreed
    assert not re.search("90001|7919", said(outcome))


def test_a_guess_at_the_work_of_another_is_never_a_step(tmp_path):
    guessing = buyer(table='performs = ["use"]')
    guessing.actions.append(make("bolt", 1, "guess"))
    outcome = Job({"buyer": guessing, "maker": Firm([make("bolt", 9)])}, "bolt").argue(tmp_path)
    assert (actions(outcome, "buyer"), ends_at(outcome)) == (["use"], 11)


def test_work_moves_from_a_party_whose_offer_was_too_hopeful(tmp_path):
    """Offers ignore numbers, so the slow party's offer leaves out its charging."""
    run = step("run", 1, "(at start (>= (charge) 1))", "(at end (bolt))")
    slow = Firm(
        [run, step("plug", 50, "", "(at end (assign (charge) 1))")], fluents="charge", init="(= (charge) 0)"
    )
    outcome = Job({"buyer": buyer(), "slow": slow, "steady": Firm([make("bolt", 9)])}, "bolt").argue(tmp_path)
    assert (actions(outcome, "slow"), actions(outcome, "steady"), ends_at(outcome)) == ([], ["make"], 11)


def test_a_party_that_cannot_do_what_it_offered_is_passed_over(tmp_path):
    unable = Firm(
        [
            step("run", 1, "(at start (>= (charge) 1))", "(at end (bolt))"),
            step("drain", 1, "", "(at end (decrease (charge) 1))"),
        ],
        fluents="charge",
        init="(= (charge) 0)",
    )
    job = Job({"buyer": buyer(), "unable": unable, "steady": Firm([make("bolt", 9)])}, "bolt")
    assert actions(job.argue(tmp_path, time_limit=20), "steady") == ["make"]


def maker_with_two_ways(table):
    ways = [
        step(name, time, "", f"(at end (bolt)) (at end (increase (bill) {fee}))")
        for name, time, fee in (("rush", 1, 90), ("plod", 8, 10))
    ]
    return Firm(ways, fluents="bill", init="(= (bill) 0)", table=table)


@pytest.mark.parametrize(
    ("table", "way"),
    [
        ("", "rush"),
        ('prefers = ["thrift"]', "plod"),
        ('[[agents.maker.norms]]\nname = "thrift"\nforbid = "rush"', "plod"),
        ('[[agents.maker.norms]]\nname = "thrift"\nalways = "(< (bill) 50)"', "plod"),
    ],
)
def test_private_values_and_norms_choose_without_being_stated(tmp_path, table, way):
    job = Job(
        {"buyer": buyer(), "maker": maker_with_two_ways(table)},
        "bolt",
        table='[values.thrift]\nminimize = "(bill)"',
    )
    outcome = job.argue(tmp_path)
    assert actions(outcome, "maker") == [way]
    assert not re.search("thrift|bill|rush|plod", said(outcome))


def test_a_private_norm_on_shared_facts_vetoes_an_order(tmp_path):
    def firm(fact, table=""):
        return Firm(
            [
                step(
                    f"{fact}-job",
                    3,
                    "",
                    f"(at start ({fact})) (at end (not ({fact}))) (at end ({fact}-done))",
                )
            ],
            f"{fact}-done",
            goal=f"({fact}-done)",
            table=table,
        )

    norm = '[[agents.safety.norms]]\nalways = "(not (and (fuelling) (boarding)))"'
    firms = {"fuel": firm("fuelling"), "gate": firm("boarding"), "safety": Firm(table=norm)}
    outcome = Job(firms, "fuelling boarding").argue(tmp_path)
    assert ends_at(outcome) == 6
    assert outcome.latest_starts == [one.start for one in outcome.timeline.draft.handovers]


def test_a_private_deadline_vetoes_and_is_not_said(tmp_path):
    hurried = buyer(table="[[agents.buyer.norms]]\ndeadline = 7.77")
    outcome = Job({"buyer": hurried, "maker": Firm([make("bolt", 9)])}, "bolt").argue(tmp_path)
    assert (outcome.proved, "buyer: The plan must end by 10." in outcome.obstacles) == (True, True)
    assert "7.77" not in said(outcome)


def test_a_missed_private_window_is_told_by_its_effect(tmp_path):
    fit = step("fit", 2, "(at start (bolt)) (over all (on-shift))", "(at end (done))")
    fitter = Firm([fit], "done on-shift", init="(on-shift) (at 8 (not (on-shift)))", goal="(done)")
    outcome = Job({"fitter": fitter, "maker": Firm([make("bolt", 9)])}, "bolt").argue(tmp_path)
    assert (outcome.agreed, outcome.out_of_time) == (False, False)
    (late,) = outcome.as_json()["unblock"]["late"]
    assert (late["handover"], late["by"], round(late["late"])) == ("uses (bolt)", "fitter", 3)
    assert "It must end by 8, and would end at 11: 3 too late." in " ".join(said(outcome).split())
    assert "fitter allows at least 3 more for its handover" in " ".join(summary(outcome).split())
    assert "on-shift" not in said(outcome)


def test_a_need_that_nobody_offers_is_named(tmp_path):
    outcome = Job({"buyer": buyer(), "maker": Firm([make("nut", 1)])}, "bolt nut").argue(tmp_path)
    assert (outcome.proved, outcome.obstacles[0]) == (
        True,
        "buyer: I would need (bolt), which nobody offers.",
    )


def weighed(level):
    load = step("load", "(weight)", "", "(at end (loaded))")
    owner = Firm(init="(= (weight) 9)", goal="(loaded)", table=f'confidence = "{level}"')
    return Job({"owner": owner, "loader": Firm([load], init="(= (weight) 4)")}, "loaded", "weight")


def test_the_firmer_belief_decides(tmp_path):
    outcome = argued(weighed("observed"), tmp_path)
    assert [(r.agent, r.about, r.new.claim) for r in outcome.revisions] == [("loader", "(weight)", "9")]
    assert ends_at(outcome) == 9


def test_a_plan_must_work_for_both_sides_of_a_tie(tmp_path):
    outcome = argued(weighed("reported"), tmp_path)
    assert (outcome.agreed, outcome.as_json()["unblock"]["disputes"]) == (False, ["(weight)"])


def test_a_disputed_window_is_used_where_both_believe_it_open(tmp_path):
    ship = step("ship", 2, "(over all (open))", "(at end (sent))")
    firms = {
        "ann": Firm([ship], init="(open) (at 9 (not (open)))", goal="(sent)"),
        "bob": Firm(init="(at 5 (open))"),
    }
    outcome = argued(Job(firms, "open sent"), tmp_path)
    assert (str(together(outcome)), len(outcome.disagreements)) == ("5: (ship) [2]\n", 1)


def test_a_party_that_may_not_propose_still_does_its_part(tmp_path):
    outcome = Job(
        {"buyer": buyer(table="may_propose = false"), "maker": Firm([make("bolt", 9)])}, "bolt"
    ).argue(tmp_path)
    assert ({plan["by"] for plan in outcome.as_json()["proposals"]}, ends_at(outcome)) == ({"maker"}, 11)


def test_a_given_plan_meets_a_planned_one(tmp_path):
    for firms in (
        {"buyer": buyer(plan="0: (use) [2]"), "maker": Firm([make("bolt", 9)])},
        {"buyer": buyer(), "maker": Firm([make("bolt", 9)], plan="3: (make) [9]")},
    ):
        assert ends_at(Job(firms, "bolt").argue(tmp_path)) == 11


def test_instantaneous_actions_are_handed_over(tmp_path):
    signer = Firm(["(:action sign :parameters () :precondition (and) :effect (bolt))"])
    assert ends_at(Job({"buyer": buyer(), "signer": signer}, "bolt").argue(tmp_path)) == 2


def test_a_private_goal_that_no_offer_helps_is_named_as_such(tmp_path):
    outcome = Job(
        {"buyer": Firm([use("nut", 2)], "nut done", goal="(done)"), "maker": Firm([make("bolt", 1)])}, "bolt"
    ).argue(tmp_path)
    assert outcome.obstacles == ["buyer: I cannot reach a private goal with anything that is offered."]
