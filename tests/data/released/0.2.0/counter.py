"""Counts, but never beyond two."""

import json
import sys

import paho.mqtt.client as mqtt

OUTPUTS = {"start": "ready", "add": "total", "wave": "zero"}
counts = {}


def answer(client, _, message):
    name, out = json.loads(message.payload)["name"], message.topic.rsplit("/", 2)[0] + "/out"
    counts[out] = min(2, counts.get(out, 0) + 1) if name == "add" else 0
    if name in OUTPUTS:
        client.publish(out, json.dumps({"output": OUTPUTS[name], "count": counts[out]}))


client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
client.on_connect = lambda *_: client.subscribe("tutti/+/+/in/+")
client.on_message = answer
client.connect("127.0.0.1", int(sys.argv[1]))
client.loop_forever()
