"""Sends the devices' samples to an outlet, from this process or from Ray workers."""

import asyncio
import os
import signal
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tutti.dispatch.endpoints import client_for, given_endpoint
from tutti.dispatch.executors import on_ray
from tutti.errors import BadInput, Exit, NoVerdict
from tutti.simulating import sinks
from tutti.simulating.readings import Devices, Output, Simulation
from tutti.simulating.reconnecting import Reconnecting
from tutti.simulating.spread import Spread
from tutti.suite.schema import Mqtt
from tutti_agents.transport import Connection, Connector, TransportError, connector


@dataclass(frozen=True, slots=True)
class Outlets:
    """With none, standard output."""

    brokers: list[str]
    tcp: tuple[str, int] | None  # where to listen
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
        return await sinks.TcpServer.open(*outlets.tcp)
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


def send_samples(devices: Devices, outlets: Outlets, *, fast: bool) -> Exit:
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
        return Exit.NO_VERDICT
    late = "" if fast else f", lateness p99 {output.lateness.percentile_ms(99):.1f} ms"
    dropped = f"; {output.dropped:,} messages were dropped, as the reader was slow or away" * bool(output.dropped)
    print(f"{output.samples:,} samples, seed {devices.seed}{late}{dropped}", file=sys.stderr)
    return status
