"""Each export, as read by an outside library."""

import json

import pytest

from dialogue import Record, export
from dialogue.games.plan.report.history import history_of
from dialogue.referee.protocol import Refusal
from dialogue.referee.record import record_text
from dialogue.report.export import argument_graph
from tests.dialogue.report.records import MARKUP, bakery, marked_up, of_protocol, whimsical
from tests.support import SAMPLES, grounded_extension, run

pytest.importorskip("pygarg")

FORMATS = ["aif", "xaif", "apx", "i23", "dot", "aats"]


@pytest.fixture(params=["fair", "classic", "team", "deals", "performatives", "markup"])
def record(request):
    return marked_up() if request.param == "markup" else of_protocol(request.param)


def read_by_pygarg(record, format, folder):
    from pygarg.dung import apx_parser, dimacs_parser

    (folder / "graph").write_text(export(record, format))
    return {"apx": apx_parser, "i23": dimacs_parser}[format].parse(folder / "graph")


def standing(record, folder):
    """The moves in the grounded extension, as python-argumentation computes it."""
    extension = grounded_extension(*read_by_pygarg(record, "apx", folder))
    return {int(name.removeprefix("m")) for name in extension}


@pytest.mark.parametrize("seed", range(20))
def test_the_only_plan_that_stands_is_the_one_agreed(seed, tmp_path):
    outcome = whimsical(seed)
    stand, history = standing(outcome.record, tmp_path), history_of(outcome.record)
    assert [e for e in outcome.game.table if history.first_tabling(e).id in stand] == [
        outcome.chosen
    ] * outcome.agreed
    assert stand == {n for n, label in argument_graph(outcome.record).labels().items() if label == "in"}


def test_the_candidates_that_stand_are_those_that_the_team_adopted(tmp_path):
    record = of_protocol("team")
    team, stand = record.final_state(), standing(record, tmp_path)
    assert len(team.table) > len(team.decided)
    assert {m.move for m in team.table} & stand == {team.motion(n).move for n in team.decided.values()}


def test_apx_and_i23_are_one_graph_to_two_libraries(record, tmp_path):
    from py_arg.import_export import argumentation_framework_from_aspartix_format_reader as apx
    from py_arg.import_export import argumentation_framework_from_iccma23_format_reader as i23

    names, attacks = read_by_pygarg(record, "apx", tmp_path)
    numbers, numbered = read_by_pygarg(record, "i23", tmp_path)
    assert (len(numbers), [[names[int(n) - 1] for n in pair] for pair in numbered]) == (len(names), attacks)
    assert attacks == [[f"m{a}", f"m{b}"] for a, b in sorted(argument_graph(record).attacks)]
    for graph in (
        apx.ArgumentationFrameworkFromASPARTIXFormatReader.from_apx(export(record, "apx")),
        i23.ArgumentationFrameworkFromICCMA23FormatReader.from_iccma23(export(record, "i23")),
    ):
        assert (len(graph.arguments), len(graph.defeats)) == (len(names), len(attacks))


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pydot")
def test_pydot_reads_the_dot(record):
    import pydot

    [drawn], graph = pydot.graph_from_dot_data(export(record, "dot")), argument_graph(record)
    assert {(e.get_source(), e.get_destination()) for e in drawn.get_edges()} == {
        (f"m{a}", f"m{b}") for a, b in graph.attacks
    }
    labels = {node.get_name(): node.get("class") for node in drawn.get_nodes() if node.get_name() != "node"}
    assert labels == {f"m{number}": f'"{label}"' for number, label in graph.labels().items()}


@pytest.mark.filterwarnings("ignore:Skipping edge")  # It reads the arguments, and passes over the locutions.
def test_arguebuf_reads_the_arguments_in_the_aif(record):
    arguebuf = pytest.importorskip("arguebuf")
    read, graph = arguebuf.load.aif(json.loads(export(record, "aif"))), argument_graph(record)
    conflicts = [
        [next(iter(ends(node))).plain_text[:20] for ends in (read.incoming_nodes, read.outgoing_nodes)]
        for node in read.scheme_nodes.values()
        if isinstance(node.scheme, arguebuf.Attack)
    ]
    assert conflicts == [[graph.arguments[n].text[:20] for n in pair] for pair in sorted(graph.attacks)]


def test_xaif_reads_who_said_what_in_the_xaif():
    from xaif import AIF

    record = marked_up()
    aif = AIF(json.loads(export(record, "xaif")))
    nodes, said = {node["nodeID"]: node for node in aif.nodes}, [entry["nodeID"] for entry in aif.locutions]
    assert [aif.get_speaker(node)[0].strip() for node in said] == [move.speaker for move in record.moves]
    for node, move in zip(said, record.moves, strict=True):
        content, force = aif.get_i_node_ya_nodes_for_l_node(node)
        assert (nodes[force]["text"], nodes[content]["type"]) == (move.locution, "I")
        assert MARKUP in nodes[node]["text"]


@pytest.mark.parametrize("sample", ["record-1.json", "negotiation-record-1.json"])
def test_the_command_prints_or_writes_a_sample(sample, tmp_path):
    printed = run("export", SAMPLES / sample, "--format", "apx").stdout
    run("export", SAMPLES / sample, "--format", "APX", "--out", tmp_path / "graph.apx")
    assert "att(" in printed
    assert (tmp_path / "graph.apx").read_text() == printed


@pytest.mark.parametrize("command", [["report"], *(["export", "--format", name] for name in FORMATS)])
def test_a_record_that_breaks_the_protocol_is_refused(command, tmp_path):
    data = bakery().record.as_json()
    data["moves"][7]["speaker"] = "owner"
    (tmp_path / "dialogue.json").write_text(json.dumps(data))
    result = run(*command, tmp_path, "--out", tmp_path / "out")
    assert (result.exit_code, (tmp_path / "out").exists()) == (2, False)
    assert "dialogue.json:1:1: move 8: Refused by the rule combination" in result.stderr


def test_the_api_refuses_such_a_record_too():
    record = bakery().record
    with pytest.raises(Refusal, match="sequence"):
        export(Record(record.context, record.moves[1:]), "dot")


@pytest.mark.parametrize("command", [["report"], ["export", "--format", "aif"]])
def test_the_record_is_never_written_over(command, tmp_path):
    (file := tmp_path / "talk.json").write_text(record_text(bakery().record))
    assert "this is an input" in run(*command, file, "--out", file).stderr


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pydot")
def test_the_aats_has_a_path_for_each_proposal_in_any_game(record):
    import pydot

    [drawn] = pydot.graph_from_dot_data(export(record, "aats"))
    proposals = json.dumps(record.as_json()).count('"scheme": {')
    following = {edge.get_source(): edge.get_destination() for edge in drawn.get_edges()}
    starts = following.keys() - following.values()
    assert starts == {f"p{number}q0" for number in range(1, proposals + 1)}
    assert bool(proposals) == (record.context.protocol != "performatives")


def test_the_aats_shows_joint_actions_changes_and_values():
    text = export(bakery().record, "aats")
    assert r'p1q0 [label="Move 3: gas, by baker\l(cold gas): true\l' in text
    assert r'p1q0 -> p1q1 [label="at 0\lall: start (mix rye)\l"]' in text
    assert r'p1q1 [label="(flour): 5\l"]' in text
    assert r'p2 [shape=note, label="goal (shelved rye)\l+ money\l+ time\l"]' in text
