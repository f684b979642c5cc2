from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from tutti import limits
from tutti.cli import options
from tutti.errors import BadInput


def simulate(
    modality: Annotated[
        str, Argument(help="gps, magnetometer, mouse, gesture, speech, one that a package adds, or a suite.")
    ],
    devices: Annotated[int, Option(metavar="N", min=1, max=100_000, help="How many, each with its own errors.")] = 1,
    hz: Annotated[float | None, Option(metavar="F", help="Samples a second.")] = None,
    duration: Annotated[str | None, Option(metavar="D", help="Such as 30s or 2h.")] = None,
    count: Annotated[int | None, Option(metavar="N", min=1, max=10**15, help="Samples of each device.")] = None,
    seed: options.Seed = None,
    brokers: Annotated[
        list[str] | None, Option("--broker", metavar="URL", help="Publish over MQTT. Several share the devices.")
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="W", min=1, max=limits.WORKERS, help="Share the devices among Ray workers.")
    ] = None,
    ray: options.Ray = None,
    tcp: Annotated[str | None, Option(metavar="[HOST:]PORT", help="Serve over TCP, on loopback by default.")] = None,
    pty: Annotated[bool, Option("--pty", help="Write to a pseudo-terminal, as a serial device does.")] = False,
    form: Annotated[str, Option("--format", metavar="NAME", help="native, a preset or an encoding.")] = "native",
    route: Annotated[Path | None, Option(metavar="FILE", help="A GPX file or an NMEA log to follow.")] = None,
    profile: Annotated[
        str | None, Option(metavar="NAME", help="The errors: a name, or a file from `fit`. `ideal` has none.")
    ] = None,
    start: Annotated[str | None, Option(metavar="LAT,LON", help="Where the devices start.")] = None,
    setting: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any key of a suite's [simulators.MODALITY].")
    ] = None,
    fault: Annotated[
        list[str] | None, Option(metavar="KIND[=TABLE]", help="A fault of the sensor's own, such as frozen.")
    ] = None,
    fast: Annotated[bool, Option("--fast", help="Write at once, and do not wait for the clock.")] = False,
) -> None:
    """Run sensors alone, with no verdict, by default to standard output. Or run a suite's model with no task."""
    from tutti.cli import values
    from tutti.dispatch.cluster import cluster_address
    from tutti.simulating.devices import choose_devices, read_faults, read_settings
    from tutti.simulating.sending import Outlets, send_samples
    from tutti_simulators.catalogue import SIMULATORS

    if modality not in SIMULATORS and (Path(modality).exists() or modality.endswith(".toml")):
        from tutti.simulating.stand_in import stand_in

        if any((hz, count, tcp, pty, form != "native", route, profile, start, setting, fault, fast)):
            raise BadInput("with a suite, the options are --devices, --duration, --seed, --broker, --workers and --ray")
        duration_s, address = values.duration_s("--duration", duration), cluster_address(ray, local=False)
        raise Exit(stand_in(Path(modality), devices, duration_s, seed, brokers or [], workers, address))
    settings = read_settings(modality, setting or [], {"hz": hz, "profile": profile}, route)
    duration_s = values.duration_s("--duration", duration)
    chosen = choose_devices(
        modality, settings, devices, start, seed, form, count, duration_s, read_faults(modality, fault or [])
    )
    listening = None if tcp is None else values.listening_address("--tcp", tcp)
    address = cluster_address(ray, local=False) if brokers else ray
    raise Exit(send_samples(chosen, Outlets(brokers or [], listening, pty, workers, address), fast=fast))
