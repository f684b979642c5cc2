"""A wall map that fuses speech and gesture late. It needs MQTT and JSON, and knows nothing else of Tutti."""

import argparse
import asyncio
import json
import math
import os
from collections.abc import Callable
from functools import partial
from typing import Any

from mqttium.api import AsyncClient

WINDOW_S = 0.6
GRACE_S = 0.2  # for an event that was sent inside the window and is still on its way
FAULTS = {"eager": "zooms at the first event", "swapped": "takes `there` for `that`"}

Fields = dict[str, Any]
Window = dict[tuple[str, str], Fields]  # by modality and name, an event's data


class Session:
    def __init__(self, say: Callable[[Fields], None], fault: str | None) -> None:
        self.say = say
        self.fault = fault
        self.pieces: dict[str, tuple[float, float]] = {}
        self.level = self.changes = 0
        self.window: Window = {}
        self.opened_us = 0
        self.timer: asyncio.TimerHandle | None = None

    def hear(self, event: Fields) -> None:
        if event["modality"] == "gps":
            self.say({"output": "centred", "lat": event["data"]["lat"], "lon": event["data"]["lon"]})
            return
        if self.window and event["t"] - self.opened_us > WINDOW_S * 1e6:
            self.close_window()
        if not self.window:
            self.opened_us = event["t"]
            self.timer = asyncio.get_running_loop().call_later(WINDOW_S + GRACE_S, self.close_window)
            if self.fault == "eager" and event["name"] in ("zoom", "pinch"):
                self.zoom()
        self.window[event["modality"], event["name"]] = event["data"]

    def close_window(self) -> None:
        if self.timer is not None:
            self.timer.cancel()
        window, self.window = self.window, {}
        said = {name for modality, name in window if modality == "speech"}
        that, there = (window.get(("gesture", name)) for name in ("that", "there"))
        if "put" in said and that and there and self.pieces:
            that, there = (there, that) if self.fault == "swapped" else (that, there)
            nearest = min(self.pieces, key=lambda piece: math.dist(self.pieces[piece], (that["x"], that["y"])))
            self.place("moved", nearest, there)
        elif there and said & {"ship", "fort"}:
            self.place("added", min(said & {"ship", "fort"}), there)
        elif "save" in said:
            self.say({"output": "saved", "changes": self.changes})
        elif ("zoom" in said or ("gesture", "pinch") in window) and self.fault != "eager":
            self.zoom()

    def place(self, output: str, piece: str, there: Fields) -> None:
        self.pieces[piece] = (there["x"], there["y"])
        self.changes += 1
        self.say({"output": output, "piece": piece, "x": there["x"], "y": there["y"]})

    def zoom(self) -> None:
        self.level += 1
        self.say({"output": "zoomed", "level": self.level})


class Map:
    def __init__(self, publish: Callable[[str, bytes], object], fault: str | None = None) -> None:
        self.publish = publish
        self.fault = fault
        self.sessions: dict[str, Session] = {}  # by the topic of their replies

    def say(self, topic: str, fields: Fields) -> None:
        self.publish(topic, json.dumps(fields).encode())

    def receive(self, topic: str, payload: bytes) -> None:
        event, out = json.loads(payload), topic.rsplit("/", 2)[0] + "/out"
        if (event["modality"], event["name"]) == ("control", "start"):
            self.sessions[out] = Session(partial(self.say, out), self.fault)
            self.say(out, {"output": "ready"})
        elif (event["modality"], event["name"]) == ("control", "stop"):
            self.sessions.pop(out, None)
        elif out in self.sessions:
            self.sessions[out].hear(event)


async def main(host: str, port: int, fault: str | None) -> None:
    client = AsyncClient(f"map-{os.getpid()}", message_delivery="callback")
    wall = Map(client.publish_nowait, fault)
    client.on_message = lambda message: wall.receive(message.topic, message.payload)
    await client.connect(host, port)
    await client.subscribe("tutti/+/+/in/+")
    await asyncio.Event().wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=1883)
    parser.add_argument("--fault", choices=FAULTS, help="; ".join(f"{name} {what}" for name, what in FAULTS.items()))
    arguments = parser.parse_args()
    asyncio.run(main(arguments.host, arguments.port, arguments.fault))
