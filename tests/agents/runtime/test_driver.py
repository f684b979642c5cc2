import asyncio
from collections import Counter

import pytest

from tests.rig.virtual import Bus, Peer, play, play_suite
from tutti.errors import NoVerdict
from tutti.virtual.clock import VirtualLoop

BUSY = """think 50ms..90ms; stream Fix = gps("fix") every 200ms; output fix: unsolicited;
    interaction a = Control_a -> a; task T = a(10);"""


def asyncio_objects(monkeypatch, concurrency):
    """The tasks and futures that a run makes, the most timers that it has at once, and its events and reports."""
    counts = Counter()

    def counting(name):
        def count(loop, *arguments, **options):
            counts[name] += 1
            return make(loop, *arguments, **options)

        make = getattr(asyncio.BaseEventLoop, name)
        return count

    def watch(batch):
        pending = (each for each in asyncio.get_running_loop()._scheduled if not each.cancelled())
        ours = [each for each in pending if not isinstance(getattr(each._callback, "__self__", None), Bus | Peer)]
        counts["timers"], counts["reports"] = max(counts["timers"], len(ours)), counts["reports"] + 1

    for name in ("create_task", "create_future"):
        monkeypatch.setattr(VirtualLoop, name, counting(name), raising=False)
    played = play(BUSY, scenarios=2 * concurrency, concurrency=concurrency, watch=watch)
    assert played.summary.scenarios.passed == 2 * concurrency
    return counts


def test_no_task_future_or_timer_is_made_for_a_scenario_a_step_or_an_event(monkeypatch):
    light, heavy = (asyncio_objects(monkeypatch, concurrency) for concurrency in (2, 100))
    assert abs(heavy["reports"] - light["reports"]) < 10
    for name in ("create_task", "create_future"):  # each report takes a few
        assert 0 < heavy[name] < 1.5 * light[name] < 200
    assert heavy["timers"] <= light["timers"] < 10


LAMP = """think 1s; interaction say = Speech_say -> lamp; interaction leave = Speech_leave; task Main = say(1000);"""
LAMP_FORMATS = """
wire.teardown = { send = ["forget"], tasks = ["leave"] }
send.control.forget = { topic = "forget/{id}", text = "" }
send.speech.say = { topic = "say/{id}", text = "" }
send.speech.leave = { topic = "leave/{id}", text = "" }
receive.lamp = { topic = "lamp/{id}", text = "state" }
"""


@pytest.mark.parametrize("connection", ["pooled", "per-scenario"])
def test_scenarios_that_the_end_of_the_run_cuts_off_are_still_torn_down(tmp_path, connection):
    def lamp(topic, payload, bus):
        if topic.startswith("say/"):
            bus.publish(topic.replace("say", "lamp"), b"on")

    bus, checks = Bus(), iter(range(30))

    def check():
        if next(checks, None) is None:
            raise NoVerdict("the application has ended")

    tables = f'mqtt.connection = "{connection}"\n{LAMP_FORMATS}'
    played = play_suite(tmp_path, LAMP, tables, lamp, bus=bus, scenarios=3, check=check)
    sent = Counter(topic.split("/")[0] for topic, _ in played.sent if "-s" in topic)
    assert played.summary.reason == "the application has ended"
    assert (sent["forget"], sent["leave"], bus.connections) == (3, 3, [])
