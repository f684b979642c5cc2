"""Shows each note to the others in the same room. It needs MQTT and JSON, and knows nothing else of Tutti."""

import argparse
import asyncio
import json
import os

from mqttium.api import AsyncClient, Message


async def main(host: str, port: int, share: bool) -> None:
    client = AsyncClient(f"notes-{os.getpid()}", message_delivery="callback")
    rooms: dict[str, str | None] = {}  # by the topic of a person's replies

    def receive(message: Message) -> None:
        event, out = json.loads(message.payload), message.topic.rsplit("/", 2)[0] + "/out"
        if event["name"] == "start":
            rooms[out] = event["data"].get("scenario")
            client.publish_nowait(out, '{"output": "ready"}')
        elif event["name"] == "stop":
            rooms.pop(out, None)
        elif event["name"] == "drop" and out in rooms:
            client.publish_nowait(out, '{"output": "set"}')
            for other in (other for other, room in rooms.items() if share and room == rooms[out] and other != out):
                client.publish_nowait(other, json.dumps({"output": "appeared", "text": event["data"]["text"]}))

    client.on_message = receive
    await client.connect(host, port)
    await client.subscribe("tutti/+/+/in/+")
    await asyncio.Event().wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=1883)
    parser.add_argument("--share-nothing", action="store_true")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.host, arguments.port, not arguments.share_nothing))
