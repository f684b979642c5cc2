"""The part of the manual that comes from the code. Run this module to write it again."""

import dataclasses
import json
import math
from typing import Literal, get_args, get_origin

from tests.rig.needs import ROOT
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.magnetometer import DEVICES
from tutti_simulators.receiver import SKIES

PAGE = ROOT / "docs/simulators.md"
MARK = "<!-- The rest is written by `python -m tests.rig.manual`, and the plots by `python -m tests.rig.plots`. -->\n"
PROFILES = {"gps": SKIES, "magnetometer": DEVICES}


def table(heads, rows):
    return ["", *(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))]


def settings(simulator):
    for name, field in simulator.settings_type.model_fields.items():
        if field.description:
            kinds = (field.annotation, *get_args(field.annotation)[: name == "profile"])
            choices = next((get_args(kind) for kind in kinds if get_origin(kind) is Literal), ())
            low, high = (next((getattr(m, k) for m in field.metadata if hasattr(m, k)), None) for k in ("ge", "le"))
            allowed = ", ".join(f"`{each}`" for each in choices) or (f"{low:g} to {high:g}" if high else "")
            default = "" if field.default in (None, {}) else f"`{json.dumps(field.default)}`"
            yield f"`{name}`", default, allowed, field.description


def figure(value):
    if isinstance(value, tuple):
        return " to ".join(map(figure, dict.fromkeys(value)))
    return "never" if value == math.inf else f"{value:g}"


def profiles(named):
    fields = [each for each in dataclasses.fields(next(iter(named.values()))) if "meaning" in each.metadata]
    rows = [
        [field.metadata["meaning"], *(figure(getattr(each, field.name)) for each in named.values())] for field in fields
    ]
    return table(["Profile", *(f"`{name}`" for name in named)], rows)


def simulators_page():
    lines = [PAGE.read_text().partition(MARK)[0] + MARK.rstrip()]
    for modality, simulator in SIMULATORS.items():
        if simulator.arguments is not None:
            lines += ["", f"## `{modality}`", "", f"![Output of the {modality} simulator](images/{modality}.png)"]
            for title, entries in (("Argument", simulator.arguments), ("Field of `data`", simulator.fields)):
                rows = [
                    (
                        f"`{name}`",
                        entry.meaning
                        + "".join(f"{', ' if n else ': '}`{c}`" for n, c in enumerate(getattr(entry, "choices", ()))),
                    )
                    for name, entry in entries.items()
                ]
                lines += table([title, "Meaning"], rows)
            lines += table(["Setting", "Default", "Values", "Meaning"], settings(simulator))
            lines += profiles(PROFILES[modality]) if modality in PROFILES else []
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(simulators_page())
