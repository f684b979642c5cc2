"""All that a user's program may rely on, a line each: `python -m tests.rig.surface` adds what is new to the list."""

import inspect
from importlib import import_module

from pydantic import BaseModel
from typer.main import get_command

from tests.rig.needs import ROOT
from tutti.cli import app
from tutti.errors import Exit
from tutti.results.summary import Summary
from tutti.suite.presets import presets
from tutti.suite.schema import Suite
from tutti_agents.program.library import BUILTINS
from tutti_agents.wire.templates import FILTERS
from tutti_simulators.catalogue import SIMULATORS

PROMISED = ROOT / "tests/data/released/surface.txt"
WRITTEN_AS_TEXT = ("Function", "Route")
PACKAGES = ("tutti", "tutti.design", "tutti_simulators")


def _parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        where = each.kind.description if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) else f"place {place}"
        if each.name not in ("self", "args", "kwargs"):
            yield f"{name}({each.name}) {where}, {'required' if each.default is each.empty else f'= {each.default!r}'}"


def _python(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from _parameters(name, thing)
    elif inspect.isclass(thing) and issubclass(thing, BaseModel):
        yield from (f"{name}.{key}" for key in thing.model_fields)
    elif inspect.isclass(thing) and not issubclass(thing, Exception):
        yield from _parameters(name, thing)
        own = {*vars(thing), *inspect.get_annotations(thing)}
        for key in own if thing.__name__ == "Simulator" or thing not in SIMULATORS.values() else ():
            if not key.startswith("_"):
                member = getattr(thing, key, None)
                yield from _python(f"{name}.{key}", member if inspect.isfunction(member) else None)


def _command(name, command):
    yield name
    for place, each in enumerate(command.params):
        kind = "flag" if getattr(each, "is_flag", False) else "required" if each.required else f"= {each.default}"
        spellings = each.opts if each.param_type_name == "option" else [f"argument {place}"]
        yield from (f"{name} {spelling} {kind}" for spelling in spellings)
    for word, inner in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {word}", inner)


def _keys(name, schema, definitions):
    if "$ref" in schema:
        kind = schema["$ref"].rpartition("/")[2]
        schema = {} if kind in WRITTEN_AS_TEXT else definitions[kind]
    for key, inner in schema.get("properties", {}).items():
        yield f"{name}.{key}"
        yield from _keys(f"{name}.{key}", inner, definitions)
    for inner in schema.get("anyOf", ()):
        yield from _keys(name, inner, definitions)
    for inner in (schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from _keys(f"{name}.*", inner, definitions)


def _document(name, model):
    schema = model.model_json_schema()
    return _keys(name, schema, schema.get("$defs", {}))


def surface():
    lines = {*_command("$ tutti", get_command(app)), *_document("suite", Suite), *_document("summary", Summary)}
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            lines.update(_python(f"{package.__name__}.{name}", getattr(package, name)))
    for modality, simulator in SIMULATORS.items():
        lines.update(_document(f"suite.simulators.{modality}", simulator.settings_type))
        lines.update(f"event {modality}({key})" for key in simulator.arguments or ())
        lines.update(f"event {modality}.{key}" for key in simulator.fields)
    for kind, names in {"built-in": BUILTINS, "filter": FILTERS, "preset": presets()}.items():
        lines.update(f"{kind} {name}" for name in names)
    return lines | {f"exit {each.name} {each.value}" for each in Exit}


def promised():
    return set(PROMISED.read_text().splitlines())


if __name__ == "__main__":
    PROMISED.write_text("".join(f"{line}\n" for line in sorted(surface() | promised())))
