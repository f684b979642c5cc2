import asyncio
import gc

import pytest

from tutti.virtual import retained
from tutti.virtual.broker import Bus
from tutti.virtual.clock import VirtualLoop
from tutti.virtual.retained import Retained

TOPICS = ["car", "car/1", "car/1/door", "car/2/door", "/car", "$SYS/car"]


def run(work):
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        return runner.run(work)


@pytest.mark.parametrize(
    ("pattern", "topics"),
    [
        ("car/1", ["car/1"]),
        ("car/1/#", ["car/1", "car/1/door"]),
        ("car/+/door", ["car/1/door", "car/2/door"]),
        ("+/car", ["/car"]),
        ("#", TOPICS[:-1]),
        ("$SYS/#", ["$SYS/car"]),
        ("car/3/#", []),
    ],
)
def test_a_subscription_gets_the_last_retained_message_of_each_topic_that_it_fits(pattern, topics):
    kept = Retained()
    for topic in [*TOPICS, "car/3/door"]:
        kept.keep(topic, b"old", None)
        kept.keep(topic, b"new" * (topic in TOPICS), None)
    assert kept.matching(pattern) == [(topic, b"new", None) for topic in topics]


def test_a_devices_subscription_looks_only_at_its_own_retained_messages(monkeypatch):
    kept, tried = Retained(), []
    monkeypatch.setattr(retained, "topic_matches_sub", lambda pattern, topic: tried.append(topic))
    for number in range(100):
        kept.keep(f"car/{number}/door", b"open", None)
    kept.matching("car/7/+")
    assert tried == ["car/7/door"]


def test_a_connection_keeps_its_subscription_when_another_with_the_same_listener_closes():
    async def play():
        bus, heard = Bus(), []
        hear = lambda topic, payload, *_: heard.append(payload)  # noqa: E731
        connections = [await bus.connect(name, hear, None) for name in "ab"]
        for each in connections * 2:
            await each.subscribe(["car/+"])
        for number, each in enumerate(connections):
            await each.close()
            bus.publish("car/1", b"%d closed" % (number + 1))
            await asyncio.sleep(1)
        return heard

    assert run(play()) == [b"1 closed"]


def test_devices_that_have_left_take_no_memory():
    async def objects_after(bus, numbers):
        for number in numbers:
            device = await bus.connect("car", lambda *_: None, None)
            await device.subscribe([f"car/{number}/#"])
            for payload in (b"open", b""):
                device.publish(f"car/{number}/door", payload, retain=True)
            await device.close()
        await asyncio.sleep(1)
        gc.collect()
        return len(gc.get_objects())

    bus = Bus()
    assert run(objects_after(bus, range(10))) + 100 > run(objects_after(bus, range(10, 1000)))
