"""Serves a run's figures to Prometheus."""

from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from tutti.errors import BadInput
from tutti.results.stream import Reporter
from tutti.results.summary import Summary
from tutti.results.tally import Tally
from tutti_agents.judge import Verdict
from tutti_agents.totals import Histogram

_BOUNDS_S = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10)


def _counter(name: str, meaning: str, labels: list[str], values: Mapping[Any, int]) -> Metric:
    family = CounterMetricFamily(f"tutti_{name}", meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family


def _histogram(name: str, meaning: str, histogram: Histogram) -> Metric:
    buckets = [*((str(bound), histogram.count_up_to(bound)) for bound in _BOUNDS_S), ("+Inf", histogram.count())]
    return HistogramMetricFamily(f"tutti_{name}_seconds", meaning, buckets, histogram.sum_s())


def families(summary: Summary, tally: Tally) -> Iterator[Metric]:
    counts = {(verdict.value,): tally.totals.counts[verdict] for verdict in Verdict}
    yield _counter("scenarios", "Scenarios that have ended", ["verdict"], counts)
    for name, figure in (("checks", "checked"), ("failed_checks", "failed")):
        checks = {(each.task, each.property): getattr(each, figure) for each in summary.checks}
        yield _counter(name, f"Checks that were {figure}", ["task", "property"], checks)
    yield _counter("injected", "Faults injected", ["kind"], {(kind,): n for kind, n in summary.injected.items()})
    for name, meaning, value in (
        ("events", "Events sent", summary.events_sent),
        ("retried_scenarios", "Scenarios that ran more than once", summary.scenarios.retried),
        ("inconclusive_checks", "Of lasting scenarios", sum(summary.inconclusive_checks.values())),
        ("dropped_arrivals", "Arrivals that could not start", summary.dropped_arrivals),
        ("workers_lost", "Workers that died or went silent", summary.workers_lost),
    ):
        yield _counter(name, meaning, [], {(): value})
    yield GaugeMetricFamily("tutti_active_scenarios", "Scenarios running now", tally.active)
    yield GaugeMetricFamily("tutti_trends", "Figures that are getting worse", len(summary.trends or ()))
    for interval in tally.timeline.intervals[-1:]:
        if interval.app_memory_bytes is not None:
            yield GaugeMetricFamily("tutti_app_memory_bytes", "Of the managed applications", interval.app_memory_bytes)
    yield _histogram("latency", "From an event's planned time to its reply", tally.totals.sums.latency)
    yield _histogram("lateness", "From an event's planned time to its sending", tally.totals.sums.lateness)


class Metrics(Reporter, Collector):
    """The server's thread reads only what the latest checkpoint has made for it."""

    def __init__(self, host: str, port: int) -> None:
        self._families: list[Metric] = []
        registry = CollectorRegistry()
        registry.register(self)
        try:
            self._server = start_http_server(port, host, registry)[0]
        except (OSError, OverflowError) as error:
            raise BadInput(f"--metrics: cannot listen on {host}:{port}: {error}") from None

    def collect(self) -> list[Metric]:
        return self._families

    def checkpoint(self, summary: Summary, tally: Tally) -> None:
        self._families = list(families(summary, tally))

    def end(self, summary: Summary) -> None:
        self._server.shutdown()
        self._server.server_close()
