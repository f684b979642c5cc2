"""Checks a suite's `[simulators]`, `[routes]` and `[faults]` with the simulators that they are for."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from tutti.errors import BadInput, did_you_mean, nearest
from tutti.suite.encodings import Problem
from tutti.suite.profiles import Profiles
from tutti.suite.schema import Suite
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.routes import Route, read_route
from tutti_simulators.simulator import Settings


def settings_of(modality: str, given: Mapping[str, Any], profiles: Profiles, wrong: list[Problem]) -> Settings | None:
    kind, keys = SIMULATORS[modality].settings_type, ("simulators", modality)
    try:
        return kind.model_validate(profiles.read_into(modality, given))
    except BadInput as refusal:
        wrong += (((*keys, "profile"), line) for line in str(refusal).split("\n"))
    except ValidationError as errors:
        for error in errors.errors():
            where = (*keys, *(part for part in error["loc"] if isinstance(part, str)))
            problem = f"`{'.'.join(where)}`: {error['msg'].removeprefix('Value error, ')}"
            if error["type"] == "extra_forbidden":
                problem = f"unknown key `{'.'.join(where)}`; did you mean `{nearest(where[-1], kind.model_fields, 0)}`?"
            wrong.append((where, problem.replace("Input should be", "this must be")))
    return None


def simulator_settings(suite: Suite, profiles: Profiles, wrong: list[Problem]) -> dict[str, Settings]:
    routes: dict[str, Route] = {}
    for name, file in suite.routes.items():
        try:
            routes[name] = read_route(file)
        except ValueError as error:
            wrong.append((("routes", name), str(error)))
    tables = suite.simulators | ({"gps": suite.simulators.get("gps", {}) | {"routes": routes}} if routes else {})
    for table, modalities in (("simulators", tables), ("faults", suite.faults)):
        for modality in (modality for modality in modalities if modality not in SIMULATORS):
            fix = did_you_mean(modality, SIMULATORS) or f"there are {', '.join(SIMULATORS)}"
            wrong.append(((table, modality), f"unknown modality `{modality}`; {fix}"))
    for modality, faults in suite.faults.items():
        wrong += ((("faults", modality, kind), problem) for kind, problem in faults.misfits(modality))
    found = {name: settings_of(name, given, profiles, wrong) for name, given in tables.items() if name in SIMULATORS}
    return {modality: settings for modality, settings in found.items() if settings}
