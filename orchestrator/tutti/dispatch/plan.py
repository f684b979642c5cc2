"""Settles every figure of a run, from the command line, then the suite, then the machine."""

import math
import os
import secrets
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psutil

from tutti import limits
from tutti.dispatch import broker
from tutti.dispatch.descriptors import require_descriptors
from tutti.dispatch.endpoints import client_for, given_endpoint, rate_limit
from tutti.dispatch.load import Load, shape_load
from tutti.dispatch.options import Options, Start
from tutti.errors import BadInput
from tutti.learning.weights import read_weights
from tutti.results.summary import Node, Setup
from tutti.seeds import first_seed
from tutti.suite.brokers import tokens_of
from tutti.suite.formats import pool_of
from tutti.suite.loading import Loaded
from tutti.suite.logins import with_secrets
from tutti.suite.schema import EMBEDDED, Application, Mqtt
from tutti.suite.speech import Speaking, with_sounds
from tutti.suite.thresholds import unknown_tasks
from tutti.virtual.broker import Bus
from tutti.virtual.clock import EPOCH_S
from tutti_agents.explorer import DICTATED, Exploring
from tutti_agents.runtime import Brief, Claim, Ramp, Wiring, secret_pattern
from tutti_agents.transport import Endpoint, connector, vanisher
from tutti_agents.wire import CONTROL, DROP, Identities

_MESSAGES_PER_INTERACTION = 2.5
_QUICKEST_INTERACTION_S = 0.1
_OPEN_CONCURRENCY = 100_000  # so that only admission limits an open load
_ENDLESS_STEPS = 10**15
_STEERED_CONCURRENCY = 50  # more would mostly repeat each other
_PACE_S = 0.1
_USED_SHARE = 0.25  # of a connection's limit, on average, which leaves room for bursts and echoes
_LEAST_HANG_S = 1.5
_IDENTITIES_CLAIMED = 16
_VIRTUAL_SECONDS_PER_REPORT = 60  # of all scenarios together
_VIRTUAL_REPORTS = 400  # at least, in any stretch from the start


@dataclass(frozen=True, slots=True)
class Plan:
    loaded: Loaded
    options: Options
    setup: Setup
    endpoints: tuple[Endpoint, ...]
    applications: dict[str, Application]
    private_broker: bool
    mosquitto: str | None
    identities: tuple[Identities, ...]
    ramps: tuple[Ramp, ...]
    most_scenarios: int | None
    bus: Bus | None  # under virtual time
    exploring: Exploring | None = None
    leg: int = 0  # how often the run has been resumed, or has started its application again
    answered: tuple[int, int] | None = None  # a scenario that the application has answered, and within how many steps
    has_hung: bool = False

    def ready_timeout_s(self) -> float:
        suite = self.loaded.suite
        return (suite.wire and suite.wire.ready.timeout) or suite.run.ready_timeout

    def hang_s(self) -> float:
        """An application that is known to hang gets less benefit of the doubt."""
        brief_s = max(_LEAST_HANG_S, 2 * self.loaded.model.program.settings.deadline_s)
        return min(self.ready_timeout_s(), brief_s if self.has_hung else math.inf)

    def linger_for(self, listen_s: float | None) -> float:
        """For a case whose finding is a surplus output, which came that long after the last event."""
        run, deadline_s = self.loaded.suite.run, self.loaded.model.program.settings.deadline_s
        return 0.0 if listen_s is None else min(run.linger, max(min(deadline_s, 1.0), 1.5 * listen_s))

    def is_heartbeat(self, task: str) -> bool:
        """Of the task that a finding names."""
        return any(rule.name == task for rule in self.loaded.model.program.beats)

    def claim(self) -> Claim | None:
        formats, pool = self.loaded.formats, self.identities[:_IDENTITIES_CLAIMED]
        if not formats or self.private_broker or self.bus or not (pool or formats.one_at_a_time()):
            return None
        if formats.logs_in() or not self.loaded.suite.mqtt.echo_topic:
            return None
        marks = (
            f"{name} {rule.topic.text}"
            for rule in formats.receives[:_IDENTITIES_CLAIMED]
            if not rule.is_shared
            for name in ([each[0].name for each in pool] if rule.placeholders() else [""])
        )
        return Claim(self.setup.run, frozenset(zlib.crc32(each.encode()) for each in marks))

    def secret(self) -> str | None:
        """A pattern for the passwords of the run and of its devices, and for a signature in a broker's URL."""
        logins = [(each.password, each.username) for each in self.endpoints]
        logins += ((each.password, each.name) for identities in self.identities for each in identities)
        logins += ((it, None) for each in self.endpoints for it in tokens_of(each))
        logins.sort(key=lambda login: -len(login[0] or ""))  # one may begin with another
        return "|".join(secret_pattern(password, name) for password, name in dict.fromkeys(logins) if password) or None

    def wiring(self, worker: int) -> Wiring:
        mqtt, endpoint = self.loaded.suite.mqtt, self.endpoints[worker % len(self.endpoints)]
        formats = self.loaded.formats
        return Wiring(
            connector(self.setup.client, endpoint) if self.bus is None else self.bus.connect,
            _connections(self.loaded, endpoint, self.setup.concurrency / (self.setup.workers or 1)),
            mqtt.connection == "per-scenario",
            mqtt.echo_topic or None,
            self.ready_timeout_s(),
            self.hang_s(),
            self.claim(),
            formats,
            vanisher(endpoint) if self.bus is None else self.bus.vanish,
            epoch_s=None if self.bus is None else EPOCH_S,
            echo_qos=max([mqtt.qos, *(rule.qos or 0 for rule in (formats.sends.values() if formats else ()))]),
            most_per_s=None if self.bus else rate_limit(mqtt, endpoint),
            is_direct=self.bus is None and self.setup.client != "aiomqtt" and not endpoint.websocket,
        )

    def brief(self, worker: int, opening: int, identities: tuple[Identities, ...], lease_s: float) -> Brief:
        """No two openings of any worker share a group, so no session is ever used twice."""
        setup, loaded = self.setup, self.loaded
        run = setup.run if self.bus is None else f"v{setup.seed}"
        return Brief(
            group=f"{run}{f'r{self.leg}' if self.leg else ''}w{opening}",
            wiring=self.wiring(worker),
            identities=identities,
            are_used=self.leg > 0,
            ramps=self.ramps,
            oracles=tuple(loaded.suite.hooks.oracles),
            retries=setup.retries,
            answered=self.answered,
            secret=self.secret(),
            lease_s=lease_s,
            **terms_of(loaded, setup, self.exploring),
        )

    def pace_s(self, elapsed_s: float) -> float:
        """The least time between a worker's reports. A virtual day would be mostly reports if they came as often."""
        longest_s = _VIRTUAL_SECONDS_PER_REPORT / self.setup.concurrency if self.bus else 0
        left_s = (self.setup.duration_s or math.inf) - elapsed_s
        return max(_PACE_S, min(longest_s, elapsed_s / _VIRTUAL_REPORTS, left_s))

    def explain(self, problem: str, node: Node | None) -> str:
        if node is None:
            return problem
        near = any(endpoint.host in (broker.LOOPBACK, "localhost", "::1") for endpoint in self.endpoints)
        return f"on node {node.address}, {problem}" + "; give --broker an address that every node can reach" * near

    def start(self, folder: Path) -> Start:
        urls = self.options.brokers and (
            self.options.brokers if self.private_broker else (e.url for e in self.endpoints)
        )
        options = replace(self.options, seed=self.setup.seed, brokers=tuple(urls))
        suite = self.loaded.path.absolute()
        way = Path(os.path.relpath(suite.parent.resolve() / suite.name, folder.resolve()))
        return Start(suite=suite, suite_from_run=way, options=options, setup=self.setup)


def make_plan(loaded: Loaded, options: Options) -> Plan:
    suite, program, formats = loaded.suite, loaded.model.program, loaded.formats
    if wrong := [f"--threshold: {each}" for each in unknown_tasks(options.thresholds, program)]:
        raise BadInput("\n".join(wrong))
    logs_in, has_devices = bool(formats and formats.logs_in()), bool(formats and formats.presence)
    if virtual := _is_virtual(loaded, options):
        options = replace(options, local=True, workers=None)
    urls = [] if virtual else list(options.brokers or suite.mqtt.broker)
    private = urls in ([], [EMBEDDED])
    if private and options.no_app:
        raise BadInput("with --no-app the application is already running, so --broker must name its broker")
    mosquitto = None if urls else broker.find_mosquitto()
    embedded = private and mosquitto is None and not virtual
    endpoints = (
        [_private_endpoint(suite.mqtt, embedded)]
        if private
        else [given_endpoint(u, suite.mqtt, logs_in=logs_in) for u in urls]
    )
    applications = {name: _with(each, options) for name, each in ({} if options.no_app else suite.app).items()}
    load, lasting_s = (
        shape_load(suite.run, options, len(loaded.rows)),
        options.scenario_duration_s or suite.run.scenario_duration,
    )
    if (options.keep_going or suite.run.keep_going) and not lasting_s:
        raise BadInput("--keep-going is for scenarios that last; give --scenario-duration too")
    concurrency, identities = _concurrency(loaded, options, load, embedded)
    if logs_in and not virtual:
        identities = with_secrets(identities, loaded.path.parent, endpoints[0])
    workers = _workers(options, suite.run.workers, private + len(applications) * len(endpoints), len(endpoints))
    workers = workers and min(workers, concurrency)
    if not virtual:
        sharing = 1 if private or options.local else workers or concurrency  # a private broker has all the connections
        own = math.ceil(concurrency / sharing) * (suite.mqtt.connection == "per-scenario")
        own = math.ceil((len(identities) or concurrency) / sharing) * (len(program.roles) or 1) if has_devices else own
        require_descriptors(
            own + suite.mqtt.connections * math.ceil((workers or 1) / sharing), on_ray=not options.local
        )
    setup = Setup(
        run=secrets.token_hex(5),
        model=program.name,
        seed=first_seed(options.seed, suite.run.seed),
        scenarios=load.scenarios,
        concurrency=concurrency,
        max_steps=options.max_steps or (_ENDLESS_STEPS if lasting_s else suite.run.max_steps),
        retries=suite.run.retries,
        workers=workers,
        executor="virtual" if virtual else "local" if options.local else "cluster" if options.ray else "ray",
        broker="memory" if virtual else ", ".join(endpoint.url for endpoint in endpoints),
        broker_kind=("embedded amqtt" if embedded else "private Mosquitto") if private and not virtual else "given",
        client="none" if virtual else _client(loaded, concurrency / (workers or 1)),
        duration_s=load.duration_s,
        scenario_duration_s=lasting_s,
        keep_going=options.keep_going or suite.run.keep_going,
        peak_rate=max((max(ramp.from_per_s, ramp.to_per_s) for ramp in load.ramps), default=None),
        thresholds=options.thresholds or tuple(suite.run.thresholds),
        designed=bool(loaded.rows),
        steered=bool(options.until or suite.run.until),
        ranking=suite.explore.ranking if suite.explore else None,
        pointer=suite.explore.pointer if suite.explore else None,
    )
    most, dictated = None if lasting_s else load.scenarios or load.most, DICTATED if suite.explore else ()
    speaking = Speaking(program, loaded.body(), loaded.rows, setup.seed, most, setup.max_steps, dictated)
    return Plan(
        *(
            replace(loaded, simulators=with_sounds(loaded.simulators, speaking)),
            options,
            setup,
            tuple(endpoints),
            applications,
            private and not virtual,
            mosquitto,
            identities,
            load.ramps,
        ),
        most_scenarios=load.scenarios or load.most,
        bus=Bus() if virtual else None,
        exploring=_exploring(loaded, setup),
    )


def terms_of(loaded: Loaded, setup: Setup, exploring: Exploring | None = None) -> dict[str, Any]:
    """The fields of `Terms`."""
    formats = loaded.formats
    receives = formats.receives if formats else ()
    return {
        "program": loaded.model.program,
        "body": loaded.body(),
        "seed": setup.seed,
        "max_steps": setup.max_steps,
        "simulators": loaded.simulators,
        "faults": {modality: faults.for_workers() for modality, faults in loaded.suite.faults.items()},
        "lasting_s": setup.scenario_duration_s,
        "keep_going": setup.keep_going,
        "rows": loaded.rows,
        "linger_s": loaded.suite.run.linger,
        "stamped": loaded.suite.run.fuses_by == "timestamp",
        "retained": frozenset(rule.output for rule in receives if rule.is_retained),
        "common": formats.shared_outputs() if formats else frozenset(),
        "schemas": frozenset(rule.output for rule in receives if rule.schema is not None),
        "drops": bool(formats and formats.logs_in() and formats.cuts(CONTROL, DROP)),
        "steered": setup.steered,
        "exploring": exploring or _exploring(loaded, setup),
    }


def _exploring(loaded: Loaded, setup: Setup) -> Exploring | None:
    if (explore := loaded.suite.explore) is None:
        return None
    if setup.steered or setup.scenario_duration_s or loaded.suite.faults:
        raise BadInput(
            "[explore] does not go with --until, --scenario-duration or [faults], which are for a model's tasks"
        )
    return Exploring(explore.ranking, explore.pointer, read_weights(explore.weights), explore.search)


def _with(application: Application, options: Options) -> Application:
    words = [word for name, value in options.app_arguments for word in (f"--{name}", value)]
    arguments = application.arguments | dict(options.app_arguments)
    return application.model_copy(update={"command": [*application.command, *words], "arguments": arguments})


def _is_virtual(loaded: Loaded, options: Options) -> bool:
    applications = loaded.suite.app
    lacks_command = not options.no_app and any(not each.command for each in applications.values())
    if not (options.virtual or loaded.suite.run.virtual or lacks_command):
        return False
    if not applications or any(each.serve is None for each in applications.values()):
        fix = 'give each [app.NAME] a `serve = "module:function"`'
        raise BadInput(
            f"under virtual time the application runs inside Tutti, so {fix}; other processes need the real clock"
        )
    if options.brokers or options.no_app or options.ray or (options.workers or 1) > 1:
        raise BadInput("virtual time runs in one process, so it takes no --broker, --no-app, --ray or --workers")
    return True


def _concurrency(loaded: Loaded, options: Options, load: Load, embedded: bool) -> tuple[int, tuple[Identities, ...]]:
    run, scenarios = loaded.suite.run, load.scenarios or limits.SCENARIOS
    most = _OPEN_CONCURRENCY if load.ramps and "concurrency" not in run.model_fields_set else run.concurrency
    most = min(most, _STEERED_CONCURRENCY) if options.until or run.until else most
    concurrency = min(options.concurrency or (min(most, broker.EMBEDDED_CONCURRENCY) if embedded else most), scenarios)
    identities = pool_of(loaded.suite, loaded.model.program, concurrency)
    room = 1 if loaded.formats and loaded.formats.one_at_a_time() else len(identities) or concurrency
    if min(options.concurrency or 0, scenarios) > room:
        raise BadInput(f"--concurrency: the suite's identities and `match` keys allow only {room:,} at once")
    return min(concurrency, room), identities


def _workers(options: Options, in_suite: int | None, managed: int, brokers: int) -> int | None:
    given = options.workers or (None if options.local else in_suite)
    if given and given < brokers:
        raise BadInput(f"a worker keeps to one broker, so {brokers} brokers need at least {brokers} workers")
    return given or (None if options.ray else max(brokers, 1 if options.local else spare_cores(managed)))


def spare_cores(managed: int) -> int:
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    return max(min(cores, 2), cores - managed)


def _client(loaded: Loaded, concurrency: float) -> str:
    chosen = loaded.suite.mqtt.client
    return client_for(concurrency * _messages_per_s(loaded)) if chosen == "auto" else chosen


def _connections(loaded: Loaded, endpoint: Endpoint, concurrency: float) -> int:
    """Of a worker: as many as the suite asks for, or as keep each well under the broker's limit."""
    mqtt, most_per_s = loaded.suite.mqtt, rate_limit(loaded.suite.mqtt, endpoint)
    if most_per_s is None or "connections" in mqtt.model_fields_set:
        return mqtt.connections
    return min(64, math.ceil(concurrency * _messages_per_s(loaded) / (_USED_SHARE * most_per_s)))


def _messages_per_s(loaded: Loaded) -> float:
    """Of one scenario, roughly."""
    program = loaded.model.program
    interaction_s = _QUICKEST_INTERACTION_S + sum(program.settings.think_s) / 2
    streamed = sum(1 / stream.every_s for stream in program.streams)
    raw = max((getattr(each, "hz", 0) for each in loaded.simulators.values() if each.level == "device"), default=0)
    return float(_MESSAGES_PER_INTERACTION / interaction_s + streamed + raw)


def _private_endpoint(mqtt: Mqtt, embedded: bool) -> Endpoint:
    if embedded and mqtt.version != "3.1.1":
        raise BadInput("the embedded broker speaks only MQTT 3.1.1; install Mosquitto, or name a broker with --broker")
    return Endpoint(broker.LOOPBACK, broker.free_port(), version=mqtt.version, qos=mqtt.qos)
