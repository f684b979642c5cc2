"""Answers each event with its name."""

import json


async def serve(client, now):
    await client.subscribe("tutti/+/+/in/+")
    async for message in client.messages:
        if (name := json.loads(message.payload)["name"]) not in ("stop", "sample"):
            reply = json.dumps({"output": name.replace("start", "ready")})
            await client.publish(message.topic.value.rsplit("/", 2)[0] + "/out", reply)
