"""The real worker, dispatcher and tally, on a clock that skips idle time and a broker in memory."""

import asyncio
import json
import re
import tomllib
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from tutti.dispatch.dispatcher import Dispatcher
from tutti.dispatch.executors import InProcess
from tutti.dispatch.ledger import Ledger
from tutti.dispatch.options import Options
from tutti.dispatch.plan import Plan, make_plan
from tutti.dispatch.preflight import preflight
from tutti.errors import NoVerdict
from tutti.language.compiler import compile_text
from tutti.results import records
from tutti.results.store import Recorded
from tutti.results.summary import Summary
from tutti.results.tally import Tally
from tutti.runs.rejudging import rejudge, shared_of
from tutti.suite.loading import Loaded, load_suite
from tutti.suite.schema import Suite
from tutti.virtual.clock import EPOCH_S, VirtualLoop
from tutti_agents.judge.record import unpack
from tutti_agents.transport.connection import TransportError


def stall(seconds):
    """The process gets no CPU for that long."""
    asyncio.get_running_loop().clock.now_s += seconds


def later(seconds, call, *arguments):
    asyncio.get_running_loop().call_later(seconds, call, *arguments)


class Bus:
    """Delivers in order, `delay_s` after each publication, or when a freeze ends.

    `application` gets all that Tutti sends, but for echoes. `events` has the scenarios' native ones, decoded.
    """

    def __init__(self, delay_s=0.0002):
        self.delay_s = delay_s
        self.drop = lambda topic, payload: False
        self.events = []
        self.sent, self.knocks = [], 0
        self.retained = {}
        self.properties = {}  # by topic, of its latest message if that had any
        self.connections, self.logins = [], []
        self.application = None
        self._free_s = self._down_until_s = 0.0

    def freeze(self, seconds):
        self._free_s = asyncio.get_running_loop().time() + seconds

    def lose(self, seconds):
        """Every message, for that long."""
        now = asyncio.get_running_loop().time
        until_s = now() + seconds
        self.drop = lambda topic, payload: now() < until_s

    def publish(self, topic, payload, qos=None, retain=False, properties=None, *, by_tutti=False):
        self.properties.pop(topic, None)
        self.properties |= {topic: properties} if properties else {}
        loop = asyncio.get_running_loop()
        self._free_s = max(self._free_s + 1e-7, loop.time() + self.delay_s)
        if not self.drop(topic, payload):
            loop.call_at(self._free_s, self._deliver, topic, payload, retain, properties, by_tutti)

    def _deliver(self, topic, payload, retain, properties, by_tutti):
        if retain:
            self.retained = {key: kept for key, kept in (self.retained | {topic: payload}).items() if kept}
        if by_tutti and not topic.startswith("tutti-echo/"):
            if "-knock" in topic:
                self.knocks += 1
            elif topic.startswith("tutti/"):
                self.events.append(json.loads(payload))
            else:
                self.sent.append((topic, payload))
            self.application(topic, payload)
        for connection in list(self.connections):
            for pattern in connection.filters.values():  # once for each subscription, as some brokers do
                if pattern.fullmatch(topic):
                    connection.on_message(topic, payload, False, properties)

    def restart(self, down_s):
        self._down_until_s = asyncio.get_running_loop().time() + down_s
        for connection in list(self.connections):
            connection.filters.clear()
            connection.on_lost("the line went dead")

    async def vanish(self, client_id, *will):
        self.publish(*will, by_tutti=True)

    async def connect(self, client_id, on_message, on_lost, login=None):
        if asyncio.get_running_loop().time() < self._down_until_s:
            raise TransportError("nothing listens")
        connection = SimpleNamespace(filters={}, on_message=on_message, on_lost=on_lost)
        self.logins += [(client_id, login)] * bool(login)

        async def subscribe(filters):
            for each in filters:
                pattern = re.escape(each).replace(r"\+", "[^/]*").replace(r"/\#", "(/.*)?").replace(r"\#", ".*")
                connection.filters[each] = re.compile(pattern)
                for topic in filter(connection.filters[each].fullmatch, self.retained):
                    on_message(topic, self.retained[topic], True)

        async def unsubscribe(filters):
            for each in filters:
                connection.filters.pop(each, None)

        async def ping():
            await asyncio.sleep(max(self.delay_s, self._free_s - asyncio.get_running_loop().time()) + 1e-7)

        async def close():
            if connection in self.connections:
                self.connections.remove(connection)
                connection.filters, connection.on_message, connection.on_lost = {}, None, None

        async def abort():
            await close()
            if login and login.will:
                self.publish(*login.will, by_tutti=True)

        vars(connection).update(subscribe=subscribe, unsubscribe=unsubscribe, ping=ping, close=close, abort=abort)
        connection.publish = partial(self.publish, by_tutti=True)
        self.connections.append(connection)
        return connection


class Peer:
    """One session of a test's application. `memory` is the application's to use."""

    def __init__(self, bus, topic):
        self.bus = bus
        self._topic = topic
        self.memory = {}

    def say(self, output, after_s=0, **fields):
        later(after_s, self.raw, json.dumps({"output": output, **fields}).encode())

    def raw(self, payload):
        self.bus.publish(self._topic, payload)


def echo(event, peer):
    peer.say(event.name, **event.data)


def silent(event, peer):
    pass


def by_session(bus, react=echo, ready=lambda peer: peer.say("ready"), stopped=lambda peer: None):
    peers = {}

    def receive(topic, payload):
        event = SimpleNamespace(**json.loads(payload))
        peer = peers.setdefault(event.session, Peer(bus, topic.rsplit("/", 2)[0] + "/out"))
        if (event.modality, event.name) == ("control", "start"):
            ready(peer)
        elif (event.modality, event.name) == ("control", "stop"):
            stopped(peers.pop(event.session))
        else:
            react(event, peer)

    return receive


@dataclass
class Played:
    summary: Summary
    results: list
    events: list
    sent: list  # in an application's own formats
    intervals: list
    plan: Plan

    @property
    def broken(self):
        return {(kind, task) for finding in self.summary.findings for task, kind in finding.breaks()}

    @property
    def properties(self):
        return {kind for kind, _ in self.broken}

    @property
    def checked(self):
        return {(each.task, each.property): each.checked for each in self.summary.checks}

    def sessions(self):
        """Each scenario's events, without the handshake."""
        found = {}
        for event in self.events:
            if event["modality"] != "control":
                found.setdefault(event["session"], []).append(event)
        return list(found.values())


def play(
    model,
    react=echo,
    *,
    scenarios=20,
    bus=None,
    ready=lambda peer: peer.say("ready"),
    stopped=lambda peer: None,
    concurrency=None,
    retries=0,
    tables="",
    **rest,
):
    """Under the native protocol, with no preflight."""
    bus = bus or Bus()
    bus.application = bus.application or by_session(bus, react, ready, stopped)
    compiled = compile_text(model)
    suite = Suite.model_validate(tomllib.loads(f'model = "{__file__}"\nrun.retries = {retries}\n{tables}'))
    loaded = Loaded(Path("tutti.toml"), "", suite, compiled, None, {})
    return dispatch(
        loaded, bus, scenarios=scenarios, concurrency=concurrency or (None if rest.get("rate") else scenarios), **rest
    )


def play_suite(folder, model, tables, application=None, *, bus=None, scenarios=10, **rest):
    """`application(topic, payload, bus)` gets every message. With none, a native one echoes each event's name."""
    (folder / "model.ttt").write_text(model, encoding="utf-8")
    (folder / "tutti.toml").write_text(f'model = "model.ttt"\n{tables}', encoding="utf-8")
    bus = bus or Bus()
    bus.application = bus.application or (partial(application, bus=bus) if application else by_session(bus))
    return dispatch(load_suite(folder), bus, scenarios=scenarios, probe=True, **rest)


def dispatch(
    loaded,
    bus,
    *,
    seed=1,
    workers=1,
    cpu_wait=lambda: None,
    watch=lambda batch: None,
    check=lambda: None,
    probe=False,
    executor=None,
    uptime_s=0.0,
    allow_defects=False,
    **options,
):
    class OnTheBus(Plan):
        def wiring(self, worker):
            return replace(Plan.wiring(self, worker), connect=bus.connect, vanish=bus.vanish)

    plan = make_plan(loaded, Options(seed=seed, workers=workers, brokers=("mqtt://memory",), local=True, **options))
    plan = replace(plan, setup=plan.setup.model_copy(update={"run": "r"}))
    plan = OnTheBus(*(getattr(plan, each.name) for each in fields(plan)))
    tally, results, ending = Tally(plan.setup, loaded, Path("out")), [], None
    ledger = Ledger(plan.most_scenarios, plan.setup.retries)

    def record(batch):
        tally.add(batch)
        watch(batch)
        results.extend(batch.final)

    overseer = SimpleNamespace(check=check, record=record, cpu_wait_s=cpu_wait, wants_detail=lambda: True)
    overseer.has_enough = lambda: tally.totals.enough is not None
    wall_clock = SimpleNamespace(time=lambda: EPOCH_S + asyncio.get_running_loop().time())
    with asyncio.Runner(loop_factory=VirtualLoop) as runner, patch("tutti_agents.runtime.connections.time", wall_clock):
        runner.get_loop().clock.now_s = uptime_s
        try:
            if probe:
                runner.run(preflight(plan, lambda: None, lambda: None))
            runner.run(Dispatcher(plan, ledger, overseer).run(executor or InProcess()))
        except NoVerdict as error:
            ending = error
        runner.run(asyncio.sleep(1))  # for the last messages to arrive
    assert allow_defects or not [result.cause for result in results if "Tutti itself" in result.cause]
    _check_records(plan, results)
    tally.totals.position = ledger.position()
    results.sort(key=lambda result: result.job)
    return Played(tally.summary(ending), results, bus.events, bus.sent, tally.timeline.intervals, plan)


def judge_again(shared, result):
    """From its record, as that comes back from the store."""
    entries = records.from_json(records.as_json(unpack(result.record)))
    return rejudge(shared, Recorded(result.job, result.session, "", "", None, entries))


def _check_records(plan, results):
    """Whatever a test has thrown at the worker, a stored record must give the verdict that its scenario got."""
    shared = shared_of(plan.loaded, plan.setup)
    for result in {(each.kind(), each.excused): each for each in results if each.record}.values():
        again = judge_again(shared, result).result
        assert again is not None, result
        assert (again.kind(), again.message(), again.excused) == (result.kind(), result.message(), result.excused)
