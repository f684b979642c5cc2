"""Lets pytest collect suites, and gives tests a broker. pytest always loads this, so the rest is imported late."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

import tutti

if TYPE_CHECKING:
    from tutti.results.summary import Summary

_VERDICT = "verdict"
_OPTIONS = {"scenarios": int, "seed": int, "broker": str}
_FLAGS = ("local", "virtual", "no_app")


class Broker(NamedTuple):
    host: str
    port: int
    url: str


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tutti")
    for name, kind in _OPTIONS.items():
        group.addoption(f"--tutti-{name}", type=kind, help=f"As --{name} of `tutti run`.")
    for name in (flag.replace("_", "-") for flag in _FLAGS):
        group.addoption(f"--tutti-{name}", action="store_true", help=f"As --{name} of `tutti run`.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "tutti: a check of a Tutti suite")
    config.addinivalue_line("markers", "xdist_group: tests that share a process")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> "SuiteFile | None":
    """A run's folder has a copy of its suite, which is not one to run."""
    is_suite = file_path.name == "tutti.toml" or file_path.name.endswith(".tutti.toml")
    if is_suite and not (file_path.parent / "run.sqlite").exists():
        return SuiteFile.from_parent(parent, path=file_path)
    return None


@pytest.fixture(scope="session")
def tutti_broker(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Broker]:
    """A private MQTT broker on loopback: Mosquitto if it is installed, and otherwise the embedded one."""
    from tutti.dispatch.broker import LOOPBACK, find_mosquitto, free_port, private_broker

    port = free_port()
    with private_broker(find_mosquitto(), port, tmp_path_factory.mktemp("broker") / "broker.log", lambda: None):
        yield Broker(LOOPBACK, port, f"mqtt://{LOOPBACK}:{port}")


class SuiteFile(pytest.File):
    """It runs once, when its first test does."""

    def collect(self) -> Iterator[pytest.Item]:
        from tutti.results.coverage import planned_checks
        from tutti.suite.loading import load_suite

        try:
            loaded = load_suite(self.path)
        except tutti.BadInput as error:
            raise self.CollectError(str(error)) from None
        oracles = [(oracle.name, "expectation") for oracle in loaded.suite.hooks.oracles]
        oracles += [("design", "expectation")] * any(row.expectations for row in loaded.rows)
        self.checks = [*planned_checks(loaded.model.program), *oracles]
        for task, kind in (*self.checks, (None, _VERDICT)):
            item = Check.from_parent(self, name=f"{task}-{kind}" if task else kind, task=task, kind=kind)
            item.add_marker("tutti")
            item.add_marker(pytest.mark.xdist_group(self.nodeid))
            yield item

    @cached_property
    def outcome(self) -> "Summary | str":
        given = {name: self.config.getoption(f"tutti_{name}") for name in (*_OPTIONS, *_FLAGS)}
        try:
            return tutti.run(self.path, **{name: value for name, value in given.items() if value is not None})
        except tutti.BadInput as error:
            return str(error)


class Check(pytest.Item):
    """With no task, it stands for that property of every task that has no test of its own for it."""

    def __init__(self, *, task: str | None, kind: str, **rest: Any) -> None:
        super().__init__(**rest)
        self._task, self._kind = task, kind

    def runtest(self) -> None:
        from tutti.results import wording

        assert isinstance(self.parent, SuiteFile)
        if isinstance(summary := self.parent.outcome, str):
            pytest.fail(summary, pytrace=False)
        found = [each for each in summary.counted_findings() if any(self._is_mine(*check) for check in each.breaks())]
        lines = [line for each in found for line in (wording.finding_title(each), *wording.finding_details(each), "")]
        if self._kind == _VERDICT and summary.verdict != "passed":
            lines += [wording.finding_title(each) for each in summary.counted_findings() if each not in found]
            lines.append(wording.sentence(summary.reason or f"the run {summary.verdict}"))
        if lines:
            pytest.fail("\n".join([*lines, f"Results are in {summary.folder}"]), pytrace=False)
        if self._kind != _VERDICT and not any(self._is_mine(each.task, each.property) for each in summary.checks):
            pytest.skip(summary.reason or "no scenario checked this")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

    def _is_mine(self, task: str, kind: str) -> bool:
        assert isinstance(self.parent, SuiteFile)
        owner = next((each for each in ((task, kind), (None, kind)) if each in self.parent.checks), (None, _VERDICT))
        return owner == (self._task, self._kind)
