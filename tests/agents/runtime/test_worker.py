import gc
import sys

import pytest

from tests.rig import fusers
from tests.rig.virtual import Bus, echo, later, play, silent

MODEL = """think 10ms..50ms; var n: float;
    event Walk = gps("a", walk: uniform(1, 9)); interaction a = Walk -> a; interaction b = Speech_b -> b;
    on a begin n = reply.lat; end task T = (a @(0.2, n > 45.1935: 0.8) [] b)(2..6);"""


def content(played):
    by_index = {r.session: r.job.scenario for r in played.results}
    return sorted((by_index[e["session"]], e["seq"], e["name"], str(e["data"])) for e in played.events)


def test_a_scenario_depends_on_its_seed_and_index_and_not_on_workers_or_timing():
    first = content(play(MODEL, scenarios=30))
    assert content(play(MODEL, scenarios=30, workers=3, concurrency=6, bus=Bus(0.03))) == first
    assert content(play(MODEL, scenarios=30, seed=2)) != first


def test_every_index_is_run_once_and_concurrency_is_reached_but_not_passed():
    played = play("interaction a -> a; user u 5s; task T = u >> a;", scenarios=700, concurrency=300, workers=2)
    assert [result.job.scenario for result in played.results] == list(range(700))
    assert played.summary.peak_concurrency == 300


@pytest.mark.parametrize(
    ("tables", "most"), [("", 1), ("mqtt.connections = 3", 3), ('mqtt.connection = "per-scenario"', 21)]
)
def test_connections_are_pooled_unless_each_scenario_is_to_have_its_own(tables, most):
    bus, seen = Bus(), []
    played = play(
        "think 1s; interaction a -> a; task T = a;",
        bus=bus,
        watch=lambda _: seen.append(len(bus.connections)),
        tables=tables,
    )
    assert (played.summary.verdict, max(seen), bus.connections) == ("passed", most, [])


def test_admission_backs_off_while_the_broker_lags_and_recovers_after():
    bus, limits = Bus(), []

    def lag(times):
        bus.freeze(0.1)
        if times:
            later(0.11, lag, times - 1)

    def watch(batch):
        limits.extend([batch.report.limit] * bool(batch.report.active))
        if len(limits) == 20:
            lag(65)

    model = "interaction a -> a; user u 1s..2s; task T = u >> a;"
    summary = play(model, bus=bus, scenarios=1200, concurrency=100, watch=watch).summary
    assert (limits[19], max(limits[-30:])) == (100, 100)
    assert 10 <= min(limits[20:]) < 50
    assert summary.held_back_s > 5
    assert summary.verdict == "passed"


@pytest.mark.parametrize(
    ("model", "react"),
    [
        (MODEL, echo),
        (MODEL, silent),
        ("interaction x = redundant(Speech_a, Mouse_a) -> done; task T = x;", fusers.always),
        ("interaction a -> a; on a begin expect false; end task T = a;", echo),
        ("var n: int; interaction a -> a; before a begin n = 1 % n; end task T = a;", echo),
        ('var n: int; event E = gps("a", speed: n); interaction a = E -> a; task T = a;', echo),
    ],
    ids=["passing", "unanswered", "surplus", "untrue", "erring", "bad argument"],
)
def test_scenarios_leave_no_cycles_for_the_collector(model, react):
    garbage = []

    def watch(batch):
        assert not gc.isenabled()
        if batch.final and len(garbage) < 4:
            garbage.append(gc.collect())

    play(model, react, scenarios=200, concurrency=5, watch=watch)
    assert gc.isenabled()
    assert len(garbage) > 1
    assert sum(garbage[1:]) == 0


@pytest.mark.slow
def test_memory_stays_flat_from_scenario_to_scenario():
    bus, blocks = Bus(), []

    def watch(batch):
        bus.events.clear()
        blocks.extend([sys.getallocatedblocks()] * len(batch.final))
        batch.final.clear()

    play("think 1s; interaction a -> a; task T = a(2);", bus=bus, scenarios=6000, concurrency=25, watch=watch)
    assert blocks[-100] - blocks[2000] < 3900  # less than one block for each scenario
