"""An application whose replies take tens of milliseconds, and vary as a real one's do: `jittery.py SEED [TASK]`.

Each reply's time is log-normal. One in fifty takes three times as long, and all of them wander together, by 3% in about
a second. The replies of TASK take 30% longer.
"""

import asyncio
import json
import math
import os
import sys
import time
from random import Random
from urllib.parse import urlsplit

from mqttium.api import AsyncClient, Message

USUAL_S = {"open": 0.04, "search": 0.06, "save": 0.03, "close": 0.02}
MODEL = """deadline 5s;
think 50ms..150ms;
interaction open -> open;
interaction search -> search;
interaction save -> save;
interaction close -> close;
task Main = (open >> (search ||| save) >> close)(2..4);
"""
_JITTER, _WANDER, _SPIKES, _SLOWDOWN = 0.3, 0.03, 0.02, 1.3


class Application:
    def __init__(self, seed: int, slowed: str = "") -> None:
        self._random, self._slowed = Random(seed), slowed
        self._level, self._at_s = 0.0, -math.inf

    def answer(self, topic: str, payload: bytes, now_s: float) -> list[tuple[float, str, str]]:
        """After how long, where and what."""
        name, out, random = json.loads(payload)["name"], topic.rsplit("/", 2)[0] + "/out", self._random
        if name not in USUAL_S:
            return [(0.0, out, '{"output": "ready"}')] * (name == "start")
        kept, self._at_s = math.exp(self._at_s - now_s), now_s
        self._level = kept * self._level + random.gauss(0, _WANDER * math.sqrt(1 - kept**2))
        wait_s = USUAL_S[name] * random.lognormvariate(self._level, _JITTER) * (3 if random.random() < _SPIKES else 1)
        return [(wait_s * (_SLOWDOWN if name == self._slowed else 1), out, json.dumps({"output": name}))]


async def main(application: Application) -> None:
    client, url = AsyncClient("jittery", message_delivery="callback"), urlsplit(os.environ["TUTTI_BROKER"])

    def answer(message: Message) -> None:
        for wait_s, topic, payload in application.answer(message.topic, message.payload, time.monotonic()):
            asyncio.get_running_loop().call_later(wait_s, client.publish_nowait, topic, payload.encode())

    client.on_message = answer
    await client.connect(url.hostname or "", url.port or 1883)
    await client.subscribe(["tutti/+/+/in/+"])
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(Application(int(sys.argv[1]), *sys.argv[2:])))
