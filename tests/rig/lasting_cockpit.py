"""The cockpit example, which here waits for a broker that has gone, and keeps its cars meanwhile."""

import asyncio
import os
import socket
import time
from urllib.parse import urlsplit

import aiomqtt
from cockpit import INPUTS, Cockpit

_AGAIN_S = 0.2


async def speak(cockpit, client):
    while True:
        topic, payload, retain = await cockpit.outbox.get()
        await client.publish(topic, payload, retain=retain)


async def serve(cockpit, client):
    await client.subscribe([(f"car/+/{what}", 0) for what in INPUTS])
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(speak(cockpit, client))
        tasks.create_task(cockpit.beat())
        async for message in client.messages:
            cockpit.hear(message.topic.value, message.payload)


async def main():
    cockpit, url = Cockpit(time.monotonic, ""), urlsplit(os.environ["TUTTI_BROKER"])
    no_delay = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
    while True:
        try:
            async with aiomqtt.Client(url.hostname, url.port, socket_options=no_delay) as client:
                await serve(cockpit, client)
        except* aiomqtt.MqttError:
            await asyncio.sleep(_AGAIN_S)


if __name__ == "__main__":
    asyncio.run(main())
