"""Losses, load shapes and durations, on the virtual clock."""

import asyncio
import gc
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given, settings, strategies as st

from tests.rig.virtual import Bus, echo, later, play, play_suite
from tutti.dispatch.actors import WorkerLost
from tutti.dispatch.executors import InProcess
from tutti.results.summary import Node

MODEL = "think 200ms..600ms; interaction a -> a; task T = a(3);"


@pytest.fixture(autouse=True)
def _collector():
    """A worker that dies in this process is never closed, and so leaves it off."""
    yield
    gc.enable()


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


class Counters:
    """An application that counts for each identity, until that is cleared. `trouble` comes with the third event."""

    MODEL = """think 300ms; var n: int; on told begin n = n + 1; expect reply.n = n; end
    interaction add = Control_add -> told; interaction clear = Control_clear -> cleared; task T = add(4);"""
    TABLES = """identity.pool = 2\nsend.control."*" = { topic = "in/{id}", text = "{name}" }
    receive = { told.topic = "told/{id}", cleared.topic = "cleared/{id}" }\n"""

    def __init__(self, trouble=lambda bus: None):
        self._trouble, self._counts, self.heard, self.highest = trouble, Counter(), [], 0

    def __call__(self, topic, payload, bus):
        self.heard.append(payload)
        self._counts[topic] = self._counts[topic] + 1 if payload == b"add" else 0
        self.highest = max(self.highest, self._counts[topic])
        bus.publish(("told" if payload == b"add" else "cleared") + topic[2:], b'{"n": %d}' % self._counts[topic])
        if len(self.heard) == 3:
            self._trouble(bus)


def lose_all_from_the_first_reset(bus):
    def drop(topic, payload):
        if is_reset := payload == b"clear":
            bus.lose(3)
        return is_reset

    bus.drop = drop


@pytest.mark.parametrize(
    ("reset", "trouble", "fates", "workers"),
    [
        ("send", lambda bus: bus.restart(1), [], 1),
        ("send", lose_all_from_the_first_reset, [], 1),
        ("tasks", lose_all_from_the_first_reset, [], 1),
        ("tasks", lambda bus: None, [(1.5, False)], 1),
        ("tasks", lambda bus: None, [(1.5, False)], 2),
    ],
    ids=["the broker restarts", "it loses an event", "it loses a task's", "the worker dies", "one of two dies"],
)
def test_an_identity_whose_reset_did_not_arrive_is_reset_before_it_is_used(tmp_path, reset, trouble, fates, workers):
    tables = f'{Counters.TABLES}wire.reset.{reset} = ["clear"]'
    how = {"executor": Mortal(*fates), "workers": workers}
    summary = play_suite(tmp_path, Counters.MODEL, tables, application := Counters(trouble), **how).summary
    assert (summary.scenarios.passed, application.highest) == (10, 4)


@pytest.mark.parametrize("trouble", ["restart", "garbage", "death"])
@pytest.mark.parametrize(
    ("form", "takes_s"),
    [
        ("Speech_go -> go with deadline 8s", 7),
        ("redundant(Speech_go @1, Speech_no @0) late -> go with window 6s", 6.1),
    ],
)
def test_an_identity_rests_while_a_scenario_that_was_cut_off_could_be_answered(tmp_path, form, takes_s, trouble):
    def application(topic, session, bus):
        asked.append((asyncio.get_running_loop().time(), session))
        later(takes_s, bus.publish, "out" + topic[2:], b"{}")
        if len(asked) == 1 and trouble == "restart":
            later(0.01, bus.restart, 0.5)
        elif len(asked) == 1 and trouble == "garbage":
            bus.publish("out" + topic[2:], b"<html>")

    asked, executor = [], Mortal(*[(2, False)] * (trouble == "death"))
    tables = """identity.pool = 1\nsend.speech."*" = { topic = "in/{id}", text = "{session}" }
    receive.go.topic = "out/{id}"\n"""
    model = f"interaction go = {form}; task T = go;"
    summary = play_suite(tmp_path, model, tables, application, scenarios=2, executor=executor).summary
    assert (summary.scenarios.passed, summary.scenarios.retried) == ((1, 0) if trouble == "garbage" else (2, 1))
    assert min(second_s - first_s for (first_s, _), (second_s, _) in pairwise(asked)) > takes_s


def test_with_no_trouble_there_is_one_reset_after_each_scenario_and_no_other(tmp_path):
    tables = f'{Counters.TABLES}wire.reset.tasks = ["clear"]'
    play_suite(tmp_path, Counters.MODEL, tables, application := Counters(), workers=2)
    assert (application.heard[0], application.heard.count(b"clear")) == (b"add", 10)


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


NODE = Node(address="10.0.0.7", clock_offset_ms=0, within_ms=1)
# A worker that is lost while it waits for the others is found out at its first exchange.
MOMENTS = ("open", "await_application", "exchange")


class LostEarly(InProcess):
    """Those hired in the given turns are lost at one moment of their start. Opening takes `open_s`."""

    patience_s = 10

    def __init__(self, moment, turns, *, silent=False, open_s=0):
        self._moment, self._turns, self._silent, self._open_s = moment, turns, silent, open_s
        self.hired = 0

    def hire(self):
        worker, self.hired = super().hire(), self.hired + 1
        open_now = worker.open

        async def arrive():
            return NODE, None

        async def open_slowly(brief):
            await asyncio.sleep(self._open_s)
            return await open_now(brief)

        async def lose(*arguments):
            await (asyncio.Event().wait() if self._silent else asyncio.sleep(0.1 * self.hired))
            raise WorkerLost("it died")

        worker.arrive, worker.open = arrive, open_slowly
        if self.hired - 1 in self._turns:
            setattr(worker, self._moment, lose)
        return worker


@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.parametrize(("silent", "workers"), [(False, 1), (False, 3), (True, 1)])
def test_a_worker_lost_before_it_has_played_is_replaced(moment, silent, workers):
    executor = LostEarly(moment, [0], silent=silent, open_s=2)
    summary = play(MODEL, scenarios=30, concurrency=3, workers=workers, executor=executor).summary
    assert (summary.verdict, summary.scenarios.passed) == ("passed", 30)
    assert (summary.workers_lost, executor.hired) == (1, workers + 1)
    assert [each.message.partition(":")[0] for each in summary.incidents] == ["a worker on node 10.0.0.7 was lost"]


@pytest.mark.parametrize("moment", MOMENTS[:2])
def test_the_start_waits_for_a_replacement_which_takes_over_the_identities(moment):
    batches, executor = [], LostEarly(moment, [0])
    summary = play(
        MODEL,
        scenarios=40,
        concurrency=4,
        workers=2,
        executor=executor,
        watch=batches.append,
        tables="identity.pool = 4",
    ).summary
    assert [(batch.worker, batch.at_s) for batch in batches if batch.node] == [(1, 0), (2, 0)]
    assert (summary.verdict, summary.peak_concurrency, summary.scenarios.retried) == ("passed", 4, 0)


@pytest.mark.parametrize("moment", MOMENTS[:2])
@pytest.mark.parametrize(("silent", "cause"), [(False, "it died"), (True, "it did not answer for")])
@pytest.mark.parametrize("workers", [1, 3])
def test_a_run_whose_workers_are_all_lost_before_the_start_ends_and_says_why(moment, silent, cause, workers):
    executor = LostEarly(moment, range(1000), silent=silent)
    summary = play(MODEL, workers=workers, executor=executor).summary
    assert (summary.verdict, summary.workers_lost) == ("inconclusive", executor.hired)
    assert 3 * workers <= executor.hired < 4 * workers
    assert summary.reason.startswith(f"a worker on node 10.0.0.7 was lost: {cause}")


def test_the_others_start_without_a_worker_that_goes_silent_and_its_replacement_joins_them():
    batches, executor = [], LostEarly("open", [0], silent=True)
    model = "think 20s; interaction a -> a; task T = a(3);"
    summary = play(model, scenarios=6, concurrency=2, workers=2, executor=executor, watch=batches.append).summary
    assert (summary.verdict, summary.workers_lost) == ("passed", 1)
    assert [(batch.worker, batch.at_s > 0) for batch in batches if batch.node] == [(1, False), (2, True)]


def test_a_worker_that_is_slow_to_open_is_waited_for_however_many_others_are_lost():
    summary = play(MODEL, workers=2, executor=LostEarly("open", range(1, 1000), open_s=100)).summary
    assert (summary.verdict, summary.scenarios.passed) == ("passed", 20)
