"""Which devices to simulate, with what settings and in what format."""

import contextlib
import sys
import tomllib
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tutti.errors import BadInput, did_you_mean
from tutti.seeds import first_seed
from tutti.simulating.readings import Devices
from tutti.suite.encodings import Problem
from tutti.suite.formats import parse_sends
from tutti.suite.hardware import HardwareFaults
from tutti.suite.presets import presets, with_presets
from tutti.suite.profiles import Profiles
from tutti.suite.schema import BodyStart
from tutti.suite.simulators import settings_of
from tutti.suite.wire import Send
from tutti_agents.wire import ANY_NAME, Formats, placeholders_in
from tutti_simulators.body import Body
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.encodings import encodings
from tutti_simulators.faults import KINDS, Fault
from tutti_simulators.routes import read_route
from tutti_simulators.simulator import RAW, Settings


def _values(pairs: list[str]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for key, _, value in (pair.partition("=") for pair in pairs):
        given[key.strip()] = value
        with contextlib.suppress(tomllib.TOMLDecodeError):  # a word needs no quotes
            given[key.strip()] = tomllib.loads(f"value = {value}")["value"]
    return given


def read_faults(modality: str, pairs: list[str]) -> tuple[Fault, ...]:
    given = {kind: value or {} for kind, value in _values(pairs).items()}
    for kind in given.keys() - set(KINDS):
        raise BadInput(
            f"--fault: unknown fault `{kind}`; {did_you_mean(kind, KINDS) or 'there are ' + ', '.join(KINDS)}"
        )
    try:
        faults = HardwareFaults.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise BadInput(
            f"--fault {'.'.join(map(str, problem['loc'][:2]))}: {problem['msg'].removeprefix('Value error, ')}"
        ) from None
    for _, misfit in faults.misfits(modality):
        raise BadInput(f"--fault: {misfit}")
    return faults.hardware()


def read_settings(modality: str, pairs: list[str], named: dict[str, Any], route: Path | None) -> Settings:
    sensors = [name for name, simulator in SIMULATORS.items() if simulator.arguments is not None]
    if modality not in sensors:
        raise BadInput(
            f"unknown modality `{modality}`; {did_you_mean(modality, sensors) or 'there are ' + ', '.join(sensors)}"
        )
    given = {"level": SIMULATORS[modality].usual_level} | {
        key: value for key, value in named.items() if value is not None
    }
    given |= _values(pairs)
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
    if (settings := settings_of(modality, given, Profiles(Path()), wrong)) is None:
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
    duration_s: float | None,
    faults: tuple[Fault, ...] = (),
) -> Devices:
    try:
        body = Body(*BodyStart.model_validate({"start": start.split(",")} if start else {}).start)
        SIMULATORS[modality].prepare(settings, [])
    except ValidationError:
        raise BadInput("--start is a latitude and a longitude, such as 45.19,5.77") from None
    except ValueError as error:
        raise BadInput(str(error)) from None
    formats = _formats(modality, form)
    if formats and (raw := formats.send(modality, RAW)) and raw.kind == "skip":
        settings = settings.model_copy(update={"level": "modality"})
    return Devices(modality, settings, count, body, first_seed(seed), formats, samples, duration_s, faults)


def _formats(modality: str, name: str) -> Formats | None:
    if name == "native":
        return None
    tables = {modality: {ANY_NAME: {"topic": f"{name}/{{id}}", "encoding": name}}}
    if name == "sparkplug":
        raise BadInput("Sparkplug needs a session for each device; give `tutti simulate` a suite with that preset")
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
