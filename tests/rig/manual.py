"""The part of the manual that comes from the code. Run this module to write it again."""

from tests.rig.needs import ROOT
from tutti_simulators.catalogue import SIMULATORS

PAGE = ROOT / "docs/simulators.md"
MARK = "<!-- The rest is written by `python -m tests.rig.manual`. -->\n"


def simulators_page():
    lines = [PAGE.read_text().partition(MARK)[0] + MARK.rstrip()]
    for modality, simulator in SIMULATORS.items():
        if simulator.arguments is not None:
            lines += ["", f"## `{modality}`"]
            for title, entries in (("Argument", simulator.arguments), ("Field of `data`", simulator.fields)):
                lines += ["", f"| {title} | Meaning |", "|---|---|"]
                lines += [f"| `{name}` | {entry.meaning} |" for name, entry in entries.items()]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(simulators_page())
