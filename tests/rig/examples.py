"""The shipped examples, each with its own application, on the bus in memory."""

import asyncio
import json
import runpy
import tomllib
from dataclasses import replace
from functools import cache
from types import SimpleNamespace
from unittest.mock import AsyncMock

from tests.rig.needs import ROOT
from tests.rig.virtual import Bus, by_session, dispatch
from tutti.suite.loading import load_suite
from tutti.suite.schema import Suite
from tutti_simulators import Magnetometer

EXAMPLES = ROOT / "examples"
FAULTS = tomllib.loads((EXAMPLES / "memo/faults.toml").read_text())
_CLASSES = {"memo": "Memo", "memo-procedural": "Memo", "map": "Map", "kiosk": "Kiosk"}


@cache
def _module(example):
    (file,) = (EXAMPLES / example).glob("*.py")
    return runpy.run_path(str(file))


@cache
def _loaded(suite):
    loaded = load_suite(EXAMPLES / suite)
    compass = loaded.simulators.get("magnetometer") or Magnetometer.settings_type()
    this_year = compass.model_copy(update={"year": 2026.5})  # or the readings would change with the calendar
    return replace(loaded, simulators=loaded.simulators | {"magnetometer": this_year})


def _notes(bus, fault):
    """As `two-people/notes.py`, which cannot be had without its MQTT client."""

    def react(event, peer):
        peer.say("set")
        other = peer._topic.replace(event.session, f"{event.session[:-1]}{1 - int(event.session[-1])}")
        if not fault:
            bus.publish(other, json.dumps({"output": "appeared", "text": event.data["text"]}).encode())

    return by_session(bus, react)


def _thermostat(bus):
    """Its `serve` function, on as much of aiomqtt's client as it uses."""
    inbox, serving = asyncio.Queue(), []

    async def messages():
        while True:
            yield await inbox.get()

    async def publish(topic, text):
        bus.publish(topic, text.encode())

    def receive(topic, payload):
        if not serving:
            client = SimpleNamespace(subscribe=AsyncMock(), messages=messages(), publish=publish)
            serving.append(asyncio.create_task(_module("thermostat")["serve"](client)))
        inbox.put_nowait(SimpleNamespace(topic=topic, payload=payload))

    return receive


def play_example(suite, fault=None, faults="", **options):
    """`suite` is a folder or a file of `examples/`. `faults` are injected, and written as in a suite."""
    example, bus, loaded = suite.partition("/")[0], Bus(), _loaded(suite)
    if example in _CLASSES:
        bus.application = _module(example)[_CLASSES[example]](bus.publish, fault).receive
    else:
        bus.application = _thermostat(bus) if example == "thermostat" else _notes(bus, fault)
    injected = Suite.model_validate({"model": __file__, "faults": tomllib.loads(faults)}).faults
    loaded = replace(loaded, suite=loaded.suite.model_copy(update={"faults": injected}))
    return dispatch(loaded, bus, **options)
