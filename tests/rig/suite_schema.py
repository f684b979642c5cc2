"""The JSON Schema of a suite, as people write one. Run this module to write it again."""

import json
import re
from typing import get_args

from pydantic.json_schema import GenerateJsonSchema

from tests.rig.needs import ROOT
from tutti.suite.presets import presets
from tutti.suite.schema import Suite
from tutti_simulators.catalogue import SIMULATORS

FILE = ROOT / "orchestrator/tutti/suite/tutti.schema.json"
_LENGTH = r"\s*[0-9]*\.?[0-9]+ ?([mM][sS]|[smhSMH])\s*"
TEXT, DURATION = {"type": "string"}, {"type": "string", "pattern": f"^{_LENGTH}$"}
DURATIONS = {"type": "string", "pattern": rf"^\s*-?{_LENGTH}(\.\.\s*-?{_LENGTH})?$"}
# By the function that converts a value before it is checked: what it takes, given the schema of what it makes.
WRITTEN = {
    "_duration": lambda made: DURATION,
    "_range": lambda made: DURATIONS,
    "_durations": lambda made: {"anyOf": [DURATIONS, {"type": "array", "items": DURATIONS, "maxItems": 2}]},
    "_ends": lambda made: {"anyOf": [made, {"type": ["number", "string"]}]},
    "_as_list": lambda made: {"anyOf": [made["items"], made]},
    "_words": lambda made: {"anyOf": [TEXT, made]},
    "_flat": lambda made: {"type": "object"},
    "_expiry": lambda made: made,
    "_encoding": lambda made: TEXT,
    "function_named": lambda made: {"type": "string", "pattern": "^[^:]+:[^:]+$"},
    "str": lambda made: {"enum": [*made["enum"], 5]},
    "_a_list_is_the_pool": lambda made: {"anyOf": [made, {"type": "array", "items": {"type": "object"}}]},
    "_one_application_needs_no_name": lambda made: {"anyOf": [made, made["additionalProperties"]]},
}
# Where the manual has a table of each one's keys.
DESCRIBED = {
    "Run": [("suite", "## `[run]`"), ("load", "## Load shapes"), ("load", "## Soak runs")],
    "Mqtt": [("suite", "## `[mqtt]`"), ("devices", "### Cloud brokers")],
    "Application": [("suite", "## `[app.NAME]`")],
    "BodyStart": [("suite", "## `[body]`")],
    "Send": [("formats", "## Sending")],
    "Receive": [("formats", "## Receiving")],
    "Wire": [("formats", "## Identities and errands")],
    "Hooks": [("python", "## Hooks")],
    "ModalityFaults": [("load", "## Faults for the application")],
}


class AsWritten(GenerateJsonSchema):
    def function_before_schema(self, schema):
        name = schema["function"]["function"].__name__
        return WRITTEN[name]({} if name == "function_named" else self.generate_inner(schema["schema"]))

    def is_instance_schema(self, schema):
        return TEXT

    def nullable_schema(self, schema):
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema):
        made, default = self.generate_inner(schema["schema"]), schema.get("default")
        is_written_so = isinstance(default, str | int | float) and "pattern" not in made
        return made | {"default": default} if is_written_so else made

    def field_title_should_be_set(self, schema):
        return False

    def path_schema(self, schema):
        return TEXT


def meanings(page, heading):
    section = (ROOT / f"docs/{page}.md").read_text().partition(f"\n{heading}\n")[2].partition("\n#")[0]
    for keys, meaning in re.findall(r"(?m)^\| (`[^|]*) \|(?:.*\|)? (.+) \|$", section):
        yield from ((key, re.sub(r"\[([^][]*)\]\([^)]*\)", r"\1", meaning)) for key in re.findall(r"`(\w+)`", keys))


def settings_of(simulator):
    """A profile is a name or a file's, and routes have a table of their own."""
    fields = simulator.settings_type.model_fields
    own = {name: field for name, field in fields.items() if name not in ("profile", "routes", "level")}
    made = GenerateJsonSchema().generate(simulator.settings_type.__pydantic_core_schema__)["properties"]
    keys = {name: {key: value for key, value in made[name].items() if key != "title"} for name in own}
    keys |= {"level": {"enum": list(get_args(fields["level"].annotation))}}
    keys |= {"profile": TEXT | {"description": fields["profile"].description}} if "profile" in fields else {}
    return {"type": "object", "additionalProperties": False, "properties": keys}


def suite_schema():
    schema = Suite.model_json_schema(schema_generator=AsWritten)
    tables = schema["$defs"]
    for table, sections in DESCRIBED.items():
        for key, meaning in (each for section in sections for each in meanings(*section)):
            if key in (keys := tables[table]["properties"]):
                keys[key] = keys[key] | {"description": meaning}
    del tables["Receive"]["required"], schema["required"]  # a preset may give the topic, and exploring needs no model
    names = {"enum": list(presets())}
    tables["Wire"]["properties"]["preset"] = {"anyOf": [names, {"type": "array", "items": names}]}
    schema["properties"]["simulators"]["properties"] = {name: settings_of(each) for name, each in SIMULATORS.items()}
    head = {"$schema": AsWritten.schema_dialect, "anyOf": [{"required": ["model"]}, {"required": ["explore"]}]}
    return json.dumps(head | schema | {"title": "tutti.toml"}, indent=1, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    FILE.write_text(suite_schema())
