"""What was written against a release, or stored by it, works in every later one. Nothing in `released/` is changed."""

import json
import re
import shutil

import pytest

from tests.rig import traces
from tests.rig.command import rows
from tests.rig.needs import ROOT
from tests.rig.surface import promised, surface
from tutti.language.parser import parse
from tutti.language.source import Source
from tutti.learning.traces import read_steps
from tutti.learning.weights import read_weights
from tutti.results.store import SCHEMA_VERSION
from tutti.traffic.recording import read_recordings
from tutti_agents.explorer import learned

RELEASES = sorted(path for path in (ROOT / "tests/data/released").iterdir() if path.is_dir())
SECOND = ROOT / "tests/data/released/0.2.0"


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def within(old, new):
    """The new, without the keys that have been added since."""
    if isinstance(old, dict):
        return {key: within(old[key], new[key]) for key in old}
    return [within(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request, tmp_path):
    """A project with a saved case, weights, and a run that was interrupted after a finding. Gives its summary."""
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    return json.loads((tmp_path / "run/summary.json").read_text())


def test_nothing_that_was_promised_is_gone_or_changed():
    assert sorted(promised() - surface()) == []


def test_what_is_new_is_on_the_list():
    assert sorted(surface() - promised()) == [], "python -m tests.rig.surface adds these"


def test_report_gives_all_that_was_stored(tutti, tmp_path, stored):
    assert within(stored, tutti("report", "run", "--json").json) == stored
    assert "reply.count = 2, count = 3" in (tmp_path / "run/report.html").read_text()


def test_replay_brings_the_finding_back(tutti, stored):
    (finding,) = stored["findings"]
    replay = tutti("replay", "run", finding["first_index"], "--json").json
    assert (replay["came_back"], replay["finding"]["message"]) == (True, finding["message"])
    names = [each["name"] for each in finding["trace"]]
    assert [each["name"] for each in replay["messages"]][: len(names)] == names


def test_resume_finishes_the_run_and_plays_the_saved_case(tutti, tmp_path, stored):
    assert stored["unfinished"] > 0
    has_records = rows(tmp_path / "run", "PRAGMA user_version") != [(1,)]
    unrecorded = [] if has_records else rows(tmp_path / "run", "SELECT scenario FROM scenarios")
    summary = tutti("resume", "run", "--concurrency", 30, "--json").json
    assert rows(tmp_path / "run", "SELECT scenario FROM scenarios ORDER BY 1") == [(index,) for index in range(30)]
    assert (summary["verdict"], summary["unfinished"], [*summary["cases"].values()]) == ("failed", 0, ["failed"])
    assert summary["findings"][0]["first_index"] == stored["findings"][0]["first_index"]
    assert rows(tmp_path / "run", "PRAGMA user_version") == [(SCHEMA_VERSION,)]
    judged = tutti("judge", "run", "--json").json
    assert {each["agrees"] for each in judged} == {True}
    failed = rows(tmp_path / "run", "SELECT scenario FROM scenarios WHERE verdict = 'failed'")
    assert {(each["index"],) for each in judged if each["verdict"] == "failed"} == {*failed} - {*unrecorded} != set()


def test_weights_rank_as_they_were_trained_to(tutti, tmp_path, stored):
    ranked = tutti("explorer", "rank", traces.write(tmp_path / "it.jsonl", 4), "--weights", "weights.safetensors")
    firsts = [json.loads(line)["ranking"][0] for line in ranked.stdout.splitlines()]
    assert firsts == [line["target"] for line in traces.lines(4)]


@pytest.mark.parametrize("name", ["0.1.0/weights.safetensors", "weights-2.safetensors"])
def test_weights_of_each_format_give_the_very_guesses_that_they_gave(name):
    """A made-up episode holds them: `where` for each element, and `how` for the third."""
    path = ROOT / "tests/data/released/guesses.jsonl"
    ranking = learned(read_weights(path.parent / name))
    for step, line in zip(read_steps([path]), path.read_text().splitlines(), strict=True):
        guess, gave = ranking(step.deed.view, step.history), json.loads(line)["guesses"][name]
        assert [*guess.where, *guess.how[2]] == pytest.approx(gave["where"] + gave["how"], rel=1e-3)


@pytest.mark.slow
def test_shrink_finds_the_simplest_and_keeps_it_with_the_run(tutti, tmp_path, stored):
    (finding,) = stored["findings"]
    suite = tmp_path / "run/tutti.toml"  # so that the candidates are played side by side
    suite.write_text(suite.read_text().replace("concurrency = 2", "concurrency = 100"))
    shrunk = tutti("shrink", "run", finding["first_index"], "--json")
    assert (shrunk.status, shrunk.json["tasks"]) == (1, ["add"] * 3)
    assert tutti("report", "run", "--json").json["findings"][0]["shrunk"]["tasks"] == ["add"] * 3
    assert rows(tmp_path / "run", "PRAGMA user_version") == [(SCHEMA_VERSION,)]


def test_judge_says_that_the_first_release_kept_no_records_and_changes_nothing(tutti, tmp_path):
    shutil.copytree(RELEASES[0], tmp_path, dirs_exist_ok=True)
    refused = tutti("judge", "run")
    assert (refused.status, refused.stderr.startswith("run has no records")) == (2, True)
    assert (tmp_path / "run/run.sqlite").read_bytes() == (RELEASES[0] / "run/run.sqlite").read_bytes()


def test_stored_records_give_the_verdicts_that_they_gave(tutti):
    shutil.copytree(SECOND, tutti.folder, dirs_exist_ok=True)
    judged = tutti("judge", "run", "--json").json
    assert ({each["agrees"] for each in judged}, "failed" in {each["verdict"] for each in judged}) == ({True}, True)


@pytest.mark.parametrize("name", ["trees", "procedure"])
def test_a_model_of_every_form_gives_the_tasks_that_it_gave(tutti, name):
    said = tutti("generate", SECOND / f"grammar/{name}.ttt", "--scenarios", 5, "--seed", 1, "--json").stdout
    assert list(map(json.loads, said.splitlines())) == json_lines(SECOND / f"grammar/{name}.jsonl")


def test_the_released_models_have_every_form_of_the_grammar():
    """When the grammar grows, the next release's folder gets a model with the new form."""
    grammar = re.sub(r"//.*", "", (ROOT / "orchestrator/tutti/language/grammar.lark").read_text())
    forms = {*re.findall(r"(?m)^[?!]?([a-z]\w*):", grammar), *re.findall(r"-> (\w+)", grammar)}
    never_nodes = {"start", "formula", "repeated", "amount", "statement", "query_assignment", "sum", "product"}
    models = (parse(Source(path.read_text(), "")) for path in SECOND.parent.glob("*/grammar/*.ttt"))
    used = {node.data for model in models for each in model.declarations for node in each.iter_subtrees()}
    assert forms - used == never_nodes | {"signed", "primary"}


def test_the_native_protocol_keeps_its_topics_and_every_field(tutti):
    def events(path):
        sent = (each for each in json_lines(path) if "/in/" in each["topic"] and "-knock" not in each["topic"])
        return [{"topic": each["topic"], "payload": json.loads(each["payload"])} for each in sent]

    shutil.copytree(SECOND / "envelope", tutti.folder, dirs_exist_ok=True)
    assert tutti("run", ".", "--messages", "now.jsonl").status == 0
    old, new = (events(tutti.folder / name) for name in ("messages.jsonl", "now.jsonl"))
    assert len({each["payload"]["modality"] for each in old}) == 7
    for each in old:  # a wait for the broker ends with whichever echo comes next
        each["payload"]["t"] = pytest.approx(each["payload"]["t"], abs=10_000)
    assert within(old, new) == old


def test_a_recording_gives_back_its_messages():
    (recording,) = read_recordings([SECOND / "recording.jsonl"])
    assert [(each.topic, each.payload, each.properties) for each in recording.messages] == [
        ("home/den/voice", '{"text":"é"}'.encode(), None),
        ("raw", b"\xff\0", None),
        ("ask", b"hi", {"response_topic": "answer", "user": {"a": "b"}}),
    ]


@pytest.mark.parametrize(("modality", "name"), [("gps", "receiver"), ("magnetometer", "compass")])
def test_a_fitted_profile_gives_the_readings_that_it_gave(tutti, modality, name):
    year = ["--set", "year=2026.5"] * (modality != "gps")
    said = tutti("simulate", modality, "--profile", SECOND / f"{name}.toml", *year, "--count", 3, "--seed", 1, "--fast")
    old = [each["data"] for each in json_lines(SECOND / f"{name}.jsonl")]
    assert within(old, [json.loads(line)["data"] for line in said.stdout.splitlines()]) == old
