"""Settles every figure of a run, from the command line, then the suite, then the machine."""

import os
import secrets
import ssl
from dataclasses import dataclass, replace

import psutil

from tutti.dispatch import broker
from tutti.errors import BadInput
from tutti.results.summary import Setup
from tutti.suite.formats import seats_of
from tutti.suite.loading import Loaded
from tutti.suite.schema import EMBEDDED, Application, Mqtt
from tutti_agents.choices import first_seed
from tutti_agents.messages import Brief
from tutti_agents.switchboard import Wiring
from tutti_agents.transport.clients import client_for, connector
from tutti_agents.transport.endpoint import Endpoint, Tls
from tutti_agents.wire.rules import Seat

_MESSAGES_PER_INTERACTION = 2.5
_QUICKEST_INTERACTION_S = 0.1


@dataclass(frozen=True, slots=True)
class Options:
    """What the command line says. None leaves the choice to the suite."""

    scenarios: int | None = None
    concurrency: int | None = None
    workers: int | None = None
    seed: int | None = None
    max_steps: int | None = None
    broker: str | None = None
    no_app: bool = False
    local: bool = False


@dataclass(frozen=True, slots=True)
class Plan:
    loaded: Loaded
    setup: Setup
    endpoint: Endpoint
    applications: dict[str, Application]
    private_broker: bool
    mosquitto: str | None
    seats: tuple[Seat, ...]

    def ready_timeout_s(self) -> float:
        suite = self.loaded.suite
        return (suite.wire and suite.wire.ready.timeout) or suite.run.ready_timeout

    def wiring(self) -> Wiring:
        mqtt = self.loaded.suite.mqtt
        return Wiring(
            connector(self.setup.client, self.endpoint),
            mqtt.connections,
            mqtt.connection == "per-scenario",
            mqtt.echo_topic,
            self.ready_timeout_s(),
            self.loaded.formats,
        )

    def brief(self, worker: int) -> Brief:
        setup = self.setup
        share = len(range(worker, setup.concurrency, setup.workers))
        program, body = self.loaded.model.program, self.loaded.body()
        return Brief(
            f"{setup.run}w{worker}",
            program,
            self.wiring(),
            body,
            setup.seed,
            setup.max_steps,
            share,
            self.seats[worker :: setup.workers],
            self.loaded.simulators,
        )


def make_plan(loaded: Loaded, options: Options) -> Plan:
    suite, program = loaded.suite, loaded.model.program
    url = options.broker or suite.mqtt.broker
    private = url in (None, EMBEDDED)
    if private and options.no_app:
        raise BadInput("with --no-app the application is already running, so --broker must name its broker")
    mosquitto = broker.find_mosquitto() if url is None else None
    embedded = private and mosquitto is None
    endpoint = _private_endpoint(suite.mqtt, embedded) if private else given_endpoint(url or "", suite.mqtt)
    applications = {} if options.no_app else suite.app
    scenarios = options.scenarios or suite.run.scenarios
    most = min(suite.run.concurrency, broker.EMBEDDED_CONCURRENCY) if embedded else suite.run.concurrency
    concurrency = min(options.concurrency or most, scenarios)
    seats = seats_of(suite, program, concurrency)
    room = 1 if loaded.formats and loaded.formats.one_at_a_time() else len(seats) or concurrency
    if min(options.concurrency or 0, scenarios) > room:
        raise BadInput(f"--concurrency: the suite's identities and `match` keys allow only {room:,} at once")
    concurrency = min(concurrency, room)
    usual = 1 if options.local else _spare_cores(private + len(applications))
    workers = min(options.workers or (usual if options.local else suite.run.workers or usual), concurrency)
    setup = Setup(
        run=secrets.token_hex(5),
        model=program.name,
        seed=first_seed(options.seed, suite.run.seed),
        scenarios=scenarios,
        concurrency=concurrency,
        max_steps=options.max_steps or suite.run.max_steps,
        retries=suite.run.retries,
        workers=workers,
        executor="local" if options.local else "ray",
        broker=endpoint.url,
        broker_kind=("embedded amqtt" if embedded else "private Mosquitto") if private else "given",
        client=_client(loaded, concurrency / workers),
    )
    return Plan(loaded, setup, endpoint, applications, private, mosquitto, seats)


def _spare_cores(managed: int) -> int:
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


def given_endpoint(url: str, mqtt: Mqtt) -> Endpoint:
    try:
        endpoint = Endpoint.parse(url)
    except ValueError as error:
        raise BadInput(f"--broker: {error}") from None
    for key in mqtt.model_fields_set & {"username_env", "password_env"}:
        if getattr(mqtt, key) not in os.environ and endpoint.password is None:
            raise BadInput(f"the environment variable that `mqtt.{key}` names is not set")
    files = (str(path.absolute()) if path else None for path in (mqtt.ca_file, mqtt.cert_file, mqtt.key_file))
    endpoint = replace(
        endpoint,
        username=endpoint.username or os.environ.get(mqtt.username_env) or None,
        password=endpoint.password or os.environ.get(mqtt.password_env) or None,
        tls=Tls(*files),
        version=mqtt.version,
        qos=mqtt.qos,
    )
    if endpoint.password is not None and endpoint.username is None:
        raise BadInput(f"there is a password for the broker but no user name; set {mqtt.username_env}")
    try:
        endpoint.ssl_context()
    except ssl.SSLError as error:
        problem = "`ca_file`, `cert_file` and `key_file` must be PEM files that belong together, with no pass phrase"
        raise BadInput(f"{problem} ({error.reason or 'not PEM'})") from None
    return endpoint
