"""A person plays one side of `argue`."""

import json
import re

import pytest

from dialogue import argue, read_scenario
from planning import check
from tests.dialogue.report.records import BAKERY, bakery, whimsical
from tests.support import run


class Script:
    """Takes, in turn, the option that begins with each of these words, and otherwise the first."""

    def __init__(self, *wishes):
        self.wishes, self.options, self.shown = list(wishes), {}, []

    def show(self, text):
        self.shown.append(text)
        if found := re.match(r" +(\d+)\. (.*)", text):
            self.options[int(found[1])] = found[2]

    def choose(self, prompt, count):
        options, self.options = self.options, {}
        assert list(options) == list(range(1, count + 1))
        wanted = [n for n, label in options.items() if self.wishes and label.startswith(self.wishes[0])]
        self.wishes = self.wishes[bool(wanted) :]
        return wanted[0] if wanted else 1


def played(*wishes):
    script = Script(*wishes)
    outcome = argue(read_scenario(BAKERY), humans={"owner": script})
    assert not script.wishes
    return outcome, "\n".join(script.shown)


def test_taking_every_suggestion_gives_the_agents_own_dialogue():
    result = run("argue", BAKERY, "--human", "owner", "--json", input="0\nnine\n" + "\n" * 20)
    assert json.loads(result.stdout.splitlines()[-1])["moves"] == bakery().record.as_json()["moves"]
    assert "0 is not in the range" in result.stderr
    assert "[your model: The plan demotes money: (spent) is 14.]" in result.stderr


def test_a_person_may_reject_what_their_agent_would_accept():
    outcome, _ = played("rejects  gas")
    ovens = [each.plan.step(2).action.args for each in (bakery(), outcome)]
    assert ovens == [("gas",), ("wood",)]


def test_a_person_may_propose_an_edit_at_once():
    outcome, shown = played("proposes  CQAO-05  plan 4")
    assert "Could (fire wood) and (bake rye wood) take the place of step 2 (fire gas)" in shown
    assert outcome.proposals[-1] == {"plan": "plan 4", "by": "owner", "accepted": True}
    assert not any(move.locution == "propose_action" for move in outcome.record.moves)


def test_any_question_of_the_catalogue_can_be_asked_about_any_step():
    outcome, shown = played("asks another question", "CQAT-06", "21: (bake", "asks")
    asked = next(move for move in outcome.record.moves if move.question == "CQAT-06")
    assert (asked.speaker, asked.content.steps) == ("owner", (3,))
    assert re.search(r"CQAT-06 .*\n +\[your model: .*3 \(bake rye gas\)", shown)


def test_a_person_may_leave():
    outcome, _ = played("proposes", "leaves")
    assert (outcome.agreed, outcome.record.moves[-2].text) == (False, "I am leaving.")


@pytest.mark.parametrize("seed", range(20))
def test_whatever_a_person_chooses_the_agreed_plan_works_for_the_others(seed):
    outcome = whimsical(seed)
    assert outcome.record.final_state().closed
    for agent in outcome.record.context.agents[:-1] if outcome.agreed else ():
        assert check(outcome.models[agent], outcome.plan_for(agent)).valid


@pytest.mark.parametrize(
    ("agent", "message"), [("owner", "The input ended"), ("ownr", "Did you mean owner?")]
)
def test_bad_input_has_status_2(agent, message):
    result = run("argue", BAKERY, "--human", agent, input="1\n")
    assert (result.exit_code, message in result.stderr) == (2, True)
