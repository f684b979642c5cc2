"""Every query of the Grafana dashboard, put to a real Prometheus that scrapes a run."""

import json
import re
from contextlib import suppress
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.rig import needs
from tests.rig.command import ECHO_APP, rows
from tutti.dispatch.broker import free_port

pytestmark = pytest.mark.slow
MODEL = "deadline 500ms; think 20ms..60ms; interaction a -> a; interaction b -> b; task Main = a(2..4) >> [b];"
USERS = 20
RATE_INTERVAL_S = 600  # longer than the run, so that a rate times this is the run's total


class Prometheus:
    def __init__(self, tutti, target):
        job = {"job_name": "tutti", "scrape_interval": "500ms", "static_configs": [{"targets": [target]}]}
        (tutti.folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        self._address = f"127.0.0.1:{free_port()}"
        options = ("--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={self._address}")
        process = tutti.beside(needs.program("prometheus"), *options)
        needs.eventually(lambda: process.poll() is not None or self._has_target())
        assert process.poll() is None

    def _has_target(self):
        with suppress(OSError):
            return self._get("targets")["activeTargets"]

    def _get(self, path, **parameters):
        with build_opener(ProxyHandler({})).open(
            f"http://{self._address}/api/v1/{path}?{urlencode(parameters)}"
        ) as page:
            return json.load(page)["data"]

    def lines(self, target):
        """The latest value of each line that Grafana would draw, by its legend."""
        query = target["expr"].replace("$__rate_interval", f"{RATE_INTERVAL_S}s")
        try:
            series = self._get("query", query=query)["result"]
        except HTTPError as error:
            pytest.fail(f"{query}: {error.read().decode()}")
        lines = {legend(target["legendFormat"], each["metric"]): float(each["value"][1]) for each in series}
        assert len(lines) == len(series), f"lines of {query} share a legend"
        return lines


def legend(template, labels):
    return re.sub(r"{{(\w+)}}", lambda found: labels[found[1]], template)


def drawn(prometheus):
    panels = json.loads((needs.ROOT / "deploy/grafana.json").read_text())["panels"]
    return {
        (panel["title"], name): value
        for panel in panels
        for target in panel["targets"]
        for name, value in (prometheus.lines(target) or {target["legendFormat"]: None}).items()
    }


def about(total, per_s=1):
    """The scrape is a moment behind the summary."""
    return pytest.approx(total / per_s, rel=0.2)


def in_bucket_of(ms):
    """Prometheus knows only the bucket: the first ends at 1 ms, and each other at up to 2.5 times its start."""
    low_s, high_s = ms / 2500 * (ms > 1), max(ms / 400, 0.001)
    return pytest.approx((low_s + high_s) / 2, abs=(high_s - low_s) / 2)


def expected(summary, application):
    scenarios = summary["scenarios"]
    panels = {
        "Scenarios a second": {
            verdict: about(scenarios[verdict], RATE_INTERVAL_S)
            for verdict in ("passed", "failed", "inconclusive", "errored")
        },
        "Scenarios at once": {"active": pytest.approx(0.75 * USERS, abs=0.25 * USERS)},
        "Failed checks": {
            f"{each['property']} of {each['task']}": about(each["failed"])
            for each in summary["checks"]
            if each["failed"]
        },
        "Latency of replies": {name: in_bucket_of(summary["latency_ms"][name]) for name in ("p50", "p99")},
        "Tutti's own lateness": {name: in_bucket_of(summary["lateness_ms"][name]) for name in ("p50", "p99")},
        "Events a second": {"sent": about(summary["events_sent"], RATE_INTERVAL_S)},
        "Mishaps": {
            "workers lost": summary["workers_lost"],
            "scenarios run again": about(scenarios["retried"]),
            "arrivals dropped": summary["dropped_arrivals"],
            "inconclusive checks": sum(summary["inconclusive_checks"].values()),
        },
        "The application's memory": {"resident": about(application.memory_info().rss)},
        "Trends": {"getting worse": len(summary["trends"] or ())},
    }
    return {(title, name): value for title, lines in panels.items() for name, value in lines.items()}


def test_every_query_of_the_dashboard_agrees_with_the_summary(tutti):
    def so_far():
        return json.loads(rows(tutti.folder / "out", "SELECT summary FROM run")[0][0])

    def agrees():
        latest[:] = drawn(prometheus), expected(so_far(), application)
        return latest[0] == latest[1]

    port, latest = free_port(), []
    prometheus = Prometheus(tutti, f"127.0.0.1:{port}")
    load = ("--duration", "1h", "--concurrency", USERS)
    run = tutti.start("run", tutti.suite(MODEL, app="--ignore b"), *load, "--local", "--metrics", port, "--out", "out")
    run.until_results().until(lambda: min(so_far()["scenarios"][each] for each in ("passed", "failed")) >= USERS)
    application = run.member(ECHO_APP.name)
    with suppress(AssertionError):  # the comparison below says what differs
        needs.eventually(agrees, 60)
    assert latest[0] == latest[1]
    assert latest[0]["Failed checks", "response of b"] > 0
