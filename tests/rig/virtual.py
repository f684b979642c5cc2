"""The real worker, dispatcher and tally, on a clock that skips idle time and a broker in memory."""

import asyncio
import json
import re
import selectors
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from tutti.dispatch.dispatcher import Dispatcher
from tutti.dispatch.plan import Options, make_plan
from tutti.dispatch.preflight import preflight
from tutti.errors import NoVerdict
from tutti.language.compiler import compile_text
from tutti.results.summary import Setup, Summary
from tutti.results.tally import Tally
from tutti.suite.loading import load_suite
from tutti_agents.messages import Brief
from tutti_agents.switchboard import Wiring
from tutti_agents.worker import Worker
from tutti_simulators import Body


class _SkippingSelector(selectors.SelectSelector):
    now_s = 1000.0

    def select(self, timeout=None):
        assert timeout is not None, "everything waits, and nothing will ever happen"
        self.now_s += max(timeout, 1e-6)
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.clock = _SkippingSelector()
        super().__init__(self.clock)

    def time(self):
        return self.clock.now_s


def stall(seconds):
    """The process gets no CPU for that long."""
    asyncio.get_running_loop().clock.now_s += seconds


def later(seconds, call, *arguments):
    asyncio.get_running_loop().call_later(seconds, call, *arguments)


class Bus:
    """Delivers in order, `delay_s` after each publication, or when a freeze ends.

    `application` gets all that Tutti sends, but for echoes. `events` has those of the native protocol, decoded.
    """

    def __init__(self, delay_s=0.0002):
        self.delay_s = delay_s
        self.drop = lambda topic, payload: False
        self.events = []
        self.sent = []
        self.retained = {}
        self.connections = []
        self.application = None
        self._free_s = 0.0

    def freeze(self, seconds):
        self._free_s = asyncio.get_running_loop().time() + seconds

    def publish(self, topic, payload, qos=None, retain=False, *, by_tutti=False):
        loop = asyncio.get_running_loop()
        self._free_s = max(self._free_s + 1e-7, loop.time() + self.delay_s)
        if not self.drop(topic, payload):
            loop.call_at(self._free_s, self._deliver, topic, payload, retain, by_tutti)

    def _deliver(self, topic, payload, retain, by_tutti):
        if retain:
            self.retained = {key: kept for key, kept in (self.retained | {topic: payload}).items() if kept}
        if by_tutti and not topic.startswith("tutti-echo/"):
            if topic.startswith("tutti/"):
                self.events.append(json.loads(payload))
            else:
                self.sent.append((topic, payload))
            self.application(topic, payload)
        for connection in list(self.connections):
            for pattern in connection.filters:  # once for each subscription, as some brokers do
                if pattern.fullmatch(topic):
                    connection.on_message(topic, payload, False)

    async def connect(self, client_id, on_message, on_lost):
        connection = SimpleNamespace(filters=[], on_message=on_message, on_lost=on_lost)

        async def subscribe(filters):
            patterns = (re.escape(each).replace(r"\+", "[^/]*").replace(r"/\#", "(/.*)?") for each in filters)
            connection.filters += [re.compile(each.replace(r"\#", ".*")) for each in patterns]
            for topic, payload in self.retained.items():
                if any(pattern.fullmatch(topic) for pattern in connection.filters):
                    on_message(topic, payload, True)

        async def close():
            self.connections.remove(connection)
            vars(connection).clear()

        connection.subscribe, connection.close = subscribe, close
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

    @property
    def broken(self):
        return {(finding.property, finding.task) for finding in self.summary.findings}

    @property
    def properties(self):
        return {finding.property for finding in self.summary.findings}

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
    seed=1,
    bus=None,
    ready=lambda peer: peer.say("ready"),
    stopped=lambda peer: None,
    workers=1,
    concurrency=None,
    max_steps=200,
    retries=0,
    cpu_wait=lambda: None,
    watch=lambda batch: None,
    **wiring,
):
    compiled = compile_text(model)
    bus = bus or Bus()
    bus.application = bus.application or by_session(bus, react, ready, stopped)
    concurrency = concurrency or scenarios
    figures = {"scenarios": scenarios, "concurrency": concurrency, "max_steps": max_steps, "retries": retries}
    names = {"run": "r", "model": compiled.program.name, "broker": "memory", "broker_kind": "given", "client": "bus"}
    setup = Setup(seed=seed, workers=workers, executor="local", **figures, **names)

    def brief(number):
        share = max(1, concurrency // workers)
        return Brief(f"rw{number}", compiled.program, Wiring(bus.connect, **wiring), Body(), seed, max_steps, share)

    return _dispatch(SimpleNamespace(setup=setup, brief=brief), compiled, bus, cpu_wait, watch)


def play_suite(folder, model, tables, application=None, *, bus=None, scenarios=10, seed=1, workers=1, **options):
    """`application(topic, payload, bus)` gets every message. With none, a native one echoes each event's name."""
    (folder / "model.ttt").write_text(model, encoding="utf-8")
    (folder / "tutti.toml").write_text(f'model = "model.ttt"\n{tables}', encoding="utf-8")
    bus = bus or Bus()
    bus.application = bus.application or (partial(application, bus=bus) if application else by_session(bus))
    chosen = Options(scenarios=scenarios, seed=seed, workers=workers, broker="mqtt://memory", local=True, **options)
    plan = make_plan(load_suite(folder), chosen)

    def brief(number):
        return replace(plan.brief(number), wiring=replace(plan.wiring(), connect=bus.connect))

    on_the_bus = SimpleNamespace(
        **{name: getattr(plan, name) for name in dir(plan) if name[0] != "_"} | {"brief": brief}
    )
    return _dispatch(on_the_bus, plan.loaded.model, bus, lambda: None, lambda batch: None, probe=True)


def _dispatch(plan, compiled, bus, cpu_wait, watch, *, probe=False):
    tally, results = Tally(plan.setup, compiled, Path("out")), []

    def record(batch):
        tally.add(batch)
        watch(batch)
        results.extend(batch.final)

    dispatcher, ending = Dispatcher(plan, SimpleNamespace(total_s=cpu_wait), lambda: None, record), None
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        try:
            if probe:
                runner.run(preflight(plan, lambda: None, lambda: None))
            runner.run(dispatcher.run([Worker() for _ in range(plan.setup.workers)]))
        except NoVerdict as error:
            ending = error
        runner.run(asyncio.sleep(1))  # for the last messages to arrive
    assert not [result.cause for result in results if "Tutti itself" in result.cause]
    return Played(tally.summary(ending), sorted(results, key=lambda result: result.job), bus.events, bus.sent)
