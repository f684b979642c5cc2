"""A thermostat that takes a spoken temperature. It has one defect: its frost guard misses exactly 5.00 degrees."""

import asyncio
import json
import os
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import aiomqtt


def heats(room: float, wanted: float) -> bool:
    frost = room < 5  # the requirement says "5 or below"
    return frost or room < wanted - 0.5


async def serve(client: Any, now: Callable[[], float] | None = None) -> None:
    rooms: dict[str, float] = {}
    await client.subscribe("tutti/+/+/in/+")
    async for message in client.messages:
        event = json.loads(message.payload)
        reply: dict[str, object] | None = None
        if event["name"] == "start":
            reply = {"output": "ready"}
        elif event["name"] == "stop":
            rooms.pop(event["session"], None)
        elif event["name"] == "reading":
            rooms[event["session"]] = event["data"]["celsius"]
        elif event["name"] == "set":
            wanted = float(event["data"]["text"].split()[0])
            accepted = 0 <= wanted <= 30
            reply = {
                "output": "status",
                "accepted": accepted,
                "heating": accepted and heats(rooms[event["session"]], wanted),
            }
        if reply is not None:
            await client.publish(str(message.topic).rsplit("/", 2)[0] + "/out", json.dumps(reply))


async def main() -> None:
    broker = urlsplit(os.environ["TUTTI_BROKER"])
    async with aiomqtt.Client(broker.hostname or "", broker.port or 1883) as client:
        await serve(client)


if __name__ == "__main__":
    asyncio.run(main())
