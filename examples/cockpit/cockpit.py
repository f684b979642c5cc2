"""Works the windows of many cars, by voice and by pointing. It knows nothing of Tutti."""

import argparse
import asyncio
import json
import os
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import aiomqtt
import cbor2

FAULTS = {
    "unretained": "the windows' state is not retained",
    "flatline": "the heartbeat stops after its first beat",
    "hidden-jam": "a jam is reported as done",
    "impatient": "a motor gets one second",
    "double-command": "a command to close is sent twice",
    "mirrored": "pointing left opens the right window",
    "lost-will": "a car that drops off the network stays online",
    "wide-window": "speech and pointing fuse up to 900 ms apart",
}
INPUTS = ("voice", "pointer", "link", "motor/status")


@dataclass
class Car:
    windows: dict[str, int] = field(default_factory=lambda: {"left": 0, "right": 0})
    asked_s: float | None = None  # when the driver said "open that window"
    pointed: tuple[float, str] | None = None
    is_choosing: bool = False
    request: int = 0
    moving: tuple[str, asyncio.TimerHandle] | None = None


class Cockpit:
    def __init__(self, now: Callable[[], float], fault: str) -> None:
        self.outbox: asyncio.Queue[tuple[str, bytes, bool]] = asyncio.Queue()
        self._now, self._fault, self._cars = now, fault, dict[str, Car]()
        self._window_s = 0.9 if fault == "wide-window" else 0.5

    def hear(self, topic: str, payload: bytes) -> None:
        _, name, what = topic.split("/", 2)
        car = self._cars.setdefault(name, Car())
        if what == "voice":
            self._voice(name, car, json.loads(payload)["text"])
        elif what == "pointer":
            is_left = (json.loads(payload)["bearing"] > 180) != (self._fault == "mirrored")
            car.pointed = self._now(), "left" if is_left else "right"
            self._fuse(name, car)
        elif what == "motor/status":
            self._motor(name, car, cbor2.loads(payload))
        elif payload == b"retired":
            del self._cars[name]
            for retained in (f"fleet/{name}", f"car/{name}/windows"):
                self.outbox.put_nowait((retained, b"", True))
        elif payload == b"online" or self._fault != "lost-will":
            self._publish(f"fleet/{name}", {"online": payload == b"online"}, retain=True)

    async def beat(self) -> None:
        while True:
            self._publish("cockpit/heartbeat", {"cars": len(self._cars)})
            await asyncio.sleep(1e6 if self._fault == "flatline" else 1)

    def _voice(self, name: str, car: Car, text: str) -> None:
        was_choosing, car.is_choosing = car.is_choosing, text == "close a window"
        if text == "open that window":
            car.asked_s = self._now()
            self._fuse(name, car)
        elif was_choosing and text in car.windows:
            self._move(name, car, text, 0)
        elif car.is_choosing or text == "never mind":
            self._publish(f"car/{name}/speaker", {"say": "which" if car.is_choosing else "cancelled"})

    def _fuse(self, name: str, car: Car) -> None:
        if car.asked_s is not None and car.pointed and abs(car.asked_s - car.pointed[0]) <= self._window_s:
            self._move(name, car, car.pointed[1], 100)
            car.asked_s = car.pointed = None

    def _move(self, name: str, car: Car, side: str, position: int) -> None:
        car.request += 1
        command = cbor2.dumps({"request": car.request, "side": side, "position": position})
        for _ in range(2 if self._fault == "double-command" and not position else 1):
            self.outbox.put_nowait((f"car/{name}/motor/command", command, False))
        patience_s = 1 if self._fault == "impatient" else 5
        car.moving = side, asyncio.get_running_loop().call_later(patience_s, self._report, name, car, "no answer")

    def _motor(self, name: str, car: Car, status: dict[str, Any]) -> None:
        if car.moving is None or status["request"] != car.request:
            return
        side, timer = car.moving
        timer.cancel()
        car.windows[side] = status.get("position", car.windows[side])
        self._publish(f"car/{name}/windows", car.windows, retain=self._fault != "unretained")
        self._report(name, car, "jammed" if status.get("jammed") and self._fault != "hidden-jam" else "done")

    def _report(self, name: str, car: Car, result: str) -> None:
        car.moving = None
        self._publish(f"car/{name}/speaker", {"say": "report", "result": result})

    def _publish(self, topic: str, message: dict[str, Any], *, retain: bool = False) -> None:
        self.outbox.put_nowait((topic, json.dumps(message).encode(), retain))


async def serve(client: aiomqtt.Client, now: Callable[[], float], fault: str = "") -> None:
    async def speak() -> None:
        while True:
            topic, payload, retain = await cockpit.outbox.get()
            await client.publish(topic, payload, retain=retain)

    cockpit = Cockpit(now, fault)
    await client.subscribe([(f"car/+/{what}", 0) for what in INPUTS])
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(speak())
        tasks.create_task(cockpit.beat())
        async for message in client.messages:
            cockpit.hear(message.topic.value, message.payload)


async def main(host: str, port: int, fault: str) -> None:
    login = {key: os.environ.get(f"TUTTI_BROKER_{key.upper()}") for key in ("username", "password")}
    no_delay = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
    async with aiomqtt.Client(
        host, port, username=login["username"], password=login["password"], socket_options=no_delay
    ) as client:
        await serve(client, time.monotonic, fault)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=1883)
    parser.add_argument("--fault", choices=FAULTS, help="; ".join(f"{name}: {what}" for name, what in FAULTS.items()))
    arguments = parser.parse_args()
    asyncio.run(main(arguments.host, arguments.port, arguments.fault))
