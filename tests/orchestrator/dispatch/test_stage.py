"""Virtual time, and Python hooks."""

import json

import pytest

from tests.rig.command import ECHO_MODEL, rows
from tests.rig.needs import ROOT

HOOKS = """
import json

def before(run):
    print("this must not reach standard output")
    (run.folder / "order").write_text(run.broker)

def after(run):
    (run.folder / "order").write_text((run.folder / "order").read_text() + " and after")

def no_c(scenario):
    assert "c" not in [output.name for output in scenario.outputs], "a c came"

def has_tasks(scenario):
    return len(scenario.events) > len(scenario.tasks) > 0

def broken(_):
    return 1 / 0
"""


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
def test_an_application_that_raises_is_no_verdict(tutti, answers, cause):
    run = tutti("run", tutti.virtual_suite(answers=answers), "--json")
    assert (run.status, run.json["findings"], cause in run.stderr) == (3, [], True), run.stderr


def test_an_application_in_another_process_is_told_to_use_the_real_clock(tutti):
    run = tutti("run", tutti.suite(), "--virtual")
    assert (run.status, "other processes need the real clock" in run.stderr) == (2, True)


@pytest.mark.slow
def test_hooks_run_around_the_run_and_oracles_on_its_workers(tutti, tmp_path):
    (tmp_path / "hooks.py").write_text(HOOKS)
    hooks = (
        'hooks = { setup = "hooks:before", teardown = "hooks.py:after", oracles = ["hooks:has_tasks", "hooks:no_c"] }'
    )
    summary = tutti("run", tutti.suite(tables=hooks), "--workers", 1, "--seed", 1, "--out", "out", "--json").json
    assert (tmp_path / "out/order").read_text() == f"{summary['setup']['broker']} and after"
    (finding,) = summary["findings"]
    assert (finding["task"], finding["got"], "c" in finding["shrunk"]["tasks"]) == ("no_c", "a c came (line 12)", True)
    assert {"task": "has_tasks", "property": "expectation", "checked": 100, "failed": 0} in summary["checks"]


@pytest.mark.parametrize(
    ("hooks", "status", "cause"),
    [
        ('setup = "hooks:broken"', 3, "hook `hooks:broken` raised ZeroDivisionError"),
        ('teardown = "hooks:broken"', 3, "hook `hooks:broken` raised ZeroDivisionError"),
        ('oracles = "hooks:broken"', 3, "oracle `hooks:broken` raised ZeroDivisionError"),
        ('oracles = "hooks:absent"', 3, "no attribute 'absent'"),
        ('setup = "hoks:before"', 2, "no module `hoks` is installed"),
    ],
)
def test_a_hook_that_is_wrong_is_named_and_never_blames_the_application(tutti, tmp_path, hooks, status, cause):
    (tmp_path / "hooks.py").write_text(HOOKS)
    run = tutti("run", tutti.virtual_suite(ECHO_MODEL, tables=f"hooks.{hooks}"))
    assert (run.status, cause in run.stderr) == (status, True), run.stderr
