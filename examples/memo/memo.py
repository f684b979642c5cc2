"""Memo, an application to be tested. It needs MQTT and JSON, and knows nothing else of Tutti."""

import argparse
import asyncio
import contextlib
import gc
import math
import os
import time
import tomllib
import traceback
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import orjson
from mqttium import MQTTError
from mqttium.api import AsyncClient, Message

EVENTS = "tutti/+/+/in/+"
EARTH_RADIUS_M = 6_371_000.0
DEGREE = math.radians(1)
START = (45.1934, 5.7680)
RANGE_M, NEAR_M, HALF_VIEW_DEG = 50.0, 3.0, 45.0
WINDOWS_US = {"wide-window": 600_000, "narrow-window": 400_000}
STALL_EVERY = 500  # events, and more when they come fast
REDUNDANT = {"get": ("speech", "mouse"), "remove": ("speech", "mouse", "gesture")}
PARTS_OF_SET = {("speech", "set"): "gesture", ("gesture", "point"): "speech"}  # and the modality each waits for

Place = tuple[float, float]
Reply = dict[str, Any]


def around_start(bearing_deg: float, distance_m: float) -> Place:
    arc_deg, bearing = math.degrees(distance_m / EARTH_RADIUS_M), math.radians(bearing_deg)
    lon_deg = arc_deg * math.sin(bearing) / math.cos(math.radians(START[0]))
    return START[0] + arc_deg * math.cos(bearing), START[1] + lon_deg


FIRST_NOTES = {number + 1: around_start(72 * number, 20) for number in range(5)}


@dataclass
class Hand:
    note: int | None = None


class Session:
    def __init__(self, faults: Collection[str], hand: Hand) -> None:
        self.faults = faults
        self.window_us = next((WINDOWS_US[each] for each in faults if each in WINDOWS_US), 500_000)
        self.hand = hand
        self.place, self.heading_deg = START, 0.0
        self.notes = FIRST_NOTES.copy()
        self.began_us: dict[str, int] = {}  # by redundant command, its first event
        self.waiting_us: dict[str, int] = {}  # by modality, a part of `set`
        self.views = self.sets = 0
        self.walked = False  # with the note that is in hand

    def faces(self, north_m: float, east_m: float) -> bool:
        off_deg = abs((math.degrees(math.atan2(east_m, north_m)) - self.heading_deg + 180) % 360 - 180)
        return off_deg <= HALF_VIEW_DEG or "blind" in self.faults

    def displayed(self) -> int | None:
        """The nearest note that can be seen. Memo's world is small enough to be flat."""
        lat, lon = self.place
        narrowing, nearest_m, nearest = math.cos(lat * DEGREE), RANGE_M, None
        for note, (note_lat, note_lon) in self.notes.items():
            north_m = (note_lat - lat) * DEGREE * EARTH_RADIUS_M
            east_m = (note_lon - lon) * DEGREE * EARTH_RADIUS_M * narrowing
            away_m = math.hypot(north_m, east_m)
            nearer = away_m < nearest_m or (away_m == nearest_m and (nearest is None or note < nearest))
            if nearer and (away_m < NEAR_M or self.faces(north_m, east_m)):
                nearest_m, nearest = away_m, note
        return nearest

    def reply(self, output: str, ok: bool = True) -> Reply:
        return {
            "output": output,
            "ok": ok,
            "displayed": self.displayed(),
            "carried": self.hand.note,
            "notes": len(self.notes),
        }

    def handle(self, modality: str, name: str, t_us: int, data: dict[str, Any]) -> Reply | None:
        if modality == "gps" and name in ("fix", "sample"):
            self.place = (data["lat"], data["lon"])
            self.walked = self.hand.note is not None
            return self.view() if name == "fix" else None
        if modality == "magnetometer" and name in ("heading", "sample"):
            self.heading_deg = data["heading_deg"]
            return self.view() if name == "heading" else None
        if modality in REDUNDANT.get(name, ()):
            return self.redundant(modality, name, t_us)
        if (modality, name) in PARTS_OF_SET:
            return self.part_of_set(modality, PARTS_OF_SET[modality, name], t_us)
        if name == "exit" and (modality == "speech" or (modality == "mouse" and "mouse-exit" in self.faults)):
            return self.reply("exit")
        if name == "wave" and "crash" in self.faults:
            raise KeyError(name)
        return None

    def view(self) -> Reply:
        self.views += 1
        return self.reply("view")

    def redundant(self, modality: str, name: str, t_us: int) -> Reply | None:
        if "deaf-mouse" in self.faults and (modality, name) == ("mouse", "remove"):
            return None
        absorbed = name in self.began_us and t_us - self.began_us[name] <= self.window_us
        if absorbed and not (name == "get" and "double-fire" in self.faults):
            return None
        self.began_us[name] = t_us
        return self.reply(name, self.get() if name == "get" else self.remove())

    def part_of_set(self, modality: str, other: str, t_us: int) -> Reply | None:
        other_us = self.waiting_us.pop(other, None)
        complete = other_us is not None and t_us - other_us <= self.window_us
        if modality == "speech" and "lone-speech" in self.faults:
            complete = True
        if modality == "gesture" and "one-order" in self.faults:
            complete = False
        if not complete:
            self.waiting_us[modality] = t_us
            return None
        return self.reply("set", self.set())

    def get(self) -> bool:
        note = self.displayed()
        if note is None or self.hand.note is not None:
            return False
        del self.notes[note]
        self.hand.note, self.walked = note, False
        return True

    def remove(self) -> bool:
        if self.hand.note is not None:
            self.hand.note = None
            return True
        return self.notes.pop(self.displayed() or 0, None) is not None

    def set(self) -> bool:
        if self.hand.note is None:
            return False
        self.sets += 1
        if self.walked and "deep-crash" in self.faults:
            raise LookupError(f"note {self.hand.note} is not where it was picked up")
        if self.sets != 2 or "lost-note" not in self.faults:
            self.notes[self.hand.note] = self.place
        self.hand.note = None
        return True


class Memo:
    def __init__(
        self, publish: Callable[[str, bytes], object], fault: str | None = None, now: Callable[[], float] = time.time
    ) -> None:
        self.publish = publish
        self.faults = frozenset(fault.split(",") if fault else ())
        self.sessions: dict[str, Session] = {}  # by the topic of their replies
        self.shared_hand = Hand()
        self.now, self.began_s = now, now()
        self.leaked: list[object] = []
        self.blocked: list[tuple[str, bytes]] | None = None  # the events that wait, while it stalls or hangs
        self.until_stall = STALL_EVERY

    def is_blocked(self, topic: str, payload: bytes, event: dict[str, Any]) -> bool:
        """As a blocking call would, but under virtual time too."""
        if self.blocked is None:
            self.until_stall -= 1
            if "stall" in self.faults and self.until_stall == 0:
                self.blocked = []
                asyncio.get_running_loop().call_later(1.4, self.unblock)
            elif "hang" in self.faults and (event["modality"], event["name"]) == ("gesture", "remove"):
                self.blocked = []
        if self.blocked is not None:
            self.blocked.append((topic, payload))
        return self.blocked is not None

    def unblock(self) -> None:
        waiting, self.blocked = self.blocked or [], None
        for message in waiting:
            self.receive(*message)
        self.until_stall = STALL_EVERY + 4 * len(waiting)

    def receive(self, topic: str, payload: bytes) -> None:
        event = orjson.loads(payload)
        if self.faults and self.is_blocked(topic, payload, event):
            return
        if "leak" in self.faults:
            self.leaked.append(event)
        out = topic.rsplit("/", 2)[0] + "/out"
        session, reply = self.sessions.get(out), None
        modality, name = event["modality"], event["name"]
        if modality == "control" and name == "start":
            hand = self.shared_hand if "cross-talk" in self.faults else Hand()
            session = self.sessions[out] = Session(self.faults, hand)
            reply = session.reply("ready")
        elif modality == "control" and name == "stop":
            self.sessions.pop(out, None)
        elif session is not None:
            reply = session.handle(modality, name, event["t"], event["data"])
        if session is None or reply is None:
            return
        if reply["output"] == "exit":
            del self.sessions[out]
        if self.faults:
            self.publish_badly(out, reply, session)
        else:
            self.publish(out, orjson.dumps(reply))

    def publish_badly(self, out: str, reply: Reply, session: Session) -> None:
        later, faults = asyncio.get_running_loop().call_later, self.faults
        payload = b"cannot do that" if "garbled" in faults and not reply["ok"] else orjson.dumps(reply)
        after_s = 0.005 * math.sqrt(max(0, self.now() - self.began_s)) if "slowdown" in faults else 0
        if "slow-view" in faults and reply["output"] == "view" and session.views == 3:
            after_s = 1.5
        if "late-duplicate" in faults and reply["output"] == "exit":
            later(0.3, self.publish, out, payload)
        if after_s:
            later(after_s, self.publish, out, payload)
        else:
            self.publish(out, payload)


async def serve(client: Any, now: Callable[[], float], fault: str | None = None) -> None:
    """On a client that is already connected and has aiomqtt's methods, as under virtual time."""
    replies: asyncio.Queue[tuple[str, bytes]] = asyncio.Queue()
    memo = Memo(lambda *reply: replies.put_nowait(reply), fault, now)

    async def send() -> None:
        while True:
            await client.publish(*await replies.get())

    await client.subscribe(EVENTS)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(send())
        async for message in client.messages:
            memo.receive(str(message.topic), message.payload)


def deliver(memo: Memo, message: Message) -> None:
    """The client would swallow an exception, and Memo would go on in a state that nobody has thought of."""
    try:
        memo.receive(message.topic, message.payload)
    except LookupError:
        traceback.print_exc()
        os._exit(1)


async def stay_connected(broker: str, memo: Memo) -> None:
    """Until the connection is lost."""
    client = AsyncClient(
        f"memo-{uuid.uuid4().hex[:12]}",
        username=os.environ.get("TUTTI_BROKER_USERNAME"),
        password=os.environ.get("TUTTI_BROKER_PASSWORD"),
        message_delivery="callback",
        max_write_queue_messages=100_000,
        max_write_queue_bytes=32 << 20,
    )
    memo.publish, lost = client.publish_nowait, asyncio.Event()
    client.on_message = partial(deliver, memo)
    client.on_disconnect = lambda error: lost.set()
    url = urlsplit(broker)
    secure = url.scheme in ("mqtts", "wss") or None
    if url.scheme in ("ws", "wss"):
        await client.connect_ws(broker, ssl=secure)
    else:
        await client.connect(url.hostname or "", url.port or 1883, ssl=secure)
    await client.subscribe(EVENTS)
    await lost.wait()


async def main(broker: str, fault: str | None) -> None:
    gc.disable()  # sessions make no cycles, and a search through thousands of them would hold up replies
    memo = Memo(lambda topic, payload: None, fault)
    await stay_connected(broker, memo)  # a broker that cannot be reached at first is a mistake, and ends the program
    while True:
        gc.collect()  # a lost connection does leave some
        await asyncio.sleep(0.5)
        with contextlib.suppress(MQTTError, OSError):
            await stay_connected(broker, memo)


if __name__ == "__main__":
    faults = tomllib.loads(Path(__file__).with_name("faults.toml").read_text(encoding="utf-8"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--broker", default=os.environ.get("TUTTI_BROKER", "mqtt://127.0.0.1:1883"))
    parser.add_argument("--fault", help=f"one of {', '.join(faults)}; or several, with commas between")
    arguments = parser.parse_args()
    if arguments.fault and not set(arguments.fault.split(",")) <= faults.keys():
        parser.error(f"unknown fault in {arguments.fault}")
    asyncio.run(main(arguments.broker, arguments.fault))
