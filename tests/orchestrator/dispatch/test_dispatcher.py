"""Losses, load shapes and durations, on the virtual clock."""

import asyncio
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given, settings, strategies as st

from tests.rig.virtual import Bus, echo, later, play
from tutti.dispatch.actors import WorkerLost
from tutti.dispatch.executors import InProcess

MODEL = "think 200ms..600ms; interaction a -> a; task T = a(3);"


class Mortal(InProcess):
    """The first workers die, or go silent and live on, each so many seconds after it was hired."""

    patience_s = 10

    def __init__(self, *fates):
        self._fates = list(fates)

    def hire(self):
        worker = super().hire()
        if self._fates:
            (after_s, silent), exchange, now = self._fates.pop(0), worker.exchange, asyncio.get_running_loop().time
            end_s = now() + after_s

            async def mortal_exchange(orders):
                report = await exchange(orders)
                if now() < end_s:
                    return report
                await (asyncio.Event().wait() if silent else worker.close())
                raise WorkerLost("it died")

            worker.exchange = mortal_exchange
        return worker


def starts_s(played):
    times = sorted(event["t"] / 1e6 for event in played.events if event["name"] == "start")
    return [at_s - times[0] for at_s in times]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.floats(0.3, 6), st.booleans()), max_size=4), st.lists(st.floats(0.5, 8), max_size=2))
def test_whatever_is_lost_each_scenario_passes_once_and_no_session_is_used_twice(fates, restarts_s):
    bus, planned = Bus(), list(restarts_s)

    def watch(batch):
        while planned:
            later(planned.pop(), bus.restart, 1.0)

    played = play(MODEL, bus=bus, scenarios=60, concurrency=12, workers=3, executor=Mortal(*fates), watch=watch)
    assert [result.job.scenario for result in played.results] == list(range(60))
    assert (played.summary.verdict, played.summary.scenarios.passed) == ("passed", 60)
    sessions = Counter(event["session"] for event in played.events if event["name"] == "start")
    assert set(sessions.values()) == {1}


@pytest.mark.parametrize(("silent", "cause"), [(False, "it died"), (True, "it did not answer for 10 s")])
def test_the_summary_counts_a_lost_worker_and_its_scenarios(silent, cause):
    summary = play(MODEL, scenarios=8, workers=2, executor=Mortal((0.4, silent))).summary
    (incident,) = summary.incidents
    assert (incident.message, incident.scenarios) == (f"a worker was lost: {cause}", 4)
    assert (summary.workers_lost, summary.scenarios.retried, summary.scenarios.passed) == (1, 4, 8)


def test_a_broker_that_stays_away_is_no_verdict():
    bus = Bus()

    def react(event, peer):
        bus.restart(1000)

    summary = play(MODEL, react, bus=bus, tables='run.reconnect_timeout = "5s"').summary
    assert (summary.verdict, summary.findings, summary.scenarios.inconclusive) == ("inconclusive", [], 20)
    assert "no worker was back after 5 s" in summary.reason


def test_arrivals_keep_their_times_however_slow_the_application_is():
    def slow(event, peer):
        peer.say("a", 0.9)

    played = play(MODEL, slow, scenarios=None, rate=20, duration_s=10, workers=3)
    assert played.summary.scenarios.passed == 200
    assert starts_s(played) == pytest.approx([index / 20 for index in range(200)], abs=0.002)


def test_the_times_that_workers_stamp_owe_nothing_to_the_real_clock():
    first, second = ([event["t"] for event in play(MODEL, workers=3).events] for _ in range(2))
    assert first == second != []


def test_stages_ramp_from_one_rate_to_the_next():
    stages = '[{ duration = "10s", rate = 20 }, { duration = "5s", rate = 20 }, { duration = "4s", rate = 0 }]'
    played = play(MODEL, scenarios=None, tables=f"run.stages = {stages}")
    times_s = starts_s(played)
    assert (len(times_s), played.summary.verdict) == (100 + 100 + 40, "passed")
    assert [times_s[index] for index in (25, 100, 150, 230)] == pytest.approx([5, 10, 12.5, 17], abs=0.002)


def test_arrivals_that_find_no_room_are_counted_and_leave_no_verdict():
    summary = play(MODEL, scenarios=None, rate=20, duration_s=10, concurrency=5).summary
    assert summary.dropped_arrivals == summary.scenarios.inconclusive == 200 - summary.scenarios.passed > 100
    assert (summary.verdict, "found no room" in summary.reason) == ("inconclusive", True)


def test_latency_runs_from_the_planned_time_of_an_arrival_that_had_to_wait():
    model = "think 0ms; interaction a -> a; user u 1s; task T = a >> u;"
    summary = play(model, scenarios=2, rate=2, concurrency=1).summary
    assert summary.scenarios.passed == 2
    assert summary.latency_ms["p50"] < 5 < 500 < summary.latency_ms["max"]


def test_a_duration_keeps_the_concurrency_until_its_end_and_lets_the_last_scenarios_finish():
    played = play(MODEL, scenarios=None, concurrency=10, duration_s=60, workers=2)
    counts, times_s = played.summary.scenarios, starts_s(played)
    assert (counts.passed, counts.inconclusive, played.summary.verdict) == (len(times_s), 0, "passed")
    assert 59 < times_s[-1] < 60.3
    assert max(later_s - at_s for at_s, later_s in pairwise(times_s)) < 3
    assert {len(events) for events in played.sessions()} == {3}


def after(seconds):
    return lambda event, peer: peer.say("a", seconds)


def fails_one_in_ten(event, peer):
    peer.say("b" if "-s0-" in event.session or "-s10-" in event.session else "a")


@pytest.mark.parametrize(
    ("threshold", "react", "verdict"),
    [
        ("p99 < 200ms", after(0.19), "passed"),
        ("p99 < 200ms", after(0.21), "failed"),
        ("max < 1ms", after(0.01), "failed"),
        ("failure_rate <= 10%", fails_one_in_ten, "passed"),
        ("failure_rate < 10%", fails_one_in_ten, "failed"),
        ("trends < 1", echo, "inconclusive"),
    ],
)
def test_a_threshold_decides_the_verdict(threshold, react, verdict):
    summary = play(MODEL, react, thresholds=(threshold,)).summary
    assert (summary.verdict, [each.verdict for each in summary.thresholds]) == (verdict, [verdict])
    assert ("threshold" in {finding.property for finding in summary.findings}) == (verdict == "failed")


def test_a_threshold_with_no_data_does_not_pass():
    model = "interaction a -> nothing; task T = a;"
    summary = play(model, lambda event, peer: None, thresholds=("p99 < 1s",)).summary
    assert (summary.verdict, "no reply was timed" in summary.reason) == ("inconclusive", True)


def test_a_threshold_that_only_the_brokers_delay_breaks_does_not_fail():
    summary = play(MODEL, bus=Bus(0.04), thresholds=("p50 < 50ms",)).summary
    assert (summary.verdict, summary.findings) == ("inconclusive", [])


@pytest.mark.parametrize(("lost", "verdict"), [(2, "passed"), (1000, "inconclusive")])
def test_a_worker_that_never_arrives_is_replaced_a_few_times_before_the_run_gives_up(lost, verdict):
    async def never():
        raise WorkerLost("its node is gone")

    class Unlucky(InProcess):
        hired = 0

        def hire(self):
            worker, self.hired = super().hire(), self.hired + 1
            if self.hired <= lost:
                worker.arrive = never
            return worker

    summary = play("interaction a -> a; task Main = a;", executor=(executor := Unlucky())).summary
    assert (summary.verdict, executor.hired) == (verdict, 3)
    assert summary.reason == (None if verdict == "passed" else "a worker was lost: its node is gone")
