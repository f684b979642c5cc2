"""Settles every figure of a run, from the command line, then the suite, then the machine."""

import os
import secrets
import ssl
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from tutti import limits
from tutti.dispatch import broker
from tutti.dispatch.load import Load, shape_load
from tutti.dispatch.options import Options, Start
from tutti.errors import BadInput
from tutti.files import read_text
from tutti.results.summary import Node, Setup
from tutti.suite.formats import seats_of
from tutti.suite.loading import Loaded
from tutti.suite.schema import EMBEDDED, Application, Mqtt
from tutti_agents.arrivals import Ramp
from tutti_agents.choices import first_seed
from tutti_agents.messages import Brief
from tutti_agents.switchboard import Wiring
from tutti_agents.transport.clients import client_for, connector, vanisher
from tutti_agents.transport.endpoint import Endpoint, Tls
from tutti_agents.wire.rules import Seat

_MESSAGES_PER_INTERACTION = 2.5
_QUICKEST_INTERACTION_S = 0.1
_OPEN_CONCURRENCY = 100_000  # so that only admission limits an open load
_ENDLESS_STEPS = 10**15


@dataclass(frozen=True, slots=True)
class Plan:
    loaded: Loaded
    options: Options
    setup: Setup
    endpoints: tuple[Endpoint, ...]
    applications: dict[str, Application]
    private_broker: bool
    mosquitto: str | None
    seats: tuple[Seat, ...]
    ramps: tuple[Ramp, ...]
    leg: int = 0  # how often the run has been resumed

    def ready_timeout_s(self) -> float:
        suite = self.loaded.suite
        return (suite.wire and suite.wire.ready.timeout) or suite.run.ready_timeout

    def wiring(self, worker: int) -> Wiring:
        mqtt, endpoint = self.loaded.suite.mqtt, self.endpoints[worker % len(self.endpoints)]
        return Wiring(
            connector(self.setup.client, endpoint),
            mqtt.connections,
            mqtt.connection == "per-scenario",
            mqtt.echo_topic,
            self.ready_timeout_s(),
            self.loaded.formats,
            vanisher(endpoint),
        )

    def brief(self, worker: int, opening: int, seats: tuple[Seat, ...], lease_s: float) -> Brief:
        """No two openings of any worker share a group, so no session is ever used twice."""
        setup, loaded = self.setup, self.loaded
        return Brief(
            group=f"{setup.run}{f'r{self.leg}' if self.leg else ''}w{opening}",
            program=loaded.model.program,
            wiring=self.wiring(worker),
            body=loaded.body(),
            seed=setup.seed,
            max_steps=setup.max_steps,
            seats=seats,
            simulators=loaded.simulators,
            faults={modality: faults.for_workers() for modality, faults in loaded.suite.faults.items()},
            ramps=self.ramps,
            lasting_s=setup.scenario_duration_s,
            keep_going=setup.keep_going,
            lease_s=lease_s,
        )

    def explain(self, problem: str, node: Node | None) -> str:
        if node is None:
            return problem
        near = any(endpoint.host in (broker.LOOPBACK, "localhost", "::1") for endpoint in self.endpoints)
        return f"on node {node.address}, {problem}" + "; give --broker an address that every node can reach" * near

    def start(self) -> Start:
        urls = self.options.brokers and (
            self.options.brokers if self.private_broker else (e.url for e in self.endpoints)
        )
        options = replace(self.options, seed=self.setup.seed, brokers=tuple(urls))
        return Start(suite=self.loaded.path.absolute(), options=options, setup=self.setup)


def make_plan(loaded: Loaded, options: Options) -> Plan:
    suite, program = loaded.suite, loaded.model.program
    urls = list(options.brokers or suite.mqtt.broker)
    private = urls in ([], [EMBEDDED])
    if private and options.no_app:
        raise BadInput("with --no-app the application is already running, so --broker must name its broker")
    mosquitto = None if urls else broker.find_mosquitto()
    embedded = private and mosquitto is None
    endpoints = [_private_endpoint(suite.mqtt, embedded)] if private else [given_endpoint(u, suite.mqtt) for u in urls]
    applications = {
        name: application.model_copy(update={"command": [*application.command, *options.app_arguments]})
        for name, application in ({} if options.no_app else suite.app).items()
    }
    load, lasting_s = shape_load(suite.run, options), options.scenario_duration_s or suite.run.scenario_duration
    if (options.keep_going or suite.run.keep_going) and not lasting_s:
        raise BadInput("--keep-going is for scenarios that last; give --scenario-duration too")
    concurrency, seats = _concurrency(loaded, options, load, embedded)
    workers = _workers(options, suite.run.workers, private + len(applications) * len(endpoints), len(endpoints))
    workers = workers and min(workers, concurrency)
    setup = Setup(
        run=secrets.token_hex(5),
        model=program.name,
        seed=first_seed(options.seed, suite.run.seed),
        scenarios=load.scenarios,
        concurrency=concurrency,
        max_steps=options.max_steps or (_ENDLESS_STEPS if lasting_s else suite.run.max_steps),
        retries=suite.run.retries,
        workers=workers,
        executor="local" if options.local else "cluster" if options.ray else "ray",
        broker=", ".join(endpoint.url for endpoint in endpoints),
        broker_kind=("embedded amqtt" if embedded else "private Mosquitto") if private else "given",
        client=_client(loaded, concurrency / (workers or 1)),
        duration_s=load.duration_s,
        scenario_duration_s=lasting_s,
        keep_going=options.keep_going or suite.run.keep_going,
        peak_rate=max((max(ramp.from_per_s, ramp.to_per_s) for ramp in load.ramps), default=None),
        thresholds=options.thresholds or tuple(suite.run.thresholds),
    )
    return Plan(loaded, options, setup, tuple(endpoints), applications, private, mosquitto, seats, load.ramps)


def _concurrency(loaded: Loaded, options: Options, load: Load, embedded: bool) -> tuple[int, tuple[Seat, ...]]:
    run, scenarios = loaded.suite.run, load.scenarios or limits.SCENARIOS
    most = _OPEN_CONCURRENCY if load.ramps and "concurrency" not in run.model_fields_set else run.concurrency
    concurrency = min(options.concurrency or (min(most, broker.EMBEDDED_CONCURRENCY) if embedded else most), scenarios)
    seats = seats_of(loaded.suite, loaded.model.program, concurrency)
    room = 1 if loaded.formats and loaded.formats.one_at_a_time() else len(seats) or concurrency
    if min(options.concurrency or 0, scenarios) > room:
        raise BadInput(f"--concurrency: the suite's identities and `match` keys allow only {room:,} at once")
    return min(concurrency, room), seats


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
    mqtt, program = loaded.suite.mqtt, loaded.model.program
    if mqtt.client != "auto":
        return mqtt.client
    interaction_s = _QUICKEST_INTERACTION_S + sum(program.settings.think_s) / 2
    streamed = sum(1 / stream.every_s for stream in program.streams)
    raw = max((getattr(each, "hz", 0) for each in loaded.simulators.values() if each.level == "device"), default=0)
    return client_for(concurrency * (_MESSAGES_PER_INTERACTION / interaction_s + streamed + raw))


def _private_endpoint(mqtt: Mqtt, embedded: bool) -> Endpoint:
    if embedded and mqtt.version != "3.1.1":
        raise BadInput("the embedded broker speaks only MQTT 3.1.1; install Mosquitto, or name a broker with --broker")
    return Endpoint(broker.LOOPBACK, broker.free_port(), version=mqtt.version, qos=mqtt.qos)


def _pem(path: Path) -> str:
    """OpenSSL takes only ASCII, and the rest can only be comments."""
    return read_text(path).encode("ascii", "ignore").decode() or "empty"


def given_endpoint(url: str, mqtt: Mqtt) -> Endpoint:
    try:
        endpoint = Endpoint.parse(url)
    except ValueError as error:
        raise BadInput(f"--broker: {error}") from None
    for key in mqtt.model_fields_set & {"username_env", "password_env"}:
        if getattr(mqtt, key) not in os.environ and endpoint.password is None:
            raise BadInput(f"the environment variable that `mqtt.{key}` names is not set")
    authority, *identity = (_pem(path) if path else None for path in (mqtt.ca_file, mqtt.cert_file, mqtt.key_file))
    endpoint = replace(
        endpoint,
        username=endpoint.username or os.environ.get(mqtt.username_env) or None,
        password=endpoint.password or os.environ.get(mqtt.password_env) or None,
        tls=Tls(authority, "\n".join(filter(None, identity)) or None),
        version=mqtt.version,
        qos=mqtt.qos,
    )
    if endpoint.password is not None and endpoint.username is None:
        raise BadInput(f"there is a password for the broker but no user name; set {mqtt.username_env}")
    try:
        endpoint.ssl_context()
    except ssl.SSLError as error:
        problem = "`ca_file`, `cert_file` and `key_file` must be PEM files that belong together, with no pass phrase"
        raise BadInput(f"{problem} ({getattr(error, 'reason', None) or 'not PEM'})") from None
    return endpoint
