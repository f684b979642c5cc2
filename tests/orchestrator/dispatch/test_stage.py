"""Python hooks."""

import pytest

from tests.rig.command import ECHO_MODEL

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

async def later(_):
    await __import__("asyncio").sleep(0)
    assert False, "too true"

def lazy(_):
    yield
    assert False, "too true"

async def lazy_and_later(_):
    yield False

async def content(_):
    return True

def failing(_):
    __import__("pytest").fail("too true")

def leaving(_):
    __import__("sys").exit(0)
"""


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
        ('setup = "hooks:leaving"', 3, "hook `hooks:leaving` raised SystemExit: 0"),
        ('teardown = "hooks:failing"', 3, "hook `hooks:failing` raised Failed: too true"),
        ('oracles = "hooks:leaving"', 3, "oracle `hooks:leaving` raised SystemExit: 0"),
        ('setup = "hooks:later"', 3, "must be a plain function"),
        ('setup = "hooks:lazy"', 3, "must be a plain function"),
        ('setup = "hoks:before"', 2, "no module `hoks` is installed"),
    ],
)
def test_a_hook_that_is_wrong_is_named_and_never_blames_the_application(tutti, tmp_path, hooks, status, cause):
    (tmp_path / "hooks.py").write_text(HOOKS)
    run = tutti("run", tutti.virtual_suite(ECHO_MODEL, tables=f"hooks.{hooks}"))
    assert (run.status, cause in run.stderr) == (status, True), run.stderr


@pytest.mark.parametrize(
    ("oracle", "got"),
    [
        ("later", ["too true"]),
        ("lazy", ["too true"]),
        ("failing", ["too true"]),
        ("lazy_and_later", ["it returned False"]),
        ("content", []),
    ],
)
def test_an_oracle_of_any_kind_is_run_to_its_end(tutti, tmp_path, oracle, got):
    (tmp_path / "hooks.py").write_text(HOOKS)
    suite = tutti.virtual_suite(ECHO_MODEL, tables=f'hooks.oracles = "hooks:{oracle}"')
    run = tutti("run", suite, "--scenarios", 3, "--no-shrink", "--json")
    assert (run.status, [each["got"].partition(" (")[0] for each in run.json["findings"]]) == (len(got), got)
