"""The search that learns from objections: it finds a plan if there is one, and else says why there is none."""

import json
from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue import argue, read_scenario
from dialogue.games.handover.agents.tallies import Slot, breaks
from dialogue.games.handover.protocol.content import Conclusion
from dialogue.games.handover.transcript import transcript
from dialogue.referee.protocol import Refusal
from dialogue.referee.record import record_text
from planning import check
from planning.errors import UsageError
from planning.model.plan import Plan
from tests.dialogue.games.handover.firms import Firm, Job, random_job, step, together
from tests.dialogue.games.handover.tangles import has_plan, orders, random_orders, tangle
from tests.dialogue.games.handover.test_handover import actions, buyer, ends_at, make, said, use
from tests.support import run

seeds = st.integers(0, 10**6)


def argued_by(job, folder, starter):
    outcome = job.argue(folder, starter=list(job.firms)[starter % len(job.firms)], time_limit=20)
    assert "secret" not in record_text(outcome.record, outcome.as_json())
    return outcome


@settings(max_examples=25)
@given(seeds, st.integers(0, 2))
def test_there_is_an_agreement_just_when_the_pooled_model_has_a_plan(tmp_path_factory, seed, starter):
    job = tangle(seed)
    outcome, exists = argued_by(job, tmp_path_factory.mktemp("job"), starter), has_plan(job.pooled)
    assert (outcome.agreed, outcome.proved) == (exists, not exists)


@settings(max_examples=12)
@given(seeds, st.integers(0, 2))
def test_due_times_are_met_just_when_some_order_meets_them(tmp_path_factory, seed, starter):
    job, exists = random_orders(seed)
    outcome = argued_by(job, tmp_path_factory.mktemp("job"), starter)
    assert (outcome.agreed, outcome.proved) == (exists, not exists)


@settings(max_examples=10)
@given(seeds)
def test_no_plan_that_all_accept_breaks_a_requirement_or_the_bound(tmp_path_factory, seed):
    outcome = random_job(seed, given=False).argue(tmp_path_factory.mktemp("job"), time_limit=20)
    assert outcome.agreed
    for plan in (plan for plan in outcome.game.table if not plan.objections):
        assert plan.draft.makespan >= (outcome.lower_bound or 0)
        for party, required in outcome.game.requires.items():
            own = [one for one in plan.draft.handovers if one.party == party]
            offers = [offer.work for offer in outcome.game.offers[party]]
            if all(one.handover in offers for one in own):
                share = [Slot(offers.index(one.handover), one.start, one.end) for one in own]
                assert [t for t in required.tallies if breaks(t, share, plan.draft.makespan)] == []


def test_a_proof_has_a_small_reason_and_says_what_would_have_to_give(tmp_path):
    job = orders([[100, 100, 5]], [135, 135, 900])
    result = run("argue", job.write(tmp_path), "--json")
    unblock = json.loads(result.stdout)["unblock"]
    assert (result.exit_code, unblock["proved"]) == (1, True)
    assert [(one["by"], one["says"][:26]) for one in unblock["statements"]] == [
        ("customer", "I need (made0) by 135."),
        ("customer", "I need (made1) by 135."),
        ("mill0", "I can do one at a time of "),
    ]
    assert sorted(unblock["give"]) == [f"customer allows at least 65 more for (made{n})" for n in (0, 1)]
    assert orders([[100, 100, 5]], [135, 200.01, 900]).argue(tmp_path).agreed
    assert not orders([[100, 100, 5]], [135, 199, 900]).argue(tmp_path).agreed


def test_a_reason_that_cannot_be_stated_gives_no_proof(tmp_path):
    wary = buyer(table='[[agents.buyer.norms]]\nalways = "(not (nut))"')
    maker = Firm([step("make", 1, "", "(at end (bolt)) (at end (nut))")])
    result = run("argue", Job({"buyer": wary, "maker": maker}, "bolt nut").write(tmp_path), "--json")
    data = json.loads(result.stdout)
    assert (result.exit_code, data["unblock"]["proved"], data["out_of_time"]) == (3, False, False)


def test_the_plan_does_not_depend_on_who_starts(tmp_path):
    job = orders([[4, 5, 6], [6, 5, 4]], [20, 20, 20])
    plans = {str(together(job.argue(tmp_path, starter=name))) for name in job.firms}
    assert len(plans) == 1


def test_the_bound_is_reached_where_the_requirements_say_all(tmp_path):
    outcome = orders([[4, 5, 6], [6, 5, 4]], [20, 20, 20]).argue(tmp_path)
    assert (ends_at(outcome), outcome.as_json()["plan"]["lower_bound"]) == (9, 9)
    assert "No plan could end before 9." in transcript(outcome.record)


def test_a_party_states_no_requirement_that_no_plan_has_broken(tmp_path):
    """The maker's nut needs its washer first. Nobody asks for a nut, so that is never said."""
    chain = [step("press", 1, "", "(at end (washer)) (at end (pressed))"), use("pressed", 1, "nut", "tap")]
    job = Job({"buyer": buyer(), "maker": Firm([make("bolt", 3), *chain], "pressed")}, "bolt nut washer")
    disclosed = job.argue(tmp_path).as_json()["disclosed"]
    assert (disclosed["maker"]["requirements"], disclosed["buyer"]["tallies"]) == (0, 1)
    assert disclosed["maker"]["offers"] >= 1


def test_a_private_stock_is_a_tally_without_its_numbers(tmp_path):
    def bake(loaf, flour):
        needs, uses = f"(at start (>= (flour) {flour}))", f"(at start (decrease (flour) {flour}))"
        return step(f"bake-{loaf}", 1, needs, f"{uses} (at end ({loaf}))")

    baker = Firm([bake("rye", 5113), bake("wheat", 4217)], fluents="flour", init="(= (flour) 8191)")
    outcome = Job({"cafe": Firm(goal="(rye) (wheat)"), "baker": baker}, "rye wheat").argue(tmp_path)
    assert "baker: I can do at most 1 of my handovers that give (rye) and (wheat)." in outcome.obstacles
    assert not any(number in said(outcome) for number in ("5113", "4217", "8191"))


def test_a_level_that_is_written_as_facts_is_counted_too(tmp_path):
    uses = [
        step(
            f"{job}-{old}",
            1,
            f"(at start ({old}))",
            f"(at start (not ({old}))) (at end ({new})) (at end ({job}))",
        )
        for job in ("dug", "laid", "paved")
        for old, new in (("full", "half"), ("half", "empty"))
    ]
    firms = {"town": Firm(goal="(dug) (laid) (paved)"), "crew": Firm(uses, "full half empty", init="(full)")}
    assert Job(firms, "dug laid paved").argue(tmp_path).proved


def test_steps_that_must_overlap_are_no_proof_that_there_is_no_plan(tmp_path):
    """Each step needs, at its end, what the other gives at its start."""

    def firm(own, other):
        work = step(f"do-{own}", 3, f"(at end ({other}))", f"(at start ({own})) (at end ({own}-done))")
        return Firm([work], f"{own}-done", goal=f"({own}-done)")

    job = Job({"ann": firm("left", "right"), "bob": firm("right", "left")}, "left right")
    assert ends_at(job.argue(tmp_path)) == 3


def test_an_optional_job_is_done_though_the_suppliers_would_rather_rest(tmp_path):
    job = orders([[4, 5], [9, 9], [9, 9]], [99, 99])
    job.firms["customer"] = Firm(goal="(made0) (preference more (made1))")
    outcome = job.argue(tmp_path)
    assert sorted(name[-5:] for mill in job.firms for name in actions(outcome, mill)) == ["made0", "made1"]


def test_only_the_parties_whose_shares_change_are_asked(tmp_path):
    job = orders([[4, 4], [4, 4]], [99, 99])
    job.firms["apart"] = Firm([make("own", 1)], "own", goal="(own)")
    outcome = job.argue(tmp_path)
    first = next(move.id for move in outcome.record.moves if move.locution == "propose")
    later = [m.content for m in outcome.record.moves[first:] if m.locution == "suggest"]
    shares = [one.asked for one in later if one.manner == "any-order"]
    assert shares
    assert not any("apart" in asked for asked in shares)


def test_those_who_are_asked_may_answer_in_any_order(tmp_path):
    record = orders([[4, 4], [4, 4]], [99, 99]).argue(tmp_path).record
    first = next(move.id for move in record.moves if move.locution == "suggest")
    answers = record.moves[first : first + len(record.moves[first - 1].content.asked)]
    swapped = [replace(move, id=first + place) for place, move in enumerate(reversed(answers), 1)]
    assert len(swapped) == 3
    assert replace(record, moves=(*record.moves[:first], *swapped)).final_state().floor == ("customer",)


def test_the_chair_cannot_call_an_agreed_job_impossible(tmp_path):
    record = orders([[4]], [99]).argue(tmp_path).record
    false = replace(record.moves[-1], content=Conclusion(proved=True))
    with pytest.raises(Refusal, match="conclusion"):
        replace(record, moves=(*record.moves[:-1], false)).final_state()


def chain_beside_a_long_job():
    firms = {
        "ann": Firm([make("a", 2)]),
        "bob": Firm([use("a", 2, "b", "second")]),
        "cat": Firm([use("b", 2, "c", "third")], goal="(c)"),
        "dan": Firm([make("d", 36, "long")], goal="(d)"),
    }
    return Job(firms, "a b c d")


def widths(outcome):
    return {one["by"]: float(one["slack"]) for one in outcome.as_json()["plan"]["steps"]}


def test_the_slack_of_a_chain_is_shared_out(tmp_path):
    outcome = chain_beside_a_long_job().argue(tmp_path)
    own = widths(outcome)
    assert (ends_at(outcome), own.pop("dan"), round(sum(own.values()))) == (36, 0, 30)
    assert min(own.values()) > 8


def test_a_deadline_buys_wider_windows(tmp_path):
    job = chain_beside_a_long_job()
    outcome = job.argue(tmp_path, deadline=48)
    assert (round(widths(outcome)["dan"]), round(sum(widths(outcome).values()))) == (12, 54)
    late = [
        own.step._replace(start=own.latest_start) for r in outcome.own_results.values() for own in r.steps
    ]
    checked = check(job.pooled, Plan(tuple(late)))
    assert (checked.valid, checked.makespan) == (True, 48)


def test_wider_windows_keep_a_partys_own_due_time(tmp_path):
    job = chain_beside_a_long_job()
    job.firms["cat"].constraints = "(within 12 (b))"
    outcome = job.argue(tmp_path, deadline=48)
    late = [
        own.step._replace(start=own.latest_start) for r in outcome.own_results.values() for own in r.steps
    ]
    assert check(job.pooled, Plan(tuple(late))).faults == ()
    assert min(widths(outcome).values()) > 1


@pytest.mark.parametrize("deadline", [30, 0])
def test_a_deadline_that_no_plan_meets_is_proved_too_early(tmp_path, deadline):
    result = run("argue", chain_beside_a_long_job().write(tmp_path), "--deadline", deadline)
    assert (result.exit_code, f"The plan must end by {deadline}." in result.stdout) == (1, True)


def test_a_deadline_is_a_time_and_is_for_these_rules(tmp_path):
    scenario = chain_beside_a_long_job().write(tmp_path)
    assert run("argue", scenario, "--deadline", "soon").exit_code == 2
    assert "for the handover rules" in run("argue", scenario, "--deadline", 9, "--rules", "fair").stderr
    with pytest.raises(UsageError, match="0 or more"):
        argue(read_scenario(scenario), deadline=Fraction(-1))


def test_a_strategy_chooses_which_objection_is_stated(tmp_path):
    fit = step("fit", 2, "(at start (primed)) (over all (awake))", "(at end (fitted))")
    prime = step("prime", 1, "(at start (bolt))", "(at end (primed))")
    other = step("oil", 1, "(at start (bolt))", "(at end (primed)) (at end (oiled))")
    fitter = Firm([fit, prime, other], "primed awake", init="(at 5 (awake))")
    job = Job(
        {"owner": Firm(goal="(fitted)", init="(bolt)"), "fitter": fitter}, "fitted bolt oiled", init="(bolt)"
    )
    job.firms["owner"].actions.append(use("bolt", 1, "oiled", "spend"))

    def first_questions(strategy):
        outcome = job.argue(tmp_path, strategy=strategy)
        assert outcome.agreed
        first = next(move for move in outcome.record.moves if move.locution == "object")
        return {one.question for one in first.content.requires}

    assert (first_questions("decisive"), first_questions("s1")) == ({"CQA-01", "CQAT-06"}, {"CQA-01"})


@pytest.mark.parametrize("dues", [[135, 135, 900], [300, 105, 900], [900, 900, 6]])
def test_no_plan_is_proposed_that_misses_a_time_that_was_required(tmp_path, dues):
    record = orders([[100, 100, 5]], dues).argue(tmp_path).record
    for before, move, after in record.transitions():
        if move.locution == "propose" and "customer" in before.requires:
            ends = {one.handover.at_end.changes[0]: one.end for one in after.draft.handovers}
            assert [due for due in before.requires["customer"].dues if ends[due.what] > due.by] == []


def test_a_requirement_names_only_the_handovers_that_a_plan_has_had(tmp_path):
    """The mill could also make the third order, which nobody wants. That it would need the same machine is not said."""
    job = orders([[4, 5, 6]], [99, 99, 99])
    job.firms["customer"] = Firm([use("made2", 50)], "done", goal="(made0) (made1)")
    state = job.argue(tmp_path).game
    (lock,) = state.requires["mill0"].tallies
    named = {state.offers["mill0"][number].work.at_end.changes[0] for number in lock.offers}
    assert (len(state.offers["mill0"]), named) == (3, {"(made0)", "(made1)"})
