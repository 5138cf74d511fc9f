"""Reading scenario files: as people type them, and with the place of each mistake."""

import shutil
from fractions import Fraction

import pytest

from dialogue.scenario.reader import NOBODY, read_scenario
from planning import InputError
from planning.model.expression import Atom
from planning.model.plan import Call
from tests.support import CASES

CLEAN = """\
format = 1

[values.money]
minimize = "(spent)"
demoted_if = "(> (spent) 200)"

[agents.carrier]
domain = "models/domain.pddl"
problem = "models/carrier.pddl"
prefers = ["money"]
plans = ["usual.plan"]
performs = ["(drive van ?a ?b)"]

[[agents.carrier.beliefs]]
about = "(road bridge ?to)"
level = "observed"
source = "drove past"

[[agents.carrier.norms]]
name = "no-tolls"
forbid = "(drive ?truck ?from bridge)"

[[agents.carrier.norms]]
deadline = 150.1

[agents.shipper]
domain = "models/domain.pddl"
problem = "models/shipper.pddl"
confidence = "assumed"
may_propose = false
"""


@pytest.fixture
def read(tmp_path):
    shutil.copytree(CASES / "dialogues" / "aligned", tmp_path / "models")
    (tmp_path / "usual.plan").write_text("0: (load van depot) [10]\n")

    def edited(old="", new="", **options):
        assert old in CLEAN
        (tmp_path / "scenario.toml").write_bytes(CLEAN.replace(old, new, -1 if old == "\n" else 1).encode())
        return read_scenario(tmp_path / "scenario.toml", **options)

    return edited


def test_every_key_is_read(read):
    scenario = read()
    carrier, shipper = scenario.parties.values()
    assert (scenario.agents, scenario.proposers) == (("carrier", "shipper"), ("carrier",))
    assert [value.name for value in carrier.prefers + shipper.prefers] == ["money", "time"]
    assert str(carrier.prefers[0].demoted_if) == "(> (spent) 200)"
    assert ([plan.name for plan in carrier.plans], carrier.library, shipper.library) == (["usual"], 0, 5)
    assert (carrier.performs, shipper.performs) == ((Call("drive", ("van", "?a", "?b")),), None)
    assert [norm.name for norm in carrier.task.norms + shipper.task.norms] == ["no-tolls", "norm-2"]
    assert carrier.task.norms[1].time == Fraction(1501, 10)
    road, other = Atom("road", ("bridge", "market")), Atom("road", ("mill", "market"))
    assert (carrier.firmness(road).level, carrier.firmness(road).source) == ("observed", "drove past")
    assert (carrier.firmness(other).level, shipper.firmness(road).level) == ("reported", "assumed")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("format", "\ufeffformat"),
        ("\n", "\r\n"),
        ("\n", "  # примечание\n"),
        ("format = 1", ""),
        ("models/carrier.pddl", "models\\\\carrier.pddl"),
        ('["money"]', '"money"'),
        ('"observed"', '"Observed "'),
        ("(road bridge ?to)", " (ROAD  Bridge ?to)"),
        ("(spent)", "spent"),
        ("deadline", 'name = ""\ndeadline'),
        ("[agents.shipper]", '[ agents . "shipper" ]'),
    ],
)
def test_other_spellings_give_the_same_scenario(read, old, new):
    assert read(old, new) == read()


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("format = 1", "format = 2", 1, "reads format 1, not 2"),
        ("format = 1", 'format = "1"', 1, "format must be a whole number"),
        ("format = 1", "format =\u00a01", 1, "is a no-break space"),
        ('"drove past"', "\u201cdrove past\u201d", 17, "is a left double quotation mark"),
        ("may_propose = false\n", 'strategy = "s', 30, "this is not TOML"),
        ("minimize", "minimise", 4, "Did you mean minimize?"),
        ('"(spent)"', '"(spend)"', 4, "Did you mean spent?"),
        ("demoted_if", "maximize", 5, "not both"),
        ("prefers", "prefer", 10, "Did you mean prefers?"),
        ('["money"]', '["mony"]', 10, "Did you mean money?"),
        ("carrier.pddl", "carier.pddl", 9, "there is no file"),
        ('problem = "models/carrier.pddl"', "", 7, "[agents.carrier] needs the key problem"),
        ("usual.plan", "unusual.plan", 11, "there is no file"),
        ("(drive van ?a ?b)", "(drive van ?a)", 12, "drive takes 3"),
        ("[[agents.carrier.beliefs]]", "[agents.carrier.beliefs]", 14, "two brackets"),
        ("(road bridge", "(road brige", 15, "Did you mean bridge?"),
        ('"observed"', '"observd"', 16, "Did you mean observed?"),
        ("(drive ?truck", "(driv ?truck", 21, "Did you mean drive?"),
        ("150.1", "-1", 24, "0 or more"),
        ("150.1", "150.1\nalways = '(open market)'", 23, "exactly one of"),
        ("[agents.shipper]", "[agents.Carrier]", 26, "differs from the others in more than case"),
        ("[agents.shipper]", '[agents."../up"]', 26, "cannot name an agent"),
        ("may_propose = false", 'may_propose = "no"', 30, "true or false"),
        ("may_propose = false", "library = true", 30, "library must be a whole number"),
        ("may_propose = false", 'include = "usual.plan"', 27, "domain belongs in the file that"),
        ("may_propose = false", "names = { van = 3 }", 30, "van must be text in quotes"),
        ("may_propose = false", "norms = [1]", 30, "norms must be an array of tables"),
        ("about =", "abuot =", 15, "Did you mean about?"),
        ('about = "(road bridge ?to)"', "", 14, "[agents.carrier.beliefs] needs the key about"),
        ("150.1", "nan", 24, "0 or more"),
        ("source =", "reasons.2 = 1 #", 17, "2 must be a list of texts"),
        ("may_propose = false", "library = -1", 30, "from 0 to 1000"),
    ],
)
def test_an_error_names_its_line_and_cause(read, old, new, line, words):
    with pytest.raises(InputError) as caught:
        read(old, new)
    assert words in caught.value.cause
    assert caught.value.place.line == line


def test_one_agent_needs_none_of_the_files_of_the_others(read, tmp_path):
    (tmp_path / "models" / "shipper.pddl").unlink()
    scenario = read(only="carrier")
    assert (scenario.agents, list(scenario.parties)) == (("carrier", "shipper"), ["carrier"])


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ('["money"]', "3", 10),
        ('"models/carrier.pddl"', "false", 9),
        ('"observed"', '"certain"', 16),
        ("source =", "sauce =", 17),
        ("150.1", '"noon"', 24),
        ('"(spent)"', "3", 4),
        ("[agents.shipper]", "[agents.third]\ninclude = 3\n[agents.shipper]", 27),
    ],
)
def test_a_mistake_in_what_one_agent_needs_does_not_stop_another(read, old, new, line):
    shipper, unedited = read(old, new, only="shipper").party("shipper"), read().party("shipper")
    assert (shipper.task, shipper.prefers) == (unedited.task, unedited.prefers)
    assert read(old, new, only=NOBODY).parties == {}
    with pytest.raises(InputError) as caught:
        read(old, new)
    assert caught.value.place.line == line


@pytest.mark.parametrize("new", ["may_propose = 1", "count = 0", "may_propse = false"])
def test_what_all_agents_read_is_checked_in_every_table(read, new):
    with pytest.raises(InputError, match=r"scenario\.toml:30:1"):
        read("may_propose = false", new, only="carrier")


def test_two_declarations_of_one_name_must_agree(read, tmp_path):
    domain = (tmp_path / "models" / "domain.pddl").read_text()
    (tmp_path / "other.pddl").write_text(domain.replace("(weighed ?t - truck)", "(weighed ?t)"))
    with pytest.raises(InputError, match="weighed"):
        read('[agents.shipper]\ndomain = "models/domain.pddl"', '[agents.shipper]\ndomain = "other.pddl"')
