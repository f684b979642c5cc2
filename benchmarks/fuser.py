"""The storms' application, on a real broker and the real clock. It fuses by `arrival` or by `timestamp`."""

import asyncio
import os
import sys
import time
from random import Random
from urllib.parse import urlsplit

from mqttium.api import AsyncClient, Message

from benchmarks.stormy import Application


async def main(fuses_by: str) -> None:
    application, url = Application(Random(), fuses_by == "timestamp"), urlsplit(os.environ["TUTTI_BROKER"])
    client = AsyncClient("fuser", message_delivery="callback")

    def answer(message: Message) -> None:
        for _, topic, payload in application.answer(message.topic, message.payload, time.monotonic()):
            client.publish_nowait(topic, payload)

    client.on_message = answer
    await client.connect(url.hostname or "", url.port or 1883)
    await client.subscribe(["tutti/+/+/in/+", "in/+"])
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
