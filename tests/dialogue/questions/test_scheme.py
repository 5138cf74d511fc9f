from functools import partial

from dialogue import transitions
from dialogue.beliefs.claims import belief_in
from dialogue.questions.scheme import propose
from planning import Value, check, parse_plan, read_task
from planning.model.expression import Fluent
from planning.model.problem import Metric
from tests.support import CASES

TASK = read_task(CASES / "dialogues/aligned/domain.pddl", CASES / "dialogues/aligned/carrier.pddl")
RUN = check(TASK, parse_plan("0: (drive van depot mill) [45]"))


def test_a_proposal_states_what_the_plan_rests_on_and_what_it_changes():
    proposal = propose(RUN, partial(belief_in, TASK), {})
    stated = {belief.about: belief.claim for belief in proposal.circumstances}
    assert (stated["(road depot mill)"], stated["(drive-time depot mill)"]) == ("true", "45")
    assert "(road depot hill)" not in stated
    assert [belief.about for belief in proposal.actions] == ["drive"]
    assert proposal.changes == {"(at van depot)": "false", "(at van mill)": "true", "(spent)": "8"}


def test_each_transition_has_its_joint_action_and_valuation():
    money = Value("money", Metric("minimize", Fluent("spent", ())))
    start, end = transitions(propose(RUN, partial(belief_in, TASK), {}, lambda call: "carrier"), [money])
    assert (start.valuation, end.valuation) == ({"money": "="}, {"money": "-"})
    assert list(end.joint_action) == ["carrier"]
    assert start.after.facts == end.before.facts != end.after.facts


def test_the_path_leads_from_the_stated_circumstances_to_the_stated_changes():
    proposal = propose(RUN, partial(belief_in, TASK), {})
    unstated = Value("fuel", Metric("minimize", Fluent("fuel-used", ())))
    first, *_, last = transitions(proposal, [unstated])
    assert set(map(str, first.before.facts)) == {b.about for b in proposal.circumstances if b.claim == "true"}
    assert set(map(str, first.before.facts ^ last.after.facts)) | {"(spent)"} == proposal.changes.keys()
    assert first.valuation == last.valuation == {"fuel": "="}
