"""Turns the options of `tutti simulate` into devices and a place to send to."""

import asyncio
import contextlib
import secrets
import signal
import sys
import tomllib
from pathlib import Path
from typing import Any

import typer
from pydantic import TypeAdapter, ValidationError

from tutti.dispatch import sinks
from tutti.dispatch.broker import LOOPBACK
from tutti.dispatch.plan import given_endpoint
from tutti.dispatch.simulation import Devices, Simulation
from tutti.errors import BadInput, Exit, did_you_mean
from tutti.language.words import seconds
from tutti.suite.formats import Problem, parse_sends
from tutti.suite.presets import presets, with_presets
from tutti.suite.schema import BodyStart, Mqtt
from tutti.suite.simulators import settings_of
from tutti.suite.wire import Send
from tutti_agents.choices import first_seed
from tutti_agents.transport.clients import client_for, connector
from tutti_agents.transport.connection import Connection, TransportError
from tutti_agents.wire.rules import ANY_NAME, Formats
from tutti_agents.wire.templates import placeholders_in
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
        duration_s = None if duration is None else seconds(duration)
        SIMULATORS[modality].prepare(settings, [])
    except ValidationError:
        raise BadInput("--start is a latitude and a longitude, such as 45.19,5.77") from None
    except ValueError as error:
        raise BadInput(str(error)) from None
    if duration_s == 0:
        raise BadInput("--duration must be longer than 0")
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


async def _open(devices: Devices, broker: str | None, tcp: str | None, pty: bool, fast: bool) -> Connection:
    if broker is not None:
        rate = float("inf") if fast else devices.count * getattr(devices.settings, "hz", 1)
        connect = connector(client_for(rate), given_endpoint(broker, Mqtt()))
        return await connect(f"tutti-{secrets.token_hex(5)}", lambda *message: None, lambda cause: None)
    if tcp is not None:
        host, _, port = tcp.rpartition(":")
        if not port.isdecimal():
            raise BadInput("--tcp is a port, or a host and a port such as 127.0.0.1:2947")
        return await sinks.TcpServer.open(host.strip("[]") or LOOPBACK, int(port))
    return sinks.Terminal() if pty else sinks.StandardOutput()


def run(devices: Devices, broker: str | None, tcp: str | None, *, pty: bool, fast: bool) -> None:
    if (broker is not None) + (tcp is not None) + pty > 1:
        raise BadInput("choose one of --broker, --tcp and --pty")
    if fast and not (devices.samples or devices.duration_s or getattr(devices.settings, "routes", None)):
        raise BadInput("--fast would never end; give --count, --duration or --route")
    simulation, status = Simulation(devices), Exit.PASSED

    async def main() -> None:
        connection = await _open(devices, broker, tcp, pty, fast)
        try:
            await (simulation.pour if fast else simulation.play)(connection)
        finally:
            await connection.close()

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        asyncio.run(main())
    except KeyboardInterrupt:
        status = Exit.INTERRUPTED
    except (TransportError, ValueError) as error:
        print(error, file=sys.stderr)
        raise typer.Exit(Exit.NO_VERDICT) from None
    late = "" if fast else f", lateness p99 {simulation.lateness.percentile_ms(99):.1f} ms"
    dropped = f"; {simulation.dropped:,} messages were dropped, as the reader was too slow" * bool(simulation.dropped)
    print(f"{simulation.sent:,} samples, seed {devices.seed}{late}{dropped}", file=sys.stderr)
    raise typer.Exit(status)
