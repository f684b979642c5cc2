"""An application, on another MQTT library than Memo's, that answers each event with its name."""

import argparse
import json
import os
import subprocess
import sys
from urllib.parse import quote, urlsplit

import paho.mqtt.client as paho

parser = argparse.ArgumentParser()
parser.add_argument("--die-after", type=int)
parser.add_argument("--ignore", default="")
parser.add_argument("--only")
parser.add_argument("--leak-password", action="store_true")
parser.add_argument("--misbehave", nargs="*", default=[], help="the event at which it does so, for each scenario")
parser.add_argument("--spawn", action="store_true")
parser.add_argument("--broker", default=os.environ["TUTTI_BROKER"])
arguments = parser.parse_args()
count = 0


def misbehaviour(name, out):
    """What it sends before its answer, by the event's name."""
    if name == "flood":
        return [(out, b'{"output": "flood"}')] * 20_000
    if name == "strangers":
        return [(f"{out.rsplit('/', 2)[0]}/nobody{number}/out", b"{}") for number in range(5000)]
    payloads = {
        "text": lambda: b"OK",
        "bytes": lambda: b'{"output": "\xff\xfe"}',
        "huge": lambda: b" " * 100_000_000,
        "deep": lambda: b"[" * 100_000,
        "nested": lambda: b'{"output": "other", "x": %b}' % (b"[" * 1000 + b"]" * 1000),
    }
    return [(out, payloads[name]())] if name in payloads else []


def answer(client, _, message):
    global count
    count += 1
    if count == arguments.die_after:
        print("out of cheese")
        os._exit(7)
    name = json.loads(message.payload)["name"]
    if name in arguments.misbehave and f"-s{arguments.misbehave.index(name)}-" in message.topic:
        for topic, payload in misbehaviour(name, message.topic.rsplit("/", 2)[0] + "/out"):
            client.publish(topic, payload)
    if name not in ("stop", arguments.ignore) and arguments.only in (None, name):
        reply = {"output": name.replace("start", "ready"), **leaked}
        client.publish(message.topic.rsplit("/", 2)[0] + "/out", json.dumps(reply))


if arguments.spawn:
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", "a-helper"], start_new_session=True)
leaked = {"login": os.environ["TUTTI_BROKER_PASSWORD"]} if arguments.leak_password else {}
if leaked:
    print("my password is", leaked["login"], quote(leaked["login"], safe=""))
    print("." * 65_530 + leaked["login"] + ".")
url = urlsplit(arguments.broker)
client = paho.Client(paho.CallbackAPIVersion.VERSION2)
if "TUTTI_BROKER_USERNAME" in os.environ:
    client.username_pw_set(os.environ["TUTTI_BROKER_USERNAME"], os.environ["TUTTI_BROKER_PASSWORD"])
client.on_connect = lambda *_: client.subscribe("tutti/+/+/in/+")
client.on_message = answer
client.connect(url.hostname, url.port)
client.loop_forever()
