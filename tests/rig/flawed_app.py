"""An application with one small defect, or none. It answers each event with its name, in either protocol.

In its own formats it reads `{"name": ...}` on `in/ID`, and answers on `out/ID/NAME`.
"""

import argparse
import json
import os
import signal
import threading
import time
from urllib.parse import urlsplit

import paho.mqtt.client as paho

parser = argparse.ArgumentParser()
parser.add_argument("flaw", nargs="?")
parser.add_argument("--level", default="1", help="as JSON")
parser.add_argument("--qos", type=int, default=0)
parser.add_argument("--broker", default=os.environ.get("TUTTI_BROKER"))
arguments = parser.parse_args()
latest, opened, count = {}, set(), 0


def answer(client, _, message):
    global count
    event, flaw, is_native = json.loads(message.payload), arguments.flaw, message.topic.startswith("tutti/")
    name, who, count = event["name"], message.topic.split("/")[2 if is_native else 1], count + 1

    def say(output, payload=None):
        topic = message.topic.rsplit("/", 2)[0] + "/out" if is_native else f"out/{who}/{output}"
        reply = {"output": output, "level": json.loads(arguments.level), "text": event.get("text")}
        client.publish(topic, payload or json.dumps(reply), arguments.qos)

    if name in ("start", "stop"):
        opened.discard(who)
        return name == "start" and say("ready")
    if name == "wave" and flaw == "raises":
        raise ValueError("no handler for a wave")
    if name == "wave" and flaw == "blocks":
        threading.Event().wait()
    if name == "wave" and flaw in ("SIGSEGV", "SIGKILL"):
        os.kill(os.getpid(), getattr(signal, flaw))
    if name == "wave" and flaw == "crowded":
        opened.add(who)
        assert len(opened) < 3, "too many hands"
        return threading.Timer(0.5, say, [name]).start()  # so that they overlap on a busy machine too
    if flaw == "stalls" and count % 400 == 0:
        time.sleep(1.4)
    if flaw == "garbles" and latest.get(who) == event["seq"]:
        return say(name, "a duplicate")
    latest[who] = event["seq"]
    if flaw == "alarms":
        say("alarm")
    if flaw == "repeats":
        threading.Timer(0.05, say, [name]).start()
    return say(name)


url = urlsplit(arguments.broker)
client = paho.Client(paho.CallbackAPIVersion.VERSION2)
client.max_inflight_messages = 5
client.on_connect = lambda *_: client.subscribe([("tutti/+/+/in/+", arguments.qos), ("in/+", arguments.qos)])
client.on_message = answer
client.connect(url.hostname, url.port)
client.loop_forever()
