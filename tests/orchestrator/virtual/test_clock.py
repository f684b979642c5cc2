"""Whole runs under `--virtual`."""

import json

import pytest

from tests.rig.command import rows
from tests.rig.needs import ROOT


def test_one_seed_gives_the_same_bytes_from_a_fixed_epoch(tutti, tmp_path):
    for name, seed in (("a", 5), ("b", 5), ("c", 6)):
        options = "--virtual", "--fault", "cross-talk", "--scenarios", 60, "--seed", seed, "--no-shrink", "--out", name
        assert tutti("demo", *options, "--messages", f"{name}.jsonl", PYTHONHASHSEED=str(ord(name))).status == 1
    a, b, c = ((tmp_path / f"{name}.jsonl").read_bytes() for name in "abc")
    assert a == b != c
    assert rows(tmp_path / "a", "SELECT * FROM attempts") == rows(tmp_path / "b", "SELECT * FROM attempts") != []
    first = next(json.loads(each["payload"]) for each in map(json.loads, a.splitlines()) if "/in/" in each["topic"])
    assert first["t"] // 10**6 == 1_767_225_600


def test_an_hour_passes_for_the_application_too(tutti):
    suite = ROOT / "examples/memo/soak.toml"
    summary = tutti("run", suite, "--virtual", "--duration", "1h", "--concurrency", 1, "--out", "out", "--json").json
    assert (summary["verdict"], summary["inconclusive_checks"], summary["events_sent"] > 3600) == ("passed", {}, True)
    assert rows(tutti.folder / "out", "SELECT round(sum(length_s) / 60) FROM intervals") == [(60,)]


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ("1 / (len(earlier) - 2)", "`echo` raised ZeroDivisionError: division by zero (line 11)"),
        ("await __import__('asyncio').open_connection('127.0.0.1', 1)", "a socket cannot be used under virtual time"),
    ],
)
def test_an_application_that_raises_has_crashed(tutti, answers, cause):
    run = tutti("run", tutti.virtual_suite(answers=answers), "--json")
    (finding,) = run.json["findings"]
    assert (run.status, finding["defect"], cause in finding["got"]) == (1, "crash", True), run.stderr


def test_an_application_in_another_process_is_told_to_use_the_real_clock(tutti):
    run = tutti("run", tutti.suite(), "--virtual")
    assert (run.status, "other processes need the real clock" in run.stderr) == (2, True)
