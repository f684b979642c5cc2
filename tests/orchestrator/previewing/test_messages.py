import json

from tests.rig import fusers
from tests.rig.needs import ROOT
from tests.rig.virtual import play


def test_a_dry_run_prints_the_exact_messages_and_starts_nothing(tutti, tmp_path):
    run = tutti("run", ROOT / "examples/rhasspy", "--dry-run", "--json", "--seed", 1)
    wake, said, *_ = map(json.loads, run.stdout.splitlines())
    assert (wake["topic"], wake["payload"]) == (
        "hermes/hotword/default/detected",
        '{"modelId":"default","siteId":"site-1"}',
    )
    assert json.loads(said["payload"]).keys() == {"text", "likelihood", "seconds", "siteId", "sessionId"}
    assert (run.status, run.family, (tmp_path / "tutti-runs").exists()) == (0, set(), False)


def test_a_dry_run_has_the_events_of_a_real_one_with_its_probes(tutti):
    model = "probe 0.9; interaction x = redundant(Speech_a, Mouse_a) early -> done; task T = x(10);"
    printed = tutti("run", tutti.suite(model, app=None), "--dry-run", "--json", "--seed", 1).stdout.splitlines()
    dry = [json.loads(json.loads(line)["payload"]) for line in printed]
    played = play(model, fusers.early(), scenarios=1, seed=1)
    real = played.events
    assert (played.summary.verdict, played.results[0].tasks) == ("passed", ["x"] * 10)
    assert [(each["name"], each["data"]) for each in dry] == [(each["name"], each["data"]) for each in real]
