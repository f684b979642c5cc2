"""A correct application passes, however a suite combines identities, devices, errands and faults, and in trouble."""

import asyncio
import json
from collections import defaultdict
from itertools import count
from types import SimpleNamespace

import pytest
from hypothesis import Phase, given, settings, strategies as st

from tests.rig.virtual import Bus, later, play_suite, stall

SWITCHES = "pool will login state retained beat setup ready teardown lasting stream ask"
CHOICES = st.builds(
    SimpleNamespace,
    **dict.fromkeys(SWITCHES.split(), st.booleans()),
    owner=st.sampled_from(["topic", "match", "nobody"]),
    reset=st.sampled_from([None, "send", "tasks"]),
    steps=st.sampled_from([2, 3, 100]),  # the first two cut a tunnel short
    think=st.sampled_from(["0ms", "50ms..300ms", "1s..4s"]),
    lag_s=st.sampled_from([0.001, 0.4]),
    fault=st.sampled_from([None, "loss", "duplicate", "delay", "reorder", "disconnect"]),
    trouble=st.sampled_from([None, "stall", "freeze", "restart", "loss"]),
    trouble_s=st.sampled_from([0.3, 1.5, 3]),
    workers=st.integers(1, 2),
    seed=st.integers(0, 1000),
)
OWNERS = {
    "topic": 'topic = "out/{id}/NAME"',
    "match": 'topic = "out/NAME", match = { to = "{id}" }',
    "nobody": 'topic = "out/NAME"',
}
EVENTS = 'speech."*"', "gesture.point", "gps.fix"
CONTROLS = "hello", "clear", "ping", "ack", "bye", "offline", "online"


def model_of(it):
    has_devices, is_new = it.will or it.login, it.reset or not it.pool
    parts = {
        f"think {it.think}; deadline 1s; window 500ms; probe 0.2; var n: int = {0 if is_new else 'null'};": True,
        """interaction add = Speech_add -> told; interaction quiet = Speech_quiet;
        interaction pair = complementary(Speech_put, Gesture_point) -> put; interaction junk = Speech_junk -> nothing;
        interaction hello = Control_hello -> seen where reply.online;
        interaction clear = Control_clear -> cleared; interaction ping = Control_ping -> pong;
        on told begin expect n = null or reply.count = n + 1; n = reply.count; end""": True,
        f"task T = (add [] pair [] quiet [] junk {'[] Tunnel' * has_devices} {'[] order' * it.ask})(1..4);": True,
        "task Tunnel = drop >> back >> hello; interaction back = Control_reconnect;": has_devices,
        f"interaction drop = Control_drop {'-> seen where not reply.online' * (not it.login)};": has_devices,
        "output level: state;": it.state,
        "output beat: unsolicited every 3s;": it.beat,
        'stream place = gps("fix") every 300ms;': it.stream,
        """interaction order = Speech_order -> served; output ask: unsolicited;
        on ask begin send Control_ack after 50ms..1500ms; end""": it.ask,
    }
    return "\n".join(part for part, is_wanted in parts.items() if is_wanted)


def tables_of(it):
    def receive(name, more=""):
        return f"receive.{name} = {{ {OWNERS[it.owner].replace('NAME', name)}{more} }}"

    sent = (*EVENTS, *(f"control.{each}" for each in CONTROLS))
    parts = {
        **{f'send.{each} = {{ topic = "in/{{id}}", text = "{{name}}" }}': True for each in sent},
        **dict.fromkeys(map(receive, ("told", "put", "seen", "cleared", "pong")), True),
        **dict.fromkeys(map(receive, ("served", "ask")), it.ask),
        receive("level", ", retained = true" * it.retained): it.state,
        'receive.beat = { topic = "beat", shared = true }': it.beat,
        "identity.pool = 3": it.pool,
        'wire.will = { topic = "in/{id}", text = "gone" }': it.will,
        'mqtt.client_id = "{id}"': it.login,
        'wire.setup.send = ["hello"]': it.setup,
        'wire.ready.tasks = ["ping"]': it.ready,
        f'wire.reset.{it.reset} = ["clear"]': it.reset,
        'wire.teardown.send = ["bye"]': it.teardown,
        f"faults.speech.{it.fault} = 0.1": it.fault,
        f"run.max_steps = {it.steps}": True,
    }
    return "\n".join(part for part, is_wanted in parts.items() if is_wanted)


class Application:
    def __init__(self, it):
        self.it, self.bus, self._order, self._has_begun = it, Bus(), count(), False
        self._counts, self._orders, self._parts = defaultdict(int), defaultdict(int), {}

    def begin(self):
        if not self._has_begun:
            self._has_begun = True
            self._beat()
            for at_s in (6, 23, 40):
                later(at_s, self._make_trouble)

    def __call__(self, topic, payload, bus):
        who, said = topic[3:], payload.decode()
        if said in ("add", "clear"):
            self._counts[who] = self._counts[who] + 1 if said == "add" else 0
            if self.it.state:
                self._say(who, "level", count=self._counts[who])
            self._say(who, "told" if said == "add" else "cleared", count=self._counts[who])
        elif said in ("put", "point"):
            self._fuse(who, said)
        elif said == "hello" or (said == "gone" and not self.it.login):
            self._say(who, "seen", online=said == "hello")
        elif said == "ping":
            self._say(who, "pong")
        elif said == "order" or (said == "ack" and self._orders[who]):
            self._orders[who] += 1 if said == "order" else -1
            self._say(who, "ask" if said == "order" else "served")

    def _fuse(self, who, part):
        now_s = asyncio.get_running_loop().time()
        other, other_s = self._parts.pop(who, (part, 0))
        if other != part and now_s - other_s <= 0.5:
            self._say(who, "put")
        else:
            self._parts[who] = part, now_s

    def _say(self, who, name, **fields):
        topic = f"out/{who}/{name}" if self.it.owner == "topic" else f"out/{name}"
        message = topic, json.dumps({"to": who, **fields}).encode(), None, name == "level" and self.it.retained
        later(self.it.lag_s + next(self._order) * 1e-9, self.bus.publish, *message)

    def _beat(self):
        self.bus.publish("beat", b"{}")
        later(1, self._beat)

    def _make_trouble(self):
        troubles = {"stall": stall, "freeze": self.bus.freeze, "restart": self.bus.restart, "loss": self.bus.lose}
        if self.it.trouble:
            troubles[self.it.trouble](self.it.trouble_s)


@pytest.mark.parametrize("examples", [12, pytest.param(200, marks=pytest.mark.slow)])
def test_a_correct_application_fails_no_scenario(tmp_path, examples):
    @settings(max_examples=examples, phases=[Phase.generate])  # shrinking would take minutes
    @given(CHOICES)
    def holds(it):
        it.retained &= it.owner == "topic"
        application, scenarios = Application(it), 6 if it.lasting else 15
        how = {"scenario_duration_s": 10.0 if it.lasting else None, "concurrency": 1 if it.owner == "nobody" else 3}
        how |= {"bus": application.bus, "check": application.begin, "workers": it.workers, "seed": it.seed}
        summary = play_suite(tmp_path, model_of(it), tables_of(it), application, scenarios=scenarios, **how).summary
        assert (summary.findings, summary.scenarios.errored) == ([], 0)
        assert summary.scenarios.passed > scenarios / 2

    holds()
