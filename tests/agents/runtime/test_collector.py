"""What libraries leave in cycles is freed soon, and a device's scenarios are not among it."""

import gc
from contextlib import closing

from tests.rig.virtual import play_suite
from tutti_agents.runtime.collector import Collector
from tutti_agents.scenario import Scenario

DEVICE = """
wire.will = { topic = "link/{id}", text = "offline" }
send.speech.a = { topic = "in/{id}", text = "a" }
receive.b = { topic = "out/{id}", text = "said" }
"""


def test_cycles_do_not_pile_up_at_a_light_load():
    most = 0
    with closing(Collector()) as collector:
        gc.collect()
        for _ in range(100):
            for _ in range(1000):
                (cycle := []).append(cycle)
            collector.tend(0)
            most = max(most, gc.get_count()[0])
    assert most < 20_000


def test_a_scenario_with_a_device_is_freed_without_the_collector(tmp_path):
    def application(topic, payload, bus):
        if topic.startswith("in/"):
            bus.publish("out/" + topic[3:], b"b")

    def watch(batch):
        if batch.final:
            alive.append(sum(isinstance(each, Scenario) for each in gc.get_objects()))

    alive, model = [], "think 1s; interaction a = Speech_a -> b; task T = a;"
    gc.collect()
    played = play_suite(tmp_path, model, f'run.linger = "0s"{DEVICE}', application, concurrency=1, watch=watch)
    assert played.summary.scenarios.passed == 10
    assert max(alive) - alive[0] <= 2


def test_reading_fields_leaves_no_cycles(tmp_path):
    def application(topic, payload, bus):
        bus.publish("out", b'{"to": "%b", "levels": [2, 1]}' % payload)

    def watch(batch):
        if batch.final:
            garbage.append(gc.collect())

    garbage, model = [], "think 1s; interaction a = Speech_a -> b; task T = a;"
    tables = """run.linger = "0s"
send.speech.a = { topic = "in", text = "{id}" }
receive.b = { topic = "out", match = { to = "{id}" }, fields = { least = "min_by(levels, &@)" } }"""
    assert play_suite(tmp_path, model, tables, application, concurrency=1, watch=watch).summary.scenarios.passed == 10
    assert (len(garbage) > 3, sum(garbage[2:])) == (True, 0)
