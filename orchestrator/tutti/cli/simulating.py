"""Turns the options of `tutti simulate` into devices and a place to send to."""

import asyncio
import contextlib
import os
import signal
import sys
import tomllib
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import typer
from pydantic import TypeAdapter, ValidationError

from tutti.cli import values
from tutti.dispatch import sinks
from tutti.dispatch.endpoints import given_endpoint
from tutti.dispatch.executors import on_ray
from tutti.dispatch.simulation import Spread
from tutti.errors import BadInput, Exit, NoVerdict, did_you_mean
from tutti.suite.formats import Problem, parse_sends
from tutti.suite.presets import presets, with_presets
from tutti.suite.schema import BodyStart, Mqtt
from tutti.suite.simulators import settings_of
from tutti.suite.wire import Send
from tutti_agents.choices import first_seed
from tutti_agents.runtime import Devices, Output, Simulation
from tutti_agents.transport import Connection, Connector, Reconnecting, TransportError, client_for, connector
from tutti_agents.wire import ANY_NAME, Formats, placeholders_in
from tutti_simulators.body import Body
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.encodings import encodings
from tutti_simulators.routes import read_route
from tutti_simulators.simulator import RAW, Settings


def read_settings(modality: str, pairs: list[str], named: dict[str, Any], route: Path | None) -> Settings:
    sensors = [name for name, simulator in SIMULATORS.items() if simulator.arguments is not None]
    if modality not in sensors:
        raise BadInput(
            f"unknown modality `{modality}`; {did_you_mean(modality, sensors) or 'there are ' + ', '.join(sensors)}"
        )
    given = {"level": SIMULATORS[modality].usual_level} | {
        key: value for key, value in named.items() if value is not None
    }
    for key, _, value in (pair.partition("=") for pair in pairs):
        given[key.strip()] = value
        with contextlib.suppress(tomllib.TOMLDecodeError):  # a word needs no quotes
            given[key.strip()] = tomllib.loads(f"value = {value}")["value"]
    if route is not None:
        if "routes" not in SIMULATORS[modality].settings_type.model_fields:
            raise BadInput(f"--route does nothing for {modality}; it is for gps")
        try:
            way = read_route(route)
        except ValueError as error:
            raise BadInput(str(error)) from None
        pace = "at its recorded pace" if way.times_s else "with no usable times"
        print(
            f"{route}: {len(way.points):,} positions, {pace}; {way.skipped:,} bad lines or points skipped",
            file=sys.stderr,
        )
        given["routes"] = {"route": way}
    wrong: list[Problem] = []
    if (settings := settings_of(modality, given, wrong)) is None:
        raise BadInput("\n".join(problem.replace(f"simulators.{modality}.", "") for _, problem in wrong))
    return settings


def choose_devices(
    modality: str,
    settings: Settings,
    count: int,
    start: str | None,
    seed: int | None,
    form: str,
    samples: int | None,
    duration: str | None,
) -> Devices:
    try:
        body = Body(*BodyStart.model_validate({"start": start.split(",")} if start else {}).start)
        SIMULATORS[modality].prepare(settings, [])
    except ValidationError:
        raise BadInput("--start is a latitude and a longitude, such as 45.19,5.77") from None
    except ValueError as error:
        raise BadInput(str(error)) from None
    duration_s = values.duration_s("--duration", duration)
    formats = _formats(modality, form)
    if formats and (raw := formats.send(modality, RAW)) and raw.kind == "skip":
        settings = settings.model_copy(update={"level": "modality"})
    return Devices(modality, settings, count, body, first_seed(seed), formats, samples, duration_s)


def _formats(modality: str, name: str) -> Formats | None:
    if name == "native":
        return None
    tables = {modality: {ANY_NAME: {"topic": f"{name}/{{id}}", "encoding": name}}}
    if name in presets():
        tables = with_presets({"wire": {"preset": name}}, "--format")["send"]
    elif name not in encodings():
        known = dict.fromkeys(["native", *presets(), *encodings()])
        raise BadInput(f"unknown format `{name}`; {did_you_mean(name, known) or 'there are ' + ', '.join(known)}")
    if modality not in tables:
        raise BadInput(f"the format `{name}` has no place for {modality}; it is for {', '.join(tables)}")
    sends = parse_sends(TypeAdapter(dict[str, dict[str, Send]]).validate_python(tables))
    variables = {
        each.path[0] for rule in sends.values() for each in placeholders_in(rule.payload) if each.root == "var"
    }
    return Formats(sends, (), {variable: slot for slot, variable in enumerate(variables)})


@dataclass(frozen=True, slots=True)
class Outlets:
    """With none, standard output."""

    brokers: list[str]
    tcp: str | None
    pty: bool
    workers: int | None
    ray: str | None


def _connectors(devices: Devices, brokers: list[str], fast: bool) -> list[Connector]:
    rate = float("inf") if fast else devices.count * getattr(devices.settings, "hz", 1)
    return [connector(client_for(rate), given_endpoint(url, Mqtt())) for url in brokers]


async def _open(outlets: Outlets, brokers: list[Connector]) -> Connection:
    if brokers:
        return await Reconnecting.open(brokers[0])
    if outlets.tcp is not None:
        return await sinks.TcpServer.open(*values.listening_address("--tcp", outlets.tcp))
    return sinks.Terminal() if outlets.pty else sinks.StandardOutput()


async def _send_here(devices: Devices, outlets: Outlets, brokers: list[Connector], fast: bool, output: Output) -> None:
    simulation = Simulation(devices, range(devices.count))
    simulation.output, connection = output, await _open(outlets, brokers)
    try:
        await (simulation.pour if fast else simulation.play)(connection)
    finally:
        await connection.close()


def _send_on_ray(devices: Devices, outlets: Outlets, brokers: list[Connector], fast: bool, output: Output) -> None:
    if not brokers:
        raise BadInput("workers send only to a broker; name one with --broker")
    if (outlets.workers or len(brokers)) < len(brokers):
        raise BadInput(f"a worker keeps to one broker, so {len(brokers)} brokers need at least {len(brokers)} workers")
    with on_ray(outlets.ray, outlets.workers or len(brokers), Path(os.devnull)) as ray:
        _stop_on_signals()  # Ray has put in a handler of its own
        workers = min(outlets.workers or max(ray.capacity(), len(brokers)), devices.count)
        asyncio.run(Spread(ray, devices, brokers, fast, output, partial(print, file=sys.stderr)).send(workers))


def _stop_on_signals() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))


def run(devices: Devices, outlets: Outlets, *, fast: bool) -> None:
    if bool(outlets.brokers) + (outlets.tcp is not None) + outlets.pty > 1:
        raise BadInput("choose one of --broker, --tcp and --pty")
    if fast and not (devices.samples or devices.duration_s or getattr(devices.settings, "routes", None)):
        raise BadInput("--fast would never end; give --count, --duration or --route")
    brokers, output, status = _connectors(devices, outlets.brokers, fast), Output(), Exit.PASSED
    _stop_on_signals()
    try:
        if outlets.ray or outlets.workers or len(brokers) > 1:
            _send_on_ray(devices, outlets, brokers, fast, output)
        else:
            asyncio.run(_send_here(devices, outlets, brokers, fast, output))
    except KeyboardInterrupt:
        status = Exit.INTERRUPTED
    except (TransportError, NoVerdict, ValueError) as error:
        print(error, file=sys.stderr)
        raise typer.Exit(Exit.NO_VERDICT) from None
    late = "" if fast else f", lateness p99 {output.lateness.percentile_ms(99):.1f} ms"
    dropped = f"; {output.dropped:,} messages were dropped, as the reader was slow or away" * bool(output.dropped)
    print(f"{output.samples:,} samples, seed {devices.seed}{late}{dropped}", file=sys.stderr)
    raise typer.Exit(status)
