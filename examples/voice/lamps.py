"""Lamps that are worked by speaking and pointing. It gets only sound, which Whisper turns into words.

rooms/ROOM/audio   WAV frames, 16 kHz and mono. An utterance ends when they stop
rooms/ROOM/point   {"x": 0.8}: where someone points, from 0 (left) to 1
rooms/ROOM/intent  is the answer: {"action": "dim", "lamp": "right", "heard": "Turn that lamp down."}
"""

import argparse
import io
import json
import re
import time
import wave
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
import paho.mqtt.client as mqtt
import torch
from paho.mqtt.enums import CallbackAPIVersion
from transformers import pipeline

PAUSE_S = 1.0  # after which an utterance is over
WINDOW_S = 1.5  # between its end and the pointing
LAMPS = ("left", "middle", "right")
ACTIONS = {"off": "off", "on": "on", "darker": "dim", "down": "dim", "brighter": "brighten", "up": "brighten"}


@dataclass
class Room:
    sound: bytearray = field(default_factory=bytearray)
    heard_s: float = 0.0
    lamp: str | None = None
    pointed_s: float = 0.0

    def take(self, kind: str, payload: bytes, at_s: float) -> None:
        if kind == "audio":
            with wave.open(io.BytesIO(payload)) as frame:
                self.sound += frame.readframes(frame.getnframes())
            self.heard_s = at_s
        else:
            self.lamp, self.pointed_s = LAMPS[min(2, int(3 * json.loads(payload)["x"]))], at_s

    def intent(self, whisper: Any) -> dict[str, str | None]:
        heard = whisper(np.frombuffer(self.sound, np.int16).astype(np.float32) / 32768)["text"].strip()
        action = next((ACTIONS[word] for word in re.findall(r"\w+", heard.lower()) if word in ACTIONS), None)
        lamp = self.lamp if abs(self.pointed_s - self.heard_s) <= WINDOW_S else None
        return {"action": action, "lamp": lamp, "heard": heard}


def main(host: str, port: int, model: str) -> None:
    torch.set_num_threads(1)
    options = {"language": "en", "num_beams": 1, "max_new_tokens": 16}
    whisper = pipeline("automatic-speech-recognition", model=model, generate_kwargs=options)
    inbox, rooms = SimpleQueue[tuple[str, bytes, float]](), dict[str, Room]()
    client = mqtt.Client(CallbackAPIVersion.VERSION2)
    client.on_message = lambda _, __, message: inbox.put((message.topic, bytes(message.payload), time.monotonic()))
    client.connect(host, port)
    client.subscribe([("rooms/+/audio", 0), ("rooms/+/point", 0)])
    client.loop_start()
    while True:
        try:
            topic, payload, at_s = inbox.get(timeout=0.05)
            _, name, kind = topic.split("/")
            rooms.setdefault(name, Room()).take(kind, payload, at_s)
        except Empty:
            ended = (name for name, room in rooms.items() if room.sound and time.monotonic() > room.heard_s + PAUSE_S)
            if name := next(ended, ""):
                client.publish(f"rooms/{name}/intent", json.dumps(rooms.pop(name).intent(whisper)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=1883)
    parser.add_argument("--model", default="openai/whisper-base")
    arguments = parser.parse_args()
    main(arguments.host, arguments.port, arguments.model)
